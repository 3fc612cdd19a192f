"""Notes for the user, as records of a code and parameters, and the catalog of their message templates.

The catalog is here, and not in `fuzzysel.reports`, because layers that cannot import the reports need the sentences:
`Dataset.notes` shows them, the logger and `warnings` emit them, and run.json stores them.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from string import Formatter
from typing import Any, NoReturn, Self, TypedDict

import numpy as np

from fuzzysel.core.formatting import format_count, format_list, truncate_text

# Codes and parameter names are stored in run.json, so only the wording may change.
# `_NoteFormatter` explains the format specifications.
CATALOG = frozendict(
    # The text of a dataset built by hand
    custom="{text}",
    # Fetching
    dataset_downloaded="Downloaded {dataset} ({credit}; {licence}) to {path}.",
    catalog_mismatch="{path} differs from the catalog's {dataset}: {cause}. Results may differ too.",
    catalog_leak_excluded=(
        "Excluded {column!r}, which is {content}, and so leaks the class; --allow {column} keeps it."
    ),
    # Reading a file
    windows_encoding="Decoded the text as Windows-1252.",
    decimal_comma="Read commas as decimal marks.",
    no_header="Found no header: the columns are named 1 to {n_columns}.",
    title_rows_skipped="Skipped {n_skipped:count {unit}} above the table.",
    summary_row_excluded="Excluded the summary row: {text:quoted} in {unit} {number}.",
    sheets_ignored="Read the sheet {sheet!r}, not {ignored_sheets:list}; --sheet chooses another.",
    weights_ignored="Ignored the weights of {n_rows:count row}: every row counts once.",
    columns_renamed="Renamed columns with duplicate names to {columns:list}.",
    annotation_columns_skipped="Skipped the columns {columns:list}, which hold no numbers and so are not samples.",
    partial_value_labels=(
        "Kept the codes of {column!r}, since only some have labels ({labels:labels});"
        " --missing marks codes as missing values, and --nominal treats them as categories."
    ),
    # Labels
    unlabeled_rows_excluded="Excluded {n_rows:count row} with a missing label in {column!r}.",
    unlabeled_samples_excluded="Excluded {n_samples:count sample} without a label: {samples:list 50}.",
    spellings_merged=(
        "In {column!r}, merged these spellings into one {kind}: {spellings:lists}"
        " (--exact-labels makes them case-sensitive)."
    ),
    spellings_kept_apart=(
        "In {column!r}, kept these short codes as separate classes: {spellings:lists}. Correct the file if they are"
        " spellings of one class."
    ),
    classes_excluded=(
        "Excluded {n_rows:count row} with the label {labels:list} in {column!r}, as --drop-class specifies."
    ),
    labels_matched_by_row="Matched the labels by row, since the first column, {column!r}, does not name samples.",
    continuous_target=(
        "The target {column!r} is continuous, since {reason}; --task classification treats each value as a class."
    ),
    extreme_target_value=(
        "The target {column!r} has the extreme value {cell}, which alone is {n_percent}% of its variance and so"
        " weighs heavily in R² and RMSE. If it is an error, correct it or give it to --missing."
    ),
    positive_class="The positive class is {label!r}; --positive names another.",
    # Columns and rows
    columns_excluded="Excluded {columns:list} ({kind:column_kind}); --allow keeps a column.",
    excluded_identifier_predicts=(
        "The excluded identifier {column:quoted} predicts the target, as in a file sorted by the target; give it to"
        " --allow if it is a measurement."
    ),
    non_finite_as_missing="In {column!r}, read {n_cells:count cell} without a finite number as missing values.",
    blank_as_category="Read a blank as a category of its own in {columns:list}, as for a checkbox.",
    dropped_column_groups=(
        "The dropped column {column!r} identifies subjects, so each subject's rows stay on one side of every split;"
        " give it to --allow too if the rows are independent."
    ),
    clustered_rows=(
        "Found {n_rows:count row} in {n_clusters:count tight cluster}, as repeated measurements or jittered copies"
        " form. Each cluster stays on one side of every split; --allow copies treats its rows as independent."
    ),
    duplicate_rows=(
        "Found {n_rows:count duplicate row}, more than expected by chance. Duplicates stay on one side of every"
        " split; --allow copies treats them as independent."
    ),
    duplicate_rows_merge_groups=(
        "Found {n_rows:count duplicate row}, more than expected by chance. Duplicates stay on one side of every"
        " split, which merges {n_groups:,} groups into {n_merged_groups:,}; --allow copies treats them as independent."
    ),
    column_pair_leak=(
        "The columns {first_column:quoted} and {second_column:quoted} together determine the class. That is usually"
        " target leakage: if the class was derived from them, --drop them."
    ),
    # Missing values
    missing_values_imputed=(
        "Found {n_missing:count missing value} in {columns:list}, to be imputed from the training rows."
    ),
    missing_values_as_category=(
        "Found {n_missing:count missing value} in {columns:list}, kept as a category of their own."
    ),
    incomplete_rows_excluded="Excluded {n_rows:count row} with missing values, as `gaps: drop` specifies.",
    # Robust preparation
    outliers_clipped=(
        "A few outliers set the range of {columns:list}, so they are clipped to just beyond the other values;"
        " if they are codes for missing values, give them to --missing."
    ),
    heavy_tails_transformed=(
        "The distribution of {columns:list} is very heavy-tailed, so the values are replaced by their normal scores."
    ),
    informative_missing_values=(
        "The missing values in {columns:list} are informative about the target, so they are imputed with a value"
        " that keeps them distinct."
    ),
    rare_classes=(
        "Too few rows have the label {labels:list} to train and to test on it. Such rows ({n_rows:count row}) count"
        " as errors in accuracy, and are excluded from means over the classes; correct any that are mistyped."
    ),
    robust_preparation="To use such values and labels unchanged, give --no-robust.",
    # Defaults that depend on the data or on the selectors
    fewer_splits="The dataset is large, so validation defaults to {options:options}; give more for more splits.",
    training_rows_subsampled=(
        "The run time of {components:list} is quadratic in rows, so a random subsample of {max_rows:,} training rows"
        " is used. --all-rows disables subsampling."
    ),
    categories_target_encoded=(
        "There are more than {max_categories} categories in {columns:list}, so each is target-encoded from the"
        " target values that it has in other training rows."
    ),
    compared_at_half=(
        "{mask_selector} gives a subset of fixed size, so it has no mean over sizes. The other selectors are"
        " therefore scored at one size too, as with --features half."
    ),
    dominant_columns="Repeating the selection without the dominant {columns:list}, for comparison.",
    rows_never_tested=(
        "The protocol never tests {n_rows:count row} in the period that it evaluates. With groups that span its"
        " blocks, each block tests only some groups, so that the others can train."
    ),
    # Rankings
    search_capped="The search stopped at its cap of {max_features} features, not by its stopping rule.",
    empty_reduct_first_kept="The reduct is empty, since no single feature has any dependency; the first is kept.",
    empty_reduct_as_fwrfs=(
        "The reduct is empty, since no single feature has any dependency; the ranking is that of fwrfs."
    ),
    cardinality_bias=(
        "{column!r} has {n_categories:,} categories, and is selected by {selectors:list}. Criteria such as mutual"
        " information are biased towards a column with many categories, even a random one, and that bias explains"
        " most of this column's information about the target. Merge its rare categories, or --drop it."
    ),
    # A validation cohort
    cohort_out_of_range=(
        "In the cohort, most values of {columns:list} are outside their range in {dataset}: check the units."
    ),
    cohort_time_unknown=(
        "The cohort's {column!r} is missing or unreadable. The cohort may be no later than {dataset}, so its score"
        " may be higher than on future rows."
    ),
    cohort_not_later=(
        "The cohort has {n_rows:count row} no later in {column!r} than the last of {dataset}, so its score may be"
        " higher than on future rows."
    ),
    # Rows to predict
    no_prediction_interval=(
        "The model has no prediction interval, since it had too few independent held-out rows: `lower` and `upper`"
        " are empty."
    ),
    new_rows_out_of_range="Most values of {columns:list} are outside the training range: check the units.",
    new_rows_outliers=(
        "In {column!r}, found outliers far outside the training range of {low:g} to {high:g}: {values:numbers}"
        " ({n_rows:count row}). The predictions there are extrapolations."
    ),
    unseen_categories=(
        "In {column!r}, no training row has {categories:list} ({n_rows:count row}), so the model matches it to none"
        " of its categories."
    ),
    unseen_missing_values=(
        "In {column!r}, no training row has a missing value ({n_rows:count row}), so the model matches it to none"
        " of its categories."
    ),
)

# Any note may have one of these parameters, which says what it is about.
_PREFIXES = frozendict(selector="{selector}: ", cohort="In {cohort}: ")

_COLUMN_KINDS = frozendict(
    counter="row counter",
    row_id="row identifier",
    subject="identifier that repeats",
    date="dates",
    free_text="free text",
    declared="not a feature, according to the file",
    rare_values="text that seldom repeats",
)
_MAX_LISTS = 5


class NoteRecord(TypedDict):
    """A note as it is stored in JSON."""

    code: str
    params: dict[str, Any]


class Note(str):
    """An immutable record of a message for the user.

    Two notes are equal if their codes and parameters are. A note is also a string, its sentence, so that a user's
    program can print or join `Dataset.notes`. The sentence is for display: never compare or parse it.

    Parameters
    ----------
    code : str
        A key of `CATALOG`.
    **params
        The fields of its sentence: strings, numbers, and sequences or mappings of those.

    Attributes
    ----------
    code : str
    params : frozendict
        With sequences as tuples, and NumPy scalars as Python's.

    Examples
    --------
    >>> note = Note("weights_ignored", n_rows=2)
    >>> print(note)
    Ignored the weights of 2 rows: every row counts once.
    >>> note.to_record()
    {'code': 'weights_ignored', 'params': {'n_rows': 2}}
    """

    code: str
    params: Mapping[str, Any]

    def __new__(cls, code: str, /, **params: object) -> Self:
        frozen_params = _freeze_value(params)
        prefix = "".join(template for name, template in _PREFIXES.items() if name in params)
        sentence = _NoteFormatter().vformat(prefix + CATALOG[code], (), frozen_params)
        note = super().__new__(cls, sentence)
        vars(note).update(code=code, params=frozen_params)
        return note

    @classmethod
    def from_record(cls, record: NoteRecord) -> Self:
        """Return the note that `to_record` turned into `record`."""
        return cls(record["code"], **record["params"])

    def to_record(self) -> NoteRecord:
        """Return the code and the parameters, in the types that JSON is parsed into."""
        return {"code": self.code, "params": _thaw_value(self.params)}

    def with_params(self, **params: object) -> Self:
        """Return a copy with more `params`, such as the `selector` or `cohort` that it is about."""
        return type(self)(self.code, **{**self.params, **params})

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Note):
            return (self.code, self.params) == (other.code, other.params)
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return super().__hash__()  # since a note also equals its sentence

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot set {name!r}: a Note is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"cannot delete {name!r}: a Note is immutable")

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), self.code, **self.params), ()


class _NoteFormatter(Formatter):
    """`str.format` with more format specifications, each a name and an optional argument."""

    def format_field(self, value: Any, format_spec: str) -> str:
        name, _, argument = format_spec.partition(" ")
        match name:
            case "count":  # 2 rows
                return format_count(value, argument)
            case "quoted":  # 'a', truncated if it is long
                return repr(truncate_text(value))
            case "list":  # 'a', 'b' and 3 more
                return format_list(value, int(argument)) if argument else format_list(value)
            case "lists":  # 'a', 'A'; 'b', 'B'
                text = "; ".join(map(format_list, value[:_MAX_LISTS]))
                return f"{text}; ..." if len(value) > _MAX_LISTS else text
            case "numbers":  # '700', '0.5'
                return format_list(f"{number:g}" for number in value)
            case "labels":  # '99 = refused'
                return format_list(f"{code} = {label}" for code, label in value.items())
            case "options":  # --folds 5 and --repeats 1
                return " and ".join(f"--{option} {option_value}" for option, option_value in value.items())
            case "column_kind":
                return _COLUMN_KINDS[value]
        return format(value, format_spec)


def _freeze_value(value: object) -> Any:
    """Convert `value` to immutable types that JSON can hold. Raise TypeError if it has no such form."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return str(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return frozendict({str(key): _freeze_value(item) for key, item in value.items()})
    if isinstance(value, Iterable):
        return tuple(map(_freeze_value, value))
    raise TypeError(f"a note's parameter must be representable in JSON, got {value!r}")


def _thaw_value(value: object) -> Any:
    """Convert the result of `_freeze_value` to lists and dicts."""
    if isinstance(value, Mapping):
        return {key: _thaw_value(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_thaw_value(item) for item in value]
    return value
