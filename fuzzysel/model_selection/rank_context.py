"""The arguments of a ranking, besides the training rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from fuzzysel.preprocessing.config import PreprocessingConfig


@dataclass(frozen=True, kw_only=True)
class RankContext:
    """The arguments of one call of `Selector.rank_features`, which a selector passes on to any that it delegates to.

    Parameters
    ----------
    preprocessing : PreprocessingConfig
        The preprocessing of the outer folds, which any inner folds repeat.
    max_rank : int, default=0
        The largest rank that the caller reads. A selector ranks this many features, or as many as it selects
        if that is more.
    forced_features : tuple of int, default=()
        Indices of the columns that come first, in this order. They count towards the subset size.
    ranks_searched_sizes : bool, default=False
        Whether a selector that searches for its size ranks as many features as the largest size that it evaluated.

    Examples
    --------
    >>> RankContext(forced_features=(3, 0)).max_rank
    0
    """

    preprocessing: PreprocessingConfig = field(default_factory=PreprocessingConfig)
    max_rank: int = 0
    forced_features: tuple[int, ...] = ()
    ranks_searched_sizes: bool = False

    def extend_to_sizes(self, searched_sizes: Iterable[int]) -> Self:
        """Return a copy whose `max_rank` covers `searched_sizes` if `ranks_searched_sizes` is set, and else `self`."""
        if not self.ranks_searched_sizes:
            return self
        return replace(self, max_rank=max([self.max_rank, *searched_sizes]))
