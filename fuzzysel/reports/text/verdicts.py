"""The verdicts of a comparison, as records. `fuzzysel.reports.text.answer` states them in sentences.

A *candidate* is a selector that is not a reference, and a *control* is a score that others are tested against.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from fuzzysel.core.results import ReferenceKind
from fuzzysel.core.subset_size import AUTO, OWN
from fuzzysel.metrics.intervals import compute_wilson_interval
from fuzzysel.reports.run_results import RunResults, SummaryScore, Verdict, iter_rows

# Means that differ by no more than this rounding error are tied.
_TIE_TOLERANCE = 1e-12
# A subset suffices if its score is within one percentage point of all the features'.
_SUFFICIENT_SUBSET_TOLERANCE = 0.01
# Mean subset sizes count as different if they are over half a feature apart.
_SIZE_TOLERANCE = 0.5

UntestedCause = Literal["mean-over-sizes", "no-p-value", "no-test"]


class ControlComparison(NamedTuple):
    """The candidates' labels, grouped by their verdict against `control`. Each group is best first."""

    control: SummaryScore
    better: list[str]
    worse: list[str]
    unclear: list[str]
    untested: list[str]


class MajorityClassCaution(NamedTuple):
    """An accuracy that is not shown to exceed that of always predicting the majority class."""

    accuracy: SummaryScore  # of the best candidate
    class_name: str
    class_proportion: float


class CurvePoint(NamedTuple):
    """A selector at one subset size."""

    selector: str
    n_features: float


class ClassifierVerdict(NamedTuple):
    """The best score with another classifier, and its verdict against the first classifier's best selector."""

    best: SummaryScore
    verdict: Verdict


class SubsetMetricVerdict(NamedTuple):
    """The result of a proportion that describes the subset itself, such as recovery or validity."""

    candidate_scores: list[SummaryScore]  # best first
    best_selectors: list[str]  # empty if the subset sizes differ, which makes the scores incomparable
    random_score: SummaryScore | None


class DatasetVerdicts(NamedTuple):
    """What the tests support on one dataset.

    Attributes
    ----------
    best : SummaryScore
        The best candidate's score. Its condition is the dataset's first, but with balanced accuracy if there
        is a `majority_class_caution` and the run has that metric.
    n_candidates : int
        Number of candidates with a defined score. If the run has only references, they are the candidates.
    tied_selectors : list of str
        The other candidates with the same mean as `best`.
    majority_class_caution : MajorityClassCaution or None
        Set if the first metric is an accuracy that always predicting the majority class could reach.
    may_not_beat_mean : bool
        Whether the metric is R², and `best` or its interval reaches the 0 of always predicting the target's mean.
    versus_control : ControlComparison or None
        The candidates against the baseline, or else against `best`. None if no pair was tested, or if the
        baseline is a reference, which has its own comparison.
    untested_cause : {"mean-over-sizes", "no-p-value", "no-test"} or None
        Why no score was tested against the control, if there were scores to compare.
    versus_random, versus_all_features : ControlComparison or None
        The candidates against each reference that the run has.
    has_searched_curves : bool
        Whether the curves were searched for a `sufficient_subset`.
    sufficient_subset : CurvePoint or None
        The smallest subset on the curves that scores within a point of all the features.
    agreeing_classifiers : list of str
        The other classifiers with which the selector of `best` is also best.
    disagreeing_classifiers : list of ClassifierVerdict
        One for each other classifier with which it is not.
    subset_metrics : list of SubsetMetricVerdict
        Which candidates select the most informative features, or the fewest probes.
    """

    best: SummaryScore
    n_candidates: int
    tied_selectors: list[str]
    majority_class_caution: MajorityClassCaution | None
    may_not_beat_mean: bool
    versus_control: ControlComparison | None
    untested_cause: UntestedCause | None
    versus_random: ControlComparison | None
    versus_all_features: ControlComparison | None
    has_searched_curves: bool
    sufficient_subset: CurvePoint | None
    agreeing_classifiers: list[str]
    disagreeing_classifiers: list[ClassifierVerdict]
    subset_metrics: list[SubsetMetricVerdict]


class FriedmanVerdict(NamedTuple):
    """Whether the selectors' mean ranks differ at all."""

    p_value: float
    is_significant: bool


class WilcoxonVerdict(NamedTuple):
    """The selectors that differ significantly from `selector` over the datasets."""

    selector: str
    better_than: list[str]
    worse_than: list[str]


