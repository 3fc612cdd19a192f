"""The features that `auto` selects, by dataset and classifier."""

import re

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.spec import resolve_component
from fuzzysel.core.splits import Split
from fuzzysel.core.targets import ClassTarget, ContinuousTarget
from fuzzysel.datasets.generators import DatasetGenerator
from fuzzysel.model_selection.folds import Fold
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.selection_answer import get_selection_scores
from fuzzysel.selectors.auto import Auto
from fuzzysel.selectors.least_squares import LeastSquares
from fuzzysel.selectors.prescreening import FeaturePrescreener
from fuzzysel.selectors.subset_models import RidgeModel
from tests.generated import as_frame, make_shifted_classes


def select_feature_names(data, **options):
    return fuzzysel.select(data, validate=False, jobs=1, **options).selected.feature.tolist()


def make_binary_data(X, y):
    """Wrap numeric features and labels of two classes in a `LabeledData`."""
    return LabeledData(
        X.T.copy(), np.zeros(X.shape[1], np.intp), ClassTarget(y.astype(np.intp), np.arange(2))
    )


@pytest.mark.parametrize("name", ["ring", "xor", "ring-xor"])
def test_auto_ranks_informative_features_first(name):
    data = resolve_component(DatasetGenerator, f"{name}[columns=64]").generate()
    selector = Auto(n_features_to_select=len(data.truth)).fit(data.X, data.y)
    assert set(selector.get_feature_names_out()) == set(data.truth)


def test_auto_recovers_ring_xor_sum_unless_it_misses_the_ring():
    """The ring, `true_0` and `true_1`, is weak, so some inner folds favour a ranker that misses it."""
    missed_features = []
    for seed in range(3):
        data = resolve_component(DatasetGenerator, f"ring-xor-sum[columns=64,seed={seed}]").generate()
        selector = Auto(n_features_to_select=len(data.truth)).fit(data.X, data.y)
        missed_features.append(set(data.truth) - set(selector.get_feature_names_out()))
    assert set() in missed_features
    assert set().union(*missed_features) <= {"true_0", "true_1"}


def test_auto_selects_parity_features():
    X = np.random.default_rng(0).integers(2, size=(600, 10))
    parity = X[:, 4:7].sum(axis=1) % 2
    assert set(select_feature_names(as_frame(X, parity))) == {"x4", "x5", "x6"}


@pytest.mark.parametrize(
    "distort",
    [
        lambda x: np.exp(3 * x),
        lambda x: np.where(np.arange(len(x)) == 7, 1000 * x, x),
        lambda x: np.where(np.arange(len(x)) % 50 == 0, 888, x),
    ],
    ids=["log-normal", "outlier", "sentinel"],
)
def test_auto_selects_only_informative_feature_despite_distortion(distort):
    X, y = make_shifted_classes(0, 400, 21, n_informative=1, shift=2.2)
    X[:, 0] = distort(X[:, 0])
    assert select_feature_names(as_frame(X, y), allow="x0") == ["x0"]


def make_spectra(n_rows):
    """Return smooth curves with large random baselines, and the amplitude of a small peak in them."""
    rng = np.random.default_rng(0)
    wavelengths = np.linspace(0, 1, 200)
    amplitudes = rng.normal(size=n_rows)
    X = 20 * rng.normal(size=(n_rows, 1)) + 10 * rng.normal(size=(n_rows, 1)) * wavelengths
    X += amplitudes[:, None] * np.exp(-(((wavelengths - 0.4) / 0.05) ** 2))
    return X + 0.02 * rng.normal(size=X.shape), amplitudes


def rank_continuous(X, y, levels=None, forced_features=()):
    levels = np.zeros(X.shape[1], np.intp) if levels is None else np.array(levels)
    data = LabeledData(X.T.copy(), levels, ContinuousTarget(y))
    return Auto().rank_features(data, RankContext(forced_features=forced_features))


def test_auto_selects_few_wavelengths_that_cancel_the_baseline():
    X, amplitudes = make_spectra(300)
    y = amplitudes > 0
    selected = Auto().fit(X[:150], y[:150]).transform(X)
    assert selected.shape[1] <= 10
    assert LinearDiscriminantAnalysis().fit(selected[:150], y[:150]).score(selected[150:], y[150:]) > 0.9


