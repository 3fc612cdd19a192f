"""Metrics that compare a subset with the ground truth: the informative features and the probes."""

from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.metrics.subset_metrics import Subset, SubsetMetric


class Recovery(SubsetMetric):
    """The number of selected informative features, divided by ``min(size, n_informative)``.

    `size` is the requested subset size, so a selector gains nothing by stopping early. If no size was
    requested, the denominator is ``n_informative``.

    Examples
    --------
    >>> from fuzzysel.metrics.subset_metrics import FeatureGroundTruth
    >>> ground_truth = FeatureGroundTruth(informative_features=frozenset({0, 1, 2}))
    >>> Recovery().measure(Subset(train=None, features=(0, 5), size=2, ground_truth=ground_truth, eta=None))
    0.5
    """

    supported_targets = ALL_TASKS
    bounds = 0.0, 1.0
    in_percent = True
    accepts_empty = True
    required_ground_truth = "truth"

    def measure(self, subset: Subset) -> float:
        informative = subset.ground_truth.informative_features
        n_recovered = len(informative.intersection(subset.features))
        return n_recovered / min(subset.size or len(informative), len(informative))


class Validity(SubsetMetric):
    """The fraction of the selected features that are not probes.

    Examples
    --------
    >>> from fuzzysel.metrics.subset_metrics import FeatureGroundTruth
    >>> ground_truth = FeatureGroundTruth(probe_features=frozenset({4, 5}))
    >>> Validity().measure(Subset(train=None, features=(0, 5), size=2, ground_truth=ground_truth, eta=None))
    0.5
    """

    supported_targets = ALL_TASKS
    bounds = 0.0, 1.0
    in_percent = True
    required_ground_truth = "probes"

    def measure(self, subset: Subset) -> float:
        n_probes = len(subset.ground_truth.probe_features.intersection(subset.features))
        return 1 - n_probes / len(subset.features)
