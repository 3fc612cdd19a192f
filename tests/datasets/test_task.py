"""Inferring the task, and reading a continuous target."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.core.migration import migrate_config
from fuzzysel.datasets import load_cohort, load_dataset, validate_dataset
from fuzzysel.datasets.generators import Friedman1, SparseLinear
from tests.notes import has_note

MEASUREMENTS = np.random.default_rng(1).normal(50, 10, 60).round(2)


def make_table(y, name="target", **columns):
    """Return three columns of noise, `columns`, and `y` in the column `name`, in a random order of rows."""
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(len(y), 3)).round(4), columns=["a", "b", "c"])
    return noise.assign(**columns, **{name: y}).sample(frac=1, random_state=0, ignore_index=True)


def make_table_with_cell(cell):
    """Return a table with a continuous target, whose cell in line 5 is `cell`."""
    table = make_table(MEASUREMENTS).astype({"target": object})
    table.loc[3, "target"] = cell
    return table


@pytest.mark.parametrize(
    "y",
    [MEASUREMENTS, np.arange(300) % 50 + 18, np.arange(7).repeat([30, 50, 60, 30, 9, 4, 1])],
    ids=["fractions", "ages", "counts"],
)
def test_quantity_is_regression_target_unless_declared_classes(y, load):
    table = make_table(y)
    dataset = load("A title\n" + table.to_csv(index=False))
    assert (dataset.task, dataset.y.dtype, dataset.y.tolist()) == (
        "regression",
        float,
        table["target"].tolist(),
    )
    assert dataset.notes[0].code == "continuous_target"
    assert "--task" in dataset.notes[0]
    for options in ({"nominal": "target"}, {"allow": "target"}, {"task": "classification"}):
        assert load(table, **options).task == "classification"


def test_integers_are_continuous_only_if_neighbours_have_similar_rows(load):
    rng = np.random.default_rng(2)
    y = np.arange(1, 39).repeat(5)
    signal = y / 10 + rng.normal(size=len(y))
    assert load(make_table(y, signal=signal)).task == "regression"
    renumbered = rng.permutation(38)[y - 1] + 1
    assert load(make_table(renumbered, signal=signal)).task == "classification"


def test_serial_numbers_issued_by_class_do_not_make_target_continuous(load):
    y = np.arange(1, 16).repeat(8)
    assert load(make_table(y, number=np.arange(len(y)))).task == "classification"


def test_numbered_classes_and_grades_stay_classes(load):
    assert load(load_dataset("libras", keep_raw=True).raw_frame).task == "classification"
    grades = np.arange(5).repeat([164, 55, 36, 35, 13])
    table = make_table(grades, signal=grades + np.random.default_rng(2).normal(size=len(grades)))
    assert load(table).task == "classification"
    assert load(table, task="regression").task == "regression"


def test_constructed_dataset_infers_task_and_states_it_once():
    table = make_table(MEASUREMENTS)
    dataset = validate_dataset(Dataset("own", table[["a", "b"]], table["target"].to_numpy()))
    assert dataset.task == "regression"
    revalidated = validate_dataset(replace(dataset, X=dataset.X[["a"]]))
    assert [note.code for note in revalidated.notes] == ["continuous_target"]
    assert validate_dataset(replace(load_dataset("zoo"), task="regression"), allow="order").y.dtype == float


def test_format_1_config_keeps_classes_except_in_catalog():
    datasets = [{"path": "a.csv"}, {"name": "uci:1"}, {"generator": "mine.py:make"}, {"name": "iris"}]
    migrated = migrate_config({"format": 1, "datasets": datasets}, "config.yaml")["datasets"]
    assert [entry.get("task") for entry in migrated] == [*["classification"] * 3, None]
    assert migrate_config({"datasets": datasets}, "study.yaml")["datasets"] == datasets


@pytest.mark.parametrize(
    ("cell", "hint", "options", "n_rows"),
    [
        ("ND", "--missing", {"missing": "ND"}, 59),
        ("<0.5", "--censored limit", {"censored": "limit"}, 60),
        ("inf", "finite", {"missing": "inf"}, 59),
        ("-999", "--missing '-999'", {"missing": -999}, 59),
    ],
)
def test_invalid_target_cell_is_rejected_until_option(cell, hint, options, n_rows, load, refusal):
    message = refusal(make_table_with_cell(cell))
    assert f"{cell!r} in line 5" in message
    assert hint in message
    dataset = load(make_table_with_cell(cell), **options)
    assert (dataset.task, len(dataset.y)) == ("regression", n_rows)


def test_text_among_repeated_integers_is_rejected(refusal):
    assert "'unknown' in line" in refusal(make_table([*np.arange(300) % 50 + 18, "unknown"]))


def test_constant_distinct_text_and_contradictory_targets_are_rejected(refusal):
    assert "is constant, 2.5" in refusal(make_table([2.5] * 20), task="regression")
    assert "is constant" in refusal(make_table([2.5] * 20))
    assert "neither classes nor a quantity" in refusal(make_table([f"name{row}" for row in range(20)]))
    assert "contradicts" in refusal(make_table(MEASUREMENTS), task="regression", nominal="target")


def test_decimal_commas_apply_to_target_also_in_labels_file(load, write):
    table = make_table(MEASUREMENTS, sample=[f"s{row}" for row in range(60)])
    expected = table["target"].tolist()
    assert load(table.to_csv(sep=";", decimal=",", index=False)).y.tolist() == expected
    named = write(table[["sample", "target"]].to_csv(sep=";", decimal=",", index=False), "named.csv")
    assert load(table[["sample", "a"]], labels=named).y.tolist() == expected
    plain = write(table["target"].to_csv(sep=";", decimal=",", index=False), "plain.csv")
    features = table[["a", "b"]].to_csv(sep=";", decimal=",", index=False)
    assert load(features, labels=plain, decimal="comma").y.tolist() == expected


def test_extreme_target_value_is_named_in_caution(load):
    assert has_note(
        load(make_table_with_cell(5120)).cautions, "extreme_target_value", cell="'5120' in line 5"
    )
    assert not load(make_table(MEASUREMENTS)).cautions


def test_survival_pair_is_rejected_in_both_directions(load, refusal):
    rng = np.random.default_rng(3)
    event_times, censoring_times = rng.exponential(300, 200), rng.uniform(100, 500, 200)
    status = (event_times < censoring_times).astype(int)
    table = make_table(np.minimum(event_times, censoring_times).round(), "OS.time", status=status)
    assert "--drop 'status'" in refusal(table, target="OS.time")
    assert "--drop 'OS.time'" in refusal(table, target="status")
    assert "--drop 'OS.time'" in refusal(table, target="status", task="classification")
    assert "OS.time" in load(table, target="status", task="classification", encoding="format-1").X
    assert load(table, target="OS.time", drop="status").task == "regression"
    assert load(table, target="status", drop="OS.time").task == "classification"
    assert load(table.rename(columns={"status": "marital_status"}), target="OS.time").task == "regression"
    assert "OS.time" in load(table.assign(status=rng.permutation(status)), target="status").X


def test_cohort_has_continuous_target(load):
    training = load(make_table(MEASUREMENTS))
    rows = pd.DataFrame({"a": [0.1, 0.2, 0.3], "target": [7, None, 7]})
    cohort = load_cohort(rows, training, ["a"])
    assert (cohort.task, cohort.y.dtype, cohort.y.tolist()) == ("regression", float, [7, 7])
    with pytest.raises(InputError, match="'high' in row 2"):
        load_cohort(rows.assign(target=[7, "high", 8]), training, ["a"])


def test_friedman1_follows_its_formula():
    dataset = validate_dataset(Friedman1(rows=50, columns=8, noise=0).generate())
    x0, x1, x2, x3, x4 = dataset.X[list(dataset.truth)].to_numpy().T
    assert dataset.task == "regression"
    np.testing.assert_allclose(
        dataset.y, 10 * np.sin(np.pi * x0 * x1) + 20 * (x2 - 0.5) ** 2 + 10 * x3 + 5 * x4
    )


def test_sparse_linear_depends_only_on_true_features():
    dataset = SparseLinear(rows=4000, columns=10, true=4).generate()
    coefficients = pd.Series(np.linalg.lstsq(dataset.X, dataset.y)[0], dataset.X.columns)
    np.testing.assert_allclose(coefficients[list(dataset.truth)], [0.5, -0.5, 0.5, -0.5], atol=0.04)
    assert coefficients.drop(list(dataset.truth)).abs().max() < 0.04
