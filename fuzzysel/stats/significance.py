"""Confidence intervals and paired tests on one dataset. With groups, the sampling unit is the group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from scipy.special import stdtr
lazy from statsmodels.stats.contingency_tables import mcnemar

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray
from fuzzysel.core.component import Component
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.results import PairedTestRecord
from fuzzysel.core.splits import SamplingUnits, Split
from fuzzysel.core.targets import ALL_TASKS, CLASSIFICATION
from fuzzysel.metrics.predictions import HeldOutIndex, OutOfFoldPredictions
from fuzzysel.metrics.scoring import Scorer, compute_finite_mean
from fuzzysel.model_selection.protocols import Protocol, VarianceCorrection

PairedTestRow = dict[str, float | str]  # keyed by the columns of tests.csv

# The jackknife that bounds the t-test's variance from below. Its cost grows with blocks x rows.
_N_JACKKNIFE_BLOCKS = 20
_MAX_JACKKNIFE_UNITS = 4000
_JACKKNIFE_RANDOM_STATE = 0


class JackknifeBlocks(NamedTuple):
    """A random partition of test rows of the first repeat into blocks of whole groups.

    Attributes
    ----------
    indices : ndarray of shape (n_sampled,)
        The sampled rows, as indices into the `HeldOutIndex`.
    block_ids : ndarray of shape (n_sampled,)
        Each sampled row's block.
    sampled_fraction : float
        ``n_sampled`` as a fraction of the rows that any split tests.
    """

    indices: IntArray
    block_ids: IntArray
    sampled_fraction: float


@dataclass(frozen=True)
class ResamplingDesign:
    """A dataset and its splits, which determine the uncertainty of a score.

    Attributes
    ----------
    data : LabeledData
    protocol : Protocol
    splits : list of Split
        The splits that `protocol` made of `data`.
    """

    data: LabeledData
    protocol: Protocol
    splits: list[Split]

    @cached_property
    def held_out_index(self) -> HeldOutIndex:
        return HeldOutIndex.from_splits(self.data, self.splits)

    @cached_property
    def sampling_units(self) -> SamplingUnits:
        return SamplingUnits.from_data(self.data)

    @cached_property
    def class_unit_counts(self) -> FloatArray:
        """The effective number of tested rows or groups in each stratum of the target.

        A group counts by its fraction of rows in each stratum. A score weights each group by its rows, so groups of
        unequal size m count as fewer: by Kish's effective sample size, (Σm)² / Σm².
        """
        rows = np.unique(self.held_out_index.row_indices)
        group_ids = self.sampling_units.group_ids
        row_weights = 1 / np.bincount(group_ids)[group_ids[rows]]
        strata = self.data.target.get_strata()
        unit_counts = np.bincount(strata[rows], row_weights, strata.max() + 1)
        group_sizes = np.unique(group_ids[rows], return_counts=True)[1].astype(float)
        design_effect = float(np.mean(group_sizes**2) / np.mean(group_sizes) ** 2)
        return np.asarray(unit_counts / design_effect, float)

    @cached_property
    def variance_correction(self) -> VarianceCorrection | None:
        return self.protocol.compute_variance_correction(self.splits)

    @cached_property
    def jackknife_blocks(self) -> JackknifeBlocks:
        held_out = self.held_out_index
        indices = held_out.get_split_indices(held_out.splits_by_repeat[0])
        group_ids = self.sampling_units.group_ids[held_out.row_indices[indices]]
        unit_ids = np.unique(group_ids, return_inverse=True)[1]
        unit_ranks = self.data.generator(_JACKKNIFE_RANDOM_STATE).permutation(unit_ids.max() + 1)[unit_ids]
        is_sampled = unit_ranks < _MAX_JACKKNIFE_UNITS
        return JackknifeBlocks(
            indices=indices[is_sampled],
            block_ids=unit_ranks[is_sampled] % _N_JACKKNIFE_BLOCKS,
            sampled_fraction=is_sampled.sum() / len(np.unique(held_out.row_indices)),
        )


@dataclass(frozen=True)
class SelectorScores:
    """The scores of one selector under one classifier and metric.

    Attributes
    ----------
    predictions : OutOfFoldPredictions
        Every score is a mean over their size axis, which holds the compared sizes of all the draws.
    scorer : Scorer
    design : ResamplingDesign
    """

    predictions: OutOfFoldPredictions
    scorer: Scorer
    design: ResamplingDesign

    @cached_property
    def split_scores(self) -> FloatArray:
        """The reported scores, of shape (n_splits,)."""
        return compute_finite_mean(self.scorer.score_splits(self.predictions), axis=1)

    @cached_property
    def resample_scores(self) -> FloatArray:
        """The observations from which the variance is estimated, of shape (n_splits,)."""
        return self.scorer.compute_split_observations(self.predictions)

    @cached_property
    def block_pseudo_values(self) -> FloatArray:
        """The jackknife's pseudo-values, of shape (n_blocks,). Their variance is due to the test rows alone."""
        blocks = self.design.jackknife_blocks
        block_predictions = self.predictions.regroup_splits(blocks.indices, blocks.block_ids)
        pseudo_values = compute_finite_mean(self.scorer.compute_pseudo_values(block_predictions), axis=1)
        if None in self.scorer.metric.bounds:
            return pseudo_values * self._compute_scale_factor(block_predictions)
        return pseudo_values

    def _compute_scale_factor(self, block_predictions: OutOfFoldPredictions) -> float:
        """Compute the factor that converts a value on the jackknife's rows to one on the rows of a single score.

        A metric such as a count grows with the number of rows. Duplicating every row reveals the exponent.
        """
        [all_blocks] = block_predictions.held_out.splits_by_repeat
        values = self.scorer.compute_metric(block_predictions, [all_blocks, np.tile(all_blocks, 2)])
        original_value, duplicated_value = np.nansum(abs(values), axis=1)
        if not original_value or not duplicated_value:
            return 1.0
        held_out = self.design.held_out_index
        n_scores = (
            len(held_out.splits_by_repeat) if self.scorer.needs_pooling(held_out) else held_out.n_splits
        )
        rows_per_score = len(held_out.row_indices) / n_scores
        n_blocks = len(all_blocks)
        rows_per_replicate = len(block_predictions.held_out.row_indices) * max(n_blocks - 1, 1) / n_blocks
        return float((rows_per_score / rows_per_replicate) ** np.log2(duplicated_value / original_value))


