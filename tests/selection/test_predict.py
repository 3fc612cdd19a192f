"""The final model: `predict`, calibration and effects."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import ClassTarget
from fuzzysel.preprocessing.robust import RobustPreprocessor
from fuzzysel.selection.calibration import Calibration, cross_calibrate_scores
from tests.conftest import PROJECT_ROOT
from tests.notes import has_note

FAST_OPTIONS = {
    "folds": 4,
    "repeats": 1,
    "sizes": [],
    "jobs": 1,
    "selector": "all-features",
    "report": "views",
}


def make_patients(seed, n_rows):
    """Return a frame in which about 7% are ill, and each row's true probability.

    The log odds rise by 1 per unit of `dose` and at the site `south`, and fall by 0.05 per year of `age`.
    """
    rng = np.random.default_rng(seed)
    dose = rng.normal(size=n_rows).round(3)
    age = rng.normal(50, 10, n_rows).round(1)
    site = rng.choice(["north", "south", "west"], n_rows, p=[0.5, 0.3, 0.2])
    risk = expit(-3.6 + dose - (age - 50) / 20 + (site == "south"))
    columns = {
        "patient_id": [f"p{seed}-{index}" for index in range(n_rows)],
        "daily dose": dose,
        "age": age,
        "site": site,
    }
    return pd.DataFrame(columns | {"ill": np.where(rng.random(n_rows) < risk, "yes", "no")}), risk


@pytest.fixture(scope="module")
def logistic_results():
    return fuzzysel.select(make_patients(0, 6000)[0], target="ill", classifier="logistic", **FAST_OPTIONS)


def test_probabilities_are_calibrated_to_true_prevalence(logistic_results):
    held_out = logistic_results.predictions
    new_rows, risk = make_patients(1, 2000)
    assert held_out.positive_score.mean() > 0.3
    assert held_out.probability.mean() == pytest.approx((held_out.ill == "yes").mean(), abs=0.003)
    assert abs(fuzzysel.predict(logistic_results, new_rows).probability - risk).mean() < 0.01
    assert abs(logistic_results.calibration.probability - logistic_results.calibration.observed).max() < 0.03
    area = np.trapezoid(logistic_results.roc.true_positive_rate, logistic_results.roc.false_positive_rate)
    assert area == pytest.approx(logistic_results.summary.query("metric == 'auc'")["mean"].item(), abs=0.01)


def test_odds_ratios_recover_generating_coefficients(logistic_results):
    effects = logistic_results.effects.set_index("feature")
    assert effects.direction[["daily dose", "age"]].tolist() == ["up", "down"]
    slopes = np.log(effects.odds_ratio_per_unit[["daily dose", "age"]])
    assert slopes.tolist() == pytest.approx([1, -0.05], rel=0.2)
    sites = effects.loc["site"].set_index("to_value")
    assert set(sites.from_value) == {"north"}
    assert np.log(sites.odds_ratio[["south", "west"]]).tolist() == pytest.approx([1, 0], abs=0.25)


def test_odds_ratios_match_fitted_model_regardless_of_calibration():
    rows = make_patients(2, 250)[0][["daily dose", "age", "ill"]]
    X = rows[["daily dose", "age"]]
    reference = LogisticRegression(class_weight="balanced").fit((X - X.mean()) / X.std(ddof=0), rows.ill)
    expected_slopes = (reference.coef_[0] / X.std()).tolist()
    for seed in (0, 1):
        effects = fuzzysel.select(
            rows, target="ill", classifier="logistic", seed=seed, **FAST_OPTIONS
        ).effects
        assert np.log(effects.odds_ratio_per_unit).tolist() == pytest.approx(expected_slopes, rel=0.01)
        assert np.sign(effects.change).tolist() == [1, -1]


def test_informative_missing_values_give_observed_values_no_slope():
    rng = np.random.default_rng(0)
    is_missing = rng.random(2000) < 0.15
    ward = rng.choice(["a", "b", "c"], 2000)
    rows = pd.DataFrame({"income": np.where(is_missing, np.nan, rng.normal(50, 10, 2000)), "ward": ward})
    rows["label"] = np.where(rng.random(2000) < 0.1 + 0.3 * is_missing + 0.1 * (ward == "b"), "yes", "no")
    results = fuzzysel.select(rows, classifier="logistic", validate=False, **FAST_OPTIONS)
    observed_effect, missing_effect = results.effects.query("feature == 'income'").itertuples()
    assert observed_effect.direction == "unclear"
    assert np.isnan(observed_effect.odds_ratio)
    assert (missing_effect.from_value, missing_effect.to_value) == ("known", "missing")
    assert missing_effect.change == pytest.approx(0.3, abs=0.05)
    assert results.tables["relevance"].direction.tolist() == [
        "missing more often in yes",
        "b more often in yes",
    ]
    new_rows = pd.DataFrame({"income": [37, 63, None], "ward": "a"})
    low, high, missing = fuzzysel.predict(results, new_rows).probability
    assert low == pytest.approx(high, abs=0.025)
    assert missing == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize("relation", ["quadratic", "interaction"])
def test_fill_value_stays_near_range_for_nonlinear_or_interacting_feature(relation):
    X = np.random.default_rng(0).normal(size=(3, 600))
    is_missing = X[2] > 1
    is_positive = X[0] ** 2 > 0.45 if relation == "quadratic" else X[0] * X[1] > 0
    y = (is_positive | is_missing).astype(int)
    X[0, is_missing] = np.nan
    data = LabeledData(X[:2], np.zeros(2, int), ClassTarget(y, np.arange(2)))
    fill_value = RobustPreprocessor.fit(data).fillers[0]
    low = np.nanmin(X[0])
    high = np.nanmax(X[0])
    assert max(fill_value - high, low - fill_value) == pytest.approx((high - low) / 2)


def test_effects_of_xor_features_are_mixed():
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = X[:, 0] * X[:, 1] > 0
    effects = fuzzysel.select(X, y, classifier="boosting", validate=False, **FAST_OPTIONS).effects
    assert effects.direction.tolist() == ["mixed", "mixed"]
    assert effects.change.isna().all()


def test_effects_report_turning_point():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = abs(X[:, 0]) < 0.5
    results = fuzzysel.select(X, y, allow="0", classifier="boosting", validate=False, **FAST_OPTIONS)
    assert results.effects.direction.tolist() == ["up", "down", "none"]
    assert float(results.effects.to_value[0]) == pytest.approx(0, abs=0.6)
    assert results.effects.odds_ratio.isna().all()
    assert fuzzysel.predict(results, [[0, 0], [2, 0]]).predicted.tolist() == [True, False]


@pytest.mark.parametrize(
    "classifier",
    ["auto", "svm", "boosting", RidgeClassifier(alpha=2), {"name": "knn", "tune": {"k": [1, 9]}}],
)
@pytest.mark.slow
def test_predict_from_moved_directory_matches_cohort_predictions(classifier, tmp_path):
    rows, _ = make_patients(0, 500)
    rows.loc[rows["daily dose"] > 1, "ill"] = "yes"
    rows.loc[::9, "age"] = -1
    rows.loc[[3, 460], "daily dose"] = 80
    rows.loc[::31, "site"] = None
    rows.loc[455, "site"] = "east"
    train_path = tmp_path / "train.csv"
    rows[:450].to_csv(train_path, index=False)
    results = fuzzysel.select(
        train_path,
        target="ill",
        test=rows[450:],
        missing="-1",
        classifier=classifier,
        out=tmp_path / "a",
        **FAST_OPTIONS,
    )
    train_path.unlink()
    moved_directory = (tmp_path / "a").rename(tmp_path / "b")
    shutil.rmtree(moved_directory / ".fuzzysel-cache")
    new_rows = rows[450:][["site", "age", "patient_id", "daily dose"]].rename(columns=str.upper)
    new_rows.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    cli.main(
        ["predict", str(moved_directory), str(tmp_path / "new.csv"), "--to", str(tmp_path / "p.csv")],
        standalone_mode=False,
    )
    predicted = pd.read_csv(tmp_path / "p.csv")
    assert predicted.columns.tolist() == ["patient_id", "predicted", "probability", "probability_class"]
    pd.testing.assert_frame_equal(predicted, results.test_predictions[predicted.columns], check_dtype=False)
    single_row = fuzzysel.predict(moved_directory, new_rows.iloc[[10]])
    assert single_row.probability[460] == pytest.approx(predicted.probability[10])


@pytest.mark.parametrize(
    ("keep", "text"),
    [
        (["daily dose"], "daily dose\n-2\n\n3.5\n\n"),
        (["daily dose", "age"], "age,daily dose\n50,-2\n,\n\n50,3.5\n"),
    ],
)
def test_predict_returns_row_for_each_all_missing_row(keep, text, tmp_path):
    results = fuzzysel.select(
        make_patients(0, 600)[0][[*keep, "ill"]], target="ill", validate=False, **FAST_OPTIONS
    )
    (tmp_path / "new.csv").write_text(text)
    low, middle, high = fuzzysel.predict(results, tmp_path / "new.csv").probability
    assert low < middle < 0.1 < high


def test_predict_supports_headerless_training_file(tmp_path):
    rows = make_patients(0, 400)[0][["daily dose", "age", "ill"]]
    rows.to_csv(tmp_path / "train.csv", header=False, index=False)
    results = fuzzysel.select(tmp_path / "train.csv", target="last", validate=False, **FAST_OPTIONS)
    rows[["age", "daily dose"]].to_csv(tmp_path / "named.csv", header=["2", "1"], index=False)
    headerless = fuzzysel.predict(results, tmp_path / "train.csv")
    named = fuzzysel.predict(results, tmp_path / "named.csv")
    pd.testing.assert_frame_equal(headerless, named)
    assert len(headerless) == 400


def test_multiclass_probability_is_that_of_predicted_class():
    results = fuzzysel.select("iris", **FAST_OPTIONS)
    held_out = results.predictions
    accuracy = (held_out["class"] == held_out.predicted).mean()
    assert held_out.probability.mean() == pytest.approx(accuracy, abs=0.05)
    assert results.record["select"]["model"].startswith("logistic")
    assert results.by_class.query("feature == 'petal length'").p50.tolist() == [1.5, 4.35, 5.55]


def test_calibration_never_sharpens_optimistic_scores():
    scores = np.tile([[0.6, 0.4], [0.4, 0.6]], (50, 1))
    y_true = np.arange(100) % 2
    assert Calibration.fit(scores, y_true).transform(scores).max() == pytest.approx(0.9, abs=0.09)
    constrained = Calibration.fit(scores, y_true, optimistic_bias=True)
    assert constrained.transform(scores).max() == pytest.approx(0.6, abs=1e-3)


def test_zero_probabilities_do_not_flatten_multiclass_calibration():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(2000, 6))
    y_true = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    scores = softmax(logits, axis=1)
    scores[:500] = np.where(scores[:500] < 0.1, 1e-300, scores[:500])  # as from splits that chose k-NN
    confidences = Calibration.fit(scores, y_true).transform(scores).max(axis=1)
    is_correct = scores.argmax(axis=1) == y_true
    assert abs(confidences - scores.max(axis=1))[500:].mean() < 0.04
    for rows in (confidences < np.median(confidences), confidences >= np.median(confidences)):
        assert confidences[rows].mean() == pytest.approx(is_correct[rows].mean(), abs=0.03)


def test_cross_calibration_excludes_splits_without_features():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=3000)
    risk = expit(margins - 2.5)
    y_true = (rng.random(3000) < risk).astype(int)
    split_indices = np.arange(3000) % 10
    has_features = split_indices < 6
    scores = expit(np.where(has_features, margins - 2.5, 0)[:, None] * [-1, 1])
    probabilities = cross_calibrate_scores(scores, y_true, split_indices, has_features)[:, 1]
    assert abs(probabilities - risk)[has_features].mean() < 0.02
    assert probabilities[~has_features] == pytest.approx(y_true.mean(), abs=0.01)


def test_calibration_uses_inner_splits_when_most_splits_select_nothing():
    rng = np.random.default_rng(22)
    X = rng.normal(size=(350, 10))
    y = rng.random(350) < expit(-2.5 + 0.6 * X[:, 0])
    options = {"metric": "accuracy", "jobs": 1, "repeats": 1}
    results = fuzzysel.select(X, y, validate=True, **options)
    unvalidated = fuzzysel.select(X, y, validate=False, **options)
    assert (results.scores.query("selector == 'auto'").n_features == 0).mean() >= 0.5
    assert json.loads(results.model)["calibration"] == json.loads(unvalidated.model)["calibration"]


def test_training_decimal_mark_resolves_ambiguous_number(tmp_path):
    rows, _ = make_patients(0, 400)
    train_path = tmp_path / "train.tsv"
    new_path = tmp_path / "new.csv"
    pay = (3000 + 700 * rows["daily dose"]).map("{:,.0f}".format)
    rows[["age", "ill"]].assign(pay=pay).to_csv(train_path, sep="\t", index=False)
    results = fuzzysel.select(train_path, target="ill", validate=False, **FAST_OPTIONS)
    expected = fuzzysel.predict(results, pd.DataFrame({"pay": [3100], "age": 50})).probability[0]
    for text in ("pay\tage\n3,100\t50\n", "pay;age\n3.100;50,0\n"):
        new_path.write_text(text)
        assert fuzzysel.predict(results, new_path).probability[0] == pytest.approx(expected)
    new_path.write_text("pay;age;ill\n3,100;50;no\n")
    with pytest.raises(fuzzysel.InputError, match="'3,100' in line 2 could set off"):
        fuzzysel.predict(results, new_path)
    with pytest.raises(fuzzysel.InputError, match="'3,100' in line 2 could set off"):
        fuzzysel.select(train_path, target="ill", test=new_path, validate=False, **FAST_OPTIONS)
    assert fuzzysel.predict(results, new_path, decimal="point").probability[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [("age", np.nan, "is empty"), ("site", None, "is empty"), ("site", 0, "only '0'")],
)
def test_uninformative_column_is_rejected_unless_rows_are_few(logistic_results, column, cell, cause):
    new_rows = make_patients(1, 10)[0].assign(**{column: cell})
    with pytest.raises(fuzzysel.InputError, match=cause):
        fuzzysel.predict(logistic_results, new_rows)
    assert len(fuzzysel.predict(logistic_results, new_rows[:9])) == 9
    assert len(fuzzysel.predict(logistic_results, new_rows, allow=column)) == 10


def test_predict_notes_outliers_and_unseen_missing_values(logistic_results, caplog):
    fuzzysel.predict(logistic_results, make_patients(1, 2)[0].assign(age=[50, 700], site=[None, "west"]))
    outliers, missing = (record.args[0] for record in caplog.records)
    assert has_note([outliers], "new_rows_outliers", column="age", values=(700,), n_rows=1)
    assert missing == Note("unseen_missing_values", column="site", n_rows=1)


def test_predict_rejects_invalid_rows_results_and_output_path(logistic_results, tmp_path):
    new_rows = make_patients(1, 5)[0]
    for rows, cause in [
        (new_rows.drop(columns="age"), "lacks 'age'"),
        (new_rows.assign(age="old"), "'old' in row 1"),
    ]:
        with pytest.raises(fuzzysel.InputError, match=cause):
            fuzzysel.predict(logistic_results, rows)
    for kind, cause in [("select", r"before 0\.3\.0"), ("compare", "not from `select`")]:
        with pytest.raises(fuzzysel.InputError, match=cause):
            fuzzysel.predict(PROJECT_ROOT / "tests/results/format1" / kind, new_rows)
    noise = fuzzysel.select(np.random.default_rng(1).normal(size=(60, 3)), np.arange(60) % 2, validate=False)
    with pytest.raises(fuzzysel.InputError, match="no feature was kept"):
        fuzzysel.predict(noise, new_rows)
    fuzzysel.select("iris", validate=False, out=tmp_path, **FAST_OPTIONS)
    reduced = str(tmp_path / "reduced.csv")
    with pytest.raises(fuzzysel.InputError, match="another --to"):
        cli.main(
            ["predict", str(tmp_path), reduced, "--to", str(tmp_path / "selected.csv")], standalone_mode=False
        )
    (tmp_path / "model.json").write_text(json.dumps({"classifier": 1}))
    with pytest.raises(fuzzysel.InputError, match="damaged"):
        fuzzysel.predict(tmp_path, reduced)
