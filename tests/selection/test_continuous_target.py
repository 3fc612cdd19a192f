"""`select` and `predict` for a continuous target."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import fuzzysel
from fuzzysel.cli.predict import predict as predict_command
from fuzzysel.core.errors import InputError
from fuzzysel.regressors import KNNRegressor
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.sections import build_report
from fuzzysel.reports.text.methods import MethodsSection
from fuzzysel.selection.conformal import ConformalInterval
from fuzzysel.selection.run import FeatureSelectionRun

OPTIONS = {"selector": "least-squares", "features": 3, "regressor": "ridge", "jobs": 1}
FEW_SPLITS = {"folds": 5, "repeats": 1}
CLASSIFICATION_WORDS = re.compile(r"\bclass(?:es|ifier)?\b|accura|probabilit|majority", re.IGNORECASE)


def make_frame(seed, n_rows, n_noise_features=3):
    """Generate a target of 20 per unit of size, -15 per unit of age and 30 in the south, with noise of 10."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_noise_features))).add_prefix("noise")
    frame["size"] = rng.normal(size=n_rows)
    frame["age"] = rng.normal(size=n_rows)
    frame["site"] = rng.choice(["north", "south"], n_rows, p=[0.6, 0.4])
    signal = 20 * frame["size"] - 15 * frame["age"] + 30 * (frame["site"] == "south")
    return frame.assign(target=500 + signal + 10 * rng.normal(size=n_rows))


def get_answer(results):
    return [paragraph.text for paragraph in build_report(results).build_opening_paragraphs()]


@pytest.fixture(scope="module")
def cohort():
    return make_frame(1, 400)


@pytest.fixture(scope="module")
def results(tmp_path_factory, cohort):
    directory = tmp_path_factory.mktemp("regression")
    return fuzzysel.select(make_frame(0, 200), test=cohort, out=directory / "prices", **OPTIONS | FEW_SPLITS)


def test_effects_are_in_target_units(results):
    effects = results.effects.set_index("feature")
    assert effects["direction"].to_dict() == {"size": "up", "age": "down", "site": "up"}
    assert effects.loc[["size", "age"], "change_per_unit"].tolist() == pytest.approx([20, -15], abs=2)
    assert effects.loc["site", "change"] == pytest.approx(30, abs=4)
    pd.testing.assert_frame_equal(fuzzysel.Results.read(results.folder).effects, results.effects)


def test_relevance_states_direction_of_target(results):
    directions = results.relevance.set_index("feature")["direction"]
    assert directions[["size", "age"]].tolist() == ["target rises", "target falls"]
    assert directions["site"] in ("target higher for south", "target lower for north")


def test_held_out_predictions_reproduce_estimate(results):
    predictions = results.predictions
    observed = predictions["target"].astype(float)
    expected = results.summary.query("selector == 'least-squares' and metric == 'r2'")["mean"].item()
    assert r2_score(observed, predictions["predicted"]) == pytest.approx(expected)
    assert predictions["residual"].tolist() == pytest.approx((observed - predictions["predicted"]).tolist())


def test_cohort_agrees_with_predict(results, cohort):
    predictions = fuzzysel.predict(results.folder, cohort)
    assert predictions.columns.tolist() == ["predicted", "lower", "upper"]
    pd.testing.assert_frame_equal(results.test_predictions[predictions.columns], predictions)
    coverage = cohort["target"].between(predictions["lower"], predictions["upper"]).mean()
    assert results.record["select"]["test_coverage"] == coverage
    assert coverage == pytest.approx(0.9, abs=0.06)
    score = results.validation.set_index("metric").loc["r2"]
    assert score["value"] == pytest.approx(r2_score(cohort["target"], predictions["predicted"]))
    assert score["value"] - 0.05 < score["ci_low"] < score["value"] < score["ci_high"]


