"""The methods section of `select` states the steps that each option executes, and no others."""

import numpy as np
import pytest

import fuzzysel
from fuzzysel.core.notes import Note
from fuzzysel.core.results import add_notes
from tests.generated import as_frame, make_shifted_classes
from tests.reports.report_text import get_methods_text
from tests.reports.synthetic import make_selection_results

STATEMENTS = {
    "resampling": "The protocol was",
    "nested": "selection was repeated within each training set",
    "no estimate": "No cross-validated estimate",
    "cohort": "validation cohort of 60 rows",
    "size in advance": "was set in advance",
    "size by search": "was chosen by a search over sizes",
    "size by auto": "was chosen by auto, as the smallest within 2 percentage points",
    "size by stopping rule": "stopping rule of",
    "fdr": "q-value of at most 0.1",
    "shared ties": "shared the remaining weight",
    "whole ties": "each had a whole vote",
    "subjects": "(column patient) were kept together",
    "time": "ordered by the column day",
    "conformal": "conformal prediction interval",
    "calibration": "Platt",
    "subsample": "used a random subsample of at most about",
    "dominance": "dominated the other features",
}
DEFAULT_OPTIONS = {"selector": "f-test", "features": 2, "classifier": "lda", "folds": 3, "jobs": 1}
DEFAULT_STATEMENTS = {"resampling", "nested", "size in advance", "calibration"}
NO_VALIDATION = {"validate": False, "folds": None}
NO_VALIDATION_STATEMENTS = {"no estimate", "size in advance", "calibration"}


def make_frame(seed=0, n_rows=120):
    return as_frame(*make_shifted_classes(seed, n_rows, 5, n_informative=3, shift=1.2))


def find_statements(frame, **options):
    text = get_methods_text(fuzzysel.select(frame, **DEFAULT_OPTIONS | options))
    return {name for name, statement in STATEMENTS.items() if statement in text}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, DEFAULT_STATEMENTS),
        (NO_VALIDATION, NO_VALIDATION_STATEMENTS),
        ({"test": make_frame(1, 60)}, DEFAULT_STATEMENTS | {"cohort"}),
        ({"test": make_frame(1, 60), **NO_VALIDATION}, NO_VALIDATION_STATEMENTS | {"cohort"}),
        ({"features": None, **NO_VALIDATION}, {"no estimate", "size by search", "calibration"}),
        ({"classifier": "knn", **NO_VALIDATION}, NO_VALIDATION_STATEMENTS | {"shared ties"}),
        ({"classifier": "knn[ties=all]", **NO_VALIDATION}, NO_VALIDATION_STATEMENTS | {"whole ties"}),
    ],
)
def test_methods_follow_options(options, expected):
    assert find_statements(make_frame(), **options) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"selector": "auto", "tolerance": 2}, {"size by auto"}),
        ({"selector": "auto[max_rows=60]", "tolerance": 2}, {"size by auto", "subsample"}),
        ({"selector": "frfs", "features": "own"}, {"size by stopping rule"}),
        ({"selector": None, "fdr": 0.1}, {"fdr"}),
    ],
)
def test_methods_state_what_determined_size(options, expected):
    statements = find_statements(make_frame(), **{"features": None, **NO_VALIDATION, **options})
    assert statements == {"no estimate", "calibration", *expected}


@pytest.mark.parametrize("validation", [{}, NO_VALIDATION])
@pytest.mark.parametrize(
    ("options", "statement"), [({"group": "patient"}, "subjects"), ({"time": "day"}, "time")]
)
def test_methods_state_row_dependence(options, statement, validation):
    [column] = options.values()
    frame = make_frame().assign(**{column: np.random.default_rng(0).permutation(120) // 3})
    expected = NO_VALIDATION_STATEMENTS if validation else DEFAULT_STATEMENTS
    assert find_statements(frame, **options, **validation) == expected | {statement}


@pytest.mark.slow
def test_methods_state_regression_steps():
    frame = make_frame()
    frame["label"] = frame["x0"] + frame["x1"] + np.random.default_rng(0).normal(size=len(frame))
    statements = find_statements(frame, classifier=None, regressor="knn", **NO_VALIDATION)
    assert statements == {"no estimate", "size in advance", "shared ties", "conformal"}


@pytest.mark.slow
def test_methods_state_dominant_column():
    X, y = make_shifted_classes(0, 400, 5, n_informative=2, shift=0.8)
    frame = as_frame(X, y, marker=3 * y + np.random.default_rng(1).normal(size=400))
    assert find_statements(frame, **NO_VALIDATION) == NO_VALIDATION_STATEMENTS | {"dominance"}


def test_methods_state_subsampling_of_large_table(monkeypatch):
    monkeypatch.setattr("fuzzysel.engine.large_data_defaults._MIN_SUBSAMPLE_ROWS", 50)
    monkeypatch.setattr("fuzzysel.engine.large_data_defaults._PREDICTION_BUDGET", 1)
    options = {"classifier": "knn", **NO_VALIDATION}
    assert "subsample" in find_statements(make_frame(), **options)
    assert "subsample" not in find_statements(make_frame(), all_rows=True, **options)


@pytest.mark.parametrize(
    ("features", "is_reduct", "expected"),
    [
        (5, True, "was set in advance"),
        ("17%", False, "was set in advance"),
        (8, True, "was determined by the stopping rule of auto, below the requested 8"),
        (2, False, "differed from the requested 2"),
        (None, True, "was determined by the stopping rule of auto, or by the limit on the size"),
    ],
)
def test_size_is_set_in_advance_only_if_list_has_requested_size(features, is_reduct, expected):
    results = make_selection_results()
    results.config["features"] = features
    results.record["select"]["curve"] = {}
    results.record["reducts"] = ["auto"] if is_reduct else []
    assert f"The size of the list, 5, {expected}." in get_methods_text(results)


@pytest.mark.parametrize("size", [2, 0.5])
def test_size_parameter_of_selector_is_set_in_advance(size):
    options = {"selector": f"f-test[n_features_to_select={size}]", "features": None, **NO_VALIDATION}
    assert find_statements(make_frame(), **options) == NO_VALIDATION_STATEMENTS


def test_methods_state_that_curve_of_auto_is_rescaled_loss():
    assert "held-out loss that was rescaled" in get_methods_text(make_selection_results())


def test_methods_claim_no_q_values_without_test():
    results = make_selection_results(signal=False)
    results.record["select"] |= {"fdr": 0.1, "signal_p": None}
    assert "to compute q-values. No feature was selected." in get_methods_text(results)


def test_methods_state_subjects_that_duplicates_merged():
    results = make_selection_results()
    dataset_record = results.record["datasets"]["wdbc"]
    dataset_record["groups"] = 30
    add_notes(
        dataset_record, [Note("duplicate_rows_merge_groups", n_rows=9, n_groups=32, n_merged_groups=30)], []
    )
    assert "each subject or group, and duplicate rows, were kept together" in get_methods_text(results)
