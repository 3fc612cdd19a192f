"""The pairs of selectors to test, and the adjustment of their p-values for multiple testing."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from fuzzysel.core.arrays import FloatArray

SCORE_DECIMALS = 12  # scores are rounded before they are compared, so that rounding error breaks no tie


@dataclass(frozen=True)
class HypothesisFamilies:
    """The pairwise comparisons among selectors, grouped into families for Holm's adjustment.

    Parameters
    ----------
    selector_scores : mapping of str to float
        The score of each selector, by label. Higher is better.
    references : collection of str
        The labels of the reference selectors, against which the others are measured.
    baseline : str or None
        The label of the selector that the user named as the baseline.

    Examples
    --------
    >>> scores = {"jmi": 0.9, "mim": 0.8, "random": 0.5}
    >>> families = HypothesisFamilies(scores, references=["random"], baseline=None)
    >>> families.pairs
    [('jmi', 'mim'), ('jmi', 'random'), ('mim', 'random')]
    >>> families.adjust_p_values(np.array([0.03, 0.01, 0.04])).tolist()
    [0.03, 0.02, 0.04]
    """

    selector_scores: Mapping[str, float]
    references: Collection[str]
    baseline: str | None

    @cached_property
    def candidates(self) -> list[str]:
        """The selectors that are not references."""
        return [label for label in self.selector_scores if label not in self.references]

    @cached_property
    def control(self) -> str:
        """The baseline if it is a candidate, and otherwise the best candidate."""
        if self.baseline in self.candidates:
            return str(self.baseline)
        labels = self.candidates or list(self.selector_scores)
        return max(labels, key=self._get_comparable_score)

    def _get_comparable_score(self, label: str) -> float:
        return float(np.nan_to_num(round(self.selector_scores[label], SCORE_DECIMALS), nan=-np.inf))

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The pairs to test.

        Without a baseline they are all the pairs. With one, they are the baseline with each other selector,
        and each other candidate with each reference.
        """
        all_pairs = list(combinations(self.selector_scores, 2))
        baseline = self.baseline
        if baseline is None:
            return all_pairs
        pairs = []
        if baseline in self.selector_scores:
            pairs += [(baseline, other) for other in self.selector_scores if other != baseline]
        for pair in all_pairs:
            if baseline not in pair and len(self._find_references(pair)) == 1:
                pairs.append(pair)
        return pairs

    def _find_references(self, pair: tuple[str, str]) -> frozenset[str]:
        return frozenset(pair).difference(self.candidates)

    @property
    def is_control_prespecified(self) -> bool:
        """Whether `control` was specified in advance, and not chosen from the scores."""
        return self.control == self.baseline

    def adjust_p_values(self, p_values: FloatArray) -> FloatArray:
        """Apply Holm's adjustment within each family to `p_values`, which are in the order of `pairs`.

        The pairs with each reference form one family, and the pairs of candidates another. With a baseline,
        the latter are the baseline's pairs. Without one they are all the pairs, since any candidate could
        have been the best.
        """
        families = defaultdict(list)
        for index, pair in enumerate(self.pairs):
            families[self._find_references(pair)].append(index)
        adjusted = np.empty(len(p_values))
        for indices in families.values():
            adjusted[indices] = adjust_holm(p_values[indices])
        return adjusted


def adjust_holm(p_values: FloatArray) -> FloatArray:
    """Apply Holm's step-down adjustment to `p_values`. A NaN stays NaN, and does not count as a test."""
    n_tests = np.isfinite(p_values).sum()
    order = np.argsort(p_values)[:n_tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(n_tests, 0, -1)).clip(max=1)
    return adjusted
