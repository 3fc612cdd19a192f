"""Inferring whether a target holds classes or a quantity, and validating a continuous one."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from fuzzysel.core.formatting import format_count
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import is_continuous_target
from fuzzysel.datasets.checks import evidence, values
from fuzzysel.datasets.checks.levels import FactorizedColumn
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.table import FloatArray, IntArray, RawTable

# Thresholds of `_has_monotonic_trend`. Up to 12 values, an order is common among classes, such as grades or months.
_MIN_ORDERED_VALUES = 13
_MIN_TREND_FRACTION = 0.6
_TREND_SIGNIFICANCE_LEVEL = 1e-3
_MAX_TREND_ROWS = 3000
_MAX_TREND_COLUMNS = 500
_EPSILON = 1e-12  # the least denominator

# A value is extreme if it is this many interdecile ranges beyond a decile, which is 9 standard deviations from the
# mean of a normal distribution, and if it alone accounts for this fraction of the target's variance.
_EXTREME_DISTANCE = 3
_MIN_EXTREME_VARIANCE_FRACTION = 0.1

_CLASSIFICATION_HINT = "--task classification if each value is a class"


def explain_continuous_target(
    table: RawTable, levels: FactorizedColumn, feature_indices: IntArray
) -> str | None:
    """Return the evidence that a target is continuous, as a clause for a note, or None if it holds classes.

    Parameters
    ----------
    table : RawTable
        The labeled rows.
    levels : FactorizedColumn
        The target. Any text among its numbers is ignored here, and rejected by `read_continuous_values`.
    feature_indices : ndarray of shape (n_features,)
        The columns of `table` that no option reserves.
    """
    if not values.is_mostly_numeric(levels):
        return None
    frequencies = np.bincount(levels.codes)
    is_number = np.isfinite(levels.numbers)
    numbers = levels.numbers[is_number]
    description = f"{len(frequencies):,} values in {len(table):,} rows"
    has_continuous_numbers = is_number.any() and is_continuous_target(numbers, frequencies[is_number])
    if has_continuous_numbers or (not is_number.all() and is_continuous_target(levels.numbers, frequencies)):
        return f"its {description} are distributed as measurements or counts are"
    if len(numbers) >= _MIN_ORDERED_VALUES and _has_monotonic_trend(table, levels, feature_indices):
        return f"it has {description}, and neighbouring values have similar rows"
    return None


def _has_monotonic_trend(table: RawTable, levels: FactorizedColumn, feature_indices: IntArray) -> bool:
    """Test whether the features change steadily along the target's values, as they do not along class codes.

    A one-way ANOVA of each feature's ranks splits the variation between the values into a linear trend and a lack
    of fit. Some feature's trend must be significant against its lack of fit, which an arbitrary numbering of classes
    does not give. The trend must also be most of the variation, over all the features that differ between values.
    """
    numeric_rows = np.flatnonzero(np.isfinite(levels.numbers[levels.codes]))
    rows = numeric_rows[evidence.sample_indices(len(numeric_rows), _MAX_TREND_ROWS)]
    columns = feature_indices[evidence.sample_indices(len(feature_indices), _MAX_TREND_COLUMNS)]
    features = table.values[np.ix_(columns, rows)]
    # Serial numbers that were issued class by class follow any numbering of the classes.
    has_repeats = (np.diff(np.sort(features, axis=1), axis=1) == 0).any(axis=1)
    is_measurement = has_repeats | ~evidence.is_integer_valued(features)
    _, codes, counts = np.unique(levels.numbers[levels.codes[rows]], return_inverse=True, return_counts=True)
    n_values = len(counts)
    within_dof = len(rows) - n_values
    if not is_measurement.any() or within_dof == 0 or n_values < _MIN_ORDERED_VALUES:
        return False

    ranks = pd.DataFrame(features[is_measurement].T).rank(pct=True).fillna(0.5).to_numpy()
    ranks = ranks - ranks.mean(axis=0)
    target_ranks = (np.cumsum(counts) - counts / 2)[codes] - len(rows) / 2
    between_squares = counts @ pd.DataFrame(ranks).groupby(codes).mean().to_numpy() ** 2
    trend_squares = (target_ranks @ ranks) ** 2 / (target_ranks @ target_ranks)
    within_variance = np.maximum(((ranks**2).sum(axis=0) - between_squares) / within_dof, _EPSILON)
    misfit_variance = np.maximum((between_squares - trend_squares) / (n_values - 2), within_variance)

    level = _TREND_SIGNIFICANCE_LEVEL / ranks.shape[1]
    has_trend = fdtrc(1, n_values - 2, trend_squares / misfit_variance) < level
    if not has_trend.any():
        return False
    differs = fdtrc(n_values - 1, within_dof, between_squares / (n_values - 1) / within_variance) < level
    is_related = has_trend | differs
    excess_trend = (trend_squares - within_variance)[is_related].sum()
    excess_between = (between_squares - (n_values - 1) * within_variance)[is_related].sum()
    return bool(excess_trend >= _MIN_TREND_FRACTION * excess_between)


def read_continuous_values(
    table: RawTable, target_index: int, options: ReadOptions, allows_codes: bool = False
) -> FloatArray:
    """Return a continuous target, of shape (n_rows,), from a `table` whose rows all have a label.

    Raises
    ------
    InputError
        If a cell holds text or an infinity, or unless `allows_codes`, a missing-value code such as -999.
    """
    name = table.names[target_index]
    invalid_rows = np.flatnonzero(values.find_non_numeric_cells(table, target_index))
    if len(invalid_rows):
        cell = table.describe_cell(target_index, int(invalid_rows[0]))
        hint = values.suggest_non_numeric_option(cell)
        if len(invalid_rows) > 1:
            cell += f" and {format_count(len(invalid_rows) - 1, 'more such cell')}"
        raise table.make_error(
            f"the continuous target {name!r} must hold finite numbers, but has {cell};"
            f" correct it, or give {hint}, or {_CLASSIFICATION_HINT}"
        )
    y: FloatArray = table.values[target_index].copy()
    code_rows = values.find_missing_code_rows(y)
    if len(code_rows) and not allows_codes:
        codes = [f"{code:.15g}" for code in np.unique(y[code_rows])]
        tokens = ",".join([*codes, *values.find_used_missing_tokens(table, options)])
        raise table.make_error(
            f"the continuous target {name!r} has {table.describe_cell(target_index, int(code_rows[0]))}, far from"
            f" its other values; give --missing {tokens!r} if that marks a missing value, or else both"
            f" --task regression and --allow {name!r}"
        )
    return y


def require_varying_target(table: RawTable, target_index: int, y: FloatArray) -> None:
    """Raise InputError if the continuous target `y` is constant."""
    if y.min() == y.max():
        raise table.make_error(
            f"the target {table.names[target_index]!r} is constant, {y[0]:.15g} in every row, so there is nothing"
            " to predict; choose another with --target"
        )


def build_extreme_value_cautions(table: RawTable, target_index: int, y: FloatArray) -> list[Note]:
    """Return a caution that names the most extreme value of `y`, if it would dominate a squared error."""
    scaled = y / np.abs(y).max()  # so that no square overflows
    low, high = np.quantile(scaled, [0.1, 0.9])
    distances = np.maximum(scaled - high, low - scaled)
    row = int(distances.argmax())
    squares = (scaled - scaled.mean()) ** 2
    variance_fraction = squares[row] / squares.sum()
    is_extreme = distances[row] > _EXTREME_DISTANCE * (high - low)
    if not is_extreme or variance_fraction < _MIN_EXTREME_VARIANCE_FRACTION:
        return []
    caution = Note(
        "extreme_target_value",
        column=table.names[target_index],
        cell=table.describe_cell(target_index, row),
        n_percent=round(100 * variance_fraction),
    )
    return [caution]
