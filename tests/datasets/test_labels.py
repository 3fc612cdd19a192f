import numpy as np
import pandas as pd
import pytest

from fuzzysel.core.notes import Note
from fuzzysel.datasets import load_cohort
from tests.notes import has_note


def make_csv(labels, name="class"):
    """Return CSV text with one numeric feature, and `labels` in the column `name`."""
    lines = [f"{row % 7 + 0.5},{label}\n" for row, label in enumerate(labels)]
    return f"x,{name}\n" + "".join(lines)


@pytest.mark.parametrize("name", ["class", "TARGET", "Label", "labels"])
def test_default_target_found_by_name(name, load):
    assert load(make_csv("abab", name)).y.name == name


def test_column_named_labels_does_not_compete_with_class(load):
    assert load("x,labels,class\n1,u,a\n5,u,b\n2,v,a\n").y.name == "class"


def test_missing_target_error_suggests_columns(refusal):
    assert "--target. Likely columns: 'outcome'" in refusal(make_csv("abab", "outcome"))


@pytest.mark.parametrize("second_name", ["label", "class"])
def test_ambiguous_default_target_raises(second_name, refusal):
    assert "several" in refusal(f"x,class,{second_name}\n1,a,u\n5,b,u\n2,a,v\n")


def test_target_option_ignores_case_and_spacing(load, refusal):
    content = make_csv("abab", "Final Outcome")
    assert load(content, target=" final  outcome").y.name == "Final Outcome"
    assert "did you mean 'Final Outcome'" in refusal(content, target="Final Outcmoe")


def test_exact_target_name_takes_precedence(load, refusal):
    content = "x,Max.L,max.l\n1,a,u\n5,b,u\n2,a,v\n"
    assert load(content, target="max.l").y.tolist() == ["u", "u", "v"]
    assert "exact name" in refusal(content, target="MAX.L")


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["Yes", "yes. ", "no", "Yes"], ["Yes", "Yes", "no", "Yes"]), (["1", "1.0", "2", "2"], [1, 1, 2, 2])],
)
def test_label_spellings_merged(labels, expected, load):
    dataset = load(make_csv(labels))
    assert dataset.y.tolist() == expected
    assert has_note(dataset.notes, "spellings_merged", column="class", kind="class")


def test_exact_labels_preserves_case(load):
    dataset = load(make_csv(["Yes", "yes", "no", "Yes "]), exact_labels=True)
    assert dataset.y.tolist() == ["Yes", "yes", "no", "Yes"]


def test_short_codes_differing_in_case_stay_apart_with_note(load):
    dataset = load(make_csv(["AA", "Aa", "BB", "AA "]))
    assert dataset.y.tolist() == ["AA", "Aa", "BB", "AA"]
    assert Note("spellings_kept_apart", column="class", spellings=[["AA", "Aa"]]) in dataset.notes


@pytest.mark.parametrize(
    ("labels", "drop_class", "expected"),
    [
        (["a", "b", "QC", "Blank"], ["QC", "blank"], ["a", "b"]),
        (["AA", "Aa", "aa"], "Aa", ["AA", "aa"]),
        (["1.0", "2.0", "3.0"], 3, [1, 2]),
    ],
)
def test_drop_class_excludes_and_counts_rows(labels, drop_class, expected, load):
    dataset = load(make_csv(labels * 3), drop_class=drop_class)
    assert dataset.y.tolist() == expected * 3
    assert dataset.row_numbers[2] == len(labels) + 1
    assert has_note(dataset.notes, "classes_excluded", n_rows=3 * (len(labels) - 2))


def test_drop_class_rejects_unknown_label_and_empty_result(refusal):
    assert "did you mean 'blank'" in refusal(make_csv(["a", "b", "blank"] * 2), drop_class="blanc")
    assert "leaves no row" in refusal(make_csv("abab"), drop_class=["a", "b"])


def test_drop_class_applies_to_cohort_that_lacks_one_label(load):
    options = {"drop_class": ["QC", "blank"]}
    training = load(make_csv(["a", "b", "QC", "blank"] * 2), **options)
    rows = pd.DataFrame({"x": [0.1, 0.2, 0.3], "class": ["b", "QC", "a"]})
    assert load_cohort(rows, training, ["x"], **options).y.tolist() == ["b", "a"]


def test_text_none_is_not_missing(load):
    dataset = load("pain,class\nNone,None\nMild,None\nNone,Severe\n")
    assert dataset.X["pain"].tolist() == ["None", "Mild", "None"]
    assert dataset.y.tolist() == ["None", "None", "Severe"]


def test_unlabeled_rows_excluded_and_noted(load):
    dataset = load(make_csv(["a", "NA", "b", "", "a"]))
    assert dataset.X["x"].tolist() == [0.5, 2.5, 4.5]
    assert dataset.notes[0] == Note("unlabeled_rows_excluded", n_rows=2, column="class")


def test_single_class_raises(refusal):
    assert "one class" in refusal(make_csv(["yes", "yes", "Yes"]))


def test_one_row_per_class_raises(refusal):
    assert "too few rows" in refusal(make_csv("abc"))


def test_many_classes_with_singleton_accepted(load):
    assert load(make_csv([*np.arange(400) % 40, 40])).y.nunique() == 41


def test_target_as_drop_or_group_raises(refusal):
    assert "cannot be dropped" in refusal(make_csv("abab"), drop="class")
    assert "both" in refusal(make_csv("abab"), group="class")


def test_format_1_options_merge_short_codes_also_in_cohort(load):
    training = load(make_csv("mMmfFf"), encoding="format-1")
    assert training.y.tolist() == list("mmmfff")
    rows = pd.DataFrame({"x": [0.1, 0.2], "class": ["M", "F"]})
    assert load_cohort(rows, training, ["x"], encoding="format-1").y.tolist() == ["m", "f"]
