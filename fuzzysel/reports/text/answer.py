"""The conclusions of a comparison in sentences. Each states only what its verdict supports."""

from collections.abc import Iterator, Sequence

from fuzzysel.core.subset_size import CURVE
from fuzzysel.reports.run_results import RunResults, SummaryScore
from fuzzysel.reports.text.notes import (
    COPIED_ROW_CODES,
    find_dataset_notes,
    format_leakage_note,
    format_significance_rule,
)
from fuzzysel.reports.text.paragraph import Paragraph
from fuzzysel.reports.text.published import describe_reproduction
from fuzzysel.reports.text.verdicts import (
    ControlComparison,
    CurvePoint,
    DatasetVerdicts,
    RankVerdicts,
    SubsetMetricVerdict,
    WilcoxonVerdict,
    compute_cross_dataset_verdicts,
    compute_dataset_verdicts,
)
from fuzzysel.reports.text.wording import (
    format_list,
    format_number,
    format_p_value,
    format_quantity,
    format_sentence,
    format_subject,
)

MAX_DESCRIBED_DATASETS = 3  # with more, the opening describes only the results over all datasets
_MAX_LISTED_SELECTORS = 12


def describe_task(run: RunResults) -> list[Paragraph]:
    """Return a paragraph that names each continuous target, or none for classification."""
    targets = []
    for dataset, dataset_record in run.record["datasets"].items():
        if target := dataset_record.get("target"):
            targets.append(f"{target['name'] or 'the target'} in {dataset}")
    if not targets:
        return []
    return [
        Paragraph(f"The task is regression: {format_subject(targets, 'is', 'are')} treated as continuous.")
    ]


def describe_dependent_rows(run: RunResults) -> list[Paragraph]:
    """Return a paragraph for each finding of duplicate or clustered rows, which reduce the effective sample size."""
    return [
        Paragraph(f"{dataset}: {run.adapt_advice(note)}")
        for dataset in run.record["datasets"]
        for note in find_dataset_notes(run, dataset, *COPIED_ROW_CODES)
    ]


def describe_comparison(run: RunResults) -> list[Paragraph]:
    """Describe any reproduction of a paper, the results on each dataset, and those over all datasets.

    Parameters
    ----------
    run : RunResults
        The results of a comparison.

    Returns
    -------
    paragraphs : list of Paragraph
        At least one paragraph.
    """
    paragraphs = []
    if run.allows_leakage:
        paragraphs.append(Paragraph(format_leakage_note(run)))
    elif sentences := describe_reproduction(run):
        paragraphs.append(Paragraph(sentences[0], sentences[1:]))
    if len(run.datasets) <= MAX_DESCRIBED_DATASETS:
        paragraphs += [describe_dataset_results(run, dataset) for dataset in run.datasets]
    paragraphs += _describe_cross_dataset_results(run)
    return paragraphs or [Paragraph("There are no scores to compare.")]


def describe_dataset_results(run: RunResults, dataset: str) -> Paragraph:
    """Describe the `DatasetVerdicts` of `dataset`: the best score, and then one comparison in each detail."""
    verdicts = compute_dataset_verdicts(run, dataset)
    if verdicts is None:
        return Paragraph(f"On {dataset}, no score is defined.")
    details = [*_describe_baseline_cautions(run, verdicts), _describe_best_size(run, verdicts.best)]
    if verdicts.versus_control:
        details += _describe_control_comparison(run, verdicts.versus_control)
    if verdicts.untested_cause:
        details.append(_describe_untested_cause(run, verdicts))
    if verdicts.versus_random:
        details.append(_describe_random_comparison(verdicts.versus_random, verdicts.n_candidates))
    if verdicts.versus_all_features:
        details.append(_describe_all_features_comparison(verdicts.versus_all_features, verdicts.n_candidates))
    if verdicts.has_searched_curves:
        details.append(_describe_sufficient_subset(verdicts.sufficient_subset))
    details += _describe_other_classifiers(verdicts)
    details += map(_describe_subset_metric, verdicts.subset_metrics)
    comparisons = filter(
        None, [verdicts.versus_control, verdicts.versus_random, verdicts.versus_all_features]
    )
    if any(comparison.better or comparison.worse or comparison.unclear for comparison in comparisons):
        details.append(f"Significance: {format_significance_rule(run)}.")
    return Paragraph(_describe_best_score(verdicts), details)


