"""Metrics against scikit-learn, against their definitions and against published values."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn_metrics

import fuzzysel
from fuzzysel.core.spec import resolve_component
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.measures.scatter import compute_pairwise_similarity_entropy
from fuzzysel.metrics.classification import LabelInfo, Metric
from fuzzysel.metrics.predictions import HeldOutIndex, OutOfFoldPredictions
from fuzzysel.metrics.scoring import Scorer


def make_predictions(y_true, y_pred, scores=None, split_offsets=None):
    """Return the predictions of one repeat at one subset size. By default there is one split."""
    y_true = np.array(y_true)
    split_offsets = np.array(split_offsets or [0, len(y_true)])
    repeat_ids = np.zeros(len(split_offsets) - 1, int)
    held_out = HeldOutIndex(np.arange(len(y_true)), y_true, split_offsets, repeat_ids, y_true.max() + 1)
    return OutOfFoldPredictions(
        held_out, np.array(y_pred)[:, None], None if scores is None else scores[:, None]
    )


def score_splits(metric_name, predictions, **params):
    positive = 1 if predictions.held_out.n_classes == 2 else None
    majority_class = np.bincount(predictions.held_out.y_true).argmax()
    metric = resolve_component(Metric, {"name": metric_name, **params})
    return Scorer(metric, LabelInfo(positive, majority_class)).score_splits(predictions)[:, 0].tolist()


@given(seed=st.integers(0, 999), n_classes=st.integers(2, 4))
def test_prediction_metrics_match_scikit_learn(seed, n_classes):
    rng = np.random.default_rng(seed)
    y_true = rng.permutation(np.arange(41) % 5 % n_classes)
    y_pred = rng.permutation(np.arange(41) % n_classes)
    scores = rng.multinomial(4, np.ones(n_classes) / n_classes, 41) / 4
    score = partial(score_splits, predictions=make_predictions(y_true, y_pred, scores))

    average = "binary" if n_classes == 2 else "macro"
    y_score = scores[:, 1] if n_classes == 2 else scores
    expected = {
        "accuracy": sklearn_metrics.accuracy_score(y_true, y_pred),
        "balanced-accuracy": sklearn_metrics.balanced_accuracy_score(y_true, y_pred),
        "f-measure": sklearn_metrics.f1_score(y_true, y_pred, average="macro"),
        "mcc": sklearn_metrics.matthews_corrcoef(y_true, y_pred),
        "kappa": sklearn_metrics.cohen_kappa_score(y_true, y_pred),
        "sensitivity": sklearn_metrics.recall_score(y_true, y_pred, average=average),
        "ppv": sklearn_metrics.precision_score(y_true, y_pred, average=average),
        "average-precision": sklearn_metrics.average_precision_score(y_true, y_score),
        "auc": sklearn_metrics.roc_auc_score(y_true, y_score, multi_class="ovr"),
    }
    assert {name: score(name)[0] for name in expected} == pytest.approx(expected)
    majority_f1 = sklearn_metrics.f1_score(y_true, y_pred, average=None)[0]
    assert score("f-measure", average="majority") == pytest.approx([majority_f1])
    if n_classes == 2:
        assert score("specificity") == pytest.approx(
            [sklearn_metrics.recall_score(y_true, y_pred, pos_label=0)]
        )
        assert score("npv") == pytest.approx([sklearn_metrics.precision_score(y_true, y_pred, pos_label=0)])
        assert score("auc", source="votes") == pytest.approx([sklearn_metrics.roc_auc_score(y_true, y_pred)])


def test_repeat_is_pooled_when_class_is_absent_from_fold():
    predictions = make_predictions([0, 0, 0, 1], [0, 0, 0, 0], split_offsets=[0, 2, 4])
    assert score_splits("balanced-accuracy", predictions) == [0.5, 0.5]
    assert score_splits("accuracy", predictions) == [1, 0.5]
    assert np.isnan(score_splits("ppv", predictions)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset_name", "features", "expected_indexes", "expected_knn_errors"),
    [
        ("iris", [2, 3], [0.512633, 0.494944, 3.264899, 0.786131, 0.133221], 6),
        ("iris", range(4), [0.440654, 0.444001, 1.575965, 0.872304, 0.787610], 5),
        ("wine", [6, 9, 11, 12], [0.438185, 0.434090, 0.248275, 0.919381, 1.462325], 8),
        ("wine", range(13), [0.429593, 0.429331, 0.171460, 0.965029, 2.776583], 4),
    ],
)
def test_subset_metrics_match_maji_reference_values(
    dataset_name, features, expected_indexes, expected_knn_errors
):
    dataset = fuzzysel.load_dataset(dataset_name)
    results = fuzzysel.compare(
        fuzzysel.Dataset("subset", dataset.X.iloc[:, list(features)], dataset.y),
        "all-features",
        classifiers="knn[k=sqrt,scale=false,ties=all,invariant=false]",
        metrics=["accuracy", "relev", "redun", "class-separability", "entropy", "representation-entropy"],
        protocol="loo",
        prepare={"classifiers": {"values": "min-max"}},
        as_published={"fit_on": "all-rows"},
        jobs=1,
    )
    accuracy, *indexes = results.as_published.summary["mean"]
    assert indexes == pytest.approx(expected_indexes, abs=1e-6)
    assert (1 - accuracy) * len(dataset.y) == pytest.approx(expected_knn_errors)


def test_similarity_entropy_is_exact_with_duplicate_rows():
    columns = np.random.default_rng(0).integers(0, 6, (3, 1200)) / 5
    distances = np.linalg.norm(columns[:, :, None] - columns[:, None], axis=0)[np.triu_indices(1200, 1)]
    similarities = 2 ** (-distances[distances > 0] / distances.mean())
    entropies = -(similarities * np.log2(similarities) + (1 - similarities) * np.log2(1 - similarities))
    assert compute_pairwise_similarity_entropy(columns) == pytest.approx(entropies.sum() / len(distances))


@pytest.mark.parametrize(
    ("labels", "requested", "expected"),
    [
        ("BBM", None, "M"),
        ("BBM", "b", "B"),
        ([0, 1, 1], None, 1),
        (["no", "Yes", "Yes"], None, "Yes"),
        ([1, 1, 2], None, 2),
    ],
)
def test_positive_class_is_requested_or_inferred(labels, requested, expected):
    dataset = fuzzysel.Dataset("d", fuzzysel.load_dataset("iris").X[:3], list(labels))
    encoded = EncodedDataset.from_dataset(dataset, 0, requested)
    assert encoded.classes[encoded.labeled_data.target.positive] == expected
