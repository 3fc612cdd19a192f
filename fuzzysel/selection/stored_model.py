"""model.json: the stored form of the final model.

It holds the training rows of the selected features and the estimator's parameters, and is refitted where it is
used. That supports every estimator without a pickle. The field names are the file format.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from fuzzysel.classifiers.base import Classifier
from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.spec import resolve_component
from fuzzysel.core.targets import ClassTarget, ContinuousTarget, Target
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.numbers import DecimalMark
from fuzzysel.datasets.schema import TrainingSchema
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.regressors.base import Regressor
from fuzzysel.selection.calibration import Calibration
from fuzzysel.selection.conformal import ConformalInterval
from fuzzysel.selection.final_model import FinalModel


class StoredColumn(BaseModel):
    """The training values of one selected feature.

    Attributes
    ----------
    name : str
    categories : list or None
        None for a numeric feature.
    values : list of length n_rows
        Numbers, or indices into `categories`. A missing value is null in the file.
    """

    name: str
    categories: list[int | float | str] | None
    values: list[float | None]

    @classmethod
    def from_series(cls, column: pd.Series) -> Self:
        """Return the stored form of a float or categorical `column`."""
        name = str(column.name)
        if not isinstance(column.dtype, pd.CategoricalDtype):
            return cls(name=name, categories=None, values=column.tolist())
        codes = column.cat.codes
        return cls(name=name, categories=column.cat.categories.tolist(), values=[*codes.mask(codes < 0)])

    def to_array(self) -> FloatArray | pd.Categorical:
        """Return the values, with shape (n_rows,) and NaN for a missing one."""
        values = np.array(self.values, float)
        if self.categories is None:
            return values
        categories: pd.Index[Any] = pd.Index(self.categories)
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), categories)


class _ModelHeader(BaseModel):
    """The field of model.json that determines its task."""

    regressor: dict[str, Any] | None = None


class StoredModel(BaseModel, ABC):
    """Everything that `predict` needs to read new rows and to refit the `FinalModel`.

    Attributes
    ----------
    format : int
        The stored format's version. Files of format 1 lack it.
    prepare : PreprocessingConfig
        `FinalModel.preprocessing`.
    reading : ReadOptions
        The options with which the training file's cells were parsed.
    mark, identifiers
        `TrainingSchema.decimal_mark` and `TrainingSchema.identifiers`.
    numbered : list of int
        The column counts at which a file without a header is accepted. Empty if the training file had a header.
    columns : list of StoredColumn
        The selected features, in ranked order.
    seed, groups, time
        As in `LabeledData`.
    """

    format: int = 1
    prepare: PreprocessingConfig
    reading: ReadOptions
    mark: DecimalMark | None = None
    identifiers: list[str]
    numbered: list[int]
    seed: tuple[int, ...]
    columns: list[StoredColumn]
    groups: list[int] | None
    time: list[int] | None

    @staticmethod
    def from_json(content: bytes, path: str) -> StoredModel:
        """Parse the `content` of a model.json. Raise an InputError that names `path` if it is invalid."""
        try:
            is_regression = _ModelHeader.model_validate_json(content).regressor is not None
            model_class = StoredRegressor if is_regression else StoredClassifier
            return model_class.model_validate_json(content)
        except ValidationError as error:
            first_error = error.errors()[0]
            cause = ": ".join([*map(str, first_error["loc"][:1]), first_error["msg"]])
            raise InputError(f"{path} is damaged ({cause}); run `select` again to restore it") from None

    @cached_property
    def training_schema(self) -> TrainingSchema:
        X = pd.DataFrame({column.name: column.to_array() for column in self.columns})
        return TrainingSchema(X, self.identifiers, self.mark)

    @abstractmethod
    def describe_estimator(self) -> str:
        """Return the kind and the name of the estimator, for error messages."""

    @abstractmethod
    def to_final_model(self) -> FinalModel:
        """Return the stored model, fitted on the stored rows. This imports a user's estimator."""

    def _build_training_data(self, target: Target) -> LabeledData:
        rows = self.training_schema.encode(self.training_schema.X)
        return LabeledData(
            columns=rows.columns,
            levels=rows.levels,
            target=target,
            groups=None if self.groups is None else np.array(self.groups),
            seed=self.seed,
            time=None if self.time is None else np.array(self.time),
        )


class StoredClassifier(StoredModel):
    """The stored model of a target with classes.

    Attributes
    ----------
    classifier : dict
        The classifier's name and parameters, as a config writes them.
    calibration : Calibration
    classes : list of length n_classes
        The label of each class index.
    y, positive, strays
        `ClassTarget.values`, `ClassTarget.positive` and `ClassTarget.rare_classes`.
    """

    classifier: dict[str, Any]
    calibration: Calibration
    classes: list[int | float | str]
    positive: int | None
    strays: tuple[int, ...]
    y: list[int]

    def describe_estimator(self) -> str:
        return f"classifier {self.classifier.get('name')}"

    def to_final_model(self) -> FinalModel:
        n_classes = len(self.classes)
        target = ClassTarget(np.array(self.y), np.arange(n_classes), self.positive, self.strays)
        classifier = resolve_component(Classifier, self.classifier)
        prepare = self.prepare
        if self.format == 1 and prepare.classifiers.binning == "auto":
            transform = prepare.classifiers.model_copy(update={"binning": "hazen"})
            prepare = prepare.model_copy(update={"classifiers": transform})
        model = FinalModel(classifier, prepare, n_classes, self.calibration)
        return model.fit(self._build_training_data(target))


class StoredRegressor(StoredModel):
    """The stored model of a continuous target.

    Attributes
    ----------
    regressor : dict
        The regressor's name and parameters, as a config writes them.
    interval : ConformalInterval or None
        None if there were too few held-out residuals.
    y : list of length n_rows
    """

    regressor: dict[str, Any]
    interval: ConformalInterval | None
    y: list[float]

    def describe_estimator(self) -> str:
        return f"regressor {self.regressor.get('name')}"

    def to_final_model(self) -> FinalModel:
        regressor = resolve_component(Regressor, self.regressor)
        model = FinalModel(regressor, self.prepare, n_classes=0, interval=self.interval)
        return model.fit(self._build_training_data(ContinuousTarget(np.array(self.y))))