def compute_confidence_interval(
    mean: float, scores: SelectorScores, design: ResamplingDesign
) -> tuple[float, float]:
    """Compute the metric's 95% confidence interval for the expected score at this training size.

    Parameters
    ----------
    mean : float
        The mean score over the splits.
    scores : SelectorScores
    design : ResamplingDesign

    Returns
    -------
    low, high : float
        NaN if the protocol or the metric has no valid interval, or fewer than two scores are defined.
    """
    metric = scores.scorer.metric
    correction = design.variance_correction
    if correction is None or not metric.has_interval or np.isfinite(scores.resample_scores).sum() < 2:
        return np.nan, np.nan
    variance = float(np.nanvar(scores.resample_scores, ddof=1)) * correction.factor
    if metric.needs_variance_floor:
        variance = max(variance, _compute_variance_floor(scores.block_pseudo_values, design))
    n_trials = metric.compute_effective_sample_size(design.class_unit_counts, scores.scorer.label_info)
    return metric.compute_interval(mean, variance, len(design.splits), n_trials)


class PairedTest(Component):
    """Base class of the paired tests of two selectors on one dataset. A subclass defines both methods."""

    registry_kind = "test"
    supported_targets: ClassVar[frozenset[str]] = ALL_TASKS

    def to_record(self) -> PairedTestRecord:
        """Return the description of the test that is stored with the results."""
        raise NotImplementedError

    def compare(
        self,
        pairs: Sequence[tuple[SelectorScores, SelectorScores]],
        design: ResamplingDesign,
        significance_level: float,
    ) -> Iterator[PairedTestRow]:
        """Test each pair of selectors.

        Parameters
        ----------
        pairs : sequence of (SelectorScores, SelectorScores)
            All under the same classifier and metric.
        design : ResamplingDesign
        significance_level : float
            The level for the column `share_significant`.

        Yields
        ------
        row : dict
            One per pair, with `statistic` and `p_value`, or with a `note` that explains their absence.
            There are no rows if the test does not apply to the metric.
        """
        raise NotImplementedError


