"""Every reported number, recomputed with plain scikit-learn, SciPy and statsmodels on the same splits.

Only the package's public functions are used. A selector that records its training rows reveals the splits.
"""

from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import fuzzysel
from tests.generated import as_frame, make_shifted_classes

pytestmark = pytest.mark.slow

N_FOLDS = 4
N_REPEATS = 2
N_FEATURES = 7
N_JACKKNIFE_BLOCKS = 20  # of the variance floor
SUBSET_SIZE = 3
CURVE_SIZES = [1, 2, 5]
DATASET_NAMES = ["0", "1", "2"]
SELECTORS = {
    "anova": lambda X, y: f_classif(X, y)[0],
    "negated-anova": lambda X, y: -f_classif(X, y)[0],
    "std": lambda X, y: X.std(axis=0),
}
METRICS = {
    "accuracy": lambda y_true, y_proba: metrics.accuracy_score(y_true, y_proba > 0.5),
    "balanced-accuracy": lambda y_true, y_proba: metrics.balanced_accuracy_score(y_true, y_proba > 0.5),
    "sensitivity": lambda y_true, y_proba: metrics.recall_score(y_true, y_proba > 0.5),
    "mcc": lambda y_true, y_proba: metrics.matthews_corrcoef(y_true, y_proba > 0.5),
    "auc": metrics.roc_auc_score,
    "ppv": lambda y_true, y_proba: metrics.precision_score(y_true, y_proba > 0.5),
}
POOLED_METRIC = "ppv"


class SplitResult(NamedTuple):
    features: np.ndarray
    y_true: np.ndarray
    y_proba: np.ndarray


@cache
def make_dataset(name):
    """Return skewed features with missing values, so that it matters which rows fit the imputer and scaler."""
    X, y = make_shifted_classes(int(name), 90 + 7 * int(name), N_FEATURES, n_informative=3, shift=1.2)
    X = np.exp(0.5 * X) * np.arange(1, N_FEATURES + 1)
    X[::9, 1] = np.nan
    return X, np.where(np.arange(len(y)) % 7 == 0, 0, y)


@pytest.fixture(scope="module")
def recorded_run():
    """The results, and the first column of the training rows of each call of one selector."""
    recorded_columns = []

    def record_rows(X, y):
        recorded_columns.append(X[:, 0])
        return SELECTORS["anova"](X, y)

    score_functions = SELECTORS | {"anova": record_rows}
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("FUZZYSEL_IN_PROCESS", "1")  # as the function-scoped fixture `in_process` does
        results = fuzzysel.compare(
            [fuzzysel.load_dataset(as_frame(*make_dataset(name)), name=name) for name in DATASET_NAMES],
            [{"name": function, "label": label} for label, function in score_functions.items()],
            classifiers="knn[k=5,scale=false]",
            prepare={"classifiers": {"values": "min-max"}},
            metrics=list(METRICS),
            tests=["corrected-t", "mcnemar"],
            folds=N_FOLDS,
            repeats=N_REPEATS,
            features=SUBSET_SIZE,
            sizes=CURVE_SIZES,
            jobs=1,
        )
    return results, recorded_columns


@pytest.fixture(scope="module")
def results(recorded_run):
    return recorded_run[0]


@pytest.fixture(scope="module")
def train_masks(recorded_run):
    """The training mask of each split, by dataset."""
    _, recorded_columns = recorded_run
    masks_by_dataset = {}
    for name in DATASET_NAMES:
        X, _ = make_dataset(name)
        masks = [np.isin(X[:, 0], column) for column in recorded_columns]
        # An empty mask belongs to another dataset, and a full one to the ranking of all the rows.
        masks_by_dataset[name] = [mask for mask in masks if mask.any() and not mask.all()]
        assert len(masks_by_dataset[name]) == N_FOLDS * N_REPEATS
    return masks_by_dataset


