import numpy as np
import pandas as pd
import pytest

from fuzzysel.core.errors import InputError
from fuzzysel.datasets import load_dataset


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZYSEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def clinic():
    """A valid table of 40 rows, with non-ASCII text, missing values and a categorical column."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "âge": rng.integers(20, 80, 40),
            "dose": rng.normal(0, 900, 40).round(2),
            "ville": rng.choice(["Zürich", "Besançon", "São Paulo"], 40),
            "class": ["bénin", "malin"] * 20,
        }
    )
    table.loc[3, "dose"] = np.nan
    table.loc[5, "ville"] = None
    return table


@pytest.fixture
def write(tmp_path):
    """A function that writes text, bytes or a DataFrame to a temporary file, and returns its path."""

    def write_file(content, name="data.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def load(write):
    """A function that writes its content to a file, and loads that file with `load_dataset`."""
    return lambda content, **options: load_dataset(write(content), **options)


@pytest.fixture
def refusal(load):
    """A function that returns the InputError message from `load`, which must name the file."""

    def get_error_message(content, **options):
        with pytest.raises(InputError, match=r"data\.csv") as raised:
            load(content, **options)
        return str(raised.value)

    return get_error_message


@pytest.fixture
def assert_is_clinic(clinic):
    """A function that asserts that a dataset has the features and labels of `clinic`."""

    def assert_is_clinic(dataset):
        expected = clinic.drop(columns="class").astype({"âge": float, "ville": "category"})
        pd.testing.assert_frame_equal(dataset.X, expected)
        assert dataset.y.tolist() == clinic["class"].tolist()

    return assert_is_clinic
