"""Exporting the splits for an external selector, and importing the rankings that it computes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError, wrap_user_errors
from fuzzysel.core.files import is_stream, make_write_error, write_file_atomically
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.spec import compute_digest
from fuzzysel.core.splits import Split
from fuzzysel.core.tables import escape_formula, to_csv
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.execution.selector_run import SelectorRun

_COLUMNS = ["dataset", "split", "row", "role"]
_HEADER = f"{','.join(_COLUMNS)}\n".encode()


def save_splits(path: Path, datasets: Sequence[tuple[Dataset, list[Split]]]) -> None:
    """Write the rows of each split to `path` atomically. Only an empty file or a file of splits is replaced."""
    tables = chain.from_iterable(_iter_split_tables(dataset, splits) for dataset, splits in datasets)
    chunks = (to_csv(table).removeprefix(_HEADER) for table in tables)
    try:
        if path.exists() and not is_stream(path):
            with path.open("rb") as file:
                if file.read(len(_HEADER)) not in (_HEADER, b""):
                    raise InputError(
                        f"{path} exists, and is not a file of splits; choose another --save-splits"
                    )
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file_atomically(path, chain([_HEADER], chunks))
    except OSError as error:
        raise make_write_error(error, path, "--save-splits") from error


def attach_precomputed_rankings(
    selector_run: SelectorRun, data: EncodedDataset, splits: list[Split]
) -> SelectorRun:
    """Return `selector_run` with the rankings from its file, if it has one, and with a key that covers them."""
    source = selector_run.component.get_precomputed_rankings()
    if source is None:
        return selector_run
    with wrap_user_errors(f"selector {selector_run.label} on {data.dataset.name}"):
        orders = source.get_feature_orders(data.dataset.name, data.feature_names, len(splits))
        if source.splits:
            _check_splits_match(Path(source.splits), data.dataset, splits)
    rankings = {split_index: _build_ranking(order, selector_run) for split_index, order in orders.items()}
    return replace(selector_run, precomputed_rankings=rankings, key=compute_digest(selector_run.key, orders))


def _iter_split_tables(dataset: Dataset, splits: list[Split]) -> Iterator[pd.DataFrame]:
    """Yield a table for each split. Rows are numbered from 1, as in the user's file."""
    row_numbers = np.arange(1, len(dataset.y) + 1) if dataset.row_numbers is None else dataset.row_numbers
    for split_index, split in enumerate(splits):
        rows = row_numbers[np.concatenate([split.train, split.test])]
        roles = np.repeat(["train", "test"], [split.n_train, len(split.test)])
        table = pd.DataFrame({"dataset": dataset.name, "split": split_index, "row": rows, "role": roles})
        yield table.sort_values("row", kind="stable")


def _build_ranking(order: Sequence[int], selector_run: SelectorRun) -> Ranking:
    """Rank the forced features and then those in `order`. An empty `order` gives an empty ranking."""
    forced_features = selector_run.forced_features
    features = list(dict.fromkeys([*forced_features, *order])) if order else []
    ranking = Ranking.from_features(features)
    n_requested = max(selector_run.n_requested or len(features), len(forced_features))
    return replace(ranking, n_selected=ranking.get_subset_size(n_requested))


def _check_splits_match(path: Path, dataset: Dataset, splits: list[Split]) -> None:
    """Raise an InputError unless `path` contains `splits`. Rankings of other splits have seen these test rows."""
    try:
        saved = pd.read_csv(path, dtype={"dataset": str}, keep_default_na=False)[_COLUMNS]
    except (OSError, ValueError, KeyError) as error:
        cause = getattr(error, "strerror", "--save-splits did not write it")
        raise InputError(f"cannot read the splits in {path}: {cause}") from None
    saved = saved[saved["dataset"] == escape_formula(dataset.name)]
    expected = pd.concat(_iter_split_tables(dataset, splits))
    if not np.array_equal(saved.drop(columns="dataset"), expected.drop(columns="dataset")):
        raise InputError(
            f"the run's splits are not those in {path}; use the data, protocol and seed with which it was saved"
        )
