"""CPU time of the selectors' regression forms and their peers: one thread, warm, through the public `fit`.

Each `time_*` function takes our fitted `selector`, `X` and `y`. It returns the peer's time in seconds, and whether
its result equals ours, or None if it computes something else. With selector labels as arguments, only those are
measured and no table is written.
"""

import sys
from functools import partial
from time import process_time

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import f_regression, r_regression
from sklearn.linear_model import lars_path
from threadpoolctl import threadpool_limits
lazy from skrebate import ReliefF as RebateReliefF

from benchmarks import peers
from benchmarks.common import (
    ResultTable,
    format_seconds,
    make_selector_from_label,
    measure_time,
)

SHAPES = [(400, 20), (20_000, 100), (200, 20_000)]  # small, tall and wide
PAIRWISE_SHAPES = [(400, 20), (2_000, 30), (100, 2_000)]  # for time that is quadratic in the rows
N_INFORMATIVE = 10
AGREEMENT_LABELS = {True: "yes", False: "**no**", None: "defined otherwise"}

measure_cpu_time = partial(measure_time, budget=0.3, clock=process_time)


def make_regression_data(n_samples, n_features):
    """Generate correlated Gaussian features X, and a y that is linear in the first `N_INFORMATIVE`, with noise."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_samples, n_features)) + 0.5 * rng.standard_normal((n_samples, 1))
    y = X[:, :N_INFORMATIVE] @ rng.standard_normal(N_INFORMATIVE) + 2 * rng.standard_normal(n_samples)
    return X, y


def time_r_regression(selector, X, y):
    seconds, correlations = measure_cpu_time(lambda: r_regression(X, y))
    return seconds, np.allclose(selector.scores_, abs(correlations))


def time_f_regression(selector, X, y):
    seconds, (statistics, _) = measure_cpu_time(lambda: f_regression(X, y))
    return seconds, np.allclose(selector.scores_, statistics)


def time_lars_path(selector, X, y):
    """Time standardisation and the fewest steps that give our subset size, with the faster `Gram` option."""

    def compute_entry_order(n_steps, gram=None):
        standardized = X - X.mean(axis=0)
        standardized /= np.sqrt(np.einsum("ij,ij->j", standardized, standardized) / len(X))
        *_, coefficients = lars_path(
            standardized, y - y.mean(), Gram=gram, method="lasso", max_iter=n_steps, copy_X=False
        )
        _, features = np.nonzero(coefficients.T)
        return list(dict.fromkeys(features.tolist()))

    n_steps = selector.n_features_
    while n_missing := selector.n_features_ - len(compute_entry_order(n_steps)):
        n_steps += n_missing
    gram_options = [None, "auto"] if len(X) > X.shape[1] else [None]
    seconds, order = min(
        measure_cpu_time(partial(compute_entry_order, n_steps, gram)) for gram in gram_options
    )
    return seconds, order == selector.order_.tolist()


def time_glmnet(selector, X, y):
    """Time glmnet, whose grid of penalties does not order the features that enter between two of them."""
    return peers.time_gaussian_glmnet(X, y, selector.l1_ratio, selector.n_features_), None


def time_weka(selector, X, y):
    seconds, weights = peers.run_weka("ReliefFAttributeEval", X, y, task="regression")
    return seconds, np.allclose(selector.scores_, weights)


def time_skrebate(selector, X, y):
    """Time one call, which takes seconds. It divides neighbours into hits and misses by a threshold on the target."""
    start = process_time()
    RebateReliefF(n_neighbors=selector.k, label_type="continuous").fit(X, y)
    return process_time() - start, None


def time_abess_subset(selector, X, y):
    return peers.run_abess(X, y, selector.n_features_)[0], None


def time_abess_path(selector, X, y):
    return peers.run_abess(X, y, selector.n_features_)[1], None


def time_two_classes(selector, X, y):
    """Time our own selector on the target's halves as classes, scaled to the same number of selected features."""
    seconds, fitted = measure_cpu_time(partial(clone(selector).fit, X, y > np.median(y)))
    return seconds * selector.n_features_ / fitted.n_features_, None


PEERS = [  # selector label, peer name, timing function
    ("correlation", "`r_regression`", time_r_regression),
    ("f-test", "`f_regression`", time_f_regression),
    ("lasso", "`lars_path`", time_lars_path),
    ("lasso", "glmnet", time_glmnet),
    ("lasso[l1_ratio=0.5]", "glmnet", time_glmnet),
    ("relieff", "Weka", time_weka),
    ("relieff", "scikit-rebate", time_skrebate),
    ("least-squares", "abess, one size", time_abess_subset),
    ("least-squares", "abess, every size", time_abess_path),
    *((label, "itself on two classes", time_two_classes) for label in ("f-information", "l-frfs", "frfs")),
]


def main(requested_labels):
    headings = "Selector", "Input", "Peer", "Peer's time", "Ours", "Ratio", "Same result"
    table = ResultTable("regression-speed", *headings)
    for label, peer_name, time_peer in PEERS:
        if requested_labels and label not in requested_labels:
            continue
        shapes = PAIRWISE_SHAPES if make_selector_from_label(label).pairwise else SHAPES
        for n_samples, n_features in shapes:
            X, y = make_regression_data(n_samples, n_features)
            selector = make_selector_from_label(label, n_features_to_select=15 if n_features <= 50 else 50)
            seconds, selector = measure_cpu_time(partial(selector.fit, X, y))
            peer_seconds, is_same = time_peer(selector, X, y)
            times = format_seconds(peer_seconds), format_seconds(seconds), f"{peer_seconds / seconds:.3g}x"
            input_name = f"{n_samples:,} x {n_features:,}"
            table.add_row(f"`{label}`", input_name, peer_name, *times, AGREEMENT_LABELS[is_same])
    if not requested_labels:
        table.write()


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
