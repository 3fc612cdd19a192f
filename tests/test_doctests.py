"""The examples and formulas in the package's docstrings run, and give the output that they show."""

import doctest
from importlib import import_module

import pytest

from tests.conftest import PROJECT_ROOT

MODULE_NAMES = [
    ".".join(path.relative_to(PROJECT_ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((PROJECT_ROOT / "fuzzysel").rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module_name", MODULE_NAMES)
def test_docstring_examples(module_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # an example may write files
    n_failed, n_attempted = doctest.testmod(import_module(module_name), verbose=False)
    assert n_attempted > 0
    assert n_failed == 0
