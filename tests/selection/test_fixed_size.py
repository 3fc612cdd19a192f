"""The estimate for lists of the delivered size."""

from copy import deepcopy

import pandas as pd
import pytest

import fuzzysel
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.views.selection import build_expected_scores_table
from tests.generated import as_frame, make_shifted_classes
from tests.reports.report_text import get_methods_text, get_opening_text

OPTIONS = {"classifier": "lda", "folds": 4, "repeats": 1, "jobs": 1}
SCORE_COLUMNS = ["metric", "n_features", "mean", "ci_low", "ci_high"]


@pytest.fixture(scope="module")
def frame():
    return as_frame(*make_shifted_classes(0, 120, 12, n_informative=6, shift=0.8))


@pytest.fixture(scope="module")
def results(frame):
    return fuzzysel.select(frame, selector="least-squares", **OPTIONS)


def test_estimate_equals_selection_with_that_size_set_in_advance(frame, results):
    size = len(results.selected)
    resampled_sizes = results.scores.query("selector == 'least-squares'")["n_features"]
    assert resampled_sizes.min() < size
    assert resampled_sizes.nunique() > 1

    fixed_size_results = fuzzysel.select(frame, selector="least-squares", features=size, **OPTIONS)
    expected = fixed_size_results.summary.query("selector == 'least-squares'")
    pd.testing.assert_frame_equal(results.summary_fixed_size[SCORE_COLUMNS], expected[SCORE_COLUMNS])
    assert fixed_size_results.summary_fixed_size.empty


def test_report_labels_both_estimates(results):
    size = len(results.selected)
    text = get_opening_text(results)
    assert f"for lists of {size} features. This may be optimistic" in text
    assert "for the selection procedure, which kept" in text
    assert f"A second estimate used the top {size} features" in get_methods_text(results)
    table = build_expected_scores_table(RunResults(results))
    assert table.flat_headings[1:3] == [f"top {size}", "procedure"]
    assert table.rows[0][1].value == pytest.approx(100 * results.summary_fixed_size["mean"][0])


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"fdr": 0.01}])
def test_rankings_extend_to_delivered_size_and_agree_with_curve(frame, options):
    results = fuzzysel.select(frame, **OPTIONS | options)
    size = len(results.selected)
    curves = fuzzysel.select(frame, sizes="all", **OPTIONS | options).curves
    expected = curves[(curves["size"] == size) & (curves["selector"] != "all-features")]
    assert set(results.summary_fixed_size["n_features"]) == {size}
    assert results.summary_fixed_size["mean"].tolist() == pytest.approx(expected["mean"].tolist())


def test_table_note_states_that_some_lists_were_shorter(results):
    run = RunResults(deepcopy(results))
    assert "size fixed at" in " ".join(build_expected_scores_table(run).notes)
    run.results.summary_fixed_size["n_features"] -= 0.5
    assert "size limited to" in " ".join(build_expected_scores_table(run).notes)
