"""End-to-end tests on untidy data. Each test checks the correct result for one kind of table."""

import html
import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
import yaml
from sklearn.dummy import DummyClassifier

import fuzzysel
from fuzzysel.core.notes import Note
from fuzzysel.inference.global_null import GLOBAL_NULL_ALPHA
from fuzzysel.reports import render_report
from fuzzysel.selection import significance_filter
from fuzzysel.selectors import JMI
from tests import ordinary
from tests.generated import as_frame, make_shifted_classes
from tests.notes import get_notes, has_note

QUICK = {"folds": 5, "repeats": 1, "sizes": [], "jobs": 1}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def get_score(results):
    """Return the mean balanced accuracy of the first selector."""
    return results.summary.query("metric == 'balanced-accuracy'")["mean"].iloc[0]


def render_html(results):
    return " ".join(render_report(results)["report.html"].decode().split())


def make_signal_frame(seed=0):
    """Return 300 rows in which only `x0`, of 12 features, separates the classes."""
    return as_frame(*make_shifted_classes(seed, 300, 12, n_informative=1, shift=3))


CORRUPTIONS = {
    "misplaced decimal point": lambda column: column.mask(column.index == 7, 5000),
    "missing-value code": lambda column: column.mask(column.index % 50 == 7, 888),
    "heavy tail": lambda column: np.exp(3 * column),
}


@pytest.mark.slow
@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupted_feature_scores_like_clean_feature(corruption):
    clean = make_signal_frame()
    corrupted = clean.assign(x0=CORRUPTIONS[corruption](clean["x0"]))
    results = fuzzysel.select(corrupted, **QUICK)
    assert results.selected["feature"][0] == "x0"
    assert get_score(results) > get_score(fuzzysel.select(clean, **QUICK)) - 0.03

    def compare_with_knn(frame, **options):
        return fuzzysel.compare(frame, "correlation", features=2, classifiers="knn", **options, **QUICK)

    expected_codes = ("outliers_clipped", "heavy_tails_transformed")
    robust_results = compare_with_knn(corrupted)
    notes = get_notes(robust_results)
    assert any(has_note(notes, code, columns=("x0",)) for code in expected_codes)
    threshold = get_score(compare_with_knn(clean)) - 0.03
    assert get_score(robust_results) > threshold
    assert get_score(compare_with_knn(corrupted, robust=False)) < threshold


def test_robust_preprocessing_is_independent_of_test_rows(in_process):
    def capture_training_rows(frame):
        recorded_inputs = []

        def record_and_score(X, y):
            recorded_inputs.append(X.copy())
            return X.std(axis=0)

        options = {"protocol": "holdout[train_rows=200]", "sizes": [], "jobs": 1}
        fuzzysel.compare(frame, record_and_score, **options)
        return next(X for X in recorded_inputs if len(X) == 200)

    frame = make_signal_frame()
    frame["x0"] = np.exp(3 * frame["x0"])
    frame.loc[3, "x1"] = 1e4
    changed = frame.copy()
    changed.loc[200:, "x0"] /= 7
    changed.loc[200:, "x1"] *= 3
    X_train = capture_training_rows(frame)
    np.testing.assert_array_equal(X_train, capture_training_rows(changed))
    assert X_train[:, 1].max() < 10


@pytest.mark.slow
def test_informative_missing_values_and_checkboxes_are_selected(rng):
    frame = as_frame(*make_shifted_classes(0, 300, 6, n_informative=0))
    noisy_label = (frame["label"] == 1) ^ (rng.random(300) < 0.07)
    incomplete_measurement = np.where(noisy_label, np.nan, rng.normal(size=300))
    checkbox = np.where(noisy_label, 1, np.nan)
    for column in (incomplete_measurement, checkbox):
        results = fuzzysel.select(frame.assign(lab=column), **QUICK)
        assert results.selected["feature"][0] == "lab"
        assert get_score(results) > (noisy_label == frame["label"]).mean() - 0.03


