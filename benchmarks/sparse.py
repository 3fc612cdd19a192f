"""CPU time and peak memory of `fit` on sparse word counts, beside scikit-learn: one thread, warm.

The larger matrix has ten times the entries of the smaller, and a hundred times its cells. With selector labels as
arguments, only those are measured and no table is written.
"""

import sys
import tracemalloc
import warnings
from functools import partial
from time import process_time

import numpy as np
from scipy import sparse
from sklearn.feature_selection import chi2, f_classif, f_regression, mutual_info_classif
from threadpoolctl import threadpool_limits

from benchmarks.common import (
    ResultTable,
    format_seconds,
    make_selector_from_label,
    measure_time,
)

SHAPES = [(3_000, 20_000), (30_000, 200_000)]
WORDS_PER_DOCUMENT = 100
N_CLASSES = 4
N_SELECTED = 20
N_SAMPLED_COLUMNS = 50  # `mutual_info_classif` takes minutes for all columns

CASES = [  # selector label, whether the target is continuous, scikit-learn's function
    ("f-test", False, f_classif),
    ("f-test", True, f_regression),
    ("chi-square", False, chi2),
    ("mim", False, mutual_info_classif),
    ("mrmr", False, None),
    ("jmi", False, None),
]


def make_word_counts(n_samples, n_features):
    """Generate a CSR matrix X of Zipf-distributed words, and classes y that shift the index of a tenth of them."""
    rng = np.random.default_rng(0)
    y = rng.integers(N_CLASSES, size=n_samples)
    rows = np.repeat(np.arange(n_samples, dtype=np.int32), WORDS_PER_DOCUMENT)
    frequencies = 1 / (np.arange(n_features) + 10)
    words = rng.choice(n_features, len(rows), p=frequencies / frequencies.sum())
    is_topical = rng.random(len(rows)) < 0.1
    words = np.where(is_topical, (words + 500 * (y[rows] + 1)) % n_features, words)
    return sparse.csr_array((np.ones(len(rows)), (rows, words.astype(np.int32))), (n_samples, n_features)), y


def measure_call(function):
    """Return the CPU seconds of `function()`, and the peak bytes that it allocates."""
    seconds, _ = measure_time(function, budget=0.1, clock=process_time)
    tracemalloc.start()
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak_bytes


def measure_peer(peer, X, y):
    """Return the name, time and peak memory of the scikit-learn function `peer`, as table cells."""
    name = f"`{peer.__name__}`"
    if peer is mutual_info_classif:
        step = X.shape[1] // N_SAMPLED_COLUMNS
        seconds, _ = measure_time(partial(peer, X[:, ::step], y), budget=0, clock=process_time)
        return name, f"about {seconds * step / 60:.2g} min", ""
    with warnings.catch_warnings(action="ignore"):  # about the empty columns
        seconds, peak_bytes = measure_call(partial(peer, X, y))
    return name, format_seconds(seconds), format_megabytes(peak_bytes)


def format_megabytes(n_bytes):
    return f"{n_bytes / 1e6:.0f} MB"


def main(requested_labels):
    headings = "Selector", "Input", "Entries", "Time", "Peak memory", "Peer", "Peer's time", "Peer's memory"
    table = ResultTable("sparse", *headings)
    datasets = [make_word_counts(*shape) for shape in SHAPES]
    for label, is_continuous, peer in CASES:
        if requested_labels and label not in requested_labels:
            continue
        selector = make_selector_from_label(label, n_features_to_select=N_SELECTED)
        for X, classes in datasets:
            y = classes + np.random.default_rng(0).normal(size=len(classes)) if is_continuous else classes
            seconds, peak_bytes = measure_call(partial(selector.fit, X, y))
            name = f"`{label}`, regression" if is_continuous else f"`{label}`"
            input_cells = f"{X.shape[0]:,} x {X.shape[1]:,}", f"{X.nnz:,}"
            peer_cells = measure_peer(peer, X, y) if peer else ("", "", "")
            table.add_row(
                name, *input_cells, format_seconds(seconds), format_megabytes(peak_bytes), *peer_cells
            )
    if not requested_labels:
        table.write(
            f"With {N_CLASSES} classes and {N_SELECTED} selected features. Peak"
            " memory excludes the input. `chi2` computes another statistic, from the sums of the counts. The time"
            f" of `mutual_info_classif` is extrapolated from {N_SAMPLED_COLUMNS} columns."
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
