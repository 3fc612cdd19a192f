import os
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import Note
from fuzzysel.datasets import ReadOptions, is_frame, load_cohort, load_dataset, validate_dataset
from fuzzysel.datasets.new_rows import load_new_rows
from fuzzysel.datasets.schema import TrainingSchema
from fuzzysel.datasets.sources import read_source

GENES = "gene,S1,S2,S3,S4,S5\nTP53,1.5,2.5,3.5,4.5,5.5\nMYC,7,NA,9,2,4\n"
LABELS = "S4,tumour\nS9,normal\nS2,tumour\nS1,normal\nS3,normal\n"


@pytest.mark.parametrize("genes", [GENES, GENES.removeprefix("gene"), GENES.removeprefix("gene,")])
@pytest.mark.parametrize("header", ["", "sample,status\n"])
def test_transposed_samples_matched_to_labels_by_name(genes, header, load, write):
    dataset = load(genes, transpose=True, labels=write(header + LABELS, "labels.csv"), keep_raw=True)
    assert list(dataset.X.columns) == ["TP53", "MYC"]
    np.testing.assert_array_equal(dataset.X.T, [[1.5, 2.5, 3.5, 4.5], [7, np.nan, 9, 2]])
    assert dataset.y.tolist() == ["normal", "tumour", "normal", "tumour"]
    assert dataset.raw_frame.iloc[1].tolist() == ["S2", "2.5", "NA", "tumour"]
    assert Note("unlabeled_samples_excluded", n_samples=1, samples=["S5"]) in dataset.notes


def test_groups_read_from_labels_file(load, write):
    labels = write("kind,sample,donor\na,S1,p\nb,S2,p\na,S3,q\nb,S4,r\nb,S5,r\n", "labels.csv")
    dataset = load(GENES, transpose=True, labels=labels, target="kind", group="donor")
    assert (dataset.y.tolist(), dataset.groups.tolist()) == (list("ababb"), list("ppqrr"))


def test_required_columns_read_from_labels_file(load, write):
    labels = write("sample,age,spare,class\nS2,61,0,b\nS1,45,1,a\nS3,52,1,a\nS4,39,0,a\nS5,70,1,b\n", "l.csv")
    dataset = load(GENES, transpose=True, labels=labels, required_columns=["Age", "MYC"])
    assert list(dataset.X.columns) == ["TP53", "MYC", "age"]
    assert dataset.X["age"].tolist() == [45, 61, 52, 39, 70]
    table = read_source(write(GENES), ReadOptions(transpose=True, labels=labels), ["age"])
    assert [table.names[column] for column in sorted(table.measurement_columns)] == ["TP53", "MYC"]


UNLABELED_ROWS = "1.5 2 \n2.5 7 \n0.5 3 \n3.5 3 \n4.5 1 \n"


@pytest.mark.parametrize("header", ["", "status\n"])
@pytest.mark.parametrize("labels", [[-1, 1, -1, 1, 1], ["very ill", "well", "well", "very ill", "well"]])
def test_single_column_labels_matched_by_row(header, labels, load, write):
    labels_path = write(header + "\n".join(map(str, labels)), "plain.labels")
    dataset = load(UNLABELED_ROWS, labels=labels_path)
    assert (dataset.y.name, dataset.y.tolist()) == (header.strip() or "class", labels)
    np.testing.assert_array_equal(dataset.X.T, [[1.5, 2.5, 0.5, 3.5, 4.5], [2, 7, 3, 3, 1]])


@pytest.mark.parametrize(
    ("labels", "expected_message"),
    [("0101", "4 labels"), ("010101", "6 labels"), ("y0101", "4 labels below its header")],
)
def test_label_count_mismatch_raises(labels, expected_message, load, write):
    with pytest.raises(InputError, match=f"{expected_message}.* has 5 rows"):
        load(UNLABELED_ROWS, labels=write("\n".join(labels), "plain.labels"))


def test_labels_file_accepts_trailing_delimiter(load, write):
    labels_path = write("y,\na,\nb,\na,\nb,\nb,\n", "labels.csv")
    assert load(UNLABELED_ROWS, labels=labels_path).y.tolist() == list("ababb")


