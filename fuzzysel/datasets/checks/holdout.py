"""The test for dependence between rows: does a quick model score lower when related rows are held out together?"""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from fuzzysel.core.arrays import Float32Array
from fuzzysel.core.splits import interleave_strata
from fuzzysel.core.targets import Target
from fuzzysel.datasets.checks import evidence, neighbors
from fuzzysel.datasets.checks.columns import ColumnDecisions
from fuzzysel.datasets.checks.neighbors import Relation
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray

# These random rows serve a query whose nearest neighbours are all held out.
_N_FALLBACK_ROWS = 512
# A search without one column covers at least this many rows, and this many for each of that column's values.
_MIN_SEARCHED_ROWS = 2000
_SEARCHED_ROWS_PER_VALUE = 50
_TIE_BREAK_SCALE = 1e-4
_N_RELEVANCE_BINS = 8
# The weights of a query's nearest rows. Several lower the variance, and the first detects a single related row.
_NEIGHBOR_WEIGHTS = np.array([0.4, 0.25, 0.2, 0.15])
# Every candidate has shown dependence in the features already, so this is above the level of the other checks.
_SIGNIFICANCE_LEVEL = 0.005
# A smaller loss does not change a conclusion. It is 4 points of balanced accuracy for two classes.
_MIN_SCORE_LOSS = 0.08
_MIN_RELATIVE_SCORE_LOSS = 0.25
_MIN_CORRELATED_PAIRS = 20
_EPSILON = 1e-9  # the least denominator


@dataclass(frozen=True)
class HoldoutResult:
    """The scores of `NeighborModel` without and with a structure held out: 0 is chance, and 1 is perfect.

    Attributes
    ----------
    random_score, holdout_score : float
    p_value : float
        From a one-sided paired z-test of their difference.
    related_fraction : float
        The fraction of queries whose nearest row is related to them, in excess of chance.
    """

    random_score: float
    holdout_score: float
    p_value: float
    related_fraction: float

    def is_inflated(self, n_tests: int = 1, min_relative_loss: float = _MIN_RELATIVE_SCORE_LOSS) -> bool:
        """Return whether random splits raise the score substantially, and by more than chance in `n_tests` tests."""
        min_loss = max(_MIN_SCORE_LOSS, min_relative_loss * self.random_score)
        is_significant = self.p_value < _SIGNIFICANCE_LEVEL / n_tests
        return is_significant and self.random_score - max(self.holdout_score, 0) >= min_loss


