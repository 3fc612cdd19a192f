"""The tables, the run.json record and the model.json that `select` adds to an experiment's results."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError, WorkerCrashError, wrap_user_errors
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.results import Results, SelectRecord, add_notes
from fuzzysel.core.tables import apply_schema
from fuzzysel.core.targets import Target
from fuzzysel.datasets.schema import TrainingSchema
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.engine.tables.result_reader import ResultReader, SelectorCVResults
from fuzzysel.metrics.predictions import HeldOutIndex, OutOfFoldPredictions
from fuzzysel.metrics.scoring import Scorer, compute_finite_mean
from fuzzysel.model_selection.folds import impute_training_rows
from fuzzysel.selection.calibration import (
    cross_calibrate_scores,
    get_reported_classes,
    get_reported_probabilities,
)
from fuzzysel.selection.calibration_splits import (
    CalibrationSplitProvider,
    has_selected_features,
)
from fuzzysel.selection.cohort import build_validation_table, make_cohort_scorers, predict_cohort, read_cohort
from fuzzysel.selection.conformal import ConformalInterval
from fuzzysel.selection.correlated_features import find_correlated_features
from fuzzysel.selection.effects import build_partial_dependence_table
from fuzzysel.selection.final_model import FinalModel
from fuzzysel.selection.predict import build_class_columns, build_interval_columns
from fuzzysel.selection.refit import (
    build_stored_model,
    choose_final_estimator,
    fit_calibration,
    fit_final_model,
    resolve_estimator,
)
from fuzzysel.selection.size_criteria import build_relevance_table, compute_sizes_by_tolerance, get_target_fdr
from fuzzysel.selection.summaries import (
    build_calibration_table,
    build_class_distribution_table,
    build_residual_table,
    build_roc_table,
)


def add_selection_results(
    results: Results, reader: ResultReader, split_provider: CalibrationSplitProvider
) -> None:
    """Add the outputs of `select` to the engine's results. Nothing is added if its selector failed.

    Parameters
    ----------
    results : Results
        The engine's tables and record, which are modified in place.
    reader : ResultReader
        The dataset's rankings and predictions. Its first selector is that of `select`.
    split_provider : CalibrationSplitProvider
        Provides the splits on which the final model is calibrated.
    """
    plan = reader.dataset_plan
    selector_run = plan.selector_runs[0]
    if selector_run not in reader.selector_runs:
        return
    [(ranking, _)] = reader.read_rankings(plan.full_data_workload, selector_run)
    selected = ranking.order[: ranking.n_selected]
    feature_names = plan.data.feature_names
    schema = TrainingSchema.from_dataset(plan.data.dataset, [feature_names[index] for index in selected])

    imputed, _ = impute_training_rows(plan.labeled_data.take_training_rows(), selector_run.preprocessing)
    correlated = _find_correlated_feature_names(imputed, selected, feature_names)
    results.tables["selected"] = _build_selected_table(results.rankings, selector_run.label, correlated)
    results.tables["reduced"] = _get_raw_columns(plan.data.dataset, schema.feature_names)
    results.tables["relevance"] = build_relevance_table(plan, selector_run, imputed)
    results.record["select"] = _build_record(reader, ranking, correlated)

    cv_results = reader.read_cv_results(plan.cv_workload, selector_run)[0] if plan.design.splits else None
    if cv_results is not None and plan.classifiers[0].label in cv_results.predictions:
        results.tables |= _build_held_out_tables(plan, cv_results)

    model = None
    estimator_label = plan.classifiers[0].label
    if len(selected):
        if plan.data.classes:
            results.tables["by_class"] = build_class_distribution_table(
                schema.X, plan.labeled_data.y, plan.data.classes
            )
        try:
            model, estimator_label = _add_final_model(
                results, plan, selected, schema, cv_results, split_provider
            )
        except InputError as error:
            _add_failure(results, plan.name, f"the final {estimator_label}", error)

    cohort = read_cohort(plan, schema.feature_names)
    if cohort is not None:
        if model is None:  # the cohort is still scored, with the class priors or with no interval
            model = fit_final_model(plan, plan.classifiers[0].component, selected)
        _add_cohort_results(results, reader, cohort, model, schema, estimator_label)


def _find_correlated_feature_names(
    imputed: LabeledData, selected: IntArray, feature_names: list[str]
) -> dict[str, list[str]]:
    """Map each selected feature's name to the names of the unselected features that nearly duplicate it."""
    correlated = {}
    for index, other_indices in zip(selected, find_correlated_features(imputed, selected), strict=True):
        correlated[feature_names[index]] = [feature_names[other_index] for other_index in other_indices]
    return correlated


def _build_selected_table(
    rankings: pd.DataFrame, selector_label: str, correlated: dict[str, list[str]]
) -> pd.DataFrame:
    """Build selected.csv from the rows of rankings.csv that `selector_label` kept."""
    is_selected = (rankings["selector"] == selector_label) & rankings["kept"].astype(bool)
    joined_names = ["; ".join(names) for names in correlated.values()]
    return apply_schema("selected", rankings[is_selected].assign(stand_ins=joined_names))


