"""A selector with its subset sizes and preprocessing on one dataset."""

from dataclasses import dataclass
from functools import cached_property

from fuzzysel.core.ranking import Ranking
from fuzzysel.core.results import ReferenceKind
from fuzzysel.core.spec import ResolvedComponent, compute_digest
from fuzzysel.core.subset_size import SubsetSize
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.selectors.base import Selector


@dataclass(frozen=True, eq=False)
class SelectorRun(ResolvedComponent[Selector]):
    """A selector as it runs on one dataset.

    Attributes
    ----------
    size : SubsetSize
        The compared size as the tables show it: a count, `curve`, `own` or `auto`.
    sizes : tuple of int
        The sizes on its curve.
    preprocessing : PreprocessingConfig
    forced_features : tuple of int
        The indices of the columns that are always selected.
    reference_kind : {"everything", "chance"} or None
        Set if it is a reference with which the other selectors are compared.
    averaged_sizes : tuple of int
        Under `curve`, the sizes whose mean score is compared.
    extra_draws : tuple of SelectorRun
        The same selector with other random states. Its score is the mean over itself and these.
    precomputed_rankings : dict of int to Ranking, or None
        If read from a file, its ranking in each split and under `ALL_ROWS`.
    keeps_full_rankings : bool
        Whether each split stores its ranking beyond the selected features, so that another size can be scored later.
    """

    size: SubsetSize
    sizes: tuple[int, ...]
    preprocessing: PreprocessingConfig
    forced_features: tuple[int, ...]
    reference_kind: ReferenceKind | None
    averaged_sizes: tuple[int, ...]
    extra_draws: tuple[SelectorRun, ...] = ()
    precomputed_rankings: dict[int, Ranking] | None = None
    keeps_full_rankings: bool = False

    @property
    def n_requested(self) -> int | None:
        """The requested number of features, or None if the selector decides."""
        return self.size.count or max(self.averaged_sizes, default=None)

    @property
    def compared_size_indices(self) -> list[int]:
        """The indices of the compared results, among those at each of `sizes` followed by that at the selected size."""
        return [self.sizes.index(size) for size in self.averaged_sizes] or [len(self.sizes)]

    @property
    def expanded_runs(self) -> list[SelectorRun]:
        """The runs to execute: itself and its `extra_draws`, each replaced by its `candidates` if it has any."""
        runs: list[SelectorRun] = []
        for draw in (self, *self.extra_draws):
            runs.extend(draw.candidates or [draw])
        return runs

    @cached_property
    def selector(self) -> Selector:
        """The component, set to select `n_requested` features."""
        return self.component.with_size(self.n_requested)

    @cached_property
    def ranking_key(self) -> str:
        """A digest of all that its rankings depend on, apart from the data."""
        return compute_digest(
            self.key, self.size.value, self.sizes, self.preprocessing.model_dump(), self.forced_features
        )
