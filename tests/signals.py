"""Synthetic datasets without signal, and with each kind of signal.

A case is a function of a random generator that returns `X`, `y` and a dict of metadata, with any of the keys
`groups` and `time` (per row), and `forced`, `categorical` and `informative` (column indices). Its docstring is its
label in the tables of results/benchmarks. A `y` of floats is a continuous target, as in `tests.regression_signals`.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget, ContinuousTarget
from fuzzysel.inference.global_null import GLOBAL_NULL_ALPHA, compute_global_null_p_value
from fuzzysel.inference.relevance import compute_relevance
from fuzzysel.model_selection.folds import impute_training_rows
from fuzzysel.preprocessing.config import PreprocessingConfig

NULL_CASES = []
SIGNAL_CASES = []
RELEVANCE_CASES = []


def make_target(y):
    if y.dtype.kind == "f":
        return ContinuousTarget(y)
    classes, labels = np.unique(y, return_inverse=True)
    return ClassTarget(labels, np.arange(len(classes)))


def generate_case(make_case, seed):
    """Return the imputed data and the metadata of one draw of `make_case`."""
    X, y, metadata = make_case(np.random.default_rng([7, seed]))
    data = LabeledData(
        columns=np.array(X.T, float, order="C"),
        levels=np.isin(np.arange(X.shape[1]), metadata.get("categorical", [])).astype(np.intp),
        target=make_target(y),
        groups=metadata.get("groups"),
        seed=(seed,),
        time=metadata.get("time"),
    )
    imputed, _ = impute_training_rows(data, PreprocessingConfig(robust=True))
    return imputed, metadata


def compute_case_p_value(make_case, seed):
    data, metadata = generate_case(make_case, seed)
    return compute_global_null_p_value(data, metadata.get("forced", ()))


def is_significant(p_value):
    return p_value is not None and p_value <= GLOBAL_NULL_ALPHA


def is_signal_detected(make_case, seed):
    return is_significant(compute_case_p_value(make_case, seed))


def evaluate_discoveries(make_case, seed, fdr=0.1):
    """Return the power and the false discovery proportion of selecting the features with q-values up to `fdr`."""
    data, metadata = generate_case(make_case, seed)
    q_values = compute_relevance(data, metadata.get("forced", ())).q_values
    return compute_discovery_rates(np.flatnonzero(q_values <= fdr), metadata.get("informative", ()))


def compute_discovery_rates(selected, informative):
    """Return the fraction of `informative` that is selected, and the fraction of `selected` that is not informative."""
    n_true_positives = np.isin(selected, informative).sum()
    power = n_true_positives / max(len(informative), 1)
    false_discovery_proportion = (len(selected) - n_true_positives) / max(len(selected), 1)
    return power, false_discovery_proportion


def make_independent_rows(rng, n_rows, n_features):
    return rng.normal(size=(n_rows, n_features)), rng.permutation(n_rows) % 2


def make_clustered_data(rng, group_sizes, n_features=10, feature_spread=0.5, label_spread=0.0):
    """Return independent features and labels, each with a group effect and a spread within the groups."""
    n_groups = len(group_sizes)
    groups = np.repeat(np.arange(n_groups), group_sizes)
    feature_means = rng.normal(size=(n_groups, n_features))
    X = feature_means[groups] + feature_spread * rng.normal(size=(len(groups), n_features))
    label_means = rng.permutation(np.linspace(-1.5, 1.5, n_groups))
    y = label_means[groups] + label_spread * rng.normal(size=len(groups)) > 0
    return X, y, {"groups": groups}


def make_label_runs(rng, n_rows, mean_run_length):
    return np.cumsum(rng.random(n_rows) < 1 / mean_run_length) % 2


def draw_bernoulli_labels(rng, log_odds):
    return rng.logistic(size=len(log_odds)) < log_odds


def make_grouped_series(rng, n_groups, n_steps, n_features, autocorrelation=1.0):
    """Return an autoregressive series in each group, and labels that change once in each, with no time."""
    series = rng.normal(size=(n_groups, n_steps, n_features))
    for step in range(1, n_steps):
        series[:, step] += autocorrelation * series[:, step - 1]
    groups, steps = np.divmod(np.arange(n_groups * n_steps), n_steps)
    change_steps = rng.integers(n_steps // 5, n_steps - n_steps // 5, n_groups)
    return series.reshape(-1, n_features), steps >= change_steps[groups], {"groups": groups}


def make_spectra(rng, n_rows, n_wavelengths):
    """Return spectra with a random offset and slope, whose standard deviation is 100 times that of the noise."""
    wavelengths = np.linspace(-1, 1, n_wavelengths)
    baselines = 100 * rng.normal(size=(n_rows, 1)) + 20 * rng.normal(size=(n_rows, 1)) * wavelengths
    return baselines + rng.normal(size=(n_rows, n_wavelengths))


def make_absorption_band(n_wavelengths):
    """Return a Gaussian peak of height 1, whose standard deviation is a fortieth of the spectrum."""
    return np.exp(-0.5 * ((np.linspace(-1, 1, n_wavelengths) - 0.3) / 0.05) ** 2)


def make_interpolated_rows(rng, n_synthetic):
    """Apply SMOTE to the first 50 of 200 rows. Return X, y, and each synthetic row's nearer and farther source."""
    X = rng.normal(size=(200, 12))
    neighbors = KDTree(X[:50]).query(X[:50], 6)[1]
    first = rng.integers(50, size=n_synthetic)
    second = neighbors[first, rng.integers(1, 6, n_synthetic)]
    weights = rng.random(n_synthetic)
    synthetic = X[first] + weights[:, None] * (X[second] - X[first])
    y = np.append(np.arange(200) < 50, np.ones(n_synthetic, bool))
    nearer, farther = np.where(weights < 0.5, [first, second], [second, first])
    return np.vstack([X, synthetic]), y, nearer, farther


