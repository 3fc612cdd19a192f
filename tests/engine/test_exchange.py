"""Exporting splits, and importing the rankings of an external selector."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.config.rankings import LEAKAGE_LABEL_SUFFIX
from fuzzysel.core.errors import InputError

FAST_OPTIONS = {"folds": 3, "repeats": 1, "jobs": 1, "classifiers": "lda", "metrics": "accuracy"}
FEATURE_NAMES = ["a", "b b", "=c", "NA", "e", "f"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """data.csv, whose rows 3 (no label) and 6 (all cells empty) are excluded."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(62, 6)).round(3), columns=FEATURE_NAMES)
    table["class"] = np.where(table["a"] / 2 + rng.normal(size=62) > 0, "yes", "no")
    table.loc[2, "class"] = None
    table.loc[5] = None
    monkeypatch.chdir(tmp_path)
    table.to_csv("data.csv", index=False)
    return table.set_axis(range(1, 63))


def export_splits(data="data.csv", **options):
    fuzzysel.compare(data, "f-test", save_splits="splits.csv", **FAST_OPTIONS | options)
    return pd.read_csv("splits.csv")


def write_external_rankings(table):
    """Rank each saved split's training rows by their F statistic, and write external.csv in random row order."""
    rankings = []
    for split, rows in export_splits().query("role == 'train'").groupby("split")["row"]:
        f_statistics, _ = f_classif(table.loc[rows, FEATURE_NAMES], table.loc[rows, "class"])
        features = np.take(FEATURE_NAMES, np.argsort(-f_statistics))
        rankings.append(pd.DataFrame({"split": split, "position": range(1, 7), "feature": features}))
    pd.concat(rankings).sample(frac=1, random_state=0).to_csv("external.csv", index=False)


def test_external_rankings_score_as_builtin_selector(table):
    write_external_rankings(table)
    selectors = ["rankings[file=external.csv,splits=splits.csv]", "f-test"]
    results = fuzzysel.compare("data.csv", selectors, out="out", **FAST_OPTIONS)
    assert results.record["made_elsewhere"] == {"rankings[file=external.csv]": "same-splits"}
    for name in ("scores", "curves", "selections", "stability"):
        builtin_rows, external_rows = (
            rows.drop(columns="selector") for _, rows in results.tables[name].groupby("selector")
        )
        pd.testing.assert_frame_equal(
            builtin_rows.reset_index(drop=True), external_rows.reset_index(drop=True)
        )
    assert results.selections.query("position == 2")["feature"].nunique() > 1
    with pytest.raises(InputError, match="splits are not those in"):
        fuzzysel.compare("data.csv", selectors, seed=1, **FAST_OPTIONS)


def test_selections_table_can_be_imported_as_rankings():
    first = fuzzysel.compare(["data.csv", "iris"], ["mim", "fcbf"], features="own", out="out", **FAST_OPTIONS)
    spec = "rankings[file=out/selections.csv,selector=fcbf]"
    second = fuzzysel.compare(["data.csv", "iris"], spec, features="own", **FAST_OPTIONS)
    assert second.scores["value"].tolist() == first.scores.query("selector == 'fcbf'")["value"].tolist()
    assert list(second.record["made_elsewhere"].values()) == ["unchecked-splits"]
    assert "not checked" in second._repr_html_()
    with pytest.raises(InputError, match="this run's input"):
        fuzzysel.compare(["data.csv", "iris"], spec, out="out", **FAST_OPTIONS)


def test_exported_row_numbers_match_input_file(table):
    splits = export_splits()
    assert list(splits) == ["dataset", "split", "row", "role"]
    assert sorted(splits.query("role == 'test'")["row"]) == sorted(set(table.index) - {3, 6})
    table.loc[9, "e"] = None
    splits = export_splits(table, prepare={"gaps": "drop"})
    assert set(table.index) - set(splits["row"]) == {3, 6, 9}
    indexed = table.dropna().rename(index="s{}".format).rename_axis("sample")
    indexed[FEATURE_NAMES].to_csv("values.csv")
    indexed["class"].drop(["s1", "s4"]).iloc[::-1].to_csv("labels.csv")
    splits = export_splits("values.csv", labels="labels.csv")
    assert set(range(1, 60)) - set(splits["row"]) == {1, 3}


def test_cli_config_and_api_export_same_splits():
    Path("study").mkdir()
    Path("study/a.yaml").write_text(
        "{datasets: ../data.csv, protocol: 'cv[folds=3,repeats=1]', save_splits: b.csv}"
    )
    for extra_args in ([], ["--save-splits", "c.csv"]):
        cli.main(["run", "study/a.yaml", "--dry-run", *extra_args], standalone_mode=False)
    assert export_splits().equals(pd.read_csv("study/b.csv"))
    assert export_splits().equals(pd.read_csv("c.csv"))
    with pytest.raises(InputError, match="not a file of splits"):
        fuzzysel.compare("data.csv", save_splits="data.csv", **FAST_OPTIONS)


