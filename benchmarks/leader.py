"""False positive rate of the tests over datasets for the best-ranked selector, when all selectors are equally good."""

import numpy as np
import pandas as pd

from benchmarks.common import ResultTable
from fuzzysel.stats.multiple_testing import HypothesisFamilies
from fuzzysel.stats.over_datasets import compare_selectors, compute_mean_ranks

ALPHA = 0.05
TESTS = {"bonferroni-dunn": "Bonferroni-Dunn", "holm": "Holm", "wilcoxon": "Wilcoxon"}


def detect_false_positives(scores):
    """Return whether each of `TESTS` rejects a hypothesis that involves the best-ranked selector."""
    families = HypothesisFamilies(dict(-compute_mean_ranks(scores)), (), None)
    rows = compare_selectors(scores, families)
    involves_control = (rows[["selector", "other"]] == families.control).any(axis=1)
    rejected = rows[(rows.p_adjusted < ALPHA) & involves_control]
    return [test in set(rejected.test) for test in TESTS]


def main():
    table = ResultTable("leader", "Datasets", "Selectors", "Runs", *TESTS.values())
    rng = np.random.default_rng(0)
    for n_datasets, n_selectors, n_runs in ((15, 7, 1000), (20, 12, 400)):
        rejections = []
        for _ in range(n_runs):
            scores = pd.DataFrame(rng.normal(size=(n_datasets, n_selectors))).add_prefix("s")
            rejections.append(detect_false_positives(scores))
        table.add_row(
            n_datasets, n_selectors, n_runs, *(f"{rate:.1%}" for rate in np.mean(rejections, axis=0))
        )
    table.write()


if __name__ == "__main__":
    main()
