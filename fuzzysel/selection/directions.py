"""The direction of a feature's marginal association with the target, which imputed values could misstate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from fuzzysel.core.arrays import FloatArray, IntArray

_CRITICAL_Z = 2.0  # the z-score from which a single comparison is reported as having a direction
_MAX_CATEGORIES = 50  # only the most frequent categories are tested
_MIN_VARIANCE = 1e-9  # so that a constant feature or an absent class has a z-score of 0


def compute_observed_shifts(column: FloatArray, y: IntArray) -> FloatArray:
    """Compute a z-score for each class: how far its non-missing values of `column` rank above the others'."""
    is_observed = ~np.isnan(column)
    return _compute_class_z_scores(rankdata(column[is_observed]), y[is_observed], int(y.max()) + 1)


def compute_observed_trend(column: FloatArray, y: FloatArray) -> float:
    """Compute the z-score of the rank correlation of a continuous `y` with the non-missing values of `column`."""
    is_observed = ~np.isnan(column)
    ranks = np.array([rankdata(column[is_observed]), rankdata(y[is_observed])]) - (is_observed.sum() + 1) / 2
    variance = max(np.square(ranks).sum(axis=1).prod(), _MIN_VARIANCE)
    return float(ranks[0] @ ranks[1] * np.sqrt(is_observed.sum() / variance))


def compute_bonferroni_z(*sizes: int) -> float:
    """Compute the critical z-score for comparisons over factors, such as classes, with `sizes` levels each."""
    n_comparisons = np.prod([max(size - 1, 1) for size in sizes])
    return float(-ndtri(ndtr(-_CRITICAL_Z) / n_comparisons))


def describe_numeric_direction(
    shifts: FloatArray, classes: Sequence[object], positive: int | None, critical_z: float = 0.0
) -> str:
    """Describe the shift of the class `positive`, or else the largest of `shifts`, as in "higher in yes".

    The result is empty unless the absolute shift exceeds `critical_z`.
    """
    class_index = int(abs(shifts).argmax()) if positive is None else positive
    shift = shifts[class_index]
    if abs(shift) > critical_z:
        direction = "higher" if shift > 0 else "lower"
        return f"{direction} in {classes[class_index]}"
    return ""


def describe_missingness_direction(
    column: FloatArray, y: IntArray, classes: Sequence[object], positive: int | None
) -> str:
    """Describe a numeric `column` with informative missing values: its observed values, then its missingness."""
    observed_direction = describe_numeric_direction(
        compute_observed_shifts(column, y), classes, positive, compute_bonferroni_z(len(classes))
    )
    z_scores = _compute_class_z_scores(np.isnan(column).astype(float), y, len(classes))
    class_index = int(z_scores.argmax()) if positive is None else positive
    comparative = "more" if z_scores[class_index] > 0 else "less"
    missing_direction = f"missing {comparative} often in {classes[class_index]}"
    return f"{observed_direction}; {missing_direction}" if observed_direction else missing_direction


def describe_categorical_direction(
    column: pd.Series, y: IntArray, classes: Sequence[object], positive: int | None
) -> str:
    """Name the category that is most significantly over-represented in a class, as in "south more often in yes".

    Only the class `positive` is considered, unless it is None. The result is empty if no category is significant.
    """
    n_classes = len(classes)
    indicators, labels = _encode_frequent_categories(column)
    z_scores = np.array([_compute_class_z_scores(indicator, y, n_classes) for indicator in indicators])
    if positive is not None:
        z_scores = np.where(np.arange(n_classes) == positive, z_scores, 0)
    category_index, class_index = divmod(int(z_scores.argmax()), n_classes)
    if z_scores[category_index, class_index] <= compute_bonferroni_z(*z_scores.shape):
        return ""
    return f"{labels[category_index]} more often in {classes[class_index]}"


def describe_numeric_trend(z_score: float, critical_z: float = 0.0) -> str:
    """Describe how a continuous target changes with a number. The result is empty unless `z_score` is significant."""
    if abs(z_score) <= critical_z:
        return ""
    return "target rises" if z_score > 0 else "target falls"


def describe_missingness_trend(column: FloatArray, y: FloatArray) -> str:
    """Describe a continuous `y` by the observed values of a numeric `column`, and then by its missingness."""
    observed_trend = describe_numeric_trend(compute_observed_trend(column, y), _CRITICAL_Z)
    missing_trend = _describe_level_trend(
        "missing", compute_observed_trend(np.isnan(column).astype(float), y)
    )
    return f"{observed_trend}; {missing_trend}" if observed_trend else missing_trend


def describe_categorical_trend(column: pd.Series, y: FloatArray) -> str:
    """Name the category in which a continuous `y` differs most significantly. The result is empty if none does."""
    indicators, labels = _encode_frequent_categories(column)
    z_scores = np.array([compute_observed_trend(indicator, y) for indicator in indicators])
    index = int(abs(z_scores).argmax())
    if abs(z_scores[index]) <= compute_bonferroni_z(len(z_scores)):
        return ""
    return _describe_level_trend(labels[index], z_scores[index])


def _describe_level_trend(label: object, z_score: float) -> str:
    comparative = "higher" if z_score > 0 else "lower"
    return f"target {comparative} for {label}"


def _encode_frequent_categories(column: pd.Series) -> tuple[list[FloatArray], list[object]]:
    """Return the indicator and the label of each of the most frequent categories of `column`."""
    codes, categories = pd.factorize(column, use_na_sentinel=False)
    frequent_codes = np.argsort(-np.bincount(codes), kind="stable")[:_MAX_CATEGORIES]
    indicators = [(codes == code).astype(float) for code in frequent_codes]
    return indicators, [
        "missing" if pd.isna(category) else category for category in categories[frequent_codes]
    ]


def _compute_class_z_scores(values: FloatArray, y: IntArray, n_classes: int) -> FloatArray:
    """Compute √n times the correlation of `values` with the indicator of each class."""
    centered = values - values.mean()
    class_priors = np.bincount(y, minlength=n_classes) / len(y)
    variances = np.maximum(centered @ centered * class_priors * (1 - class_priors), _MIN_VARIANCE)
    return np.asarray(np.bincount(y, centered, n_classes) / np.sqrt(variances))
