"""`auto` against RFECV, and the stability of its subset size.

python -m benchmarks.choosing [against_rfecv] [steadiness]
"""

import sys
import warnings
from functools import partial

import numpy as np
from scipy.stats import gmean, sem
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

import fuzzysel
from benchmarks import peers
from benchmarks.common import ResultTable, load_catalog_arrays, run_benchmarks
from benchmarks.peers.choosers import (
    fit_timed_selector,
    make_logistic_regression,
    run_rfecv,
)
from tests.generated import as_frame, make_shifted_classes


def make_r_loaders(package, **targets):
    return {name: partial(peers.load_r_dataset, package, name, target) for name, target in targets.items()}


DATASET_LOADERS = make_r_loaders("mlbench", Glass="Type", PimaIndiansDiabetes="diabetes")
DATASET_LOADERS |= make_r_loaders(
    "mlbench",
    **dict.fromkeys(["DNA", "HouseVotes84", "Shuttle", "Sonar", "Soybean", "Vehicle", "Vowel"], "Class"),
)
DATASET_LOADERS |= make_r_loaders(
    "kernlab", income="INCOME", musk="Class", promotergene="Class", spam="type", ticdata="CARAVAN"
)
DATASET_LOADERS |= make_r_loaders(
    "modeldata",
    **dict.fromkeys(["ad_data", "lending_club"], "Class"),
    **dict.fromkeys(["cells", "hepatic_injury_qsar", "hpc_data", "oils", "pd_speech"], "class"),
    **dict.fromkeys(["mlc_churn", "wa_churn"], "churn"),
    attrition="Attrition",
    credit_data="Status",
    ischemic_stroke="stroke",
    leaf_id_flavia="species",
    scat="Species",
    stackoverflow="Remote",
    steroidogenic_toxicity="class",
)
RFECV_DATASETS = list(DATASET_LOADERS)[::2]
MAX_ROWS = 2000
TOLERANCES = 0.5, 0.1, 2  # in percentage points; the first is the default


def evaluate_outer_fold(X, y, train, test):
    """Return [balanced accuracy, n_selected, CPU seconds] for all features, RFECV, and `auto` at each tolerance."""
    X = StandardScaler().fit(X[train]).transform(X)
    selections = [(np.arange(X.shape[1]), 0), run_rfecv(X[train], y[train])]
    selections += [
        fit_timed_selector(fuzzysel.make_selector("auto", tolerance=tolerance / 100), X[train], y[train])
        for tolerance in TOLERANCES
    ]
    rows = []
    for selected, seconds in selections:
        y_pred = make_logistic_regression().fit(X[train][:, selected], y[train]).predict(X[test][:, selected])
        rows.append([100 * balanced_accuracy_score(y[test], y_pred), len(selected), seconds])
    return rows


def compare_with_rfecv():
    headings = (
        "All features",
        "RFECV",
        "`auto`",
        "Difference",
        "Kept: all / RFECV / `auto`",
        "CPU s: RFECV / `auto`",
    )
    table = ResultTable("auto", "Dataset", *headings)
    means = []
    fuzzysel.make_selector("auto").fit(*make_shifted_classes(0, 30, 4))  # compile the kernels
    for name in RFECV_DATASETS:
        load = DATASET_LOADERS[name]
        X, y = (part[np.random.default_rng(0).permutation(len(part))[:MAX_ROWS]] for part in load())
        splits = StratifiedKFold(5, shuffle=True, random_state=1).split(X, y)
        means.append(np.mean([evaluate_outer_fold(X, y, *split) for split in splits], axis=0))
        scores, n_selected, times = means[-1][:3].T
        sizes = " / ".join(f"{size:.0f}" if size >= 100 else f"{size:.1f}" for size in n_selected)
        difference = f"{scores[2] - scores[1]:+z.1f}"
        cpu_times = f"{times[1]:.2f} / {times[2]:.3f}"
        table.add_row(name, *(f"{score:.1f}" for score in scores), difference, sizes, cpu_times)
    table.write()
    write_tolerance_table(np.array(means))


def write_tolerance_table(means):
    """Compare `auto` with RFECV at each tolerance, on average over the datasets.

    `means` has shape (n_datasets, n_methods, 3), and its last axis is [score, n_selected, seconds].
    """
    headings = (
        "Points against RFECV",
        "Features, of RFECV's",
        "The same on up to 100 columns",
        "Times as fast",
    )
    table = ResultTable("trade", "`--tolerance`", *headings)
    (_, n_features, _), (rfecv_scores, rfecv_sizes, rfecv_times), *auto_means = means.transpose(1, 2, 0)
    for tolerance, (scores, n_selected, times) in sorted(zip(TOLERANCES, auto_means, strict=True)):
        differences = scores - rfecv_scores
        size_ratios = n_selected / rfecv_sizes
        table.add_row(
            f"{tolerance:g}",
            f"{differences.mean():+.2f} ± {sem(differences):.2f}",
            f"{gmean(size_ratios):.0%}",
            f"{gmean(size_ratios[n_features <= 100]):.0%}",
            f"{gmean(rfecv_times / times):.1f}",
        )
    table.write()


def benchmark_size_stability():
    table = ResultTable("steady", "Dataset", "Sizes", "The middle six: largest / smallest")
    for name in ("wdbc", "credit", "ionosphere", "colon", "ALL"):
        data = peers.load_leukaemia() if name == "ALL" else load_catalog_arrays(name)
        if data is not None:
            sizes = sorted(count_selected_features(as_frame(*data), seed) for seed in range(8))
            table.add_row(name, ", ".join(map(str, sizes)), f"{sizes[-2] / sizes[1]:.1f}")
    table.write()


def count_selected_features(frame, seed):
    shuffled = frame.sample(frac=1, random_state=seed).reset_index(drop=True)
    return len(fuzzysel.select(shuffled, validate=False, seed=seed, jobs=1).selected)


BENCHMARKS = {"against_rfecv": compare_with_rfecv, "steadiness": benchmark_size_stability}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_benchmarks(BENCHMARKS, sys.argv[1:])
