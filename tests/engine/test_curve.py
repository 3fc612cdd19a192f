"""The size `curve`, and the draws of `random`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fuzzysel
from fuzzysel.selectors import JMI
from tests.generated import as_frame, make_shifted_classes

FAST_OPTIONS = {"folds": 4, "repeats": 1, "jobs": 1, "classifiers": "knn", "metrics": "accuracy"}
AVERAGED_SIZES = [1, 2, 3, 4, 5, 7]  # for wine's 13 features


def get_split_scores(results):
    return results.scores.pivot(index="split", columns="selector", values="value")


def test_curve_score_and_test_use_mean_over_sizes():
    # Nadeau and Bengio's variance has no floor, so the scores of the splits determine it.
    options = FAST_OPTIONS | {"tests": ["corrected-t[variance=nadeau-bengio]", "mcnemar"]}
    results = fuzzysel.compare("wine", ["jmi", "luukka"], **options)
    single_size_results = [
        fuzzysel.compare("wine", ["jmi", "luukka"], features=size, **options) for size in AVERAGED_SIZES
    ]
    expected = sum(map(get_split_scores, single_size_results)) / len(AVERAGED_SIZES)
    assert results.record["datasets"]["wine"]["curve_sizes"] == AVERAGED_SIZES
    pd.testing.assert_frame_equal(get_split_scores(results), expected)
    assert results.summary[["mean", "std"]].to_numpy() == pytest.approx(expected.agg(["mean", "std"]).T)
    differences = expected["jmi"] - expected["luukka"]
    t = differences.mean() / np.sqrt(differences.var() * (1 / 4 + 1 / 3))
    expected_p_values = [2 * stats.t.sf(abs(t), 3), single_size_results[-1].tests.p_value[1]]
    assert results.tests.p_value.tolist() == pytest.approx(expected_p_values)
    assert results.tests["size"].tolist() == ["curve", 7]


@pytest.mark.parametrize("features", ["curve", 3, "auto"])
def test_random_score_is_mean_of_draws(features):
    draws = [f"random[draws=1,random_state={state}]" for state in range(3)]
    noise = {"levels": [0.2], "copies": 0}
    results = fuzzysel.compare(
        "wine", ["random[draws=3]", *draws], features=features, noise=noise, **FAST_OPTIONS
    )
    split_scores = get_split_scores(results)
    assert split_scores["random[draws=3]"].tolist() == pytest.approx(split_scores[draws].mean(axis=1))
    for table, key in ((results.curves, "size"), (results.noise, "level")):
        means = table.pivot(index=key, columns="selector", values="mean")
        assert means["random[draws=3]"].tolist() == pytest.approx(means[draws].mean(axis=1).tolist())
        assert means[draws].std(axis=1).max() > 0.01


def test_compare_defaults_are_stored_and_do_not_apply_to_configs(tmp_path):
    results = fuzzysel.compare("wine", ["mim", "random"], out=tmp_path, report="views", **FAST_OPTIONS)
    assert results.config["features"] == "curve"
    assert results.config["selectors"][1]["draws"] == 10
    pd.testing.assert_frame_equal(fuzzysel.run(tmp_path / "config.yaml").summary, results.summary)
    from_config = fuzzysel.run({"datasets": "wine", "selectors": ["mim", "random"]}, **FAST_OPTIONS)
    assert set(from_config.summary["size"]) == {7}
    assert from_config.config["selectors"][1]["draws"] == 1


def test_selector_with_own_size_disables_default_curve():
    summary = fuzzysel.compare("wine", [JMI(n_features_to_select=3), "mim"], **FAST_OPTIONS).summary
    assert summary["size"].tolist() == [3, 7]


@pytest.mark.parametrize("choose", ["inside-training", "best-on-test"])
@pytest.mark.usefixtures("in_process")
def test_tuning_optimizes_mean_over_curve(choose):
    def score_features(X, y, rank=0):
        """Put the only informative feature, which is the first, at `rank`."""
        return np.insert(np.arange(13.0, 0, -1), 0, 13.5 - rank)

    frame = as_frame(*make_shifted_classes(0, 200, 14, n_informative=1, shift=2.5))
    tuned = {"name": score_features, "tune": {"rank": [7, 0]}}  # both select the same eight features
    results = fuzzysel.compare(frame, [tuned], as_published={"choose": choose}, **FAST_OPTIONS).as_published
    assert all("rank=0" in choice for choice in results.choices["choice"])


def test_noise_levels_are_tested_against_best_selector():
    noise = {"kind": "label", "levels": [0.1], "copies": 0}
    results = fuzzysel.compare("wine", ["random", "jmi", "luukka"], noise=noise, **FAST_OPTIONS)
    for _, rows in results.noise.set_index("selector").groupby("level"):
        best_label = rows["mean"].drop("random").idxmax()
        assert rows["other"].to_dict() == dict.fromkeys(rows.index, best_label) | {best_label: ""}
        expected_differences = (rows["mean"] - rows["mean"][best_label]).drop(best_label)
        assert rows["difference"].dropna().tolist() == pytest.approx(expected_differences)
    noiseless_p_value = results.noise.query("level == 0 and selector == 'random'")["p_adjusted"].item()
    assert (
        noiseless_p_value
        == results.tests.query("selector == 'random' and other == 'jmi'")["p_adjusted"].iloc[0]
    )
