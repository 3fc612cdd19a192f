"""Maji and Pal (2010)

Our copy lacks the tables' figures, so only claims are compared, by C4.5's error. The grids, the crisp bins and
the division of the joint memberships are our choices, and may be why a claim fails. Speed is left undecided: each
time is one measurement of our code, and most are a few milliseconds.
"""

from itertools import product

import pandas as pd

from configs.verdicts import (
    Headline,
    Verdict,
    evaluate_claim,
    evaluate_claim_by_differences,
    format_labeled_values,
    join_component_params,
    pivot_means,
)

HEADLINES = [
    Headline(
        "Best fuzzy measure, mean of Table 6, C4.5",
        "tables6-7",
        "selector == 'best-fuzzy' and classifier == 'c45'",
    )
]
SERIES_KEYS = ["dataset", "selector_measure"]
MAX_SIMILAR_ERROR_DIFFERENCE = 0.01  # our reading of "almost the same" and "almost equal"
# The measures that section 7.5 names, as (measure, α).
MI = ("mi", 1)
BEST_MEASURES_ON_LETTER = [("i", 0.5), ("m", 0.5), ("v", 1)]
BETTER_MEASURES_ON_SATIMAGE = [
    ("v", 1),
    *product(("i", "renyi"), (0.8, 1.5, 2, 3, 4)),
    ("chi", 2),
    ("chi", 3),
]
LOWEST_REDUN_MEASURES_ON_SATIMAGE = [("chi", 4), ("chi", 5)]


def check_fuzzy_beats_crisp(table1):
    """Fuzzy spaces beat crisp ones with few features"""
    scores = _pivot_smallest_sizes(table1, "selector_beta == 0.5", "selector_partition")
    differences = scores.drop(columns="fuzzy").rsub(scores["fuzzy"], axis=0).round(9)
    win_loss_counts = differences.drop(columns="crisp").apply(
        lambda difference: f"{(difference > 0).sum()}-{(difference < 0).sum()}"
    )
    return evaluate_claim_by_differences(
        differences["crisp"],
        f"wins and losses against other bins are {format_labeled_values(win_loss_counts, '{}')}",
    )


def check_spaces_converge(table1):
    """The difference between fuzzy and crisp spaces shrinks as d grows (section 7.2)"""
    rows = join_component_params(table1.curves, table1).query("selector_eta == 1.5 and selector_beta == 0.5")
    scores = pivot_means(rows, ["dataset", "size"], "selector_partition").sort_index()
    distances = (scores["fuzzy"] - scores["crisp"]).abs().groupby("dataset")
    return evaluate_claim_by_differences(
        distances.first() - distances.last(),
        f"it is {format_labeled_values(100 * distances.first(), '{:.1f}')} points at the smallest d,"
        f" and {format_labeled_values(100 * distances.last(), '{:.1f}')} at the largest",
    )


def check_settings_converge(table1):
    """With all features but one, the error is almost the same for every β and η (section 7.2)"""
    rows = join_component_params(table1.curves, table1).query(
        "dataset in ['ecoli', 'letter', 'satimage'] and selector_partition in ['fuzzy', 'crisp']"
    )
    rows = rows[rows["size"] == rows.groupby("dataset")["size"].transform("max")]
    scores = rows.groupby("dataset", sort=False)["mean"]
    ranges = (scores.max() - scores.min()).round(9)
    return evaluate_claim(
        ranges <= MAX_SIMILAR_ERROR_DIFFERENCE,
        f"its range over both spaces is {format_labeled_values(100 * ranges, '{:.2f}')} points, and 1 is allowed",
    )


def check_redundancy_helps(table1):
    """β = 0.5 beats β = 0"""
    scores = _pivot_smallest_sizes(table1, "selector_partition == 'fuzzy'", "selector_beta")
    differences = scores[0.5] - scores[0]
    return evaluate_claim_by_differences(
        differences, f"the error falls by {100 * differences.mean():.1f} points on average"
    )


def check_best_beta(tables2_3):
    """The best β is from 0.5 to below 1"""
    return _check_optimum_in_range(tables2_3, "selector_eta == 1.5", "selector_beta", 0.5, 0.9)


