"""The two baselines that selectors are measured against: all the features, and a random order."""

from types import MappingProxyType
from typing import Annotated

import numpy as np
from pydantic import Field

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.component import RandomSeed
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selectors.base import Selector


class AllFeatures(Selector):
    """Select every feature, whatever `n_features_to_select` is.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import AllFeatures
    >>> X, y = load_iris(return_X_y=True)
    >>> AllFeatures(n_features_to_select=2).fit(X, y).get_support(indices=True).tolist()
    [0, 1, 2, 3]
    """

    supported_targets = ALL_TASKS
    accepts_sparse = True
    reference_kind = "everything"

    def rank_features(self, data: LabeledData, context: RankContext) -> Ranking:
        order = np.arange(data.n_features)
        return Ranking(order, np.zeros(data.n_features), data.n_features, is_unordered=True)


class Random(Selector):
    """Rank features in a random order, which an experiment draws independently for each split.

    It depends on the column order by definition, because it permutes the column indices and ignores the values.

    Parameters
    ----------
    random_state : int or None, default=0
        Seed, which is combined with the seed of the split.
    draws : int, default=1
        Number of orders whose scores an experiment averages, at most 1000. The default is 10 in `compare`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import Random
    >>> X, y = load_iris(return_X_y=True)
    >>> Random(random_state=1).fit(X, y).order_.tolist()
    [1, 3, 0, 2]
    """

    random_state: RandomSeed = 0
    draws: Annotated[int, Field(ge=1, le=1000)] = 1

    supported_targets = ALL_TASKS
    accepts_sparse = True
    reference_kind = "chance"
    depends_on = frozenset({"column-order"})
    compare_defaults = MappingProxyType({"draws": 10})

    def get_extra_draw_params(self) -> list[dict[str, object]]:
        first_seed = self.random_state or 0
        return [{"random_state": first_seed + offset, "draws": 1} for offset in range(1, self.draws)]

    def score_features(self, data: LabeledData) -> FloatArray:
        return data.generator(self.random_state).random(data.n_features)
