"""CPU time of `svm` and `logistic` over 12 subset sizes of one ranking: one thread, warm.

The SVM is compared with refitting `SVC`, and logistic regression with `knn` and with refitting `LogisticRegression`.
With dataset names as arguments, only those are measured and no table is written.
"""

import logging
import sys
from functools import partial
from time import process_time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import fuzzysel
from benchmarks.common import ResultTable, format_seconds, load_catalog_arrays, measure_time
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.targets import ClassTarget

DEVELOPMENT_DATASETS = ["wdbc", "qsar", "retinopathy", "libras"]
HELD_OUT_DATASETS = ["ionosphere", "climate", "wine", "ecoli", "srbct"]  # not used in developing the solvers
N_SIZES = 12
MAX_SIZE = 200

measure_cpu_time = partial(measure_time, budget=0.1, clock=process_time)


def make_sizes(max_size):
    """Return `N_SIZES` distinct sizes in geometric progression, or every size if there are fewer."""
    sizes = np.empty(0, np.intp)
    n_points = N_SIZES
    while len(sizes) < min(N_SIZES, max_size):
        sizes = np.unique(np.geomspace(1, max_size, n_points).round()).astype(np.intp)
        n_points += 1
    return sizes


class Curve:
    """One split of a dataset, whose columns are in the order of `mrmr` on the training rows."""

    def __init__(self, X, y):
        X_train, X_test, self.y_train, _ = train_test_split(X, y, test_size=0.1, random_state=0)
        self.sizes = make_sizes(min(X.shape[1], MAX_SIZE))
        selector = fuzzysel.make_selector("mrmr", n_features_to_select=int(self.sizes[-1]))
        order = selector.fit(X_train, self.y_train).order_[: self.sizes[-1]]
        self.X_train = X_train[:, order]
        self.X_test = X_test[:, order]

    def predict_prefixes(self, classifier, sizes=None):
        """Predict at every size in one call. The rows are new objects, so the time includes their scaling."""
        levels = np.zeros(self.sizes[-1], np.intp)
        target = ClassTarget(self.y_train, np.unique(self.y_train))
        train = LabeledData(np.ascontiguousarray(self.X_train.T), levels, target)
        test = FeatureMatrix(np.ascontiguousarray(self.X_test.T), levels)
        sizes = self.sizes if sizes is None else sizes
        return classifier.predict_prefixes(train, test, np.arange(sizes[-1]), sizes, False).labels

    def predict_separately(self, classifier):
        """Predict at each size without a warm start."""
        return np.concatenate([self.predict_prefixes(classifier, size) for size in self.sizes[:, None]])

    def predict_by_refitting(self, scaler, estimator):
        """Scale the rows once, and fit the scikit-learn `estimator` at each size."""
        X_train = scaler.fit_transform(self.X_train)
        X_test = scaler.transform(self.X_test)
        return np.array(
            [estimator.fit(X_train[:, :size], self.y_train).predict(X_test[:, :size]) for size in self.sizes]
        )


def format_differences(labels, expected):
    return f"{np.count_nonzero(labels != expected)} of {labels.size:,}"


def add_svm_rows(table, title, curve):
    for kernel in ("linear", "rbf"):
        svm = fuzzysel.make_classifier("svm", kernel=kernel)
        seconds, labels = measure_cpu_time(partial(curve.predict_prefixes, svm))
        refit = partial(curve.predict_by_refitting, MinMaxScaler(), SVC(kernel=kernel))
        peer_seconds, peer_labels = measure_cpu_time(refit)
        table.add_row(
            title,
            kernel,
            format_seconds(peer_seconds),
            format_seconds(seconds),
            f"{peer_seconds / seconds:.1f}x",
            format_differences(labels, peer_labels),
            format_differences(labels, curve.predict_separately(svm)),
        )


def time_comparison(dataset, classifier, sizes):
    """Time `compare` of `relieff` and `mrmr` in ten folds, with its ranking and scoring."""
    options = {"features": sizes[-1], "sizes": sizes, "repeats": 1, "jobs": 1}
    seconds, _ = measure_cpu_time(
        lambda: fuzzysel.compare(dataset, ["relieff", "mrmr"], classifiers=classifier, **options)
    )
    return seconds


def add_logistic_row(table, title, curve, dataset):
    seconds, labels = measure_cpu_time(partial(curve.predict_prefixes, fuzzysel.make_classifier("logistic")))
    knn_seconds, _ = measure_cpu_time(partial(curve.predict_prefixes, fuzzysel.make_classifier("knn")))
    refit = partial(curve.predict_by_refitting, StandardScaler())
    peer_seconds, _ = measure_cpu_time(partial(refit, LogisticRegression(max_iter=1000)))
    converged_labels = refit(LogisticRegression(solver="newton-cg", tol=1e-9))
    sizes = curve.sizes.tolist()
    comparison_ratio = time_comparison(dataset, "logistic", sizes) / time_comparison(dataset, "knn", sizes)
    table.add_row(
        title,
        format_seconds(seconds),
        f"{peer_seconds / seconds:.1f}x",
        f"{seconds / knn_seconds:.1f}x",
        f"{comparison_ratio:.1f}x",
        format_differences(labels, converged_labels),
    )


def main(requested_names):
    curves = {}
    for name in requested_names or DEVELOPMENT_DATASETS + HELD_OUT_DATASETS:
        if arrays := load_catalog_arrays(name):
            X, y = arrays
            marker = "" if name in DEVELOPMENT_DATASETS else "*"
            curves[name] = f"{name}{marker}, {len(X):,} x {X.shape[1]:,}, {y.max() + 1} classes", Curve(X, y)

    headings = (
        "Kernel",
        "Refitting `SVC`",
        "Ours",
        "Speed-up",
        "Differ from libsvm",
        "Differ from one size alone",
    )
    svm_table = ResultTable("svm-curves", "Dataset", *headings)
    for title, curve in curves.values():
        add_svm_rows(svm_table, title, curve)
    print()
    headings = "Speed-up on refitting", "Time / `knn`'s", "The same in `compare`", "Differ from converged"
    logistic_table = ResultTable("logistic-curves", "Dataset", "Ours", *headings)
    for name, (title, curve) in curves.items():
        add_logistic_row(logistic_table, title, curve, fuzzysel.load_dataset(name))

    if not requested_names:
        caption = "An asterisk marks a dataset not used in development."
        svm_table.write(caption)
        logistic_table.write(caption)


if __name__ == "__main__":
    logging.getLogger("fuzzysel").setLevel(logging.ERROR)
    with threadpool_limits(1):
        main(sys.argv[1:])
