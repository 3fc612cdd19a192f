"""Regressors: ordinary scikit-learn estimators that can also score every prefix of a ranking."""

from fuzzysel.core.component import configure_component, get_registered_class
from fuzzysel.regressors.base import IncrementalRegressor, Regressor
lazy from fuzzysel.regressors.knn import KNNRegressor
lazy from fuzzysel.regressors.ridge import RidgeRegressor
lazy from fuzzysel.regressors.sklearn_models import (
    BoostingRegressor,
    CARTRegressor,
    ForestRegressor,
    SVMRegressor,
)
lazy from fuzzysel.regressors.tuned import AutoRegressor

__all__ = [
    "AutoRegressor",
    "BoostingRegressor",
    "CARTRegressor",
    "ForestRegressor",
    "IncrementalRegressor",
    "KNNRegressor",
    "Regressor",
    "RidgeRegressor",
    "SVMRegressor",
    "make_regressor",
]


def make_regressor(name: str, /, **settings: object) -> Regressor:
    """Create a registered regressor by name.

    Parameters
    ----------
    name : str
        A name that `fuzzysel list regressors` shows.
    **settings
        Parameters of that regressor.

    Returns
    -------
    regressor : Regressor
        An unfitted scikit-learn estimator.

    Examples
    --------
    >>> make_regressor("knn", k=3).k
    3
    """
    return configure_component(get_registered_class(Regressor, name), settings)
