"""Whether a list holds on a validation cohort, and that the report leads with that."""

import math

import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from fuzzysel.metrics.intervals import compute_wilson_interval
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.cohort import compute_cohort_verdicts
from fuzzysel.reports.text.selection_answer import get_list_estimates
from tests.reports.report_text import get_methods_text, get_opening_text
from tests.reports.synthetic import make_selection_results


def make_cohort_results(value, ci_low, ci_high, **options):
    """Make results whose estimate is 95% (92% to 97%), and whose cohort has the given score in every metric."""
    results = make_selection_results(cohort=True, **options)
    results.validation[["value", "ci_low", "ci_high"]] = value, ci_low, ci_high
    results.record["select"]["test_majority"] = {"balanced-accuracy": 0.5, "accuracy": 0.6}
    return results


def compute_verdicts(results):
    run = RunResults(results)
    return compute_cohort_verdicts(run, get_list_estimates(run))


@pytest.mark.parametrize(
    ("score", "validate", "expected_start", "expected_beats_baseline"),
    [
        ((0.466, 0.37, 0.56), True, "The list did not hold on the test file (100 rows)", False),
        ((0.80, 0.71, 0.87), True, "The list did not hold on the test file (100 rows)", True),
        ((0.90, 0.82, 0.95), True, "On the test file (100 rows), balanced accuracy is 90.0%", True),
        ((1.0, 0.99, 1.0), True, "On the test file", True),
        ((0.80, 0.40, 0.96), True, "The list is not confirmed by the test file", False),
        ((0.466, 0.37, 0.56), False, "The list is not confirmed by the test file", False),
        ((0.466, math.nan, math.nan), True, "On the test file", None),
    ],
)
def test_cohort_verdict_leads_opening(score, validate, expected_start, expected_beats_baseline):
    results = make_cohort_results(*score, validate=validate)
    verdicts = compute_verdicts(results)
    assert verdicts.is_worse_than_estimate == ("did not hold" in expected_start)
    assert verdicts.beats_baseline is expected_beats_baseline
    assert get_opening_text(results).startswith(expected_start)
    assert ("Newcombe" in get_methods_text(results)) == (verdicts.loss is not None)


def test_loss_interval_matches_statsmodels():
    results = make_cohort_results(0.8, *compute_wilson_interval(0.8, 100))
    results.summary[["mean", "ci_low", "ci_high"]] = 0.95, *compute_wilson_interval(0.95, 200)
    loss = compute_verdicts(results).loss
    expected = confint_proportions_2indep(190, 200, 80, 100, method="newcomb")
    assert (loss.ci_low, loss.ci_high) == pytest.approx(expected)


@pytest.mark.parametrize(("score", "is_worse"), [((1.2, 1.1, 1.3), True), ((0.5, 0.4, 0.6), False)])
def test_higher_error_is_worse_when_lower_is_better(score, is_worse):
    results = make_cohort_results(*score)
    results.record["metrics"]["balanced-accuracy"]["higher_is_better"] = False
    assert compute_verdicts(results).is_worse_than_estimate == is_worse


def test_metric_without_interval_is_replaced_by_next_metric():
    results = make_cohort_results(0.466, 0.37, 0.56)
    results.validation.loc[0, ["value", "ci_low", "ci_high"]] = 0.123, math.nan, math.nan
    verdicts = compute_verdicts(results)
    assert verdicts.score.metric == "accuracy"
    assert verdicts.is_worse_than_estimate
    assert "balanced accuracy is 12.3%" in get_opening_text(results)


@pytest.mark.parametrize("trivial_baseline", [0.0, 1.0])
def test_baseline_at_bound_of_range_is_replaced_by_next_metric(trivial_baseline):
    """A constant prediction has a specificity of 1 and a sensitivity of 0, or the reverse."""
    results = make_cohort_results(0.90, 0.82, 0.95)
    results.record["select"]["test_majority"]["balanced-accuracy"] = trivial_baseline
    results.record["select"]["majority"]["balanced-accuracy"] = trivial_baseline
    text = get_opening_text(results)
    assert text.startswith("On the test file")
    assert "is significantly better than always predicting the largest class in accuracy (60.0%)" in text
    assert "Caution" not in text


def test_estimate_without_interval_is_stated_as_untested():
    results = make_cohort_results(0.70, 0.61, 0.78)
    results.summary[["ci_low", "ci_high"]] = math.nan
    assert "estimate of 95.0% has no confidence interval" in get_opening_text(results)
