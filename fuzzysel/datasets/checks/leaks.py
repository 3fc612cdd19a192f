"""Detecting target leakage: columns that copy the target, or that were derived from it."""

import shlex

import numpy as np
import pandas as pd

from fuzzysel.core.notes import Note
from fuzzysel.core.targets import Target
from fuzzysel.datasets.checks import evidence
from fuzzysel.datasets.checks.columns import ColumnDecisions
from fuzzysel.datasets.checks.evidence import MAX_LOW_CARDINALITY, SIGNIFICANCE_LEVEL, ClassAgreement
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray

_REMEDY = "give it to --drop, or to --allow if it is known before the target"
_COPY = f"maps one-to-one onto the classes, or nearly, as a copy of the target does; {_REMEDY}"
_MISSINGNESS = f"is filled or empty according to the class, as a result of the outcome may be; {_REMEDY}"
_SEPARATION = f"determines the class in nearly every row, as a result of the outcome may; {_REMEDY}"
_MONOTONE = f"is a monotone function of the target, or nearly; {_REMEDY}"

# From these kappas a column, or its missing-value indicator, determines the class.
_MIN_LEAK_KAPPA = 0.95
_MIN_MISSINGNESS_KAPPA = 0.9
_MIN_THRESHOLD_KAPPA = 0.995
# A real marker can separate a few dozen rows or subjects perfectly, so a leak needs this level, and this many of
# them outside the largest class.
_LEAK_SIGNIFICANCE_LEVEL = 1e-20
_MIN_SEPARATED_CASES = 30
# An exact one-to-one map onto the classes is suspect in itself, so the conventional level is enough.
_EXACT_COPY_SIGNIFICANCE_LEVEL = 0.05
# More columns that each separate the target show an easy problem, as the wavelengths of a spectrum do.
_MAX_SEPARATING_COLUMNS = 3
# The range of `_compute_class_spread` for a marker with 4 to 9 standard deviations between two classes.
_MARKER_SPREADS = (0.2, 0.9)
_MIN_MONOTONE_CORRELATION = 0.999
# A column with fewer reversals in shuffled rows is short or nearly constant, and may be monotone by chance.
_MIN_MONOTONE_REVERSALS = 8

# The cost of testing pairs is quadratic, so only the columns with the highest kappa are paired, on fewer rows.
_MAX_PAIRED_COLUMNS = 40
_MAX_PAIR_TEST_ROWS = 2000
# Combinations that rarely repeat determine the class trivially, so this fraction of the rows must be repeats.
_MIN_PAIR_TIED_FRACTION = 0.75


def find_leaks(
    decisions: ColumnDecisions, target: Target, rows: IntArray, target_index: int
) -> dict[int, str]:
    """Return the cause by index of each feature that leaks `target`, which is that of the table's `rows`."""
    columns = decisions.get_feature_indices()
    # A sample of a tall table has only some rows of a rare class, so they are counted first.
    has_many_cases = _has_many_cases(decisions, target.get_strata(), rows)
    positions = evidence.sample_table_rows(len(rows), len(columns))
    rows = rows[positions]
    target = target.take(positions)
    causes: dict[int, str] = {}
    kappas: dict[int, float] = {}
    for block in evidence.iter_column_blocks(columns, len(rows)):
        values = decisions.get_encoded_values(block, rows)
        if target.task == "regression":
            causes |= dict.fromkeys(block[_is_monotone(values, target)].tolist(), _MONOTONE)
        else:
            block_causes, block_kappas = _find_class_leaks(decisions, block, values, target, has_many_cases)
            causes |= block_causes
            kappas |= block_kappas
    separating_columns = {index for index, cause in causes.items() if cause in (_SEPARATION, _MONOTONE)}
    if len(separating_columns) > _MAX_SEPARATING_COLUMNS:
        return {index: cause for index, cause in causes.items() if index not in separating_columns}
    if not causes and kappas:
        strongest_columns = np.sort(pd.Series(kappas).nlargest(_MAX_PAIRED_COLUMNS).index)
        if has_many_cases:
            _check_column_pairs(decisions, strongest_columns, target.get_strata(), rows)
        return _find_class_indicators(decisions, strongest_columns, target.get_strata(), rows, target_index)
    return causes


