"""`ClassTarget`, and the code that depends on the task only through `Target`."""

import numpy as np
import pytest

import fuzzysel
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import SamplingUnits, cap_class_sizes
from fuzzysel.core.targets import ClassTarget
from fuzzysel.selectors import Selector
from tests.generated import as_frame, make_shifted_classes


def make_target(values, **params):
    return ClassTarget(np.array(values), np.arange(max(values) + 1), **params)


def test_take_renumbers_classes_and_positive():
    target = make_target([0, 1, 1, 2, 2], positive=2, rare_classes=(0,))
    subset = target.take(np.array([4, 1, 3]))
    assert subset.values.tolist() == [1, 0, 1]
    assert subset.classes.tolist() == [1, 2]
    assert subset.positive == 1
    assert subset.rare_classes == ()


def test_contrasts_are_class_indicators():
    assert make_target([2, 0, 1, 0]).get_contrasts().tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize(("values", "expected"), [([0, 1, 2, 2], 2), ([2, 2, 1, 1, 0], 1)])
def test_baseline_is_lowest_majority_class(values, expected):
    assert make_target(values).predict_baseline() == expected


@pytest.mark.parametrize(("n_classes", "expected"), [(2, np.uint8), (256, np.uint8), (257, np.uint16)])
def test_prediction_dtype_holds_every_class(n_classes, expected):
    assert make_target(range(n_classes)).prediction_dtype == expected


def test_training_rows_exclude_rare_classes():
    data = LabeledData(
        np.array([[5.0, 6.0, 7.0, 8.0]]), np.zeros(1, int), make_target([1, 0, 2, 2], rare_classes=(0,))
    )
    train = data.take_training_rows()
    assert train.columns.tolist() == [[5, 7, 8]]
    assert train.y.tolist() == [0, 1, 1]
    assert train.n_classes == 2
    assert train.class_sizes.tolist() == [1, 2]


def test_splitting_and_subsampling_use_target_strata():
    strata = np.repeat([0, 1, 2], [300, 100, 20])

    class CustomStrataTarget(ClassTarget):
        def get_strata(self):
            return strata

    target = CustomStrataTarget(np.arange(420) % 2, np.arange(2))
    data = LabeledData(np.array([strata], float), np.zeros(1, int), target)
    assert SamplingUnits.from_data(data).strata.tolist() == strata.tolist()
    assert np.bincount(data.stratified_subsample(210).columns[0].astype(int)).tolist() == [150, 50, 10]
    assert np.bincount(cap_class_sizes(data, 120).columns[0].astype(int)).tolist() == [50, 50, 20]


def test_planning_refuses_selector_for_another_task():
    class RegressionSelector(Selector):
        supported_targets = frozenset({"regression"})

    with pytest.raises(fuzzysel.InputError, match="RegressionSelector does not support classification"):
        fuzzysel.compare(as_frame(*make_shifted_classes(0, 90, 4, shift=2)), RegressionSelector(), jobs=1)


def test_planning_reads_task_from_target(monkeypatch):
    class UndeclaredSelector(Selector):
        pass

    monkeypatch.setattr(ClassTarget, "task", "regression")
    with pytest.raises(fuzzysel.InputError, match="UndeclaredSelector does not support regression"):
        fuzzysel.compare(as_frame(*make_shifted_classes(0, 90, 4, shift=2)), UndeclaredSelector(), jobs=1)
