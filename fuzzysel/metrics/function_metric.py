"""The adapter for a user's metric function with scikit-learn's signature."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import get_parameters
from fuzzysel.core.errors import InputError
from fuzzysel.core.isolation import run_isolated
from fuzzysel.core.targets import REGRESSION, Task
from fuzzysel.metrics.classification import LabelInfo, PredictionMetric
from fuzzysel.metrics.regression import RegressionMetric

_SCORE_PARAMETER_NAMES = ("y_score", "y_proba", "y_prob")


class FunctionMetric(PredictionMetric):
    """A metric that calls a user's function.

    Parameters
    ----------
    function : callable
        ``function(y_true, y_pred)``. If its second parameter is named `y_proba` or `y_prob` it receives
        probabilities, and if `y_score`, any scores. With two classes, the positive class is encoded as 1.
        Its attribute `bounds`, if it has one, sets that tag.

    Examples
    --------
    >>> metric = FunctionMetric(function=lambda y_true, y_pred: (y_true != y_pred).mean())
    >>> metric.validate_params()
    >>> metric.higher_is_better
    False
    """

    function: Callable[..., float]

    def validate_params(self) -> None:
        """Infer the tags from trial calls. A function that rejects class labels may still suit a continuous target."""
        try:
            self._infer_tags()
        except Exception as error:
            if self.needs_scores:
                raise
            try:
                RegressionFunctionMetric(function=self.function).validate_params()
            except Exception:
                raise error from None
            vars(self)["supported_targets"] = REGRESSION

    def resolve_for_task(self, task: Task) -> PredictionMetric:
        if task == "regression" and not self.needs_scores:
            metric = RegressionFunctionMetric(function=self.function)
            metric.validate_params()
            return metric
        if task not in self.supported_targets:
            self._infer_tags()  # raises the function's own error, if it has one
        return self

    def _infer_tags(self) -> None:
        y_true = np.array([0, 0, 1, 1])
        y_incorrect = np.array([1, 0, 0, 0])
        labels = np.array([y_true, y_incorrect]).T
        roles = LabelInfo(positive=1, majority_class=0)
        if self.needs_scores:
            probabilities = 0.1 + 0.8 * np.eye(2)[labels]
            correct_value, incorrect_value = self.of_scores(y_true, probabilities, roles)
        else:
            correct_value, incorrect_value = self.score_labels(y_true, labels, roles)
        vars(self).update(_infer_function_tags(self.function, correct_value, incorrect_value))

    @cached_property
    def _second_parameter_name(self) -> str:
        names = list(get_parameters(self.function))
        return names[1] if len(names) > 1 else ""

    @property
    def needs_scores(self) -> bool:
        return self._second_parameter_name in _SCORE_PARAMETER_NAMES

    @property
    def needs_labels(self) -> bool:  # type: ignore[override]
        return not self.needs_scores

    @property
    def takes_margins(self) -> bool:  # type: ignore[override]
        return self._second_parameter_name == "y_score"

    @run_isolated
    def score_labels(self, truth: IntArray, labels: IntArray, roles: LabelInfo) -> FloatArray:
        values = []
        for y_pred in labels.T:
            value = self.function(_encode_labels(truth, roles), _encode_labels(y_pred, roles))
            values.append(float(value))
        return np.array(values)

    @run_isolated
    def of_scores(self, truth: IntArray, scores: FloatArray, roles: LabelInfo) -> FloatArray:
        if roles.positive is not None:
            scores = scores[..., roles.positive]
        values = []
        for y_score in scores.swapaxes(0, 1):
            value = self.function(_encode_labels(truth, roles), y_score.copy())
            values.append(float(value))
        return np.array(values)


class RegressionFunctionMetric(RegressionMetric):
    """A metric that calls a user's ``function(y_true, y_pred)`` on the values of a continuous target.

    Examples
    --------
    >>> metric = RegressionFunctionMetric(function=lambda y_true, y_pred: abs(y_true - y_pred).max())
    >>> metric.validate_params()
    >>> metric.higher_is_better
    False
    """

    function: Callable[..., float]

    def validate_params(self) -> None:
        """Infer the tags from trial calls, on values in (0, 1) that suit a logarithm too."""
        y_true = np.array([0.15, 0.3, 0.45, 0.6, 0.9])
        y_incorrect = np.array([0.5, 0.2, 0.05, 0.1, 0.02])
        correct_value, incorrect_value = self.score_values(y_true, np.column_stack([y_true, y_incorrect]))
        vars(self).update(_infer_function_tags(self.function, correct_value, incorrect_value))

    @run_isolated
    def score_values(self, y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
        return np.array([float(self.function(y_true.copy(), values.copy())) for values in y_pred.T])


def _infer_function_tags(
    function: Callable[..., float], correct_value: float, incorrect_value: float
) -> dict[str, object]:
    """Return the `bounds` of `function`, and `higher_is_better` from its values for good and bad predictions."""
    if not abs(correct_value - incorrect_value) > 0:
        raise InputError(
            f"it does not tell right predictions from wrong ones (it returned {correct_value:g} and"
            f" {incorrect_value:g}), so higher_is_better cannot be inferred; write it as a PredictionMetric"
        )
    unwrapped = getattr(function, "func", function)  # of a functools.partial
    return {
        "higher_is_better": bool(correct_value > incorrect_value),
        "bounds": getattr(unwrapped, "bounds", (None, None)),
    }


def adapt_metric(function: object) -> PredictionMetric:
    """Wrap a user's `function` in a `PredictionMetric`."""
    if not callable(function):
        raise InputError(
            "expected a metric of predictions, such as accuracy or r2, or a function of (y_true, y_pred),"
            f" not {type(function).__name__}"
        )
    return FunctionMetric(function=function)


def _encode_labels(labels: IntArray, roles: LabelInfo) -> IntArray:
    """Return a copy of `labels`, in which the positive class, if there is one, is 1."""
    if roles.positive is None:
        return labels.astype(np.intp)
    return np.asarray(labels == roles.positive, np.intp)
