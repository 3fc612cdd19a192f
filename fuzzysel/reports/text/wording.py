"""Formatting of numbers and lists of names in the report's sentences."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

_SIGNIFICANT_DIGITS = 4
_FIXED_POINT_EXPONENTS = range(-3, 7)  # other magnitudes are in scientific notation
# A list may use this many characters for each item that it is allowed, so long names shorten it.
_CHARACTERS_PER_ITEM = 30
_UNLIMITED_ITEMS = 10**6
# C0 and C1 controls, line and paragraph separators, and bidirectional overrides and isolates.
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def format_number(value: float) -> str:
    """Format a count or a mean of counts, such as ``16`` or ``7.3``."""
    return f"{value:.0f}" if float(value).is_integer() else f"{value:.1f}"


def format_significant(value: float, reference: float | None = None) -> str:
    """Format `value` to the decimal place that gives `reference`, by default `value`, four significant digits.

    >>> format_significant(54.321), format_significant(1234567.8), format_significant(1.23456e-9)
    ('54.32', '1,235,000', '1.235e-09')
    >>> format_significant(0.4567, reference=54.321)
    '0.46'
    """
    magnitude = abs(reference or value)
    if not magnitude or not math.isfinite(magnitude + value):
        return f"{value:zg}"
    exponent = int(f"{magnitude:.{_SIGNIFICANT_DIGITS - 1}e}".partition("e")[2])
    n_decimals = _SIGNIFICANT_DIGITS - 1 - exponent
    if exponent not in _FIXED_POINT_EXPONENTS:
        return f"{value / 10.0**exponent:z.{_SIGNIFICANT_DIGITS - 1}f}e{exponent:+03d}"
    return f"{round(value, n_decimals):z,.{max(n_decimals, 0)}f}"


def format_quantity(number: float, noun: str) -> str:
    """Format `number`, which may be a mean, with `noun` in the singular or plural.

    >>> format_quantity(1.0, "feature"), format_quantity(7.33, "feature")
    ('1 feature', '7.3 features')
    """
    suffix = "" if number == 1 else "s"
    return f"{format_number(number)} {noun}{suffix}"


def format_p_value(p_value: float) -> str:
    """Format `p_value` to three decimals, as in ``p = 0.042`` or ``p < 0.001``."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def format_list(names: Iterable[str], max_items: int = 6) -> str:
    """Join `names` as in a sentence, abbreviating them if they exceed `max_items` or are too long.

    >>> format_list(["a", "b", "c"])
    'a, b and c'
    >>> format_list("abcdefgh", max_items=3)
    'a, b and 6 more'
    """
    items = list(names)
    max_length = _CHARACTERS_PER_ITEM * max_items
    cumulative_lengths = accumulate(map(len, items[:max_items]))
    n_fitting = sum(length <= max_length for length in cumulative_lengths)
    if len(items) > max(n_fitting, 2):
        # The count of omitted names is itself an item, and replaces at least two of them.
        n_listed = max(1, min(n_fitting, len(items) - 2, max_items - 1))
        items = [*items[:n_listed], f"{len(items) - n_listed} more"]
    if len(items) <= 1:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def format_subject(names: Sequence[str], singular_verb: str, plural_verb: str) -> str:
    """Format `names` followed by the verb that agrees with their number: ``a and b are``."""
    verb = singular_verb if len(names) == 1 else plural_verb
    return f"{format_list(names)} {verb}"


def format_full_list(names: Iterable[str]) -> str:
    """Join all of `names` as in a sentence, however many and however long they are."""
    return format_list(names, max_items=_UNLIMITED_ITEMS)


def capitalize_first_letter(text: str) -> str:
    """Make the first character of `text` upper case and, unlike `str.capitalize`, keep the others."""
    return text[:1].upper() + text[1:]


def format_sentence(text: str) -> str:
    """End `text` with exactly one full stop."""
    return text.rstrip(". ") + "."


def split_math(text: str, formulas: Collection[str]) -> list[str]:
    """Split `text` into parts, each of which is one of `formulas` or contains none."""
    if not formulas:
        return [text]
    alternatives = "|".join(map(re.escape, sorted(formulas)))
    return re.split(f"({alternatives})", text)


def escape_control_characters(text: str) -> str:
    """Replace the control characters in `text` by escape sequences, which also keeps it on one line."""
    if text.isprintable():
        return text
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
