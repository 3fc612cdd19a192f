"""The commands' output and exit status."""

import os
import resource
import sys
from types import SimpleNamespace

import click
import pandas as pd
import pytest

from fuzzysel.cli import main
from fuzzysel.core.registry import REGISTRY
from tests.conftest import PROJECT_ROOT
from tests.processes import run_cli


@pytest.fixture
def invoke_cli(capsys, monkeypatch, tmp_path):
    """A function that calls `main` in this process, and returns its `exit_status`, `stdout` and `stderr`."""
    monkeypatch.chdir(tmp_path)

    def invoke_main(*arguments):
        monkeypatch.setattr(sys, "argv", ["fuzzysel", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        stdout, stderr = capsys.readouterr()
        return SimpleNamespace(exit_status=exit_info.value.code, stdout=stdout, stderr=stderr)

    return invoke_main


@pytest.mark.slow
def test_report_prints_same_output_as_compare(invoke_cli, tmp_path):
    selectors = "fnce[alpha=0.2,beta=0],jmi"
    compared = invoke_cli(
        "compare", "--datasets", "wine", "--selectors", selectors, "--out", "out", "--quiet"
    )
    assert compared.exit_status == 0
    assert "fnce[alpha=0.2,beta=0]" in compared.stdout
    assert {path.suffix for path in (tmp_path / "out/figures").iterdir()} == {".png", ".pdf"}
    reported = invoke_cli("report", "out")
    assert reported.exit_status == 0
    assert reported.stdout == compared.stdout


def test_dry_run_prints_plan_and_writes_nothing(invoke_cli, tmp_path):
    result = invoke_cli("run", PROJECT_ROOT / "configs/example.yaml", "--dry-run")
    assert result.exit_status == 0
    assert list(tmp_path.iterdir()) == []
    assert "ionosphere: 351 rows" in result.stdout


@pytest.mark.usefixtures("in_process")
def test_failing_selector_exits_with_1_and_writes_other_results(invoke_cli, tmp_path):
    (tmp_path / "my.py").write_text("def Mine(X, y):\n    raise KeyError('oops')\n")
    result = invoke_cli("compare", "--datasets", "iris", "--selectors", "my.py:Mine,jmi", "--out", "out")
    assert result.exit_status == 1
    assert "my.py:Mine failed on iris: KeyError: 'oops'" in result.stderr
    assert set(pd.read_csv(tmp_path / "out/summary.csv").selector) == {"jmi"}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("compare --datasets wdcb", "did you mean 'wdbc'"),
        ("compare --datasets iris --selector jmi", "--selectors"),
        ("compare --datasets iris --metrics acuracy", "did you mean 'accuracy'"),
        ("compare --datasets iris --features -3", "not a valid subset size"),
        ("compare --datasets iris --folds 1", "folds should be"),
        ("compare --datasets none.csv", "none.csv"),
        ("select iris --keep sepal", "unknown column"),
        ("run none.yaml", "cannot read"),
        ("report .", "not an output directory"),
        ("fetch irs", "did you mean 'iris'"),
    ],
)
def test_invalid_input_exits_with_2_and_one_line(invoke_cli, tmp_path, arguments, expected_message):
    result = invoke_cli(*arguments.split())
    assert result.exit_status == 2
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert expected_message in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_wildcard_argument_is_not_expanded_on_windows(invoke_cli, tmp_path, monkeypatch):
    (tmp_path / "a").touch()
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert "'?'" in invoke_cli("compare", "--datasets", "?").stderr


def test_list_prints_every_registered_name(invoke_cli):
    printed_words = set(invoke_cli("list").stdout.split())
    for entries in REGISTRY.values():
        assert entries.keys() <= printed_words


def test_fetch_copies_dataset(invoke_cli, tmp_path):
    assert invoke_cli("fetch", "iris", "--to", "data").exit_status == 0
    assert pd.read_csv(tmp_path / "data/iris.csv").shape == (150, 5)


def test_help_imports_no_numerical_library(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    import_log = run_cli("--help").stderr
    imported_modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "click" in imported_modules
    assert not imported_modules & {"numpy", "pandas", "numba", "sklearn", "matplotlib"}


@pytest.mark.slow
def test_run_exceeding_memory_limit_is_refused_with_estimate(tmp_path):
    def limit_address_space():
        resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))

    arguments = ["compare", "--datasets", "wdbc", "--repeats", 150_000]
    process = run_cli(*arguments, cwd=tmp_path, preexec_fn=limit_address_space)
    assert process.returncode == 2
    assert "GB of memory" in process.stderr
