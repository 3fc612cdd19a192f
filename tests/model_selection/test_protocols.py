"""The splits of the built-in protocols and of scikit-learn splitters."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn import model_selection
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import fuzzysel
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.model_selection.protocols import CrossValidation, HalfSplits, Holdout, LeaveOneOut, TimeOrdered
from tests.generated import as_frame, make_shifted_classes


def make_data(y, groups=None):
    y = np.asarray(y)
    target = ClassTarget(y, np.arange(y.max() + 1))
    return LabeledData(np.zeros((1, len(y))), np.zeros(1, int), target, groups)


def list_test_rows(splits):
    return [split.test.tolist() for split in splits]


@given(class_sizes=st.lists(st.integers(1, 40), min_size=2, max_size=5), n_folds=st.integers(2, 12))
def test_cross_validation_is_stratified_and_tests_each_row_once(class_sizes, n_folds):
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    splits = CrossValidation(folds=n_folds, repeats=1).make_splits(make_data(y), (0,))
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(y)))
    class_counts = np.array([np.bincount(y[split.test], minlength=len(class_sizes)) for split in splits])
    assert np.ptp(class_counts, axis=0).max() <= 1
    assert np.ptp(class_counts.sum(axis=1)) <= 1


@pytest.mark.parametrize(
    "protocol", [CrossValidation(), HalfSplits(repeats=5), Holdout(repeats=5), LeaveOneOut()]
)
@given(seed=st.integers(0, 999))
def test_train_and_test_groups_are_disjoint(protocol, seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 15, 90)
    y = rng.permutation(90) % 3
    for split in protocol.make_splits(make_data(y, groups), (seed,)):
        assert not set(groups[split.test]) & set(groups[split.train])


def test_half_splits_assign_odd_row_to_training():
    y = np.repeat([0, 1], [7, 10])
    splits = HalfSplits(repeats=9).make_splits(make_data(y), (0,))
    assert {tuple(np.bincount(y[split.test])) for split in splits} == {(3, 5)}


def test_splits_are_invariant_to_repeat_count_and_class_codes():
    y = np.arange(50) % 3
    two_repeats = list_test_rows(CrossValidation(folds=5, repeats=2).make_splits(make_data(y), (1,)))
    three_repeats = list_test_rows(CrossValidation(folds=5, repeats=3).make_splits(make_data(2 - y), (1,)))
    assert two_repeats == three_repeats[:10]
    assert two_repeats[0] != two_repeats[5]


def test_fixed_holdout_rejects_divided_group_and_empty_test_set():
    y = np.arange(10) % 2
    assert list_test_rows(Holdout(train_rows=7).make_splits(make_data(y), ())) == [[7, 8, 9]]
    with pytest.raises(ValueError, match="both sides"):
        Holdout(train_rows=7).make_splits(make_data(y, np.arange(10) // 2), ())
    with pytest.raises(ValueError, match="too few"):
        Holdout(train_rows=10).make_splits(make_data(y), ())


# A key with brackets is the specification of an equivalent protocol. Otherwise the splitter itself is passed.
SPLITTERS = {
    "time-ordered[folds=4]": model_selection.TimeSeriesSplit(4),
    "sklearn.model_selection:TimeSeriesSplit[n_splits=3,gap=9,max_train_size=40]": (
        model_selection.TimeSeriesSplit(3, gap=9, max_train_size=40)
    ),
    "shuffled": model_selection.ShuffleSplit(6, train_size=0.4, test_size=0.2, random_state=0),
    "repeated": model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
    "groups": model_selection.GroupKFold(4),
    "leave-one-out": model_selection.LeaveOneOut(),
}


@pytest.mark.parametrize("name", SPLITTERS)
def test_splitter_scores_match_cross_val_score(name, tmp_path):
    X, y = make_shifted_classes(0, 103, 6)
    groups = np.arange(103) // 5 if name == "groups" else None
    splitter = SPLITTERS[name]
    tree = DecisionTreeClassifier(random_state=0)
    pipeline = make_pipeline(SelectKBest(k=3), tree)
    expected = model_selection.cross_val_score(pipeline, X, y, groups=groups, cv=splitter)

    def run_comparison(protocol):
        return fuzzysel.compare(
            fuzzysel.Dataset("d", X, y, groups),
            f_classif,
            protocol=protocol,
            classifiers=tree,
            metrics="accuracy",
            features=3,
            sizes=[],
            report="views",
            prepare={"classifiers": {"order": "original"}},
            jobs=1,
            out=tmp_path,
        )

    results = run_comparison(name if "[" in name else splitter)
    assert results.scores["value"].tolist() == pytest.approx(expected)
    assert results.summary["ci_low"].notna().item() == (name != "leave-one-out")
    results_from_config = run_comparison(results.config["protocol"])
    assert results_from_config.scores["value"].tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_splitter_repeats_are_detected_and_seeded_by_run():
    def count_first_repeat_wins(n_repeats, seed):
        splitter = model_selection.RepeatedKFold(n_splits=3, n_repeats=n_repeats)
        results = fuzzysel.compare(
            "wine", ["mim", "luukka"], protocol=splitter, tests="mcnemar", seed=seed, jobs=1
        )
        return results.tests[["wins", "losses"]].to_numpy().tolist()

    counts = count_first_repeat_wins(n_repeats=1, seed=0)
    assert count_first_repeat_wins(n_repeats=3, seed=0) == counts
    assert count_first_repeat_wins(n_repeats=1, seed=1) != counts


def test_splitter_that_divides_group_is_rejected():
    frame = as_frame(*make_shifted_classes(0, 40, 3), subject=np.arange(40) % 10)
    with pytest.raises(ValueError, match=r"KFold.* puts a group on both sides"):
        fuzzysel.compare(frame, "mim", group="subject", protocol=model_selection.KFold(4))


@given(seed=st.integers(0, 999))
@example(seed=606)
def test_time_ordered_keeps_equal_times_and_groups_on_one_side(seed):
    rng = np.random.default_rng(seed)
    data = make_data(rng.permutation(80) % 2, rng.integers(0, 70, 80))
    data.time = rng.integers(0, 30, 80)
    splits = TimeOrdered(folds=4).make_splits(data, ())
    starts = np.sort(data.time)[[16, 32, 48, 64]]
    for split, start, stop in zip(splits, starts, [*starts[1:], np.inf], strict=True):
        assert data.time[split.train].max() < data.time[split.test].min()
        assert not set(data.groups[split.test]) & set(data.groups[split.train])
        # A block tests all its rows, unless holding out all its groups would remove most of the earlier rows.
        in_block = (data.time >= start) & (data.time < stop)
        earlier_groups = data.groups[data.time < start]
        is_panel = np.isin(earlier_groups, data.groups[in_block]).mean() > 0.5
        if is_panel:
            in_block &= np.isin(data.groups, data.groups[split.test])
        assert split.test.tolist() == np.flatnonzero(in_block).tolist()


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("protocol", ["time-ordered[folds=2]", model_selection.TimeSeriesSplit(2)])
def test_inner_folds_are_time_ordered_when_outer_folds_are(protocol):
    X, y = make_shifted_classes(0, 120, 3)
    recorded_rows = []

    def record_rows(X_train, y_train):
        recorded_rows.append(np.flatnonzero(np.isin(X[:, 0], X_train[:, 0])).tolist())
        return np.ones(3)

    fuzzysel.compare(as_frame(X, y), record_rows, protocol=protocol, features="auto", jobs=1)
    assert len(recorded_rows) == (2 + 3) * 6  # two splits and three timed fits, each with five inner folds
    assert all(rows == list(range(len(rows))) for rows in recorded_rows)
