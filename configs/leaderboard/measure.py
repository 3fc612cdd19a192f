"""Run every built-in selector on this directory's configs, and write the measurements that summarise.py reads.

With `--only`, the named selectors are measured again and the other rows are unchanged. The splits depend only on the
seed, so the new rows use the same splits.
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fuzzysel
from benchmarks.common import describe_machine
from fuzzysel.core.registry import SELECTORS

MEASUREMENTS_FILE_NAME = "measurements.csv"
KEY_COLUMNS = ["study", "dataset", "selector"]
SELECTOR_NAMES = [name for name in SELECTORS if name != "rankings"]  # `rankings` only reads a file
REGRESSION_STUDY = "regression"
STUDIES = ["narrow", "wide", "recovery", "probes", "long", REGRESSION_STUDY, "time"]
SKIPPED_STUDIES = {"sequential": ["wide", "long", "probes", REGRESSION_STUDY], "gbnrs": [REGRESSION_STUDY]}
TIMING_DATASETS = {"narrow": "qsar", "wide": "prostate", "long": "satimage", REGRESSION_STUDY: "ames"}
N_SELECTED = 20
N_RANDOM_DRAWS = 10
MAX_TIMED_FITS = 5
TIME_BUDGET = 0.3  # CPU seconds after which a fit is not repeated
N_WARM_UP_ROWS = 50
N_WARM_UP_FEATURES = 30


def filter_selectors(names, study):
    """Return those of `names` that support the target of `study`, and do not skip it."""
    task = "regression" if study == REGRESSION_STUDY else "classification"
    return [
        name
        for name in names
        if task in fuzzysel.make_selector(name).supported_targets
        and study not in SKIPPED_STUDIES.get(name, [])
    ]


def run_study(study, names, output_directory, jobs):
    """Return a row for each dataset and selector, with its score under each model or its subset metric."""
    specs = [
        {"name": name, "label": name} | ({"draws": N_RANDOM_DRAWS} if name == "random" else {})
        for name in names
    ]
    config = Path(__file__).with_name(f"{study}.yaml")
    results = fuzzysel.run(config, selectors=specs, out=output_directory / study, jobs=jobs)
    if failures := results.record["failures"]:
        raise SystemExit(f"{config} failed: {failures}")
    return tabulate_results(results, study)


def tabulate_results(results, study):
    """Convert the tables of `results` to rows of measurements.csv."""
    summary = results.summary.set_index(KEY_COLUMNS[1:])
    models = summary["regressor" if study == REGRESSION_STUDY else "classifier"]
    summary["column"] = models.where(models != "", summary["metric"])
    stability = results.stability.query("compared and measure == 'nogueira'").set_index(KEY_COLUMNS[1:])
    rows = summary.pivot(columns="column", values="mean")
    rows["kept"] = summary.groupby(KEY_COLUMNS[1:])["n_features"].first()
    rows["stability"] = stability["value"]
    rows = rows.reset_index()
    if study == REGRESSION_STUDY:
        selectors = map(fuzzysel.make_selector, rows["selector"])
        rows["bins_target"] = [int(getattr(selector, "bins_target", False)) for selector in selectors]
    return rows


def load_timing_data(study):
    """Load the timing dataset of `study` as arrays, so that no time includes the encoding of a data frame.

    Return X, y and the indices of the nominal features.
    """
    data = fuzzysel.load_dataset(TIMING_DATASETS[study])
    is_nominal = [not pd.api.types.is_numeric_dtype(dtype) for dtype in data.X.dtypes]
    codes = {name: pd.factorize(data.X[name])[0] for name in data.X.columns[is_nominal]}
    X = data.X.assign(**codes).to_numpy(float)
    nominal = np.flatnonzero(is_nominal).tolist()
    if study != REGRESSION_STUDY:
        return X, pd.factorize(data.y)[0], nominal
    y = np.asarray(data.y, float)
    return X, y / y.std(), nominal  # scaled, so that no subsample is taken for class codes


def measure_fit_times(names):
    """Measure the CPU time of one fit, which unlike timings.csv does not depend on the machine's load."""
    rows = []
    for study, dataset in TIMING_DATASETS.items():
        X, y, nominal = load_timing_data(study)
        warm_up_rows = slice(None, None, len(y) // N_WARM_UP_ROWS)
        warm_up_nominal = [feature for feature in nominal if feature < N_WARM_UP_FEATURES]
        for name in filter_selectors(names, study):
            selector = fuzzysel.make_selector(name, n_features_to_select=N_SELECTED, nominal=warm_up_nominal)
            selector.fit(X[warm_up_rows, :N_WARM_UP_FEATURES], y[warm_up_rows])  # compile the kernels
            selector.set_params(nominal=nominal)
            times = []
            while len(times) < MAX_TIMED_FITS and sum(times) < TIME_BUDGET:
                start = process_time()
                selector.fit(X, y)
                times.append(process_time() - start)
            rows.append({"dataset": dataset, "selector": name, "seconds": min(times)})
    return pd.DataFrame(rows).assign(machine=describe_machine())


def store_measurements(rows, path):
    """Write `rows` to `path`, replacing the stored rows of the same study and selectors."""
    if path.exists():
        stored = pd.read_csv(path)
        is_stale = stored["study"].isin(rows["study"]) & stored["selector"].isin(rows["selector"])
        rows = pd.concat([stored[~is_stale & stored["selector"].isin(SELECTOR_NAMES)], rows])
    rows.set_index(KEY_COLUMNS).sort_index().sort_index(axis=1).to_csv(path, float_format="%.4g")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument(
        "--only", nargs="+", choices=SELECTOR_NAMES, default=SELECTOR_NAMES, metavar="SELECTOR"
    )
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=STUDIES)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    for study in arguments.studies:
        names = filter_selectors(arguments.only, study)
        if not names:
            continue
        print(f"{study}: {len(names)} selectors", flush=True)
        with threadpool_limits(1):
            rows = (
                measure_fit_times(names)
                if study == "time"
                else run_study(study, names, arguments.output_directory, arguments.jobs)
            )
        store_measurements(rows.assign(study=study), arguments.output_directory / MEASUREMENTS_FILE_NAME)


if __name__ == "__main__":
    main()
