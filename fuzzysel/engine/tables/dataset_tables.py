"""Building one dataset's rows of the result tables, and its entry in run.json."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.notes import Note
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.results import DatasetRecord, add_notes
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.engine.tables.cardinality_bias import build_cardinality_cautions
from fuzzysel.engine.tables.long_tables import LongTableBuilder
from fuzzysel.engine.tables.paired import compare_with_control, iter_paired_test_rows
from fuzzysel.engine.tables.result_reader import ResultReader, SelectorCVResults
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.metrics.predictions import OutOfFoldPredictions
from fuzzysel.metrics.scoring import compute_finite_mean
from fuzzysel.stats.significance import SelectorScores, compute_confidence_interval
from fuzzysel.stats.stability import STABILITY_MEASURES


class _NoiseCondition(NamedTuple):
    """The columns of noise.csv within which selectors are compared."""

    noise: str
    level: float
    classifier: str
    metric: str


class DatasetTabulator:
    """Adds the results in `reader` to the long `tables`."""

    def __init__(self, reader: ResultReader, tables: LongTableBuilder) -> None:
        self._reader = reader
        self._plan = reader.dataset_plan
        self._add_rows = partial(tables.add_rows, dataset=self._plan.name)
        self._feature_names = np.array(self._plan.data.feature_names, dtype=object)
        self._full_rankings: dict[SelectorRun, Ranking] = {}
        # The scores for the paired tests, by (classifier, metric) or noise condition, and then by selector label.
        self._scores: dict[tuple[str, str], dict[str, SelectorScores]] = defaultdict(dict)
        self._noisy_scores: dict[_NoiseCondition, dict[str, SelectorScores]] = defaultdict(dict)
        # The mean subset size, by selector label, kind of noise and level.
        self._noisy_sizes: dict[tuple[str, str, float], float] = {}

    def tabulate_results(self) -> DatasetRecord:
        """Add every row, and return the dataset's entry in run.json."""
        notes = list(self._plan.data.dataset.notes)
        for selector_run in self._reader.selector_runs:
            notes += self._tabulate_selector(selector_run)
        for (classifier, metric), scores in self._scores.items():
            for row in iter_paired_test_rows(self._plan, scores):
                self._add_rows("tests", classifier=classifier, metric=metric, **row)
        self._add_noise_rows()
        cautions = build_cardinality_cautions(self._plan, self._full_rankings)
        return _build_dataset_record(self._plan, notes, cautions)

    def _tabulate_selector(self, selector_run: SelectorRun) -> list[Note]:
        """Add the rows of `selector_run`, and return the notes on its rankings."""
        split_rankings = []
        frequencies = np.full(len(self._feature_names), np.nan)
        if self._plan.design.splits:
            draws = self._reader.read_cv_results(self._plan.cv_workload, selector_run)
            split_rankings = draws[0].rankings
            self._tabulate_scores(selector_run, draws)
            frequencies = self._tabulate_selections(selector_run, split_rankings)
            self._add_stability_rows(selector_run, split_rankings, "splits")
            self._add_noisy_stability_rows(selector_run)
            self._collect_noisy_scores(selector_run, draws)

        [(full_ranking, seconds)] = self._reader.read_rankings(self._plan.full_data_workload, selector_run)
        self._full_rankings[selector_run] = full_ranking
        positions = np.arange(1, len(full_ranking.order) + 1)
        self._add_rows(
            "rankings",
            selector=selector_run.label,
            position=positions,
            feature=self._feature_names[full_ranking.order],
            score=full_ranking.scores,
            frequency=frequencies[full_ranking.order],
            kept=positions <= full_ranking.n_selected,
        )
        self._add_rows("timings", selector=selector_run.label, seconds=seconds)
        return [
            ranking.note.with_params(selector=selector_run.label)
            for ranking in [*split_rankings, full_ranking]
            if ranking.note
        ]

    def _tabulate_scores(self, selector_run: SelectorRun, draws: list[SelectorCVResults]) -> None:
        """Add the rows of every classifier and metric, and keep the scores for the paired tests."""
        subset_sizes = _compute_subset_sizes(draws[0].rankings, selector_run.sizes)
        add_score_rows = partial(self._add_score_rows, selector_run, subset_sizes)
        for classifier in draws[0].predictions:
            compared_predictions = _get_compared_predictions(draws, classifier, selector_run)
            for metric, scorer in self._reader.scorers.items():
                scores = SelectorScores(compared_predictions, scorer, self._plan.design)
                self._scores[classifier, metric][selector_run.label] = scores
                values = np.array([scorer.score_splits(draw.predictions[classifier]) for draw in draws])
                add_score_rows(values, classifier, metric, scores)
        for metric in draws[0].subset_scores:
            values = np.array([draw.subset_scores[metric] for draw in draws])
            add_score_rows(values, "", metric, None)

    def _add_score_rows(
        self,
        selector_run: SelectorRun,
        subset_sizes: IntArray,
        values: FloatArray,
        classifier: str,
        metric: str,
        scores: SelectorScores | None,
    ) -> None:
        """Add one metric's rows of scores.csv, summary.csv and curves.csv.

        `subset_sizes` has shape (n_splits, n_sizes + 1) and `values` has shape (n_draws, n_splits, n_sizes + 1).
        The last column is at the compared size. For a subset metric, `classifier` is empty and `scores` is None.
        """
        design = self._plan.design
        compared_by_draw = values[..., selector_run.compared_size_indices]
        compared_values = compute_finite_mean(np.hstack(list(compared_by_draw)), axis=1)
        split_values = np.column_stack([compute_finite_mean(values[..., :-1]), compared_values])
        is_pooled = scores is not None and scores.scorer.needs_pooling(design.held_out_index)
        if is_pooled:  # all splits of a repeat then have the same value
            first_splits = [splits[0] for splits in design.held_out_index.splits_by_repeat]
            split_values = split_values[first_splits]
        means, stds = _compute_mean_and_std(split_values)
        ci_low, ci_high = (
            compute_confidence_interval(means[-1], scores, design) if scores else (np.nan, np.nan)
        )

        add_rows = partial(self._add_rows, selector=selector_run.label, classifier=classifier, metric=metric)
        n_selected = subset_sizes[:, -1]
        add_rows(
            "scores",
            size=selector_run.size.value,
            split=np.arange(len(n_selected)),
            n_features=n_selected,
            value=compared_values,
        )
        add_rows(
            "summary",
            size=selector_run.size.value,
            n_features=n_selected.mean(),
            mean=means[-1],
            std=stds[-1],
            ci_low=ci_low,
            ci_high=ci_high,
            pooled=is_pooled,
        )
        add_rows(
            "curves",
            size=np.array(selector_run.sizes, np.intp),
            n_features=subset_sizes[:, :-1].mean(axis=0),
            mean=means[:-1],
            std=stds[:-1],
        )

    def _tabulate_selections(self, selector_run: SelectorRun, rankings: list[Ranking]) -> FloatArray:
        """Add the rows of selections.csv and choices.csv. Return the fraction of splits that selected each feature."""
        add_rows = partial(self._add_rows, selector=selector_run.label)
        split_indices = np.arange(len(rankings))
        n_selected = np.array([ranking.n_selected for ranking in rankings])
        features = np.concatenate([ranking.order[: ranking.n_selected] for ranking in rankings])
        add_rows(
            "selections",
            split=split_indices.repeat(n_selected),
            position=_concatenate_ranges(n_selected) + 1,
            feature=self._feature_names[features],
        )
        choices = [ranking.selected_candidate for ranking in rankings]
        if any(choices):
            add_rows("choices", split=split_indices, choice=np.array(choices, dtype=object))
        return np.bincount(features, minlength=len(self._feature_names)) / len(rankings)

    def _add_stability_rows(
        self, selector_run: SelectorRun, rankings: list[Ranking], perturbation: str
    ) -> None:
        """Add each stability measure of `rankings`, at each size of the curve and at the compared size."""
        subset_sizes = _compute_subset_sizes(rankings, selector_run.sizes)
        n_ranked = np.array([len(ranking.order) for ranking in rankings])
        features = np.concatenate([ranking.order for ranking in rankings])
        ranks = _concatenate_ranges(n_ranked)
        for size_index, size in enumerate([*selector_run.sizes, selector_run.size.value]):
            is_compared = size_index == len(selector_run.sizes)
            if not is_compared and size == selector_run.size.count:
                continue  # it would duplicate the rows of the compared size
            n_selected = subset_sizes[:, size_index]
            selected_features = features[ranks < n_selected.repeat(n_ranked)]
            selection_counts = np.bincount(selected_features, minlength=len(self._feature_names))
            for measure, compute_stability in STABILITY_MEASURES.items():
                self._add_rows(
                    "stability",
                    selector=selector_run.label,
                    perturbation=perturbation,
                    size=size,
                    compared=is_compared,
                    measure=measure,
                    value=compute_stability(selection_counts, n_selected),
                )

    def _add_noisy_stability_rows(self, selector_run: SelectorRun) -> None:
        """Add the stability of the rankings of noisy copies of all rows."""
        for (noise, should_pad), workload in self._plan.noisy_copy_workloads.items():
            rankings = [ranking for ranking, _ in self._reader.read_rankings(workload, selector_run)]
            if should_pad:
                rankings = [
                    _pad_ranking(ranking, selector_run, len(self._feature_names)) for ranking in rankings
                ]
            self._add_stability_rows(selector_run, rankings, str(noise))

    def _collect_noisy_scores(self, selector_run: SelectorRun, clean_draws: list[SelectorCVResults]) -> None:
        """Keep the scores at each noise level for `_add_noise_rows`. `clean_draws` are those of level 0."""
        workloads = self._plan.noisy_cv_workloads
        draws_by_noise = {(noise.kind, 0.0): clean_draws for noise in workloads}
        for noise, workload in workloads.items():
            draws_by_noise[noise] = self._reader.read_cv_results(workload, selector_run)
        for (kind, level), draws in sorted(draws_by_noise.items()):
            sizes = [ranking.n_selected for ranking in draws[0].rankings]
            self._noisy_sizes[selector_run.label, kind, level] = float(np.mean(sizes))
            for classifier in draws[0].predictions:
                compared_predictions = _get_compared_predictions(draws, classifier, selector_run)
                for metric, scorer in self._reader.scorers.items():
                    condition = _NoiseCondition(kind, level, classifier, metric)
                    scores = SelectorScores(compared_predictions, scorer, self._plan.design)
                    self._noisy_scores[condition][selector_run.label] = scores

    def _add_noise_rows(self) -> None:
        """Add the rows of noise.csv: each selector's score in each condition, and its test against the control."""
        comparisons = {
            condition: compare_with_control(self._plan, scores)
            for condition, scores in self._noisy_scores.items()
        }
        for selector_run in self._reader.selector_runs:
            label = selector_run.label
            for condition, scores in self._noisy_scores.items():
                if label not in scores:
                    continue
                [mean], [std] = _compute_mean_and_std(scores[label].split_scores[:, None])
                self._add_rows(
                    "noise",
                    selector=label,
                    size=selector_run.size.value,
                    **condition._asdict(),
                    mean=mean,
                    std=std,
                    n_features=self._noisy_sizes[label, condition.noise, condition.level],
                    **comparisons[condition][label],
                )


