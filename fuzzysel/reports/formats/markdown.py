"""A table as Markdown, in which text stays text."""

import re

from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.wording import escape_control_characters, split_math

_SPECIAL_CHARACTERS = re.compile(r"[\\`*_\[\]<>|$~&#]")


def render_markdown(table: Table) -> bytes:
    def escape_text(text: str) -> str:
        return "".join(
            part.replace("|", r"\vert ")
            if part in table.formulas
            else _SPECIAL_CHARACTERS.sub(r"\\\g<0>", escape_control_characters(part))
            for part in split_math(text, table.formulas)
        )

    def format_cell(cell: Cell) -> str:
        return (f"**{escape_text(cell.text)}**" if cell.bold else escape_text(cell.text)) + cell.mark

    grid = [
        [escape_text(heading) for heading in table.flat_headings],
        ["---:" if is_numeric else ":---" for is_numeric in table.numeric],
        *([format_cell(cell) for cell in row] for row in (*table.rows, *table.footer)),
    ]
    blocks = [
        f"**{escape_text(table.title)}**",
        "\n".join(f"| {' | '.join(row)} |" for row in grid),
        escape_text(" ".join(table.notes)),
    ]
    return ("\n\n".join(block for block in blocks if block) + "\n").encode()
