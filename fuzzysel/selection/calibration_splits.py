"""Choosing the held-out rows on which the final model is calibrated. The selection must not have seen them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import BoolArray, IntArray
from fuzzysel.core.spec import compute_digest
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.engine.tables.result_reader import ResultReader, SelectorCVResults
from fuzzysel.execution.cache import ResultCache
from fuzzysel.execution.dispatch import Dispatcher, ExecutionOptions
from fuzzysel.metrics.predictions import OutOfFoldPredictions
from fuzzysel.model_selection.inner_cv import make_inner_splits
from fuzzysel.selection.significance_filter import SignificanceFilter

N_CALIBRATION_FOLDS = 5
# With at least this many rows for each feature, the selection bias is too small to be worth repeating the selection.
_MIN_ROWS_PER_FEATURE = 5
# A model of four fifths of a small table has larger errors than the final one, so its residuals come from more folds.
_MAX_SMALL_TABLE_ROWS = 200
_N_SMALL_TABLE_FOLDS = 10


class CalibrationSplits(NamedTuple):
    """The splits `split_indices` of `plan`, each of which selected its own features, as `cv_results` records."""

    plan: DatasetPlan
    cv_results: SelectorCVResults
    split_indices: IntArray


@dataclass(frozen=True)
class CalibrationSplitProvider:
    """Provides splits to calibrate on. Any extra selections run under `options`, and are stored in `cache`."""

    cache: ResultCache
    options: ExecutionOptions

    def get_splits(
        self, plan: DatasetPlan, cv_results: SelectorCVResults | None, n_selected: int
    ) -> CalibrationSplits | None:
        """Return the outer splits if they are usable, or else, on wide data, repeat the selection in new folds.

        Parameters
        ----------
        plan : DatasetPlan
        cv_results : SelectorCVResults or None
            The results of the outer splits, if there are any.
        n_selected : int
            The number of features in the final model.

        Returns
        -------
        splits : CalibrationSplits or None
            None if the selection bias is negligible, or if no splits are usable.
        """
        if cv_results is not None and (splits := _find_usable_splits(plan, cv_results)):
            return splits
        data = plan.labeled_data
        if n_selected == data.n_features or data.n_rows >= _MIN_ROWS_PER_FEATURE * data.n_features:
            return None
        repetition = self._repeat_selection(plan, N_CALIBRATION_FOLDS)
        return _find_usable_splits(*repetition) if repetition else None

    def get_held_out_predictions(
        self, plan: DatasetPlan, cv_results: SelectorCVResults | None
    ) -> OutOfFoldPredictions | None:
        """Return the first model's predictions in the outer splits, or else repeat the selection in new folds.

        Parameters
        ----------
        plan : DatasetPlan
        cv_results : SelectorCVResults or None
            The results of the outer splits, if there are any. They are not used if those test training rows.

        Returns
        -------
        predictions : OutOfFoldPredictions or None
            Their last size is the selected one. None if the rows cannot be split, or a component failed.
        """
        if cv_results is None or any(np.isin(split.test, split.train).any() for split in plan.design.splits):
            is_small = plan.labeled_data.n_rows <= _MAX_SMALL_TABLE_ROWS
            repetition = self._repeat_selection(
                plan, _N_SMALL_TABLE_FOLDS if is_small else N_CALIBRATION_FOLDS
            )
            if repetition is None:
                return None
            _, cv_results = repetition
        return cv_results.predictions.get(plan.classifiers[0].label)

    def _repeat_selection(
        self, plan: DatasetPlan, n_folds: int
    ) -> tuple[DatasetPlan, SelectorCVResults] | None:
        """Cross-validate the first selector without the global null test, which all rows together have passed."""
        splits = make_inner_splits(plan.labeled_data, n_folds)
        if not splits:
            return None
        filtered_run = plan.selector_runs[0]
        assert isinstance(filtered_run.component, SignificanceFilter)
        selector_run = replace(
            filtered_run,
            component=filtered_run.component.selector,
            key=compute_digest(filtered_run.key, "unfiltered"),
            extra_draws=(),
            keeps_full_rankings=False,
        )
        plan = replace(
            plan,
            design=replace(plan.design, splits=splits),
            selector_runs=[selector_run],
            classifiers=plan.classifiers[:1],
            subset_metrics=[],
        )
        if not self.options.reuse and selector_run.has_user_code:
            self.cache.discard_finished({selector_run.ranking_key})
        with Dispatcher([(plan.cv_workload, plan.labeled_data)], self.options) as dispatcher:
            dispatcher.fill_cache(self.cache)
        reader = ResultReader(plan, self.cache, dispatcher.failures, metric_crashes=[])
        if not reader.selector_runs:
            return None
        [cv_results] = reader.read_cv_results(plan.cv_workload, selector_run)
        return plan, cv_results


def has_selected_features(cv_results: SelectorCVResults, split_indices: IntArray) -> BoolArray:
    """Return whether each of the splits `split_indices` selected at least one feature."""
    return np.array([ranking.n_selected > 0 for ranking in cv_results.rankings])[split_indices]


def _find_usable_splits(plan: DatasetPlan, cv_results: SelectorCVResults) -> CalibrationSplits | None:
    """Return the splits of the first repeat that selected a feature, and so have scores.

    If at most half of them did, they are a small and biased sample, and the result is None. It is also None if the
    classifier failed in cross-validation.
    """
    first_repeat = np.asarray(plan.design.held_out_index.splits_by_repeat[0])
    split_indices = first_repeat[has_selected_features(cv_results, first_repeat)]
    if 2 * len(split_indices) <= len(first_repeat) or plan.classifiers[0].label not in cv_results.predictions:
        return None
    return CalibrationSplits(plan, cv_results, split_indices)
