"""The `prepare:` section of a config: imputation, and the input transforms of selectors and classifiers."""

from typing import Literal, Protocol, Self, cast

import numpy as np

from fuzzysel.core.component import IntAtLeastTwo
from fuzzysel.core.config_model import ConfigModel
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.targets import MODEL_KINDS, Target, Task
from fuzzysel.preprocessing.binning import BinningStrategy, discretize_features
from fuzzysel.preprocessing.scaling import scale_min_max, standardize_columns
from fuzzysel.preprocessing.target_encoding import target_encode

_SCALING_DESCRIPTIONS = {"raw": "unscaled", "min-max": "min-max scaled", "standard": "standardised"}
# Keyed by the fields of `RobustPreprocessor`.
_ROBUST_STEP_DESCRIPTIONS = {
    "limits": "Outliers, at most 5% of the values at each end and over twice the others' range beyond"
    " them, were clipped to a quarter of that range beyond them",
    "scores": "Where the range exceeded 30 interquartile ranges, values were replaced by their normal scores",
    "fillers": "Missing values whose rate differed between the {strata} (G-test, 0.001 over all columns) were"
    " imputed with the value at which a linear fit gives their {mean}",
}
_TARGET_MEAN_NAMES = {"classification": "class proportions", "regression": "mean target"}
_TARGET_ENCODING_NAMES = {"classification": "the classes", "regression": "the target's mean"}
_MAX_LISTED_COLUMNS = 10


class HasPairwiseTag(Protocol):
    """A selector or classifier, which declares whether its run time is quadratic in the number of rows."""

    @property
    def pairwise(self) -> bool: ...


class InputTransform(ConfigModel):
    """The transform of a component's input, applied before any scaling or binning of its own.

    Parameters
    ----------
    values : {"raw", "min-max", "standard", "bins"}, default="raw"
        How numeric columns are scaled or discretised.
    bins : int, default=10
        The maximum number of bins, if `values` is "bins".
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        How the edges are chosen, if `values` is "bins".
    max_categories : int or None, default=None
        Nominal columns with more categories are target-encoded: under two classes as the log odds, shrunk by five
        rows towards the overall ones, and under more as the most favoured class. A training row's own code comes
        from the other four of five folds, which keep groups together.
    max_pairwise_rows : int or None, default=None
        Components with the tag `pairwise` are fitted on a stratified subsample of about this many rows, with at
        least ten of each class that has them.
    """

    values: Literal["raw", "min-max", "standard", "bins"] = "raw"
    bins: IntAtLeastTwo = 10
    binning: BinningStrategy = "auto"
    max_categories: IntAtLeastTwo | None = None
    max_pairwise_rows: IntAtLeastTwo | None = None

    def transform[Matrix: FeatureMatrix](self, rows: Matrix, train: LabeledData) -> Matrix:
        """Transform `rows`, with the parameters fitted on `train`."""
        if max_categories := self._get_exceeded_category_limit(train):
            encoded_train = train.memoize(_target_encode_training_rows, max_categories)
            rows = (
                cast(Matrix, encoded_train) if rows is train else target_encode(rows, train, max_categories)
            )
            train = encoded_train
        if self.values == "raw":
            return rows
        if self.values == "bins":
            binned = discretize_features(rows, self.bins, self.binning, train)
            return rows.with_values(binned.codes.astype(np.float64))
        scale = scale_min_max if self.values == "min-max" else standardize_columns
        return rows.with_values(scale(rows, train))

    def fit_transform(self, train: LabeledData) -> LabeledData:
        """Transform `train` itself. The result is memoised, so that all components share it."""
        if self.values == "raw" and not self._get_exceeded_category_limit(train):
            return train
        return train.memoize(_transform_training_rows, self)

    def _get_exceeded_category_limit(self, train: LabeledData) -> int | None:
        """Return `max_categories` if some column of `train` has more categories, and otherwise None."""
        if self.max_categories and train.levels.max(initial=0) > self.max_categories:
            return self.max_categories
        return None

    def draws_rows(self, component: HasPairwiseTag, train: LabeledData) -> bool:
        """Return whether the input of `component` depends on a random subsample or on random folds of `train`."""
        is_target_encoded = self._get_exceeded_category_limit(train) is not None
        return is_target_encoded or self.needs_subsampling(component, train.n_rows)

    def disable_target_encoding(self) -> Self:
        """Return a copy without target encoding, which a test that permutes the labels would not refit."""
        return self.model_copy(update={"max_categories": None})

    def subsample_for_component(self, component: HasPairwiseTag, train: LabeledData) -> LabeledData:
        """Return `train`, or a stratified subsample of it if `component` needs subsampling."""
        if self.needs_subsampling(component, train.n_rows):
            return train.memoize(LabeledData.stratified_subsample, self.max_pairwise_rows)
        return train

    def needs_subsampling(self, component: HasPairwiseTag, n_rows: int) -> bool:
        """Return whether `component` compares all pairs of rows and `n_rows` exceeds `max_pairwise_rows`."""
        return self.max_pairwise_rows is not None and n_rows > self.max_pairwise_rows and component.pairwise

    def describe(self, task: Task) -> str:
        """Describe the transformed input in a noun phrase, for the methods section of a report."""
        if self.values == "bins":
            phrases = [f"the codes of {self.bins} bins ({self.binning} binning)"]
        else:
            phrases = [f"{_SCALING_DESCRIPTIONS[self.values]} values"]
        if self.max_categories:
            phrases.append(
                f"with columns of over {self.max_categories:,} categories coded by"
                f" {_TARGET_ENCODING_NAMES[task]}, out of fold"
            )
        if self.max_pairwise_rows:
            phrases.append(
                f"and a stratified sample of {self.max_pairwise_rows:,} training rows if their time is quadratic"
            )
        return ", ".join(phrases)


