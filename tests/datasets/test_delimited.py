"""Reading CSV and other delimited text."""

import csv
import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest

from fuzzysel.core import memory
from fuzzysel.core.errors import InputError
from fuzzysel.core.tables import to_csv
from fuzzysel.datasets import load_dataset
from fuzzysel.datasets.readers import grid


def format_csv(table, **options):
    return table.to_csv(index=False, **options)


def format_doses(table, thousands_separator, decimal_mark):
    marks = str.maketrans(",.", thousands_separator + decimal_mark)
    doses = table["dose"].map(lambda dose: f"{dose:,.2f}".translate(marks), na_action="ignore")
    return table.assign(dose=doses)


def add_empty_columns(content):
    """Insert an empty column before the first column, after it, and after the last."""
    return "".join(f",{line.replace(',', ',,', 1)},\n" for line in content.splitlines())


FILE_VARIANTS = {
    "commas": format_csv,
    "semicolons": lambda table: format_csv(table, sep=";"),
    "decimal commas": lambda table: format_csv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: format_csv(table, decimal=","),
    "tabs": lambda table: format_csv(table, sep="\t"),
    "bars": lambda table: format_csv(table, sep="|"),
    "runs of spaces": lambda table: (
        format_csv(table, sep=" ", na_rep="?").replace(" ", "   ").replace("o   P", "o P")
    ),
    "CRLF": lambda table: format_csv(table, lineterminator="\r\n"),
    "CR": lambda table: format_csv(table, lineterminator="\r"),
    "BOM": lambda table: format_csv(table).encode("utf-8-sig"),
    "UTF-16": lambda table: format_csv(table, sep="\t").encode("utf-16"),
    "decomposed accents": lambda table: unicodedata.normalize("NFD", format_csv(table)),
    "gzip": lambda table: gzip.compress(format_csv(table).encode(), mtime=0),
    "all quoted": lambda table: format_csv(table, quoting=csv.QUOTE_ALL),
    "title": lambda table: "Clinic report, March\n\n" + format_csv(table),
    "padded title": lambda table: ",,,\nClinic report,,,\n,,,\n" + format_csv(table),
    "comments": lambda table: "# exported 2024-01-02\n# by the clinic\n" + format_csv(table),
    "many blank lines": lambda table: "\n" * 50 + format_csv(table, sep=";"),
    "group names": lambda table: "Patient,Treatment,,Outcome\n" + format_csv(table),
    "separator hint": lambda table: "sep=;\n" + format_csv(table, sep=";"),
    "blank rows": lambda table: format_csv(table).replace("\n", "\n\n,,,\n  \n"),
    "empty columns": lambda table: add_empty_columns(format_csv(table)),
    "separator after rows only": lambda table: format_csv(table).replace("n\n", "n,\n"),
    "spaces": lambda table: format_csv(table).replace(",", " , ").replace("\n", " \n"),
    "thousands commas": lambda table: format_csv(format_doses(table, ",", ".")),
    "thousands points": lambda table: format_csv(format_doses(table, ".", ","), sep=";"),
    "thousands spaces": lambda table: format_csv(format_doses(table, "\u00a0", ","), sep=";"),
    "minus signs": lambda table: format_csv(table).replace("-", "\N{MINUS SIGN}"),
    "totals": lambda table: format_csv(table) + "Total,12.5,,\n",
    "pandas index": lambda table: table.to_csv(),
    "R row names": lambda table: table.to_csv(sep="\t", index_label=False, na_rep="NA"),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variant_loads_like_plain_csv(variant, clinic, load, assert_is_clinic):
    assert_is_clinic(load(FILE_VARIANTS[variant](clinic)))


def test_multiple_blocks_are_concatenated(clinic, load, assert_is_clinic, monkeypatch):
    monkeypatch.setattr(grid, "_BLOCK_CELLS", 10)
    assert_is_clinic(load(clinic))


def test_numbers_are_parsed_exactly(load):
    data = load("x,class\n+1,a\n.5,b\n2.,a\n-1E-3,b\n0.8590362064372231,a\n")
    assert data.X["x"].tolist() == [1, 0.5, 2, -0.001, 0.8590362064372231]


@pytest.mark.parametrize("target", [4, "4", "last"])
def test_columns_without_a_header_are_numbered(target, clinic, load):
    data = load(format_csv(clinic, header=False, na_rep="?"), target=target)
    assert list(data.X.columns) == ["1", "2", "3"]
    assert data.X["1"].tolist() == clinic["âge"].tolist()
    assert data.X["2"].isna().sum() == 1


def test_header_is_inferred_for_text_only_table(load):
    rows = "e,x,s\np,x,y\ne,b,s\np,b,y\ne,x,y\n"
    assert load(rows, target=1).y.tolist() == list("epepe")
    assert load("kind,cap,skin\n" + rows, target=1).y.name == "kind"


@pytest.mark.parametrize("header", ["400,402,404,406,kind", "9,3,7,5,class", "0,1,2,3,4"])
def test_numeric_header_is_detected(header, load):
    data = load(header + "\n1.5,2,1,3,a\n2.5,1,1,4,b\n0.5,2,3,3,a\n1.5,7,2,1,b\n1.5,2,1,1,b\n", target="last")
    assert list(data.X.columns) == header.split(",")[:4]


@pytest.mark.parametrize(("separator", "cell"), [("\t", "1,234"), (";", "1.234")])
def test_ambiguous_decimal_mark_requires_option(separator, cell, load, refusal):
    content = f"x|class\n{cell}|a\n987|b\n12|a\n".replace("|", separator)
    assert "--decimal" in refusal(content)
    assert {load(content, decimal=mark).X["x"][0] for mark in ("point", "comma")} == {1.234, 1234}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b,class\n", "no row below"),
        ("a,b,class\n1,2,x\n\n3,y\n5,6,x\n", "line 4 has 2 cells"),
        ("a,b,class\n1,2,x\n3,4,4,y\n5,6,x\n", "line 3 has 4 cells"),
        ("a,b,class\n1,5,2,5,x\n3,5,4,5,y\n5,5,6,5,x\n", "line 2 has 5 cells"),
        ("a,class\n1,5,x\n1,7,y\n3,5,x\n", "line 2 has 3 cells"),
        ('a,b,class\n1,2,x\n3,4,"y\n5,6,x\n', "line 3: a quote is never closed"),
        ("one\ntwo\nthree\n", "line 1 has a single column"),
        ("<!DOCTYPE html>\n<p>a, b</p>\n<p>c, d</p>\n", "not a table"),
        ('[{"a": 1, "class": 2}]', "not a table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table"),
        (b"PK\x03\x04 and no more", "workbook"),
        (gzip.compress(b"a,class\n1,x\n", mtime=0)[:-9], "cannot be read"),
    ],
)
def test_malformed_file_is_rejected(content, expected_message, refusal):
    assert expected_message in refusal(content)


