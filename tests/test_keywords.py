"""Every keyword of `compare`, `run` and `select` changes the prepared run, or is refused."""

from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import yaml

import fuzzysel
from fuzzysel.config.arguments import build_experiment_from_arguments
from fuzzysel.config.keywords import CompareKeywords, RunKeywords, SelectKeywords
from fuzzysel.execution.dispatch import ExecutionOptions
from tests.generated import as_frame, make_shifted_classes

KEYWORDS = {
    "compare": CompareKeywords.__optional_keys__,
    "run": RunKeywords.__optional_keys__,
    "select": SelectKeywords.__optional_keys__,
}
EXECUTION_KEYWORDS = {field.name for field in fields(ExecutionOptions)}
# The keywords that act after planning, on the tests, the report or the files, and are read from the experiment.
OUTPUT_KEYWORDS = [
    "tests",
    "baseline",
    "significance_level",
    "report",
    "math",
    "views",
    "save_splits",
    "paper",
]


class Case(NamedTuple):
    """A keyword's `value`, with the file and the other keywords under which it has an effect."""

    value: object
    path: str = "data.csv"
    context: dict | None = None


CASES = {
    "out": Case("results"),
    "jobs": Case(3),
    "scheduler": Case("tcp://127.0.0.1:8786"),  # never contacted, since nothing is executed
    "reuse": Case(True),
    "progress": Case(print),
    "forecast": Case(print),
    "protocol": Case("holdout"),
    "folds": Case(3),
    "repeats": Case(2),
    "robust": Case(False),
    "all_rows": Case(True, context={"selector": "relieff"}),
    "max_repeats": Case(1),
    "features": Case(1),
    "sizes": Case([1, 2]),
    "positive": Case("a"),
    "baseline": Case("mim"),
    "seed": Case(1),
    "significance_level": Case(0.01),
    "save_splits": Case("splits.csv"),
    "tests": Case("mcnemar"),
    "prepare": Case({"gaps": "drop"}),
    "tuning": Case({"folds": 3}, context={"features": "auto"}),
    "noise": Case({"levels": 0.2}),
    "overrides": Case({"where": {"selector": "mim"}, "set": {"features": 1}}),
    "report": Case("views"),
    "math": Case(True),
    "views": Case({"name": "scores", "table": "summary", "rows": "selector"}),
    "datasets": Case("iris"),
    "selectors": Case("jmi"),
    "classifiers": Case("lda"),
    "regressors": Case("cart"),
    "metrics": Case("auc"),
    "probes": Case("100%"),
    "paper": Case("Doe (2020)"),
    "as_published": Case({"fit_on": "all-rows"}),
    "select": Case({"keep": "x1"}, context={"features": 2}),
    "selector": Case("jmi"),
    "classifier": Case("lda"),
    "regressor": Case("cart"),
    "metric": Case("auc"),
    "tolerance": Case(2),
    "fdr": Case(0.2, context={"selector": "relevant"}),
    "keep": Case("x1"),
    "validate": Case(False),
    "test": Case("cohort.csv"),
    "target": Case("flag"),
    "task": Case("regression", context={"target": "flag"}),
    "drop_class": Case(0, context={"target": "ward"}),
    "encoding": Case("gbk", "gbk.csv"),
    "group": Case("ward"),
    "group_pattern": Case(r"s\d+", "named.csv"),
    "time": Case("row"),
    "drop": Case("x1"),
    "nominal": Case("ward"),
    "truth": Case("x0"),
    "labels": Case("labels.csv", "unlabeled.csv"),
    "allow": Case("id", "counter.csv"),
    "missing": Case(3),
    "censored": Case("limit", "censored.csv"),
    "decimal": Case("comma", "comma.csv"),
    "exact_labels": Case(True, "mixed_case.csv"),
    "sheet": Case("second", "data.xlsx"),
    "transpose": Case(True, "transposed.csv", {"labels": "labels.csv"}),
}
REFUSALS = {
    ("run", "all_rows"): "has no effect on a config",
    ("run", "regressors"): "is for regression",
    ("compare", "regressors"): "is for regression",
    ("select", "regressor"): "is for regression",
}


