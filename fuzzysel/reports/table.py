"""A display table, independent of the output format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

# On a narrow screen, the last column moves below the others if a table has at most this many columns,
# and a cell with more than this many characters.
_MAX_PROSE_COLUMNS = 4
_MAX_SHORT_TEXT_LENGTH = 40


class Cell(NamedTuple):
    """The text of a table cell, and the numbers behind it.

    Attributes
    ----------
    text : str, default=""
        The displayed text, without `mark`.
    value, spread : float, default=NaN
        The unrounded value and the number after its ±, in the display unit.
    bold : bool, default=False
        Whether the text is bold.
    mark : str, default=""
        A symbol that follows the text, such as a significance mark.
    shade : float or None, default=None
        Intensity of the background in a heat map, from 0 to 1.
    low, high : float, default=NaN
        The unrounded ends of the 95% interval that follows the value, in the display unit.
    """

    text: str = ""
    value: float = math.nan
    spread: float = math.nan
    bold: bool = False
    mark: str = ""
    shade: float | None = None
    low: float = math.nan
    high: float = math.nan

    @property
    def is_number(self) -> bool:
        return not math.isnan(self.value)


@dataclass(frozen=True)
class Table:
    """Rows of cells under headings of one or more levels.

    Attributes
    ----------
    name : str
        Stem of the table's file names.
    title : str
        The caption.
    headings : list of tuple of str
        The heading of each column, from the top level down.
    rows : list of list of Cell
        The body, with one cell for each column.
    stub : int, default=1
        Number of leading columns that label the rows.
    notes : list of str, default=[]
        Sentences below the table.
    footer : list of list of Cell, default=[]
        Rows that aggregate the body.
    formulas : frozenset of str, default=frozenset()
        The ``$...$`` substrings of its text that are typeset as mathematics.
    is_file : bool, default=True
        Whether it is written to files. Otherwise it can only be downloaded from the page.
    folded : bool, default=False
        Whether the page shows it collapsed.

    Examples
    --------
    >>> headings = [("selector",), ("knn", "accuracy")]
    >>> Table("scores", "Scores", headings, [[Cell("jmi"), Cell("95.0", 95.0)]]).flat_headings
    ['selector', 'knn / accuracy']
    """

    name: str
    title: str
    headings: list[tuple[str, ...]]
    rows: list[list[Cell]]
    stub: int = 1
    notes: list[str] = field(default_factory=list)
    footer: list[list[Cell]] = field(default_factory=list)
    formulas: frozenset[str] = frozenset()
    is_file: bool = True
    folded: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def with_notes(self, *notes: str) -> Table:
        """Return a copy with `notes` appended, without duplicates."""
        return replace(self, notes=list(dict.fromkeys([*self.notes, *notes])))

    @property
    def flat_headings(self) -> list[str]:
        """The heading of each column, with its non-empty levels joined by slashes."""
        return [" / ".join(filter(None, heading)) for heading in self.headings]

    def get_column(self, index: int) -> list[Cell]:
        """Return the cells of the column at `index`, including the footer's."""
        return [row[index] for row in (*self.rows, *self.footer)]

    @cached_property
    def numeric(self) -> list[bool]:
        """For each column, whether it is outside the stub and all its non-empty cells are numbers."""
        return [self._is_numeric_column(index) for index in range(len(self.headings))]

    def _is_numeric_column(self, index: int) -> bool:
        return index >= self.stub and all(cell.is_number or not cell.text for cell in self.get_column(index))

    @property
    def ends_in_prose(self) -> bool:
        """Whether it has few columns and long text, so that a narrow screen puts the last below the others."""
        if not self.stub < len(self.headings) <= _MAX_PROSE_COLUMNS:
            return False
        return any(len(cell.text) > _MAX_SHORT_TEXT_LENGTH for row in self.rows for cell in row[self.stub :])

    def with_columns(self, indexes: Sequence[int]) -> Table:
        """Return a copy with only the stub and the columns at `indexes`."""
        column_indices = [*range(self.stub), *indexes]

        def take_columns[T](row: list[T]) -> list[T]:
            return [row[index] for index in column_indices]

        return replace(
            self,
            headings=take_columns(self.headings),
            rows=[take_columns(row) for row in self.rows],
            footer=[take_columns(row) for row in self.footer],
        )

    def drop_empty_columns(self) -> Table:
        """Return a copy without the columns that have no text. The stub is always kept."""
        non_empty_indices = []
        for index in range(self.stub, len(self.headings)):
            if any(cell.text for cell in self.get_column(index)):
                non_empty_indices.append(index)
        return self.with_columns(non_empty_indices)

    def heading_rows(self) -> list[list[tuple[str, int]]]:
        """Lay out the headings as rows. A heading with fewer levels is aligned to the bottom.

        Returns
        -------
        heading_rows : list of list of (str, int)
            For each level that has any text, from the top down: each text and the number of columns it spans.
        """
        n_levels = max(map(len, self.headings))
        padded_headings = [("",) * (n_levels - len(heading)) + heading for heading in self.headings]
        levels = []
        for prefix_length in range(1, n_levels):
            prefixes = [heading[:prefix_length] for heading in padded_headings]
            levels.append([(prefix[-1], len(list(span))) for prefix, span in groupby(prefixes)])
        levels.append([(heading[-1], 1) for heading in padded_headings])
        return [spans for spans in levels if any(text for text, _ in spans)]
