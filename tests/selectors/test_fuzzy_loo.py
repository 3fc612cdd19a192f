"""`fuzzy-loo` against its literal formula, and its limits on rows and candidates."""

import numpy as np
import pytest

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget, ContinuousTarget
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selectors import FuzzyLOO
from fuzzysel.selectors.kernel_smoother import KernelSmoother, LeaveOneOutSmoother, draw_balanced_rows
from tests.generated import make_shifted_classes

LEVELS = np.array([0, 0, 0, 0, 0, 0, 4, 2])


def make_data(task, grouped=False, n_rows=70):
    """Return six numeric and two nominal features, with three unequal classes or a continuous target."""
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(len(LEVELS), n_rows)) * 5 + 20
    columns[6] = rng.choice(4, n_rows, p=[0.5, 0.3, 0.1, 0.1])
    columns[7] = rng.integers(2, size=n_rows)
    response = columns[1] + abs(columns[3] - 20) + 6 * (columns[6] == 1) + rng.normal(size=n_rows)
    target = ContinuousTarget(response)
    if task == "classification":
        target = ClassTarget(np.digitize(response, np.quantile(response, [0.15, 0.5])), np.arange(3))
    return LabeledData(columns, LEVELS, target, groups=np.arange(n_rows) // 5 if grouped else None)


def compute_literal_relation(data, feature, bandwidth):
    column = data.columns[feature]
    if data.levels[feature]:
        differs = column[:, None] != column
        squared_distances = 2 * differs / differs.mean()
    else:
        squared_distances = ((column[:, None] - column) / column.std()) ** 2
    return (1 + squared_distances / bandwidth**2) ** -2


def compute_literal_loss(data, selected, candidate, bandwidth=1.4):
    """Evaluate the formula of docs/methods.md in double precision."""
    has_classes = data.target.task == "classification"
    weights = 1 / data.class_sizes[data.y] if has_classes else np.ones(data.n_rows)
    groups = np.arange(data.n_rows) if data.groups is None else data.groups
    relation = weights * (groups[:, None] != groups)
    for feature in selected:
        relation = relation * compute_literal_relation(data, feature, bandwidth)
    relation /= relation.max(axis=1, keepdims=True)
    relation *= compute_literal_relation(data, candidate, bandwidth)
    if has_classes:
        class_sums = (relation * (data.y[:, None] == data.y)).sum(axis=1)
        errors = 1 - (class_sums + 0.1 / data.n_classes) / (relation.sum(axis=1) + 0.1)
    else:
        standardized = (data.y - data.y.mean()) / data.y.std()
        errors = standardized - relation @ standardized / (relation.sum(axis=1) + 0.1)
    return np.average(errors**2, weights=weights)


def rank_literally(data, forced_features=(), bandwidth=1.4, max_candidates=300):
    """Return the order of all the features, and the loss of each unforced one."""
    order = list(forced_features)
    scores = []
    shortlist = []
    while len(order) < data.n_features:
        candidates = [feature for feature in shortlist if feature not in order]
        is_full_pass = len(scores) + 1 in (1, 2, 4, 8) or not candidates
        if is_full_pass:
            candidates = [feature for feature in range(data.n_features) if feature not in order]
        losses = {feature: compute_literal_loss(data, order, feature, bandwidth) for feature in candidates}
        if is_full_pass:
            shortlist = sorted(losses, key=losses.get)[:max_candidates]
        order.append(min(losses, key=losses.get))
        scores.append(losses[order[-1]])
    return order, scores


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    ("grouped", "forced_features", "params"),
    [
        (False, (), {}),
        (True, (), {}),
        (False, (5, 6), {"bandwidth": 0.6}),
        (False, (), {"max_candidates": 2}),
    ],
)
def test_ranking_matches_literal_formula(task, grouped, forced_features, params):
    data = make_data(task, grouped)
    expected_order, expected_scores = rank_literally(data, forced_features, **params)
    selector = FuzzyLOO(n_features_to_select=data.n_features, **params)
    ranking = selector.rank_features(data, RankContext(forced_features=forced_features))
    assert ranking.order.tolist() == expected_order
    assert ranking.scores[len(forced_features) :] == pytest.approx(expected_scores, rel=1e-5)


def test_pruned_losses_are_lower_bounds_with_exact_minimum():
    smoother = LeaveOneOutSmoother(make_data("classification"), 1.4, 1000, 400)
    smoother.add_feature(3)
    features = np.array([1, 0, 2, 4, 5, 6, 7])
    losses = smoother.compute_losses(features)
    pruned_losses = smoother.compute_losses(features, prune=True)
    assert pruned_losses.argmin() == losses.argmin()
    assert pruned_losses.min() == pytest.approx(losses.min())
    assert (pruned_losses <= losses + 1e-12).all()
    assert pruned_losses.sum() < 0.95 * losses.sum()


def test_smoother_predicts_literal_memberships():
    data = make_data("classification")
    smoother = KernelSmoother(data, np.arange(data.n_rows), data, bandwidth=1.0)
    relation = 1 / data.class_sizes[data.y]
    for feature in (1, 6):
        smoother.add_feature(feature)
        relation = relation * compute_literal_relation(data, feature, 1.0)
    relation /= relation.max(axis=1, keepdims=True)
    memberships = (relation @ np.eye(3)[data.y] + 0.1 / 3) / (relation.sum(axis=1, keepdims=True) + 0.1)
    assert smoother.predict() + 1 / 3 == pytest.approx(memberships, abs=1e-6)


def test_groups_demote_feature_that_identifies_subject():
    rng = np.random.default_rng(0)
    groups = np.arange(240) // 20
    y = groups % 2
    X = np.column_stack([groups, y + 2 * rng.normal(size=240)])
    selector = FuzzyLOO(n_features_to_select=1, nominal=[0])
    assert selector.fit(X, y).order_.tolist() == [0]
    assert selector.fit(X, y, groups).order_.tolist() == [1]


def test_single_group_leaves_out_only_the_row():
    X, y = make_shifted_classes(0, 60, 5, n_informative=1, shift=2)
    assert FuzzyLOO().fit(X[:, ::-1], y, groups=np.zeros(60)).order_[0] == 4


def test_missing_values_are_imputed_with_the_mean():
    X, y = make_shifted_classes(0, 80, 6)
    X[::7, :2] = np.nan
    imputed = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    np.testing.assert_allclose(FuzzyLOO().fit(X, y).scores_, FuzzyLOO().fit(imputed, y).scores_, rtol=1e-5)


def test_lowest_column_wins_tie():
    X, y = make_shifted_classes(0, 80, 4, n_informative=1, shift=2)
    assert FuzzyLOO().fit(X[:, [1, 0, 2, 0]], y).order_[0] == 1


def test_subsample_keeps_rare_class():
    y = (np.arange(5000) < 12).astype(np.intp)
    X = np.random.default_rng(0).normal(size=(5000, 6))
    X[:, 4] += 3 * y
    data = LabeledData(X.T.copy(), np.zeros(6, np.intp), ClassTarget(y, np.arange(2)))
    rows = draw_balanced_rows(data, 100)
    assert len(set(rows)) == 100
    assert y[rows[:24]].sum() == 12
    assert FuzzyLOO(max_reference_rows=100, max_evaluation_rows=40).fit(X, y).order_[0] == 4
