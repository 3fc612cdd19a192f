"""The types of the public API, and the uniqueness of class names."""

import ast
import re
import subprocess
import sys
from collections import Counter
from dataclasses import fields

import pytest

from fuzzysel.config.experiment import Experiment
from fuzzysel.config.keywords import RunKeywords
from fuzzysel.datasets import ReadOptions
from fuzzysel.execution.dispatch import ExecutionOptions
from tests.conftest import PROJECT_ROOT

PROGRAM = """
import fuzzysel
from fuzzysel.classifiers import KNN
from fuzzysel.selectors import JMI

results = fuzzysel.compare(["iris"], ["mim", JMI(bins=5)], classifiers=KNN(k=5), folds=5, target="class")
reveal_type(results.summary)  # DataFrame
reveal_type(fuzzysel.select("iris", keep=["a"]))  # Results
reveal_type(fuzzysel.make_selector("jmi").fit([[0]], [0]))  # Selector
reveal_type(fuzzysel.load_dataset("iris").X)  # DataFrame
fuzzysel.compare("iris", fold=5)  # call-arg
fuzzysel.run("a.yaml", seed="one")  # arg-type
fuzzysel.compre("iris")  # attr-defined
JMI(bins="five")  # arg-type
"""


MYPY_MESSAGE = re.compile(r"program\.py:(\d+): (?:error.*\[([\w-]+)\]|note: Revealed.*\.(\w+)\")$", re.M)


@pytest.mark.slow
def test_mypy_checks_user_program_against_public_types(tmp_path):
    """Each comment in `PROGRAM` is the error code or the revealed type that is expected on its line."""
    (tmp_path / "program.py").write_text(PROGRAM)
    # The same options and sources as the project's own check, so that its incremental cache stays valid.
    command = [sys.executable, "-m", "mypy", "fuzzysel", str(tmp_path / "program.py")]
    output = subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, text=True).stdout
    actual = {}
    for line_number, error_code, revealed_type in MYPY_MESSAGE.findall(output):
        actual[int(line_number)] = error_code or revealed_type
    expected = {}
    for line_number, line in enumerate(PROGRAM.split("\n"), 1):
        if "#" in line:
            expected[line_number] = line.partition("# ")[2]
    assert actual == expected


def test_run_keywords_match_accepted_arguments():
    expected = {
        *Experiment.model_fields,
        *ReadOptions.model_fields,
        *(field.name for field in fields(ExecutionOptions)),
    }
    assert RunKeywords.__annotations__.keys() == expected | {"folds", "repeats", "robust", "all_rows"}


def test_public_class_names_are_unique():
    name_counts = Counter()
    for path in (PROJECT_ROOT / "fuzzysel").rglob("*.py"):
        module = ast.parse(path.read_text("utf-8"))
        name_counts.update(node.name for node in module.body if isinstance(node, ast.ClassDef))
    duplicate_names = [name for name, count in name_counts.items() if count > 1 and not name.startswith("_")]
    assert duplicate_names == []