def test_page_has_no_classification_terms_and_is_regenerated(results):
    path = results.folder / "report.html"
    page = path.read_text("utf-8")
    text = re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    assert get_answer(results)[-1].startswith("The task is regression: target")
    assert "conformal prediction interval" in text
    assert "Cross-validated predictions for the training table" in text
    assert CLASSIFICATION_WORDS.findall(text.replace("treats each value as a class", "")) == []  # of --task
    path.unlink()
    fuzzysel.report(results.folder)
    assert path.read_text("utf-8") == page


def test_predict_command_replaces_its_own_output(results, cohort, tmp_path):
    cohort[:5].to_csv(tmp_path / "new.csv", index=False)
    arguments = [str(results.folder), str(tmp_path / "new.csv"), "--to", str(tmp_path / "out.csv")]
    for _ in range(2):
        CliRunner().invoke(predict_command, arguments, catch_exceptions=False)
    assert pd.read_csv(tmp_path / "out.csv").shape == (5, 3)


def test_stored_config_reproduces_selection(tmp_path):
    make_frame(0, 60).to_csv(tmp_path / "prices.csv", index=False)
    options = OPTIONS | FEW_SPLITS | {"out": tmp_path / "out", "report": "views"}
    results = fuzzysel.select(tmp_path / "prices.csv", **options)
    rerun = fuzzysel.run(tmp_path / "out" / "config.yaml", jobs=1)
    pd.testing.assert_frame_equal(rerun.summary, results.summary)
    assert rerun.record["select"]["interval"] == results.record["select"]["interval"]


def test_no_signal_keeps_no_feature():
    frame = make_frame(2, 60).assign(target=np.random.default_rng(3).normal(size=60))
    results = fuzzysel.select(frame, test=make_frame(4, 20), metric="spearman", **OPTIONS | FEW_SPLITS)
    assert results.selected.empty
    assert "No signal was found" in get_answer(results)[0]
    assert results.test_predictions["predicted"].tolist() == pytest.approx([frame["target"].mean()] * 20)
    with pytest.raises(InputError, match="no feature was kept"):
        fuzzysel.predict(results, frame)


def test_tolerance_is_in_points_of_r2_under_any_metric():
    options = {"selector": "f-test", "regressor": "ridge", "tolerance": 2, "validate": False, "jobs": 1}
    frame = make_frame(0, 80)
    records = [fuzzysel.select(frame, metric=metric, **options).record["select"] for metric in ("r2", "rmse")]
    assert records[0]["curve"] == records[1]["curve"]
    assert records[0]["sizes_by_tolerance"] == records[1]["sizes_by_tolerance"]


def test_interval_without_validation_includes_selection():
    """Residuals on the final list would be far too small, since it is mostly noise that fits the training rows."""
    options = OPTIONS | {"features": 15, "validate": False, "regressor": LinearRegression()}
    results = fuzzysel.select(make_frame(0, 50, n_noise_features=200), **options)
    new_rows = make_frame(1, 300, n_noise_features=200)
    predictions = fuzzysel.predict(results, new_rows)
    assert new_rows["target"].between(predictions["lower"], predictions["upper"]).mean() > 0.8


def test_default_regressor_tolerates_outlying_feature_value():
    frame = make_frame(0, 80)
    frame.loc[0, "size"] = -412.7
    options = OPTIONS | FEW_SPLITS | {"selector": "all-features", "features": None, "regressor": None}
    results = fuzzysel.select(frame, **options)
    assert results.summary.query("metric == 'r2'")["mean"].item() == pytest.approx(0.44, abs=0.05)

    results = fuzzysel.select(frame[1:], **options)
    lower_limit = 2 * frame["target"][1:].min() - frame["target"][1:].max()
    assert fuzzysel.predict(results, frame[:1])["predicted"].item() == pytest.approx(lower_limit, abs=50)


def test_fdr_selects_informative_features():
    results = fuzzysel.select(make_frame(0, 200), fdr=0.001, regressor="ridge", jobs=1, **FEW_SPLITS)
    assert set(results.selected["feature"]) == {"size", "age", "site"}
    assert "significantly associated with the target" in get_answer(results)[0]


