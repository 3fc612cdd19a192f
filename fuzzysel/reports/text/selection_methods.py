"""The sentences of the methods section on the steps that only `select` has."""

from collections.abc import Iterator

from fuzzysel.core.subset_size import AUTO, SubsetSize
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.cohort import COHORT_RULE, compute_cohort_verdicts, describe_cohort_tests
from fuzzysel.reports.text.dominance import describe_dominance_method
from fuzzysel.reports.text.selection_answer import (
    compute_selection_verdicts,
    format_resampled_sizes,
    get_fixed_size_scores,
    get_forced_features,
    get_inner_cv_format,
    get_list_estimates,
    get_resampled_sizes,
)
from fuzzysel.reports.text.wording import format_full_list, format_quantity


def describe_selection_methods(run: RunResults) -> list[str]:
    """Describe the test for a signal, the list and its size, the estimates, the final model and any cohort.

    Parameters
    ----------
    run : RunResults
        The results of `select`.

    Returns
    -------
    sentences : list of str
        They mention only the steps that were executed.
    """
    sentences = list(_describe_signal_test(run))
    if forced_features := get_forced_features(run):
        sentences.append(f"Every subset was forced to include {format_full_list(forced_features)}.")
    sentences += _describe_list(run)
    sentences += _describe_estimates(run)
    sentences += _describe_final_model(run)
    sentences += _describe_cohort(run)
    sentences += describe_dominance_method(run)
    return sentences


def _describe_signal_test(run: RunResults) -> Iterator[str]:
    select_record = run.record["select"]
    if "fdr" in select_record:  # the q-values decide, whatever this test finds
        return
    p_value = select_record["signal_p"]
    if p_value is None:
        yield "There were too few independent cases for a permutation test of signal."
        return
    if select_record.get("beyond_keep"):
        hypothesis = f"the other features add information about {run.target_noun} to the forced ones"
    else:
        hypothesis = f"the features are associated with {run.target_noun}"
    yield f"A permutation test at the {run.significance_level} level tested whether {hypothesis} (p = {p_value:.3g})."
    if compute_selection_verdicts(run).signal == "held-out-scores":
        yield (
            "It was not significant, but the 95% confidence interval of a cross-validated score lay above that of"
            " predicting without the tested features, so the selection was repeated without the test."
        )


def _describe_list(run: RunResults) -> Iterator[str]:
    """Describe what ranked the features on all rows, and what determined the size of the list."""
    select_record = run.record["select"]
    selector = select_record["selector"]
    n_selected = len(run.results.selected)
    if "fdr" in select_record and compute_selection_verdicts(run).signal == "untested":
        yield "There were too few independent cases to compute q-values."
    elif "fdr" in select_record:
        features = "every other feature" if get_forced_features(run) else "every feature"
        yield (
            f"On all rows, {selector} selected {features} with a q-value of at most {select_record['fdr']:g},"
            f" which gave a list of {format_quantity(n_selected, 'feature')}."
        )
        return
    if select_record["signal"] is False:
        yield "Only the forced features were kept." if n_selected else "No feature was selected."
        return
    if run.is_all_features_reference(selector):
        yield "Every feature was kept."
        return

    choice = select_record["choice"]
    if choice in ("", selector.partition("[")[0]):
        yield f"On all rows, {selector} ranked the features."
    else:
        evaluator = f", with {select_record['judge']} scoring the subsets" if "judge" in select_record else ""
        yield f"On all rows, {selector} ranked the features with its candidate {choice}{evaluator}."
    yield f"The size of the list, {n_selected}, {_describe_size_rule(run)}."


