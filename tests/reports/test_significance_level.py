"""The significance level, from the option to each verdict."""

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from fuzzysel.core.errors import InputError
from fuzzysel.reports.figures.critical_difference import iter_critical_difference_charts
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.verdicts import compute_cross_dataset_verdicts
from fuzzysel.reports.views import tables
from fuzzysel.stats.multiple_testing import HypothesisFamilies
from fuzzysel.stats.over_datasets import compare_selectors
from tests.generated import as_frame, make_shifted_classes
from tests.reports.report_text import get_methods_text
from tests.reports.synthetic import make_results

QUICK_OPTIONS = {"features": 1, "sizes": [], "folds": 2, "repeats": 1, "jobs": 1}
NEMENYI_Q_FOR_TWO_SELECTORS_AT_10_PERCENT = 1.645  # Demšar's Table 5


@pytest.mark.parametrize(("level", "is_significant"), [(0.02, True), (0.001, False)])
def test_marks_and_verdicts_use_stored_level(level, is_significant):
    results = make_results(["jmi", "mrmr", "mim", "cife"], list("abcdef"), splits=1)
    results.record["significance_level"] = level
    run = RunResults(results)
    table = tables.build_summary_table(run, "a")
    assert bool(table.rows[-1][2].mark) == is_significant
    assert any(f"p < {level}" in note for note in table.notes) == is_significant
    assert bool(run.format_significance_mark(1, 0.01)) == is_significant
    [ranking] = compute_cross_dataset_verdicts(run).rankings
    assert ranking.friedman.is_significant == is_significant
    assert bool(ranking.wilcoxon.better_than) == is_significant
    assert f"The level was {level}" in get_methods_text(results)


def test_level_is_stored_and_sets_critical_difference():
    results = fuzzysel.compare(
        ["iris", "wine"], ["mim", "luukka"], classifiers="knn", significance_level=0.1, **QUICK_OPTIONS
    )
    assert results.config["significance_level"] == results.record["significance_level"] == 0.1
    expected = NEMENYI_Q_FOR_TWO_SELECTORS_AT_10_PERCENT / np.sqrt(2)
    assert results.ranks["critical_difference"][0] == pytest.approx(expected, abs=1e-3)
    assert next(iter_critical_difference_charts(RunResults(results))).notes[-1].endswith("apart at 0.1.")


@pytest.mark.parametrize(("level", "min_datasets"), [(0.1, 5), (0.05, 6), (0.01, 8)])
def test_minimum_dataset_count_depends_on_level(level, min_datasets):
    scores = pd.DataFrame({"a": np.arange(1.0, min_datasets + 1), "b": 0.0})
    families = HypothesisFamilies({"a": 1, "b": 0}, references=(), baseline=None)
    assert compare_selectors(scores, families, level).note.item() == ""
    assert "too few" in compare_selectors(scores[1:], families, level).note.item()


@pytest.mark.parametrize(("n_datasets", "is_significant"), [(6, False), (7, True)])
def test_too_few_datasets_note_allows_for_holm_adjustment(n_datasets, is_significant):
    scores = pd.DataFrame({"a": np.arange(2.0, n_datasets + 2), "b": 1.0, "c": 0.0})
    families = HypothesisFamilies(scores.mean().to_dict(), references=(), baseline="a")
    tests = compare_selectors(scores, families).set_index("test")
    assert (tests["p_adjusted"]["wilcoxon"] < 0.05).tolist() == [is_significant] * 2
    assert (tests["note"]["wilcoxon"] == "").tolist() == [is_significant] * 2
    assert tests["note"]["friedman"] == ""


@pytest.mark.parametrize("level", [0, 1, 5, float("nan")])
def test_level_outside_unit_interval_is_rejected(level):
    with pytest.raises(InputError, match="significance_level"):
        fuzzysel.compare("iris", "mim", significance_level=level)


def test_select_tests_for_signal_at_level():
    frame = as_frame(*make_shifted_classes(0, 60, 4, shift=0))
    options = {"selector": "mim", "classifier": "knn", "features": 1, "validate": False, "jobs": 1}
    default_record = fuzzysel.select(frame, **options).record["select"]
    assert not default_record["signal"]
    assert len(fuzzysel.select(frame, significance_level=default_record["signal_p"], **options).selected) == 1
    with pytest.raises(InputError, match=r"significance_level=0\.001 is below 0\.005"):
        fuzzysel.select(frame, significance_level=0.001, **options)
