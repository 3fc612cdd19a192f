"""The methods section's references as BibTeX."""

import re
from collections.abc import Mapping

from fuzzysel.core.citations import Citation
from fuzzysel.reports.formats.latex import escape_latex

_VENUE_FIELDS = {"article": "journal", "inproceedings": "booktitle", "book": "publisher"}


def render_bibtex(citations: Mapping[str, Citation]) -> bytes:
    entries = []
    for key, citation in citations.items():
        fields = {
            "author": escape_latex(citation.authors.replace("; ", " and ")),
            # Braces keep the capitals that a style would lower.
            "title": re.sub(r"(?<= )[A-ZŁ][\w.]*", r"{\g<0>}", escape_latex(citation.title)),
            _VENUE_FIELDS[citation.entry_type]: escape_latex(citation.venue),
            "volume": citation.volume,
            "pages": citation.pages.replace("–", "--"),
            "year": citation.year,
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        entries.append(f"@{citation.entry_type}{{{key},\n{lines}}}\n")
    return "\n".join(entries).encode()
