"""Selections and values measured with independent implementations of the four papers."""

import numpy as np
import pytest

from fuzzysel import make_selector
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.measures import granules
from fuzzysel.measures.balls import SortedColumns
from fuzzysel.measures.f_information import compute_f_information
from fuzzysel.measures.partitions import compute_memberships, fit_fuzzy_sets
from fuzzysel.measures.relation_sums import ClassSortedRows, compute_fuzzy_decision
from fuzzysel.selectors.f_information import FuzzyPartitionSpace
from fuzzysel.selectors.neighbourhood import Granulation, iter_fnce_scores
from fuzzysel.selectors.pairwise import FeaturePair
from fuzzysel.selectors.search import ForwardSearch
from tests.papers import parse_integers, read_paper_dataset, select_one_based_indices


def make_labeled_data(X, y):
    classes, class_indices = np.unique(y, return_inverse=True)
    columns = np.array(np.asarray(X, float).T, order="C")
    target = ClassTarget(class_indices, np.arange(len(classes)))
    return LabeledData(columns, np.zeros(len(columns), int), target)


SHEN_RANKINGS = {
    "fuzzy-entropy": ["1 6 3 2 7 8 4 5 9", "28 1 3 21 22 23 8 25 7", "17 18 1 20 16 19 3 21 22"],
    "chi-square": ["2 3 6 7 5 8 4", "23 21 24 28 8", "22 19 1 5 3"],
    "correlation": ["6 3 2 7 8 1 4", "28 23 8 21 3", "19 22 20 1 3"],
    "gain-ratio": ["5 8 6 2 3 7 9", "23 21 24 28 8", "3 19 13 22 15 20"],
    "information-gain": ["2 3 6 7 5 8 4", "23 24 21 28 8", "22 19 1 5 13"],
    "relieff": ["6 1 3 2 8 7 4", "21 28 23 22 1", "1 19 22 18 11 14 9 20"],
    "symmetrical-uncertainty": ["2 6 3 5 8 7 4", "23 21 24 28 8", "22 3 19 13 1"],
}


@pytest.mark.parametrize("name", SHEN_RANKINGS)
def test_shen_rankings_match_reference(data_directory, name):
    for dataset, ranking in zip(["wbc", "wdbc", "parkinsons"], SHEN_RANKINGS[name], strict=True):
        X, y = read_paper_dataset(data_directory, dataset, drop_missing=True)
        expected = parse_integers(ranking)
        params = {"ties": "first"} if name == "relieff" else {}
        selector = make_selector(name, n_features_to_select=len(expected), **params)
        assert select_one_based_indices(selector, X, y) == expected


def test_shen_entropies_and_luukka_ranking_match_reference(data_directory):
    X, y = read_paper_dataset(data_directory, "wbc", drop_missing=True)
    for entropy, expected in {"de-luca": 499.914158, "parkash": 255.132587, "kosko": 0.176323}.items():
        selector = make_selector("fuzzy-entropy", entropy=entropy).fit(X, y)
        assert selector.scores_[0] == pytest.approx(expected, abs=1e-6)
    luukka = make_selector("luukka", n_features_to_select=9)
    assert select_one_based_indices(luukka, X, y) == [9, 5, 4, 8, 7, 2, 3, 6, 1]


SALEM_SELECTIONS = {
    "cife": ["4 3 2", "13 12 5 8 4 1 10", "13 4 6 14 7 8 11 15 16"],
    "jmi": ["4 3 2", "13 12 8 10 5 1 3", "13 4 8 10 3 9 2 1 14"],
    "jmim": ["4 3 2", "13 12 8 10 3 5 1", "13 4 2 9 8 10 1 3 5"],
    "wrfs": ["4 2 1", "13 6 12 7 3 11 2", "13 15 4 7 8 14 10 11 2"],
    "cmim3": ["4 3", "13 12 10 3 8 5 1", "13 4 6 8 10 14 12 11"],
    "jmi3": ["4 3", "13 12 3 11 10 9 2", "13 4 10 8 9 3 2 1"],
    "migm": ["4 3", "13 12 8 1 10 2 3", "13 4 6 8 3 1 9 2"],
    "l-frfs": ["3 1 4", "5 8 4 1 13", "4 13 12 6 8"],
    "fwrfs": ["3 2 1", "5 6 13 2 7 9 12", "13 15 11 4 2 9 12 10 8"],
    "ffs-rrd": ["3 2 1", "5 6 8 13 4 2 1", "13 4 15 11 12 6 2 8 9"],
}


