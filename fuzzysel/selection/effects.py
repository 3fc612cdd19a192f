"""effects.csv: the partial dependence of the final model's probabilities or values on each selected feature."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.tables import apply_schema
from fuzzysel.datasets.schema import TrainingSchema
from fuzzysel.preprocessing.robust import RobustPreprocessor
from fuzzysel.selection.calibration import adjust_to_priors
from fuzzysel.selection.directions import (
    compute_bonferroni_z,
    compute_observed_shifts,
    compute_observed_trend,
)
from fuzzysel.selection.final_model import FinalModel

_PERCENTILES = [10, 30, 50, 70, 90]  # the grid of a numeric feature
_MAX_CATEGORIES = 12  # the grid of a categorical feature has its most frequent categories
_MAX_FEATURES = 500  # the table covers the highest-ranked features
_MAX_PREDICTIONS = 20_000  # background rows times grid points
_MIN_BACKGROUND_ROWS = 4
_MAX_BACKGROUND_ROWS = 200
_MAX_REFERENCE_ROWS = 2000  # predicted unmodified, to adjust a linear model to the class priors
_MIN_REVERSAL = 0.25  # a curve has a turning point if it reverses by more than this fraction of its range
# The rows agree on a direction if their mean change exceeds this fraction of their mean absolute change.
_MIN_AGREEMENT = 0.5
_MIN_ROWS_PER_LEVEL = 5  # the effect of a category, or of missing values, with fewer rows is unclear
_SIGNIFICANT_DIGITS = 6
_MAX_EXACT_INTEGER = 2**53  # in a float
_TOLERANCE = (
    1e-9  # a smaller change in probability, or in standard deviations of the target, is rounding error
)


class _GridPoint(NamedTuple):
    """A value that a feature is set to (NaN for missing), the training values it represents, and their count."""

    value: Any
    training_values: NDArray[Any]
    n_rows: int


class _Contrast(NamedTuple):
    """A comparison of one class's probability between the grid points `starts`, averaged, and `stop`.

    The predictions of a continuous target have `class_index` 0.
    """

    class_index: int
    starts: list[int]
    stop: int


class _Effect(NamedTuple):
    """A contrast's direction, and its change in the response and in log odds. Each is NaN where undefined."""

    direction: str
    change: float = np.nan
    log_odds: float = np.nan


def build_partial_dependence_table(
    model: FinalModel,
    schema: TrainingSchema,
    data: LabeledData,
    classes: list[object],
    residual_variance: float | None = None,
) -> pd.DataFrame:
    """Build effects.csv, by setting each feature to a few values in rows that are otherwise unchanged.

    Parameters
    ----------
    model : FinalModel
        The fitted and calibrated model.
    schema : TrainingSchema
        The columns that `model` was fitted on.
    data : LabeledData
        The rows of `schema.X`, encoded and labeled.
    classes : list of length n_classes
        The label of each class index. Empty for a continuous target.
    residual_variance : float, optional
        The held-out mean squared error of a continuous target. By default it is the target's variance.

    Returns
    -------
    effects : DataFrame
        One row for each contrast between two values of a feature.
    """
    is_linear = model.estimator.is_linear
    is_binned = model.preprocessing.classifiers.values == "bins"
    robust = RobustPreprocessor()
    if model.preprocessing.robust:
        robust = RobustPreprocessor.fit(data.take_training_rows())
    columns = [column for _, column in schema.X.iloc[:, :_MAX_FEATURES].items()]
    grids = [
        _build_grid(column, use_bins=not is_linear, has_informative_missing=index in robust.fillers)
        for index, column in enumerate(columns)
    ]
    grid_responses = _predict_grids(model, schema, data, grids)
    positive = data.class_target.positive if classes else None
    scale = 1.0 if classes else float(data.y.std())
    if not classes and residual_variance is None:
        residual_variance = scale**2

    rows = []
    for index, (column, grid) in enumerate(zip(columns, grids, strict=True)):
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        has_unit = not is_categorical and not is_binned and index not in robust.scores
        # With informative missing values, a linear model's slope may be due to their imputed value alone.
        needs_slope_check = is_linear and index in robust.fillers
        observed_shifts = _compute_observed_z_scores(data, index) if needs_slope_check else None
        dependence = _PartialDependence(
            grid,
            grid_responses[index],
            positive,
            is_linear,
            is_categorical,
            _TOLERANCE * scale,
            residual_variance,
        )
        for contrast in dependence.iter_contrasts():
            effect = dependence.compute_effect(contrast)
            from_value = grid[contrast.starts[0]].value
            to_value = grid[contrast.stop].value
            is_missing = pd.isna(to_value)
            if observed_shifts is not None and not is_missing:
                z_score = observed_shifts[contrast.class_index] * np.sign(effect.change)
                if z_score <= compute_bonferroni_z(len(classes)):
                    effect = _Effect("unclear")
            step = to_value - from_value if has_unit and not is_missing else np.nan
            from_label, to_label = _format_values(from_value, to_value, is_categorical)
            row = {
                "feature": column.name,
                "direction": effect.direction,
                "from_value": from_label,
                "to_value": to_label,
                "change": effect.change,
                "rows": dependence.count_supporting_rows(contrast),
            }
            if classes:
                row["class_name"] = str(classes[contrast.class_index])
                with np.errstate(over="ignore"):
                    row["odds_ratio"] = np.exp(effect.log_odds)
                    row["odds_ratio_per_unit"] = np.exp(effect.log_odds / step)
            elif is_linear:
                row["change_per_unit"] = effect.change / step
            rows.append(row)
    return apply_schema("effects", pd.DataFrame(rows), data.target.task)