@pytest.mark.slow
def test_rare_class_is_noted_and_excluded_from_class_means():
    clean = make_signal_frame()
    clean["label"] = clean["label"].map({0: "no", 1: "yes"})
    mistyped = clean.assign(label=clean["label"].mask(clean.index == 5, "yse"))
    results = fuzzysel.select(mistyped, **QUICK)
    assert get_score(results) == pytest.approx(get_score(fuzzysel.select(clean, **QUICK)), abs=0.02)
    assert Note("rare_classes", labels=["yse"], n_rows=1) in get_notes(results)
    assert "yse (1)" in render_html(results)


@pytest.mark.slow
def test_oversampled_noise_scores_at_chance(rng):
    table = ordinary.make_oversampled_frame(rng)
    tables = [ordinary.make_oversampled_frame(np.random.default_rng(seed)) for seed in range(5)]
    # The test's level is 5%, so one false positive is no fault. Without the groups, every table has a signal.
    assert sum(fuzzysel.select(noise, **QUICK).record["select"]["signal"] for noise in tables) <= 1
    grouped = fuzzysel.compare(table, "all-features", classifiers="knn", **QUICK)
    ungrouped = fuzzysel.compare(table, "all-features", classifiers="knn", allow="copies", **QUICK)
    assert get_score(grouped) < 0.6
    assert get_score(ungrouped) > 0.7


def test_time_series_scores_at_chance_and_trains_only_on_earlier_rows(rng, in_process):
    table = ordinary.make_random_walk_frame(rng)
    table = table.assign(when=np.arange(500)).sample(frac=1, random_state=0)
    results = fuzzysel.select(table, time="when", **QUICK)
    assert not results.record["select"]["signal"]
    assert results.summary.query("selector == 'all-features'")["mean"].iloc[0] < 0.6
    order_checks = []

    class TimeOrderSpy(DummyClassifier):
        def fit(self, X, y):
            self.last_time_ = X.max()
            return super().fit(X, y)

        def predict(self, X):
            order_checks.append(self.last_time_ < X.min())
            return super().predict(X)

    clock_table = table[["when", "class"]].assign(clock=table["when"] + rng.random(500))
    classifier = {"name": TimeOrderSpy(), "tune": {"strategy": ["prior", "most_frequent"]}}
    fuzzysel.compare(
        clock_table, "all-features", classifiers=[classifier], time="when", allow="clock", **QUICK
    )
    assert len(order_checks) > 20
    assert all(order_checks)
    with pytest.raises(ValueError, match="trains on later rows"):
        fuzzysel.compare(table, "jmi", time="when", protocol="half-splits")


def test_signal_is_detected_with_few_groups(rng):
    results = fuzzysel.select(
        make_signal_frame().assign(site=rng.integers(5, size=300)), group="site", **QUICK
    )
    assert results.record["select"]["signal_p"] <= 0.01
    assert get_score(results) > 0.9


def test_features_are_ranked_when_groups_are_too_few_to_test():
    frame = make_signal_frame()
    frame["site"] = 2 * frame["label"] + frame.index % 2
    results = fuzzysel.select(frame, group="site", **QUICK)
    assert results.record["select"]["signal_p"] is None
    assert results.record["select"]["signal"] is None
    assert results.selected["feature"][0] == "x0"
    text = render_html(results)
    assert "too few independent cases" in text
    assert "its score may be due to chance" in text


def test_signal_test_conditions_on_forced_features():
    results = fuzzysel.select(make_signal_frame(), keep="x0", **QUICK)
    assert results.selected["feature"].tolist() == ["x0"]
    assert results.record["select"]["beyond_keep"]
    assert not results.record["select"]["signal"]
    assert "beyond the forced features" in render_html(results)
    assert fuzzysel.select(make_signal_frame(), keep="x1", validate=False).record["select"]["signal"]


def test_held_out_score_above_chance_overrides_permutation_test(monkeypatch):
    monkeypatch.setattr(significance_filter, "compute_global_null_p_value", lambda *_: 0.5)
    results = fuzzysel.select(make_signal_frame(), **QUICK)
    assert results.selected["feature"][0] == "x0"
    assert get_score(results) > 0.9
    assert results.record["select"]["signal_p"] > GLOBAL_NULL_ALPHA
    assert results.record["select"]["signal"]
    assert "The held-out scores show a signal" in render_html(results)


