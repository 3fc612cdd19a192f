"""Time of each selector and its fastest peer implementation: one thread, warm, through the public `fit`.

Each `time_*` function returns the seconds taken and the result: selected indices, or predictions for C4.5.
With selector labels as arguments, only those are measured and no table is written.
"""

import sys
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.common import (
    ResultTable,
    bin_equal_frequency,
    format_seconds,
    load_catalog_arrays,
    make_gaussian_data,
    make_selector_from_label,
    measure_time,
)
from fuzzysel import make_classifier
from tests import literal

INPUTS = {
    "colon": lambda: load_catalog_arrays("colon"),
    "200 x 20,000": lambda: make_gaussian_data(200, 20_000),
    "5,000 x 100": lambda: make_gaussian_data(5_000, 100),
    "letter": lambda: load_catalog_arrays("letter"),
    "wdbc": lambda: load_catalog_arrays("wdbc"),
    "2,000 x 30": lambda: make_gaussian_data(2_000, 30),
    "20,000 x 40": lambda: make_gaussian_data(20_000, 40, seed=1),
}
STANDARD_INPUTS = list(INPUTS)[:4]
TIE_TOLERANCE = 1e-9  # scores this close differ only by rounding
WEKA_EVALUATORS = {
    "information-gain": "InfoGainAttributeEval",
    "gain-ratio": "GainRatioAttributeEval",
    "symmetrical-uncertainty": "SymmetricalUncertAttributeEval",
    "chi-square": "ChiSquaredAttributeEval",
}


@cache
def load_input(name):
    return INPUTS[name]()


def time_praznik(name, X, y, n_selected):
    return peers.run_praznik(name, X, y, n_selected)


def time_fast_select(name, X, y, n_selected):
    peers.make_fast_relieff(1).fit(X[:, :2], y)  # compile, or `measure_time` might time only that
    seconds, selector = measure_time(lambda: peers.make_fast_relieff(n_selected).fit(X, y))
    return seconds, selector.top_features_.tolist()


def time_weka(name, X, y, n_selected):
    seconds, scores = peers.run_weka(WEKA_EVALUATORS[name], X, y)
    return seconds, np.argsort(-scores.round(10), kind="stable")[:n_selected].tolist()


def time_j48(name, X, y, n_selected):
    seconds, values = peers.run_weka("J48", X, y)
    return seconds, values[1:].tolist()


def time_frlearn(name, X, y, n_selected):
    return measure_time(lambda: peers.run_frlearn(X, y, n_selected))[
        0
    ], None  # its relation differs from Salem's


def time_numpy(name, X, y, n_selected):
    seconds, (selected, _) = measure_time(lambda: getattr(literal, name.replace("-", "_"))(X, y, n_selected))
    return seconds, selected


def time_l_frfs(name, X, y, n_selected):
    """Time our own `l-frfs`, which searches the same pairs of rows by the Chebyshev distance."""
    seconds, _ = time_fuzzysel("l-frfs", X, y, n_selected, n_jobs=1)
    return seconds, None


PEER_NAMES = {
    time_praznik: "praznik",
    time_fast_select: "fast-select",
    time_weka: "Weka",
    time_j48: "Weka's J48",
}
PEER_NAMES |= {time_frlearn: "fuzzy-rough-learn", time_numpy: "NumPy", time_l_frfs: "our l-frfs"}
CASES = [  # selector label, timing function of the peer, input names
    *((name, time_praznik, STANDARD_INPUTS) for name in ("jmi", "mrmr", "jmim", "cmim[capped=true]", "cmim")),
    ("relieff", time_fast_select, STANDARD_INPUTS),
    *((name, time_weka, STANDARD_INPUTS) for name in WEKA_EVALUATORS),
    ("c45", time_j48, STANDARD_INPUTS),
    ("l-frfs", time_frlearn, ["colon", "wdbc"]),
    *((name, time_l_frfs, ["20,000 x 40"]) for name in ("frfs", "nrs")),
    *((name, time_numpy, ["2,000 x 30"]) for name in ("fwrfs", "ffs-rrd", "fnce", "fisen", "fnrs")),
    *(
        (name, time_numpy, ["2,000 x 30"])
        for name in ("f-information", "rough-quickreduct", "fuzzy-rough-quickreduct")
    ),
]


def time_fuzzysel(name, X, y, n_selected, n_jobs):
    if name == "c45":
        seconds, tree = measure_time(lambda: make_classifier(name, invariant=False).fit(X, y))  # as J48
        return seconds, tree.predict(X).tolist()
    seconds, selector = measure_time(
        lambda: make_selector_from_label(name, n_features_to_select=n_selected, n_jobs=n_jobs).fit(X, y)
    )
    return seconds, selector.order_[: selector.n_features_].tolist()


def matches_up_to_ties(name, X, y, peer_order):
    """Return whether each feature in `peer_order` has our best score, given the features before it."""

    def compute_best_score(columns, step):
        selector = make_selector_from_label(name, n_features_to_select=step + 1, keep=range(step))
        selector.fit(X[:, columns], y)
        return selector.scores_[selector.order_[step]]

    all_columns = [*peer_order, *np.setdiff1d(np.arange(X.shape[1]), peer_order)]
    return all(
        abs(compute_best_score(all_columns, step) - compute_best_score(peer_order[: step + 1], step))
        < TIE_TOLERANCE
        for step in range(len(peer_order))
    )


def describe_agreement(name, X, y, result, peer_result):
    if peer_result is None or name == "cmim":  # praznik implements cmim[capped=true]
        return "defined otherwise"
    if result == peer_result:
        return "yes"
    if name != "c45" and matches_up_to_ties(name, X, y, peer_result):
        return "up to ties"
    return "**no**"


def main(requested_names):
    headings = "Selector", "Input", "Peer", "Peer's time", "Ours", "Two threads", "Ratio", "Same result"
    table = ResultTable("speed", *headings)
    for name, time_peer, input_names in CASES:
        if requested_names and name not in requested_names:
            continue
        peer_name = PEER_NAMES[time_peer]
        for input_name in input_names:
            if load_input(input_name) is None:
                continue
            X, y = load_input(input_name)
            if time_peer is time_praznik:
                X = bin_equal_frequency(X)
            n_selected = 15 if X.shape[1] <= 50 else 50
            seconds, result = time_fuzzysel(name, X, y, n_selected, n_jobs=1)
            # fuzzy-rough-learn would continue after the dependency stops increasing, so it gets our subset size.
            peer_n_selected = len(result) if time_peer is time_frlearn else n_selected
            peer_seconds, peer_result = time_peer(name, X, y, peer_n_selected)
            threaded_time = ""
            if name != "c45":
                threaded_time = format_seconds(time_fuzzysel(name, X, y, n_selected, n_jobs=2)[0])
            ratio = peer_seconds / seconds
            times = format_seconds(peer_seconds), format_seconds(seconds), threaded_time, f"{ratio:.3g}x"
            agreement = describe_agreement(name, X, y, result, peer_result)
            table.add_row(f"`{name}`", input_name, peer_name, *times, agreement)
    if not requested_names:
        table.write()


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
