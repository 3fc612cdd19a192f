"""The options for reading a user's table."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Literal, Self, TypedDict

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from fuzzysel.core.errors import InputError, make_unknown_name_error
lazy from fuzzysel.core.migration import FORMAT_1_ENCODING

DEFAULT_MISSING_TOKENS = ("?", "NA", "NaN", "nan", "#N/A", "N/A", "n/a", "<NA>", "NULL", "null")
TARGET_NAMES = ("class", "target", "label")

# The values that `time` and `allow` accept besides column names.
ROW_KEYWORD = "row"
ORDER_KEYWORD = "order"
COPIES_KEYWORD = "copies"
ALL_KEYWORD = "all"

_ScalarOrSequence = str | float | Sequence[str | float] | None


class CellKeywords(TypedDict, total=False):
    """The fields of `ReadOptions` that also apply to unlabeled rows."""

    allow: _ScalarOrSequence
    missing: _ScalarOrSequence
    censored: Literal["limit"] | None
    decimal: Literal["point", "comma"] | None
    encoding: str | None
    exact_labels: bool | None
    sheet: str | int | None
    transpose: bool | None


class ReadKeywords(CellKeywords, total=False):
    """The fields of `ReadOptions` as keyword arguments, for a user's type checker."""

    target: str | int | None
    task: Literal["classification", "regression"] | None
    group: str | int | None
    group_pattern: str | None
    time: str | int | None
    drop: _ScalarOrSequence
    drop_class: _ScalarOrSequence
    nominal: _ScalarOrSequence
    truth: _ScalarOrSequence
    labels: str | PathLike[str] | None


class ReadOptions(BaseModel):
    """The options for reading a table, shared by `load_dataset`, configs and the command line.

    Each field's description is its `--help` text, and docs/data.md has the details. A field that is a list also
    accepts a single value.

    Examples
    --------
    >>> options = ReadOptions.from_mapping({"drop": "id", "missing": [-999, "ND"]})
    >>> options.drop, sorted(options.missing_tokens)
    (['id'], ['', '-999', 'ND'])
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    target: str | None = Field(
        default=None, description="The column to predict: a name, a number from 1, or 'last'."
    )
    task: Literal["classification", "regression"] | None = Field(
        default=None, description="Whether the target holds classes or a quantity. By default it is inferred."
    )
    group: str | None = Field(default=None, description="The column that names each row's subject.")
    group_pattern: str | None = Field(
        default=None, description="A regular expression that finds the subject inside each row's identifier."
    )
    time: str | None = Field(
        default=None,
        description="The column that says when each row was observed, or 'row' for the file's order.",
    )
    drop: list[str] = Field(default=[], description="Columns to leave out.")
    drop_class: list[str] = Field(
        default=[], description="A label whose rows to leave out. Repeat it for more."
    )
    nominal: list[str] = Field(default=[], description="Columns whose values are unordered categories.")
    allow: list[str] = Field(
        default=[],
        description="Columns to keep despite a rule; 'order' or 'copies' for independent rows; or 'all'.",
    )
    truth: list[str] = Field(default=[], description="The columns that are known to matter, for `recovery`.")
    missing: list[str] | None = Field(
        default=None, description="The cells that mean 'no value', in place of ?, NA, NaN, #N/A and the like."
    )
    censored: Literal["limit"] | None = Field(default=None, description="'limit' reads <0.5 and >0.5 as 0.5.")
    decimal: Literal["point", "comma"] | None = Field(
        default=None, description="The decimal mark, where the file leaves it open, as in 1,234."
    )
    encoding: str | None = Field(
        default=None, description="The encoding of text files that are not UTF-8, such as cp1252 or gbk."
    )
    exact_labels: bool = Field(
        default=False, description="Keep apart labels that differ only in letter case."
    )
    sheet: str | None = Field(
        default=None, description="A workbook's sheet or an R file's table, by name or number."
    )
    transpose: bool = Field(
        default=False, description="The file has features in rows and samples in columns."
    )
    labels: str | None = Field(default=None, description="A second file of labels, by sample name or by row.")

    @field_validator("drop", "nominal", "allow", "truth", "missing", mode="before")
    @classmethod
    def _wrap_scalar(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("drop_class", mode="before")
    @classmethod
    def _convert_labels(cls, value: object) -> object:
        labels = [value] if isinstance(value, str | int | float) else value
        if not isinstance(labels, list | tuple):
            return labels
        return [str(label) if isinstance(label, bool) else label for label in labels]

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str | None) -> str | None:
        if name is not None and name != FORMAT_1_ENCODING:
            try:
                "a".encode(name)
            except LookupError, ValueError:
                raise InputError(
                    f"{name!r} is not a text encoding; expected a name such as cp1252 or gbk"
                ) from None
        return name

    @field_validator("labels", mode="before")
    @classmethod
    def _convert_path(cls, value: object) -> object:
        return fspath(value) if isinstance(value, PathLike) else value

    @classmethod
    def from_mapping(cls, options: Mapping[str, object]) -> Self:
        """Validate keyword arguments, where None means the default. Raise InputError for an invalid one."""
        for key in options:
            if key not in cls.model_fields:
                raise make_unknown_name_error("option", key, cls.model_fields)
        try:
            return cls.model_validate({key: value for key, value in options.items() if value is not None})
        except ValidationError as error:
            first_error = error.errors()[0]
            cause = first_error["msg"].removeprefix("Value error, ")
            raise InputError(f"option {first_error['loc'][0]}: {cause}") from None

    def allows_keyword(self, keyword: str) -> bool:
        """Return whether `allow` contains `keyword`, such as "order", in any letter case."""
        return any(name.strip().casefold() == keyword for name in self.allow)

    @property
    def uses_format_1_rules(self) -> bool:
        """Whether these options were upgraded from format 1, so that the rules added since then do not apply."""
        return self.encoding == FORMAT_1_ENCODING

    @property
    def missing_tokens(self) -> frozenset[str]:
        """The cell texts that mean a missing value. They always include the empty string."""
        tokens = DEFAULT_MISSING_TOKENS if self.missing is None else self.missing
        return frozenset({"", *(token.strip() for token in tokens)})