@pytest.fixture(scope="module")
def recomputed(train_masks):
    """The `SplitResult` of each split, by dataset, selector and size."""
    splits_by_key = {}
    for name, selector, size in product(DATASET_NAMES, SELECTORS, [SUBSET_SIZE, *CURVE_SIZES]):
        X, y = make_dataset(name)
        splits_by_key[name, selector, size] = [
            evaluate_split(X, y, is_train, SELECTORS[selector], size) for is_train in train_masks[name]
        ]
    return splits_by_key


def evaluate_split(X, y, is_train, score_features, size):
    imputed = SimpleImputer().fit(X[is_train]).transform(X)
    features = np.argsort(-score_features(imputed[is_train], y[is_train]))[:size]
    scaled = MinMaxScaler().fit(imputed[is_train]).transform(imputed)[:, features]
    model = KNeighborsClassifier(5).fit(scaled[is_train], y[is_train])
    return SplitResult(features, y[~is_train], model.predict_proba(scaled[~is_train])[:, 1])


def pool_predictions(splits):
    y_true = np.concatenate([split.y_true for split in splits])
    y_proba = np.concatenate([split.y_proba for split in splits])
    return y_true, y_proba


def compute_pooled_score(splits, metric):
    return METRICS[metric](*pool_predictions(splits))


def group_by_repeat(splits):
    return [splits[start : start + N_FOLDS] for start in range(0, len(splits), N_FOLDS)]


def compute_scores(splits, metric):
    """Compute a score for each split, or for each repeat if the metric is pooled."""
    pools = group_by_repeat(splits) if metric == POOLED_METRIC else [[split] for split in splits]
    return np.array([compute_pooled_score(pool, metric) for pool in pools])


def compute_pseudo_values(full_score, leave_one_out_scores):
    return full_score + (len(leave_one_out_scores) - 1) * (
        np.mean(leave_one_out_scores) - leave_one_out_scores
    )


def compute_observations(splits, metric):
    """Compute the splits' scores or, if the metric is pooled, the jackknife's pseudo-values."""
    if metric != POOLED_METRIC:
        return compute_scores(splits, metric)
    observations = []
    for folds in group_by_repeat(splits):
        scores = [
            compute_pooled_score(folds[:index] + folds[index + 1 :], metric) for index in range(N_FOLDS)
        ]
        observations.extend(compute_pseudo_values(compute_pooled_score(folds, metric), np.array(scores)))
    return np.array(observations)


def compute_variance_of_mean(observations):
    return observations.var(ddof=1) * (1 / N_FOLDS + 1 / (N_FOLDS - 1))


def compute_block_pseudo_values(splits, train_masks, metric):
    """Compute the jackknife's pseudo-values over random blocks of the first repeat's test rows."""
    rows = np.concatenate([np.flatnonzero(~mask) for mask in train_masks[:N_FOLDS]])
    y_true, y_proba = pool_predictions(splits[:N_FOLDS])
    rng = np.random.default_rng([0, 2, 0, len(rows)])  # as the package seeds it, for seed=0
    block_ids = rng.permutation(len(rows))[rows] % N_JACKKNIFE_BLOCKS
    scores = [
        METRICS[metric](y_true[block_ids != block], y_proba[block_ids != block])
        for block in range(N_JACKKNIFE_BLOCKS)
    ]
    return compute_pseudo_values(METRICS[metric](y_true, y_proba), np.array(scores))


def compute_pairwise_differences(arrays):
    return np.array([first - second for first, second in combinations(arrays, 2)])


def mark_correct_rows(splits):
    y_true, y_proba = pool_predictions(splits)
    return y_true == (y_proba > 0.5)