class NeighborModel:
    """A nearest-neighbour rule on a sample of queries, whose one search serves every candidate structure.

    Parameters
    ----------
    decisions : ColumnDecisions
    columns : ndarray of int
        The features. A sample of them are the coordinates, weighted by relevance as a selector would.
    target : Target
        Of the table's `rows`.
    rows : ndarray of shape (n_rows,)
        The rows to use. Every other row index in this class refers to this array.

    Attributes
    ----------
    queries : ndarray of shape (n_queries,)
        Equally many rows of each stratum, as far as it has them.
    references : ndarray of shape (n_queries, n_references)
        For each query, its `n_nearest` nearest rows, and then random ones.
    is_held_out : ndarray of shape (n_queries, n_references)
        The references that a query never uses: those equal to it, and those of the structures in `relations`.
    nearest_rows : ndarray of shape (n_queries, 4)
        Each query's nearest references that are not held out, in order.
    """

    def __init__(self, decisions: ColumnDecisions, columns: IntArray, target: Target, rows: IntArray) -> None:
        self.rows = rows
        self.target = target
        self.strata = target.get_strata()
        self.columns = columns[evidence.sample_indices(len(columns), neighbors.MAX_COORDINATES)]
        self.points = neighbors.standardize_columns(decisions.get_encoded_values(self.columns, rows))

        shuffled_rows = evidence.sample_indices(len(rows))
        rows_by_stratum = np.argsort(self.strata, kind="stable")
        shuffled_by_stratum = shuffled_rows[np.argsort(self.strata[shuffled_rows], kind="stable")]
        self._permutation = np.empty_like(shuffled_rows)  # within strata
        self._permutation[rows_by_stratum] = shuffled_by_stratum
        self.queries = interleave_strata(shuffled_rows, self.strata)[: neighbors.MAX_QUERIES]

        self.weighted_points = self.points * self._compute_column_weights()[:, None].astype(np.float32)
        self.relations: list[Relation] = []
        self._fallback_rows = shuffled_rows[:_N_FALLBACK_ROWS]
        self._set_references(self.find_nearest_rows(self.queries))

    def _set_references(self, nearest_rows: IntArray) -> None:
        """Make each query's `nearest_rows` and the fallback rows its references, and predict from them."""
        self.n_nearest = nearest_rows.shape[1]
        self.references = np.hstack([nearest_rows, np.tile(self._fallback_rows, (len(self.queries), 1))])
        self._distances = neighbors.compute_squared_distances(
            self.weighted_points, self.queries, self.references
        )
        self.is_held_out = self._distances == 0
        # A random row may repeat one of the nearest.
        radii = self._distances[:, : self.n_nearest].max(axis=1, keepdims=True)
        self.is_held_out[:, self.n_nearest :] |= self._distances[:, self.n_nearest :] <= radii
        self.is_held_out |= self.are_related(self.queries[:, None], self.references)
        # Ties must not follow the file's order, which may be related to the target.
        self._distances += _TIE_BREAK_SCALE * np.random.default_rng(0).random(self._distances.shape)
        self.nearest_rows = self.predict_rows()

    def _compute_column_weights(self) -> FloatArray:
        """Return scales whose squares grow with each coordinate's F statistic, from 1 for an irrelevant one."""
        contrasts = evidence.compute_rank_contrasts(self.target.take(self.queries))
        relevance = np.zeros(len(self.points))
        for index, values in enumerate(self.points[:, self.queries]):
            bins = evidence.assign_quantile_bins(values.astype(float), _N_RELEVANCE_BINS)
            relevance[index], _ = evidence.compute_explained_variance(bins, contrasts)
        return np.asarray(np.sqrt(1 + 2 * relevance * len(self.queries) / _N_RELEVANCE_BINS))

    def find_nearest_rows(self, queries: IntArray) -> IntArray:
        """Return the nearest rows of any `queries`, with shape (n_queries, n_nearest)."""
        return neighbors.find_neighbors(self.weighted_points, self.weighted_points[:, queries])

    def _search_without_column(self, column_index: int, max_rows: int) -> tuple[Float32Array, IntArray]:
        """Return the points without `column_index`, and each query's nearest among a sample of `max_rows` of them.

        The `references` cannot serve: they were found with that column, so in a tall table all are near in it.
        """
        points = self.weighted_points[self.columns != column_index]
        rows = evidence.sample_indices(len(self.rows), max_rows)
        return points, rows[neighbors.find_neighbors(points[:, rows], points[:, self.queries])]

    def exclude_column(self, column_index: int, n_values: int) -> Self:
        """Return a model whose predictions do not use `column_index`, which has `n_values` distinct values."""
        if column_index not in self.columns:
            return self
        model = copy(self)
        max_rows = max(_MIN_SEARCHED_ROWS, _SEARCHED_ROWS_PER_VALUE * n_values)
        model.weighted_points, nearest_rows = self._search_without_column(column_index, max_rows)
        model._set_references(nearest_rows)
        return model

    def remove_weights(self) -> Self:
        """Return a model whose coordinates have equal weights, and so do not depend on the held-out targets."""
        model = copy(self)
        model.weighted_points = self.points
        model._set_references(model.find_nearest_rows(self.queries))
        return model

    def hold_out(self, relation: Relation) -> None:
        """Respect `relation` in every later comparison, because the splits will."""
        self.relations.append(relation)
        self.is_held_out |= relation(self.queries[:, None], self.references)
        self.nearest_rows = self.predict_rows()

    def are_related(self, first_rows: IntArray, second_rows: IntArray) -> BoolArray:
        """Return whether the rows of each pair are the same, or are held out together."""
        is_related: BoolArray = first_rows == second_rows
        for relation in self.relations:
            is_related |= relation(first_rows, second_rows)
        return is_related

    def predict_rows(self, is_masked: BoolArray | bool = False) -> IntArray:
        """Return each query's nearest references that are not in `is_masked`."""
        distances = np.where(self.is_held_out | is_masked, np.inf, self._distances)
        nearest_indices = np.argpartition(distances, range(len(_NEIGHBOR_WEIGHTS)))[
            :, : len(_NEIGHBOR_WEIGHTS)
        ]
        return np.take_along_axis(self.references, nearest_indices, axis=1)

    def measure_smoothness(self, values: FloatArray, ignored_column: int) -> float:
        """Return the rank correlation of unequal `values` in each query and its nearest row by the other columns."""
        points, references = self._search_without_column(ignored_column, _MIN_SEARCHED_ROWS)
        distances = neighbors.compute_squared_distances(points, self.queries, references)
        distances[self.are_related(self.queries[:, None], references)] = np.inf
        nearest_rows = references[np.arange(len(references)), distances.argmin(axis=1)]
        pairs = pd.DataFrame({"query": values[self.queries], "nearest": values[nearest_rows]})
        pairs = pairs[pairs["query"] != pairs["nearest"]]
        correlations = pairs.corr("spearman", min_periods=_MIN_CORRELATED_PAIRS).to_numpy()
        return float(np.nan_to_num(correlations[0, 1]))

    def compare_relation(self, relation: Relation) -> HoldoutResult:
        """Compare holding out the rows that `relation` relates with holding out as many random rows of each stratum.

        That control loses as much as the structure does if the structure only mirrors the classes.
        """
        queries = self.queries[:, None]
        is_related = relation(queries, self.references)
        is_control = relation(self._permutation[queries], self._permutation[self.references])
        nearest_rows = self.nearest_rows[:, 0]
        related_fraction = relation(self.queries, nearest_rows).mean()
        chance_fraction = relation(self._permutation[self.queries], self._permutation[nearest_rows]).mean()
        return self._compare_predictions(
            self.predict_rows(is_control),
            self.predict_rows(is_related),
            float((related_fraction - chance_fraction) / max(1 - chance_fraction, _EPSILON)),
        )

    def compare_masked(self, is_masked: BoolArray) -> HoldoutResult:
        """Compare the predictions with and without those of each query's leading references in `is_masked`."""
        is_masked = np.pad(is_masked, ((0, 0), (0, self.references.shape[1] - is_masked.shape[1])))
        return self._compare_predictions(self.nearest_rows, self.predict_rows(is_masked))

    def compare_neighborhoods(self, sizes: IntArray) -> HoldoutResult:
        """Compare the predictions with and without each query's `sizes` nearest rows, whatever their target."""
        distances = np.where(self.is_held_out, np.inf, self._distances)
        radii = np.take_along_axis(np.sort(distances), sizes[:, None], axis=1)
        return self.compare_masked((distances < radii) & np.isfinite(radii))

    def _compare_predictions(
        self, random_rows: IntArray, holdout_rows: IntArray, related_fraction: float = 1.0
    ) -> HoldoutResult:
        """Score the predictions that copy the target of each query from `random_rows` and from `holdout_rows`."""
        all_rows = np.column_stack([self.queries, random_rows, holdout_rows])
        contrasts = evidence.compute_rank_contrasts(self.target.take(all_rows.ravel())).reshape(
            *all_rows.shape, -1
        )
        y_true = contrasts[:, 0]
        weights = self.target.take(self.queries).get_sample_weights()
        chance_loss = max(2 * float(weights @ ((y_true - weights @ y_true) ** 2).sum(axis=1)), _EPSILON)
        scores = 1 - ((contrasts[:, 1:] - y_true[:, None]) ** 2).sum(axis=2) / chance_loss
        random_scores, holdout_scores = (part @ _NEIGHBOR_WEIGHTS for part in np.hsplit(scores, 2))
        differences = weights * (random_scores - holdout_scores)
        z_score = differences.sum() / max(np.linalg.norm(differences), _EPSILON)
        return HoldoutResult(
            float(weights @ random_scores),
            float(weights @ holdout_scores),
            float(ndtr(-z_score)),
            related_fraction,
        )


def relate_equal_values(values: FloatArray | IntArray) -> Relation:
    """Return the relation between rows with equal `values`. A missing value equals no other."""
    return lambda first_rows, second_rows: np.asarray(values[first_rows] == values[second_rows])
