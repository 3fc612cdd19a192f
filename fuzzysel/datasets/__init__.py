"""The catalog of datasets, and the loading and validation of users' tables.

The functions are imported lazily, so that using the catalog or `ReadOptions` does not import pandas.
"""

from fuzzysel.datasets.catalog import CATALOG, is_uci_name
from fuzzysel.datasets.options import ReadOptions
lazy from fuzzysel.datasets.cohort import load_cohort
lazy from fuzzysel.datasets.load import load_dataset, validate_dataset
lazy from fuzzysel.datasets.readers.frames import FrameLike, as_pandas, is_frame
lazy from fuzzysel.datasets.store import fetch_dataset

__all__ = [
    "CATALOG",
    "FrameLike",
    "ReadOptions",
    "as_pandas",
    "fetch_dataset",
    "is_frame",
    "is_uci_name",
    "load_cohort",
    "load_dataset",
    "validate_dataset",
]