def _describe_best_score(verdicts: DatasetVerdicts) -> str:
    best = verdicts.best
    metric_name = best.metric_format.format_name_with_classifier(best.classifier)
    if verdicts.n_candidates > 1:
        selectors = [best.selector, *verdicts.tied_selectors]
        claim = f"{format_subject(selectors, 'has', 'share')} the best {metric_name}:"
    else:
        claim = f"{best.selector} has a mean {metric_name} of"
    score_text = best.metric_format.format_score(best.mean, best.ci_low, best.ci_high)
    return f"On {best.dataset}, {claim} {score_text}."


def _describe_best_size(run: RunResults, best: SummaryScore) -> str:
    dataset_record = run.record["datasets"][best.dataset]
    all_features = format_quantity(dataset_record["features"], "feature")
    if best.size == CURVE:
        max_size = max(dataset_record["curve_sizes"])
        return f"A selector's score is its mean over subsets of 1 to {max_size} of the {all_features}."
    qualifier = "" if best.n_features == best.size.count else " on average"
    return f"{best.selector} keeps {format_number(best.n_features)} of {all_features}{qualifier}."


def _describe_baseline_cautions(run: RunResults, verdicts: DatasetVerdicts) -> Iterator[str]:
    """Describe a best score that a constant prediction could reach."""
    if verdicts.may_not_beat_mean:
        yield "Caution: that is not significantly above the 0% of always predicting the target's mean."
    caution = verdicts.majority_class_caution
    if caution is None:
        return
    accuracy = caution.accuracy
    finding = (
        f"the best accuracy, {accuracy.formatted_mean}, is not significantly above the"
        f" {caution.class_proportion:.1%} of always predicting the largest class ({caution.class_name})"
    )
    if verdicts.best.metric == accuracy.metric:
        advice = run.adapt_advice("Use --metrics balanced-accuracy, which weights the classes equally.")
        yield f"Caution: {finding}. {advice}"
    else:
        yield f"Balanced accuracy is shown because {finding}."


def _format_selectors(selectors: Sequence[str]) -> str:
    return format_list(selectors, _MAX_LISTED_SELECTORS)


def _describe_control_comparison(run: RunResults, comparison: ControlComparison) -> Iterator[str]:
    control = comparison.control.selector
    if run.baseline == control:
        control = f"the baseline, {control}"
    if comparison.better:
        yield f"Significantly better than {control}: {_format_selectors(comparison.better)}."
    if comparison.unclear:
        yield f"Not significantly different from {control}: {_format_selectors(comparison.unclear)}."
    if comparison.worse:
        yield f"Significantly worse than {control}: {_format_selectors(comparison.worse)}."


def _describe_untested_cause(run: RunResults, verdicts: DatasetVerdicts) -> str:
    if verdicts.untested_cause == "mean-over-sizes":
        return run.adapt_advice(
            "To test the selectors against all features, use one size, as with --features half."
        )
    if verdicts.untested_cause == "no-p-value":
        reason = run.get_untested_reason(verdicts.best).rstrip(". ")
        return f"There is no p-value ({reason}), so the differences may be due to chance."
    return "No significance test of the selectors was run, so the differences may be due to chance."


def _describe_random_comparison(comparison: ControlComparison, n_candidates: int) -> str:
    score = f"A random subset scores {comparison.control.formatted_mean}"
    not_better = comparison.unclear + comparison.worse
    covers_all = n_candidates > 1 and not comparison.untested
    if covers_all and not comparison.better:
        return f"{score}; no selector is significantly better."
    if covers_all and len(comparison.better) > len(not_better):
        exceptions = f" except {_format_selectors(not_better)}" if not_better else ""
        return f"{score}; every selector{exceptions} is significantly better."
    clauses = [score]
    if comparison.better:
        clauses.append(f"{format_subject(comparison.better, 'is', 'are')} significantly better")
    if not_better:
        clauses.append(f"{format_subject(not_better, 'is', 'are')} not significantly better")
    return "; ".join(clauses) + "."


def _describe_all_features_comparison(comparison: ControlComparison, n_candidates: int) -> str:
    clauses = [f"Keeping all features scores {comparison.control.formatted_mean}"]
    if comparison.better:
        clauses.append(f"{format_subject(comparison.better, 'is', 'are')} significantly better")
    if comparison.worse:
        clauses.append(f"{format_subject(comparison.worse, 'is', 'are')} significantly worse")
    if len(comparison.unclear) == n_candidates > 1:
        clauses.append("no selector is significantly different")
    elif comparison.unclear:
        clauses.append(f"{format_subject(comparison.unclear, 'is', 'are')} not significantly different")
    if comparison.control.size == CURVE:
        clauses.append("that is not comparable with a mean over sizes")
    return "; ".join(clauses) + "."


