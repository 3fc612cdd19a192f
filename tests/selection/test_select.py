"""`select`, with its default selector `auto`."""

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from tests.generated import as_frame, make_shifted_classes

FAST_OPTIONS = {"folds": 4, "repeats": 1, "sizes": [], "jobs": 1}


def select_features(frame, **options):
    return fuzzysel.select(frame, validate=False, **options).selected.feature.tolist()


@pytest.mark.slow
def test_select_recovers_five_informative_features_among_200():
    frame = as_frame(*make_shifted_classes(0, 1000, 200, n_informative=5, shift=0.8))
    assert set(select_features(frame)) == {f"x{index}" for index in range(5)}


@pytest.mark.slow
def test_select_recovers_xor_pair_among_30():
    X, _ = make_shifted_classes(0, 400, 30, 0)
    results = fuzzysel.select(as_frame(X, X[:, 7] * X[:, 19] > 0), **FAST_OPTIONS)
    assert set(results.selected.feature) == {"x7", "x19"}
    assert results.summary["mean"][0] > 0.9


def test_select_omits_random_feature_with_40_categories():
    site = [f"site {code}" for code in np.random.default_rng(0).integers(40, size=300)]
    selected = select_features(as_frame(*make_shifted_classes(0, 300, 10), site=site))
    assert {"x0", "x1", "x2"} <= set(selected)
    assert "site" not in selected


@pytest.mark.slow
def test_select_detects_signal_in_minority_class():
    def estimate_sensitivity(seed):
        X, _ = make_shifted_classes(seed, 300, 20, 0)
        y = np.arange(300) < 30
        X[:, :3] += 1.0 * y[:, None]
        summary = fuzzysel.select(as_frame(X, y), **FAST_OPTIONS).summary
        return summary.query("selector == 'auto' and metric == 'sensitivity'")["mean"].item()

    assert (
        np.mean([estimate_sensitivity(seed) for seed in range(4)]) > 0.6
    )  # one seed's standard error is 0.09


def test_select_keeps_no_feature_without_signal(tmp_path):
    results = fuzzysel.select(as_frame(*make_shifted_classes(0, 100, 20, 0)), out=tmp_path, **FAST_OPTIONS)
    assert not results.record["select"]["signal"]
    assert (tmp_path / "selected.csv").read_text().count("\n") == 1
    assert results.summary["mean"][0] == pytest.approx(0.5, abs=0.05)


@pytest.fixture
def csv_paths(tmp_path):
    """The paths of a training file, and of a cohort whose columns are in reverse order."""
    X, y = make_shifted_classes(0, 240, 6, n_informative=2, shift=2)
    frame = as_frame(
        X.round(2),
        np.array(["no", "yes"])[y],
        twin=X[:, 0].round(2) * 2 + 1,
        name=[f"=p{index}" for index in range(240)],
    )
    for name, rows in {"train": frame[:160], "test": frame[160:].iloc[:, ::-1]}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False, float_format="%.3f")
    return tmp_path / "train.csv", tmp_path / "test.csv"


@pytest.mark.slow
def test_select_writes_consistent_tables_for_file_and_cohort(csv_paths, tmp_path):
    train_path, test_path = csv_paths
    results = fuzzysel.select(
        train_path, test=test_path, keep="x5", features=3, out=tmp_path / "out", **FAST_OPTIONS
    )
    selected = results.selected.set_index("feature")
    assert selected.index[0] == "x5"
    assert selected.stand_ins.to_dict() == {"x5": "", "x0": "twin", "x1": ""}
    raw = pd.read_csv(train_path, dtype=str)
    reduced = pd.read_csv(tmp_path / "out/reduced.csv", dtype=str)
    expected = raw[["x0", "x1", "x5", "name", "label"]].assign(name="'" + raw.name)
    pd.testing.assert_frame_equal(reduced, expected)
    for predictions, accuracy in [
        (results.predictions, results.summary.query("metric == 'accuracy'")["mean"].iloc[0]),
        (results.test_predictions, results.validation.set_index("metric").value["accuracy"]),
    ]:
        assert 0.8 < (predictions.label == predictions.predicted).mean() == pytest.approx(accuracy)
        is_positive = predictions.predicted == results.record["select"]["positive"]
        assert is_positive.equals(predictions.positive_score > 0.5)
    majority_label = raw.label.mode()[0]
    majority_accuracy = (results.test_predictions.label == majority_label).mean()
    assert results.record["select"]["test_majority"]["accuracy"] == majority_accuracy
    assert "majority class on test file" in (tmp_path / "out/report.html").read_text("utf-8")
    rerun = fuzzysel.run(tmp_path / "out/config.yaml")
    pd.testing.assert_frame_equal(rerun.validation, results.validation)
    with pytest.raises(ValueError, match="this run's input"):
        fuzzysel.select(tmp_path / "out/reduced.csv", out=tmp_path / "out")


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda frame: frame.drop(columns="x1"), "lacks"),
        (lambda frame: frame.replace("no", "maybe"), "unknown"),
        (lambda frame: frame.replace("=p200", "=p3"), "shares"),
    ],
)
def test_incompatible_cohort_is_rejected(csv_paths, modify, message):
    train_path, test_path = csv_paths
    modify(pd.read_csv(test_path)).to_csv(test_path, index=False)
    with pytest.raises(ValueError, match=message):
        fuzzysel.select(train_path, test=test_path, validate=False)


@pytest.mark.usefixtures("in_process")
def test_inner_splits_keep_groups_intact():
    X, y = make_shifted_classes(0, 30, 10, 0)
    frame = as_frame(X.repeat(6, axis=0), y.repeat(6))
    data = fuzzysel.Dataset("d", frame.drop(columns="label"), frame.label, pd.Series(np.arange(180) // 6))
    group_sizes = []

    def record_group_sizes(X, y):
        group_sizes.append(np.unique(X[:, 0], return_counts=True)[1])
        return np.ones(X.shape[1])

    fuzzysel.compare(data, record_group_sizes, features="auto", **FAST_OPTIONS)
    assert len(group_sizes) == (4 + 3) * 6  # four splits and three timed fits, each with five inner folds
    assert set(np.concatenate(group_sizes)) == {6}


@pytest.mark.slow
def test_inner_curve_depends_on_metric_parameters_and_positive_class():
    def compute_curve(metric, **options):
        results = fuzzysel.select("wpbc", metric=metric, validate=False, jobs=1, **options)
        return np.array(list(results.record["select"]["curve"].values()))

    class_curves = [compute_curve("f-measure[average=positive]", positive=label) for label in ("N", "R")]
    assert (class_curves[0] > class_curves[1] + 0.1).all()
    assert compute_curve("f-measure") == pytest.approx(
        np.mean(class_curves, axis=0), abs=0.01
    )  # the curves are smoothed


@pytest.mark.slow
def test_selection_is_independent_of_validation_and_earlier_runs(tmp_path):
    options = {"protocol": "time-ordered", "folds": 2, "report": "views", "out": tmp_path}
    validated = fuzzysel.select("wdbc", **options | {"out": None})
    assert select_features("wdbc", **options) == validated.selected.feature.tolist()
    assert select_features("wdbc", keep="symmetry2", **options)[0] == "symmetry2"


def test_final_model_is_not_fitted_on_cohort():
    frame = as_frame(*make_shifted_classes(0, 300, 4, shift=2))
    options = {"classifier": "knn[k=1]", "features": 3, "validate": False}
    flipped = frame[200:].assign(label=1 - frame["label"])
    assert fuzzysel.select(frame[:200], test=flipped, **options).validation["value"][0] < 0.2
