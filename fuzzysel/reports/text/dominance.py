"""The sentences on a few columns that dominate a selection, and on the selection without them."""

import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from fuzzysel.core.results import DominanceRecord
from fuzzysel.reports.run_results import RunResults, iter_rows
from fuzzysel.reports.text.paragraph import Paragraph
from fuzzysel.reports.text.wording import format_full_list, format_list, format_sentence


class SelectionOutcome(NamedTuple):
    """The list and the scores of a selection, with or without the dominant columns.

    Attributes
    ----------
    features : list of str
    cv_scores, test_scores : dict of str to row
        By metric, the rows of the summary table for the first classifier, and those of the validation table.
    """

    features: list[str]
    cv_scores: dict[str, Any]
    test_scores: dict[str, Any]


def get_dominance_record(run: RunResults) -> DominanceRecord | None:
    """Return the record of the dominant columns of a `select`, or None if it has none."""
    return run.record["select"].get("dominance")


def format_dominant_columns(record: DominanceRecord) -> str:
    """Join the names of all the dominant columns, however long they are."""
    return format_full_list(record["columns"])


def get_selection_outcomes(run: RunResults) -> tuple[SelectionOutcome, SelectionOutcome]:
    """Return the outcomes with and without the dominant columns. The second is empty if that selection failed."""
    results = run.results

    def build_outcome(
        selected: pd.DataFrame, summary: pd.DataFrame, validation: pd.DataFrame
    ) -> SelectionOutcome:
        selector_rows = summary[summary["selector"] == run.record["select"]["selector"]]
        return SelectionOutcome(
            features=selected["feature"].tolist(),
            cv_scores={row.metric: row for row in iter_rows(selector_rows.drop_duplicates("metric"))},
            test_scores={row.metric: row for row in iter_rows(validation)},
        )

    return (
        build_outcome(results.selected, results.summary, results.validation),
        build_outcome(
            results.selected_without_dominant,
            results.summary_without_dominant,
            results.validation_without_dominant,
        ),
    )


def describe_dominance(run: RunResults) -> list[Paragraph]:
    """Describe the dominant columns, what to check about them, and the selection with and without them.

    Parameters
    ----------
    run : RunResults
        The results of `select`.

    Returns
    -------
    paragraphs : list of Paragraph
        Empty if no columns dominate.
    """
    record = get_dominance_record(run)
    if record is None:
        return []
    columns = format_dominant_columns(record)
    if len(record["columns"]) == 1:
        finding = f"One column, {columns}, dominates the others."
        question = "it was known before the outcome, and was not computed from it"
        pronoun = "it"
    else:
        finding = f"The columns {columns} dominate the others."
        question = "they were known before the outcome, and neither define it nor were computed from it"
        pronoun = "them"
    drop_option = run.adapt_advice("--drop")
    group_option = run.adapt_advice("--group")
    drop_value = record["drop"] if run.record.get("from_config") else shlex.quote(",".join(record["drop"]))
    outcome, ablation_outcome = get_selection_outcomes(run)
    details = [
        "That may be a strong predictor or target leakage, such as an earlier model's prediction or a result of the"
        f" outcome. The data cannot tell which, so check that {question}.",
        f"With {pronoun}, {_describe_outcome(run, outcome, has_signal=True)}.",
    ]
    if "signal" in record:
        details.append(f"Without {pronoun}, {_describe_outcome(run, ablation_outcome, record['signal'])}.")
    if "error" in record:
        cause = run.adapt_advice(record["error"])
        details.append(format_sentence(f"The selection without {pronoun} is incomplete: {cause}"))
    details += [
        f"For the model without {pronoun}, add {drop_option} {drop_value} and run again.",
        f"If a column names subjects, sites or batches, give it to {group_option} instead.",
    ]
    return [Paragraph(finding, details)]


def _describe_outcome(run: RunResults, outcome: SelectionOutcome, has_signal: bool) -> str:
    """Describe the list of `outcome` and its scores on the optimized metric, as a clause."""
    features = format_list(outcome.features, max_items=10)
    clause = f"the list is {features}" if features else "no feature is kept"
    if not has_signal:
        clause = f"no further signal is found, so {clause}"
    if not features:
        return clause

    metric = run.record["select"]["metric"]
    metric_format = run.get_metric_format(metric)
    scores = []
    if row := outcome.cv_scores.get(metric):
        score_text = metric_format.format_score(row.mean, row.ci_low, row.ci_high)
        scores.append(f"{score_text} by cross-validation of the procedure")
    if row := outcome.test_scores.get(metric):
        scores.append(f"{metric_format.format_score(row.value)} on the test file")
    return f"{clause}; {metric_format.display_name} is {' and '.join(scores)}" if scores else clause


def describe_dominance_method(run: RunResults) -> Iterator[str]:
    """Describe the test for dominant columns and the second selection, for the methods section."""
    record = get_dominance_record(run)
    if record is None:
        return
    finding = (
        "A cross-validated least-squares screen on the same rows found that"
        f" {format_dominant_columns(record)} dominated the other features"
    )
    if "signal" not in record:
        yield f"{finding}, and a second selection on the others alone failed."
        return
    outcome, ablation_outcome = get_selection_outcomes(run)
    repetition = "the whole procedure was repeated on the others alone"
    if outcome.cv_scores:
        repetition += ", on the same splits" if record["same_splits"] else ", on splits drawn for that table"
    yield f"{finding}, so {repetition}."
    yield f"From all the features, {_describe_outcome(run, outcome, has_signal=True)}."
    yield f"From the others alone, {_describe_outcome(run, ablation_outcome, record['signal'])}."
