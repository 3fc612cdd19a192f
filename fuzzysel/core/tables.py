"""The result tables' columns, and the CSV form in which they are stored."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fuzzysel.core.errors import InputError
from fuzzysel.core.formatting import format_list
from fuzzysel.core.subset_size import SubsetSize
from fuzzysel.core.targets import MODEL_KINDS, Task

FORMAT_VERSION = 2  # of config.yaml, run.json and the tables; see core/migration.py

_COLUMN_NAMES = {
    "summary": "dataset selector classifier metric size n_features mean std ci_low ci_high pooled",
    "curves": "dataset selector classifier metric size n_features mean std",
    "scores": "dataset selector classifier metric size split n_features value",
    "rankings": "dataset selector position feature score frequency kept",
    "selections": "dataset selector split position feature",
    "components": "label name parameter value kind",
    "stability": "dataset selector perturbation measure size value compared",
    "tests": "dataset classifier metric size test selector other statistic p_value p_adjusted"
    " difference wins ties losses share_significant note",
    "ranks": "classifier metric selector mean_rank datasets critical_difference",
    "choices": "dataset selector split choice",
    "noise": "dataset selector classifier metric size noise level mean std other difference p_adjusted n_features",
    "noise_tests": "noise level classifier metric size test selector other statistic p_value p_adjusted"
    " difference wins ties losses note",
    "noise_ranks": "noise level classifier metric selector mean_rank datasets critical_difference",
    "timings": "dataset selector seconds",
    "comparison": "item dataset selector other classifier metric size published reproduced leak_free"
    " tolerance verdict excluded note",
    "selected": "position feature score frequency stand_ins",
    "relevance": "feature q_value direction partner",
    "validation": "metric value ci_low ci_high",
    "effects": "feature class_name direction from_value to_value change odds_ratio odds_ratio_per_unit rows",
    "by_class": "feature class_name category share p5 p25 p50 p75 p95",
    "roc": "class_name false_positive_rate true_positive_rate",
    "calibration": "probability observed rows",
    "residuals": "observed predicted residual",
}
TABLE_SCHEMAS = {name: columns.split() for name, columns in _COLUMN_NAMES.items()}
TABLE_SCHEMAS |= {
    f"{name}_without_dominant": TABLE_SCHEMAS[name] for name in ("selected", "summary", "validation")
}
TABLE_SCHEMAS["summary_fixed_size"] = TABLE_SCHEMAS["summary"]
# The tables that have other columns for a continuous target.
REGRESSION_TABLE_SCHEMAS = {
    "effects": ["feature", "direction", "from_value", "to_value", "change", "change_per_unit", "rows"]
}

UPPER_BOUND_NOTE = "published as an upper bound"  # ends the `note` of such a row of comparison.csv

# A column that is not named here holds numbers. A type is never inferred from a cell: `NA` can be a feature.
TEXT_COLUMNS = frozenset(
    {"dataset", "selector", "classifier", "metric", "feature", "label", "name", "parameter", "kind"}
    | {"perturbation", "measure", "test", "other", "note", "choice", "noise", "item", "verdict", "stand_ins"}
    | {"class_name", "direction", "from_value", "to_value", "category", "partner"}
)

_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"
# Text that a spreadsheet would evaluate, after any apostrophes, so that escaping is always reversible.
_FORMULA = rf"(?='*(?:[=@\t\r]|(?!{_NUMBER} *$)[+-].))"
# A sign and one word, such as +ve, has no operator or function call. It is left as it is, unless it is a cell
# reference. Earlier releases escaped it, so `unescape_formula` still accepts that.
_SIGNED_WORD = r"[+-](?![A-Za-z]{1,3}\d+\Z)\w+\Z"
_UNESCAPED_FORMULA = re.compile(f"^(?!{_SIGNED_WORD}){_FORMULA}")
_ESCAPED_FORMULA = re.compile(f"^'{_FORMULA}")

log = logging.getLogger("fuzzysel")


def escape_formula(cell: object) -> object:
    """Prefix an apostrophe if `cell` is text that a spreadsheet would evaluate as a formula."""
    return _UNESCAPED_FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`."""
    return _ESCAPED_FORMULA.sub("", cell)


def to_csv(table: pd.DataFrame) -> bytes:
    """Serialize `table` as UTF-8 CSV, with `escape_formula` applied to its header and its text cells."""
    escaped_table = table.copy(deep=False)
    for index, cells in _find_formula_cells(table).items():
        replacements = {cell: escape_formula(cell) for cell in cells}
        escaped_table.isetitem(index, table.iloc[:, index].astype(object).replace(replacements).to_numpy())
    escaped_table.columns = pd.Index([escape_formula(name) for name in table.columns])
    return escaped_table.to_csv(index=False, lineterminator="\n").encode()


def warn_of_escaped_cells(tables: Iterable[pd.DataFrame]) -> None:
    """Log a warning that names the headers and cells of `tables` that `to_csv` escapes, if there are any."""
    formulas = []
    for table in tables:
        formulas += [name for name in table.columns if escape_formula(name) != name]
        for cells in _find_formula_cells(table).values():
            formulas += cells
    if formulas:
        log.warning(
            "The CSV output has an apostrophe before %s, which a spreadsheet would otherwise run as a formula.",
            format_list(list(dict.fromkeys(formulas))),
        )


