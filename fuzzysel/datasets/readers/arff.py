"""Reader for Weka's ARFF, and for KEEL's dialect of it.

SciPy reads no sparse rows or strings, and liac-arff no dates, weights, tabs or comments after a row.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.formatting import truncate_text
from fuzzysel.core.memory import require_memory
from fuzzysel.core.notes import Note
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.grid import NumberedRows, read_declared_rows
from fuzzysel.datasets.readers.layout import ColumnDeclaration, ColumnRole
from fuzzysel.datasets.readers.numbers import restore_declared_categories
from fuzzysel.datasets.readers.refusals import wrap_read_errors
from fuzzysel.datasets.readers.text import open_text
from fuzzysel.datasets.table import RawTable

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_PLAIN_ROW = re.compile(r"""[^'"\t,]*+,[^'"\t]*+""")  # commas, and neither quotes nor tabs
_DELIMITED_VALUE = re.compile(rf"{_QUOTED}|[^\s,][^,\t]*|(?<![^,])(?=\s*(?:,|$))")
_SPACE_SEPARATED_VALUE = re.compile(rf"{_QUOTED}|\S+")
_SPARSE_ENTRY = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,\t]+)\s*,?")
_ROW_WEIGHT = re.compile(r"[,\s]\{\s*([\d.eE+-]+)\s*\}$")
_ATTRIBUTE = re.compile(
    rf"({_QUOTED}|[^\s{{]+)\s*"  # the name
    rf"(?:\{{((?:{_QUOTED}|[^}}])*)\}}"  # either the categories in braces
    rf"|(numeric|real|integer|interval|string|date)\b\s*({_QUOTED}|[^{{]*))",  # or a type, and a date's format
    re.IGNORECASE,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING_TOKENS = ("?", "<null>")  # the second is KEEL's
_MEMORY_PER_CELL = 25  # bytes

_DEFAULT_DATE_FORMAT = "yyyy-MM-dd'T'HH:mm:ss"
_DATE_TOKEN = re.compile(r"'([^']*)'|([A-Za-z])\2*")  # a quoted literal, or a run of one letter
# The strptime directive for each pattern letter of Java's SimpleDateFormat.
_DATE_DIRECTIVES = {letter: f"%{code}" for letter, code in zip("yMdHhmsSaEZXz", "YmdHIMSfpazzZ", strict=True)}
_DATE_DIRECTIVES |= {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"}

_NumberedLines = Iterator[tuple[int, str]]


@dataclass
class _Attribute:
    name: str
    categories: list[str] | None = None  # None unless the attribute is nominal
    date_format: str | None = None  # for strptime; None unless the attribute is a date
    role: ColumnRole = "feature"


def read_arff(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read a dense or sparse ARFF file.

    Declared categories are matched exactly, and the attribute in KEEL's `@outputs` is the target.
    """
    weighted_line_numbers: list[int] = []
    with wrap_read_errors(origin, "ARFF"):
        lines = _strip_comments(enumerate(open_text(data, origin, options), 1))
        attributes = _parse_header(lines, origin)
        require_memory(_MEMORY_PER_CELL * len(attributes) * data.count(b"\n"), f"reading {origin}")
        declarations = [
            ColumnDeclaration(attribute.name, attribute.categories is not None, attribute.role)
            for attribute in attributes
        ]
        rows = _iter_rows(lines, attributes, weighted_line_numbers, origin)
        arff_options = options.model_copy(update={"decimal": "point"})
        table = read_declared_rows(rows, declarations, origin, "line", arff_options)
    table = restore_declared_categories(table, options)
    if weighted_line_numbers:
        return table.with_notes(Note("weights_ignored", n_rows=len(weighted_line_numbers)))
    return table


def _strip_comments(lines: _NumberedLines) -> _NumberedLines:
    """Yield the lines without their comments, skipping those that are then blank."""
    for line_number, line in lines:
        content = _BEFORE_COMMENT.findall(line)[0] if "%" in line else line
        content = content.strip()
        if content:
            yield line_number, content


def _parse_header(lines: _NumberedLines, origin: str) -> list[_Attribute]:
    """Consume `lines` up to `@data`, and return the attributes that they declare."""
    attributes: list[_Attribute] = []
    names_by_keyword: dict[str, list[str]] = {}
    for line_number, line in lines:
        keyword = line.split(maxsplit=1)[0]
        arguments = line.removeprefix(keyword).lstrip()
        match keyword.lower():
            case "@attribute":
                attributes.append(_parse_attribute(arguments, f"{origin}: line {line_number}"))
            case "@inputs" | "@input" | "@outputs" | "@output":
                names = [name for name in _split_values(arguments) if name]
                names_by_keyword[keyword.lower().removesuffix("s")] = names
            case "@data" if attributes:
                _set_roles(attributes, names_by_keyword, origin)
                return attributes
    raise InputError(f"{origin}: cannot be read as ARFF: expected @attribute lines, and then @data")


def _set_roles(attributes: list[_Attribute], names_by_keyword: dict[str, list[str]], origin: str) -> None:
    """Set each attribute's role from KEEL's `@input` and `@output` lists. A date is never a feature."""
    names = [attribute.name for attribute in attributes]
    listed_names = set[str]().union(*names_by_keyword.values())
    if unknown_names := listed_names.difference(names):
        cause = make_unknown_name_error("attribute", min(unknown_names), names)
        raise InputError(f"{origin}: in @inputs or @outputs, {cause}")
    inputs = set(names_by_keyword.get("@input", names))
    outputs = set(names_by_keyword.get("@output", set(names) - inputs))
    for attribute in attributes:
        if attribute.name in outputs:
            attribute.role = "target"
        elif attribute.name not in inputs or attribute.date_format:
            attribute.role = "other"


def _parse_attribute(text: str, location: str) -> _Attribute:
    """Parse the `text` after `@attribute`. `location` names its line in error messages."""
    match = _ATTRIBUTE.match(text)
    if match is None:
        raise InputError(
            f"{location} declares {truncate_text(text)!r}; expected a name, quoted if it has spaces, and then"
            " numeric, string, date or {values}"
        )
    raw_name, raw_categories, type_name, raw_date_format = match.groups()
    name = _parse_value(raw_name)
    if raw_categories is not None:
        return _Attribute(name, categories=[value for value in _split_values(raw_categories) if value])
    if type_name.lower() == "date":
        java_format = _parse_value(raw_date_format) or _DEFAULT_DATE_FORMAT
        return _Attribute(name, date_format=_DATE_TOKEN.sub(_translate_date_token, java_format))
    return _Attribute(name)


def _translate_date_token(match: re.Match[str]) -> str:
    """Translate a match of `_DATE_TOKEN` for strptime. An unknown token is returned unchanged."""
    token = match[0]
    literal, letter = match.groups()
    if literal:
        return literal
    if token in _DATE_DIRECTIVES:
        return _DATE_DIRECTIVES[token]
    return _DATE_DIRECTIVES.get(letter, token)


def _iter_rows(
    lines: _NumberedLines, attributes: list[_Attribute], weighted_line_numbers: list[int], origin: str
) -> NumberedRows:
    """Yield dense rows with ISO dates. Lines with a weight other than 1 are added to `weighted_line_numbers`."""
    default_row = [attribute.categories[0] if attribute.categories else "0" for attribute in attributes]
    allowed_values: dict[int, set[str]] = {}
    date_formats: dict[int, str] = {}
    for column, attribute in enumerate(attributes):
        if attribute.categories is not None:
            allowed_values[column] = {"", *attribute.categories}
        if attribute.date_format:
            date_formats[column] = attribute.date_format

    for line_number, line in lines:
        weight_match = _ROW_WEIGHT.search(line) if line.endswith("}") else None
        if weight_match:
            line = line[: weight_match.start()].rstrip().removesuffix(",").rstrip()
            if float(weight_match[1]) != 1:
                weighted_line_numbers.append(line_number)
        if line.startswith("{"):
            row = _parse_sparse_row(line, default_row, f"{origin}: line {line_number}")
        else:
            row = _split_values(line)
        if len(row) >= len(attributes):  # `read_declared_rows` rejects a shorter row
            for column, values in allowed_values.items():
                if row[column] not in values:
                    raise InputError(
                        f"{origin}: line {line_number} has {truncate_text(row[column])!r}, which"
                        f" {attributes[column].name!r} does not declare; correct it, or add it to the @attribute"
                    )
            for column, date_format in date_formats.items():
                with suppress(ValueError, re.error):  # keep the raw text: a date is never a feature
                    row[column] = str(datetime.strptime(row[column], date_format))
        yield line_number, row


def _parse_sparse_row(line: str, default_row: list[str], location: str) -> list[str]:
    """Expand a line such as `{0 1.5, 2 a}`. Absent columns take their value from `default_row`."""
    row = default_row.copy()
    body = line[1:-1]
    entries = _SPARSE_ENTRY.findall(body)
    unparsed_text = _SPARSE_ENTRY.sub("", body).strip()
    if not line.endswith("}") or unparsed_text or any(int(column) >= len(row) for column, _ in entries):
        raise InputError(
            f"{location} is not a valid sparse row; expected a form such as {{0 1.5, 2 a}},"
            f" with columns 0 to {len(row) - 1}"
        )
    for column, value in entries:
        row[int(column)] = _parse_value(value)
    return row


def _split_values(text: str) -> list[str]:
    """Split `text` at commas or tabs, or at spaces if it has neither. A missing value becomes ""."""
    if _PLAIN_ROW.fullmatch(text):
        return ["" if value in _MISSING_TOKENS else value for value in map(str.strip, text.split(","))]
    pattern = _DELIMITED_VALUE if "," in text or "\t" in text else _SPACE_SEPARATED_VALUE
    return [_parse_value(value) for value in pattern.findall(text)]


def _parse_value(value: str) -> str:
    """Remove the quotes and escapes from `value`. An unquoted missing-value token becomes ""."""
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])
    return "" if value in _MISSING_TOKENS else value
