"""Whether a selection holds on a validation cohort, and the sentences that state that."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from fuzzysel.reports.run_results import RunResults, SummaryScore, iter_rows
from fuzzysel.reports.text.paragraph import Paragraph
from fuzzysel.reports.text.wording import format_quantity
from fuzzysel.reports.units import MetricFormat

_BASELINE_PHRASES = {
    "classification": "always predicting the largest class",
    "regression": "always predicting the training mean",
}
COHORT_RULE = (
    "the 95% confidence interval of the difference, which was combined from the two intervals by Newcombe's method,"
    " excluded 0"
)


class ScoreLoss(NamedTuple):
    """How much worse a cohort scores than a cross-validation estimate, with a 95% confidence interval."""

    value: float
    ci_low: float
    ci_high: float


class CohortVerdicts(NamedTuple):
    """What a validation cohort supports.

    Attributes
    ----------
    score : row of the validation table
        In the optimized metric or, if that has no interval on the cohort, in the first metric that has one.
    estimate : SummaryScore or None
        The cross-validation estimate in the metric of `score`.
    loss : ScoreLoss or None
        None unless both `score` and `estimate` have an interval.
    baseline_metric : str or None
        The metric in which the cohort is compared with always predicting the largest class or the training mean.
    beats_baseline : bool or None
        Whether the cohort's whole interval is better than that prediction. None if there is no `baseline_metric`.
    """

    score: Any
    estimate: SummaryScore | None
    loss: ScoreLoss | None
    baseline_metric: str | None
    beats_baseline: bool | None

    @property
    def is_worse_than_estimate(self) -> bool:
        """Whether the cohort scores significantly worse than cross-validation estimated."""
        return self.loss is not None and self.loss.ci_low > 0


def compute_cohort_verdicts(run: RunResults, estimates: Mapping[str, SummaryScore]) -> CohortVerdicts | None:
    """Test the cohort's score against the cross-validation estimate, and against a constant prediction.

    Parameters
    ----------
    run : RunResults
        The results of `select`.
    estimates : mapping of str to SummaryScore
        The cross-validation scores, by metric. It is empty under `--no-validate`.

    Returns
    -------
    verdicts : CohortVerdicts or None
        None if no cohort was scored, or no feature was selected.
    """
    rows = list(iter_rows(run.results.validation))  # the optimized metric is first
    if not rows or run.results.selected.empty:
        return None
    testable_scores = {row.metric: row for row in rows if _has_interval(row)}
    score = next(iter(testable_scores.values()), rows[0])
    estimate = estimates.get(score.metric)
    loss = None
    if testable_scores and estimate and _has_interval(estimate):
        loss = _compute_loss(estimate, score)

    baselines = run.record["select"].get("test_majority", {})
    baseline_metric = find_baseline_metric(run, testable_scores, baselines)
    beats_baseline = None
    if baseline_metric:
        direction = run.get_metric_format(baseline_metric).direction
        row = testable_scores[baseline_metric]
        worst_bound = row.ci_low if direction > 0 else row.ci_high
        beats_baseline = direction * worst_bound > direction * baselines[baseline_metric]
    return CohortVerdicts(score, estimate, loss, baseline_metric, beats_baseline)


def find_baseline_metric(
    run: RunResults, metrics: Iterable[str], baselines: Mapping[str, float]
) -> str | None:
    """Find the first of `metrics` in which a comparison with the constant prediction's `baselines` is informative.

    A baseline at a bound of its metric's range is not: no model beats a specificity of 1, and the opposite constant
    prediction beats a sensitivity of 0.
    """
    for metric in metrics:
        if metric in baselines and baselines[metric] not in run.record["metrics"][metric]["range"]:
            return metric
    return None


def format_baseline(run: RunResults, metric: str, baselines: Mapping[str, float], subject_metric: str) -> str:
    """Format the constant prediction with its score in `metric`, which is named unless it is `subject_metric`."""
    metric_format = run.get_metric_format(metric)
    metric_clause = "" if metric == subject_metric else f" in {metric_format.display_name}"
    return f"{_BASELINE_PHRASES[run.task]}{metric_clause} ({metric_format.format_score(baselines[metric])})"


def _has_interval(score: Any) -> bool:
    return not (math.isnan(score.ci_low) or math.isnan(score.ci_high))


def _compute_loss(estimate: SummaryScore, score: Any) -> ScoreLoss:
    """Combine the asymmetric intervals of two independent scores into one for their difference (Newcombe's method)."""
    difference = estimate.mean - score.value
    low = difference - math.hypot(estimate.mean - estimate.ci_low, score.ci_high - score.value)
    high = difference + math.hypot(estimate.ci_high - estimate.mean, score.value - score.ci_low)
    if estimate.metric_format.direction > 0:
        return ScoreLoss(difference, low, high)
    return ScoreLoss(-difference, -high, -low)


def describe_cohort(run: RunResults, verdicts: CohortVerdicts) -> Paragraph:
    """Describe the cohort's score, and whether the list held."""
    select_record = run.record["select"]
    cohort_name = "the test file"
    if "test_rows" in select_record:
        cohort_name += f" ({format_quantity(select_record['test_rows'], 'row')})"
    result = _format_result(run, verdicts.score)
    if verdicts.is_worse_than_estimate:
        headline = f"The list did not hold on {cohort_name}: {result}."
    elif verdicts.beats_baseline is False:
        headline = f"The list is not confirmed by {cohort_name}: {result}."
    else:
        headline = f"On {cohort_name}, {result}."

    details = list(describe_cohort_tests(run, verdicts))
    if verdicts.is_worse_than_estimate:
        details.append(
            "Do not expect the cross-validation scores below on such rows. Check whether the two files differ in"
            " population, units or coding."
        )
    optimized_score = next(iter_rows(run.results.validation))
    if optimized_score.metric != verdicts.score.metric:
        details.append(f"The optimized {_format_result(run, optimized_score)}, with no interval to test.")
    if "test_coverage" in select_record:
        level = select_record["interval"]["level"]
        details.append(
            f"The {level:.0%} prediction interval covers {select_record['test_coverage']:.1%} of those rows."
        )
    return Paragraph(headline, details)


def _format_result(run: RunResults, score: Any) -> str:
    metric_format = run.get_metric_format(score.metric)
    return f"{metric_format.display_name} is {metric_format.format_score(score.value, score.ci_low, score.ci_high)}"


def describe_cohort_tests(run: RunResults, verdicts: CohortVerdicts) -> Iterator[str]:
    """Describe how the cohort's score compares with the cross-validation estimate, and with a constant prediction."""
    metric_format = run.get_metric_format(verdicts.score.metric)
    if not _has_interval(verdicts.score):
        yield "That has no confidence interval, so it was not tested against any other score."
    elif verdicts.estimate and not verdicts.loss:
        yield (
            f"The cross-validation estimate of {verdicts.estimate.formatted_mean} has no confidence interval, so the"
            " difference was not tested."
        )
    if verdicts.estimate and verdicts.loss:
        relation = "significantly" if verdicts.is_worse_than_estimate else "not significantly"
        scope = "" if run.results.summary_fixed_size.empty else " for lists of this size"
        yield (
            f"That is {relation} worse than the cross-validation estimate of {verdicts.estimate.formatted_mean}"
            f"{scope} ({_format_change(verdicts.loss, metric_format)})."
        )
    if verdicts.baseline_metric:
        relation = "significantly" if verdicts.beats_baseline else "not significantly"
        baselines = run.record["select"]["test_majority"]
        baseline = format_baseline(run, verdicts.baseline_metric, baselines, verdicts.score.metric)
        is_after_score = verdicts.loss or not verdicts.estimate
        subject = (
            "It" if is_after_score and verdicts.baseline_metric == verdicts.score.metric else "The model"
        )
        yield f"{subject} is {relation} better than {baseline}."


def _format_change(loss: ScoreLoss, metric_format: MetricFormat) -> str:
    """Format the cohort's score minus the estimate, with its interval."""
    unit = metric_format.unit
    factor = -metric_format.direction * unit.factor
    bounds = sorted([factor * loss.ci_low, factor * loss.ci_high])
    unit_name = " points" if metric_format.is_proportion else ""
    change = f"difference {unit.format_value(factor * loss.value, None)}{unit_name}"
    if metric_format.is_interval_too_wide(loss.ci_low, loss.ci_high):
        return change
    low, high = (unit.format_value(bound, None) for bound in bounds)
    return f"{change}, 95% CI {low} to {high}"
