"""False discovery rate and power of `relevant` against IPSS and Boruta, and its recovery of informative features.

python -m benchmarks.relevance [against_peers] [false_discoveries] [regression] [recovery]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import fuzzysel
from benchmarks.common import (
    PROJECT_DIRECTORY,
    ResultTable,
    format_seconds,
    load_catalog_arrays,
    run_benchmarks,
)
from benchmarks.peers import choosers
from fuzzysel.core.spec import resolve_component
from fuzzysel.datasets.generators import DatasetGenerator
from tests.regression_signals import REGRESSION_NULL_CASES, REGRESSION_RELEVANCE_CASES
from tests.signals import NULL_CASES, RELEVANCE_CASES, compute_discovery_rates, evaluate_discoveries

FDR = 0.1
GENERATORS = {
    "shifted[rows=300,columns=500]": True,  # whether to run Boruta, the slowest peer
    "shifted[rows=100,columns=3000,shift=1]": True,
    "ring[columns=256]": False,
    "xor[columns=256]": False,
    "ring-xor[columns=256]": False,
    "ring-xor-sum[columns=256]": True,
}
N_RUNS, N_IPSS_RUNS = 50, 3


def generate_dataset(name, seed):
    """Return X, y and the indices of the informative features from the generator `name`."""
    data = resolve_component(DatasetGenerator, f"{name[:-1]},seed={seed}]").generate()
    return data.X.to_numpy(), data.y.to_numpy(int), np.flatnonzero(data.X.columns.isin(data.truth))


def run_relevant(X, y):
    return choosers.fit_timed_selector(fuzzysel.make_selector("relevant", fdr=FDR), X, y)


def evaluate_selection(select_features, datasets):
    """Return the mean power, false discovery proportion and CPU seconds of `select_features` over `datasets`."""
    measurements = []
    for X, y, informative_features in datasets:
        selected, seconds = select_features(X, y)
        measurements.append((*compute_discovery_rates(selected, informative_features), seconds))
    return np.mean(measurements, axis=0)


def compare_with_peers():
    table = ResultTable("relevant", "Data", "Method", "Datasets", "Power", "False discovery rate", "CPU time")
    run_relevant(*generate_dataset("xor[columns=8]", 0)[:2])  # compile the kernels
    for name, with_boruta in GENERATORS.items():
        datasets = [generate_dataset(name, seed) for seed in range(N_RUNS)]
        cases = [
            ("relevant", run_relevant, N_RUNS),
            ("relevant", run_relevant, N_IPSS_RUNS),
            ("IPSS", lambda X, y: choosers.run_ipss(X, y, FDR), N_IPSS_RUNS),
        ]
        if with_boruta:
            cases.append(("Boruta", choosers.run_boruta, 1))
        for method, select_features, n_runs in cases:
            power, fdr, seconds = evaluate_selection(select_features, datasets[:n_runs])
            table.add_row(name, method, n_runs, f"{power:.2f}", f"{fdr:.2f}", format_seconds(seconds))
    table.write()


def add_rates_row(table, title, rates):
    """Add the means of `rates`, which has a power and a false discovery proportion for each run, to `table`."""
    power, fdr = np.transpose(rates)
    table.add_row(title, f"{fdr.mean():.1%} ± {100 * fdr.std() / len(fdr) ** 0.5:.1f}", f"{power.mean():.0%}")


def evaluate_case(make_case, n_runs):
    return [evaluate_discoveries(make_case, seed, FDR) for seed in range(n_runs)]


def build_rates_table(name, cases, n_runs):
    table = ResultTable(name, "Data", "False discovery rate", "Power")
    for make_case in cases:
        add_rates_row(table, make_case.__doc__, evaluate_case(make_case, n_runs))
    return table


def describe_null_rates(cases, n_runs):
    null_rates = [np.mean(evaluate_case(make_case, n_runs), axis=0)[1] for make_case in cases]
    return (
        f"On the {len(cases)} tables of noise above, where any discovery is false, it makes one in"
        f" {np.mean(null_rates):.1%} of {n_runs} runs each, and on the worst of them in {max(null_rates):.0%}."
    )


def benchmark_regression(n_runs=100):
    table = build_rates_table("regression-relevance", REGRESSION_RELEVANCE_CASES, n_runs)
    table.write(describe_null_rates(REGRESSION_NULL_CASES, n_runs))


def benchmark_false_discoveries(n_runs=100):
    table = build_rates_table("relevance", RELEVANCE_CASES, n_runs)
    for name in ("wdbc", "ionosphere", "dermatology", "credit", "colon"):
        if data := load_catalog_arrays(name):
            X, y = data
            probed_matrices = (
                np.hstack([X, np.random.default_rng(seed).permuted(X, axis=0)]) for seed in range(n_runs)
            )
            add_rates_row(
                table,
                f"{name} with a probe of each column",
                [
                    compute_discovery_rates(run_relevant(X_with_probes, y)[0], range(X.shape[1]))
                    for X_with_probes in probed_matrices
                ],
            )
    table.write(describe_null_rates(NULL_CASES, n_runs))


def benchmark_recovery():
    config_directory = PROJECT_DIRECTORY / "configs/passemiers2023"
    problems = ["ring", "xor", "ring-xor", "ring-xor-sum"]
    summary = fuzzysel.run(config_directory / "recovery.yaml", selectors=["relevant"], jobs=1).summary
    recovery = (
        100 * summary.groupby(["selector", summary["dataset"].str.partition("[")[0]])["mean"].mean().unstack()
    )
    table = ResultTable("recovery", "Method", *(f"`{name}`" for name in problems))
    published = pd.read_csv(config_directory / "published.csv", comment="#")[problems].max()
    table.add_row("The best of 21 published methods", *published.map("{:.1f}".format))
    for name, row in recovery[problems].iterrows():
        table.add_row(f"`{name}`", *row.map("{:.1f}".format))
    table.write()


BENCHMARKS = {
    "against_peers": compare_with_peers,
    "false_discoveries": benchmark_false_discoveries,
    "regression": benchmark_regression,
    "recovery": benchmark_recovery,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_benchmarks(BENCHMARKS, sys.argv[1:])
