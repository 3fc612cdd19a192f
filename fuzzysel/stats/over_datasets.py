"""Demšar's procedure for comparing selectors over several datasets, with one mean score from each."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from math import exp, lgamma

import numpy as np
import pandas as pd
from scipy import stats

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray
from fuzzysel.core.results import DEFAULT_SIGNIFICANCE_LEVEL
from fuzzysel.stats.multiple_testing import SCORE_DECIMALS, HypothesisFamilies, adjust_holm

_TableRow = dict[str, object]  # keyed by the columns of tests.csv

_MIN_CANDIDATES_FOR_RANK_TESTS = 3  # Friedman's test is not defined for fewer
_MAX_DATASETS_FOR_EXACT_WILCOXON = 50  # above this, the normal approximation is used


def compute_mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Compute each selector's mean rank from `scores` of shape (n_datasets, n_selectors). The highest ranks 1."""
    return scores.round(SCORE_DECIMALS).rank(axis=1, ascending=False).mean()


def rank_selectors(
    scores: pd.DataFrame, significance_level: float = DEFAULT_SIGNIFICANCE_LEVEL
) -> pd.DataFrame:
    """Compute the selectors' mean ranks and Nemenyi's critical difference.

    Parameters
    ----------
    scores : DataFrame of shape (n_datasets, n_selectors)
        Higher is better.
    significance_level : float, default=0.05
        The level of Nemenyi's test.

    Returns
    -------
    ranks : DataFrame
        One row per selector, with the columns `selector`, `mean_rank`, `datasets` and `critical_difference`.

    Examples
    --------
    >>> scores = pd.DataFrame({"jmi": [0.9, 0.8], "mim": [0.7, 0.8]})
    >>> rank_selectors(scores)["mean_rank"].tolist()
    [1.25, 1.75]
    """
    n_datasets, n_selectors = scores.shape
    standard_error = np.sqrt(n_selectors * (n_selectors + 1) / (12 * n_datasets))
    critical_difference = (
        _compute_studentized_range_quantile(n_selectors, significance_level) * standard_error
    )
    table = compute_mean_ranks(scores).rename_axis("selector").reset_index(name="mean_rank")
    return table.assign(datasets=n_datasets, critical_difference=critical_difference)


def compare_selectors(
    scores: pd.DataFrame, families: HypothesisFamilies, significance_level: float = DEFAULT_SIGNIFICANCE_LEVEL
) -> pd.DataFrame:
    """Run Wilcoxon's test on each pair of selectors, and the rank tests on three or more candidates.

    Parameters
    ----------
    scores : DataFrame of shape (n_datasets, n_selectors)
        Higher is better.
    families : HypothesisFamilies
        The pairs to test, and the families within which p-values are adjusted.
    significance_level : float, default=0.05
        Determines how many datasets are too few.

    Returns
    -------
    tests : DataFrame
        One row per test, with columns of tests.csv. `note` is not empty if there are too few datasets.

    Examples
    --------
    >>> scores = pd.DataFrame({"jmi": [0.9, 0.8, 0.7], "mim": [0.8, 0.6, 0.4]})
    >>> families = HypothesisFamilies(scores.mean().to_dict(), references=(), baseline=None)
    >>> compare_selectors(scores, families)[["test", "wins", "p_value"]].to_dict("records")
    [{'test': 'wilcoxon', 'wins': 3, 'p_value': 0.25}]
    """
    rows = _compare_pairs(scores, families)
    if len(families.candidates) >= _MIN_CANDIDATES_FOR_RANK_TESTS:
        candidate_scores = scores[families.candidates]
        rows = [
            *_run_omnibus_tests(candidate_scores),
            *rows,
            *_run_post_hoc_tests(candidate_scores, families),
        ]
    tests = pd.DataFrame(rows).assign(note="")
    min_p_value = 2.0 ** (1 - len(scores))  # Wilcoxon's, if one selector wins on every dataset
    if min_p_value >= significance_level:
        return tests.assign(note=f"{len(scores)} datasets are too few to tell")
    min_adjusted_p_values = families.adjust_p_values(np.full(len(families.pairs), min_p_value))
    pair_indices = tests.index[tests["test"] == "wilcoxon"]
    tests.loc[pair_indices[min_adjusted_p_values >= significance_level], "note"] = (
        f"{len(scores)} datasets are too few for some of Wilcoxon's tests to be significant after Holm's adjustment"
    )
    return tests


