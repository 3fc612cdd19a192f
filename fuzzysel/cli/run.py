"""fuzzysel run"""

import click

from fuzzysel.cli.console import run_command
from fuzzysel.cli.options import add_execution_options


@click.command()
@click.argument("config")
@click.option(
    "--baseline", metavar="NAME", help="Test this selector against each of the others, not every pair."
)
@click.option("--max-repeats", type=click.IntRange(1), metavar="N", help="Cap the repeats, for a quick look.")
@add_execution_options
def run(config: str, **options: object) -> int:
    """Run the experiment in a YAML file."""
    return run_command(options, config_path=config)
