"""The leaderboard's measurements as tables by selector, and the significance tests between selectors."""

from functools import cached_property
from math import comb

import numpy as np
import pandas as pd
from scipy import stats

from configs.leaderboard.measure import REGRESSION_STUDY, TIMING_DATASETS
from fuzzysel.stats.multiple_testing import adjust_holm

DATASET_KINDS = ["narrow", "wide", "long"]
CLASSIFIERS = ["knn", "lda", "c45"]
REGRESSORS = ["ridge", "knn", "cart"]
# The baselines are fixed in advance, because the best selector on each kind of data is known only afterwards.
BASELINE = "mrmr"
REGRESSION_BASELINE = "lasso"  # `mrmr` would bin the target
ALPHA = 0.05

PUBLISHED_FUZZY = "published fuzzy"
OWN_FUZZY = "fuzzysel's own fuzzy"
OWN_CRISP = "fuzzysel's own"
SELECTOR_FAMILIES = {
    PUBLISHED_FUZZY: (
        "fuzzy-entropy luukka ffs-rrd fwrfs l-frfs f-information fuzzy-rough-quickreduct fnce fisen fnrs frfs"
    ),
    OWN_FUZZY: "fuzzy-loo",
    "crisp rough": "rough-quickreduct nrs handi gbnrs",
    OWN_CRISP: "auto relevant least-squares",
    "reference": "all-features random",
}


def get_selector_family(selector):
    for family, members in SELECTOR_FAMILIES.items():
        if selector in members.split():
            return family
    return "mainstream"


def pivot_column(rows, studies, column):
    """Pivot `column` of the `rows` of `studies`, to a row for each study and dataset and a column for each selector."""
    return rows[rows["study"].isin(studies)].pivot(
        index=["study", "dataset"], columns="selector", values=column
    )


class ScoreBoard:
    """The scores in percent and the times of one task, as tables with a column for each selector.

    `rows` are those of measurements.csv, `studies` the task's, and `models` the columns that hold its scores.
    """

    def __init__(self, rows, studies, models, baseline):
        self.baseline = baseline
        self.scores_by_model = {name: 100 * pivot_column(rows, studies, name) for name in models}
        self.scores = sum(self.scores_by_model.values()) / len(models)
        self.gains = self.scores.sub(self.scores["random"], axis=0).groupby("study").mean().loc[studies]
        seconds = pivot_column(rows, ["time"], "seconds").droplevel("study")
        self.seconds = seconds.loc[[TIMING_DATASETS[study] for study in studies]]

        complete_scores = self.scores.dropna(axis=1)
        candidates = [name for name in complete_scores if get_selector_family(name) != "reference"]
        ranks = complete_scores[candidates].round(6).rank(axis=1, ascending=False)
        self.ranks = ranks.mean().sort_values(kind="stable")
        self.candidates = list(self.ranks.index)  # the selectors that ran on every dataset, best first
        unranked = self.scores.columns.difference(complete_scores.columns)
        self.order = [*self.candidates, *unranked, "random", "all-features"]
        self.fuzzy = self.get_candidates(PUBLISHED_FUZZY, OWN_FUZZY)
        self.published_fuzzy = self.get_candidates(PUBLISHED_FUZZY)
        self.own_fuzzy = self.get_candidates(OWN_FUZZY)

    def get_candidates(self, *families):
        """Return the ranked selectors of `families`, best first."""
        return [name for name in self.candidates if get_selector_family(name) in families]

    def compute_time_ratio(self, selector):
        """Compute the time of `selector` over the baseline's, as a geometric mean over the timed datasets."""
        return np.exp(np.log(self.seconds[selector] / self.seconds[self.baseline]).mean())

    def find_pareto_front(self, excluded=()):
        """Find the selectors that no faster selector outranks, best first, ignoring those in `excluded`."""
        time_ratios = {
            name: self.compute_time_ratio(name) for name in self.candidates if name not in excluded
        }
        front = []
        for name, time_ratio in time_ratios.items():
            if not front or time_ratio < time_ratios[front[-1]]:
                front.append(name)
        return front

    def compare_with_control(self, control, selectors, scores=None, is_post_hoc=False):
        """Test each of `selectors` against `control` with Wilcoxon's test over datasets and Holm's adjustment.

        With `is_post_hoc`, `control` was chosen after seeing the scores, so all pairs count in the adjustment.

        Returns
        -------
        tests : DataFrame
            A row for each selector, with the mean `difference` in points, the `margin` of its unadjusted t interval,
            the number of `wins`, the adjusted `p`, and a `verdict` of 1 for better, -1 for worse, or 0 for neither.
        """
        scores = self.scores if scores is None else scores
        differences = scores[selectors].sub(scores[control], axis=0).round(6)
        p_values = [
            stats.wilcoxon(column).pvalue if column.any() else 1.0 for _, column in differences.items()
        ]
        n_untested = comb(len(p_values), 2) if is_post_hoc else 0
        tests = pd.DataFrame(
            {
                "difference": differences.mean(),
                "margin": differences.sem() * stats.t.ppf(1 - ALPHA / 2, len(differences) - 1),
                "wins": (differences > 0).sum(),
                "p": adjust_holm(np.array(p_values + [1.0] * n_untested))[: len(p_values)],
            }
        )
        direction = np.sign((np.sign(differences) * differences.abs().rank()).sum())
        return tests.assign(verdict=direction.where(tests["p"] < ALPHA, 0))

    @cached_property
    def fuzzy_tests(self):
        """The fuzzy selectors' tests against the baseline. The published ones are adjusted apart from the others."""
        families = [family for family in (self.published_fuzzy, self.own_fuzzy) if family]
        return pd.concat([self.compare_with_control(self.baseline, family) for family in families])


class RegressionBoard(ScoreBoard):
    """The regression study. `binned` lists the selectors that ran on quantile bins of the target."""

    def __init__(self, rows):
        super().__init__(rows, [REGRESSION_STUDY], REGRESSORS, REGRESSION_BASELINE)
        is_binned = pivot_column(rows, [REGRESSION_STUDY], "bins_target").any()
        self.binned = list(is_binned.index[is_binned])


class Leaderboard(ScoreBoard):
    """The classification studies, with rates in percent. `regression` is None if that study is not in `rows`."""

    def __init__(self, rows):
        super().__init__(rows, DATASET_KINDS, CLASSIFIERS, BASELINE)
        self.subset_sizes = pivot_column(rows, DATASET_KINDS, "kept")
        self.stability = pivot_column(rows, DATASET_KINDS, "stability")
        self.validity = 100 * pivot_column(rows, ["probes"], "validity")
        self.machines = rows["machine"].dropna().unique()
        recovery = 100 * pivot_column(rows, ["recovery"], "recovery").droplevel("study")
        self.recovery = recovery.groupby(recovery.index.str.partition("[").get_level_values(0)).mean()
        # `shifted` is the only generator with a linear decision boundary.
        self.nonlinear_recovery = self.recovery.drop("shifted").mean()
        self.regression = RegressionBoard(rows) if (rows["study"] == REGRESSION_STUDY).any() else None