def _compare_pairs(scores: pd.DataFrame, families: HypothesisFamilies) -> list[_TableRow]:
    """Run Wilcoxon's signed-rank test on each of `families.pairs`, and adjust the p-values."""
    rows: list[_TableRow] = []
    for selector, other in families.pairs:
        differences = (scores[selector] - scores[other]).round(SCORE_DECIMALS).to_numpy()
        statistic, p_value = _run_wilcoxon_test(differences[differences != 0])
        losses, ties, wins = np.bincount(np.sign(differences).astype(int) + 1, minlength=3)
        rows.append(
            {
                "test": "wilcoxon",
                "selector": selector,
                "other": other,
                "difference": differences.mean(),
                "wins": wins,
                "ties": ties,
                "losses": losses,
                "statistic": statistic,
                "p_value": p_value,
            }
        )
    p_values = np.array([row["p_value"] for row in rows])
    for row, p_adjusted in zip(rows, families.adjust_p_values(p_values), strict=True):
        row["p_adjusted"] = p_adjusted
    return rows


def _run_omnibus_tests(scores: pd.DataFrame) -> Iterator[_TableRow]:
    """Run Friedman's test with the tie correction, and Iman and Davenport's without it, as Demšar gives it."""
    values = scores.round(SCORE_DECIMALS).to_numpy()
    statistic = 0.0
    p_value = 1.0
    if np.ptp(values, axis=1).any():
        statistic, p_value = stats.friedmanchisquare(*values.T)
    yield {"test": "friedman", "statistic": statistic, "p_value": p_value, "p_adjusted": p_value}

    n, k = scores.shape
    chi_square = 12 * n / (k * (k + 1)) * ((compute_mean_ranks(scores) - (k + 1) / 2) ** 2).sum()
    denominator = n * (k - 1) - chi_square
    statistic = (n - 1) * chi_square / denominator if denominator > TIE_TOLERANCE else np.inf
    # No p-value can be below the probability that all the datasets give the same ranking: k! ** (1 - n).
    min_p_value = exp((1 - n) * lgamma(k + 1))
    p_value = max(stats.f.sf(statistic, k - 1, (k - 1) * (n - 1)), min_p_value)
    yield {"test": "iman-davenport", "statistic": statistic, "p_value": p_value, "p_adjusted": p_value}


def _run_post_hoc_tests(scores: pd.DataFrame, families: HypothesisFamilies) -> Iterator[_TableRow]:
    """Test each mean rank against the control's, with the Bonferroni-Dunn and the Holm adjustment.

    Any selector could have been the best, so without a prespecified control the family is all the pairs.
    """
    n_datasets, n_selectors = scores.shape
    mean_ranks = compute_mean_ranks(scores)
    others = mean_ranks.drop(families.control).index
    pairs = [(families.control, other) for other in others]
    if not families.is_control_prespecified:
        pairs.extend(combinations(others, 2))
    differences = np.array([mean_ranks[second] - mean_ranks[first] for first, second in pairs])
    z_scores = differences / np.sqrt(n_selectors * (n_selectors + 1) / (6 * n_datasets))
    p_values = 2 * stats.norm.sf(abs(z_scores))
    adjusted_by_test = {
        "bonferroni-dunn": np.minimum(p_values * len(pairs), 1),
        "holm": adjust_holm(p_values),
    }
    for test, adjusted in adjusted_by_test.items():
        for index, other in enumerate(others):
            yield {
                "test": test,
                "selector": families.control,
                "other": other,
                "difference": differences[index],
                "statistic": z_scores[index],
                "p_value": p_values[index],
                "p_adjusted": adjusted[index],
            }


def _run_wilcoxon_test(differences: FloatArray) -> tuple[float, float]:
    """Return the statistic and the p-value for the non-zero `differences`."""
    if not len(differences):
        return 0.0, 1.0
    if len(differences) > _MAX_DATASETS_FOR_EXACT_WILCOXON:
        result = stats.wilcoxon(differences, method="asymptotic")
        return float(result.statistic), float(result.pvalue)
    # SciPy's "exact" assumes distinct magnitudes. A tied rank is a multiple of 1/2, so its double is an integer.
    doubled_ranks = (2 * stats.rankdata(abs(differences))).astype(np.intp)
    doubled_statistic = min(doubled_ranks[differences > 0].sum(), doubled_ranks[differences < 0].sum())
    lower_tail = _compute_rank_sum_distribution(doubled_ranks)[: doubled_statistic + 1].sum()
    return float(doubled_statistic / 2), min(float(2 * lower_tail), 1.0)


def _compute_rank_sum_distribution(ranks: IntArray) -> FloatArray:
    """Compute the probability of each sum from 0 to ``ranks.sum()``, if each rank is included with probability 1/2."""
    probabilities = np.zeros(ranks.sum() + 1)
    probabilities[0] = 1
    for rank in ranks:
        probabilities[rank:] += probabilities[:-rank].copy()
        probabilities /= 2
    return probabilities


@cache
def _compute_studentized_range_quantile(n_selectors: int, significance_level: float) -> float:
    return float(stats.studentized_range.ppf(1 - significance_level, n_selectors, np.inf))