def _is_monotone(values: FloatArray, target: Target) -> BoolArray:
    """Return whether each column of `values` is monotone in a continuous `target`, or nearly."""
    target_values = target.get_contrasts()[:, 0]
    is_monotone = np.zeros(len(values), dtype=bool)
    # Such a column is above its mean on one side of a target value, which rules out most before the costly ranking.
    means = np.nansum(values, axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)
    signs = np.sign(values - means[:, None])
    n_crossings = evidence.count_reversals(signs[:, np.argsort(target_values, kind="stable")])
    for index in np.flatnonzero(n_crossings < evidence.count_reversals(signs) / 2):
        pairs = pd.DataFrame({"column": values[index], "target": target_values}).dropna()
        if evidence.count_reversals(pairs["column"].to_numpy()) < _MIN_MONOTONE_REVERSALS:
            continue
        is_step_function = evidence.count_reversals(pairs.sort_values("target")["column"].to_numpy()) == 0
        correlation = pairs["column"].corr(pairs["target"], method="spearman")
        is_monotone[index] = is_step_function or abs(correlation) >= _MIN_MONOTONE_CORRELATION
    return is_monotone


def _find_class_leaks(
    decisions: ColumnDecisions, block: IntArray, values: FloatArray, target: Target, has_many_cases: bool
) -> tuple[dict[int, str], dict[int, float]]:
    """Return the causes of the leaks among the columns `block`, and the kappas of those with few `values`."""
    class_codes = target.get_strata()
    n_rows = len(class_codes)
    n_classes = int(class_codes.max()) + 1
    n_tests = len(decisions.table.names)
    leak_level = _LEAK_SIGNIFICANCE_LEVEL / n_tests
    tie_agreement, rank_agreement = ClassAgreement.from_values(values, class_codes)
    n_observed = rank_agreement.n_pairs + 1
    n_distinct = n_observed - tie_agreement.n_pairs
    is_low_cardinality = (n_distinct > 1) & (n_distinct <= max(MAX_LOW_CARDINALITY, 2 * n_classes))
    is_mostly_observed = 2 * n_observed >= n_rows

    is_copy = (n_distinct == n_classes) & (tie_agreement.n_discordant == 0)
    is_copy &= tie_agreement.p_value < _EXACT_COPY_SIGNIFICANCE_LEVEL / n_tests
    is_near_copy = tie_agreement.is_significant(_MIN_LEAK_KAPPA, SIGNIFICANCE_LEVEL / n_tests)
    is_copy |= (n_distinct <= n_classes + 1) & is_near_copy

    is_separating = is_low_cardinality & tie_agreement.is_significant(_MIN_THRESHOLD_KAPPA, leak_level)
    is_separating &= has_many_cases
    is_threshold = has_many_cases & rank_agreement.is_significant(_MIN_THRESHOLD_KAPPA, leak_level)
    is_ordered = ~np.isin(block, list(decisions.codes))
    for index in np.flatnonzero(is_ordered & rank_agreement.is_significant(_MIN_LEAK_KAPPA, leak_level)):
        spreads = [_compute_class_spread(values[index], class_codes)]
        if np.nanmin(values[index]) > 0:  # a concentration is normal only on the logarithmic scale
            spreads.append(_compute_class_spread(np.log(values[index]), class_codes))
        is_recoded_target = spreads[0] < _MARKER_SPREADS[0]
        is_thresholded = is_threshold[index] and min(spreads) > _MARKER_SPREADS[1]
        is_separating[index] |= is_recoded_target or is_thresholded

    causes = dict.fromkeys(block[is_separating & is_mostly_observed].tolist(), _SEPARATION)
    causes |= dict.fromkeys(block[is_copy & is_mostly_observed].tolist(), _COPY)
    has_missing = n_observed < n_rows
    if has_missing.any():
        agreement, _ = ClassAgreement.from_values(np.isnan(values[has_missing]).astype(float), class_codes)
        is_leak = agreement.is_significant(_MIN_MISSINGNESS_KAPPA, leak_level)
        causes |= dict.fromkeys(block[has_missing][is_leak].tolist(), _MISSINGNESS)
    return causes, dict(
        zip(block[is_low_cardinality].tolist(), tie_agreement.kappa[is_low_cardinality], strict=True)
    )


