"""The leaderboard's page follows real and synthetic measurements, and one selector's rows match the code."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from configs.leaderboard import figure, findings, measure, summarise
from configs.leaderboard.board import CLASSIFIERS, DATASET_KINDS, REGRESSORS, SELECTOR_FAMILIES, Leaderboard
from fuzzysel.selectors import MRMR, FTest

LEADERBOARD_DIRECTORY = Path(__file__).parents[2] / "results" / "leaderboard"
FAMILY_MEMBERS = " ".join(SELECTOR_FAMILIES.values()).split()
SYNTHETIC_SELECTORS = [*FAMILY_MEMBERS, "mrmr", "lasso", "f-test"]
UNBINNED_SELECTORS = [
    "f-information",
    "l-frfs",
    "frfs",
    "fuzzy-loo",
    "lasso",
    "f-test",
    "random",
    "all-features",
]
MAX_SELECTORS_PER_SENTENCE = 5


def make_measurements(advantages=(), seconds=(), n_regression_datasets=7):
    """Make rows with random scores. `advantages` maps (study, selector) to a gain, and `seconds` a selector to a time.

    By default the baselines score above the other selectors, and take the least time.
    """
    rng = np.random.default_rng(0)
    advantages = (
        {(study, "mrmr"): 0.1 for study in DATASET_KINDS} | {("regression", "lasso"): 0.1} | dict(advantages)
    )
    seconds = {"mrmr": 0.01, "lasso": 0.01} | dict(seconds)
    studies = {kind: ([f"{kind}{index}" for index in range(5)], CLASSIFIERS) for kind in DATASET_KINDS}
    studies["regression"] = ([f"regression{index}" for index in range(n_regression_datasets)], REGRESSORS)
    studies["probes"] = (["wdbc"], ["validity"])
    studies["recovery"] = (["ring[seed=0]", "shifted[seed=0]"], ["recovery"])
    records = []
    for selector in SYNTHETIC_SELECTORS:
        for study, (datasets, columns) in studies.items():
            for dataset in datasets:
                score = 0.5 + advantages.get((study, selector), 0) + rng.normal(0, 0.005)
                record = {
                    "study": study,
                    "dataset": dataset,
                    "selector": selector,
                    "kept": 5,
                    "stability": 0.5,
                }
                if study == "regression":
                    record["bins_target"] = int(selector not in UNBINNED_SELECTORS)
                records.append(record | dict.fromkeys(columns, score))
        timing = {
            "study": "time",
            "selector": selector,
            "seconds": seconds.get(selector, 1.0),
            "machine": "a CPU",
        }
        records += [timing | {"dataset": dataset} for dataset in measure.TIMING_DATASETS.values()]
    return pd.DataFrame(records)


def get_section(page, heading):
    return page.partition(f"\n## {heading}")[2].partition("\n## ")[0]


@pytest.fixture
def rows():
    return pd.read_csv(LEADERBOARD_DIRECTORY / measure.MEASUREMENTS_FILE_NAME)


def test_page_and_headline_match_measurements(rows):
    board = Leaderboard(rows)
    assert summarise.render_page(board) == (LEADERBOARD_DIRECTORY / "README.md").read_text("utf-8")
    readme = summarise.README_PATH.read_text("utf-8")
    assert summarise.HEADLINE_PATTERN.search(readme)[0] == summarise.render_headline(board)
    assert set(FAMILY_MEMBERS) <= set(board.order) <= set(measure.SELECTOR_NAMES)
    assert board.regression


def test_page_opens_with_best_selector_for_each_kind_of_data():
    winners = {
        "narrow": "nrs",
        "wide": "gbnrs",
        "long": "auto",
        "recovery": "relevant",
        "regression": "fisen",
    }
    advantages = dict.fromkeys(winners.items(), 0.3) | {("wide", "f-test"): 0.2}
    page = summarise.render_page(Leaderboard(make_measurements(advantages, {"f-test": 0.001})))
    assert page.startswith("# Leaderboard\n\n## What to use\n\n|")
    table = [
        line.split(" | ") for line in get_section(page, "What to use").splitlines() if line.startswith("|")
    ]
    assert [cells[1].split()[0] for cells in table[2:]] == [
        "`nrs`",
        "`gbnrs`",
        "`auto`",
        "`relevant`",
        "`fisen`†",
    ]
    assert [cells[3].split()[0] for cells in table[2:4]] == ["`mrmr`", "`f-test`"]


def test_sentences_list_few_selectors(rows):
    for measurements in (rows, make_measurements()):
        page = summarise.render_page(Leaderboard(measurements))
        for sentence in re.split(r"\.\s|\|", page):
            selectors = set(re.findall(r"`(.*?)`", sentence)) & {*measure.SELECTOR_NAMES, *FAMILY_MEMBERS}
            assert len(selectors) <= MAX_SELECTORS_PER_SENTENCE, sentence


@pytest.mark.parametrize(
    ("gains", "published_verdict", "own_verdict"),
    [
        ({}, "no", "no"),
        ({"fuzzy-loo": 0.3}, "no", "yes"),
        ({"frfs": 0.3}, "yes, for `frfs`", "no"),
        ({"frfs": 0.2, "fuzzy-loo": 0.3}, "yes, for `frfs`", "yes"),
    ],
)
def test_verdicts_on_published_and_own_fuzzy_methods_are_separate(gains, published_verdict, own_verdict):
    advantages = {
        (study, name): gain for study in [*DATASET_KINDS, "regression"] for name, gain in gains.items()
    }
    board = Leaderboard(make_measurements(advantages, {"fuzzy-loo": 0.1}))
    for task_board in (board, board.regression):
        published, own = findings.iter_cost_verdicts(task_board)
        assert published.startswith(f"**The published methods:** {published_verdict}.")
        assert own.startswith(f"**`fuzzy-loo`, fuzzysel's own method, which is unpublished:** {own_verdict}.")
    assert "fuzzy-loo" in board.fuzzy
    assert "Of the 11 published fuzzy ones" in findings.render_headline(board)


@pytest.mark.parametrize(("n_datasets", "expected_better"), [(7, "none"), (12, "`fisen`†")])
def test_regression_section_marks_bins_and_states_power_of_test(n_datasets, expected_better):
    board = Leaderboard(make_measurements({("regression", "fisen"): 0.3}, n_regression_datasets=n_datasets))
    section = summarise.render_regression_section(board.regression)
    assert set(re.findall(r"^\| `(\S+)` ", section, re.M)) == set(UNBINNED_SELECTORS)
    assert f"**Shown to be better** than `lasso`: {expected_better}." in section
    assert ("adjusted p of 0.17, so the test cannot show" in section) == (n_datasets == 7)
    assert "Wholly above 0: `fisen`†." in section


def test_regression_times_do_not_enter_classification_ratios():
    rows = make_measurements()
    rows.loc[(rows["dataset"] == "ames") & (rows["selector"] == "fisen"), "seconds"] = 50
    board = Leaderboard(rows)
    assert board.compute_time_ratio("fisen") == pytest.approx(100)
    assert board.regression.compute_time_ratio("fisen") == pytest.approx(5000)


def test_figure_has_style_for_each_family():
    assert {*figure.FAMILY_STYLES, "reference"} == {*SELECTOR_FAMILIES, "mainstream"}


def test_regression_study_follows_selector_tags(monkeypatch):
    monkeypatch.setattr(MRMR, "supported_targets", frozenset({"classification", "regression"}))
    monkeypatch.setattr(MRMR, "bins_target", True, raising=False)
    monkeypatch.setattr(FTest, "supported_targets", frozenset({"classification"}))
    assert measure.filter_selectors(["mrmr", "f-test", "sequential"], "regression") == ["mrmr"]

    keys = {"dataset": "meats", "selector": ["mrmr", "f-test"]}
    summary = pd.DataFrame(
        keys | {"regressor": "ridge", "metric": "r2", "mean": [0.4, 0.3], "n_features": 20}
    )
    stability = pd.DataFrame(keys | {"compared": True, "measure": "nogueira", "value": 0.5})
    rows = measure.tabulate_results(SimpleNamespace(summary=summary, stability=stability), "regression")
    assert rows[["selector", "ridge", "bins_target"]].to_numpy().tolist() == [
        ["f-test", 0.3, 0],
        ["mrmr", 0.4, 1],
    ]


@pytest.mark.parametrize("sign", [1, -1])
def test_compare_with_control_detects_injected_difference(rows, sign):
    rows = rows.set_index(["selector", "study", "dataset"]).sort_index()
    columns = ["knn", "lda", "c45"]
    rows.loc["fnce", columns] = rows.loc["mrmr", columns].to_numpy() + sign / 2
    board = Leaderboard(rows.reset_index())
    result = board.compare_with_control("mrmr", board.fuzzy).loc["fnce"]
    assert (result["verdict"], result["difference"]) == (sign, pytest.approx(50 * sign))
    assert board.candidates[min(sign, 0)] == "fnce"


@pytest.mark.slow
def test_remeasuring_one_selector_restores_its_rows(rows, tmp_path):
    path = tmp_path / "measurements.csv"
    corrupted = rows.assign(recovery=rows["recovery"].mask(rows["selector"] == "mim", -1))
    corrupted.to_csv(path, index=False)
    new_rows = measure.run_study("recovery", ["mim"], tmp_path, jobs=1)
    measure.store_measurements(new_rows.assign(study="recovery"), path)
    stored = pd.read_csv(path)
    pd.testing.assert_frame_equal(stored.query("study == 'recovery'"), rows.query("study == 'recovery'"))
