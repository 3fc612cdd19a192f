"""The tables of a paper's published values beside ours, with their differences, tolerances and verdicts."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzzysel.core.tables import UPPER_BOUND_NOTE
from fuzzysel.reports.published_values import (
    KEY_COLUMNS,
    VERDICTS,
    PublishedValue,
    filter_by_verdict,
    list_published_values,
)
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.notes import format_leakage_note
from fuzzysel.reports.text.published import describe_repeat_limit, format_verdict_counts

_MAX_TERMINAL_ROWS = 8  # of one table of the paper
_MAX_UNFOLDED_ROWS = 40  # of one table of the paper, on the page
_MAX_UNFOLDED_MISMATCHES = 12
_MAX_PUBLISHED_DECIMALS = 4
_MAX_TOLERANCE_DECIMALS = 10  # beyond which a conversion to percent adds only rounding error
# The decimals of our values, by the unit's symbol.
_MIN_DECIMALS = {"%": 2, "": 3}
_AVERAGED_COLUMNS = ("dataset", "classifier")
_ROW_COLUMNS = ("dataset", "selector", "other")
_ALL_KEYS_LABEL = "all"
_KEY_HEADINGS = {"item": "source", "other": "against"}
_OURS_HEADING = ("ours", "paper's protocol")
_LEAK_FREE_HEADING = ("ours", "leak-free")
_REASON_HEADING = "why not comparable"


class PublishedValueTables:
    """The tables that compare a run with its paper. All have no rows if there are no published values.

    Parameters
    ----------
    run : RunResults
        The leak-free results, whose `comparison` table holds the published values.

    Attributes
    ----------
    values : list of PublishedValue
    """

    def __init__(self, run: RunResults) -> None:
        self._run = run
        self._paper = run.paper or "the paper"
        self.values = list_published_values(run)
        self._values_by_item = defaultdict(list)
        published_numbers = defaultdict(list)
        for value in self.values:
            self._values_by_item[value.keys["item"]].append(value)
            published_numbers[value.keys["item"], value.keys["metric"]].append(
                value.unit.factor * value.published
            )
        self._published_decimals = {
            key: _count_decimals(numbers) for key, numbers in published_numbers.items()
        }
        self._is_provisional = bool(describe_repeat_limit([run], has_verdicts=False))

    def build_counts_table(self) -> Table:
        """Build a table of the number of values with each verdict, for each of the paper's tables and figures."""

        def build_row(label: str, values: list[PublishedValue], tolerances: str) -> list[Cell]:
            counts = [len(filter_by_verdict(values, verdict)) for verdict in VERDICTS]
            return [Cell(label), *(Cell(str(count), count) for count in counts), Cell(tolerances)]

        rows = [
            build_row(item, values, _format_tolerances(values))
            for item, values in self._values_by_item.items()
        ]
        return Table(
            "verdicts",
            f"{'Provisional verdicts' if self._is_provisional else 'Verdicts'} on the values in {self._paper}",
            [(heading,) for heading in (_KEY_HEADINGS["item"], *VERDICTS, "tolerance")],
            rows,
            footer=[build_row("total", self.values, "")] if len(rows) > 1 else [],
            is_file=False,
        )

    def build_mismatch_table(self) -> Table:
        """Build a table of the values that are not reproduced."""
        table = self._build_mismatch_table(self.values)
        return replace(table, folded=len(table) > _MAX_UNFOLDED_MISMATCHES)

    def build_full_table(self) -> Table:
        """Build the table of all the values, whose files need no other context."""
        title = f"Published values of {self._paper} beside ours"
        table = self._build_table("comparison", title, self.values, has_all_keys=True)
        table = table.with_notes(f"In all, {format_verdict_counts(self.values)}.", *self.build_method_notes())
        return replace(table, is_file=True).with_notes(*describe_repeat_limit([self._run], has_verdicts=True))

    def iter_item_tables(self) -> Iterator[Table]:
        """Yield the values of each of the paper's tables and figures."""
        for item, values in self._values_by_item.items():
            table = self._build_table(f"comparison-{item}", item or "Published values", values)
            yield replace(table, folded=len(values) > _MAX_UNFOLDED_ROWS)

    def iter_terminal_tables(self) -> Iterator[Table]:
        """Yield the counts of the verdicts, and the first values that are not reproduced."""
        if not self.values:
            return
        yield self.build_counts_table().with_notes("tables/comparison.md has every value beside ours.")
        for values in self._values_by_item.values():
            table = self._build_mismatch_table(values)
            leak_free_index = table.headings.index(_LEAK_FREE_HEADING)
            table = table.with_columns(range(table.stub, leak_free_index))
            n_omitted = len(table) - _MAX_TERMINAL_ROWS
            if n_omitted > 0:
                table = replace(table, rows=table.rows[:_MAX_TERMINAL_ROWS]).with_notes(
                    f"And {n_omitted} more."
                )
            yield table

    def build_method_notes(self) -> list[str]:
        """Build the sentences that define the verdicts, and the run that they judge."""
        notes = [
            "A value is reproduced if ours under the paper's protocol differs from it by at most the tolerance."
        ]
        if any(value.is_upper_bound for value in self.values):
            notes.append(f"A value {UPPER_BOUND_NOTE}, with <, is reproduced if ours is below it.")
        if self._run.as_published:
            notes.append(format_leakage_note(self._run.as_published))
        return notes

    def _build_mismatch_table(self, values: list[PublishedValue]) -> Table:
        mismatches = filter_by_verdict(values, "not reproduced")
        title = "Provisionally not reproduced" if self._is_provisional else "Not reproduced"
        return self._build_table("not-reproduced", title, mismatches, has_verdicts=False)

    def _build_table(
        self,
        name: str,
        title: str,
        values: Sequence[PublishedValue],
        *,
        has_all_keys: bool = False,
        has_verdicts: bool = True,
    ) -> Table:
        """Build a row for each of `values`. Unless `has_all_keys`, a key that they all share moves to the title."""
        labels = {column: [self._format_key(value, column) for value in values] for column in KEY_COLUMNS}
        columns = [column for column in KEY_COLUMNS if any(value.keys[column] for value in values)]
        if not has_all_keys:
            shared_columns = [column for column in columns if len(set(labels[column])) == 1]
            if shared_columns == columns:  # the row still needs a label
                row_columns = [column for column in columns if column in _ROW_COLUMNS] or columns
                shared_columns = [column for column in columns if column not in row_columns]
            shared_labels = [labels[column][0] for column in shared_columns if labels[column][0] != title]
            title = ": ".join(filter(None, [title, ", ".join(shared_labels)]))
            columns = [column for column in columns if column not in shared_columns]

        headings: list[tuple[str, ...]] = [
            (_KEY_HEADINGS.get(column) or self._run.format_column_name(column),) for column in columns
        ]
        if has_verdicts:  # before the numbers, so that a narrow screen shows it
            headings.append(("provisional verdict" if self._is_provisional else "verdict",))
        headings += [("published",), _OURS_HEADING, ("difference",), ("tolerance",), _LEAK_FREE_HEADING]
        has_reasons = any(value.exclusion_reason for value in values)
        if has_reasons:
            headings.append((_REASON_HEADING,))

        rows = []
        for index, value in enumerate(values):
            published, ours, difference, tolerance, leak_free = self._format_numbers(value)
            if has_all_keys and value.is_upper_bound:
                published = Cell(published.text)  # so that the CSV file keeps the <
            row = [Cell(labels[column][index]) for column in columns]
            if has_verdicts:
                row.append(Cell(value.verdict, bold=value.verdict == "not reproduced"))
            row += [published, ours, difference, tolerance, leak_free]
            if has_reasons:
                row.append(Cell(value.exclusion_reason))
            rows.append(row)

        notes = []
        if any(value.unit.symbol == "%" for value in values):
            notes.append("For a metric in percent, the difference and the tolerance are in points.")
        if any(
            not value.keys[column] for value in values for column in columns if column in _AVERAGED_COLUMNS
        ):
            notes.append(f'"{_ALL_KEYS_LABEL}" denotes a value over all of them, such as their mean.')
        return Table(name, title, headings, rows, len(columns), notes, is_file=False)

    def _format_key(self, value: PublishedValue, column: str) -> str:
        key = value.keys[column]
        if column in _AVERAGED_COLUMNS:
            return key or _ALL_KEYS_LABEL
        if column != "metric" or not key:
            return key
        if value.unit.style == "p-value":
            return f"p of {key}"
        if key == "n_features":
            return "number of features"
        return value.unit.format_label(self._run.get_metric_format(key).display_name)

    def _format_numbers(self, value: PublishedValue) -> list[Cell]:
        """Format the published value, ours, the difference, the tolerance and the leak-free value."""
        unit = value.unit
        n_published_decimals = self._published_decimals[value.keys["item"], value.keys["metric"]]
        n_decimals = max(n_published_decimals, _MIN_DECIMALS[unit.symbol])

        def format_cell(stored_number: float, n_digits: int, *, is_signed: bool = False) -> Cell:
            number = unit.factor * stored_number
            if math.isnan(number):
                return Cell()
            if unit.style == "count":
                text = f"{round(number, 2):zg}"
            elif unit.style == "quantity":
                text = unit.format_value(number, None)
            elif is_signed:
                text = f"{number:z.{n_digits}f}"
            else:
                text = unit.format_value(number, n_digits)
            is_positive = number > 0 and bool(text.strip("0."))
            return Cell(f"+{text}" if is_signed and is_positive else text, number)

        published = format_cell(
            value.published, n_decimals if unit.style == "p-value" else n_published_decimals
        )
        if value.is_upper_bound:
            published = published._replace(text=f"<{published.text}")
        tolerance = round(unit.factor * value.tolerance, _MAX_TOLERANCE_DECIMALS)
        # A difference that exceeds the tolerance must not be displayed as equal to it.
        n_difference_decimals = n_decimals
        distance = abs(unit.factor * value.difference)
        while (
            value.verdict == "not reproduced"
            and round(distance, n_difference_decimals) <= tolerance < distance
        ):
            n_difference_decimals += 1
        return [
            published,
            format_cell(value.ours, n_decimals),
            format_cell(value.difference, n_difference_decimals, is_signed=True),
            Cell() if math.isnan(tolerance) else Cell(f"{tolerance:g}", tolerance),
            format_cell(value.leak_free, n_decimals),
        ]


def _count_decimals(numbers: Sequence[float]) -> int:
    """Count the decimals that show each of `numbers` exactly, up to `_MAX_PUBLISHED_DECIMALS`."""
    texts = [f"{number:.{_MAX_PUBLISHED_DECIMALS}f}" for number in numbers]
    return max(len(text.partition(".")[2].rstrip("0")) for text in texts)


def _format_tolerances(values: list[PublishedValue]) -> str:
    """Format the range of the tolerances of the comparable `values`, for each unit."""
    comparable_values = [value for value in values if not value.exclusion_reason]
    tolerances_by_symbol = defaultdict(list)
    for value in comparable_values:
        if not value.is_upper_bound:
            tolerances_by_symbol[value.unit.symbol].append(value.unit.factor * value.tolerance)
    phrases = []
    for symbol, tolerances in tolerances_by_symbol.items():
        limits = " to ".join(dict.fromkeys(f"{limit:g}" for limit in (min(tolerances), max(tolerances))))
        if symbol == "%":
            limits += " point" if limits == "1" else " points"
        phrases.append(limits)
    if any(value.is_upper_bound for value in comparable_values):
        phrases.append("below the published bound")
    return ", or ".join(phrases)
