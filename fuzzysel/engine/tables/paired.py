"""The paired tests of one dataset's selectors, under one classifier and metric."""

from collections.abc import Iterator, Mapping

import numpy as np

from fuzzysel.core.results import find_primary_test
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.metrics.scoring import compute_finite_mean
from fuzzysel.stats.multiple_testing import HypothesisFamilies
from fuzzysel.stats.significance import PairedTest, PairedTestRow, SelectorScores


def iter_paired_test_rows(plan: DatasetPlan, scores: Mapping[str, SelectorScores]) -> Iterator[PairedTestRow]:
    """Yield the rows of tests.csv, from the `scores` of each selector label."""
    families = _build_families(plan, scores)
    selector_runs = {selector_run.label: selector_run for selector_run in plan.selector_runs}
    for spec in plan.experiment.tests:
        test = spec.build_component(PairedTest)
        compares_models = test.component.to_record()["compares"] == "models"
        for row in _iter_test_rows(test.component, families, scores, plan.experiment.significance_level):
            selector_run = selector_runs[str(row["selector"])]
            size = selector_run.size.value
            if compares_models and selector_run.n_requested:
                size = selector_run.n_requested  # under `curve`, such a test uses only the largest size
            yield row | {"test": test.label, "size": size}


def compare_with_control(plan: DatasetPlan, scores: Mapping[str, SelectorScores]) -> dict[str, PairedTestRow]:
    """Compare each selector with the baseline, or else with the best selector, by the primary test.

    Returns
    -------
    comparisons : dict of str to PairedTestRow
        `other`, `difference` and `p_adjusted` by selector label. They are empty or NaN where no test was made.
    """
    comparisons = {label: PairedTestRow(other="", difference=np.nan, p_adjusted=np.nan) for label in scores}
    tests = {spec.display_label: spec.build_component(PairedTest).component for spec in plan.experiment.tests}
    primary_label = find_primary_test({label: test.to_record() for label, test in tests.items()})
    if not primary_label:
        return comparisons

    families = _build_families(plan, scores)
    control = plan.experiment.baseline or families.control
    for row in _iter_test_rows(tests[primary_label], families, scores, plan.experiment.significance_level):
        difference = float(row.get("difference", np.nan))
        if row["other"] == control:
            label = row["selector"]
        elif row["selector"] == control:
            label = row["other"]
            difference = -difference
        else:
            continue
        comparisons[str(label)].update(other=control, difference=difference, p_adjusted=row["p_adjusted"])
    return comparisons


def _build_families(plan: DatasetPlan, scores: Mapping[str, SelectorScores]) -> HypothesisFamilies:
    signed_means = {}
    for label, selector_scores in scores.items():
        scorer = selector_scores.scorer
        mean = float(compute_finite_mean(selector_scores.split_scores))
        signed_means[label] = scorer.metric.sign * mean / scorer.scale
    references = [selector_run.label for selector_run in plan.selector_runs if selector_run.reference_kind]
    return HypothesisFamilies(signed_means, references, plan.experiment.baseline)


def _iter_test_rows(
    test: PairedTest,
    families: HypothesisFamilies,
    scores: Mapping[str, SelectorScores],
    significance_level: float,
) -> Iterator[PairedTestRow]:
    """Run `test` on each pair in `families`. A positive `difference` means that the first selector is better."""
    pairs = [(scores[label], scores[other_label]) for label, other_label in families.pairs]
    if not pairs:
        return
    design = pairs[0][0].design
    rows = list(test.compare(pairs, design, significance_level))
    if not rows:
        return
    adjusted_p_values = families.adjust_p_values(np.array([row.get("p_value", np.nan) for row in rows]))
    for (label, other_label), row, p_adjusted in zip(families.pairs, rows, adjusted_p_values, strict=True):
        if "difference" in row:
            row["difference"] *= scores[label].scorer.metric.sign
        yield row | {"selector": label, "other": other_label, "p_adjusted": p_adjusted}
