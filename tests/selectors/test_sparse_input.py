"""Selectors on sparse input: the results of the dense copy, without making one."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import fuzzysel
from fuzzysel import InputError, make_selector
from fuzzysel.core import memory, sparse_support
from fuzzysel.selectors import MIM, InformationCriterion

pytestmark = pytest.mark.filterwarnings("ignore:the reduct is empty")

MDL_SELECTORS = ["chi-square", "gain-ratio", "information-gain", "symmetrical-uncertainty", "cfs", "fcbf"]
BINNING_SELECTORS = ["mim", "mifs", "mifs-u", "mrmr", "cife", "jmi", "jmim", "cmim", "mri", "wrfs", "migm"]
SHRINKAGE_SELECTORS = ["jmi3", "cmim3"]
OTHER_SELECTORS = ["correlation", "f-test", "all-features", "random"]
SPARSE_SELECTORS = [*MDL_SELECTORS, *BINNING_SELECTORS, *SHRINKAGE_SELECTORS, *OTHER_SELECTORS]
BINNINGS = ["auto", "hazen", "equal-frequency", "equal-width"]
COLUMN_KINDS = ["counts", "signed", "real", "symmetric", "offset", "class", "constant", "empty", "copy"]
N_FEATURES = 12


def make_column(kind, rng, classes):
    """Generate a column of this `kind`, whose density and values depend on `classes`."""
    n_rows = len(classes)
    if kind == "symmetric":  # the median's bin then depends on the gaps on both sides of the zeros
        magnitudes = rng.choice(20, rng.integers(1, n_rows // 4)) + 1.0
        column = np.concatenate([magnitudes, -magnitudes * rng.choice([1, 2]), np.zeros(n_rows)])
        return column[:n_rows][np.argsort(np.argsort(classes + rng.random(n_rows)))]
    full_columns = {
        "offset": 1e9 + rng.integers(0, 5, n_rows) + classes,
        "class": 0.1 * classes,
        "constant": np.full(n_rows, 0.1),
        "empty": np.zeros(n_rows),
    }
    if kind in full_columns:
        return full_columns[kind]
    values = {
        "counts": 1.0 + rng.poisson(1 + classes),
        "signed": rng.integers(-3, 2, n_rows) + classes,
        "real": rng.normal(classes - 1.0),
    }[kind]
    class_densities = rng.choice([0.03, 0.1, 0.3, 1.0]) * rng.choice([0.2, 1, 3], classes.max() + 1)
    return values * (rng.random(n_rows) < class_densities[classes])


@st.composite
def generate_problems(draw):
    """Generate a dense X, its y, and the selectors' common parameters."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.sampled_from([12, 61, 400]))
    classes = rng.permutation(np.arange(n_rows) % draw(st.integers(2, 4)))
    kinds = ["real", *rng.choice(COLUMN_KINDS, N_FEATURES - 1)]
    columns = []
    for kind in kinds:
        columns.append(columns[-1] if kind == "copy" else make_column(kind, rng, classes))
    X = np.column_stack(columns)
    if draw(st.booleans()):
        X[rng.random(X.shape) < rng.choice([0, 0.05, 1], N_FEATURES, p=[0.5, 0.45, 0.05])] = np.nan
    y = classes + rng.normal(0, 0.3, n_rows) if draw(st.booleans()) else classes
    column_lists = st.lists(st.integers(0, N_FEATURES - 1), max_size=3)
    params = {"nominal": draw(column_lists), "keep": draw(column_lists), "n_features_to_select": N_FEATURES}
    return X, y, params


def make_non_canonical_csr(X):
    """Store each value as two halves, in decreasing order of columns, with explicit zeros in every third row."""
    is_stored = X != 0
    is_stored[::3] = True
    rows, reversed_columns = np.nonzero(is_stored[:, ::-1])
    columns = X.shape[1] - 1 - reversed_columns
    offsets = 2 * np.append(0, is_stored.sum(axis=1).cumsum())
    return sparse.csr_array((np.repeat(X[rows, columns] / 2, 2), np.repeat(columns, 2), offsets), X.shape)


def make_count_data(n_rows=90):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 3
    return rng.poisson(0.1 + rng.random((3, N_FEATURES))[y] ** 3 * 3), y


