"""The worked example of Salem et al. (2020), section 2.4, which no result table holds."""

import math

import numpy as np
import pandas as pd

from configs.verdicts import compare_values
from fuzzysel import make_selector
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.fuzzy import ApproximationSpace
from fuzzysel.selectors.pairwise import FeaturePair

COLUMNS = np.array([[0.2, 0.8, 0.4, 0.6, 0.2], [0.1, 0.5, 0.3, 0.4, 0.1]])  # Table 1
Y = np.array([1, 0, 1, 0, 1])
F1_RANGE = 0.6
PUBLISHED_POSITIVE_REGION = [0.33, 0.33, 0.18, 0.18, 0.33]
TOLERANCE = 0.01  # one unit of the last printed digit


def compute_f1_relation(difference, spread):
    """Compute eq. 9 for f1, from a `difference` of min-max scaled values."""
    return math.exp(-F1_RANGE * difference)


def compare_examples() -> pd.DataFrame:
    """Compare the example's entropies, positive region and dependency with ours."""
    data = LabeledData(COLUMNS, np.zeros(2, int), ClassTarget(Y, np.arange(2)))
    entropies = make_selector("fwrfs", scale=False).get_entropy_cache(data)
    positive_region = ApproximationSpace(data, relation=compute_f1_relation).positive_region()[0]
    rows = [
        ("H(f1)", 0.34, entropies.feature_entropies[0]),
        ("H(C)", 0.97, entropies.class_entropy),
        ("I(f1; C)", 0.21, entropies.relevance[0]),
        ("I(f1; f2)", 0.24, FeaturePair(entropies, np.array([1]), 0).redundancy[0]),
    ]
    for index, published in enumerate(PUBLISHED_POSITIVE_REGION):
        rows.append((f"positive region of f1 at x{index + 1}", published, positive_region[index]))
    dependency = make_selector("l-frfs", scale=False).fit(COLUMNS.T, Y).scores_[0]
    rows.append(("dependency of f1", 0.27, dependency))
    table = pd.DataFrame(rows, columns=["quantity", "published", "ours"])
    return compare_values(table.assign(tolerance=TOLERANCE), n_decimals=3)
