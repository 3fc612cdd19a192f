import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_diabetes

from fuzzysel.cli.listing import list_names
from fuzzysel.core.errors import InputError, RunError
from fuzzysel.datasets import CATALOG, fetch_dataset, load_dataset
from fuzzysel.datasets.catalog import BUNDLED_DIRECTORY
from tests.notes import has_note

BUNDLED_NAMES = [name for name, entry in CATALOG.items() if entry.is_bundled]
UCI_NAMES = [name for name, entry in CATALOG.items() if entry.uci and name != "isolet"]
CATEGORICAL_COLUMNS = {
    "credit": ["A1", "A4", "A5", "A6", "A7", "A9", "A10", "A12", "A13"],
    "fertility": ["season"],
    "heart-statlog": ["chest-pain", "electrocardiographic", "thal"],
    "heart-cleveland": ["cp", "restecg", "thal"],
}


@pytest.mark.parametrize("name", [*UCI_NAMES, "colon", pytest.param("isolet", marks=pytest.mark.slow)])
def test_catalog_dataset_matches_reference_file_and_entry(name, data_directory):
    entry = CATALOG[name]
    dataset = load_dataset(name, allow=list(entry.leaks))
    reference = pd.read_csv(next(data_directory.glob(f"{name}.csv*")))
    expected = reference[entry.feature_names].astype(dataset.X.dtypes)
    pd.testing.assert_frame_equal(dataset.X, expected, rtol=1e-15, atol=0)
    assert dataset.y.tolist() == reference["class"].tolist()
    assert dataset.y.astype(str).value_counts().to_dict() == entry.classes
    assert list(dataset.X.select_dtypes("category")) == CATEGORICAL_COLUMNS.get(name, [])
    assert dataset.n_train_rows == {"letter": 16000, "satimage": 4435, "isolet": 6238}.get(name)
    assert (dataset.groups is not None) == (name == "parkinsons")
    assert not has_note(dataset.notes, "catalog_mismatch")


@pytest.mark.parametrize("name", BUNDLED_NAMES)
def test_bundled_file_matches_reference(name, data_directory):
    bundled = pd.read_csv(BUNDLED_DIRECTORY / f"{name}.csv")
    reference = pd.read_csv(data_directory / f"{name}.csv")
    pd.testing.assert_frame_equal(bundled, reference, check_exact=True)


@pytest.mark.parametrize(
    ("options", "n_features", "expects_note"),
    [
        ({}, 32, True),
        ({"allow": "order"}, 32, True),
        ({"allow": "time"}, 33, False),
        ({"drop": "Time"}, 32, False),
    ],
)
def test_wpbc_time_excluded_with_note_unless_named(options, n_features, expects_note):
    dataset = load_dataset("wpbc", **options)
    assert (dataset.X.shape[1], "Time" in dataset.X) == (n_features, n_features == 33)
    assert has_note(dataset.notes, "catalog_leak_excluded") == expects_note


def test_bundled_datasets_load_offline_and_are_credited():
    assert len(BUNDLED_NAMES) == 10
    credits = (BUNDLED_DIRECTORY / "CREDITS.md").read_text()
    for name in BUNDLED_NAMES:
        assert not has_note(load_dataset(name).notes, "catalog_mismatch")
        assert CATALOG[name].credit in credits


def test_drop_nominal_and_group_apply_to_catalog_dataset():
    dataset = load_dataset(
        "zoo", drop="hair", nominal="legs", group="fins", target="meant for another dataset"
    )
    assert dataset.X.shape == (101, 14)
    assert dataset.X["legs"].cat.categories.tolist() == [0, 2, 4, 5, 6, 8]
    assert dataset.groups.name == "fins"


def test_unknown_name_error_suggests_closest_match():
    for function in (load_dataset, fetch_dataset):
        with pytest.raises(InputError, match="did you mean 'parkinsons'"):
            function("parkinson")


def test_data_directory_takes_precedence_and_mismatch_is_noted(tmp_path, monkeypatch):
    path = fetch_dataset("iris", tmp_path / "data")
    monkeypatch.setenv("FUZZYSEL_DATA", str(path.parent))
    assert load_dataset("iris").notes == load_dataset("wine").notes == ()
    assert fetch_dataset("iris", path.parent) == path

    path.write_text(path.read_text().replace("5.1", "5.2", 1))
    dataset = load_dataset("iris")
    assert dataset.X.iloc[0, 0] == 5.2
    assert has_note(dataset.notes, "catalog_mismatch", dataset="iris")


def test_fetch_does_not_overwrite_different_file(write):
    path = write("x,class\n1,a\n", "iris.csv")
    with pytest.raises(InputError, match="holds other data"):
        fetch_dataset("iris", path.parent)
    assert path.read_text() == "x,class\n1,a\n"


def test_nonexistent_data_directory_raises(tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZYSEL_DATA", str(tmp_path / "absent"))
    with pytest.raises(InputError, match=r"FUZZYSEL_DATA=.*absent is not a directory"):
        load_dataset("iris")


def test_offline_error_includes_fetch_hint():
    with pytest.raises(RunError, match=r"FUZZYSEL_OFFLINE.*fetch parkinsons --to.*FUZZYSEL_DATA"):
        load_dataset("parkinsons")


def test_catalog_import_loads_no_heavy_dependencies():
    code = (
        "import sys, fuzzysel.datasets; print({'pandas', 'scipy', 'sklearn', 'ucimlrepo'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_diabetes_loads_and_is_fetched_offline(tmp_path):
    dataset = load_dataset("diabetes")
    X, y = load_diabetes(return_X_y=True, scaled=False)
    assert (dataset.task, dataset.X.to_numpy().tolist(), dataset.y.tolist()) == (
        "regression",
        X.tolist(),
        y.tolist(),
    )
    assert [note.code for note in dataset.notes] == ["continuous_target"]
    assert pd.read_csv(fetch_dataset("diabetes", tmp_path / "data")).shape == (442, 11)


def test_task_and_drop_class_apply_to_catalog_dataset():
    assert load_dataset("zoo", task="regression").y.dtype == float
    assert len(load_dataset("iris", drop_class="Iris-setosa").y) == 100


def test_listing_shows_task():
    lines = CliRunner().invoke(list_names, ["datasets"]).output.splitlines()[1:]
    tasks = {line.split()[0]: line.split()[5] for line in lines}
    assert (tasks["iris"], tasks["gasoline"]) == ("classification", "regression")