def test_summary_curves_and_scores_match_recomputation(results, recomputed):
    n_summary_rows = len(DATASET_NAMES) * len(SELECTORS) * len(METRICS)
    assert len(results.summary) == n_summary_rows
    assert len(results.curves) == n_summary_rows * len(CURVE_SIZES)
    for row in pd.concat([results.summary, results.curves]).itertuples():
        scores = compute_scores(recomputed[row.dataset, row.selector, row.size], row.metric)
        expected = [scores.mean(), scores.std(ddof=1), row.size]
        assert [row.mean, row.std, row.n_features] == pytest.approx(expected)
    for (name, selector, size, metric), rows in results.scores.groupby(
        ["dataset", "selector", "size", "metric"]
    ):
        scores = compute_scores(recomputed[name, selector, size], metric)
        if metric == POOLED_METRIC:
            scores = scores.repeat(N_FOLDS)
        assert rows.sort_values("split")["value"].tolist() == pytest.approx(scores)
    assert results.summary["pooled"].tolist() == (results.summary["metric"] == POOLED_METRIC).tolist()


def test_intervals_match_recomputation(results, recomputed):
    variance_inflation = (stats.t.ppf(0.975, N_FOLDS * N_REPEATS - 1) / stats.norm.ppf(0.975)) ** 2
    for row in results.summary.itertuples():
        class_sizes = np.bincount(make_dataset(row.dataset)[1])
        trial_limits = {"accuracy": class_sizes.sum(), "sensitivity": class_sizes[1], "ppv": class_sizes[1]}
        max_trials = trial_limits.get(row.metric, 4 / (1 / class_sizes).sum())
        minimum = -1 if row.metric == "mcc" else 0
        width = 1 - minimum
        fraction = (row.mean - minimum) / width
        observations = compute_observations(recomputed[row.dataset, row.selector, SUBSET_SIZE], row.metric)
        variance = compute_variance_of_mean(observations / width) * variance_inflation
        n_trials = min(fraction * (1 - fraction) / variance, max_trials)
        interval = np.array(proportion_confint(fraction * n_trials, n_trials, method="wilson"))
        assert [row.ci_low, row.ci_high] == pytest.approx(minimum + width * interval)


def test_corrected_t_and_holm_match_recomputation(results, recomputed, train_masks):
    families = results.tests.query("test == 'corrected-t'").groupby(["dataset", "metric"])
    assert len(families) == len(DATASET_NAMES) * len(METRICS)
    floor_applies = []
    for (name, metric), rows in families:
        assert list(zip(rows.selector, rows.other, strict=True)) == list(combinations(SELECTORS, 2))
        splits_by_selector = [recomputed[name, selector, SUBSET_SIZE] for selector in SELECTORS]
        observations = [compute_observations(splits, metric) for splits in splits_by_selector]
        differences = compute_pairwise_differences(observations)
        variances = np.array([compute_variance_of_mean(pair_differences) for pair_differences in differences])
        pseudo_values = [
            compute_block_pseudo_values(splits, train_masks[name], metric) for splits in splits_by_selector
        ]
        floors = compute_pairwise_differences(pseudo_values).var(axis=1, ddof=1) / N_JACKKNIFE_BLOCKS
        floor_applies.extend(floors > variances)

        mean_differences = differences.mean(axis=1)
        statistics = mean_differences / np.sqrt(np.maximum(variances, floors))
        p_values = 2 * stats.t.sf(abs(statistics), N_FOLDS - 1)
        expected = [mean_differences, statistics, p_values, multipletests(p_values, method="holm")[1]]
        np.testing.assert_allclose(rows[["difference", "statistic", "p_value", "p_adjusted"]].T, expected)
    assert set(floor_applies) == {False, True}


def test_mcnemar_matches_recomputation(results, recomputed):
    rows = results.tests.query("test == 'mcnemar'")
    assert len(rows) == len(DATASET_NAMES) * 3  # pairs
    assert set(rows.metric) == {"accuracy"}
    for row in rows.itertuples():
        first_repeats = group_by_repeat(recomputed[row.dataset, row.selector, SUBSET_SIZE])
        second_repeats = group_by_repeat(recomputed[row.dataset, row.other, SUBSET_SIZE])
        counts = []
        for first_folds, second_folds in zip(first_repeats, second_repeats, strict=True):
            first_correct = mark_correct_rows(first_folds)
            second_correct = mark_correct_rows(second_folds)
            counts.append(((first_correct & ~second_correct).sum(), (second_correct & ~first_correct).sum()))
        p_values = np.array([stats.binomtest(wins, wins + losses).pvalue for wins, losses in counts])
        expected = [*counts[0], p_values[0], (p_values < 0.05).mean()]
        assert [row.wins, row.losses, row.p_value, row.share_significant] == pytest.approx(expected)


