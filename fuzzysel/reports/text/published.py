"""The sentences on a paper that a run reproduces: its name, its verdicts, and the effect of its leaks."""

import math
from collections.abc import Iterable

from fuzzysel.reports.published_values import PublishedValue, filter_by_verdict, list_published_values
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.notes import format_leakage_note, has_leaks
from fuzzysel.reports.text.wording import format_quantity

# The display names of the two runs. Neither holds published values.
RUN_LABELS = {"as-published": "ours (paper's protocol)", "leak-free": "ours (leak-free)"}


def describe_reproduction(run: RunResults) -> list[str]:
    """Describe how far `run` reproduces its paper.

    Parameters
    ----------
    run : RunResults
        The leak-free results of a comparison.

    Returns
    -------
    sentences : list of str
        The main result and then its details. It is empty if the config has neither `paper` nor `as_published`.
    """
    if not run.paper and not run.as_published:
        return []
    values = list_published_values(run)
    if values:
        sentences = [f"{run.paper or 'The paper'}: {format_verdict_counts(values)}."]
        sentences += describe_repeat_limit([run], has_verdicts=True)
    else:
        sentences = []
        if run.paper:
            sentences.append(
                f"These are our results for an experiment of {run.paper}. This run has no published values to"
                " compare them with."
            )
        sentences += describe_repeat_limit([run], has_verdicts=False)
    if run.as_published:
        leakage_sentences = [format_leakage_note(run.as_published)]
        if has_leaks(run.as_published):
            leakage_sentences.append(_describe_mean_score_change(run, run.as_published))
            leakage_sentences.append("Scores that are not labelled with the paper's protocol are leak-free.")
        sentences.append(" ".join(filter(None, leakage_sentences)))
    return sentences


def format_verdict_counts(values: list[PublishedValue]) -> str:
    """Format a clause with the number of `values` that have each verdict."""
    n_reproduced = len(filter_by_verdict(values, "reproduced"))
    excluded = filter_by_verdict(values, "not comparable")
    n_comparable = len(values) - len(excluded)
    if n_comparable:
        verb = "is" if n_reproduced == 1 else "are"
        comparable_values = format_quantity(n_comparable, "comparable published value")
        clause = f"{n_reproduced} of {comparable_values} {verb} reproduced within tolerance"
        if excluded:
            clause += f"; {len(excluded)} more {'is' if len(excluded) == 1 else 'are'} not comparable"
        return clause
    if len(values) == 1:
        return "the one published value is not comparable"
    return f"none of the {len(values)} published values is comparable"


def describe_repeat_limit(runs: Iterable[RunResults], *, has_verdicts: bool) -> list[str]:
    """Return a warning if `max_repeats` removed repeats from any of `runs`, and with `has_verdicts` its effect."""
    max_repeats = 0
    repeat_counts = set()
    for run in runs:
        run_limit = run.results.config.get("max_repeats")
        for dataset_record in run.record["datasets"].values():
            # Up to release 0.3.0 the count was not recorded, so the limit may or may not have applied.
            repeat_count = dataset_record.get("requested_repeats")
            if run_limit and (repeat_count is None or repeat_count > run_limit):
                max_repeats = max(max_repeats, run_limit)
                repeat_counts.add(repeat_count or 0)
    if not repeat_counts:
        return []

    if 0 in repeat_counts:
        warning = f"This run was limited to {format_quantity(max_repeats, 'repeat')} by --max-repeats."
        error_growth = "larger with fewer repeats"
    else:
        qualifier = "up to " if len(repeat_counts) > 1 else ""
        repeats = f"{max_repeats} of {qualifier}{max(repeat_counts):,} repeats"
        warning = f"This run was cut short by --max-repeats: {repeats}."
        error_ratio = math.sqrt(max(repeat_counts) / max_repeats)
        error_growth = (
            f"{qualifier or 'about '}{error_ratio:.{0 if error_ratio >= 10 else 1}f} times as large"
        )
    if has_verdicts:
        warning += (
            " Its verdicts are provisional, and may be wrong either way: the tolerances assume all the repeats,"
            f" while the error of a mean due to the random splits is {error_growth}, and p-values change too."
        )
    return [warning]


def build_attribution_notes(run: RunResults, leakage_note: str) -> list[str]:
    """Build the notes that say whose values a view shows. Its `leakage_note`, if it has one, already does."""
    notes = [leakage_note] if leakage_note else []
    if run.paper and not leakage_note:
        notes.append(f"These values are ours, for an experiment of {run.paper}, and not the published ones.")
    if run.paper or run.as_published:
        notes += describe_repeat_limit([run], has_verdicts=False)
    return notes


def _describe_mean_score_change(leak_free: RunResults, as_published: RunResults) -> str:
    if not leak_free.scores:
        return ""
    first_score = leak_free.scores[0]
    paired = leak_free.results.summary.merge(
        as_published.results.summary,
        on=["dataset", "selector", "classifier", "metric"],
        suffixes=("_leak_free", "_as_published"),
    )
    paired = paired[paired["metric"] == first_score.metric]
    change = (paired["mean_as_published"] - paired["mean_leak_free"]).mean()
    if math.isnan(change):
        return ""
    metric_format = first_score.metric_format
    if metric_format.is_quantity:
        change_text = metric_format.format_score(change)
    else:
        change_text = f"{100 * change:+z.1f} points" if metric_format.is_proportion else f"{change:+z.3f}"
    return f"On average the leaks change {metric_format.display_name} by {change_text}."