def _build_record(reader: ResultReader, ranking: Ranking, correlated: dict[str, list[str]]) -> SelectRecord:
    """Build the `select` entry of run.json from the `ranking` of all rows."""
    plan = reader.dataset_plan
    selector_run = plan.selector_runs[0]
    metric_label, scorer = next(iter(reader.scorers.items()))
    p_value = ranking.global_null_p_value
    record: SelectRecord = {
        "selector": selector_run.label,
        "choice": ranking.selected_candidate,
        "metric": metric_label,
        "positive": plan.data.positive_label,
        "signal": None if p_value is None else p_value <= plan.experiment.significance_level,
        "signal_p": p_value,
        "beyond_keep": bool(selector_run.forced_features),
        "stand_ins": {name: others for name, others in correlated.items() if others},
        "majority": _score_cv_baseline(reader.scorers, plan),
        "curve": {str(size): score for size, score in ranking.cv_curve},
    }
    curve_sign = scorer.metric.sign if plan.data.classes else 1  # a regression's curve is R²
    if sizes := compute_sizes_by_tolerance(ranking, curve_sign):
        record["sizes_by_tolerance"] = sizes
    if ranking.evaluator_label:
        record["judge"] = ranking.evaluator_label
    if fdr := get_target_fdr(selector_run):
        record["fdr"] = fdr
        record["signal"] = len(correlated) > len(selector_run.forced_features)
    return record


def _build_held_out_tables(plan: DatasetPlan, cv_results: SelectorCVResults) -> dict[str, pd.DataFrame]:
    """Build predictions.csv, and roc.csv and calibration.csv or else residuals.csv, from the first repeat."""
    all_predictions = cv_results.predictions[plan.classifiers[0].label]
    row_indices = all_predictions.held_out.get_split_indices(all_predictions.held_out.splits_by_repeat[0])
    split_indices = all_predictions.held_out.split_ids[row_indices]
    predictions = all_predictions.regroup_splits(row_indices, split_indices)

    y_true = predictions.held_out.y_true
    labels = predictions.labels[:, -1]
    if not plan.data.classes:
        columns = pd.DataFrame({"predicted": labels, "residual": y_true - labels})
        return {
            "predictions": _build_predictions_table(plan.data.dataset, predictions.held_out, columns),
            "residuals": build_residual_table(y_true, labels),
        }

    scores = np.asarray(predictions.scores)[:, -1]
    has_features = has_selected_features(cv_results, split_indices)
    probabilities = cross_calibrate_scores(scores, y_true, predictions.held_out.split_ids, has_features)
    positive = plan.labeled_data.class_target.positive
    is_reported_class = y_true == get_reported_classes(labels, positive)
    columns = _build_scored_class_columns(plan, predictions, probabilities)
    return {
        "predictions": _build_predictions_table(plan.data.dataset, predictions.held_out, columns),
        "roc": build_roc_table(scores, y_true, plan.data.classes, positive),
        "calibration": build_calibration_table(
            get_reported_probabilities(probabilities, labels, positive), is_reported_class
        ),
    }


def _add_final_model(
    results: Results,
    plan: DatasetPlan,
    selected: IntArray,
    schema: TrainingSchema,
    cv_results: SelectorCVResults | None,
    split_provider: CalibrationSplitProvider,
) -> tuple[FinalModel, str]:
    """Fit the final model, and add model.json and effects.csv. Return the model and its estimator's label."""
    data = plan.labeled_data.take_features(selected)
    calibration_splits = None
    interval = None
    residual_variance = None
    if plan.data.classes:
        calibration_splits = split_provider.get_splits(plan, cv_results, len(selected))
    elif predictions := split_provider.get_held_out_predictions(plan, cv_results):
        residuals = predictions.held_out.y_true - predictions.labels[:, -1]
        interval = ConformalInterval.fit(residuals, predictions.held_out.row_indices, data.groups)
        residual_variance = float(np.square(residuals).mean())

    with wrap_user_errors("on all rows"):
        spec = choose_final_estimator(plan, selected)
        model = fit_final_model(plan, resolve_estimator(plan, spec).component, selected)
        model.interval = interval
        if plan.data.classes:
            model.calibration = fit_calibration(plan, model.estimator, selected, calibration_splits)
        stored_model = build_stored_model(plan, spec, selected, schema, model)
        results.tables["effects"] = build_partial_dependence_table(
            model, schema, data, plan.data.classes, residual_variance
        )
    results.model = stored_model.model_dump_json().encode()
    results.record["select"]["model"] = replace(spec, label="").display_label
    if interval:
        results.record["select"]["interval"] = {"level": interval.level, "half_width": interval.half_width}
    return model, spec.display_label


