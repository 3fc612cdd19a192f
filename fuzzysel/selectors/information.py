"""The first- and second-order information criteria that Salem et al. (2020) compare with.

In the formulas, C is the class, f a candidate feature and s a selected feature. Sums, means and minima run over the
selected features. Every criterion first selects the feature with the highest I(f; C).
"""

import numpy as np

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray
from fuzzysel.core.component import NonNegativeFloat
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.sparse_data import SparseLabeledData
from fuzzysel.measures.information import ContingencyTables, LazyMinJointInformation
from fuzzysel.selectors.pairwise import DiscretizingSelector, EntropyCache, FeaturePair, InformationCriterion
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator


class MIM(DiscretizingSelector):
    """Mutual information maximisation: rank each feature f by I(f; C), where C is the class.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Lewis, D. D. (1992). Feature selection and feature extraction for text categorization. Workshop on
       Speech and Natural Language, 212–217.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import MIM
    >>> X, y = load_iris(return_X_y=True)
    >>> MIM(bins=5).fit(X, y).order_.tolist()
    [3, 2, 0, 1]
    """

    accepts_sparse = True

    def score_features(self, data: LabeledData) -> FloatArray:
        return self.get_entropy_cache(data).relevance


class MIFS(InformationCriterion):
    """Mutual information feature selection.

    The score of f is I(f; C) - `beta` Σ I(f; s), summed over the selected features s.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.
    beta : float, default=1.0
        Weight of the redundancy.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Battiti, R. (1994). Using mutual information for selecting features in supervised neural net
       learning. IEEE Transactions on Neural Networks 5, 537–550.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import MIFS
    >>> X, y = load_iris(return_X_y=True)
    >>> MIFS(beta=0.5).fit(X, y).order_.tolist()
    [3, 2, 1]
    """

    beta: NonNegativeFloat = 1.0

    def term(self, pair: FeaturePair) -> FloatArray:
        return pair.redundancy

    def combine(self, relevance: FloatArray, total: FloatArray, n_picked: int) -> FloatArray:
        return relevance - self.beta * total


class MIFSU(MIFS):
    """MIFS with each redundancy weighted by the relevance of the selected feature.

    The score of f is I(f; C) - `beta` Σ I(f; s) I(s; C) / H(s), summed over the selected features s.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.
    beta : float, default=1.0
        Weight of the redundancy.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    The formula was not checked against the original article.

    References
    ----------
    .. [1] Kwak, N.; Choi, C.-H. (2002). Input feature selection for classification problems. IEEE
       Transactions on Neural Networks 13, 143–159.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import MIFSU
    >>> X, y = load_iris(return_X_y=True)
    >>> MIFSU().fit(X, y).order_.tolist()
    [3, 2, 0]
    """

    def term(self, pair: FeaturePair) -> FloatArray:
        weight = pair.pick_relevance / pair.pick_entropy if pair.pick_entropy > TIE_TOLERANCE else 0.0
        return pair.redundancy * weight


class MRMR(InformationCriterion):
    """Minimum redundancy, maximum relevance.

    The score of f is I(f; C) minus the mean of I(f; s) over the selected features s.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Peng, H.; Long, F.; Ding, C. (2005). Feature selection based on mutual information: criteria of
       max-dependency, max-relevance, and min-redundancy. IEEE Transactions on Pattern Analysis and Machine
       Intelligence 27, 1226–1238.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import MRMR
    >>> X, y = load_iris(return_X_y=True)
    >>> MRMR().fit(X, y).order_.tolist()
    [3, 2, 1]
    """

    def term(self, pair: FeaturePair) -> FloatArray:
        return pair.redundancy

    def combine(self, relevance: FloatArray, total: FloatArray, n_picked: int) -> FloatArray:
        return relevance - total / n_picked


class CIFE(InformationCriterion):
    """Conditional infomax feature extraction.

    The score of f is I(f; C) - Σ [I(f; s) - I(f; s | C)], summed over the selected features s.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Lin, D.; Tang, X. (2006). Conditional infomax learning: an integrated framework for feature
       extraction and fusion. European Conference on Computer Vision, 68–82.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import CIFE
    >>> X, y = load_iris(return_X_y=True)
    >>> CIFE().fit(X, y).order_.tolist()
    [3, 1, 0]
    """

    def term(self, pair: FeaturePair) -> FloatArray:
        return pair.joint - pair.relevance - pair.pick_relevance

    def combine(self, relevance: FloatArray, total: FloatArray, n_picked: int) -> FloatArray:
        return relevance + total


class MRI(CIFE):
    """Maximum relevance and maximum independence.

    The score of f is I(f; C) + Σ [I(f; C | s) + I(s; C | f)], summed over the selected features s.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    The formula was not checked against the original article.

    References
    ----------
    .. [1] Wang, J.; Wei, J.-M.; Yang, Z.; Wang, S.-Q. (2017). Feature selection by maximizing independent
       classification information. IEEE Transactions on Knowledge and Data Engineering 29, 828–841.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import MRI
    >>> X, y = load_iris(return_X_y=True)
    >>> MRI().fit(X, y).order_.tolist()
    [3, 1, 2]
    """

    def term(self, pair: FeaturePair) -> FloatArray:
        return 2 * pair.joint - pair.relevance - pair.pick_relevance


