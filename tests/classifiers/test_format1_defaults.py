"""Configs and models of format 1 keep the classifiers' behaviour and the features with which they were stored."""

import json
from pathlib import Path

from fuzzysel.core.migration import StoredVersion, migrate_config
from fuzzysel.core.results import Results

CONFIG = {
    "datasets": [{"name": "wpbc"}, {"name": "wpbc", "path": "mine.csv"}],
    "selectors": [{"name": "sequential", "classifier": "knn[k=5]"}],
    "classifiers": [{"name": "knn", "label": "knn"}, {"name": "c45"}, {"name": "sklearn.svm:SVC"}],
}


def test_format_1_config_names_old_defaults():
    config = migrate_config(CONFIG, "config.yaml", StoredVersion(1))
    old_knn = {"name": "knn", "invariant": False, "ties": "all"}
    old_file = CONFIG["datasets"][1] | {"task": "classification", "encoding": "format-1"}
    assert config["datasets"] == [{"name": "wpbc", "allow": ["Time"]}, old_file]
    assert config["selectors"][0]["classifier"] == old_knn | {"k": 5}
    assert config["classifiers"] == [
        old_knn | {"label": "knn"},
        {"name": "c45", "invariant": False},
        {"name": "sklearn.svm:SVC"},
    ]


def test_current_config_keeps_new_defaults():
    assert migrate_config(CONFIG, "study.yaml").items() >= CONFIG.items()


def test_format_1_model_names_old_defaults():
    results = Results.read(Path(__file__).parents[1] / "results/format1/select-0.3.0")
    assert json.loads(results.model)["classifier"]["invariant"] is False
