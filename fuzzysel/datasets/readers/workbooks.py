"""Reader for Excel and OpenDocument workbooks."""

import io

lazy from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.notes import Note
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.grid import read_rows
from fuzzysel.datasets.readers.refusals import wrap_read_errors
from fuzzysel.datasets.table import RawTable, normalize_name

_ZIP_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_EXCEL_ENTRY = b"xl/workbook"
_OPEN_DOCUMENT_ENTRY = b"META-INF/manifest.xml"


def is_workbook(data: bytes) -> bool:
    """Return whether `data` is a legacy Excel workbook, or a zip archive with the entries of a workbook."""
    if data.startswith(_ZIP_SIGNATURE):
        return _EXCEL_ENTRY in data or _OPEN_DOCUMENT_ENTRY in data
    return data.startswith(_XLS_SIGNATURE)


def read_workbook(data: bytes, origin: str, options: ReadOptions, header: bool | None) -> RawTable:
    """Read the sheet that `options.sheet` names, or else the first visible sheet that contains a table."""
    load_merged_cells = _OPEN_DOCUMENT_ENTRY not in data  # calamine does not read those of OpenDocument
    options = options.model_copy(update={"decimal": options.decimal or "point"})
    with wrap_read_errors(origin, "a workbook"):
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet:
            names = [find_sheet(options.sheet, workbook.sheet_names, origin)]
        else:
            names = [
                metadata.name
                for metadata in workbook.sheets_metadata
                if metadata.visible == SheetVisibleEnum.Visible
            ]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=load_merged_cells) for name in names]
        table_sheets = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1]
        sheet, *other_sheets = table_sheets or sheets[:1]
        rows = _convert_to_text(sheet, "," if options.decimal == "comma" else ".")
        if load_merged_cells:
            _fill_merged_cells(rows, sheet)

    table = read_rows(enumerate(rows, 1), f"{origin}, sheet {sheet.name!r}", "row", options, header)
    if other_sheets:
        ignored_sheets = [other_sheet.name for other_sheet in other_sheets]
        return table.with_notes(Note("sheets_ignored", sheet=sheet.name, ignored_sheets=ignored_sheets))
    return table


def find_sheet(requested: str, names: list[str], origin: str, kind: str = "sheet") -> str:
    """Resolve `requested`, the value of `--sheet`, to one of `names`: by name, or else by number from 1.

    `kind` is the word for a sheet in the error message.
    """
    if requested in names:
        return requested
    names_by_key = {str(number): name for number, name in enumerate(names, 1)}
    names_by_key |= {normalize_name(name): name for name in names}
    key = normalize_name(requested)
    if key not in names_by_key:
        raise InputError(f"{origin}: {make_unknown_name_error(kind, requested, names)}")
    return names_by_key[key]


def _convert_to_text(sheet: CalamineSheet, decimal_separator: str) -> list[list[str]]:
    def format_cell(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal_separator)
        return str(cell)

    return [list(map(format_cell, row)) for row in sheet.to_python(skip_empty_area=False)]


def _fill_merged_cells(rows: list[list[str]], sheet: CalamineSheet) -> None:
    """Copy the value of each merged range of `sheet` down its first column in `rows`, in place."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][
                left : left + 1
            ]  # a slice, since the range may lie outside the data
