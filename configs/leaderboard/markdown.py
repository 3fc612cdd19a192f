"""Markdown for the leaderboard's lists and tables. A selector in `binned` gets `BINNED_MARK` after its name."""

import pandas as pd

from configs.leaderboard.board import get_selector_family

MAX_LIST_ITEMS = 4
BINNED_MARK = "†"


def format_items(items):
    """Join the first `MAX_LIST_ITEMS` of `items` as in a sentence, and count the rest."""
    items = list(items)
    if len(items) > MAX_LIST_ITEMS:
        items = [*items[:MAX_LIST_ITEMS], f"{len(items) - MAX_LIST_ITEMS} more"]
    if len(items) < 2:
        return items[0] if items else "none"
    return f"{', '.join(items[:-1])} and {items[-1]}"


def format_name(selector, binned=()):
    return f"`{selector}`{BINNED_MARK}" if selector in binned else f"`{selector}`"


def format_names(selectors, binned=()):
    return format_items(format_name(name, binned) for name in selectors)


def format_values(values, template, binned=()):
    """Format a Series by selector as a list of names, each with its value in `template`."""
    return format_items(
        f"{format_name(name, binned)} ({template.format(value)})" for name, value in values.items()
    )


def format_ratio(ratio):
    """Format a ratio of times to two significant digits, or as an integer from 10."""
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}"


def format_bullets(sentences):
    return "\n".join(f"- {sentence}" for sentence in sentences)


def format_rows(rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def format_table(columns, names, binned=()):
    """Format a table of the selectors `names`. `columns` maps a heading to (values by selector, template)."""
    rows = [["Selector", "Family", *columns], ["---", "---", *["--:"] * len(columns)]]
    for name in names:
        cells = [format_name(name, binned), get_selector_family(name)]
        for values, template in columns.values():
            value = values.get(name)
            cells.append("" if pd.isna(value) else template.format(value))
        rows.append(cells)
    return format_rows(rows)