def make_frame(seed=0):
    X, y = make_shifted_classes(seed, 60, 3)
    rng = np.random.default_rng(seed)
    return as_frame(
        X.round(3), np.array(["a", "b"])[y], flag=rng.integers(2, size=60), ward=rng.integers(12, size=60)
    )


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("keywords")
    frame = make_frame()
    features = frame.drop(columns="label")
    names = [f"s{index // 2}_{index % 2}" for index in range(60)]
    tables = {
        "data": frame,
        "cohort": make_frame(1),
        "named": frame.assign(sample_id=names),
        "unlabeled": features,
        "labels": frame[["label"]],
        "counter": frame.assign(id=range(1, 61)),
        "censored": frame.assign(x0=frame["x0"].astype(object).mask(frame["x0"] < 0, "<0")),
        "comma": frame[["flag", "label"]].assign(
            x0=[f"{1 + abs(value):.3f}".replace(".", ",") for value in frame["x0"]]
        ),
        "mixed_case": frame.assign(label=frame["label"].mask(frame["flag"] == 1, frame["label"].str.upper())),
        "transposed": features.set_axis(names).T.reset_index(names="gene"),
    }
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.csv", index=False)
    frame.rename(columns={"x0": "年龄"}).to_csv(directory / "gbk.csv", index=False, encoding="gbk")
    with pd.ExcelWriter(directory / "data.xlsx") as writer:
        frame.to_excel(writer, sheet_name="first", index=False)
        make_frame(1).to_excel(writer, sheet_name="second", index=False)
    return directory


@pytest.fixture(autouse=True)
def skip_execution(data_directory, monkeypatch):
    """Make the public functions return their prepared run and its execution options."""
    monkeypatch.chdir(data_directory)
    monkeypatch.setattr("fuzzysel.api.execute_run", lambda run, options, config=None: (run, options))


def prepare_run(function_name, path, keywords):
    keywords = dict(keywords)
    if function_name == "select":
        return fuzzysel.select(path, **{"selector": "mim"} | keywords)
    selectors = keywords.pop("selector", "mim")
    if function_name == "compare":
        return fuzzysel.compare(path, selectors, **keywords)
    return fuzzysel.run({"datasets": path, "selectors": selectors}, **keywords)


def compute_fingerprint(run, options):
    """Summarize what `run` would compute and write. It omits the options themselves, which may be stored unused."""
    work = [
        (workload.get_key(selector_run, evaluator), workload.fold_keys)
        for workload, _ in run.plan.workloads
        for selector_run in workload.selector_runs
        for evaluator in [None, *workload.evaluators]
    ]
    datasets = [(plan.data.ground_truth, list(plan.scorers)) for plan in run.plan.dataset_plans]
    outputs = [getattr(run.plan.experiment, key) for key in OUTPUT_KEYWORDS]
    return work, datasets, outputs, run.list_input_files(), options


@cache
def compute_common_fingerprint(function_name):
    """Compute the fingerprint without any keyword, which most cases are compared with."""
    return compute_fingerprint(*prepare_run(function_name, "data.csv", {}))


def test_every_keyword_has_a_case():
    assert set(CASES) == set().union(*KEYWORDS.values())
    assert all(keywords >= EXECUTION_KEYWORDS for keywords in KEYWORDS.values())


@pytest.mark.parametrize(
    ("function_name", "keyword"), [(name, keyword) for name in KEYWORDS for keyword in sorted(KEYWORDS[name])]
)
def test_keyword_has_an_effect_or_is_refused(function_name, keyword, monkeypatch):
    value, path, context = CASES[keyword]
    context = context or {}
    if message := REFUSALS.get((function_name, keyword)):
        with pytest.raises(fuzzysel.InputError, match=message):
            prepare_run(function_name, path, context | {keyword: value})
        return
    if keyword == "all_rows":  # so that 60 rows are subsampled by default
        monkeypatch.setattr("fuzzysel.engine.large_data_defaults._MIN_SUBSAMPLE_ROWS", 20)
        monkeypatch.setattr("fuzzysel.engine.large_data_defaults._RANKING_BUDGET", 1)
    fingerprint = compute_fingerprint(*prepare_run(function_name, path, context | {keyword: value}))
    if path == "data.csv" and not context:
        assert fingerprint != compute_common_fingerprint(function_name)
        return
    try:
        default_fingerprint = compute_fingerprint(*prepare_run(function_name, path, context))
    except fuzzysel.InputError:
        assert path != "data.csv"  # only a file that was made for the keyword may be unreadable without it
    else:
        assert fingerprint != default_fingerprint