def test_too_few_rows_give_empty_bounds(caplog):
    frame = make_frame(0, 8)[["size", "age", "target"]]
    results = fuzzysel.select(frame, task="regression", significance_level=0.99, **OPTIONS | {"features": 1})
    predictions = fuzzysel.predict(results, frame)
    assert predictions["predicted"].notna().all()
    assert predictions[["lower", "upper"]].isna().all(axis=None)
    assert "no prediction interval" in caplog.text


@pytest.mark.parametrize(("n_groups", "group_size"), [(15, 1), (100, 1), (20, 5)])
def test_conformal_coverage_with_heavy_tails_and_groups(n_groups, group_size):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(n_groups), group_size)
    new_errors = abs(rng.standard_t(2, 5000) + 0.3 * rng.normal(size=5000))
    coverages = []
    for _ in range(400):
        residuals = rng.standard_t(2, n_groups)[groups] + 0.3 * rng.normal(size=len(groups))
        interval = ConformalInterval.fit(residuals, np.arange(len(groups)), groups)
        coverages.append((new_errors <= interval.half_width).mean())
    assert 0.88 <= np.mean(coverages) <= 0.92


def test_repeats_do_not_count_as_independent_residuals():
    assert ConformalInterval.fit(np.arange(24.0), np.tile(np.arange(8), 3)) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"positive": "1"}, "positive='1' names a class"),
        ({"classifier": "logistic"}, "classifier=logistic is for classification.* give --regressor with"),
        ({"metric": "auc"}, "metric auc does not support regression"),
        ({"selector": "auto[classifier=lda]"}, "set `regressor`"),
        ({"regressors": "ridge"}, "takes one `regressor`"),
    ],
)
def test_unsuitable_option_is_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        FeatureSelectionRun.from_arguments(make_frame(0, 40), arguments)


def test_regressor_is_refused_for_classes():
    with pytest.raises(InputError, match="regressor=ridge is for regression"):
        FeatureSelectionRun.from_arguments("iris", {"regressor": "ridge"})


def test_components_list_regressor_parameter_of_auto():
    results = fuzzysel.select(make_frame(0, 40), regressor="ridge", features=2, folds=2, repeats=1, jobs=1)
    params = results.components.query("kind == 'selector' and name == 'auto'").set_index("parameter")["value"]
    assert params["regressor"] == "none"
    assert "classifier" not in params
    assert "regressor = ridge" in " ".join(MethodsSection(RunResults(results)).paragraphs)


def test_named_regressor_is_passed_to_auto():
    run = FeatureSelectionRun.from_arguments(make_frame(0, 40), {"regressor": "knn"})
    assert isinstance(run.plan.dataset_plans[0].selector_runs[0].component.selector.regressor, KNNRegressor)


@pytest.mark.slow
def test_named_regressor_determines_list_of_auto():
    frame = make_frame(0, 150)
    frame["target"] += 50 * abs(frame["noise0"])
    lists = {
        regressor: fuzzysel.select(frame, regressor=regressor, features=4, validate=False, jobs=1)
        for regressor in ("ridge", "knn")
    }
    assert "noise0" in lists["knn"].selected["feature"].tolist()
    assert lists["knn"].record["select"]["choice"] != lists["ridge"].record["select"]["choice"]


@pytest.mark.slow
def test_auto_finds_true_features_of_friedman1():
    results = fuzzysel.select("friedman1", validate=False, jobs=1)
    assert set(results.selected["feature"]) == set(results.record["datasets"]["friedman1"]["truth"])
    assert (
        "true_2" in results.effects["feature"][results.effects["feature"].duplicated()].tolist()
    )  # a U shape


def test_dominant_column_is_reported():
    frame = make_frame(0, 150)
    frame["quote"] = frame["target"] + 8 * np.random.default_rng(1).normal(size=150)
    results = fuzzysel.select(frame, keep="noise0", **OPTIONS | FEW_SPLITS | {"features": 4})
    assert results.record["select"]["dominance"]["columns"] == ["quote"]
    assert set(results.selected_without_dominant["feature"]) == {"noise0", "size", "age", "site"}
    assert CLASSIFICATION_WORDS.findall(" ".join(get_answer(results))) == []