def _compute_observed_z_scores(data: LabeledData, index: int) -> FloatArray:
    """Compute the association of the observed values of feature `index` with each class, or with the target."""
    if data.target.task == "regression":
        return np.array([compute_observed_trend(data.columns[index], data.y)])
    return compute_observed_shifts(data.columns[index], data.y)


def get_frequent_categories(column: pd.Series) -> NDArray[Any]:
    """Return the categories of `column` that are reported, in decreasing order of frequency."""
    counts = column.value_counts()
    return np.array(counts.index[counts > 0][:_MAX_CATEGORIES].tolist())


def _format_values(from_value: Any, to_value: Any, is_categorical: bool) -> tuple[str, str]:
    """Format the two ends of a contrast for effects.csv."""
    if pd.isna(to_value):
        from_label = str(from_value) if is_categorical else "known"
        return from_label, "missing"
    if is_categorical:
        return str(from_value), str(to_value)
    return _format_number(from_value), _format_number(to_value)


def _format_number(value: float) -> str:
    """Round `value` to `_SIGNIFICANT_DIGITS`, but keep its whole integer part, since it may be a code."""
    if 10 ** (_SIGNIFICANT_DIGITS - 1) <= abs(value) <= _MAX_EXACT_INTEGER:
        return f"{value:.0f}"
    return f"{value:.{_SIGNIFICANT_DIGITS}g}"


def _build_grid(column: pd.Series, use_bins: bool, has_informative_missing: bool) -> list[_GridPoint]:
    """Return the values to set `column` to. The last is NaN if missing values are a category or informative.

    With `use_bins`, a number represents all the training values nearest to it, since the predictions of trees and
    nearest neighbours are discontinuous.
    """
    observed = column.dropna()
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    grid = []
    if is_categorical:
        for category in get_frequent_categories(column):
            grid.append(_GridPoint(category, np.array([category], object), (observed == category).sum()))
    elif len(observed):
        values = np.unique(np.percentile(observed, _PERCENTILES, method="nearest"))
        if len(values) == 1:
            values = np.unique([observed.min(), observed.max()])
        bin_indices = np.searchsorted(values[:-1] / 2 + values[1:] / 2, observed)
        for index, value in enumerate(values):
            bin_values = observed[bin_indices == index]
            training_values = np.sort(bin_values) if use_bins and len(bin_values) else np.array([value])
            grid.append(_GridPoint(value, training_values, max(len(bin_values), 1)))
    n_missing = len(column) - len(observed)
    if n_missing and (is_categorical or has_informative_missing or not grid):
        grid.append(_GridPoint(np.nan, np.array([np.nan]), n_missing))
    return grid


