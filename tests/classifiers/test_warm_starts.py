"""The SVM, logistic regression and grid searches along a ranking, against a separate fit at each size."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from fuzzysel.classifiers import KNN, SVM, Logistic
from fuzzysel.classifiers.tuned import TunedClassifier
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.targets import ClassTarget
from fuzzysel.measures.svm_path import compute_cache_bytes
from fuzzysel.model_selection.fit_predict import predict_top_k
from fuzzysel.model_selection.folds import Fold
from fuzzysel.preprocessing.config import PreprocessingConfig

N_TEST_ROWS = 60
SIZES = np.array([1, 2, 5, 6, 40])  # the last step adds enough features for one matrix product
MARGIN_TOLERANCE = 0.04  # libsvm's own error at its default tolerance reaches this
MIN_DECIDED_MARGIN = 0.005


def split_rows(X, y):
    """Return the training rows and the last `N_TEST_ROWS` rows."""
    target = ClassTarget(y, np.arange(y.max() + 1))
    data = LabeledData(np.array(X.T, float, order="C"), np.zeros(X.shape[1], np.intp), target)
    rows = np.arange(len(y))
    return data.take(rows[:-N_TEST_ROWS]), data.take_unlabeled_rows(rows[-N_TEST_ROWS:])


def make_split(n_classes, n_features=40, n_rows=220):
    """Return training and test rows with classes of unequal sizes."""
    class_priors = np.linspace(1, 2, n_classes) / (1.5 * n_classes)
    X, y = make_classification(
        n_rows,
        n_features,
        n_informative=6,
        n_classes=n_classes,
        weights=class_priors.tolist(),
        shuffle=False,
        random_state=n_classes,
    )
    rows = np.random.default_rng(0).permutation(n_rows)
    return split_rows(X[rows], y[rows])


def predict_curve(classifier, train, test, sizes=SIZES):
    return classifier.predict_prefixes(train, test, np.arange(sizes[-1]), np.array(sizes), True)


def scale_rows(scaler, train, test):
    return scaler.fit_transform(train.X), scaler.transform(test.columns.T)


@pytest.mark.parametrize("n_classes", [2, 7])
@pytest.mark.parametrize(
    "params",
    [
        {"kernel": "linear"},
        {"kernel": "linear", "C": 30.0, "balanced": True},
        {"kernel": "rbf"},
        {"kernel": "rbf", "C": 10.0, "gamma": 2.0, "balanced": True},
        {"kernel": "poly", "C": 0.1},
    ],
)
def test_svm_curve_matches_libsvm(params, n_classes):
    train, test = make_split(n_classes)
    X, X_test = scale_rows(MinMaxScaler(), train, test)
    reference_params = dict(params)
    class_weight = "balanced" if reference_params.pop("balanced", False) else None
    tolerance = 1e-3 if params["kernel"] == "poly" else 1e-6  # with "poly", libsvm is too slow at 1e-6

    curve = predict_curve(SVM(**params, invariant=False), train, test)

    for size, labels, scores in zip(SIZES, *curve, strict=True):
        reference = SVC(
            **reference_params, class_weight=class_weight, decision_function_shape="ovo", tol=tolerance
        )
        reference.fit(X[:, :size], train.y)
        margins = reference.decision_function(X_test[:, :size]).reshape(N_TEST_ROWS, -1)
        is_decided = (abs(margins) > MIN_DECIDED_MARGIN).all(axis=1)
        assert is_decided.mean() > 0.5
        assert (labels == reference.predict(X_test[:, :size]))[is_decided].all()
        expected = reference.set_params(decision_function_shape="ovr").decision_function(X_test[:, :size])
        actual = scores[:, 1] if n_classes == 2 else scores
        assert actual[is_decided] == pytest.approx(expected[is_decided], abs=MARGIN_TOLERANCE)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_svm_curve_votes_match_fitted_classifier(n_classes):
    train, test = make_split(n_classes)
    curve = predict_curve(SVM(votes=True), train, test)
    expected = SVM(votes=True).fit_predictor(train, np.arange(40))(test, True)
    np.testing.assert_array_equal(curve.scores[-1], expected.scores)
    np.testing.assert_array_equal(curve.labels[-1], expected.labels)


@pytest.mark.parametrize("n_classes", [2, 7])
def test_balanced_svm_curve_matches_fitted_classifier_if_intercept_is_not_unique(n_classes):
    train, test = make_split(n_classes)
    classifier = SVM(C=0.01, balanced=True)  # every multiplier is at its bound
    curve = predict_curve(classifier, train, test)
    for size, labels, scores in zip(SIZES, *curve, strict=True):
        expected = classifier.fit_predictor(train, np.arange(size))(test, True)
        np.testing.assert_array_equal(labels, expected.labels)
        assert scores == pytest.approx(expected.scores)


def test_balanced_svm_curve_does_not_use_libsvm_if_intercepts_are_unique(monkeypatch):
    monkeypatch.setattr(SVC, "fit", lambda *args: pytest.fail("SVC.fit was called"))
    predict_curve(SVM(balanced=True), *make_split(3), sizes=[6, 40])


def test_svm_curve_uses_libsvm_if_multipliers_exceed_memory_limit(monkeypatch):
    train, test = make_split(7)
    monkeypatch.setattr(
        "fuzzysel.classifiers.svm._MAX_CACHE_BYTES", compute_cache_bytes(train.class_sizes, "linear")
    )
    monkeypatch.setattr("fuzzysel.classifiers.svm.fit_svm_path", lambda *args: pytest.fail("SMO was called"))
    assert predict_curve(SVM(), train, test).labels.shape == (len(SIZES), N_TEST_ROWS)


def test_svm_predictions_on_hyperplanes_rarely_depend_on_other_sizes():
    """Three-valued features put many test rows exactly on a decision boundary. Without ties, 1.6% would differ."""
    sizes = np.arange(1, 6)
    is_different = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.integers(3, size=(160, 5))
        y = (X[:, :3].sum(axis=1) + rng.integers(3, size=160)) // 3
        train, test = split_rows(X, y)
        expected = [predict_curve(SVM(), train, test, [size]).labels[0] for size in sizes]
        is_different.append(predict_curve(SVM(), train, test, sizes).labels != expected)
    assert np.mean(is_different) < 0.002


def test_svm_curve_is_independent_of_row_order_and_class_names():
    train, test = make_split(3)
    rows = np.random.default_rng(0).permutation(train.n_rows)
    new_labels = np.array([2, 0, 1])
    target = ClassTarget(new_labels[train.y[rows]], np.arange(3))
    permuted_train = LabeledData(train.columns.take(rows, axis=1), train.levels, target)
    expected = predict_curve(SVM(kernel="rbf"), train, test)
    actual = predict_curve(SVM(kernel="rbf"), permuted_train, test)
    np.testing.assert_array_equal(actual.labels, new_labels[expected.labels])
    np.testing.assert_array_equal(actual.scores[..., new_labels], expected.scores)


@pytest.mark.parametrize(
    ("name", "value", "expected_fit_count"),
    [
        ("_MAX_CACHE_BYTES", 8 * 160**2, 0),
        ("_MAX_CACHE_BYTES", 8 * 160**2 - 1, len(SIZES)),
        ("fits_in_memory", lambda n_bytes: False, len(SIZES)),
    ],
)
def test_svm_uses_libsvm_only_if_kernel_matrix_does_not_fit(name, value, expected_fit_count, monkeypatch):
    train, test = make_split(2)
    expected = predict_curve(SVM(), train, test).scores
    fitted_shapes = []
    fit = SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda svc, X, y: fitted_shapes.append(X.shape) or fit(svc, X, y))
    monkeypatch.setattr(f"fuzzysel.classifiers.svm.{name}", value)
    assert predict_curve(SVM(), train, test).scores == pytest.approx(expected, abs=MARGIN_TOLERANCE)
    assert len(fitted_shapes) == expected_fit_count


@pytest.mark.parametrize("classifier", [SVM(), SVM(kernel="rbf"), Logistic()], ids=repr)
def test_constant_features_predict_largest_class(classifier):
    train, test = split_rows(np.ones((90, 2)), np.resize([0, 1, 1, 2, 1], 90))
    assert (predict_curve(classifier, train, test, [1, 2]).labels == 1).all()


@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 40), (7, 40), (2, 300), (3, 300)])
@pytest.mark.parametrize(("C", "class_weight"), [(1.0, None), (100.0, "balanced"), (0.001, None)])
def test_logistic_curve_matches_converged_sklearn(n_classes, n_features, C, class_weight):
    train, test = make_split(n_classes, n_features, n_rows=160)
    X, X_test = scale_rows(StandardScaler(), train, test)
    sizes = [1, 6, n_features]

    curve = predict_curve(Logistic(C=C, balanced=bool(class_weight)), train, test, sizes)

    reference = LogisticRegression(alpha=1 / C, class_weight=class_weight, solver="newton-cg", tol=1e-9)
    for size, labels, scores in zip(sizes, *curve, strict=True):
        reference.fit(X[:, :size], train.y)
        assert scores == pytest.approx(reference.predict_proba(X_test[:, :size]), abs=5e-4)
        np.testing.assert_array_equal(labels, reference.predict(X_test[:, :size]))


def test_logistic_fit_matches_sklearn_with_default_tolerance():
    train, test = make_split(3)
    X, X_test = scale_rows(StandardScaler(), train, test)
    expected = LogisticRegression().fit(X, train.y).predict_proba(X_test)
    classifier = Logistic(invariant=False).fit(train.X, train.y)
    assert classifier.predict_proba(test.columns.T) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("n_features", [12, 1001])
@pytest.mark.parametrize(
    "candidates",
    [[KNN(k=k) for k in (1, 5, 25)], [SVM(kernel="rbf", C=C, gamma=4.0) for C in (0.1, 3.0, 100.0)]],
    ids=["knn", "svm"],
)
def test_grid_search_curve_matches_separate_sizes(candidates, n_features):
    train, test = make_split(2, n_features)
    classifier = TunedClassifier(candidates=candidates, folds=3)
    sizes = [1, 3, 6, 12]
    expected = [predict_curve(classifier, train, test, [size]).labels[0] for size in sizes]
    np.testing.assert_array_equal(predict_curve(classifier, train, test, sizes).labels, expected)
    assert len({id(classifier.select_candidate(train, np.arange(size))) for size in sizes}) > 1


@pytest.mark.parametrize("classifier", [SVM(), Logistic(), TunedClassifier(candidates=[SVM()])], ids=repr)
def test_engine_requests_all_sizes_in_one_call(classifier, monkeypatch):
    requested_sizes = []
    predict_prefixes = type(classifier).predict_prefixes

    def record_sizes(self, train, test, order, sizes, return_scores):
        requested_sizes.append(sizes.tolist())
        return predict_prefixes(self, train, test, order, sizes, return_scores)

    monkeypatch.setattr(type(classifier), "predict_prefixes", record_sizes)
    fold = Fold.from_imputed(*make_split(2), PreprocessingConfig())
    predict_top_k(classifier, fold, Ranking.from_features([4, 0, 2]), [1, 2, 3])
    assert requested_sizes == [[1, 2, 3]]


def test_non_invariant_svm_decides_rows_on_boundary_as_libsvm():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(160, 4))
    train, test = split_rows(X, (X.sum(axis=1) + rng.integers(3, size=160)) % 9 // 3)
    X_train, X_test = scale_rows(MinMaxScaler(), train, test)
    sizes = [1, 2, 3, 4]

    curve = predict_curve(SVM(invariant=False), train, test, sizes)

    for size, labels in zip(sizes, curve.labels, strict=True):
        expected = SVC(kernel="linear").fit(X_train[:, :size], train.y).predict(X_test[:, :size])
        assert labels.tolist() == expected.tolist()
