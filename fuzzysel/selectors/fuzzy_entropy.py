"""Ranking by the fuzzy entropy of similarities to the classes (Shen, Chen and Garibaldi 2018)."""

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.component import PositiveFloat
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.measures.similarity import EntropyName, MeanKind, compute_similarity_entropies
from fuzzysel.preprocessing.fuzzifying import fit_ideal_vectors
from fuzzysel.preprocessing.scaling import scale_min_max
from fuzzysel.selectors.base import Selector


class FuzzyEntropy(Selector):
    """Rank features by the fuzzy entropy of their similarities to the class ideal vectors, highest first.

    The ranking mostly reflects the dispersion of a feature, and barely depends on the labels.

    It depends on a feature's sign by definition, unless `p` is 1 and `ideal` is "arithmetic": eq. 4 compares the
    p-th powers of the scaled values, which magnifies differences near the maximum.

    Parameters
    ----------
    entropy : {"de-luca", "parkash", "kosko"}, default="de-luca"
        The entropy of De Luca and Termini (eq. 5), Parkash (eq. 6) or Kosko (eq. 7).
    p : float, default=2.0
        Exponent of the similarity (eq. 4).
    ideal : {"arithmetic", "geometric", "harmonic"}, default="arithmetic"
        The mean that defines a class's ideal vector (eqs. 1-3).

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    The ranker's ideal vectors are arithmetic means, as the paper's Table IV needs, although its text says
    geometric. Scaled values are clipped to [0.0001, 1], since one zero would make a geometric or harmonic mean
    zero.

    On the paper's three datasets, shuffling the labels leaves the order nearly intact (Spearman 0.97 or more), and
    an added column of uniform noise is ranked in the top three.

    References
    ----------
    .. [1] Shen, Z.; Chen, X.; Garibaldi, J. M. (2018). Performance optimization of a fuzzy entropy based
       feature selection and classification framework. IEEE International Conference on Systems, Man, and
       Cybernetics.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FuzzyEntropy
    >>> X, y = load_iris(return_X_y=True)
    >>> FuzzyEntropy(entropy="parkash").fit(X, y).order_.tolist()
    [3, 2, 0, 1]
    """

    entropy: EntropyName = "de-luca"
    p: PositiveFloat = 2.0
    ideal: MeanKind = "arithmetic"

    supported_targets = ALL_TASKS
    bins_target = True
    depends_on = frozenset({"sign"})

    def score_features(self, data: LabeledData) -> FloatArray:
        columns = data.memoize(scale_min_max)
        ideal_vectors = data.memoize(fit_ideal_vectors, self.ideal)
        return compute_similarity_entropies(columns, ideal_vectors, self.p, self.entropy)


class Luukka(FuzzyEntropy):
    """Rank features by the entropy of `FuzzyEntropy`, lowest first, as Luukka (2011) proposed.

    Equation numbers are those of Shen, Chen and Garibaldi (2018). It depends on a feature's sign by definition,
    because eq. 4 compares the p-th powers of the scaled values.

    Parameters
    ----------
    entropy : {"de-luca", "parkash", "kosko"}, default="de-luca"
        The entropy of De Luca and Termini (eq. 5), Parkash (eq. 6) or Kosko (eq. 7).
    p : float, default=2.0
        Exponent of the similarity (eq. 4).
    ideal : {"arithmetic", "geometric", "harmonic"}, default="arithmetic"
        The mean that defines a class's ideal vector (eqs. 1-3).

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Luukka, P. (2011). Feature selection using fuzzy entropy measures with similarity classifier.
       Expert Systems with Applications 38, 4600–4607.
    .. [2] Shen, Z.; Chen, X.; Garibaldi, J. M. (2018). Performance optimization of a fuzzy entropy based
       feature selection and classification framework. IEEE International Conference on Systems, Man, and
       Cybernetics.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import Luukka
    >>> X, y = load_iris(return_X_y=True)
    >>> Luukka().fit(X, y).order_.tolist()
    [1, 0, 2, 3]
    """

    minimises = True