class CorrectedT(PairedTest):
    """The resampled t-test, with a variance that is corrected for the overlap of the training sets.

    Parameters
    ----------
    variance : {"calibrated", "nadeau-bengio"}, default="calibrated"
        The "calibrated" variance does not decrease with more repeats, and is at least the variance that is
        due to the test rows alone. "nadeau-bengio" is the usual form, which has neither property and an
        inflated false positive rate.

    Examples
    --------
    >>> CorrectedT(variance="nadeau-bengio").to_record()["calibrated"]
    False
    """

    variance: Literal["calibrated", "nadeau-bengio"] = "calibrated"

    @property
    def _is_calibrated(self) -> bool:
        return self.variance == "calibrated"

    def to_record(self) -> PairedTestRecord:
        phrase = "a corrected t-test" if self._is_calibrated else "Nadeau and Bengio's corrected t-test"
        return {"phrase": phrase, "compares": "methods", "calibrated": self._is_calibrated}

    def compare(
        self,
        pairs: Sequence[tuple[SelectorScores, SelectorScores]],
        design: ResamplingDesign,
        significance_level: float,
    ) -> Iterator[PairedTestRow]:
        correction = design.protocol.compute_variance_correction(
            design.splits, nadeau_bengio=not self._is_calibrated
        )
        for first, second in pairs:
            yield self._compare_pair(first, second, correction)

    def _compare_pair(
        self, first: SelectorScores, second: SelectorScores, correction: VarianceCorrection | None
    ) -> PairedTestRow:
        if correction is None:
            difference = first.split_scores.mean() - second.split_scores.mean()
            return {"difference": difference, "note": "no calibrated test exists for this protocol"}
        differences = _compute_finite_differences(first.resample_scores, second.resample_scores)
        if len(differences) < 2:
            return {"note": "the metric is undefined"}
        variance_floor = 0.0
        if self._is_calibrated:
            block_differences = first.block_pseudo_values - second.block_pseudo_values
            variance_floor = _compute_variance_floor(block_differences, first.design)
        variance = max(differences.var(ddof=1) * correction.factor, variance_floor)
        difference = differences.mean()
        scale = first.scorer.scale
        statistic = _compute_t_statistic(difference / scale, np.sqrt(variance) / scale)
        p_value = 2 * stdtr(correction.df, -abs(statistic))
        return {"statistic": statistic, "p_value": p_value, "difference": difference}


def _compute_finite_differences(first: FloatArray, second: FloatArray) -> FloatArray:
    differences = first - second
    return differences[np.isfinite(differences)]


def _compute_t_statistic(difference: float, standard_error: float) -> float:
    if abs(difference) <= TIE_TOLERANCE:
        return 0.0
    if standard_error > TIE_TOLERANCE:
        return difference / standard_error
    return float(np.sign(difference) * np.inf)


def _compute_variance_floor(pseudo_values: FloatArray, design: ResamplingDesign) -> float:
    """Compute the variance that is due to the sample of test rows, from the `pseudo_values` of the jackknife's blocks.

    A few folds may give equal values by chance, although other test rows would not.
    """
    finite_values = pseudo_values[np.isfinite(pseudo_values)]
    if len(finite_values) < 2:
        return 0.0
    return float(finite_values.var(ddof=1) / len(finite_values) * design.jackknife_blocks.sampled_fraction)


