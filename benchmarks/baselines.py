"""CPU time of the baseline selectors and their peer implementations: one thread, warm, through the public `fit`.

Each `time_*` function takes our fitted `selector`, `X` and `y`, and returns the peer's time in seconds and its result,
which crosscheck.py compares with ours. With selector labels as arguments, only those are measured and no table is
written.
"""

import sys
from functools import partial
from time import process_time
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector, f_classif
from sklearn.metrics import make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits
lazy from fast_select import MultiSURF as FastMultiSURF
lazy from frlearn import feature_preprocessors
lazy from skrebate import MultiSURF as RebateMultiSURF

from benchmarks import peers
from benchmarks.common import (
    ResultTable,
    format_seconds,
    load_catalog_arrays,
    make_gaussian_data,
    make_selector_from_label,
    measure_time,
)
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.model_selection.protocols import CrossValidation
from fuzzysel.preprocessing.mdl import discretize_mdl
from tests import literal

measure_cpu_time = partial(measure_time, budget=0.3, clock=process_time)


def make_labeled_data(X, y):
    return LabeledData(X.T.copy(), np.zeros(X.shape[1], np.intp), ClassTarget(y, np.unique(y)))


def time_frlearn(selector, X, y):
    """Time FRFS. It standardises the features, as `relation=triangular` does; `linear` needs min-max scaling."""
    weights = 0.5 ** np.arange(selector.neighbours)
    peer = feature_preprocessors.FRFS(
        selector.n_features_, owa_weights=lambda n: np.pad(weights / weights.sum(), (0, n - len(weights)))
    )
    scaled = literal.scale_min_max(X) if selector.relation == "linear" else X / X.std(axis=0)
    with patch("frlearn.neighbours.feature_preprocessors.Standardiser", lambda: lambda _: lambda _: scaled):
        return measure_cpu_time(lambda: set(np.flatnonzero(peer(X, y).selection)))


def time_numpy(selector, X, y):
    name = type(selector).__name__.lower()
    values = discretize_mdl(make_labeled_data(X, y)).codes.T if name == "fcbf" else X
    return measure_cpu_time(lambda: getattr(literal, name)(values, y, selector.n_features_to_select)[0])


def time_weka(selector, X, y):
    seconds, selected = peers.run_weka("CfsSubsetEval", X, y)
    return seconds, set(selected.astype(int))


def time_anova(selector, X, y):
    return measure_cpu_time(lambda: f_classif(X, y)[0])


def time_glmnet(selector, X, y):
    return peers.run_glmnet(X, y, selector.l1_ratio, selector.n_features_to_select)


def time_forest(selector, X, y):
    return measure_cpu_time(
        lambda: RandomForestClassifier(random_state=0).fit(literal.scale_min_max(X), y).feature_importances_
    )


def time_fast_select(selector, X, y):
    return measure_cpu_time(
        lambda: FastMultiSURF(1, backend="cpu", discrete_limit=0, n_jobs=1).fit(X, y).feature_importances_
    )


def time_skrebate(selector, X, y):
    return measure_cpu_time(
        lambda: (
            RebateMultiSURF(categorical_threshold=0, multiclass_threshold=99).fit(X, y).feature_importances_
        )
    )


def time_sequential(selector, X, y):
    """Time scikit-learn's forward selection on our inner folds.

    k-NN is used for timing and naive Bayes for comparing results, because the two k-NNs break ties differently.
    We pool the folds' predictions and the peer averages fold scores, so each fold scores its term of the pooled value.
    """
    folds = [
        (split.train, split.test)
        for split in CrossValidation(folds=5, repeats=1).make_splits(make_labeled_data(X, y), (5,))
    ]
    knn = make_pipeline(MinMaxScaler(), KNeighborsClassifier(3))
    peer = SequentialFeatureSelector(
        knn if selector.classifier == "knn" else GaussianNB(),
        n_features_to_select=selector.n_features_,
        scoring=make_scorer(lambda y_true, y_pred: (y_true == y_pred) @ (1 / np.bincount(y)[y_true])),
        cv=folds,
    )
    return measure_cpu_time(lambda: set(peer.fit(X, y).get_support(indices=True)))


PEERS = [  # selector label, peer name, timing function, n_features_to_select
    ("frfs", "fuzzy-rough-learn", time_frlearn, 5),
    ("frfs[relation=triangular,neighbours=3]", "fuzzy-rough-learn", time_frlearn, 5),
    ("nrs", "NumPy", time_numpy, 5),
    ("handi", "NumPy", time_numpy, 5),
    ("cfs", "Weka", time_weka, None),
    ("fcbf", "NumPy", time_numpy, 99),
    ("f-test", "scikit-learn", time_anova, None),
    ("lasso", "glmnet", time_glmnet, 10),
    ("lasso[l1_ratio=0.5]", "glmnet", time_glmnet, 10),
    ("forest", "scikit-learn", time_forest, None),
    ("multisurf", "fast-select", time_fast_select, None),
    ("multisurf", "skrebate", time_skrebate, None),
    ("sequential", "scikit-learn", time_sequential, 2),
]


def main(requested_labels):
    inputs = {
        "wdbc": load_catalog_arrays("wdbc"),
        "colon": load_catalog_arrays("colon"),
        "1,000 x 100": make_gaussian_data(1000, 100),
    }
    table = ResultTable("baselines", "Selector", "Input", "Peer", "Peer's time", "Ours", "Ratio")
    for label, peer_name, time_peer, n_selected in PEERS:
        if time_peer is time_skrebate or (
            requested_labels and label not in requested_labels
        ):  # fast-select is faster
            continue
        for input_name, data in inputs.items():
            if data is None or (time_peer in (time_sequential, time_frlearn) and input_name == "1,000 x 100"):
                continue
            X, y = (data[0][:, :50], data[1]) if time_peer is time_sequential else data
            selector = make_selector_from_label(label, n_features_to_select=n_selected)
            seconds, selector = measure_cpu_time(partial(selector.fit, X, y))
            peer_seconds = time_peer(selector, X, y)[0]
            times = format_seconds(peer_seconds), format_seconds(seconds)
            table.add_row(label, input_name, peer_name, *times, f"{peer_seconds / seconds:.3g}x")
    if not requested_labels:
        table.write()


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
