"""How often the screen for dominant columns fires on real tables, and its CPU time.

python -m benchmarks.dominance [catalog] [r] [others]
"""

import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import fuzzysel
from benchmarks.common import run_benchmarks
from benchmarks.refusals import export_other_tables, export_r_tables
from fuzzysel.core.errors import InputError, RunError
from fuzzysel.datasets import CATALOG
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.selection.dominance import find_dominant_features


def list_catalog_tables(directory):
    return [(name, None) for name in CATALOG]


def print_dominant_columns(export_tables):
    """Print the dominant columns of each (source, target) pair that `export_tables(directory)` returns."""
    seconds = []
    with TemporaryDirectory() as directory:
        for source, target in export_tables(Path(directory)):
            try:
                dataset = fuzzysel.load_dataset(source, target=target)
            except InputError, RunError:
                print(f"skipping {Path(source).stem}, which is refused or unavailable", file=sys.stderr)
                continue
            data = EncodedDataset.from_dataset(dataset, robust=not dataset.is_trusted)
            start = process_time()
            features = find_dominant_features(data.labeled_data)
            seconds.append(process_time() - start)
            if features:
                print(f"- {dataset.name}: {', '.join(data.feature_names[index] for index in features)}")
    print(f"{len(seconds)} tables, median {median(seconds):.2f} s, maximum {max(seconds):.2f} s\n")


BENCHMARKS = {
    "catalog": partial(print_dominant_columns, list_catalog_tables),
    "r": partial(print_dominant_columns, export_r_tables),
    "others": partial(print_dominant_columns, export_other_tables),
}

if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