def make_wide_data(n_rows=20_000, n_features=30_000, n_entries=40_000):
    """Generate a sparse X whose only informative column is 7."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 2
    rows = np.append(rng.integers(n_rows, size=n_entries), np.arange(0, n_rows, 4))
    columns = np.append(rng.integers(n_features, size=n_entries), np.full(n_rows // 4, 7))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n_rows, n_features)), y


def assert_same_ranking(name, sparse_X, dense_X, y, **params):
    actual = make_selector(name, **params).fit(sparse_X, y)
    expected = make_selector(name, **params).fit(dense_X, y)
    np.testing.assert_allclose(actual.scores_, expected.scores_, rtol=1e-9, atol=1e-12, err_msg=name)
    assert actual.order_.tolist() == expected.order_.tolist(), name
    assert actual.n_features_ == expected.n_features_, name


@pytest.fixture
def low_memory(monkeypatch):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 10**9)


def test_tested_selectors_are_all_that_accept_sparse():
    assert set(sparse_support.list_sparse_selectors()) == set(SPARSE_SELECTORS)


@settings(max_examples=12)
@given(generate_problems())
def test_sparse_ranking_equals_dense_ranking(problem):
    X, y, params = problem
    for name in ("chi-square", "gain-ratio", "cfs", "correlation", "f-test", "jmi", "cmim", "migm"):
        assert_same_ranking(name, make_non_canonical_csr(X), X, y, **params)


@settings(max_examples=15)
@given(generate_problems(), st.sampled_from([2, 3, 4, 10]))
def test_sparse_bins_equal_dense_bins(problem, bins):
    X, y, params = problem
    for binning in BINNINGS:
        assert_same_ranking("mim", sparse.csc_array(X), X, y, bins=bins, binning=binning, **params)


@pytest.mark.slow
@settings(max_examples=40)
@given(generate_problems(), st.sampled_from(BINNINGS), st.integers(2, 10))
def test_sparse_ranking_equals_dense_ranking_for_every_selector(problem, binning, bins):
    X, y, params = problem
    matrix = sparse.coo_array(X)
    for name in (*MDL_SELECTORS, *OTHER_SELECTORS):
        assert_same_ranking(name, matrix, X, y, **params)
    binning_params = params | {"bins": bins, "binning": binning}
    for name in (*BINNING_SELECTORS, *SHRINKAGE_SELECTORS):
        assert_same_ranking(name, matrix, X, y, **binning_params)
    assert_same_ranking("cmim", matrix, X, y, capped=True, **binning_params)
    assert_same_ranking("jmi3", matrix, X, y, shrinkage="paper", **binning_params)


@pytest.mark.parametrize("container", ["array", "matrix"])
@pytest.mark.parametrize("sparse_format", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_every_sparse_format_is_ranked_and_transformed(sparse_format, container):
    X, y = make_count_data(n_rows=60)
    matrix = getattr(sparse, f"{sparse_format}_{container}")(X)
    assert_same_ranking("mrmr", matrix, X, y)
    selector = make_selector("f-test", n_features_to_select=3).fit(matrix, y)
    selected = selector.transform(matrix)
    assert sparse.issparse(selected)
    assert selected.toarray().tolist() == X[:, selector.get_support()].tolist()


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_sparse_ranking_is_independent_of_dtype_and_threads(dtype):
    X, y = make_count_data()
    for name in ("f-test", "correlation", "chi-square", "jmi"):
        assert_same_ranking(name, sparse.csr_array(X.astype(dtype)), X.astype(dtype), y, n_jobs=2)


@pytest.mark.parametrize("sparse_format", ["csr", "csc"])
def test_fit_does_not_modify_sparse_input(sparse_format):
    X, y = make_count_data()
    matrix = make_non_canonical_csr(np.where(X == 2, np.nan, X)).asformat(sparse_format)
    original = matrix.copy()
    MIM(nominal=[0]).fit(matrix, y)
    for attribute in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(matrix, attribute), getattr(original, attribute))


@pytest.mark.parametrize("fill_value", [0, 1, np.nan])
def test_sparse_frame_ranking_equals_dense_ranking(fill_value):
    X, y = make_count_data()
    frame = pd.DataFrame(X * 1.0).add_prefix("x")
    sparse_frame = frame.astype(pd.SparseDtype(float, fill_value))
    frame["flag"] = np.arange(len(y)) % 7 == 0  # categorical, so it is not merged into one bin
    sparse_frame["flag"] = frame["flag"].astype(pd.SparseDtype(bool, False))
    selected = MIM(n_features_to_select=1, keep=["flag"]).fit_transform(sparse_frame, y)
    pd.testing.assert_frame_equal(selected, sparse_frame[["flag"]])
    assert_same_ranking("information-gain", sparse_frame, frame, y, nominal=["x1"], keep=["x2"])


def test_half_precision_sparse_frame_is_ranked_and_transformed():
    X, y = make_count_data()
    frame = pd.DataFrame(X).astype(pd.SparseDtype(np.float16, 0))
    assert_same_ranking("f-test", frame, X, y)
    assert MIM(n_features_to_select=2).fit_transform(frame, y).shape == (len(y), 2)


def test_sparse_frame_is_not_densified(monkeypatch):
    X, y = make_wide_data(n_features=400)
    frame = pd.DataFrame.sparse.from_spmatrix(X.astype(int)).add_prefix("x")
    monkeypatch.setattr(memory, "get_available_memory", lambda: 0)
    selector = MIM(n_features_to_select=1).fit(frame, y)
    assert selector.get_feature_names_out().tolist() == ["x7"]
    assert sparse.issparse(selector.transform(frame))


def test_all_zero_matrix_is_ranked_by_index():
    selector = make_selector("jmi").fit(sparse.csr_array((4, 3)), [0, 1, 0, 1])
    assert selector.order_.tolist() == [0, 1, 2]


def test_infinity_error_names_column():
    with pytest.raises(InputError, match=r"column 1 \(counting from 0\) contains an infinity"):
        MIM().fit(sparse.csr_array([[0, -np.inf], [np.nan, 0]]), [0, 1])


@pytest.mark.parametrize("name", ["f-test", "correlation", "chi-square", "mrmr", "cmim"])
def test_peak_memory_is_proportional_to_entries(name):
    X, y = make_wide_data()
    selector = make_selector(name, n_features_to_select=60)
    selector.fit(X[:50, :50], y[:50])  # loads the kernels
    tracemalloc.start()
    try:
        selector.fit(X, y)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert selector.order_[0] == 7
    assert peak_bytes < 150 * (X.nnz + sum(X.shape))


@pytest.mark.parametrize("vectorizer", [CountVectorizer(), TfidfVectorizer()])
def test_selector_works_in_text_pipeline(vectorizer):
    y = np.arange(40) % 2
    documents = [f"{['poor', 'great'][label]} film word{index % 7}" for index, label in enumerate(y)]
    selector = make_selector("information-gain", n_features_to_select=2)
    pipeline = make_pipeline(vectorizer, selector, MultinomialNB())
    assert cross_val_score(pipeline, documents, y, cv=2).tolist() == [1, 1]
    assert pipeline.fit(documents, y)[:-1].get_feature_names_out().tolist() == ["great", "poor"]
    assert get_tags(selector).input_tags.sparse


def test_subclass_that_reads_data_receives_dense_arrays():
    class DenseMixin:
        def score_features(self, data):
            return data.X.std(axis=0)

    class StandardDeviation(DenseMixin, MIM):
        pass

    X, y = make_count_data()
    np.testing.assert_allclose(StandardDeviation().fit(sparse.csr_array(X), y).scores_, X.std(axis=0))


@pytest.mark.usefixtures("low_memory")
def test_user_information_criterion_is_not_densified():
    class PenalisedJMI(InformationCriterion):
        def term(self, pair):
            return pair.joint - 0.5 * pair.redundancy

    assert PenalisedJMI(n_features_to_select=2).fit(*make_wide_data()).order_[0] == 7


def test_slow_default_size_warns_only_for_greedy_search(monkeypatch):
    monkeypatch.setattr(sparse_support, "_MAX_DEFAULT_ENTRY_READS", 10)
    X, y = make_count_data()
    matrix = sparse.csr_array(X)
    with pytest.warns(UserWarning, match="n_features_to_select=None, MRMR selects 7 features") as records:
        make_selector("mrmr").fit(matrix, y)
    assert records[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        make_selector("mrmr", n_features_to_select=7).fit(matrix, y)
        make_selector("mim").fit(matrix, y)
        make_selector("fcbf").fit(matrix, y)


@pytest.mark.usefixtures("low_memory")
def test_dense_selector_error_names_sparse_selectors():
    with pytest.raises(InputError, match=r"ReliefF requires dense data.*20,000 x 30,000.*14\.4 GB.*mrmr"):
        make_selector("relieff").fit(*make_wide_data())


@pytest.mark.usefixtures("low_memory")
def test_commands_refuse_large_sparse_data_and_name_alternative(tmp_path):
    X, y = make_wide_data()
    X.indices = X.indices.astype(np.int32)  # as `dump_svmlight_file` requires
    X.indptr = X.indptr.astype(np.int32)
    dump_svmlight_file(X, y, str(tmp_path / "wide.svm"))
    io.savemat(tmp_path / "wide.mat", {"X": X, "Y": y})
    message = r"requires dense data.*GB of memory.*fit\(X, y\).*mrmr.*Pipeline"
    with pytest.raises(InputError, match=message):
        fuzzysel.select(X, y)
    for dataset in (fuzzysel.Dataset("wide", X, y), tmp_path / "wide.svm", tmp_path / "wide.mat"):
        with pytest.raises(InputError, match=message):
            fuzzysel.compare(dataset, "mim")