def _build_dataset_record(plan: DatasetPlan, notes: list[Note], cautions: list[Note]) -> DatasetRecord:
    """Build the dataset's entry in run.json, with `notes` deduplicated, and `cautions` after the dataset's own."""
    data = plan.labeled_data
    positive_label = plan.data.positive_label
    uses_positive_class = any(scorer.metric.reports_positive_class for scorer in plan.scorers.values())
    if uses_positive_class and positive_label and not plan.experiment.select:
        notes = [*notes, Note("positive_class", label=positive_label)]
    record: DatasetRecord = {
        "rows": data.n_rows,
        "features": data.n_features,
        "classes": plan.data.class_sizes,
        "groups": None if data.groups is None else len(np.unique(data.groups)),
        "checksum": plan.data.checksum,
        "protocol": plan.design.protocol.describe(),
        "splits": len(plan.design.splits),
        "preparation": plan.experiment.prepare.describe(data, plan.data.robust_columns),
        "leaks": plan.leakage.describe(),
        "notes": [],
        "curve_sizes": list(max(selector_run.averaged_sizes for selector_run in plan.selector_runs)),
        "truth": list(plan.data.dataset.truth),
        "probes": len(plan.data.dataset.probes),
        "sampled": plan.subsampled_components,
    }
    if data.time is not None:
        record["time_ordered"] = True
    if not plan.data.classes:
        name = plan.data.dataset.y.name
        record["target"] = {
            "name": "" if name is None else str(name),
            "mean": float(data.y.mean()),
            "std": float(data.y.std(ddof=1)),
        }
        record["metric_scales"] = {label: scorer.scale for label, scorer in plan.scorers.items()}
    if plan.experiment.max_repeats:
        record["requested_repeats"] = plan.requested_repeats
    add_notes(record, list(dict.fromkeys(notes)), [*plan.data.dataset.cautions, *cautions])
    return record


