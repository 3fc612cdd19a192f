"""Building long tables without a DataFrame for each block of rows."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fuzzysel.core.tables import apply_schema

type _Block = dict[str, object]  # the columns of some consecutive rows


class LongTableBuilder:
    """Accumulates the rows of several long-format tables, in blocks."""

    def __init__(self) -> None:
        self._blocks: dict[str, list[_Block]] = defaultdict(list)

    def add_rows(self, table: str, **columns: object) -> None:
        """Append rows to `table`. Each column is an ndarray of shape (n_rows,), or a scalar that is broadcast."""
        self._blocks[table].append(columns)

    def to_frames(self, required_tables: Iterable[str]) -> dict[str, pd.DataFrame]:
        """Build the `required_tables`, even if they are empty, and every other table that has rows."""
        return {table: self._build_frame(table) for table in dict.fromkeys([*required_tables, *self._blocks])}

    def _build_frame(self, table: str) -> pd.DataFrame:
        blocks = self._blocks[table]
        row_counts = [_count_rows(block) for block in blocks]
        columns: dict[str, Any] = {}
        for name in dict.fromkeys(chain.from_iterable(blocks)):
            values: list[Any] = [block.get(name) for block in blocks]
            if any(isinstance(value, np.ndarray) for value in values):
                arrays = [
                    np.broadcast_to(value, n_rows) for value, n_rows in zip(values, row_counts, strict=True)
                ]
                columns[name] = np.concatenate(arrays)
            else:
                columns[name] = pd.Series(values).array.repeat(row_counts)
        return apply_schema(table, columns)


def _count_rows(block: _Block) -> int:
    for column in block.values():
        if isinstance(column, np.ndarray):
            return len(column)
    return 1
