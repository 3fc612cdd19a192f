"""Metrics of predictions. An undefined value is NaN, never 0."""

from typing import Any, ClassVar, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit
from scipy.stats import rankdata

from fuzzysel.core.arrays import TIE_TOLERANCE, BoolArray, FloatArray, IntArray, compile_kernel
from fuzzysel.core.component import Component
from fuzzysel.core.targets import Target, Task
from fuzzysel.metrics.intervals import compute_wilson_interval

AverageKind = Literal["macro", "weighted", "majority", "positive"]

_MIN_SPLITS_FOR_NORMAL_QUANTILE = 10  # with fewer scores, the estimate of their variance is itself uncertain
UPPER_QUANTILE = 0.975  # of a two-sided 95% interval


class Metric(Component):
    """Base class of all metrics. Its tags are stored with the results, where reports read them.

    Notes
    -----
    A subclass declares tags as class attributes without annotations:

    supported_targets : frozenset of str, default={"classification"}
        The kinds of target for which the metric is defined.
    higher_is_better : bool, default=True
        Whether a higher value is better.
    bounds : tuple of (float or None), default=(None, None)
        The minimum and the maximum value. A confidence interval needs both.
    phrase : str, default=""
        The display name in report text, if it differs from the registered name.
    always_pooled : bool, default=False
        Whether it is computed on all the predictions of a repeat, and never on those of one fold.
    in_target_units : bool, default=False
        Whether its values may scale with a continuous target, so that reports show significant digits.
    """

    registry_kind = "metric"

    supported_targets: ClassVar[frozenset[str]] = frozenset({"classification"})
    higher_is_better: ClassVar[bool] = True
    bounds: ClassVar[tuple[float | None, float | None]] = None, None
    phrase: ClassVar[str] = ""
    always_pooled: ClassVar[bool] = False
    in_target_units: ClassVar[bool] = False

    def resolve_for_task(self, task: Task) -> Metric:
        """Return the form of this metric for `task`; by default `self`."""
        return self

    @property
    def sign(self) -> int:
        """1 or -1, such that a higher ``sign * value`` is better."""
        return 1 if self.higher_is_better else -1


class ConfusionCounts(NamedTuple):
    """The diagonal and the margins of one or more confusion matrices.

    Attributes
    ----------
    hits : ndarray of shape (..., n_classes)
        The true positives of each class.
    actual : ndarray of shape (..., n_classes)
        The number of rows in each class.
    predicted : ndarray of shape (..., n_classes)
        The number of rows predicted as each class.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> tally.tn.tolist()
    [3, 8]
    """

    hits: FloatArray
    actual: FloatArray
    predicted: FloatArray

    @property
    def n_samples(self) -> FloatArray:
        """The number of rows, of shape (..., 1)."""
        return np.asarray(self.actual.sum(axis=-1, keepdims=True))

    @property
    def tn(self) -> FloatArray:
        """The true negatives of each class, of shape (..., n_classes)."""
        return self.n_samples - self.actual - self.predicted + self.hits


class LabelInfo(NamedTuple):
    """The classes of a dataset that metrics treat specially.

    Attributes
    ----------
    positive : int or None
        The positive class, or None unless there are two classes.
    majority_class : int
        The class with the most rows.
    rare_classes : tuple of int, default=()
        The classes that are too small to enter an average over classes.

    Examples
    --------
    >>> roles = LabelInfo(positive=1, majority_class=0)
    >>> roles.average_over_classes(np.array([1.0, 0.5]), np.array([12, 4]), "weighted").item()
    0.875
    """

    positive: int | None
    majority_class: int
    rare_classes: tuple[int, ...] = ()

    def average_over_classes(
        self, values: FloatArray, actual: FloatArray, average: AverageKind = "macro"
    ) -> FloatArray:
        """Average `values` over the classes, ignoring NaN and `rare_classes`.

        Parameters
        ----------
        values : ndarray of shape (..., n_classes)
            A value for each class.
        actual : ndarray of shape (..., n_classes)
            The number of rows in each class.
        average : {"macro", "weighted", "majority", "positive"}, default="macro"
            Equal weights, the weights `actual`, or one class alone. Without a positive class, "positive"
            is the same as "macro".

        Returns
        -------
        mean : ndarray of shape (...)
        """
        single_class = {"majority": self.majority_class, "positive": self.positive}.get(average)
        if average == "weighted":
            weights = actual
        elif single_class is None:
            weights = np.ones(values.shape[-1])
        else:
            weights = np.eye(values.shape[-1])[single_class]
        weights = np.where(np.isnan(values), 0.0, weights)
        weights[..., list(self.rare_classes)] = 0.0
        return np.asarray((np.where(weights > 0, values, 0.0) * weights).sum(axis=-1) / weights.sum(axis=-1))


