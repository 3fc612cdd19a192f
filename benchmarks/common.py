"""Shared benchmark utilities: input data, timing, and writing result tables."""

import platform
import re
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from joblib import cpu_count

import fuzzysel
from fuzzysel.core.errors import RunError
from fuzzysel.core.notation import parse_bracket_notation

PROJECT_DIRECTORY = Path(__file__).parent.parent
RESULTS_DIRECTORY = PROJECT_DIRECTORY / "results/benchmarks"

IMPORT_STATEMENT = (
    "import pandas, numba, sklearn.base, matplotlib.figure"  # its time is the unit of start-up times
)

MAX_TIMED_CALLS = 30
SLOW_CALL_SECONDS = 15  # a call that takes this long is timed only once


def make_gaussian_data(n_samples, n_features, n_classes=2, seed=0):
    """Generate X and y with correlated Gaussian features, of which 10% (at least 5, at most 50) are informative."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_samples) % n_classes)
    X = rng.standard_normal((n_samples, n_features))
    n_informative = min(max(n_features // 10, 5), 50)
    X += 0.5 * rng.standard_normal((n_samples, 1))
    X[:, :n_informative] += 0.6 * rng.standard_normal((n_classes, n_informative))[y]
    return X, y


def load_catalog_arrays(name):
    """Load catalog dataset `name` as numeric X and y with missing values imputed, or None if it is unavailable."""
    try:
        data = fuzzysel.load_dataset(name)
    except RunError as error:
        print(f"skipping {name}: {error}", file=sys.stderr)
        return None
    X = data.X.apply(
        lambda column: column.cat.codes if column.dtype == "category" else column.fillna(column.mean())
    )
    return np.array(X, float, order="C"), np.unique(data.y, return_inverse=True)[1]


def bin_equal_frequency(X):
    """Discretize each column of `X` into the codes of ten equal-frequency bins."""
    return sum((edge < X).astype(np.int32) for edge in np.quantile(X, np.arange(1, 10) / 10, axis=0))


def make_selector_from_label(label, **params):
    """Create a selector from a `label` such as `cmim[capped=true]`, with additional `params`."""
    label_params = parse_bracket_notation(label)
    return fuzzysel.make_selector(label_params.pop("name"), **label_params, **params)


def measure_time(function, budget=1.0, clock=perf_counter):
    """Return the minimum time of `function()` in seconds, and its result.

    Calls repeat until those after the first, which warms up, have taken `budget` seconds.
    """
    times = []
    while not times or (
        sum(times[1:]) < budget and len(times) < MAX_TIMED_CALLS and min(times) < SLOW_CALL_SECONDS
    ):
        start = clock()
        result = function()
        times.append(clock() - start)
    return min(times), result


def format_seconds(seconds):
    return f"{seconds:.3g} s"


def describe_machine():
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    processor = model[1] if model else platform.machine()
    return f"{cpu_count()} cores of {processor}, Python {platform.python_version()}"


def run_benchmarks(benchmarks, names):
    """Call the functions in the dict `benchmarks` whose keys are in `names`, or all of them if `names` is empty."""
    for name, run_benchmark in benchmarks.items():
        if not names or name in names:
            run_benchmark()


class ResultTable:
    """A table of measurements, which prints each row as it is added. Its file is results/benchmarks/`name`.csv."""

    def __init__(self, name, *headings):
        self.name = name
        self.headings = headings
        self.rows = []
        print(*headings, sep=" | ")

    def add_row(self, *cells):
        self.rows.append([str(cell).replace("`", "") for cell in cells])
        print(*self.rows[-1], sep=" | ", flush=True)

    def write(self, note=""):
        """Write the table, and record the command, the machine and `note` in index.csv."""
        table = pd.DataFrame(self.rows, columns=[heading.replace("`", "") for heading in self.headings])
        table = pd.concat([move_unit_to_heading(column) for _, column in table.items()], axis=1)
        table.to_csv(RESULTS_DIRECTORY / f"{self.name}.csv", index=False)
        index_path = RESULTS_DIRECTORY / "index.csv"
        index = pd.read_csv(index_path, index_col="table", dtype=str)
        command = f"python -m {sys.modules['__main__'].__spec__.name}"
        index.loc[self.name] = [command, describe_machine(), note]
        index.sort_index().to_csv(index_path)
        print(note)


def move_unit_to_heading(column):
    """Convert a column of text such as "2.5 s" to numbers with the unit in its name, if it has only one unit."""
    parts = column[column != ""].str.extract(r"^([-+]?[\d.]+(?:e[-+]\d+)?) ?(s|x|%|GB|MB)$")
    units = parts[1].unique()
    if len(units) != 1 or pd.isna(units[0]):
        return column
    return parts[0].astype(float).reindex(column.index).rename(f"{column.name} ({units[0]})")
