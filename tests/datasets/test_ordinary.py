from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import Note
from fuzzysel.datasets import CATALOG, load_dataset, validate_dataset
from tests import ordinary
from tests.notes import has_note
from tests.ordinary import CLEAN_CASES, FLAGGED_CASES, collect_check_messages, is_expected_finding


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("case", FLAGGED_CASES)
def test_defect_detected_and_resolved_by_suggested_options(case, rng):
    make_frame, expected, resolving_options = FLAGGED_CASES[case]
    table = make_frame(rng)
    findings = collect_check_messages(table)
    assert any(is_expected_finding(finding, expected) for finding in findings)

    # An error message has one line for each cause, and the defect must be the only cause.
    line_counts = [len(finding.splitlines()) for finding in findings if not isinstance(finding, Note)]
    assert line_counts == ([1] if resolving_options else [])
    for options in resolving_options:
        assert load_dataset(table, **options).X.shape[0] == len(table)


@pytest.mark.parametrize("case", CLEAN_CASES)
def test_clean_table_has_no_findings(case, rng):
    assert collect_check_messages(CLEAN_CASES[case](rng)) == []


@pytest.mark.parametrize("name", [name for name, entry in CATALOG.items() if entry.is_bundled])
def test_catalog_dataset_as_user_table_retains_all_columns(name):
    dataset = load_dataset(name, keep_raw=True, allow=list(CATALOG[name].leaks))
    reloaded = load_dataset(dataset.raw_frame)
    assert (list(reloaded.X), reloaded.cautions, dataset.groups) == (list(dataset.X), (), None)
    assert (reloaded.groups is not None) == (name == "libras")  # it has 30 duplicate rows


@pytest.mark.parametrize(
    "make_identifiers",
    [
        lambda table: {},
        lambda table: {"No": range(400), "who": [f"P{number}" for number in range(400)]},
        lambda table: {
            "No": 77 * table.index % 240,  # in no relation to the class, which would be rejected
            "who": [f"P{number}" for number in table.index],
            "patient_id": (77 * table.index % 240) ** 2,
        },
    ],
    ids=["none", "new", "copied"],
)
def test_groups_contain_exactly_the_duplicates(make_identifiers, rng):
    table = ordinary.make_oversampled_frame(rng)
    identifier_columns = make_identifiers(table)
    dataset = load_dataset(table.assign(**identifier_columns))
    assert dataset.groups.tolist() == pd.factorize(table.index)[0].tolist()
    assert (dataset.identifiers, dataset.subjects) == (tuple(identifier_columns), None)


def test_inferred_clusters_equal_the_sources_of_jittered_rows(rng):
    table = ordinary.make_jittered_frame(rng)
    sources = table.index % 80
    groups = load_dataset(table).groups
    assert pd.factorize(groups)[0].tolist() == pd.factorize(sources)[0].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_inferred_clusters_seldom_join_other_classes_to_copies(seed):
    rng = np.random.default_rng(seed)
    dataset = load_dataset(ordinary.add_jitter(rng, ordinary.make_oversampled_frame(rng)))
    is_mixed = dataset.y.groupby(dataset.groups).nunique() > 1
    assert is_mixed.sum() <= 1  # an independent row may lie inside a cluster by chance


def test_allow_copies_disables_grouping(rng):
    assert load_dataset(ordinary.make_oversampled_frame(rng), allow="copies").groups is None


def test_duplicates_across_groups_merge_groups(rng):
    table = ordinary.make_noise_frame(rng).assign(site=np.arange(200) % 5)
    duplicates = table[table["site"] == 1].assign(site=3)
    dataset = load_dataset(pd.concat([table, duplicates]), group="site")
    assert dataset.groups.tolist() == dataset.subjects.replace(3, 1).tolist()
    assert has_note(dataset.notes, "duplicate_rows_merge_groups", n_groups=5, n_merged_groups=4)


def test_duplicates_detected_again_in_modified_dataset(rng):
    dataset = load_dataset(ordinary.make_oversampled_frame(rng))
    revalidated = validate_dataset(replace(dataset, X=dataset.X.iloc[:, :5]))
    assert (revalidated.groups.tolist(), revalidated.subjects) == (dataset.groups.tolist(), None)


