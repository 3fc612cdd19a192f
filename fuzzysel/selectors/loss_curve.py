"""The held-out loss of one of `auto`'s candidates at each subset size, and the rule that selects a size from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import find_first_within_tolerance
from fuzzysel.metrics.predictions import HeldOutIndex, OutOfFoldPredictions
from fuzzysel.metrics.scoring import Scorer

# The minimum of a noisy curve is biased low, so this many standard errors are subtracted from a smaller subset's loss.
# With more than `_MAX_FULL_DISCOUNT_ROWS` rows, noise seldom lowers the loss, and the discount falls as 1 / n_rows.
_SMALLER_SUBSET_DISCOUNT = 0.3
_MAX_FULL_DISCOUNT_ROWS = 60
# Gains over chance count as at least this, in the metric and as a fraction of the baseline loss, so that a table
# without signal still has a curve.
_MIN_GAIN = 0.01
# When candidates are compared, each feature adds this fraction of the baseline loss, so that a long list loses a tie.
_COST_PER_FEATURE = 0.0002
_TIED_LOSS_FRACTION = 1e-6  # losses that differ by this fraction of the baseline loss differ by rounding
_CHANCE_RANDOM_STATE = 12  # a stream of `LabeledData.generator` that no other step uses


@dataclass(frozen=True)
class LossCurve:
    """The held-out predictions of one candidate, and their squared errors.

    Attributes
    ----------
    data : LabeledData
        The training set that the inner folds divide.
    sizes : ndarray of shape (n_sizes,)
    rows : ndarray of shape (n_tested,)
        The index in `data` of each tested row. Repeats of the folds test a row again.
    weights : ndarray of shape (n_tested,)
        They sum to 1.
    predictions : ndarray of shape (n_sizes, n_tested, n_contrasts)
    errors : ndarray of shape (n_sizes, n_tested)
        The squared error, summed over the contrasts.
    """

    data: LabeledData
    sizes: IntArray
    rows: IntArray
    weights: FloatArray
    predictions: FloatArray
    errors: FloatArray

    @cached_property
    def losses(self) -> FloatArray:
        """The Brier score or the mean squared error, of shape (n_sizes,)."""
        return self.errors @ self.weights

    @cached_property
    def best_index(self) -> int:
        """The index of the size with the lowest loss."""
        return int(self.losses.argmin())

    @cached_property
    def baseline_loss(self) -> float:
        """The loss of the best constant prediction, or `TIE_TOLERANCE` if the tested rows have one value."""
        if np.ptp(self.data.y[self.rows]) == 0:
            return TIE_TOLERANCE
        contrasts = self.data.target.get_contrasts()[self.rows]
        deviations = contrasts - self.weights @ contrasts
        return float(self.weights @ (deviations**2).sum(axis=1))

    def compute_z_score(self, other: LossCurve, averages_sizes: bool = False) -> float:
        """Compute by how many paired standard errors the loss is below that of `other`, on the same rows.

        The loss is the lowest over the sizes after `_COST_PER_FEATURE`, or with `averages_sizes` their mean.
        """
        if averages_sizes:
            differences = other.errors.mean(axis=0) - self.errors.mean(axis=0)
        else:
            differences = other._compute_penalized_errors() - self._compute_penalized_errors()
        mean_difference = self.weights @ differences
        if abs(mean_difference) <= _TIED_LOSS_FRACTION * self.baseline_loss:
            return 0.0
        with np.errstate(divide="ignore"):
            return float(mean_difference / self._compute_standard_errors(differences))

    def select_size(self, scorer: Scorer | None, tolerance: float) -> tuple[int, dict[int, float]]:
        """Select the smallest size whose score is within `tolerance` of the peak.

        The scores are the losses, mapped linearly onto the metric: the lowest loss to the metric of its
        predictions, and the baseline loss to the metric at chance. They vary much less than the metric itself.

        Parameters
        ----------
        scorer : Scorer or None
            None is R².
        tolerance : float

        Returns
        -------
        size : int
        curve : dict of int to float
            The score of each size. Empty if the metric is undefined on these rows.
        """
        excess_errors = self.errors - self.errors[self.best_index]
        discounts = _SMALLER_SUBSET_DISCOUNT * self._compute_standard_errors(excess_errors)
        discounts *= min(_MAX_FULL_DISCOUNT_ROWS / self.data.n_rows, 1)
        discounts[self.best_index :] = 0
        excess_losses = np.maximum(excess_errors @ self.weights - discounts, 0) / self.baseline_loss

        explained_fraction = 1 - self.losses[self.best_index] / self.baseline_loss
        peak_score = explained_fraction
        chance_score = 0.0
        if scorer is not None:
            peak_score, chance_score = self._compute_peak_and_chance_scores(scorer)
        is_defined = np.isfinite([peak_score, chance_score]).all()
        gain = peak_score - chance_score if is_defined else explained_fraction
        lost_fractions = np.minimum(excess_losses / max(explained_fraction, _MIN_GAIN), 1)
        shortfalls = max(gain, _MIN_GAIN) * lost_fractions

        size = int(self.sizes[find_first_within_tolerance(-shortfalls, tolerance)])
        sizes = self.sizes.tolist()
        scores = peak_score - shortfalls
        if scorer is None:
            return size, dict(zip(sizes, scores.tolist(), strict=True))
        return size, scorer.map_sizes_to_values(sizes, scores)

    def _compute_penalized_errors(self) -> FloatArray:
        """Compute each row's error plus the cost of the features, at the size where their mean is lowest."""
        costs = _COST_PER_FEATURE * self.baseline_loss * self.sizes
        size_index = (self.losses + costs).argmin()
        return np.asarray(self.errors[size_index] + costs[size_index])

    def _compute_standard_errors(self, values: FloatArray) -> FloatArray:
        """Compute the standard error of the weighted mean over the last axis. Repeats do not reduce it."""
        deviations = values - (values @ self.weights)[..., None]
        n_repeats = len(self.rows) / np.count_nonzero(np.bincount(self.rows))
        return np.asarray(np.linalg.norm(deviations * self.weights, axis=-1) * np.sqrt(n_repeats))

    def _compute_peak_and_chance_scores(self, scorer: Scorer) -> FloatArray:
        """Score the best size's predictions, and then its labels in random order with constant probabilities."""
        y_true = self.data.y[self.rows]
        probabilities = self.predictions[self.best_index].clip(0, 1)  # the kernel smoother's are rounded
        labels = probabilities.argmax(axis=1)
        shuffled_labels = self.data.generator(_CHANCE_RANDOM_STATE).permutation(labels)
        priors = np.bincount(y_true, self.weights, minlength=self.data.n_classes)
        predictions = OutOfFoldPredictions(
            HeldOutIndex.from_labels(y_true, self.data.n_classes),
            labels=np.column_stack([labels, shuffled_labels]),
            scores=np.stack(np.broadcast_arrays(probabilities, priors), axis=1),
        )
        return np.asarray(scorer.compute_cv_scores(predictions)[0])
