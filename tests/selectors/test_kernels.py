"""The optimised kernels against their formulas in NumPy, on inputs that reach their pruning and fallback paths."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from fuzzysel import fuzzy, make_selector
from fuzzysel.core.targets import ContinuousTarget
from fuzzysel.measures import elastic_net_path, fuzzy_rough, relief
from fuzzysel.measures.elastic_net_solver import minimize_elastic_net
from fuzzysel.measures.information import ContingencyTables, combine_codes, compute_entropy
from tests import literal


def compute_mean(a, b):
    return (a + b) / 2


@pytest.mark.parametrize(
    ("aggregator", "picked", "n_weights"),
    [
        (fuzzy.lukasiewicz_t_norm, (), 1),
        (fuzzy.lukasiewicz_t_norm, (), 3),
        (fuzzy.lukasiewicz_t_norm, (2,), 1),
        (fuzzy.lukasiewicz_t_norm, (2, 3), 3),
        (fuzzy.lukasiewicz_t_norm, (2,), 30),
        pytest.param(
            compute_mean, (2, 3), 1, marks=pytest.mark.slow
        ),  # a further feature can raise the relation
    ],
)
def test_reduction_over_other_classes_matches_all_pairs(aggregator, picked, n_weights, monkeypatch):
    monkeypatch.setattr(fuzzy_rough, "_MIN_SORTED_ROWS_PER_WEIGHT", 2)
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1], [40, 1100]))  # three blocks of references for class 0
    columns = rng.random((4, len(y)))
    columns[1] = rng.integers(0, 60, len(y))  # category codes
    weights = fuzzy.exponential_weights(n_weights)
    relation = fuzzy_rough.PairwiseRelation(columns, np.ones(4), fuzzy.linear, aggregator)
    actual = relation.reduce_over_other_classes(
        fuzzy.lukasiewicz_implicator, y, picked, np.arange(2), weights
    )

    for candidate, class_index in np.ndindex(2, 2):
        in_class = y == class_index
        degrees = 1.0
        for column in columns[[*picked, candidate]]:
            degrees = aggregator(degrees, 1 - np.minimum(abs(column[in_class, None] - column[~in_class]), 1))
        expected = np.sort(1 - degrees)[:, :n_weights] @ weights
        np.testing.assert_allclose(actual[candidate, in_class], expected, atol=1e-12)


def test_relieff_orders_neighbours_whose_distances_are_below_fixed_point_resolution():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 100, (40, 3)).astype(float)
    X[0] = 1e10  # so that the other rows span about three fixed-point units
    y = np.arange(40) % 2
    order, expected_scores = literal.relieff(X, y, 3, neighbours=3)
    scores = make_selector("relieff", k=3).fit(X, y).scores_
    np.testing.assert_allclose(scores[order], expected_scores, rtol=0, atol=1e-14)


@pytest.mark.parametrize("k", [17, 40, 90])
def test_relieff_matches_literal_formula_with_many_neighbours(k):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 10, (150, 3)).astype(float)
    y = rng.permutation(np.repeat([0, 1], [20, 130]))
    order, expected_scores = literal.relieff(X, y, 3, neighbours=k)
    scores = make_selector("relieff", k=k).fit(X, y).scores_
    np.testing.assert_allclose(scores[order], expected_scores, rtol=0, atol=1e-12)


def test_relieff_shortlist_is_small_if_k_exceeds_minimum_group_count():
    n_rows = 2000
    k = 50
    distances = np.random.default_rng(0).permutation(n_rows).astype(np.int32)
    minima, ranks = np.empty((2, n_rows), np.int32)
    shortlist = np.empty(n_rows + 1, np.uint32)
    count = relief._find_shortlist(distances, 0, n_rows, k, 0, minima, ranks, shortlist)
    assert count < 2 * k
    assert np.sort(distances[shortlist[:count]])[:k].tolist() == list(range(k))


@pytest.mark.parametrize("name", ["relieff", "frfs", "nrs"])
def test_scores_are_unchanged_if_column_range_overflows(name):
    X = np.random.default_rng(0).uniform(-1.9, 1.9, (40, 3))
    y = (X[:, 0] > 0).astype(int)
    expected = make_selector(name).fit(X, y).scores_
    actual = make_selector(name).fit(X * [2.0**1023, 1, 1], y).scores_
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("with_class", [False, True])
@pytest.mark.parametrize("candidates", [[3], [0, 1, 3], [0, 1, 2, 3]])
def test_joint_entropies_of_tall_table_match_combined_codes(candidates, with_class):
    rng = np.random.default_rng(0)
    n_categories = np.array([5, 2, 4, 3, 3])
    codes = rng.integers(0, n_categories[:, None], (5, 2100)).astype(np.uint32)
    y = rng.integers(0, 2, 2100)
    tables = ContingencyTables(codes, n_categories, y)
    entropies = tables.compute_joint_entropies(np.array(candidates), codes[4], 3, with_class)
    for feature, actual in zip(candidates, entropies, strict=True):
        pair = combine_codes(codes[feature], codes[4])
        triple = combine_codes(pair, y) if with_class else pair
        assert actual.tolist() == [compute_entropy(pair), compute_entropy(triple)]


@pytest.mark.parametrize(("n_outputs", "is_logistic"), [(1, False), (1, True), (4, True)])
@pytest.mark.parametrize("l2_penalty", [0.0, 0.01])
def test_elastic_net_solution_is_optimal_with_more_columns_than_rows(n_outputs, is_logistic, l2_penalty):
    rng = np.random.default_rng(0)
    n_rows = 24
    l1_penalty = 0.005
    design = rng.normal(size=(40, n_rows)) + 2 * rng.normal(size=n_rows)
    design[0] = 1
    design[2] = -design[1]
    targets = (np.arange(n_rows) % max(n_outputs, 2) == np.arange(n_outputs)[:, None]).astype(float)
    weights = np.zeros((len(design), n_outputs))
    residuals = np.empty(targets.shape)
    minimize_elastic_net(
        design, targets, is_logistic, l1_penalty, l2_penalty, 1e-8, weights.ravel(), residuals
    )

    predictions = weights.T @ design
    if is_logistic:
        predictions = expit(predictions) if n_outputs == 1 else softmax(predictions, axis=0)
    np.testing.assert_allclose(residuals, predictions - targets, atol=1e-12)
    np.testing.assert_allclose(residuals.mean(axis=1), 0, atol=1e-8)
    coefficients = weights[1:]
    gradient = design[1:] @ residuals.T / n_rows + l2_penalty * coefficients
    expected = np.where(
        coefficients, -l1_penalty * np.sign(coefficients), gradient.clip(-l1_penalty, l1_penalty)
    )
    np.testing.assert_allclose(gradient, expected, atol=1e-8)


def test_elastic_net_entry_penalties_do_not_depend_on_row_compression(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(7, 100)) + rng.normal(size=100)
    values[5] = values[0]  # so that the Gram matrix is singular
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    arguments = values[:-1], ContinuousTarget(values[-1]), 0.5
    *_, actual = elastic_net_path.iter_entry_penalties(*arguments)
    monkeypatch.setattr(elastic_net_path, "_MAX_COMPRESSED_FEATURES", 0)
    *_, expected = elastic_net_path.iter_entry_penalties(*arguments)
    assert actual == pytest.approx(expected, rel=1e-6)
