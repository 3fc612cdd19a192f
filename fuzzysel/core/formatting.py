"""Formatting of values in notes and error messages."""

from collections.abc import Iterable

import numpy as np

_MAX_TEXT_LENGTH = 60
_ELLIPSIS = "..."


def truncate_text(text: str) -> str:
    """Truncate `text` to `_MAX_TEXT_LENGTH` characters, including an ellipsis."""
    if len(text) <= _MAX_TEXT_LENGTH:
        return text
    return text[: _MAX_TEXT_LENGTH - len(_ELLIPSIS)] + _ELLIPSIS


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Quote and join the first `max_items` of `items`, and count the rest: "'a', 'b' and 3 more"."""
    quoted_items = [repr(truncate_text(str(item))) for item in items]
    text = ", ".join(quoted_items[:max_items])
    n_omitted = len(quoted_items) - max_items
    return f"{text} and {n_omitted:,} more" if n_omitted > 0 else text


def format_count(number: int | np.integer, noun: str) -> str:
    """Format `number` with the singular or plural of `noun`: "1 row", "2 rows"."""
    suffix = "" if number == 1 else "s"
    return f"{number:,} {noun}{suffix}"
