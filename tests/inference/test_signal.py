"""The test of the global null hypothesis, on few seeds. `python -m benchmarks.signal` uses many."""

from dataclasses import replace

import numpy as np
import pytest

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.inference.covariates import build_covariates
from fuzzysel.inference.global_null import compute_global_null_p_value
from fuzzysel.inference.permutation import N_DRAWS, iter_contrast_sets
from fuzzysel.inference.whitening import iter_whitened_batches
from tests.generated import make_shifted_classes
from tests.regression_signals import REGRESSION_NULL_CASES, REGRESSION_SIGNAL_CASES
from tests.signals import (
    NULL_CASES,
    SIGNAL_CASES,
    is_signal_detected,
    make_absorption_band,
    make_grouped_series,
    make_spectra,
    make_target,
)


def make_data(X, y, **metadata):
    return LabeledData(
        np.array(X.T, float, order="C"), np.zeros(X.shape[1], np.intp), make_target(y), **metadata
    )


def compute_p_value_for_shift(seed, shift):
    X, y = make_shifted_classes(seed, 60, 3, shift=shift)
    return compute_global_null_p_value(make_data(X, y))


def test_p_value_counts_observed_draw_when_no_null_draw_is_as_extreme():
    assert compute_p_value_for_shift(seed=0, shift=10) == 1 / N_DRAWS


@pytest.mark.parametrize("seed", range(3))
def test_p_value_denominator_includes_observed_draw(seed):
    n_as_extreme = compute_p_value_for_shift(seed, shift=0) * N_DRAWS
    assert 1 < n_as_extreme < N_DRAWS
    assert n_as_extreme == pytest.approx(round(n_as_extreme))


@pytest.mark.slow
@pytest.mark.parametrize("make_case", NULL_CASES + REGRESSION_NULL_CASES)
def test_false_positive_rate_is_controlled(make_case):
    n_false_positives = sum(is_signal_detected(make_case, seed) for seed in range(40))
    assert n_false_positives <= 6  # a rate of 5% exceeds this once in 300


@pytest.mark.parametrize("make_case", SIGNAL_CASES + REGRESSION_SIGNAL_CASES)
def test_signal_is_detected(make_case):
    assert np.mean([is_signal_detected(make_case, seed) for seed in range(8)]) >= 0.5


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_contrast_under_shared_baseline_is_detected_in_any_unit(unit):
    y = np.arange(60) % 2
    X = make_spectra(np.random.default_rng(0), 60, 80) + 3 * np.outer(y, make_absorption_band(80))
    assert compute_global_null_p_value(make_data(unit * X, y)) == 1 / N_DRAWS


@pytest.mark.parametrize("n_rows", [40, 300])
def test_whitened_sum_of_squares_equals_least_squares_fit_within_blocks(n_rows):
    rng = np.random.default_rng(0)
    X = make_spectra(rng, n_rows, 6)
    X = np.column_stack([X, X[:, 0] - X[:, 1], np.ones(n_rows)])  # a collinear and a constant column
    block_ids = np.arange(n_rows) % 3
    indicators = np.eye(3)[block_ids]
    y = rng.normal(size=n_rows)
    y -= indicators @ np.linalg.lstsq(indicators, y)[0]
    design_matrix = np.hstack([X, indicators])
    fitted = design_matrix @ np.linalg.lstsq(design_matrix, y)[0]

    [whitened] = iter_whitened_batches(X.T, block_ids)
    assert ((whitened @ y) ** 2).sum() == pytest.approx((fitted**2).sum(), rel=1e-3)


@pytest.mark.parametrize(("autocorrelation", "expected"), [(0.0, False), (1.0, True)])
def test_dependence_within_groups_is_detected_in_shuffled_rows(autocorrelation, expected):
    rng = np.random.default_rng(0)
    X, y, metadata = make_grouped_series(rng, 8, 40, 10, autocorrelation)
    X[:, 0] += y  # an effect that all groups share is no dependence
    data = make_data(X, y, **metadata).take(rng.permutation(len(y)))
    no_covariates = build_covariates(data.take_features(np.arange(0)))
    within_groups, _ = iter_contrast_sets(data, no_covariates, rng)
    assert within_groups.has_dependent_rows == expected


def test_p_value_is_invariant_to_monotone_transform_of_continuous_target():
    rng = np.random.default_rng(0)
    data = make_data(rng.normal(size=(80, 5)), rng.normal(size=80))
    skewed = replace(data, target=make_target(np.exp(5 * data.y)))
    assert 0.05 < compute_global_null_p_value(data) == compute_global_null_p_value(skewed)


def test_constant_continuous_target_has_no_signal():
    assert compute_global_null_p_value(make_data(np.eye(30), np.full(30, 2.5))) == 1.0