@NULL_CASES.append
def make_independent_noise(rng):
    """Independent rows, 120 x 20"""
    return rng.normal(size=(120, 20)), rng.random(120) < 0.5, {}


@NULL_CASES.append
def make_wide_noise(rng):
    """Wide, 60 x 500"""
    return rng.normal(size=(60, 500)), rng.random(60) < 0.4, {}


@NULL_CASES.append
def make_mixed_type_noise(rng):
    """Gaps, codes, categories, long tails and three classes, one rare"""
    heavy_tailed = rng.lognormal(0, 2, (200, 4))
    codes = rng.integers(12, size=(200, 4))
    rare_indicators = rng.random((200, 4)) < 0.05
    X = np.hstack([heavy_tailed, codes, rare_indicators])
    X[rng.random(X.shape) < 0.2] = np.nan
    return X, rng.choice(3, 200, p=[0.6, 0.35, 0.05]), {"categorical": [4, 5]}


@NULL_CASES.append
def make_equal_groups(rng):
    """24 equal groups, a label for each"""
    return make_clustered_data(rng, [5] * 24)


@NULL_CASES.append
def make_equal_mixed_groups(rng):
    """60 equal groups, labels that vary inside them"""
    return make_clustered_data(rng, [6] * 60, label_spread=1)


@NULL_CASES.append
def make_unequal_groups(rng):
    """40 groups, one with most rows"""
    return make_clustered_data(rng, [400, *rng.integers(1, 6, 39)], feature_spread=1, label_spread=0.7)


@NULL_CASES.append
def make_class_dependent_group_sizes(rng):
    """A rare class of single rows, beside groups of eight"""
    groups = np.repeat(np.arange(48), [1] * 8 + [8] * 40)
    return rng.normal(size=(len(groups), 10)), groups < 8, {"groups": groups}


