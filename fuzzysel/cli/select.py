"""fuzzysel select"""

import click

from fuzzysel.cli.console import run_command
from fuzzysel.cli.options import (
    add_execution_options,
    add_read_options,
    all_rows_option,
    make_list_option,
    robust_option,
)


@click.command()
@click.argument("file")
@click.option("--selector", metavar="NAME", help="What ranks the features.  [default: auto]")
@click.option("--features", metavar="SIZE", help="A count, 25%, half, half-up, own or auto.  [default: auto]")
@click.option(
    "--tolerance",
    type=float,
    metavar="POINTS",
    help="The loss in the metric that a smaller subset may have.  [default: 0.5 for auto, else 0]",
)
@click.option(
    "--fdr", type=float, metavar="Q", help="Keep every relevant column, at this false discovery rate."
)
@make_list_option("--keep", "A,B", "Columns to force in.", respect_brackets=False)
@click.option(
    "--classifier", metavar="NAME", help="What scores subsets, and becomes the final model.  [default: auto]"
)
@click.option("--regressor", metavar="NAME", help="The model of a continuous target.  [default: auto]")
@click.option("--metric", metavar="NAME", help="What to optimise.  [default: balanced-accuracy, or r2]")
@click.option("--positive", metavar="LABEL", help="The positive one of two classes.")
@click.option("--test", metavar="FILE", help="A validation cohort on which to score the choice, once.")
@click.option("--no-validate", is_flag=True, help="Only select, without the estimate for new rows.")
@click.option("--folds", type=int, metavar="N", help="The folds of that estimate.  [default: 10]")
@click.option("--repeats", type=int, metavar="N", help="Its repeats.  [default: 3, or 1 for a large table]")
@make_list_option("--sizes", "1,5,10", "Also score these sizes on held-out rows, or `all`.  [default: none]")
@robust_option
@all_rows_option
@add_execution_options
@add_read_options
def select(file: str, no_validate: bool, **options: object) -> int:
    """Choose which features to keep and how many, and test whether there is any signal."""
    return run_command(options | {"validate": not no_validate}, data_path=file)
