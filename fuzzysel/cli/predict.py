"""fuzzysel predict"""

import csv
from collections.abc import Collection
from pathlib import Path

import click

from fuzzysel.cli.console import import_without_collection
from fuzzysel.cli.options import make_read_options
from fuzzysel.core.errors import InputError
from fuzzysel.core.files import is_stream, make_write_error, write_file_atomically
from fuzzysel.datasets.options import CellKeywords
lazy from fuzzysel import api
lazy from fuzzysel.core.results import MODEL_FILE_NAME, Results
lazy from fuzzysel.core.tables import to_csv, unescape_formula, warn_of_escaped_cells
lazy from fuzzysel.engine.output_directory import OutputDirectory
lazy from fuzzysel.selection.stored_model import StoredModel

# The columns that follow the identifiers in an output of `predict`. When they change, add a layout and keep
# the earlier ones, so that the outputs of earlier releases are still recognised.
PREDICTION_COLUMN_LAYOUTS = (
    ["predicted", "probability", "probability_class"],
    ["predicted", "probability"],
    ["predicted", "lower", "upper"],
)


@click.command()
@click.argument("model_directory", metavar="DIRECTORY")
@click.argument("file")
@click.option(
    "--to",
    metavar="FILE",
    help="The CSV file to write. Only an earlier output of predict is replaced.  [default: standard output]",
)
@make_read_options(*CellKeywords.__annotations__)
def predict(model_directory: str, file: str, to: str | None, **options: object) -> None:
    """Predict the target of each row of FILE, with the model that `select` left in DIRECTORY."""
    import_without_collection("fuzzysel.api")
    directory = Path(model_directory).expanduser()
    output_path = Path(to).expanduser() if to else None
    results = Results.read(directory)
    if output_path and results.model:  # without a model, api.predict raises an error that names the cause
        _check_not_input(output_path, Path(file).expanduser(), directory)
        _check_replaceable(
            output_path, StoredModel.from_json(results.model, f"{directory}/{MODEL_FILE_NAME}")
        )
    predictions = api.predict(results, file, **options)  # type: ignore[arg-type]
    warn_of_escaped_cells([predictions])
    contents = to_csv(predictions)
    if output_path is None:
        click.echo(contents, nl=False)
        return
    try:
        write_file_atomically(output_path, [contents])
    except OSError as error:
        raise make_write_error(error, output_path, "--to") from error
    if not is_stream(output_path):  # the stream may be standard output, which must remain valid CSV
        click.echo(f"The predictions are in {to}.")


def _check_not_input(output_path: Path, input_path: Path, model_directory: Path) -> None:
    """Raise InputError if `output_path` is `input_path`, or a file that `select` wrote in `model_directory`."""
    if _is_same_file(output_path, input_path):
        raise InputError(f"--to {output_path} is the input file; choose another --to")
    for name in OutputDirectory(model_directory).read_manifest():
        if _is_same_file(output_path, model_directory / name):
            raise InputError(
                f"--to {output_path} is a file that `select` wrote in {model_directory}; choose another --to"
            )


def _is_same_file(first: Path, second: Path) -> bool:
    """Compare two paths by inode, or by resolved path if either does not exist."""
    try:
        return first.samefile(second)
    except OSError:
        return first.resolve() == second.resolve()


def _check_replaceable(output_path: Path, model: StoredModel) -> None:
    """Raise InputError unless `output_path` is a stream, a new or empty file, or an earlier output of `predict`."""
    if is_stream(output_path):
        return
    if not output_path.exists():
        if not output_path.parent.is_dir():
            raise InputError(
                f"--to {output_path}: there is no directory {output_path.parent}; create it, or choose another --to"
            )
        return
    if not output_path.is_file():
        raise InputError(f"--to {output_path} is not a regular file; expected the path of a CSV file")
    try:
        is_replaceable = output_path.stat().st_size == 0 or _is_predict_output(output_path, model)
    except OSError as error:
        raise InputError(
            f"--to {output_path} exists and cannot be read: {error.strerror}; choose another --to"
        ) from error
    if not is_replaceable:
        raise InputError(
            f"--to {output_path} exists and is not recognised as an earlier output of `predict` for this model,"
            " so it was not replaced; move it, or choose another --to"
        )


def _is_predict_output(path: Path, model: StoredModel) -> bool:
    """Check that the header and every row of `path` have the form that `predict` writes for `model`."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file, strict=True)
        try:
            header = [unescape_formula(name) for name in next(rows, [])]
            if not _is_prediction_header(header, model.identifiers):
                return False
            # The training file has every feature of the model, even if they are named like prediction columns.
            if all(column.name in header for column in model.columns):
                return False
            return all(len(row) == len(header) and _is_prediction_row(header, row) for row in rows)
        except csv.Error, ValueError:  # not CSV, not UTF-8, or a prediction that is not a number
            return False


def _is_prediction_row(header: list[str], row: list[str]) -> bool:
    """Check that `row` has a probability from 0 to 1, or else a prediction within its bounds, if it has any."""
    cells = dict(zip(header, row, strict=True))
    if header[-1] != "upper":
        return 0 <= float(cells["probability"]) <= 1
    return float(cells["lower"] or "-inf") <= float(cells["predicted"]) <= float(cells["upper"] or "inf")


def _is_prediction_header(header: list[str], identifiers: Collection[str]) -> bool:
    """Check that `header` consists of a subset of `identifiers`, followed by the prediction columns."""
    for layout in PREDICTION_COLUMN_LAYOUTS:
        leading_columns = header[: -len(layout)]
        trailing_columns = header[-len(layout) :]
        if trailing_columns == layout and set(leading_columns).issubset(identifiers):
            return True
    return False
