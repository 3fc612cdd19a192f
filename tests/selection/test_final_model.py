"""`FinalModel`, its stored form, and the agreement between a validation cohort and `predict`."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fuzzysel
from fuzzysel.classifiers import KNN, SVM, Logistic
from fuzzysel.classifiers.base import Classifier
from fuzzysel.core.isolation import isolate_user_code
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.selection import refit
from fuzzysel.selection.calibration import Calibration
from fuzzysel.selection.final_model import FinalModel
from fuzzysel.selection.run import FeatureSelectionRun
from fuzzysel.selection.stored_model import StoredModel

OPTIONS = {
    "selector": "all-features",
    "classifier": "logistic",
    "validate": False,
    "nominal": "ward",
    "jobs": 1,
}
STORED_MODEL_PATH = Path(__file__).with_name("model_0_3_0.json")
IDENTITY_CALIBRATION = Calibration(slope=1.0, intercepts=[0.0, 0.0], floor=1e-9)


def make_rows(values):
    return FeatureMatrix(np.array([values], float), np.array([0]))


def make_labeled_data(values, y, rare_classes=()):
    rows = make_rows(values)
    return LabeledData(
        rows.columns, rows.levels, ClassTarget(np.array(y), np.arange(max(y) + 1), rare_classes=rare_classes)
    )


def make_frame(seed, n_rows):
    rng = np.random.default_rng(seed)
    dose = rng.normal(size=n_rows).round(3)
    site = rng.choice(["north", "south", "west"], n_rows)
    ward = rng.choice([1, 2, 10], n_rows)
    is_ill = dose + (site == "south") + ward / 10 + rng.normal(size=n_rows) > 1
    return pd.DataFrame({"dose": dose, "site": site, "ward": ward, "label": np.where(is_ill, "yes", "no")})


def test_predict_and_predict_proba_share_one_fit():
    fit_sizes = []

    class CountingClassifier(LogisticRegression):
        def fit(self, X, y):
            fit_sizes.append(len(X))
            return super().fit(X, y)

    model = FinalModel(
        Classifier.adapt_object(CountingClassifier()), PreprocessingConfig(), 2, IDENTITY_CALIBRATION
    )
    model.fit(make_labeled_data([0, 1, 8, 9], [0, 0, 1, 1]))
    rows = make_rows([0, 9])
    assert model.predict(rows).tolist() == [0, 1]
    assert model.predict_proba(rows) == pytest.approx(model.predict_scores(rows), abs=1e-6)
    assert fit_sizes == [4]


def test_second_fit_invalidates_memoized_predictions():
    model = FinalModel(KNN(k=1), PreprocessingConfig(), n_classes=2)
    rows = make_rows([0, 9])
    assert model.fit(make_labeled_data([0, 9], [0, 1])).predict(rows).tolist() == [0, 1]
    assert model.fit(make_labeled_data([0, 9], [1, 0])).predict(rows).tolist() == [1, 0]


def test_rare_class_counts_in_priors_but_is_never_predicted():
    train = make_labeled_data([5, 0, 1, 8, 9], [0, 1, 1, 2, 2], rare_classes=(0,))
    model = FinalModel(KNN(k=1), PreprocessingConfig(), n_classes=3).fit(train)
    rows = make_rows([5])
    assert model.predict(rows).tolist() == [2]
    assert model.predict_scores(rows)[0] == pytest.approx([0, 0, 1])
    assert model.predict_proba(rows)[0] == pytest.approx([0.2, 0.4, 0.4])


@pytest.mark.slow
def test_user_classifier_runs_in_another_process():
    parent_pid = os.getpid()

    class ProcessDetector(LogisticRegression):
        def predict(self, X):
            return np.full(len(X), int(os.getpid() != parent_pid))

    model = FinalModel(Classifier.adapt_object(ProcessDetector()), PreprocessingConfig(), n_classes=2)
    model.fit(make_labeled_data([0, 1, 8, 9], [0, 0, 1, 1]))
    assert model.predict(make_rows([9])).tolist() == [0]
    with isolate_user_code():
        assert model.predict(make_rows([0])).tolist() == [1]


def test_model_stored_by_release_0_3_0_predicts_the_same(tmp_path):
    fuzzysel.select(make_frame(0, 100), out=tmp_path, report="views", **OPTIONS)
    STORED_MODEL_PATH.copy(tmp_path / "model.json")
    new_rows = pd.DataFrame({"dose": [-1, None, 1.5], "site": ["south", "north", "west"]})
    predictions = fuzzysel.predict(tmp_path, new_rows)
    assert predictions["predicted"].tolist() == ["no", "yes", "yes"]  # from release 0.3.0, as are these
    assert predictions["probability"].tolist() == pytest.approx([0.185382, 0.505754, 0.912623], abs=1e-5)


@pytest.mark.parametrize("classifier", [SVM(), SVM(kernel="rbf"), Logistic()], ids=repr)
def test_final_model_uses_the_solver_of_fit(classifier):
    rng = np.random.default_rng(0)
    values = rng.normal(size=90)
    train = make_labeled_data(values, np.digitize(values + rng.normal(size=90), [-0.5, 0.5]))
    rows = make_rows([-1.0, 0.2, 2.0])
    expected = classifier.fit_predictor(train, np.array([0]))(rows, True).scores
    model = FinalModel(classifier, PreprocessingConfig(), n_classes=3).fit(train)
    np.testing.assert_array_equal(model.predict_scores(rows), expected)


def test_stored_model_keeps_the_format_of_release_0_3_0():
    content = STORED_MODEL_PATH.read_bytes()
    added_fields = {
        "format": True,
        "prepare": {"row_order", "clinical_labels"},
        "reading": {"task", "drop_class", "encoding"},
    }
    rewritten = StoredModel.from_json(content, "model.json").model_dump_json(exclude=added_fields)
    assert json.loads(rewritten) == json.loads(content)


@pytest.mark.parametrize("nominal", ["categories", "numbers"])
def test_cohort_and_predict_agree_on_unseen_categories(nominal):
    cohort = make_frame(1, 30).astype({"ward": object})
    cohort.loc[0, "site"] = "park"  # sorts between the training categories
    cohort.loc[1, "ward"] = "icu"
    cohort.loc[2, "ward"] = 7
    results = fuzzysel.select(make_frame(0, 150), test=cohort, prepare={"nominal": nominal}, **OPTIONS)
    expected = fuzzysel.predict(results, cohort)
    assert results.test_predictions["predicted"].tolist() == expected["predicted"].tolist()
    assert results.test_predictions["probability"].tolist() == expected["probability"].tolist()


def test_unseen_numeric_category_keeps_its_value_when_categories_are_numbers():
    results = fuzzysel.select(make_frame(0, 150), prepare={"nominal": "numbers"}, **OPTIONS)
    new_rows = pd.DataFrame({"dose": 0.0, "site": "north", "ward": [2, 7, 10]})
    low, middle, high = fuzzysel.predict(results, new_rows)["probability"]
    assert low < middle < high


def test_cohort_is_scored_when_incomplete_training_rows_are_dropped():
    train = make_frame(0, 150)
    train.loc[:9, "dose"] = np.nan
    results = fuzzysel.select(train, test=make_frame(1, 30), prepare={"gaps": "drop"}, **OPTIONS)
    assert len(results.tables["reduced"]) == 140
    assert len(results.test_predictions) == 30


def test_raw_columns_accept_empty_selection_when_incomplete_rows_are_dropped(tmp_path):
    train = make_frame(0, 150)
    train.loc[:9, "dose"] = np.nan
    train.to_csv(tmp_path / "train.csv", index=False)
    run = FeatureSelectionRun.from_arguments(tmp_path / "train.csv", {"prepare": {"gaps": "drop"}})
    raw_columns = run.plan.dataset_plans[0].data.dataset.raw_columns
    assert raw_columns.take_columns([]).shape == (140, 0)
    assert raw_columns.take_columns([1]).iloc[:, 0].tolist() == train["site"][10:].tolist()


def test_calibration_on_training_scores_supports_a_rare_first_class(monkeypatch):
    monkeypatch.setattr(refit, "make_inner_splits", lambda data, n_folds: [])
    train = make_frame(0, 150)
    train.loc[0, "label"] = "maybe"
    results = fuzzysel.select(train, **OPTIONS)
    mean_probability = fuzzysel.predict(results, train)["probability"].mean()
    assert mean_probability == pytest.approx((train["label"] == "yes").mean(), abs=0.02)
