"""Benchmark feature selectors, fuzzy ones above all, without fooling yourself."""

# Lazy, so that `fuzzysel --help` does not import scikit-learn and numba.
from fuzzysel.core.version import __version__
lazy from fuzzysel import classifiers, fuzzy, regressors, selectors
lazy from fuzzysel.api import compare, predict, report, run, select
lazy from fuzzysel.classifiers import make_classifier
lazy from fuzzysel.core.dataset import Dataset
lazy from fuzzysel.core.errors import InputError
lazy from fuzzysel.datasets import load_dataset
lazy from fuzzysel.regressors import make_regressor
lazy from fuzzysel.reports import Results
lazy from fuzzysel.selectors import make_selector

__all__ = [
    "Dataset",
    "InputError",
    "Results",
    "__version__",
    "classifiers",
    "compare",
    "fuzzy",
    "load_dataset",
    "make_classifier",
    "make_regressor",
    "make_selector",
    "predict",
    "regressors",
    "report",
    "run",
    "select",
    "selectors",
]
