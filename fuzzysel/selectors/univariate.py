"""Univariate selectors: Shen's baselines, as Weka's evaluators implement them, and the F-test."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzysel.core.arrays import FloatArray, IntArray, map_column_batches
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking, compute_half_size
from fuzzysel.core.sparse_data import SparseLabeledData
from fuzzysel.core.targets import ALL_TASKS, ContinuousTarget
from fuzzysel.measures.anova import compute_f_statistics
from fuzzysel.measures.continuous_target import standardize_target
from fuzzysel.measures.correlation import (
    compute_correlations,
    compute_regression_f_statistics,
    compute_row_major_correlations,
    compute_sparse_correlations,
    convert_to_f_statistics,
)
from fuzzysel.measures.f_information import JointFrequencies, compute_f_information
from fuzzysel.measures.information import compute_contingency_tables
from fuzzysel.measures.sparse_information import compute_sparse_contingency_tables
from fuzzysel.measures.sparse_moments import map_sparse_batches
from fuzzysel.preprocessing.estimator import MatrixLike
from fuzzysel.preprocessing.mdl import discretize_mdl
from fuzzysel.preprocessing.one_hot import aggregate_max_by_feature, encode_one_hot
from fuzzysel.preprocessing.scaling import standardize_columns
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.pairwise import EntropyCache, make_crisp_entropy_cache
from fuzzysel.selectors.search import argsort_with_ties

_MIN_ENTROPY = 1e-12  # a smaller entropy is rounding error: the feature has one bin
_MAX_TABLES_PER_BATCH = 2048  # bounds the memory of the contingency tables
_MIN_ROW_MAJOR_VALUES = 1 << 15  # in a smaller array, the conversion to columns takes negligible time


def make_mdl_entropy_cache(data: LabeledData) -> EntropyCache:
    """Create a cache of the entropies of Fayyad-Irani bins. Call it through `data.memoize`."""
    return make_crisp_entropy_cache(data.memoize(discretize_mdl), data.y)


class InformationGain(Selector):
    """Rank features by I(B; C), the mutual information of their Fayyad-Irani bins B with the class C.

    It depends on a feature's sign by definition where two cuts have equal entropy: as in Weka, the lower is taken.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    A column is cut recursively where the class entropy is least, while the gain passes the MDL test. As in Weka,
    that test counts the candidate cuts, not the rows. A column left with one bin scores 0.

    References
    ----------
    .. [1] Quinlan, J. R. (1986). Induction of decision trees. Machine Learning 1, 81–106.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import InformationGain
    >>> X, y = load_iris(return_X_y=True)
    >>> InformationGain().fit(X, y).order_.tolist()
    [2, 3, 0, 1]
    """

    supported_targets = ALL_TASKS
    accepts_sparse = True
    bins_target = True
    depends_on = frozenset({"sign"})

    def score_features(self, data: LabeledData) -> FloatArray:
        return data.memoize(make_mdl_entropy_cache).relevance


class GainRatio(Selector):
    """Rank features by I(B; C) / H(B), for their Fayyad-Irani bins B and the class C.

    A feature with only one bin scores 0.

    It depends on a feature's sign by definition where two cuts have equal entropy: as in Weka, the lower is taken.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Quinlan, J. R. (1986). Induction of decision trees. Machine Learning 1, 81–106.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import GainRatio
    >>> X, y = load_iris(return_X_y=True)
    >>> GainRatio().fit(X, y).order_.tolist()
    [3, 2, 0, 1]
    """

    supported_targets = ALL_TASKS
    accepts_sparse = True
    bins_target = True
    depends_on = frozenset({"sign"})

    def score_features(self, data: LabeledData) -> FloatArray:
        entropies = data.memoize(make_mdl_entropy_cache)
        ratios = entropies.relevance / np.maximum(entropies.feature_entropies, _MIN_ENTROPY)
        return np.where(entropies.feature_entropies > _MIN_ENTROPY, ratios, 0.0)


class SymmetricalUncertainty(Selector):
    """Rank features by 2 I(B; C) / (H(B) + H(C)), for their Fayyad-Irani bins B and the class C.

    It depends on a feature's sign by definition where two cuts have equal entropy: as in Weka, the lower is taken.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Hall, M.; Frank, E.; Holmes, G.; Pfahringer, B.; Reutemann, P.; Witten, I. H. (2009). The WEKA data
       mining software: an update. SIGKDD Explorations 11, 10–18.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import SymmetricalUncertainty
    >>> X, y = load_iris(return_X_y=True)
    >>> SymmetricalUncertainty().fit(X, y).order_.tolist()
    [3, 2, 0, 1]
    """

    supported_targets = ALL_TASKS
    accepts_sparse = True
    bins_target = True
    depends_on = frozenset({"sign"})

    def score_features(self, data: LabeledData) -> FloatArray:
        entropies = data.memoize(make_mdl_entropy_cache)
        return 2 * entropies.relevance / (entropies.feature_entropies + entropies.class_entropy)


class ChiSquare(Selector):
    """Rank features by Pearson's uncorrected χ² statistic for the table of Fayyad-Irani bins by classes.

    It depends on a feature's sign by definition where two cuts have equal entropy: as in Weka, the lower is taken.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Hall, M.; Frank, E.; Holmes, G.; Pfahringer, B.; Reutemann, P.; Witten, I. H. (2009). The WEKA data
       mining software: an update. SIGKDD Explorations 11, 10–18.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import ChiSquare
    >>> X, y = load_iris(return_X_y=True)
    >>> ChiSquare().fit(X, y).order_.tolist()
    [2, 3, 0, 1]
    """

    supported_targets = ALL_TASKS
    accepts_sparse = True
    bins_target = True
    depends_on = frozenset({"sign"})

    def score_features(self, data: LabeledData) -> FloatArray:
        codes, n_categories = data.memoize(discretize_mdl)
        is_sparse = isinstance(data, SparseLabeledData)
        compute_tables = compute_sparse_contingency_tables if is_sparse else compute_contingency_tables

        def compute_statistics(features: IntArray) -> FloatArray:
            max_categories = int(n_categories[features].max())
            counts = compute_tables(codes, features, max_categories, data.y.astype(np.uint32), data.n_classes)
            frequencies = JointFrequencies.from_joint(counts / data.n_rows)
            return data.n_rows * compute_f_information(frequencies, "chi", 2.0)

        statistics = map_column_batches(
            compute_statistics, np.arange(data.n_features), max_batch_size=_MAX_TABLES_PER_BATCH
        )
        return np.where(n_categories > 1, statistics, 0.0)


class _LinearAssociationSelector(Selector):
    """Base class of selectors whose score for a continuous target is a function of Pearson's correlation.

    Converting a large array to `LabeledData` takes several times as long as the correlations do. So `fit` reads it
    directly, unless it has nominal, forced, constant or incomplete features.
    """

    supported_targets = ALL_TASKS

    def _score_correlations(self, correlations: FloatArray, n_rows: int) -> FloatArray:
        """Convert the numeric features' `correlations` with the target to their scores."""
        raise NotImplementedError

    def _rank_input(self, X: MatrixLike, y: ArrayLike | None, groups: ArrayLike | None) -> Ranking:
        is_built_in = type(self).__module__ == __name__  # a user's subclass may compute other scores
        has_column_params = self.nominal is not None or self.keep is not None
        if is_built_in and not has_column_params and type(X) is np.ndarray:
            ranking = self._rank_array(X, y, groups)
            if ranking is not None:
                return ranking
        return super()._rank_input(X, y, groups)

    def _rank_array(self, X: NDArray[Any], y: ArrayLike | None, groups: ArrayLike | None) -> Ranking | None:
        """Rank the columns of `X` without copying it, or return None if `X` or `y` does not allow that."""
        is_row_major = X.ndim == 2 and X.dtype == np.float64 and X.flags.c_contiguous
        if not is_row_major or X.size < _MIN_ROW_MAJOR_VALUES or np.asarray(y).dtype.kind != "f":
            return None
        data, _, _ = self._prepare_training_data(X[:, :1], y, groups)  # validates `y` and `groups`
        if not isinstance(data.target, ContinuousTarget):
            return None
        correlations = compute_row_major_correlations(X, standardize_target(data))
        if np.isnan(correlations).any():
            return None
        n_rows, n_features = X.shape
        self.n_features_in_ = n_features
        scores = self._score_correlations(correlations, n_rows)
        order = argsort_with_ties(-scores)
        size = self.compute_requested_size(n_features) or compute_half_size(n_features)
        return Ranking(order, scores[order], min(size, n_features))


