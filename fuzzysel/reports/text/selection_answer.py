"""The verdicts of `select`, and the sentences that state them."""

from typing import Literal, NamedTuple

import pandas as pd

from fuzzysel.core.registry import SELECTORS
from fuzzysel.core.results import SelectRecord
from fuzzysel.reports.run_results import RunResults, SummaryScore, Verdict
from fuzzysel.reports.text.cohort import (
    compute_cohort_verdicts,
    describe_cohort,
    find_baseline_metric,
    format_baseline,
)
from fuzzysel.reports.text.dominance import describe_dominance
from fuzzysel.reports.text.paragraph import Paragraph
from fuzzysel.reports.text.wording import (
    capitalize_first_letter,
    format_list,
    format_p_value,
    format_quantity,
    format_significant,
)
from fuzzysel.reports.units import MetricFormat

_MODEL_PHRASES = {
    "logistic": "logistic regression",
    "ridge": "ridge regression",
    "knn": "nearest neighbours",
    "boosting": "gradient-boosted trees",
    "svm": "a support vector machine",
    "lda": "linear discriminant analysis",
    "random-forest": "a random forest",
    "naive-bayes": "naive Bayes",
    "cart": "a decision tree",
    "c45": "a C4.5 decision tree",
}
_RANKING_CRITERION_PHRASES = {
    "relevant": "the evidence that each is associated with {target}",
    "importance": "their importance in boosted trees",
    "fuzzy-loo": "what each adds to a nonlinear model",
    "least-squares": "what each adds to a linear model",
}
_MAX_NAMED_FEATURES = 20
_R2_FORMAT = MetricFormat("R²", is_proportion=True)

SignalVerdict = Literal["permutation-test", "held-out-scores", "q-values", "absent", "untested"]
MajorityClassVerdict = Literal["no-better", "unclear"]


class SelectionVerdicts(NamedTuple):
    """What the tests support about a selection.

    Attributes
    ----------
    signal : {"permutation-test", "held-out-scores", "q-values", "absent", "untested"}
        The evidence that shows a signal. "absent" if none does, and "untested" if there were too few
        independent rows or groups.
    n_selected : int
        Number of features in the final list.
    metric : str
        Label of the metric that the other attributes refer to.
    score : SummaryScore or None
        The nested cross-validation estimate of the whole procedure, if one was made.
    fixed_size_score : SummaryScore or None
        The estimate for lists of `n_selected` features, if the resamples selected other sizes.
    baseline_metric : str or None
        Label of the metric of `majority_class_caution`: `metric`, unless a constant prediction is trivial in that.
    majority_class_caution : {"no-better", "unclear"} or None
        Set if the mean ("no-better") or the interval ("unclear") of either estimate does not exceed the score
        of always predicting the majority class, or the training mean.
    all_features_score : SummaryScore or None
        The score that `score` is compared with. None if there is no signal, or if every feature was selected.
    versus_all_features : {"better", "worse", "unclear", "untested"}
        The verdict of `score` against `all_features_score`.
    """

    signal: SignalVerdict
    n_selected: int
    metric: str
    score: SummaryScore | None
    fixed_size_score: SummaryScore | None
    baseline_metric: str | None
    majority_class_caution: MajorityClassVerdict | None
    all_features_score: SummaryScore | None
    versus_all_features: Verdict


def compute_selection_verdicts(run: RunResults) -> SelectionVerdicts:
    """Decide whether there is a signal, and how the subset compares with the majority class and all features.

    Parameters
    ----------
    run : RunResults
        The results of `select`.

    Returns
    -------
    verdicts : SelectionVerdicts
    """
    select_record = run.record["select"]
    selector_scores, all_features_scores = get_selection_scores(run)
    metric = select_record["metric"]
    if metric not in selector_scores:
        metric = next(iter(selector_scores), metric)
    score = selector_scores.get(metric)
    fixed_size_scores = get_fixed_size_scores(run)
    all_features_score = None
    if score and select_record["signal"] is not False:
        all_features_score = all_features_scores.get(metric)

    majority_class_caution = None
    baseline_metric = find_baseline_metric(run, selector_scores, select_record["majority"])
    if baseline_metric and not run.results.selected.empty:
        majority_score = select_record["majority"][baseline_metric]
        majority_class_caution = _compare_with_majority_class(
            selector_scores[baseline_metric], majority_score
        )
        if baseline_metric in fixed_size_scores and not majority_class_caution:
            fixed_size_score = fixed_size_scores[baseline_metric]
            majority_class_caution = _compare_with_majority_class(fixed_size_score, majority_score)
    return SelectionVerdicts(
        signal=_compute_signal_verdict(select_record, run.significance_level),
        n_selected=len(run.results.selected),
        metric=metric,
        score=score,
        fixed_size_score=fixed_size_scores.get(metric),
        baseline_metric=baseline_metric,
        majority_class_caution=majority_class_caution,
        all_features_score=all_features_score,
        versus_all_features=run.compute_verdict(score, all_features_score) if score else "untested",
    )


