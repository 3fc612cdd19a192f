"""Layout of a view as a pivot table."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from fuzzysel.config.views import View
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.notes import BOLD_NOTE, format_marks_note, format_percent_note
from fuzzysel.reports.text.wording import format_list, format_subject
from fuzzysel.reports.views.points import GroupKey, ViewData, ViewPoint


def pivot_view(view: View, run: RunResults) -> Table:
    """Lay out a view as a table.

    Parameters
    ----------
    view : View
        A view of kind "table".
    run : RunResults
        The results that it queries.

    Returns
    -------
    table : Table
        Its columns are the row labels, the view's `lead` values, and then its `values`. It has no rows if
        nothing passes the view's filter.
    """
    # A "field" is a column of the result table whose values label the rows or the columns of the pivot table.
    view_data = ViewData(view, run)
    column_fields = [*view.columns, *view_data.find_unassigned_columns()]
    if not column_fields and "quantity" not in view.rows:
        column_fields = ["quantity"]
    points = view_data.compute_points([*view.rows, *column_fields], view.value_columns)
    column_keys = list(view_data.group_points(points, column_fields)) if points else []
    cells = _make_cells(
        points, [*view.rows, *column_fields], view.bold, _get_bold_exclusions(run), view.shows_only_sizes
    )

    # A `lead` value may differ between the runs too, so each run gets its own column of it.
    lead_column_fields = ["quantity", "run"] if "run" in column_fields else ["quantity"]
    lead_row_fields = [field for field in view.rows if field != "quantity"]
    lead_points = view_data.compute_points([*lead_row_fields, *lead_column_fields], view.lead)
    lead_column_keys = list(view_data.group_points(lead_points, lead_column_fields))
    lead_cells = _make_cells(lead_points, [*lead_row_fields, *lead_column_fields])

    rows = []
    for row_key, row_points in view_data.group_points(points, view.rows).items():
        lead_row_key = row_points[0].get_group_key(lead_row_fields)
        row = [
            Cell(view_data.format_label(field, key)) for field, key in zip(view.rows, row_key, strict=True)
        ]
        row += _get_row_cells(lead_cells, lead_row_key, lead_column_keys)
        row += _get_row_cells(cells, row_key, column_keys)
        rows.append(row)

    headings: list[GroupKey] = [(view_data.format_heading(field),) for field in view.rows]
    headings += [tuple(view_data.format_captions(lead_column_fields, key)) for key in lead_column_keys]
    n_leading_columns = len(headings)
    headings += [tuple(view_data.format_captions(column_fields, key)) or ("value",) for key in column_keys]

    footer = []
    if view.average and rows:
        footer = _build_footer(view_data, column_fields, column_keys, n_leading_columns)
    has_bold = any(cell.bold for row in (*rows, *footer) for cell in row)
    notes = _build_legend(view_data, points, has_bold) + view_data.build_notes()
    return Table(
        view.name,
        view_data.title,
        headings,
        rows,
        stub=len(view.rows),
        notes=notes,
        footer=footer,
        formulas=view.formulas,
    )


def build_pivot_table(run: RunResults, **view_params: object) -> Table:
    """Build the table of the `View` that has the fields `view_params`."""
    return pivot_view(View.model_validate(view_params), run)


def _get_bold_exclusions(run: RunResults) -> Collection[str]:
    """Return the selectors that cannot be bold: the references, if `run` excludes them from the ranks."""
    return () if run.single_family else run.references


def _make_cells(
    points: Sequence[ViewPoint],
    fields: Sequence[str],
    bold_fields: Sequence[str] = (),
    excluded_selectors: Collection[str] = (),
    is_size_table: bool = False,
) -> dict[GroupKey, Cell]:
    """Make a cell for each point, by its key in `fields`.

    Among points that differ only in `bold_fields`, the best is bold, as are all that round to the same text.
    `excluded_selectors` take no part in a comparison of selectors. If `is_size_table`, the smallest is the best.
    """

    def get_direction(point: ViewPoint) -> int:
        return -1 if is_size_table and not math.isnan(point.value) else point.unit.direction

    fixed_fields = [field for field in fields if field not in bold_fields]
    cells = {}
    comparison_groups = defaultdict(list)
    for point in points:
        cells[point.get_group_key(fields)] = Cell(point.text, point.value, point.spread, mark=point.mark)
        is_excluded = "selector" in bold_fields and point.keys["selector"] in excluded_selectors
        if bold_fields and get_direction(point) and not is_excluded:
            comparison_groups[point.get_group_key(fixed_fields)].append(point)
    for group in comparison_groups.values():
        if len(group) < 2:
            continue
        best = max(group, key=lambda point: point.value * get_direction(point))
        for point in group:
            if _strip_spread(point.text) == _strip_spread(best.text):
                key = point.get_group_key(fields)
                cells[key] = cells[key]._replace(bold=True)
    return cells


def _strip_spread(text: str) -> str:
    return text.partition(" ± ")[0]


def _get_row_cells(cells: dict[GroupKey, Cell], row_key: GroupKey, column_keys: list[GroupKey]) -> list[Cell]:
    return [cells.get(row_key + column_key, Cell()) for column_key in column_keys]


def _build_footer(
    view_data: ViewData, column_fields: list[str], column_keys: list[GroupKey], n_leading_columns: int
) -> list[list[Cell]]:
    """Build the rows that aggregate over the body: one for each run or quantity in the row labels."""
    view = view_data.view
    row_fields = [field for field in view.rows if field in ("run", "quantity")]
    points = view_data.compute_points([*row_fields, *column_fields], view.value_columns)
    points = [point for point in points if not math.isnan(point.value)]
    cells = _make_cells(
        points,
        [*row_fields, *column_fields],
        view.bold,
        _get_bold_exclusions(view_data.run),
        view.shows_only_sizes,
    )
    aggregate_name = view.labels.get("average", view.aggregate)
    padding = [Cell()] * (n_leading_columns - 1)
    rows = []
    for row_key in view_data.group_points(points, row_fields):
        label = ", ".join([aggregate_name, *view_data.format_captions(row_fields, row_key)])
        rows.append([Cell(label), *padding, *_get_row_cells(cells, row_key, column_keys)])
    return rows


def _build_legend(view_data: ViewData, points: Sequence[ViewPoint], has_bold: bool) -> list[str]:
    """Build one note on the units, spreads and bold type of `points`, and one on their significance marks."""
    sentences = []
    if any(point.unit.symbol == "%" for point in points):
        sentences.append(_describe_percentages(view_data, points))
    if any(point.unit.symbol == "ms" for point in points):
        sentences.append("Times are in milliseconds.")
    if any(not math.isnan(point.spread) for point in points):
        sentences.append(f"± gives {view_data.format_spread_name()}.")
    if has_bold:
        excluded_selectors = _get_bold_exclusions(view_data.run)
        compares_selectors = "selector" in view_data.view.bold
        if compares_selectors and any(point.keys["selector"] in excluded_selectors for point in points):
            sentences.append(f"{BOLD_NOTE}, not counting {format_list(excluded_selectors)}.")
        else:
            sentences.append(f"{BOLD_NOTE}.")
    notes = [" ".join(sentences)] if sentences else []
    if any(point.mark for point in points):
        notes.append(_describe_significance_marks(view_data))
    return notes


def _describe_percentages(view_data: ViewData, points: Sequence[ViewPoint]) -> str:
    percent_points = [point for point in points if point.unit.symbol == "%"]
    percent_metrics = {point.metric for point in percent_points if point.metric}
    if not percent_metrics:
        subject = "Values"
    elif any(point.unit.style == "error" for point in percent_points):
        subject = "Error rates"
    else:
        subject = "Scores"
    exceptions = [
        view_data.format_label("metric", point.metric)
        for point in points
        if point.metric and point.metric not in percent_metrics and point.unit.direction
    ]
    return format_percent_note(exceptions, subject)


def _describe_significance_marks(view_data: ViewData) -> str:
    run = view_data.run
    control = run.baseline or "the best selector"
    if view_data.view.table == "noise":
        control += " at that level of noise"
    note = format_marks_note(run, control, is_paired_test=True)
    if run.references and not run.baseline:
        note += f" {format_subject(list(run.references), 'does', 'do')} not count as the best."
    return note
