"""Advice names only the options that the command in use has, and otherwise the keys of its config."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.config.experiment import DatasetSpec, Experiment
from fuzzysel.core.advice import CONFIG_FLAGS, CONFIG_KEYS, convert_options_to_keys
from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import CATALOG
from tests.conftest import PROJECT_ROOT
from tests.reports.report_text import get_opening_text

OPTION_PATTERN = re.compile(r"(?<![\w-])--[a-z]+(?:-[a-z]+)*")
EXPERIMENT_COMMANDS = ("compare", "run", "select")
# The commands that can show the messages under each path or note code, if those are not `EXPERIMENT_COMMANDS`.
COMMANDS_BY_SOURCE = {
    "datasets/cohort.py": ("run", "select"),
    "datasets/decimal_marks.py": (*EXPERIMENT_COMMANDS, "predict"),
    "datasets/download.py": ("fetch",),  # the message spells out that command
    "datasets/new_rows.py": ("predict", "run", "select"),
    "datasets/readers/": (*EXPERIMENT_COMMANDS, "predict"),
    "datasets/store.py": ("fetch",),  # likewise
    "reports/formats/html.py": (),  # these are CSS custom properties
    "reports/text/answer.py": ("compare", "run"),
    "reports/text/published.py": ("run",),  # only a config can name published values
    "reports/views/selection.py": ("select",),  # it has other wording for a config
    "selection/predict.py": ("select",),  # the message says to run that command
    "selection/run.py": ("select",),  # these check the command's own arguments
    "selection/size_criteria.py": ("select",),
    "sheets_ignored": (*EXPERIMENT_COMMANDS, "predict"),
    "training_rows_subsampled": ("compare", "select"),
}


def get_options(command):
    return {name for param in cli.commands[command].params for name in (*param.opts, *param.secondary_opts)}


def iter_messages():
    """Yield the path or note code, and the text, of each string in the package that is not a docstring."""
    yield from CATALOG.items()
    package = PROJECT_ROOT / "fuzzysel"
    for path in package.rglob("*.py"):
        name = path.relative_to(package).as_posix()
        source = path.read_text("utf-8")
        if name.startswith("cli/") or name == "core/notes.py" or not OPTION_PATTERN.search(source):
            continue
        nodes = list(ast.walk(ast.parse(source)))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                yield name, node.value


def test_every_option_in_messages_exists_in_commands_that_show_it():
    unknown_options = set()
    n_checked = 0
    for source, message in iter_messages():
        prefixes = [prefix for prefix in COMMANDS_BY_SOURCE if source.startswith(prefix)]
        for command in COMMANDS_BY_SOURCE[prefixes[0]] if prefixes else EXPERIMENT_COMMANDS:
            text = convert_options_to_keys(message) if command == "run" else message
            options = set(OPTION_PATTERN.findall(text))
            n_checked += len(options)
            unknown_options |= {(source, command, option) for option in options - get_options(command)}
    assert n_checked > 100
    assert unknown_options == set()


def test_converted_options_are_config_keys_that_run_lacks():
    flag_keys = {key for text in CONFIG_FLAGS.values() for key in yaml.safe_load(text)}
    assert {*CONFIG_KEYS.values(), *flag_keys} <= {*DatasetSpec.model_fields, *Experiment.model_fields}
    assert get_options("run").isdisjoint(f"--{option}" for option in (*CONFIG_KEYS, *CONFIG_FLAGS))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "give --time 'day' to test, or --allow order if",
            "give `time: 'day'` to test, or `allow: order` if",
        ),
        ("--drop-class 'QC', or --drop them", "`drop_class: 'QC'`, or `drop:` them"),
        ("the column 'run --time 5' (a row's --time)", "the column 'run --time 5' (a row's `time:`)"),
        ("(--exact-labels makes them", "(`exact_labels: true` makes them"),
        ("the column '--drop' of a--time.csv", "the column '--drop' of a--time.csv"),
    ],
)
def test_options_are_converted_with_their_values(message, expected):
    assert convert_options_to_keys(message) == expected


@pytest.fixture
def config(tmp_path):
    """A config whose table has duplicate rows and a class that is too rare for accuracy."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    frame["outcome"] = np.arange(60) % 6 == 0
    path = tmp_path / "table.csv"
    pd.concat([frame, frame]).sample(frac=1, random_state=0).to_csv(path, index=False)
    return {
        "datasets": [{"path": str(path), "target": "outcome"}],
        "selectors": "f-test",
        "classifiers": "lda",
        "metrics": "accuracy",
        "protocol": "cv[folds=3,repeats=1]",
        "sizes": [],
    }


def invoke_run(config, directory):
    path = directory / "config.yaml"
    path.write_text(yaml.safe_dump(config))
    return CliRunner().invoke(cli, ["run", str(path), "--dry-run", "--quiet"], catch_exceptions=False)


def test_run_names_config_keys_in_notices_and_errors(config, tmp_path):
    assert "`allow: copies`" in invoke_run(config, tmp_path).stderr
    del config["datasets"][0]["target"]
    with pytest.raises(InputError, match="choose the target with `target:`"):
        invoke_run(config, tmp_path)


def test_report_names_config_keys_only_for_run(config):
    text = get_opening_text(fuzzysel.run(config, jobs=1))
    assert "`metrics: balanced-accuracy`" in text
    assert "`allow: copies`" in text
    assert not OPTION_PATTERN.search(text)
    text = get_opening_text(fuzzysel.compare(**config, jobs=1))
    assert "--metrics balanced-accuracy" in text
    assert "--allow copies" in text
