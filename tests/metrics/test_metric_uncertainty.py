"""A metric defines its own confidence interval and standard error."""

import numpy as np
import pytest

import fuzzysel
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.metrics.classification import MCC, Accuracy, PredictionMetric
from fuzzysel.metrics.intervals import compute_wilson_interval
from fuzzysel.metrics.scoring import Scorer
from fuzzysel.model_selection.inner_cv import compute_two_se_margin
from tests.generated import as_frame, make_shifted_classes


class HitCount(PredictionMetric):
    def of_tally(self, tally, roles):
        return tally.hits.sum(axis=-1)


class HitCountWithUncertainty(HitCount):
    has_interval = True

    def compute_interval(self, mean, variance, n_splits, n_trials):
        return mean - n_splits, mean + n_splits

    def compute_standard_error(self, cv_score, target):
        return cv_score / len(target.values)


@pytest.mark.parametrize(("n_trials", "expected_sample_size"), [(500, 100), (40, 40)])
def test_interval_is_scaled_to_bounds_and_limited_by_trials(n_trials, expected_sample_size):
    expected = 2 * np.array(compute_wilson_interval(0.8, expected_sample_size)) - 1
    assert MCC().compute_interval(0.6, 0.0064, n_splits=10, n_trials=n_trials) == pytest.approx(expected)


@pytest.mark.usefixtures("in_process")
def test_summary_uses_interval_of_metric():
    frame = as_frame(*make_shifted_classes(0, 90, 4, shift=2))
    metrics = [HitCount(), HitCountWithUncertainty()]
    options = {"classifiers": "lda", "features": 1, "folds": 3, "repeats": 1, "sizes": [], "jobs": 1}
    summary = fuzzysel.compare(frame, "mim", metrics=metrics, **options).summary
    summary = summary[summary.selector == "mim"].set_index("metric")
    assert np.isnan(summary.ci_low["HitCount"])
    assert (summary.ci_high - summary.ci_low)["HitCountWithUncertainty"] == pytest.approx(6)


@pytest.mark.parametrize(
    ("metric", "cv_score", "expected"),
    [(Accuracy(), 0.8, 0.1), (Accuracy(), -3.0, 0.0), (HitCountWithUncertainty(), 50.0, 1.0)],
)
def test_margin_is_two_standard_errors_of_metric(metric, cv_score, expected):
    target = ClassTarget(np.repeat([0, 1], [80, 20]), np.arange(2))
    data = LabeledData(np.zeros((1, 100)), np.zeros(1, int), target)
    assert compute_two_se_margin(Scorer.from_data(metric, data), data, cv_score) == pytest.approx(expected)