class JMI(InformationCriterion):
    """Joint mutual information.

    The score of f is Σ I(f, s; C), summed over the selected features s.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Yang, H. H.; Moody, J. (1999). Data visualization and feature selection: new algorithms for
       nongaussian data. Advances in Neural Information Processing Systems 12.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import JMI
    >>> X, y = load_iris(return_X_y=True)
    >>> JMI(n_features_to_select=2).fit(X, y).order_.tolist()
    [3, 1]
    """

    def term(self, pair: FeaturePair) -> FloatArray:
        return pair.joint


class WRFS(InformationCriterion):
    """Weighted relevancy feature selection.

    With J = I(f, s; C), the score of f is Σ [I(f; C | s) I(f; C) / J + I(s; C | f) I(s; C) / J - I(f; s)], summed
    over the selected features s.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    Both weights are 0 where J is. The formula was not checked against the original article, and does not regenerate
    the values of Salem et al. (2020). It favours nearly constant features, which score about Σ I(s; C).

    References
    ----------
    .. [1] Zhang, P.; Gao, W.; Liu, G. (2018). Feature selection considering weighted relevancy. Applied
       Intelligence 48, 4615–4625.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import WRFS
    >>> X, y = load_iris(return_X_y=True)
    >>> WRFS().fit(X, y).order_.tolist()
    [3, 1, 0]
    """

    def term(self, pair: FeaturePair) -> FloatArray:
        return compute_weighted_relevance(pair)


def compute_weighted_relevance(pair: FeaturePair) -> FloatArray:
    """Compute the term of `WRFS` and `FWRFS` for each candidate. Both weights are 0 where I(f, s; C) is 0."""
    joint = pair.joint
    relevance = pair.relevance
    selected_relevance = pair.pick_relevance
    is_informative = abs(joint) > TIE_TOLERANCE
    denominator = np.where(is_informative, joint, 1.0)
    weighted = relevance + selected_relevance - 2 * relevance * selected_relevance / denominator
    return np.where(is_informative, weighted, 0.0) - pair.redundancy


class JMIM(DiscretizingSelector):
    """Joint mutual information maximisation.

    The score of f is the minimum of I(f, s; C) over the selected features s.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Bennasar, M.; Hicks, Y.; Setchi, R. (2015). Feature selection using joint mutual information
       maximisation. Expert Systems with Applications 42, 8520–8532.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import JMIM
    >>> X, y = load_iris(return_X_y=True)
    >>> JMIM().fit(X, y).order_.tolist()
    [3, 1, 2]
    """

    accepts_sparse = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        relevance = self.get_entropy_cache(data).relevance
        yield relevance
        if isinstance(data, SparseLabeledData):
            yield from self._iter_exact_minima(self.get_entropy_cache(data), search)
        else:
            yield from self._iter_lazy_minima(data, relevance, search)

    def _iter_exact_minima(self, entropies: EntropyCache, search: ForwardSearch) -> ScoreIterator:
        """Update every candidate at each step, since the lazy search stores each selected feature densely."""
        minima = self._get_upper_bounds(entropies.relevance).copy()
        while True:
            pair = FeaturePair(entropies, search.candidates, search.picked[-1])
            terms = pair.joint - self._get_offset(pair.pick_relevance)
            minima[search.candidates] = np.minimum(minima[search.candidates], terms)
            yield minima

    def _iter_lazy_minima(
        self, data: LabeledData, relevance: FloatArray, search: ForwardSearch
    ) -> ScoreIterator:
        tables = ContingencyTables(*self.get_binned_features(data), data.y)
        minima = LazyMinJointInformation(tables, self._get_upper_bounds(relevance), search.max_features)
        while True:
            last_feature = search.picked[-1]
            offset = self._get_offset(relevance[last_feature])
            yield minima.add_selected_feature(last_feature, offset, search.candidates)

    def _get_offset(self, selected_relevance: float) -> float:
        """Return the value to subtract from I(f, s; C), given I(s; C)."""
        return 0.0

    def _get_upper_bounds(self, relevance: FloatArray) -> FloatArray:
        """Return the initial value of each feature's minimum."""
        return np.full(len(relevance), np.inf)


class CMIM(JMIM):
    """Conditional mutual information maximisation.

    The score of f is the minimum over the selected features s of I(f; C | s), which is I(f, s; C) - I(s; C).

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.
    capped : bool, default=False
        Whether the minimum also includes I(f; C), as in praznik. A feature that is informative only together with
        another then scores low.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Fleuret, F. (2004). Fast binary feature selection with conditional mutual information. Journal of
       Machine Learning Research 5, 1531–1555.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import CMIM
    >>> X, y = load_iris(return_X_y=True)
    >>> CMIM().fit(X, y).order_.tolist()
    [3, 1, 2]
    """

    capped: bool = False

    def _get_offset(self, selected_relevance: float) -> float:
        return selected_relevance

    def _get_upper_bounds(self, relevance: FloatArray) -> FloatArray:
        return relevance if self.capped else super()._get_upper_bounds(relevance)