def test_column_pair_leak_caution_precedes_answer(rng):
    results = fuzzysel.select(ordinary.make_composite_target_frame(rng), **QUICK)
    [caution] = get_notes(results, "cautions")
    assert caution.code == "column_pair_leak"
    text = html.unescape(render_html(results))
    assert text.index(caution) < text.index("Keep ")


def test_single_class_cohort_has_same_interval_for_both_accuracies():
    frame = make_signal_frame()
    cohort = make_signal_frame(1).query("label == 1")[:8]
    validation = fuzzysel.select(frame, test=cohort, validate=False).validation.set_index("metric")
    assert validation.loc["balanced-accuracy"].tolist() == pytest.approx(validation.loc["accuracy"].tolist())
    with pytest.raises(ValueError, match="copies"):
        fuzzysel.select(frame, test=frame, validate=False)


@pytest.mark.slow
def test_selection_is_independent_of_input_type():
    frame = make_signal_frame()
    X = frame.drop(columns="label")
    y = frame["label"]
    input_variants = [
        (pl.from_pandas(frame),),
        (X, y),
        (pl.from_pandas(X), y),
        (X.astype(str), y.astype(object)),
    ]
    expected = fuzzysel.select(frame, validate=False).selected["feature"].tolist()
    for arguments in input_variants:
        assert fuzzysel.select(*arguments, validate=False).selected["feature"].tolist() == expected
    for arguments in input_variants[1:]:
        assert JMI().fit(*arguments).order_.tolist() == JMI().fit(X, y).order_.tolist()


def test_classifier_rejects_quantities_and_selector_rejects_survival_target(rng):
    X = rng.normal(size=(300, 3))
    survival = np.rec.fromarrays([X[:, 0] > 0, rng.random(300)], names="event,time")
    for y in (rng.poisson(5, 300), rng.integers(100, 900, 300) * 1000):
        with pytest.raises(ValueError, match="quantity"):
            fuzzysel.make_classifier("knn").fit(X, y)
        assert not hasattr(JMI().fit(X, y), "classes_")
    with pytest.raises(ValueError, match="survival"):
        JMI().fit(X, survival)


@pytest.mark.parametrize("params", [{"metric": "auc"}, {"classifier": "logistic"}])
def test_fit_rejects_parameters_for_classes_on_continuous_target(params, rng):
    X = rng.normal(size=(40, 3))
    with pytest.raises(ValueError, match="regression"):
        fuzzysel.make_selector("auto", **params).fit(X, X[:, 0])


def test_rerun_keeps_views_added_to_output_directory(tmp_path):
    fuzzysel.compare(
        "iris", "jmi", out=tmp_path, report="views", views=[{"name": "first", "rows": "dataset"}], **QUICK
    )
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    config["views"].append({"name": "mine", "rows": "selector"})
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    for _ in range(2):
        results = fuzzysel.compare("iris", ["jmi", "mim"], out=tmp_path, report="views", **QUICK)
        assert [view["name"] for view in results.config["views"]] == ["mine"]
        assert "mim" in (tmp_path / "tables/mine.csv").read_text()
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config | {"views": [{"name": "a", "row": "x"}]}))
    with pytest.raises(fuzzysel.InputError, match="row"):
        fuzzysel.report(tmp_path)


def test_report_is_unchanged_after_summary_is_saved_with_semicolons(tmp_path):
    fuzzysel.compare("iris", ["jmi", "mim"], out=tmp_path, **QUICK)
    before = (tmp_path / "tables/summary.md").read_bytes()
    pd.read_csv(tmp_path / "summary.csv").to_csv(tmp_path / "summary.csv", sep=";", decimal=",", index=False)
    fuzzysel.report(tmp_path)
    assert (tmp_path / "tables/summary.md").read_bytes() == before


@pytest.mark.slow
@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such a name")
def test_run_with_latin_1_file_name_is_repeatable(tmp_path):
    path = tmp_path / os.fsdecode(b"donn\xe9es.csv")
    make_signal_frame().to_csv(path, index=False)
    results = fuzzysel.select(path, out=tmp_path / "out", **QUICK)
    assert fuzzysel.run(tmp_path / "out/config.yaml").selected.equals(results.selected)