class Correlation(_LinearAssociationSelector):
    """Rank features by their absolute Pearson correlation with each class indicator, weighted by class frequency.

    For a continuous target, the score is the absolute correlation with it, as from scikit-learn's `r_regression`.
    A categorical feature gets the score of its best indicator. This is not Hall's method, which is `CFS`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Hall, M.; Frank, E.; Holmes, G.; Pfahringer, B.; Reutemann, P.; Witten, I. H. (2009). The WEKA data
       mining software: an update. SIGKDD Explorations 11, 10–18.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import Correlation
    >>> X, y = load_iris(return_X_y=True)
    >>> Correlation().fit(X, y).order_.tolist()
    [2, 3, 0, 1]
    """

    accepts_sparse = True

    def _score_correlations(self, correlations: FloatArray, n_rows: int) -> FloatArray:
        return abs(correlations)

    def score_features(self, data: LabeledData) -> FloatArray:
        if isinstance(data.target, ContinuousTarget):
            correlations = compute_correlations(
                encode_one_hot(data).columns, data.memoize(standardize_target)
            )
            return aggregate_max_by_feature(abs(correlations), data.levels)
        class_priors = data.class_sizes / data.n_rows
        indicators = (data.target.get_contrasts() - class_priors) / np.sqrt(class_priors * (1 - class_priors))
        encoded = encode_one_hot(data)
        if isinstance(encoded, SparseLabeledData):
            scores = map_sparse_batches(
                lambda batch: abs(compute_sparse_correlations(batch, indicators)) @ class_priors,
                encoded.columns,
                data.n_classes,
            )
        else:
            scores = abs(encoded.memoize(standardize_columns) @ indicators / data.n_rows) @ class_priors
        return aggregate_max_by_feature(scores, data.levels)


class FTest(_LinearAssociationSelector):
    """Rank features by the F statistic of a one-way analysis of variance.

    A categorical feature gets the score of its best indicator.

    For a continuous target, the score is the F statistic of a linear regression on the feature, as from
    scikit-learn's `f_regression`. A categorical feature gets the statistic at which a numeric feature would have the
    p-value of the target's analysis of variance by its categories.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Fisher, R. A. (1925). Statistical Methods for Research Workers. Oliver and Boyd.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FTest
    >>> X, y = load_iris(return_X_y=True)
    >>> FTest().fit(X, y).order_.tolist()
    [2, 3, 0, 1]
    """

    accepts_sparse = True

    def _score_correlations(self, correlations: FloatArray, n_rows: int) -> FloatArray:
        return convert_to_f_statistics(1 - correlations**2, n_rows)

    def score_features(self, data: LabeledData) -> FloatArray:
        if isinstance(data.target, ContinuousTarget):
            return compute_regression_f_statistics(
                data.columns, data.levels, data.memoize(standardize_target)
            )
        statistics = compute_f_statistics(encode_one_hot(data).columns, data.y, data.class_sizes)
        return aggregate_max_by_feature(statistics, data.levels)
