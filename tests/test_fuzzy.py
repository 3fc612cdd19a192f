"""Tests of `fuzzysel.fuzzy`, against full relation matrices in NumPy."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from fuzzysel import InputError, fuzzy
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.measures.row_order import sort_rows_canonically
from tests import literal, literal_gbnrs
from tests.generated import make_shifted_classes

N_ROWS = 25
N_FEATURES = 4


def make_labeled_data(n_rows=N_ROWS):
    X, y = make_shifted_classes(0, n_rows, N_FEATURES)
    return LabeledData(X.T.copy(), np.zeros(N_FEATURES, int), ClassTarget(y, np.arange(2)))


def compute_cauchy_relation(difference, spread):
    return 1 / (1 + (difference / spread) ** 2)


def compute_goedel_implication(a, b):
    return 1.0 if a <= b else b


def compute_uncompilable_relation(difference, spread):
    return float(Fraction(1 - difference))


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        (fuzzy.min_t_norm, [0.5, 0.2]),
        (fuzzy.product_t_norm, [0.4, 0.1]),
        (fuzzy.lukasiewicz_t_norm, [0.3, 0]),
        (fuzzy.kleene_dienes_implicator, [0.5, 0.8]),
        (fuzzy.reichenbach_implicator, [0.6, 0.9]),
        (fuzzy.lukasiewicz_implicator, [0.7, 1]),
    ],
)
def test_operators_accept_arrays(operator, expected):
    assert operator(np.array([0.8, 0.2]), 0.5) == pytest.approx(expected)


def test_ordered_weights_match_formulas():
    assert fuzzy.exponential_weights(3) == pytest.approx([4 / 7, 2 / 7, 1 / 7])
    assert fuzzy.additive_weights(3) == pytest.approx([3 / 6, 2 / 6, 1 / 6])


@pytest.mark.slow  # kernels with custom operators are compiled in every process
@pytest.mark.parametrize("weights", [[1], [3, 2, 1], [0, 1]])
@pytest.mark.parametrize("picked", [(), (2, 0)])
def test_approximations_match_numpy_with_custom_operators(weights, picked):
    data = make_labeled_data()
    space = fuzzy.ApproximationSpace(
        data,
        relation=compute_cauchy_relation,
        t_norm=fuzzy.product_t_norm,
        implicator=compute_goedel_implication,
    )
    concept = np.random.default_rng(0).uniform(-0.3, 1.3, N_ROWS).clip(0, 1)
    scaled_columns = literal.scale_min_max(data.X).T
    relations = np.array([compute_cauchy_relation(abs(x[:, None] - x), x.std()) for x in scaled_columns])
    R = np.array([relations[list({*picked, f})].prod(axis=0) for f in range(N_FEATURES)])

    def average_smallest(values):
        return np.sort(values)[..., : len(weights)] @ weights / sum(weights)

    expected_lower = average_smallest(np.where(concept >= R, 1, concept)[..., concept < 1])
    expected_upper = -average_smallest(-R * concept)
    assert space.lower(concept, picked, weights=weights) == pytest.approx(expected_lower)
    assert space.upper(concept, picked, weights=weights) == pytest.approx(expected_upper)
    assert space.cardinality(concept, picked) == pytest.approx(R @ concept)


def test_positive_region_equals_lower_approximation_of_true_class():
    data = make_labeled_data()
    space = fuzzy.ApproximationSpace(data)
    lower = [space.lower(data.y == c, [1], weights=[2, 1]) for c in range(2)]
    expected = np.where(data.y, lower[1], lower[0])
    assert space.positive_region([1], weights=[2, 1]) == pytest.approx(expected)


def test_approximations_preserve_universal_and_empty_concepts():
    space = fuzzy.ApproximationSpace(make_labeled_data())
    assert space.lower(np.ones(N_ROWS)) == pytest.approx(1)
    assert space.upper(np.zeros(N_ROWS)) == pytest.approx(0)
    assert space.cardinality(np.zeros(N_ROWS)) == pytest.approx(0)


def test_positive_region_memory_is_linear_in_row_count():
    fuzzy.ApproximationSpace(make_labeled_data()).positive_region()  # compile before measuring
    data = make_labeled_data(n_rows=4000)
    tracemalloc.start()
    fuzzy.ApproximationSpace(data).positive_region([0])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20 * data.columns.nbytes


@pytest.mark.parametrize(
    ("operators", "message"),
    [
        ({"relation": lambda a, b: 1 - a / b}, r"relation=<lambda>.*\[0, 1\]"),
        ({"t_norm": "min"}, "t_norm='min'.*function"),
    ],
)
def test_invalid_operator_raises_input_error(operators, message):
    with pytest.raises(InputError, match=message):
        fuzzy.ApproximationSpace(make_labeled_data(), **operators)


def test_uncompilable_operator_raises_input_error():
    space = fuzzy.ApproximationSpace(make_labeled_data(), relation=compute_uncompilable_relation)
    with pytest.raises(InputError, match="cannot compile compute_uncompilable_relation"):
        space.positive_region()


@pytest.mark.parametrize(
    ("method_name", "arguments", "message"),
    [
        ("lower", {"concept": [0.5]}, r"concept has shape \(1,\).*each of the 25 rows"),
        ("upper", {"concept": np.arange(N_ROWS) % 2 * 2}, r"concept contains 2\.0.*from 0 to 1"),
        ("positive_region", {"picked": [4]}, r"picked=\[4\].*among 4 features"),
        ("positive_region", {"weights": [1, -1]}, r"weights=\[1, -1\].*ordered weights"),
        ("positive_region", {"weights": [0] * 30 + [1]}, "ordered weights are all 0"),
    ],
)
def test_invalid_argument_raises_input_error(method_name, arguments, message):
    space = fuzzy.ApproximationSpace(make_labeled_data())
    with pytest.raises(InputError, match=message):
        getattr(space, method_name)(**arguments)


@pytest.mark.parametrize("min_purity", [1.0, 0.8])
@pytest.mark.parametrize("features", [None, [3, 1]])
def test_granular_balls_match_literal_splitting(min_purity, features):
    X, y = make_shifted_classes(0, 80, N_FEATURES)
    X[:, 1] = np.rint(X[:, 1]) % 3
    data = LabeledData(X.T.copy(), np.array([0, 3, 0, 0]), ClassTarget(y, np.arange(2)))
    data = sort_rows_canonically(data)
    coordinates = literal_gbnrs.embed_features(data.X, nominal=[1])
    points = np.hstack([coordinates[feature] for feature in features or range(N_FEATURES)])
    expected_balls = literal_gbnrs.split_rows(points, data.y, np.arange(80), min_purity)

    balls = fuzzy.generate_granular_balls(data, features, min_purity=min_purity)
    assert balls.sizes.tolist() == [len(rows) for rows in expected_balls]
    for ball, rows in enumerate(expected_balls):
        center = points[rows].mean(axis=0)
        assert (balls.ball_indices[rows] == ball).all()
        assert balls.centers[ball, 0] == pytest.approx(center[0])
        assert balls.centers[ball, 1] == np.bincount(data.X[rows, 1].astype(int)).argmax()
        assert balls.radii[ball] == pytest.approx(np.linalg.norm(points[rows] - center, axis=1).mean())
        assert balls.purities[ball] == np.mean(data.y[rows] == balls.labels[ball]) >= min_purity


def test_granular_balls_refuse_array():
    with pytest.raises(ValueError, match="data is a ndarray"):
        fuzzy.generate_granular_balls(np.zeros((4, 2)))


def test_granular_balls_keep_conflicting_duplicates_in_one_impure_ball():
    target = ClassTarget(np.array([0, 1, 1, 0, 0]), np.arange(2))
    data = LabeledData(np.array([[2.0, 2.0, 2.0, 7.0, 7.0]]), np.zeros(1, int), target)
    balls = fuzzy.generate_granular_balls(data)
    assert balls.ball_indices.tolist() == [0, 0, 0, 1, 1]
    assert balls.labels.tolist() == [1, 0]
    assert balls.purities.tolist() == [2 / 3, 1]


def test_granular_balls_invariant_to_row_order_with_tied_distances():
    data = make_labeled_data(80)
    data = data.with_values(np.rint(data.columns).clip(-1, 1))
    rows = np.random.default_rng(0).permutation(80)
    expected = fuzzy.generate_granular_balls(data).ball_indices[rows]
    actual = fuzzy.generate_granular_balls(data.take(rows)).ball_indices
    np.testing.assert_array_equal(actual[:, None] == actual, expected[:, None] == expected)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"min_purity": 0}, "min_purity=0 is not valid"),
        ({"min_purity": 95}, "min_purity=95 is not valid"),
        ({"features": [4]}, r"features=\[4\] is not valid"),
    ],
)
def test_granular_balls_error_names_invalid_parameter(params, message):
    with pytest.raises(InputError, match=message):
        fuzzy.generate_granular_balls(make_labeled_data(), **params)
