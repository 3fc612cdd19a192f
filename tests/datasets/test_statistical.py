"""Reading Stata, SPSS, SAS and R files."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from rdata.conversion import convert_python_to_r_data
from rdata.unparser import unparse_file

from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import Note
from fuzzysel.datasets import load_dataset

pytestmark = pytest.mark.usefixtures("in_process")  # test_formats.py covers the separate process

SURVEY = pd.DataFrame(
    {"age": [31, 99, 45, 52, 28, 60], "sex": [1, 2, 2, 9, 1, 1], "class": [0, 1, 0, 1, 0, 1]}, dtype=float
)
LABELS = {"age": {99: "refused"}, "sex": {1: "man", 2: "woman", 9: "unsaid"}, "class": {0: "well", 1: "ill"}}


@pytest.mark.parametrize("version", [114, 118])
def test_stata_file_is_read(version, clinic, tmp_path, assert_is_clinic):
    table = clinic.rename(columns={"âge": "age", "class": "target"}).astype({"ville": "category"})
    table["seen"] = pd.date_range("2024-01-01", periods=40)
    table.to_stata(tmp_path / "a.dta", write_index=False, version=version, convert_dates={"seen": "td"})
    data = load_dataset(tmp_path / "a.dta")
    data.X.columns = ["âge", "dose", "ville"]
    assert_is_clinic(data)


@pytest.mark.parametrize("save", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_column_is_nominal_if_all_values_are_labelled(save, tmp_path):
    save(SURVEY, tmp_path / "a", variable_value_labels=LABELS)
    data = load_dataset(tmp_path / "a")
    assert data.X["sex"].tolist() == ["man", "woman", "woman", "unsaid", "man", "man"]
    assert data.X["age"].tolist() == SURVEY["age"].tolist()
    assert data.y.tolist() == ["well", "ill"] * 3
    assert Note("partial_value_labels", column="age", labels={"99": "refused"}) in data.notes
    assert load_dataset(tmp_path / "a", missing=[9, 99]).X.isna().sum().tolist() == [1, 1]


def test_spss_user_missing_values_become_nan(tmp_path):
    missing = {"age": [{"lo": 90, "hi": 99}], "sex": [9]}
    pyreadstat.write_sav(SURVEY, tmp_path / "a.sav", variable_value_labels=LABELS, missing_ranges=missing)
    is_missing = load_dataset(tmp_path / "a.sav").X.isna()
    assert np.argwhere(is_missing).tolist() == [[1, 0], [3, 1]]


@pytest.mark.parametrize("save", [pyreadstat.write_xport, pyreadstat.write_por])
def test_transport_file_is_read(save, tmp_path):
    save(SURVEY, tmp_path / "a")
    np.testing.assert_array_equal(load_dataset(tmp_path / "a").X, SURVEY[["age", "sex"]])


@pytest.fixture
def r_frame(clinic):
    return clinic.astype({"ville": "category", "class": "string[python]"})


@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz", None])
def test_r_data_frame_is_read(compression, r_frame, tmp_path, assert_is_clinic):
    rdata.write_rds(tmp_path / "a.rds", r_frame, compression=compression)
    assert_is_clinic(load_dataset(tmp_path / "a.rds"))


def test_r_factor_level_na_is_not_missing(tmp_path):
    region = pd.Categorical(["NA", "EU", None, "NA", "EU", "EU"])
    rdata.write_rds(tmp_path / "a.rds", SURVEY.assign(region=region))
    assert load_dataset(tmp_path / "a.rds", target="region").y.tolist() == region.dropna().tolist()


def test_r_row_names_are_identifiers_unless_numeric(r_frame, tmp_path, assert_is_clinic):
    numbers = np.arange(40, dtype=np.int32) ** 2 + 1
    strings = np.array([f"p{number}" for number in numbers], dtype=object)
    for names, expected_identifiers in [(numbers, ()), (strings, ("row name",))]:
        rdata.write_rds(tmp_path / "a.rds", r_frame.set_axis(pd.Index(names, dtype=names.dtype)))
        data = load_dataset(tmp_path / "a.rds", target="last")
        assert_is_clinic(data)
        assert data.identifiers == expected_identifiers


@pytest.mark.parametrize(
    ("r_class", "expected_text"), [("Date", "1970-01-03"), ("POSIXct", "1970-01-01 00:00:02")]
)
def test_r_date_column_is_excluded(r_class, expected_text, tmp_path):
    r_data = convert_python_to_r_data(SURVEY.assign(seen=[2, 40, 7, np.nan, 9, 12]))
    # rdata writes no dates, so the column's R class is set manually.
    date_column = r_data.object.value[-1]
    date_column.attributes = convert_python_to_r_data({"class": np.array([r_class])}, file_type="rda").object
    date_column.info.attributes = True
    date_column.info.object = True
    unparse_file(tmp_path / "a.rds", r_data)
    data = load_dataset(tmp_path / "a.rds", keep_raw=True)
    assert list(data.X.columns) == ["age", "sex"]
    assert data.raw_frame["seen"][0] == expected_text


@pytest.mark.parametrize("in_list", [False, True])
def test_r_matrix_is_paired_with_labels(in_list, tmp_path):
    X = np.random.default_rng(0).random((6, 3))
    objects = {"X": X, "Y": pd.Categorical(list("ababab"))}
    rdata.write_rda(tmp_path / "a.rda", {"study": objects | {"genes": SURVEY}} if in_list else objects)
    data = load_dataset(tmp_path / "a.rda")
    np.testing.assert_array_equal(data.X, X)
    assert list(data.X.columns) == ["1", "2", "3"]
    assert data.y.tolist() == list("ababab")


def test_r_file_with_several_tables_requires_sheet(r_frame, tmp_path, assert_is_clinic):
    rdata.write_rda(tmp_path / "a.RData", {"pilot": SURVEY, "main": r_frame, "n": 40})
    with pytest.raises(InputError, match="'pilot', 'main'; choose one with --sheet"):
        load_dataset(tmp_path / "a.RData")
    assert_is_clinic(load_dataset(tmp_path / "a.RData", sheet="main"))


@pytest.mark.parametrize(
    ("objects", "expected_message"),
    [({"n": 40}, "it contains 'n'"), ({"X": np.eye(3), "Y": np.ones(2)}, "one label per row")],
)
def test_r_file_without_valid_table_is_rejected(objects, expected_message, tmp_path):
    rdata.write_rda(tmp_path / "a.rda", objects)
    with pytest.raises(InputError, match=expected_message):
        load_dataset(tmp_path / "a.rda")