def _has_many_cases(decisions: ColumnDecisions, class_codes: IntArray, rows: IntArray) -> bool:
    """Return whether too many `rows` are outside the largest class for a real marker to separate them.

    If most groups have one class, each group counts once.
    """
    cases = rows
    if (
        decisions.groups is not None
        and pd.Series(class_codes).groupby(decisions.groups[rows]).nunique().median() == 1
    ):
        cases = decisions.groups[rows]
    is_minority = class_codes != np.bincount(class_codes).argmax()
    return len(np.unique(cases[is_minority])) >= _MIN_SEPARATED_CASES


def _compute_class_spread(values: FloatArray, class_codes: IntArray) -> float:
    """Return the share of the variance of `values` that is within classes, times the squared number of classes.

    It is near 0 for a recoded target, and at least 1 if the classes are intervals of a unimodal measurement.
    """
    classes = pd.Series(values).groupby(class_codes)
    within_variance = classes.var(ddof=0).mean()
    return float(len(classes) ** 2 * within_variance / (within_variance + classes.mean().var(ddof=0)))


def _find_class_indicators(
    decisions: ColumnDecisions, columns: IntArray, class_codes: IntArray, rows: IntArray, target_index: int
) -> dict[int, str]:
    """Return the cause for a two-valued column that marks exactly one of several classes, if no other column does.

    Several such columns are the traits that define the classes, as feathers and milk do for animals.
    """
    causes = {}
    class_sizes = np.bincount(class_codes)
    for index, values in zip(columns.tolist(), decisions.get_encoded_values(columns, rows), strict=True):
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        for is_marked in (codes == 0, codes == 1) if codes.max() == 1 else ():
            first_row = is_marked.argmax()
            class_code = class_codes[first_row]
            if (
                class_sizes[class_code] >= MAX_LOW_CARDINALITY
                and (is_marked == (class_codes == class_code)).all()
            ):
                [labels] = decisions.table.get_text_columns([target_index])
                label = labels[rows[first_row]].as_py().strip()
                causes[index] = (
                    f"marks exactly the rows of the class {label!r}; give it to --drop, give --drop-class"
                    f" {shlex.quote(label)} if those rows are controls or blanks, or --allow it if it is a real feature"
                )
    return causes if len(causes) == 1 else {}


def _check_column_pairs(
    decisions: ColumnDecisions, columns: IntArray, class_codes: IntArray, rows: IntArray
) -> None:
    """Add a caution if two of the low-cardinality `columns` jointly determine the class."""
    if len(columns) < 2:
        return
    rows = rows[:_MAX_PAIR_TEST_ROWS]
    codes = (
        np.array([pd.factorize(column)[0] for column in decisions.get_encoded_values(columns, rows)]) + 1.0
    )
    first, second = np.triu_indices(len(columns), 1)
    joint_codes = codes[first] * (codes.max() + 1) + codes[second]

    agreement, _ = ClassAgreement.from_values(joint_codes, class_codes[:_MAX_PAIR_TEST_ROWS])
    is_leak = agreement.is_significant(_MIN_LEAK_KAPPA, _LEAK_SIGNIFICANCE_LEVEL / len(first))
    is_leak &= agreement.n_pairs >= _MIN_PAIR_TIED_FRACTION * len(rows)
    if is_leak.any():
        strongest_pair = np.where(is_leak, agreement.kappa, 0).argmax()
        first_name = decisions.table.names[columns[first[strongest_pair]]]
        second_name = decisions.table.names[columns[second[strongest_pair]]]
        decisions.cautions.append(
            Note("column_pair_leak", first_column=first_name, second_column=second_name)
        )
