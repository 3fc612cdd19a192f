"""Salem, Liu, Chen and Chen (2020)

FFS-RRD itself is not reproduced: like WRFS and MIGM, it could not be recovered exactly from the text, so our reading
may be why a claim fails. The other six baselines' accuracies are nearly all reproduced. The noise behind the stability
figures could not be recovered either. Ours gives the crisp methods far lower stability than the paper reports, so the
two claims on stability hold for our noise, and do not confirm the paper's figures.
"""

from itertools import product
from pathlib import Path

from scipy.stats import friedmanchisquare

from configs.verdicts import Headline, evaluate_claim, format_labeled_values, pivot_means
from fuzzysel.engine.tables.published import read_published_values

PROPOSED = "ffs-rrd"
HEADLINES = [Headline("FFS-RRD, mean of Tables 4-7", "accuracy", f"selector == '{PROPOSED}'")]


def check_best_accuracy(accuracy):
    """FFS-RRD has the best mean accuracy"""
    return _check_ranks_first(accuracy.summary.query("metric == 'accuracy'"))


def check_best_f_measure(accuracy):
    """It has the best F-measure, except with 3-NN"""
    return _check_ranks_first(accuracy.summary.query("metric == 'f-measure' and classifier != 'knn'"))


def check_best_auc(accuracy):
    """It has the best AUC"""
    return _check_ranks_first(accuracy.summary.query("metric == 'auc'"))


def check_fuzzy_methods_are_more_stable(stability):
    """Under our noise, the fuzzy methods are more stable than the crisp ones"""
    scores = _compute_mean_stability(stability).drop("fwrfs")
    fuzzy = scores[["l-frfs", PROPOSED]]
    crisp = scores.drop(fuzzy.index)
    evidence = f"{format_labeled_values(fuzzy)}, the crisp ones {crisp.min():.1%} to {crisp.max():.1%}"
    published = read_published_values(Path(__file__).with_name("published-stability.csv"))
    published_crisp = published.set_index("selector")["published"][crisp.index]
    evidence += f", where the paper has {published_crisp.min():.1%} to {published_crisp.max():.1%}"
    return evaluate_claim(
        (fuzzy_score > crisp_score for fuzzy_score, crisp_score in product(fuzzy, crisp)), evidence
    )


def check_highest_stability(stability):
    """Under our noise, FFS-RRD is the most stable of the nine"""
    scores = _compute_mean_stability(stability)
    evidence = f"{scores[PROPOSED]:.1%}. FWRFS alone, which the paper leaves out, has {scores['fwrfs']:.1%}"
    return evaluate_claim([scores.drop("fwrfs").idxmax() == PROPOSED], evidence)


def _check_ranks_first(summary):
    """Check that FFS-RRD has the best mean over the datasets under each classifier."""
    ranks = pivot_means(summary, "classifier").rank(axis=1, method="min", ascending=False)[PROPOSED]
    by_dataset = pivot_means(summary, "dataset")
    mean_scores = by_dataset.mean()
    return evaluate_claim(
        ranks == 1,
        f"its place of nine is {format_labeled_values(ranks, '{:.0f}')}. "
        f"It averages {mean_scores[PROPOSED]:.1%} and the best, "
        f"{mean_scores.idxmax()}, {mean_scores.max():.1%}; Friedman's p is "
        f"{friedmanchisquare(*by_dataset.round(12).to_numpy().T).pvalue:.2f}",
    )


def _compute_mean_stability(stability):
    """Compute each selector's Kuncheva index under noise, averaged over the datasets, as in Fig. 6."""
    rows = stability.stability.query("measure == 'kuncheva' and perturbation != 'splits'")
    return rows.pivot_table("value", "dataset", "selector").mean()


CLAIMS = [
    check_best_accuracy,
    check_best_f_measure,
    check_best_auc,
    check_fuzzy_methods_are_more_stable,
    check_highest_stability,
]
