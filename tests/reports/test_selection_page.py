"""The report page of `select`."""

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.sections import build_report
from fuzzysel.reports.text.selection_answer import get_selection_scores
from fuzzysel.reports.views.final_model import build_excluded_features_table
from fuzzysel.reports.views.selection import build_expected_scores_table, build_selected_features_table
from tests.generated import as_frame, make_shifted_classes
from tests.reports.report_text import get_opening_text

FAST_OPTIONS = {"folds": 4, "repeats": 1, "sizes": [], "jobs": 1, "classifier": "logistic"}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    X, y = make_shifted_classes(0, 200, 6, n_informative=2, shift=2)
    ward = np.where(np.random.default_rng(0).random(200) < 0.2 + 0.6 * y, "NA ward", "b")
    frame = as_frame(X, y, twin=X[:, 0] * 2, ward=ward)
    directory = tmp_path_factory.mktemp("page")
    fuzzysel.select(
        frame, selector="mim", keep=["x0", "x1", "ward"], features=3, out=directory, **FAST_OPTIONS
    )
    return directory


def test_page_describes_model_and_rerenders_identically(output_directory):
    page = (output_directory / "report.html").read_text("utf-8")
    for part in (
        "in each class",
        "odds ratio",
        "Cross-validated predictions",
        "kept 3 features in 4 resamples",
        "is logistic regression with balanced class weights",
    ):
        assert part in page
    assert "stability-data.pdf" not in page
    assert not (output_directory / "figures/stability-data.pdf").exists()  # it would have only one size
    fuzzysel.report(output_directory)
    assert (output_directory / "report.html").read_text("utf-8") == page


def test_tables_give_evidence_for_selected_and_excluded_features(output_directory):
    results = fuzzysel.Results.read(output_directory)
    results.record["select"] |= {"signal": True, "beyond_keep": False}
    q_values = {"x0": 0.0001, "x2": 0.05, "x3": 0.5, "twin": 0.0001}
    evidence = {
        "feature": list(q_values),
        "q_value": list(q_values.values()),
        "direction": "up",
        "partner": "x1",
    }
    results.tables["relevance"] = pd.DataFrame(evidence)
    first_row = build_selected_features_table(RunResults(results)).rows[0]
    assert [cell.text for cell in first_row[-4:]] == ["<0.001", "up", "x1", "twin"]
    rows = [
        (size.value, reason.text.split()[0], features.text)
        for size, reason, features in build_excluded_features_table(RunResults(results)).rows
    ]
    assert rows[:3] == [(1, "Highly", "twin"), (1, "Related", "x2"), (1, "No", "x3")]
    assert rows[3][:2] == (2, "Ranked")


def test_relevance_is_described_as_conditional_on_forced_features():
    X, y = make_shifted_classes(0, 300, 3, n_informative=2, shift=2)
    frame = as_frame(X, y, echo=X[:, 0] + np.random.default_rng(1).normal(size=300))
    results = fuzzysel.select(frame, keep="x0", fdr=0.05, validate=False, **FAST_OPTIONS)
    assert "x0 and x1. The list has 1 forced, and 1 significantly associated" in get_opening_text(results)
    [(_, reason, features)] = build_excluded_features_table(RunResults(results)).rows
    assert (reason.text, "echo" in features.text) == (
        "Not shown to add to the forced features (q > 0.05)",
        True,
    )


@pytest.mark.parametrize(
    ("mean", "low", "expected_warning"), [(0.48, 0.3, "no better"), (0.6, 0.45, "not significantly better")]
)
def test_score_near_chance_adds_warning(output_directory, mean, low, expected_warning):
    results = fuzzysel.Results.read(output_directory)
    results.record["select"]["signal"] = True
    chance_score = "(50.0%)"
    assert chance_score not in get_opening_text(results)
    results.summary[["mean", "ci_low"]] = mean, low
    assert f"{expected_warning} than always predicting the largest class {chance_score}" in get_opening_text(
        results
    )


def test_all_features_score_omitted_when_every_feature_is_selected():
    results = fuzzysel.select("iris", selector="mim", features=4, **FAST_OPTIONS)
    run = RunResults(results)
    assert "all features" not in build_expected_scores_table(run).flat_headings
    selector_scores, all_features_scores = get_selection_scores(run)
    assert selector_scores
    assert all_features_scores == {}


def test_page_without_signal_has_no_selection_scores_and_starts_with_data_findings():
    frame = as_frame(*make_shifted_classes(0, 80, 4, n_informative=0, shift=0))
    copied_frame = pd.concat([frame, frame]).sample(frac=1, random_state=0)
    results = fuzzysel.select(copied_frame, selector="f-test", **FAST_OPTIONS)
    assert results.selected.empty
    text = get_opening_text(results)
    assert "Found 80 duplicate rows" in text
    assert "%" not in text
    table = build_expected_scores_table(RunResults(results))
    assert table.flat_headings == ["metric", "all features", "majority class"]
    assert next(build_report(results).iter_sections()).title == "Notes on the data"
