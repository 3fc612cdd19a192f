"""The verdict thresholds, the make targets, and the committed results."""

import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from configs.summarise import PAPERS, main
from configs.verdicts import compare_values, evaluate_claim, evaluate_claim_by_differences
from fuzzysel.config.files import read_config
from fuzzysel.engine.tables.published import read_published_values

ROOT = Path(__file__).parents[2]
CONFIGS = sorted(path for paper in PAPERS for path in (ROOT / "configs" / paper).glob("*.yaml"))


@pytest.mark.parametrize(
    ("n_supporting", "status"), [(9, "holds"), (8, "partly"), (5, "partly"), (4, "fails")]
)
def test_verdict_status_depends_on_fraction_of_cases(n_supporting, status):
    assert evaluate_claim(np.arange(10) < n_supporting, "why") == (status, f"{n_supporting} of 10 cases: why")


def test_verdict_excludes_ties():
    verdict = evaluate_claim_by_differences(pd.Series([0.1, 1e-15, 0, np.nan]), "why")
    assert verdict == ("holds", "1 of 1 cases: 2 more are ties; why")


def test_compare_values_gives_difference_and_verdict():
    table = pd.DataFrame(
        {"name": list("abc"), "published": 0.1, "ours": [0.4, -0.3, np.nan], "tolerance": 0.3}
    )
    comparison = compare_values(table.assign(reason="not run"), n_decimals=2).fillna("")
    assert comparison.to_numpy().tolist() == [
        ["a", "0.1", "0.40", "+0.30", "0.3", "reproduced"],
        ["b", "0.1", "-0.30", "-0.40", "0.3", "**not reproduced**"],
        ["c", "0.1", "", "", "0.3", "not comparable: not run"],
    ]


def test_each_config_names_its_paper():
    for config in CONFIGS:
        title = import_module(f"configs.{config.parent.name}.claims").__doc__.splitlines()[0]
        assert read_config(config)["paper"] == title


def test_summarise_reports_missing_results(tmp_path):
    result = CliRunner().invoke(main, [str(tmp_path), "xu2019"])
    assert result.exit_code == 1
    assert f"{tmp_path / 'xu2019' / 'figures1-4'} is not an output" in result.output


def get_make_commands(*arguments):
    if not shutil.which("make"):
        pytest.skip("needs make")
    return subprocess.check_output(["make", "--dry-run", *arguments], cwd=ROOT, text=True)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_make_target_exists_for_each_table_and_figure(config):
    for view in read_config(config)["views"]:
        if re.fullmatch(r"(table|figure)\d", view["name"]):
            assert str(config.relative_to(ROOT)) in get_make_commands(f"{config.parent.name}/{view['name']}")
    assert f"--out results/{config.parent.name}/{config.stem}" in get_make_commands("papers")


def test_quick_run_does_not_write_to_results():
    commands = get_make_commands("papers", "QUICK=1")
    assert commands.count("--max-repeats") == len(CONFIGS)
    assert "results" not in commands


def test_committed_salem_results_reproduce_90_percent_of_cells():
    cells = pd.read_csv(ROOT / "results/salem2020/accuracy/comparison.csv").dropna(subset="dataset")
    assert len(cells) == 13 * 9 * 4
    assert (cells.query("not excluded")["verdict"] == "reproduced").mean() >= 0.9


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_committed_results_hold_every_published_value(config):
    values_path = read_config(config).get("as_published", {}).get("values")
    table_path = ROOT / "results" / config.parent.name / config.stem / "tables/comparison.csv"
    assert table_path.exists() == bool(values_path)
    if values_path:
        table = pd.read_csv(table_path)
        assert len(table) == len(read_published_values(config.parent / values_path))
        assert table["ours / paper's protocol"].notna().all()
