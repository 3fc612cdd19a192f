import numpy as np
import pandas as pd
import pytest

from fuzzysel.core.dataset import Dataset
from fuzzysel.datasets import load_dataset, validate_dataset

TIMESTAMPS = pd.Timestamp("1999-12-01") + pd.to_timedelta(np.arange(40) * 7 % 40 * 79, "h")
DATES = TIMESTAMPS.normalize()


@pytest.mark.parametrize(
    ("date_format", "expected"),
    [
        *(
            (date_format, DATES)
            for date_format in ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y")
        ),
        *((date_format, DATES) for date_format in ("%d %b %Y", "%B %d, %Y", "%d-%b-%y")),
        *(
            (date_format, TIMESTAMPS)
            for date_format in ("%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p")
        ),
        ("%Y-%m-%dT%H:%M+02:00", TIMESTAMPS - pd.Timedelta(hours=2)),
    ],
)
def test_date_formats_parsed_in_file_order(date_format, expected, clinic, load, assert_is_clinic):
    dataset = load(clinic.assign(when=TIMESTAMPS.strftime(date_format)), time="when")
    assert_is_clinic(dataset)
    assert (dataset.time.tolist(), dataset.time.dtype.kind, dataset.identifiers) == (
        list(expected),
        "M",
        ("when",),
    )


def test_numeric_time_column_unchanged(clinic, load):
    serials = 45000 + np.arange(40) * 7 % 40 / 4
    assert load(clinic.assign(when=serials), time="when").time.tolist() == serials.tolist()


def test_time_row_uses_file_order_unless_column_exists(clinic, load):
    assert load(clinic, time="row").time.tolist() == list(range(1, 41))
    assert load(clinic.assign(row=range(0, -40, -1)), time="row").time[1] == -1


@pytest.mark.parametrize(
    ("date_format", "cell", "expected_message"),
    [
        ("%Y-%m-%d", "", "a missing value, '' in line 9"),
        ("%Y-%m-%d", "today", "'today' in line 9"),
        ("%Y-%m-%d", "01/02/2000", "'01/02/2000' in line 9"),
        ("%Y%m%d", "20000231", "'20000231' in line 9"),
        ("%d/%m/%Y", "01/25/2000", "'01/25/2000' in line 9"),
        ("%j", "soon", "'soon' in line 9"),
        ("01/%m/%Y", "01/02/2000", "whether the day or the month comes first"),
        ("5", "5", "is constant"),
    ],
)
def test_invalid_or_ambiguous_time_raises(date_format, cell, expected_message, clinic, refusal):
    table = clinic.assign(when=TIMESTAMPS.strftime(date_format))
    table.loc[7, "when"] = cell
    assert expected_message in refusal(table, time="when")


def test_target_as_time_raises(clinic, refusal):
    assert "both" in refusal(clinic, time="class")


def test_time_option_applies_to_catalog_dataset():
    dataset = load_dataset("wpbc", time="Time")
    assert (dataset.time.tolist(), dataset.X.shape[1]) == (
        load_dataset("wpbc", allow="Time").X["Time"].tolist(),
        32,
    )


def test_validate_dataset_preserves_time(clinic, assert_is_clinic):
    X = clinic.drop(columns="class")
    y = clinic["class"]
    dataset = validate_dataset(Dataset("mine", X, y, np.arange(40) // 2, time=TIMESTAMPS))
    assert_is_clinic(dataset)
    assert (dataset.time.tolist(), dataset.groups.nunique()) == (list(TIMESTAMPS), 20)
    partly_labeled = Dataset("mine", X, y.mask(y.index == 0), time=TIMESTAMPS)
    assert validate_dataset(partly_labeled).time.tolist() == list(TIMESTAMPS[1:])
    assert validate_dataset(load_dataset(clinic), time="row").time.tolist() == list(range(1, 41))
