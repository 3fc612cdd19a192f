"""Coverage of `predict`'s 90% interval on new rows. An argument sets the number of tables for each kind of noise."""

import logging
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import fuzzysel
from benchmarks.common import ResultTable

N_NEW_ROWS = 1500
GROUP_SIZE = 5
AUTOCORRELATION = 0.5
COEFFICIENTS = np.array([1.5, -1.0, 0.7])
NOISE_KINDS = ("Gaussian", "t, 2 d.f.", "heteroscedastic")
FIXED_SIZE = {"selector": "least-squares", "features": 6, "regressor": "ridge", "repeats": 1}


class Scenario(NamedTuple):
    n_rows: int
    n_features: int
    options: dict
    n_tables: int = 6  # for each kind of noise


SCENARIOS = {
    "200 × 10": Scenario(200, 10, FIXED_SIZE),
    "30 × 10": Scenario(30, 10, FIXED_SIZE),
    "30 × 10, `auto`": Scenario(30, 10, {"repeats": 1}, n_tables=20),
    "60 × 300": Scenario(60, 300, FIXED_SIZE),
    "60 × 300, `--no-validate`": Scenario(60, 300, FIXED_SIZE | {"repeats": None, "validate": False}),
    "150 × 10, in 30 groups": Scenario(150, 10, FIXED_SIZE | {"group": "subject"}),
    "200 × 10, a series": Scenario(200, 10, FIXED_SIZE | {"time": "day"}),
}


def make_frame(scenario, noise_kind, seed):
    """Generate the training rows and then the new rows, with a target that is linear in three features."""
    rng = np.random.default_rng(seed)
    n_rows = scenario.n_rows + N_NEW_ROWS
    X = rng.normal(size=(n_rows, scenario.n_features))
    noise = rng.standard_t(2, n_rows) if noise_kind == "t, 2 d.f." else rng.normal(size=n_rows)
    if noise_kind == "heteroscedastic":
        noise *= np.exp(0.6 * X[:, 0])
    identifiers = {}
    if "group" in scenario.options:
        identifiers["subject"] = np.arange(n_rows) // GROUP_SIZE
        noise += rng.normal(size=n_rows)[identifiers["subject"]]
    if "time" in scenario.options:
        identifiers["day"] = np.arange(n_rows)
        noise = lfilter([1], [1, -AUTOCORRELATION], noise)
    return pd.DataFrame(X).add_prefix("x").assign(**identifiers, y=X[:, :3] @ COEFFICIENTS + noise)


def measure_coverage(scenario, noise_kind, seed):
    """Return the fraction of new rows in their interval, or NaN if the table is refused or has no signal."""
    frame = make_frame(scenario, noise_kind, seed)
    train = frame[: scenario.n_rows]
    new_rows = frame[scenario.n_rows :]
    try:
        results = fuzzysel.select(train, target="y", jobs=1, **scenario.options)
    except fuzzysel.InputError as error:
        print(f"seed {seed} was refused: {error}", file=sys.stderr)
        return np.nan
    if results.selected.empty:
        return np.nan
    predictions = fuzzysel.predict(results, new_rows[results.selected["feature"].tolist()])
    return new_rows["y"].between(predictions["lower"], predictions["upper"]).mean()


def main():
    logging.getLogger("fuzzysel").setLevel(logging.ERROR)
    table = ResultTable("prediction-intervals", "Rows × features", *NOISE_KINDS, "All", "Tables with a model")
    for name, scenario in SCENARIOS.items():
        n_tables = int(sys.argv[1]) if len(sys.argv) > 1 else scenario.n_tables
        seeds = np.arange(len(NOISE_KINDS) * n_tables).reshape(-1, n_tables)
        coverages = 100 * np.array(
            [
                [measure_coverage(scenario, noise_kind, seed) for seed in noise_seeds]
                for noise_kind, noise_seeds in zip(NOISE_KINDS, seeds, strict=True)
            ]
        )
        n_models = np.isfinite(coverages).sum()
        standard_error = np.nanstd(coverages, ddof=1) / np.sqrt(n_models)
        cells = [f"{mean:.1f}" for mean in np.nanmean(coverages, axis=1)]
        overall = f"{np.nanmean(coverages):.1f} ± {standard_error:.1f}"
        table.add_row(name, *cells, overall, f"{n_models} of {coverages.size}")
    table.write()


if __name__ == "__main__":
    main()