class ClassifierInputTransform(InputTransform):
    """An `InputTransform` for classifiers.

    Parameters
    ----------
    order : {"ranked", "original"}, default="ranked"
        The order in which a classifier receives the selected columns. It breaks a tree's ties.
    """

    order: Literal["ranked", "original"] = "ranked"


class PreprocessingConfig(ConfigModel):
    """The preprocessing that is fitted on the training rows of each split.

    Parameters
    ----------
    gaps : {"mean", "median", "drop"}, default="mean"
        How missing numeric values are imputed; "drop" excludes incomplete rows.
    nominal : {"categories", "numbers"}, default="categories"
        Whether nominal columns are treated as categories, or their codes as numbers.
    robust : bool or None, default=None
        Whether outliers, heavy tails, informative missing values and rare classes get robust preprocessing. By
        default they do, except in the catalog's datasets.
    row_order : {"canonical", "original"}, default="canonical"
        The order of the training rows for a selector that draws folds, samples or permutations of them.
    clinical_labels : bool, default=True
        Whether labels such as "disease" and "normal" determine the default positive class.
    selectors : InputTransform
        The transform of the selectors' input.
    classifiers : ClassifierInputTransform
        The transform of the input of classifiers and regressors.

    Examples
    --------
    >>> PreprocessingConfig(gaps="median").resolve_defaults(trusted=False).robust
    True
    """

    gaps: Literal["mean", "median", "drop"] = "mean"
    nominal: Literal["categories", "numbers"] = "categories"
    robust: bool | None = None
    row_order: Literal["canonical", "original"] = "canonical"
    clinical_labels: bool = True
    selectors: InputTransform = InputTransform()
    classifiers: ClassifierInputTransform = ClassifierInputTransform()

    def resolve_defaults(self, trusted: bool) -> PreprocessingConfig:
        """Replace `robust=None` by False for a `trusted` dataset, which is one of the catalog's, and else by True."""
        return self if self.robust is not None else self.model_copy(update={"robust": not trusted})

    def describe(self, data: LabeledData, treated: dict[str, list[str]]) -> str:
        """Describe the preprocessing of `data`, for the methods section of a report.

        `treated` maps each field of `RobustPreprocessor` to the columns that it changes when fitted on all rows.
        """
        task = data.target.task
        sentences = _describe_robust_steps(treated, data.target)
        is_numeric = (data.levels == 0) | (self.nominal == "numbers")
        n_imputed_columns = (np.isnan(data.columns).any(axis=1) & is_numeric).sum()
        n_informative_columns = len(treated.get("fillers", []))
        if self.gaps == "drop":
            sentences.append("Only complete rows were used")
        elif n_imputed_columns > n_informative_columns:
            subject = "Other missing values" if n_informative_columns else "Missing values"
            sentences.append(f"{subject} in numbers took the training rows' {self.gaps}")
        if data.levels.any():
            sentences.append(f"Nominal columns were read as {self.nominal}")
        sentences.append(
            f"Before any scaling or binning of their own, selectors were given {self.selectors.describe(task)},"
            f" and {MODEL_KINDS[task]}s {self.classifiers.describe(task)}"
        )
        return " ".join(f"{sentence}." for sentence in sentences)


def _describe_robust_steps(columns_by_step: dict[str, list[str]], target: Target) -> list[str]:
    sentences = []
    for step, names in columns_by_step.items():
        if not names:
            continue
        column_list = ", ".join(names[:_MAX_LISTED_COLUMNS])
        if len(names) > _MAX_LISTED_COLUMNS:
            column_list += f" and {len(names) - _MAX_LISTED_COLUMNS} more"
        description = _ROBUST_STEP_DESCRIPTIONS[step].format(
            strata=target.strata_name, mean=_TARGET_MEAN_NAMES[target.task]
        )
        sentences.append(f"{description} (on all rows, in {column_list})")
    if columns_by_step and not sentences:
        return [
            "Checks for outliers, heavy tails and informative missing values found none in the whole table"
        ]
    return sentences


def _transform_training_rows(train: LabeledData, input_transform: InputTransform) -> LabeledData:
    return input_transform.transform(train, train)


def _target_encode_training_rows(train: LabeledData, max_categories: int) -> LabeledData:
    return target_encode(train, train, max_categories)
