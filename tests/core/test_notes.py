"""Notes as records, and their catalog."""

import ast
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from fuzzysel.core.notes import CATALOG, Note
from fuzzysel.datasets.checks.identifiers import NonFeatureKind
from tests.conftest import PROJECT_ROOT
from tests.notes import get_notes, has_note
from tests.ordinary import make_signal_frame

QUICK_SETTINGS = {"folds": 2, "repeats": 1, "classifiers": "naive-bayes", "jobs": 1}
EXAMPLE_PARAMS = {
    **dict.fromkeys(["columns", "components", "categories", "samples", "ignored_sheets"], ("a", "b")),
    "kind": "date",
    "labels": {"99": "refused"},
    "options": {"folds": 5},
    "spellings": [["a", "A"]],
    "values": [0.5],
}


def find_emitted_notes():
    """Return the code and the parameter names of each `Note(...)` call in the package."""
    emitted = set()
    for path in (PROJECT_ROOT / "fuzzysel").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Note":
                emitted.add((ast.literal_eval(node.args[0]), tuple(keyword.arg for keyword in node.keywords)))
    return sorted(emitted)


EMITTED_NOTES = find_emitted_notes()


def make_example_value(name):
    is_number = name.startswith(("n_", "max_")) or name in ("low", "high", "number")
    return np.int64(3) if is_number else EXAMPLE_PARAMS.get(name, "text")


def test_catalog_has_exactly_the_emitted_codes():
    assert {code for code, _ in EMITTED_NOTES} == set(CATALOG)


@pytest.mark.parametrize(("code", "names"), EMITTED_NOTES)
def test_emitted_note_formats_every_parameter_and_round_trips(code, names):
    assert set(names) == set(re.findall(r"\{(\w+)", CATALOG[code]))
    note = Note(code, **{name: make_example_value(name) for name in names})
    assert not re.search(r"[{}]", note)
    assert json.loads(json.dumps(note.to_record())) == note.to_record()
    for restored in (Note.from_record(note.to_record()), pickle.loads(pickle.dumps(note))):
        assert (restored.code, restored.params, str(restored)) == (code, note.params, str(note))


def test_each_column_kind_has_its_own_wording():
    sentences = {str(Note("columns_excluded", columns=["a"], kind=kind)) for kind in NonFeatureKind}
    assert len(sentences) == len(NonFeatureKind)


def test_notes_compare_by_record_even_if_sentences_are_equal():
    first = Note("columns_renamed", columns=list("abcdefghi"))
    second = Note("columns_renamed", columns=list("abcdefghj"))
    assert str(first) == str(second)
    assert first != second
    assert len({first, second, Note("columns_renamed", columns=pd.Index(list("abcdefghi")))}) == 2


def test_note_is_immutable():
    note = Note("weights_ignored", n_rows=1)
    with pytest.raises(AttributeError, match="immutable"):
        note.code = "custom"
    with pytest.raises(TypeError):
        note.params["n_rows"] = 2


def test_note_rejects_parameter_without_json_form():
    with pytest.raises(TypeError, match="JSON"):
        Note("custom", text=Path("a"))


def test_run_json_stores_sentences_and_records_and_each_is_logged_once(tmp_path, caplog):
    table = make_signal_frame(np.random.default_rng(0))
    table.loc[0, "x0"] = np.nan
    dataset = fuzzysel.Dataset("own", table.drop(columns="class"), table["class"], notes=("From {ward} 7.",))
    fuzzysel.compare(dataset, "mim", metrics="sensitivity", out=tmp_path / "out", **QUICK_SETTINGS)
    results = fuzzysel.Results.read(tmp_path / "out")
    expected = [
        Note("custom", text="From {ward} 7."),
        Note("missing_values_imputed", n_missing=1, columns=["x0"]),
        Note("positive_class", label="1"),
    ]
    assert get_notes(results) == expected
    sentences = results.record["datasets"]["own"]["notes"]
    assert sentences == ["From {ward} 7.", *map(str, expected[1:])]
    logged_notes = [message for message in caplog.messages if message.startswith("own: ")]
    assert logged_notes == [f"own: {sentence}" for sentence in sentences]


@pytest.mark.parametrize(
    ("prepare", "expected"),
    [
        ({"gaps": "drop"}, Note("incomplete_rows_excluded", n_rows=2)),
        ({"nominal": "numbers"}, Note("missing_values_imputed", n_missing=2, columns=["site"])),
    ],
)
def test_prepare_replaces_notes_on_missing_values(prepare, expected):
    table = make_signal_frame(np.random.default_rng(0)).assign(site=[None, None, *["north", "south"] * 99])
    results = fuzzysel.compare(table, "mim", metrics="accuracy", prepare=prepare, **QUICK_SETTINGS)
    assert get_notes(results) == [expected]


def test_ranking_note_is_recorded_once_with_its_selector():
    results = fuzzysel.compare(
        "wine", "fuzzy-rough-quickreduct[cap=1]", features=2, metrics="accuracy", **QUICK_SETTINGS
    )
    [note] = get_notes(results)
    assert note == Note("search_capped", max_features=1, selector="fuzzy-rough-quickreduct[cap=1]")
    assert note.startswith("fuzzy-rough-quickreduct[cap=1]: ")


def test_cohort_note_is_recorded_with_its_cohort():
    rng = np.random.default_rng(0)
    cohort = make_signal_frame(rng).astype({"class": float})
    cohort.loc[0, "class"] = np.nan
    results = fuzzysel.select(
        make_signal_frame(rng), selector="mim", features=2, test=cohort, validate=False, jobs=1
    )
    assert has_note(get_notes(results), "unlabeled_rows_excluded", n_rows=1, cohort="cohort")
