"""The scorer that the outer splits and every inner cross-validation use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.errors import InputError
from fuzzysel.core.isolation import run_isolated
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import Target
from fuzzysel.metrics.classification import ConfusionCounts, LabelInfo, PredictionMetric
from fuzzysel.metrics.predictions import HeldOutIndex, OutOfFoldPredictions

_MAX_PROBABILITY = 1 + 1e-6  # allows for rounding error


@dataclass(frozen=True)
class Scorer:
    """Applies a metric to held-out predictions.

    Parameters
    ----------
    metric : PredictionMetric
        The metric, with its parameters.
    label_info : LabelInfo
        The positive, majority and rare classes of the dataset.
    scale : float, default=1.0
        The magnitude of the metric on the dataset. Divide scores by it before applying an absolute tolerance.

    Examples
    --------
    >>> from fuzzysel.metrics.classification import Accuracy
    >>> held_out = HeldOutIndex.from_labels(np.array([0, 0, 1, 1]), n_classes=2)
    >>> predictions = OutOfFoldPredictions(held_out, labels=np.array([[0], [1], [1], [1]]))
    >>> Scorer(Accuracy(), LabelInfo(positive=1, majority_class=0)).score_splits(predictions).tolist()
    [[0.75]]
    """

    metric: PredictionMetric
    label_info: LabelInfo
    scale: float = 1.0

    @classmethod
    def from_data(cls, metric: PredictionMetric, data: LabeledData) -> Scorer:
        """Build the scorer of `metric` for the target of `data`."""
        scale = _compute_scale(metric, data.target) if metric.in_target_units else 1.0
        return cls(metric, metric.get_label_info(data.target), scale)

    @run_isolated
    def compute_metric(
        self, predictions: OutOfFoldPredictions, pools: Sequence[IntArray] | None = None
    ) -> FloatArray:
        """Compute the metric on the pooled predictions of each set of splits.

        Parameters
        ----------
        predictions : OutOfFoldPredictions
        pools : sequence of ndarray, optional
            The indices of the splits in each set. By default each split is scored alone.

        Returns
        -------
        values : ndarray of shape (n_pools, n_sizes)
        """
        metric = self.metric
        with np.errstate(divide="ignore", invalid="ignore"):
            if metric.needs_labels:
                return self._score_rows(metric.score_labels, predictions.labels, predictions.held_out, pools)
            if metric.needs_scores and predictions.scores is not None:
                self._check_probabilities(predictions.scores)
                return self._score_rows(metric.of_scores, predictions.scores, predictions.held_out, pools)
            counts = predictions.confusion_counts
            if pools is not None:
                counts = np.stack([counts[splits].sum(axis=0) for splits in pools])
            return metric.of_tally(ConfusionCounts(*counts.swapaxes(0, 1)), self.label_info)

    def _score_rows(
        self,
        score_function: Callable[[IntArray, NDArray[Any], LabelInfo], FloatArray],
        outputs: NDArray[Any],
        held_out: HeldOutIndex,
        pools: Sequence[IntArray] | None,
    ) -> FloatArray:
        """Apply `score_function` to the classifier's `outputs` for the rows of each pool."""
        if pools is None:
            pools = list(np.arange(held_out.n_splits)[:, None])
        values = []
        for splits in pools:
            indices = held_out.get_split_indices(splits)
            values.append(
                score_function(held_out.y_true[indices], outputs.take(indices, axis=0), self.label_info)
            )
        return np.array(values)

    def _check_probabilities(self, scores: FloatArray) -> None:
        if self.metric.takes_margins:
            return
        if scores.min() < 0 or scores.max() > _MAX_PROBABILITY:
            name = self.metric.phrase or type(self.metric).__name__
            raise InputError(
                f"{name} needs probabilities, but a classifier returned margins; choose a classifier that"
                " returns probabilities, such as logistic"
            )

    def score_baseline(self, held_out: HeldOutIndex, target: Target) -> float:
        """Compute the mean score on `held_out` for always predicting the majority class or the mean of `target`.

        The predicted probabilities are the class priors.
        """
        n_held_out = len(held_out.row_indices)
        predictions = OutOfFoldPredictions(
            held_out,
            labels=np.full((n_held_out, 1), target.predict_baseline()),
            scores=np.tile(target.predict_baseline_scores(), (n_held_out, 1, 1)),
        )
        if self.compute_metric(predictions).shape != (held_out.n_splits, 1):
            raise InputError("it must return a value for each size, so sum over the row or class axis only")
        return float(compute_finite_mean(self.score_splits(predictions)[:, 0]))

    def compute_cv_scores(self, predictions: OutOfFoldPredictions) -> FloatArray:
        """Compute the scores that model selection maximises, on the pooled predictions of each repeat.

        Returns
        -------
        cv_scores : ndarray of shape (n_repeats, n_sizes)
            The metric times its `sign`, so that higher is better, and -inf where it is undefined.
        """
        values = self.compute_metric(predictions, predictions.held_out.splits_by_repeat)
        return self._convert_to_cv_scores(values)

    def _convert_to_cv_scores(self, values: FloatArray) -> FloatArray:
        return np.where(np.isnan(values), -np.inf, self.metric.sign * values)

    def map_sizes_to_values(self, sizes: Sequence[int], cv_scores: FloatArray) -> dict[int, float]:
        """Map each of `sizes` to the metric's value, omitting those whose CV score is not finite."""
        return {
            size: self.metric.sign * float(cv_score)
            for size, cv_score in zip(sizes, cv_scores, strict=False)
            if np.isfinite(cv_score)
        }

    def needs_pooling(self, held_out: HeldOutIndex) -> bool:
        """Return whether each repeat must be scored as a whole, because a single fold has no valid score."""
        if self.metric.always_pooled:
            return len(held_out.splits_by_repeat) < held_out.n_splits
        return self.metric.needs_every_class and held_out.has_missing_class

    def score_splits(self, predictions: OutOfFoldPredictions) -> FloatArray:
        """Compute the metric, of shape (n_splits, n_sizes). If it is pooled, each split has its repeat's value."""
        held_out = predictions.held_out
        if self.needs_pooling(held_out):
            return self.compute_metric(predictions, held_out.splits_by_repeat)[held_out.repeat_ids]
        return self.compute_metric(predictions)

    def compute_split_observations(self, predictions: OutOfFoldPredictions) -> FloatArray:
        """Compute one observation per split, whose variance is that of a fold's score.

        Returns
        -------
        observations : ndarray of shape (n_splits,)
            Each split's mean score over the sizes. A pooled metric has no score for a split, so its
            jackknife pseudo-values are used instead.
        """
        if self.needs_pooling(predictions.held_out):
            values = self.compute_pseudo_values(predictions)
        else:
            values = self.compute_metric(predictions)
        return compute_finite_mean(values, axis=1)

    def compute_pseudo_values(self, predictions: OutOfFoldPredictions) -> FloatArray:
        """Compute the jackknife pseudo-values over the splits of each repeat.

        Returns
        -------
        pseudo_values : ndarray of shape (n_splits, n_sizes)
            Centred on the pooled value of their repeat.
        """
        held_out = predictions.held_out
        pseudo_values = self.compute_metric(predictions, held_out.splits_by_repeat)[held_out.repeat_ids]
        for splits in held_out.splits_by_repeat:
            if len(splits) < 2:
                continue
            pools = [np.delete(splits, index) for index in range(len(splits))]
            leave_one_out = self.compute_metric(predictions, pools)
            pseudo_values[splits] -= (len(splits) - 1) * (leave_one_out - leave_one_out.mean(axis=0))
        return pseudo_values


@run_isolated
def _compute_scale(metric: PredictionMetric, target: Target) -> float:
    return metric.compute_scale(target)


def compute_finite_mean(values: FloatArray, axis: int = 0) -> FloatArray:
    """Compute the mean of the finite `values` along `axis`. It is NaN where there are none."""
    is_finite = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(is_finite, values, 0.0).sum(axis=axis) / is_finite.sum(axis=axis))
