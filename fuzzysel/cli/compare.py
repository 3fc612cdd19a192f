"""fuzzysel compare"""

import click

from fuzzysel.cli.console import run_command
from fuzzysel.cli.options import (
    add_execution_options,
    add_read_options,
    all_rows_option,
    make_list_option,
    robust_option,
)
from fuzzysel.core.registry import PROTOCOLS


@click.command()
@make_list_option("--datasets", "A,B", "Names from `fuzzysel list datasets`, or files.", required=True)
@make_list_option(
    "--selectors",
    "A,B",
    "Each a name, name[key=value], file.py:Name or module:Name.  [default: ten built-in ones]",
)
@make_list_option("--classifiers", "A,B", "As for selectors.  [default: knn,naive-bayes]")
@make_list_option("--regressors", "A,B", "The same, for a continuous target.  [default: ridge,knn]")
@make_list_option(
    "--metrics",
    "A,B",
    "The first leads the report.  [default: accuracy,balanced-accuracy; for regression r2,rmse]",
)
@click.option(
    "--protocol", metavar="NAME", help=f"{', '.join(PROTOCOLS)}, or module:Splitter.  [default: cv]"
)
@click.option("--folds", type=int, metavar="N", help="The folds of cv or time-ordered.  [default: 10]")
@click.option(
    "--repeats",
    type=int,
    metavar="N",
    help="The protocol's repeats.  [default: 3 for cv, 100 for half-splits]",
)
@click.option(
    "--features",
    metavar="SIZE",
    help="A count, 25%, half, half-up, truth, own, auto, or curve for the mean over sizes.  [default: curve]",
)
@make_list_option("--sizes", "1,5,10", "The sizes on the curves, or `all`.")
@click.option(
    "--baseline", metavar="NAME", help="Test this selector against each of the others, not every pair."
)
@click.option("--positive", metavar="LABEL", help="The positive one of two classes.")
@click.option(
    "--probes", metavar="PERCENT", help="Add shuffled copies of the columns, as in 100%, for `validity`."
)
@robust_option
@all_rows_option
@add_execution_options
@add_read_options
def compare(**options: object) -> int:
    """Compare selectors on datasets, on the same leak-free splits."""
    return run_command(options)
