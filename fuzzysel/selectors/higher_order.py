"""Information criteria that condition on two or more selected features."""

from typing import ClassVar, Literal

import numpy as np

from fuzzysel.core.arrays import TIE_TOLERANCE, CodeArray, FloatArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.sparse_data import take_dense_column
from fuzzysel.measures.information import combine_codes, compute_entropy
from fuzzysel.measures.shrinkage import compute_shrinkage_mutual_information
from fuzzysel.measures.sparse_information import make_contingency_tables
from fuzzysel.selectors.pairwise import DiscretizingSelector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator


class JMI3(DiscretizingSelector):
    """Select features by third-order joint mutual information, estimated with shrinkage.

    The score of f is the sum of I(f, s, t; C) over pairs of selected features s and t. The second feature is
    selected by the criterion of `JMI`.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.
    shrinkage : {"corrected", "paper"}, default="corrected"
        "paper" is the estimator with the extra term that is needed to reproduce the tables of Salem et al. (2020).

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    Each frequency table is shrunk towards independence by Sechidis's estimator. Its public code later dropped the
    term that ``shrinkage="paper"`` restores.

    References
    ----------
    .. [1] Sechidis, K.; Azzimonti, L.; Pocock, A.; Corani, G.; Weatherall, J.; Brown, G. (2019). Efficient
       feature selection using shrinkage estimators. Machine Learning 108, 1261–1286.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import JMI3
    >>> X, y = load_iris(return_X_y=True)
    >>> JMI3().fit(X, y).order_.tolist()
    [3, 2, 0]
    """

    shrinkage: Literal["corrected", "paper"] = "corrected"

    accepts_sparse = True
    conditional: ClassVar[bool] = False

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        codes, n_categories = self.get_binned_features(data)
        is_corrected = self.shrinkage == "corrected"

        def compute_information(selected_codes: CodeArray) -> FloatArray:
            information = compute_shrinkage_mutual_information(
                codes, n_categories, search.candidates, selected_codes, data.y, self.conditional, is_corrected
            )
            return search.spread_out(information)

        yield compute_information(np.zeros(data.n_rows, np.uint32))
        yield compute_information(take_dense_column(codes, search.picked[0]))
        accumulate = np.minimum if self.conditional else np.add
        scores = np.full(data.n_features, np.inf if self.conditional else 0.0)
        while True:
            *earlier_features, last_feature = search.picked
            last_codes = take_dense_column(codes, last_feature)
            for feature in earlier_features:
                pair_codes = combine_codes(take_dense_column(codes, feature), last_codes)
                scores = accumulate(scores, compute_information(pair_codes))
            yield scores


class CMIM3(JMI3):
    """Select features by third-order conditional mutual information, estimated with shrinkage.

    The score of f is the minimum of I(f; C | s, t) over pairs of selected features s and t. The second feature is
    selected by the criterion of `CMIM`.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.
    shrinkage : {"corrected", "paper"}, default="corrected"
        "paper" is the estimator with the extra term that is needed to reproduce the tables of Salem et al. (2020).

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Sechidis, K.; Azzimonti, L.; Pocock, A.; Corani, G.; Weatherall, J.; Brown, G. (2019). Efficient
       feature selection using shrinkage estimators. Machine Learning 108, 1261–1286.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import CMIM3
    >>> X, y = load_iris(return_X_y=True)
    >>> CMIM3().fit(X, y).order_.tolist()
    [3, 2, 1]
    """

    conditional = True


class MIGM(DiscretizingSelector):
    """Select features by mutual information gain maximisation.

    The score of f is I(f; C | B), where B is the joint variable of the selected features. B is reset to empty
    whenever no feature has a positive score, which is fuzzysel's choice.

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
    Without the reset, the ranking would decay into column order. The formula was checked only against the article's
    abstract, and does not regenerate the values of Salem et al. (2020).

    References
    ----------
    .. [1] Wang, X.; Guo, B.; Shen, Y.; Zhou, C.; Duan, X. (2019). Input feature selection method based on
       feature set equivalence and mutual information gain maximization. IEEE Access 7, 151525–151538.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import MIGM
    >>> X, y = load_iris(return_X_y=True)
    >>> MIGM().fit(X, y).order_.tolist()
    [3, 1, 0]
    """

    accepts_sparse = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        codes, n_categories = self.get_binned_features(data)
        tables = make_contingency_tables(codes, n_categories, data.y)
        while True:
            yield self.get_entropy_cache(data).relevance
            joint_codes = take_dense_column(codes, search.picked[-1])
            while True:
                entropy_with_class = compute_entropy(combine_codes(joint_codes, tables.y))
                conditional_entropy = entropy_with_class - compute_entropy(joint_codes)  # H(C | B)
                if conditional_entropy <= TIE_TOLERANCE:
                    break
                n_joint_codes = int(joint_codes.max()) + 1
                entropies = tables.compute_joint_entropies(search.candidates, joint_codes, n_joint_codes)
                without_class, with_class = entropies.T  # H(f, B) and H(f, B, C)
                gains = conditional_entropy - (with_class - without_class)
                if gains.max() <= TIE_TOLERANCE:
                    break
                yield search.spread_out(gains)
                joint_codes = combine_codes(joint_codes, take_dense_column(codes, search.picked[-1]))
