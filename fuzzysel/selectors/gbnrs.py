"""GBNRS (Xia et al. 2022): a reduct by backward elimination on granular balls."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.measures.granular_balls import (
    FeatureSpace,
    compute_positive_balls,
    count_lost_rows,
    is_gram_faster,
)
from fuzzysel.measures.row_order import sort_rows_canonically
from fuzzysel.preprocessing.scaling import scale_min_max
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator


class GBNRS(Selector):
    """Select a reduct by granular ball neighbourhood rough sets.

    The rows are clustered into balls of one class, which form the positive region. A feature is removed if all balls
    stay pure when their rows are assigned to the nearest centre without it, and the balls are then generated again.
    Each feature is tested once, from first to last, so the reduct depends on the column order by definition. On wide
    data it consists mostly of the last columns.

    A feature's score is its significance: the fraction of all rows that leave the final positive region without it.
    That order is fuzzysel's, as is the deterministic start of 2-means.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.
    fuzzysel.fuzzy.generate_granular_balls : The splitting into balls.

    Notes
    -----
    The steps are:

    1. Split the rows by 2-means until every ball has one class, and drop the balls of one row.
    2. Refine the others by one k-means from their centres, and drop the impure ones. The rest are the positive
       region.
    3. For each feature, assign those rows to the nearest centre without it. If every ball stays pure, remove the
       feature and repeat steps 1 and 2 on all rows.

    Only the paper's abstract was available. These steps are those that third parties' adaptations of the authors'
    code share, and no result was compared with the paper's. These readings are fuzzysel's:

    - 2-means starts as in `fuzzysel.fuzzy.generate_granular_balls`. The adaptations start at random.
    - Step 3 assigns once, to the balls' own centres. The adaptations then move the centres and assign again.
    - Squared distances within 1e-9 tie, and the first row or ball in the canonical order wins.
    - Unequal categories differ by 1, and a centre holds the categories' proportions.
    - Identical rows of different classes stay in one impure ball, which step 2 drops.
    - With an empty positive region the feature is removed. The last feature, and forced ones, always stay.

    Among a dozen or more noisy columns, one feature seldom changes a nearest centre, so the strongest may be lost.
    The time is d·n² up to 6,000 rows and 20 rows a feature, with a matrix of up to 288 MB, and otherwise d²·n·b for
    b balls.

    References
    ----------
    .. [1] Xia, S.; Zhang, H.; Li, W.; Wang, G.; Giem, E.; Chen, Z. (2022). GBNRS: a novel rough set algorithm for
       fast adaptive attribute reduction in classification. IEEE Transactions on Knowledge and Data Engineering 34,
       1231–1242.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import GBNRS
    >>> X, y = load_iris(return_X_y=True)
    >>> GBNRS().fit(X, y).order_.tolist()
    [3, 2]
    """

    supported_targets = ALL_TASKS
    bins_target = True
    stops_itself = True
    pairwise = True
    depends_on = frozenset({"column-order"})

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        significances = eliminate_features(data.memoize(sort_rows_canonically), search.forced_features)
        return repeat(significances, int(np.isfinite(significances).sum()))


def eliminate_features(data: LabeledData, forced_features: Sequence[int]) -> FloatArray:
    """Remove each feature whose absence keeps the balls pure, except `forced_features` and the last one left.

    Returns
    -------
    significances : ndarray of shape (n_features,)
        The fraction of rows that leave the positive region without each feature, or -inf if it was removed.
    """
    y = data.class_target.values
    space = FeatureSpace(data.memoize(scale_min_max), data.levels, is_gram_faster(*data.X.shape))
    balls = compute_positive_balls(space.get_inner_products(), y)
    lost_row_counts: dict[int, int] = {}  # by feature, under the current `balls`
    for feature in range(data.n_features):
        if feature in forced_features or np.count_nonzero(space.is_active) == 1:
            continue
        space.set_active(feature, False)
        products = space.get_inner_products()
        n_lost = count_lost_rows(products, y, balls)
        if n_lost:
            space.set_active(feature, True)
            lost_row_counts[feature] = n_lost
        else:
            balls = compute_positive_balls(products, y)
            lost_row_counts.clear()

    significances = np.full(data.n_features, -np.inf)
    for feature in np.flatnonzero(space.is_active).tolist():
        if feature not in lost_row_counts:
            space.set_active(feature, False)
            lost_row_counts[feature] = count_lost_rows(space.get_inner_products(), y, balls)
            space.set_active(feature, True)
        significances[feature] = lost_row_counts[feature] / data.n_rows
    return significances