def test_auto_keeps_under_one_noise_feature_on_average():
    noise_counts = []
    for seed in range(6):
        X, y = make_shifted_classes(seed, 100, 30, n_informative=3, shift=1.2)
        support = Auto().fit(X, y).get_support()
        assert support[:3].sum() >= 2
        noise_counts.append(support[3:].sum())
    assert np.mean(noise_counts) < 1


def test_auto_selects_size_between_two_of_the_grid():
    """The grid for 40 features has the sizes 9 and 11, but not 10."""
    X, y = make_shifted_classes(0, 1000, 40, n_informative=10, shift=0.6)
    assert Auto().fit(X, y).get_support(indices=True).tolist() == list(range(10))


def test_max_features_limits_size_without_inner_folds():
    X, y = make_shifted_classes(0, 40, 30)
    assert Auto(max_features=3).fit(X, y, groups=np.zeros(40)).n_features_ == 3


@pytest.mark.parametrize("metric", ["balanced-accuracy", "accuracy", "average-precision"])
def test_curve_is_in_units_of_metric_and_determines_size(metric):
    X, y = make_shifted_classes(0, 600, 8, n_informative=4, shift=1.0)
    ranking = Auto(metric=metric, tolerance=0.06).rank_features(make_binary_data(X, y), RankContext())
    curve = dict(ranking.cv_curve)
    peak_score = max(curve.values())
    assert peak_score == pytest.approx(0.92 if metric == "average-precision" else 0.84, abs=0.04)
    assert ranking.n_selected == min(size for size, score in curve.items() if score >= peak_score - 0.06)
    assert 1 < ranking.n_selected < 4


def test_auto_handles_class_that_is_absent_from_a_training_fold():
    X, y = make_shifted_classes(0, 120, 6, n_informative=1, shift=3)
    groups = np.arange(120) // 10
    y[groups == 0] = 2
    for classifier in (None, "naive-bayes"):
        assert Auto(classifier=classifier).fit(X, y, groups).order_[0] == 0


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-9, 0), (1e3, 1e9)])
def test_continuous_target_selects_linear_terms_in_any_unit(factor, offset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 12))
    X[:, 0] = rng.integers(3, size=400)
    y = 2 * (X[:, 0] == 1) + X[:, 4] - X[:, 7] + rng.normal(size=400)
    ranking = rank_continuous(X, factor * y + offset, levels=[3] + [0] * 11, forced_features=(9,))
    assert ranking.order[0] == 9
    assert set(ranking.order[1 : ranking.n_selected]) == {0, 4, 7}
    assert ranking.evaluator_label == "ridge"
    assert max(dict(ranking.cv_curve).values()) == pytest.approx(1 - 1 / y.var(), abs=0.05)


def test_continuous_target_recovers_friedman1():
    ranking = rank_continuous(*make_friedman1(500, 100, noise=1, random_state=0))
    assert set(ranking.order[: ranking.n_selected]) == set(range(5))


def test_continuous_target_is_prescreened():
    X = np.random.default_rng(0).normal(size=(60, 3000))
    ranking = rank_continuous(X, 1e6 + X[:, 2500] + X[:, 17])
    assert set(ranking.order[: ranking.n_selected]) == {17, 2500}


def test_least_squares_scores_are_gains_in_r2_for_continuous_target():
    X, y = make_friedman1(100, 6, random_state=0)
    data = LabeledData(X.T.copy(), np.zeros(6, np.intp), ContinuousTarget(y))
    ranking = LeastSquares(ridge=1e-9).rank_features(data, RankContext())
    subsets = [X[:, ranking.order[:size]] for size in range(1, len(ranking.order) + 1)]
    expected = [LinearRegression().fit(subset, y).score(subset, y) for subset in subsets]
    assert ranking.scores.cumsum() == pytest.approx(expected)