class McNemar(PairedTest):
    """McNemar's exact binomial test on the rows or groups where two selectors disagree, in the first repeat.

    It compares the fitted models, not the methods, and applies only to accuracy. A group is a win for the
    selector with more correct rows in it. Of several sizes and draws it uses the last, since a mean over them
    is not a model.

    Parameters
    ----------
    pooled : bool, default=False
        Whether to sum the counts over all the repeats, as Shen does. Each row then counts many times, so the
        p-value is not valid.
    compare_on : {"right", "labels"}, default="right"
        Whether to compare the correctness of the predictions or, as Shen does, the predicted labels.

    Examples
    --------
    >>> McNemar().to_record()["compares"]
    'models'
    """

    pooled: bool = False
    compare_on: Literal["right", "labels"] = "right"

    supported_targets = CLASSIFICATION

    def to_record(self) -> PairedTestRecord:
        phrase = "McNemar's test, pooled over the repeats," if self.pooled else "McNemar's test"
        return {"phrase": phrase, "compares": "models", "calibrated": False}

    def compare(
        self,
        pairs: Sequence[tuple[SelectorScores, SelectorScores]],
        design: ResamplingDesign,
        significance_level: float,
    ) -> Iterator[PairedTestRow]:
        if not pairs[0][0].scorer.metric.is_fraction_correct:
            return
        held_out = design.held_out_index
        n_repeats = len(held_out.splits_by_repeat)
        n_units = len(design.sampling_units)
        # Each test row's flat index in a table of shape (n_repeats, n_units).
        unit_ids = design.sampling_units.group_ids[held_out.row_indices]
        cell_ids = held_out.repeat_ids[held_out.split_ids] * n_units + unit_ids
        for first, second in pairs:
            differences = self._encode_outcomes(first.predictions) - self._encode_outcomes(second.predictions)
            discordant = np.flatnonzero(differences)
            signs = np.sign(differences[discordant])
            net_wins = np.bincount(cell_ids[discordant], signs, n_repeats * n_units).reshape(
                n_repeats, n_units
            )
            wins_by_repeat = (net_wins > 0).sum(axis=1).tolist()
            losses_by_repeat = (net_wins < 0).sum(axis=1).tolist()
            yield self._build_row(wins_by_repeat, losses_by_repeat, significance_level)

    def _encode_outcomes(self, predictions: OutOfFoldPredictions) -> IntArray:
        """Return the integer that is compared for each test row: its correctness, or its predicted label."""
        labels = predictions.labels[:, -1]
        outcomes = labels == predictions.held_out.y_true if self.compare_on == "right" else labels
        return outcomes.astype(np.int32)

    def _build_row(
        self, wins_by_repeat: list[int], losses_by_repeat: list[int], significance_level: float
    ) -> PairedTestRow:
        wins = sum(wins_by_repeat) if self.pooled else wins_by_repeat[0]
        losses = sum(losses_by_repeat) if self.pooled else losses_by_repeat[0]
        row: PairedTestRow = {
            "statistic": min(wins, losses),
            "p_value": _compute_exact_p_value(wins, losses),
            "wins": wins,
            "losses": losses,
        }
        if self.pooled:
            row["note"] = "pooled over repeats, so rows count more than once"
        else:
            counts_by_repeat = zip(wins_by_repeat, losses_by_repeat, strict=True)
            p_values = np.array([_compute_exact_p_value(*counts) for counts in counts_by_repeat])
            row["share_significant"] = float(np.mean(p_values < significance_level))
        return row


@cache
def _compute_exact_p_value(wins: int, losses: int) -> float:
    """Compute the two-sided p-value of McNemar's exact test."""
    return float(mcnemar([[0, wins], [losses, 0]], exact=True).pvalue)
