"""The regressors as scikit-learn estimators: conformance, reference values and invariance."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from fuzzysel import InputError, make_regressor, make_selector
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.registry import REGRESSORS
from fuzzysel.core.targets import ContinuousTarget
from tests.continuous import AbsoluteCorrelation, make_linear_data

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
SMALL_PARAMS = {"random-forest": {"n_estimators": 3}, "boosting": {"n_estimators": 4, "learning_rate": 0.5}}


def make_small_regressor(name, **params):
    return make_regressor(name, **SMALL_PARAMS.get(name, {}), **params)


def make_labeled_data(X, y):
    return LabeledData(np.ascontiguousarray(X.T), np.zeros(X.shape[1], np.intp), ContinuousTarget(y))


def find_max_likelihood_penalty(X, y):
    """Maximise the density of the centred `y`, whose covariance is proportional to I + XX' / alpha."""
    X = StandardScaler().fit_transform(X)
    y = y - y.mean()

    def compute_deviance(alpha):
        covariance = np.eye(len(y)) + X @ X.T / alpha
        return (len(y) - 1) * np.log(y @ np.linalg.solve(covariance, y)) + np.linalg.slogdet(covariance)[1]

    return min(len(y) * 10 ** np.arange(-8, 2.5, 0.5), key=compute_deviance)


@pytest.mark.parametrize(
    "name",
    [
        name if name in ("ridge", "knn", "cart") else pytest.param(name, marks=pytest.mark.slow)
        for name in REGRESSORS
    ],
)
def test_regressor_passes_estimator_checks(name):
    check_estimator(make_small_regressor(name))


@pytest.mark.parametrize("name", REGRESSORS)
def test_regressor_handles_mixed_data_and_unseen_category(name):
    X, y = make_linear_data()
    frame = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 2] > 1, np.nan, X[:, 3])})
    frame["colour"] = np.where(X[:, 1] > 0, "red", "blue")
    fitted = pickle.loads(pickle.dumps(make_small_regressor(name).fit(frame, y)))
    assert fitted.score(frame, y) > 0.6
    assert np.isfinite(fitted.predict(frame.assign(colour="mauve", a=np.nan))).all()


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_predictions_invariant_to_row_order_and_units(name, unit):
    X, y = make_linear_data(1, 100)
    X = X.round()
    y = y.round(1)
    expected = make_small_regressor(name).fit(X[:70], y[:70]).predict(X[70:])
    rows = np.random.default_rng(0).permutation(70)
    X = (X + 3.3) * np.geomspace(1e-9, 1e6, 6)
    actual = make_small_regressor(name).fit(X[rows], unit * (y[rows] - 40)).predict(X[70:])
    assert actual / unit + 40 == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("knn", make_pipeline(MinMaxScaler(), KNeighborsRegressor())),
        ("cart", DecisionTreeRegressor(min_samples_leaf=5, random_state=0)),
        ("random-forest", RandomForestRegressor(3, random_state=0)),
        (
            "boosting",
            HistGradientBoostingRegressor(
                max_iter=4, learning_rate=0.5, min_samples_leaf=6, l2_regularization=1
            ),
        ),
        ("svm", make_pipeline(MinMaxScaler(), SVR(kernel="linear"))),
    ],
)
def test_predictions_equal_sklearn(name, reference):
    X, y = make_linear_data()
    y = (y - np.sort(y[:60])[30]) / y[:60].std()
    actual = make_small_regressor(name, invariant=False).fit(X[:60], y[:60]).predict(X[60:])
    assert actual == pytest.approx(reference.fit(X[:60], y[:60]).predict(X[60:]), abs=1e-6)


@pytest.mark.parametrize("alpha", ["auto", 2.5])
def test_ridge_prefixes_equal_sklearn_below_and_above_row_count(alpha):
    X, y = make_linear_data(2, 40, 70)
    order = np.arange(70)
    sizes = np.array([1, 2, 7, 30, 31, 70])
    train = make_labeled_data(X[:30], y[:30])
    test = FeatureMatrix(np.ascontiguousarray(X[30:].T), train.levels)
    actual = make_regressor("ridge", alpha=alpha).predict_prefixes(train, test, order, sizes, False).labels
    for y_pred, size in zip(actual, sizes, strict=True):
        penalty = find_max_likelihood_penalty(X[:30, :size], y[:30]) if alpha == "auto" else alpha
        reference = make_pipeline(StandardScaler(), Ridge(penalty)).fit(X[:30, :size], y[:30])
        assert y_pred == pytest.approx(reference.predict(X[30:, :size]), rel=1e-6)