def _find_formula_cells(table: pd.DataFrame) -> dict[int, list[str]]:
    """Map the index of each column that has cells to escape to the distinct ones."""
    cells_by_column = {}
    for index, dtype in enumerate(table.dtypes):
        if pd.api.types.is_numeric_dtype(dtype):
            continue
        cells = [cell for cell in table.iloc[:, index].dropna().unique() if escape_formula(cell) != cell]
        if cells:
            cells_by_column[index] = cells
    return cells_by_column


def get_table_schema(name: str, task: Task) -> list[str]:
    """Return the columns of the result table `name` in a run of `task`."""
    schemas = TABLE_SCHEMAS | REGRESSION_TABLE_SCHEMAS if task == "regression" else TABLE_SCHEMAS
    return schemas[name]


def apply_schema(
    name: str, table: pd.DataFrame | Mapping[str, Any], task: Task = "classification"
) -> pd.DataFrame:
    """Convert `table` to the columns and dtypes of a result table.

    Parameters
    ----------
    name : str
        A key of `TABLE_SCHEMAS`.
    table : DataFrame or mapping of str to array-like
        Columns outside the schema are dropped, and absent ones are filled with missing values.
    task : {"classification", "regression"}, default="classification"
        It matters only for the tables in `REGRESSION_TABLE_SCHEMAS`.

    Returns
    -------
    table : DataFrame
        Missing text is "", and a missing number is NaN. `size` holds integers, or `curve`, `own` and `auto`.
    """
    arrays = {str(column): getattr(values, "array", values) for column, values in table.items()}
    n_rows = max(map(len, arrays.values()), default=0)
    missing_values = np.full(n_rows, np.nan)
    columns = {column: arrays.get(column, missing_values) for column in get_table_schema(name, task)}
    for column in _get_text_columns(name, task):
        columns[column] = pd.array(columns[column], dtype="string").fillna("").astype("str")
    if "size" in columns and not pd.api.types.is_integer_dtype(columns["size"].dtype):
        codes, cells = pd.factorize(np.asarray(columns["size"]), use_na_sentinel=False)
        sizes = ["" if pd.isna(cell) else SubsetSize.from_cell(cell).value for cell in cells]
        columns["size"] = pd.Series(sizes, dtype=object).infer_objects().array.take(codes)
    return pd.DataFrame(columns)


def rename_model_column(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return `table` with `name` for its column of models, which `TABLE_SCHEMAS` calls `classifier`."""
    new_names = {kind: name for kind in MODEL_KINDS.values() if kind != name and kind in table}
    return table.rename(columns=new_names) if new_names else table


def read_table(
    path: Path, optional_columns: Iterable[str] = (), task: Task = "classification"
) -> pd.DataFrame:
    """Read a stored result table, in the form that `apply_schema` returns.

    Parameters
    ----------
    path : Path
        A CSV file named after its table. A spreadsheet may have saved it with semicolons and decimal commas.
    optional_columns : iterable of str, default=()
        The columns to fill with missing values if the file lacks them.
    task : {"classification", "regression"}, default="classification"
        As for `apply_schema`.

    Returns
    -------
    table : DataFrame
    """
    try:
        table = _parse_table(path, optional_columns, task)
    except ValueError as error:
        raise InputError(
            f"{path} is not a result table in UTF-8 CSV: {error}; run again to restore it"
        ) from error
    table = apply_schema(path.stem, table.dropna(how="all"), task)
    for column in _get_text_columns(path.stem, task):
        # `replace` makes a pass over the column for each key, so it gets only the cells that change.
        escaped_cells = filter(_ESCAPED_FORMULA.match, table[column].unique())
        table[column] = table[column].replace({cell: unescape_formula(cell) for cell in escaped_cells})
    return table


def _parse_table(path: Path, optional_columns: Iterable[str], task: Task) -> pd.DataFrame:
    """Parse the CSV file at `path`. Raise ValueError if it does not match its table's schema."""
    with path.open(encoding="utf-8-sig") as file:
        header = file.readline()
    separator = max(",;\t", key=header.count)
    text_dtypes = dict.fromkeys([*_get_text_columns(path.stem, task), *MODEL_KINDS.values(), "size"], "str")
    table = pd.read_csv(path, sep=separator, dtype=text_dtypes, keep_default_na=False, na_values=[""])
    table = rename_model_column(table, "classifier")
    table = table.assign(**{column: np.nan for column in optional_columns if column not in table})
    schema = get_table_schema(path.stem, task)
    if missing_columns := [column for column in schema if column not in table]:
        raise ValueError(f"it lacks the column {missing_columns[0]!r}")
    for column in schema:
        if column not in text_dtypes and pd.api.types.infer_dtype(table[column]) == "string":
            table[column] = pd.to_numeric(table[column].str.replace(",", "."))
    return table


def _get_text_columns(table_name: str, task: Task) -> list[str]:
    text_columns = TEXT_COLUMNS | {"value"} if table_name == "components" else TEXT_COLUMNS
    return [column for column in get_table_schema(table_name, task) if column in text_columns]
