"""The defaults for large datasets, and run time estimates."""

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from fuzzysel import commands
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.notes import Note
from fuzzysel.core.progress import format_duration
from fuzzysel.core.targets import ClassTarget
from fuzzysel.engine import large_data_defaults
from fuzzysel.engine.output_directory import CACHE_DIRECTORY_NAME, open_output_directory
from fuzzysel.engine.runtime_estimation import _extrapolate_seconds
from fuzzysel.execution.dispatch import Dispatcher, ExecutionOptions
from fuzzysel.preprocessing.config import InputTransform
from fuzzysel.selectors import MIM, ReliefF
from tests.notes import get_notes

FAST_OPTIONS = {"classifiers": "naive-bayes", "metrics": "accuracy", "jobs": 1}


def make_frame(n_rows, rng):
    y = rng.random(n_rows) < 0.3
    return pd.DataFrame(
        {"x": rng.normal(size=n_rows) + y, "z": rng.normal(size=n_rows), "class": np.where(y, "a", "b")}
    )


def count_splits(config=None, **arguments):
    plan = commands.prepare_run(config, arguments).plan
    return [len(dataset_plan.design.splits) for dataset_plan in plan.dataset_plans]


def test_fewer_splits_apply_only_to_large_data_and_unset_options():
    datasets = ["iris", "shifted[rows=2100,columns=10]", "shifted[rows=10100,columns=10]"]
    assert count_splits(datasets=datasets) == [30, 10, 5]
    assert count_splits(datasets=datasets, repeats=2) == [20, 20, 10]
    assert count_splits(datasets=datasets, folds=3) == [9, 3, 3]
    assert (
        count_splits(datasets=datasets, protocol="cv") == count_splits({"datasets": datasets}) == [30, 30, 30]
    )


def test_subsampling_is_noted_and_reproduced_by_stored_config(tmp_path, monkeypatch):
    monkeypatch.setattr(large_data_defaults, "_RANKING_BUDGET", 1)
    path = tmp_path / "t.csv"
    make_frame(4100, np.random.default_rng(0)).to_csv(path, index=False)
    first = fuzzysel.compare(path, ["relieff", "mim"], folds=2, **FAST_OPTIONS)
    assert Note("training_rows_subsampled", components=["relieff"], max_rows=2000) in get_notes(first)
    second = fuzzysel.run(first.config, jobs=1)
    pd.testing.assert_frame_equal(second.rankings, first.rankings)
    assert second.record["datasets"]["t"]["sampled"] == ["relieff"]
    assert "2,000" in second.record["datasets"]["t"]["preparation"]
    assert "a random subsample of the training rows was given to relieff." in first._repr_html_()
    del first.config["overrides"][0]["set"]["prepare"]
    is_changed = fuzzysel.run(first.config, jobs=1).rankings.score != first.rankings.score
    assert set(first.rankings.selector[is_changed]) == {"relieff"}


def test_subsample_is_stratified_and_keeps_every_class():
    y = np.repeat([0, 1, 2], [7000, 2995, 5])
    train = LabeledData(np.array([y], float), np.zeros(1, np.intp), ClassTarget(y, np.array([0, 2, 3])))
    subsample = InputTransform(max_pairwise_rows=1000).subsample_for_component(ReliefF(), train)
    assert subsample.class_sizes.tolist() == [700, 300, 5]
    assert subsample.target.classes.tolist() == [0, 2, 3]
    assert (subsample.columns[0] == subsample.y).all()
    assert InputTransform(max_pairwise_rows=1000).subsample_for_component(MIM(), train) is train


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("is_informative", [False, True])
def test_target_encoding_preserves_signal_without_leaking(n_classes, is_informative):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 500, 4000)
    y = codes % n_classes if is_informative else rng.integers(0, n_classes, 4000)
    rows = LabeledData(np.array([codes], float), np.array([500]), ClassTarget(y, np.arange(n_classes)))
    train = rows.take(np.arange(3000))
    test = rows.take_unlabeled_rows(np.arange(3000, 4000))
    transform = InputTransform(max_categories=9)
    encoded = np.append(transform.fit_transform(train).columns, transform.transform(test, train).columns)
    predicted = encoded > 0 if n_classes == 2 else encoded
    is_correct = predicted == y
    expected_accuracy = 1 if is_informative else 1 / n_classes
    assert is_correct[:3000].mean() == pytest.approx(expected_accuracy, abs=0.04)
    assert is_correct[3000:].mean() == pytest.approx(expected_accuracy, abs=0.04)


def test_target_encoding_excludes_own_group():
    subjects = np.arange(1000) // 5
    train = LabeledData(
        np.array([subjects], float), np.array([200]), ClassTarget(subjects % 2, np.arange(2)), subjects
    )
    assert not InputTransform(max_categories=9).fit_transform(train).columns.any()