class RankVerdicts(NamedTuple):
    """The mean ranks in one metric, and the tests over datasets. The defaults mean that nothing was ranked."""

    metric: str
    has_tests: bool
    wilcoxon: WilcoxonVerdict | None  # None if no pair has a valid test
    best_selectors: Sequence[str] = ()
    best_mean_rank: float = math.nan
    n_selectors: int = 0
    n_datasets: int = 0
    friedman: FriedmanVerdict | None = None  # None if there is no valid test
    # (classifier, its best selectors), for each classifier with which none of `best_selectors` is best.
    disagreeing_classifiers: Sequence[tuple[str, list[str]]] = ()


class CrossDatasetVerdicts(NamedTuple):
    """What the tests support over all datasets, for the first classifier and metric.

    Attributes
    ----------
    classifier, metric : str
        Labels of the first classifier and metric.
    majority_class_datasets : list of str
        The datasets that have a `MajorityClassCaution`.
    rankings : list of RankVerdicts
        One for `metric`. If the run has balanced accuracy, that precedes it where some datasets are in
        `majority_class_datasets`, and replaces it where all are.
    caution : str
        The first note of a test over datasets, or "".
    """

    classifier: str
    metric: str
    majority_class_datasets: list[str]
    rankings: list[RankVerdicts]
    caution: str


def compute_dataset_verdicts(run: RunResults, dataset: str) -> DatasetVerdicts | None:
    """Decide which selector is best on a dataset, and how the others and the references compare with it.

    Parameters
    ----------
    run : RunResults
        The results of a comparison.
    dataset : str
        Name of the dataset.

    Returns
    -------
    verdicts : DatasetVerdicts or None
        None if the dataset has no defined score.
    """
    scores = run.get_ranked_scores(dataset)
    if not scores:
        return None
    caution = _find_majority_class_caution(run, dataset)
    if caution:
        balanced_condition = (dataset, caution.accuracy.classifier, _find_balanced_accuracy_label(run))
        scores = run.ranked_scores.get(balanced_condition, scores)
    candidates = _exclude_references(run, scores) or scores
    best = candidates[0]

    control = run.find_control_score(best) or best
    is_tested = any(run.compute_verdict(score, control) != "untested" for score in scores)
    versus_control = None
    if is_tested and control in candidates:
        versus_control = _compare_with_control(run, candidates, control)

    reference_scores = [score for score in scores if score not in candidates]
    random_score = _find_reference_score(run, reference_scores, "chance")
    all_features_score = _find_reference_score(run, reference_scores, "everything")
    has_searched_curves = False
    sufficient_subset = None
    if all_features_score and best.metric_format.is_proportion and not run.results.curves.empty:
        has_searched_curves = True
        sufficient_subset = _find_sufficient_subset(run, candidates, all_features_score)

    has_several_candidates = len(candidates) > 1
    agreeing, disagreeing = _compare_classifiers(run, best) if has_several_candidates else ([], [])
    return DatasetVerdicts(
        best=best,
        n_candidates=len(candidates),
        tied_selectors=[score.selector for score in candidates[1:] if _is_tied(run, score, best)],
        majority_class_caution=caution,
        may_not_beat_mean=_may_not_beat_mean(run, best),
        versus_control=versus_control,
        untested_cause=None if is_tested else _find_untested_cause(run, scores, best, control),
        versus_random=_compare_with_control(run, candidates, random_score),
        versus_all_features=_compare_with_control(run, candidates, all_features_score),
        has_searched_curves=has_searched_curves,
        sufficient_subset=sufficient_subset,
        agreeing_classifiers=agreeing,
        disagreeing_classifiers=disagreeing,
        subset_metrics=_compute_subset_metric_verdicts(run, best) if has_several_candidates else [],
    )


def _exclude_references(run: RunResults, scores: Sequence[SummaryScore]) -> list[SummaryScore]:
    return [score for score in scores if score.selector not in run.references]


def _find_reference_score(
    run: RunResults, scores: Sequence[SummaryScore], kind: ReferenceKind
) -> SummaryScore | None:
    return next((score for score in scores if run.references.get(score.selector) == kind), None)


def _is_tied(run: RunResults, score: SummaryScore, other: SummaryScore) -> bool:
    return math.isclose(run.normalize_mean(score), run.normalize_mean(other), abs_tol=_TIE_TOLERANCE)


def _find_balanced_accuracy_label(run: RunResults) -> str:
    """Find the label of balanced accuracy, or "" if the run does not have that metric."""
    metrics = run.record["metrics"]
    return next((label for label, metric in metrics.items() if metric["name"] == "balanced-accuracy"), "")


