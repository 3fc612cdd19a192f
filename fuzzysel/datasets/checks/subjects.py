"""Detecting subjects: the rows that share a value of one column, or the stem of an identifier."""

import shlex

import numpy as np
import pandas as pd

from fuzzysel.core.formatting import format_list
from fuzzysel.core.notes import Note
from fuzzysel.datasets.checks import evidence, identifiers
from fuzzysel.datasets.checks.columns import ColumnDecisions, is_check_skipped
from fuzzysel.datasets.checks.evidence import MAX_LOW_CARDINALITY, RELAXED_SIGNIFICANCE_LEVEL, ClassAgreement
from fuzzysel.datasets.checks.holdout import NeighborModel, relate_equal_values
from fuzzysel.datasets.checks.identifiers import NonFeatureKind
from fuzzysel.datasets.options import COPIES_KEYWORD, ReadOptions
from fuzzysel.datasets.table import FloatArray, IntArray

_MAX_CANDIDATES = 30
# Holding out one of fewer values is extrapolation, which any informative category fails.
_MIN_SUBJECTS = 5
_MAX_COUNT_RATIO = 3
# The other columns identify a subject, unlike a category that is only correlated with them. This is the least
# `related_fraction` by the most values that a column has, since a category seldom has dozens.
_MIN_RELATED_FRACTIONS = ((MAX_LOW_CARDINALITY, 0.8), (25, 0.6), (np.inf, 0.25))
# Where a row and its nearest row differ in a measurement, their values are still correlated, unlike subject numbers.
_MIN_SMOOTHNESS = 0.5
# The kappa from which a value's rows share the target as a subject's do, by the most rows that a value has on
# average. A category with many rows may be a strong predictor, but it has exceptions.
_MIN_SUBJECT_KAPPAS = ((5, 0.9), (np.inf, 0.995))
# A numeric column with more missing values than this is a measurement, and no identifier.
_MAX_MISSING_IDENTIFIER_FRACTION = 0.1

# A column with fewer repeated values is more likely to be an ordinal scale than unordered codes.
_MIN_DISTINCT_CODES = 8
# Roughness is near 0 for a measurement and near kappa for unordered codes, so it must reach both of these.
_MIN_CODE_ROUGHNESS = 0.15
_MIN_ROUGHNESS_TO_KAPPA = 0.4
# A measurement with one or two class thresholds has this many large jumps, so roughness ignores them.
_N_IGNORED_JUMPS = 2
# One with several peaks, such as the hour of the day, has up to one for this many values. That is tolerated only
# in a column that identifies no subjects, because the numbers of a rare class's subjects have as few jumps.
_VALUES_PER_IGNORED_JUMP = 6


