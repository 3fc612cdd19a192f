"""Refitting on all rows: the choice of the final estimator, its calibration or interval, and its stored form."""

from dataclasses import replace
from typing import Any

import numpy as np

from fuzzysel.config.experiment import COMPONENT_BASE_CLASSES
from fuzzysel.core.arrays import IntArray
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.spec import ComponentSpec, ResolvedComponent
from fuzzysel.core.tables import FORMAT_VERSION
from fuzzysel.datasets.options import CellKeywords, ReadOptions
from fuzzysel.datasets.schema import TrainingSchema
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.model_selection.folds import impute_training_rows
from fuzzysel.model_selection.inner_cv import make_inner_splits
from fuzzysel.models.base import Model
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.selection.calibration import Calibration
from fuzzysel.selection.calibration_splits import N_CALIBRATION_FOLDS, CalibrationSplits
from fuzzysel.selection.final_model import FinalModel
from fuzzysel.selection.stored_model import StoredClassifier, StoredColumn, StoredModel, StoredRegressor

_STORED_READ_OPTIONS = CellKeywords.__optional_keys__ - {"sheet"}  # another workbook has its own sheets


def choose_final_estimator(plan: DatasetPlan, selected: IntArray) -> ComponentSpec:
    """Return the first model of `plan` or, if that chooses among candidates, its choice on all rows."""
    spec = plan.experiment.models[0]
    estimator: Model = plan.classifiers[0].component
    preprocessing = plan.selector_runs[0].preprocessing
    imputed, _ = impute_training_rows(_get_training_data(plan, selected).take_training_rows(), preprocessing)
    train = preprocessing.classifiers.fit_transform(imputed)
    best_estimator = estimator.select_candidate(train, np.arange(len(selected)))
    if candidates := estimator.get_tuning_candidates():
        return spec.list_tuning_candidates()[candidates.index(best_estimator)]
    return spec if best_estimator is estimator else ComponentSpec.from_value(best_estimator)


def resolve_estimator(plan: DatasetPlan, spec: ComponentSpec) -> ResolvedComponent[Model]:
    """Build `spec` as a classifier or as a regressor, by the task of `plan`."""
    return spec.build_component(COMPONENT_BASE_CLASSES[plan.experiment.model_key])


def fit_calibration(
    plan: DatasetPlan, classifier: Model, selected: IntArray, splits: CalibrationSplits | None
) -> Calibration:
    """Calibrate `classifier` on `splits` or, if that is None, by cross-validation on the `selected` features."""
    if splits is not None:
        return _calibrate_on_splits(splits, classifier)
    train = _get_training_data(plan, selected)
    return _calibrate_on_inner_splits(train, classifier, plan.selector_runs[0].preprocessing)


def fit_final_model(plan: DatasetPlan, estimator: Model, selected: IntArray) -> FinalModel:
    """Fit `estimator` on the `selected` features of all rows, with no calibration or interval."""
    model = FinalModel(estimator, plan.selector_runs[0].preprocessing, plan.labeled_data.target.n_scores)
    return model.fit(_get_training_data(plan, selected))


def build_stored_model(
    plan: DatasetPlan, spec: ComponentSpec, selected: IntArray, schema: TrainingSchema, model: FinalModel
) -> StoredModel:
    """Build the contents of model.json for `model`, whose estimator is `spec`. `schema` is that of `selected`."""
    train = _get_training_data(plan, selected)
    read_options = plan.experiment.datasets[0].read_options
    stored_options = {key: value for key, value in read_options.items() if key in _STORED_READ_OPTIONS}
    estimator = {"name": spec.name, **resolve_estimator(plan, spec).params}
    fields: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "prepare": model.preprocessing,
        "reading": ReadOptions.from_mapping(stored_options),
        "mark": schema.decimal_mark,
        "identifiers": list(schema.identifiers),
        "numbered": _get_headerless_widths(plan.data.dataset),
        "seed": train.seed,
        "columns": [StoredColumn.from_series(column) for _, column in schema.X.items()],
        "y": train.y.tolist(),
        "groups": None if train.groups is None else train.groups.tolist(),
        "time": None if train.time is None else train.time.tolist(),
    }
    if train.target.task == "regression":
        return StoredRegressor(regressor=estimator, interval=model.interval, **fields)
    assert model.calibration is not None
    return StoredClassifier(
        classifier=estimator,
        calibration=model.calibration,
        classes=plan.data.classes,  # type: ignore[arg-type]
        positive=train.class_target.positive,
        strays=train.class_target.rare_classes,
        **fields,
    )


