"""The public base classes for custom metrics and protocols."""

from fuzzysel.metrics.classification import ConfusionCounts, LabelInfo, PredictionMetric
from fuzzysel.metrics.regression import RegressionMetric
from fuzzysel.metrics.subset_metrics import Subset, SubsetMetric
from fuzzysel.model_selection.protocols import Protocol

__all__ = [
    "ConfusionCounts",
    "LabelInfo",
    "PredictionMetric",
    "Protocol",
    "RegressionMetric",
    "Subset",
    "SubsetMetric",
]
