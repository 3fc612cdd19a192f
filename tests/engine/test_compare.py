"""Experiments through the Python interface."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, f_classif, mutual_info_classif
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import PredefinedSplit

import fuzzysel
from fuzzysel.core.notes import Note
from fuzzysel.core.registry import CLASSIFIERS, METRICS, SELECTORS
from fuzzysel.core.tables import TABLE_SCHEMAS
from fuzzysel.engine.tables.published import build_comparison_table, read_published_values
from fuzzysel.selectors import FFSRRD, InformationCriterion, Selector
from tests.generated import as_frame, make_mixed_frame, make_shifted_classes
from tests.notes import get_notes, has_note
from tests.reports.synthetic import make_results

FAST_OPTIONS = {"folds": 3, "repeats": 1, "jobs": 1}


def get_selected_features(results, selector=None):
    """Return the features that `selector`, by default the first, selects on all rows."""
    rows = results.rankings[results.rankings.kept]
    selector = selector or rows.selector.iloc[0]
    return rows[rows.selector == selector].feature.tolist()


@pytest.mark.slow
def test_all_components_support_mixed_data_missing_values_and_singleton_class():
    X, y = make_mixed_frame(n_samples=60)
    y[0] = "one"
    data = fuzzysel.Dataset("mixed", X, y)
    all_selectors_and_metrics = {
        "selectors": [name for name in SELECTORS if name != "rankings"],
        "metrics": [name for name in METRICS if name not in ("r2", "rmse", "mae", "spearman")],
        "truth": "a",
        "probes": "20%",
        "classifiers": "knn",
    }
    all_classifiers = {
        "selectors": "jmi",
        "classifiers": [name for name in CLASSIFIERS if name != "random-forest"],
        "metrics": ["accuracy", "auc"],
    }
    for options in (all_selectors_and_metrics, all_classifiers):
        results = fuzzysel.compare(data, sizes=[1], allow=["a", "copy"], **FAST_OPTIONS, **options)
        assert results.record["failures"] == []
        assert results.summary.query("metric != 'redun'")["mean"].notna().all()
        assert all(list(table.columns) == TABLE_SCHEMAS[name] for name, table in results.tables.items())


def test_compare_supports_two_classes_with_one_singleton():
    X, _ = make_shifted_classes(0, 20, 4)
    results = fuzzysel.compare(
        as_frame(X, np.arange(20) == 0),
        ["jmi", "auto"],
        metrics=["accuracy", "auc", "sensitivity"],
        **FAST_OPTIONS,
    )
    assert results.record["failures"] == []
    assert set(results.summary.query("metric == 'sensitivity'")["mean"]) == {0}


def test_compare_ranks_as_the_estimator_does():
    X, y = make_mixed_frame()
    results = fuzzysel.compare(
        fuzzysel.Dataset("mixed", X, y),
        [FFSRRD(scale=False)],
        features=4,
        allow=["a", "copy"],
        robust=False,
        **FAST_OPTIONS,
    )
    order = FFSRRD(n_features_to_select=4, scale=False).fit(X, y).order_
    assert get_selected_features(results, "ffs-rrd[scale=false]") == X.columns[order].tolist()


@pytest.mark.parametrize(
    ("features", "size", "n_features"),
    [
        (None, "curve", 7),
        ("half", 7, 7),
        ("half-up", 7, 7),
        ("25%", 3, 3),
        ("30%", 4, 4),
        (99, 99, 13),
        ("own", "own", 7),
    ],
)
def test_features_option_sets_compared_size(features, size, n_features):
    summary = fuzzysel.compare(
        "wine", ["mim", "all-features", "rough-quickreduct"], features=features, **FAST_OPTIONS
    ).summary
    assert set(summary["size"]) == {size}
    ranker_size, full_size, reduct_size = summary.groupby("selector", sort=False).n_features.first()
    assert (ranker_size, full_size) == (n_features, 13)
    assert reduct_size <= min(n_features, 7)


def test_selector_size_applies_unless_features_is_set():
    for features, sizes in [(None, [2, 7]), (3, [3, 3])]:
        summary = fuzzysel.compare(
            "wine", [FFSRRD(n_features_to_select=2), "mim"], features=features, **FAST_OPTIONS
        ).summary
        assert summary.groupby("selector").n_features.first().tolist() == sizes


def test_grids_expand_and_overrides_apply_per_dataset():
    results = fuzzysel.compare(
        ["iris", "wine"],
        [{"name": "fnce", "grid": {"alpha": [0.1, 0.2], "beta": [0]}}, "mifs"],
        classifiers={"name": "knn", "grid": {"k": [1, 5]}},
        overrides=[{"where": {"dataset": "wine", "selector": "mifs"}, "set": {"features": 4, "beta": 0}}],
        **FAST_OPTIONS,
    )
    assert results.summary.selector.unique().tolist() == [
        "fnce[alpha=0.1,beta=0]",
        "fnce[alpha=0.2,beta=0]",
        "mifs",
    ]
    assert results.components.query("label == 'knn[k=5]' and parameter == 'k'").value.tolist() == ["5"]
    wine_features = results.rankings.query(
        "dataset == 'wine' and selector == 'mifs' and kept"
    ).feature.tolist()
    assert wine_features == get_selected_features(fuzzysel.compare("wine", "mim", features=4, **FAST_OPTIONS))


class DISR(InformationCriterion):
    def term(self, pair):
        return pair.joint / pair.joint_entropy


class TopFeaturesEstimator:
    """Like fast-select's mRMR, it selects in an order that differs from its importances."""

    def fit(self, X, y):
        self.top_features_ = np.array([9, 2, 5, 4])
        self.feature_importances_ = np.arange(X.shape[1])


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_compare_adapts_functions_and_sklearn_estimators():
    X, y = make_shifted_classes(0, 120, 10, n_informative=2, shift=3)
    X = X[:, ::-1]
    selectors = [
        f_classif,
        mutual_info_classif,
        SelectKBest(k=5),
        RFE(LogisticRegression()),
        ExtraTreesClassifier(20),
        DISR(),
    ]
    mask_selector = SelectFromModel(RidgeClassifier(), max_features=5, threshold=-np.inf)
    selectors += [mask_selector, TopFeaturesEstimator()]
    options = {"classifiers": [RidgeClassifier()], "features": 2, **FAST_OPTIONS}
    first = fuzzysel.compare(as_frame(X, y), selectors, **options)
    second = fuzzysel.compare(as_frame(X, y), selectors, **options)
    *ranker_labels, mask_label, top_features_label = first.summary.selector.unique()
    assert ranker_labels[:4] == [
        "f_classif",
        "mutual_info_classif",
        "SelectKBest[k=5]",
        "RFE[estimator=LogisticRegression]",
    ]
    assert [set(get_selected_features(first, label)) for label in ranker_labels] == [{"x8", "x9"}] * 6
    assert set(first.curves[first.curves.selector == mask_label].n_features) == {5}
    assert get_selected_features(first, top_features_label) == ["x9", "x2"]
    pd.testing.assert_frame_equal(first.rankings, second.rankings)  # unseeded estimators are reproducible too


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda X, y: 1 / 0, "ZeroDivisionError"),
        (lambda X, y: np.ones(3), "one score for each of 4"),
        (lambda X, y: np.full(4, np.nan), "every score is NaN"),
        (lambda X, y: None, "got None"),
    ],
)
@pytest.mark.usefixtures("in_process")
def test_selector_failure_is_recorded_and_other_results_are_kept(function, cause):
    results = fuzzysel.compare("iris", [function, "jmi"], **FAST_OPTIONS)
    [failure] = results.record["failures"]
    assert failure["dataset"] == "iris"
    assert cause in failure["cause"]
    assert set(results.summary.selector) == {"jmi"}


