"""False positive rate of the paired tests, and coverage of the confidence intervals, on simulated data.

The features form two identically distributed halves, and each of two selectors ranks only its own half. The selectors
are equally good by symmetry, so any significant difference is a false positive. To measure power, the class shift of
the second half is reduced. For the hypotheses that a default `compare` tests (`questions`), there are six such parts;
and against `random`, all features are identically distributed.

    python -m benchmarks.calibration [questions] [pairs] [power] [regression]
"""

import os
import sys
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import spearmanr

import fuzzysel
from benchmarks.common import ResultTable, run_benchmarks
from fuzzysel.datasets.checks.dataset import mark_validated
from fuzzysel.selectors import Correlation, Selector

os.environ["FUZZYSEL_IN_PROCESS"] = "1"  # otherwise every run would start a worker process for `Half`

N_DATASETS = 400
BATCH_SIZE = 20  # datasets in each parallel job
ALPHA = 0.05
SCENARIOS = {  # n_samples, n_features in each half, class shift of each half's three informative features
    "noise": (100, 10, 0.0),
    "weak signal": (100, 10, 0.5),
    "wide": (60, 250, 1.0),
    "nearly separable": (100, 10, 2.4),
    "weak signal, 30 groups": (120, 10, 0.8),
}
EXTRA_NULL_SCENARIOS = {"wide noise": (60, 250, 0.0), "noise, 30 groups": (120, 10, 0.0)}
PROTOCOLS = [
    "cv",
    "cv[repeats=10]",
    "cv[folds=5,repeats=1]",
    "half-splits",
    "holdout[repeats=20]",
    "time-ordered",
]
TESTS = ["corrected-t", "corrected-t[variance=nadeau-bengio]", "mcnemar", "mcnemar[pooled=true]"]
TEST_HEADINGS = ["Corrected t", "Nadeau-Bengio", "McNemar", "Pooled McNemar"]

# For a continuous target: noise of variance 1, given the features X.
NOISE_GENERATORS = {
    "Gaussian": lambda rng, X: rng.standard_normal(len(X)),
    "heavy-tailed": lambda rng, X: rng.standard_t(3, len(X)) / np.sqrt(3),
    "heteroscedastic": lambda rng, X: rng.standard_normal(len(X)) * X[:, :2].sum(axis=1) / np.sqrt(2),
}
SLOPES = (0.0, 0.3, 1.0)  # of each half's three informative features; a dataset's seed chooses one
N_REGRESSION_DATASETS = 300
N_REGRESSION_ROWS = 100
REGRESSORS = ["ridge", "knn"]
REGRESSION_METRICS = ["r2", "rmse", "mae", "spearman"]


class Half(Correlation):
    """A correlation filter that ranks only the features whose index modulo `parts` equals `side`."""

    side: int = 0
    parts: int = 2

    def score_features(self, data):
        is_candidate = np.arange(data.n_features) % self.parts == self.side
        return np.where(is_candidate, super().score_features(data), -1.0)


class ContinuousHalf(Selector):
    """Ranks the features whose index modulo 2 equals `side` by their correlation with a continuous target."""

    side: int = 0

    supported_targets = frozenset({"regression"})

    def score_features(self, data):
        scores = abs(data.columns @ (data.y - data.y.mean())) / data.columns.std(axis=1)
        return np.where(np.arange(data.n_features) % 2 == self.side, scores, -1.0)


def score_by_column_order(X, y):
    return -np.arange(X.shape[1])