def test_frame_index_ignored_with_labels_by_row(clinic, write, assert_is_clinic):
    frame = clinic.drop(columns="class").set_axis(np.arange(40) % 7)
    assert_is_clinic(load_dataset(frame, labels=write(clinic[["class"]], "labels.csv")))


def test_cohort_does_not_reuse_training_labels_by_row(load, write):
    labels = write("\n".join("ababb"), "plain.labels")
    dataset = load(UNLABELED_ROWS, labels=labels)
    with pytest.raises(InputError, match="lacks 'class'"):
        load_cohort(write(UNLABELED_ROWS.replace(".5", ".7"), "cohort.data"), dataset, ["1"], labels=labels)


def test_transposed_file_may_contain_labels(load):
    assert load(GENES + "class,a,b,a,b,a\n", transpose=True).y.tolist() == list("ababa")


@pytest.mark.parametrize(
    ("labels", "expected_message"),
    [("A,x\nB,y\n", "none of the samples"), (LABELS + "S1,tumour\n", "second label")],
)
def test_unmatched_or_conflicting_labels_raise(labels, expected_message, load, write):
    with pytest.raises(InputError, match=expected_message):
        load(GENES, transpose=True, labels=write(labels, "labels.csv"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype(str).where(frame.notna()),
        lambda frame: frame.astype({"ville": "category", "class": "category", "dose": pd.SparseDtype(float)}),
        lambda frame: frame.set_axis([7] * 40),
    ],
)
def test_pandas_frame_loaded_without_mutation(convert, clinic, assert_is_clinic):
    frame = convert(clinic)
    original = frame.copy()
    assert_is_clinic(load_dataset(frame, missing=[9999, clinic["dose"].max() + 1]))
    pd.testing.assert_frame_equal(frame, original)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.DataFrame.lazy, pl.DataFrame.to_arrow])
def test_polars_and_arrow_frames_load_like_pandas(convert, clinic, assert_is_clinic):
    table = pl.from_pandas(clinic).cast({"ville": pl.Categorical})
    assert is_frame(convert(table))
    dataset = load_dataset(convert(table))
    assert_is_clinic(dataset)
    assert_is_clinic(validate_dataset(Dataset("mine", convert(table.drop("class")), table["class"])))
    cohort = convert(table[:3].with_columns(pl.col("âge") + 0.5))
    assert load_cohort(cohort, dataset, ["âge"]).X["âge"].tolist() == (clinic["âge"][:3] + 0.5).tolist()


def test_is_frame_rejects_series_array_and_string():
    assert not any(map(is_frame, [pl.Series([1]), pd.Series([1]), np.eye(2), "iris"]))


def test_object_dtype_target_normalized(clinic):
    target = pd.Series([0, "1", 0.0, 1] * 10, dtype=object)
    assert load_dataset(clinic.assign(**{"class": target})).y.tolist() == [0, 1] * 20


def test_latin1_file_name_decoded(clinic, write):
    name = os.fsdecode(b"donn\xe9es.csv")
    assert load_dataset(write(clinic, name)).name == "données"
    with pytest.raises(InputError, match=r"données\.csv: the file is empty"):
        load_dataset(write("", name))


