"""A model of the target given the forced features, so that no other feature is credited with their effect."""

import numpy as np
from scipy.linalg import orth
from scipy.special import ndtri
from sklearn.linear_model import LogisticRegression

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.inference.association import compute_scaled_ranks, count_distinct_values
from fuzzysel.inference.contrasts import compute_contrasts
from fuzzysel.inference.permutation import Covariates
from fuzzysel.preprocessing.one_hot import compute_source_features, encode_one_hot

# The rows that each numeric column needs in order to support polynomial terms.
_MIN_ROWS_FOR_SQUARE = 6
_MIN_ROWS_FOR_CUBIC = 25
_MIN_ROWS_FOR_SIXTH_DEGREE = 75  # the highest degree that `compute_relevance` tests

_MIN_ROWS_PER_PRODUCT = 30
_MIN_ROWS_PER_STEP = 50
_MAX_STEPS_PER_COLUMN = 4
_MIN_STEP_CHI_SQUARE = 4.0  # a step function that improves the fit by less is not added
_MIN_STEP_SQUARED_NORM = 1e-6  # a step function with no more outside the basis is collinear with it


def build_covariates(forced: LabeledData) -> Covariates:
    """Build the terms for which the labels are adjusted.

    Parameters
    ----------
    forced : LabeledData
        The rows, with only the forced features.

    Returns
    -------
    covariates : Covariates
        Polynomials, products and step functions of the features, as far as the number of rows allows, and the
        probabilities of a logistic regression of the target's strata on them.
    """
    n_rows = forced.n_rows
    if not forced.n_features or forced.target.is_constant:
        return Covariates(np.zeros((n_rows, 0)), np.zeros((n_rows, 0)))
    ranks = compute_scaled_ranks(encode_one_hot(forced).columns).astype(np.float64)
    normal_scores = ndtri((ranks + 1) / 2)
    is_numeric = count_distinct_values(ranks) > 2  # every function of an indicator is linear in it
    numeric_ranks = ranks[is_numeric]
    rows_per_column = n_rows / max(len(numeric_ranks), 1)

    term_blocks = [normal_scores]
    if rows_per_column >= _MIN_ROWS_FOR_SQUARE:
        term_blocks.append(normal_scores[is_numeric] ** 2)
    if rows_per_column >= _MIN_ROWS_FOR_CUBIC:
        term_blocks += [numeric_ranks**degree for degree in (1, 2, 3)]
    term_blocks += _build_product_terms(forced, ranks, normal_scores)
    base_terms = np.vstack(term_blocks).T

    high_powers = np.zeros((n_rows, 0))
    if rows_per_column >= _MIN_ROWS_FOR_SIXTH_DEGREE:
        high_powers = np.vstack([numeric_ranks**degree for degree in (4, 5, 6)]).T

    steps = _fit_step_terms(
        numeric_ranks, np.hstack([base_terms, high_powers]), compute_contrasts(forced.target)
    )
    design_matrix = np.hstack([base_terms, steps])
    model = LogisticRegression(alpha=0.1, max_iter=500).fit(design_matrix, forced.target.get_strata())
    probabilities = model.predict_proba(design_matrix)
    return Covariates(np.hstack([base_terms, probabilities]), np.hstack([high_powers, steps]))


def _build_product_terms(
    forced: LabeledData, ranks: FloatArray, normal_scores: FloatArray
) -> list[FloatArray]:
    """Build the pairwise products of the normal scores, of the ranks and of their signs, if the rows suffice."""
    first, second = np.triu_indices(len(ranks), 1)
    if forced.n_rows < _MIN_ROWS_PER_PRODUCT * len(first):
        # Reduce the number of pairs by omitting the indicators of features with over two categories.
        is_ordinal = forced.levels[compute_source_features(forced.levels)] <= 2
        is_ordinal_pair = is_ordinal[first] & is_ordinal[second]
        first = first[is_ordinal_pair]
        second = second[is_ordinal_pair]
    if forced.n_rows < _MIN_ROWS_PER_PRODUCT * len(first):
        return []
    return [columns[first] * columns[second] for columns in (normal_scores, ranks, np.sign(ranks))]


def _fit_step_terms(ranks: FloatArray, terms: FloatArray, labels: FloatArray) -> FloatArray:
    """Greedily select the step functions of `ranks` that most improve a linear fit of `labels` on `terms`.

    No polynomial fits a jump in risk, so a feature that marks the same threshold would appear to add signal.

    Parameters
    ----------
    ranks : ndarray of shape (n_columns, n_rows)
    terms : ndarray of shape (n_rows, n_terms)
    labels : ndarray of shape (n_rows, n_contrasts)

    Returns
    -------
    steps : ndarray of shape (n_rows, n_steps)
    """
    n_rows = len(labels)
    orders = np.argsort(ranks, axis=1)
    basis = orth(np.hstack([terms, np.ones((n_rows, 1))]))
    labels = labels / labels.std(axis=0).clip(min=1e-9)
    steps = np.zeros((n_rows, 0))
    max_steps = min(_MAX_STEPS_PER_COLUMN * len(ranks), n_rows // _MIN_ROWS_PER_STEP)
    for _ in range(max_steps):
        residuals = labels - basis @ (basis.T @ labels)
        gains = np.zeros((len(ranks), n_rows - 1))
        for column, order, column_gains in zip(ranks, orders, gains, strict=True):
            # For each threshold, the squared norm of its step function after projecting out the basis.
            squared_norms = np.arange(1, n_rows) - (basis[order[:-1]].cumsum(axis=0) ** 2).sum(axis=1)
            is_valid = (np.diff(column[order]) > 0) & (squared_norms > _MIN_STEP_SQUARED_NORM)
            squared_sums = (residuals[order[:-1]].cumsum(axis=0) ** 2).mean(axis=1)
            column_gains[is_valid] = squared_sums[is_valid] / squared_norms[is_valid]
        if gains.max() <= _MIN_STEP_CHI_SQUARE * max(residuals.var(), 1e-9):
            break
        column_index, threshold_index = np.unravel_index(gains.argmax(), gains.shape)
        threshold = ranks[column_index, orders[column_index, threshold_index]]
        step = (ranks[column_index] > threshold).astype(np.float64)
        orthogonal_step = step - basis @ (basis.T @ step)
        basis = np.column_stack([basis, orthogonal_step / np.linalg.norm(orthogonal_step)])
        steps = np.column_stack([steps, step])
    return steps
