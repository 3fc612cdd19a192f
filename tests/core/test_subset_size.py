"""Parsing, resolving and storing subset sizes."""

import pytest

from fuzzysel.config.experiment import Experiment
from fuzzysel.core.errors import InputError
from fuzzysel.core.subset_size import SubsetSize


@pytest.mark.parametrize(
    ("value", "expected"),
    [(3, 3), (" 30 ", 30), ("25%", 3), ("1%", 1), ("100%", 10), ("half", 6), ("half-up", 5), ("truth", 4)],
)
def test_fixed_size_computes_count(value, expected):
    assert SubsetSize.parse(value).compute_count(n_features=10, n_informative=4) == expected


@pytest.mark.parametrize("value", [0, -3, 2.5, True, "0%", "101%", "all", ""])
def test_invalid_size_is_refused_with_its_key_and_value(value):
    with pytest.raises(InputError, match=f"features: '{value}' is not a valid subset size"):
        Experiment.from_mapping({"datasets": "iris", "features": value})


@pytest.mark.parametrize("keyword", ["curve", "own", "auto"])
def test_curve_refuses_size_that_is_not_fixed(keyword):
    with pytest.raises(InputError, match=f"sizes: '{keyword}' is valid only for `features`"):
        Experiment.from_mapping({"datasets": "iris", "sizes": [1, keyword]})


@pytest.mark.parametrize("sizes", [[1, "12.50%", "half"], [], "all", "up-to-compared", None])
@pytest.mark.parametrize("features", [3, "25%", None])
def test_config_stores_sizes_as_written(features, sizes):
    config = {"features": features, "sizes": sizes}
    experiment = Experiment.from_mapping({"datasets": "iris"} | config)
    assert experiment.model_dump(mode="json", include=set(config)) == config