def _get_training_data(plan: DatasetPlan, selected: IntArray) -> LabeledData:
    """Return the `selected` features of all rows, with the seed that a first split's training rows get."""
    return replace(plan.labeled_data.take_features(selected), seed=(*plan.labeled_data.seed, 1))


def _get_headerless_widths(dataset: Dataset) -> list[int]:
    """Return the column counts of a headerless training file, with and without a final target column."""
    names = dataset.raw_columns.names if dataset.raw_columns else []
    default_names = [str(index + 1) for index in range(len(names))]
    if not names or names != default_names:
        return []
    is_target_last = names[-1] == dataset.y.name
    return [len(names), len(names) - 1 if is_target_last else len(names)]


def _calibrate_on_splits(splits: CalibrationSplits, classifier: Model) -> Calibration:
    """Calibrate on the test rows of `splits`, each scored with its own split's features to avoid selection bias."""
    plan, cv_results, split_indices = splits
    held_out = plan.design.held_out_index
    cv_classifier = plan.classifiers[0]
    row_indices = held_out.get_split_indices(split_indices)
    y_true = held_out.y_true[row_indices]
    if classifier is cv_classifier.component:
        scores = np.asarray(cv_results.predictions[cv_classifier.label].scores)
        return Calibration.fit(scores[row_indices, -1], y_true)

    # The splits may have chosen other classifiers, whose scores are on another scale.
    model = FinalModel(classifier, plan.selector_runs[0].preprocessing, plan.labeled_data.n_classes)
    split_scores = []
    for split_index in split_indices.tolist():
        ranking = cv_results.rankings[split_index]
        data = plan.labeled_data.take_features(ranking.order[: ranking.n_selected])
        train, test = plan.design.splits[split_index].split_data(data)
        split_scores.append(model.fit(train).predict_scores(test))
    return Calibration.fit(np.concatenate(split_scores), y_true)


def _calibrate_on_inner_splits(
    data: LabeledData, classifier: Model, preprocessing: PreprocessingConfig
) -> Calibration:
    """Calibrate by cross-validation on `data`, or on its training scores if it has too few rows or groups."""
    imputed, _ = impute_training_rows(data.take_training_rows(), preprocessing)
    class_indices = imputed.class_target.classes  # in `data`, which also has the rare classes
    imputed = replace(imputed, target=replace(imputed.class_target, classes=np.arange(imputed.n_classes)))
    if splits := make_inner_splits(imputed, N_CALIBRATION_FOLDS):
        folds = [split.split_data(imputed) for split in splits]
        test_indices = np.concatenate([split.test for split in splits])
    else:
        test_indices = np.arange(imputed.n_rows)
        folds = [(imputed, imputed.take_unlabeled_rows(test_indices))]

    model = FinalModel(classifier, preprocessing, imputed.n_classes)
    fold_scores = np.concatenate(
        [model.fit(train, apply_imputation=False).predict_scores(test) for train, test in folds]
    )
    scores = np.full((len(fold_scores), data.n_classes), min(fold_scores.min(), 0.0))
    scores[:, class_indices] = fold_scores
    return Calibration.fit(scores, class_indices[imputed.y[test_indices]], optimistic_bias=True)
