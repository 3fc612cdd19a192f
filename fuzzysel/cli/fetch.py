"""fuzzysel fetch"""

import click

from fuzzysel import datasets
from fuzzysel.cli.console import display_progress
from fuzzysel.core.errors import make_unknown_name_error


@click.command()
@click.argument("names", nargs=-1, required=True)
@click.option(
    "--to", metavar="DIRECTORY", help="Copy the files here, for FUZZYSEL_DATA on a machine without a network."
)
def fetch(names: tuple[str, ...], to: str | None) -> None:
    """Download datasets from the catalog or as uci:ID, and print where each one is."""
    dataset_names = [name for text in names for name in text.split(",") if name]
    for name in dataset_names:
        if name not in datasets.CATALOG and not datasets.is_uci_name(name):
            raise make_unknown_name_error("dataset", name, datasets.CATALOG)
    for name in dataset_names:
        notes: list[str] = []
        with display_progress(quiet=False):
            path = datasets.fetch_dataset(name, to, notify=notes.append)
        for note in notes:
            click.echo(note, err=True)
        click.echo(path)