def test_ridge_model_matches_sklearn_at_each_prefix():
    X, y = make_friedman1(60, 6, random_state=0)
    data = LabeledData(X.T.copy(), np.zeros(6, np.intp), ContinuousTarget(y))
    fold = Fold.from_imputed(*Split(np.arange(40), np.arange(40, 60)).split_data(data), PreprocessingConfig())
    order = np.array([3, 0, 5, 1])
    [predictions] = RidgeModel(0.1).predict_contrasts(fold, order, np.array([1, 4]))
    for size, size_predictions in zip([1, 4], predictions, strict=True):
        subset = X[:, order[:size]]
        reference = make_pipeline(StandardScaler(), Ridge(alpha=0.1 * 40)).fit(subset[:40], y[:40])
        assert size_predictions[:, 0] == pytest.approx(reference.predict(subset[40:]))


@pytest.mark.slow
@pytest.mark.parametrize("selector", ["auto", "jmi"])
def test_selected_size_matches_recorded_size_for_tolerance(selector):
    record = fuzzysel.select("wdbc", selector=selector, validate=False).record["select"]
    sizes = record["sizes_by_tolerance"]
    curve = record["curve"]
    assert sizes["0"] > sizes["2"]
    for tolerance in (0, 2):
        min_score = max(curve.values()) - tolerance / 100 - 1e-9
        expected_size = min(int(size) for size, score in curve.items() if score >= min_score)
        assert sizes[str(tolerance)] == expected_size
        assert len(select_feature_names("wdbc", selector=selector, tolerance=tolerance)) == expected_size


@pytest.mark.slow
def test_stdout_and_report_show_q_values_and_sizes_by_tolerance(tmp_path, capsys):
    arguments = ["select", "wine", "--tolerance", "2", "--no-validate", "--out", str(tmp_path)]
    cli.main(arguments, standalone_mode=False)
    sizes = fuzzysel.Results.read(tmp_path).record["select"]["sizes_by_tolerance"]
    assert sizes["5"] != sizes["2"]
    expected_size = f"--tolerance 5 would keep {sizes['5']} feature"
    stdout = capsys.readouterr().out
    report = (tmp_path / "report.html").read_text("utf-8")
    assert f"[{sizes['2']}]" in stdout
    for text in (stdout, report):
        assert expected_size in " ".join(text.split())
        assert "q-value" in text


@pytest.mark.slow
def test_selected_size_stable_over_seeds_and_row_orders(monkeypatch):
    monkeypatch.setattr("fuzzysel.selection.calibration_splits._MIN_ROWS_PER_FEATURE", 0)  # selects only once
    frame = as_frame(*make_shifted_classes(1, 80, 300, n_informative=4, shift=1.3))
    sizes = []
    for seed in range(8):
        shuffled = frame.sample(frac=1, random_state=seed, ignore_index=True)
        sizes.append(len(select_feature_names(shuffled, seed=seed)))
    sizes.sort()
    assert sizes[-2] <= 2 * sizes[1]