@NULL_CASES.append
def make_few_groups(rng):
    """5 groups, labels that vary inside them"""
    return make_clustered_data(rng, [60] * 5, feature_spread=1, label_spread=1.5)


@NULL_CASES.append
def make_few_constant_groups(rng):
    """10 groups, a label for each"""
    return make_clustered_data(rng, [20] * 10)


@NULL_CASES.append
def make_missing_values_by_group(rng):
    """30 groups, in which whole columns are missing"""
    X, y, metadata = make_clustered_data(rng, [8] * 30)
    is_missing = (rng.random((30, 10)) < 0.3)[metadata["groups"]]
    return np.where(is_missing, np.nan, X), y, metadata


@NULL_CASES.append
def make_duplicate_rows(rng):
    """Copies: the rare class is drawn with replacement"""
    groups = np.append(np.arange(150), rng.integers(150, 170, 150))
    return rng.normal(size=(170, 10))[groups], groups >= 150, {"groups": groups}


@NULL_CASES.append
def make_random_walks(rng):
    """Time: random walks, and labels in runs"""
    return rng.normal(size=(500, 10)).cumsum(axis=0), make_label_runs(rng, 500, 20), {"time": np.arange(500)}


@NULL_CASES.append
def make_common_drift(rng):
    """Time: columns and labels that both drift"""
    time = np.arange(400)
    X = rng.normal(size=(400, 10)) + time[:, None] / 100
    return X, draw_bernoulli_labels(rng, (time - 200) / 100), {"time": time}


@NULL_CASES.append
def make_forced_feature(rng):
    """A forced column tells the class, and the others are noise"""
    X = rng.normal(size=(100, 200))
    return X, draw_bernoulli_labels(rng, 3 * X[:, 0]), {"forced": [0]}


@NULL_CASES.append
def make_forced_features_with_proxies(rng):
    """Two forced columns tell the class, and the others only follow them"""
    X = rng.normal(size=(300, 12))
    X[:, 2:] += X[:, :1] + 0.5 * X[:, 1:2] ** 2
    return X, draw_bernoulli_labels(rng, 2 * X[:, 0] + X[:, 1] ** 2 - 2), {"forced": [0, 1]}


@NULL_CASES.append
def make_forced_feature_in_groups(rng):
    """A forced column tells the class, in 40 groups"""
    X, _, metadata = make_clustered_data(rng, [6] * 40)
    X[:, 1:] += X[:, :1]
    group_effects = rng.normal(size=40)[metadata["groups"]]
    y = draw_bernoulli_labels(rng, 2 * X[:, 0] + group_effects)
    return X, y, metadata | {"forced": [0]}


@NULL_CASES.append
def make_forced_interaction(rng):
    """The product of two forced columns tells the class, and others follow them"""
    X = rng.normal(size=(300, 10))
    X[:, 2:6] += X[:, [0, 1, 0, 1]]
    return X, draw_bernoulli_labels(rng, 3 * X[:, 0] * X[:, 1]), {"forced": [0, 1]}