def test_subject_level_feature_not_rejected_as_identifier(rng):
    table = ordinary.make_subject_frame(rng, range(40))
    table["age"] = rng.integers(20, 80, 40).repeat(10)
    with pytest.raises(InputError, match=r"^the DataFrame: column 'mouse'"):
        load_dataset(table)
    assert "age" in load_dataset(table, group="mouse").X


def test_alias_of_dropped_subject_column_excluded(rng):
    table = ordinary.make_subject_frame(rng, ordinary.SUBJECT_IDS)
    table["cage"] = "C" + table["mouse"]
    dataset = load_dataset(table, drop="mouse")
    assert (dataset.identifiers, dataset.groups.nunique()) == (("cage",), 40)


def test_dropped_subjects_that_span_groups_rejected(rng):
    table = ordinary.make_subject_frame(rng, ordinary.SUBJECT_IDS)
    crossed = table.assign(batch=np.arange(400) % 5)
    with pytest.raises(InputError, match="'mouse' is dropped, but identifies subjects that span"):
        load_dataset(crossed, group="batch", drop="mouse")
    assert load_dataset(crossed, group="batch", drop="mouse", allow="mouse").groups.nunique() == 5
    nested = table.assign(batch=np.arange(400) // 80)
    assert load_dataset(nested, group="batch", drop="mouse").groups.nunique() == 5


def test_subject_column_with_non_numeric_cells_rejected_as_identifier(rng):
    table = ordinary.make_subject_frame(rng, [*map(str, range(101, 140)), "140b"])
    with pytest.raises(InputError, match="'mouse' looks like an identifier") as error:
        load_dataset(table)
    assert "--nominal" not in str(error.value)


def test_identifier_nested_in_groups_excluded(rng):
    table = ordinary.make_subject_frame(rng, ordinary.SUBJECT_IDS).assign(site=np.arange(400) // 80)
    assert load_dataset(table, group="site").identifiers == ("mouse", "site")


def test_single_error_lists_column_and_row_causes(rng):
    table = ordinary.add_target_derived_columns(ordinary.make_random_walk_frame(rng), leak=lambda y: y)
    with pytest.raises(InputError, match=r"2 errors.*\n.*'leak'.*\n.*--time 'row'"):
        load_dataset(table)


def test_series_detected_by_dropped_counter(rng):
    table = ordinary.shuffle_rows(rng, ordinary.make_random_walk_frame(rng).assign(step=range(500)))
    with pytest.raises(InputError, match="--time 'step'"):
        load_dataset(table, drop="step")


@pytest.mark.parametrize("name", ["id", "No", "row"])
def test_named_counter_rejected_only_if_it_predicts(name, rng):
    table = ordinary.make_class_sorted_frame(rng)
    with pytest.raises(InputError, match=f"'{name}' looks like a row counter, but predicts .* --drop"):
        load_dataset(table.assign(**{name: range(200)}))
    assert name not in load_dataset(table.assign(**{name: rng.permutation(200)})).X


def test_saved_index_that_predicts_excluded_with_note(rng, load):
    dataset = load(ordinary.make_class_sorted_frame(rng).to_csv())
    assert dataset.X.shape[1] == 10
    assert has_note(dataset.notes, "excluded_identifier_predicts")


def test_adjacent_subjects_rejected_despite_subject_level_feature(rng):
    table = ordinary.make_overlapping_subject_frame(rng).assign(
        sex=(np.arange(120) // 10 % 3 == 0).astype(int)
    )
    with pytest.raises(InputError, match="--group"):
        load_dataset(table)


def test_rough_measurement_not_rejected_as_codes(rng):
    table = ordinary.make_ward_frame(rng).iloc[:, 8:].rename(columns={"ward": "size"})
    table["length"] = table["size"] + rng.normal(size=400).round(2)
    table["weight"] = table["size"] + rng.normal(size=400).round(2)
    assert "size" in load_dataset(table).X


def test_date_excluded_without_error_for_independent_rows(rng):
    table = ordinary.make_noise_frame(rng).assign(day=ordinary.make_hourly_timestamps(20).repeat(10))
    assert collect_check_messages(table) == [Note("columns_excluded", columns=["day"], kind="date")]


@pytest.mark.filterwarnings("error")
def test_infinite_column_rejected_or_dropped_without_warning(rng):
    table = ordinary.make_noise_frame(rng).assign(ratio=[np.inf, np.inf, *rng.random(198)])
    with pytest.raises(InputError, match="'ratio' holds numbers, but also 'inf'"):
        load_dataset(table)
    assert "ratio" not in load_dataset(table, drop="ratio").X


def test_subject_column_detected_in_subsampled_table(rng):
    with pytest.raises(InputError, match="'mouse' looks like an identifier"):
        load_dataset(ordinary.make_subject_frame(rng, range(20_000), rows_per_subject=3))


@pytest.mark.parametrize("case", [case for case in FLAGGED_CASES if case != "counts as the target"][::3])
def test_allow_all_keeps_every_column_and_infers_no_groups(case, rng):
    table = FLAGGED_CASES[case][0](rng)
    dataset = load_dataset(table, allow="all")
    assert (dataset.X.shape[1], dataset.groups, dataset.cautions) == (table.shape[1] - 1, None, ())


def test_allow_all_names_only_the_column_if_one_is_called_all(rng):
    table = ordinary.make_oversampled_frame(rng).assign(ALL=range(400))
    dataset = load_dataset(table, allow="all")
    assert "ALL" in dataset.X
    assert dataset.groups.nunique() == 240


def test_marker_that_separates_few_subjects_is_accepted(rng):
    table = ordinary.make_subject_frame(rng, range(20))
    table["x0"] = (2 * table["class"] - 1) * rng.exponential(size=200)
    assert "x0" in load_dataset(table, group="mouse").X
    with pytest.raises(InputError, match="'x0' determines the class"):
        load_dataset(table.assign(mouse=range(200)), group="mouse")


def test_smote_rejected_when_oversampled_class_is_slightly_larger(rng):
    table = ordinary.make_smote_frame(rng)
    table["x0"] += 1.5 * table["class"]
    table = table.drop(table.index[table["class"] == 0][:5])
    with pytest.raises(InputError, match="lie on a line between two others"):
        load_dataset(table)


def test_unordered_codes_rejected_in_tall_table(rng):
    ward = rng.integers(60, size=8000)
    ward_risks = rng.choice([0.1, 0.9], 60)
    table = ordinary.make_noise_frame(rng, len(ward), 3, rng.random(len(ward)) < ward_risks[ward])
    with pytest.raises(InputError, match="'ward' looks like unordered codes"):
        load_dataset(table.assign(ward=ward))


def test_strong_category_accepted_in_tall_table(rng):
    table = ordinary.make_ward_frame(rng, 8000).iloc[:, 7:]
    assert "ward" in load_dataset(table.assign(ward="ward " + table["ward"].astype(str))).X


def test_leak_of_rare_class_rejected_in_subsampled_table(rng):
    y = rng.permutation(60_000) < 60
    table = ordinary.make_noise_frame(rng, len(y), 2, y)
    with pytest.raises(InputError, match="'refund' determines the class"):
        load_dataset(table.assign(refund=y * rng.integers(1, 5, len(y))))


@pytest.mark.parametrize(("n_rows", "n_words"), [(20, 2), (100, 82)])
def test_measurement_with_frequent_word_rejected(n_rows, n_words, rng):
    concentrations = rng.lognormal(size=n_rows).round(3).astype(str)
    concentrations[:n_words] = "ND"
    with pytest.raises(InputError, match="'lead' holds numbers, but also 'ND'"):
        load_dataset(ordinary.make_noise_frame(rng, n_rows).assign(lead=concentrations))


def test_numbered_samples_of_transposed_file_excluded_with_note(rng, tmp_path):
    table = ordinary.make_class_sorted_frame(rng, 40).set_axis(range(1, 41))
    table.drop(columns="class").T.to_csv(tmp_path / "genes.csv", index_label="gene")
    table["class"].to_csv(tmp_path / "labels.csv", index_label="patient")
    dataset = load_dataset(tmp_path / "genes.csv", transpose=True, labels=tmp_path / "labels.csv")
    assert dataset.X.shape == (40, 10)
    assert has_note(dataset.notes, "excluded_identifier_predicts")