def _compute_signal_verdict(select_record: SelectRecord, significance_level: float) -> SignalVerdict:
    p_value = select_record["signal_p"]
    if "fdr" in select_record and select_record["signal"]:
        return "q-values"
    if p_value is None:
        return "untested"
    if select_record["signal"] is False:
        return "absent"
    return "permutation-test" if p_value <= significance_level else "held-out-scores"


def _compare_with_majority_class(score: SummaryScore, majority_score: float) -> MajorityClassVerdict | None:
    direction = score.metric_format.direction
    if direction * score.mean <= direction * majority_score:
        return "no-better"
    worst_bound = score.ci_low if direction > 0 else score.ci_high
    if direction * worst_bound <= direction * majority_score:
        return "unclear"
    return None


def get_selection_scores(run: RunResults) -> tuple[dict[str, SummaryScore], dict[str, SummaryScore]]:
    """Return the cross-validated scores of `select` with the first classifier.

    Returns
    -------
    selector_scores : dict of str to SummaryScore
        The scores of the whole selection procedure, by metric. Its resamples may have selected fewer features
        than the final list has.
    all_features_scores : dict of str to SummaryScore
        The scores of all the features, by metric. Empty if the final list has every feature.
    """
    selector_scores: dict[str, SummaryScore] = {}
    all_features_scores: dict[str, SummaryScore] = {}
    for score in run.scores:
        if score.selector == run.record["select"]["selector"]:
            selector_scores.setdefault(score.metric, score)
        if run.is_all_features_reference(score.selector):
            all_features_scores.setdefault(score.metric, score)
    [dataset_record] = run.record["datasets"].values()
    if len(run.results.selected) == dataset_record["features"]:
        return selector_scores, {}
    return selector_scores, all_features_scores


def get_fixed_size_scores(run: RunResults) -> dict[str, SummaryScore]:
    """Return by metric the scores of lists of the final size, which exist if the resamples selected other sizes."""
    return {score.metric: score for score in run.read_scores(run.results.summary_fixed_size)}


def get_inner_cv_format(run: RunResults) -> MetricFormat:
    """Return the format of the scores behind the size, which for a continuous target are R² under any metric."""
    return _R2_FORMAT if run.task == "regression" else run.get_metric_format(run.record["select"]["metric"])


def get_list_estimates(run: RunResults) -> dict[str, SummaryScore]:
    """Return by metric the scores that best describe the final list: at its size, or else of the whole procedure."""
    selector_scores, _ = get_selection_scores(run)
    return get_fixed_size_scores(run) or selector_scores


def get_resampled_sizes(run: RunResults) -> pd.Series:
    """Return the number of selected features, indexed by split."""
    scores = run.results.scores
    selector_rows = scores[scores["selector"] == run.record["select"]["selector"]]
    return selector_rows.groupby("split")["n_features"].first()


def format_resampled_sizes(run: RunResults) -> str:
    """Format the range of the resamples' sizes, as in ``2 to 7 features``. It is "" without scores.csv."""
    sizes = get_resampled_sizes(run)
    if sizes.empty:
        return ""
    largest = format_quantity(sizes.max(), "feature")
    return largest if sizes.nunique() == 1 else f"{sizes.min():.0f} to {sizes.max():.0f} features"


def describe_selection(run: RunResults) -> list[Paragraph]:
    """Describe which features to keep, the evidence of a signal, and the scores on held-out rows.

    Parameters
    ----------
    run : RunResults
        The results of `select`.

    Returns
    -------
    paragraphs : list of Paragraph
        Any cohort's result, any dominant columns, the list, and then its estimates unless it is empty.
    """
    verdicts = compute_selection_verdicts(run)
    cohort_verdicts = compute_cohort_verdicts(run, get_list_estimates(run))
    paragraphs = [describe_cohort(run, cohort_verdicts)] if cohort_verdicts else []
    paragraphs += describe_dominance(run)
    paragraphs.append(_describe_list(run, verdicts))
    if verdicts.n_selected:
        paragraphs.append(_describe_estimates(run, verdicts))
    return paragraphs