@NULL_CASES.append
def make_series_in_groups(rng):
    """8 groups, each with random walks and labels in runs"""
    X = rng.normal(size=(8, 50, 10)).cumsum(axis=1).reshape(400, 10)
    return X, make_label_runs(rng, 400, 10), {"groups": np.arange(400) // 50}


@NULL_CASES.append
def make_few_periods(rng):
    """Time: five years, over which columns and labels drift"""
    time = np.arange(400) // 80
    return rng.normal(size=(400, 10)) + time[:, None], draw_bernoulli_labels(rng, time - 2.0), {"time": time}


@NULL_CASES.append
def make_panel_noise(rng):
    """Time: 40 groups seen in each of ten years, with a common drift"""
    X, _, metadata = make_clustered_data(rng, [10] * 40)
    time = np.arange(400) % 10
    y = draw_bernoulli_labels(rng, 2 * rng.normal(size=40)[metadata["groups"]] + (time - 4.5) / 2)
    return X + time[:, None] / 3, y, metadata | {"time": time}


@NULL_CASES.append
def make_small_panel_noise(rng):
    """Time: 18 groups over 40 days, with random walks and a label that changes once"""
    groups, time = np.divmod(np.arange(720), 40)
    X = rng.normal(size=(18, 40, 10)).cumsum(axis=1).reshape(720, 10)
    return X, time >= rng.integers(5, 35, 18)[groups], {"groups": groups, "time": time}


@NULL_CASES.append
def make_forced_random_walks(rng):
    """Time: random walks, three of them forced, and labels in runs"""
    X = rng.normal(size=(500, 12)).cumsum(axis=0)
    return X, make_label_runs(rng, 500, 20), {"time": np.arange(500), "forced": [0, 1, 2]}


@NULL_CASES.append
def make_forced_curve_and_sites(rng):
    """Risk is U-shaped in a forced column that others follow, and 15 sites are forced too"""
    X = rng.normal(size=(300, 12))
    X[:, 1] = rng.integers(15, size=300)
    X[:, 2:] = 0.5 * X[:, 2:] + X[:, :1]
    return X, draw_bernoulli_labels(rng, 2 * X[:, 0] ** 2 - 2), {"forced": [0, 1], "categorical": [1]}


@NULL_CASES.append
def make_forced_step(rng):
    """Risk jumps at 65 in a forced age, beside that threshold and the decade"""
    X = rng.normal(size=(1000, 8))
    age = rng.uniform(20, 80, 1000)
    X[:, :3] = np.column_stack([age, age >= 65, age // 10])
    return X, draw_bernoulli_labels(rng, 2.0 * (age >= 65) - 1), {"forced": [0]}


@NULL_CASES.append
def make_one_change_per_group(rng):
    """8 groups with random walks and a label that changes once, and no time"""
    return make_grouped_series(rng, 8, 40, 20)


@NULL_CASES.append
def make_one_change_in_few_groups(rng):
    """The same in 4 groups, with an autocorrelation of 0.5"""
    return make_grouped_series(rng, 4, 50, 10, autocorrelation=0.5)


@NULL_CASES.append
def make_one_change_with_few_walks(rng):
    """The same in 8 groups, where only 2 of 20 columns are random walks"""
    X, y, metadata = make_grouped_series(rng, 8, 30, 20)
    X[:, 2:] = rng.normal(size=(len(X), 18))
    return X, y, metadata


@NULL_CASES.append
def make_one_change_in_many_groups(rng):
    """The same in 24 groups, each with its own level"""
    X, y, metadata = make_grouped_series(rng, 24, 10, 10)
    return X + 10 * rng.normal(size=(24, 10))[metadata["groups"]], y, metadata


@NULL_CASES.append
def make_eight_subjects(rng):
    """8 subjects of 25 rows, a label for each"""
    return make_clustered_data(rng, [25] * 8, n_features=20)


@NULL_CASES.append
def make_subjects_with_class_rates(rng):
    """30 subjects, each with 80% of its rows in one class"""
    X, y, metadata = make_clustered_data(rng, [10] * 30, n_features=20)
    return X, y ^ (rng.random(300) < 0.2), metadata


@NULL_CASES.append
def make_repeated_utterances(rng):
    """15 subjects, each with 4 similar rows of each of 4 classes"""
    sessions = np.arange(240) // 4
    groups = sessions // 4
    X = (
        rng.normal(size=(15, 6))[groups]
        + rng.normal(size=(60, 6))[sessions]
        + 0.3 * rng.normal(size=(240, 6))
    )
    return X, sessions % 4, {"groups": groups}


@NULL_CASES.append
def make_before_and_after(rng):
    """Time: random walks, and a label that changes once"""
    time = np.arange(300)
    return rng.normal(size=(300, 10)).cumsum(axis=0), time >= rng.integers(100, 200), {"time": time}


@NULL_CASES.append
def make_four_phases(rng):
    """Time: random walks, and a label with four phases"""
    time = np.arange(400)
    phases = np.searchsorted(rng.integers(-20, 20, 3) + np.array([100, 200, 300]), time)
    return rng.normal(size=(400, 10)).cumsum(axis=0), phases % 2, {"time": time}


@NULL_CASES.append
def make_jittered_minority(rng):
    """Jittered copies of the rare class, grouped with their sources"""
    groups = np.append(np.arange(200), rng.integers(50, size=100))
    X = rng.normal(size=(200, 12))[groups]
    X[200:] += 0.1 * rng.normal(size=(100, 12))
    return X, groups < 50, {"groups": groups}


@NULL_CASES.append
def make_jittered_rows(rng):
    """Four jittered copies of every row, grouped"""
    return make_clustered_data(rng, [4] * 80, n_features=12, feature_spread=0.1)


@NULL_CASES.append
def make_wide_jittered_majority(rng):
    """Jittered copies of the common class only, grouped; 100 columns"""
    groups = np.repeat(np.arange(40), [1] * 10 + [4] * 30)
    X = rng.normal(size=(40, 100))[groups] + 0.1 * rng.normal(size=(len(groups), 100))
    return X, groups < 10, {"groups": groups}


@NULL_CASES.append
def make_smote_with_nearer_source(rng):
    """SMOTE, each new row grouped with its nearer source"""
    X, y, nearer, _ = make_interpolated_rows(rng, 100)
    return X, y, {"groups": np.append(np.arange(200), nearer)}


@NULL_CASES.append
def make_smote_with_both_sources(rng):
    """SMOTE, each new row grouped with both sources"""
    X, y, nearer, farther = make_interpolated_rows(rng, 50)
    _, components = connected_components(coo_array((np.ones(50), (nearer, farther)), shape=(200, 200)))
    return X, y, {"groups": np.append(components, components[nearer]).astype(np.intp)}


@NULL_CASES.append
def make_spectra_noise(rng):
    """Spectra with a shared baseline, 70 x 120, 7 classes"""
    return make_spectra(rng, 70, 120), rng.permutation(70) % 7, {}


@SIGNAL_CASES.append
def make_band_under_baseline(rng):
    """Spectra: a band of 1% of the shared baseline, 70 x 120"""
    y = rng.permutation(70) % 2
    return make_spectra(rng, 70, 120) + np.outer(y, make_absorption_band(120)), y, {}


@SIGNAL_CASES.append
def make_band_in_large_spectra(rng):
    """Spectra: a band of 0.5% of the shared baseline, 300 x 400"""
    y = rng.permutation(300) % 2
    return make_spectra(rng, 300, 400) + 0.5 * np.outer(y, make_absorption_band(400)), y, {}


@SIGNAL_CASES.append
def make_difference_of_similar_columns(rng):
    """The difference of two columns that correlate at 0.999, 120 x 20"""
    X, y = make_independent_rows(rng, 120, 20)
    X[:, 1] = X[:, 0] + 0.04 * (X[:, 1] + 1.5 * (y - 0.5))
    return X, y, {}


@SIGNAL_CASES.append
def make_shift_beside_grouped_walks(rng):
    """A shift of 1.5 beside random walks in 8 groups, whose label changes once"""
    X, y, metadata = make_grouped_series(rng, 8, 40, 10)
    X[:, 0] = rng.normal(size=320) + 1.5 * y
    return X, y, metadata


@SIGNAL_CASES.append
def make_heterogeneous_shift(rng):
    """A shift that varies from 0.3 to 1.7 between 5 groups of 60"""
    X, y, metadata = make_clustered_data(rng, [60] * 5, feature_spread=1, label_spread=3)
    X[:, 0] += np.linspace(0.3, 1.7, 5)[metadata["groups"]] * y
    return X, y, metadata


@SIGNAL_CASES.append
def make_shift_in_panel(rng):
    """Time: a shift of 0.7 in 40 groups seen in each of ten years"""
    X, y, metadata = make_clustered_data(rng, [10] * 40, feature_spread=1, label_spread=2)
    return X + 0.7 * np.outer(y, np.arange(10) == 0), y, metadata | {"time": np.arange(400) % 10}


@SIGNAL_CASES.append
def make_mean_shift(rng):
    """One column of 20 shifted by 0.7 standard deviations, 120 rows"""
    X, y = make_independent_rows(rng, 120, 20)
    return X + 0.7 * np.outer(y, np.arange(20) == 0), y, {}


@SIGNAL_CASES.append
def make_informative_missing_values(rng):
    """Gaps in 45% of one class and 10% of the other, 200 x 20"""
    X, y = make_independent_rows(rng, 200, 20)
    X[rng.random(200) < 0.1 + 0.35 * y, 0] = np.nan
    return X, y, {}


@SIGNAL_CASES.append
def make_integer_codes(rng):
    """Twelve wards as numbers, with rates of 30% and 70% in turn, 400 x 20"""
    X = rng.normal(size=(400, 20))
    X[:, 0] = rng.integers(12, size=400)
    return X, rng.random(400) < 0.3 + 0.4 * (X[:, 0] % 2), {}


@SIGNAL_CASES.append
def make_heavy_tailed_shift(rng):
    """A log-normal marker, 200 x 20"""
    X, y = make_independent_rows(rng, 200, 20)
    X[:, 0] = np.exp(4 * (X[:, 0] + 0.7 * y))
    return X, y, {}


@SIGNAL_CASES.append
def make_opposite_skew(rng):
    """Classes with one median and opposite skew, 400 x 20"""
    X, y = make_independent_rows(rng, 400, 20)
    X[:, 0] = (rng.gamma(3, size=400) - 2.67) * (2 * y - 1)
    return X, y, {}


@SIGNAL_CASES.append
def make_wide_xor(rng):
    """XOR, 600 x 1,000"""
    X = rng.random((600, 1000))
    return X, (X[:, 300] > 0.5) ^ (X[:, 700] > 0.5), {}


@SIGNAL_CASES.append
def make_three_way_parity(rng):
    """Parity of three columns among ten, 600 rows"""
    X = rng.integers(2, size=(600, 10))
    return X, X[:, :3].sum(axis=1) % 2, {}


@SIGNAL_CASES.append
def make_shift_within_groups(rng):
    """A shift of 0.7 inside 5 groups of 60"""
    X, y, metadata = make_clustered_data(rng, [60] * 5, feature_spread=1, label_spread=3)
    return X + 0.7 * np.outer(y, np.arange(10) == 0), y, metadata


@SIGNAL_CASES.append
def make_shift_between_groups(rng):
    """A shift of 1.5 between 40 groups of 5"""
    X, y, metadata = make_clustered_data(rng, [5] * 40)
    return X + 1.5 * np.outer(y, np.arange(10) == 0), y, metadata


@SIGNAL_CASES.append
def make_shift_in_time_series(rng):
    """Time: a shift of 1 beside random walks, and labels in runs"""
    X = rng.normal(size=(500, 10)).cumsum(axis=0)
    y = make_label_runs(rng, 500, 20)
    X[:, 0] = rng.normal(size=500) + y
    return X, y, {"time": np.arange(500)}


@SIGNAL_CASES.append
def make_signal_beyond_forced(rng):
    """A column that adds to a forced one, 200 x 20"""
    X = rng.normal(size=(200, 20))
    return X, draw_bernoulli_labels(rng, 2 * X[:, 0] + X[:, 1]), {"forced": [0]}


@RELEVANCE_CASES.append
def make_many_classes(rng):
    """Eight classes, two of them rare; 5 of 40 columns, 400 rows"""
    X = rng.normal(size=(400, 40))
    y = rng.choice(8, 400, p=[0.16] * 6 + [0.02] * 2)
    X[:, :5] += 0.4 * rng.normal(size=(8, 5))[y]
    return X, y, {"informative": range(5)}


@RELEVANCE_CASES.append
def make_rare_class(rng):
    """A class of 5%, and long tails; 5 of 100 columns, 300 rows"""
    X = rng.normal(size=(300, 100))
    y = np.arange(300) < 15
    X[y, :5] += 1.1
    return np.exp(2 * X), y, {"informative": range(5)}


@RELEVANCE_CASES.append
def make_categorical_features(rng):
    """Columns of 2 to 40 categories; 4 of 30, 400 rows"""
    X = rng.integers(np.resize([2, 3, 6, 12, 40], 30), size=(400, 30))
    y = rng.permutation(400) % 2
    X[:, :4] *= rng.random((400, 4)) > 0.3 * y[:, None]
    return X, y, {"categorical": range(30), "informative": range(4)}


@RELEVANCE_CASES.append
def make_categorical_interaction(rng):
    """Whether two columns of three categories agree, among 20; 300 rows"""
    X = rng.integers(3, size=(300, 20))
    return X, X[:, 0] == X[:, 1], {"categorical": range(20), "informative": range(2)}


@RELEVANCE_CASES.append
def make_shifts_and_missing_values(rng):
    """A fifth of the cells missing; 3 shifts and 2 telling gaps in 40 columns, 300 rows"""
    X, y = make_independent_rows(rng, 300, 40)
    X[:, :3] += 0.6 * y[:, None]
    X[rng.random(X.shape) < 0.2 + 0.3 * np.outer(y, np.isin(np.arange(40), [3, 4]))] = np.nan
    return X, y, {"informative": range(5)}


@RELEVANCE_CASES.append
def make_relevant_between_groups(rng):
    """40 groups of 5, a label for each; 4 of 30 columns"""
    X, y, metadata = make_clustered_data(rng, [5] * 40, n_features=30)
    X[:, :4] += 1.4 * y[:, None]
    return X, y, metadata | {"informative": range(4)}


@RELEVANCE_CASES.append
def make_relevant_within_groups(rng):
    """5 groups of 60, labels that vary inside them; 4 of 30 columns"""
    X, y, metadata = make_clustered_data(rng, [60] * 5, n_features=30, feature_spread=1, label_spread=3)
    X[:, :4] += 0.6 * y[:, None]
    return X, y, metadata | {"informative": range(4)}


@RELEVANCE_CASES.append
def make_relevant_beside_grouped_walks(rng):
    """8 groups whose label changes once, and no time; 4 shifts beside 16 random walks"""
    X, y, metadata = make_grouped_series(rng, 8, 40, 20)
    X[:, :4] = rng.normal(size=(320, 4)) + y[:, None]
    return X, y, metadata | {"informative": range(4)}


@RELEVANCE_CASES.append
def make_relevant_in_time_series(rng):
    """Time: 3 shifts beside 17 random walks, and labels in runs"""
    X = rng.normal(size=(500, 20)).cumsum(axis=0)
    y = make_label_runs(rng, 500, 20)
    X[:, :3] = rng.normal(size=(500, 3)) + y[:, None]
    return X, y, {"time": np.arange(500), "informative": range(3)}


@RELEVANCE_CASES.append
def make_relevant_beyond_forced(rng):
    """3 of 30 columns add to a forced one, and 10 only follow it; 400 rows"""
    X = rng.normal(size=(400, 30))
    X[:, 20:] += X[:, :1]
    y = draw_bernoulli_labels(rng, 2 * X[:, 0] + 0.8 * X[:, 1:4].sum(axis=1))
    return X, y, {"forced": [0], "informative": range(1, 4)}
