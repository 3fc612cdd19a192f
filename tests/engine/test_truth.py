"""Dataset generators, probes, and the metrics that need ground truth."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fuzzysel
from fuzzysel.datasets.generators import XOR, Ring, RingXOR, RingXORSum, Shifted
from fuzzysel.datasets.probes import add_probe_features
from fuzzysel.selectors import Selector
from tests.generated import as_frame, make_shifted_classes

FAST_OPTIONS = {"folds": 3, "repeats": 1, "jobs": 1}


@pytest.mark.parametrize(("generator", "n_informative"), [(Ring, 2), (XOR, 2), (RingXOR, 4), (RingXORSum, 6)])
def test_generator_thresholds_give_nearly_balanced_classes(generator, n_informative):
    data = generator(rows=200_000, columns=12).generate()
    expected_prior = 0.515 if generator is RingXOR else 0.5  # the area of the positive region
    assert data.y.mean() == pytest.approx(expected_prior, abs=0.004)
    assert data.truth == tuple(f"true_{index}" for index in range(n_informative))
    assert set(data.X.columns[:n_informative]) != set(data.truth)


def test_shifted_generator_has_specified_means_and_covariance():
    data = Shifted(rows=40_000, columns=23, true=3, shift=0.7).generate()
    shifts = data.X.groupby(data.y).mean().diff().iloc[1]
    expected_shifts = [0.7 if name in data.truth else 0.0 for name in shifts.index]
    assert shifts.tolist() == pytest.approx(expected_shifts, abs=0.04)
    noise_covariance = data.X[["noise_3", "noise_12", "noise_13"]].cov().to_numpy()
    assert noise_covariance == pytest.approx(np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]), abs=0.03)
    assert data.y.mean() == 0.5


class ColumnOrderSelector(Selector):
    length: int = 6

    stops_itself = True

    def criterion(self, data, search):
        for _ in range(self.length):
            yield -np.arange(data.n_features)


@pytest.mark.slow
def test_recovery_is_computed_at_each_size():
    """The custom selector runs in another process, as it does by default."""
    frame = as_frame(*make_shifted_classes(0, 60, 6))
    options = {"truth": ["x0", "x2", "x5"], "metrics": "recovery", "sizes": "all", "features": "truth"}
    results = fuzzysel.compare(
        frame,
        [ColumnOrderSelector(), ColumnOrderSelector(length=1), "all-features"],
        **options,
        **FAST_OPTIONS,
    )
    full_curve, short_curve, all_features_curve = results.curves["mean"].to_numpy().reshape(3, 6).tolist()
    assert full_curve == pytest.approx([1, 1 / 2, 2 / 3, 2 / 3, 2 / 3, 1])
    assert short_curve == pytest.approx([1, 1 / 2, 1 / 3, 1 / 3, 1 / 3, 1 / 3])
    assert results.summary["mean"].tolist() == pytest.approx([2 / 3, 1 / 3, all_features_curve[0]])


def test_cache_invalidated_when_truth_changes(tmp_path):
    options = {"metrics": "recovery", "features": 1, "out": tmp_path, "report": "views", **FAST_OPTIONS}
    for truth, expected in (("petal length", 1), ("sepal width", 0)):
        results = fuzzysel.compare("iris", "correlation", truth=truth, **options)
        assert results.summary["mean"].item() == expected


def test_validity_is_fraction_of_selected_features_that_are_not_probes():
    results = fuzzysel.compare(
        "wine", ["luukka", "random[draws=40]"], probes="100%", features=9, **FAST_OPTIONS
    )
    selected = results.selections.query("selector == 'luukka'")["feature"]
    validity, random_validity = results.summary.query("metric == 'validity'")["mean"]
    assert validity == pytest.approx(1 - selected.str.startswith("probe:").mean())
    assert random_validity == pytest.approx(0.5, abs=0.04)
    assert results.record["datasets"]["wine"]["probes"] == 13


def test_probes_preserve_values_and_group_structure():
    groups = np.arange(120) // 4
    kinds = np.array(["a", "b", None])[groups % 3]
    frame = as_frame(*make_shifted_classes(0, 120, 2), kind=kinds, subject=groups)
    data = add_probe_features(fuzzysel.load_dataset(frame, group="subject"), 2, 0)
    assert len(data.probes) == 6
    assert set(data.X.columns[:3]) != {"x0", "x1", "kind"}
    for probe in data.probes:
        original = data.X[probe.partition(":")[2]]
        shuffled = data.X[probe]
        assert sorted(map(str, original)) == sorted(map(str, shuffled))
        assert not original.equals(shuffled)
        is_constant_within_groups = shuffled.groupby(groups).nunique(dropna=False).max() == 1
        assert is_constant_within_groups == probe.endswith("kind")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "recovery"}, "needs --truth"),
        ({"metrics": "validity"}, "needs --probes"),
        ({"features": "truth"}, "needs --truth"),
        ({"truth": "petal"}, "did you mean 'petal"),
        ({"probes": 1}, "no share"),
        ({"datasets": "ring-xor[columns=3]"}, "at least the 4 true"),
        ({"metrics": lambda y_true, y_pred: 1}, "does not tell right"),
    ],
)
@pytest.mark.usefixtures("in_process")
def test_missing_or_invalid_ground_truth_is_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        fuzzysel.compare(**{"datasets": "iris"} | options)


def test_metric_functions_are_adapted_and_direction_is_inferred():
    functions_by_name = {"f-measure[average=positive]": metrics.f1_score, "auc": metrics.roc_auc_score}
    metric_specs = [
        *functions_by_name,
        *functions_by_name.values(),
        "accuracy",
        metrics.zero_one_loss,
        metrics.log_loss,
    ]
    results = fuzzysel.compare(
        "wdbc", "mim", classifiers="lda", metrics=metric_specs, positive="B", **FAST_OPTIONS
    )
    f1, auc, *function_scores, accuracy, error, _ = results.summary["mean"]
    assert [*function_scores, error] == pytest.approx([f1, auc, 1 - accuracy])
    directions = pd.DataFrame(results.record["metrics"]).loc["higher_is_better"]
    assert directions.tolist() == [True] * 5 + [False] * 2