@pytest.mark.parametrize("metric", METRICS)
def test_ranks_and_tests_over_datasets_match_recomputation(results, recomputed, metric):
    mean_scores = [
        compute_scores(recomputed[name, selector, SUBSET_SIZE], metric).mean()
        for name, selector in product(DATASET_NAMES, SELECTORS)
    ]
    means = np.reshape(mean_scores, (len(DATASET_NAMES), len(SELECTORS)))
    ranks = results.ranks.query("metric == @metric")
    assert ranks.mean_rank.tolist() == pytest.approx(stats.rankdata(-means, axis=1).mean(axis=0))
    assert ranks.critical_difference.iloc[0] == pytest.approx(2.343 * np.sqrt(3 * 4 / (6 * 3)), abs=1e-3)

    tests = results.tests.query("dataset == '' and metric == @metric and test in ['friedman', 'wilcoxon']")
    pairs = list(combinations(means.T, 2))
    p_values = [
        stats.wilcoxon(first, second, method=stats.PermutationMethod()).pvalue for first, second in pairs
    ]
    assert tests.p_value.tolist() == pytest.approx([stats.friedmanchisquare(*means.T).pvalue, *p_values])
    assert tests.p_adjusted.to_numpy()[1:] == pytest.approx(multipletests(p_values, method="holm")[1])
    assert tests.wins.tolist()[1:] == [(first > second).sum() for first, second in pairs]


def test_selections_and_rankings_match_recomputation(results, recomputed):
    for (name, selector), rows in results.selections.groupby(["dataset", "selector"]):
        selected = np.array([split.features for split in recomputed[name, selector, SUBSET_SIZE]])
        expected_names = [f"x{feature}" for feature in selected.ravel()]
        assert rows.sort_values(["split", "position"]).feature.tolist() == expected_names

        X, y = make_dataset(name)
        order = np.argsort(-SELECTORS[selector](SimpleImputer().fit_transform(X), y))
        ranking = results.rankings.query("dataset == @name and selector == @selector")
        assert ranking.feature.tolist() == [f"x{feature}" for feature in order]
        assert ranking.kept.tolist() == [rank < SUBSET_SIZE for rank in range(N_FEATURES)]
        assert ranking.frequency.tolist() == [(selected == feature).any(axis=1).mean() for feature in order]


def test_stability_matches_recomputation(results, recomputed):
    n_measures = 2
    assert len(results.stability) == len(DATASET_NAMES) * len(SELECTORS) * n_measures * (len(CURVE_SIZES) + 1)
    for row in results.stability.itertuples():
        size = row.size
        subsets = [set(split.features) for split in recomputed[row.dataset, row.selector, size]]
        overlaps = np.array([len(first & second) for first, second in combinations(subsets, 2)])
        kuncheva_indexes = (overlaps * N_FEATURES - size**2) / (size * (N_FEATURES - size))
        assert row.value == pytest.approx(kuncheva_indexes.mean())
        assert row.compared == (size == SUBSET_SIZE)


def test_ranks_over_datasets_respect_lower_is_better():
    results = fuzzysel.compare(
        ["iris", "wine", "wdbc"], ["mim", "mifs"], metrics="redun", features=3, folds=2, repeats=1, jobs=1
    )
    means = results.summary.pivot(index="dataset", columns="selector", values="mean")[["mim", "mifs"]]
    assert results.ranks.mean_rank.tolist() == pytest.approx(means.rank(axis=1).mean().tolist())
    assert results.ranks.mean_rank.nunique() == 2
    assert results.tests.difference.item() == pytest.approx((means.mifs - means.mim).mean())
