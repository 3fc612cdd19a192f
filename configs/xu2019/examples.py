"""Examples 1 and 3 of Xu et al. (2019), under the equations as printed. No result table holds them."""

import numpy as np
import pandas as pd

from configs.verdicts import compare_values
from fuzzysel.measures.balls import SortedColumns
from fuzzysel.measures.granules import NeighbourhoodConditionalEntropy, convert_cut_to_radius
from fuzzysel.measures.relation_sums import ClassSortedRows, compute_fuzzy_decision

X = np.array(  # Table 1
    [[15.5, 2.68, 4.6, 3.22], [24, 1.84, 3.74, 2.78], [19.5, 2.58, 2.9, 2.81], [21.5, 0.65, 7.65, 1.86]]
)
Y = np.array([0, 1, 1, 2])
PUBLISHED_DECISION = np.array(
    [[0.6538, 0.3462, 0], [0, 0.8927, 0.1073], [0.2647, 0.7353, 0], [0, 0.1503, 0.8497]]
)
# By the numbers of a subset's features, which count from 1.
PUBLISHED_ENTROPIES = {
    (1, 2, 3, 4): 0.25,
    (2, 3, 4): 0.2642,
    (1, 3, 4): 0.25,
    (1, 2, 4): 0.6392,
    (1, 2, 3): 0.25,
    (3,): 0.8412,
    (1, 3): 0.75,
    (2, 3): 0.2642,
    (3, 4): 0.2642,
}
TOLERANCE = 0.0001  # one unit of the last printed digit


def compare_examples() -> pd.DataFrame:
    """Compare Example 1's fuzzy decision and Example 3's conditional entropies with ours."""
    columns = np.ascontiguousarray(((X - X.min(axis=0)) / np.ptp(X, axis=0)).T)
    radius = convert_cut_to_radius(0)
    decision = compute_fuzzy_decision(ClassSortedRows.from_columns(columns, Y), radius)
    rows = []
    for (row_index, class_index), published in np.ndenumerate(PUBLISHED_DECISION):
        quantity = f"Example 1: FD{class_index + 1}(x{row_index + 1})"
        rows.append((quantity, published, decision[row_index, class_index]))
    for subset, published in PUBLISHED_ENTROPIES.items():
        *selected, candidate = [number - 1 for number in subset]
        measure = NeighbourhoodConditionalEntropy(
            columns, SortedColumns.from_columns(columns), decision, radius
        )
        entropy = measure.compute_candidate_entropies(selected, np.arange(len(columns)))[candidate]
        feature_names = ", ".join(f"a{number}" for number in subset)
        rows.append((f"Example 3: entropy of D given {feature_names}", published, entropy))
    table = pd.DataFrame(rows, columns=["quantity", "published", "ours"])
    return compare_values(table.assign(tolerance=TOLERANCE), n_decimals=4)
