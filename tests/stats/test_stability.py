"""The stability measures against their definitions."""

from itertools import combinations

import numpy as np
import pytest

from fuzzysel.stats.stability import compute_kuncheva_index, compute_nogueira_stability


@pytest.fixture
def masks():
    """Six subsets of 4 of 12 features, as boolean masks."""
    return np.random.default_rng(0).permuted(np.tile(np.arange(12) < 4, (6, 1)), axis=1)


@pytest.mark.parametrize("compute_stability", [compute_kuncheva_index, compute_nogueira_stability])
def test_stability_of_equal_sizes_matches_pairwise_definition(compute_stability, masks):
    pairwise = [((first & second).sum() * 12 - 16) / (4 * 8) for first, second in combinations(masks, 2)]
    assert compute_stability(masks.sum(axis=0), masks.sum(axis=1)) == pytest.approx(np.mean(pairwise))


def test_only_nogueira_stability_is_defined_for_unequal_sizes(masks):
    masks[0] = True
    counts = masks.sum(axis=0)
    sizes = masks.sum(axis=1)
    selected_fraction = masks.mean()
    expected = 1 - masks.var(axis=0, ddof=1).mean() / selected_fraction / (1 - selected_fraction)
    assert compute_nogueira_stability(counts, sizes) == pytest.approx(expected)
    assert np.isnan(compute_kuncheva_index(counts, sizes))


def test_nogueira_stability_is_undefined_when_all_features_are_selected():
    assert np.isnan(compute_nogueira_stability(np.full(3, 2), np.full(2, 3)))