def _describe_sufficient_subset(subset: CurvePoint | None) -> str:
    if subset is None:
        return "No smaller subset that was scored comes within 1 percentage point of all features."
    return (
        f"{subset.selector} comes within 1 percentage point of all features with"
        f" {format_quantity(subset.n_features, 'feature')} (optimistic: this size was chosen on the test scores)."
    )


def _describe_other_classifiers(verdicts: DatasetVerdicts) -> Iterator[str]:
    selector = verdicts.best.selector
    test_clauses = {
        "better": f", significantly better than {selector}",
        "unclear": f", but not significantly better than {selector}",
    }
    for best, verdict in verdicts.disagreeing_classifiers:
        test_clause = test_clauses.get(verdict, "")
        yield f"With {best.classifier}, {best.selector} is best instead ({best.formatted_mean}){test_clause}."
    if verdicts.agreeing_classifiers:
        yield f"{selector} also has the best score with {format_list(verdicts.agreeing_classifiers)}."


def _describe_subset_metric(verdict: SubsetMetricVerdict) -> str:
    best = verdict.candidate_scores[0]
    metric_name = best.metric_format.display_name
    if not verdict.best_selectors:
        clauses = [
            f"{score.selector} has {score.formatted_mean} with {format_quantity(score.n_features, 'feature')}"
            for score in verdict.candidate_scores
        ]
        return f"The subset sizes differ, so {metric_name} is not comparable: {format_list(clauses)}."
    subject = format_subject(verdict.best_selectors, "has", "share")
    chance = f" (random subset: {verdict.random_score.formatted_mean})" if verdict.random_score else ""
    return f"{subject} the best {metric_name}: {best.formatted_mean}{chance}."


def _describe_cross_dataset_results(run: RunResults) -> list[Paragraph]:
    """Describe the `CrossDatasetVerdicts` of `run`, in one paragraph, or none for a single dataset."""
    verdicts = compute_cross_dataset_verdicts(run)
    if verdicts is None:
        return []
    cautions = [format_sentence(f"Caution: {verdicts.caution}")] if verdicts.caution else []
    # With fewer datasets, each one's own paragraph has this caution.
    if verdicts.majority_class_datasets and len(run.datasets) > MAX_DESCRIBED_DATASETS:
        metric_name = run.get_metric_format(verdicts.metric).format_name_with_classifier(verdicts.classifier)
        cautions.append(
            f"Caution: on {format_list(verdicts.majority_class_datasets)}, the best {metric_name} is not"
            " significantly above that of always predicting the largest class."
        )
    first, *others = dict.fromkeys(
        _describe_mean_ranks(run, verdicts.classifier, ranking) for ranking in verdicts.rankings
    )
    return [Paragraph(first.headline, [*first.details, *(other.text for other in others), *cautions])]


def _describe_mean_ranks(run: RunResults, classifier: str, ranking: RankVerdicts) -> Paragraph:
    metric_name = run.get_metric_format(ranking.metric).format_name_with_classifier(classifier)
    wilcoxon_details = tuple(_describe_wilcoxon_test(ranking.wilcoxon)) if ranking.wilcoxon else ()
    if not ranking.best_selectors:
        if wilcoxon_details:
            return Paragraph(f"Over {len(run.datasets)} datasets, in {metric_name}:", wilcoxon_details)
        return Paragraph(f"The {len(run.datasets)} datasets were not ranked together: see each one's scores.")

    subject = format_subject(ranking.best_selectors, "has", "share")
    headline = (
        f"Over {format_quantity(ranking.n_datasets, 'dataset')}, {subject} the best mean rank in"
        f" {metric_name}: {ranking.best_mean_rank:.2f} among {ranking.n_selectors} selectors."
    )
    details = []
    if friedman := ranking.friedman:
        finding = "differ" if friedman.is_significant else "do not differ"
        details.append(
            f"The mean ranks {finding} significantly (Friedman's test, {format_p_value(friedman.p_value)})."
        )
    details += wilcoxon_details
    for other_classifier, best_selectors in ranking.disagreeing_classifiers:
        details.append(
            f"With {other_classifier}, {format_subject(best_selectors, 'ranks', 'rank')} best instead."
        )
    return Paragraph(headline, tuple(details))


def _describe_wilcoxon_test(verdict: WilcoxonVerdict) -> Iterator[str]:
    test_name = "Wilcoxon's signed-rank test"
    for relation, others in (("better", verdict.better_than), ("worse", verdict.worse_than)):
        if others:
            yield f"{verdict.selector} is significantly {relation} than {_format_selectors(others)} ({test_name})."
    if not verdict.better_than and not verdict.worse_than:
        yield f"{verdict.selector} is not significantly different from any other ({test_name})."
