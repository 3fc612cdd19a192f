"""What each kind of report holds, in order: a comparison of selectors, or a selection of features."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from fuzzysel.core.results import Results
from fuzzysel.reports import figures
from fuzzysel.reports.figures.chart import Chart
from fuzzysel.reports.run_results import MAX_DETAILED_DATASETS, RunResults
from fuzzysel.reports.table import Table
from fuzzysel.reports.text import answer, selection_answer
from fuzzysel.reports.text.notes import build_dataset_notes, build_external_ranking_notes, format_leakage_note
from fuzzysel.reports.text.paragraph import Paragraph
from fuzzysel.reports.views import final_model, noise, over_datasets, selection, tables
from fuzzysel.reports.views.heatmaps import build_heatmap_tables, build_overlap_table
from fuzzysel.reports.views.published import PublishedValueTables

SectionItem = str | Table | Chart

_MAX_TERMINAL_ROWS = 30
_MAX_TERMINAL_FEATURES = 20
_HELD_OUT_CHART_NOTE = (
    "Each row was predicted with the list of its own resample, which may differ from the final list."
)
_REDUCED_FIGURES_NOTE = (
    f"With over {MAX_DETAILED_DATASETS} datasets, each one's figures come as PNG alone, and without those"
    " of intervals and trade-offs. For all of them, put `report: all` in the output directory's"
    " config.yaml and run `fuzzysel report`."
)


@dataclass
class Section:
    """Part of the page: paragraphs, tables and charts. Those with a name are also written as files."""

    title: str
    items: Sequence[SectionItem]
    leakage_note: str = ""  # the note that marks every item as run under the paper's protocol
    dataset: str = ""  # ends the names of its files
    on_page: bool = True
    folded: bool = False
    is_leading: bool = False  # whether it precedes the config's views


@dataclass
class Report(ABC):
    """The sections that all kinds of report share."""

    run: RunResults
    title = ""  # the datasets' names follow it

    def build_opening_paragraphs(self, *, include_notices: bool = True) -> list[Paragraph]:
        """Build the paragraphs with which the terminal and the page begin: any cautions, and then the answer.

        With `include_notices`, findings of dependent rows and the task follow. A run logs both before it starts.
        """
        run = self.run
        cautions = [
            f"Caution on {name}: {run.adapt_advice(caution)}"
            for name, dataset in run.record["datasets"].items()
            for caution in dataset.get("cautions", [])
        ]
        cautions += build_external_ranking_notes(run, "all-rows", "unchecked-splits")
        paragraphs = [*map(Paragraph, cautions), *self.build_conclusions()]
        if include_notices:
            paragraphs += [*answer.describe_dependent_rows(run), *answer.describe_task(run)]
        return paragraphs

    @abstractmethod
    def build_conclusions(self) -> list[Paragraph]:
        """Build the answer, with the main result first."""

    @abstractmethod
    def iter_terminal_tables(self) -> Iterator[Table]:
        """Yield the tables that follow the answer on the terminal."""

    @abstractmethod
    def iter_dataset_items(self, run: RunResults, dataset: str) -> Iterator[SectionItem]:
        """Yield the first items of the section for `dataset`, in the leak-free or the as-published `run`."""

    def iter_sections(self) -> Iterator[Section]:
        is_full = self.run.is_full_report
        yield from _iter_published_value_sections(self.run)
        if is_full and self.run.scores:
            yield Section(
                "Data", [over_datasets.build_datasets_table(self.run)], on_page=len(self.run.datasets) > 1
            )
        for run in filter(None, (self.run, self.run.as_published)):
            leakage_note = format_leakage_note(run) if run.allows_leakage else ""
            if run.scores:
                yield Section("Summary", [tables.build_summary_table(run)], leakage_note, on_page=not is_full)
            if not is_full:
                continue
            if run.scores:
                yield Section("Overview", _build_overview_items(run), leakage_note)
            for name in run.record["datasets"]:
                items = [
                    *self.iter_dataset_items(run, name),
                    *_fold_tables(
                        tables.build_tuning_choices_table(run, name), *build_heatmap_tables(run, name)
                    ),
                    " ".join(build_dataset_notes(run, name)),
                ]
                yield Section(name, items, leakage_note, name, folded=len(run.record["datasets"]) > 1)


class ComparisonReport(Report):
    title = "Feature selectors on"

    def __init__(self, run: RunResults) -> None:
        super().__init__(run)
        if run.paper:
            self.title = f"Reproducing {run.paper} on"

    def build_conclusions(self) -> list[Paragraph]:
        return answer.describe_comparison(self.run)

    def iter_terminal_tables(self) -> Iterator[Table]:
        run = self.run
        yield from PublishedValueTables(run).iter_terminal_tables()
        has_many_datasets = len(run.datasets) > answer.MAX_DESCRIBED_DATASETS
        if has_many_datasets:
            for table in (next(over_datasets.iter_overview_tables(run)), noise.build_noise_sizes_table(run)):
                yield _limit_selectors(table, run, run.datasets[0])
        else:
            for dataset in run.datasets:
                for table in (
                    *tables.iter_metric_tables(run, dataset),
                    noise.build_noise_table(run, dataset),
                    noise.build_noise_sizes_table(run, dataset),
                ):
                    yield _limit_selectors(table, run, dataset)
        for table in islice(noise.iter_noise_rank_tables(run), 1):
            yield _limit_selectors(table, run, run.datasets[0])

    def iter_dataset_items(self, run: RunResults, dataset: str) -> Iterator[SectionItem]:
        if run.allows_leakage or len(run.datasets) > answer.MAX_DESCRIBED_DATASETS:
            yield answer.describe_dataset_results(run, dataset).text
        if dataset in run.datasets:
            # With one dataset this is the whole summary, which has its files already.
            table = tables.build_summary_table(run, dataset)
            yield table if len(run.datasets) > 1 else replace(table, is_file=False)
        if run.has_reduced_figures:
            yield from (
                replace(chart, has_pdf=False)
                for chart in figures.iter_charts(figures.FOR_EACH_DATASET, run, dataset)
            )
        else:
            yield from figures.iter_charts(
                [*figures.FOR_EACH_DATASET, *figures.FOR_A_COMPARISON], run, dataset
            )
        yield from tables.iter_subset_curve_tables(run, dataset)
        yield from (noise.build_noise_table(run, dataset), noise.build_noise_sizes_table(run, dataset))
        yield tables.build_subsets_table(run, dataset)
        yield from _fold_tables(build_overlap_table(run, dataset))


class SelectionReport(Report):
    title = "Features of"

    def build_conclusions(self) -> list[Paragraph]:
        return selection_answer.describe_selection(self.run)

    def iter_terminal_tables(self) -> Iterator[Table]:
        for table in (
            selection.build_selected_features_table(self.run, brief=True),
            selection.build_ablation_features_table(self.run, brief=True),
            final_model.build_effects_table(self.run, brief=True),
        ):
            n_omitted = len(table.rows) - _MAX_TERMINAL_FEATURES
            if n_omitted > 0:
                table = replace(table, rows=table.rows[:_MAX_TERMINAL_FEATURES])
                table = table.with_notes(f"And {n_omitted} more, in {table.name}.csv.")
            yield table
        yield from (
            selection.build_expected_scores_table(self.run, brief=True),
            selection.build_ablation_scores_table(self.run),
            selection.build_size_sparkline_table(self.run),
        )

    def iter_dataset_items(self, run: RunResults, dataset: str) -> Iterator[SectionItem]:
        has_curves = not (run.results.curves.empty and run.results.noise.empty)
        return figures.iter_charts(figures.FOR_EACH_DATASET if has_curves else (), run, dataset)

    def iter_sections(self) -> Iterator[Section]:
        run = self.run
        [(name, dataset)] = run.record["datasets"].items()

        def iter_selection_charts(*function_names: str) -> Iterator[Chart]:
            return figures.iter_charts(function_names if run.is_full_report else (), run, name)

        yield Section("Notes on the data", build_dataset_notes(run, name))
        yield Section(
            "Without the dominant columns",
            [selection.build_ablation_scores_table(run), selection.build_ablation_features_table(run)],
        )
        if dataset["classes"]:
            yield Section("The classes", [final_model.build_class_counts_table(run)])
        yield Section(
            "The list",
            [
                selection.build_selected_features_table(run),
                *iter_selection_charts("selection:iter_class_distribution_charts"),
            ],
        )
        yield Section(
            "The model", [selection_answer.describe_final_model(run), final_model.build_effects_table(run)]
        )
        if not run.results.selected.empty:
            yield Section("Size and score", [*iter_selection_charts(*figures.FOR_A_SELECTION)], dataset=name)
        held_out_charts = [
            replace(chart, notes=[*chart.notes, _HELD_OUT_CHART_NOTE])
            for chart in iter_selection_charts(
                "selection:iter_held_out_charts", "selection:iter_residual_charts"
            )
        ]
        yield Section("On new rows", [selection.build_expected_scores_table(run), *held_out_charts])
        yield Section("Left out", [final_model.build_excluded_features_table(run)])
        # What compares selectors would mislead here, and is written as files alone.
        yield from (replace(section, on_page=False) for section in super().iter_sections())


def _limit_selectors(table: Table, run: RunResults, dataset: str) -> Table:
    """Keep the rows of the top selectors on `dataset`. The last stub column of `table` holds the selectors."""
    if len({row[table.stub - 1].text for row in table.rows}) <= _MAX_TERMINAL_ROWS:
        return table
    top_selectors = run.select_top_selectors(dataset, _MAX_TERMINAL_ROWS)
    rows = [row for row in table.rows if row[table.stub - 1].text in top_selectors]
    note = f"Only the best selectors on {dataset} and any references are shown: see summary.csv."
    return replace(table, rows=rows).with_notes(note)


def _iter_published_value_sections(run: RunResults) -> Iterator[Section]:
    """Yield the published values beside ours: on the page by the paper's tables, and in one table for the files."""
    published = PublishedValueTables(run)
    if not published.values:
        return
    items: list[SectionItem] = [
        " ".join(published.build_method_notes()),
        published.build_counts_table(),
        published.build_mismatch_table(),
        *published.iter_item_tables(),
    ]
    yield Section("Published values beside ours", items, is_leading=True)
    yield Section("All published values", [published.build_full_table()], on_page=False)


def _build_overview_items(run: RunResults) -> list[SectionItem]:
    """Build the figures and tables that span the datasets."""
    items: list[SectionItem] = [*figures.iter_charts(figures.OVER_DATASETS, run)]
    if len(run.datasets) > 1:
        items += over_datasets.iter_overview_tables(run)
        items.append(over_datasets.build_mean_ranks_table(run))
        items += over_datasets.iter_significance_tables(run)
        items += noise.iter_noise_rank_tables(run)
        items += _fold_tables(build_overlap_table(run))
    if run.has_reduced_figures:
        items.append(_REDUCED_FIGURES_NOTE)
    return items


def _fold_tables(*detail_tables: Table) -> list[Table]:
    return [replace(table, folded=True) for table in detail_tables]


def build_report(results: Results) -> Report:
    return (SelectionReport if "select" in results.record else ComparisonReport)(RunResults(results))
