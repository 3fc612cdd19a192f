"""The greedy forward search that the selectors share, and its tie-breaking rule.

A criterion is a generator that yields the score of every feature for the next step. When it resumes, the feature just
selected is `search.picked[-1]`. It ends the search by returning.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray, compile_kernel
from fuzzysel.core.notes import Note

ScoreIterator = Iterator[FloatArray]

TIE_DECIMALS = 12  # rounding scores to this many decimals before `argmax` applies `TIE_TOLERANCE`

# Finite substitutes for non-finite sort keys, so that differences are defined. NaN sorts after infinity.
_NAN_SORT_KEY = 1e308
_INFINITY_SORT_KEY = 1e307
_MAX_TOLERANCE_SCALE = 1e300  # keeps the tolerance of an infinite score finite


class ForwardSearch:
    """The state of a greedy forward search, which `Selector.criterion` receives.

    Parameters
    ----------
    n_features : int
        Number of features to select from.
    max_features : int
        Maximum number of features to select. It is raised to the number of forced features.
    forced_features : sequence of int, default=()
        Indices of the features to select first, whatever their scores.
    minimise : bool, default=False
        Whether lower scores are better.

    Attributes
    ----------
    picked : list of int
        Indices of the selected features, in order of selection.
    scores : list of float
        The score of each of `picked` when it was selected. NaN for a forced feature.
    candidates : ndarray of shape (n_candidates,)
        Indices of the features that are not selected yet, in increasing order.
    note : Note or None
        A note for the user, which a criterion may set.

    Examples
    --------
    >>> import numpy as np
    >>> from fuzzysel.selectors import ForwardSearch
    >>> search = ForwardSearch(n_features=3, max_features=2)
    >>> criterion = iter([np.array([0.1, 0.9, 0.5]), np.array([0.4, 0.0, 0.2])])
    >>> list(search.iter_selections(criterion))
    [1, 0]
    >>> search.scores
    [0.9, 0.4]
    """

    def __init__(
        self, n_features: int, max_features: int, forced_features: Sequence[int] = (), minimise: bool = False
    ) -> None:
        self.n_features = n_features
        self.max_features = min(max(max_features, len(forced_features)), n_features)
        self.forced_features = list(forced_features)
        self.minimise = minimise
        self.picked: list[int] = []
        self.scores: list[float] = []
        self.candidates: IntArray = np.arange(n_features)
        self.note: Note | None = None

    @property
    def has_pending_forced_features(self) -> bool:
        """Whether the next feature to select is a forced one."""
        return len(self.picked) < len(self.forced_features)

    def find_best_candidate(self, scores: FloatArray) -> int:
        """Return the next forced feature, or else the candidate with the best score. The lowest index wins a tie."""
        if self.has_pending_forced_features:
            return self.forced_features[len(self.picked)]
        scores = np.asarray(scores, np.float64)
        if scores.shape != (self.n_features,):
            raise ValueError(
                f"the criterion gave scores of shape {scores.shape} for {self.n_features} features"
            )
        feature = _find_first_best(scores, self.candidates, -1.0 if self.minimise else 1.0)
        if feature < 0:
            raise ValueError("the criterion gave NaN for a feature")
        return feature

    def iter_selections(self, criterion: ScoreIterator) -> Iterator[int]:
        """Select one feature by `criterion` at each iteration, and yield its index."""
        while len(self.picked) < self.max_features:
            scores = next(criterion, None)
            if scores is None:
                return
            feature = self.find_best_candidate(scores)
            self.add_feature(feature, scores[feature])
            yield feature

    def add_feature(self, feature: int, score: float) -> None:
        """Record `feature` as selected with `score`, or with NaN if it is forced."""
        self.scores.append(np.nan if self.has_pending_forced_features else float(score))
        self.picked.append(feature)
        self.candidates = self.candidates[self.candidates != feature]

    def select_all_by_score(self, scores: FloatArray) -> None:
        """Select every feature in order of `scores`, which do not depend on the selected features. NaN is last."""
        for feature in self.forced_features:
            self.add_feature(feature, np.nan)
        keys = scores[self.candidates] if self.minimise else -scores[self.candidates]
        features = self.candidates[argsort_with_ties(keys)]
        self.picked += features.tolist()
        self.scores += scores[features].tolist()

    def spread_out(self, values: FloatArray) -> FloatArray:
        """Scatter the candidates' scores into an array over all the features.

        Parameters
        ----------
        values : array-like of shape (n_candidates,)
            A score for each of `candidates`.

        Returns
        -------
        scores : ndarray of shape (n_features,)
            `values` at the indices `candidates`, and 0 elsewhere.
        """
        scores = np.zeros(self.n_features)
        scores[self.candidates] = values
        return scores


def argsort_with_ties(keys: FloatArray) -> IntArray:
    """Return the indices that sort `keys`, with NaN last. Within `TIE_TOLERANCE`, the lowest index is first."""
    order = np.argsort(keys)
    sorted_keys = np.fmin(keys[order].clip(-_INFINITY_SORT_KEY, _INFINITY_SORT_KEY), _NAN_SORT_KEY)
    ranks = _compute_dense_ranks(sorted_keys)
    if len(order) and ranks[-1] < len(order) - 1:  # there are ties, so sort again by rank and then by index
        return order[np.argsort(ranks * len(order) + order)]
    return order


def while_gaining(
    search: ForwardSearch,
    quality: Callable[[tuple[int, ...]], FloatArray],
    delta: float = 0.0,
    start: float | None = None,
    floor: float = -np.inf,
) -> ScoreIterator:
    """Make the criterion of a reduct search, which stops before a step that improves `quality` by at most `delta`.

    Parameters
    ----------
    search : ForwardSearch
        State of the search.
    quality : callable
        ``quality(selected)`` takes a tuple of the selected features' indices. It returns an array of shape
        (n_features,) with the quality of those features together with each feature.
    delta : float, default=0.0
        Largest gain that stops the search.
    start : float or None, default=None
        Quality of the empty set. With None, the first feature is always selected.
    floor : float, default=-inf
        The search does not stop while an increasing quality is at most `floor`. Where rows have repeated values,
        the first few features often give no gain.

    Yields
    ------
    scores : ndarray of shape (n_features,)
        The result of `quality` at each step.

    Examples
    --------
    >>> import numpy as np
    >>> from fuzzysel.selectors import ForwardSearch, while_gaining
    >>> gains = np.array([0.3, 0.01, 0.6])
    >>> search = ForwardSearch(n_features=3, max_features=3)
    >>> criterion = while_gaining(search, lambda selected: gains[list(selected)].sum() + gains, delta=0.05)
    >>> list(search.iter_selections(criterion))
    [2, 0]
    """
    previous_score = start
    while True:
        scores = quality(tuple(search.picked))
        score = float(scores[search.find_best_candidate(scores)])
        if previous_score is None:
            gain = np.inf
        elif search.minimise:
            gain = previous_score - score
        else:
            gain = score - previous_score
        if gain <= delta + TIE_TOLERANCE and not search.has_pending_forced_features:
            return
        previous_score = score if score > floor + TIE_TOLERANCE else None
        yield scores


@compile_kernel
def _compute_tie_tolerance(score: float) -> float:
    """Return `TIE_TOLERANCE`, relative to `score` if its magnitude exceeds 1."""
    return TIE_TOLERANCE * min(max(abs(score), 1.0), _MAX_TOLERANCE_SCALE)


@compile_kernel
def _find_first_best(scores: FloatArray, candidates: IntArray, sign: float) -> int:
    """Return the first candidate that ties with the maximum of ``sign * scores``, or -1 if any score is NaN."""
    best_score = -np.inf
    for feature in candidates:
        if not sign * scores[feature] <= best_score:  # also true for NaN
            best_score = sign * scores[feature]
            if np.isnan(best_score):
                return -1
    for feature in candidates:
        if sign * scores[feature] >= best_score - _compute_tie_tolerance(best_score):
            return int(feature)
    return -1


@compile_kernel
def _compute_dense_ranks(sorted_values: FloatArray) -> IntArray:
    """Rank increasing values from 0. Neighbours within the tie tolerance get the same rank."""
    ranks = np.zeros(len(sorted_values), np.intp)
    for index in range(1, len(sorted_values)):
        difference = sorted_values[index] - sorted_values[index - 1]
        ranks[index] = ranks[index - 1] + (difference > _compute_tie_tolerance(sorted_values[index]))
    return ranks