def _describe_list(run: RunResults, verdicts: SelectionVerdicts) -> Paragraph:
    """Name the selected features, and describe the evidence for them, the data and the final model."""
    [(dataset, dataset_record)] = run.record["datasets"].items()
    select_record = run.record["select"]
    describe_signal = _describe_discoveries if "fdr" in select_record else _describe_global_test
    details = describe_signal(run, verdicts, dataset)
    if verdicts.n_selected:
        names = format_list(run.results.selected["feature"], _MAX_NAMED_FEATURES)
        n_features = format_quantity(dataset_record["features"], "feature")
        headline = f"Keep {verdicts.n_selected} of {n_features}: {names}."
    else:
        headline = details.pop(0)
    if verdicts.signal == "absent":
        details.append("A weak signal could need more rows to be detected.")
    if not verdicts.n_selected and not run.results.validation.empty:
        details.append("With no features, there is no model to score on the test file.")

    if target := dataset_record.get("target"):
        distribution = (
            f"; the target has mean {format_significant(target['mean'])} and standard deviation"
            f" {format_significant(target['std'])}"
        )
    else:
        class_sizes = [f"{name} ({size:,})" for name, size in dataset_record["classes"].items()]
        distribution = f", in the classes {format_list(class_sizes, max_items=10)}"
    details.append(f"{dataset} has {format_quantity(dataset_record['rows'], 'row')}{distribution}.")
    if model := select_record.get("model"):
        details.append(f"The final model is {_describe_model(model)}.")
        if run.task == "regression":
            details.append(_describe_interval(select_record))
    return Paragraph(headline, details)


def describe_final_model(run: RunResults) -> str:
    """Describe the final model and how to interpret its predictions. Return "" if there is none."""
    model = run.record["select"].get("model")
    if not model:
        return ""
    if run.task == "regression":
        interpretation = _describe_interval(run.record["select"])
        if "interval" in run.record["select"]:
            interpretation += " That rate is an average over rows: it is lower where the target is noisier."
    else:
        interpretation = (
            "Its probabilities are calibrated to the class proportions in the data. With balanced class weights, it"
            " predicts a rare class at a probability well below one half."
        )
    return (
        f"The final model is {_describe_model(model)}, fitted to all the rows. In a config it is {model}."
        f" The command fuzzysel predict applies it to new rows. {interpretation}"
    )


def _describe_interval(select_record: SelectRecord) -> str:
    interval = select_record.get("interval")
    if interval is None:
        return "There are too few independent held-out rows for a prediction interval."
    return (
        f"About {interval['level']:.0%} of new rows should be within {format_significant(interval['half_width'])}"
        " of their prediction."
    )


def format_target_name(run: RunResults) -> str:
    """Return the name of the continuous target of a `select`, or "the target" if it has none."""
    [dataset_record] = run.record["datasets"].values()
    return dataset_record["target"]["name"] or "the target"


def _describe_model(spec: str) -> str:
    """Describe a model's `spec` in bracket notation. Parameters other than `balanced` are quoted as is."""
    name, _, params_text = spec.partition("[")
    if name not in _MODEL_PHRASES:
        return spec
    params = [param.strip() for param in params_text.removesuffix("]").split(",") if param]
    other_params = [param for param in params if not param.startswith("balanced=")]
    description = _MODEL_PHRASES[name]
    if other_params:
        description += f" ({', '.join(other_params)})"
    if "balanced=true" in params:
        description += " with balanced class weights"
    return description


def _describe_ranking_criterion(selector: str, target_noun: str) -> str:
    if selector in _RANKING_CRITERION_PHRASES:
        phrase = _RANKING_CRITERION_PHRASES[selector].format(target=target_noun)
        return f"{phrase} ({selector})" if selector in SELECTORS else phrase
    entry = SELECTORS.get(selector.partition("[")[0])
    return f"{selector} ({entry.summary})" if entry else selector


def get_forced_features(run: RunResults) -> list[str]:
    """Return the `keep` setting of `select`: the features that every subset must contain."""
    select_config = run.results.config.get("select") or {}
    return select_config.get("keep") or []


def _get_sample_phrase(run: RunResults) -> str:
    return "independent cases" if run.task == "regression" else "independent cases of each class"


