"""Agreement with independent implementations, on datasets for which the tests hold no reference values.

Each check takes a component's `name`, `X` and `y`, and returns the text of a table cell and whether the results agree.
"""

import sys
from functools import partial
from unittest.mock import patch

import numpy as np
from fast_select import ReliefF, mRMR
from sklearn.naive_bayes import GaussianNB
from skrebate import MultiSURF

import fuzzysel
from benchmarks import baselines, peers
from benchmarks.common import ResultTable, bin_equal_frequency, load_catalog_arrays, make_selector_from_label
from benchmarks.speed import WEKA_EVALUATORS, matches_up_to_ties
from fuzzysel import make_classifier, make_selector

DATASETS = ["climate", "qsar", "retinopathy", "libras", "wpbc", "colon"]


def check_praznik(name, X, y):
    codes = bin_equal_frequency(X)
    codes = codes[:, np.ptp(codes, axis=0) > 0]
    n_selected = min(X.shape[1], 15)
    expected = peers.run_praznik(name, codes, y, n_selected)[1]
    selector = make_selector_from_label(name, n_features_to_select=n_selected).fit(codes, y)
    if selector.order_.tolist() == expected:
        return "same order", True
    if matches_up_to_ties(name, codes, y, expected):
        return "same but for ties", True
    return "differs", False


def check_weka(name, X, y):
    expected = peers.run_weka(WEKA_EVALUATORS.get(name, "ReliefFAttributeEval"), X, y)[1]
    difference = abs(make_selector(name).fit(X, y).scores_ - expected).max()
    return f"{difference:.0e}", difference < (5e-3 if name == "relieff" else 1e-9)


def check_j48(name, X, y):
    rows = np.random.default_rng(0).permutation(len(y))
    X, y = X[rows], y[rows]
    n_train = 2 * len(y) // 3
    expected_n_nodes, *expected_predictions = peers.run_weka("J48", X, y, n_train)[1]
    tree = make_classifier("c45", invariant=False).fit(X[:n_train], y[:n_train])
    n_mismatches = (tree.predict(X) != expected_predictions).sum()
    n_nodes = 1 + sum(n_branches for *_, n_branches in tree.model_.list_splits())
    agrees = n_nodes == expected_n_nodes and n_mismatches == 0
    return f"{n_nodes} / {expected_n_nodes:.0f} nodes, {n_mismatches} rows differ", agrees


def check_frlearn(name, X, y):
    """Compare on 300 rows and 20 features, because the peer allocates an (n, n, d) array."""
    X, y = X[:300, :20], y[:300]
    X = X[:, np.ptp(X, axis=0) > 0]
    actual = sorted(make_selector("l-frfs", n_features_to_select=5).fit(X, y).order_.tolist())
    expected = peers.run_frlearn_with_salem_relation(X, y, len(actual))
    return ("same set", True) if actual == expected else ("differs", False)


def check_stabm(name, X, y):
    data = fuzzysel.Dataset("data", X, y)
    results = fuzzysel.compare(
        data, ["mim", "fisen"], features=5 if name == "kuncheva" else "own", sizes=[], repeats=1
    )
    label = "mim" if name == "kuncheva" else "fisen"
    selections = results.selections[results.selections.selector == label]
    selection_matrix = np.zeros((10, results.record["datasets"]["data"]["features"]))
    selection_matrix[selections.split, selections.feature.factorize()[0]] = 1
    [actual] = results.stability.query("selector == @label and measure == @name").value
    difference = abs(actual - peers.run_stabm(selection_matrix)[int(name == "nogueira")])
    return f"{difference:.0e}", difference < 1e-12


def check_baseline(time_peer, n_selected, name, X, y):
    """Compare a subset, a ranking or scores. The slow peers get 250 rows and 20 features."""
    if time_peer in (baselines.time_frlearn, baselines.time_skrebate, baselines.time_sequential):
        rows = np.random.default_rng(0).permutation(len(y))[:250]
        X, y = X[rows, :20], np.unique(y[rows], return_inverse=True)[1]
    X = X[:, np.ptp(X, axis=0) > 0]
    if time_peer is baselines.time_skrebate:
        y = y % 2
    params = {"classifier": GaussianNB()} if time_peer is baselines.time_sequential else {}
    selector = make_selector_from_label(name, n_features_to_select=n_selected, **params).fit(X, y)
    with patch.object(baselines, "measure_cpu_time", lambda function: (0, function())):
        expected = time_peer(selector, X, y)[1]
    if isinstance(expected, set | list):
        agrees = expected == type(expected)(selector.order_.tolist())
        return f"same {'set' if isinstance(expected, set) else 'order'}" if agrees else "differs", agrees
    if time_peer is baselines.time_glmnet:
        difference = abs(expected / selector.scores_ - 1)[selector.order_].max()
        return f"{difference:.1%}", difference < 0.05
    difference = abs(selector.scores_ - expected).max() / abs(expected).max()
    return f"{difference:.0e}", difference < (1e-3 if time_peer is baselines.time_fast_select else 1e-9)


CHECKS = [
    *((name, "praznik", check_praznik) for name in ("jmi", "jmim", "mrmr", "cmim[capped=true]")),
    *((name, "Weka", check_weka) for name in (*WEKA_EVALUATORS, "relieff")),
    ("c45", "Weka's J48", check_j48),
    ("l-frfs", "fuzzy-rough-learn", check_frlearn),
    *(
        (name, title, partial(check_baseline, peer, n_selected))
        for name, title, peer, n_selected in baselines.PEERS
    ),
    *((name, "stabm", check_stabm) for name in ("kuncheva", "nogueira")),
]


def check_third_party_selectors():
    """Return whether other packages' selectors select the same features inside `compare` as on their own."""
    X, y = load_catalog_arrays("wine")
    X = bin_equal_frequency(X)
    selectors = [ReliefF(5, backend="cpu"), mRMR(5, backend="cpu"), MultiSURF(n_features_to_select=5)]
    dataset = fuzzysel.Dataset("wine", X, y)
    rankings = fuzzysel.compare(dataset, selectors, features=5, folds=2, repeats=1).rankings
    actual = rankings[rankings.kept].groupby("selector", sort=False).feature.agg(list)
    feature_names = rankings.feature.drop_duplicates().sort_values(
        key=lambda names: names.str.extract(r"(\d+)")[0].astype(int)
    )
    expected = [
        feature_names.iloc[selector.fit(X.astype(float), y).top_features_[:5]].tolist()
        for selector in selectors
    ]
    return actual.tolist() == expected


def main():
    loaded = {name: load_catalog_arrays(name) for name in DATASETS}
    datasets = {name: data for name, data in loaded.items() if data is not None}
    table = ResultTable("crosscheck", "Ours", "Peer", *datasets)
    agreements = []
    for name, peer, check in CHECKS:
        cells, verdicts = zip(*(check(name, *data) for data in datasets.values()), strict=True)
        table.add_row(
            f"`{name}`",
            peer,
            *(cell if agrees else f"MISMATCH: {cell}" for cell, agrees in zip(cells, verdicts, strict=True)),
        )
        agreements += verdicts
    agreements.append(check_third_party_selectors())
    verdict = "yes" if agreements[-1] else "no"
    table.write(
        f"fast-select's and skrebate's classes keep the same features inside `compare` as alone: {verdict}."
    )
    sys.exit(0 if all(agreements) else 1)


if __name__ == "__main__":
    main()
