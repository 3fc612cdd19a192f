"""That the outputs of `select` and `predict` refer to the right rows, classes and values."""

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.core.tables import escape_formula, unescape_formula
from fuzzysel.core.targets import infer_positive_class
from fuzzysel.datasets import validate_dataset
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.views.final_model import build_effects_table
from tests.generated import as_frame, make_shifted_classes

OPTIONS = {"selector": "all-features", "classifier": "logistic", "jobs": 1, "report": "views"}


def make_frame(labels=("no", "yes"), seed=0):
    X, y = make_shifted_classes(seed, 80, 2, n_informative=2, shift=1.5)
    return as_frame(X.round(3), np.array(labels)[y])


def test_select_aligns_y_by_index():
    frame = make_frame()
    shuffled_y = frame["label"].sample(frac=1, random_state=0)
    results = fuzzysel.select(frame[["x0", "x1"]], shuffled_y, validate=False, **OPTIONS)
    assert results.tables["reduced"]["label"].tolist() == frame["label"].tolist()


def test_dataset_aligns_groups_by_index():
    frame = make_frame().assign(subject=np.arange(80) // 2).set_axis([f"r{index}" for index in range(80)])
    shuffled = frame.sample(frac=1, random_state=0)
    dataset = validate_dataset(
        fuzzysel.Dataset("d", frame[["x0", "x1"]], shuffled["label"], shuffled["subject"])
    )
    assert dataset.y.tolist() == frame["label"].tolist()
    assert pd.factorize(dataset.groups)[0].tolist() == frame["subject"].tolist()


@pytest.mark.parametrize("y_index", [range(80), range(500, 580)])
def test_default_or_disjoint_index_is_paired_by_position(y_index):
    frame = make_frame().set_axis(range(10, 90))
    dataset = validate_dataset(fuzzysel.Dataset("d", frame[["x0", "x1"]], frame["label"].set_axis(y_index)))
    assert dataset.y.tolist() == frame["label"].tolist()


@pytest.mark.parametrize(
    ("X_index", "y_index", "message"),
    [
        (range(10, 90), range(11, 91), "unmatched label 10"),
        (np.arange(80) // 2, np.arange(80) % 40, "duplicate labels"),
    ],
)
def test_ambiguous_index_is_refused(X_index, y_index, message):
    frame = make_frame()
    with pytest.raises(fuzzysel.InputError, match=message):
        fuzzysel.select(frame[["x0", "x1"]].set_axis(X_index), frame["label"].set_axis(y_index))


def test_row_is_the_number_in_the_file(tmp_path):
    train = make_frame()
    train.loc[[2, 9], "label"] = None
    cohort = make_frame(seed=1)
    cohort.loc[4, "label"] = None
    splits_path = tmp_path / "splits.csv"
    results = fuzzysel.select(train, test=cohort, folds=2, repeats=1, save_splits=splits_path, **OPTIONS)
    assert set(results.predictions["row"]) == set(pd.read_csv(splits_path)["row"])
    for predictions, frame in [(results.predictions, train), (results.test_predictions, cohort)]:
        assert predictions["row"].tolist() == (frame.dropna().index + 1).tolist()
        assert set(predictions["probability_class"]) == {"yes"}


def test_probability_class_names_the_positive_class():
    frame = make_frame(("benign", "malignant"))
    results = fuzzysel.select(frame, positive="benign", validate=False, **OPTIONS)
    predictions = fuzzysel.predict(results, frame)
    assert set(predictions["probability_class"]) == {"benign"}
    assert predictions["probability"][frame["label"] == "benign"].mean() > 0.6


def test_probability_class_is_the_predicted_one_of_three():
    results = fuzzysel.select("iris", validate=False, **OPTIONS)
    predictions = fuzzysel.predict(results, fuzzysel.load_dataset("iris").X)
    assert predictions["probability_class"].nunique() == 3
    assert predictions["probability_class"].equals(predictions["predicted"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "expected_cells"), [(("-ve", "+ve"), {"-ve", "+ve"}), (("a", "=1+1"), {"a", "'=1+1"})]
)
def test_only_formulas_are_escaped_and_announced(labels, expected_cells, tmp_path, caplog):
    frame = make_frame(labels)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    has_formula = expected_cells != set(labels)
    fuzzysel.select(tmp_path / "rows.csv", out=tmp_path / "model", validate=False, **OPTIONS)
    assert ("apostrophe" in caplog.text) == has_formula
    assert set(fuzzysel.predict(tmp_path / "model", frame)["predicted"]) == set(labels)

    caplog.clear()
    model_path, input_path, output_path = (str(tmp_path / name) for name in ("model", "rows.csv", "out.csv"))
    cli.main(["predict", model_path, input_path, "--to", output_path], standalone_mode=False)
    assert set(pd.read_csv(output_path)["predicted"]) == expected_cells
    assert ("apostrophe" in caplog.text) == has_formula


@pytest.mark.parametrize("cell", ["=1+1", "@x", "-A1", "+SUM(A1)", "-2+3", "+a|b!c", "+ve\n=1", "'+ve"])
def test_escaping_of_formula_is_reversible(cell):
    assert escape_formula(cell) == f"'{cell}"
    assert unescape_formula(escape_formula(cell)) == cell


@pytest.mark.parametrize(
    ("labels", "expected_index"),
    [
        (["Disease", "Normal"], 0),
        (["AD", "control"], 0),
        (["+ve", "-ve"], 0),
        (["a", "b"], 1),
        (["1", "2"], 1),
    ],
)
def test_positive_class_is_inferred_from_labels_before_sizes(labels, expected_index):
    assert infer_positive_class(labels, np.array([70, 30])) == expected_index


def test_effect_shows_large_code_in_full():
    frame = make_frame().assign(course=np.resize([11124100, 14102100], 80))
    effects = fuzzysel.select(frame, validate=False, **OPTIONS).effects.set_index("feature")
    assert effects.loc["course", ["from_value", "to_value"]].tolist() == ["11124100", "14102100"]


def test_headline_effect_does_not_rest_on_a_rare_category():
    counts = {("normal", 0): 130, ("normal", 1): 50, ("defect", 0): 40, ("defect", 1): 75}
    counts |= {("lost", 1): 2, ("blurred", 1): 8}
    rows = [key for key, count in counts.items() for _ in range(count)]
    frame = pd.DataFrame(rows, columns=["scan", "label"]).sample(frac=1, random_state=0, ignore_index=True)
    frame["x0"] = np.random.default_rng(0).normal(size=len(frame))
    results = fuzzysel.select(frame, validate=False, **OPTIONS)
    effects = results.effects.query("feature == 'scan'").set_index("to_value")
    assert effects.loc["lost", ["direction", "rows"]].tolist() == ["unclear", 2]
    assert effects["change"].idxmax() == "blurred"
    table = build_effects_table(RunResults(results), brief=True)
    assert [row[1].text for row in table.rows if row[0].text == "scan"] == ["normal to defect"]


def test_probabilities_without_validation_are_calibrated_on_wide_data():
    options = OPTIONS | {"selector": "f-test", "features": 15, "validate": False}
    overconfidence = []
    for seed in range(3):
        X, y = make_shifted_classes(seed, 1080, 300, n_informative=3, shift=1.1)
        predictions = fuzzysel.predict(fuzzysel.select(X[:80], y[:80], **options), X[80:])
        probabilities = predictions["probability"]
        confidence = np.maximum(probabilities, 1 - probabilities).mean()
        overconfidence.append(confidence - ((probabilities > 0.5) == y[80:]).mean())
    assert abs(np.mean(overconfidence)) < 0.05


def test_zero_padded_labels_stay_text():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = np.where(X[:, 0] > 0, "01", "02")
    results = fuzzysel.select(X, y, selector="mim", features=1, classifier="lda", validate=False, positive=1)
    predictions = fuzzysel.predict(results, X)
    assert set(predictions["predicted"]) == {"01", "02"}
    assert set(predictions["probability_class"]) == {"01"}
    with pytest.raises(fuzzysel.InputError, match="`predict` takes no 'target'"):
        fuzzysel.predict(results, X, target="label")


@pytest.mark.parametrize(("format_number", "expected"), [(1, "Normal"), (2, "Glaucoma")])
def test_stored_config_keeps_its_positive_class(format_number, expected, tmp_path):
    values = np.random.default_rng(0).normal(size=60)
    frame = pd.DataFrame({"x": values, "label": np.where(values**2 > 1, "Normal", "Glaucoma")})
    frame.to_csv(tmp_path / "eyes.csv", index=False)
    config = {"format": format_number, "datasets": str(tmp_path / "eyes.csv"), "selectors": "mim"}
    results = fuzzysel.run(config, classifiers="lda", metrics="sensitivity", repeats=1, jobs=1)
    notes = results.record["datasets"]["eyes"]["note_records"]["notes"]
    assert {"code": "positive_class", "params": {"label": expected}} in notes
