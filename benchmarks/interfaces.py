"""Time of whole commands, of every component on several kinds of input, and of reading each file format.

python -m benchmarks.interfaces [commands] [components] [files]
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import pandas as pd
import pyreadstat
import rdata
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file
from threadpoolctl import threadpool_limits

import fuzzysel
from benchmarks.common import (
    ResultTable,
    format_seconds,
    load_catalog_arrays,
    make_gaussian_data,
    measure_time,
    run_benchmarks,
)
from fuzzysel.core.registry import CLASSIFIERS, METRICS, SELECTORS
from tests.generated import as_frame

EXAMPLE_CONFIG = Path(__file__).parent.parent / "configs/example.yaml"
LONG_COMMAND = "compare --datasets wdbc,ionosphere,libras --classifiers knn,svm --repeats 3 --jobs"


def time_command(arguments):
    """Return the wall-clock seconds of `fuzzysel arguments` in a new process."""
    with TemporaryDirectory() as directory:
        start = perf_counter()
        options = {"cwd": directory, "capture_output": True, "check": True}
        subprocess.run([sys.executable, "-m", "fuzzysel", *arguments.split()], **options)
        return perf_counter() - start


def benchmark_commands():
    table = ResultTable("commands", "Command", "Time")
    dataset_pair = "wdbc,parkinsons" if load_catalog_arrays("parkinsons") else "wdbc,wine"
    if "FUZZYSEL_DATA" in os.environ:
        os.environ["FUZZYSEL_DATA"] = str(Path(os.environ["FUZZYSEL_DATA"]).resolve())
    table.add_row("`--help`", format_seconds(min(time_command("--help") for _ in range(5))))
    for arguments in (
        "compare --datasets wdbc",
        f"compare --datasets {dataset_pair}",
        "select wdbc",
        f"run {EXAMPLE_CONFIG}",
    ):
        warm_seconds = min(time_command(arguments) for _ in range(3))  # the first may compile
        table.add_row(
            f"`{arguments.replace(str(EXAMPLE_CONFIG), 'configs/example.yaml')}`",
            format_seconds(warm_seconds),
        )
    with TemporaryDirectory() as directory:
        time_command(f"select wdbc --out {directory}/chosen")
        time_command(f"fetch wdbc --to {directory}")
        for arguments in ("predict {0}chosen {0}wdbc.csv --to new.csv", "report {0}chosen"):
            warm_seconds = min(time_command(arguments.format(f"{directory}/")) for _ in range(2))
            table.add_row(f"`{arguments.format('')}`", format_seconds(warm_seconds))
    fuzzysel.compare("iris", classifiers=["knn", "svm"])
    one_job_seconds, two_jobs_seconds = (time_command(f"{LONG_COMMAND} {jobs}") for jobs in (1, 2))
    table.add_row(f"`{LONG_COMMAND} 1`", format_seconds(one_job_seconds))
    table.add_row(f"`{LONG_COMMAND} 2`", format_seconds(two_jobs_seconds))
    table.write()


def benchmark_components():
    X, y = make_gaussian_data(2000, 40, seed=1)
    inputs = {
        "300 x 12": make_gaussian_data(300, 12, seed=1),
        "2,000 x 40": (X, y),
        "20,000 x 40": make_gaussian_data(20_000, 40, seed=1),
        "100 x 5,000": make_gaussian_data(100, 5000, seed=1),
        "40 classes": make_gaussian_data(2000, 40, 40, seed=1),
        "nominal": (pd.DataFrame((X * 2).round()).astype("category"), y),
        "0/1 ties": ((X > 1).astype(int), y),
    }
    table = ResultTable("components", "Component", *inputs)

    def add_timing_row(label, function):
        function(X[:1000, :12], y[:1000])  # compile the kernels
        cells = []
        for input_name, data in inputs.items():
            if label == "`sequential`" and input_name in ("20,000 x 40", "100 x 5,000"):
                cells.append("")  # it would take minutes
            else:
                seconds, _ = measure_time(partial(function, *data), budget=0, clock=process_time)
                cells.append(format_seconds(seconds))
        table.add_row(label, *cells)

    for name in (name for name in SELECTORS if name != "rankings"):
        add_timing_row(
            f"`{name}`",
            lambda X, y, name=name: fuzzysel.make_selector(name, n_features_to_select=10).fit(X, y),
        )
    for name in CLASSIFIERS:
        add_timing_row(
            f"classifier `{name}`",
            lambda X, y, name=name: fuzzysel.make_classifier(name).fit(X, y).predict(X[:200]),
        )
    for name in (name for name, entry in METRICS.items() if entry.citation_key):
        options = {"metrics": name, "features": 10, "protocol": "holdout", "sizes": [], "jobs": 1}
        add_timing_row(
            f"index `{name}`",
            lambda X, y, options=options: fuzzysel.compare(
                fuzzysel.Dataset("d", X, y), "random[draws=1]", **options
            ),
        )
    table.write()


def benchmark_file_formats():
    writers = {
        "csv": lambda frame, path: frame.to_csv(path, index=False),
        "csv.gz": lambda frame, path: frame.to_csv(
            path, index=False, compression={"method": "gzip", "compresslevel": 1}
        ),
        "parquet": lambda frame, path: frame.to_parquet(path),
        "xlsx": lambda frame, path: frame.to_excel(path, index=False),
        "arff": write_arff,
        "libsvm": lambda frame, path: dump_svmlight_file(frame.iloc[:, :-1], frame["label"], str(path)),
        "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=119),
        "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
        "rds": lambda frame, path: rdata.write_rds(
            path, frame.set_axis(frame.columns.astype(object), axis=1)
        ),
        "mat": lambda frame, path: savemat(
            path, {"X": frame.iloc[:, :-1].to_numpy(), "Y": frame[["label"]].to_numpy()}
        ),
    }
    shapes = [(300, 12), (20_000, 40), (100, 5000)]
    table = ResultTable("files", "Reading", *(f"{n:,} x {d:,}" for n, d in shapes))
    frames = [as_frame(np.round(X, 4), y) for X, y in (make_gaussian_data(*shape) for shape in shapes)]
    with TemporaryDirectory() as directory:
        for extension, write in writers.items():
            path = Path(directory) / f"data.{extension}"
            times = []
            for frame in frames:
                write(frame, path)
                times.append(measure_time(partial(fuzzysel.load_dataset, path), 0.2, process_time)[0])
            table.add_row(f"`.{extension}`", *map(format_seconds, times))
    table.write("CPU time of `load_dataset`, with the column rules.")


def write_arff(frame, path):
    attributes = "".join(f"@attribute {name} {'{0,1}' if name == 'label' else 'numeric'}\n" for name in frame)
    path.write_text(f"@relation data\n{attributes}@data\n{frame.to_csv(index=False, header=False)}")


BENCHMARKS = {
    "commands": benchmark_commands,
    "components": benchmark_components,
    "files": benchmark_file_formats,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        run_benchmarks(BENCHMARKS, sys.argv[1:])
