"""The test for a few features that dominate all the others, as target leakage and a strong marker both do.

Its thresholds apply to the gains of `selection/gains.py`.
"""

from collections.abc import Collection

import numpy as np

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.model_selection.inner_cv import make_inner_splits
from fuzzysel.selection.gains import GainEstimator

_MAX_DOMINANT_FEATURES = 5
_N_CANDIDATES = 10  # the features with the highest marginal gains, among all and among the discrete ones
_N_FOLDS = 5
_MIN_ROWS = 30  # with fewer, the gains are mostly sampling error
# The rows are subsampled to about this many cells, within these limits.
_MAX_SAMPLE_CELLS = 500_000
_MIN_SAMPLE_ROWS = 200
_MAX_SAMPLE_ROWS = 2000

# Each ratio is to the gain of the dominant features.
_MIN_STRONG_GAIN = 0.5
_MAX_REMAINING_RATIO_TO_STRONG = 0.5
_MAX_RUNNER_UP_RATIO_TO_STRONG = 1 / 3

_MIN_SUMMARY_GAIN = 0.2
_MAX_RUNNER_UP_RATIO_TO_SUMMARY = 0.6
_MIN_REMAINING_RATIO_TO_SUMMARY = 0.5
_MAX_TOTAL_RATIO_TO_SUMMARY = 1.1

# The other features should give the part of a feature's gain that their R² for it implies.
_MIN_FITTED_R2 = 0.25
_MIN_IMPLIED_GAIN = 0.04
_MAX_REMAINING_RATIO_TO_IMPLIED = 0.5

_MIN_DETERMINING_GAIN = 0.95
_MAX_REMAINING_RATIO_TO_DETERMINING = 0.8


def find_dominant_features(data: LabeledData, forced_features: Collection[int] = ()) -> list[int]:
    """Find up to five features that dominate the prediction of the target.

    The test depends on no selector or classifier, and its time is bounded in the number of rows.

    Parameters
    ----------
    data : LabeledData
        All the rows. They may have missing values.
    forced_features : collection of int, default=()
        The indices of features that are never dominant. They count among the other features.

    Returns
    -------
    dominant_features : list of int
        Sorted indices. The list is empty if no features dominate, and never has all the features.

    Examples
    --------
    >>> from fuzzysel.core.targets import ContinuousTarget
    >>> columns = np.random.default_rng(0).normal(size=(4, 200))
    >>> data = LabeledData(columns, np.zeros(4, int), ContinuousTarget(5 * columns[2] + columns[0]))
    >>> find_dominant_features(data), find_dominant_features(data, forced_features=[2])
    ([2], [])
    """
    sample = _subsample_rows(data.take_training_rows())
    if sample.n_rows < _MIN_ROWS or sample.n_features < 2:
        return []
    splits = make_inner_splits(sample, _N_FOLDS)
    if not splits:
        return []
    estimator = GainEstimator(sample, splits)
    order = np.argsort(-estimator.marginal_gains, kind="stable").tolist()
    gains = {feature: estimator.estimate_additive_gain([feature]) for feature in order[:_N_CANDIDATES]}
    candidates = sorted(gains.keys() - set(forced_features), key=lambda feature: (-gains[feature], feature))
    discrete_features = [
        feature for feature in order if estimator.is_discrete[feature] and feature not in forced_features
    ]
    return sorted(
        _find_strong_features(estimator, candidates, gains)
        or _find_summary_features(estimator, candidates, gains)
        or _find_determining_features(estimator, discrete_features[:_N_CANDIDATES])
    )


def _subsample_rows(data: LabeledData) -> LabeledData:
    max_rows = int(np.clip(_MAX_SAMPLE_CELLS // data.n_features, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS))
    return data.stratified_subsample(max_rows) if data.n_rows > max_rows else data


def _get_runner_up_gain(gains: dict[int, float], features: list[int]) -> float:
    """Return the highest of `gains` outside `features`, or infinity if there is no other feature."""
    return max((gain for feature, gain in gains.items() if feature not in features), default=np.inf)


def _find_strong_features(
    estimator: GainEstimator, candidates: list[int], gains: dict[int, float]
) -> list[int]:
    """Find the shortest prefix of `candidates` in which each has a high gain, and which the others fall far below."""
    strong_features = [feature for feature in candidates if gains[feature] >= _MIN_STRONG_GAIN]
    max_size = min(len(strong_features), _MAX_DOMINANT_FEATURES, estimator.n_features - 1)
    for size in range(1, max_size + 1):
        features = strong_features[:size]
        gain = gains[features[0]]
        runner_up_gain = _get_runner_up_gain(gains, features)
        if runner_up_gain <= _MAX_RUNNER_UP_RATIO_TO_STRONG * gain:
            return features
        max_remaining_gain = _MAX_REMAINING_RATIO_TO_STRONG * gain
        if runner_up_gain > max_remaining_gain:  # the remaining features include the runner-up
            continue
        if estimator.estimate_remaining_gain(features) <= max_remaining_gain:
            return features
    return []


def _find_summary_features(
    estimator: GainEstimator, candidates: list[int], gains: dict[int, float]
) -> list[int]:
    """Find a feature that makes several weaker ones redundant, as a model's saved prediction does.

    If the model was fitted to these rows, the feature is computed from the others and yet predicts far better than
    they do, even if they are noise. Its transforms, such as its logit or the predicted class, are returned with it.
    """
    if not candidates or gains[candidates[0]] < _MIN_IMPLIED_GAIN:
        return []
    best_feature, *other_features = candidates
    gain = gains[best_feature]
    transforms = [feature for feature in other_features if estimator.is_function_of(feature, best_feature)]
    features = [best_feature, *transforms][:_MAX_DOMINANT_FEATURES]
    if _get_runner_up_gain(gains, features) > _MAX_RUNNER_UP_RATIO_TO_SUMMARY * gain:
        return []
    remaining_gain = estimator.estimate_remaining_gain(features)
    if remaining_gain < _MIN_REMAINING_RATIO_TO_SUMMARY * gain:
        r2 = estimator.estimate_linear_fit(best_feature, features)
        is_computed = r2 >= _MIN_FITTED_R2 and r2 * gain >= _MIN_IMPLIED_GAIN
        return (
            features if is_computed and remaining_gain <= _MAX_REMAINING_RATIO_TO_IMPLIED * r2 * gain else []
        )
    is_summary = (
        gain >= _MIN_SUMMARY_GAIN
        and estimator.estimate_remaining_gain([]) <= _MAX_TOTAL_RATIO_TO_SUMMARY * gain
    )
    return features if is_summary else []


def _find_determining_features(estimator: GainEstimator, candidates: list[int]) -> list[int]:
    """Search the discrete `candidates` greedily for a few whose combinations determine the target."""
    features: list[int] = []
    for _ in range(min(len(candidates), _MAX_DOMINANT_FEATURES, estimator.n_features - 1)):
        unused_features = [feature for feature in candidates if feature not in features]
        features.append(estimator.find_best_addition(features, unused_features))
        gain = estimator.estimate_joint_gain(features)
        if gain >= _MIN_DETERMINING_GAIN:
            remaining_gain = estimator.estimate_remaining_gain(features)
            return features if remaining_gain <= _MAX_REMAINING_RATIO_TO_DETERMINING * gain else []
    return []
