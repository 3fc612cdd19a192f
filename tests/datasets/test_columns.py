import numpy as np
import pandas as pd
import pytest

from fuzzysel.core.notes import Note
from fuzzysel.datasets.checks.identifiers import STEM_PATTERN
from tests.notes import has_note
from tests.ordinary import make_noise_frame

FEATURES = ["âge", "dose", "ville"]
SUBJECTS = [f"S{row // 4 * 2 + row % 2:02}" for row in range(40)]  # 20 subjects, each with one class
RECORDINGS = [f"{subject}_{row % 4 // 2 + 1}" for row, subject in enumerate(SUBJECTS)]


def with_cell(table, cell, column="âge"):
    """Return a copy of `table` with `cell` in row 7 of `column`, which is line 9 of its file."""
    table = table.astype({column: object})
    table.loc[7, column] = cell
    return table


@pytest.mark.parametrize("token", ["", "?", "NA", "NaN", "#N/A"])
def test_default_missing_tokens_become_nan(token, clinic, load):
    dataset = load(with_cell(with_cell(clinic, token), token, "ville"))
    assert dataset.X.loc[7, ["âge", "ville"]].isna().all()
    assert dataset.notes[0] == Note("missing_values_imputed", n_missing=2, columns=["âge", "dose"])
    assert dataset.notes[1] == Note("missing_values_as_category", n_missing=2, columns=["ville"])


def test_missing_option_replaces_default_tokens(clinic, load):
    table = with_cell(clinic, "9999.0")
    table = with_cell(table, "ND", "dose")
    table = with_cell(table, "NA", "ville")
    X = load(table, missing=[9999, "ND"]).X
    assert X.loc[7, ["âge", "dose"]].isna().all()
    assert X.loc[7, "ville"] == "NA"


@pytest.mark.parametrize("code", [999, 9999, -999])
def test_missing_value_code_requires_missing_or_allow(code, clinic, load, refusal):
    table = with_cell(clinic, code)
    assert f"'âge' has {code} in line 9" in refusal(table)
    assert np.isnan(load(table, missing=code).X.loc[7, "âge"])
    assert load(table, allow="âge").X.loc[7, "âge"] == code


def test_code_near_other_values_is_measurement(clinic, load):
    assert load(with_cell(clinic.assign(âge=clinic["âge"] * 10), 999)).X.loc[7, "âge"] == 999


@pytest.mark.parametrize("cell", ["<0.5", "12 kg", "inf", "1e999", "#DIV/0!", "3,5"])
def test_non_numeric_cell_error_names_cell(cell, clinic, load, refusal):
    table = with_cell(clinic, cell)
    assert f"{cell!r} in line 9" in refusal(table)
    assert np.isnan(load(table, allow="âge").X.loc[7, "âge"])


@pytest.mark.parametrize("template", ["{} kg", "{}%", "${}", "<{}"])
def test_formatted_numbers_rejected_not_categorical(template, clinic, refusal):
    table = clinic.assign(dose=[template.format(number + 0.5) for number in range(40)])
    assert "'dose' holds numbers" in refusal(table)


def test_allowed_column_without_plain_numbers_is_categorical(clinic, load):
    table = clinic.assign(dose=["5 mg", "5 mg", "9 mg", "9 mg"] * 10)
    assert load(table, allow="dose").X["dose"][2] == "9 mg"


def test_censored_limit_reads_detection_limit(clinic, load):
    assert load(with_cell(clinic, "< 0.5"), censored="limit").X.loc[7, "âge"] == 0.5


def test_categories_inferred_and_spellings_merged(clinic, load):
    table = clinic.assign(
        smoker=["yes", "Yes", "no", "no", "yes"] * 8,
        genotype=["AA", "Aa", "aa", "aa", "AA"] * 8,
        band=["10-19", "20-29", "30-39", "10-19", "10-19"] * 8,
        flag=[True, True, False, False] * 10,
        site=[3, 1, 20, 1, 1] * 8,
    )
    X = load(table, nominal="site").X.iloc[:, 3:]
    assert {name: X[name].cat.categories.tolist() for name in X} == {
        "smoker": ["no", "yes"],
        "genotype": ["AA", "Aa", "aa"],
        "band": ["10-19", "20-29", "30-39"],
        "flag": ["False", "True"],
        "site": [1, 3, 20],
    }
    assert X["site"].tolist() == table["site"].tolist()


def test_random_high_cardinality_column_is_feature(load):
    rng = np.random.default_rng(0)
    table = make_noise_frame(rng).assign(ward=[f"w{number}" for number in rng.integers(40, size=200)])
    assert load(table).X["ward"].dtype == "category"


@pytest.mark.parametrize(
    "categories",
    [
        ["1. White", "2. Black", "3. Asian", "4. Other"],
        ["<=20", "20-50", ">50", "<=20"],
        ["<65", "<65", "≥65", "≥65"],
    ],
)
def test_numbered_labels_and_bins_are_categorical(categories, clinic, load):
    assert load(clinic.assign(band=categories * 10)).X["band"].tolist() == categories * 10


def test_percentage_ranges_are_categorical(clinic, load):
    ranges = ["0%"] * 3 + ["1 - 10%", "11 - 23%"]
    assert load(clinic.assign(share=ranges * 8)).X["share"].tolist() == ranges * 8


@pytest.mark.parametrize("checked_value", [1, 0, "x"])
def test_checkbox_blank_becomes_category(checked_value, clinic, load):
    dataset = load(clinic.assign(smoker=[checked_value, None, None, checked_value, None] * 8))
    assert (
        dataset.X["smoker"].tolist()
        == [str(checked_value), "(blank)", "(blank)", str(checked_value), "(blank)"] * 8
    )