@pytest.mark.parametrize("name", SALEM_SELECTIONS)
def test_salem_selections_match_reference(data_directory, name):
    params = {"scale": False} if name in ("l-frfs", "fwrfs", "ffs-rrd") else {"binning": "equal-frequency"}
    if name in ("cmim3", "jmi3"):
        params["shrinkage"] = "paper"
    for dataset, selection in zip(["iris", "heart-statlog", "zoo"], SALEM_SELECTIONS[name], strict=True):
        X, y = read_paper_dataset(data_directory, dataset)
        n_features = X.shape[1]
        size = (n_features + 1) // 2 if name in ("cmim3", "jmi3", "migm") else n_features // 2 + 1
        selector = make_selector(name, n_features_to_select=size, **params)
        assert select_one_based_indices(selector, X, y) == parse_integers(selection)


def test_lfrfs_reducts_match_reference_on_raw_and_scaled_wdbc(data_directory):
    X, y = read_paper_dataset(data_directory, "wdbc")
    assert select_one_based_indices(make_selector("l-frfs", scale=False), X, y)[:5] == [24, 4, 14, 22, 23]
    assert len(select_one_based_indices(make_selector("l-frfs"), X, y)) == 30


def test_salem_worked_example_matches_reference():
    X = np.array([[0.2, 0.8, 0.4, 0.6, 0.2], [0.1, 0.5, 0.3, 0.4, 0.1]]).T
    y = [1, 0, 1, 0, 1]
    fwrfs = make_selector("fwrfs", scale=False, n_features_to_select=2)
    entropies = fwrfs.get_entropy_cache(make_labeled_data(X, y))
    pair = FeaturePair(entropies, np.array([1]), 0)
    assert entropies.feature_entropies == pytest.approx([0.340561, 0.239871], abs=1e-6)
    assert entropies.class_entropy == pytest.approx(0.970951, abs=1e-6)
    assert entropies.relevance == pytest.approx([0.212605, 0.138608], abs=1e-6)
    assert pair.redundancy == pytest.approx([0.239871], abs=1e-6)
    assert pair.joint - entropies.relevance == pytest.approx([0, 0.073997], abs=1e-6)
    assert fwrfs.fit(X, y).scores_ == pytest.approx([0.212605, -0.165874], abs=1e-6)

    lfrfs = make_selector("l-frfs", scale=False)
    assert select_one_based_indices(lfrfs, X, y) == [1]
    assert lfrfs.scores_[0] == pytest.approx(0.270316, abs=1e-6)
    assert lfrfs.fit(X[:, 1:], y).scores_[0] == pytest.approx(0.177992, abs=1e-6)
    assert select_one_based_indices(make_selector("ffs-rrd", scale=False), X, y) == [1, 2]


def test_maji_partitions_match_reference(data_directory):
    columns = make_labeled_data(*read_paper_dataset(data_directory, "iris")).columns
    fuzzy_sets = fit_fuzzy_sets(columns, 1.5)
    centers_and_radii = [1.703509, 3.758667, 5.018280, 4.110316, 5.049553, 2.519226]
    assert fuzzy_sets[2].ravel() == pytest.approx(centers_and_radii, abs=1e-6)
    memberships = compute_memberships(columns, fuzzy_sets)
    assert memberships[0, :, 0] == pytest.approx([0.572621, 0.427379, 0], abs=1e-6)
    assert memberships[1][:, [15, 33, 60]].T.tolist() == [[0, 0, 1], [0, 0, 1], [1, 0, 0]]

    binary = np.array([[0.0, 1.0]])
    binary_memberships = compute_memberships(binary, fit_fuzzy_sets(binary, 1.5))[0]
    assert binary_memberships.T.ravel() * 16 == pytest.approx([9, 7, 0, 0, 7, 9])