@pytest.mark.slow
def test_single_ranking_is_labeled_as_leak_in_every_output():
    Path("study").mkdir()
    Path("study/one.csv").write_text("feature\na\nNA\nb b\n")
    Path("study/a.yaml").write_text("""
        datasets: ../data.csv
        selectors: [{name: rankings, file: one.csv, label: external}, mim]
        baseline: external
        overrides: {where: {selector: external}, set: {features: 2}}
        views: {name: mine, rows: selector, where: {selector: external}, labels: {external: Their selector}}
    """)
    results = fuzzysel.run("study/a.yaml", out="out", **FAST_OPTIONS)
    assert results.selections.query("selector != 'mim'")["feature"].tolist() == ["a", "NA"] * 3
    for path in [*Path("out").glob("*.csv"), *Path("out/tables").glob("*.md")]:
        assert path.read_text().count("external") == path.read_text().count(
            f"external{LEAKAGE_LABEL_SUFFIX}"
        ), path
    assert f"Their selector{LEAKAGE_LABEL_SUFFIX}" in Path("out/tables/mine.md").read_text()
    assert list(results.record["made_elsewhere"].values()) == ["all-rows"]
    assert "once for all splits" in Path("out/report.html").read_text()
    assert fuzzysel.run("out/config.yaml", jobs=1).summary.equals(results.summary)


def test_cache_invalidated_when_rankings_file_changes():
    scores = []
    for name in ("a", "e"):
        Path("one.csv").write_text(f"feature\n{name}\n")
        results = fuzzysel.compare(
            "data.csv", "rankings[file=one.csv]", out="out", report="views", **FAST_OPTIONS
        )
        assert set(results.selections["feature"]) == {name}
        scores.append(results.scores["value"].tolist())
    assert scores[0] != scores[1]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("name,rank\na,1", {}, "one column named feature"),
        ("feature\nb.b", {}, "did you mean 'b b'"),
        ("feature\na\ne\na", {}, "feature 'a' twice"),
        ("feature,position\na,1\ne,1", {}, "position 1 twice"),
        ("feature,position\na,0.7\ne,0.2", {}, "whole number, and not '0.7' in line 2"),
        ("split,feature\n1,a\n2,a\n3,a", {}, "splits 0 to 2, but its file has split 3"),
        ("split,feature\n0,a\n,a", {}, "lacks split 2"),
        ("dataset,feature\nwine,a", {}, "no ranking of 'data', only of 'wine'"),
        ("selector,feature\nx,a\ny,a", {}, "choose one"),
        ("feature\na", {"datasets": ["data.csv", "iris"]}, "needs the column dataset"),
        ("feature\na", {"features": "auto"}, "`auto` would need new rankings"),
        ("feature\na", {"probes": "100%"}, "probes would need"),
        ("feature\na", {"noise": {"kind": "label"}}, "`noise:` would need"),
        ("feature\na", {"selectors": "rankings"}, "needs its file"),
        ("feature\na", {"selectors": "rankings[file=absent.csv]"}, "absent.csv"),
        ("feature\na", {"selectors": "rankings[file=r.csv,splits=r.csv]"}, "did not write it"),
        (
            "feature\na",
            {"overrides": {"where": {"selector": "rankings"}, "set": {"file": "x"}}},
            "overridden",
        ),
    ],
)
def test_invalid_rankings_are_rejected(text, options, cause):
    Path("r.csv").write_text(text + "\n")
    with pytest.raises(InputError, match=cause):
        fuzzysel.compare(
            **{"datasets": "data.csv", "selectors": "rankings[file=r.csv]"} | FAST_OPTIONS | options
        )


def test_rank_column_is_used_and_unsorted_score_column_is_rejected():
    Path("r.csv").write_text("feature,rank\na,2\ne,3\nf,1\n")
    results = fuzzysel.compare("data.csv", "rankings[file=r.csv]", features=3, **FAST_OPTIONS)
    assert results.rankings.feature.tolist() == ["f", "a", "e"]
    Path("r.csv").write_text("feature,weight\na,2\ne,3\nf,1\n")
    with pytest.raises(InputError, match="not in the order of 'weight'"):
        fuzzysel.compare("data.csv", "rankings[file=r.csv]", **FAST_OPTIONS)


def test_identical_rankings_in_all_splits_are_labeled_as_leak():
    pd.DataFrame({"split": np.repeat(range(3), 6), "feature": FEATURE_NAMES * 3}).to_csv("r.csv")
    results = fuzzysel.compare("data.csv", "rankings[file=r.csv]", **FAST_OPTIONS)
    assert results.summary.selector[0].endswith(LEAKAGE_LABEL_SUFFIX)
