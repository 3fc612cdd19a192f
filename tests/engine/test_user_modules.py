"""User code is an ordinary module, and its stored results are reused only when that is safe or requested."""

import os
import pickle
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

import fuzzysel
from fuzzysel.core.serialization import register_by_value, serialize_value
from tests.generated import as_frame, make_shifted_classes

QUICK_SETTINGS = {"folds": 2, "repeats": 1, "jobs": 1, "features": 1, "sizes": [], "report": "views"}
DATA = as_frame(*make_shifted_classes(0, 40, 5))

POOL_SELECTORS = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

def compute_range(column):
    return max(column) - min(column)

def score_with_pool(X, y):
    with multiprocessing.Pool(1) as pool:
        return pool.map(compute_range, X.T.tolist())

def score_with_executor(X, y):
    with ProcessPoolExecutor(1) as executor:
        return list(executor.map(compute_range, X.T.tolist()))
"""
NUMBA_SELECTOR = """
import numba

@numba.njit(cache=True)
def double(value):
    return 2 * value

def score_with_numba(X, y):
    return [double(column.std()) for column in X.T]
"""
DEFERRED_ANNOTATIONS = """
from typing import TYPE_CHECKING
lazy import statistics
lazy from statistics import pstdev

from fuzzysel.selectors import Selector

if TYPE_CHECKING:
    from numpy.typing import NDArray

def compute_std(X: NDArray, y: NDArray, power: int = 1) -> NDArray:
    return [pstdev(column) ** power + 0 * statistics.mean(column) for column in X.T.tolist()]

def compute_hit_rate(y_true: NDArray, y_pred: NDArray) -> float:
    return (y_true == y_pred).mean()

class StdSelector(Selector):
    power: int = 1
    weights: NDArray | None = None
    fallback: StdSelector | None = None

    def score_features(self, data) -> NDArray:
        return compute_std(data.X, data.y, self.power)
"""
LOGGING_SELECTOR = """
import os
from pathlib import Path

def score(X, y):
    with open(Path(__file__).with_name("calls"), "a") as log:
        log.write("x")
    {statement}
    return [index == int(best) for index in range(X.shape[1])]