def check_subjects(decisions: ColumnDecisions, model: NeighborModel, options: ReadOptions) -> None:
    """Reject or group by each column that identifies subjects, which `model` then holds out, and reject codes.

    A measurement that identifies subjects cannot serve as their groups, so its rows are rejected as copies.
    """
    stems = decisions.stems
    candidates = list(dict.fromkeys([*stems, *_find_candidates(decisions, model)]))
    repeated_measurements = []
    code_columns = []
    for index in candidates:
        values = stems[index] if index in stems else decisions.get_encoded_column(index)
        is_text = index in stems or index in decisions.codes
        if index not in stems and is_text and decisions.is_nested_in_groups(index):
            decisions.exclude_column(index, NonFeatureKind.SUBJECT)
            continue
        is_code = is_text or bool(evidence.is_integer_valued(values))
        n_repeated, has_constant_target, is_unordered = _measure_ties(decisions, model, values, is_text)
        if n_repeated < _MIN_SUBJECTS:
            continue
        is_measurement = (
            not is_text and model.measure_smoothness(values[model.rows], index) >= _MIN_SMOOTHNESS
        )
        is_contiguous = _has_contiguous_ties(values)
        is_subject = is_code and has_constant_target and n_repeated > MAX_LOW_CARDINALITY
        is_subject &= decisions.excluded.get(index) is not NonFeatureKind.DATE
        is_balanced = _has_similar_counts(values)
        is_subject &= (
            is_unordered or is_contiguous or (is_balanced and _has_alternating_strata(model, values))
        )
        if not is_subject and not is_measurement and (is_code or is_unordered):
            reduced_model = model.exclude_column(index, pd.Series(values).nunique())
            result = reduced_model.compare_relation(relate_equal_values(values[model.rows]))
            min_fraction = next(fraction for limit, fraction in _MIN_RELATED_FRACTIONS if n_repeated <= limit)
            is_replicated = n_repeated > MAX_LOW_CARDINALITY or is_balanced
            is_inflated = is_replicated and result.is_inflated(len(candidates))
            is_identified = result.related_fraction >= min_fraction
            is_batch = is_unordered and is_balanced  # batches overlap too much to be identified
            is_subject = (is_identified and has_constant_target) or (
                is_inflated and (is_identified or is_batch)
            )
        if is_subject:
            is_identifier = is_text or (
                is_code and np.isnan(values).mean() <= _MAX_MISSING_IDENTIFIER_FRACTION
            )
            if is_identifier or decisions.is_user_specified(index) or index in decisions.excluded:
                handle_subject_column(decisions, index, values)
            else:
                repeated_measurements.append(index)
            model.hold_out(relate_equal_values(values[model.rows]))
        elif is_measurement and not is_contiguous:
            continue  # a product of whole numbers, such as an area, predicts in no order too
        elif is_code and is_unordered and not is_text and index not in decisions.column_errors:
            n_ignored_jumps = max(_N_IGNORED_JUMPS, n_repeated // _VALUES_PER_IGNORED_JUMP)
            if _is_rough(decisions, model, values, n_ignored_jumps):
                code_columns.append(index)

    if repeated_measurements and not is_check_skipped(decisions.table, options, COPIES_KEYWORD):
        names = format_list([decisions.table.names[index] for index in sorted(repeated_measurements)])
        decisions.row_errors.append(
            f"rows with equal measurements in {names} are similar and share the target, as copies or repeated visits"
            " do, so random splits would overstate the score; give the table from before any copying or oversampling,"
            f" --group a column that names every row's source, or --allow {COPIES_KEYWORD} if the rows are independent"
        )
        return  # every copied integer column resembles unordered codes
    for index in code_columns:
        decisions.reject_column(
            index,
            "looks like unordered codes: its values predict the target, but consecutive values predict it"
            " differently; give it to --group if it identifies sites or subjects, to --nominal if its values"
            " are categories, or to --allow if it is a measurement",
        )


def handle_subject_column(decisions: ColumnDecisions, column_index: int, values: FloatArray) -> None:
    """Reject a column whose `values` identify subjects. If it is dropped, group the rows by it where possible."""
    name = decisions.table.names[column_index]
    codes = pd.factorize(values)[0]
    subject_codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # each NaN is its own subject
    decisions.subjects.append(subject_codes)
    if column_index in decisions.dropped - decisions.allowed:
        if decisions.groups is None:
            decisions.infer_groups(subject_codes, name, Note("dropped_column_groups", column=name))
        elif column_index not in decisions.stems and not decisions.is_nested_in_groups(column_index):
            decisions.column_errors[column_index] = (
                "is dropped, but identifies subjects that span several groups; give it to --group to keep each"
                " subject's rows together, or to --allow too if its rows are independent"
            )
    if decisions.is_user_specified(column_index):
        return
    decisions.excluded.pop(column_index, None)
    # The remedy of an earlier error, such as --nominal for a non-numeric cell, would leave the subjects ungrouped.
    decisions.column_errors.pop(column_index, None)
    if column_index in decisions.stems:
        examples = format_list(decisions.row_ids[name].categories[:2])
        cause = (
            f"holds identifiers whose stems repeat, as a subject's do ({examples}); give --group"
            f" {shlex.quote(name)} --group-pattern '{identifiers.STEM_PATTERN}' to keep their rows together"
        )
    else:
        cause = (
            f"looks like an identifier that repeats ({codes.max() + 1:,} values in {len(codes):,} rows);"
            " give it to --group to keep each subject's rows together, or to --allow if it is a real feature"
        )
    decisions.reject_column(column_index, cause)


def _find_candidates(decisions: ColumnDecisions, model: NeighborModel) -> list[int]:
    """Return the columns whose ties go with the nearest row or with the target, the likeliest subjects first."""
    unused_columns = [*decisions.dropped, *decisions.excluded]
    columns = np.union1d(decisions.get_feature_indices(), unused_columns).astype(np.intp)
    positions = evidence.sample_table_rows(len(model.rows), len(columns))
    query_rows = model.rows[model.queries]
    nearest_rows = model.rows[model.nearest_rows[:, 0]]
    priorities = {}
    for block in evidence.iter_column_blocks(columns, len(positions)):
        values = decisions.get_encoded_values(block, model.rows[positions])
        steps = np.diff(np.sort(values))
        n_distinct = (steps > 0).sum(axis=1) + 1
        is_tested = (n_distinct >= _MIN_SUBJECTS) & (steps == 0).any(axis=1)
        if not is_tested.any():
            continue
        block = block[is_tested]
        values = values[is_tested]
        n_distinct = n_distinct[is_tested]
        is_text = np.isin(block, list(decisions.codes))
        is_code = is_text | evidence.is_integer_valued(values)
        agreement, _ = ClassAgreement.from_values(values, model.strata[positions])
        levels = RELAXED_SIGNIFICANCE_LEVEL / np.where(is_text, 1, len(columns))
        is_candidate = is_code & agreement.is_significant(evidence.MIN_RELATED_KAPPA, levels)

        query_values = decisions.get_encoded_values(block, query_rows)
        nearest_values = decisions.get_encoded_values(block, nearest_rows)
        chance_fractions = (query_values == np.roll(nearest_values, len(query_rows) // 2 + 1, 1)).mean(axis=1)
        excess_fractions = (query_values == nearest_values).mean(axis=1) - chance_fractions
        is_candidate |= excess_fractions >= _MIN_RELATED_FRACTIONS[-1][1]
        for position in np.flatnonzero(is_candidate):
            index = int(block[position])
            priorities[index] = (
                index in decisions.dropped,
                is_text[position],
                is_code[position],
                n_distinct[position],
            )
    return sorted(priorities, key=priorities.__getitem__, reverse=True)[:_MAX_CANDIDATES]


def _has_similar_counts(values: FloatArray) -> bool:
    """Return whether all `values` repeat about equally often, as subjects do by design and categories seldom."""
    counts = pd.Series(values).value_counts()
    return bool(counts.min() > 1 and counts.max() <= _MAX_COUNT_RATIO * counts.min())


def _has_contiguous_ties(values: FloatArray) -> bool:
    """Return whether the rows with each of `values` are adjacent in the file, and are several on average."""
    n_runs = np.count_nonzero(np.diff(values)) + 1
    return bool(n_runs == len(np.unique(values)) and 2 * n_runs <= len(values))


def _has_alternating_strata(model: NeighborModel, values: FloatArray) -> bool:
    """Return whether the stratum changes along the sorted `values` more often than thresholds on them explain."""
    strata_by_value = pd.Series(model.strata).groupby(values[model.rows]).median()
    return bool(np.count_nonzero(np.diff(strata_by_value)) > model.strata.max() + 1)


def _measure_ties(
    decisions: ColumnDecisions, model: NeighborModel, values: FloatArray, is_text: bool
) -> tuple[int, bool, bool]:
    """Return the number of repeated `values`, whether each has one target value, and whether they have no order."""
    positions = _deduplicate_within_subjects(decisions, model.rows, values)
    sampled_values = values[model.rows[positions]]
    _, value_counts = np.unique(sampled_values, return_counts=True)
    n_repeated = int((value_counts > 1).sum())
    if n_repeated < _MIN_SUBJECTS:
        return n_repeated, False, False
    agreement, _ = ClassAgreement.from_values(sampled_values[None], model.strata[positions])
    min_kappa = next(kappa for max_rows, kappa in _MIN_SUBJECT_KAPPAS if value_counts.mean() <= max_rows)
    has_constant_target = bool(agreement.is_significant(min_kappa, RELAXED_SIGNIFICANCE_LEVEL)[0])
    if is_text or n_repeated < _MIN_DISTINCT_CODES or agreement.kappa[0] < evidence.MIN_RELATED_KAPPA:
        return n_repeated, has_constant_target, is_text
    return n_repeated, has_constant_target, _is_rough(decisions, model, values, _N_IGNORED_JUMPS)


def _is_rough(
    decisions: ColumnDecisions, model: NeighborModel, values: FloatArray, n_ignored_jumps: int
) -> bool:
    """Test whether consecutive `values` predict the target differently, apart from `n_ignored_jumps` thresholds."""
    positions = _deduplicate_within_subjects(decisions, model.rows, values)
    values = values[model.rows[positions]]
    agreement, _ = ClassAgreement.from_values(values[None], model.strata[positions])
    contrasts = evidence.compute_rank_contrasts(model.target.take(positions))
    roughness, p_value = evidence.compute_roughness(values, contrasts, n_ignored_jumps)
    is_rough = roughness >= max(_MIN_CODE_ROUGHNESS, _MIN_ROUGHNESS_TO_KAPPA * agreement.kappa[0])
    level = RELAXED_SIGNIFICANCE_LEVEL / len(decisions.table.names)
    return bool(is_rough and p_value < level)


def _deduplicate_within_subjects(decisions: ColumnDecisions, rows: IntArray, values: FloatArray) -> IntArray:
    """Sample positions in `rows` with a value, where one that a known subject repeats, such as its age, counts once."""
    positions = evidence.sample_table_rows(len(rows), 1)
    positions = positions[~np.isnan(values[rows[positions]])]
    for subject_codes in decisions.subjects:
        pairs = pd.DataFrame({"subject": subject_codes[rows[positions]], "value": values[rows[positions]]})
        positions = positions[~pairs.duplicated()]
    return positions
