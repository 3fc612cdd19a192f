"""Reading workbooks, Parquet, Feather, MATLAB, LIBSVM and compressed files, and rejecting other formats."""

import bz2
import io
import lzma
import pickle
import signal
import zipfile
from compression import zstd

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import Note
from fuzzysel.datasets import load_dataset


def capture_bytes(save):
    """Return the bytes that `save` writes to a file object."""
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def make_workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


def make_matlab_file(**variables):
    return capture_bytes(lambda file: savemat(file, variables))


def test_workbook_sheet_without_table_is_skipped(clinic, write, assert_is_clinic):
    dated = clinic.assign(seen=pd.date_range("2024-01-01", periods=40))
    path = write(make_workbook(Notes=pd.DataFrame({"Read me": ["Exported"]}), Data=dated), "a.xlsx")
    assert_is_clinic(load_dataset(path))


def test_sheet_is_selected_by_name_or_number(clinic, write, assert_is_clinic):
    path = write(make_workbook(Pilot=clinic[:10], Main=clinic), "a.xlsx")
    assert Note("sheets_ignored", sheet="Pilot", ignored_sheets=["Main"]) in load_dataset(path).notes
    assert_is_clinic(load_dataset(path, sheet="main"))
    assert_is_clinic(load_dataset(path, sheet=2))
    with pytest.raises(InputError, match="did you mean 'Main'"):
        load_dataset(path, sheet="Mian")


def test_decimal_option_preserves_numeric_workbook_cells(write):
    path = write(make_workbook(Data=pd.DataFrame({"x": [1.234, "2,5", 3], "class": list("aba")})), "a.xlsx")
    assert load_dataset(path, decimal="comma").X["x"].tolist() == [1.234, 2.5, 3]


def test_parquet_file_is_read(clinic, write, assert_is_clinic):
    assert_is_clinic(load_dataset(write(clinic.set_axis(clinic.index**2).to_parquet(), "a.parquet")))


@pytest.mark.parametrize("matrix_type", [np.asarray, sparse.csc_matrix])
def test_matlab_matrix_and_labels_are_read(matrix_type, write):
    X = np.random.default_rng(0).integers(-2, 3, (12, 4)).astype(float)
    data = load_dataset(write(make_matlab_file(X=matrix_type(X), Y=np.array([[-1], [1]] * 6)), "a.mat"))
    np.testing.assert_array_equal(data.X, X)
    assert data.y.name == "Y"
    assert data.y.tolist() == [-1, 1] * 6


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.dta", b"<stata_dta>", "Stata"),
        ("a.rds", b"X\n\0\0\0\3", "saveRDS"),
        ("a.libsvm", "1 1:2 2:1\n0 2:1 1:3\n", "LIBSVM"),
        ("a.mat", make_matlab_file(data=np.eye(2)), "X and Y are needed"),
        ("a.mat", make_matlab_file(X=np.eye(3), Y=[1, 2]), "one label per row"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "-v7"),
        ("a.mat", b"nonsense", "MATLAB"),
        ("a.parquet", b"PAR1\0\0", "Parquet"),
    ],
    ids=range(8),
)
@pytest.mark.usefixtures("in_process")
def test_corrupt_file_is_rejected(name, content, expected_message, write):
    with pytest.raises(InputError, match=expected_message):
        load_dataset(write(content, name))


def test_hidden_sheet_is_read_only_on_request(clinic, write, assert_is_clinic):
    book = openpyxl.load_workbook(io.BytesIO(make_workbook(Old=clinic[:10], Main=clinic)))
    book["Old"].sheet_state = "hidden"
    path = write(capture_bytes(book.save), "a.xlsx")
    assert_is_clinic(load_dataset(path))
    assert len(load_dataset(path, sheet="Old").y) == 10


def test_merged_cell_fills_its_rows(write):
    book = openpyxl.Workbook()
    book.active.append(["Trial"])
    book.active.append(["class", "x", "z"])
    for x, label in enumerate("aaabbb", 7):
        book.active.append([label, x, x % 3])
    for cells in ("A1:C1", "A3:A5", "A6:A8"):
        book.active.merge_cells(cells)
    data = load_dataset(write(capture_bytes(book.save), "a.xlsx"))
    assert list(data.X.columns) == ["x", "z"]
    assert data.y.tolist() == list("aaabbb")


@pytest.mark.parametrize("save", ["to_parquet", "to_feather"])
def test_arrow_formats_drop_unnamed_index_and_keep_integer_categories(save, clinic, write):
    table = clinic.assign(ward=pd.Categorical(np.arange(40) % 3)).set_axis([*range(20), *range(20)])
    data = load_dataset(write(capture_bytes(getattr(table, save))), keep_raw=True)
    assert list(data.raw_frame.columns) == list(table.columns)
    assert data.X["ward"].cat.categories.tolist() == [0, 1, 2]


