"""Errors for files that cannot be read: corrupt ones, and those in an unsupported format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from fuzzysel.core.errors import InputError

_EXPORT_HINT = "save the table as CSV or Parquet"
_EXTRACT_HINT = "extract it, and give the file that contains the table"
_LOAD_HINT = "load it in Python, and pass a DataFrame or save one as CSV"
_MATRIX_HINT = f"{_LOAD_HINT}; a sparse matrix can be passed to a selector's fit(X, y) or to select(X, y)"
# A pattern for the start of a file, the format's description, and a hint for the user.
_UNSUPPORTED_BINARY_FORMATS = [
    (rb"\x89HDF\r\n", "an HDF5 file", _LOAD_HINT),
    (rb"CDF[\x01\x02\x05]", "a netCDF file", _LOAD_HINT),
    (rb"\x93NUMPY|PK\x03\x04.{26,300}\.npy", "a NumPy file", _MATRIX_HINT),
    (rb"\x80[\x02-\x05]", "a pickle", _LOAD_HINT),
    (rb"%%MatrixMarket", "a Matrix Market file", _MATRIX_HINT),
    (rb"PK\x03\x04", "a zip archive or a corrupt workbook", _EXTRACT_HINT),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar( {2})?\0", "an archive", _EXTRACT_HINT),
    (rb"SQLite format 3\0|.{4}Standard (Jet|ACE) DB|.{8}DUCK[^\n]\0", "a database", _EXPORT_HINT),
    (rb"ORC[\0-\x08\n\x11]", "an ORC file", _EXPORT_HINT),
    (rb"Obj\x01", "an Avro file", _EXPORT_HINT),
    (rb"FEA1.{0,1000}\0", "a Feather file of version 1", _EXPORT_HINT),
    (rb"%PDF-", "a PDF document", _EXPORT_HINT),
    (rb"\x89PNG|\xff\xd8\xff", "an image", _EXPORT_HINT),
]
_UNSUPPORTED_TEXT_FORMATS = [
    (r'\s*(\{\s*"|\[\s*[\[{])', "JSON", _LOAD_HINT),
    (r"(?i)\s*(<[!?]|<html|<table)", "HTML or XML", _EXPORT_HINT),
]
_MAX_CAUSE_LENGTH = 200  # characters of a library's error message


def reject_unsupported_format(data: bytes, head: str, origin: str) -> None:
    """Raise `InputError` if `data` is in a recognised but unsupported format. `head` is its start, as text."""

    def make_error(description: str, hint: str) -> InputError:
        return InputError(f"{origin}: this is {description}, not a table that fuzzysel reads; {hint}")

    for signature, description, hint in _UNSUPPORTED_BINARY_FORMATS:
        if re.match(signature, data, re.DOTALL):
            raise make_error(description, hint)
    for pattern, description, hint in _UNSUPPORTED_TEXT_FORMATS:
        if re.match(pattern, head):
            raise make_error(description, hint)


@contextmanager
def wrap_read_errors(origin: str, format_name: str, hint: str = "") -> Iterator[None]:
    """Re-raise any exception as `InputError`: on a corrupt file, libraries raise exceptions of every type."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error)[:_MAX_CAUSE_LENGTH] or type(error).__name__
        message = f"{origin}: cannot be read as {format_name}: {cause}"
        if hint:
            message += f"; {hint}"
        raise InputError(message) from error
