"""The output directory and its cache."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import fuzzysel
from fuzzysel.core.errors import RunError
from fuzzysel.engine.output_directory import CACHE_DIRECTORY_NAME, open_output_directory
from fuzzysel.execution import cache as result_cache
from tests.generated import as_frame, make_shifted_classes

pytestmark = pytest.mark.usefixtures("in_process")
SELECTOR_SOURCE = """
import numpy as np
def score(X, y):
    with open({log_path!r}, "a") as log:
        log.write("x")
    return {sign} * np.arange(X.shape[1])
"""
N_FOLDS = 4
N_CALLS_WITHOUT_CACHE = N_FOLDS + 3  # the selector is also timed three times on all rows


class LoggedRun:
    """Compares a user's selector into one output directory, and counts the selector's calls in the latest run."""

    def __init__(self, directory):
        self.output_directory = directory / "out"
        self.log_path = directory / "log"
        self.source_path = directory / "mine.py"
        self.data_path = directory / "data.csv"
        self.selector = f"{self.source_path}:score"

    @property
    def n_calls(self):
        return len(self.log_path.read_text())

    def compare(self, sign=1, data_seed=0, **settings):
        self.log_path.write_text("")
        self.source_path.write_text(SELECTOR_SOURCE.format(log_path=str(self.log_path), sign=f"{sign:+}"))
        as_frame(*make_shifted_classes(data_seed, 40, 5)).to_csv(self.data_path, index=False)
        defaults = {
            "selectors": [self.selector],
            "folds": N_FOLDS,
            "repeats": 1,
            "report": "views",
            "jobs": 1,
            "reuse": True,
        }
        return fuzzysel.compare(self.data_path, out=self.output_directory, **defaults | settings)

    def count_calls(self, **settings):
        self.compare(**settings)
        return self.n_calls

    def find_cache_file(self):
        [path] = (self.output_directory / CACHE_DIRECTORY_NAME).glob("*.sqlite")
        return path

    def read_output_files(self):
        paths = [path for path in self.output_directory.rglob("*") if CACHE_DIRECTORY_NAME not in path.parts]
        return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def run(tmp_path):
    return LoggedRun(tmp_path)


def serialize_tables(results):
    """Return the contents of each CSV file but the timings."""
    files = results.to_files()
    return {name: files[name] for name in files if name.endswith("csv") and "timings" not in name}


def test_rerun_computes_only_uncached_results(run):
    assert run.count_calls() == N_CALLS_WITHOUT_CACHE
    assert run.count_calls() == 0
    assert run.count_calls(classifiers=["knn", "c45"], selectors=["jmi", run.selector]) == 0
    assert run.count_calls(repeats=2) == N_FOLDS


@pytest.mark.parametrize(
    "change", [{"sign": -1}, {"data_seed": 1}, {"seed": 1}, {"prepare": {"gaps": "median"}}]
)
def test_cache_invalidated_when_input_changes(run, change):
    run.compare()
    results = run.compare(**change)
    assert run.n_calls == N_CALLS_WITHOUT_CACHE
    assert results.rankings.feature[0] == ("x0" if "sign" in change else "x4")


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {"features": 1},
        {"sizes": [2, 4]},
        {"folds": 3},
        {"positive": "0"},
        {"protocol": "time-ordered", "repeats": None},
        {"metrics": ["specificity", "auc"]},
        {"tuning": {"folds": 2}},
        {"classifiers": "knn[k=9]"},
        {"noise": {"levels": 2, "copies": 2}},
        {"as_published": {"scale_test": "own-range"}},
        {"prepare": {"classifiers": {"values": "bins", "bins": 2}}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_changed_run_in_used_directory_matches_fresh_run(run, change):
    settings = {
        "selectors": ["mim", {"name": "mifs", "tune": {"beta": [0, 9]}}],
        "classifiers": {"name": "knn", "tune": {"k": [1, 3, 15]}},
        "metrics": "sensitivity",
        "features": 3,
        "sizes": [1, 5],
        "noise": {"copies": 2},
        "as_published": {},
    }
    original = run.compare(**settings)
    resumed = run.compare(**settings | change)
    shutil.rmtree(run.output_directory)
    fresh = run.compare(**settings | change)
    assert serialize_tables(resumed) != serialize_tables(original)
    assert serialize_tables(resumed) == serialize_tables(fresh)


@pytest.mark.parametrize("corruption", ["overwritten", "truncated", "zeroed-values"])
def test_corrupt_cache_is_rebuilt(run, corruption):
    expected = run.compare()
    cache_path = run.find_cache_file()
    if corruption == "overwritten":
        cache_path.write_bytes(b"garbage" * 999)
    elif corruption == "truncated":
        cache_path.write_bytes(cache_path.read_bytes()[:5000])
    else:
        with closing(sqlite3.connect(cache_path)) as connection, connection:
            connection.execute("UPDATE results SET value = zeroblob(length(value))")
    results = run.compare()
    assert run.n_calls == N_CALLS_WITHOUT_CACHE
    pd.testing.assert_frame_equal(results.scores, expected.scores)


def test_locked_cache_is_kept(run, monkeypatch):
    run.compare()
    monkeypatch.setattr(result_cache, "_LOCK_TIMEOUT_SECONDS", 0)
    with closing(sqlite3.connect(run.find_cache_file())) as other_connection:
        other_connection.execute("BEGIN EXCLUSIVE")
        with pytest.raises(RunError, match="locked"):
            run.compare()
    assert run.count_calls() == 0


def test_seed_is_in_cache_key_under_leave_one_out(tmp_path):
    """The splits are then the same for every seed, so only the seed itself can invalidate `random`."""
    settings = {"protocol": "loo", "features": 2, "sizes": [], "report": "views", "jobs": 1}
    frame = as_frame(*make_shifted_classes(0, 12, 8))
    first = fuzzysel.compare(frame, "random[draws=1]", seed=0, out=tmp_path, **settings)
    resumed = fuzzysel.compare(frame, "random[draws=1]", seed=1, out=tmp_path, **settings)
    fresh = fuzzysel.compare(frame, "random[draws=1]", seed=1, **settings)
    assert not first.selections.equals(fresh.selections)
    pd.testing.assert_frame_equal(resumed.selections, fresh.selections)


def test_rerun_deletes_stale_outputs_and_keeps_user_files(run):
    directory = run.output_directory
    run.compare(noise={"copies": 0}, views=[{"name": "old", "rows": "selector"}])
    assert (directory / "noise.csv").exists()
    assert (directory / "tables/old.md").exists()
    (directory / "tables/notes.md").write_text("mine")
    run.compare()
    assert not (directory / "noise.csv").exists()
    assert not (directory / "tables/old.md").exists()
    with pytest.raises(ValueError, match=r"notes\.md was not written by fuzzysel"):
        run.compare(views=[{"name": "notes", "rows": "selector"}])
    assert (directory / "tables/notes.md").read_text() == "mine"


def test_concurrent_run_or_conflicting_file_is_refused_before_any_fit(run):
    with open_output_directory(run.output_directory), pytest.raises(ValueError, match="another run"):
        run.compare()
    assert run.n_calls == 0
    (run.output_directory / "summary.csv").write_text("mine")
    with pytest.raises(ValueError, match="not written by fuzzysel"):
        run.compare()
    assert run.n_calls == 0


def test_full_disk_leaves_earlier_tables_unchanged(run, monkeypatch):
    run.compare()
    summary_path = run.output_directory / "summary.csv"
    expected_summary = summary_path.read_bytes()
    write_bytes = Path.write_bytes

    def write_until_disk_is_full(path, data):
        if path.name == "3":  # the staged files are numbered
            write_bytes(path, data[:9])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_disk_is_full)
        with pytest.raises(RunError, match="No space left"):
            run.compare(repeats=2)
    assert summary_path.read_bytes() == expected_summary
    assert run.count_calls(repeats=2) == 0


@pytest.mark.parametrize(
    ("locked_name", "expected_message"),
    [
        ("summary.csv", "summary.csv.*Excel"),
        ("tables/old.csv", "tables/old.csv.*Excel"),
        ("fuzzysel-files.txt", "another process"),
    ],
)
def test_locked_file_leaves_directory_unchanged(run, monkeypatch, locked_name, expected_message):
    """On Windows, a file that Excel has open can be neither replaced nor deleted."""
    locked_path = run.output_directory / locked_name

    def wrap_with_lock_check(operation):
        def check_lock_and_call(*paths, **kwargs):
            if locked_path in map(Path, paths):
                raise PermissionError(errno.EACCES, "The file is being used by another process")
            return operation(*paths, **kwargs)

        return check_lock_and_call

    run.compare(views=[{"name": "old", "rows": "selector"}])
    files_before = run.read_output_files()
    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, wrap_with_lock_check(getattr(os, name)))
        with pytest.raises(RunError, match=expected_message):
            run.compare(repeats=2)
    assert run.read_output_files() == files_before
    assert run.count_calls(repeats=2) == 0
    assert run.read_output_files() != files_before


def test_unrelated_os_error_is_not_reported_as_write_error(run):
    def raise_connection_error(n_done, n_total):
        raise ConnectionError("Stream is closed")

    with pytest.raises(ConnectionError):
        run.compare(progress=raise_connection_error)


def test_stored_config_and_tables_reproduce_output(run, tmp_path):
    selectors = [
        {"name": "fnce", "grid": {"beta": [0, 0.1]}},
        {"name": "mifs", "tune": {"beta": [0, 1]}},
        run.selector,
    ]
    results = run.compare(selectors=selectors, as_published={"fit_on": "all-rows"}, features="own")
    rerun_directory = tmp_path / "rerun"
    rerun = fuzzysel.run(run.output_directory / "config.yaml", out=rerun_directory)
    for name in results.to_files():
        if not name.endswith(("timings.csv", "run.json")):
            assert (rerun_directory / name).read_bytes() == (run.output_directory / name).read_bytes(), name
    assert rerun.record == results.record | {"from_config": True}
    assert rerun.as_published.record == results.as_published.record | {"from_config": True}

    report_path = run.output_directory / "report.html"
    expected_report = report_path.read_bytes()
    report_path.unlink()
    pd.testing.assert_frame_equal(fuzzysel.report(run.output_directory).summary, results.summary)
    assert report_path.read_bytes() == expected_report


def test_default_output_directory_depends_on_experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, other_seed, repeated = (
        fuzzysel.compare("iris", "mim", seed=seed, report="views", out=True).folder for seed in (0, 1, 0)
    )
    assert repeated == first
    assert other_seed != first
