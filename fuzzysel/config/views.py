"""One entry of a config's `views:` list: a filter with a pivot or a plot, over a result table."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator
lazy from matplotlib.mathtext import MathTextParser

from fuzzysel.core.config_model import ConfigModel, OneOrMany
from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.tables import TABLE_SCHEMAS, TEXT_COLUMNS

# The columns that hold a component's label, with the kind of that component.
COMPONENT_COLUMNS = {"selector": "selector", "other": "selector", "classifier": "classifier"}

# A view without `values` shows the first of these that its table has.
_DEFAULT_VALUE_COLUMNS = (
    "mean",
    "value",
    "p_value",
    "mean_rank",
    "seconds",
    "score",
    "choice",
    "feature",
    "true_positive_rate",
    "observed",
)
_COMPARISON_VALUE_COLUMNS = ("published", "reproduced", "leak_free")
_SIZE_COLUMNS = ("n_features", "size", "reached")
_PLOT_KEYS = {"x", "panels", "limits", "rescale"}
# By kind of view, the keys that it accepts among those that not every kind does.
_KIND_SPECIFIC_KEYS = {
    "table": {"rows", "columns", "lead", "bold", "marks", "average"},
    "line": _PLOT_KEYS | {"series", "log_x"},
    "bar": _PLOT_KEYS | {"series"},
    "box": _PLOT_KEYS | {"series"},
    "heatmap": _PLOT_KEYS | {"y"},
    "surface": _PLOT_KEYS | {"y"},
}
_REQUIRED_KEYS = {
    "table": ["rows"],
    "line": ["x"],
    "bar": ["x"],
    "box": ["x"],
    "heatmap": ["x", "y"],
    "surface": ["x", "y"],
}
# The keys of a view, or of a mapping in it, whose values name columns.
_KEYS_WITH_COLUMNS = frozenset(
    {"rows", "columns", "bold", "x", "y", "series", "panels", "values", "lead", "column"}
    | {"where", "exclude", "order", "labels", "best", "per"}
)
_FORMULA = re.compile(r"\$[^$]+\$")

Scalar = bool | int | float | str
NumberFormat = Literal["auto", "number", "percent", "error", "p-value", "milliseconds"]
Aggregate = Literal["mean", "median", "min", "max", "sum", "count"]
Digits = Annotated[int, Field(ge=0, le=12)]


def find_formulas(texts: Iterable[str]) -> frozenset[str]:
    """Find each `$...$` in `texts`."""
    return frozenset(formula for text in texts for formula in _FORMULA.findall(text))


def check_formulas(formulas: Iterable[str]) -> None:
    """Raise InputError if matplotlib cannot typeset one of `formulas`."""
    for formula in sorted(formulas):
        try:
            MathTextParser("path").parse(formula)
        except ValueError as error:
            last_line = str(error).strip().rpartition("\n")[2]  # "ParseException: CAUSE, found ..."
            cause = last_line.partition(": ")[2].partition(", found")[0]
            raise InputError(f"cannot set {formula} as mathematics: {cause}") from None


class Range(ConfigModel):
    """The closed interval from `min` to `max`."""

    min: float | None = None
    max: float | None = None


class ValueColumn(ConfigModel):
    """A column whose values are shown. An unset field takes its view's value.

    Attributes
    ----------
    column
        The column.
    label
        Its heading.
    spread
        A column that gives a ± in a table, a band around up to three lines, and otherwise whiskers, wherever nothing
        was aggregated. A pooled score's `std` is never shown: use `margin`.
    format
        As for the view.
    digits
        As for the view.
    aggregate
        As for the view.
    """

    column: str
    label: str = ""
    spread: str = ""
    format: NumberFormat | None = None
    digits: Digits | None = None
    aggregate: Aggregate | None = None


class BestSelectorFilter(ConfigModel):
    """Keeps the selector with the best mean, for each dataset and each value of `per`.

    Attributes
    ----------
    per
        Settings of the selector or the classifier, such as `selector.name`. With `classifier`, each one gets its own
        best.
    classifier
        Whose scores decide. By default, the first.
    metric
        Which metric decides. By default, the first.
    size
        On `curves`, whether to keep only the best size too, which a table then shows.
    """

    per: OneOrMany[str] = []
    classifier: str = ""
    metric: str = ""
    # Omitted from a dump if it is false, so that the digests of stored views stay valid.
    size: bool = Field(default=False, exclude_if=operator.not_)

    @property
    def is_per_classifier(self) -> bool:
        """Whether each classifier's own scores decide, and not those of one classifier."""
        return any(column.partition(".")[0] == "classifier" for column in self.per)


