"""Comparing results with a paper's published values, which are used for nothing else."""

from collections.abc import Hashable
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.results import Results
from fuzzysel.core.tables import UPPER_BOUND_NOTE, apply_schema, rename_model_column

_KEYS = ["dataset", "selector", "other", "classifier", "metric", "size", "perturbation"]
_COLUMNS = ["item", *_KEYS, "published", "tolerance", "excluded"]
_ROUNDING_ERROR = 1e-12  # so that a difference equal to the tolerance is within it


class _ValueTable(NamedTuple):
    """A result table's `_KEYS` columns as strings, and its values. Each has shape (n_rows,)."""

    keys: dict[str, NDArray[np.object_]]
    values: FloatArray


def read_published_values(path: str) -> pd.DataFrame:
    """Read a CSV file of published values.

    Returns
    -------
    published : DataFrame
        Every column of `_COLUMNS`, and `bound`: whether `published` was an upper bound such as <0.001.
    """
    try:
        # Only a whole line is a comment: pandas' `comment` would also cut a row at a # in one of its cells.
        lines = [line for line in Path(path).read_text("utf-8-sig").splitlines() if not line.startswith("#")]
        table: pd.DataFrame = pd.read_csv(StringIO("\n".join(lines)), dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the published values in {path}: {error}") from None
    table = rename_model_column(table, "classifier")
    unknown_columns = table.columns.difference(_COLUMNS)
    if len(unknown_columns):
        raise make_unknown_name_error(f"column in {path}", unknown_columns[0], _COLUMNS)
    columns = {name: table[name].str.strip() if name in table else "" for name in _COLUMNS}
    table = pd.DataFrame(columns, table.index)
    table["bound"] = table["published"].str.startswith("<")
    try:
        table["published"] = table["published"].str.removeprefix("<").astype(float)
        table["tolerance"] = table["tolerance"].replace("", "nan").astype(float)
    except ValueError as error:
        raise InputError(f"{path}: `published` and `tolerance` must be numbers: {error}") from None
    return table


def build_comparison_table(
    published: pd.DataFrame, leak_free: Results, as_published: Results
) -> pd.DataFrame:
    """Build comparison.csv: each `published` value, its value in both runs, and a verdict.

    A value that the `as_published` run does not cover is excluded, and has no verdict.
    """
    table = published.assign(
        reproduced=_lookup_values(published, as_published), leak_free=_lookup_values(published, leak_free)
    )
    is_computed = table["reproduced"].notna()

    difference = (table["reproduced"] - table["published"]).abs()
    is_close = difference <= table["tolerance"] + _ROUNDING_ERROR
    is_reproduced = is_close.where(~table["bound"], table["reproduced"] < table["published"])
    has_verdict = is_computed & (table["bound"] | table["tolerance"].notna())
    verdict = np.where(has_verdict, np.where(is_reproduced, "reproduced", "differs"), "")

    # The file's own reason has precedence.
    reason = table["excluded"]
    reason = reason.mask(reason.eq("") & ~is_computed, "this run has no such value")
    has_missing_datasets = not set(table["dataset"]) <= {"", *as_published.record["datasets"]}
    is_partial_mean = table["dataset"].eq("") & has_missing_datasets
    reason = reason.mask(reason.eq("") & is_partial_mean, "this run lacks some of the paper's datasets")
    reason = reason.mask(
        reason.eq("") & _find_incomplete_means(table, as_published), "a part of this mean failed"
    )

    bound_notes = np.where(table["bound"], UPPER_BOUND_NOTE, "")
    notes = ["; ".join(filter(None, parts)) for parts in zip(reason, bound_notes, strict=True)]
    table = apply_schema("comparison", table.assign(verdict=verdict, note=notes, excluded=reason.ne("")))
    return rename_model_column(table, leak_free.model_column)


def _find_incomplete_means(published: pd.DataFrame, results: Results) -> pd.Series:
    """Mark the rows of `published` whose selector, or its classifier, failed on a dataset that they cover."""
    is_incomplete = pd.Series(False, index=published.index)
    for failure in results.record["failures"]:
        component = failure["component"]  # a selector's label, or "CLASSIFIER on SELECTOR"
        classifier, _, selector = component.partition(" on ")
        has_failed_classifier = published["selector"].eq(selector) & published["classifier"].isin(
            ["", classifier]
        )
        has_failed_component = published["selector"].eq(component) | has_failed_classifier
        is_incomplete |= has_failed_component & published["dataset"].isin(["", failure["dataset"]])
    return is_incomplete


def _lookup_values(published: pd.DataFrame, results: Results) -> list[float]:
    """Return the value in `results` for each row of `published`, or NaN if there is none."""
    results = results.with_model_column("classifier")
    summary = results.summary
    frames = [
        summary.rename(columns={"mean": "value"}),
        summary.assign(metric="n_features", value=summary["n_features"]),
        results.curves.rename(columns={"mean": "value"}),
        results.tests.assign(metric=results.tests["test"], value=results.tests["p_value"]),
        results.stability.assign(metric=results.stability["measure"]),
    ]
    tables = []
    for frame in frames:
        keys = {key: frame[key].astype(str).to_numpy(object) for key in _KEYS if key in frame}
        tables.append(_ValueTable(keys, frame["value"].to_numpy(float)))
    return [_lookup_value(row, tables) for row in published[_KEYS].to_dict("records")]


def _lookup_value(row: dict[Hashable, str], tables: list[_ValueTable]) -> float:
    """Return the value for `row` in the first of `tables` that matches it.

    The keys that `row` leaves empty are averaged over, within each dataset and then across datasets.
    """
    specified_keys = [key for key in _KEYS if row[key]]
    for table in tables:
        if not all(key in table.keys for key in specified_keys):
            continue
        is_match = np.logical_and.reduce([table.keys[key] == row[key] for key in specified_keys])
        if is_match.any():
            values = table.values[is_match]
            datasets = table.keys["dataset"][is_match]
            dataset_means = [values[datasets == name].mean() for name in dict.fromkeys(datasets)]
            return float(np.mean(dataset_means))
    return np.nan