class PredictionMetric(Metric):
    """Base class of the metrics of held-out predictions.

    A subclass defines `of_tally`, or `of_scores` if confusion counts are not sufficient.

    Notes
    -----
    Besides the tags of `Metric`, it has these:

    needs_every_class : bool, default=True
        A repeat is pooled if a class is absent from one of its folds.
    needs_labels : bool, default=False
        It defines `score_labels`, which receives each row's predicted class, instead of `of_tally`.
    takes_margins : bool, default=False
        `of_scores` accepts scores that are not probabilities.
    prefers_balanced : bool, default=True
        A classifier that is fitted for this metric should weight the classes equally.
    is_fraction_correct : bool, default=False
        It is the fraction of rows that are predicted correctly, so McNemar's test applies.
    detects_signal : bool, default=False
        Random predictions cannot exceed the majority baseline, so `select` treats an interval above that
        baseline as signal.
    reports_positive_class : bool, default=False
        A comparison adds a note that names the positive class.
    conditions_on_predictions : bool, default=False
        Its denominator counts predicted classes, so on a cohort `compute_effective_sample_size` receives the
        number of units in each predicted class.
    needs_variance_floor : bool, default=False
        The variance of its interval is at least that due to the sample of test rows.

    Examples
    --------
    >>> class ErrorCount(PredictionMetric):
    ...     higher_is_better = False
    ...
    ...     def of_tally(self, tally, roles):
    ...         return (tally.actual - tally.hits).sum(axis=-1)
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> ErrorCount().of_tally(tally, LabelInfo(positive=1, majority_class=0)).item()
    5
    """

    needs_every_class: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = False
    takes_margins: ClassVar[bool] = False
    prefers_balanced: ClassVar[bool] = True
    is_fraction_correct: ClassVar[bool] = False
    detects_signal: ClassVar[bool] = False
    reports_positive_class: ClassVar[bool] = False
    conditions_on_predictions: ClassVar[bool] = False
    needs_variance_floor: ClassVar[bool] = False

    @property
    def in_percent(self) -> bool:
        """Whether reports display the value as a percentage."""
        return tuple(self.bounds) == (0, 1)

    def resolve_for_task(self, task: Task) -> PredictionMetric:
        return self

    def get_label_info(self, target: Target) -> LabelInfo:
        """Return the classes of `target` that the metric treats specially."""
        classes = target.to_classes()
        return LabelInfo(classes.positive, classes.predict_baseline(), classes.rare_classes)

    def compute_scale(self, target: Target) -> float:
        """Compute the magnitude of the values on `target`, if `in_target_units`. Ties are relative to it."""
        return 1.0

    @property
    def needs_scores(self) -> bool:
        """Whether the metric is computed by `of_scores`."""
        return type(self).of_tally is PredictionMetric.of_tally and not self.needs_labels

    def of_tally(self, tally: ConfusionCounts, roles: LabelInfo) -> FloatArray:
        """Compute the metric from confusion counts.

        Parameters
        ----------
        tally : ConfusionCounts
            Arrays of shape (..., n_classes), with any leading axes.
        roles : LabelInfo
            The positive, majority and rare classes.

        Returns
        -------
        values : ndarray of shape (...)
        """
        raise NotImplementedError

    def score_labels(self, truth: NDArray[Any], labels: NDArray[Any], roles: LabelInfo) -> FloatArray:
        """Compute the metric from predicted classes.

        Parameters
        ----------
        truth : ndarray of shape (n_rows,)
            The true classes.
        labels : ndarray of shape (n_rows, n_sizes)
            The predicted classes at each subset size.
        roles : LabelInfo
            The positive, majority and rare classes.

        Returns
        -------
        values : ndarray of shape (n_sizes,)
        """
        raise NotImplementedError

    def of_scores(self, truth: IntArray, scores: FloatArray, roles: LabelInfo) -> FloatArray:
        """Compute the metric from the classifier's scores.

        Parameters
        ----------
        truth : ndarray of shape (n_rows,)
            The true classes.
        scores : ndarray of shape (n_rows, n_sizes, n_classes)
            The probabilities at each subset size. They may be margins if `takes_margins`.
        roles : LabelInfo
            The positive, majority and rare classes.

        Returns
        -------
        values : ndarray of shape (n_sizes,)
        """
        raise NotImplementedError

    def compute_effective_sample_size(self, unit_counts: FloatArray, roles: LabelInfo) -> float:
        """Compute the maximum number of independent trials on which the metric is based.

        Parameters
        ----------
        unit_counts : ndarray of shape (n_classes,)
            The number of rows or groups in each class.
        roles : LabelInfo
            The positive, majority and rare classes.

        Returns
        -------
        n_trials : float
            By default that of a macro average: ``n_classes**2 / sum(1 / unit_counts)``, over the classes
            that are neither empty nor rare.
        """
        unit_counts = np.delete(unit_counts, roles.rare_classes)
        return float(np.count_nonzero(unit_counts) ** 2 / (1 / unit_counts[unit_counts > 0]).sum())

    @property
    def has_interval(self) -> bool:
        """Whether `compute_interval` is defined. Wilson's interval needs both `bounds`."""
        return None not in self.bounds

    def compute_interval(
        self, mean: float, variance: float, n_splits: int, n_trials: float
    ) -> tuple[float, float]:
        """Compute a 95% confidence interval for the expected score, if `has_interval`.

        It is Wilson's interval on the score as a fraction of `bounds`, at the sample size that `variance` implies.

        Parameters
        ----------
        mean : float
            The mean score over the splits.
        variance : float
            The variance of `mean`, corrected for the overlap of the training sets.
        n_splits : int
            The number of splits from which `variance` was estimated.
        n_trials : float
            The upper limit of the sample size, from `compute_effective_sample_size`.

        Returns
        -------
        low, high : float
            In the metric's units. NaN if `mean` is NaN or `n_trials` is not positive.

        Examples
        --------
        >>> np.round(Accuracy().compute_interval(0.8, 0.0016, n_splits=10, n_trials=500), 3).tolist()
        [0.711, 0.867]
        """
        minimum, maximum = cast(tuple[float, float], self.bounds)
        width = maximum - minimum
        fraction = (mean - minimum) / width
        variance = variance / width**2
        if n_splits < _MIN_SPLITS_FOR_NORMAL_QUANTILE:
            variance *= (stdtrit(n_splits - 1, UPPER_QUANTILE) / ndtri(UPPER_QUANTILE)) ** 2
        if variance > TIE_TOLERANCE and 0 < fraction < 1:
            n_trials = min(n_trials, fraction * (1 - fraction) / variance)
        low, high = compute_wilson_interval(fraction, n_trials)
        return minimum + low * width, minimum + high * width

    def compute_standard_error(self, cv_score: float, target: Target) -> float:
        """Approximate the standard error of a score, for model selection by inner cross-validation.

        By default it is the binomial standard error of a balanced accuracy, whatever the metric.

        Parameters
        ----------
        cv_score : float
            The metric's value times `sign`. Clipped to [0, 1], it is taken as the recall ``p`` of every class.
        target : Target
            The target of the scored rows. Only its class sizes ``n_c`` are used.

        Returns
        -------
        standard_error : float
            ``sqrt(p * (1 - p) * sum(1 / n_c)) / n_classes``.

        Examples
        --------
        >>> from fuzzysel.core.targets import ClassTarget
        >>> target = ClassTarget(np.repeat([0, 1], 50), np.arange(2))
        >>> round(BalancedAccuracy().compute_standard_error(0.5, target), 3)
        0.05
        """
        recall = min(max(cv_score, 0.0), 1.0)
        classes = target.to_classes()
        return float(np.sqrt(recall * (1 - recall) * (1 / classes.class_sizes).sum()) / classes.n_classes)


