"""The number of features that a selector is asked to keep."""

import re
from dataclasses import dataclass
from math import ceil
from typing import Self

from fuzzysel.core.errors import InputError
from fuzzysel.core.ranking import compute_half_size

_KEYWORDS = ("curve", "half", "half-up", "truth", "own", "auto")
_PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?)%")


@dataclass(frozen=True)
class SubsetSize:
    """A subset size: a count, a percentage of the features, or a keyword.

    Attributes
    ----------
    value : int or str
        The size as configs and result tables store it, such as ``10``, ``"25%"`` or ``"curve"``.

    Examples
    --------
    >>> SubsetSize.parse("25%").compute_count(n_features=30, n_informative=0)
    8
    >>> SubsetSize.parse("10").count
    10
    """

    value: int | str

    @classmethod
    def parse(cls, value: object) -> Self:
        """Validate a size from a config, a keyword argument or the command line.

        Parameters
        ----------
        value : int or str
            A positive integer, a percentage in (0, 100], or a keyword.

        Returns
        -------
        size : SubsetSize

        Raises
        ------
        InputError
            If `value` is none of these.
        """
        text = str(value).strip()
        if text.isdecimal() and int(text) > 0:
            return cls(int(text))
        size = cls(text)
        is_valid_percentage = size.percentage is not None and 0 < size.percentage <= 100
        if text in _KEYWORDS or is_valid_percentage:
            return size
        raise InputError(
            f"{text!r} is not a valid subset size; expected a positive integer, a percentage such as 25%,"
            f" or one of {', '.join(_KEYWORDS)}"
        )

    @classmethod
    def from_cell(cls, cell: object) -> Self:
        """Convert a cell of a result table's `size` column, without validating it.

        Parameters
        ----------
        cell : int, float or str
            A count may have become ``3.0`` or ``"3"``. The cell is empty where no single size applies.

        Returns
        -------
        size : SubsetSize
        """
        text = str(cell).removesuffix(".0")
        return cls(int(text) if text.isdecimal() else text)

    def __str__(self) -> str:
        return str(self.value)

    @property
    def count(self) -> int | None:
        """The number of features, or None if the size is a percentage or a keyword."""
        return self.value if isinstance(self.value, int) else None

    @property
    def percentage(self) -> float | None:
        """The percentage of the features, or None if the size is a count or a keyword."""
        match = _PERCENTAGE.fullmatch(str(self))
        return float(match[1]) if match else None

    @property
    def is_fixed(self) -> bool:
        """Whether the dataset alone determines one count, before any selector is fitted."""
        return self not in (CURVE, OWN, AUTO)

    def compute_count(self, n_features: int, n_informative: int) -> int:
        """Compute the number of features that a fixed size keeps.

        Parameters
        ----------
        n_features : int
            Number of features in the dataset.
        n_informative : int
            Number of features that are known to be informative, for the size `truth`.

        Returns
        -------
        count : int
            A percentage is rounded half up, to at least 1. A count is not clipped to `n_features`.
        """
        if self.count is not None:
            return self.count
        if self.percentage is not None:
            return max(1, int(n_features * self.percentage / 100 + 0.5))
        counts = {HALF: compute_half_size(n_features), HALF_UP: ceil(n_features / 2), TRUTH: n_informative}
        return counts[self]


HALF = SubsetSize("half")
HALF_UP = SubsetSize("half-up")
TRUTH = SubsetSize("truth")
CURVE = SubsetSize("curve")  # the score is a mean over several sizes
OWN = SubsetSize("own")  # the selector's stopping rule decides
AUTO = SubsetSize("auto")  # inner cross-validation decides
