"""Parser for Orange's headers: three rows of names, types and flags, or one row of names such as `cD#y`."""

import re
from itertools import zip_longest

from fuzzysel.datasets.options import TARGET_NAMES
from fuzzysel.datasets.readers.layout import ColumnDeclaration, ColumnRole

MISSING_TOKENS = (".", "~")  # in addition to the default tokens

_CATEGORICAL_TYPES = {"d", "discrete", "categorical"}
_TEXT_TYPES = {"s", "string", "text"}
_TYPES = {"c", "continuous", "n", "numeric", "t", "time"} | _CATEGORICAL_TYPES | _TEXT_TYPES
_TARGET_FLAGS = {"c", "class"}
_NON_FEATURE_FLAGS = {"m", "meta", "i", "ignore", "w", "weight"}
_UNAMBIGUOUS_FLAGS = {"class", "meta", "ignore"}
_FLAG = re.compile(r"c|class|m|meta|i|ignore|w|weight|.+=.*")
_FLAG_TOKEN = re.compile(r"(?:\\ |\S)+")  # a backslash escapes a space
_PREFIXED_NAME = re.compile(r"(?P<prefix>[cimw][CDST]?|[CDST][cimw]?)#(?P<name>.+)")


def find_header(rows: list[list[str]], *, allow_one_row: bool) -> tuple[list[ColumnDeclaration], int] | None:
    """Find Orange's header among the first `rows` of a table.

    Return its declarations and the index of the row after it, or None if there is no such header. Without
    `allow_one_row`, only a header of three rows counts.
    """
    indices = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
    for names_index, types_index, flags_index in zip(indices, indices[1:], indices[2:], strict=False):
        flag_cells = rows[flags_index]
        if _UNAMBIGUOUS_FLAGS.intersection(" ".join(flag_cells).split()):
            declarations = _parse_declarations(rows[names_index], rows[types_index], flag_cells)
            if declarations:
                return declarations, flags_index + 1
    first_index = next((index for index in indices if sum(map(bool, rows[index])) > 1), None)
    if allow_one_row and first_index is not None:
        declarations = _parse_prefixed_names(rows[first_index])
        if declarations:
            return declarations, first_index + 1
    if len(rows) < 3:
        return None
    # Data rows of single letters can resemble types and flags, so at least half of the flags must be blank.
    names, type_cells, flag_cells = rows[:3]
    if sum(cell.strip() in _TYPES for cell in type_cells) > 1:
        declarations = _parse_declarations(names, type_cells, flag_cells)
        if declarations and 2 * sum(map(bool, flag_cells)) <= len(declarations):
            return declarations, 3
    return None


def _parse_prefixed_names(cells: list[str]) -> list[ColumnDeclaration] | None:
    """Parse a one-row header, in which a lower-case prefix is a flag and an upper-case one a type."""
    matches = [_PREFIXED_NAME.fullmatch(cell.strip()) for cell in cells]
    prefixes = [match["prefix"] if match else "" for match in matches]
    names = [match["name"] if match else cell for match, cell in zip(matches, cells, strict=True)]
    type_cells = ["".join(filter(str.isupper, prefix)).lower() for prefix in prefixes]
    flag_cells = ["".join(filter(str.islower, prefix)) for prefix in prefixes]
    # A prefix may be part of an ordinary name or value, such as `C#skill`, `c#_years` or the pitch `D#4`.
    clear_prefixes = [match["prefix"] for match in matches if match and match["name"][0].isalpha()]
    has_default_target = any(cell.strip().casefold() in TARGET_NAMES for cell in cells)
    if has_default_target:
        clear_prefixes = [prefix for prefix in clear_prefixes if prefix != "c"]
    has_flag = not all(map(str.isupper, clear_prefixes))
    has_flag_and_type = any(len(prefix) == 2 for prefix in prefixes)
    if not has_flag and not has_flag_and_type and len(clear_prefixes) < 2:
        return None
    return _parse_declarations(names, type_cells, flag_cells)


def _parse_declarations(
    names: list[str], type_cells: list[str], flag_cells: list[str]
) -> list[ColumnDeclaration] | None:
    """Parse three rows as a header. Return None if they are not a valid one."""
    declarations = []
    for name, type_cell, flag_cell in zip_longest(names, type_cells, flag_cells, fillvalue=""):
        type_name = type_cell.strip()
        flags = set(_FLAG_TOKEN.findall(flag_cell))
        lists_categories = " " in type_name
        is_valid_type = type_name in _TYPES or lists_categories or not type_name
        if not is_valid_type or not all(map(_FLAG.fullmatch, flags)):
            return None
        has_name = bool(name.strip())
        if not has_name and (type_name or flags):
            return None
        is_categorical = lists_categories or type_name in _CATEGORICAL_TYPES
        role = _infer_role(type_name, flags) if has_name else "other"
        declarations.append(ColumnDeclaration(name, is_categorical, role))
    return declarations


def _infer_role(type_name: str, flags: set[str]) -> ColumnRole:
    if flags & _NON_FEATURE_FLAGS:
        return "other"
    if flags & _TARGET_FLAGS:
        return "target"
    return "other" if type_name in _TEXT_TYPES else "feature"
