"""Test rows never affect training, unless `as_published:` asks for a leak."""

import numpy as np
import pytest

import fuzzysel
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import Split
from fuzzysel.core.targets import ClassTarget
from fuzzysel.model_selection.folds import LeakageConfig, prepare_split
from fuzzysel.model_selection.noise import Noise
from fuzzysel.preprocessing.config import PreprocessingConfig
from tests.generated import as_frame, make_shifted_classes

FAST_OPTIONS = {
    "classifiers": "knn",
    "metrics": "accuracy",
    "sizes": [],
    "tests": [],
    "repeats": 1,
    "jobs": 1,
}


def make_noise_datasets(n_datasets, n_rows, n_features):
    datasets = []
    for seed in range(n_datasets):
        X, y = make_shifted_classes(seed, n_rows, n_features, n_informative=0)
        datasets.append(fuzzysel.load_dataset(as_frame(X, y), name=str(seed)))
    return datasets


def compute_mean_scores(results):
    """Return the mean scores of the leak-free run and of the run as published."""
    return results.summary["mean"].mean(), results.as_published.summary["mean"].mean()


@pytest.mark.slow
def test_wide_noise_scores_at_chance_unless_ranked_on_all_rows():
    results = fuzzysel.compare(
        make_noise_datasets(20, 60, 2000),
        "correlation",
        features=10,
        as_published={"fit_on": "all-rows"},
        **FAST_OPTIONS,
    )
    leak_free, as_published = compute_mean_scores(results)
    assert leak_free == pytest.approx(0.5, abs=0.05)
    assert as_published > 0.75


@pytest.mark.parametrize(
    "options",
    [
        {
            "selectors": {"name": "f-information", "tune": {"eta": [0.5, 1, 2], "beta": [0, 1, 4]}},
            "features": 3,
        },
        {"selectors": "correlation", "features": "auto", "sizes": "all"},
        {
            "selectors": "mim",
            "classifiers": {"name": "knn", "tune": {"k": [1, 3, 5, 9, 15, 25]}},
            "features": "half",
        },
    ],
)
@pytest.mark.slow
def test_tuning_on_noise_scores_at_chance_unless_best_on_test(options):
    results = fuzzysel.compare(
        make_noise_datasets(16, 60, 15),
        folds=4,
        as_published={"choose": "best-on-test"},
        **FAST_OPTIONS | options,
    )
    leak_free, as_published = compute_mean_scores(results)
    assert leak_free == pytest.approx(0.5, abs=0.05)
    assert as_published > leak_free + 0.04


def test_grouped_splits_lower_parkinsons_accuracy(data_directory):
    results = fuzzysel.compare(
        "parkinsons", "all-features", as_published={"groups": "ignore"}, **FAST_OPTIONS | {"repeats": 10}
    )
    leak_free, as_published = compute_mean_scores(results)
    assert 0.72 < leak_free < 0.79
    assert as_published > 0.9


@pytest.mark.slow
def test_fuzzy_entropy_reproduces_shen_accuracy_on_wdbc():
    options = {"classifiers": "similarity", "protocol": "half-splits", "repeats": 1000, "features": 8}
    results = fuzzysel.compare("wdbc", "fuzzy-entropy", **FAST_OPTIONS | options)
    assert results.summary["mean"][0] == pytest.approx(0.9487, abs=0.003)


@pytest.mark.parametrize("values", ["raw", "min-max", "standard", "bins"])
@pytest.mark.parametrize("noise", [None, Noise("feature", 0.3), Noise("label", 0.3)])
def test_prepared_training_rows_do_not_depend_on_test_rows(values, noise):
    X, y = make_shifted_classes(0, 40, 4)
    X[::5, 0] = np.nan
    X[:, 3] = np.arange(40) % 4
    X_changed = np.vstack([X[:30], X[30:] * 100 + 7])
    y_changed = np.append(y[:30], 1 - y[30:])
    preprocessing = PreprocessingConfig(selectors={"values": values}, classifiers={"values": values})
    split = Split(np.arange(30), np.arange(30, 40))

    def prepare_fold(X, y):
        data = LabeledData(X.T.copy(), np.array([0, 0, 0, 1]), ClassTarget(y, np.arange(2)))
        return prepare_split(data, split, preprocessing, LeakageConfig(), noise)

    original = prepare_fold(X, y)
    changed = prepare_fold(X_changed, y_changed)
    for expected, actual in [(original.imputed, changed.imputed), (original.train, changed.train)]:
        np.testing.assert_array_equal(actual.columns, expected.columns)
        np.testing.assert_array_equal(actual.levels, expected.levels)
        np.testing.assert_array_equal(actual.y, expected.y)
    assert not hasattr(original.test, "y")


def test_noise_lowers_accuracy_and_stability():
    noise = [
        {"kind": "label", "levels": [0.4], "copies": 5},
        {"kind": "feature", "levels": [0.01, 3], "copies": 5},
    ]
    results = fuzzysel.compare("wdbc", "mim", noise=noise, features=5, **FAST_OPTIONS)
    accuracy = results.noise.set_index(["noise", "level"])["mean"]
    noiseless_accuracy = results.summary["mean"][0]
    assert accuracy["label", 0] == accuracy["feature", 0] == noiseless_accuracy
    assert noiseless_accuracy > accuracy["label", 0.4] + 0.15
    stability = results.stability.query("measure == 'kuncheva'").set_index("perturbation")["value"]
    assert stability["feature-noise=0.01"] > 0.8 > stability["feature-noise=3"]