def draw_dataset(rng, scenario, n_samples=None, shift_ratio=1.0):
    """Draw X, y and the groups (or None) of `scenario`. `shift_ratio` scales the second half's class shift."""
    default_n_samples, n_features_per_half, shift = SCENARIOS[scenario]
    group_ids = np.arange(n_samples or default_n_samples) // (4 if "groups" in scenario else 1)
    y = rng.permutation(np.arange(group_ids[-1] + 1) % 2)[group_ids]
    X = rng.standard_normal((len(group_ids), 2 * n_features_per_half))
    if "groups" in scenario:
        X = 0.6 * X + 0.8 * rng.standard_normal(X.shape)[group_ids]
    X[:, :6] += shift * np.tile([1, shift_ratio], 3) * y[:, None]
    return X, y, group_ids if "groups" in scenario else None


def make_trusted_dataset(name, X, y, groups):
    """Create a dataset that skips the column checks, which could flag a nearly separating feature as leakage."""
    groups = None if groups is None else pd.Series(groups)
    return mark_validated(
        fuzzysel.Dataset(name, pd.DataFrame(X).add_prefix("x"), pd.Series(y), groups, is_trusted=True)
    )


def estimate_true_accuracy(scenario, protocol):
    """Estimate the accuracy on independent rows of the same selector and classifier, at `protocol`'s training sizes."""
    fractions_by_protocol = {
        "half-splits": [0.5],
        "holdout[repeats=20]": [0.7],
        "cv[folds=5,repeats=1]": [0.8],
        "time-ordered": np.arange(1, 11) / 11,
    }
    rng = np.random.default_rng(1)
    scores = []
    for train_fraction in np.resize(fractions_by_protocol.get(protocol, [0.9]), 600):
        X, y, _ = draw_dataset(rng, scenario, round(train_fraction * SCENARIOS[scenario][0]))
        X_test, y_test, _ = draw_dataset(rng, scenario, 200)
        support = Half(n_features_to_select=3).fit(X, y).get_support()
        classifier = fuzzysel.make_classifier("knn").fit(X[:, support], y)
        scores.append(classifier.score(X_test[:, support], y_test))
    return np.mean(scores)


def compare_halves(scenario, protocol, shift_ratio, seeds):
    """Return p-values of shape (n_seeds, n_tests), and the first selector's intervals of shape (n_seeds, 2)."""
    datasets = [
        make_trusted_dataset(
            str(seed), *draw_dataset(np.random.default_rng([2, seed]), scenario, shift_ratio=shift_ratio)
        )
        for seed in seeds
    ]
    options = {
        "classifiers": "knn",
        "metrics": "accuracy",
        "features": 3,
        "sizes": [],
        "jobs": 1,
        "seed": seeds[0],
    }
    results = fuzzysel.compare(datasets, [Half(), Half(side=1)], protocol=protocol, tests=TESTS, **options)
    p_values = results.tests.pivot(index="dataset", columns="test", values="p_value").drop("")[TESTS]
    return p_values.to_numpy(), results.summary.query("selector == 'Half'")[["ci_low", "ci_high"]].to_numpy()


def make_seed_batches(n_datasets):
    return np.arange(n_datasets).reshape(-1, BATCH_SIZE).tolist()


def format_rejection_rates(is_rejected):
    return [f"{rate:.1%}" for rate in is_rejected.mean(axis=0)]


def simulate_pairs(scenario, protocol, shift_ratio=1.0, n_datasets=N_DATASETS):
    """Return each test's rejection rate as text, and the first selector's interval on each dataset."""
    compare_batch = delayed(partial(compare_halves, scenario, protocol, shift_ratio))
    batch_results = Parallel(-1)(map(compare_batch, make_seed_batches(n_datasets)))
    p_values, intervals = (np.vstack(parts) for parts in zip(*batch_results, strict=True))
    return format_rejection_rates(p_values < ALPHA), intervals


