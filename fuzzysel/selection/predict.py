"""`predict`: the final model of a `select`, on rows without labels."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.errors import InputError, wrap_user_errors
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.notes import Note
from fuzzysel.core.results import MODEL_FILE_NAME, Results
from fuzzysel.core.user_code import open_user_code_scope
from fuzzysel.datasets.new_rows import load_new_rows
from fuzzysel.datasets.options import CellKeywords, ReadOptions
from fuzzysel.datasets.sources import DataSource
from fuzzysel.selection.calibration import get_reported_classes, get_reported_probabilities
from fuzzysel.selection.final_model import FinalModel
from fuzzysel.selection.stored_model import StoredClassifier, StoredModel

log = logging.getLogger("fuzzysel")


def predict_rows(results: Results, source: DataSource, options: Mapping[str, object]) -> pd.DataFrame:
    """Predict unlabeled rows with the final model of a `select`.

    Parameters
    ----------
    results : Results
        The results of the `select`.
    source : path or data frame
        The rows to predict.
    options : mapping
        Keys of `CellKeywords`. Those that are not None override the training file's.

    Returns
    -------
    predictions : DataFrame of shape (n_rows, n_identifiers + 3)
        Each row's identifiers, `predicted`, and either `probability` and `probability_class` or `lower` and `upper`.
    """
    if unknown_keys := options.keys() - CellKeywords.__optional_keys__:
        raise InputError(
            f"`predict` takes no {min(unknown_keys)!r}; its options are {', '.join(CellKeywords.__annotations__)}"
        )
    stored_model = _load_stored_model(results)
    schema = stored_model.training_schema
    overrides = {key: value for key, value in options.items() if value is not None}
    read_options = ReadOptions.from_mapping(stored_model.reading.model_dump() | overrides)
    new_rows = load_new_rows(source, schema, read_options, stored_model.numbered)
    for note in new_rows.notes:
        log.warning("%s", note)

    with (
        open_user_code_scope(),
        wrap_user_errors(f"the model's {stored_model.describe_estimator()}"),
    ):
        model = stored_model.to_final_model()
        rows = schema.encode(new_rows.X)
        if isinstance(stored_model, StoredClassifier):
            has_boolean_labels = stored_model.classes == [
                "False",
                "True",
            ]  # the readers convert booleans to text
            classes = np.array([False, True] if has_boolean_labels else stored_model.classes)
            predictions = build_class_columns(
                model.predict(rows), model.predict_proba(rows), classes, stored_model.positive
            )
        else:
            predictions = build_interval_columns(model, rows)
            if model.interval is None:
                log.warning("%s", Note("no_prediction_interval"))

    table = pd.concat([new_rows.identifiers, predictions], axis=1)
    if isinstance(source, pd.DataFrame) and len(source) == len(table) and not read_options.transpose:
        table.index = source.index
    return table


def build_class_columns(
    labels: IntArray, probabilities: FloatArray, classes: NDArray[Any], positive: int | None
) -> pd.DataFrame:
    """Build the columns `predicted`, `probability` and `probability_class`. `classes` has each index's label."""
    return pd.DataFrame(
        {
            "predicted": classes[labels],
            "probability": get_reported_probabilities(probabilities, labels, positive),
            "probability_class": classes[get_reported_classes(labels, positive)],
        }
    )


def build_interval_columns(model: FinalModel, rows: FeatureMatrix) -> pd.DataFrame:
    """Build the columns `predicted`, `lower` and `upper` for `rows`, with a `model` of a continuous target."""
    lower, upper = model.predict_interval(rows)
    return pd.DataFrame({"predicted": model.predict(rows), "lower": lower, "upper": upper})


def _load_stored_model(results: Results) -> StoredModel:
    """Parse the model.json of `results`, or raise an InputError that says why there is none."""
    origin = results.folder or "this result"
    if results.model is not None:
        return StoredModel.from_json(results.model, f"{origin}/{MODEL_FILE_NAME}")
    if "select" not in results.record and not results.config.get("select"):
        raise InputError(f"{origin} is not from `select`, and only `select` stores a model to predict with")
    if results.record["failures"]:
        failure = results.record["failures"][0]
        raise InputError(f"{origin} holds no model, since {failure['component']} failed: {failure['cause']}")
    if results.selected.empty:
        raise InputError(f"{origin} holds no model, since no feature was kept")
    if "model" in results.record["select"]:
        raise InputError(f"{origin}/{MODEL_FILE_NAME} is missing; run `select` again to restore it")
    raise InputError(
        f"{origin} holds no model, since releases before 0.3.0 stored none. Run `select` again; to keep the same"
        f" list, run it on {origin}/reduced.csv with --selector all-features --no-validate and another --out"
    )