@pytest.fixture(scope="module")
def nonlinear_frame():
    """Data in which x0 has a linear effect, x1 has a non-monotonic effect, and x2 is a near-copy of x1."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 8))
    X[:, 2] = X[:, 1] + 0.01 * X[:, 2]
    log_odds = 2 * X[:, 0] + 5 * (abs(X[:, 1]) < 0.67) - 2.5
    return as_frame(X, rng.logistic(size=1200) < log_odds)


@pytest.mark.parametrize(
    ("classifier", "is_nonlinear"),
    [
        ("logistic", False),
        pytest.param("boosting", True, marks=pytest.mark.slow),
        pytest.param("auto", True, marks=pytest.mark.slow),
        (DecisionTreeClassifier(max_depth=4), True),
    ],
)
def test_nonlinear_feature_selected_only_for_nonlinear_classifier(
    in_process, nonlinear_frame, classifier, is_nonlinear
):
    valid_selections = [{"x0", "x1"}, {"x0", "x2"}] if is_nonlinear else [{"x0"}]
    assert set(select_feature_names(nonlinear_frame, classifier=classifier)) in valid_selections


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_boosting_chosen_as_evaluator_despite_noise_features(seed):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 11))
    log_odds = 2.5 * (X[:, 0] * X[:, 1] > 0) + 2.5 * (abs(X[:, 2]) > 1.3) + X[:, 3] + 2 * (X[:, 4] > 1) - 4.5
    frame = as_frame(X, rng.logistic(size=2000) < log_odds)
    results = fuzzysel.select(frame, validate=False, seed=seed, tolerance=0.1, jobs=1)  # x4 adds under 0.5
    assert set(results.selected.feature[:5]) == {"x0", "x1", "x2", "x3", "x4"}
    assert len(results.selected) < 11
    assert results.record["select"]["judge"] == "boosting"


@pytest.mark.parametrize(
    ("classifier", "expected_evaluator", "expected_text"),
    [("auto", "lda", "with lda scoring"), ("knn", None, "classifier = knn")],
)
def test_record_and_report_name_evaluator(classifier, expected_evaluator, expected_text, tmp_path):
    results = fuzzysel.select("iris", classifier=classifier, validate=False, jobs=1, out=tmp_path)
    assert results.record["select"].get("judge") == expected_evaluator
    report = (tmp_path / "report.html").read_text("utf-8")
    assert expected_text in report
    assert set(re.findall(r"classifier = (\w+)", report)) == {classifier}


@pytest.mark.parametrize("n_features", [900, 1600], ids=["unscreened", "prescreened"])
def test_auto_selects_xor_pair_from_wide_data(n_features):
    X = np.random.default_rng(0).normal(size=(150, n_features))
    y = X[:, 0] * X[:, 1] > 0
    assert set(Auto().fit(X, y).get_support(indices=True)) == {0, 1}


def test_prescreener_finds_pairs_separately_for_each_row_set():
    X = np.random.default_rng(0).normal(size=(400, 300))
    y = np.where(np.arange(400) < 200, X[:, 0] * X[:, 1], X[:, 2] * X[:, 3]) > 0
    prescreener = FeaturePrescreener(make_binary_data(X, y), 40, forced_features=(), include_pairs=True)
    first_features, second_features = prescreener.screen_features([np.arange(200), np.arange(200, 400)])
    assert {0, 1} <= set(first_features) - set(second_features)
    assert {2, 3} <= set(second_features) - set(first_features)


def test_prescreener_ignores_labels_outside_row_set():
    X, y = make_shifted_classes(0, 60, 400, shift=3)
    X[y == 1, 3] *= 10
    y_flipped = np.r_[y[:40], 1 - y[40:]]

    def screen_first_rows(labels):
        prescreener = FeaturePrescreener(make_binary_data(X, labels), 10, forced_features=(7,))
        [features] = prescreener.screen_features([np.arange(40)])
        return features.tolist()

    features = screen_first_rows(y)
    assert screen_first_rows(y_flipped) == features
    assert features[:5] == [7, 0, 1, 2, 3]


def test_inner_scores_near_chance_on_prescreened_noise():
    X, _ = make_shifted_classes(0, 60, 20_000, n_informative=0)
    ranking = Auto().rank_features(make_binary_data(X, np.arange(60) % 2), RankContext())
    assert max(score for _, score in ranking.cv_curve) < 0.68


def test_prescreening_preserves_feature_indices():
    X, y = make_shifted_classes(0, 100, 3000, n_informative=2, shift=2.5)
    selector = Auto(keep=[5], n_features_to_select=3).fit(X[:, ::-1], y)
    assert selector.order_[0] == 5
    assert set(selector.order_[1:3]) == {2998, 2999}


def test_all_features_score_omitted_when_every_feature_is_selected():
    frame = as_frame(*make_shifted_classes(0, 300, 3, shift=1.2))
    results = fuzzysel.select(frame, folds=3, repeats=1, jobs=1)
    selection_scores, all_features_scores = get_selection_scores(RunResults(results))
    assert len(results.selected) == 3
    assert selection_scores
    assert not all_features_scores


def test_auto_accepts_params_of_release_0_2_0():
    selector = {
        "name": "auto",
        "metric": "balanced-accuracy",
        "folds": 5,
        "tolerance": 0.005,
        "max_features": 100,
        "max_rows": 5000,
    }
    config = {"datasets": ["wine"], "selectors": [selector], "classifiers": ["auto"], "features": "auto"}
    results = fuzzysel.run(config | {"select": {"estimate": False}}, jobs=1)
    assert results.selected.feature.tolist() == select_feature_names("wine")