def _predict_grids(
    model: FinalModel, schema: TrainingSchema, data: LabeledData, grids: list[list[_GridPoint]]
) -> list[FloatArray]:
    """Return each grid's responses, with shape (n_points, n_background_rows, n_outputs), from one fit."""
    grid_sizes = [len(grid) for grid in grids]
    n_background = min(_MAX_PREDICTIONS // sum(grid_sizes), _MAX_BACKGROUND_ROWS, data.n_rows)
    n_background = max(n_background, _MIN_BACKGROUND_ROWS)
    background = schema.X.iloc[_sample_stratified(data.y, n_background)]
    modified = _expand_grids(background, grids)
    if data.target.task == "regression":
        responses = model.predict(schema.encode(modified))[:, None]
    elif model.estimator.is_linear:
        # Calibration would shrink the odds ratios by a slope that depends on the splits.
        reference = schema.X.iloc[_sample_stratified(data.y, min(data.n_rows, _MAX_REFERENCE_ROWS))]
        scores = model.predict_scores(schema.encode(pd.concat([modified, reference])))
        modified_scores, reference_scores = np.split(scores, [len(modified)])
        responses = adjust_to_priors(modified_scores, reference_scores, data.class_sizes / data.n_rows)
    else:
        responses = model.predict_proba(schema.encode(modified))
    return np.split(responses.reshape(-1, n_background, responses.shape[1]), np.cumsum(grid_sizes)[:-1])


def _sample_stratified(y: IntArray, n_rows: int) -> IntArray:
    """Return the indices of `n_rows` evenly spaced rows, after sorting by the target `y`."""
    midpoints = (2 * np.arange(n_rows) + 1) * len(y) // (2 * n_rows)
    return np.argsort(y, kind="stable")[midpoints]


def _expand_grids(background: pd.DataFrame, grids: list[list[_GridPoint]]) -> pd.DataFrame:
    """Repeat `background` for each point of each feature's grid, with that feature set to the point's values."""
    n_rows = len(background)
    n_points = sum(map(len, grids))
    expanded = background.iloc[np.tile(np.arange(n_rows), n_points)].reset_index(drop=True)
    # Quantiles in units of 1 / (2 * n_rows). They are shuffled because `background` is sorted by the target.
    quantiles = 2 * np.random.default_rng(0).permutation(n_rows) + 1
    start = 0
    for feature_index, grid in enumerate(grids):
        values = np.concatenate(
            [point.training_values[quantiles * len(point.training_values) // (2 * n_rows)] for point in grid]
        )
        stop = start + len(values)
        expanded.iloc[start:stop, feature_index] = pd.array(values, expanded.dtypes.iloc[feature_index])
        start = stop
    return expanded


@dataclass(frozen=True)
class _PartialDependence:
    """The `responses` at each point of one feature's `grid`, with shape (n_points, n_rows, n_outputs).

    They are class probabilities or, if there is a `residual_variance`, predictions of a continuous target. A change
    up to `tolerance` is rounding error.
    """

    grid: list[_GridPoint]
    responses: FloatArray
    positive: int | None
    is_linear: bool
    is_categorical: bool
    tolerance: float
    residual_variance: float | None

    def iter_contrasts(self) -> Iterator[_Contrast]:
        """Yield the contrasts to report.

        Each category is compared with the most frequent one. A number's lowest point is compared with its highest,
        in two steps if there is a turning point, and its observed values with its missing ones.
        """
        curves = self.responses.mean(axis=1)
        observed = [
            index for index, point in enumerate(self.grid) if self.is_categorical or not pd.isna(point.value)
        ]
        if len(observed) > 1:
            class_index = self._choose_class(np.ptp(curves[observed], axis=0))
            if self.is_categorical:
                yield from (_Contrast(class_index, [0], index) for index in observed[1:])
            elif turning_point := self._find_turning_point(class_index, curves[observed, class_index]):
                yield _Contrast(class_index, [0], turning_point)
                yield _Contrast(class_index, [turning_point], observed[-1])
            else:
                yield _Contrast(class_index, [0], observed[-1])
        last_index = len(self.grid) - 1
        if observed and last_index not in observed:
            class_index = self._choose_class(abs(curves[last_index] - curves[observed].mean(axis=0)))
            yield _Contrast(class_index, observed, last_index)

    def count_supporting_rows(self, contrast: _Contrast) -> int:
        """Count the training rows at the end of `contrast` that has fewer."""
        n_start_rows = sum(self.grid[index].n_rows for index in contrast.starts)
        return int(min(n_start_rows, self.grid[contrast.stop].n_rows))

    def compute_effect(self, contrast: _Contrast) -> _Effect:
        """Compute the effect of `contrast`. Only a linear model of two classes has log odds."""
        class_index, starts, stop = contrast
        # The slope of a number with more than two values depends on all the rows, and not only on its ends.
        compares_levels = self.is_categorical or pd.isna(self.grid[stop].value) or len(self.grid) == 2
        if compares_levels and self.count_supporting_rows(contrast) < _MIN_ROWS_PER_LEVEL:
            return _Effect("unclear")
        start_counts = [self.grid[index].n_rows for index in starts]
        before = np.average(self.responses[starts][..., class_index], axis=0, weights=start_counts)
        after = self.responses[stop][:, class_index]
        change = (after - before).mean()
        if self.is_linear and self.positive is not None:
            log_probabilities = np.log(np.maximum(self.responses, 1e-300))
            logits = log_probabilities[..., class_index] - log_probabilities[..., 1 - class_index]
            start_logits = np.average(logits[starts], axis=0, weights=start_counts)
            log_odds = float(np.median(logits[stop] - start_logits))
            direction = {1: "up", -1: "down", 0: "none"}[int(np.sign(round(log_odds, 9)))]
            return _Effect(direction, change, log_odds)

        threshold = self.tolerance
        if not self.is_linear:  # a flexible model can fit the sampling noise of the training rows at each end
            start_variance = self._compute_noise_variance(before) / sum(start_counts)
            stop_variance = self._compute_noise_variance(after) / self.grid[stop].n_rows
            critical_z = compute_bonferroni_z(len(self.grid) if self.is_categorical else 2)
            threshold += critical_z * np.sqrt(start_variance + stop_variance)
        absolute_change = abs(after - before).mean()
        if abs(change) > max(threshold, _MIN_AGREEMENT * absolute_change):
            return _Effect("up" if change > 0 else "down", change)
        if absolute_change <= self.tolerance:
            return _Effect("none", 0.0)
        return _Effect("mixed" if absolute_change - abs(change) > threshold else "unclear")

    def _compute_noise_variance(self, responses: FloatArray) -> float:
        """Compute the mean variance of the target around `responses`, which is binomial for a class."""
        if self.residual_variance is not None:
            return self.residual_variance
        return float((responses * (1 - responses)).mean())

    def _choose_class(self, changes: FloatArray) -> int:
        """Return the positive class or, without one, the class with the largest of `changes`."""
        return int(changes.argmax()) if self.positive is None else self.positive

    def _find_turning_point(self, class_index: int, curve: FloatArray) -> int | None:
        """Return the index of an extremum of `curve` with a significant rise on one side and fall on the other."""
        for index in (int(curve.argmin()), int(curve.argmax())):
            if abs(curve[[0, -1]] - curve[index]).min() > _MIN_REVERSAL * np.ptp(curve):
                first = self.compute_effect(_Contrast(class_index, [0], index))
                second = self.compute_effect(_Contrast(class_index, [index], len(curve) - 1))
                if {first.direction, second.direction} == {"up", "down"}:
                    return index
        return None
