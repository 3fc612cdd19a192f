"""The tables for the figures of `select`: features by class, and the held-out ROC, calibration and residuals."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray
from fuzzysel.core.tables import TABLE_SCHEMAS, apply_schema
from fuzzysel.selection.effects import get_frequent_categories

_MAX_FEATURES = 100  # in by_class.csv
_QUANTILES = {"p5": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95}
_MAX_ROC_POINTS = 200  # for each class
_MAX_RESIDUALS = 2000
_ROWS_PER_CALIBRATION_BIN = 25
_CALIBRATION_BIN_RANGE = 2, 10


def build_class_distribution_table(X: pd.DataFrame, y: IntArray, classes: list[object]) -> pd.DataFrame:
    """Build by_class.csv: within each class, a numeric feature's percentiles or each category's proportion."""
    rows = []
    for name, column in X.iloc[:, :_MAX_FEATURES].items():
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        categories = get_frequent_categories(column) if is_categorical else None
        for class_index in np.unique(y):
            values = column[y == class_index]
            keys = {"feature": str(name), "class_name": str(classes[class_index])}
            if categories is None:
                quantiles = values.quantile(list(_QUANTILES.values()))
                rows.append(keys | dict(zip(_QUANTILES, quantiles, strict=True)))
                continue
            for category in categories:
                rows.append(keys | {"category": str(category), "share": (values == category).mean()})
    return apply_schema("by_class", pd.DataFrame(rows))


def build_roc_table(
    scores: FloatArray, y_true: IntArray, classes: list[object], positive: int | None
) -> pd.DataFrame:
    """Build roc.csv: the curve of the class `positive` or, if that is None, of each class against the rest."""
    class_indices = np.unique(y_true) if positive is None else [positive]
    rows = []
    for class_index in class_indices:
        is_member = y_true == class_index
        if is_member.all() or not is_member.any():
            continue
        false_positive_rates, true_positive_rates, _ = roc_curve(is_member, scores[:, class_index])
        points = np.column_stack([false_positive_rates, true_positive_rates])
        point_indices = np.unique(np.linspace(0, len(points) - 1, _MAX_ROC_POINTS).round().astype(int))
        rows += [(str(classes[class_index]), *point) for point in points[point_indices]]
    return apply_schema("roc", pd.DataFrame(rows, columns=TABLE_SCHEMAS["roc"]))


def build_residual_table(y_true: FloatArray, y_pred: FloatArray) -> pd.DataFrame:
    """Build residuals.csv, from up to `_MAX_RESIDUALS` rows at evenly spaced ranks of the residual."""
    residuals = y_true - y_pred
    ranks = np.unique(np.linspace(0, len(residuals) - 1, _MAX_RESIDUALS).round().astype(int))
    rows = np.argsort(residuals, kind="stable")[ranks]
    columns = {"observed": y_true[rows], "predicted": y_pred[rows], "residual": residuals[rows]}
    return apply_schema("residuals", columns)


def build_calibration_table(probabilities: FloatArray, is_observed: BoolArray) -> pd.DataFrame:
    """Build calibration.csv: the mean of `probabilities` and of `is_observed` in quantile bins. Ties share a bin."""
    n_bins = int(np.clip(len(probabilities) // _ROWS_PER_CALIBRATION_BIN, *_CALIBRATION_BIN_RANGE))
    bin_edges = np.quantile(probabilities, np.arange(1, n_bins) / n_bins)
    bin_indices = np.searchsorted(bin_edges, probabilities)
    bins = pd.DataFrame({"probability": probabilities, "observed": is_observed}).groupby(bin_indices)
    return apply_schema("calibration", bins.mean().assign(rows=bins.size()))
