"""Predictions of every registered classifier are independent of row order, units, class names and the container."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fuzzysel import make_classifier
from fuzzysel.classifiers import KNN
from fuzzysel.classifiers.tuned import TunedClassifier
from fuzzysel.core.registry import CLASSIFIERS

N_TRAIN = 60
N_ROWS = 260
QUICK_PARAMS = {"random-forest": {"n_estimators": 6}, "boosting": {"n_estimators": 3}}
DATA_KINDS = ["continuous", "tied", "tied-binary", "mixed"]


class Problem(NamedTuple):
    """`X` has the training rows and then the test rows. Class `i` is called `class_names[i]`."""

    X: object
    y: np.ndarray
    class_names: tuple = ("a", "b", "c")
    nominal: tuple | None = None


def make_problem(kind, seed=0):
    """Return a problem whose classes have equal sizes, so that their sizes cannot decide a tie."""
    rng = np.random.default_rng(seed)
    y = np.arange(N_ROWS) % (2 if kind == "tied-binary" else 3)
    values = rng.normal(size=(N_ROWS, 3)) + np.outer(y, [0.7, -0.4, 0])
    X = pd.DataFrame(values, columns=["first", "second", "third"])
    if kind != "continuous":
        X = X.round()
        X.iloc[-60:] += 0.5  # test rows at the midpoints between training values
    if kind == "mixed":
        X["third"] = rng.lognormal(size=N_ROWS)
        X = X.mask(rng.random(X.shape) < 0.1)
        X["constant"] = 0.3
        codes = (y + rng.integers(3, size=N_ROWS)) % 4
        X["site"] = pd.Series(np.array(list("pqrs"))[codes]).mask(rng.random(N_ROWS) < 0.1)
        X["ward"] = pd.Categorical(rng.choice(["1", "2", "3"], N_ROWS))
    return Problem(X, y[:N_TRAIN])


def permute_rows(problem):
    permutation = np.random.default_rng(1).permutation(N_TRAIN)
    rows = np.append(permutation, np.arange(N_TRAIN, N_ROWS))
    return problem._replace(X=problem.X.iloc[rows], y=problem.y[permutation])


def rescale_columns(problem, scales, offsets):
    X = problem.X.copy()
    for index, name in enumerate(X.select_dtypes("number")):
        X[name] = X[name] * scales[index % len(scales)] + offsets[index % len(offsets)]
    return problem._replace(X=X)


def convert_to_numpy(problem):
    X = problem.X.copy()
    nominal_names = X.select_dtypes(exclude="number").columns
    for name in nominal_names:
        codes = X[name].astype("category").cat.codes
        X[name] = codes.mask(codes < 0)
    return problem._replace(X=X.to_numpy(float), nominal=tuple(X.columns.get_indexer(nominal_names)))


TRANSFORMS = {
    "row-order": permute_rows,
    "small-unit": lambda problem: rescale_columns(problem, [1e-9], [0]),
    "large-unit": lambda problem: rescale_columns(problem, [1e9], [0]),
    "mixed-units": lambda problem: rescale_columns(problem, [1e-9, 1.8, 1e9], [3e-7, -273.15, 1e12]),
    "large-offset": lambda problem: rescale_columns(problem, [1], [1e9, -1e9, 0]),
    "class-names": lambda problem: problem._replace(class_names=("z", "x", "y")),
    "polars": lambda problem: problem._replace(X=pl.from_pandas(problem.X)),
    "numpy": convert_to_numpy,
}


def predict_classes(name, problem, **params):
    """Return the predicted class index of each test row."""
    classifier = make_classifier(name, nominal=problem.nominal, **QUICK_PARAMS.get(name, {}), **params)
    classifier.fit(problem.X[:N_TRAIN], np.array(problem.class_names)[problem.y])
    return [problem.class_names.index(label) for label in classifier.predict(problem.X[N_TRAIN:])]


@cache
def predict_untransformed(name, kind):
    return predict_classes(name, make_problem(kind))


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_predictions_are_invariant(name, transform):
    for kind in DATA_KINDS:
        expected = predict_untransformed(name, kind)
        assert len(set(expected)) > 1
        assert predict_classes(name, TRANSFORMS[transform](make_problem(kind))) == expected, kind


@pytest.mark.parametrize(
    ("name", "transform"),
    [
        ("c45", "small-unit"),
        ("cart", "small-unit"),
        ("cart", "large-offset"),
        ("cart", "class-names"),
        ("random-forest", "row-order"),
        ("knn", "class-names"),
    ],
)
def test_predictions_change_if_invariant_is_disabled(name, transform):
    problem = make_problem("tied")
    original = predict_classes(name, problem, invariant=False)
    assert predict_classes(name, TRANSFORMS[transform](problem), invariant=False) != original


def test_unscaled_knn_depends_only_on_relative_units():
    problem = make_problem("tied")
    expected = predict_classes("knn", problem, scale=False)
    assert predict_classes("knn", TRANSFORMS["small-unit"](problem), scale=False) == expected
    assert predict_classes("knn", TRANSFORMS["mixed-units"](problem), scale=False) != expected


@pytest.mark.parametrize("name", ["c45", "cart", "random-forest"])
def test_tree_separates_small_values_despite_outlier(name):
    X = np.append(np.arange(40) * 1e-9, 1e3)[:, None]
    y = np.arange(41) >= 20
    classifier = make_classifier(name, **QUICK_PARAMS.get(name, {})).fit(X, y)
    assert classifier.predict([[5e-9], [35e-9]]).tolist() == [False, True]


@pytest.mark.parametrize("has_groups", [False, True])
def test_tuning_is_independent_of_row_order_and_class_names(has_groups):
    X, y, *_ = make_problem("tied")
    X = X.to_numpy()
    groups = np.arange(N_TRAIN) // 2
    classifier = TunedClassifier(candidates=[KNN(k=k) for k in (1, 3, 5, 7, 9)])
    predictions = set()
    for seed in range(5):
        rng = np.random.default_rng(seed)
        rows = rng.permutation(N_TRAIN)
        labels = rng.permutation(3)
        classifier.fit(X[rows], labels[y[rows]], groups[rows] if has_groups else None)
        predictions.add(tuple(np.argsort(labels)[classifier.predict(X[N_TRAIN:])]))
    assert len(predictions) == 1
