"""ReliefF and MultiSURF."""

from typing import Literal

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.component import PositiveInt
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS, ContinuousTarget
from fuzzysel.measures.continuous_target import scale_target
from fuzzysel.measures.relief import (
    compute_multisurf_weights,
    compute_relieff_weights,
    compute_rrelieff_weights,
)
from fuzzysel.preprocessing.scaling import scale_min_max
from fuzzysel.selectors.base import Selector


class ReliefF(Selector):
    """Rank features by how well they separate each row from its nearest neighbours of other classes.

    The score is the mean over all rows of the feature's difference to the nearest misses, minus its difference to
    the nearest hits. For a continuous target it is RReliefF, in which each of a row's `k` nearest rows counts as
    a miss to the degree that their min-max scaled targets differ, and otherwise as a hit.

    Parameters
    ----------
    k : int, default=10
        Number of neighbours in each class, by Manhattan distance on min-max scaled values.
    ties : {"fractional", "first"}, default="fractional"
        With "fractional", the rows tied with the k-th neighbour share the remaining weight equally, which gives the
        mean score over all orders of the rows. With "first", the lower row index wins, as in Weka.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    The misses of each class are weighted by its proportion. RReliefF is, as in Weka, mean(Δt Δf) / mean(Δt) −
    mean((1 − Δt) Δf) / mean(1 − Δt), and a term whose divisor is 0 is 0.

    References
    ----------
    .. [1] Kononenko, I. (1994). Estimating attributes: analysis and extensions of RELIEF. European Conference
       on Machine Learning, 171–182.
    .. [2] Robnik-Šikonja, M.; Kononenko, I. (1997). An adaptation of Relief for attribute estimation in
       regression. International Conference on Machine Learning, 296–304.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import ReliefF
    >>> X, y = load_iris(return_X_y=True)
    >>> ReliefF(k=5).fit(X, y).order_.tolist()
    [3, 2, 0, 1]
    """

    k: PositiveInt = 10
    ties: Literal["fractional", "first"] = "fractional"

    supported_targets = ALL_TASKS
    pairwise = True

    def score_features(self, data: LabeledData) -> FloatArray:
        scaled = data.memoize(scale_min_max)
        fractional_ties = self.ties == "fractional"
        if isinstance(data.target, ContinuousTarget):
            target = data.memoize(scale_target)
            return compute_rrelieff_weights(scaled, data.levels, target, self.k, fractional_ties)
        return compute_relieff_weights(scaled, data.levels, data.y, self.k, fractional_ties)


class MultiSURF(Selector):
    """Rank features by Relief, with a neighbourhood radius for each row.

    A row's neighbours are those whose Manhattan distance is more than half a standard deviation below the mean of
    its distances.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Urbanowicz, R. J.; Olson, R. S.; Schmitt, P.; Meeker, M.; Moore, J. H. (2018). Benchmarking
       relief-based feature selection methods for bioinformatics data mining. Journal of Biomedical
       Informatics 85, 168–188.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import MultiSURF
    >>> X, y = load_iris(return_X_y=True)
    >>> MultiSURF().fit(X, y).order_.tolist()
    [3, 2, 0, 1]
    """

    supported_targets = ALL_TASKS
    bins_target = True
    pairwise = True

    def score_features(self, data: LabeledData) -> FloatArray:
        return compute_multisurf_weights(data.memoize(scale_min_max), data.levels, data.y)