def _find_majority_class_caution(run: RunResults, dataset: str) -> MajorityClassCaution | None:
    """Return a caution if the first metric is accuracy, and the best one's interval reaches the majority class."""
    scores = run.get_ranked_scores(dataset)
    if not scores:
        return None
    best = (_exclude_references(run, scores) or scores)[0]
    if run.record["metrics"][best.metric]["name"] != "accuracy":
        return None
    dataset_record = run.record["datasets"][dataset]
    lower_bound = best.ci_low
    if math.isnan(lower_bound):  # use the sampling error of the test rows alone
        n_independent = dataset_record["groups"] or dataset_record["rows"]
        lower_bound, _ = compute_wilson_interval(best.mean, n_independent)
    class_counts = dataset_record["classes"]
    class_name = max(class_counts, key=class_counts.__getitem__)
    class_proportion = class_counts[class_name] / sum(class_counts.values())
    if lower_bound <= class_proportion:
        return MajorityClassCaution(best, class_name, class_proportion)
    return None


def _may_not_beat_mean(run: RunResults, best: SummaryScore) -> bool:
    is_r2 = run.task == "regression" and run.record["metrics"][best.metric]["name"] == "r2"
    return is_r2 and (best.mean <= 0 or best.ci_low <= 0)


def _compare_with_control(
    run: RunResults, candidates: Sequence[SummaryScore], control: SummaryScore | None
) -> ControlComparison | None:
    if control is None:
        return None
    groups: dict[Verdict, list[str]] = defaultdict(list)
    for score in candidates:
        if score is not control:
            groups[run.compute_verdict(score, control)].append(score.selector)
    return ControlComparison(
        control,
        better=groups["better"],
        worse=groups["worse"],
        unclear=groups["unclear"],
        untested=groups["untested"],
    )


def _find_untested_cause(
    run: RunResults, scores: Sequence[SummaryScore], best: SummaryScore, control: SummaryScore
) -> UntestedCause | None:
    """Find why none of `scores` was tested against `control`. Return None if there was nothing to test."""
    if len(scores) > 1 and not run.is_comparable(best.size, control.selector):
        return "mean-over-sizes"
    n_comparable = sum(run.is_comparable(best.size, score.selector) for score in scores)
    if n_comparable <= 1:
        return None
    return "no-p-value" if run.get_untested_reason(best) else "no-test"


def _find_sufficient_subset(
    run: RunResults, candidates: Sequence[SummaryScore], all_features_score: SummaryScore
) -> CurvePoint | None:
    """Find the smallest subset on the curves that scores near `all_features_score`. The best mean breaks ties."""
    curves = run.results.curves
    direction = all_features_score.metric_format.direction
    conditions = curves[["dataset", "classifier", "metric"]]
    sufficient_rows = curves[
        (conditions == list(all_features_score.condition)).all(axis=1)
        & curves["selector"].isin([score.selector for score in candidates])
        & (direction * curves["mean"] >= direction * all_features_score.mean - _SUFFICIENT_SUBSET_TOLERANCE)
        & (curves["n_features"] < all_features_score.n_features)
    ]
    if sufficient_rows.empty:
        return None
    smallest = min(iter_rows(sufficient_rows), key=lambda row: (row.n_features, -direction * row.mean))
    return CurvePoint(smallest.selector, smallest.n_features)


def _compare_classifiers(run: RunResults, best: SummaryScore) -> tuple[list[str], list[ClassifierVerdict]]:
    """Partition the other classifiers by whether the selector of `best` is best with them too."""
    agreeing = []
    disagreeing = []
    for (dataset, classifier, metric), scores in run.ranked_scores.items():
        if (dataset, metric) != (best.dataset, best.metric) or classifier == best.classifier:
            continue
        candidates = {score.selector: score for score in _exclude_references(run, scores)}
        same_selector_score = candidates.get(best.selector)
        if same_selector_score is None:
            continue
        classifier_best = next(iter(candidates.values()))
        if _is_tied(run, classifier_best, same_selector_score):
            agreeing.append(classifier)
        else:
            verdict = run.compute_verdict(classifier_best, same_selector_score)
            disagreeing.append(ClassifierVerdict(classifier_best, verdict))
    return agreeing, disagreeing


def _compute_subset_metric_verdicts(run: RunResults, best: SummaryScore) -> list[SubsetMetricVerdict]:
    """Compute a verdict for each subset proportion on the dataset of `best`, other than its own metric."""
    verdicts = []
    for (dataset, classifier, metric), scores in run.ranked_scores.items():
        if dataset != best.dataset or classifier or metric == best.metric:
            continue
        candidates = _exclude_references(run, scores)
        if not candidates or not candidates[0].metric_format.is_proportion:
            continue
        best_selectors = []
        if not _has_unequal_sizes(candidates):
            best_mean = candidates[0].mean
            best_selectors = [score.selector for score in candidates if math.isclose(score.mean, best_mean)]
        random_score = _find_reference_score(run, scores, "chance")
        verdicts.append(SubsetMetricVerdict(candidates, best_selectors, random_score))
    return verdicts


