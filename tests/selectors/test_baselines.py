"""Baselines against literal searches and scikit-learn's models, and the rough-set defaults on degenerate data."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from fuzzysel import make_selector
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.measures.row_order import sort_rows_canonically
from fuzzysel.model_selection.protocols import CrossValidation
from tests import literal
from tests.generated import make_shifted_classes


def make_noisy_copies(seed, n_samples=120, n_features=12):
    """Make categorical features, each a noisy copy of the class or of an earlier feature."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n_samples)
    columns = [y]
    for _ in range(n_features):
        source_index = rng.integers(len(columns))
        source = columns[source_index] if rng.random() < 0.6 else y
        is_copied = rng.random(n_samples) < rng.uniform(0.1, 0.8)
        columns.append(np.where(is_copied, source, rng.integers(0, 3, n_samples)))
    return np.column_stack(columns[1:]), y


@pytest.mark.parametrize("name", ["cfs", "fcbf"])
@pytest.mark.parametrize("seed", range(12))
def test_symmetrical_uncertainty_subset_matches_literal_search(name, seed):
    X, y = make_noisy_copies(seed)
    expected_order, expected_scores = getattr(literal, name)(X, y, 12)
    selector = make_selector(name, nominal=range(12)).fit(X, y)
    assert selector.order_.tolist() == expected_order
    assert selector.scores_[expected_order] == pytest.approx(expected_scores, abs=1e-9)


def test_cfs_backtracking_improves_merit():
    X, y = make_noisy_copies(8)
    greedy = make_selector("cfs", nominal=range(12), patience=1).fit(X, y)
    backtracking = make_selector("cfs", nominal=range(12), patience=5).fit(X, y)
    assert backtracking.order_.tolist() == literal.cfs(X, y, 12)[0]
    assert backtracking.scores_[backtracking.order_[-1]] > greedy.scores_[greedy.order_[-1]]


@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 1), (2, 0.4), (3, 1), (3, 0.4)])
def test_lasso_score_is_entry_penalty(n_classes, l1_ratio):
    rng = np.random.default_rng(1)
    y = np.arange(90) % n_classes
    X = rng.normal(size=(90, 5)) + rng.normal(size=(90, 1)) + 0.6 * rng.normal(size=(n_classes, 5))[y]
    standardized = (X - X.mean(axis=0)) / X.std(axis=0)
    penalties = make_selector("lasso", n_features_to_select=5, l1_ratio=l1_ratio).fit(X, y).scores_
    for feature, penalty in enumerate(penalties):
        for factor in (0.97, 1.03):
            model = LogisticRegression(alpha=90 * penalty * factor, l1_ratio=l1_ratio, solver="saga")
            model.set_params(tol=1e-8, max_iter=20_000, random_state=0).fit(standardized, y)
            assert model.coef_[:, feature].any() == (factor < 1)


def test_lasso_excludes_duplicate_and_elastic_net_includes_it():
    X, y = make_shifted_classes(0, 200, 5)
    X[:, 4] = X[:, 0]
    lasso = make_selector("lasso", n_features_to_select=4, l1_ratio=1).fit(X, y)
    elastic_net = make_selector("lasso", n_features_to_select=4, l1_ratio=0.3).fit(X, y)
    assert set(lasso.order_) == {0, 1, 2, 3}
    assert set(elastic_net.order_) == {0, 1, 2, 4}


def test_forest_sums_importances_over_categories():
    X, y = make_shifted_classes(0, 80, 3)
    codes = np.arange(80) % 3
    encoded = np.column_stack([np.eye(3)[codes], literal.scale_min_max(X)])
    importances = RandomForestClassifier(9, random_state=4).fit(encoded, y).feature_importances_
    selector = make_selector("forest", n_estimators=9, random_state=4, invariant=False)
    data = LabeledData(np.c_[codes, X].T.copy(), np.array([3, 0, 0, 0]), ClassTarget(y, np.arange(2)))
    assert selector.score_features(data) == pytest.approx([importances[:3].sum(), *importances[3:]])


def test_sequential_matches_cross_val_score_on_same_folds(in_process):
    X, y = make_shifted_classes(3, 100, 6, shift=0.7)
    selector = make_selector("sequential", classifier=GaussianNB(), metric="accuracy").fit(X, y)
    data = sort_rows_canonically(LabeledData(X.T.copy(), np.zeros(6, int), ClassTarget(y, np.arange(2))))
    splits = CrossValidation(folds=5, repeats=1).make_splits(data, (5,))
    folds = [(split.train, split.test) for split in splits]

    def score_candidate(feature, selected):
        return cross_val_score(GaussianNB(), data.X[:, [*selected, feature]], data.y, cv=folds).mean()

    expected_order, expected_scores = literal.select_greedily(6, 4, score_candidate)
    assert selector.order_.tolist() == expected_order
    assert selector.scores_[expected_order] == pytest.approx(expected_scores)


@pytest.mark.parametrize("name", ["frfs", "nrs", "fnrs"])
def test_reduct_search_continues_while_dependency_is_zero(name):
    X = np.array(list(np.ndindex(2, 2, 2, 2)))
    parity = X[:, :3].sum(axis=1) % 2
    assert make_selector(name).fit(X, parity).order_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["frfs", "nrs", "handi", "fnrs"])
def test_reduct_search_continues_past_categorical_noise(name):
    X, y = make_shifted_classes(0, 300, 5, n_informative=2, shift=2)
    X[:, 4] = np.arange(300) % 12
    assert {0, 1} <= set(make_selector(name, nominal=[4]).fit(X, y).order_)
