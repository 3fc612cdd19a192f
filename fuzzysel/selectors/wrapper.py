"""Base classes of selectors that cross-validate a model inside their training rows."""

from collections.abc import Sequence
from copy import copy

from fuzzysel.classifiers.base import Classifier
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.spec import resolve_component
from fuzzysel.core.targets import MODEL_KINDS, Task
from fuzzysel.metrics.scoring import Scorer
from fuzzysel.model_selection.inner_cv import InnerCVMixin, InnerFolds, make_inner_folds
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.models.base import Model
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.regressors.base import Regressor
from fuzzysel.selectors.base import Selector

_DEFAULT_MODEL = "knn"


class CrossValidatingSelector(InnerCVMixin, Selector):
    """Base class of selectors with inner folds.

    It receives imputed but untransformed rows, so that the inner folds can apply `prepare:` as the outer folds do.
    """

    draws_rows = True

    def rank_imputed(self, filled: LabeledData, context: RankContext) -> Ranking:
        data = self.sort_training_rows(filled, context)
        subsample = context.preprocessing.selectors.subsample_for_component(self, data)
        return self.rank_features(subsample, context)


class Wrapper(CrossValidatingSelector):
    """Base class of wrapper selectors. A subclass calls `score_subset` from `score_features` or `criterion`.

    Parameters
    ----------
    metric : str or metric instance, default="balanced-accuracy"
        Metric of predictions that scores the subsets: a name with any settings, or an object. With a continuous
        target, the default is "r2".
    folds : int, default=5
        Number of inner folds.
    classifier : str or classifier instance, default="knn"
        Classifier that scores the subsets: a name with any settings, ``module:Name``, or any scikit-learn classifier.
    regressor : str, regressor instance or None, default=None
        The same, for a continuous target. None is "knn".

    Examples
    --------
    >>> from fuzzysel.selectors import Wrapper
    >>> class SingleFeatureScore(Wrapper):
    ...     def score_features(self, data):
    ...         return [self.score_subset(data, [feature]) for feature in range(data.n_features)]
    >>> X = [[row % 3, row // 10] for row in range(20)]
    >>> y = [row // 10 for row in range(20)]
    >>> SingleFeatureScore(classifier="naive-bayes").fit(X, y).order_.tolist()
    [1, 0]
    """

    classifier: object = _DEFAULT_MODEL
    regressor: object = None

    _preprocessing = PreprocessingConfig()

    def validate_params(self) -> None:
        super().validate_params()
        for task in MODEL_KINDS:
            self._resolve_model(task)

    def get_task_params(self, task: Task) -> dict[str, object]:
        params = super().get_task_params(task)
        if task == "regression" and self.regressor is None:
            params["regressor"] = _DEFAULT_MODEL
        return params

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if task == "regression" and self.classifier != _DEFAULT_MODEL:
            raise InputError(f"classifier={self.classifier!r} does not apply to regression; set `regressor`")
        if task == "classification" and self.regressor is not None:
            raise InputError(
                f"regressor={self.regressor!r} does not apply to classification; set `classifier`"
            )

    @property
    def pairwise(self) -> bool:  # type: ignore[override]
        """The `pairwise` tag of `regressor` if that is set, and otherwise of `classifier`."""
        return self._resolve_model("classification" if self.regressor is None else "regression").pairwise

    def _resolve_model(self, task: Task) -> Model:
        if task == "regression":
            return resolve_component(Regressor, _DEFAULT_MODEL if self.regressor is None else self.regressor)
        return resolve_component(Classifier, self.classifier)

    def rank_imputed(self, filled: LabeledData, context: RankContext) -> Ranking:
        # `score_features` and `criterion` take no context, so a copy passes the preprocessing to `score_subset`.
        selector = copy(self)
        selector._preprocessing = context.preprocessing
        return super(Wrapper, selector).rank_imputed(filled, context)

    def get_inner_folds(self, data: LabeledData) -> InnerFolds | None:
        """Return the inner folds of `data`, or None if it has too few rows."""
        return data.memoize(make_inner_folds, self.folds, self._preprocessing)

    def score_subset(self, data: LabeledData, features: Sequence[int]) -> float:
        """Cross-validate `classifier` or `regressor` on a subset of the features.

        Parameters
        ----------
        data : LabeledData
            The training data that `score_features` or `criterion` received.
        features : sequence of int
            Indices of the features in the subset.

        Returns
        -------
        score : float
            `metric` on the pooled held-out predictions, negated if lower values are better. It is 0 if `data` has
            too few rows for inner folds.
        """
        inner_folds = self.get_inner_folds(data)
        if inner_folds is None:
            return 0.0
        model, scorer = data.memoize(self._make_model_and_scorer)
        return inner_folds.score_subset(features, model, scorer)

    def _make_model_and_scorer(self, data: LabeledData) -> tuple[Model, Scorer]:
        self.check_task(data.target.task)
        return self._resolve_model(data.target.task), self.make_scorer(data)
