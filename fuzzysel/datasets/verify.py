"""Verifying a copy of a catalog dataset against its entry."""

import hashlib
from collections import Counter

import numpy as np

from fuzzysel.datasets.catalog import CatalogDataset
from fuzzysel.datasets.table import RawTable

_CHECKSUM_LENGTH = 16  # hexadecimal digits, as stored in catalog.toml


def compute_table_checksum(table: RawTable) -> str:
    """Return a digest of the names and values of `table` that does not depend on how its numbers are formatted."""
    digest = hashlib.sha256("\n".join(table.names).encode())
    numbers = np.where(np.isnan(table.values), np.inf, table.values + 0.0)  # one NaN, and no negative zero
    digest.update(numbers.astype("<f8").tobytes())
    text_columns = np.flatnonzero(table.is_text.any(axis=1)).tolist()
    for cells in table.get_text_columns(text_columns):
        digest.update("\n".join(cells.to_pylist()).encode())
    return digest.hexdigest()[:_CHECKSUM_LENGTH]


def describe_catalog_mismatch(entry: CatalogDataset, table: RawTable) -> str | None:
    """Describe the first difference of `table` from `entry` in shape, classes or known defects, or return None."""
    features = [index for index, name in enumerate(table.names) if name not in ("group", entry.target_name)]
    if (len(table), len(features)) != (entry.rows, entry.features):
        return f"it has {len(table)} rows and {len(features)} features, not {entry.rows} and {entry.features}"
    if entry.target_name not in table.names or (entry.subject and "group" not in table.names):
        return f"it lacks the column {entry.target_name!r} or 'group'"
    labels = table.get_text_columns([table.resolve_column(entry.target_name)])[0].to_pylist()
    if entry.classes and Counter(labels) != entry.classes:
        return "its classes have other names or sizes"
    if entry.train_classes and Counter(labels[: entry.train_rows]) != entry.train_classes:
        return "its training rows do not come first"
    for first, second in entry.distinct:
        if np.array_equal(table.values[features[first - 1]], table.values[features[second - 1]]):
            return f"feature {second} is a copy of feature {first}"
    if entry.positive and not np.nanmin(table.values[features]) > 0:
        return "its values are discretised or standardised, not raw intensities"
    return None