def test_select_and_predict_support_high_cardinality_feature():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 150, 1500)
    y = codes % 2 == 0
    data = make_frame(1500, rng)
    data["code"] = [f"N{code}X" for code in codes]
    data["class"] = np.where(y, "a", "b")
    results = fuzzysel.select(
        data, target="class", classifier="logistic", folds=3, repeats=1, jobs=1, allow=["code"]
    )
    assert results.config["overrides"][0]["set"]["prepare"]["classifiers"] == {"max_categories": 100}
    assert results.selected.feature.tolist() == ["code"]
    assert results.summary["mean"][0] > 0.97
    assert fuzzysel.predict(results, pd.DataFrame({"code": ["N2X", "N3X"]})).predicted.tolist() == ["a", "b"]


@pytest.mark.parametrize("power", [1, 2])
def test_extrapolation_avoids_slow_trials(power):
    trial_seconds = []

    def time_trial(fraction):
        trial_seconds.append(0.01 + 3600 * fraction**power)
        return trial_seconds[-1]

    assert 1800 < _extrapolate_seconds(time_trial, 1_000_000, 12) < 7200
    assert sum(trial_seconds) < 20


def test_estimate_of_resumed_run_counts_cached_steps(tmp_path):
    options = {"datasets": "iris", "selectors": "mim", "folds": 3, **FAST_OPTIONS}
    fuzzysel.compare(**options, repeats=9, out=tmp_path)
    execution, arguments = commands.split_execution_options(options | {"out": tmp_path})
    cached_run = commands.prepare_run(None, arguments | {"repeats": 9})
    longer_run = commands.prepare_run(None, arguments | {"repeats": 10})
    assert commands.estimate_run_seconds(cached_run, execution) == 0
    assert commands.estimate_run_seconds(longer_run, execution) > 0
    estimates = []
    fuzzysel.compare(**options, repeats=10, out=tmp_path, forecast=estimates.append)
    assert estimates[0].share >= 28 / 31
    assert estimates[-1] == (1, 0, True)


def test_every_dataset_is_timed_before_any_finishes():
    estimates = []
    run = commands.prepare_run(
        {"datasets": ["iris", "wine"], "selectors": "mim", "protocol": "half-splits"}, {}
    )
    commands.execute_run(run, ExecutionOptions(jobs=1, forecast=estimates.append))
    first = next(estimate for estimate in estimates if estimate.is_timed)
    assert first.share == pytest.approx(4 / 202)
    assert first.seconds > 0


def test_format_duration_rounds_to_readable_units():
    formatted = [format_duration(seconds) for seconds in (1, 43, 600, 43_000, 1e6)]
    assert formatted == ["a few seconds", "about 45 s", "about 10 min", "about 12 h", "about 12 days"]


def test_wrapped_and_tuned_components_are_subsampled_unless_all_rows():
    options = {"datasets": "shifted[rows=40000,columns=10]", "selectors": "sequential"}
    options["classifiers"] = {"name": "knn", "tune": {"k": [1, 5]}}
    [dataset_plan] = commands.prepare_run(None, options).plan.dataset_plans
    preprocessing = dataset_plan.experiment.prepare
    selector = dataset_plan.selector_runs[0].selector
    classifier = dataset_plan.classifiers[0].component
    assert preprocessing.selectors.subsample_for_component(selector, dataset_plan.labeled_data).n_rows == 7000
    assert (
        preprocessing.classifiers.subsample_for_component(classifier, dataset_plan.labeled_data).n_rows
        == 15000
    )
    [dataset_plan] = commands.prepare_run(None, options | {"all_rows": True}).plan.dataset_plans
    assert dataset_plan.experiment.prepare.selectors == InputTransform()


def test_dry_run_times_only_missing_steps_and_preserves_directory(tmp_path, monkeypatch):
    options = {"datasets": "iris", "folds": 3, "repeats": 1, **FAST_OPTIONS, "out": tmp_path}
    fuzzysel.compare(selectors=["mim", "jmi"], **options)
    other_cache_path = tmp_path / CACHE_DIRECTORY_NAME / "of-another-release.sqlite"
    other_cache_path.touch()
    costs = {"mim": 1, "jmi": 1, "relieff": 100}

    def time_workload(dispatcher, workload, data):
        return sum(costs[selector_run.label] for selector_run in workload.selector_runs)

    monkeypatch.setattr(Dispatcher, "time_workload", time_workload)
    execution, arguments = commands.split_execution_options(options | {"selectors": [*costs]})
    with open_output_directory(tmp_path):
        assert commands.estimate_run_seconds(commands.prepare_run(None, arguments), execution) == 400
    assert other_cache_path.exists()
