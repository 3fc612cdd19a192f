"""fuzzysel report"""

import click

from fuzzysel.cli.console import display_progress, print_results
lazy from fuzzysel import api


@click.command()
@click.argument("output_directory", metavar="DIRECTORY")
def report(output_directory: str) -> None:
    """Redraw an output directory's tables, figures and page from its CSV files."""
    with display_progress(quiet=False):
        results = api.report(output_directory)
    print_results(results)
