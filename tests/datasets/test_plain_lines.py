"""The vectorised reading of blocks of lines agrees with `csv` and with the pattern for numbers."""

import csv
import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fuzzysel.core import memory
from fuzzysel.core.errors import InputError
from fuzzysel.datasets import ReadOptions, load_dataset
from fuzzysel.datasets.readers import delimited
from fuzzysel.datasets.readers.numbers import parse_cells

property_settings = settings(max_examples=400, derandomize=True, deadline=None, database=None)
cell_strategy = st.sampled_from(
    ["1", "", " ", " a", "é ", '"b"', '""', '"', ' "c"', '"d" ', 'e"', '"f', '"g""h"', "\u00a0"]
)


@property_settings
@given(
    st.lists(st.lists(cell_strategy, min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
@example([['"b"', " a"], ["1", ""]], "\r\n")
@example([['"', '"']], "\n")
@example([['""', " "]], "\n")
def test_split_plain_lines_matches_csv_reader(rows, line_ending):
    lines = [",".join(row) + line_ending for row in rows]
    cells = delimited._split_plain_lines(lines, ",", 2)
    if cells is not None:
        expected = list(csv.reader(lines, skipinitialspace=True))
        assert np.reshape(cells.to_pylist(), (-1, 2)).tolist() == expected
        assert all(any(map(str.strip, row)) for row in expected)


@property_settings
@given(st.lists(st.text("01+-.eEnaifx", max_size=4), min_size=2, max_size=4))
@example(["", "inf", "nan", "0x1", "1e1"])
def test_parse_cells_accepts_only_decimal_numbers(cells):
    values, _ = parse_cells(pa.array(cells)[1:], "point", ReadOptions())
    is_plain = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?").fullmatch
    expected = [float(cell) if is_plain(cell) else np.nan for cell in cells[1:]]
    np.testing.assert_array_equal(values, expected)


def make_csv_lines(n_rows=2000):
    lines = ["x,z,class\n"]
    for x, z in np.random.default_rng(0).normal(size=(n_rows, 2)):
        label = "b" if z > x else "a"
        lines.append(f'{x:.5f},{z:.5f},"{label}"\n')
    return lines


def test_irregular_lines_in_later_blocks_keep_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 2000)
    path = tmp_path / "data.csv"
    lines = make_csv_lines()

    def load_with_insertion(index, text):
        path.write_text("".join([*lines[:index], text, *lines[index:]]))
        return load_dataset(path)

    clean = load_with_insertion(0, "")
    assert clean.X["x"].tolist() == [float(line.split(",")[0]) for line in lines[1:]]
    assert load_with_insertion(1200, "\n,,\n").X.equals(clean.X)
    with pytest.raises(InputError, match="line 1501 has 2 cells"):
        load_with_insertion(1500, "1,2\n")
    with pytest.raises(InputError, match="'oops' in line 1501"):
        load_with_insertion(1500, "1,oops,a\n")


def test_memory_estimate_counts_cells(tmp_path, monkeypatch):
    path = tmp_path / "genotypes.csv"
    path.write_bytes((b"0,1,2," * 1000 + b"a\n") * 1700)
    monkeypatch.setattr(memory, "get_available_memory", lambda: 12 * path.stat().st_size)
    with pytest.raises(InputError, match=r"needs about 0\.3 GB"):
        load_dataset(path)