class UndefinedMetric(PredictionMetric):
    """The placeholder for a metric that has failed. Its value is always NaN."""

    needs_labels = True
    needs_every_class = False

    def score_labels(self, truth: NDArray[Any], labels: NDArray[Any], roles: LabelInfo) -> FloatArray:
        return np.full(labels.shape[1], np.nan)


class UnitIntervalMetric(PredictionMetric):
    """Base class of the metrics with values in [0, 1]."""

    bounds = 0.0, 1.0


class Accuracy(UnitIntervalMetric):
    """The fraction of rows that are predicted correctly.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> Accuracy().of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.688
    """

    needs_every_class = False
    prefers_balanced = False
    is_fraction_correct = True
    detects_signal = True

    def of_tally(self, tally: ConfusionCounts, roles: LabelInfo) -> FloatArray:
        return np.asarray((tally.hits / tally.n_samples).sum(axis=-1))

    def compute_effective_sample_size(self, unit_counts: FloatArray, roles: LabelInfo) -> float:
        return float(unit_counts.sum())


class BalancedAccuracy(UnitIntervalMetric):
    """The mean recall of the classes.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> BalancedAccuracy().of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.708
    """

    detects_signal = True

    def of_tally(self, tally: ConfusionCounts, roles: LabelInfo) -> FloatArray:
        return roles.average_over_classes(tally.hits / tally.actual, tally.actual)


