"""A labelled table, with the user's column names and labels."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fuzzysel.core.notes import Note
from fuzzysel.core.targets import Task


@dataclass(frozen=True)
class RawColumns:
    """The user's table before any conversion. Columns are built on demand, since a very wide frame is slow.

    Attributes
    ----------
    names : list of str
        The names of all the columns.
    take_columns : callable
        Maps column indices to a DataFrame of those columns.
    """

    names: list[str]
    take_columns: Callable[[Sequence[int]], pd.DataFrame]

    def select_columns(self, column_names: Collection[object]) -> pd.DataFrame:
        """Return the columns in `column_names`, in the table's order. Names that it lacks are ignored."""
        indices = [index for index, name in enumerate(self.names) if name in column_names]
        selected_names = [self.names[index] for index in indices]
        return self.take_columns(indices).set_axis(selected_names, axis=1)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, labels and groups.

    `load_dataset` returns one that has passed the data checks. One that is constructed directly is checked when an
    experiment uses it.

    Parameters
    ----------
    name : str
        The label in result tables: a catalog name, or a file's stem.
    X : DataFrame of shape (n_rows, n_features)
        Uniquely named columns: float64 if numeric, category if categorical. Missing values are NaN.
    y : Series of shape (n_rows,)
        The class labels or the continuous target, with no missing values. Its name is that of the target column.
    groups : Series of shape (n_rows,), default=None
        Rows with equal values stay on one side of every split: those of one subject, and duplicates.
    notes : tuple of Note, default=()
        What was dropped, merged or will be imputed. A plain string becomes a `Note` with the code `custom`.
    n_train_rows : int, default=None
        The number of leading rows that the dataset's authors designated for training, if they did.
    identifiers : tuple of str, default=()
        The names of the columns that identify rows or groups, or give their time.
    raw_columns : RawColumns, default=None
        Every column of the user's table before conversion, for the rows of `X`. None unless requested.
    row_ids : DataFrame, default=None
        The identifiers by which rows of another file can be matched. A row counter is not one.
    time : Series of shape (n_rows,), default=None
        When each row was observed, as numbers or dates, if splits must respect the time order.
    cautions : tuple of Note, default=()
        Warnings that a report shows before any score. Strings are converted as in `notes`.
    subjects : Series of shape (n_rows,), default=None
        The groups as the user specified them, before duplicate rows merged any.
    is_trusted : bool, default=False
        Whether the dataset is from the catalog, whose values are used unchanged.
    truth : tuple of str, default=()
        The names of the features that are known to be informative.
    probes : tuple of str, default=()
        The names of the features that are shuffled copies of others, and so are uninformative.
    validated_fields : tuple, default=()
        The `X`, `y`, `groups`, `time` and `task` objects that passed the checks. Empty if constructed directly.
    row_numbers : ndarray of shape (n_rows,), default=None
        Each row's 1-based number in the source table, from which other rows may have been excluded.
    task : {"classification", "regression"}, default=None
        Whether `y` holds class labels, or finite float64 values of a continuous target. None leaves it to the data
        checks to infer, so a dataset that has passed them always has a task.

    Examples
    --------
    >>> dataset = Dataset("trial", pd.DataFrame({"dose": [0.5, 1.5]}), pd.Series(["no", "yes"], name="cured"))
    >>> dataset.X.shape, dataset.y.name
    ((2, 1), 'cured')
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None = None
    notes: tuple[Note, ...] = ()
    n_train_rows: int | None = None
    identifiers: tuple[str, ...] = ()
    raw_columns: RawColumns | None = field(default=None, repr=False)
    row_ids: pd.DataFrame | None = field(default=None, repr=False)
    time: pd.Series | None = None
    cautions: tuple[Note, ...] = ()
    subjects: pd.Series | None = field(default=None, repr=False)
    is_trusted: bool = False
    truth: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    validated_fields: tuple[object, ...] = field(default=(), repr=False)
    row_numbers: NDArray[np.intp] | None = field(default=None, repr=False)
    task: Task | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", tuple(map(_convert_to_note, self.notes)))
        object.__setattr__(self, "cautions", tuple(map(_convert_to_note, self.cautions)))

    @property
    def raw_frame(self) -> pd.DataFrame | None:
        """All of `raw_columns` as a DataFrame, or None if they were not kept."""
        if self.raw_columns is None:
            return None
        return self.raw_columns.select_columns(set(self.raw_columns.names))


def _convert_to_note(note: object) -> Note:
    return note if isinstance(note, Note) else Note("custom", text=str(note))