def _expand_column_name(value: object) -> object:
    return {"column": value} if isinstance(value, str) else value


ValueColumns = OneOrMany[Annotated[ValueColumn, BeforeValidator(_expand_column_name)]]
RowFilter = dict[str, Range | OneOrMany[Scalar]]


def _rename_model_column(value: Any, old: str, new: str) -> Any:
    """Replace the column `old` and its parameters by `new` in `value`: a name, or the items or keys of a collection."""
    if isinstance(value, str):
        column, separator, param_name = value.partition(".")
        return new + separator + param_name if column == old else value
    if isinstance(value, list | tuple):
        return [_rename_model_column(item, old, new) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        _rename_model_column(key, old, new): _rename_model_column(item, old, new)
        if key in _KEYS_WITH_COLUMNS
        else item
        for key, item in value.items()
    }


class View(ConfigModel):
    """A user-defined table or figure.

    The column `regressor` is held as `classifier`, which is its name in `TABLE_SCHEMAS`.

    Attributes
    ----------
    name
        The name of its files: letters, digits, `.`, `_` and `-`.
    title
        The caption. By default, the name.
    kind
        `table`, `line`, `bar`, `box`, `heatmap` or `surface`. A box is drawn over the datasets if several are left,
        and otherwise over the rows.
    table
        Any result table, without `.csv`.
    run
        `leak-free`, `as-published` or `both`.
    where
        For each column a value, a list (which also sets the order) or `{min: 1, max: 10}`.
    exclude
        The same, for rows to drop. One match is enough.
    best
        Keeps the best selector of each dataset. The choice sees test rows, and a note says so.
    values
        The columns to show, each a name or a mapping. By default the table's main one, or all three values of
        `comparison`.
    aggregate
        `mean`, `median`, `min`, `max`, `sum` or `count`. Text is joined with commas.
    format
        `number`, `percent`, `error` (100 less the percent), `p-value`, `milliseconds` or `auto`. `percent` and
        `error` leave counts, p-values and subset indexes as they are.
    digits
        Decimal places. By default 1 for a percentage, and otherwise 3.
    labels
        What to call any column, value or key: `{ffs-rrd: FFS-RRD, selector.alpha: α}`.
    math
        Whether each `$...$` in the title and labels is set as mathematics, in the part of TeX that matplotlib reads.
    order
        For each column, the keys to put first. By default the config's order, and numbers ascend.
    rows
        Tables, required: the columns whose keys run down.
    columns
        Tables: the columns whose keys run across.
    lead
        Tables: values shown once in each row, before the others, such as `n_features`.
    bold
        Tables: the columns along which the best is found. Where all the numbers are subset sizes, that is the
        smallest.
    marks
        Tables: whether to add † and ‡ to the means of `summary` or `noise`.
    average
        Tables: whether to add a last row that aggregates over the rows.
    x
        Plots, required: the columns along the bottom.
    y
        Required for a heat map's rows, and a surface's depth.
    series
        A line, bar or box for each key. The selector, or else the first column, sets the colour.
    panels
        Plots: a panel for each key.
    limits
        Plots: `[low, high]` of the values' scale.
    log_x
        Lines: whether `x` has a log scale.
    rescale
        Plots: whether each series is stretched to run from 0 to 1.
    """

    name: str
    title: str = ""
    kind: Literal["table", "line", "bar", "box", "heatmap", "surface"] = "table"

    table: str = "summary"
    run: Literal["leak-free", "as-published", "both"] = "leak-free"
    where: RowFilter = {}
    exclude: RowFilter = {}
    best: BestSelectorFilter | None = None

    values: ValueColumns = []
    aggregate: Aggregate = "mean"
    format: NumberFormat = "auto"
    digits: Digits | None = None
    labels: dict[str, str] = {}
    math: bool = False
    order: dict[str, OneOrMany[Scalar]] = {}

    rows: OneOrMany[str] = []
    columns: OneOrMany[str] = []
    lead: ValueColumns = []
    bold: OneOrMany[str] = []
    marks: bool = False
    average: bool = False

    x: OneOrMany[str] = []
    y: OneOrMany[str] = []
    series: OneOrMany[str] = []
    panels: OneOrMany[str] = []
    limits: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    log_x: bool = False
    rescale: bool = False

    @property
    def value_columns(self) -> list[ValueColumn]:
        """The columns to show: `values` or the table's default ones, and in a table the size that `best` chose."""
        values = self.values or self._default_value_columns
        has_best_size = self.kind == "table" and self.best is not None and self.best.size
        if has_best_size and not any(value.column in _SIZE_COLUMNS for value in values):
            return [*values, ValueColumn(column="n_features", label="best size")]
        return values

    @property
    def shows_only_sizes(self) -> bool:
        """Whether every numeric value is a subset size, so that the smallest is the best."""
        for value in self.value_columns:
            is_count = (value.aggregate or self.aggregate) == "count"
            if is_count and value.column != "feature":
                return False
            if value.column not in TEXT_COLUMNS and value.column not in _SIZE_COLUMNS:
                return False
        return True

    @property
    def _default_value_columns(self) -> list[ValueColumn]:
        if self.table == "comparison":
            return [ValueColumn(column=column) for column in _COMPARISON_VALUE_COLUMNS]
        default_column = next(
            column for column in _DEFAULT_VALUE_COLUMNS if column in TABLE_SCHEMAS[self.table]
        )
        return [ValueColumn(column=default_column)]

    @property
    def key_columns(self) -> list[str]:
        """The columns that identify a cell or a point. All others are aggregated over."""
        return [*self.rows, *self.columns, *self.panels, *self.series, *self.x, *self.y]

    @property
    def referenced_columns(self) -> list[str]:
        """The distinct columns that the view names, including parameters such as `selector.alpha`."""
        columns = [*self.key_columns, *self.where, *self.exclude, *self.order]
        for value in (*self.value_columns, *self.lead):
            columns.extend(filter(None, [value.column, value.spread]))
        if self.best:
            columns.extend(self.best.per)
        return list(dict.fromkeys(columns))

    @property
    def formulas(self) -> frozenset[str]:
        """Each `$...$` in the title and the labels, if they are marked as mathematics."""
        texts = [self.title, *self.labels.values(), *(value.label for value in (*self.values, *self.lead))]
        return find_formulas(texts if self.math else ())

    def to_config(self, model_column: str) -> dict[str, Any]:
        """Return the view's entry in a stored config whose tables have `model_column`."""
        entry = self.model_dump(mode="json", exclude_defaults=True)
        return dict(_rename_model_column(entry, "classifier", model_column))

    @model_validator(mode="wrap")
    @classmethod
    def _accept_regressor_column(cls, value: object, handler: Callable[[object], Self]) -> Self:
        return handler(_rename_model_column(value, "regressor", "classifier"))

    @field_validator("name")
    @classmethod
    def _validate_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}", name):
            raise InputError(
                f"{name!r} cannot name a view's files: use up to 80 letters, digits, '.', '_' and '-', "
                "starting with a letter or digit, and put the rest in `title`"
            )
        return name

    @field_validator("table")
    @classmethod
    def _validate_table(cls, table: str) -> str:
        if table not in TABLE_SCHEMAS:
            raise make_unknown_name_error("table", table, TABLE_SCHEMAS)
        return table

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        try:
            self._check_kind()
            self._check_best()
            self._check_columns()
            self._check_roles()
            check_formulas(self.formulas)
        except InputError as error:
            raise InputError(f"view {self.name!r}: {error}") from None
        return self

    def _check_kind(self) -> None:
        """Check that the view has the keys that its `kind` requires, and none that does not apply to it."""
        unsupported_keys = set().union(*_KIND_SPECIFIC_KEYS.values()) - _KIND_SPECIFIC_KEYS[self.kind]
        for key in sorted(unsupported_keys):
            if getattr(self, key):
                kinds = " or ".join(kind for kind, keys in _KIND_SPECIFIC_KEYS.items() if key in keys)
                raise InputError(f"`{key}` is for kind {kinds}, not {self.kind}")
        for key in _REQUIRED_KEYS[self.kind]:
            if not getattr(self, key):
                raise InputError(f"a {self.kind} needs `{key}`")
        if self.kind == "surface" and len(self.x + self.y) > 2:
            raise InputError("a surface takes one column for `x`, and one for `y`")
        if self.limits and not float("-inf") < self.limits[0] < self.limits[1] < float("inf"):
            raise InputError(f"`limits` takes the lower number, then the higher, not {self.limits}")
        if self.marks and self.table not in ("summary", "noise"):
            raise InputError(f"`marks` is for the summary and noise tables, not {self.table}")

    def _check_best(self) -> None:
        """Check that the keys of `best` suit each other and the table."""
        best = self.best
        if best is None:
            return
        if not {"dataset", "selector"} <= set(TABLE_SCHEMAS[self.table]):
            raise InputError(f"`best` needs a table with datasets and selectors, not {self.table}")
        if any(column.partition(".")[0] not in ("selector", "classifier") for column in best.per):
            raise InputError(
                f"`per` takes settings of the selector or the classifier, such as selector.name, not {best.per}"
            )
        if best.is_per_classifier and best.classifier:
            raise InputError(
                f"`per` is {best.per}, so `best` cannot also have classifier={best.classifier!r}"
            )
        if best.size and self.table != "curves":
            raise InputError(f"`size` in `best` needs `table: curves`, not {self.table}")

    def _check_columns(self) -> None:
        """Check that each referenced column is stored in the table, derived from it, or a component's parameter."""
        schema = TABLE_SCHEMAS[self.table]
        valid_columns = [*schema, "run", "quantity"]
        if {"dataset", "selector", "size"}.issubset(schema):
            valid_columns += ["removed", "within", "reached"]
        if {"dataset", "feature"}.issubset(schema):
            valid_columns.append("truth")
        if self.table == "summary":
            valid_columns.append("margin")
        for column in self.referenced_columns:
            component_column, _, param_name = column.partition(".")
            is_param = (
                bool(param_name) and component_column in COMPONENT_COLUMNS and component_column in schema
            )
            if column not in valid_columns and not is_param:
                raise make_unknown_name_error(f"column of {self.table}", column, valid_columns)

    def _check_roles(self) -> None:
        """Check that each column suits its role as a key, a filter or a value."""
        values = [*self.value_columns, *self.lead]
        if "quantity" in [*self.where, *self.exclude, *(value.column for value in values)]:
            raise InputError("`quantity` only places the `values`: it cannot be a value or a filter")
        for column in self.key_columns:
            if self.key_columns.count(column) > 1:
                raise InputError(f"{column!r} is placed twice")
        for column in self.bold:
            if column not in self.key_columns:
                raise InputError(
                    f"`bold` compares along {column!r}, which is in neither `rows` nor `columns`"
                )
        headings = {value.label or value.column for value in self.value_columns}
        if len(headings) < len(self.value_columns):
            raise InputError("two values have the same heading: give one a `label`")
        for value in values:
            is_count = (value.aggregate or self.aggregate) == "count"
            if self.kind != "table" and value.column in TEXT_COLUMNS and not is_count:
                raise InputError(f"{value.column!r} holds text, which a plot can only count")
            if value.spread in TEXT_COLUMNS:
                raise InputError(f"{value.spread!r} holds text, so it cannot be a spread")