def _describe_global_test(run: RunResults, verdicts: SelectionVerdicts, dataset: str) -> list[str]:
    """Describe the permutation test of the global null hypothesis, and then any ranking that followed it."""
    select_record = run.record["select"]
    p_value = select_record["signal_p"]
    evidence = "" if p_value is None else f"permutation test, {format_p_value(p_value)}"
    if verdicts.signal == "absent":
        if get_forced_features(run):
            return [f"No signal was found beyond the forced features ({evidence}), so only those are kept."]
        return [f"No signal was found in {dataset} ({evidence}), so no feature is kept."]

    if verdicts.signal == "untested":
        finding = (
            f"Caution: {dataset} has too few {_get_sample_phrase(run)} to test for a signal, so both the list and"
            " its score may be due to chance."
        )
    elif verdicts.signal == "held-out-scores":
        finding = (
            f"The held-out scores show a signal, although the test for one is not significant ({evidence})."
        )
    elif select_record.get("beyond_keep"):
        finding = f"The other features add to the forced ones ({evidence})."
    else:
        finding = f"The data have a signal ({evidence})."
    if run.is_all_features_reference(select_record["selector"]):
        return [finding]
    criterion = _describe_ranking_criterion(
        select_record["choice"] or select_record["selector"], run.target_noun
    )
    return [finding, f"Features are ranked by {criterion}."]


def _describe_discoveries(run: RunResults, verdicts: SelectionVerdicts, dataset: str) -> list[str]:
    """Describe a selection of every relevant feature at a false discovery rate."""
    if verdicts.signal == "untested":
        return [
            f"{dataset} has too few {_get_sample_phrase(run)} to test its features, so none is found relevant."
        ]
    n_forced = len(set(get_forced_features(run)))
    relation = f"significantly associated with {run.target_noun}"
    if n_forced:
        relation += " given the forced features"
    relation += f", at a false discovery rate of {100 * run.record['select']['fdr']:g}%"
    if verdicts.signal == "absent":
        return [f"No feature of {dataset} is {relation}."]
    if n_forced:
        finding = f"The list has {n_forced} forced, and {verdicts.n_selected - n_forced} {relation}."
    else:
        finding = f"These are all the features that are {relation}."
    return [finding, "The q-values are in relevance.csv."]


def _describe_estimates(run: RunResults, verdicts: SelectionVerdicts) -> Paragraph:
    """Describe each cross-validation estimate with what it applies to, and compare them with the references."""
    score = verdicts.score
    if score is None:
        return Paragraph("No cross-validated estimate for new rows was made.")
    metric_format = score.metric_format
    score_text = metric_format.format_score(score.mean, score.ci_low, score.ci_high)
    n_resamples = format_quantity(len(get_resampled_sizes(run)), "resample")
    sizes = format_resampled_sizes(run)
    sizes_clause = f", which kept {sizes} in {n_resamples}" if sizes else ""
    details = [f"{score_text} for the selection procedure{sizes_clause}."]
    if verdicts.fixed_size_score:
        details.insert(0, _describe_fixed_size_score(verdicts.fixed_size_score, verdicts.n_selected))

    if verdicts.all_features_score:
        comparison = {
            "better": "; the procedure is significantly better",
            "worse": "; the procedure is significantly worse",
            "unclear": "; the procedure is not significantly different",
            "untested": "; the difference was not tested",
        }[verdicts.versus_all_features]
        details.append(f"{verdicts.all_features_score.formatted_mean} with all features{comparison}.")

    if verdicts.baseline_metric and verdicts.majority_class_caution:
        baseline = format_baseline(
            run, verdicts.baseline_metric, run.record["select"]["majority"], score.metric
        )
        if verdicts.majority_class_caution == "no-better":
            details.append(
                f"Caution: the selection is no better than {baseline}, so do not rely on it to predict."
            )
        else:
            details.append(f"Caution: the selection is not significantly better than {baseline}.")
    metric_name = capitalize_first_letter(metric_format.display_name)
    return Paragraph(f"{metric_name} on held-out rows, by nested cross-validation:", details)


def _describe_fixed_size_score(score: SummaryScore, n_selected: int) -> str:
    size = format_quantity(n_selected, "feature")
    if score.n_features < n_selected:  # a reduct may be shorter, and a split without a signal has no ranking
        size = f"up to {size} (mean {score.n_features:.1f})"
    score_text = score.metric_format.format_score(score.mean, score.ci_low, score.ci_high)
    return (
        f"{score_text} for lists of {size}. This may be optimistic, since that size was chosen on all rows."
    )
