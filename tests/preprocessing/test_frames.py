"""Selectors preserve the dtypes of data frames."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline

from fuzzysel import make_classifier, make_selector


@pytest.fixture
def polars_frame():
    return pl.DataFrame(
        {"site": list("ppqq"), "count": [1, 2, 8, 9], "dose": [0.5, 0.5, 2.5, 2.5], "constant": [0] * 4},
        schema_overrides={"count": pl.Int16},
    )


@pytest.mark.parametrize("container", ["default", "pandas", "polars"])
def test_pipeline_preserves_integer_categories(container):
    rng = np.random.default_rng(0)
    codes = rng.integers(8, size=200)
    X = pd.DataFrame({"site": pd.Categorical(codes), "noise": rng.normal(size=200)})
    y = codes % 2
    pipeline = make_pipeline(make_selector("mim", n_features_to_select=1), make_classifier("lda"))
    pipeline.set_output(transform=container)
    assert pipeline.fit(X[:100], y[:100]).score(X[100:], y[100:]) == 1


@pytest.mark.parametrize("container", ["default", "polars"])
def test_transform_preserves_polars_dtypes(polars_frame, container):
    selector = make_selector("mim", n_features_to_select=3, keep="dose").set_output(transform=container)
    selected = selector.fit_transform(polars_frame, [0, 0, 1, 1])
    assert selected.schema == polars_frame.drop("constant").schema


def test_transform_converts_polars_dtypes_to_pandas(polars_frame):
    selector = make_selector("mim", n_features_to_select=3).set_output(transform="pandas")
    selected = selector.fit_transform(polars_frame, [0, 0, 1, 1])
    pd.testing.assert_frame_equal(selected, polars_frame.drop("constant").to_pandas())


def test_transform_returns_array_for_numeric_frame(polars_frame):
    selected = make_selector("mim").fit_transform(polars_frame.drop("site"), [0, 0, 1, 1])
    assert isinstance(selected, np.ndarray)
