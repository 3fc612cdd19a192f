"""The first run's compilation and a warm `compare`, relative to importing the libraries; and the error of `--dry-run`.

python -m benchmarks.waits [start-up] [dry-run]
"""

import os
import re
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from benchmarks.common import IMPORT_STATEMENT, ResultTable, format_seconds, run_benchmarks
from benchmarks.large import make_numeric_table

IMPORT_ARGUMENTS = ["-c", IMPORT_STATEMENT]
SMALL_SHAPE = 200, 60
# Each case is a command, the shape of its table, and further options.
DRY_RUN_CASES = [
    ("compare", SMALL_SHAPE, ["--repeats", "1"]),
    ("select", SMALL_SHAPE, ["--repeats", "1"]),
    ("compare", (100, 1000), ["--repeats", "1"]),
    ("select", (100, 1000), ["--repeats", "1"]),
    ("compare", (100_000, 20), ["--folds", "3"]),
    ("select", (100_000, 20), ["--folds", "3"]),
]
SECONDS_PER_UNIT = {"s": 1, "min": 60, "h": 3600}
FEW_SECONDS = 3  # the value of the estimate "a few seconds"


class Measurement(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    output: str


def get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_python(arguments, **environment):
    """Run Python with `arguments` on one thread, in an empty directory, with extra `environment` variables."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
    start_cpu_seconds = get_child_cpu_seconds()
    start_time = perf_counter()
    with TemporaryDirectory() as directory:
        output = subprocess.check_output(
            [sys.executable, *arguments], cwd=directory, env=environment, stderr=subprocess.DEVNULL, text=True
        )
    return Measurement(get_child_cpu_seconds() - start_cpu_seconds, perf_counter() - start_time, output)


def prepare_command(command, shape, directory):
    """Write a table of `shape` into `directory`, and return Python's arguments for `command` on it."""
    path = str(Path(directory) / "table.csv")
    make_numeric_table(*shape).to_csv(path, index=False)
    dataset_arguments = ["--datasets", path] if command == "compare" else [path]
    return ["-m", "fuzzysel", command, *dataset_arguments, "--target", "label", "--jobs", "1"]


def parse_estimate(output):
    """Return the seconds that the `output` of a dry run states."""
    if "should take a few seconds" in output:
        return FEW_SECONDS
    count, unit = re.search(r"should take about (\d+) (\w+)", output).groups()
    return int(count) * SECONDS_PER_UNIT[unit]


def benchmark_start_up():
    table = ResultTable("start-up", "Work", "CPU time", "Relative to the imports")
    import_times = []
    compare_times = []
    with TemporaryDirectory() as directory:
        arguments = prepare_command("compare", SMALL_SHAPE, directory)
        for _ in range(3):  # the first run compiles
            import_times.append(measure_python(IMPORT_ARGUMENTS).cpu_seconds)
            compare_times.append(measure_python(arguments, NUMBA_CACHE_DIR=directory).cpu_seconds)
    import_seconds = median(import_times)
    warm_seconds = median(compare_times[1:])
    for label, seconds in {
        "Importing pandas, numba, `sklearn.base` and `matplotlib.figure`": import_seconds,
        "A default `compare` on {} x {}, warm".format(*SMALL_SHAPE): warm_seconds,
        "Compiling, on its first run": compare_times[0] - warm_seconds,
    }.items():
        table.add_row(label, format_seconds(seconds), f"{seconds / import_seconds:.1f}x")
    table.write()


def benchmark_dry_run():
    table = ResultTable("dry-run", "Command", "Table", "Estimate", "True time", "Ratio")
    for command, shape, options in DRY_RUN_CASES:
        with TemporaryDirectory() as directory:
            arguments = [*prepare_command(command, shape, directory), *options]
            # The dry run comes first, and so compiles the kernels.
            estimated_seconds = parse_estimate(measure_python([*arguments, "--dry-run"]).output)
            true_seconds = measure_python(arguments).wall_seconds
        table.add_row(
            f"`{' '.join([command, *options])}`",
            "{:,} x {:,}".format(*shape),
            format_seconds(estimated_seconds),
            format_seconds(true_seconds),
            f"{estimated_seconds / true_seconds:.2f}x",
        )
    table.write()


BENCHMARKS = {"start-up": benchmark_start_up, "dry-run": benchmark_dry_run}

if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
