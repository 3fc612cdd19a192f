"""The remedy that a refusal suggests first leaks nothing, and the checks serve a continuous target too."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fuzzysel.core.errors import InputError
from fuzzysel.core.targets import ContinuousTarget
from fuzzysel.datasets import load_dataset
from fuzzysel.datasets.checks.columns import ColumnDecisions
from fuzzysel.datasets.checks.decide import apply_column_rules
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.frames import read_frame
from tests import ordinary
from tests.notes import has_note
from tests.ordinary import FLAGGED_CASES

# In these tables no feature is related to the class of a new subject, period or row.
NOISE_CASES = [
    "oversampled class",
    "jittered minority class",
    "jittered rows",
    "integer subject identifiers",
    "shuffled subjects with two rows each",
    "subjects with mixed classes",
    "twelve numbered subjects that overlap",
    "random walks in file order",
    "shuffled random walks with dates",
    "YYYYMMDD dates",
    "score from an earlier model",
    "column filled for one class",
    "integer ward codes",
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def load_with_first_suggestions(table):
    """Load `table`, and answer each refusal with the first option that it names."""
    options = {}
    for _ in range(3):
        try:
            return load_dataset(table, **options)
        except InputError as error:
            option, argument = re.search(r"--([a-z]+)(?: '(\w+)')?", str(error)).groups()
            options[option] = argument or re.search(r"column '(\w+)'", str(error))[1]
    pytest.fail(f"the table is still refused with {options}")


def score_nearest_neighbor(dataset):
    """Return the accuracy of 1-NN over chance, under splits that respect the dataset's groups or time."""
    X = pd.get_dummies(dataset.X).fillna(-1).to_numpy(dtype=float)
    y = dataset.y.to_numpy()
    order = np.arange(len(y))
    if dataset.time is not None:
        order = np.argsort(dataset.time.to_numpy())
        splitter = TimeSeriesSplit(4)
    else:
        splitter = (KFold if dataset.groups is None else GroupKFold)(5, shuffle=True, random_state=0)
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    scores = cross_val_score(
        model, X[order], y[order], groups=dataset.groups, cv=splitter, scoring="balanced_accuracy"
    )
    return scores.mean() - 0.5


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")  # a period may have one class
@pytest.mark.parametrize("case", NOISE_CASES)
def test_first_suggestion_scores_at_chance_on_noise(case):
    tables = [FLAGGED_CASES[case][0](np.random.default_rng(seed)) for seed in range(3)]
    assert np.mean([score_nearest_neighbor(load_with_first_suggestions(table)) for table in tables]) < 0.08


def test_first_suggestion_for_stems_groups_by_subject(rng):
    table = ordinary.make_mixed_subject_frame(rng)
    table["mouse"] += [f"_{row}" for row in range(len(table))]
    with pytest.raises(InputError, match="--group mouse --group-pattern") as raised:
        load_dataset(table)
    pattern = re.search(r"--group-pattern '(.+)'", str(raised.value))[1]
    assert load_dataset(table, group="mouse", group_pattern=pattern).groups.nunique() == 30


def test_clusters_across_given_groups_are_rejected(rng):
    table = ordinary.make_jittered_frame(rng).assign(site=rng.integers(20, size=320))
    with pytest.raises(InputError, match="tight clusters"):
        load_dataset(table, group="site")


def test_adjacent_batches_are_rejected_despite_relevant_offsets():
    # With this seed, relevance weights from all rows retain most of the score without the adjacent rows.
    table = ordinary.make_adjacent_batch_frame(np.random.default_rng(2))
    with pytest.raises(InputError, match=ordinary.BLOCK_FINDING):
        load_dataset(table)


def test_copied_integer_measurements_are_not_suggested_as_groups(rng):
    with pytest.raises(InputError, match="as copies or repeated visits") as raised:
        load_dataset(ordinary.make_masked_copy_frame(rng, decimals=0))
    assert "give it to --group" not in str(raised.value)


def check_continuous_target(frame, y):
    """Return the decisions on `frame` with `y` as its target, and the duplicate rows."""
    options = ReadOptions()
    table = read_frame(frame.assign(**{"class": y}), "data", options)
    decisions = ColumnDecisions(table, reserved={table.resolve_column("class")})
    return decisions, apply_column_rules(decisions, ContinuousTarget(np.asarray(y)), options, False)


@pytest.mark.parametrize(
    "transform",
    [np.exp, np.negative, np.floor, lambda y: y > 0.5, lambda y: y + np.sin(1000 * y) / 100],
    ids=["exponential", "negated", "binned", "thresholded", "perturbed"],
)
def test_monotone_function_of_continuous_target_is_rejected(transform, rng):
    y = rng.normal(size=200)
    decisions, _ = check_continuous_target(ordinary.make_noise_frame(rng).assign(x3=1.0 * transform(y)), y)
    assert list(decisions.column_errors) == [3]
    assert "monotone function" in decisions.column_errors[3]


@pytest.mark.parametrize("sort_key", [None, "class", "x0"])
def test_strong_predictors_of_continuous_target_are_accepted(sort_key, rng):
    frame = ordinary.make_signal_frame(rng, 300).assign(x1=rng.integers(12, size=300))
    frame["class"] = frame["x0"] + frame["x1"] / 5 + rng.normal(size=300) / 5
    frame = frame.sort_values(sort_key) if sort_key else frame
    decisions, duplicates = check_continuous_target(frame, frame["class"])
    assert (decisions.column_errors, decisions.row_errors, decisions.groups, duplicates) == (
        {},
        [],
        None,
        None,
    )


def test_subjects_are_found_for_continuous_target(rng):
    frame = ordinary.make_subject_frame(rng, range(40))
    y = rng.normal(size=40).repeat(10) + rng.normal(size=400) / 2
    decisions, _ = check_continuous_target(frame, y)
    assert "identifier that repeats" in decisions.column_errors[frame.columns.get_loc("mouse")]


def test_series_is_found_for_continuous_target(rng):
    decisions, _ = check_continuous_target(
        ordinary.make_random_walk_frame(rng), rng.normal(size=500).cumsum()
    )
    [error] = decisions.row_errors
    assert "--time 'row'" in error


def test_copies_are_grouped_for_continuous_target(rng):
    frame = ordinary.make_noise_frame(rng, 100, y=rng.normal(size=100))
    copies = ordinary.shuffle_rows(rng, pd.concat([frame] * 3, ignore_index=True))
    _, duplicates = check_continuous_target(copies, copies["class"])
    assert len(duplicates.first_indices) == 100
    decisions, _ = check_continuous_target(ordinary.add_jitter(rng, copies), copies["class"])
    assert has_note(decisions.notes, "clustered_rows", n_rows=300)