def test_named_index_is_excluded_but_usable_in_options(clinic, write, assert_is_clinic):
    batches = pd.Index(np.arange(40) // 3 % 4, name="batch")
    path = write(clinic.set_axis(batches).to_parquet(), "a.parquet")
    assert_is_clinic(load_dataset(path, target="last"))
    assert load_dataset(path).identifiers == ("batch",)
    assert load_dataset(path, group="batch").groups.tolist() == batches.tolist()
    assert load_dataset(path, target="batch").y.nunique() == 4
    assert "batch" in load_dataset(path, allow="batch").X


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_columns_are_named_by_file_index(zero_based, write):
    X = np.random.default_rng(0).integers(0, 3, (12, 4)) / 2
    X[0] = 0
    content = capture_bytes(
        lambda file: dump_svmlight_file(X, [-1, 1] * 6, file, zero_based=zero_based, comment="a, b")
    )
    data = load_dataset(write(content, "train"))
    np.testing.assert_array_equal(data.X, X)
    assert list(data.X.columns) == list("0123" if zero_based else "1234")
    assert data.y.tolist() == [-1, 1] * 6


def test_libsvm_query_ids_are_usable_as_groups(load):
    content = "1 qid:1 1:0.5\n0 qid:1 1:0.2\n1 qid:2 1:0.1\n0 qid:2 1:0.7\n1 qid:3 1:0.3\n"
    assert list(load(content).X.columns) == ["1"]
    assert load(content, group="qid").groups.tolist() == [1, 1, 2, 2, 3]


def test_target_option_overrides_and_excludes_declared_target(write):
    X = np.c_[np.random.default_rng(0).random(12), np.arange(12) % 3]
    data = load_dataset(write(make_matlab_file(X=X, Y=[0, 1] * 6), "a.mat"), target=2)
    assert list(data.X.columns) == ["1"]
    assert data.y.tolist() == [0, 1, 2] * 4


@pytest.mark.parametrize(("suffix", "compress"), [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_bz2_and_xz_files_are_decompressed(suffix, compress, clinic, write, assert_is_clinic):
    data = load_dataset(write(compress(clinic.to_csv(index=False).encode()), f"ward.csv.{suffix}"))
    assert_is_clinic(data)
    assert data.name == "ward"


def write_zip_archive(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), "x,class\n")


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
        (capture_bytes(lambda file: np.save(file, np.eye(2))), "NumPy"),
        (capture_bytes(lambda file: np.savez(file, X=np.eye(2))), "NumPy"),
        (pickle.dumps([1.5]), "pickle"),
        (capture_bytes(write_zip_archive), "zip.*extract it"),
        (b"SQLite format 3\0\x90", "database"),
        ('{"x": 1, "class": 2}\n'.encode("utf-16"), "JSON"),
    ],
    ids=range(7),
)
def test_unsupported_format_is_named_in_error(content, format_name, load):
    with pytest.raises(InputError, match=f"this is [an ]*{format_name}"):
        load(content)


def test_zstandard_file_is_decompressed(clinic, write, assert_is_clinic):
    compressed = zstd.compress(clinic.to_csv(index=False).encode())
    dataset = load_dataset(write(compressed, "clinic.csv.zst"))
    assert_is_clinic(dataset)
    assert dataset.name == "clinic"
    with pytest.raises(InputError, match="cannot be read"):
        load_dataset(write(compressed[:40], "truncated.csv.zst"))


def test_libsvm_labels_may_have_exponent(load):
    dataset = load("-1.0e+00\n1.0e+00 1:0.5 2:3\n-1.0e+00 2:1.5\n1.0e+00 1:2.5\n")
    assert (dataset.y.tolist(), dataset.X["2"].tolist()) == ([-1, 1, -1, 1], [0, 3, 1.5, 0])


def crash_process(data, file_format):
    signal.raise_signal(signal.SIGSEGV)


@pytest.mark.slow
def test_crash_in_readstat_is_reported_as_corrupt_file(tmp_path, monkeypatch):
    monkeypatch.setattr("fuzzysel.datasets.readers.readstat._parse_file", crash_process)
    (tmp_path / "a.sav").write_bytes(b"$FL2")
    with pytest.raises(InputError, match=r"a\.sav: .* corrupt"):
        load_dataset(tmp_path / "a.sav")


def test_spss_file_is_read_in_separate_process(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 2.5, 1.5], "class": [1, 2, 1]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels={"class": {1: "ill", 2: "well"}})
    assert load_dataset(tmp_path / "a.sav").y.tolist() == ["ill", "well", "ill"]
