"""The time to render a report from stored results: on one core, and on all of them."""

import subprocess
import sys
from time import perf_counter

from joblib import cpu_count

from benchmarks.common import IMPORT_STATEMENT, ResultTable, format_seconds
from fuzzysel.reports import render_report
from tests.reports.synthetic import make_results, make_selection_results


def make_cases():
    """Make the synthetic results of each case, by its name."""
    selectors = [*(f"selector-{index}" for index in range(28)), "all-features", "random"]
    datasets = [f"dataset-{index}" for index in range(20)]
    return {
        "`compare`, 9 selectors on 1 dataset": make_results(features=60),
        "`select`": make_selection_results(),
        "30 selectors on 20 datasets": make_results(selectors, datasets, splits=10),
    }


def time_imports():
    """Return the seconds that a new process takes to import the libraries, which is the unit of the last column."""
    start = perf_counter()
    subprocess.run([sys.executable, "-c", IMPORT_STATEMENT], check=True)
    return perf_counter() - start


def time_report(results, n_jobs):
    """Return the seconds that rendering `results` takes on `n_jobs` cores, and the files."""
    start = perf_counter()
    files = render_report(results, n_jobs)
    return perf_counter() - start, files


def measure_cases():
    """Time each case, and return the table."""
    headings = "Report", "Figures", "Tables", "One core", "All cores", "All cores / import"
    table = ResultTable("drawing", *headings)
    import_seconds = time_imports()
    render_report(make_results(["jmi", "mim"], splits=2))  # import the renderers and compile the templates
    for name, results in make_cases().items():
        serial_seconds, serial_files = time_report(results, 1)
        parallel_seconds, files = time_report(results, cpu_count())
        assert files == serial_files
        table.add_row(
            name,
            sum(path.endswith(".png") for path in files),
            sum(path.endswith(".csv") for path in files),
            format_seconds(serial_seconds),
            format_seconds(parallel_seconds),
            f"{parallel_seconds / import_seconds:.1f}x",
        )
    return table


if __name__ == "__main__":
    measure_cases().write()