@pytest.mark.parametrize(
    ("measure", "alpha", "expected_values", "expected_order"),
    [
        ("mi", 1, [0.379294, 0.152200, 0.319666, 0.081575], "7 13 12 10 1 11"),
        ("v", 1, [0.484397, 0.300567, 0.393906, 0.185121], "13 10 12 1 7 11"),
        ("i", 0.5, [0.383783, 0.104929, 0.304426, 0.041893], "7 13 12 10 1 11"),
        ("m", 0.2, [0.099885, 0.000084, 0.010517, 0.000011], "7 12 11 13 6 10"),
        ("chi", 3, [0.445690, 0.132136, 0.366219, 0.032849], "13 7 12 10 1 11"),
        ("renyi", 1, [0.379294, 0.139544, 0.319666, 0.056071], "7 13 12 10 1 11"),
        ("renyi", 2, [0.509403, 0.239158, 0.440345, 0.097082], "13 7 10 12 1 11"),
    ],
)
def test_maji_measures_match_reference(data_directory, measure, alpha, expected_values, expected_order):
    iris = read_paper_dataset(data_directory, "iris")
    wine = read_paper_dataset(data_directory, "wine")
    values = []
    for dataset, feature, other_feature in [(iris, 2, 3), (wine, 6, 12)]:
        space = FuzzyPartitionSpace(make_labeled_data(*dataset), "fuzzy", 1.5, normalize_joint=True)
        for partner in (None, other_feature):  # the relevance, and then the redundancy
            _, frequencies = space.get_joint_frequencies(partner)[0]
            values.append(compute_f_information(frequencies, measure, alpha)[feature])
    assert values == pytest.approx(expected_values, abs=1e-6)

    selector = make_selector("f-information", measure=measure, alpha=alpha, n_features_to_select=6)
    assert select_one_based_indices(selector, *wine) == parse_integers(expected_order)
    assert select_one_based_indices(selector, *iris) == [3, 4, 1, 2]


def test_maji_iris_scores_match_reference(data_directory):
    X, y = read_paper_dataset(data_directory, "iris")
    fuzzy = make_selector("f-information").fit(X, y)
    assert fuzzy.scores_[[2, 3]] == pytest.approx([0.379294, 0.297809], abs=1e-6)

    crisp = make_selector("f-information", partition="crisp", n_features_to_select=4)
    assert select_one_based_indices(crisp, X, y) == [4, 3, 1, 2]
    relevance = crisp.set_params(beta=0).fit(X, y).scores_
    assert relevance == pytest.approx([0.676626, 0.328576, 1.265060, 1.318713], abs=1e-6)

    undivided = make_selector("f-information", measure="renyi", alpha=1, joint="undivided")
    assert select_one_based_indices(undivided, X, y)[:2] == [3, 1]

    assert select_one_based_indices(make_selector("rough-quickreduct"), X, y) == [3, 4, 2, 1]
    fuzzy_rough = make_selector("fuzzy-rough-quickreduct")
    assert select_one_based_indices(fuzzy_rough, X, y) == [4, 3]
    assert fuzzy_rough.scores_[[3, 2]] == pytest.approx([0.520396, 0.529089], abs=1e-6)


@pytest.mark.parametrize(
    ("dataset", "n_rows", "fuzzy_rough_reduct", "rough_reduct_size", "mi_order"),
    [
        ("wine", None, "13 10", 6, "7 13 12 10 1 11"),
        ("ecoli", None, "6 5 1", 7, ""),
        ("ionosphere", None, "1", 14, ""),
        ("letter", 16000, "2 8 15 12 1 9 3", 16, "11 13 7 15 14 12"),
        ("satimage", 4435, "20 29 9 36 26 16 1", 36, "18 20 17 14 16 21 22 30 24 13"),
        pytest.param("isolet", 6238, "581 349 580 583", 16, "461 395 460 584 462", marks=pytest.mark.slow),
    ],
)
def test_maji_selections_match_reference(
    data_directory, dataset, n_rows, fuzzy_rough_reduct, rough_reduct_size, mi_order
):
    X, y = read_paper_dataset(data_directory, dataset)
    X = X[:n_rows]
    y = y[:n_rows]
    fuzzy_rough = make_selector("fuzzy-rough-quickreduct")
    assert select_one_based_indices(fuzzy_rough, X, y) == parse_integers(fuzzy_rough_reduct)
    assert len(select_one_based_indices(make_selector("rough-quickreduct"), X, y)) == rough_reduct_size
    if mi_order:
        expected = parse_integers(mi_order)
        selector = make_selector("f-information", n_features_to_select=len(expected))
        assert select_one_based_indices(selector, X, y) == expected


XU_TABLE_1 = [
    [15.5, 2.68, 4.6, 3.22],
    [24, 1.84, 3.74, 2.78],
    [19.5, 2.58, 2.9, 2.81],
    [21.5, 0.65, 7.65, 1.86],
]


