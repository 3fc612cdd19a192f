"""Robust preprocessing of columns with outliers, heavy tails or informative missing values.

All three steps are fitted on the training rows, and are monotonic in a column's observed values.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc, ndtri, xlogy

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray, gen_batches
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData

_MIN_ROWS = 20  # fewer values cannot show that one of them is unusual
_MAX_BATCH_CELLS = 1 << 20  # values that are copied and sorted at a time
_MIN_DENOMINATOR = 1e-300  # avoids division by zero

# Outliers and heavy tails. The inliers are the values that are not outliers.
_MAX_OUTLIER_FRACTION = 0.05  # at each end
_OUTLIER_DISTANCE = 2  # an outlier is more than this many inlier ranges beyond the inliers
_CLIP_MARGIN = 0.25  # outliers are clipped to this many inlier ranges beyond the inliers
_HEAVY_TAIL_RATIO = 30  # a tail is heavy if the range exceeds this many interquartile ranges
_NORMAL_IQR = 1.349  # the interquartile range of the standard normal distribution

# Informative missing values.
_MISSINGNESS_ALPHA = 0.001  # of the G-test, Bonferroni-corrected over the columns with missing values
_MAX_FILL_DISTANCE = (
    10  # how far a fill value may lie beyond the observed values, in multiples of their range
)
_MAX_NONLINEAR_FILL_DISTANCE = 0.5  # the same, if the column has a nonlinear effect or an interaction
_NONLINEARITY_ALPHA = 0.01  # of the tests for a nonlinear effect and for an interaction
_N_NONLINEARITY_BINS = 6
# These two bound the cost of the test for an interaction, which is repeated for each column.
_MAX_INTERACTION_ROWS = 2000
_MAX_INTERACTION_FEATURES = 500


@dataclass
class RobustPreprocessor:
    """Clips outliers, transforms heavy tails and imputes informative missing values in numeric columns.

    Each attribute is keyed by column index. A column that is in none of them is left unchanged.

    Attributes
    ----------
    limits : dict of int to (float, float)
        The bounds to which a column with outliers is clipped: a quarter of the inliers' range beyond them.
    scores : dict of int to (ndarray, ndarray)
        The distinct values of a heavy-tailed column, and the normal scores that replace them.
    fillers : dict of int to float
        The fill value of a column whose rate of missing values depends on the target.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> column = np.append(np.arange(21.0), 888)
    >>> train = LabeledData(column[None], np.array([0]), ClassTarget(np.arange(22) % 2, np.arange(2)))
    >>> RobustPreprocessor.fit(train).transform(train).columns[0, -3:].tolist()
    [19.0, 20.0, 25.0]
    """

    limits: dict[int, tuple[float, float]] = field(default_factory=dict)
    scores: dict[int, tuple[FloatArray, FloatArray]] = field(default_factory=dict)
    fillers: dict[int, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, train: LabeledData) -> RobustPreprocessor:
        """Find the numeric columns of `train` that need each step, and the parameters of that step."""
        preprocessor = cls()
        if train.n_rows < _MIN_ROWS:
            return preprocessor
        numeric_features = np.flatnonzero(train.levels == 0)
        incomplete_features: list[int] = []
        for start, stop in gen_batches(len(numeric_features), 1 + _MAX_BATCH_CELLS // train.n_rows):
            features = numeric_features[start:stop]
            sorted_columns = train.columns[features]
            sorted_columns.sort(axis=1)  # NaN sorts last
            n_observed = np.count_nonzero(sorted_columns == sorted_columns, axis=1)
            incomplete_features += features[(n_observed > 1) & (n_observed < train.n_rows)].tolist()
            is_candidate = _screen_columns(sorted_columns, n_observed) & (n_observed >= _MIN_ROWS)
            for index in np.flatnonzero(is_candidate):
                preprocessor._fit_column(int(features[index]), sorted_columns[index, : n_observed[index]])
        for feature in incomplete_features:
            column = preprocessor._transform_column(feature, train.columns[feature])
            alpha = _MISSINGNESS_ALPHA / len(incomplete_features)
            if _is_missingness_informative(np.isnan(column), train, alpha):
                preprocessor.fillers[feature] = _compute_fill_value(column, train)
        return preprocessor

    def transform[Matrix: FeatureMatrix](self, rows: Matrix) -> Matrix:
        """Apply the fitted steps to `rows`. Missing values outside the columns of `fillers` stay NaN."""
        features = {*self.limits, *self.scores, *self.fillers}
        if not features:
            return rows
        columns = rows.columns.copy()
        for feature in features:
            transformed = self._transform_column(feature, columns[feature])
            fill_value = self.fillers.get(feature, np.nan)
            columns[feature] = np.where(np.isnan(columns[feature]), fill_value, transformed)
        return rows.with_values(columns)

    def _transform_column(self, feature: int, column: FloatArray) -> FloatArray:
        if feature in self.scores:
            return np.asarray(np.interp(column, *self.scores[feature]))
        if feature in self.limits:
            return column.clip(*self.limits[feature])
        return column

    def _fit_column(self, feature: int, sorted_values: FloatArray) -> None:
        """Add `feature` to `scores` if it is heavy-tailed, or else to `limits` if it has outliers."""
        n_values = len(sorted_values)
        first, last = _find_inlier_span(sorted_values)
        inlier_range = sorted_values[last] - sorted_values[first]
        q1, median, q3 = sorted_values[[n_values // 4, n_values // 2, 3 * n_values // 4]]
        iqr = q3 - q1
        if inlier_range > _HEAVY_TAIL_RATIO * iqr > 0:
            values, counts = np.unique(sorted_values, return_counts=True)
            z_scores = ndtri((np.cumsum(counts) - counts / 2) / n_values)
            self.scores[feature] = (
                values,
                median + z_scores * iqr / _NORMAL_IQR,
            )  # in the column's own units
        elif (first, last) != (0, n_values - 1):
            margin = _CLIP_MARGIN * inlier_range
            self.limits[feature] = (sorted_values[first] - margin, sorted_values[last] + margin)


def _find_inlier_span(sorted_values: FloatArray) -> tuple[int, int]:
    """Return the indices of the first and last inlier, by growing the span of the central values outwards."""
    spacings = np.diff(sorted_values)
    max_outliers = int(_MAX_OUTLIER_FRACTION * len(sorted_values))
    max_index = len(sorted_values) - 1
    first = max_outliers
    last = max_index - max_outliers
    while sorted_values[last] - sorted_values[first] > 0:
        max_spacing = _OUTLIER_DISTANCE * (sorted_values[last] - sorted_values[first])
        lower_jumps = np.flatnonzero(spacings[:first] > max_spacing)
        upper_jumps = np.flatnonzero(spacings[last:] > max_spacing)
        new_first = lower_jumps[-1] + 1 if len(lower_jumps) else 0
        new_last = last + upper_jumps[0] if len(upper_jumps) else max_index
        if (new_first, new_last) == (first, last):
            return first, last
        first = new_first
        last = new_last
    return (
        0,
        max_index,
    )  # the central values are constant, so the others carry all of the column's information


def _screen_columns(sorted_columns: FloatArray, n_observed: IntArray) -> BoolArray:
    """Return a mask of the columns that may have outliers or a heavy tail, so that the rest skip the full check."""
    max_outliers = (_MAX_OUTLIER_FRACTION * n_observed).astype(np.intp)
    indices = [
        np.zeros_like(n_observed),
        max_outliers,
        n_observed // 4,
        3 * n_observed // 4,
        n_observed - 1 - max_outliers,
        n_observed - 1,
    ]
    order_statistics = np.take_along_axis(sorted_columns, np.stack(indices, axis=1).clip(0), axis=1)
    minimum, low, q1, q3, high, maximum = order_statistics.T
    may_have_heavy_tail = (maximum - minimum > _HEAVY_TAIL_RATIO * (q3 - q1)) & (q3 > q1)
    tail_length = np.maximum(low - minimum, maximum - high)
    may_have_outliers = (tail_length > _OUTLIER_DISTANCE * (high - low)) & (high > low)
    return np.asarray(may_have_heavy_tail | may_have_outliers)


def _is_missingness_informative(is_missing: BoolArray, train: LabeledData, alpha: float) -> bool:
    """Return whether a G-test at level `alpha` finds that the rate of `is_missing` differs between the strata."""
    classes = train.target.to_classes()
    if classes.n_classes < 2:
        return False
    missing_counts = np.bincount(classes.values[is_missing], minlength=classes.n_classes)
    missing_rate = is_missing.mean()
    counts = np.array([missing_counts, classes.class_sizes - missing_counts])
    expected_counts = np.outer([missing_rate, 1 - missing_rate], classes.class_sizes)
    g_statistic = 2 * xlogy(counts, counts / expected_counts).sum()
    if train.groups is not None:  # the rows of a group are dependent, so each group counts as one observation
        g_statistic *= len(np.unique(train.groups)) / train.n_rows
    p_value = chdtrc(classes.n_classes - 1, g_statistic)
    return bool(p_value < alpha)


def _compute_fill_value(column: FloatArray, train: LabeledData) -> float:
    """Return the value at which a linear fit to the observed values gives the missing rows' mean contrasts.

    A nearer value would attribute the effect of missingness to the slope of the observed values. A distant one
    compresses the observed values after scaling, which hides a nonlinear effect or an interaction from
    distance-based methods, so with either the value is clipped to a smaller distance.
    """
    is_missing = np.isnan(column)
    observed = column[~is_missing]
    observed_strata = train.target.get_strata()[~is_missing]
    is_nonlinear = _has_nonlinear_effect(observed, observed_strata) or _has_interaction(column, train)
    max_distance = _MAX_NONLINEAR_FILL_DISTANCE if is_nonlinear else _MAX_FILL_DISTANCE
    margin = float(np.ptp(observed)) * max_distance
    if margin == 0:  # the observed values are constant, as in a checkbox column
        margin = 1.0

    centered = observed - observed.mean()
    sum_of_squares = max(float(centered @ centered), _MIN_DENOMINATOR)
    contrasts = train.target.get_contrasts()
    observed_contrasts = contrasts[~is_missing]
    observed_means = observed_contrasts.mean(axis=0)
    slopes = centered @ (observed_contrasts - observed_means) / sum_of_squares
    projection = slopes @ (contrasts[is_missing].mean(axis=0) - observed_means)
    shift = projection / (slopes @ slopes) if projection else np.inf
    return float(np.clip(observed.mean() + shift, observed.min() - margin, observed.max() + margin))


def _has_interaction(column: FloatArray, train: LabeledData) -> bool:
    """Return whether the product of `column` and some feature of `train` is associated with a stratum, as in XOR."""
    if train.n_features > _MAX_INTERACTION_FEATURES:
        return False
    rows, centered_features, squared_features = train.memoize(_subsample_and_center)
    is_observed = ~np.isnan(column[rows])
    if not is_observed.any():
        return False
    class_indicators = train.target.to_classes().get_contrasts()[rows]
    class_residuals = class_indicators - class_indicators[is_observed].mean(axis=0)
    weights = _center_columns(column[None, rows]).T * class_residuals
    variances = np.maximum(squared_features @ weights**2, _MIN_DENOMINATOR)
    chi_square = (centered_features @ weights) ** 2 / variances
    bonferroni_p_value = chdtrc(1, chi_square.max()) * chi_square.size
    return bool(bonferroni_p_value < _NONLINEARITY_ALPHA)


def _subsample_and_center(train: LabeledData) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the indices of evenly spaced rows, their centred columns, and the squares of those."""
    rows = np.arange(0, train.n_rows, 1 + train.n_rows // _MAX_INTERACTION_ROWS)
    centered = _center_columns(train.columns[:, rows])
    return rows, centered, centered**2


def _center_columns(columns: FloatArray) -> FloatArray:
    """Subtract each column's mean. Missing values become 0."""
    is_observed = np.isfinite(columns)
    means = np.sum(columns, axis=1, where=is_observed) / np.maximum(is_observed.sum(axis=1), 1)
    return np.where(is_observed, columns - means[:, None], 0.0)


def _has_nonlinear_effect(values: FloatArray, y: IntArray) -> bool:
    """Return whether the class proportions differ between quantile bins of `values` beyond a linear trend."""
    edges = np.quantile(values, np.arange(1, _N_NONLINEARITY_BINS) / _N_NONLINEARITY_BINS)
    _, bin_indices = np.unique(np.searchsorted(edges, values), return_inverse=True)
    _, class_indices = np.unique(y, return_inverse=True)
    bin_sizes = np.bincount(bin_indices)
    class_proportions = np.bincount(class_indices) / len(y)
    n_bins = len(bin_sizes)
    n_classes = len(class_proportions)
    degrees_of_freedom = (n_bins - 2) * (n_classes - 1)
    if degrees_of_freedom <= 0:
        return False
    counts = np.bincount(bin_indices * n_classes + class_indices, minlength=n_bins * n_classes)
    expected_counts = np.outer(bin_sizes, class_proportions)
    residuals = (counts.reshape(n_bins, n_classes) - expected_counts) / np.sqrt(expected_counts)
    trend = np.bincount(bin_indices, values - values.mean()) / np.sqrt(bin_sizes)
    linear_chi_square = ((trend @ residuals) ** 2).sum() / max(float(trend @ trend), _MIN_DENOMINATOR)
    chi_square = (residuals**2).sum() - linear_chi_square
    return bool(chdtrc(degrees_of_freedom, chi_square) < _NONLINEARITY_ALPHA)
