"""Settings and fixtures for all the tests."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Users run with bytecode caching, which can hide an edit to their code. Subprocesses inherit these variables.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning,error::FutureWarning"

os.environ.pop("FUZZYSEL_IN_PROCESS", None)

PROJECT_ROOT = Path(__file__).parent.parent
DATA_DIRECTORY = Path(os.environ.get("FUZZYSEL_DATA", PROJECT_ROOT.parent / "shared" / "data")).resolve()


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("FUZZYSEL_OFFLINE", "1")
    monkeypatch.delenv("FUZZYSEL_DATA", raising=False)


@pytest.fixture
def in_process(monkeypatch):
    """Run user code in the test's process, so that a spy can report to its test without a process's start-up."""
    monkeypatch.setenv("FUZZYSEL_IN_PROCESS", "1")


@pytest.fixture
def data_directory(offline, monkeypatch):
    """The directory with all 22 datasets, which `load_dataset` then reads."""
    if not DATA_DIRECTORY.is_dir():
        pytest.skip("needs the papers' datasets: set FUZZYSEL_DATA")
    monkeypatch.setenv("FUZZYSEL_DATA", str(DATA_DIRECTORY))
    return DATA_DIRECTORY
