"""The bracket notation `name[key=value,key=value]`, in which components are specified and labelled."""

import re
from contextlib import suppress
from typing import Any

from fuzzysel.core.errors import InputError

_BRACKET_NOTATION = re.compile(r"(?P<name>[^\[\]]+)(?:\[(?P<params>.*)\])?")
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}


def format_bracket_notation(name: str, params: dict[str, Any]) -> str:
    """Format `name` and `params` as `name[key=value,key=value]`, or as `name` if `params` is empty."""
    if not params:
        return name
    pairs = ",".join(f"{key}={format_param_value(value)}" for key, value in params.items())
    return f"{name}[{pairs}]"


def format_param_value(value: Any) -> str:
    """Format a parameter's `value` as it is written on the command line."""
    if isinstance(value, dict) and "name" in value:
        params = {key: item for key, item in value.items() if key != "name"}
        return format_bracket_notation(value["name"], params)
    if isinstance(value, list | tuple):
        return f"[{','.join(map(format_param_value, value))}]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value)


def split_list(text: str) -> list[str]:
    """Split `text` at the commas that are outside brackets, and drop empty items."""
    items = [""]
    depth = 0
    for character in text:
        if character == "[":
            depth += 1
        elif character == "]":
            depth -= 1
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def parse_bracket_notation(text: str) -> dict[str, Any]:
    """Parse `name[key=value,key=value]` into the mapping that a config would hold.

    Examples
    --------
    >>> parse_bracket_notation("knn[k=3,nominal=[a,b]]")
    {'name': 'knn', 'k': 3, 'nominal': ['a', 'b']}
    """
    match = _BRACKET_NOTATION.fullmatch(text.strip())
    if not match:
        raise InputError(f"cannot read {text!r}; write name or name[key=value,key=value]")
    mapping = {"name": match["name"].strip()}
    for pair in split_list(match["params"] or ""):
        key, separator, value = pair.partition("=")
        if not separator:
            raise InputError(f"cannot read {pair!r} in {text!r}; write key=value")
        mapping[key.strip()] = _parse_param_value(value.strip())
    return mapping


def _parse_param_value(text: str) -> Any:
    if text.startswith("[") and text.endswith("]"):
        return [_parse_param_value(item) for item in split_list(text[1:-1])]
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return _CONSTANTS.get(text.lower(), text)