def test_missing_file_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read"):
        load_dataset(tmp_path / "absent.csv")


def test_file_exceeding_memory_is_rejected(write, monkeypatch):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 10**8)
    with pytest.raises(InputError, match="GB of memory"):
        load_dataset(write(gzip.compress(b"1,a\n" * 10**7, 1, mtime=0), "big.csv.gz"))


def test_dataset_name_defaults_to_file_stem(clinic, write):
    path = write(gzip.compress(format_csv(clinic).encode(), mtime=0), "ward.7.csv.gz")
    assert load_dataset(path).name == "ward.7"
    assert load_dataset(str(path), name="ward").name == "ward"


def test_markup_and_formulas_round_trip_as_text(load):
    names = ["<script>", "$x^2$", "50%_a&b", "[bold]", "../x", "=SUM(A1)"]
    table = pd.DataFrame(np.random.default_rng(0).random((6, 6)), columns=names)
    table["class"] = ["=1+1", "@home"] * 3
    data = load(to_csv(table), keep_raw=True)
    assert list(data.X.columns) == names
    assert data.y.tolist() == data.raw_frame["class"].tolist() == table["class"].tolist()


def test_raw_frame_preserves_cell_text(load):
    content = "id;x;class\n007;1,50;Yes\n008;2;NA\n019;?;yes\n020;1,50;no\n"
    assert load(content).raw_frame is None
    assert load(content, keep_raw=True).raw_frame.to_dict("list") == {
        "id": ["007", "019", "020"],
        "x": ["1,50", "?", "1,50"],
        "class": ["Yes", "yes", "no"],
    }


def test_fullwidth_digits_are_numbers(load):
    number = "".join(chr(ord(character) + 0xFEE0) for character in "-17.5")
    assert load(f"x,class\n{number},a\n2.5,b\n1.5,a\n").X["x"].tolist() == [-17.5, 2.5, 1.5]


@pytest.mark.parametrize("cell", ["(512.66)", "512.66-"])
def test_accounting_negative_is_not_suggested_as_missing(cell, refusal):
    assert "leading minus sign" in refusal(f"x,class\n{cell},a\n2.5,b\n1.5,a\n")
