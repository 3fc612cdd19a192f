"""C4.5 against Weka 3.9.7's J48."""

import numpy as np
import pytest

from fuzzysel import make_classifier
from fuzzysel.classifiers.c45_pruning import estimate_pessimistic_error
from tests.papers import read_paper_dataset


def encode_like_weka(frame, dataset):
    """Return `frame` as an array with sorted category codes, and the indices of its nominal columns."""
    has_integer_categories = dataset in ("zoo", "dermatology")
    columns = []
    nominal = []
    for index, (name, column) in enumerate(frame.items()):
        if column.dtype.kind == "O" or (has_integer_categories and name != "Age"):
            nominal.append(index)
            _, column = np.unique(column, return_inverse=True)
        columns.append(column)
    return np.column_stack(columns), nominal


def predict_leave_one_out(classifier, X, y):
    y_pred = []
    for row in range(len(y)):
        classifier.fit(np.delete(X, row, axis=0), np.delete(y, row))
        y_pred.append(classifier.predict(X[[row]])[0])
    return y_pred


@pytest.mark.parametrize(
    ("dataset", "n_train_rows", "n_nodes", "n_leaves", "n_training_errors", "n_test_errors"),
    [
        ("iris", None, 9, 5, 3, 7),
        ("wine", None, 9, 5, 2, 12),
        ("ecoli", None, 43, 22, 22, 59),
        ("ionosphere", None, 35, 18, 1, 44),
        ("parkinsons", None, 23, 12, 2, 25),
        ("heart-statlog", None, 35, 18, 23, 67),
        ("zoo", None, 21, 13, 1, 8),
        pytest.param("credit", None, 25, 17, 67, 95, marks=pytest.mark.slow),
        pytest.param("dermatology", None, 32, 24, 11, 24, marks=pytest.mark.slow),
        ("satimage", 4435, 441, 221, 106, 293),
        ("letter", 16000, 2123, 1062, 648, 499),
        pytest.param("isolet", 6238, 631, 316, 160, 257, marks=pytest.mark.slow),
    ],
)
def test_tree_size_and_errors_match_j48(
    data_directory, dataset, n_train_rows, n_nodes, n_leaves, n_training_errors, n_test_errors
):
    """Without `n_train_rows`, the tree is fitted on all rows and the test errors are those of leave-one-out."""
    frame, y = read_paper_dataset(data_directory, dataset, drop_missing=True)
    y = y.astype(str)  # Weka sorts class names as text, which decides one tied leaf on Isolet
    X, nominal = encode_like_weka(frame, dataset)
    classifier = make_classifier("c45", nominal=nominal, invariant=False).fit(
        X[:n_train_rows], y[:n_train_rows]
    )
    splits = classifier.model_.list_splits()
    assert 1 + sum(n_branches for *_, n_branches in splits) == n_nodes
    assert n_nodes - len(splits) == n_leaves
    assert (classifier.predict(X[:n_train_rows]) != y[:n_train_rows]).sum() == n_training_errors
    y_pred = classifier.predict(X[n_train_rows:]) if n_train_rows else predict_leave_one_out(classifier, X, y)
    assert (y_pred != y[n_train_rows:]).sum() == n_test_errors


def test_iris_splits_match_j48(data_directory):
    X, y = read_paper_dataset(data_directory, "iris")
    splits = make_classifier("c45").fit(X, y).model_.list_splits()
    assert splits == [(3, 0.6, 2), (3, 1.7, 2), (2, 4.9, 2), (3, 1.5, 2)]


@pytest.mark.parametrize(
    ("n_rows", "n_errors", "expected"), [(0.0, 0.0, 0), (6.0, 0.0, 1.237797), (16.0, 1.0, 2.475715)]
)
def test_pessimistic_error_matches_j48(n_rows, n_errors, expected):
    z = 0.6744897502  # the standard normal quantile of 0.75
    assert estimate_pessimistic_error(n_rows, n_errors, 0.25, z) == pytest.approx(expected, abs=1e-6)