class FMeasure(UnitIntervalMetric):
    """The F1 score: the harmonic mean of precision and recall.

    Parameters
    ----------
    average : {"macro", "weighted", "majority", "positive"}, default="macro"
        The unweighted mean over the classes, the mean weighted by their sizes, or the score of the majority
        class or of the positive class alone.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> metric = FMeasure(average="positive")
    >>> metric.of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.545
    """

    average: AverageKind = "macro"

    phrase = "F-measure"

    def of_tally(self, tally: ConfusionCounts, roles: LabelInfo) -> FloatArray:
        class_scores = 2 * tally.hits / (tally.actual + tally.predicted)
        return roles.average_over_classes(class_scores, tally.actual, self.average)


class MCC(PredictionMetric):
    """Matthews' correlation coefficient, in [-1, 1].

    It is 0 if the predictions are constant, as is conventional, and NaN if the true classes are.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> MCC().of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.364
    """

    bounds = -1.0, 1.0
    phrase = "MCC"

    def of_tally(self, tally: ConfusionCounts, roles: LabelInfo) -> FloatArray:
        # The covariance and both variances are scaled by n_samples**2.
        n_samples = tally.n_samples[..., 0]
        covariance = tally.hits.sum(axis=-1) * n_samples - (tally.actual * tally.predicted).sum(axis=-1)
        true_variance = n_samples**2 - (tally.actual**2).sum(axis=-1)
        predicted_variance = n_samples**2 - (tally.predicted**2).sum(axis=-1)
        correlation = covariance / np.sqrt(true_variance * np.maximum(predicted_variance, 1))
        return np.where(true_variance == 0, np.nan, correlation)


class Kappa(PredictionMetric):
    """Cohen's kappa, in [-1, 1]: the accuracy, corrected for the agreement that is expected by chance.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> Kappa().of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.333
    """

    bounds = -1.0, 1.0

    def of_tally(self, tally: ConfusionCounts, roles: LabelInfo) -> FloatArray:
        n_samples = tally.n_samples[..., 0]
        observed_agreement = tally.hits.sum(axis=-1) / n_samples
        expected_agreement = (tally.actual * tally.predicted).sum(axis=-1) / n_samples**2
        return np.asarray((observed_agreement - expected_agreement) / (1 - expected_agreement))


