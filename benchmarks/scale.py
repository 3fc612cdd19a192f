"""Selectors on large inputs, each in a separate process: time on one and two threads, and peak memory."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from time import perf_counter

import numpy as np

from benchmarks.common import ResultTable, format_seconds, load_catalog_arrays, make_gaussian_data
from fuzzysel import make_selector

MAX_ROUNDS = 7
TIME_BUDGET = 20  # seconds after which a case starts no further round
LINEAR_TIME_SELECTORS = ["fuzzy-entropy", "f-information", "jmi", "mrmr", "cmim"]
CASES = [  # selector, catalog name or shape, n_features_to_select
    *((name, "letter", 15) for name in ("ffs-rrd", "l-frfs", "fnce")),
    *((name, (200, 20_000), 50) for name in ("ffs-rrd", "l-frfs", "fnce")),
    ("fwrfs", (100_000, 50), 20),
    *((name, (1_000_000, 50), 15) for name in LINEAR_TIME_SELECTORS),
    *((name, (200, 100_000), 50) for name in LINEAR_TIME_SELECTORS),
]


def time_fit(name, shape, n_selected, n_jobs):
    """Return the seconds that one fit takes, and the feature scores."""
    start = perf_counter()
    scores = (
        make_selector(name, n_features_to_select=n_selected, n_jobs=n_jobs).fit(*load_input(shape)).scores_
    )
    return perf_counter() - start, scores


@cache
def load_input(shape):
    return load_catalog_arrays(shape) if isinstance(shape, str) else make_gaussian_data(*shape)


def measure_case(name, shape, n_selected):
    """Return the minimum seconds on one thread, on two threads and in two concurrent processes, and the peak bytes."""
    if load_input(shape) is None:
        return None
    make_selector(name).fit(*make_gaussian_data(60, 6))  # compile the kernels
    case = name, shape, n_selected
    rounds = []
    start = perf_counter()
    with ProcessPoolExecutor(2, get_context("fork")) as executor:
        # The three measurements are interleaved, because the machine's speed drifts.
        while len(rounds) < MAX_ROUNDS and perf_counter() - start < TIME_BUDGET:
            futures = [executor.submit(time_fit, *case, n_jobs=1) for _ in range(2)]
            concurrent_seconds = np.mean([future.result()[0] for future in futures])
            serial_seconds, serial_scores = time_fit(*case, n_jobs=1)
            threaded_seconds, threaded_scores = time_fit(*case, n_jobs=2)
            np.testing.assert_array_equal(serial_scores, threaded_scores)
            rounds.append([serial_seconds, threaded_seconds, concurrent_seconds])
    return *np.min(rounds, axis=0), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main(requested_names):
    headings = (
        "Selector",
        "Input",
        "Kept",
        "One thread",
        "Two threads",
        "Speed-up",
        "Two fits at once",
        "Peak memory",
    )
    table = ResultTable("scale", *headings)
    for name, shape, n_selected in (
        case for case in CASES if case[0] in requested_names or not requested_names
    ):
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            if measurement := executor.submit(measure_case, name, shape, n_selected).result():
                serial_seconds, threaded_seconds, concurrent_seconds, peak_bytes = measurement
                input_name = shape if isinstance(shape, str) else f"{shape[0]:,} x {shape[1]:,}"
                table.add_row(
                    f"`{name}`",
                    input_name,
                    n_selected,
                    format_seconds(serial_seconds),
                    format_seconds(threaded_seconds),
                    f"{serial_seconds / threaded_seconds:.2f}x",
                    f"{2 * serial_seconds / concurrent_seconds:.2f}x",
                    f"{peak_bytes / 1e9:.2f} GB",
                )
    if not requested_names:
        table.write()


if __name__ == "__main__":
    main(sys.argv[1:])
