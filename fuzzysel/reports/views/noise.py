"""The built-in tables of scores, subset sizes and rank tests at each noise level."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from fuzzysel.reports.run_results import RunResults, iter_rows
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.notes import format_marks_note
from fuzzysel.reports.text.wording import format_sentence
from fuzzysel.reports.units import DisplayUnit
from fuzzysel.reports.views.pivot import build_pivot_table

_NOISE_LABELS = {"feature": "feature noise", "label": "label noise"}


def build_noise_table(run: RunResults, dataset: str) -> Table:
    """Build a table of the first metric on `dataset` at each noise level."""
    metric = next(iter(run.results.noise["metric"]), "")
    metric_name = run.get_metric_format(metric).display_name
    return build_pivot_table(
        run,
        name="noise",
        title=f"Mean {metric_name} under noise in the training rows of {dataset}",
        table="noise",
        where={"dataset": dataset, "metric": metric},
        rows=["classifier", "selector"],
        columns=["noise", "level"],
        bold="selector",
        marks=True,
        labels=_NOISE_LABELS,
    )


def build_noise_sizes_table(run: RunResults, dataset: str | None = None) -> Table:
    """Build a table of the mean subset size at each noise level, on `dataset` or else over all datasets."""
    first_row = next(iter_rows(run.results.noise.dropna(subset="n_features")), None)
    if first_row is None:
        return Table("", "", [], [])
    return build_pivot_table(
        run,
        name="noise-sizes",
        title=f"Mean subset size under noise in the training rows of {dataset or 'all datasets'}",
        table="noise",
        where={
            "dataset": dataset or run.datasets,
            "classifier": first_row.classifier,
            "metric": first_row.metric,
        },
        rows="selector",
        columns=["noise", "level"],
        values="n_features",
        labels=_NOISE_LABELS,
    )


def iter_noise_rank_tables(run: RunResults) -> Iterator[Table]:
    """Yield a table of the mean ranks and their tests at each noise level, for each primary pair that has any."""
    for classifier, metric in run.primary_classifier_metric_pairs:
        ranks, tests = (
            table[(table["classifier"] == classifier) & (table["metric"] == metric)]
            for table in (run.results.noise_ranks, run.results.noise_tests)
        )
        if len(ranks):
            metric_name = run.get_metric_format(metric).format_name_with_classifier(classifier)
            yield replace(
                _build_rank_table(run, ranks, tests),
                name=run.make_file_name("noise-ranks", classifier, metric),
                title=f"Mean ranks under noise in the training rows, by {metric_name}",
            )


def _build_rank_table(run: RunResults, ranks: pd.DataFrame, tests: pd.DataFrame) -> Table:
    """Lay out the `ranks` and `tests` of one classifier and metric, with a column for each noise level."""
    selectors = ranks["selector"].unique().tolist()
    headings: list[tuple[str, ...]] = [("selector",)]
    columns = [[Cell(label) for label in [*selectors, "Friedman's p", "critical difference"]]]
    for noise, level in sorted(set(iter_rows(ranks[["noise", "level"]]))):
        level_ranks, level_tests = (
            list(iter_rows(table[(table["noise"] == noise) & (table["level"] == level)]))
            for table in (ranks, tests)
        )
        headings.append((_NOISE_LABELS[noise], f"level = {level:g}"))
        columns.append(_build_rank_column(run, selectors, level_ranks, level_tests))
    rows = [list(row) for row in zip(*columns, strict=True)]
    body = rows[: len(selectors)]
    footer = [row for row in rows[len(selectors) :] if any(cell.text for cell in row[1:])]

    notes = ["The selectors are ranked on each dataset, and rank 1 is best."]
    if any(cell.mark for row in body for cell in row):
        control = run.baseline if run.baseline in selectors else "the best selector"
        notes.append(format_marks_note(run, f"{control} at that level"))
    notes += [format_sentence(f"Caution: {note}") for note in tests["note"].unique() if note]
    return Table("", "", headings, body, notes=notes, footer=footer)


def _build_rank_column(
    run: RunResults, selectors: list[str], ranks: list[Any], tests: list[Any]
) -> list[Cell]:
    """Build one level's cells: the mean rank of each of `selectors`, Friedman's p and the critical difference."""
    marks = {
        test.other: run.format_significance_mark(-test.difference, test.p_adjusted)
        for test in tests
        if test.test == "holm"
    }
    cells = {
        row.selector: Cell(f"{row.mean_rank:.2f}", row.mean_rank, mark=marks.get(row.selector, ""))
        for row in ranks
    }
    p_value = next((test.p_value for test in tests if test.test == "friedman"), math.nan)
    critical_difference = ranks[0].critical_difference
    return [
        *(cells.get(selector, Cell()) for selector in selectors),
        Cell(DisplayUnit("p-value").format_value(p_value, digits=3), p_value),
        Cell(f"{critical_difference:.2f}", critical_difference),
    ]