def test_xu_worked_examples_match_reference():
    X = np.array(XU_TABLE_1)
    y = np.array([0, 1, 1, 2])
    columns = np.ascontiguousarray(((X - X.min(axis=0)) / np.ptp(X, axis=0)).T)
    radius = granules.convert_cut_to_radius(0)
    decision = compute_fuzzy_decision(ClassSortedRows.from_columns(columns, y), radius)
    expected_decision = [[0.6538, 0.3462, 0], [0, 0.8927, 0.1073], [0.2647, 0.7353, 0], [0, 0.1503, 0.8497]]
    assert decision == pytest.approx(np.array(expected_decision), abs=1e-4)

    # Each key lists a subset's features, counted from 1.
    expected_entropies = {
        "1234": 0.778321,
        "234": 0.861654,
        "134": 0.778321,
        "124": 0.993734,
        "123": 0.778321,
        "3": 0.903321,
        "13": 1.022055,
        "23": 0.861654,
        "34": 0.611654,
        "4": 0.444988,
    }
    sorted_columns = SortedColumns.from_columns(columns)
    for subset, expected in expected_entropies.items():
        *selected, candidate = [int(digit) - 1 for digit in subset]
        measure = granules.NeighbourhoodConditionalEntropy(columns, sorted_columns, decision, radius)
        entropies = measure.compute_candidate_entropies(selected, np.arange(4))
        assert entropies[candidate] == pytest.approx(expected, abs=1e-6)
    assert select_one_based_indices(make_selector("fnce", alpha=0, beta=0, reading="printed"), X, y) == [3, 4]


def test_fnce_search_returns_published_reduct_from_published_entropies():
    published = {
        (): [np.inf, np.inf, 0.8412, np.inf],  # a3 is the most significant: E({a1, a2, a4}) = 0.6392
        (2,): [0.75, 0.2642, np.inf, 0.2642],
        (2, 1): [0.25, np.inf, np.inf, 0.2642],
    }
    search = ForwardSearch(n_features=4, max_features=4, minimise=True)
    criterion = iter_fnce_scores(
        search, lambda selected: np.array(published[selected]), full_set_entropy=0.25, beta=0
    )
    assert list(search.iter_selections(criterion)) == [2, 1, 0]


@pytest.mark.parametrize(
    ("dataset", "alpha", "beta", "printed_reduct", "radius_reduct", "full_set_entropies", "fisen", "fnrs"),
    [
        ("wpbc", 0.1, 0.1, "30", "1 32 24 6 23", [0.370830, 0], 25, "1 24 23 32 20 21 12 13"),
        (
            "wdbc",
            0.1,
            0.05,
            "22",
            "9 23 28 22 25 30 18 1",
            [0.706034, 0.001807],
            "28 21 22 11 8 29 16 7 1 20 12",
            18,
        ),
        ("heart-cleveland", 0.2, 0, "9", "12 13 3 11 7 9 10 1 6 2 4 5 8", [0.431409, 0.010566], 13, 2),
        ("colon", 0.2, 0.5, "943", "249 1531", [0.331092, 0], 8, 4),
    ],
)
def test_xu_table_4_reducts_match_reference(
    data_directory, dataset, alpha, beta, printed_reduct, radius_reduct, full_set_entropies, fisen, fnrs
):
    """`fisen` and `fnrs` are each the expected reduct, or only its size."""
    X, y = read_paper_dataset(data_directory, dataset, drop=["lymph_node_status"])
    X = X.fillna(X.median())
    reducts = {"printed": printed_reduct, "radius": radius_reduct}
    for (reading, reduct), expected_entropy in zip(reducts.items(), full_set_entropies, strict=True):
        selector = make_selector("fnce", alpha=alpha, beta=beta, reading=reading)
        assert select_one_based_indices(selector, X, y) == parse_integers(reduct)
        granulation = Granulation(make_labeled_data(X, y), alpha, reading)
        assert granulation.full_set_entropy == pytest.approx(expected_entropy, abs=1e-6)

    for selector, expected in [
        (make_selector("fisen"), fisen),
        (make_selector("fnrs", cut=0.5, inclusion=0.6), fnrs),
    ]:
        selected = select_one_based_indices(selector, X, y)
        if isinstance(expected, int):
            assert len(selected) == expected
        else:
            assert selected == parse_integers(expected)
