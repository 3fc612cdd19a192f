"""A user's component gets the behaviour of a built-in one by declaring the same tag."""

import numpy as np
import pytest

import fuzzysel
from fuzzysel.classifiers import LDA, Boosting, Classifier, IncrementalClassifier
from fuzzysel.classifiers.boosting import FastBoosting
from fuzzysel.core.component import get_default_params, get_registered_class
from fuzzysel.core.registry import CLASSIFIERS, REGISTRY
from fuzzysel.evaluation import PredictionMetric, Protocol
from fuzzysel.metrics.classification import Metric
from fuzzysel.metrics.regression import RegressionMetric
from fuzzysel.selectors import Selector
from tests.generated import as_frame, make_shifted_classes

# These components are small, and one reports to its test, so they run without a worker process.
pytestmark = pytest.mark.usefixtures("in_process")

FAST_OPTIONS = {"folds": 3, "repeats": 1, "sizes": [], "jobs": 1}


class StandardDeviation(Selector):
    def score_features(self, data):
        return data.X.std(axis=0)


class HitRate(PredictionMetric):
    needs_labels = True

    def score_labels(self, y_true, y_pred, label_info):
        return (y_pred == y_true[:, None]).mean(axis=0)


@pytest.fixture
def frame():
    return as_frame(*make_shifted_classes(0, 90, 4, shift=2))


@pytest.mark.parametrize("base", [Selector, Classifier, Metric])
def test_registered_components_support_classification(base):
    for name in REGISTRY[base.registry_kind]:
        cls = get_registered_class(base, name)
        assert ("classification" in cls.supported_targets) != issubclass(cls, RegressionMetric)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_tags_match_params_and_methods(name):
    classifier = fuzzysel.make_classifier(name)
    params = get_default_params(type(classifier))
    assert classifier.accepts_balanced == ("balanced" in params)
    assert classifier.cross_validates == ("metric" in params)
    assert classifier.predicts_probabilities == hasattr(classifier, "predict_proba")


def test_only_default_boosting_has_fast_proxy():
    proxy = Boosting(balanced=True).get_fast_proxy()
    assert type(proxy) is FastBoosting
    assert proxy.balanced
    for classifier in (Boosting(n_estimators=5), LDA()):
        assert classifier.get_fast_proxy() is classifier


def test_metric_tags_enable_labels_and_mcnemar(frame):
    class TaggedHitRate(HitRate):
        is_fraction_correct = True

    metrics = ["accuracy", HitRate(), TaggedHitRate()]
    options = {"classifiers": "lda", "metrics": metrics, "tests": "mcnemar", "features": 1}
    results = fuzzysel.compare(frame, ["mim", "luukka"], **options, **FAST_OPTIONS)
    means = results.summary.pivot(index="selector", columns="metric", values="mean")
    np.testing.assert_allclose(means["HitRate"], means["accuracy"])
    assert set(results.tests["metric"]) == {"accuracy", "TaggedHitRate"}


@pytest.mark.parametrize("expected", [True, False])
def test_select_sets_balanced_from_metric_tag(frame, expected):
    balanced_values = set()

    class TaggedHitRate(HitRate):
        prefers_balanced = expected

    class RecordingClassifier(IncrementalClassifier):
        balanced: bool | None = None

        accepts_balanced = True

        def compute_class_scores(self, train, test, order, sizes):
            balanced_values.add(self.balanced)
            return LDA().compute_class_scores(train, test, order, sizes)

    options = {"classifier": RecordingClassifier(), "metric": TaggedHitRate(), "features": 1}
    fuzzysel.select(frame, selector="mim", **options, **FAST_OPTIONS)
    assert balanced_values == {expected}


def test_select_passes_tolerance_and_fdr_to_selectors_that_declare_them(frame):
    class SelfSizing(StandardDeviation):
        tolerance: float = 0.0
        fdr: float = 0.5

        selects_size = True
        accepts_tolerance = True

        def get_fdr(self):
            return self.fdr

    options = {"classifier": "lda", "validate": False, "jobs": 1}
    results = fuzzysel.select(frame, selector=SelfSizing(), tolerance=2, **options)
    assert results.config["selectors"][0]["tolerance"] == 0.02
    results = fuzzysel.select(frame, selector=SelfSizing(), fdr=0.2, **options)
    assert results.record["select"]["fdr"] == 0.2
    with pytest.raises(fuzzysel.InputError, match="--fdr"):
        fuzzysel.select(frame, selector=StandardDeviation(), fdr=0.2, **options)


def test_compare_defaults_overridden_by_explicit_params(frame):
    class WithDefaults(StandardDeviation):
        power: int = 1

        compare_defaults = {"power": 2}  # noqa: RUF012

    selectors = [WithDefaults(), WithDefaults(power=3)]
    results = fuzzysel.compare(frame, selectors, classifiers="lda", features=1, **FAST_OPTIONS)
    assert [selector["power"] for selector in results.config["selectors"]] == [2, 3]


def test_protocol_is_resolved_for_dataset_and_limited_in_repeats(frame):
    class LastRows(Protocol):
        test_rows: int = 1
        repeats: int = 5

        def resolve_for_dataset(self, data, train_rows):
            return LastRows(test_rows=data.n_rows // 3)

        def split(self, data, rng):
            yield np.split(np.arange(data.n_rows), [-self.test_rows])

        def describe(self):
            return f"{self.test_rows} test rows"

    options = {"classifiers": "lda", "features": 1, "max_repeats": 2, "jobs": 1}
    results = fuzzysel.compare(frame, "mim", protocol=LastRows(), **options)
    [dataset] = results.record["datasets"].values()
    assert dataset["protocol"] == "30 test rows"
    assert dataset["splits"] == 2
