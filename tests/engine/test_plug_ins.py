"""Datasets, classifiers, metrics and protocols that are loaded from a user's file."""

import os

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from tests.generated import as_frame, make_shifted_classes

SOURCE = """
import os

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

from fuzzysel.evaluation import PredictionMetric, Protocol, SubsetMetric

def generate_data(rows=40):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)), columns=["lab_a", "b", "lab_c"])
    return X.assign(label=X.lab_a + X.b > 0)

def raise_error():
    raise KeyError("gone")

class LabFeatureCount(SubsetMetric):
    prefix: str = "lab_"
    higher_is_better = False

    def measure(self, subset):
        return sum(name.startswith(self.prefix) for name in subset.names)

class FalseNegatives(PredictionMetric):
    higher_is_better = False

    def of_tally(self, tally, roles):
        return (tally.actual - tally.hits)[..., roles.positive]

class Brier(PredictionMetric):
    higher_is_better = False
    bounds = 0, 1

    def of_scores(self, truth, scores, roles):
        return ((scores[..., 1] - (truth == 1)[:, None]) ** 2).mean(axis=0)

class ScalarMetric(PredictionMetric):
    def of_tally(self, tally, roles):
        return tally.hits.sum()

class ProcessDetector(DummyClassifier):
    '''Predicts class 1 in a child of the process `parent_pid`, and class 0 in that process itself.'''

    def __init__(self, parent_pid=0):
        super().__init__()
        self.parent_pid = parent_pid

    def predict(self, X):
        return np.full(len(X), int(os.getpid() != self.parent_pid))

class LastRows(Protocol):
    last: int = 55

    def split(self, data, rng):
        if self.last:
            yield list(range(5, 50)), np.arange(50, self.last)
"""
WRAPPER_SOURCE = """
from fuzzysel.selectors import Wrapper

class UnivariateWrapper(Wrapper):
    def score_features(self, data):
        return [self.score_subset(data, [index]) for index in range(data.n_features)]
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    (tmp_path / "custom.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("in_process")
def test_custom_components_run_and_rerun_from_stored_config(tmp_path, monkeypatch):
    options = {
        "metrics": ["custom.py:LabFeatureCount", "accuracy"],
        "protocol": "custom.py:LastRows",
        "features": 2,
    }
    results = fuzzysel.compare(
        "custom.py:generate_data[rows=60]", ["correlation", "all-features"], out="out", **options
    )
    assert results.summary.query("classifier == ''")["mean"].tolist() == [1, 2]
    assert results.record["datasets"]["custom.py:generate_data[rows=60]"]["rows"] == 60
    assert results.record["metrics"]["custom.py:LabFeatureCount"]["higher_is_better"] is False
    monkeypatch.chdir("/")
    pd.testing.assert_frame_equal(fuzzysel.run(tmp_path / "out/config.yaml").summary, results.summary)


@pytest.mark.slow
def test_custom_classifier_runs_in_another_process():
    X, _ = make_shifted_classes(0, 40, 3)
    frame = as_frame(X, (np.arange(40) >= 10).astype(int))
    classifier = f"custom.py:ProcessDetector[parent_pid={os.getpid()}]"
    results = fuzzysel.compare(
        frame, "all-features", classifiers=classifier, metrics="accuracy", folds=2, repeats=1, jobs=1
    )
    assert results.summary["mean"].item() == 0.75  # the fraction of class 1


@pytest.mark.usefixtures("in_process")
def test_subset_metric_cache_invalidated_when_features_are_renamed():
    iris = fuzzysel.load_dataset("iris")
    options = {"metrics": "custom.py:LabFeatureCount", "out": "out", "report": "views", "reuse": True}
    for X, expected in [(iris.X, 0), (iris.X.add_prefix("lab_"), 4)]:
        results = fuzzysel.compare(fuzzysel.Dataset("d", X, iris.y), "all-features", **options)
        assert results.summary["mean"].item() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"datasets": "custom.py:raise_error"}, r"custom\.py:raise_error: KeyError"),
        ({"metrics": "custom.py:FalseNegatives"}, r"metric custom\.py:FalseNegatives on iris"),
        ({"metrics": "custom.py:ScalarMetric"}, "a value for each size"),
        ({"protocol": "KFold"}, "module:Name"),
        ({"protocol": "custom.py:LastRows[last=0]"}, "gives no split"),
        ({"protocol": "custom.py:LastRows[last=999]"}, "iris: IndexError"),
        (
            {"selectors": {"name": "auto", "metric": {"name": "auc", "tune": {"a": 1}}}},
            "neither `grid` nor `tune`",
        ),
    ],
)
@pytest.mark.usefixtures("in_process")
def test_invalid_custom_component_is_rejected_before_run(options, message):
    with pytest.raises(ValueError, match=message):
        fuzzysel.compare(**{"datasets": "iris"} | options)


@pytest.mark.usefixtures("in_process")
def test_nested_custom_component_is_tracked_by_cache_and_stored_config(tmp_path, monkeypatch):
    (tmp_path / "wrapper.py").write_text(WRAPPER_SOURCE)
    metric_path = tmp_path / "elsewhere" / "metric.py"
    metric_path.parent.mkdir()
    classifier = "auto[folds=2,metric=elsewhere/metric.py:FalseNegatives]"
    selector = f"wrapper.py:UnivariateWrapper[folds=2,classifier={classifier}]"
    progress_calls = []
    edited_source = SOURCE.replace("higher_is_better = False", "higher_is_better = True")
    for source in (SOURCE, SOURCE, edited_source):
        metric_path.write_text(source)
        progress_calls.append([])
        options = {
            "protocol": "holdout",
            "report": "views",
            "reuse": True,
            "progress": lambda *args: progress_calls[-1].append(args),
        }
        results = fuzzysel.compare("custom.py:generate_data", selector, out="out", **options)
    assert list(map(bool, progress_calls)) == [True, False, True]
    monkeypatch.chdir("/")
    pd.testing.assert_frame_equal(fuzzysel.run(tmp_path / "out/config.yaml").summary, results.summary)


def test_xor_dataset_needs_both_informative_features():
    results = fuzzysel.compare("xor[rows=300,columns=8]", "relieff", features=2, sizes=[1], classifiers="knn")
    assert set(results.selections["feature"]) == {"true_0", "true_1"}
    assert results.curves["mean"][0] < 0.6 < 0.9 < results.summary["mean"][0]


@pytest.mark.parametrize(("metric", "expected"), [("Brier", 0.25 * 0.75), ("FalseNegatives", 20 / 4)])
@pytest.mark.usefixtures("in_process")
def test_majority_baseline_uses_custom_metric(metric, expected):
    X, _ = make_shifted_classes(0, 80, 3)
    frame = as_frame(X, np.random.default_rng(0).permutation(80) < 20)
    record = fuzzysel.select(frame, metric=f"custom.py:{metric}", folds=4, repeats=1).record["select"]
    assert record["majority"][f"custom.py:{metric}"] == pytest.approx(expected)


@pytest.mark.usefixtures("in_process")
def test_probability_metric_rejects_margins():
    with pytest.raises(ValueError, match="Brier needs probabilities"):
        fuzzysel.compare(
            "custom.py:generate_data", "mim", classifiers="svm", metrics="custom.py:Brier", repeats=1
        )


@pytest.mark.slow
def test_difference_is_positive_when_first_selector_has_lower_loss():
    """The custom metric runs in another process, as it does by default."""
    datasets = ["custom.py:generate_data[rows=200]", "custom.py:generate_data[rows=300]"]
    options = {"classifiers": "lda", "metrics": "custom.py:Brier", "features": 1, "repeats": 1}
    tests = fuzzysel.compare(datasets, ["all-features", "mim"], **options).tests
    assert set(tests["test"]) == {"corrected-t", "wilcoxon"}
    assert (tests["difference"] > 0).all()