def test_validate_dataset_applies_column_rules(clinic, assert_is_clinic):
    X = clinic.drop(columns="class").assign(id=range(40))
    dataset = validate_dataset(
        Dataset("mine", X.set_axis(X.index[::-1]), clinic["class"].to_numpy(), np.arange(40) // 2)
    )
    assert_is_clinic(dataset)
    assert dataset.groups.tolist() == (np.arange(40) // 2).tolist()


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
def test_validate_dataset_accepts_dense_and_sparse_arrays(convert):
    X = np.random.default_rng(0).random((6, 2))
    dataset = validate_dataset(Dataset("mine", convert(X), [0, None, 1, 0, 1, 1], n_train_rows=4))
    np.testing.assert_array_equal(dataset.X, X[[0, 2, 3, 4, 5]])
    assert (dataset.y.tolist(), dataset.n_train_rows) == ([0, 1, 0, 1, 1], 3)


def test_validate_dataset_rejects_label_length_mismatch(clinic):
    with pytest.raises(InputError, match="40 rows"):
        validate_dataset(Dataset("mine", clinic, clinic["class"][:5]))


def test_loaded_dataset_revalidated_only_if_modified(clinic):
    dataset = load_dataset(clinic.assign(copy=clinic["class"]), allow="copy")
    assert validate_dataset(dataset) is dataset
    with pytest.raises(ValueError, match="one-to-one"):
        validate_dataset(replace(dataset, X=dataset.X[["copy"]]))


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [({"traget": "x"}, "did you mean 'target'"), ({"censored": "half"}, "censored")],
)
def test_invalid_option_raises(options, expected_message, clinic):
    with pytest.raises(InputError, match=expected_message):
        load_dataset(clinic, **options)


CLINICAL_LABELS = "ID,age,target\nP1,59,1\nP2,54,0\nP3,65,0\nP4,55,1\n"


@pytest.mark.parametrize("first_column", [[0.5, 1, 2.5, 0.25], [1, 0, 1, 3]])
def test_labels_matched_by_row_if_first_column_is_feature(first_column, load, write):
    features = pd.DataFrame({"x": first_column, "z": [3.5, 1.5, 2.5, 4.5]})
    dataset = load(features, labels=write(CLINICAL_LABELS, "clinical.csv"))
    assert (list(dataset.X), dataset.y.tolist()) == (["x", "z"], [1, 0, 0, 1])
    assert Note("labels_matched_by_row", column="x") in dataset.notes


def test_unmatched_sample_numbers_are_not_matched_by_row(load, write):
    with pytest.raises(InputError, match="names none of the samples"):
        load("id,z\n104,3.5\n102,1.5\n103,2.5\n101,4.5\n", labels=write(CLINICAL_LABELS, "clinical.csv"))


def test_transposed_annotation_columns_skipped_in_training_and_new_rows(load, write):
    header = "gene,accession,{},call,{},call,{},call\n"
    rows = "TP53,X1_at,5,A,9,P,6,A\nMYC,X2_at,7,P,2,P,8,A\n"
    labels = write("sample,class\nS1,a\nS2,b\nS3,a\n", "labels.csv")
    dataset = load(header.format("S1", "S2", "S3") + rows, transpose=True, labels=labels)
    assert [note.code for note in dataset.notes] == ["annotation_columns_skipped", "columns_excluded"]
    schema = TrainingSchema.from_dataset(dataset, ["MYC"])
    new_rows = load_new_rows(
        write(header.format("S4", "S5", "S6") + rows), schema, ReadOptions(transpose=True)
    )
    assert new_rows.X["MYC"].tolist() == [7, 2, 8]
    assert new_rows.identifiers["sample_id"].tolist() == ["S4", "S5", "S6"]


def test_options_apply_to_validated_dataset():
    iris = load_dataset("iris")
    without_column = validate_dataset(iris, drop="sepal length")
    assert list(without_column.X) == list(iris.X)[1:]
    assert without_column.is_trusted
    assert len(validate_dataset(iris, drop_class="Iris-setosa").y) == 100
    assert validate_dataset(load_dataset("zoo"), task="regression").task == "regression"
    assert validate_dataset(iris, task="classification") is iris


def test_task_is_inferred_again_only_if_target_has_new_values():
    iris = load_dataset("iris")
    lengths = replace(iris, X=iris.X.iloc[:, 1:], y=iris.X["sepal length"])
    assert validate_dataset(lengths, allow="order").task == "regression"
    diabetes = load_dataset("diabetes")
    assert validate_dataset(replace(diabetes, y=diabetes.y > 140)).task == "classification"
    grades = validate_dataset(replace(diabetes, y=diabetes.y // 100), task="regression")
    assert validate_dataset(replace(grades, X=grades.X[:200], y=grades.y[:200])).task == "regression"