def test_ridge_recovers_exact_relation_with_duplicate_and_constant_columns():
    X, _ = make_linear_data()
    X[:, 2] = X[:, 0]
    X[:, 3] = 0.1
    y = 3 * X[:, 0] - X[:, 1]
    assert make_regressor("ridge").fit(X[:60], y[:60]).predict(X[60:]) == pytest.approx(y[60:], abs=1e-5)


def test_auto_extrapolates_linearly_for_one_training_range():
    X = np.linspace(0, 10, 40)[:, None]
    y = 3 * X[:, 0]
    new_rows = [[-999], [-10], [5], [18], [999]]
    assert make_regressor("auto").fit(X, y).predict(new_rows) == pytest.approx([-30, -30, 15, 54, 60])
    assert make_regressor("ridge").fit(X, y).predict([[999]]) == pytest.approx([2997])


def test_max_extrapolation_clips_prediction_only_outside_ranges_of_prefix():
    """The target is 100 times the difference of two collinear features, and has the range [-1, 1]."""
    first = np.linspace(0, 10, 40)
    y = np.resize([-1.0, 1.0], 40)
    X = np.column_stack([first, first + y / 100, np.resize([0.0, 0.0, 1.0], 40)])
    new_rows = np.array([[5, 6, 0], [5, 999, 0], [5, 6, 999]], float)
    regressor = make_regressor("ridge", alpha=1e-10, max_extrapolation=1)
    train = make_labeled_data(X, y)
    test = FeatureMatrix(np.ascontiguousarray(new_rows.T), train.levels)
    actual = regressor.predict_prefixes(train, test, np.arange(3), np.array([2, 3]), False).labels
    assert actual == pytest.approx(np.array([[100, 3, 100], [100, 3, 3]]), rel=1e-4)
    assert regressor.fit(X, y).predict(new_rows) == pytest.approx(actual[-1])


def test_knn_divides_weight_among_tied_neighbours():
    regressor = make_regressor("knn", k=2).fit([[0], [1], [1], [5]], [10.0, 2.0, 4.0, 99.0])
    assert regressor.predict([[0]]).tolist() == [(10 + 3) / 2]


@pytest.mark.parametrize(("exponent", "expected"), [(1, "RidgeRegressor"), (2, "KNNRegressor")])
def test_auto_leaves_ridge_only_for_nonlinear_target(exponent, expected):
    X, _ = make_linear_data(0, 150, 2)
    data = make_labeled_data(X[:, :1], X[:, 0] ** exponent + 0.3 * X[:, 1])
    assert type(make_regressor("auto").select_candidate(data, np.arange(1))).__name__ == expected


@pytest.mark.parametrize(
    ("y", "task", "has_classes"),
    [
        (np.arange(40) / 7, None, False),
        (np.arange(40) * 3, None, False),
        (np.arange(40) % 4, None, True),
        (pd.Series(np.arange(40) * 3, dtype="category"), None, True),
        (np.arange(40) % 4, "regression", False),
        (np.arange(40) // 2 * 1.5, "classification", True),
    ],
)
def test_selector_infers_task_unless_forced(y, task, has_classes):
    X, _ = make_linear_data(0, 40)
    assert hasattr(AbsoluteCorrelation(task=task).fit(X, y), "classes_") == has_classes


@pytest.mark.parametrize(
    ("y", "message"),
    [([0.5] * 3, "constant"), ([0.5, np.inf, 2], "infinity"), (["a", "b", "c"], "needs a number")],
)
def test_invalid_continuous_target_is_refused(y, message):
    with pytest.raises(InputError, match=message):
        AbsoluteCorrelation(task="regression").fit([[0], [1], [2]], y)


@pytest.mark.parametrize(("metric", "unit"), [("balanced-accuracy", 1), ("rmse", 1e-15)])
def test_sequential_selects_informative_features_of_continuous_target(metric, unit):
    X, y = make_linear_data()
    selector = make_selector("sequential", n_features_to_select=2, regressor="ridge", metric=metric)
    assert selector.fit(X[:, ::-1], y * unit).order_.tolist() == [5, 4]
