"""Experiments with a continuous target."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from scipy.stats import spearmanr
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import (
    accuracy_score,
    mean_absolute_error,
    mean_gamma_deviance,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import fuzzysel
from fuzzysel.classifiers import KNN
from fuzzysel.commands import prepare_run
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ContinuousTarget
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.model_selection.noise import Noise
from fuzzysel.preprocessing.robust import RobustPreprocessor
from fuzzysel.preprocessing.target_encoding import target_encode
from fuzzysel.regressors import IncrementalRegressor, KNNRegressor
from fuzzysel.reports import show_report
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.methods import MethodsSection
from fuzzysel.selectors import Selector
from tests.continuous import AbsoluteCorrelation, LastColumnFirst, make_linear_data, make_regression_dataset

pytestmark = pytest.mark.usefixtures("in_process")
OPTIONS = {"features": 2, "sizes": [1, 3], "folds": 4, "repeats": 2, "jobs": 1}
SELECTORS = [AbsoluteCorrelation(), LastColumnFirst()]
X, Y = make_linear_data()
DATASET = make_regression_dataset(X, Y)


class ClassesOnly(Selector):
    def score_features(self, data):
        return np.arange(data.n_features)


class Binned(LastColumnFirst):
    bins_target = True


class Diverging(IncrementalRegressor):
    def predict_values(self, train, test, order, sizes):
        return np.full((len(sizes), test.n_rows), np.nan)


def compare(datasets=DATASET, selectors=SELECTORS, **options):
    return fuzzysel.compare(datasets, selectors, **OPTIONS | options)


def render_terminal_text(results):
    console = Console(file=io.StringIO(), width=300)
    show_report(results, console)
    return console.file.getvalue()


def test_scores_equal_sklearn_on_same_splits(tmp_path):
    references = {
        "ridge[alpha=2]": make_pipeline(StandardScaler(), Ridge(2)),
        "knn": make_pipeline(MinMaxScaler(), KNeighborsRegressor()),
        "LinearRegression": LinearRegression(),
    }
    functions = {
        "r2": r2_score,
        "rmse": root_mean_squared_error,
        "mae": mean_absolute_error,
        "spearman": lambda y_true, y_pred: spearmanr(y_true, y_pred).statistic,
        "mean_gamma_deviance": mean_gamma_deviance,
    }
    results = compare(
        selectors=AbsoluteCorrelation(),
        regressors=["ridge[alpha=2]", "knn", LinearRegression()],
        metrics=["r2", "rmse", "mae", "spearman", mean_gamma_deviance],
        save_splits=tmp_path / "splits.csv",
        features=3,
    )
    roles = pd.read_csv(tmp_path / "splits.csv").pivot(index="split", columns="row", values="role")
    summary = results.summary.set_index(["regressor", "metric"])
    for regressor, reference in references.items():
        y_pred = np.empty((2, len(Y)))
        for split, is_test in enumerate(roles.eq("test").to_numpy()):
            pipeline = make_pipeline(SelectKBest(f_regression, k=3), reference).fit(X[~is_test], Y[~is_test])
            y_pred[split // 4, is_test] = pipeline.predict(X[is_test])
        for metric, function in functions.items():
            row = summary.loc[regressor, metric]
            assert row["mean"] == pytest.approx(np.mean([function(Y, values) for values in y_pred]), rel=1e-9)
            assert row["ci_low"] < row["mean"] < row["ci_high"]


@pytest.mark.parametrize(
    ("unit", "pattern"), [(1e-9, r"\d\.\d{3}e-09 ± 0\.\d{3}e-09"), (1e6, r"\d,\d{3},000 ± \d{3},000")]
)
def test_verdicts_invariant_to_target_unit(unit, pattern):
    options = {"regressors": "ridge", "metrics": [mean_squared_error, "rmse"]}
    expected = compare(**options)
    actual = compare(make_regression_dataset(X, Y * unit), **options)
    assert actual.tests["p_value"].tolist() == pytest.approx(expected.tests["p_value"].tolist())
    assert (actual.tests["p_value"] < 0.05).all()
    text = render_terminal_text(actual)
    assert "AbsoluteCorrelation has the best mean_squared_error with ridge:" in text
    assert re.search(pattern, text)


def test_tests_over_datasets_invariant_to_target_units():
    def run_wilcoxon_test(unit):
        datasets = [make_regression_dataset(X, Y, "a"), make_regression_dataset(X[:, ::-1], Y * unit, "b")]
        tests = compare(datasets, regressors="ridge", metrics="rmse").tests
        return tests.query("test == 'wilcoxon'")[["wins", "ties", "difference"]].to_numpy()

    assert run_wilcoxon_test(1e-15) == pytest.approx(run_wilcoxon_test(1))


def test_negative_r2_is_ranked_and_cautioned():
    noise = np.random.default_rng(3).standard_normal(len(Y))
    results = compare(make_regression_dataset(X, noise), regressors="knn[k=1]", metrics="r2")
    best = results.summary.sort_values("mean").iloc[-1]
    assert best["mean"] < 0
    text = render_terminal_text(results)
    assert f"{best.selector} has the best R² with knn[k=1]: {best['mean']:.1%}" in text
    assert "always predicting the target's mean" in text


@pytest.mark.slow
def test_stored_run_reopens_and_reruns_with_regressor_column(tmp_path):
    (tmp_path / "published.csv").write_text("dataset,regressor,metric,published\ntrial,ridge,r2,0.5\n")
    view = {
        "name": "mine",
        "rows": "selector",
        "columns": ["regressor", "regressor.k"],
        "where": {"regressor": "knn"},
    }
    results = compare(
        selectors=["sequential", Binned()],
        features=1,
        sizes=[],
        repeats=1,
        views=view,
        report="views",
        overrides={"where": {"regressor": "knn"}, "set": {"k": 1}},
        as_published={"fit_on": "all-rows", "values": str(tmp_path / "published.csv")},
        out=tmp_path / "out",
    )
    stored = fuzzysel.Results.read(tmp_path / "out")
    pd.testing.assert_frame_equal(stored.summary, results.summary)
    assert "regressor" in stored.comparison.columns.intersection(stored.noise.columns)
    assert stored.comparison["regressor"].tolist() == ["ridge"]
    assert set(stored.components["kind"]) == {"selector", "regressor"}
    assert [spec["name"] for spec in stored.config["regressors"]] == ["ridge", "knn"]
    assert stored.config["views"][0]["columns"] == view["columns"]
    assert "classifiers" not in stored.config
    assert "ridge" not in (tmp_path / "out/tables/mine.csv").read_text()

    methods = " ".join(MethodsSection(RunResults(stored)).paragraphs)
    assert re.search("For Binned, .* not the published method", methods)
    assert "metric = r2, folds = 5, regressor = knn" in methods
    text = render_terminal_text(stored)
    assert "The task is regression" in text
    assert not re.search("classifier|accuracy", text + methods)

    rerun = fuzzysel.run(stored.config, datasets=DATASET, jobs=1)
    pd.testing.assert_frame_equal(rerun.summary, results.summary)


def test_tuning_and_automatic_size_follow_task():
    regressors = [{"name": "ridge", "label": "tuned", "tune": {"alpha": [1e6, 0.1]}}, "auto"]
    options = {"metrics": ["rmse", "r2"], "features": "auto", "sizes": [1, 2], "repeats": 1}
    results = compare(make_regression_dataset(X, Y * 1e-15), SELECTORS[:1], regressors=regressors, **options)
    rows = results.summary.query("metric == 'r2'")
    assert rows["n_features"].tolist() == [2, 2]
    assert (rows["mean"] > 0.8).all()


def test_label_noise_lowers_r2():
    results = compare(
        selectors=SELECTORS[:1],
        regressors="ridge",
        metrics="r2",
        noise={"kind": "label", "levels": 0.6, "copies": 2},
    )
    clean, noisy = results.noise["mean"]
    assert noisy < clean - 0.1
    data = EncodedDataset.from_dataset(DATASET).labeled_data
    assert 17 <= (Noise("label", 0.25).apply_to(data).y != Y).sum() <= 20


def test_non_finite_predictions_are_recorded_as_failure():
    [failure] = compare(selectors=SELECTORS[:1], regressors=["ridge", Diverging()]).record["failures"]
    assert "finite number" in failure["cause"]


def test_checksum_distinguishes_targets_with_equal_ranks():
    checksums = {EncodedDataset.from_dataset(make_regression_dataset(X, y)).checksum for y in (Y, Y**2)}
    assert len(checksums) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"selectors": ClassesOnly()},
            "selector ClassesOnly does not support regression; choose from .*sequential",
        ),
        (
            {"selectors": "sequential[metric=auc]"},
            "metric auc does not support regression; choose from r2, rmse, mae, spearman$",
        ),
        ({"selectors": "sequential[classifier=lda]"}, "set `regressor`"),
        ({"metrics": "accuracy"}, "metric accuracy does not support regression; choose from r2"),
        ({"metrics": "class-separability"}, "does not support regression"),
        ({"metrics": accuracy_score}, "metric accuracy_score: .*continuous"),
        ({"tests": "mcnemar"}, "choose from corrected-t$"),
        ({"positive": "1"}, "target of trial is continuous"),
        ({"classifiers": "knn"}, "give --regressors with any of ridge, knn"),
        ({"regressors": KNN()}, "expected a regressor, not the classifier knn"),
        ({"regressors": LogisticRegression()}, "estimator type is 'classifier'"),
        ({"overrides": {"where": {"classifier": "knn"}, "set": {"k": 1}}}, "takes `regressor`"),
        ({"datasets": [DATASET, "iris"]}, "regression for 'trial' and classification for 'iris'"),
        ({"datasets": "iris", "regressors": "knn"}, "give --classifiers"),
        ({"datasets": "iris", "classifiers": KNNRegressor()}, "not the regressor knn"),
        ({"datasets": "iris", "metrics": "r2"}, "metric r2 does not support classification"),
    ],
)
def test_component_of_other_task_is_refused_while_planning(arguments, message):
    with pytest.raises(fuzzysel.InputError, match=message):
        prepare_run(None, {"datasets": DATASET, "selectors": SELECTORS} | arguments)


def test_informative_missing_values_get_value_of_their_mean_target():
    column = np.linspace(0, 1, 200)
    y = 5 + 2 * column
    data = LabeledData(
        np.where(column > 0.8, np.nan, column)[None], np.zeros(1, np.intp), ContinuousTarget(y)
    )
    assert RobustPreprocessor.fit(data).fillers == {0: pytest.approx(column[column > 0.8].mean())}


def test_target_encoding_uses_smoothed_mean_of_other_rows():
    codes = np.arange(30.0) % 3
    data = LabeledData(codes[None], np.array([3]), ContinuousTarget(3 * codes))
    encoded = target_encode(data.take_unlabeled_rows(np.arange(3)), data, max_categories=2)
    assert encoded.columns[0] == pytest.approx([1, 3, 5])
    assert encoded.levels.tolist() == [0]


def test_default_ridge_limits_extrapolation():
    rng = np.random.default_rng(0)
    X_outlier = rng.normal(size=(80, 3))
    y = X_outlier.sum(axis=1) + rng.normal(scale=0.1, size=80)
    X_outlier[0, 0] = 200
    options = {"features": 3, "sizes": [], "metrics": "r2"}
    dataset = make_regression_dataset(X_outlier, y)
    default_scores = compare(dataset, "all-features", **options).summary.set_index("regressor")["mean"]
    [unlimited_score] = compare(dataset, "all-features", regressors="ridge", **options).summary["mean"]
    assert unlimited_score < -10
    assert default_scores["ridge"] > 0