def check_indexes_improve_with_beta(tables2_3):
    """The error and every index improve with β"""
    rows = _get_fuzzy_rows(tables2_3).query("selector_eta == 1.5 and classifier != 'knn'")
    scores = pivot_means(rows, [*SERIES_KEYS, "metric"], "selector_beta")
    gains = (scores[1] - scores[0]).unstack("metric")
    metrics = tables2_3.record["metrics"]
    lower_is_better = [label for label, metric in metrics.items() if not metric["higher_is_better"]]
    gains[lower_is_better] *= -1
    evidence = (
        f"from β = 0 to 1, the series that improve are {format_labeled_values((gains > 0).sum(), '{}')}"
    )
    return evaluate_claim(gains.stack() > 0, evidence)


def check_best_eta(tables2_3):
    """The best η is between 1.1 and 1.7"""
    return _check_optimum_in_range(tables2_3, "selector_beta == 0.5", "selector_eta", 1.2, 1.6)


def check_several_measures_beat_mi(tables4_5):
    """Several measures beat mutual information"""
    rows = _get_fuzzy_rows(tables4_5).query("classifier == 'c45'")
    errors = 1 - pivot_means(rows, "dataset", ["selector_measure", "selector_alpha"])
    mi_errors = errors["mi", 1]
    n_better = errors.lt(mi_errors, axis=0).sum(axis=1)
    evidence = (
        f"MI errs on {format_labeled_values(mi_errors, '{:.2%}')},"
        f" and the measures that beat it number {format_labeled_values(n_better, '{}')}"
    )
    return evaluate_claim(n_better >= 2, evidence)


def check_named_measures_beat_mi_on_satimage(tables4_5):
    """On Satimage, V, I and Rényi at α = 0.8 to 4, and χ at α = 2 and 3, beat mutual information (section 7.5)"""
    errors = 1 - _pivot_by_measure(tables4_5, "satimage").loc["accuracy", "c45"]
    named_errors = errors[BETTER_MEASURES_ON_SATIMAGE]
    return evaluate_claim_by_differences(
        errors[MI] - named_errors,
        f"their errors are {named_errors.min():.2%} to {named_errors.max():.2%}, and MI's is {errors[MI]:.2%}",
    )


def check_named_measures_are_best_on_letter(tables4_5):
    """On Letter, I and M at α = 0.5, and V, are the best by most of the errors and indexes (section 7.5)"""
    scores = _pivot_by_measure(tables4_5, "letter")
    metrics = tables4_5.record["metrics"]
    signs = [1 if metrics[metric]["higher_is_better"] else -1 for metric, _ in scores.index]
    signed_scores = scores.mul(signs, axis=0).round(9)
    n_best = signed_scores.eq(signed_scores.max(axis=1), axis=0).sum()[BEST_MEASURES_ON_LETTER]
    return evaluate_claim(
        n_best > len(scores) / 2,
        f"of {len(scores)} criteria, they are best or tied in {_format_by_measure(n_best, '{}')}",
    )


def check_lowest_redun_on_satimage(tables4_5):
    """On Satimage, χ at α = 4 and 5 has the lowest REDUN (section 7.5)"""
    redun = _pivot_by_measure(tables4_5, "satimage").loc["redun", ""].round(9)
    named_redun = redun[LOWEST_REDUN_MEASURES_ON_SATIMAGE]
    other_redun = redun.drop(LOWEST_REDUN_MEASURES_ON_SATIMAGE)
    lowest_other = _format_by_measure(other_redun.nsmallest(1), "{:.3f}")
    return evaluate_claim(
        named_redun <= other_redun.min(),
        f"{_format_by_measure(named_redun, '{:.3f}')}, against {lowest_other}",
    )


def check_sizes_match_all_features(tables4_5, tables6_7):
    """At the d of Tables 4 and 5, the error is almost that of all the features (section 7.5)"""
    keys = ["dataset", "classifier"]
    best_scores = _get_fuzzy_rows(tables4_5).query("metric == 'accuracy'").groupby(keys)["mean"].max()
    # On these two datasets, tables6-7.yaml gives this selector all the features.
    full_scores = tables6_7.summary.query("selector == 'mi-as-rough' and metric == 'accuracy'").set_index(
        keys
    )
    error_increases = (full_scores["mean"][best_scores.index] - best_scores).round(9)
    return evaluate_claim(
        error_increases <= MAX_SIMILAR_ERROR_DIFFERENCE,
        f"the best measure changes it by {format_labeled_values(100 * error_increases, '{:+.1f}')} points,"
        " and +1 is allowed",
    )


