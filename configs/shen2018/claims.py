"""Shen, Chen and Garibaldi (2018)

The tables are reproduced when features are ranked on all rows and each half is scaled by its own range, which is our
inference and not the paper's text. Most of the loss on Parkinsons comes from keeping a subject's rows together.
"""

import pandas as pd

from configs.verdicts import (
    Headline,
    evaluate_claim,
    format_labeled_values,
    join_component_params,
    pivot_means,
)

PROPOSED = "fuzzy-entropy"
FIGURE2_TOLERANCE = 0.02  # of an accuracy that the text gives as approximate
HEADLINES = [
    Headline(
        f"Fuzzy entropy on {name}", "table4", f"selector == '{PROPOSED}' and dataset == '{name.lower()}'"
    )
    for name in ("WBC", "WDBC", "Parkinsons")
]


def check_geometric_means_are_best(figure2):
    """Geometric means at p = 2 are within a point of the best classifier"""
    scores = _pivot_by_classifier(figure2)
    deficits = scores.max(axis=1) - scores["geometric", "geometric", 2]
    best = format_labeled_values(scores.idxmax(axis=1), "{0[0]}-{0[1]} at p = {0[2]:g}")
    return evaluate_claim(
        deficits <= 0.01,
        f"behind by {format_labeled_values(100 * deficits, '{:.1f}')} points; the best are {best}",
    )


def check_harmonic_ideals_are_worst(figure2):
    """Harmonic ideal vectors are the worst"""
    scores = _pivot_by_classifier(figure2).xs(("geometric", 2), level=(1, 2), axis=1)
    return evaluate_claim(
        scores.idxmin(axis=1) == "harmonic", f"at p = 2, {format_labeled_values(scores['harmonic'])}"
    )


def check_harmonic_peak_on_wdbc(figure2):
    """On WDBC, harmonic ideal vectors peak at p = 3"""
    scores = _pivot_by_classifier(figure2).loc["wdbc", "harmonic"].unstack()
    best_exponents = scores.idxmax(axis=1)
    return evaluate_claim(
        best_exponents == 3,
        f"by the mean of the similarities, the best p is {format_labeled_values(best_exponents, '{:g}')}",
    )


def check_accuracies_on_parkinsons(figure2):
    """On Parkinsons, arithmetic ideal vectors score about 73%, and geometric ones peak at about 78%"""
    scores = _pivot_by_classifier(figure2).loc["parkinsons"]
    ours = pd.Series({"arithmetic": scores["arithmetic"].mean(), "geometric": scores["geometric"].max()})
    return evaluate_claim(
        (ours - [0.73, 0.78]).abs() <= FIGURE2_TOLERANCE,
        f"ours are {format_labeled_values(ours)}, and {100 * FIGURE2_TOLERANCE:g} points are allowed",
    )


def check_entropies_agree(figures3_4):
    """The three entropies rank alike"""
    scores = figures3_4.rankings.pivot(index=["dataset", "feature"], columns="selector", values="score")
    correlations = scores.groupby("dataset", sort=False).corr("spearman")["de-luca"].unstack()
    correlations = correlations[["parkash", "kosko"]].stack()
    return evaluate_claim(
        correlations >= 0.9,
        f"Spearman's correlation with De Luca {format_labeled_values(correlations, '{:.3f}')}",
    )


def check_lowest_entropy_removed_first(figures3_4):
    """With half the features kept, removing the lowest entropy first beats Luukka's order"""
    scores = pivot_means(figures3_4.summary, "dataset")
    evidence = (
        f"{format_labeled_values(scores['de-luca'])}, against {format_labeled_values(scores['luukka'])}"
    )
    return evaluate_claim(scores["de-luca"] > scores["luukka"], evidence)


def check_ranks_among_filters(table4):
    """It is first on WBC, second on WDBC and third on Parkinsons, or better"""
    ranks = pivot_means(table4.summary, "dataset").rank(axis=1, method="min", ascending=False)[PROPOSED]
    published_ranks = ranks.index.map({"wbc": 1, "wdbc": 2, "parkinsons": 3})
    return evaluate_claim(
        ranks <= published_ranks, f"its place of seven is {format_labeled_values(ranks, '{:.0f}')}"
    )


def check_sizes_follow_from_curves(table4):
    """Table IV's sizes are where its accuracy peaks, and each other method's best size up to that"""
    scores = pivot_means(table4.curves, ["dataset", "selector"], "size")
    peak_sizes = scores.xs(PROPOSED, level="selector").idxmax(axis=1)
    max_sizes = peak_sizes[scores.index.get_level_values("dataset")].to_numpy()
    best_sizes = scores.where(scores.columns.to_numpy() <= max_sizes[:, None]).idxmax(axis=1)
    published_sizes = table4.summary.set_index(["dataset", "selector"])["size"][best_sizes.index]
    is_equal = best_sizes == published_sizes
    evidence = f"it peaks at {format_labeled_values(peak_sizes, '{}')}"
    if not is_equal.all():
        evidence += f"; the sizes that differ are {format_labeled_values(best_sizes[~is_equal], '{}')}"
    return evaluate_claim(is_equal, evidence)


def check_smoothest_curve(table4):
    """Its accuracy is the steadiest as features are removed"""
    subset_sizes = table4.summary.query("selector == @PROPOSED").set_index("dataset")["size"]
    curves = table4.curves[table4.curves["size"] >= table4.curves["dataset"].map(subset_sizes)]
    steps = (
        pivot_means(curves, ["dataset", "size"])
        .groupby("dataset")
        .diff()
        .abs()
        .groupby("dataset", sort=False)
    )
    ranks = steps.mean().rank(axis=1, method="min")[PROPOSED]
    return evaluate_claim(
        ranks == 1,
        f"by the mean step down to its size, its place is {format_labeled_values(ranks, '{:.0f}')}",
    )


def check_differences_are_significant(table4):
    """Table V's significant differences survive the corrected t-test"""
    tests = table4.tests.pivot(index=["dataset", "other"], columns="test")
    tests = tests[tests["p_value", "pooled-mcnemar"] < 0.001]
    max_rejection_rate = tests["share_significant", "mcnemar"].max()
    evidence = (
        "the corrected t-test is judged at 0.05."
        f" Unpooled, McNemar's rejects in at most {max_rejection_rate:.0%} of splits"
    )
    return evaluate_claim(tests["p_value", "corrected-t"] < 0.05, evidence)


def _pivot_by_classifier(figure2):
    summary = join_component_params(figure2.summary, figure2, "classifier")
    return pivot_means(summary, "dataset", ["classifier_ideal", "classifier_mean", "classifier_p"])


CLAIMS = [
    check_geometric_means_are_best,
    check_harmonic_ideals_are_worst,
    check_entropies_agree,
    check_lowest_entropy_removed_first,
    check_ranks_among_filters,
    check_sizes_follow_from_curves,
    check_harmonic_peak_on_wdbc,
    check_accuracies_on_parkinsons,
    check_smoothest_curve,
    check_differences_are_significant,
]
