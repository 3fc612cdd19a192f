"""Running a command in the terminal: results go to standard output, and progress and notices to standard error."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from time import monotonic

import click
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from fuzzysel.core.advice import convert_options_to_keys
from fuzzysel.core.errors import InputError
from fuzzysel.core.progress import ProgressEstimate, format_duration
lazy from fuzzysel import reports
lazy from fuzzysel.commands import (
    announce_run,
    estimate_run_seconds,
    execute_run,
    prepare_run,
    split_execution_options,
)
lazy from fuzzysel.core.results import Results
lazy from fuzzysel.core.user_code import open_user_code_scope
lazy from fuzzysel.datasets.transfer import progress_callback
lazy from fuzzysel.engine.run import Run
lazy from fuzzysel.execution.dispatch import ExecutionOptions
lazy from fuzzysel.selection.run import FeatureSelectionRun

_LOG_INTERVAL_SECONDS = 30  # between lines of progress when standard error is not a terminal
_MIN_PARTIAL_ESTIMATE_SECONDS = 60  # a shorter estimate is not shown until every dataset has been timed
_COMPILATION_LOGGER_NAME = "fuzzysel.compiling"


def run_command(
    options: dict[str, object], config_path: str | None = None, data_path: str | None = None
) -> int:
    """Execute `run`, `select` or `compare`, and print the results.

    Parameters
    ----------
    options : dict
        The command's parsed options. It is modified.
    config_path : str, default=None
        The config of a `run`.
    data_path : str, default=None
        The dataset of a `select`. With neither path, the command is `compare`.

    Returns
    -------
    exit_status : int
        1 if a component failed, and otherwise 0.
    """
    with _pause_garbage_collection():
        import_module("fuzzysel.commands")
    is_dry_run = options.pop("dry_run")
    quiet = bool(options.pop("quiet"))
    with open_user_code_scope(), _convert_messages_for_config() if config_path else nullcontext():
        with display_progress(quiet) as update_progress:
            options |= {"out": options["out"] or True, "forecast": update_progress}
            execution_options, arguments = split_execution_options(options)
            if data_path is None:
                run = prepare_run(config_path, arguments)
            else:
                run = FeatureSelectionRun.from_arguments(data_path, arguments)
            if is_dry_run:
                announce_run(run)
            else:
                results = execute_run(run, execution_options, config_path)
        if is_dry_run:
            click.echo(run.describe())
            if not quiet:
                _print_time_estimate(run, execution_options, config_path)
            return 0
    print_results(results, include_notices=False)
    return 1 if results.record["failures"] else 0


@contextmanager
def _convert_messages_for_config() -> Iterator[None]:
    """Make the notices and the input errors of the block name config keys in place of the options that `run` lacks."""

    def convert_record(record: logging.LogRecord) -> bool:
        record.msg = convert_options_to_keys(record.getMessage())
        record.args = ()
        return True

    logger = logging.getLogger("fuzzysel")
    logger.addFilter(convert_record)
    try:
        yield
    except InputError as error:
        error.args = (convert_options_to_keys(str(error)),)
        raise
    finally:
        logger.removeFilter(convert_record)


def _print_time_estimate(run: Run, options: ExecutionOptions, config_path: str | None) -> None:
    seconds = estimate_run_seconds(run, options, config_path) / options.n_cores
    cores = "1 core" if options.n_cores == 1 else f"{options.n_cores} cores"
    click.echo(f"The work left should take {format_duration(seconds)} on {cores}.")


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Skip collections during imports, which create many objects and no garbage, and exempt those objects later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def print_results(results: Results, *, include_notices: bool = True) -> None:
    """Print the report's summary and tables, and the path of the output directory."""
    reports.show_report(results, Console(), include_notices=include_notices)
    click.echo(f"\nResults are in {results.folder}; open report.html there.")


@contextmanager
def display_progress(quiet: bool) -> Iterator[Callable[[ProgressEstimate], None]]:
    """Show notices and downloads on standard error, and yield the function that updates the progress bar."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    display = _ProgressDisplay(console, quiet)
    with (
        _print_notices(console, quiet),
        progress_callback.set(display.update_download),
        nullcontext() if display.bar.disable else display.bar,
    ):
        yield display.update_run


class _ProgressDisplay:
    """A progress bar on a terminal, and otherwise an occasional line. With `quiet` it shows neither."""

    def __init__(self, console: Console, quiet: bool) -> None:
        self.bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[time_left]}"),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=quiet or not console.is_terminal,
        )
        self._console = console
        self._prints_lines = not quiet and not console.is_terminal
        self._last_line_time = monotonic()
        self._run_task = self.bar.add_task("", total=None, time_left="")
        self._download_task: TaskID | None = None

    def update_download(self, n_bytes: int, total_bytes: int | None) -> None:
        """Show a download's progress instead of the run's, until it is complete."""
        if self._download_task is None:
            self._download_task = self.bar.add_task("Downloading", total=None, time_left="")
        self.bar.update(self._download_task, completed=n_bytes, total=total_bytes)
        if n_bytes == total_bytes:
            self.bar.remove_task(self._download_task)
            self._download_task = None
        self.bar.update(self._run_task, visible=self._download_task is None)

    def update_run(self, estimate: ProgressEstimate) -> None:
        """Show the fraction of the run that is done, and the time left."""
        time_left = _format_time_left(estimate)
        self.bar.update(self._run_task, completed=estimate.share, total=1, time_left=time_left)
        if self._prints_lines and monotonic() - self._last_line_time > _LOG_INTERVAL_SECONDS:
            self._last_line_time = monotonic()
            self._console.print(f"{int(100 * estimate.share)}% done, {time_left}")


def _format_time_left(estimate: ProgressEstimate) -> str:
    duration = format_duration(estimate.seconds)
    if estimate.is_timed:
        return f"{duration} left"
    if estimate.seconds > _MIN_PARTIAL_ESTIMATE_SECONDS:
        return f"still timing the first splits; those timed need {duration}"
    return "still timing the first splits"


class _ConsoleHandler(logging.Handler):
    """Prints log messages to `console`, and the notice of compilation only once."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        self._console.print(record.getMessage())
        if record.name == _COMPILATION_LOGGER_NAME:
            logging.getLogger(_COMPILATION_LOGGER_NAME).setLevel(logging.WARNING)


@contextmanager
def _print_notices(console: Console, quiet: bool) -> Iterator[None]:
    """Print the package's log messages to `console`. With `quiet`, omit the notice of compilation."""
    logger = logging.getLogger("fuzzysel")
    compilation_logger = logging.getLogger(_COMPILATION_LOGGER_NAME)
    previous_level = compilation_logger.level
    handler = _ConsoleHandler(console)
    logger.addHandler(handler)
    compilation_logger.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        compilation_logger.setLevel(previous_level)
        logger.removeHandler(handler)
