"""The test for informative missing values in `RobustPreprocessor`."""

from dataclasses import replace

import numpy as np

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.preprocessing.robust import RobustPreprocessor

ROWS_PER_GROUP = 20


def make_grouped_data(n_groups_per_class, missing_group_counts):
    """Return one column that is missing in all rows of the first `missing_group_counts[c]` groups of class c."""
    groups = np.repeat(np.arange(2 * n_groups_per_class), ROWS_PER_GROUP)
    y, index_in_class = np.divmod(groups, n_groups_per_class)
    column = np.random.default_rng(0).random(len(groups))
    column[index_in_class < np.array(missing_group_counts)[y]] = np.nan
    return LabeledData(column[None], np.zeros(1, np.intp), ClassTarget(y, np.arange(2)), groups)


def test_missingness_test_counts_each_group_once():
    # 3 of 10 groups against 6 of 10 gives G = 1.85 and p = 0.17. As independent rows, G = 37 and p = 1e-9.
    data = make_grouped_data(n_groups_per_class=10, missing_group_counts=[3, 6])
    assert RobustPreprocessor.fit(data).fillers == {}
    assert list(RobustPreprocessor.fit(replace(data, groups=None)).fillers) == [0]


def test_missingness_is_informative_with_enough_groups():
    # The same rates in 200 groups give G = 18.5 and p = 2e-5.
    data = make_grouped_data(n_groups_per_class=100, missing_group_counts=[30, 60])
    assert list(RobustPreprocessor.fit(data).fillers) == [0]
