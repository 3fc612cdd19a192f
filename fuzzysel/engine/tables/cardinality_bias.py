"""Cautions on selected categorical features whose apparent relevance comes from their number of categories."""

from collections.abc import Mapping

import numpy as np

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.notes import Note
from fuzzysel.core.ranking import Ranking
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.measures.information import compute_entropy

_MIN_CATEGORIES = 11
# The bias of a feature's mutual information matters if it reaches both these fractions.
_MIN_BIAS_TO_CLASS_ENTROPY = 0.02
_MIN_BIAS_TO_INFORMATION = 0.5


def build_cardinality_cautions(plan: DatasetPlan, rankings: Mapping[SelectorRun, Ranking]) -> list[Note]:
    """Build a caution for each selected feature whose mutual information with the strata is mostly bias.

    Parameters
    ----------
    plan : DatasetPlan
    rankings : mapping of SelectorRun to Ranking
        Each selector's ranking of all rows.

    Returns
    -------
    cautions : list of Note
        In column order.
    """
    data = plan.labeled_data
    cautions = []
    for feature in np.flatnonzero(data.levels).tolist():
        categories, codes = np.unique(data.columns[feature], return_inverse=True)
        if len(categories) < _MIN_CATEGORIES:
            continue
        selectors = [
            selector_run.label
            for selector_run, ranking in rankings.items()
            if _ranks_categories(selector_run, len(categories))
            and feature in ranking.order[: ranking.n_selected]
            and feature not in selector_run.forced_features
        ]
        if selectors and _is_information_mostly_bias(codes, data.target.get_strata()):
            column = plan.data.feature_names[feature]
            cautions.append(
                Note("cardinality_bias", column=column, n_categories=len(categories), selectors=selectors)
            )
    return cautions


def _ranks_categories(selector_run: SelectorRun, n_categories: int) -> bool:
    """Return whether `selector_run` is not a reference, and receives a feature of `n_categories` as categorical."""
    preprocessing = selector_run.preprocessing
    max_categories = preprocessing.selectors.max_categories or n_categories
    is_categorical = preprocessing.nominal == "categories" and n_categories <= max_categories
    return is_categorical and not selector_run.reference_kind


def _is_information_mostly_bias(codes: IntArray, y: IntArray) -> bool:
    """Compare the mutual information of `codes` and `y` with Miller and Madow's estimate of its bias."""
    n_classes = y.max() + 1
    class_entropy = compute_entropy(y)
    information = compute_entropy(codes) + class_entropy - compute_entropy(codes * n_classes + y)
    bias = codes.max() * (n_classes - 1) / (2 * len(y) * np.log(2))  # in bits
    min_bias = max(_MIN_BIAS_TO_CLASS_ENTROPY * class_entropy, _MIN_BIAS_TO_INFORMATION * information)
    return bool(bias >= min_bias)
