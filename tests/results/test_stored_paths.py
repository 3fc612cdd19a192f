"""An output directory stores relative paths, so a project still runs after it has moved."""

from pathlib import Path

import pandas as pd
import pytest

import fuzzysel
from fuzzysel.core.config_paths import make_absolute, make_relative, shorten_code_paths
from tests.generated import as_frame, make_shifted_classes

pytestmark = pytest.mark.usefixtures("in_process")
SOURCE = """
import numpy as np, pandas as pd
from sklearn.naive_bayes import GaussianNB
from fuzzysel.evaluation import PredictionMetric, Protocol

def generate(rows=40):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)), columns=["x0", "x1"])
    return X.assign(label=X.x0 + X.x1 > 0)

class Bayes(GaussianNB):
    pass

class Hits(PredictionMetric):
    def of_tally(self, tally, roles):
        return tally.hits.sum(axis=-1)

class EveryNth(Protocol):
    step: int = 2

    def split(self, data, rng):
        is_test = np.arange(data.n_rows) % self.step == 0
        yield np.flatnonzero(~is_test), np.flatnonzero(is_test)
"""
CONFIG = """
datasets:
  - {path: data/features.csv, labels: data/labels.csv}
  - code/mine.py:generate[rows=50]
selectors:
  - rankings[file=data/rankings.csv]
  - {name: sequential, folds: 2, classifier: lda, tune: {metric: [accuracy, code/mine.py:Hits]}}
classifiers: code/mine.py:Bayes
metrics: [accuracy, code/mine.py:Hits]
protocol: code/mine.py:EveryNth
features: 1
sizes: []
tuning: {folds: 2}
overrides:
  - {where: {dataset: features}, set: {protocol: "code/mine.py:EveryNth[step=3]"}}
as_published: {values: data/published.csv}
report: views
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project directory, which is not the working directory."""
    frame = as_frame(*make_shifted_classes(0, 60, 3))
    files = {
        "study.yaml": CONFIG,
        "code/mine.py": SOURCE,
        "data/table.csv": frame.to_csv(index=False),
        "data/cohort.csv": as_frame(*make_shifted_classes(1, 30, 3)).to_csv(index=False),
        "data/features.csv": frame.iloc[:, :-1].to_csv(index=False),
        "data/labels.csv": frame.iloc[:, -1].to_csv(index=False),
        "data/rankings.csv": "dataset,feature\nfeatures,x1\nmine.py:generate[rows=50],x0\n",
        "data/published.csv": "metric,published\naccuracy,0.9\n",
    }
    for name, text in files.items():
        path = tmp_path / "project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "project"


def move_project(project):
    destination = project.parent / "archive" / "renamed"
    destination.parent.mkdir()
    return project.rename(destination)


def assert_same_tables(actual, expected, *names):
    for name in names:
        pd.testing.assert_frame_equal(actual.tables[name], expected.tables[name], obj=name)


@pytest.mark.slow
def test_moved_project_runs(project, monkeypatch):
    first = fuzzysel.run("project/study.yaml", out="project/results/out", jobs=1)
    assert fuzzysel.Results.read("project/results/out").config == first.config
    for name in ("config.yaml", "as-published/config.yaml", "choices.csv", "report.html"):
        assert str(project) not in (project / "results/out" / name).read_text()
    assert "path: ../../data/features.csv" in (project / "results/out/config.yaml").read_text()

    output_directory = move_project(project) / "results/out"
    stored = fuzzysel.Results.read("archive/renamed/results/out")
    monkeypatch.chdir("/")
    for config in (
        output_directory / "config.yaml",
        output_directory / "as-published/config.yaml",
        stored.config,
    ):
        assert_same_tables(fuzzysel.run(config, jobs=1), first, "summary", "choices", "comparison")


def test_config_in_memory_runs_from_another_working_directory(project, monkeypatch):
    first = fuzzysel.run("project/study.yaml", jobs=1)
    monkeypatch.chdir("/")
    assert_same_tables(fuzzysel.run(first.config, jobs=1), first, "summary", "comparison")


def test_moved_selection_runs_and_predicts(project):
    first = fuzzysel.select(
        "project/data/table.csv",
        selector="mim",
        classifier="project/code/mine.py:Bayes",
        test="project/data/cohort.csv",
        features=2,
        validate=False,
        report="views",
        out="project/out",
        jobs=1,
    )
    expected = fuzzysel.predict(first, project / "data/cohort.csv")
    moved = move_project(project)
    pd.testing.assert_frame_equal(fuzzysel.predict(moved / "out", moved / "data/cohort.csv"), expected)
    assert_same_tables(fuzzysel.run(moved / "out/config.yaml", jobs=1), first, "selected", "validation")


def test_linked_data_directory_stays_inside_project(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "project/out").mkdir(parents=True)
    (tmp_path / "project/data").symlink_to(tmp_path / "disk")
    path = make_absolute("data/a.csv", tmp_path / "project")
    assert make_relative(path, tmp_path / "project/out") == "../data/a.csv"
    assert make_absolute("../data/a.csv", tmp_path / "project/out") == path


def test_path_is_found_from_linked_output_directory(tmp_path):
    (tmp_path / "scratch/me").mkdir(parents=True)
    output_directory = tmp_path / "out"
    output_directory.symlink_to(tmp_path / "scratch/me")
    relative = make_relative(str(tmp_path / "a.csv"), output_directory)
    assert relative == "../../a.csv"
    assert Path(make_absolute(relative, output_directory)) == tmp_path / "a.csv"


def test_file_name_with_tilde_is_not_a_home_directory(tmp_path):
    path = str(tmp_path / "~data.csv")
    assert make_absolute(make_relative(path, tmp_path), tmp_path) == path


def test_shortened_code_paths_stay_distinct():
    references = ["/project/v1/model.py:Model", "/project/v2/model.py:Model", "knn"]
    assert shorten_code_paths(references) == ["v1/model.py:Model", "v2/model.py:Model", "knn"]
