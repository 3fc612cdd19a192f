"""Xu et al. (2019)

FNCE is not reproduced. At the paper's settings its equations keep one feature, and they contradict its Example 3, so
the authors may have run something else. The repair is ours, and tuning on one hold-out is only our guess at their
protocol. The only baseline that can be compared is keeping all features.
"""

from pathlib import Path

from configs.verdicts import (
    Headline,
    evaluate_claim,
    format_labeled_values,
    join_component_params,
    pivot_means,
)
from fuzzysel.engine.tables.published import read_published_values

PROPOSED = "fnce-printed"
READINGS = ["fnce-printed", "fnce-radius"]
HEADLINES = [
    Headline("FNCE as printed, mean of Tables 5-6", "tables4-6", "selector == 'fnce-printed'"),
    Headline("FNCE repaired, mean of Tables 5-6", "tables4-6", "selector == 'fnce-radius'"),
    Headline("FNCE repaired and tuned on a hold-out, SVM", "tuning-svm", "selector == 'fnce-radius'"),
    Headline("FNCE repaired and tuned on a hold-out, 3-NN", "tuning-knn", "selector == 'fnce-radius'"),
]


def check_printed_reproduces_tables(tables4_6):
    """FNCE as printed gives its accuracies in Tables 5 and 6"""
    cells = _read_published_accuracies().merge(
        tables4_6.summary, on=["dataset", "selector", "classifier", "metric"]
    )
    deficits = cells["published"] - cells["mean"]
    evidence = f"it falls short by {100 * deficits.min():.0f} to {100 * deficits.max():.0f} points"
    return evaluate_claim(deficits.abs() <= cells["tolerance"], evidence)


def check_smallest_subsets(tables4_6):
    """Under either reading, FNCE keeps the fewest features on average"""
    sizes = tables4_6.summary.groupby("selector", sort=False)["n_features"].mean().drop("all-features")
    return evaluate_claim(
        sizes[READINGS] < sizes.drop(READINGS).min(), format_labeled_values(sizes, "{:.2f}")
    )


def check_printed_has_best_accuracy(tables4_6):
    """As printed, it is the most accurate"""
    return _check_best_accuracy(tables4_6, "fnce-printed")


def check_repaired_has_best_accuracy(tables4_6):
    """Repaired, it is the most accurate"""
    return _check_best_accuracy(tables4_6, "fnce-radius")


def check_grid_reaches_table5(figures1_4):
    """Some α and β reach Table 5's accuracy under 10-fold cross-validation"""
    return _check_grid_reaches_table(figures1_4, "svm")


def check_grid_reaches_table6(figures1_4):
    """Some α and β reach Table 6's accuracy with 3-NN"""
    return _check_grid_reaches_table(figures1_4, "knn")


def check_grid_is_similar_with_knn(figures1_4):
    """Over α and β, 3-NN gives roughly the same accuracies as the SVM (section 4.3)"""
    rows = join_component_params(figures1_4.summary, figures1_4)
    rows["reading"] = "fnce-" + rows["selector_reading"]
    scores = pivot_means(rows, ["dataset", "reading", "selector"], "classifier")
    distances = (scores["knn"] - scores["svm"]).abs().groupby(["dataset", "reading"], sort=False).mean()
    published = _read_published_values().query("item == 'Table 6'")
    tolerances = published.set_index(["dataset", "selector"])["tolerance"][distances.index]
    evidence = (
        "each is judged by Table 6's tolerance. The mean absolute difference over the grid is"
        f" {format_labeled_values(100 * distances, '{:.1f}')} points"
    )
    return evaluate_claim(distances.to_numpy() <= tolerances.to_numpy(), evidence)


def _check_grid_reaches_table(results, classifier):
    """Check that the best cell of the grid reaches FNCE's published accuracy with `classifier`, on each dataset."""
    best = pivot_means(results.summary[results.summary["classifier"] == classifier], "dataset").max(axis=1)
    published = _read_published_accuracies().set_index(["classifier", "dataset"])["published"]
    published = published[classifier][best.index]
    evidence = (
        f"the best cell of either reading has {format_labeled_values(best)},"
        f" against {format_labeled_values(published)}"
    )
    return evaluate_claim(best >= published, evidence)


def _read_published_values():
    return read_published_values(Path(__file__).with_name("published.csv"))


def _read_published_accuracies():
    return _read_published_values().query(
        "selector == 'fnce-printed' and metric == 'accuracy' and dataset != ''"
    )


def _check_best_accuracy(results, reading):
    """Check that none of the raw data, FISEN and FNRS beats `reading`, for each dataset and classifier."""
    scores = pivot_means(results.summary, ["dataset", "classifier"]).round(9)
    baselines = scores.drop(columns=READINGS)
    evidence = f"it averages {scores[reading].mean():.1%}, against {format_labeled_values(baselines.mean())}"
    return evaluate_claim(scores[reading] >= baselines.max(axis=1), evidence)


CLAIMS = [
    check_printed_reproduces_tables,
    check_smallest_subsets,
    check_printed_has_best_accuracy,
    check_repaired_has_best_accuracy,
    check_grid_reaches_table5,
    check_grid_reaches_table6,
    check_grid_is_similar_with_knn,
]
