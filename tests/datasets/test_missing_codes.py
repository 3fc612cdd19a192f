"""Small negative numbers that mark missing values."""

import numpy as np
import pandas as pd
import pytest

from fuzzysel.datasets.checks.values import find_missing_code_rows


def test_negative_codes_are_rejected_until_missing_or_allow(load, refusal):
    rng = np.random.default_rng(0)
    months = np.concatenate([rng.integers(0, 25, 160), [-7] * 30, [-9] * 10])
    table = pd.DataFrame({"months": months, "x": rng.normal(size=200), "class": rng.integers(2, size=200)})
    assert "--missing -7,-9" in refusal(table)
    assert load(table, missing=[-7, -9]).X["months"].isna().sum() == 40
    assert load(table, allow="months").X["months"].min() == -9
    assert load(table, encoding="format-1").X["months"].min() == -9


@pytest.mark.parametrize(
    ("column", "n_expected"),
    [
        ([-9] * 3 + [1, 2, 3, 4, 5] * 8, 3),
        ([-1] * 5 + [*range(18, 60)], 5),
        ([-9, -8, -7] * 10 + [*range(40)], 30),
        ([-999] * 2 + [-9] * 3 + [*range(40)], 5),
        ([-1, 0, 1, 2] * 10, 0),
        ([-2, 0, 2] * 10, 0),
        ([-1] * 9 + [0.25, 0.3, 0.9, 1], 0),
        ([-9, *range(40)], 0),
        ([-9, -7, -6, -3] * 4 + [*range(4, 90)], 0),
        ([-7] * 9 + [-0.5, *range(40)], 0),
    ],
)
def test_negative_codes_are_distinguished_from_measurements(column, n_expected):
    assert find_missing_code_rows(np.array(column, dtype=float)).tolist() == list(range(n_expected))
