"""No selector's result depends on how its data is written, unless its tag `depends_on` declares that."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fuzzysel import make_selector
from fuzzysel.core.registry import SELECTORS

pytestmark = pytest.mark.filterwarnings("ignore:the reduct is empty")

SELECTOR_NAMES = [name for name in SELECTORS if name != "rankings"]  # `rankings` only reads a file
FAST_PARAMS = {"forest": {"n_estimators": 5}, "sequential": {"folds": 2}, "auto": {"folds": 3}}
DATASET_SEEDS = {"continuous": 0, "discrete": 1, "mixed": 2}
N_FEATURES = 6
N_SELECTED = 4
SCORE_TOLERANCE = 1e-4  # an offset of 1e9 rounds the values to 1e-7


@cache
def make_dataset(kind, seed):
    """Return X, y and the nominal features. The classes are of equal size, and the rows are sorted by class."""
    rng = np.random.default_rng(seed)
    n_classes = 2 if kind == "discrete" else 3
    y = np.repeat(np.arange(n_classes), 60 if kind == "discrete" else 25)
    X = rng.normal(size=(len(y), N_FEATURES)) + y[:, None] * rng.uniform(0.3, 1.2, N_FEATURES)
    if kind == "continuous":
        X[:, 0] = np.exp(X[:, 0])
        return X, y, ()
    if kind == "discrete":
        X[:, :3] = X[:, :3] > 0.5
        X[:, 3:] = np.rint(X[:, 3:]).clip(-1, 2) * [1, 3, 1]
        return X, y, (5,)
    X[:, 0] = np.minimum(X[:, 0], np.quantile(X[:, 0], 0.3))  # mostly at its maximum
    X[:, 1:5] = np.rint(X[:, 1:5] * [1, 4, 1, 2])
    X[:, 1] %= 4
    X[:, 1:4][rng.random((len(y), 3)) < 0.1] = np.nan
    return X, y, (1,)


def compute_selection(name, X, y, nominal):
    """Return the selected features, best first, and their scores."""
    params = FAST_PARAMS.get(name, {})
    size = None if make_selector(name).selects_size else N_SELECTED
    selector = make_selector(name, n_features_to_select=size, nominal=list(nominal), **params).fit(X, y)
    features = selector.order_[: selector.n_features_]
    return features, selector.scores_[features]


def make_variants(X, y, nominal):
    """Return the equivalent forms of a dataset that keep its column order, by the property that they change."""
    is_numeric = ~np.isin(np.arange(N_FEATURES), nominal)
    rows = np.random.default_rng(0).permutation(len(y))
    column_names = [f"x{feature}" for feature in range(N_FEATURES)]
    is_odd = np.arange(N_FEATURES) % 2 == 1
    return {
        "row-order": (X[rows], y[rows]),
        "small-unit": (X * np.where(is_numeric, 1e-9, 1), y),
        "large-unit": (X * np.where(is_numeric, 1e9, 1), y),
        "offset": (X + 1e9 * is_numeric, y),
        "class-names": (X, np.array(["z", "a", "m"])[y]),
        "pandas": (pd.DataFrame(X, columns=column_names, index=rows), pd.Series(y, index=rows)),
        "polars": (pl.DataFrame(X, schema=column_names, orient="row", nan_to_null=True), pl.Series(y)),
        "sign": (np.where(is_odd, X, -X), y),
        "sign of all": (-X, y),
    }


def is_same_selection(actual, expected, allow_ties=False):
    """Compare two selections. With `allow_ties`, they may diverge at a step where their scores are equal."""
    actual_features, actual_scores = actual
    expected_features, expected_scores = expected
    for step, (feature, expected_feature) in enumerate(zip(actual_features, expected_features, strict=False)):
        if feature != expected_feature:
            return allow_ties and actual_scores[step] == pytest.approx(expected_scores[step], abs=1e-11)
        expected_score = pytest.approx(expected_scores[step], rel=SCORE_TOLERANCE, abs=SCORE_TOLERANCE)
        if actual_scores[step] != expected_score:
            return False
    return len(actual_features) == len(expected_features)


def find_dependencies(name, kind, seed):
    """Return the properties of one dataset that change the result of the selector `name`."""
    X, y, nominal = make_dataset(kind, seed)
    expected = compute_selection(name, X, y, nominal)
    dependencies = set()
    for variant, data in make_variants(X, y, nominal).items():
        if not is_same_selection(compute_selection(name, *data, nominal), expected):
            dependencies.add(variant.removesuffix(" of all"))

    columns = np.array([3, 5, 0, 4, 2, 1])
    permuted_nominal = np.flatnonzero(np.isin(columns, nominal)).tolist()
    features, scores = compute_selection(name, X[:, columns], y, permuted_nominal)
    if name == "random":  # its scores are attached to the indices, so they would count as ties
        scores = np.zeros(len(scores))
    if not is_same_selection((columns[features], scores), expected, allow_ties=True):
        dependencies.add("column-order")
    return dependencies


def is_sign_dependent_at_tied_cuts(name):
    """Negate a column in which two cuts have equal class entropy, which random data seldom has."""
    values_by_class = [
        [-5, -3, -2, 0, 0, 0, 1, 1, 2, 3],
        [1, 3, 3, 3, 4, 4, 5, 5, 6, 6],
        [5, 5, 6, 6, 7, 7, 8, 9, 9, 10],
    ]
    X = np.reshape(values_by_class, (-1, 1)).astype(float)
    y = np.repeat(np.arange(3), 10)
    return not is_same_selection(compute_selection(name, -X, y, ()), compute_selection(name, X, y, ()))


@pytest.mark.parametrize("name", SELECTOR_NAMES)
def test_selector_depends_on_exactly_the_declared_properties(name):
    dependencies = set()
    for kind, seed in DATASET_SEEDS.items():
        dependencies |= find_dependencies(name, kind, seed)
    if is_sign_dependent_at_tied_cuts(name):
        dependencies.add("sign")
    assert dependencies == make_selector(name).depends_on


@pytest.mark.parametrize("name", SELECTOR_NAMES)
def test_docstring_explains_each_declared_dependency(name):
    selector = make_selector(name)
    docstring = " ".join(type(selector).__doc__.split())
    for data_property in selector.depends_on:
        assert f"{data_property.replace('-', ' ')} by definition" in docstring