def compute_default_p_values(scenario, protocol, seed):
    """Return the p-values at the size `curve` for one pair, the best selector against five others, and `random`."""
    n_samples, n_features_per_half, shift = (SCENARIOS | EXTRA_NULL_SCENARIOS)[scenario]
    is_grouped = "groups" in scenario
    n_features = 600 if n_features_per_half > 100 else 120
    rng = np.random.default_rng([3, seed])
    group_ids = np.arange(n_samples) // (4 if is_grouped else 1)
    y = rng.permutation(np.arange(group_ids[-1] + 1) % 2)[group_ids]
    X = rng.standard_normal((n_samples, n_features))
    if is_grouped:
        X = 0.6 * X + 0.8 * rng.standard_normal(X.shape)[group_ids]
    options = {"classifiers": "knn", "metrics": "accuracy", "tests": "corrected-t", "sizes": [], "jobs": 1}

    def run_comparison(shifts, selectors):
        dataset = make_trusted_dataset("d", X + shifts * y[:, None], y, group_ids if is_grouped else None)
        return fuzzysel.compare(dataset, selectors, protocol=protocol, seed=seed, **options)

    results = run_comparison(
        shift * (np.arange(n_features) < 18), [Half(side=side, parts=6) for side in range(6)]
    )
    best_selector = results.summary.set_index("selector")["mean"].idxmax()
    tests = results.tests
    best_tests = tests[(tests["selector"] == best_selector) | (tests["other"] == best_selector)]
    # With any signal, a supervised ranking does beat `random`, even among identically distributed features.
    null_selector = score_by_column_order if shift else Correlation()
    random_tests = run_comparison(shift / 2, [null_selector, "random"]).tests
    return [tests.p_value[0], best_tests.p_adjusted.min(), random_tests.p_adjusted.item()]


def detect_false_positives(scenario, protocol, seeds):
    """Return whether each p-value of `compute_default_p_values` is below `ALPHA`, with shape (n_seeds, 3)."""
    return np.array([compute_default_p_values(scenario, protocol, seed) for seed in seeds]) < ALPHA


def benchmark_default_hypotheses():
    headings = "Two selectors", "The leader against five others", "A selector against `random`"
    table = ResultTable("curve-test-level", "Protocol", "Data", *headings)
    for protocol, scenario in product(("cv", "cv[folds=5,repeats=1]"), EXTRA_NULL_SCENARIOS | SCENARIOS):
        detect_batch = delayed(partial(detect_false_positives, scenario, protocol))
        is_rejected = np.vstack(Parallel(-1)(map(detect_batch, make_seed_batches(N_DATASETS))))
        table.add_row(f"`{protocol}`", scenario, *format_rejection_rates(is_rejected))
    table.write()


def benchmark_false_positives():
    table = ResultTable("paired-test-level", "Protocol", "Data", *TEST_HEADINGS, "Interval covers")
    for protocol, scenario in product(PROTOCOLS, SCENARIOS):
        rates, intervals = simulate_pairs(scenario, protocol)
        true_accuracy = estimate_true_accuracy(scenario, protocol)
        coverage = ((intervals[:, 0] <= true_accuracy) & (true_accuracy <= intervals[:, 1])).mean()
        table.add_row(f"`{protocol}`", scenario, *rates, f"{coverage:.1%}")
    table.write()


def benchmark_power():
    table = ResultTable("paired-test-power", "Protocol", "Data", *TEST_HEADINGS)
    for protocol, shift_ratio in product(("cv", "half-splits"), (0.5, 0.25)):
        rates, _ = simulate_pairs("nearly separable", protocol, shift_ratio, n_datasets=200)
        table.add_row(
            f"`{protocol}`", f"nearly separable, one half at {shift_ratio:.0%} of the shift", *rates
        )
    table.write()


def draw_continuous_data(rng, noise, slope, n_samples):
    """Draw X, the mean of y given X, and y."""
    X = rng.standard_normal((n_samples, 20))
    means = slope * X[:, :6].sum(axis=1)
    return X, means, means + NOISE_GENERATORS[noise](rng, X)


