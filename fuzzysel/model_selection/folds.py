"""The preprocessed data of one split. No other module can leak test rows into training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from fuzzysel.core.config_model import ConfigModel
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.splits import Split
from fuzzysel.model_selection.noise import Noise
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.preprocessing.imputation import Imputer
from fuzzysel.preprocessing.robust import RobustPreprocessor
from fuzzysel.preprocessing.scaling import scale_min_max


class LeakageConfig(ConfigModel):
    """The four kinds of data leakage in the reproduced papers. Each default is free of leakage.

    Attributes
    ----------
    fit_on : {"training-rows", "all-rows"}
        The rows on which preprocessing and selectors are fitted.
    scale_test : {"training-range", "own-range"}
        The range by which the test rows are scaled.
    groups : {"keep", "ignore"}
        Whether each group stays on one side of a split.
    choose : {"inside-training", "best-on-test"}
        Whether parameters are tuned by inner cross-validation or by the test score.
    """

    fit_on: Literal["training-rows", "all-rows"] = "training-rows"
    scale_test: Literal["training-range", "own-range"] = "training-range"
    groups: Literal["keep", "ignore"] = "keep"
    choose: Literal["inside-training", "best-on-test"] = "inside-training"

    def describe(self) -> list[str]:
        """Return a phrase for each enabled kind of leakage, for reports."""
        phrases = {
            "all-rows": "features were prepared and ranked on all rows, test rows included",
            "own-range": "test rows were scaled by their own range",
            "ignore": "a subject's rows could fall on both sides of a split",
            "best-on-test": "settings were chosen by their score on the test rows",
        }
        return [phrases[value] for _, value in self if value in phrases]


@dataclass(frozen=True)
class Fold:
    """The preprocessed data of one split.

    Attributes
    ----------
    imputed : LabeledData
        The rows that selectors may use, without missing values.
    train : LabeledData
        The training rows, transformed for classifiers.
    test : FeatureMatrix
        The test rows, transformed for classifiers. They have no labels.
    preprocessing : PreprocessingConfig
        The configuration that produced them.
    """

    imputed: LabeledData
    train: LabeledData
    test: FeatureMatrix
    preprocessing: PreprocessingConfig

    @classmethod
    def from_imputed(
        cls, imputed: LabeledData, test: FeatureMatrix, preprocessing: PreprocessingConfig
    ) -> Fold:
        """Build a fold from rows without missing values. The transform is fitted on `imputed` alone."""
        input_transform = preprocessing.classifiers
        train = input_transform.fit_transform(imputed)
        return cls(imputed, train, input_transform.transform(test, imputed), preprocessing)


def prepare_split(
    data: LabeledData,
    split: Split,
    preprocessing: PreprocessingConfig,
    leakage: LeakageConfig | None = None,
    noise: Noise | None = None,
) -> Fold:
    """Split `data` and preprocess both parts.

    Parameters
    ----------
    data : LabeledData
        All the rows. They may have missing values.
    split : Split
    preprocessing : PreprocessingConfig
    leakage : LeakageConfig, optional
        By default, preprocessing is fitted on the training rows alone.
    noise : Noise, optional
        The noise to add to the training rows. It is not added if ``leakage.fit_on`` is "all-rows".

    Returns
    -------
    fold : Fold
    """
    if leakage and leakage.fit_on == "all-rows":
        imputed, _ = data.memoize(impute_training_rows, preprocessing)
        train, test = split.split_data(preprocessing.classifiers.fit_transform(imputed))
        fold = Fold(imputed, train, test, preprocessing)
    else:
        train, test = split.split_data(data)
        imputed, impute_rows = impute_training_rows(train, preprocessing, noise)
        fold = Fold.from_imputed(imputed, impute_rows(test), preprocessing)
    if leakage and leakage.scale_test == "own-range":
        train = fold.train.with_values(scale_min_max(fold.train))
        test = fold.test.with_values(scale_min_max(fold.test))
        return replace(fold, train=train, test=test)
    return fold


def impute_training_rows(
    train: LabeledData, preprocessing: PreprocessingConfig, noise: Noise | None = None
) -> tuple[LabeledData, Callable[[FeatureMatrix], FeatureMatrix]]:
    """Treat the outliers of `train` if ``preprocessing.robust``, impute its missing values, and add `noise`.

    Returns
    -------
    imputed : LabeledData
        The processed training rows.
    impute_rows : callable
        Applies the fitted outlier treatment and imputation, but no noise, to other rows.
    """
    robust_preprocessor = RobustPreprocessor.fit(train) if preprocessing.robust else RobustPreprocessor()
    train = robust_preprocessor.transform(train)
    strategy: Literal["mean", "median"] = "median" if preprocessing.gaps == "median" else "mean"
    imputer = Imputer.fit(train, strategy, categorical_as_numeric=preprocessing.nominal == "numbers")
    imputed = imputer.transform(train)
    if noise:
        imputed = noise.apply_to(imputed)

    def impute_rows(rows: FeatureMatrix) -> FeatureMatrix:
        return imputer.transform(robust_preprocessor.transform(rows))

    return imputed, impute_rows
