"""Feature selectors as scikit-learn estimators, with one module for each family of methods."""

from fuzzysel.core.component import configure_component, get_registered_class
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.pairwise import FeaturePair, InformationCriterion
from fuzzysel.selectors.search import ForwardSearch, while_gaining
from fuzzysel.selectors.wrapper import Wrapper
lazy from fuzzysel.selectors.auto import Auto
lazy from fuzzysel.selectors.embedded import Forest, Lasso
lazy from fuzzysel.selectors.f_information import FInformation
lazy from fuzzysel.selectors.fuzzy_entropy import FuzzyEntropy, Luukka
lazy from fuzzysel.selectors.fuzzy_loo import FuzzyLOO
lazy from fuzzysel.selectors.fuzzy_relation import FFSRRD, FWRFS, LFRFS
lazy from fuzzysel.selectors.gbnrs import GBNRS
lazy from fuzzysel.selectors.higher_order import CMIM3, JMI3, MIGM
lazy from fuzzysel.selectors.information import CIFE, CMIM, JMI, JMIM, MIFS, MIFSU, MIM, MRI, MRMR, WRFS
lazy from fuzzysel.selectors.least_squares import LeastSquares
lazy from fuzzysel.selectors.neighbourhood import FISEN, FNCE, FNRS
lazy from fuzzysel.selectors.quickreduct import FuzzyRoughQuickReduct, RoughQuickReduct
lazy from fuzzysel.selectors.rankings import Rankings
lazy from fuzzysel.selectors.references import AllFeatures, Random
lazy from fuzzysel.selectors.relevant import Relevant
lazy from fuzzysel.selectors.relieff import MultiSURF, ReliefF
lazy from fuzzysel.selectors.rough import FRFS, HANDI, NRS
lazy from fuzzysel.selectors.sequential import Sequential
lazy from fuzzysel.selectors.uncertainty import CFS, FCBF
lazy from fuzzysel.selectors.univariate import (
    ChiSquare,
    Correlation,
    FTest,
    GainRatio,
    InformationGain,
    SymmetricalUncertainty,
)

__all__ = [
    "CFS",
    "CIFE",
    "CMIM",
    "CMIM3",
    "FCBF",
    "FFSRRD",
    "FISEN",
    "FNCE",
    "FNRS",
    "FRFS",
    "FWRFS",
    "GBNRS",
    "HANDI",
    "JMI",
    "JMI3",
    "JMIM",
    "LFRFS",
    "MIFS",
    "MIFSU",
    "MIGM",
    "MIM",
    "MRI",
    "MRMR",
    "NRS",
    "WRFS",
    "AllFeatures",
    "Auto",
    "ChiSquare",
    "Correlation",
    "FInformation",
    "FTest",
    "FeaturePair",
    "Forest",
    "ForwardSearch",
    "FuzzyEntropy",
    "FuzzyLOO",
    "FuzzyRoughQuickReduct",
    "GainRatio",
    "InformationCriterion",
    "InformationGain",
    "Lasso",
    "LeastSquares",
    "Luukka",
    "MultiSURF",
    "Random",
    "Rankings",
    "Relevant",
    "ReliefF",
    "RoughQuickReduct",
    "Selector",
    "Sequential",
    "SymmetricalUncertainty",
    "Wrapper",
    "make_selector",
    "while_gaining",
]


def make_selector(name: str, /, **settings: object) -> Selector:
    """Create a selector from its registered name.

    Parameters
    ----------
    name : str
        A name that ``fuzzysel list selectors`` prints.
    **settings
        Parameters of the selector's class.

    Returns
    -------
    selector : Selector
        The unfitted selector.

    Raises
    ------
    InputError
        If `name` or a parameter is unknown, or a value is invalid.

    Examples
    --------
    >>> from fuzzysel import make_selector
    >>> make_selector("jmi", bins=5)
    JMI(bins=5)
    """
    return configure_component(get_registered_class(Selector, name), settings)
