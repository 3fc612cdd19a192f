import numpy as np
import pandas as pd
import pytest

from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import Note
from fuzzysel.datasets import load_cohort, load_dataset
from tests.ordinary import (
    make_categorical_frame,
    make_hourly_timestamps,
    make_oversampled_frame,
    make_signal_frame,
)


@pytest.fixture
def read_cohort(clinic, load, write):
    """A function that loads a cohort for the training table `clinic`, extended by `extra_columns`."""

    def read_cohort(content, feature_names=("ville", "âge"), extra_columns=None, **options):
        training = load(clinic.assign(**(extra_columns or {})), **options)
        return load_cohort(write(content, "cohort.csv"), training, feature_names, **options)

    return read_cohort


def test_cohort_columns_and_labels_matched_by_name(read_cohort):
    cohort = read_cohort(
        "Class,other,ÂGE,ville\nMALIN ,<1,31,zürich\nmalin,2,99,Oslo\nNA,3,33,Oslo\nmalin,4,?,\n"
    )
    assert list(cohort.X.columns) == ["ville", "âge"]
    assert cohort.X["ville"].cat.categories.tolist() == ["Besançon", "São Paulo", "Zürich", "Oslo"]
    assert cohort.X["ville"].cat.codes.tolist() == [2, 3, -1]
    np.testing.assert_array_equal(cohort.X["âge"], [31, 99, np.nan])
    assert (cohort.y.name, cohort.y.tolist()) == ("class", ["malin"] * 3)


def test_single_row_cohort_uses_training_categories(read_cohort):
    cohort = read_cohort(
        "site,class\n2.0,bénin\n", ["site"], {"site": [1, 2, 2, 3] * 10}, nominal="site", drop="dose"
    )
    assert (cohort.X["site"].tolist(), cohort.X["site"].cat.categories.tolist()) == ([2], [1, 2, 3])


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("dose,class\n1,malin\n", "lacks 'ville', 'âge'"),
        ("ville,âge,class\nOslo,1,malin\nOslo,2,unsure\n", "'unsure' in line 3 is unknown"),
        ("ville,âge,class\nOslo,-999,malin\n", "'âge' has -999 in line 2.*--missing -999"),
        ("ville,âge,class\nOslo,old,malin\n", "'old' in line 2"),
    ],
)
def test_incompatible_cohort_raises(content, expected_message, read_cohort):
    with pytest.raises(InputError, match=expected_message):
        read_cohort(content)


@pytest.mark.parametrize(
    ("training_ids", "shared_id", "new_id", "options"),
    [
        ([f"P{row // 2}" for row in range(40)], "p3", "P77", {"group": "id"}),
        ([f"P{row // 2}_{row}" for row in range(40)], "P3_99", "P77_1", {"group_pattern": r"P\d+"}),
        ([f"P{row}" for row in range(40)], "P3", "P77", {}),
        (range(1001, 1041), 1003, 1077, {}),
    ],
)
def test_identifier_shared_with_training_raises(training_ids, shared_id, new_id, options, read_cohort):
    content = "id,ville,âge,class\n{},Oslo,30,malin\n"
    assert read_cohort(content.format(new_id), extra_columns={"id": training_ids}, **options).identifiers == (
        "id",
    )
    with pytest.raises(InputError, match="shares 1"):
        read_cohort(content.format(shared_id), extra_columns={"id": training_ids}, **options)


def test_row_counter_may_overlap_training(read_cohort):
    assert (
        len(read_cohort("id,ville,âge,class\n1,Oslo,30,malin\n", extra_columns={"id": range(1, 41)}).y) == 1
    )


def test_labels_matched_without_features(read_cohort):
    cohort = read_cohort("dose,class\n1,Malin\n2,bénin\n", feature_names=[])
    assert (cohort.X.shape, cohort.y.tolist()) == ((2, 0), ["malin", "bénin"])


def test_missing_value_code_resolved_by_training_options(read_cohort):
    content = "ville,âge,class\nOslo,-999,malin\n"
    assert np.isnan(read_cohort(content, missing=-999).X["âge"][0])
    assert read_cohort(content, allow="âge").X["âge"][0] == -999


def test_blank_checkbox_uses_blank_category(read_cohort):
    cohort = read_cohort("smoker,class\n,malin\n1,malin\n", ["smoker"], {"smoker": [1, 1, None, None] * 10})
    assert cohort.X["smoker"].tolist() == ["(blank)", "1"]


@pytest.mark.parametrize(
    ("make_frame", "rows"),
    [
        (make_signal_frame, slice(200)),
        (make_signal_frame, slice(180, 230)),
        (lambda rng, n_rows: make_categorical_frame(rng, n_rows, 3), slice(200)),
        (lambda rng, n_rows: make_categorical_frame(rng, n_rows, 7), slice(100)),
    ],
    ids=[
        "identical",
        "overlapping",
        "identical with three categorical features",
        "half with seven categorical features",
    ],
)
def test_duplicates_of_training_rows_raise_and_new_rows_load(make_frame, rows):
    table = make_frame(np.random.default_rng(0), 400)
    training = load_dataset(table[:200])
    with pytest.raises(InputError, match="copies of rows of data"):
        load_cohort(table[rows][::-1], training, [])
    assert len(load_cohort(table[rows], training, [], allow="copies").y) == len(table[rows])
    assert load_cohort(table[200:], training, []).groups is None


@pytest.mark.parametrize("n_copies", [1, 2])
def test_training_duplicate_groups_require_no_cohort_column(n_copies):
    training = load_dataset(make_oversampled_frame(np.random.default_rng(0)))
    new_rows = make_signal_frame(np.random.default_rng(1), 30).astype({"class": bool})
    cohort = load_cohort(pd.concat([new_rows] * n_copies), training, ["x0"])
    assert len(cohort.y) == 30 * n_copies
    if n_copies == 1:
        assert cohort.groups is None
    else:
        assert cohort.groups.nunique() == 30


def test_caution_unless_cohort_is_later_than_training():
    table = make_signal_frame(np.random.default_rng(0)).assign(when=make_hourly_timestamps(200))
    training = load_dataset(table[50:100], time="when")
    assert load_cohort(table[100:], training, [], time="when").cautions == ()
    overlapping = load_cohort(table.drop(range(50, 100)), training, [], time="when")
    assert overlapping.cautions == (Note("cohort_not_later", n_rows=50, column="when", dataset="data"),)
    undated = load_cohort(table[100:].drop(columns="when"), training, [], time="when")
    assert undated.cautions == (Note("cohort_time_unknown", column="when", dataset="data"),)


@pytest.mark.parametrize("n_copies", [100, 25])
def test_rounded_copies_of_training_rows_raise(n_copies):
    table = make_signal_frame(np.random.default_rng(0), 300)
    training = load_dataset(table[:200])
    cohort = table[200 - n_copies : 300 - n_copies].round(1)
    with pytest.raises(InputError, match="rounded or perturbed copies"):
        load_cohort(cohort, training, [])
    assert len(load_cohort(cohort, training, [], allow="all").y) == 100
    assert len(load_cohort(table[200:].round(1), training, []).y) == 100
