"""Evaluating the final model once, on a validation cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.tables import TABLE_SCHEMAS
from fuzzysel.datasets import is_frame, load_cohort
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.metrics.intervals import compute_wilson_interval
from fuzzysel.metrics.predictions import HeldOutIndex, OutOfFoldPredictions
from fuzzysel.metrics.scoring import Scorer
from fuzzysel.selection.final_model import FinalModel

_MIN_CLASS_SIZE = 3  # a class that is rare in training is scored if the cohort has this many rows of it
# The jackknife of a regression metric omits one block of rows or groups at a time.
_MIN_JACKKNIFE_BLOCKS = 10
_MAX_JACKKNIFE_BLOCKS = 50


def read_cohort(plan: DatasetPlan, feature_names: list[str]) -> Dataset | None:
    """Load the columns `feature_names` of the cohort that `select.test` names. Return None if there is none."""
    selection = plan.experiment.select
    source = (selection.test or selection.live) if selection else None
    if source is None:
        return None
    if not (isinstance(source, str) or is_frame(source)):
        raise InputError(f"`test` must be a path or a data frame, not {type(source).__name__}")
    options = plan.experiment.datasets[0].read_options
    return load_cohort(source, plan.data.dataset, feature_names, keep_raw=True, **options)


def predict_cohort(
    model: FinalModel, rows: FeatureMatrix, classes: list[object], cohort: Dataset
) -> OutOfFoldPredictions:
    """Predict the rows of a validation cohort.

    Parameters
    ----------
    model : FinalModel
        The fitted model.
    rows : FeatureMatrix
        The encoded features of `cohort`.
    classes : list of length n_classes
        The label of each class index. Empty for a continuous target.
    cohort : Dataset
        The result of `read_cohort`.

    Returns
    -------
    predictions : OutOfFoldPredictions
        The true values, the predictions and any class scores, as one split and one subset size.
    """
    try:
        labels = model.predict(rows)
    except ValueError as error:
        raise InputError(f"cannot score {cohort.name}: {error}") from error
    if not classes:
        return OutOfFoldPredictions(HeldOutIndex.from_labels(cohort.y.to_numpy(float), 0), labels[:, None])
    scores = model.predict_scores(rows)
    y_true = pd.Index(classes).get_indexer(pd.Index(cohort.y))
    held_out = HeldOutIndex.from_labels(y_true, len(classes))
    return OutOfFoldPredictions(held_out, labels[:, None], scores[:, None])


def make_cohort_scorers(scorers: dict[str, Scorer], plan: DatasetPlan, y_true: IntArray) -> dict[str, Scorer]:
    """Return copies of `scorers` that exclude a rare class only if it is rare in `y_true` too."""
    if not plan.data.classes:
        return scorers
    class_counts = np.bincount(y_true, minlength=plan.labeled_data.n_classes)
    min_count = min(_MIN_CLASS_SIZE, class_counts.max())
    rare_classes = tuple(
        index for index in plan.labeled_data.class_target.rare_classes if class_counts[index] < min_count
    )
    return {
        label: replace(scorer, label_info=scorer.label_info._replace(rare_classes=rare_classes))
        for label, scorer in scorers.items()
    }


def build_validation_table(
    scorers: dict[str, Scorer], predictions: OutOfFoldPredictions, groups: pd.Series | None
) -> pd.DataFrame:
    """Build validation.csv: each metric on the cohort, with a 95% interval if it has one.

    With `groups`, the sample size of an interval counts groups instead of rows.
    """
    n_rows = len(predictions.labels)
    group_ids = np.arange(n_rows) if groups is None else pd.factorize(groups, use_na_sentinel=False)[0]
    has_classes = predictions.held_out.n_classes > 0
    compute_interval = _compute_proportion_interval if has_classes else _compute_jackknife_interval
    rows = []
    for label, scorer in scorers.items():
        value = float(scorer.compute_metric(predictions)[0, 0])
        rows.append((label, value, *compute_interval(scorer, value, predictions, group_ids)))
    return pd.DataFrame(rows, columns=TABLE_SCHEMAS["validation"])


def _compute_proportion_interval(
    scorer: Scorer, value: float, predictions: OutOfFoldPredictions, group_ids: IntArray
) -> tuple[float, float]:
    """Compute Wilson's interval for the metric's `value`. It is NaN unless the metric is a proportion."""
    metric = scorer.metric
    y_true = predictions.held_out.y_true
    n_classes = predictions.held_out.n_classes
    row_weights = 1 / np.bincount(group_ids)[group_ids]
    class_counts = np.bincount(y_true, row_weights, n_classes).astype(float)
    if metric.conditions_on_predictions:
        predicted_row_counts = np.bincount(predictions.labels[:, 0], minlength=n_classes)
        class_counts = predicted_row_counts * class_counts.sum() / len(y_true)
    n_trials = metric.compute_effective_sample_size(class_counts, scorer.label_info)
    return compute_wilson_interval(value if metric.bounds == (0, 1) else np.nan, n_trials)


def _compute_jackknife_interval(
    scorer: Scorer, value: float, predictions: OutOfFoldPredictions, group_ids: IntArray
) -> tuple[float, float]:
    """Compute the metric's interval for `value` from its jackknife variance. It is NaN with too few groups."""
    n_groups = int(group_ids.max()) + 1
    if n_groups < _MIN_JACKKNIFE_BLOCKS or not scorer.metric.has_interval or not np.isfinite(value):
        return np.nan, np.nan
    n_blocks = min(n_groups, _MAX_JACKKNIFE_BLOCKS)
    blocks = predictions.regroup_splits(np.arange(len(group_ids)), group_ids % n_blocks)
    variance = float(scorer.compute_pseudo_values(blocks).var(ddof=1)) / n_blocks
    return scorer.metric.compute_interval(value, variance, n_blocks, n_groups)
