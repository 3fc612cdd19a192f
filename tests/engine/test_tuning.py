"""Tuning on inner folds, which are preprocessed and scored as the outer folds are."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

import fuzzysel
from fuzzysel.classifiers import KNN
from fuzzysel.evaluation import PredictionMetric
from fuzzysel.selectors import JMI, FInformation, Selector, Wrapper
from tests.generated import as_frame, make_shifted_classes

FAST_OPTIONS = {"folds": 3, "repeats": 1, "sizes": [], "jobs": 1}
PARAM_GRID = {"balanced": [True, False]}


class FalseNegatives(PredictionMetric):
    higher_is_better = False

    def of_tally(self, tally, roles):
        return (tally.actual - tally.hits)[..., roles.positive]


@pytest.mark.parametrize("choose", ["inside-training", "best-on-test"])
@pytest.mark.parametrize(("metric", "choose_best"), [("sensitivity", max), (FalseNegatives(), min)])
@pytest.mark.parametrize("positive", ["B", "M"])
@pytest.mark.usefixtures("in_process")
def test_tuning_respects_positive_class_and_metric_direction(positive, metric, choose_best, choose):
    classifiers = [{"name": "knn[k=51]", "tune": PARAM_GRID}, {"name": "knn[k=51]", "grid": PARAM_GRID}]
    options = {"positive": positive, "metrics": metric, "as_published": {"choose": choose}}
    results = fuzzysel.compare("wdbc", "all-features", classifiers=classifiers, **options, **FAST_OPTIONS)
    tuned, *grid_scores = results.as_published.summary["mean"]
    assert tuned == choose_best(grid_scores) != np.mean(grid_scores)


@pytest.mark.usefixtures("in_process")
def test_inner_folds_transform_selector_and_classifier_inputs_separately():
    recorded = {"selector": [], "classifier": []}

    def record_values(X, y):
        recorded["selector"].append(set(X.ravel()))
        return np.ones(X.shape[1])

    class RecordingClassifier(DummyClassifier):
        def fit(self, X, y):
            recorded["classifier"].append([X.mean(), X.std()])
            return super().fit(X, y)

    prepare = {"selectors": {"values": "bins", "bins": 2}, "classifiers": {"values": "standard"}}
    for preprocessing in (prepare, {"selectors": prepare["selectors"]}):
        recorded["classifier"].clear()
        fuzzysel.compare(
            "wine",
            record_values,
            classifiers=RecordingClassifier(),
            features="auto",
            prepare=preprocessing,
            **FAST_OPTIONS,
        )
        assert len(recorded["classifier"]) > 4 * 5
        if "classifiers" in preprocessing:
            np.testing.assert_allclose(
                recorded["classifier"], [[0, 1]] * len(recorded["classifier"]), atol=1e-9
            )
        else:
            assert min(mean for mean, _ in recorded["classifier"]) > 4
    assert all(values == {0, 1} for values in recorded["selector"])


class UnivariateWrapper(Wrapper):
    def score_features(self, data):
        self.training_sets = [fold.train for fold in self.get_inner_folds(data).folds]
        return [self.score_subset(data, [index]) for index in range(data.n_features)]


def test_wrapper_subset_scores_match_cross_val_predict():
    X, y = make_shifted_classes(0, 90, 4)
    wrapper = UnivariateWrapper(classifier=GaussianNB(), metric="accuracy", folds=3).fit(X, y)
    train_masks = [np.isin(X[:, 0], train.X[:, 0]) for train in wrapper.training_sets]
    splits = [(np.flatnonzero(mask), np.flatnonzero(~mask)) for mask in train_masks]
    expected = [
        (cross_val_predict(GaussianNB(), X[:, [index]], y, cv=splits) == y).mean() for index in range(4)
    ]
    assert wrapper.scores_ == pytest.approx(expected)


@pytest.mark.parametrize(
    "classifier", ["lda[ridge=1]", "sklearn.naive_bayes:GaussianNB", GaussianNB(), KNN(k=9)]
)
@pytest.mark.usefixtures("in_process")
def test_wrapper_accepts_any_classifier(classifier):
    frame = as_frame(*make_shifted_classes(0, 90, 5, n_informative=1, shift=3)).iloc[:, ::-1]
    results = fuzzysel.compare(frame, UnivariateWrapper(classifier=classifier), features=1, **FAST_OPTIONS)
    assert set(results.selections["feature"]) == {"x0"}


def test_component_parameters_are_keyword_only():
    for component in (KNN, JMI, UnivariateWrapper):
        with pytest.raises(TypeError, match="positional"):
            component(5)


@pytest.mark.usefixtures("in_process")
def test_relev_inherits_eta_only_from_fuzzy_partition_selectors():
    class UnrelatedEtaSelector(Selector):
        eta: float = 0.3

        def score_features(self, data):
            return data.X.std(axis=0)

    selectors = [
        "all-features",
        UnrelatedEtaSelector(),
        FInformation(eta=0.3),
        FInformation(eta=0.3, partition="crisp"),
    ]
    summary = fuzzysel.compare(
        "iris", selectors, features=4, metrics=["relev", "relev[eta=0.3]"], **FAST_OPTIONS
    ).summary
    default_score, narrow_score = summary["mean"][:2]
    assert default_score != narrow_score
    assert summary["mean"][::2].tolist() == [default_score, default_score, narrow_score, default_score]


def test_n_features_to_select_can_be_tuned():
    selector = {"name": "jmi", "tune": {"n_features_to_select": [1, 4]}}
    assert fuzzysel.compare("wine", selector, **FAST_OPTIONS).summary["n_features"].tolist() == [4] * 4


def test_best_on_test_reports_all_metrics_of_best_candidate():
    selectors = [{"name": "mifs", key: {"beta": [9, 0]}} for key in ("tune", "grid")]
    options = {"metrics": ["accuracy", "redun"], "features": 4, "as_published": {"choose": "best-on-test"}}
    results = fuzzysel.compare("wine", selectors, classifiers="knn", **options, **FAST_OPTIONS).as_published
    tuned, first, second = results.summary["mean"].to_numpy().reshape(3, 2).tolist()
    assert tuned == max(first, second) == second
    assert set(results.choices["choice"]) == {"mifs[beta=0]"}


@pytest.mark.usefixtures("in_process")
def test_tuning_uses_configured_fold_count():
    sizes = set()

    def record_size(X, y):
        sizes.add(len(y))
        return X.std(axis=0)

    options = FAST_OPTIONS | {"features": "auto", "sizes": [1, 2], "tuning": {"folds": 2}}
    fuzzysel.compare(as_frame(*make_shifted_classes(0, 120, 4)), record_size, **options)
    assert sizes == {120, 60, 80, 40}
