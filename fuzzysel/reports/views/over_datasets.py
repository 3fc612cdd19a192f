"""Tables over all datasets: their shapes, the scores, the mean ranks and the significance tests."""

from collections.abc import Iterator
from dataclasses import replace

from fuzzysel.reports.run_results import RunResults, iter_rows
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.notes import build_omnibus_notes, build_score_notes, format_marks_note
from fuzzysel.reports.text.wording import format_sentence, format_significant
from fuzzysel.reports.units import DisplayUnit
from fuzzysel.reports.views.pivot import build_pivot_table

# The Wilcoxon table has a row for each pair, so it is limited to this many of the best-ranked selectors.
_MAX_WILCOXON_SELECTORS = 10


def build_datasets_table(run: RunResults) -> Table:
    """Build a table of each dataset's shape."""
    dataset_records = run.record["datasets"]
    rows = []
    for dataset, dataset_record in dataset_records.items():
        counts = (
            dataset_record["rows"],
            dataset_record["groups"],
            dataset_record["features"],
            len(dataset_record.get("truth", [])),
            dataset_record.get("probes"),
            len(dataset_record["classes"]),
        )
        count_cells = [Cell(f"{count:,}", count) if count else Cell() for count in counts]
        minority_cell = Cell()
        if class_sizes := dataset_record["classes"]:
            minority_percent = 100 * min(class_sizes.values()) / dataset_record["rows"]
            minority_cell = Cell(f"{minority_percent:.1f}", minority_percent)
        target_cells = [Cell(), Cell()]
        if target := dataset_record.get("target"):
            target_cells = [
                Cell(format_significant(value), value) for value in (target["mean"], target["std"])
            ]
        rows.append([Cell(dataset), *count_cells, minority_cell, *target_cells])
    column_names = (
        "dataset",
        "rows",
        "groups",
        "features",
        "true features",
        "probes",
        "classes",
        "smallest class (%)",
        "target mean",
        "target standard deviation",
    )
    notes = []
    if any(dataset_record.get("probes") for dataset_record in dataset_records.values()):
        notes.append("Probes are shuffled copies of real columns, and count among the features.")
    table = Table("datasets", "The datasets", [(name,) for name in column_names], rows, notes=notes)
    return table.drop_empty_columns()


def iter_overview_tables(run: RunResults) -> Iterator[Table]:
    """Yield a table of selectors by datasets for each primary pair of a classifier and a metric."""
    for classifier, metric in run.primary_classifier_metric_pairs:
        scores = [score for score in run.scores if (score.classifier, score.metric) == (classifier, metric)]
        table = build_pivot_table(
            run,
            name="overview",
            title=f"Mean {run.get_metric_format(metric).format_name_with_classifier(classifier)}",
            where={"classifier": classifier, "metric": metric},
            rows="selector",
            columns="dataset",
            bold="selector",
            marks=True,
        )
        table = replace(table, name=f"overview-{classifier or metric}")
        yield table.with_notes(*build_score_notes(run, scores))


def build_mean_ranks_table(run: RunResults) -> Table:
    """Build a table of each selector's mean rank, for every classifier and metric."""
    table = build_pivot_table(
        run,
        name="ranks",
        title="Mean rank over the datasets",
        table="ranks",
        rows="selector",
        columns=["classifier", "metric"],
        bold="selector",
        digits=2,
    )
    return table.with_notes("The selectors are ranked on each dataset, and rank 1 is best.")


def iter_significance_tables(run: RunResults) -> Iterator[Table]:
    """Yield the rank tests and then Wilcoxon's tests, for each primary pair. All but the first are folded."""
    for classifier, metric in run.primary_classifier_metric_pairs:
        table = build_rank_tests_table(run, classifier, metric)
        file_name = run.make_file_name(table.name, classifier, metric)
        yield replace(table, name=file_name, folded=file_name != table.name)
    for classifier, metric in run.primary_classifier_metric_pairs:
        table = build_wilcoxon_table(run, classifier, metric)
        yield replace(table, name=run.make_file_name(table.name, classifier, metric), folded=True)