class RateMetric(UnitIntervalMetric):
    """Base class of the rates of the positive class. With more than two classes, the one-vs-rest macro average.

    A subclass defines `compute_rate`, and sets `conditions_on_negatives` if its denominator counts negatives.
    """

    reports_positive_class = True
    conditions_on_negatives: ClassVar[bool] = False

    def compute_rate(self, tally: ConfusionCounts) -> FloatArray:
        """Compute the one-vs-rest rate of each class, of shape (..., n_classes)."""
        raise NotImplementedError

    def of_tally(self, tally: ConfusionCounts, roles: LabelInfo) -> FloatArray:
        return roles.average_over_classes(self.compute_rate(tally), tally.actual, "positive")

    def compute_effective_sample_size(self, unit_counts: FloatArray, roles: LabelInfo) -> float:
        if roles.positive is None:
            return super().compute_effective_sample_size(unit_counts, roles)
        n_positives = unit_counts[roles.positive]
        return float(unit_counts.sum() - n_positives if self.conditions_on_negatives else n_positives)


class Sensitivity(RateMetric):
    """The true positive rate, TP / (TP + FN). With more than two classes, the one-vs-rest macro average.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> Sensitivity().of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.75
    """

    def compute_rate(self, tally: ConfusionCounts) -> FloatArray:
        return tally.hits / tally.actual


class Specificity(RateMetric):
    """The true negative rate, TN / (TN + FP). With more than two classes, the one-vs-rest macro average.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> Specificity().of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.667
    """

    conditions_on_negatives = True

    def compute_rate(self, tally: ConfusionCounts) -> FloatArray:
        return tally.tn / (tally.n_samples - tally.actual)


class PPV(RateMetric):
    """The positive predictive value, TP / (TP + FP). With more than two classes, the one-vs-rest macro average.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> PPV().of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.429
    """

    phrase = "PPV"
    always_pooled = True  # a fold may have no positive prediction
    conditions_on_predictions = True

    def compute_rate(self, tally: ConfusionCounts) -> FloatArray:
        return tally.hits / tally.predicted


class NPV(PPV):
    """The negative predictive value, TN / (TN + FN). With more than two classes, the one-vs-rest macro average.

    Examples
    --------
    >>> tally = ConfusionCounts(hits=np.array([8, 3]), actual=np.array([12, 4]), predicted=np.array([9, 7]))
    >>> NPV().of_tally(tally, LabelInfo(positive=1, majority_class=0)).round(3).item()
    0.889
    """

    phrase = "NPV"
    conditions_on_negatives = True

    def compute_rate(self, tally: ConfusionCounts) -> FloatArray:
        return tally.tn / (tally.n_samples - tally.predicted)


