"""Rejecting the columns that look like counters, dates or codes, but that predict the target."""

import numpy as np
import pandas as pd

from fuzzysel.core.notes import Note
from fuzzysel.core.targets import Target
from fuzzysel.datasets.checks import evidence, identifiers
from fuzzysel.datasets.checks.columns import ColumnDecisions
from fuzzysel.datasets.checks.holdout import NeighborModel
from fuzzysel.datasets.checks.identifiers import NonFeatureKind
from fuzzysel.datasets.table import FloatArray, IntArray

# Few bins detect a trend, and more bins a peak or a cycle.
_BIN_COUNTS = (3, 10)
_SIGNIFICANCE_LEVEL = 1e-3
_MIN_EXPLAINED_VARIANCE = 0.03
# Sorted integers of unequal width are more often a measurement than record numbers, so they must explain this much.
_MIN_RECORD_NUMBER_VARIANCE = 0.5
# Within a stratum, the correlation of record numbers between nearest rows is below either of these.
_MAX_RECORD_SMOOTHNESS = 0.3
_MAX_RECORD_Z_SCORE = 3
# Two or three numbers in one cell, such as 120/80, 01:23:45 or 5'11".
_COMPOUND_NUMBER_PATTERN = r"^(\d+)\W+(\d+)(?:\W+(\d+))?\W*$"


def check_predictive_exclusions(decisions: ColumnDecisions, model: NeighborModel, target: Target) -> None:
    """Reject each column that only its pattern excludes, and each of record numbers, if it predicts `target`.

    A saved index and the sample names of a transposed file are no columns of the data, so they only get a note.
    """
    rows = evidence.sample_table_rows(len(decisions.table), 1)
    contrasts = evidence.compute_rank_contrasts(target.take(rows))
    for index, kind in list(decisions.excluded.items()):
        if kind in (NonFeatureKind.DECLARED, NonFeatureKind.SUBJECT):
            continue
        fields = _read_numeric_fields(decisions, index, kind, rows)
        if not any(
            _compute_predictive_power(field, contrasts) >= _MIN_EXPLAINED_VARIANCE for field in fields
        ):
            continue
        name = decisions.table.names[index]
        if identifiers.is_index_name(name) or index in decisions.table.non_feature_columns:
            decisions.notes.append(Note("excluded_identifier_predicts", column=name))
            continue
        del decisions.excluded[index]
        if decisions.table.is_text[index].any() or kind is NonFeatureKind.DATE:
            pattern, remedy = "dates or codes", "write it as numbers"
        else:
            pattern, remedy = "a row counter", "to --allow"
        decisions.reject_column(
            index,
            f"looks like {pattern}, but predicts the target; give it to --drop, or {remedy} if it is a measurement",
        )

    rows_by_stratum = np.argsort(target.get_strata(), kind="stable")
    for index in np.intersect1d(decisions.unique_integer_columns, decisions.get_feature_indices()).tolist():
        numbers = decisions.table.values[index]
        sortedness = evidence.compute_sortedness(np.array([numbers, numbers[rows_by_stratum]])).max()
        if sortedness < evidence.MIN_SORTEDNESS or index in decisions.column_errors:
            continue
        has_fixed_width = len(f"{np.nanmin(numbers):.0f}") == len(f"{np.nanmax(numbers):.0f}")
        min_variance = _MIN_EXPLAINED_VARIANCE if has_fixed_width else _MIN_RECORD_NUMBER_VARIANCE
        if _compute_predictive_power(numbers[rows], contrasts) < min_variance:
            continue
        # Record numbers are related to the features only through the target, unlike a measurement or a taxonomy.
        ranks_in_stratum = pd.Series(numbers[model.rows]).groupby(model.strata).rank(pct=True).to_numpy()
        max_smoothness = max(_MAX_RECORD_SMOOTHNESS, _MAX_RECORD_Z_SCORE / np.sqrt(len(model.queries)))
        if model.measure_smoothness(ranks_in_stratum, index) < max_smoothness:
            decisions.reject_column(
                index,
                "follows the file's order and never repeats, as record numbers do, and predicts the target;"
                " give it to --drop, or to --allow if the file is sorted by a measurement",
            )


def _read_numeric_fields(
    decisions: ColumnDecisions, column_index: int, kind: NonFeatureKind, rows: IntArray
) -> list[FloatArray]:
    """Return the quantities that a column may hold in `rows`: its numbers, its dates, or the parts of its text."""
    table = decisions.table
    if not table.is_text[column_index].any():
        return [table.values[column_index, rows]]
    [cells] = table.get_text_columns([column_index])
    texts = cells.take(rows).to_pandas().str.strip()
    parts = texts.str.extract(_COMPOUND_NUMBER_PATTERN).astype(float)
    fields = [parts[0] + parts[1] / (parts[1].max() + 1), parts[1], parts[2]]
    if kind is NonFeatureKind.DATE and not texts.str.fullmatch(r"[\d:]*").all():
        fields = [pd.to_datetime(texts, format="mixed", utc=True, errors="coerce").rank()]
    return [field.to_numpy(dtype=float) for field in fields if 2 * field.count() > len(field)]


def _compute_predictive_power(values: FloatArray, contrasts: FloatArray) -> float:
    """Return the fraction of the variance of `contrasts` that `values` explain, or 0 if it is not significant."""
    fractions = [0.0]
    for n_bins in _BIN_COUNTS:
        bins = evidence.assign_quantile_bins(values, n_bins)
        fraction, p_value = evidence.compute_explained_variance(bins, contrasts)
        if p_value < _SIGNIFICANCE_LEVEL:
            fractions.append(fraction)
    return max(fractions)
