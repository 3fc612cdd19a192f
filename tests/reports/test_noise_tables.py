"""Subset sizes and rank tests at each noise level."""

import pytest
from scipy import stats

import fuzzysel
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.sections import build_report
from fuzzysel.reports.views.noise import iter_noise_rank_tables
from tests.generated import as_frame, make_shifted_classes
from tests.reports.report_text import get_cell_texts
from tests.reports.synthetic import make_result_table, make_results

SELECTORS = ["mim", "luukka", "cfs"]


@pytest.fixture(scope="module")
def results():
    datasets = [
        fuzzysel.load_dataset(as_frame(*make_shifted_classes(seed, 80, 8)), name=f"d{seed}")
        for seed in range(3)
    ]
    noise = {"kind": "label", "levels": 0.4, "copies": 0}
    options = {"features": "own", "sizes": [], "folds": 2, "repeats": 1, "jobs": 1}
    return fuzzysel.compare(
        datasets, SELECTORS, classifiers="knn", metrics="accuracy", noise=noise, **options
    )


def test_subset_size_is_measured_at_each_level(results):
    sizes = results.noise.groupby("level")["n_features"].agg(list)
    assert sizes[0] == results.summary["n_features"].tolist()
    assert sizes[0.4] != sizes[0]


@pytest.mark.parametrize("level", [0, 0.4])
def test_ranks_and_friedman_test_match_scipy(results, level):
    rows = results.noise.query("level == @level")
    means = rows.pivot(index="dataset", columns="selector", values="mean")[SELECTORS].round(12).to_numpy()
    ranks = results.noise_ranks.query("level == @level")["mean_rank"]
    assert ranks.tolist() == pytest.approx(stats.rankdata(-means, axis=1).mean(axis=0))
    p_value = results.noise_tests.query("level == @level and test == 'friedman'")["p_value"].item()
    assert p_value == pytest.approx(stats.friedmanchisquare(*means.T).pvalue)


def test_terminal_shows_noise_tables(results):
    names = [table.name for table in build_report(results).iter_terminal_tables()]
    assert names == ["summary", "noise", "noise-sizes"] * 3 + ["noise-ranks"]


def test_rank_table_is_marked_by_tests_of_each_level():
    results = make_results(["jmi", "mim"], ["a", "b"], splits=1)
    rank_rows = []
    test_rows = []
    for level, p_value in ((0, 0.5), (0.2, 0.01)):
        key = ("label", level, "knn", "accuracy")
        rank_rows += [(*key, "jmi", 1.2, 9, 0.7), (*key, "mim", 1.8, 9, 0.7)]
        test_rows.append((*key, 3, "friedman", "", "", 1, p_value))
        test_rows.append((*key, 3, "holm", "jmi", "mim", 1, p_value, p_value, 0.6))
    results.tables["noise_ranks"] = make_result_table("noise_ranks", rank_rows)
    results.tables["noise_tests"] = make_result_table("noise_tests", test_rows)
    [table] = iter_noise_rank_tables(RunResults(results))
    assert get_cell_texts(table) == [
        ["jmi", "1.20", "1.20"],
        ["mim", "1.80", "1.80†"],
        ["Friedman's p", "0.500", "0.010"],
        ["critical difference", "0.70", "0.70"],
    ]
