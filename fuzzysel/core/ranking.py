"""The result type of every selector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray
from fuzzysel.core.notes import Note


@dataclass(frozen=True)
class Ranking:
    """The features that a selector ranked, best first.

    Parameters
    ----------
    order : ndarray of shape (n_ranked,)
        Column indices.
    scores : ndarray of shape (n_ranked,)
        Each feature's score at the step that selected it.
    n_selected : int
        The number of leading features that the selector keeps.
    is_unordered : bool, default=False
        Whether this is a subset without an order, which cannot be truncated to a size.
    selected_candidate : str, default=""
        The label of the candidate that a tuned selector chose.
    note : Note, default=None
        A note for the user.
    cv_curve : tuple of (int, float), default=()
        Each size that a tuned selector evaluated, with its cross-validated score within the training rows.
    global_null_p_value : float, default=None
        The p-value of the test for any signal, if it was run.
    evaluator_label : str, default=""
        The classifier that scored the subsets, if the selector chose it.

    Examples
    --------
    >>> ranking = Ranking.from_features([4, 0, 2])
    >>> ranking.get_subset_size(2), ranking.get_subset_size(10)
    (2, 3)
    """

    order: IntArray
    scores: FloatArray
    n_selected: int
    is_unordered: bool = False
    selected_candidate: str = ""
    note: Note | None = None
    cv_curve: tuple[tuple[int, float], ...] = ()
    global_null_p_value: float | None = None
    evaluator_label: str = ""

    @classmethod
    def from_features(cls, features: Sequence[int]) -> Ranking:
        """Make a ranking that selects all of `features`, with NaN scores."""
        return cls(np.array(features, np.intp), np.full(len(features), np.nan), len(features))

    def get_subset_size(self, size: int) -> int:
        """Return the number of features used when `size` is requested. A shorter reduct is used whole."""
        return len(self.order) if self.is_unordered else min(size, len(self.order))


def find_first_within_tolerance(scores: FloatArray, tolerance: float) -> int:
    """Return the first index at which `scores` is within `tolerance` of its maximum."""
    return int(np.argmax(scores >= scores.max() - tolerance - TIE_TOLERANCE))


def compute_half_size(n_features: int) -> int:
    """Compute the subset size `half`, which is the threshold of Salem et al. (2020)."""
    return n_features // 2 + 1