@pytest.mark.parametrize("keyword", sorted(KEYWORDS["run"] - KEYWORDS["select"]))
def test_select_refuses_keywords_of_run(keyword):
    expected = "one `selector`" if keyword == "selectors" else keyword
    with pytest.raises(fuzzysel.InputError, match=expected):
        fuzzysel.select("data.csv", **{keyword: CASES[keyword].value})


@pytest.mark.parametrize("keyword", sorted(KEYWORDS["select"] - KEYWORDS["run"]))
def test_compare_refuses_keywords_of_select(keyword):
    with pytest.raises(fuzzysel.InputError, match=keyword):
        fuzzysel.compare("data.csv", **{keyword: CASES[keyword].value})


@pytest.mark.parametrize("selector", ["auto", "mim"])
def test_tolerance_and_tuning_both_apply(selector):
    run, _ = fuzzysel.select("data.csv", selector=selector, tolerance=1, tuning={"folds": 3})
    [plan] = run.plan.dataset_plans
    search = plan.selector_runs[0].component.selector
    assert (search.folds, search.tolerance) == (3, 0.01)
    assert plan.classifiers[0].component.folds == 3


@pytest.mark.parametrize(
    ("function_name", "keywords", "message"),
    [
        ("select", {"tolerance": 1, "tuning": {"tolerance": 0.02}}, "both as a keyword and in `tuning`"),
        ("select", {"features": 2, "classifier": "lda", "tuning": {"folds": 3}}, "`tuning` has no effect"),
        ("select", {"validate": False, "save_splits": "splits.csv"}, "makes no splits"),
        ("compare", {"tuning": {"folds": 3}}, "`tuning` has no effect"),
        ("run", {"selector": "auto", "tuning": {"folds": 3}}, r"auto\[folds=3\]"),
    ],
)
def test_combination_without_effect_is_refused(function_name, keywords, message):
    with pytest.raises(fuzzysel.InputError, match=message):
        prepare_run(function_name, "data.csv", keywords)


def test_keywords_of_skipped_validation_are_reported(caplog):
    fuzzysel.select("data.csv", validate=False, folds=3)
    assert "no effect: `folds`" in caplog.text


@pytest.mark.parametrize(
    ("make_source", "keywords"),
    [
        (lambda: "iris", {"target": "sepal length"}),
        (lambda: "iris", {"missing": 0}),
        (lambda: fuzzysel.load_dataset("data.csv"), {"drop": "x1"}),
        (
            lambda: fuzzysel.Dataset("d", make_frame()[["x0", "flag"]], make_frame()["label"]),
            {"target": "flag"},
        ),
        (make_frame, {"sheet": "second"}),
        (lambda: {"path": "data.csv", "target": "label"}, {"target": "flag"}),
    ],
)
def test_read_option_that_applies_to_no_dataset_is_refused(make_source, keywords):
    with pytest.raises(fuzzysel.InputError, match="applies to none of the datasets"):
        fuzzysel.compare(make_source(), "mim", **keywords)


def test_none_keeps_the_value_of_a_config(tmp_path):
    config = {"datasets": str(Path("data.csv").absolute()), "selectors": "mim", "seed": 7}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    for source in (config, tmp_path / "config.yaml"):
        run, _ = fuzzysel.run(source, seed=None)
        assert run.plan.experiment.seed == 7


def test_allow_reaches_a_catalog_leak_beside_a_file():
    experiment = build_experiment_from_arguments(
        {"datasets": ["wpbc", "counter.csv"], "allow": ["Time", "id"]}
    )
    assert [list(dataset.allow) for dataset in experiment.datasets] == [["Time"], ["id"]]
