"""The notes that accompany the report's tables and figures."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from fuzzysel.config.views import View
from fuzzysel.core.notes import Note
from fuzzysel.core.subset_size import AUTO, CURVE
from fuzzysel.core.tables import TEXT_COLUMNS
from fuzzysel.reports.run_results import RunResults, SummaryScore, iter_rows
from fuzzysel.reports.text.wording import (
    format_list,
    format_p_value,
    format_quantity,
    format_sentence,
)

_OMNIBUS_STATISTIC_NAMES = {"friedman": "Friedman's χ²", "iman-davenport": "Iman and Davenport's F"}
_PROVENANCE_PHRASES = {
    "all-rows": "once for all splits. If the test rows helped to make them, their scores are too high",
    "same-splits": "for each of these splits",
    "unchecked-splits": "for splits that were not checked against these, as the setting `splits` would do."
    " If they differ, the scores are too high",
}
_AS_PUBLISHED_SUFFIX = " (ours, under the paper's protocol)"
_MAX_NAMED_DATASETS = 2  # after a selector in a note on sizes; more are only counted

COPIED_ROW_CODES = ("duplicate_rows", "duplicate_rows_merge_groups", "clustered_rows")  # of `Note`
BOLD_NOTE = "The best is in bold"
INFORMATIVE_MARK = "*"
INFORMATIVE_NOTE = f"{INFORMATIVE_MARK} marks a true feature: one that is known to be informative."
TRUNCATED_MARK = "+"
TRUNCATED_NOTE = "Cut off at the requested size, though the search might have selected more"


def format_title(title: str, *, allows_leakage: bool) -> str:
    """End `title` with `_AS_PUBLISHED_SUFFIX`, exactly once, if `allows_leakage` is true."""
    if allows_leakage:
        return title.removesuffix(_AS_PUBLISHED_SUFFIX) + _AS_PUBLISHED_SUFFIX
    return title


def build_view_notes(view: View, aggregated_columns: Sequence[str]) -> list[str]:
    """Build notes on how `view` aggregates over `aggregated_columns`, and on the bias of its `best` filter."""
    notes = []
    aggregates = {
        value.aggregate or view.aggregate for value in view.value_columns if value.column not in TEXT_COLUMNS
    }
    if aggregated_columns and aggregates - {"count"}:
        aggregate_names = " or ".join(sorted(aggregates))
        subject = "Each box is drawn" if view.kind == "box" else f"Each value is the {aggregate_names}"
        notes.append(f"{subject} over {format_list(aggregated_columns)}.")
    if view.best and view.best.size:
        notes.append("The best size and setting were chosen on the test rows, so the score is optimistic.")
    elif view.best:
        notes.append("The best setting was chosen on the test rows, so its score is optimistic.")
    return notes


def has_leaks(run: RunResults) -> bool:
    """Return whether `run` allowed a leak on any dataset."""
    return any(dataset_record["leaks"] for dataset_record in run.record["datasets"].values())


def format_leakage_note(run: RunResults) -> str:
    """Format a note that the as-published `run` is ours, with each leak that it allowed on any dataset."""
    leaks = []
    for dataset_record in run.record["datasets"].values():
        leaks += dataset_record["leaks"]
    protocol = f"the protocol of {run.paper}" if run.paper else "the paper's protocol"
    leakage = f"allows leaks: {'; '.join(dict.fromkeys(leaks))}" if leaks else "has no leaks here"
    return format_sentence(
        f"Values under {protocol} are ours, not the published ones. That protocol {leakage}"
    )


def build_external_ranking_notes(run: RunResults, *provenances: str) -> list[str]:
    """Build a note for each selector whose rankings came from a file, only for `provenances` if there are any."""
    return [
        f"The rankings of {label} were made elsewhere, {_PROVENANCE_PHRASES[provenance]}."
        for label, provenance in run.record.get("made_elsewhere", {}).items()
        if not provenances or provenance in provenances
    ]


def build_dataset_notes(run: RunResults, dataset: str) -> list[str]:
    """Build a sentence for each note that was logged on `dataset`."""
    return [format_sentence(run.adapt_advice(note)) for note in run.record["datasets"][dataset]["notes"]]


def find_dataset_notes(run: RunResults, dataset: str, *codes: str) -> list[Note]:
    """Find the notes on `dataset` that have one of `codes`. Releases up to 0.3.0 stored no codes."""
    note_records = run.record["datasets"][dataset].get("note_records")
    if note_records is None:
        return []
    return [Note.from_record(record) for record in note_records["notes"] if record["code"] in codes]


def format_empty_view_note(view: View) -> str:
    """Format the sentence that replaces a `view` without rows."""
    file_name = f"{view.table}.csv"
    source = f"the as-published {file_name}" if view.run == "as-published" else file_name
    return f"The view {view.name} is empty: no row of {source} has a value and passes its filter."


def build_omitted_selector_notes(run: RunResults, dataset: str, max_selectors: int) -> list[str]:
    """Build a note if `dataset` has more than `max_selectors` selectors."""
    n_selectors = len(run.get_ranked_scores(dataset))
    if n_selectors <= max_selectors:
        return []
    return [f"Only {max_selectors} of {n_selectors} selectors are shown: the best, and any references."]


def format_significance_rule(run: RunResults) -> str:
    """Format the primary test and its level, such as ``corrected t-test, Holm-adjusted p < 0.05``."""
    phrase = run.record["tests"][run.primary_test]["phrase"] if run.primary_test else ""
    return f"{re.sub('^an? ', '', phrase)}, {_format_threshold(run)}"


def format_marks_note(run: RunResults, control: str, *, is_paired_test: bool = False) -> str:
    """Format the legend of the significance marks against `control`. A paired test on one dataset is named."""
    rule = format_significance_rule(run) if is_paired_test else _format_threshold(run)
    return f"† significantly worse, ‡ significantly better than {control} ({rule})."


def _format_threshold(run: RunResults) -> str:
    return f"Holm-adjusted p < {run.significance_level}"


def format_failures(run: RunResults) -> list[str]:
    """Format a sentence for each component that failed in `run` or in its as-published run."""
    sentences = _format_run_failures(run, suffix="")
    if run.as_published:
        sentences += _format_run_failures(run.as_published, suffix=_AS_PUBLISHED_SUFFIX)
    return sentences


def _format_run_failures(run: RunResults, suffix: str) -> list[str]:
    sentences = []
    for failure in run.record["failures"]:
        cause = run.adapt_advice(failure["cause"])
        sentences.append(
            format_sentence(f"{failure['component']} failed on {failure['dataset']}{suffix}: {cause}")
        )
    return sentences


def format_percent_note(exceptions: Iterable[str], subject: str = "Scores") -> str:
    """Format a sentence on which values are in percent.

    >>> format_percent_note(["MCC"])
    'Scores are in percent, except MCC.'
    """
    exception_names = format_list(dict.fromkeys(exceptions))
    if exception_names:
        return f"{subject} are in percent, except {exception_names}."
    return f"{subject} are in percent."


def format_timing_note(run: RunResults) -> str:
    """Format a note on what the timings measure, and whether they include tuning."""
    note = "Each time is the median CPU time of up to three runs on all rows."
    selector_params = run.component_params["selector"]
    tuned_selectors = [label for label, params in selector_params.items() if "tuned" in params.values()]
    tuned_selectors.extend(run.results.choices["selector"])
    tuned_names = format_list(dict.fromkeys(tuned_selectors))
    if not tuned_names:
        return note
    verb = "leaves out" if run.tunes_on_test_set else "includes"
    return f"{note} It {verb} the tuning of {tuned_names}."


def build_omnibus_notes(run: RunResults, classifier: str, metric: str) -> list[str]:
    """Build a note with the tests of whether the mean ranks differ at all, if there are any."""
    tests = run.get_cross_dataset_tests(classifier, metric).dropna(subset="p_value")
    statistics = [
        f"{_OMNIBUS_STATISTIC_NAMES[row.test]} = {row.statistic:.2f} ({format_p_value(row.p_value)})"
        for row in iter_rows(tests)
        if row.test in _OMNIBUS_STATISTIC_NAMES
    ]
    return [f"Over all the ranks, {' and '.join(statistics)}."] if statistics else []


def build_random_draw_notes(run: RunResults, selectors: Collection[str]) -> list[str]:
    """Build a note for each of `selectors` that is a random reference averaged over several draws."""
    notes = []
    for label, params in run.component_params["selector"].items():
        n_draws = params.get("draws", "1")
        if label in selectors and run.references.get(label) == "chance" and n_draws != "1":
            notes.append(f"{label} is the mean of {n_draws} random rankings in each split.")
    return notes


def describe_curve_sizes(run: RunResults, datasets: Iterable[str]) -> str:
    """Describe the averaged sizes, as in ``the subset sizes 1, 2 and 4``, or their range if `datasets` differ."""
    size_grids = list(dict.fromkeys(tuple(run.get_curve_sizes(dataset)) for dataset in datasets))
    if len(size_grids) == 1:
        [sizes] = size_grids
        noun = "subset sizes" if len(sizes) > 1 else "subset size"
        return f"the {noun} {format_list(map(str, sizes), max_items=len(sizes))}"
    min_size = min(sizes[0] for sizes in size_grids)
    max_sizes = sorted({sizes[-1] for sizes in size_grids})
    upper_end = f"between {max_sizes[0]} and {max_sizes[-1]}" if len(max_sizes) > 1 else str(max_sizes[0])
    return f"subset sizes from {min_size} up to {upper_end}, depending on the dataset"


def build_curve_notes(run: RunResults, scores: Sequence[SummaryScore]) -> list[str]:
    """Build notes on what `scores` are averaged over, in addition to the splits."""
    datasets = dict.fromkeys(score.dataset for score in scores if score.size == CURVE)
    notes = [f"Values are means over {describe_curve_sizes(run, datasets)}."] if datasets else []
    return notes + build_random_draw_notes(run, {score.selector for score in scores})


def build_score_notes(run: RunResults, scores: Sequence[SummaryScore]) -> list[str]:
    """Build notes on `scores`: unrequested subset sizes, random draws, external rankings, sampling and pooling."""
    datasets = list(dict.fromkeys(score.dataset for score in scores))
    has_several_datasets = len(datasets) > 1
    return [
        *_iter_size_notes(run, scores, has_several_datasets),
        *build_random_draw_notes(run, {score.selector for score in scores}),
        *build_external_ranking_notes(run, "unchecked-splits"),
        *_iter_subsampling_notes(run, datasets),
        *_iter_pooling_notes(run, scores, has_several_datasets),
    ]


def _iter_size_notes(
    run: RunResults, scores: Sequence[SummaryScore], has_several_datasets: bool
) -> Iterator[str]:
    """Yield a note for each reason why selectors did not keep the requested number of features."""
    # The number of features, by reason, selector and dataset.
    sizes: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for score in scores:
        if reason := _explain_subset_size(run, score):
            sizes[reason][score.selector][score.dataset] = score.n_features
    for reason, sizes_by_selector in sizes.items():
        items = [
            f"{selector} ({_format_size_detail(sizes_by_dataset, has_several_datasets)})"
            for selector, sizes_by_dataset in sizes_by_selector.items()
        ]
        yield f"{reason}: {format_list(items)}."


def _explain_subset_size(run: RunResults, score: SummaryScore) -> str:
    """Explain why `score` may not have the requested number of features. Return "" if that needs no explanation."""
    if run.is_all_features_reference(score.selector):
        return ""
    if score.size == AUTO:
        method = "on the test rows" if run.tunes_on_test_set else "within each training set"
        return f"Subset size chosen {method}"
    size_limit = run.get_size_limit(score)
    if size_limit is None or score.n_features > size_limit:
        return "Subset size set by the selector itself"
    max_size = run.max_subset_sizes.get((score.dataset, score.selector), 0)
    is_truncated = run.is_truncated(score, max_size)
    n_features = run.record["datasets"][score.dataset]["features"]
    if score.n_features >= min(size_limit, n_features):
        return TRUNCATED_NOTE if is_truncated else ""
    if is_truncated:
        return "Stopped early in some splits, and cut off at the requested size in the others"
    return "Stopped before the requested size, so scored on fewer features"


def _format_size_detail(sizes_by_dataset: Mapping[str, float], has_several_datasets: bool) -> str:
    if not has_several_datasets:
        [size] = sizes_by_dataset.values()
        return format_quantity(size, "feature") if float(size).is_integer() else f"mean {size:.1f} features"
    if len(sizes_by_dataset) <= _MAX_NAMED_DATASETS:
        return f"on {format_list(sizes_by_dataset)}"
    return f"on {format_quantity(len(sizes_by_dataset), 'dataset')}"


def _iter_subsampling_notes(run: RunResults, datasets: Sequence[str]) -> Iterator[str]:
    subsampled_datasets = []
    components = []
    for dataset in datasets:
        if labels := run.record["datasets"][dataset].get("sampled"):
            subsampled_datasets.append(dataset)
            components += labels
    if subsampled_datasets:
        yield (
            f"On {format_list(subsampled_datasets)}, a random subsample of the training rows was given to"
            f" {format_list(dict.fromkeys(components))}."
        )


def _iter_pooling_notes(
    run: RunResults, scores: Sequence[SummaryScore], has_several_datasets: bool
) -> Iterator[str]:
    always_pooled = []
    pooled_for_missing_class = []
    for score in scores:
        if score.pooled is not True:
            continue
        if run.record["metrics"][score.metric]["always_pooled"]:
            always_pooled.append(score)
        else:
            pooled_for_missing_class.append(score)
    if pooled_for_missing_class:
        datasets = dict.fromkeys(score.dataset for score in pooled_for_missing_class)
        subject = f"A test fold of {format_list(datasets)}" if has_several_datasets else "A test fold"
        metric_names = _format_metric_names(pooled_for_missing_class)
        yield f"{subject} lacked a class, so the folds of each repeat were pooled to compute {metric_names}."
    if always_pooled:
        yield f"The folds of each repeat are pooled to compute {_format_metric_names(always_pooled)}."


def _format_metric_names(scores: Sequence[SummaryScore]) -> str:
    return format_list(dict.fromkeys(score.metric_format.display_name for score in scores))
