"""Default commands on large tables: CPU time and peak memory.

    python -m benchmarks.large [CHECKOUT ...]

Other checkouts of fuzzysel given as arguments are timed too, and no table is then written. The environment
variable `CPU_TIMEOUT` limits each command's CPU seconds.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import (
    PROJECT_DIRECTORY,
    ResultTable,
    format_seconds,
    make_gaussian_data,
)

CPU_TIMEOUT = int(os.environ.get("CPU_TIMEOUT", "1800"))  # in CPU seconds


def make_numeric_table(n_samples, n_features):
    X, y = make_gaussian_data(n_samples, n_features)
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(label=np.array(["no", "yes"])[y])


def make_flights_table(n_plane_codes=0, n_classes=2, n_samples=22_000):
    rng = np.random.default_rng(0)
    table = make_numeric_table(n_samples, 6).assign(carrier=rng.choice(list("ABCDEFGHIJKL"), n_samples))
    if n_classes > 2:
        table["label"] = [
            f"to {quantile}"
            for quantile in pd.qcut(table.x0 + rng.normal(0, 0.01, n_samples), n_classes, labels=False)
        ]
    return (
        table.assign(plane=[f"N{code}X" for code in rng.integers(0, n_plane_codes, n_samples)])
        if n_plane_codes
        else table
    )


CASES = [
    ("compare", "20,000 x 30", lambda: make_numeric_table(20_000, 30)),
    ("compare", "200,000 x 30", lambda: make_numeric_table(200_000, 30)),
    ("select", "20,000 x 30", lambda: make_numeric_table(20_000, 30)),
    ("select", "100 x 200,000", lambda: make_numeric_table(100, 200_000)),
    ("select", "22,000 x 7", make_flights_table),
    ("select", "the same, and a column of 3,000 codes", lambda: make_flights_table(3000)),
    ("select", "the same, and a column of 8,000 codes", lambda: make_flights_table(8000)),
    ("select", "22,000 x 7, in 300 classes", lambda: make_flights_table(n_classes=300)),
]


def measure_command(checkout, arguments, directory):
    """Run fuzzysel from `checkout`. Return its CPU time and peak memory as text."""
    process = subprocess.Popen(
        [sys.executable, "-m", "fuzzysel", *arguments, "--jobs", "1"],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (CPU_TIMEOUT, CPU_TIMEOUT))
    _, status, usage = os.wait4(process.pid, 0)
    cpu_time = ("stopped after " if status else "") + format_seconds(usage.ru_utime + usage.ru_stime)
    return cpu_time, f"{usage.ru_maxrss / 1e6:.1f} GB"


def main(other_checkouts):
    headings = "Command", "Table", "CPU time", "Peak memory"
    table = ResultTable("large", *headings, *other_checkouts)
    this_checkout = PROJECT_DIRECTORY
    for command, name, make_table in CASES:
        with tempfile.TemporaryDirectory() as directory:
            make_table().to_csv(Path(directory) / "t.csv", index=False)
            dataset_arguments = ["--datasets", "t.csv"] if command == "compare" else ["t.csv"]
            arguments = [command, *dataset_arguments, "--target", "label"]
            measure_command(this_checkout, [*arguments, "--dry-run"], directory)  # compile the kernels
            cells = list(measure_command(this_checkout, arguments, directory))
            for checkout in other_checkouts:
                cells.append(", ".join(measure_command(Path(checkout).resolve(), arguments, directory)))
        table.add_row(f"`{command}`", name, *cells)
    if not other_checkouts:
        table.write()


if __name__ == "__main__":
    main(sys.argv[1:])
