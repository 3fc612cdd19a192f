"""Array types, the tie tolerance, numba compilation, and thread parallelism for array code."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from math import ceil
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numba.extending import intrinsic
from numpy.typing import NDArray

from fuzzysel.core.kernel_compiler import make_jit_decorator

FloatArray = NDArray[np.float64]
Float32Array = NDArray[np.float32]
IntArray = NDArray[np.intp]
CodeArray = NDArray[np.uint32]  # unsigned, so that compiled code indexes by them without a sign check
BoolArray = NDArray[np.bool_]

# Scores that differ by less are tied, and the lower column index wins. The tolerance is relative above 1.
TIE_TOLERANCE = 1e-12

_VALUES_PER_BATCH = 1 << 19  # enough work to justify handing a batch to a thread
_UNLIMITED_BATCH_SIZE = 1 << 30

_n_threads: ContextVar[int] = ContextVar("n_threads", default=1)
_thread_pool: ContextVar[ThreadPoolExecutor] = ContextVar("thread_pool")

# numba's cache misses an edit to a callee in another file, so a kernel calls only its own file's kernels.
compile_kernel = make_jit_decorator()
# For kernels whose sums and maxima should use SIMD. They may reorder sums, and their input must have no NaN.
FASTMATH_FLAGS = {"reassoc", "contract", "nnan", "nsz"}
compile_simd_kernel = make_jit_decorator(fastmath=FASTMATH_FLAGS)


def _define_population_count(_typing_context: Any, word_type: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return word_type(word_type), generate_code


# For kernels: the number of set bits in a word, by the processor's instruction. numba has no `bit_count`.
count_ones: Any = intrinsic(_define_population_count)


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `parallel_map` use `n_jobs` threads, including the caller's. None keeps the current number."""
    if n_jobs is None:
        yield
        return
    n_threads = effective_n_jobs(n_jobs)
    with ThreadPoolExecutor(max(n_threads - 1, 1)) as pool, _n_threads.set(n_threads), _thread_pool.set(pool):
        yield


def parallel_map[Item, Value](function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """Apply `function` to each of `items` on the threads that `use_threads` allows, and keep their order.

    A nested call runs on one thread. The calling thread also processes items, and does not wait for a pool thread
    that has not started, so the overhead on small jobs is low.
    """
    n_threads = min(_n_threads.get(), len(items))
    if n_threads < 2:
        return [function(item) for item in items]
    pending = deque(enumerate(items))
    results: dict[int, Value] = {}

    def process_pending() -> None:
        try:
            while True:
                try:
                    index, item = pending.popleft()
                except IndexError:
                    return
                results[index] = function(item)
        finally:
            pending.clear()  # so that an error or Ctrl-C stops the other threads

    futures = [_thread_pool.get().submit(process_pending) for _ in range(n_threads - 1)]
    with _n_threads.set(1):
        process_pending()
    for future in futures:
        if not future.cancel():
            future.result()
    return [results[index] for index in range(len(items))]


def map_column_batches(
    kernel: Callable[[IntArray], NDArray[Any]], columns: IntArray, max_batch_size: int = _UNLIMITED_BATCH_SIZE
) -> NDArray[Any]:
    """Apply `kernel` to batches of `columns` in parallel, and concatenate the results.

    Parameters
    ----------
    kernel : callable
        Maps a batch of column indices to an array with one entry per column on its first axis.
    columns : ndarray of shape (n_columns,)
    max_batch_size : int, optional
        The maximum number of columns in a batch. By default there is one batch per thread.

    Returns
    -------
    results : ndarray of shape (n_columns, ...)
    """
    columns_per_thread = ceil(len(columns) / _n_threads.get())
    batch_size = max(1, min(max_batch_size, columns_per_thread))
    if batch_size >= len(columns):
        return kernel(columns)
    batches = [columns[start:stop] for start, stop in gen_batches(len(columns), batch_size)]
    return np.concatenate(parallel_map(kernel, batches))


def compute_batch_size(values_per_item: int) -> int:
    """Compute the number of items in a batch for one thread. Small batches balance the threads' load."""
    return 1 + _VALUES_PER_BATCH // max(values_per_item, 1)


def map_slices(function: Callable[[slice], object], n_items: int, values_per_item: int) -> None:
    """Call `function`, a cheap pass over the data, on slices of ``range(n_items)``, in parallel if it is large."""
    batches = gen_batches(n_items, compute_batch_size(values_per_item))
    parallel_map(function, [slice(start, stop) for start, stop in batches])


def gen_batches(n_items: int, batch_size: int) -> list[tuple[int, int]]:
    """List each batch's start and stop. A fixed `batch_size` keeps sums independent of the number of threads."""
    return [(start, min(start + batch_size, n_items)) for start in range(0, n_items, batch_size)]
