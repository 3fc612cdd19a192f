"""Forward selection by the leave-one-out error of fuzzy memberships."""

from itertools import count

import numpy as np

from fuzzysel.core.component import IntAtLeastTwo, PositiveFloat, PositiveInt
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.kernel_smoother import LeaveOneOutSmoother
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator

_FULL_PASS_STEPS = (1, 2, 4, 8)  # counted after the forced features


class FuzzyLOO(Selector):
    """Select the feature that most reduces the leave-one-out error of each row's fuzzy membership in its class.

    A row's membership is the proportion of its class among the other rows, weighted by the product of the selected
    features' fuzzy relations. The classes have equal weight. With `groups`, the row's whole group is left out. For a
    continuous target the weighted mean replaces the proportion. The method is fuzzysel's own.

    Parameters
    ----------
    bandwidth : float, default=1.4
        The difference, in standard deviations, at which a feature's relation is 1/4.
    max_reference_rows : int, default=1000
        Memberships are computed from a stratified sample of at most this many rows.
    max_evaluation_rows : int, default=400
        The error is the mean over at most this many of the reference rows.
    max_candidates : int, default=300
        Steps 1, 2, 4 and 8 score every feature. The others score this many of the best from the last such step.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    On a nominal feature, δ² is 0 within a category, and otherwise 2 / P(two rows differ). Its mean is then 2, as
    for a numeric feature. If all the rows are in one group, only the row is left out. For a standardised continuous
    target y, the prediction is Σ R r y / (Σ R r + 0.1), with equal weights.

    The reference rows are drawn from the classes in turn, so that a rare class is kept, and both samples are
    weighted to balance the classes. Below the three limits the result is the formula's, in single precision.

    Its relatives are the fuzzy conditional entropy of Hu, Yu and Xie (`FISEN`), which counts a row among its own
    neighbours; the neighbourhood components analysis of Goldberger et al., which leaves it out; and the kernel
    regression of Nadaraya and Watson.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FuzzyLOO
    >>> X, y = load_iris(return_X_y=True)
    >>> FuzzyLOO(n_features_to_select=2).fit(X, y).order_.tolist()
    [3, 2]
    """

    bandwidth: PositiveFloat = 1.4
    max_reference_rows: IntAtLeastTwo = 1000
    max_evaluation_rows: IntAtLeastTwo = 400
    max_candidates: PositiveInt = 300

    supported_targets = ALL_TASKS
    minimises = True
    draws_rows = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        smoother = LeaveOneOutSmoother(
            data, self.bandwidth, self.max_reference_rows, self.max_evaluation_rows
        )
        while search.has_pending_forced_features:
            yield np.zeros(data.n_features)
            smoother.add_feature(search.picked[-1])

        candidates = search.candidates
        for step in count(1):
            is_full_pass = step in _FULL_PASS_STEPS or not len(candidates)
            if is_full_pass and len(candidates) < len(search.candidates):
                candidates = search.candidates
            losses = np.full(data.n_features, np.inf)
            losses[candidates] = smoother.compute_losses(
                candidates, prune=len(candidates) <= self.max_candidates
            )
            yield losses

            smoother.add_feature(search.picked[-1])
            candidates = candidates[np.argsort(losses[candidates], kind="stable")[: self.max_candidates]]
            candidates = candidates[candidates != search.picked[-1]]