def test_column_observed_in_only_one_class_is_rejected(rng):
    frame = make_signal_frame()
    frame["dose"] = np.where(frame["label"], rng.random(300), np.nan)
    with pytest.raises(ValueError, match="'dose' is filled or empty according to the class"):
        fuzzysel.load_dataset(frame)


def test_duplicates_are_grouped_despite_added_key(rng):
    table = ordinary.make_oversampled_frame(rng)
    keyed = fuzzysel.load_dataset(table.assign(key=rng.random(len(table))))
    assert keyed.groups.equals(fuzzysel.load_dataset(table).groups)


def test_subjects_are_grouped_when_id_is_dropped_or_is_index(rng):
    subjects = np.arange(300) // 5
    X = 2 * rng.normal(size=(60, 8))[subjects] + rng.normal(size=(300, 8))
    frame = as_frame(X, rng.integers(2, size=60)[subjects], who=rng.permutation(900)[subjects])
    assert fuzzysel.load_dataset(frame, drop="who").groups.nunique() == 60
    assert fuzzysel.load_dataset(frame, drop="who", allow=["who", "order"]).groups is None
    assert fuzzysel.load_dataset(frame.set_index("who"), group="who").groups.nunique() == 60
    for undeclared, message in (
        (frame.set_index("who"), "'who' looks like an identifier that repeats"),
        (frame.assign(who=150 + frame["who"] / 21), "rows with equal measurements in 'who'"),
    ):
        with pytest.raises(ValueError, match=message):
            fuzzysel.load_dataset(undeclared.sample(frac=1, random_state=0))


def test_panel_data_is_tested_on_later_rows_of_other_groups():
    frame = make_signal_frame().assign(firm=np.arange(300) // 10, year=2000 + np.arange(300) % 10)
    results = fuzzysel.select(frame, group="firm", time="year", **QUICK)
    assert results.record["select"]["signal_p"] <= 0.01
    assert get_score(results) > 0.85
    assert results.predictions.groupby("year")["firm"].nunique().max() == 10


@pytest.mark.parametrize("date_format", ["%d%m%Y", "%m%d%Y", "%m.%Y"])
def test_numeric_dates_with_year_last_are_rejected_as_time(date_format):
    dates = pd.date_range("2001-01-01", periods=300, freq="17D")
    with pytest.raises(ValueError, match="year last"):
        fuzzysel.load_dataset(
            make_signal_frame().assign(when=dates.strftime(date_format).astype(float)), time="when"
        )
    quarters = fuzzysel.load_dataset(make_signal_frame().assign(when=dates.to_period("Q")), time="when").time
    assert quarters.tolist() == dates.to_period("Q").start_time.tolist()


def test_class_rare_only_in_training_counts_in_cohort_score():
    frame = make_signal_frame()
    frame.loc[:1, "label"] = 2
    cohort = make_signal_frame(1)[:90]
    cohort.loc[:29, "label"] = 2
    validation = fuzzysel.select(frame, test=cohort, validate=False).validation.set_index("metric")["value"]
    assert 0.55 < validation["balanced-accuracy"] <= 2 / 3


def test_cohort_in_other_units_gets_caution():
    results = fuzzysel.select(
        make_signal_frame(), test=make_signal_frame(1).eval("x0 = x0 * 1000"), validate=False
    )
    assert get_notes(results, "cautions") == [Note("cohort_out_of_range", columns=["x0"], dataset="data")]


def test_sparse_cohort_may_omit_last_column(tmp_path):
    rows = make_signal_frame().iloc[:, [1, 0, -1]].round(3).to_numpy().tolist()
    (tmp_path / "a.svm").write_text("".join(f"{y:.0f} 1:{x1} 2:{x0}\n" for x1, x0, y in rows))
    (tmp_path / "b.svm").write_text("0 1:0.51234\n0 1:0.21234\n1 1:0.11234\n")
    results = fuzzysel.select(tmp_path / "a.svm", test=tmp_path / "b.svm", features=2, validate=False)
    assert results.test_predictions["predicted"].astype(int).tolist() == [0, 0, 0]


def test_estimator_accepts_classes_numbered_by_frequency(rng):
    y = np.repeat(np.arange(8), [143, 77, 52, 35, 20, 5, 2, 2])
    assert JMI().fit(np.column_stack([rng.random(336), y]), y).order_[0] == 1
