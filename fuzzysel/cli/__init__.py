"""The command line: one module per command, which parses, calls and prints. Slow imports are lazy."""

import gc
import io
import os
import sys
from typing import NoReturn

import click

from fuzzysel.cli.compare import compare
from fuzzysel.cli.fetch import fetch
from fuzzysel.cli.listing import list_names
from fuzzysel.cli.predict import predict
from fuzzysel.cli.report import report
from fuzzysel.cli.run import run
from fuzzysel.cli.select import select
from fuzzysel.core.errors import InputError, RunError
from fuzzysel.core.version import __version__

_EXIT_FAILURE = 1
_EXIT_INVALID_INPUT = 2
_EXIT_INTERRUPTED = 130  # 128 + SIGINT, as shells report it


@click.group(
    commands=[compare, fetch, list_names, predict, report, run, select],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="fuzzysel")
def cli() -> None:
    """Benchmark feature selectors, or choose features for your own data.

    \b
    fuzzysel compare --datasets wdbc,wine
    fuzzysel select data.csv --target outcome
    """


def main() -> NoReturn:
    """Exit with 0 when done, 2 on bad input or usage, 130 when interrupted, and 1 on any other failure."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a character must not cause an error
        sys.stdout.reconfigure(errors="replace")
    try:
        # On Windows, click would expand `--missing ?` to file names.
        exit_status = cli.main(prog_name="fuzzysel", standalone_mode=False, windows_expand_args=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        exit_status = 0
    except click.UsageError as error:
        _print_error(error.format_message())
        exit_status = _EXIT_INVALID_INPUT
    except InputError as error:
        _print_error(str(error))
        exit_status = _EXIT_INVALID_INPUT
    except (RunError, MemoryError) as error:
        _print_error(str(error) or "out of memory")
        exit_status = _EXIT_FAILURE
    except click.Abort, KeyboardInterrupt:
        _print_error("interrupted; run the same command to resume")
        sys.stdout.flush()
        os._exit(_EXIT_INTERRUPTED)  # without waiting for a thread that is inside compiled code
    gc.freeze()  # excludes every imported object from the garbage collection at exit
    sys.exit(exit_status)


def _print_error(message: str) -> None:
    click.echo(f"fuzzysel: {message}", err=True)