def build_rank_tests_table(run: RunResults, classifier: str, metric: str) -> Table:
    """Build a table that tests each mean rank against the control's, with the omnibus tests in its notes."""
    tests = list(iter_rows(run.get_cross_dataset_tests(classifier, metric)))
    holm_tests = {test.other: test for test in tests if test.test == "holm"}
    dunn_tests = {test.other: test for test in tests if test.test == "bonferroni-dunn"}
    if not holm_tests:
        return Table("", "", [], [])
    control = next(iter(holm_tests.values())).selector

    rows = []
    for rank_row in iter_rows(run.get_mean_ranks(classifier, metric)):
        rank_cell = _make_number_cell(rank_row.mean_rank)
        test_cells = [Cell()] * 4
        if holm := holm_tests.get(rank_row.selector):
            p_values = (holm.p_value, dunn_tests[rank_row.selector].p_adjusted, holm.p_adjusted)
            test_cells = [_make_number_cell(holm.statistic), *map(_make_p_value_cell, p_values)]
            rank_cell = rank_cell._replace(
                mark=run.format_significance_mark(-holm.difference, holm.p_adjusted)
            )
        rows.append([Cell(rank_row.selector), rank_cell, *test_cells])

    notes = build_omnibus_notes(run, classifier, metric)
    notes.append(f"z and p compare each mean rank with that of {control}.")
    if control != run.baseline:
        notes.append(
            "It was chosen for having the best mean rank, so p is adjusted over all the pairs of selectors."
        )
    if any(rank_cell.mark for _, rank_cell, *_ in rows):
        notes.append(format_marks_note(run, control))
    notes += _build_caution_notes(run, classifier, metric)
    metric_name = run.get_metric_format(metric).format_name_with_classifier(classifier)
    headings: list[tuple[str, ...]] = [("selector",), ("mean rank",), ("z",), ("p",)]
    headings += [("adjusted p", "Bonferroni–Dunn"), ("adjusted p", "Holm")]
    return Table("rank-tests", f"Mean ranks against {control}, by {metric_name}", headings, rows, notes=notes)


def build_wilcoxon_table(run: RunResults, classifier: str, metric: str) -> Table:
    """Build a table of Wilcoxon's tests among the best-ranked selectors, the baseline and the references."""
    ranked_selectors = run.get_mean_ranks(classifier, metric)["selector"].tolist()
    selectors = [
        selector
        for index, selector in enumerate(ranked_selectors)
        if index < _MAX_WILCOXON_SELECTORS or selector == run.baseline
    ]
    selectors += [reference for reference in run.references if reference not in ranked_selectors]
    tests = run.get_cross_dataset_tests(classifier, metric)
    tested_selectors = {*tests["selector"], *tests["other"]}
    selectors = [selector for selector in selectors if selector in tested_selectors]
    metric_name = run.get_metric_format(metric).format_name_with_classifier(classifier)
    table = build_pivot_table(
        run,
        name="wilcoxon",
        title=f"Wins, ties, losses and Wilcoxon's test over the datasets, by {metric_name}",
        table="tests",
        where={
            "dataset": "",
            "test": "wilcoxon",
            "classifier": classifier,
            "metric": metric,
            "selector": selectors,
            "other": selectors,
        },
        rows=["selector", "other"],
        values=["wins", "ties", "losses", "p_value", "p_adjusted"],
        labels={"other": "against"},
    )
    notes = _build_caution_notes(run, classifier, metric)
    if set(ranked_selectors) - set(selectors):
        notes.append(
            f"These are the {_MAX_WILCOXON_SELECTORS} with the best mean ranks: tests.csv has every pair."
        )
    return table.with_notes(*notes)


def _build_caution_notes(run: RunResults, classifier: str, metric: str) -> list[str]:
    notes = run.get_cross_dataset_tests(classifier, metric)["note"].unique()
    return [format_sentence(f"Caution: {note}") for note in notes if note]


def _make_number_cell(value: float) -> Cell:
    return Cell(DisplayUnit().format_value(value, digits=2), value)


def _make_p_value_cell(p_value: float) -> Cell:
    return Cell(DisplayUnit("p-value").format_value(p_value, digits=3), p_value)
