"""Tables, figures and the page, from result tables alone."""

import gc

from rich.console import Console

from fuzzysel.core.results import Results
from fuzzysel.reports.formats.terminal import print_report
from fuzzysel.reports.sections import build_report
lazy from fuzzysel.reports.files import render_files
lazy from fuzzysel.reports.formats.page import render_notebook_html

__all__ = ["Results", "render_report", "show_report"]


def render_report(results: Results) -> dict[str, bytes]:
    """Render `tables/`, `figures/`, `report.html` and `report.bib`, by path inside the output directory."""
    previous_thresholds = gc.get_threshold()
    gc.set_threshold(100_000)  # figures create many objects, and each collection visits all the live ones
    try:
        return render_files(build_report(results))
    finally:
        gc.set_threshold(*previous_thresholds)


def _render_notebook_results(results: Results) -> str:
    return render_notebook_html(build_report(results))


Results.html_renderer = _render_notebook_results


def show_report(results: Results, console: Console, *, include_notices: bool = True) -> None:
    """Print the answer and its main tables. Failures are left to the caller, for standard error."""
    print_report(build_report(results), console, include_notices=include_notices)
