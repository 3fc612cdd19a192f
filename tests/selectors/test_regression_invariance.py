"""Properties of every selector on a continuous target: invariance, forced features and quantile bins."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fuzzysel import make_selector
from fuzzysel.core.registry import SELECTORS
from fuzzysel.core.targets import ALL_TASKS, CLASSIFICATION, ContinuousTarget
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selectors import Selector
from tests.generated import CATEGORICAL_FEATURES
from tests.selectors.regression_data import make_continuous_data, make_tied_regression_data, rank_continuous

BINNING_SELECTORS = [name for name in SELECTORS if make_selector(name).bins_target]
CONTINUOUS_SELECTORS = [
    "correlation",
    "f-test",
    "lasso",
    "forest",
    "relieff",
    "f-information",
    "frfs",
    "l-frfs",
]
ALL_SELECTORS = [*CONTINUOUS_SELECTORS, *BINNING_SELECTORS]
FAST_PARAMS = {"forest": {"n_estimators": 3}}


def rank_with_fast_params(name, X, y, **options):
    return rank_continuous(name, X, y, **FAST_PARAMS.get(name, {}), **options)


def assert_invariant(name, seed, scale, offset, **params):
    X, y = make_tied_regression_data(seed)
    X[-4:] = X[-8:-4]  # duplicate rows, which only their targets distinguish
    rows = np.random.default_rng(seed).permutation(len(y))
    expected = rank_with_fast_params(name, X, y, **params)
    actual = rank_with_fast_params(name, X[rows], scale * (y[rows] + offset), **params)
    assert actual.order.tolist() == expected.order.tolist()
    assert actual.scores == pytest.approx(expected.scores, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("name", CONTINUOUS_SELECTORS)
@settings(max_examples=6)
@given(
    seed=st.integers(0, 10_000),
    scale=st.sampled_from([-1e-9, -1, 0.37, 1e9]),
    offset=st.sampled_from([0, -1e3]),
)
def test_ranking_invariant_to_row_order_and_affine_target(name, seed, scale, offset):
    assert_invariant(name, seed, scale, offset)


@pytest.mark.parametrize("name", BINNING_SELECTORS)
def test_binned_ranking_invariant_to_row_order_and_affine_target(name):
    assert_invariant(name, seed=2, scale=-0.37, offset=1e3)


def test_elastic_net_invariant_to_row_order_and_affine_target():
    assert_invariant("lasso", seed=2, scale=-1e-9, offset=1e3, l1_ratio=0.5, n_features_to_select=3)


@given(values=st.lists(st.integers(0, 6), min_size=2, max_size=30))
@example(values=[0, 0, 0, 0, 1, 2, 3, 4, 5, 6])  # the mean rank of 0 is on a boundary
def test_negating_target_reverses_quantile_bins(values):
    bins = ContinuousTarget(np.array(values, float)).get_strata()
    assert ContinuousTarget(-np.array(values, float)).get_strata().tolist() == (bins.max() - bins).tolist()


@pytest.mark.parametrize("name", ALL_SELECTORS)
def test_forced_features_ranked_first(name):
    ranking = rank_with_fast_params(name, *make_tied_regression_data(2), forced_features=(4, 2))
    assert ranking.order[:2].tolist() == [4, 2]
    assert len(set(ranking.order)) == len(ranking.order)
    assert np.isfinite(ranking.scores[2:]).all()


@pytest.mark.parametrize("name", ALL_SELECTORS)
def test_constant_training_target_gives_column_order(name):
    X, y = make_tied_regression_data(2)
    ranking = rank_continuous(name, X, np.full(len(y), 2.5), forced_features=(4,))
    assert ranking.order.tolist() == ([4] if make_selector(name).stops_itself else [4, 0, 1, 2, 3, 5, 6])


@pytest.mark.parametrize("name", BINNING_SELECTORS)
def test_binning_selector_matches_classification_on_quantile_bins(name):
    X, y = make_tied_regression_data(1)
    selector = make_selector(name, n_features_to_select=7)
    bins = np.argsort(np.argsort(y)) * 5 // len(y)
    data = make_continuous_data(X, y, CATEGORICAL_FEATURES)
    assert data.with_class_target().y.tolist() == bins.tolist()
    expected = selector.rank_features(data.with_class_target(), RankContext())
    actual = selector.rank_features(data, RankContext())
    assert actual.order.tolist() == expected.order.tolist()
    assert actual.scores.tolist() == expected.scores.tolist()


def test_binning_selectors_share_binned_data():
    received = []

    class BinningSpy(Selector):
        supported_targets = ALL_TASKS
        bins_target = True

        def score_features(self, data):
            received.append(data)
            return np.zeros(data.n_features)

    X, y = make_tied_regression_data(1)
    X[:, 2] = 0
    data = make_continuous_data(X, y)
    for selector in (BinningSpy(), BinningSpy()):
        selector.rank_features(data, RankContext())
    assert received[0] is received[1]
    assert received[0].n_classes == 5


def test_only_declaring_selectors_support_regression():
    class UndeclaredSelector(Selector):
        pass

    assert UndeclaredSelector.supported_targets == CLASSIFICATION
    for name in [*ALL_SELECTORS, "all-features", "random", "rankings"]:
        assert make_selector(name).supported_targets == ALL_TASKS