@pytest.mark.usefixtures("in_process")
def test_selector_mutating_its_input_does_not_affect_others():
    class MutatingSelector(Selector):
        def score_features(self, data):
            return overwrite_input(data.X, data.y)

    def overwrite_input(X, y):
        X[:] = 0
        y[:] = 0
        return np.ones(X.shape[1])

    alone = fuzzysel.compare("iris", ["jmi"], **FAST_OPTIONS).summary
    together = fuzzysel.compare("iris", [overwrite_input, MutatingSelector(), "jmi"], **FAST_OPTIONS).summary
    assert together.query("selector == 'jmi'")["mean"].tolist() == alone["mean"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selectors": "jmii"}, "did you mean 'jmi'"),
        ({"selectors": "fnce[alfa=1]"}, "did you mean 'alpha'"),
        ({"selectors": "fnce[alpha=2]"}, "alpha should be less than or equal to 1"),
        ({"selectors": ["jmi", "jmi"]}, "listed twice"),
        ({"selectors": {"name": "fnce", "tune": {"alpha": [0.1, 7]}}}, "alpha should be"),
        ({"selectors": "nowhere.py:Mine"}, "cannot load"),
        ({"classifiers": "sklearn.linear_model:Ridge"}, "expected a classifier"),
        ({"selectors": "auto[metric=acuracy]"}, "did you mean 'accuracy'"),
        ({"classifiers": "auto[metric=relev]"}, "expected a metric of predictions"),
        ({"classifiers": "knn[nominal=1]"}, "is set on the dataset"),
        ({"selectors": {"label": "mine"}}, "needs a `name`"),
        ({"metrics": "sklearn.metrics:f1_score"}, "f1_score on iris: .*multiclass"),
        ({"protocol": "sklearn.tree:DecisionTreeClassifier"}, "expected a splitter"),
        ({"protocol": "sklearn.model_selection:GroupKFold"}, "'groups' parameter should not be None"),
        ({"features": 0}, "not a valid subset size"),
        ({"protocol": "loo", "folds": 3}, "unknown setting 'folds'"),
        ({"fit_on": "all-rows"}, "only inside `as_published:`"),
        ({"selctors": "jmi"}, "did you mean 'selectors'"),
        ({"baseline": "cife"}, "unknown baseline"),
        ({"overrides": [{"where": {"dataset": "irs"}, "set": {"features": 2}}]}, "did you mean 'iris'"),
        ({"repeats": 10**9}, "GB of memory"),
        (
            {"selectors": {"name": "fnce", "grid": {"alpha": [0] * 2000, "beta": [0] * 2000}}},
            "4,000,000 cells",
        ),
        ({"views": [{"name": "v", "rows": "selector.alfa"}]}, "did you mean 'alpha'"),
    ],
)
def test_invalid_option_raises_single_line_error(options, message):
    with pytest.raises(ValueError, match=message) as error:
        fuzzysel.compare("iris", **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("datasets: [iris\n", "line 2"),
        ("- iris", "no config"),
        ("datasets: [iris]\nseed: 1\nseed: 2", "line 3: 'seed' is given twice"),
        ("datasets: &a [*a]", "refers to itself"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(40)),
            "expands to",
        ),
        ("datasets: !!python/object/apply:os.getcwd []", "constructor"),
    ],
)
def test_invalid_config_file_is_rejected(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        fuzzysel.run(tmp_path / "bad.yaml")


@pytest.mark.parametrize("metrics", [["accuracy"], ["accuracy", "auc"]])
def test_class_absent_from_training_rows_does_not_shift_labels(metrics):
    X, y = make_shifted_classes(0, 40, 3, shift=9)
    frame = as_frame(X, np.array(["b", "c"])[y])
    frame.loc[0, "label"] = "a"
    splitter = PredefinedSplit(np.where(np.arange(40) < 10, 0, -1))
    results = fuzzysel.compare(frame, "all-features", classifiers="knn", metrics=metrics, protocol=splitter)
    assert results.summary["mean"][0] == pytest.approx(0.9)


@pytest.mark.parametrize(("max_repeats", "n_splits"), [(2, 6), (9, 12)])
def test_max_repeats_never_increases_repeats(max_repeats, n_splits):
    results = fuzzysel.compare("iris", "mim", folds=3, repeats=4, max_repeats=max_repeats, sizes=[])
    assert results.record["datasets"]["iris"]["splits"] == n_splits


def test_positive_class_is_noted_only_if_a_metric_uses_it():
    def collect_notes(metric):
        return get_notes(fuzzysel.compare("wdbc", "mim", metrics=metric, **FAST_OPTIONS))

    assert Note("positive_class", label="M") in collect_notes("sensitivity")
    assert not has_note(collect_notes("accuracy"), "positive_class")


@pytest.mark.usefixtures("in_process")
def test_padding_extends_short_reduct_in_column_order():
    class SingleFeatureReduct(Selector):
        stops_itself = True

        def criterion(self, data, search):
            yield data.columns.sum(axis=1) * 1e3 % 1  # any noise changes these scores

    def compute_stability(pad):
        noise = {"levels": [0.3], "copies": 9, "scores": False, "pad": pad}
        results = fuzzysel.compare(
            "wdbc", SingleFeatureReduct(), features=15, sizes=[], noise=noise, **FAST_OPTIONS
        )
        return results.stability.query("perturbation != 'splits' and measure == 'kuncheva'")["value"].item()

    assert compute_stability(pad=False) < 0.3 < 13 / 15 <= compute_stability(pad=True)


def test_published_value_verdict_depends_on_tolerance(tmp_path):
    options = {"classifiers": "knn", "metrics": "accuracy", **FAST_OPTIONS}
    value = fuzzysel.compare("iris", "mim", **options).summary["mean"].item() - 0.02
    row = {"item": "1", "dataset": "iris", "selector": "mim", "metric": "accuracy", "published": value}
    values_path = tmp_path / "published.csv"
    published = pd.DataFrame([row | {"tolerance": tolerance} for tolerance in (0.021, 0.019)])
    published.to_csv(values_path, index=False)
    results = fuzzysel.compare("iris", "mim", as_published={"values": str(values_path)}, **options)
    assert results.comparison["verdict"].tolist() == ["reproduced", "differs"]


def test_published_mean_is_excluded_if_selector_failed_on_one_dataset(tmp_path):
    values_path = tmp_path / "published.csv"
    values_path.write_text(
        "item,dataset,selector,metric,published,tolerance\n"
        "1,,jmi,accuracy,0.9,1\n1,a,jmi,accuracy,0.9,1\n1,,mrmr,accuracy,0.9,1\n"
    )
    results = make_results(["jmi", "mrmr"], datasets=("a", "b"))
    results.tables["summary"] = results.summary.query("dataset != 'b' or selector != 'jmi'")
    results.record["failures"].append({"dataset": "b", "component": "jmi", "cause": "an error"})
    table = build_comparison_table(read_published_values(values_path), results, results)
    assert table["note"].tolist() == ["a part of this mean failed", "", ""]


def test_published_values_that_run_lacks_are_excluded_with_reason(tmp_path):
    values_path = tmp_path / "published.csv"
    values_path.write_text(
        "item,dataset,selector,metric,published,tolerance,excluded\n"
        "1,iris,mim,accuracy,0.9,1,\n"
        "1,wine,mim,accuracy,0.9,1,\n"
        "1,,mim,accuracy,0.9,1,\n"
        "1,iris,mim,accuracy,<1.1,,a misprint\n"
    )
    options = {
        "classifiers": "knn",
        "metrics": "accuracy",
        "folds": 2,
        "repeats": 5,
        "max_repeats": 1,
        "jobs": 1,
    }
    results = fuzzysel.compare("iris", "mim", as_published={"values": str(values_path)}, **options)
    assert results.comparison[["verdict", "excluded", "note"]].to_numpy().tolist() == [
        ["reproduced", False, ""],
        ["", True, "this run has no such value"],
        ["reproduced", True, "this run lacks some of the paper's datasets"],
        ["reproduced", True, "a misprint; published as an upper bound"],
    ]
    assert results.record["datasets"]["iris"]["requested_repeats"] == 5