def test_missing_code_hint_includes_used_tokens(clinic, load, refusal):
    table = with_cell(with_cell(clinic, -999), "NA", "dose").assign(pain=[999, 999, *np.arange(38) % 5])
    assert refusal(table).count("--missing -999,999,NA ") == 2
    assert load(table, missing=[-999, 999, "NA"]).X.isna().sum().tolist() == [1, 2, 1, 2]


def test_row_identifier_detected_with_one_repeat(clinic, load):
    assert load(clinic.assign(id=[1, *np.arange(1, 40) ** 2])).identifiers == ("id",)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("name", [f"person {number}" for number in range(40)]),
        ("row", range(1, 41)),
        ("row", np.random.default_rng(0).permutation(40)),
        ("Record ID", np.arange(40) ** 2),
        ("sampleId", 2**60 + np.arange(40)),
    ],
)
def test_row_identifier_excluded_unless_allowed(name, cells, clinic, load):
    table = clinic.assign(**{name: cells})
    dataset = load(table)
    assert (list(dataset.X.columns), dataset.identifiers) == (FEATURES, (name,))
    assert has_note(dataset.notes, "columns_excluded", columns=(name,))
    assert name in load(table, allow=name).X


def test_counter_detected_after_unlabeled_rows_dropped(clinic, load):
    table = with_cell(clinic.assign(row=range(40)), "NA", "class")
    assert list(load(table).X.columns) == FEATURES


@pytest.mark.parametrize("name", ["width", "lipid", "patient age"])
def test_unique_integers_without_id_name_are_feature(name, clinic, load):
    assert name in load(clinic.assign(**{name: np.arange(40) ** 2})).X


@pytest.mark.parametrize(
    ("name", "cells"), [("patient_id", np.arange(40) // 3), ("subject", list("abcde") * 8), ("who", SUBJECTS)]
)
def test_repeated_identifier_requires_group_drop_or_nominal(name, cells, clinic, load, refusal):
    table = clinic.assign(**{name: cells})
    assert f"{name!r} looks like an identifier that repeats" in refusal(table)
    grouped = load(table, group=name)
    assert (list(grouped.X.columns), grouped.groups.tolist()) == (FEATURES, list(cells))
    assert list(load(table, drop=name).X.columns) == FEATURES
    assert load(table, nominal=name).X[name].dtype == "category"


def test_repeated_stems_require_group_pattern_or_drop(clinic, load, refusal):
    table = clinic.assign(name=RECORDINGS)
    assert f"--group-pattern '{STEM_PATTERN}'" in refusal(table)
    for pattern in (STEM_PATTERN, r"S\d+"):
        dataset = load(table, group_pattern=pattern)
        assert (list(dataset.X.columns), dataset.groups.tolist()) == (FEATURES, SUBJECTS)
    assert load(table, drop="name").groups.tolist() == pd.factorize(pd.Series(SUBJECTS))[0].tolist()


def test_incomplete_or_invalid_groups_raise(clinic, refusal):
    table = clinic.assign(name=RECORDINGS)
    assert "line 9" in refusal(with_cell(table, "", "name"), group="name")
    assert "'other' in line 9" in refusal(with_cell(table, "other", "name"), group_pattern=r"S\d+")
    assert "not a valid regular expression" in refusal(table, group_pattern="(")
    assert "name it with --group" in refusal(clinic, group_pattern="S")


@pytest.mark.parametrize(
    "date_format",
    ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%d"],
)
def test_date_column_excluded(date_format, clinic, load):
    dates = pd.date_range("2024-01-01", periods=8).repeat(5)
    dataset = load(clinic.assign(visit_date=dates.strftime(date_format)))
    assert list(dataset.X.columns) == FEATURES
    assert dataset.notes[0] == Note("columns_excluded", columns=["visit_date"], kind="date")


def test_free_text_column_excluded(clinic, load):
    dataset = load(
        clinic.assign(remark=[f"Felt better after {number % 30} days, she says" for number in range(40)])
    )
    assert (list(dataset.X.columns), dataset.identifiers) == (FEATURES, ())


@pytest.mark.parametrize("cells", [[0, 1] * 20, ["u", "v"] * 20, [None, 2.5] + [7, 2.5] * 19])
def test_target_copy_requires_drop_or_allow(cells, clinic, load, refusal):
    table = clinic.assign(leak=cells)
    assert "'leak' maps one-to-one" in refusal(table)
    assert "leak" in load(table, allow="leak").X
    assert "leak" not in load(table, drop="leak").X


def test_constant_and_empty_columns_retained(clinic, load):
    X = load(clinic.assign(one=999, word="same", nothing=None)).X
    assert X[["one", "word", "nothing"]].nunique().tolist() == [1, 1, 0]


def test_duplicate_column_names_get_suffixes(load):
    dataset = load("x,x,x (2),,class\n1,1,5,2.5,a\n4,4,3,1,b\n2,2,9,7,a\n")
    assert list(dataset.X.columns) == ["x", "x (3)", "x (2)", "column 4"]


def test_single_error_lists_every_rejected_column(clinic, refusal):
    table = with_cell(clinic, 9999).assign(who=SUBJECTS, leak=clinic["class"])
    table = table.assign(**{f"lab{number}": ["<1", *np.arange(39) / 7] for number in range(25)})
    message = refusal(table)
    assert all(repr(name) in message for name in table.columns.difference(["dose", "ville", "class"]))


def test_table_without_features_raises(clinic, refusal):
    assert "no column is left" in refusal(clinic, drop=FEATURES)