class AUC(UnitIntervalMetric):
    """The one-vs-rest area under the ROC curve.

    Parameters
    ----------
    average : {"macro", "weighted"}, default="macro"
        The unweighted mean over the classes, or the mean weighted by their sizes.
    source : {"scores", "votes"}, default="scores"
        Whether to rank the rows by the classifier's scores, or by its predicted classes as Weka's SMO does.

    Examples
    --------
    >>> y_true = np.array([0, 0, 1, 1])
    >>> scores = np.array([[[0.9, 0.1]], [[0.4, 0.6]], [[0.6, 0.4]], [[0.2, 0.8]]])
    >>> AUC().of_scores(y_true, scores, LabelInfo(positive=1, majority_class=0)).tolist()
    [0.75]
    """

    average: Literal["macro", "weighted"] = "macro"
    source: Literal["scores", "votes"] = "scores"

    phrase = "AUC"
    takes_margins = True
    detects_signal = True

    @property
    def needs_scores(self) -> bool:
        return self.source == "scores"

    def of_tally(self, tally: ConfusionCounts, roles: LabelInfo) -> FloatArray:
        sensitivity = tally.hits / tally.actual
        specificity = tally.tn / (tally.n_samples - tally.actual)
        return roles.average_over_classes((sensitivity + specificity) / 2, tally.actual, self.average)

    def of_scores(self, truth: IntArray, scores: FloatArray, roles: LabelInfo) -> FloatArray:
        """Compute the Mann-Whitney U statistic, divided by the number of (positive, negative) pairs."""
        n_classes = scores.shape[-1]
        classes = np.array([1]) if n_classes == 2 else np.arange(n_classes)  # two classes have the same area
        n_positives = np.bincount(truth, minlength=n_classes)[classes].astype(np.float64)
        class_scores = np.ascontiguousarray(scores[..., classes].transpose(1, 2, 0), np.float64)
        is_positive = truth == classes[:, None]
        u_statistics = np.empty(class_scores.shape[:2])
        _compute_u_statistics(class_scores, class_scores.argsort(), is_positive, u_statistics)
        areas = u_statistics / (n_positives * (len(truth) - n_positives))
        return roles.average_over_classes(areas, n_positives, self.average)


@compile_kernel
def _compute_u_statistics(
    scores: FloatArray, order: IntArray, is_positive: BoolArray, out: FloatArray
) -> None:
    """Count the (positive, negative) pairs in which the positive row scores higher, with a half for each tie.

    `scores` and `order`, its `argsort`, have shape (n_sizes, n_classes, n_rows). `is_positive` has shape
    (n_classes, n_rows), and `out` has shape (n_sizes, n_classes).
    """
    n_sizes, n_classes, n_rows = scores.shape
    for size_index in range(n_sizes):
        for class_index in range(n_classes):
            n_pairs = 0.0
            n_lower_negatives = 0
            n_tied_negatives = 0
            n_tied_positives = 0
            tied_score = -np.inf
            for position in range(n_rows):
                row = order[size_index, class_index, position]
                if scores[size_index, class_index, row] != tied_score:
                    tied_score = scores[size_index, class_index, row]
                    n_lower_negatives += n_tied_negatives
                    n_tied_negatives = 0
                    n_tied_positives = 0
                if is_positive[class_index, row]:
                    n_pairs += n_lower_negatives + n_tied_negatives / 2
                    n_tied_positives += 1
                else:
                    n_pairs += n_tied_positives / 2
                    n_tied_negatives += 1
            out[size_index, class_index] = n_pairs


class AveragePrecision(UnitIntervalMetric):
    """The average precision of the positive class. With more than two classes, the one-vs-rest macro average.

    It is the mean, over the positive rows, of the precision among the rows that score at least as high.

    Examples
    --------
    >>> y_true = np.array([0, 0, 1, 1])
    >>> scores = np.array([[[0.9, 0.1]], [[0.4, 0.6]], [[0.6, 0.4]], [[0.2, 0.8]]])
    >>> AveragePrecision().of_scores(y_true, scores, LabelInfo(positive=1, majority_class=0)).round(3).tolist()
    [0.833]
    """

    takes_margins = True

    def of_scores(self, truth: IntArray, scores: FloatArray, roles: LabelInfo) -> FloatArray:
        is_positive = truth[:, None, None] == np.arange(scores.shape[-1])
        n_positives = is_positive.sum(axis=0)
        # Both counts use each row's own score as the threshold.
        n_true_positives = rankdata(np.where(is_positive, -scores, np.inf), "max", axis=0)
        n_predicted_positives = rankdata(-scores, "max", axis=0)
        precision_sums = (is_positive * n_true_positives / n_predicted_positives).sum(axis=0)
        return roles.average_over_classes(precision_sums / n_positives, n_positives[0], "positive")

    def compute_effective_sample_size(self, unit_counts: FloatArray, roles: LabelInfo) -> float:
        if roles.positive is None:
            return super().compute_effective_sample_size(unit_counts, roles)
        return float(unit_counts[roles.positive])
