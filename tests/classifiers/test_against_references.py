"""Classifiers against scikit-learn or their formulas, and prefixes against refitting."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import fuzzysel
from fuzzysel import make_classifier
from fuzzysel.classifiers.sklearn_models import adapt_classifier
from fuzzysel.core.errors import InputError
from fuzzysel.core.registry import CLASSIFIERS
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.model_selection.fit_predict import predict_top_k
from fuzzysel.model_selection.folds import Fold
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.preprocessing.imputation import Imputer
from tests.generated import make_mixed_frame
from tests.papers import read_paper_dataset

MEANS = {"arithmetic": np.mean, "geometric": stats.gmean, "harmonic": stats.hmean}


@pytest.fixture
def wine():
    """Return `X_train`, `y_train` and `X_test`, from alternate rows."""
    data = fuzzysel.load_dataset("wine")
    X = data.X.to_numpy(copy=True)
    _, y = np.unique(data.y, return_inverse=True)
    return X[::2], y[::2], X[1::2]


@pytest.mark.parametrize(("ideal", "mean", "p"), list(product(MEANS, MEANS, [0.3, 1, 2, 3])))
def test_similarity_matches_formula(wine, ideal, mean, p):
    X, y, X_test = wine

    def scale_rows(rows):
        return ((rows - X.min(axis=0)) / np.ptp(X, axis=0)).clip(1e-4, 1)

    ideal_vectors = np.array([MEANS[ideal](scale_rows(X[y == label]), axis=0) for label in range(3)])
    feature_similarities = (1 - abs(scale_rows(X_test)[:, None] ** p - ideal_vectors**p)) ** (1 / p)
    similarities = MEANS[mean](feature_similarities, axis=2)
    expected = similarities / similarities.sum(axis=1, keepdims=True)
    classifier = make_classifier("similarity", ideal=ideal, mean=mean, p=p).fit(X, y)
    assert classifier.predict_proba(X_test) == pytest.approx(expected)


def test_naive_bayes_applies_variance_floor(wine):
    X, y, X_test = wine
    X[y == 0, 0] = 13
    spacings = np.array([np.diff(np.unique(column)).mean() for column in X.T])
    joint_densities = np.empty((len(X_test), 3))
    for label in range(3):
        class_rows = X[y == label]
        variances = np.maximum(class_rows.var(axis=0), (spacings / 6) ** 2) + spacings**2 / 12
        densities = stats.norm.pdf(X_test, class_rows.mean(axis=0), np.sqrt(variances))
        joint_densities[:, label] = densities.prod(axis=1) * (y == label).mean()
    expected = joint_densities / joint_densities.sum(axis=1, keepdims=True)
    assert make_classifier("naive-bayes").fit(X, y).predict_proba(X_test) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "params", "reference"),
    [
        ("knn", {"k": 5}, KNeighborsClassifier(5)),
        ("svm", {}, SVC(kernel="linear")),
        ("lda", {"ridge": 1e-9}, LinearDiscriminantAnalysis(solver="lsqr")),
    ],
)
def test_predictions_match_sklearn(wine, name, params, reference):
    X, y, X_test = wine
    expected = make_pipeline(MinMaxScaler(), reference).fit(X, y).predict(X_test)
    assert make_classifier(name, **params).fit(X, y).predict(X_test).tolist() == expected.tolist()


def test_lda_woodbury_solution_matches_direct_solution(wine):
    X, y, X_test = (array[::9] for array in wine)
    # Duplicating the rows leaves the model unchanged, but gives more rows than features.
    assert len(X) < X.shape[1] < 2 * len(X)
    expected = make_classifier("lda").fit(np.vstack([X, X]), np.tile(y, 2)).predict_proba(X_test)
    assert make_classifier("lda").fit(X, y).predict_proba(X_test) == pytest.approx(expected)


@pytest.mark.parametrize(("params", "expected"), [({}, [2 / 3, 1 / 3]), ({"ties": "all"}, [1 / 2, 1 / 2])])
def test_knn_votes_of_rows_tied_with_kth_neighbour(params, expected):
    classifier = make_classifier("knn", k=2, **params).fit([[1], [0], [2], [2], [9]], list("aabba"))
    assert classifier.predict_proba([[1]])[0] == pytest.approx(expected)


@pytest.mark.parametrize("k", [1, 5, 70])
def test_knn_fractional_votes_match_formula(k):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(200, 4))
    y = rng.integers(3, size=150)
    squared_distances = ((X[150:, None] - X[:150]) ** 2).sum(axis=2)
    kth_distances = np.sort(squared_distances)[:, [k - 1]]
    is_nearer = squared_distances < kth_distances
    is_tied = squared_distances == kth_distances
    tied_votes = (k - is_nearer.sum(axis=1)) / is_tied.sum(axis=1)
    expected = (is_nearer + is_tied * tied_votes[:, None]) @ np.eye(3)[y] / k
    assert make_classifier("knn", k=k).fit(X[:150], y).predict_proba(X[150:]) == pytest.approx(expected)


@pytest.mark.parametrize("estimator_class", [KMeans, GaussianMixture, IsolationForest, Ridge])
def test_adapter_rejects_estimator_that_is_not_a_classifier(estimator_class):
    with pytest.raises(InputError, match=f"expected a classifier .* not {estimator_class.__name__}"):
        adapt_classifier(estimator_class())


def test_maji_knn_error_rate_on_letter(data_directory):
    X, y = read_paper_dataset(data_directory, "letter")
    X = X.iloc[:, [10, 12, 6, 14, 13, 11]]
    classifier = make_classifier("knn", k="sqrt", ties="all", invariant=False).fit(X[:16000], y[:16000])
    assert 1 - classifier.score(X[16000:], y[16000:]) == pytest.approx(0.3370)


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if name not in ("auto", "random-forest")])
def test_prefix_predictions_match_refit(name):
    X, y = make_mixed_frame(n_samples=120)
    X["flag"] = X["flag"].astype("category")
    data = EncodedDataset.from_dataset(fuzzysel.Dataset("mixed", X, y), 0).labeled_data
    raw_train = data.take(np.arange(80))
    imputer = Imputer.fit(raw_train)
    train = imputer.transform(raw_train)
    test = imputer.transform(data.take_unlabeled_rows(np.arange(80, 120)))
    fold = Fold.from_imputed(train, test, PreprocessingConfig())
    ranking = fuzzysel.make_selector("mrmr", n_features_to_select=8).rank_features(train, RankContext())
    sizes = [1, 3, 8]

    predictions = predict_top_k(make_classifier(name), fold, ranking, sizes)

    for class_indices, size in zip(predictions.labels.T, sizes, strict=True):
        X_selected = X.iloc[:, ranking.order[:size]]
        expected = make_classifier(name).fit(X_selected[:80], y[:80]).predict(X_selected[80:])
        assert np.unique(y)[class_indices].tolist() == expected.tolist()


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("seed", range(6))
def test_linear_svm_matches_libsvm_on_hyperplanes_and_tied_votes(seed, n_classes):
    X = np.random.default_rng(seed).integers(2, size=(24, 3))
    y = np.arange(24) % n_classes
    grid = np.indices((5, 5, 5)).reshape(3, -1).T / 4
    expected = SVC(kernel="linear").fit(X, y).predict(grid)
    np.testing.assert_array_equal(make_classifier("svm", invariant=False).fit(X, y).predict(grid), expected)
