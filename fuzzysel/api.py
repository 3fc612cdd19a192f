"""The public functions: `compare`, `run`, `select`, `predict` and `report`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fuzzysel.commands import execute_run, prepare_run, split_execution_options
from fuzzysel.config.keywords import CompareKeywords, ComponentLike, DatasetLike, RunKeywords, SelectKeywords
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.core.results import Results
from fuzzysel.core.user_code import open_user_code_scope
from fuzzysel.datasets import FrameLike, is_frame
from fuzzysel.datasets.options import CellKeywords
from fuzzysel.datasets.readers.matrices import densify_matrix
from fuzzysel.engine.output_directory import open_output_directory
from fuzzysel.preprocessing.estimator import MatrixLike
from fuzzysel.reports import render_report
from fuzzysel.selection.predict import predict_rows
from fuzzysel.selection.run import FeatureSelectionRun

_REPORT_FILE_PATTERN = re.compile(r"(tables|figures)/|\.html$")


def compare(
    datasets: DatasetLike | Sequence[DatasetLike],
    selectors: ComponentLike | Sequence[ComponentLike] | None = None,
    **settings: Unpack[CompareKeywords],
) -> Results:
    """Compare selectors on datasets, on the same leak-free splits.

    Parameters
    ----------
    datasets : str, Path, DataFrame, Dataset, mapping, or a sequence of these
        Catalog names, files, frames that hold the target, or a config's entries.
    selectors : str, mapping, callable, estimator, or a sequence of these, default=None
        Names, a config's entries, score functions or estimators. None runs the default selectors. The keywords
        `classifiers` and, for a continuous target, `regressors` take the same forms.
    **settings
        Any key of a config (docs/config.md); `folds`, `repeats`, `robust` and `all_rows`; the options of
        `load_dataset`; and the fields of `ExecutionOptions`, such as `out` and `jobs`.

    Returns
    -------
    results : Results
        A component that fails raises nothing, and is listed in ``results.record["failures"]``.

    Raises
    ------
    InputError
        If an argument or a dataset is invalid.

    Examples
    --------
    >>> compare("iris", ["jmi", "random"], classifiers="knn", metrics="accuracy").summary["selector"].tolist()
    ['jmi', 'random']
    """
    options, arguments = split_execution_options(settings)
    with open_user_code_scope():
        prepared_run = prepare_run(None, {"datasets": datasets, "selectors": selectors} | arguments)
        return execute_run(prepared_run, options)


def run(config: Path | str | Mapping[str, object], **settings: Unpack[RunKeywords]) -> Results:
    """Run the experiment in a config.

    Parameters
    ----------
    config : Path, str or mapping
        A YAML file, or a mapping with the same keys (docs/config.md).
    **settings
        Values that replace the config's keys, and the fields of `ExecutionOptions`, such as `out` and `jobs`.

    Returns
    -------
    results : Results

    Examples
    --------
    >>> config = {"datasets": "iris", "selectors": "jmi", "classifiers": "knn", "metrics": "accuracy"}
    >>> run(config, features=2, repeats=1).summary["size"].tolist()
    [2]
    """
    options, arguments = split_execution_options(settings)
    with open_user_code_scope():
        return execute_run(prepare_run(config, arguments), options, config)


def select(
    data: DatasetLike | MatrixLike, y: ArrayLike | None = None, **settings: Unpack[SelectKeywords]
) -> Results:
    """Choose features, and estimate by nested cross-validation how well they will do on new rows.

    Parameters
    ----------
    data : str, Path, DataFrame, Dataset or array-like of shape (n_samples, n_features)
        The dataset. It holds the target, unless `y` is passed.
    y : array-like of shape (n_samples,), default=None
        The class labels, or a continuous target. A Series is aligned with a pandas `data` by index, and anything
        else by position.
    **settings
        `selector`, `classifier` or `regressor`, `metric`, `features`, `tolerance`, `fdr`, `keep`, `validate` and
        `test` (docs/select.md), and the protocol, seed, reading and execution options of `compare`.

    Returns
    -------
    results : Results
        `selected` holds the chosen features, and `model` what `predict` needs.

    Examples
    --------
    >>> select("iris", features=2, validate=False).selected["feature"].tolist()
    ['petal length', 'sepal width']
    """
    options, arguments = split_execution_options(settings)
    source = data if y is None else Dataset("data", data, y)  # type: ignore[arg-type]
    with open_user_code_scope():
        return execute_run(FeatureSelectionRun.from_arguments(source, arguments), options)


def predict(
    folder_or_results: Path | str | Results,
    data: Path | str | FrameLike | ArrayLike,
    **options: Unpack[CellKeywords],
) -> pd.DataFrame:
    """Predict new rows with the model of a `select`.

    Parameters
    ----------
    folder_or_results : Path, str or Results
        The output directory or the return value of `select`.
    data : Path, str, DataFrame or array-like of shape (n_samples, n_features)
        The new rows. A file or a frame needs only the selected columns, in any order. An array is accepted
        if the training data had no column names, and has all its columns.
    **options
        Options for reading `data`. By default it is read as the training file was.

    Returns
    -------
    predictions : DataFrame
        Each row's identifiers, `predicted` class and `probability`, which is that of the class `probability_class`.
        For a continuous target, `predicted` is followed by `lower` and `upper`, a 90% prediction interval.

    Examples
    --------
    >>> results = select("iris", selector="mim", features=1, classifier="lda", validate=False)
    >>> predict(results, pd.DataFrame({"petal length": [1.4], "petal width": [0.2]}))["predicted"].tolist()
    ['Iris-setosa']
    """
    results = folder_or_results if isinstance(folder_or_results, Results) else Results.read(folder_or_results)
    if isinstance(data, str | Path) or is_frame(data):
        return predict_rows(results, data, options)
    array = densify_matrix(data, "the rows to predict")
    if np.ndim(array) != 2:
        raise InputError(
            f"the rows to predict are a path, a data frame or a 2-D array, not {type(data).__name__}"
        )
    return predict_rows(results, pd.DataFrame(array), options)


def report(folder: Path | str) -> Results:
    """Render an output directory's tables, figures and report page again, from its CSV files.

    Parameters
    ----------
    folder : Path or str
        The output directory. Views that were added to its config.yaml are rendered too.

    Returns
    -------
    results : Results

    Examples
    --------
    >>> _ = compare("iris", "jmi", classifiers="knn", repeats=1, report="views", out="study")
    >>> report("study").folder.name
    'study'
    """
    results = Results.read(folder)
    with open_output_directory(Path(folder)) as output_directory:
        output_directory.publish_files(render_report(results), should_replace=_REPORT_FILE_PATTERN.search)
    return results