def estimate_true_scores(noise, slope):
    """Estimate each regressor's metrics on independent rows, at the training size of ten folds."""
    rng = np.random.default_rng(1)
    rows = []
    for _ in range(120):
        X, _, y = draw_continuous_data(rng, noise, slope, N_REGRESSION_ROWS * 9 // 10)
        X_test, test_means, y_test = draw_continuous_data(rng, noise, slope, 500)
        support = ContinuousHalf(n_features_to_select=3).fit(X, y).get_support()
        for name in REGRESSORS:
            y_pred = fuzzysel.make_regressor(name).fit(X[:, support], y).predict(X_test[:, support])
            squared_error = 1 + np.mean((y_pred - test_means) ** 2)  # the noise's variance is known
            rows.append(
                (name, squared_error, abs(y_pred - y_test).mean(), spearmanr(y_pred, y_test).statistic)
            )
    means = pd.DataFrame(rows, columns=["regressor", "mse", "mae", "spearman"]).groupby("regressor").mean()
    means["r2"] = 1 - means["mse"] / (1 + 6 * slope**2)
    means["rmse"] = np.sqrt(means["mse"])
    return means.stack()


def compare_continuous_halves(noise, slope, seeds):
    """Return the first selector's interval and the pair's p-value, for each seed, regressor and metric."""
    datasets = []
    for seed in seeds:
        X, _, y = draw_continuous_data(np.random.default_rng([4, seed]), noise, slope, N_REGRESSION_ROWS)
        dataset = fuzzysel.Dataset(
            str(seed), pd.DataFrame(X).add_prefix("x"), pd.Series(y), is_trusted=True, task="regression"
        )
        datasets.append(mark_validated(dataset))
    options = {"regressors": REGRESSORS, "metrics": REGRESSION_METRICS, "features": 3, "sizes": [], "jobs": 1}
    results = fuzzysel.compare(
        datasets, [ContinuousHalf(), ContinuousHalf(side=1)], repeats=1, seed=seeds[0], **options
    )
    keys = ["dataset", "regressor", "metric"]
    intervals = results.summary.query("selector == 'ContinuousHalf'")
    return intervals.merge(results.tests[[*keys, "p_value"]], on=keys).assign(slope=slope)


def simulate_regression(noise):
    """Return the rows of `compare_continuous_halves` for every seed, with the `true_score` of each."""
    rows = pd.concat(
        Parallel(-1)(
            delayed(compare_continuous_halves)(noise, SLOPES[index % len(SLOPES)], seeds)
            for index, seeds in enumerate(make_seed_batches(N_REGRESSION_DATASETS))
        )
    )
    true_scores = pd.concat({slope: estimate_true_scores(noise, slope) for slope in SLOPES})
    return rows.join(true_scores.rename("true_score"), on=["slope", "regressor", "metric"])


def benchmark_regression():
    headings = (
        "R² and RMSE",
        "MAE",
        "Spearman",
        "R² covered",
        "RMSE covered",
        "MAE covered",
        "Spearman covered",
    )
    table = ResultTable("regression-test-level", "Noise", "Regressor", *headings)
    for noise in NOISE_GENERATORS:
        rows = simulate_regression(noise)
        rows["is_rejected"] = rows["p_value"] < ALPHA
        rows["is_covered"] = rows["true_score"].between(rows["ci_low"], rows["ci_high"])
        rates = rows.groupby(["regressor", "metric"])[["is_rejected", "is_covered"]].mean()
        for regressor in REGRESSORS:
            rejected, covered = (rates.loc[regressor, column] for column in rates)
            values = [
                rejected[["r2", "rmse"]].max(),
                *rejected[["mae", "spearman"]],
                *covered[REGRESSION_METRICS],
            ]
            table.add_row(noise, f"`{regressor}`", *(f"{value:.1%}" for value in values))
    table.write()


BENCHMARKS = {
    "questions": benchmark_default_hypotheses,
    "pairs": benchmark_false_positives,
    "power": benchmark_power,
    "regression": benchmark_regression,
}

if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
