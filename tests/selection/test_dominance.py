"""The test for dominant features, and the second selection without them."""

import os
import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fuzzysel
from fuzzysel.cli.select import select as select_command
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.targets import ContinuousTarget
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.reports.sections import build_report
from fuzzysel.selection.dominance import find_dominant_features
from fuzzysel.selection.run import FeatureSelectionRun
from tests.generated import as_frame, make_shifted_classes
from tests.reports.report_text import get_methods_text, get_opening_text

FAST_OPTIONS = {"selector": "mim", "features": 2, "classifier": "lda", "folds": 3, "repeats": 1, "jobs": 1}
FAST_ARGUMENTS = [f"--{name}={value}" for name, value in FAST_OPTIONS.items()]


def make_marker_frame(seed=0, n_informative=2, name="marker"):
    """Make 200 rows with weak features, and a marker whose class means are 3 standard deviations apart."""
    X, y = make_shifted_classes(seed, 200, 5, n_informative, shift=0.7)
    marker = np.random.default_rng(seed + 100).normal(3 * y)
    return as_frame(X, y, **{name: marker})


def make_saved_prediction_frame():
    """Make a logistic target, with its true probability as the column `risk`."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    risk = 1 / (1 + np.exp(-X[:, :4] @ [1.0, 0.8, 0.7, 0.6]))
    return as_frame(X, rng.random(600) < risk, risk=risk)


def encode_frame(frame):
    return EncodedDataset.from_dataset(Dataset("data", frame.drop(columns="label"), frame["label"]))


def find_dominant_names(frame):
    data = encode_frame(frame)
    return [data.feature_names[index] for index in find_dominant_features(data.labeled_data)]


def get_record(results):
    return results.record["select"].get("dominance")


def assert_ablation_equals(results, expected):
    for name in ("selected", "summary", "validation"):
        pd.testing.assert_frame_equal(getattr(results, f"{name}_without_dominant"), getattr(expected, name))


@pytest.fixture(scope="module")
def marker_results():
    return fuzzysel.select(make_marker_frame(), **FAST_OPTIONS)


def test_saved_prediction_is_dominant_with_its_transforms():
    frame = make_saved_prediction_frame()
    assert find_dominant_names(frame) == ["risk"]
    frame = frame.assign(complement=1 - frame["risk"], predicted=(frame["risk"] > 0.5).astype(float))
    assert find_dominant_names(frame) == ["risk", "complement", "predicted"]


def test_two_strong_markers_are_dominant_together():
    frame = make_marker_frame()
    frame["second"] = np.random.default_rng(1).normal(3 * frame["label"])
    assert find_dominant_names(frame) == ["marker", "second"]


def test_missingness_that_follows_the_class_is_dominant():
    frame = make_marker_frame().drop(columns="marker")
    is_missing = (frame["label"] == 1) ^ (frame.index % 20 == 0)
    frame["x4"] = frame["x4"].mask(is_missing)
    assert find_dominant_names(frame) == ["x4"]


def test_parts_of_the_class_are_dominant():
    rng = np.random.default_rng(0)
    parts = rng.integers(2, size=(3, 400))
    X = rng.normal(size=(400, 3)) + 2 * parts.T
    frame = as_frame(X, [4, 2, 1] @ parts, a=parts[0], b=parts[1], c=parts[2], d=rng.integers(2, size=400))
    assert find_dominant_names(frame) == ["a", "b", "c"]


def test_dominant_feature_of_continuous_target_is_found_among_many():
    rng = np.random.default_rng(0)
    X, y = make_shifted_classes(0, 60, 500, 0)
    target = ContinuousTarget(1e6 + X[:, 7] + 0.3 * rng.normal(size=60))
    assert find_dominant_features(replace(encode_frame(as_frame(X, y)).labeled_data, target=target)) == [7]


@pytest.mark.parametrize("name", ["iris", "wine", "wdbc", "wbc", "zoo", "ionosphere"])
def test_catalog_dataset_has_no_dominant_features(name):
    data = EncodedDataset.from_dataset(fuzzysel.load_dataset(name))
    assert find_dominant_features(data.labeled_data) == []


@pytest.mark.parametrize("n_informative", [0, 1, 3])
def test_moderate_features_are_not_dominant(n_informative):
    assert find_dominant_names(as_frame(*make_shifted_classes(0, 300, 10, n_informative))) == []


def test_only_feature_is_not_dominant():
    assert find_dominant_names(make_marker_frame()[["marker", "label"]]) == []


@pytest.mark.parametrize(
    "split_option", [None, *(pytest.param(name, marks=pytest.mark.slow) for name in ("group", "time"))]
)
def test_second_selection_equals_select_with_drop(split_option):
    frame = make_marker_frame()
    options = dict(FAST_OPTIONS)
    if split_option:
        frame["period"] = frame.index // 4
        options[split_option] = "period"
    results = fuzzysel.select(frame, **options)
    assert get_record(results)["columns"] == ["marker"]
    assert get_record(results)["same_splits"]
    assert results.selected["feature"][0] == "marker"
    assert_ablation_equals(results, fuzzysel.select(frame, drop="marker", **options))


@pytest.mark.slow
def test_second_selection_equals_select_with_drop_if_its_rows_differ():
    frame = make_marker_frame()
    frame.loc[::10, "marker"] = np.nan
    options = FAST_OPTIONS | {"prepare": {"gaps": "drop"}}
    results = fuzzysel.select(frame, **options)
    assert not get_record(results)["same_splits"]
    assert "on splits drawn for that table" in get_methods_text(results)
    assert_ablation_equals(results, fuzzysel.select(frame, drop="marker", **options))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs /dev/fd")
@pytest.mark.slow
def test_pipe_is_not_read_again_for_second_selection():
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, make_marker_frame()[:80].round(3).to_csv(index=False).encode())
    os.close(write_descriptor)
    results = fuzzysel.select(f"/dev/fd/{read_descriptor}", **FAST_OPTIONS)
    os.close(read_descriptor)
    assert get_record(results)["same_splits"]


@pytest.mark.slow
def test_loaded_dataset_gives_same_second_selection(marker_results):
    results = fuzzysel.select(fuzzysel.load_dataset(make_marker_frame()), **FAST_OPTIONS)
    pd.testing.assert_frame_equal(results.summary_without_dominant, marker_results.summary_without_dominant)


def test_opening_and_methods_give_both_lists_and_scores(marker_results):
    first_paragraph, *_ = build_report(marker_results).build_opening_paragraphs()
    assert "--drop marker" in first_paragraph.text
    for text in (first_paragraph.text, get_methods_text(marker_results)):
        for suffix in ("", "_without_dominant"):
            assert " and ".join(marker_results.tables[f"selected{suffix}"]["feature"]) in text
            assert f"{marker_results.tables[f'summary{suffix}']['mean'][0]:.1%}" in text


@pytest.mark.slow
def test_cohort_is_scored_both_ways_without_validation():
    options = {key: value for key, value in FAST_OPTIONS.items() if key not in ("folds", "repeats")}
    options |= {"validate": False, "test": make_marker_frame(seed=1)}
    results = fuzzysel.select(make_marker_frame(), **options)
    assert_ablation_equals(results, fuzzysel.select(make_marker_frame(), drop="marker", **options))
    assert f"{results.validation_without_dominant['value'][0]:.1%} on the test" in get_opening_text(results)


@pytest.mark.slow
def test_forced_column_is_not_reported_but_allowed_column_is():
    assert get_record(fuzzysel.select(make_marker_frame(), keep="marker", **FAST_OPTIONS)) is None
    results = fuzzysel.select(make_marker_frame(), allow="marker", keep="x4", **FAST_OPTIONS)
    assert results.selected_without_dominant["feature"][0] == "x4"


def test_no_signal_without_dominant_column_is_reported():
    results = fuzzysel.select(make_marker_frame(n_informative=0), **FAST_OPTIONS)
    assert get_record(results)["signal"] is False
    assert results.selected_without_dominant.empty
    assert "Without it, no further signal is found" in get_opening_text(results)


@pytest.mark.slow
def test_unselected_dominant_column_is_not_reported(in_process):
    def score_first_columns(X, y):
        return -np.arange(X.shape[1])

    results = fuzzysel.select(make_marker_frame(), **FAST_OPTIONS | {"selector": score_first_columns})
    assert results.selected["feature"].tolist() == ["x0", "x1"]
    assert get_record(results) is None


def test_selector_failure_in_second_selection_keeps_first_result(in_process):
    def score_six_columns(X, y):
        return np.arange(6.0)

    results = fuzzysel.select(make_marker_frame(), **FAST_OPTIONS | {"selector": score_six_columns})
    assert results.record["failures"] == []
    assert results.model is not None
    assert get_record(results)["error"].rstrip(".") in get_opening_text(results)
    assert "second selection on the others alone failed" in get_methods_text(results)


def test_dry_run_names_dominant_columns():
    run = FeatureSelectionRun.from_arguments(make_marker_frame(), {})
    assert "dominant columns: marker." in run.describe()


@pytest.mark.slow
def test_output_directory_resumes_and_regenerates_and_suggested_option_works(tmp_path):
    path = tmp_path / "table.csv"
    make_marker_frame(name="score, final").to_csv(path, index=False)
    directory = tmp_path / "out"
    arguments = [os.fspath(path), *FAST_ARGUMENTS, "--out", os.fspath(directory)]
    output = " ".join(CliRunner().invoke(select_command, arguments, catch_exceptions=False).stdout.split())
    assert output.startswith("One column, score, final, dominates")

    page = (directory / "report.html").read_text("utf-8")
    assert "Features to keep without score, final" in page
    (directory / "report.html").unlink()
    results = fuzzysel.report(directory)
    assert (directory / "report.html").read_text("utf-8") == page

    n_computed = []
    resumed = fuzzysel.select(
        path, out=directory, progress=lambda n_done, n_total: n_computed.append(n_done), **FAST_OPTIONS
    )
    assert n_computed == []
    assert get_record(resumed) == get_record(results)

    drop_arguments = shlex.split(re.search(r"add (--drop .*?) and run again", output)[1])
    CliRunner().invoke(select_command, [*arguments, *drop_arguments], catch_exceptions=False)
    assert_ablation_equals(results, fuzzysel.Results.read(directory))
    assert not (directory / "selected_without_dominant.csv").exists()
