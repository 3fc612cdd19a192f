"""Time of `compare` against the same experiment built from `Pipeline` and `cross_validate`, on one core each."""

import sys
from time import perf_counter, process_time

import numpy as np
from fast_select import mRMR
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.feature_selection import SelectKBest, f_regression, mutual_info_regression
from sklearn.linear_model import BayesianRidge
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    KFold,
    RepeatedStratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import fuzzysel
from benchmarks import peers
from benchmarks.common import (
    ResultTable,
    bin_equal_frequency,
    format_seconds,
    load_catalog_arrays,
    measure_time,
    run_benchmarks,
)
from tests import literal


class Similarity(ClassifierMixin, BaseEstimator):
    """The similarity classifier with geometric means and p = 2, in NumPy."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.ideals_ = np.array(
            [np.exp(np.log(X[y == label].clip(1e-4, 1)).mean(0)) for label in self.classes_]
        )
        return self

    def predict(self, X):
        return self.classes_[
            np.log(1 - abs(X.clip(1e-4, 1)[:, None] ** 2 - self.ideals_**2)).sum(2).argmax(1)
        ]


class BinnedMRMR(TransformerMixin, BaseEstimator):
    """fast-select's mRMR on equal-frequency bins."""

    def __init__(self, k):
        self.k = k

    def fit(self, X, y):
        self.selected_ = mRMR(self.k, backend="cpu").fit(bin_equal_frequency(X), y).top_features_
        return self

    def transform(self, X):
        return X[:, self.selected_]


SELECTORS = {
    "fuzzy-entropy": lambda k: SelectKBest(literal.compute_similarity_entropies, k=k),
    "relieff": peers.make_fast_relieff,
    "mrmr": BinnedMRMR,
}
CLASSIFIERS = {
    "similarity": Similarity(),
    "knn": KNeighborsClassifier(3),
    "naive-bayes": GaussianNB(),
    "svm": SVC(kernel="linear"),
}


def time_refitting(selectors, classifier, splits, sizes):
    """Refit a pipeline at each size, on the first tenth of `splits`.

    Return the seconds scaled to all the splits, and the first selector's accuracy at 8 features.
    """
    X, y = load_catalog_arrays("wdbc")
    all_splits = list(splits.split(X, y))
    timed_splits = all_splits[: len(all_splits) // 10]

    def compute_accuracy(name, size, cv):
        pipeline = make_pipeline(MinMaxScaler(), SELECTORS[name](size), CLASSIFIERS[classifier])
        return cross_validate(pipeline, X, y, cv=cv, error_score="raise")["test_score"].mean()

    for name in selectors:
        compute_accuracy(name, 1, 2)  # warm up
    start = perf_counter()
    scores = {
        (name, size): compute_accuracy(name, size, timed_splits) for name in selectors for size in sizes
    }
    seconds = (perf_counter() - start) * len(all_splits) / len(timed_splits)
    return seconds, scores[selectors[0], 8]


def add_timing_row(table, title, selectors, classifier, protocol, splits, sizes):
    peer_seconds, peer_accuracy = time_refitting(selectors, classifier, splits, sizes)
    options = {"protocol": protocol, "features": 8, "sizes": sizes, "metrics": "accuracy", "jobs": 1}
    seconds, results = measure_time(
        lambda: fuzzysel.compare("wdbc", selectors, classifiers=classifier, **options), budget=3
    )
    ratio = peer_seconds / seconds
    scores = f"{100 * peer_accuracy:.2f} / {100 * results.summary['mean'][0]:.2f}"
    table.add_row(
        title,
        f"`{classifier}`",
        format_seconds(peer_seconds),
        format_seconds(seconds),
        f"{ratio:.3g}x",
        scores,
    )


REGRESSORS = {
    "ridge": make_pipeline(StandardScaler(), BayesianRidge()),
    "knn": make_pipeline(MinMaxScaler(), KNeighborsRegressor()),
}
REGRESSION_SELECTORS = {
    "f-test": lambda k: SelectKBest(f_regression, k=k),
    "mim": lambda k: SelectKBest(mutual_info_regression, k=k),
}


def add_regression_row(table, dataset, selectors, regressor, n_repeats=10):
    """Time pipelines that are refitted at each size on one repeat, and scale that to `compare`'s `n_repeats`."""
    X = dataset.X.to_numpy(float)
    y = dataset.y.to_numpy()
    sizes = np.unique(np.geomspace(1, min(X.shape[1], 50), 13).round()).astype(int).tolist()

    def compute_r2(name, size, n_folds=10):
        pipeline = make_pipeline(REGRESSION_SELECTORS[name](size), REGRESSORS[regressor])
        return r2_score(y, cross_val_predict(pipeline, X, y, cv=KFold(n_folds, shuffle=True, random_state=0)))

    def run_comparison(repeats):
        options = {"features": sizes[-1], "sizes": sizes, "metrics": "r2", "repeats": repeats, "jobs": 1}
        return fuzzysel.compare(dataset, selectors, regressors=regressor, **options)

    for name in selectors:
        compute_r2(name, 1, n_folds=2)  # warm up
    run_comparison(1)
    start = process_time()
    scores = {(name, size): compute_r2(name, size) for name in selectors for size in sizes}
    peer_seconds = n_repeats * (process_time() - start)
    start = process_time()
    results = run_comparison(n_repeats)
    seconds = process_time() - start
    selector_names = " and ".join(f"`{name}`" for name in selectors)
    table.add_row(
        f"{selector_names} on {dataset.name}, {len(sizes)} sizes",
        f"`{regressor}`",
        format_seconds(peer_seconds),
        format_seconds(seconds),
        f"{peer_seconds / seconds:.3g}x",
        f"{100 * scores[selectors[0], sizes[-1]]:.1f} / {100 * results.summary['mean'][0]:.1f}",
    )


def benchmark_regression():
    headings = (
        "10 x 10 folds",
        "Regressor",
        "Refitting",
        "Ours",
        "Ratio",
        "R² at the largest size, theirs / ours",
    )
    table = ResultTable("regression-experiments", *headings)
    for name, selectors in (("diabetes", ["f-test", "mim"]), ("diabetes", ["f-test"]), ("meats", ["f-test"])):
        for regressor in REGRESSORS:
            add_regression_row(table, fuzzysel.load_dataset(name), selectors, regressor)
    table.write()


def benchmark_classification():
    headings = "On wdbc", "Classifier", "Refitting", "Ours", "Ratio", "Accuracy at 8, theirs / ours"
    table = ResultTable("experiments", *headings)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    sizes = [1, 2, 3, 4, 6, 8, 11, 14, 17, 21, 25, 30]
    for classifier in CLASSIFIERS:
        title = "`relieff` and `mrmr`, 10 x 10 folds, 12 sizes"
        add_timing_row(table, title, ["relieff", "mrmr"], classifier, "cv[repeats=10]", folds, sizes)
    halves = StratifiedShuffleSplit(1000, test_size=284, random_state=0)
    title = "`fuzzy-entropy`, 1000 halves, 30 sizes"
    add_timing_row(
        table,
        title,
        ["fuzzy-entropy"],
        "similarity",
        "half-splits[repeats=1000]",
        halves,
        list(range(1, 31)),
    )
    table.write()


BENCHMARKS = {"classification": benchmark_classification, "regression": benchmark_regression}

if __name__ == "__main__":
    with threadpool_limits(1):
        run_benchmarks(BENCHMARKS, sys.argv[1:])