def check_beats_quickreduct(tables6_7):
    """It beats QuickReduct with as many features"""
    rows = tables6_7.summary.query("classifier == 'c45'")
    differences = pd.concat(
        [_compute_mi_differences(rows, "fuzzy-rough"), _compute_mi_differences(rows, "rough")]
    )
    errors = (
        1
        - pivot_means(rows, "dataset").mean()[["best-fuzzy", "fuzzy-rough-quickreduct", "rough-quickreduct"]]
    )
    return evaluate_claim_by_differences(
        differences, f"at Table 6's unequal sizes the mean errors are {format_labeled_values(errors)}"
    )


def check_quickreduct_has_best_relev(tables6_7):
    """Fuzzy-rough QuickReduct has the best RELEV"""
    differences = -_compute_mi_differences(tables6_7.summary.query("metric == 'relev'"), "fuzzy-rough")
    return evaluate_claim_by_differences(
        differences, f"with as many features it leads MI by {format_labeled_values(differences, '{:.3f}')}"
    )


def check_faster_than_quickreduct(tables6_7):
    """It is faster than QuickReduct"""
    seconds = tables6_7.timings.pivot(index="dataset", columns="selector", values="seconds")
    totals = seconds.sum()  # the small datasets take too little time to compare individually
    ratios = pd.Series(
        {kind: totals[f"{kind}-quickreduct"] / totals[f"mi-as-{kind}"] for kind in ("fuzzy-rough", "rough")}
    )
    formatted_ratios = format_labeled_values(ratios, "{:.1f}")
    return Verdict(
        "undecided",
        f"single timings, most of milliseconds, put QuickReduct's over MI's at {formatted_ratios}",
    )


def _pivot_smallest_sizes(table1, query, parameter):
    """Pivot Table 1's accuracies at η = 1.5 and each dataset's three smallest sizes by `parameter`."""
    rows = join_component_params(table1.curves, table1).query(f"selector_eta == 1.5 and {query}")
    return pivot_means(
        rows[rows.groupby("dataset")["size"].rank("dense") <= 3], ["dataset", "size"], parameter
    )


def _get_fuzzy_rows(results):
    return join_component_params(results.summary, results).query("selector_partition == 'fuzzy'")


def _pivot_by_measure(results, dataset):
    """Pivot the fuzzy scores on `dataset` to rows of (metric, classifier) and columns of (measure, α)."""
    rows = _get_fuzzy_rows(results)
    return pivot_means(
        rows[rows["dataset"] == dataset], ["metric", "classifier"], ["selector_measure", "selector_alpha"]
    )


def _format_by_measure(values, template):
    labels = [f"{measure} at α = {alpha:g}:" for measure, alpha in values.index]
    return format_labeled_values(values.set_axis(labels), template)


def _check_optimum_in_range(results, query, parameter, low, high):
    """Check that each series has its minimum error at a value of `parameter` from `low` to `high`."""
    rows = _get_fuzzy_rows(results).query(f"classifier == 'c45' and {query}")
    best_rows = rows[rows["mean"] == rows.groupby(SERIES_KEYS)["mean"].transform("max")].groupby(
        SERIES_KEYS, sort=False
    )
    values = best_rows[parameter].agg(lambda tied: "/".join(f"{value:g}" for value in sorted(tied)))
    return evaluate_claim(
        best_rows[parameter].agg(lambda tied: tied.between(low, high).any()),
        f"best at {format_labeled_values(values, '{}')}",
    )


def _compute_mi_differences(rows, kind):
    """Compute MI's score minus that of the `kind` of QuickReduct, on the datasets where their sizes are equal."""
    wide = rows.pivot(index="dataset", columns="selector", values=["mean", "n_features"]).swaplevel(axis=1)
    differences = wide[f"mi-as-{kind}"] - wide[f"{kind}-quickreduct"]
    return differences["mean"][differences["n_features"].abs() < 0.5]


CLAIMS = [
    check_fuzzy_beats_crisp,
    check_spaces_converge,
    check_settings_converge,
    check_redundancy_helps,
    check_best_beta,
    check_indexes_improve_with_beta,
    check_best_eta,
    check_several_measures_beat_mi,
    check_named_measures_beat_mi_on_satimage,
    check_named_measures_are_best_on_letter,
    check_lowest_redun_on_satimage,
    check_sizes_match_all_features,
    check_beats_quickreduct,
    check_quickreduct_has_best_relev,
    check_faster_than_quickreduct,
]
