"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, get_args

import click

from fuzzysel.core.notation import split_list
from fuzzysel.datasets.options import ReadOptions


def make_list_option[Command: Callable[..., Any]](
    name: str, metavar: str, help: str, respect_brackets: bool = True, **kwargs: Any
) -> Callable[[Command], Command]:
    """Make a repeatable option that takes comma-separated items. Its value is a list, or None if it is absent.

    With `respect_brackets`, a comma inside brackets does not separate items. `kwargs` go to `click.option`.
    """

    def parse_items(
        context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
    ) -> list[str] | None:
        if not values:
            return None
        items = []
        for value in values:
            items += split_list(value) if respect_brackets else value.split(",")
        return [item.strip() for item in items]

    return click.option(name, metavar=metavar, help=help, multiple=True, callback=parse_items, **kwargs)


def add_execution_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add the options that `compare`, `run` and `select` share, on where and how to run."""
    options = [
        click.option(
            "--out", metavar="DIRECTORY", help="Where to write.  [default: a subdirectory of results/]"
        ),
        click.option(
            "--seed", type=click.IntRange(0), metavar="N", help="The seed of the splits.  [default: 0]"
        ),
        click.option(
            "--significance-level",
            type=click.FloatRange(0, 1, min_open=True, max_open=True),
            metavar="ALPHA",
            help="The level of every test's verdict.  [default: 0.05]",
        ),
        click.option("--jobs", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"),
        click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at tcp://HOST:PORT."),
        click.option("--reuse", is_flag=True, help="Reuse a finished run's results for your own code."),
        click.option(
            "--save-splits", metavar="FILE", help="Write each split's rows, for code in another language."
        ),
        click.option(
            "--dry-run", is_flag=True, help="Check everything, print the plan and its time, and stop."
        ),
        click.option("--quiet", is_flag=True, help="Show no progress."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


robust_option = click.option(
    "--robust/--no-robust",
    default=None,
    help="Handle outliers, heavy tails, informative missing values and rare classes.  [default: for your own data]",
)
all_rows_option = click.option(
    "--all-rows", is_flag=True, default=None, help="Give quadratic methods all the rows of a large table."
)


def make_read_options[Command: Callable[..., Any]](*field_names: str) -> Callable[[Command], Command]:
    """Make a decorator that adds an option for each of `field_names` of `ReadOptions`."""

    def add_options(command: Command) -> Command:
        for field_name in reversed(field_names):
            command = _add_read_option(command, field_name)
        return command

    return add_options


def _add_read_option[Command: Callable[..., Any]](command: Command, field_name: str) -> Command:
    """Add the option for one field of `ReadOptions`, with a type that follows from the field's annotation."""
    field = ReadOptions.model_fields[field_name]
    option_name = f"--{field_name.replace('_', '-')}"
    help_text = field.description or ""
    if field.annotation is bool:
        return click.option(option_name, is_flag=True, default=None, help=help_text)(command)
    if field_name == "drop_class":  # a label may contain a comma
        return click.option(
            option_name, metavar="LABEL", multiple=True, callback=_parse_labels, help=help_text
        )(command)
    if field_name == "encoding":
        return click.option(option_name, metavar="NAME", help=help_text)(command)
    if "list" in str(field.annotation):
        return make_list_option(option_name, "A,B", help_text, respect_brackets=False)(command)
    value_type = get_args(field.annotation)[0]  # the annotation is `value_type | None`
    choices = get_args(value_type)
    return click.option(option_name, type=click.Choice(choices) if choices else str, help=help_text)(command)


def _parse_labels(
    context: click.Context, parameter: click.Parameter, labels: tuple[str, ...]
) -> list[str] | None:
    return list(labels) or None


add_read_options = make_read_options(*ReadOptions.model_fields)
