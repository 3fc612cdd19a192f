"""Helpers that extract the text of a report's parts."""

from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.sections import build_report
from fuzzysel.reports.text.methods import MethodsSection


def get_opening_text(results):
    return " ".join(paragraph.text for paragraph in build_report(results).build_opening_paragraphs())


def get_methods_text(results):
    return " ".join(MethodsSection(RunResults(results)).paragraphs)


def get_cell_texts(table):
    """Return each cell's text with its mark, for the body and the footer of `table`."""
    return [[cell.text + cell.mark for cell in row] for row in (*table.rows, *table.footer)]
