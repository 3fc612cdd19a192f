"""Rankings made by external code, read from a file."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.formatting import format_list
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.results import RankingProvenance
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.files import read_file
from fuzzysel.datasets.table import RawTable, normalize_name, normalize_text
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selectors.base import PrecomputedRankings, Selector

ALL_ROWS = -1  # the split index of a ranking that was made on all the rows
_KNOWN_COLUMNS = ("dataset", "selector", "split", "position", "feature")
# Identical rankings in every split are taken for copies only from this length. Shorter ones can agree legitimately.
_MIN_COPIED_LENGTH = 5
_MAX_EXACT_INTEGER = 2**53  # float64 cannot represent every integer above this


class Rankings(Selector):
    """Represent a selector that ran outside fuzzysel, on the splits that `save_splits` wrote or on all the rows.

    It cannot be fitted. `compare` and `run` read its rankings from `file`, as docs/benchmark.md describes.

    Parameters
    ----------
    file : str
        Path of a table with the column `feature`, and any of `dataset`, `selector`, `split` and `position`.
    selector : str, int or None, default=None
        The value of the column `selector` whose rows to read. Required if the file has several.
    splits : str or None, default=None
        Path of the saved splits that the rankings were made on. The run's splits must equal them.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from fuzzysel.selectors import Rankings
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "ranking.csv")
    ...     _ = path.write_text("feature,position\\nldl,1\\nage,2\\n")
    ...     orders = Rankings(file=str(path)).get_feature_orders("clinic", ["age", "bmi", "ldl"], n_splits=2)
    >>> orders[0]
    [2, 0]
    """

    file: str | None = None
    selector: str | int | None = None
    splits: str | None = None

    supported_targets = ALL_TASKS
    path_settings = ("file", "splits")

    def get_precomputed_rankings(self) -> PrecomputedRankings:
        return self

    def rank_features(self, data: LabeledData, context: RankContext) -> Ranking:
        raise InputError("`rankings` cannot rank new rows; it is for `compare` and `run`")

    @cached_property
    def ranking_table(self) -> pd.DataFrame:
        """The file's rows for `selector`, best first.

        The columns are `feature`, `split` and `position`, and `dataset` if the file has it.
        """
        if not self.file:
            raise InputError("it needs its file, as in rankings[file=rival.csv]")
        table = read_file(Path(self.file), ReadOptions(), header=True, single_column_name="feature")
        cells = _normalize_cells(table)
        rows = cells.filter(["dataset", "feature"]).assign(split=ALL_ROWS, position=np.arange(len(table)))
        for column in cells.columns.intersection(["split", "position"]):
            rows[column] = _parse_integer_column(table, list(cells.columns).index(column), column)
        if "position" not in cells:
            _check_row_order(table, cells, rows["split"])

        selector_names = list(cells["selector"].unique()) if "selector" in cells else []
        if self.selector is not None:
            name = str(self.selector)
            if name not in selector_names:
                raise table.make_error(str(make_unknown_name_error("selector", name, selector_names)))
            rows = rows[cells["selector"] == name]
        elif len(selector_names) > 1:
            raise table.make_error(
                f"it has the selectors {format_list(selector_names)}; choose one with the setting `selector`"
            )
        return rows.sort_values("position", kind="stable")

    @property
    def provenance(self) -> RankingProvenance:
        """The rows that the rankings were made on.

        It is "all-rows" if some dataset has only one ranking for all its splits, listed once or copied to each.
        """
        table = self.ranking_table
        for _, rows in table.groupby(table.get("dataset", np.zeros(len(table)))):
            features_by_split = rows.groupby("split")["feature"]
            orders = [tuple(features) for split, features in features_by_split if split != ALL_ROWS]
            if not orders:
                return "all-rows"
            are_identical = len(orders) > 1 and len(set(orders)) == 1
            if are_identical and len(orders[0]) >= _MIN_COPIED_LENGTH:
                return "all-rows"
        return "same-splits" if self.splits else "unchecked-splits"

    def get_feature_orders(
        self, dataset: str, features: Sequence[str], n_splits: int
    ) -> dict[int, list[int]]:
        """Return the rankings of one dataset as feature indices.

        Parameters
        ----------
        dataset : str
            Name of the dataset.
        features : sequence of str
            Names of its features.
        n_splits : int
            Number of splits in the run.

        Returns
        -------
        orders : dict of int to list of int
            Indices into `features`, best first, for each split index and for `ALL_ROWS`, whose list may be empty.
        """
        rows = self.ranking_table
        if "dataset" in rows:
            dataset_names = list(rows["dataset"].unique())
            if dataset not in dataset_names:
                raise InputError(
                    f"its file has no ranking of {dataset!r}, only of {format_list(dataset_names)}"
                )
            rows = rows[rows["dataset"] == dataset]

        feature_indices = {normalize_text(name): index for index, name in enumerate(features)}
        unknown_names = rows["feature"][~rows["feature"].isin(list(feature_indices))]
        if len(unknown_names):
            cause = make_unknown_name_error("feature", unknown_names.iloc[0], feature_indices)
            raise InputError(f"its file names a column that is absent or excluded: {cause}")
        _check_no_duplicates(rows)

        orders: dict[int, list[int]] = {ALL_ROWS: []}
        for split, name in zip(rows["split"].tolist(), rows["feature"].tolist(), strict=True):
            orders.setdefault(split, []).append(feature_indices[name])
        expected_splits = range(ALL_ROWS, n_splits)
        if len(orders) == 1:
            return dict.fromkeys(expected_splits, orders[ALL_ROWS])

        mismatched_splits = orders.keys() ^ expected_splits
        if mismatched_splits:
            split = max(mismatched_splits)
            verb = "has" if split in orders else "lacks"
            raise InputError(
                f"the run has the splits 0 to {n_splits - 1}, but its file {verb} split {split};"
                " use the protocol with which --save-splits ran, and keep its split numbers"
            )
        return orders


def _normalize_cells(table: RawTable) -> pd.DataFrame:
    """Return the cells of `table` as normalised text, under normalised column names."""
    cells = table.to_raw_columns().select_columns(table.names)
    cells = cells.rename(columns=normalize_name).map(normalize_text)
    if "position" not in cells:
        cells = cells.rename(columns={"rank": "position"})
    if "feature" not in cells or cells.columns.has_duplicates:
        raise table.make_error(f"it needs one column named feature, but has {format_list(table.names)}")
    return cells


def _parse_integer_column(table: RawTable, column_index: int, column_name: str) -> IntArray:
    """Parse the column `split` or `position` as non-negative integers. A missing split means `ALL_ROWS`."""
    values = table.values[column_index]
    is_missing_split = np.isnan(values) & ~table.is_text[column_index] & (column_name == "split")
    is_integer = (values >= 0) & (values < _MAX_EXACT_INTEGER) & (values == values.round())
    invalid_rows = np.flatnonzero(~(is_missing_split | is_integer))
    if len(invalid_rows):
        cell = table.describe_cell(column_index, int(invalid_rows[0]))
        raise table.make_error(f"a {column_name} is a whole number, and not {cell}")
    return np.where(is_missing_split, ALL_ROWS, values).astype(np.intp)


def _check_row_order(table: RawTable, cells: pd.DataFrame, splits: pd.Series) -> None:
    """Raise if an unknown numeric column is not monotonic within the rankings.

    Without a column `position`, the row order is the ranking. A score or a rank under another name would be ignored.
    """
    group_keys = [cells[column] for column in ("dataset", "selector") if column in cells]
    group_keys.append(splits)
    for column_index in np.flatnonzero(~cells.columns.isin(_KNOWN_COLUMNS)).tolist():
        differences = pd.Series(table.values[column_index]).groupby(group_keys).diff()
        if differences.min() < 0 < differences.max():
            raise table.make_error(
                f"its rows are not in the order of {table.names[column_index]!r};"
                " add the column position, or delete that one"
            )


def _check_no_duplicates(rows: pd.DataFrame) -> None:
    """Raise if a feature or a position occurs twice in one split."""
    for column in ("feature", "position"):
        duplicates = rows[rows.duplicated(["split", column])]
        if len(duplicates):
            split, value = duplicates[["split", column]].to_numpy().tolist()[0]
            location = "without a split" if split == ALL_ROWS else f"in split {split}"
            raise InputError(f"its file has the {column} {value!r} twice {location}")