"""


def get_top_features(results):
    assert not results.record["failures"]
    return results.rankings.query("position == 1")["feature"].tolist()


@pytest.fixture
def import_file(tmp_path, monkeypatch):
    """Write a module and import it, as a user's script would."""
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def write_and_import(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        names.append(name)
        return import_module(name)

    yield write_and_import
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def run_selector(tmp_path):
    """Compare `mine.py:score` into one directory, and return the selected features and the number of calls."""

    def compare_and_count_calls(**settings):
        (tmp_path / "calls").write_text("")
        results = fuzzysel.compare(
            DATA, f"{tmp_path}/mine.py:score", out=tmp_path / "out", **QUICK_SETTINGS | settings
        )
        return set(results.selections["feature"]), len((tmp_path / "calls").read_text())

    return compare_and_count_calls


@pytest.mark.slow
def test_selector_can_use_process_pools_and_numba_cache(tmp_path, import_file):
    (tmp_path / "pools.py").write_text(POOL_SELECTORS)
    (tmp_path / "compiled.py").write_text(NUMBA_SELECTOR)
    selectors = [
        f"{tmp_path}/pools.py:score_with_pool",
        f"{tmp_path}/pools.py:score_with_executor",
        f"{tmp_path}/compiled.py:score_with_numba",
        import_file("passed_pools", POOL_SELECTORS).score_with_pool,
    ]
    results = fuzzysel.compare("iris", selectors, **QUICK_SETTINGS)
    assert get_top_features(results) == ["petal length"] * 4
    assert list(tmp_path.glob("__pycache__/compiled.double*.nbi"))
    script = "import compiled; print(compiled.double(2.0), sum(compiled.double.stats.cache_hits.values()))"
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert process.stdout.split() == ["4.0", "1"]


@pytest.mark.usefixtures("in_process")
def test_annotations_may_be_undefined_at_run_time(tmp_path):
    (tmp_path / "typed.py").write_text(DEFERRED_ANNOTATIONS)
    selectors = [f"{tmp_path}/typed.py:compute_std[power=2]", f"{tmp_path}/typed.py:StdSelector[power=2]"]
    results = fuzzysel.compare(
        "iris", selectors, metrics=f"{tmp_path}/typed.py:compute_hit_rate", **QUICK_SETTINGS
    )
    assert get_top_features(results) == ["petal length"] * 2
    with pytest.raises(fuzzysel.InputError, match="power"):
        fuzzysel.compare("iris", f"{tmp_path}/typed.py:StdSelector[power=two]")


def test_lazy_imports_and_deferred_annotations_are_pickled_by_value(import_file):
    module = import_file("passed_typed", DEFERRED_ANNOTATIONS)
    register_by_value(module.compute_std)
    pickled = serialize_value((module.compute_std, module.StdSelector(power=2)))
    del sys.modules["passed_typed"]
    compute_std, selector = pickle.loads(pickled)
    X = np.array([[0.0, 0.0], [2.0, 4.0]])
    assert compute_std(X, None) == [1, 2]
    assert selector.fit(X, [0, 1]).scores_.tolist() == [1, 4]


@pytest.mark.usefixtures("in_process")
def test_file_may_be_named_like_standard_module(tmp_path):
    (tmp_path / "selectors.py").write_text("def compute_std(X, y):\n    return X.std(axis=0)\n")
    results = fuzzysel.compare("iris", f"{tmp_path}/selectors.py:compute_std", **QUICK_SETTINGS)
    assert get_top_features(results) == ["petal length"]
    assert hasattr(sys.modules["selectors"], "DefaultSelector")


@pytest.mark.usefixtures("in_process")
def test_two_helpers_with_one_name_are_refused(tmp_path):
    for name, best in (("first", 1), ("second", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "helper.py").write_text(f"best = {best}")
        (tmp_path / name / f"{name}.py").write_text(
            LOGGING_SELECTOR.format(statement="from helper import best")
        )
    first, second = (f"{tmp_path}/{name}/{name}.py:score" for name in ("first", "second"))
    with pytest.raises(fuzzysel.InputError, match=r"helper\.py"):
        fuzzysel.compare(DATA, [first, second], **QUICK_SETTINGS)
    assert get_top_features(fuzzysel.compare(DATA, second, **QUICK_SETTINGS)) == ["x2"]


@pytest.mark.usefixtures("in_process")
def test_helper_edited_within_one_second_is_recompiled(tmp_path, run_selector):
    (tmp_path / "mine.py").write_text(LOGGING_SELECTOR.format(statement="from helper import best"))
    helper = tmp_path / "helper.py"
    helper.write_text("best = 1")
    os.utime(helper, (1e9, 1e9))
    assert run_selector(reuse=True) == ({"x1"}, 5)
    [bytecode] = tmp_path.glob("__pycache__/helper.*.pyc")
    os.utime(bytecode, (1e9 + 0.25, 1e9 + 0.25))
    helper.write_text("best = 2")
    os.utime(helper, (1e9 + 0.5, 1e9 + 0.5))
    assert run_selector(reuse=True) == ({"x2"}, 5)


@pytest.mark.usefixtures("in_process")
def test_finished_results_are_reused_only_on_request(tmp_path, run_selector, monkeypatch):
    (tmp_path / "mine.py").write_text(LOGGING_SELECTOR.format(statement="best = os.environ['BEST']"))
    monkeypatch.setenv("BEST", "1")
    assert run_selector() == ({"x1"}, 5)
    monkeypatch.setenv("BEST", "2")
    assert run_selector(reuse=True) == ({"x1"}, 0)
    assert run_selector() == ({"x2"}, 5)


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(("best_after", "n_calls"), [(1, 0), (2, 5)])
def test_interrupted_run_resumes_only_with_unchanged_source(tmp_path, run_selector, best_after, n_calls):
    def interrupt_when_done(n_done, n_total):
        if n_done == n_total:
            raise KeyboardInterrupt

    (tmp_path / "mine.py").write_text(LOGGING_SELECTOR.format(statement="best = 1"))
    with pytest.raises(KeyboardInterrupt):
        run_selector(progress=interrupt_when_done)
    (tmp_path / "mine.py").write_text(LOGGING_SELECTOR.format(statement=f"best = {best_after}"))
    assert run_selector() == ({f"x{best_after}"}, n_calls)


@pytest.mark.usefixtures("in_process")
def test_user_classifier_is_refitted_after_finished_run(tmp_path, monkeypatch):
    (tmp_path / "constant.py").write_text(
        "import os\nfrom sklearn.dummy import DummyClassifier\n"
        "class Constant(DummyClassifier):\n"
        "    def predict(self, X):\n"
        "        return super().predict(X) * 0 + int(os.environ['LABEL'])\n"
    )
    settings = {
        "classifiers": f"{tmp_path}/constant.py:Constant",
        "metrics": "sensitivity",
        "out": tmp_path / "out",
    }
    for label in (0, 1):
        monkeypatch.setenv("LABEL", str(label))
        assert fuzzysel.compare(DATA, "mim", **settings, **QUICK_SETTINGS).summary["mean"].item() == label


@pytest.mark.usefixtures("in_process")
def test_estimator_configured_by_environment_is_not_stale(tmp_path, monkeypatch):
    (tmp_path / "configured.py").write_text(
        "import os\nfrom sklearn.dummy import DummyClassifier\n"
        "model = DummyClassifier(strategy='constant', constant=int(os.environ['LABEL']))\n"
    )
    settings = {
        "classifiers": f"{tmp_path}/configured.py:model",
        "metrics": "sensitivity",
        "out": tmp_path / "out",
    }
    for label in (0, 1):
        monkeypatch.setenv("LABEL", str(label))
        assert fuzzysel.compare(DATA, "mim", **settings, **QUICK_SETTINGS).summary["mean"].item() == label
