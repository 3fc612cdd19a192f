"""Tests of `gbnrs`, against its literal algorithm and on data with a known reduct."""

from itertools import product

import numpy as np
import pytest

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.measures.row_order import sort_rows_canonically
from fuzzysel.selectors import GBNRS, gbnrs
from tests import literal_gbnrs


def make_dataset(kind, seed):
    """Return X and y in canonical order, and the nominal features. "discrete" has conflicting duplicates."""
    rng = np.random.default_rng(seed)
    shape = {"continuous": (150, 6), "discrete": (120, 5), "mixed": (90, 8), "wide": (30, 60)}[kind]
    y = np.arange(shape[0]) % 3
    X = rng.normal(size=shape) + y[:, None] * rng.uniform(0, 1.2, shape[1])
    nominal = [1, 4] if kind in ("discrete", "mixed") else []
    if kind == "discrete":
        X = np.rint(X).clip(0, 2)
    X[:, nominal] = np.rint(X[:, nominal]) % 3
    levels = 3 * np.isin(np.arange(shape[1]), nominal)
    data = sort_rows_canonically(LabeledData(X.T.copy(), levels, ClassTarget(y, np.arange(3))))
    return data.X, data.y, nominal


@pytest.mark.parametrize("use_gram", [False, True])
@pytest.mark.parametrize("kind", ["continuous", "discrete", "mixed", "wide"])
@pytest.mark.parametrize(("seed", "forced_features"), [(0, []), (1, []), (2, [3, 0])])
def test_reduct_and_scores_match_literal_algorithm(monkeypatch, use_gram, kind, seed, forced_features):
    monkeypatch.setattr(gbnrs, "is_gram_faster", lambda *_: use_gram)
    X, y, nominal = make_dataset(kind, seed)
    significances = literal_gbnrs.select_reduct(X, y, nominal, forced_features)
    unforced_features = [feature for feature in significances if feature not in forced_features]
    unforced_features.sort(key=significances.get, reverse=True)

    selector = GBNRS(nominal=nominal, keep=forced_features).fit(X, y)
    assert selector.order_.tolist() == forced_features + unforced_features
    assert selector.scores_[unforced_features].tolist() == [significances[f] for f in unforced_features]


def test_reduct_of_xor_is_its_two_inputs():
    X = np.repeat(list(product([0, 1], repeat=4)), 3, axis=0)
    selector = GBNRS().fit(X, X[:, 1] ^ X[:, 2])
    assert selector.order_.tolist() == [1, 2]
    assert selector.scores_[[1, 2]].tolist() == [1, 1]


def test_n_features_to_select_cuts_reduct_and_never_pads_it():
    X, y, _ = make_dataset("wide", 0)
    reduct = GBNRS().fit(X, y).order_.tolist()
    assert 2 < len(reduct) < 60
    assert GBNRS(n_features_to_select=2).fit(X, y).order_.tolist() == reduct[:2]
    assert GBNRS(n_features_to_select=60).fit(X, y).order_.tolist() == reduct


def test_empty_positive_region_leaves_last_feature_with_score_zero():
    X = np.repeat(np.random.default_rng(0).random((10, 3)), 2, axis=0)
    selector = GBNRS().fit(X, np.arange(20) % 2)
    assert selector.order_.tolist() == [2]
    assert selector.scores_[2] == 0
