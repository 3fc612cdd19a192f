"""User code that crashes its process, and workers that are killed.

Each crash costs the start of a new process, so each kind of crash is triggered once.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.feature_selection import RFE, SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression

import fuzzysel
from fuzzysel.classifiers.base import Classifier
from fuzzysel.core import worker_process
from fuzzysel.core.component import get_registered_class
from fuzzysel.core.errors import WorkerCrashError
from fuzzysel.core.isolation import contains_user_code
from fuzzysel.core.registry import REGISTRY
from fuzzysel.core.worker_process import WorkerProcess
from fuzzysel.execution import dispatch, executors
from fuzzysel.metrics.classification import Metric
from fuzzysel.selectors import Selector
from tests.generated import as_frame, make_shifted_classes
from tests.processes import run_cli, wait_until

pytestmark = pytest.mark.slow
QUICK_SETTINGS = {"folds": 2, "repeats": 1, "jobs": 1, "features": 2, "sizes": [], "report": "views"}
SELECTORS_SOURCE = """
import ctypes

def trigger_segfault(X, y):
    print("before the crash")
    ctypes.string_at(0)

def compute_std(X, y):
    return X.std(axis=0)
"""


def get_failure_causes(results):
    return {failure["component"]: failure["cause"] for failure in results.record["failures"]}


def test_cli_reports_segfault_and_writes_other_results(tmp_path):
    (tmp_path / "my.py").write_text(SELECTORS_SOURCE)
    selectors = "my.py:trigger_segfault,mim,my.py:compute_std"
    options = ["--datasets", "iris", "--folds", 2, "--repeats", 1, "--jobs", 1, "--out", "out"]
    process = run_cli("compare", "--selectors", selectors, *options, cwd=tmp_path)
    assert process.returncode == 1
    assert "my.py:trigger_segfault failed on iris: it crashed its process (SIGSEGV)" in process.stderr
    assert "Traceback" not in process.stderr
    assert process.stdout.count("before the crash") == 1
    assert set(pd.read_csv(tmp_path / "out/summary.csv").selector) == {"mim", "my.py:compute_std"}


def test_crash_on_import_raises_input_error(tmp_path):
    (tmp_path / "my.py").write_text("import os\nos._exit(0)\n")
    with pytest.raises(fuzzysel.InputError, match=r"cannot load .*my\.py: it ended its process"):
        fuzzysel.compare("iris", f"{tmp_path}/my.py:Mine")


def test_isolated_functions_match_in_process_scores(monkeypatch):
    def compute_std(X, y):
        return X.std(axis=0)

    def compute_hit_rate(y_true, y_pred):
        return np.mean(y_true == y_pred)

    settings = {"metrics": [compute_hit_rate, "accuracy"], **QUICK_SETTINGS}
    children_before = set(multiprocessing.active_children())
    isolated = fuzzysel.compare("iris", [compute_std, "mim"], **settings)
    assert not get_failure_causes(isolated)
    assert set(multiprocessing.active_children()) <= children_before

    monkeypatch.setenv("FUZZYSEL_IN_PROCESS", "1")
    in_process = fuzzysel.compare("iris", [compute_std, "mim"], **settings)
    pd.testing.assert_frame_equal(isolated.scores, in_process.scores)


def test_select_keeps_features_when_final_classifier_crashes(tmp_path):
    class Crashing(LogisticRegression):
        def fit(self, X, y):
            if len(X) == 60:
                os._exit(3)
            return super().fit(X, y)

    frame = as_frame(*make_shifted_classes(0, 60, 4, shift=3))
    cohort = as_frame(*make_shifted_classes(1, 30, 4, shift=3))
    results = fuzzysel.select(
        frame, selector="mim", classifier=Crashing(), test=cohort, out=tmp_path, **QUICK_SETTINGS
    )
    assert list(get_failure_causes(results)) == ["the final Crashing", "Crashing"]
    assert len(pd.read_csv(tmp_path / "selected.csv")) == 2


def test_classifier_and_metric_crashes_leave_other_results(tmp_path):
    class Crashing(LogisticRegression):
        def fit(self, X, y):
            if X.shape[1] == 4:  # only for all-features
                os._exit(0)
            return super().fit(X, y)

    def score_or_exit(y_true, y_pred):
        if len(set(y_pred)) == 3:  # validation of the metric uses two classes
            os._exit(1)
        return np.mean(y_true == y_pred)

    settings = {"classifiers": [Crashing(), "knn"], "metrics": [score_or_exit, "accuracy"], "out": tmp_path}
    children_before = set(multiprocessing.active_children())
    results = fuzzysel.compare("iris", ["mim", "all-features"], **settings, **QUICK_SETTINGS)
    assert set(multiprocessing.active_children()) <= children_before
    assert get_failure_causes(results) == {
        "Crashing on all-features": "it ended its process with status 0",
        "score_or_exit": "it ended its process with status 1",
    }
    scored_rows = results.summary.dropna(subset="mean")[["selector", "classifier", "metric"]]
    assert sorted(scored_rows.to_numpy().tolist()) == [
        ["all-features", "knn", "accuracy"],
        ["mim", "Crashing", "accuracy"],
        ["mim", "knn", "accuracy"],
    ]


def test_killed_selector_fails_only_if_killed_again(tmp_path):
    marker_path = tmp_path / "killed"

    def kill_once(X, y):
        if not marker_path.exists():
            marker_path.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return X.std(axis=0)

    def kill_always(X, y):
        os.kill(os.getpid(), signal.SIGKILL)

    results = fuzzysel.compare("iris", [kill_once, kill_always, "mim"], **QUICK_SETTINGS)
    assert marker_path.exists()
    assert get_failure_causes(results) == {"kill_always": str(WorkerCrashError(-signal.SIGKILL))}
    assert set(results.summary["selector"]) == {"kill_once", "mim"}


def test_run_continues_when_worker_is_killed_at_startup(monkeypatch, caplog):
    def delay_until_warning(n_done, n_total):
        if not caplog.records:
            time.sleep(0.05)

    monkeypatch.setattr(executors, "_SPAWN_DELAY_SECONDS", 0)
    monkeypatch.setattr(worker_process, "_initialize_worker", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    results = fuzzysel.compare("iris", "mim", repeats=50, jobs=2, progress=delay_until_warning)
    assert "A worker process ended" in caplog.text
    assert results.scores["split"].nunique() == 500


def test_run_fails_when_workers_repeatedly_fail_to_start(monkeypatch):
    monkeypatch.setattr(dispatch, "_MAX_UNATTRIBUTED_CRASHES", 2)
    monkeypatch.setattr(worker_process, "_initialize_worker", lambda *_: os._exit(7))
    with pytest.raises(RuntimeError, match=r"fails repeatedly.*status 7"):
        fuzzysel.compare("iris", lambda X, y: X[0], **QUICK_SETTINGS)


def test_no_extra_worker_is_planned_when_memory_limit_is_exceeded(monkeypatch):
    monkeypatch.setattr(executors, "get_available_memory", lambda: -1)
    with executors.LocalExecutor(n_jobs=4, dataset_bytes=0, has_user_code=False) as executor:
        assert executor.n_slots == 1


def test_built_in_components_start_no_process(monkeypatch):
    monkeypatch.setattr(worker_process.WorkerProcess, "call", None)
    for base in (Selector, Classifier, Metric):
        for name in REGISTRY[base.registry_kind]:
            assert not contains_user_code(get_registered_class(base, name)()), name
    selectors = ["mim", f_classif, RFE(LogisticRegression())]
    assert not get_failure_causes(fuzzysel.compare("iris", selectors, **QUICK_SETTINGS))
    assert not get_failure_causes(fuzzysel.select("iris", folds=2, repeats=1, jobs=1))
    assert contains_user_code(SelectKBest(get_failure_causes))


def test_unpicklable_selector_runs_in_this_process():
    lock = threading.Lock()
    pids = set()

    def compute_std(X, y):
        with lock:
            pids.add(os.getpid())
        return X.std(axis=0)

    assert not get_failure_causes(fuzzysel.compare("iris", compute_std, **QUICK_SETTINGS))
    assert pids == {os.getpid()}


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_crash_ends_processes_that_worker_started(tmp_path):
    def start_child_and_exit():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        (tmp_path / "pid").write_text(str(child.pid))
        os._exit(3)

    worker = WorkerProcess()
    with pytest.raises(WorkerCrashError):
        worker.call(start_child_and_exit)
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        wait_until(lambda: child.status() == psutil.STATUS_ZOMBIE, 5)
    worker.stop()
    with pytest.raises(WorkerCrashError):
        worker.call(os.getpid)