def _has_unequal_sizes(candidates: Sequence[SummaryScore]) -> bool:
    """Return whether the first of `candidates` is shorter than another, or they have no common fixed size."""
    best = candidates[0]
    max_n_features = max(score.n_features for score in candidates)
    is_shorter = best.n_features < max_n_features - _SIZE_TOLERANCE
    requested_sizes = {score.size for score in candidates}
    return is_shorter or len(requested_sizes) > 1 or best.size in (OWN, AUTO)


def compute_cross_dataset_verdicts(run: RunResults) -> CrossDatasetVerdicts | None:
    """Decide which selectors have the best mean rank, and what Friedman's and Wilcoxon's tests support.

    Parameters
    ----------
    run : RunResults
        The results of a comparison.

    Returns
    -------
    verdicts : CrossDatasetVerdicts or None
        None if fewer than two datasets have scores.
    """
    if len(run.datasets) < 2:
        return None
    classifier, metric = run.primary_classifier_metric_pairs[0]
    majority_class_datasets = [name for name in run.datasets if _find_majority_class_caution(run, name)]
    balanced_accuracy = _find_balanced_accuracy_label(run)
    if not majority_class_datasets or not balanced_accuracy:
        ranked_metrics = [metric]
    elif len(majority_class_datasets) < len(run.datasets):
        ranked_metrics = [balanced_accuracy, metric]
    else:
        ranked_metrics = [balanced_accuracy]
    rankings = [_compute_rank_verdicts(run, classifier, label) for label in ranked_metrics]
    notes = run.get_cross_dataset_tests(classifier, metric)["note"]
    caution = next(filter(None, notes), "")
    return CrossDatasetVerdicts(classifier, metric, majority_class_datasets, rankings, caution)


def _compute_rank_verdicts(run: RunResults, classifier: str, metric: str) -> RankVerdicts:
    ranks = list(iter_rows(run.get_mean_ranks(classifier, metric)))
    tests = list(iter_rows(run.get_cross_dataset_tests(classifier, metric)))
    if not ranks:
        # A single candidate is not ranked, but may have been tested against the references.
        wilcoxon = (
            _compute_wilcoxon_verdict(tests, tests[0].selector, run.significance_level) if tests else None
        )
        return RankVerdicts(metric, has_tests=bool(tests), wilcoxon=wilcoxon)

    best = ranks[0]
    best_selectors = [row.selector for row in ranks if math.isclose(row.mean_rank, best.mean_rank)]
    is_baseline_tested = any(run.baseline in (test.selector, test.other) for test in tests)
    control = run.baseline if run.baseline and is_baseline_tested else best.selector
    return RankVerdicts(
        metric,
        has_tests=bool(tests),
        wilcoxon=_compute_wilcoxon_verdict(tests, control, run.significance_level),
        best_selectors=best_selectors,
        best_mean_rank=best.mean_rank,
        n_selectors=len(ranks),
        n_datasets=best.datasets,
        friedman=_compute_friedman_verdict(tests, run.significance_level),
        disagreeing_classifiers=_find_disagreeing_classifiers(run, metric, best_selectors),
    )


def _compute_friedman_verdict(tests: Sequence[Any], significance_level: float) -> FriedmanVerdict | None:
    for test in tests:
        if test.test == "friedman" and not test.note and not math.isnan(test.p_value):
            return FriedmanVerdict(test.p_value, is_significant=test.p_value < significance_level)
    return None


def _compute_wilcoxon_verdict(
    tests: Sequence[Any], selector: str, significance_level: float
) -> WilcoxonVerdict | None:
    significant_gains = {}  # of `selector` over each other selector
    has_valid_test = False
    for test in tests:
        if test.test != "wilcoxon" or selector not in (test.selector, test.other):
            continue
        if not test.note and not math.isnan(test.p_adjusted):
            has_valid_test = True
        if test.p_adjusted < significance_level:
            if test.selector == selector:
                significant_gains[test.other] = test.difference
            else:
                significant_gains[test.selector] = -test.difference
    better_than = [other for other, gain in significant_gains.items() if gain > 0]
    worse_than = [other for other, gain in significant_gains.items() if gain <= 0]
    if better_than or worse_than or has_valid_test:
        return WilcoxonVerdict(selector, better_than, worse_than)
    return None


def _find_disagreeing_classifiers(
    run: RunResults, metric: str, best_selectors: Sequence[str]
) -> list[tuple[str, list[str]]]:
    ranks = run.results.ranks
    disagreeing = []
    for classifier, rows in ranks[ranks["metric"] == metric].groupby("classifier", sort=False):
        is_best = rows["mean_rank"] == rows["mean_rank"].min()
        classifier_best_selectors = rows["selector"][is_best].tolist()
        if set(best_selectors).isdisjoint(classifier_best_selectors):
            disagreeing.append((str(classifier), classifier_best_selectors))
    return disagreeing