def _get_compared_predictions(
    draws: list[SelectorCVResults], classifier: str, selector_run: SelectorRun
) -> OutOfFoldPredictions:
    """Return the predictions whose mean score is compared. The last are the first draw's, at the largest size."""
    size_indices = selector_run.compared_size_indices
    draw_predictions = [draw.predictions[classifier].select_sizes(size_indices) for draw in reversed(draws)]
    return OutOfFoldPredictions.concatenate_sizes(draw_predictions)


def _compute_subset_sizes(rankings: list[Ranking], sizes: Sequence[int]) -> IntArray:
    """Count the features that each ranking gives at each of `sizes`, and then at the compared size.

    The result has shape (n_rankings, n_sizes + 1).
    """
    n_ranked = np.array([len(ranking.order) for ranking in rankings])[:, None]
    is_unordered = np.array([ranking.is_unordered for ranking in rankings])[:, None]
    n_selected = np.array([ranking.n_selected for ranking in rankings])[:, None]
    curve_sizes = np.where(is_unordered, n_ranked, np.minimum(n_ranked, np.array(sizes, np.intp)))
    return np.hstack([curve_sizes, n_selected])


def _concatenate_ranges(lengths: IntArray) -> IntArray:
    """Concatenate ``range(length)`` for each of `lengths`."""
    starts = np.cumsum(lengths) - lengths
    return np.asarray(np.arange(lengths.sum()) - np.repeat(starts, lengths))


def _compute_mean_and_std(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Compute the mean and the sample standard deviation of the finite `values` in each column."""
    is_finite = np.isfinite(values)
    n_finite = is_finite.sum(axis=0)
    means = compute_finite_mean(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        sum_of_squares = (np.where(is_finite, values - means, 0.0) ** 2).sum(axis=0)
        return means, np.sqrt(sum_of_squares / np.maximum(n_finite - 1, 0))


def _pad_ranking(ranking: Ranking, selector_run: SelectorRun, n_features: int) -> Ranking:
    """Append the unranked features to a short reduct, in column order, as Salem's stability requires."""
    if ranking.is_unordered:
        return ranking
    unranked_features = np.setdiff1d(np.arange(n_features), ranking.order)
    order = np.concatenate([ranking.order, unranked_features])
    n_selected = min(selector_run.n_requested, n_features) if selector_run.n_requested else ranking.n_selected
    return Ranking(order, ranking.scores, n_selected)
