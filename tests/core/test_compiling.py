"""The compilation of kernels, and their disk cache when it is shared, corrupt or cannot be written."""

import logging
import re
import resource
import runpy
from threading import Timer
from typing import NamedTuple

import numba
import numpy as np
import pytest
from filelock import FileLock
from numba.core.event import install_recorder

from fuzzysel.core import kernel_compiler
from fuzzysel.core.arrays import compile_kernel

KERNEL_SOURCE = """
from fuzzysel.core.arrays import compile_kernel

@compile_kernel
def double(x):
    return 2 * x
"""


class KernelCall(NamedTuple):
    was_compiled: bool
    was_logged: bool


@pytest.fixture
def call_kernel(tmp_path, monkeypatch, caplog):
    """A function that defines and calls a kernel as a new process would, and returns a `KernelCall`."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernel.py").write_text(KERNEL_SOURCE)
    caplog.set_level(logging.INFO, "fuzzysel.compiling")

    def define_and_call():
        caplog.clear()
        double = runpy.run_path(str(tmp_path / "kernel.py"), run_name="__main__")["double"]
        assert double(2) == 4
        was_logged = any(record.name == "fuzzysel.compiling" for record in caplog.records)
        return KernelCall(bool(double.stats.cache_misses), was_logged)

    return define_and_call


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("n_bytes", [0, 40])
def test_truncated_cache_file_is_rebuilt(call_kernel, tmp_path, suffix, n_bytes):
    assert call_kernel() == KernelCall(was_compiled=True, was_logged=True)
    [path] = (tmp_path / "cache").rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:n_bytes])
    assert call_kernel() == KernelCall(was_compiled=True, was_logged=True)
    assert call_kernel() == KernelCall(was_compiled=False, was_logged=False)


def test_compilation_is_not_logged_when_cache_is_unwritable(call_kernel):
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard_limit))  # as on a full disk
    try:
        calls = [call_kernel(), call_kernel()]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert calls == [KernelCall(was_compiled=True, was_logged=False)] * 2


@pytest.mark.usefixtures("call_kernel")
def test_compilation_of_user_kernel_is_not_logged(caplog):
    assert numba.njit(lambda x: x + 1)(1) == 2
    assert not caplog.records


def test_kernel_is_compiled_after_lock_timeout(call_kernel, tmp_path, monkeypatch):
    call_kernel()
    [index_path] = (tmp_path / "cache").rglob("*.nbi")
    index_path.unlink()
    monkeypatch.setattr(kernel_compiler, "_LOCK_TIMEOUT_SECONDS", 0.01)
    with FileLock(f"{index_path}.lock"):
        assert call_kernel().was_compiled


def test_kernel_is_compiled_if_lock_file_cannot_be_created(call_kernel, tmp_path):
    call_kernel()
    [index_path] = (tmp_path / "cache").rglob("*.nbi")
    index_path.unlink()
    lock_path = index_path.with_suffix(".nbi.lock")
    lock_path.unlink(missing_ok=True)
    lock_path.mkdir()
    assert call_kernel().was_compiled


def test_kernel_is_loaded_after_lock_owner_saves_it(call_kernel, tmp_path):
    call_kernel()
    [index_path] = (tmp_path / "cache").rglob("*.nbi")
    hidden_path = index_path.rename(tmp_path / "index")
    lock = FileLock(f"{index_path}.lock", thread_local=False)
    lock.acquire()

    def save_and_unlock():
        hidden_path.rename(index_path)
        lock.release()

    timer = Timer(0.5, save_and_unlock)
    timer.start()
    call = call_kernel()
    timer.join()
    assert call == KernelCall(was_compiled=False, was_logged=False)


@pytest.mark.usefixtures("call_kernel")
def test_callee_has_no_wrapper_but_is_callable_from_python():
    @compile_kernel
    def increment(x):
        return x + 1

    @compile_kernel
    def increment_twice(x):
        return increment(increment(x))

    assert increment_twice(1) == 3
    assert not increment.signatures
    assert increment(1) == 2
    assert numba.njit(lambda x: increment(x))(1) == 2


@pytest.mark.usefixtures("call_kernel")
def test_intrinsics_match_python_and_need_no_compilation():
    def compute(n_rows, value):
        counts = np.zeros((n_rows, 2), np.uint32)
        extrema = np.empty(4)
        extrema[0] = min(value, n_rows)
        extrema[1] = max(value, n_rows)
        extrema[2] = min(n_rows, value)
        extrema[3] = max(n_rows, value)
        return counts, extrema

    kernel = compile_kernel(compute)
    with install_recorder("numba:compile") as recorder:
        for value in (0.5, np.nan):
            for actual, expected in zip(kernel(3, value), compute(3, value), strict=True):
                np.testing.assert_array_equal(actual, expected, strict=True)
    compiled_names = " ".join(event.data["dispatcher"].__qualname__ for _, event in recorder.buffer)
    assert not re.search("min|max|empty|zeros", compiled_names)
    with pytest.raises(ValueError, match="negative dimensions"):
        kernel(-1, 0.5)