def _add_cohort_results(
    results: Results,
    reader: ResultReader,
    cohort: Dataset,
    model: FinalModel,
    schema: TrainingSchema,
    estimator_label: str,
) -> None:
    """Add the cohort's notes, validation.csv and test_predictions.csv. A crash in user code adds a failure."""
    plan = reader.dataset_plan
    cohort_notes = [note.with_params(cohort=cohort.name) for note in cohort.notes]
    add_notes(results.record["datasets"][plan.name], cohort_notes, cohort.cautions)
    rows = schema.encode(cohort.X)
    try:
        predictions = predict_cohort(model, rows, plan.data.classes, cohort)
    except WorkerCrashError as error:
        _add_failure(results, cohort.name, estimator_label, error)
        return

    scorers = make_cohort_scorers(reader.scorers, plan, predictions.held_out.y_true)
    try:
        validation = build_validation_table(scorers, predictions, cohort.groups)
        baseline_scores = _score_constant_baseline(scorers, predictions.held_out, plan.labeled_data.target)
    except WorkerCrashError as error:
        _add_failure(results, cohort.name, "a metric", error)
        return
    results.tables["validation"] = validation
    if plan.data.classes:
        columns = _build_scored_class_columns(plan, predictions, model.predict_proba(rows))
    else:
        columns = build_interval_columns(model, rows)
    results.tables["test_predictions"] = _build_predictions_table(cohort, predictions.held_out, columns)
    if model.interval:
        errors = abs(predictions.held_out.y_true - predictions.labels[:, 0])
        results.record["select"]["test_coverage"] = float((errors <= model.interval.half_width).mean())
    results.record["select"]["test_rows"] = len(cohort.y)
    results.record["select"]["test_majority"] = baseline_scores


def _add_failure(results: Results, dataset_name: str, component: str, error: Exception) -> None:
    results.record["failures"].append({"dataset": dataset_name, "component": component, "cause": str(error)})


def _build_scored_class_columns(
    plan: DatasetPlan, predictions: OutOfFoldPredictions, probabilities: FloatArray
) -> pd.DataFrame:
    """Build the columns that `predict` gives for classes, and `positive_score` if there are two."""
    positive = plan.labeled_data.class_target.positive
    classes = np.array(plan.data.classes, dtype=object)
    columns = build_class_columns(predictions.labels[:, -1], probabilities, classes, positive)
    if predictions.scores is not None and positive is not None:
        columns.insert(1, "positive_score", predictions.scores[:, -1, positive])
    return columns


def _build_predictions_table(
    dataset: Dataset, held_out: HeldOutIndex, predicted_columns: pd.DataFrame
) -> pd.DataFrame:
    """Build a table of the `held_out` rows of `dataset`: number in the file, identifiers, target and prediction."""
    row_indices = held_out.row_indices
    row_numbers = row_indices + 1 if dataset.row_numbers is None else dataset.row_numbers[row_indices]
    raw_columns = _get_raw_columns(dataset, []).iloc[row_indices].reset_index(drop=True)
    table = pd.concat([pd.DataFrame({"row": row_numbers}), raw_columns, predicted_columns], axis=1)
    return table.iloc[np.argsort(row_indices)].reset_index(drop=True)


def _get_raw_columns(dataset: Dataset, feature_names: list[str]) -> pd.DataFrame:
    """Return the identifiers, `feature_names` and the target, as raw text if `dataset` has kept that."""
    names = {*dataset.identifiers, *feature_names, dataset.y.name}
    if dataset.raw_columns:
        return dataset.raw_columns.select_columns(names)
    parts = [part for part in (dataset.subjects, dataset.time, dataset.X, dataset.y) if part is not None]
    table = pd.concat(parts, axis=1)
    return table[[name for name in table.columns if name in names]]


def _score_cv_baseline(scorers: dict[str, Scorer], plan: DatasetPlan) -> dict[str, float]:
    """Score the largest class, or each split's training mean, on the test rows of `plan` or else on all its rows."""
    data = plan.labeled_data
    splits = plan.design.splits
    if not splits:
        all_rows = HeldOutIndex.from_labels(data.y, data.target.n_scores)
        return _score_constant_baseline(scorers, all_rows, data.target)
    held_out = plan.design.held_out_index
    if plan.data.classes:
        return _score_constant_baseline(scorers, held_out, data.target)
    training_means = np.array([data.y[split.train].mean() for split in splits])
    predictions = OutOfFoldPredictions(held_out, training_means[held_out.split_ids, None])
    scores = {
        label: float(compute_finite_mean(scorer.score_splits(predictions)[:, 0]))
        for label, scorer in scorers.items()
    }
    return {label: score for label, score in scores.items() if not np.isnan(score)}


def _score_constant_baseline(
    scorers: dict[str, Scorer], held_out: HeldOutIndex, target: Target
) -> dict[str, float]:
    """Score the largest class or the mean of `target` on the `held_out` rows. Undefined metrics are omitted."""
    scores = {label: scorer.score_baseline(held_out, target) for label, scorer in scorers.items()}
    return {label: score for label, score in scores.items() if not np.isnan(score)}