def _describe_size_rule(run: RunResults) -> str:
    """Describe what determined the size of the list, as the predicate of a sentence."""
    select_record = run.record["select"]
    selector = select_record["selector"]
    params = run.component_params["selector"].get(selector, {})
    if select_record["curve"]:
        is_auto = params.get("name") == "auto"
        search_params = params if is_auto else run.results.config.get("tuning", {})
        search = _describe_size_search(run, search_params.get("folds"), search_params.get("tolerance"))
        if is_auto:
            return f"was chosen by auto, {search}, on a curve of the held-out loss that was rescaled to that metric"
        return f"was chosen by a search over sizes, {search}"

    stopping_rule = f"was determined by the stopping rule of {selector}"
    is_reduct = selector in run.record.get("reducts", [])
    features = run.results.config.get("features")
    declared_size = params.get("n_features_to_select", "")
    if not features and not declared_size.isdecimal():  # the default, or a fraction: the count is not stored
        if is_reduct:
            return f"{stopping_rule}, or by the limit on the size"
        return "was set in advance" if declared_size else "was the default"
    size = SubsetSize.from_cell(features or declared_size)
    if size == AUTO and select_record["choice"]:
        return "was the selector's default, since there were too few rows for an inner cross-validation"
    if not size.is_fixed:
        return stopping_rule if is_reduct else f"was the default of {selector}"

    [dataset_record] = run.record["datasets"].values()
    n_requested = size.compute_count(dataset_record["features"], len(dataset_record.get("truth", [])))
    n_selected = len(run.results.selected)
    if n_selected == n_requested:
        return "was set in advance"
    if is_reduct and n_selected < min(n_requested, dataset_record["features"]):
        return f"{stopping_rule}, below the requested {n_requested}"
    return f"differed from the requested {n_requested}"


def _describe_size_search(run: RunResults, n_folds: object, tolerance: object) -> str:
    """Describe the inner cross-validation that chose the size. A stored run may lack `n_folds` and `tolerance`."""
    metric_format = get_inner_cv_format(run)
    method = f"inner {n_folds}-fold cross-validation" if n_folds else "inner cross-validation"
    if tolerance is None:
        return f"in an {method}"
    loss = float(str(tolerance))
    if not loss:
        return f"as the smallest with the best {metric_format.display_name} in an {method}"
    points = f"{100 * loss:g}"
    unit = "percentage point" if points == "1" else "percentage points"
    margin = f"{points} {unit}" if metric_format.is_proportion else f"{loss:g}"
    return f"as the smallest within {margin} of the best {metric_format.display_name} in an {method}"


def _describe_estimates(run: RunResults) -> Iterator[str]:
    if not run.scores:
        yield "No cross-validated estimate of performance was made."
        return
    if get_resampled_sizes(run).empty:  # the selector's model failed
        return
    if run.results.selected.empty:
        yield "The whole selection was also repeated within each training set of the cross-validation."
        return
    yield (
        "The whole selection was repeated within each training set, so the cross-validated estimate describes the"
        f" procedure, which kept {format_resampled_sizes(run)}, and not one list."
    )
    if get_fixed_size_scores(run):
        yield (
            f"A second estimate used the top {format_quantity(len(run.results.selected), 'feature')} of each training"
            " set's ranking, where it had that many. That size was chosen on all rows, so this estimate may be"
            " optimistic."
        )


def _describe_final_model(run: RunResults) -> Iterator[str]:
    select_record = run.record["select"]
    final_model = select_record.get("model")
    if not final_model:
        return
    if run.task == "classification":
        uncertainty = "probabilities calibrated by Platt's method"
    elif interval := select_record.get("interval"):
        uncertainty = (
            f"a {interval['level']:.0%} conformal prediction interval from the absolute held-out residuals"
            " of the whole procedure, selection included"
        )
        if not run.scores:
            uncertainty += ", in a cross-validation that served only that purpose"
    else:
        uncertainty = "no prediction interval, since there were too few independent held-out rows"
    yield f"The final model, fitted on all rows, was {final_model}, with {uncertainty}."


def _describe_cohort(run: RunResults) -> Iterator[str]:
    verdicts = compute_cohort_verdicts(run, get_list_estimates(run))
    if verdicts is None:
        return
    n_rows = run.record["select"].get("test_rows")
    size = f" of {format_quantity(n_rows, 'row')}" if n_rows else ""
    score = verdicts.score
    metric_format = run.get_metric_format(score.metric)
    yield (
        f"The final model was evaluated on a separate validation cohort{size}, which had no part in selection or"
        f" fitting, and where its {metric_format.display_name} was"
        f" {metric_format.format_score(score.value, score.ci_low, score.ci_high)}."
    )
    yield from describe_cohort_tests(run, verdicts)
    if verdicts.loss:
        yield f"A drop from the estimate counted as significant if {COHORT_RULE}."
