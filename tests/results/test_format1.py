"""Output directories and configs of format 1 open through the migration.

Release 0.2.0 wrote `compare` and `select`. Release 0.3.0 wrote the other fixtures, `compare-0.3.0` with
`families: false`, `corrected-t[floor=false]` and a metric passed as an object.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import yaml

import fuzzysel
from fuzzysel.config.arguments import build_experiment_from_arguments, load_experiment
from fuzzysel.core.registry import REGISTRY
from fuzzysel.core.removed_names import update_class_references
from fuzzysel.core.tables import FORMAT_VERSION
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.methods import MethodsSection

FIXTURES_DIRECTORY = Path(__file__).with_name("format1")
FIXTURE_NAMES = ["compare", "select", "compare-0.3.0", "select-0.3.0"]
# The keys of the tables to which later releases add rows.
EXTENDED_TABLE_KEYS = {
    "components": ["label", "kind", "parameter"],
    "curves": ["dataset", "selector", "classifier", "metric", "size"],
}
FAMILIES_OPTION = "`families: false`"
FLOOR_OPTION = "`corrected-t[floor=false]`"


def copy_fixture(name, tmp_path):
    return shutil.copytree(FIXTURES_DIRECTORY / name, tmp_path / "out")


def update_file(path, **changes):
    """Replace top-level keys of a JSON or YAML file. JSON is valid YAML."""
    path.write_text(json.dumps(yaml.safe_load(path.read_text()) | changes))


def describe_methods(results):
    """The methods section of a full report, which also covers the ranks."""
    results = replace(results, config=results.config | {"report": "full"})
    return " ".join(MethodsSection(RunResults(results)).paragraphs)


def get_removal_notices(caplog):
    return [message for message in caplog.messages if FAMILIES_OPTION in message or FLOOR_OPTION in message]


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_stored_config_reproduces_its_tables(name, caplog):
    old = fuzzysel.Results.read(FIXTURES_DIRECTORY / name)
    new = fuzzysel.run(FIXTURES_DIRECTORY / name / "config.yaml", jobs=1)
    uses_removed_statistics = name != "select-0.3.0"
    assert len(get_removal_notices(caplog)) == uses_removed_statistics
    assert old.tables.keys() <= new.tables.keys()
    skipped_tables = {"timings", "tests", "ranks"} if uses_removed_statistics else {"timings"}
    if name == "select":  # the selector `auto` has other rankers, and keeps a shorter list
        assert set(new.tables["selected"]["feature"]) <= set(old.tables["selected"]["feature"])
        assert new.tables["selected"]["feature"][0] == old.tables["selected"]["feature"][0]
        summaries = [results.summary.query("selector == 'all-features'") for results in (new, old)]
        pd.testing.assert_frame_equal(*summaries, check_dtype=False)
        skipped_tables |= {"rankings", "selected", "summary"}
    for table in old.tables.keys() - skipped_tables:
        expected = old.tables[table].replace(r"evaluation\.metrics:", "metrics.classification:", regex=True)
        if table == "components":  # format 1's `auto` has another name
            expected.loc[expected["parameter"] == "binning", "value"] = "hazen"
        actual = new.tables[table].replace("knn[invariant=false,ties=all]", "knn")  # format 1's defaults
        if table == "effects":  # format 1 has no row counts
            actual = actual.assign(rows=float("nan"))
        if table in EXTENDED_TABLE_KEYS:
            actual = expected[EXTENDED_TABLE_KEYS[table]].merge(actual)[expected.columns]
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, obj=table)
    for record in (old.record, new.record):
        for metric in record["metrics"].values():
            metric["range"] = metric["range"] if metric["of"] == "predictions" else None
            metric.pop("percent", None)
            metric.pop("in_target_units", None)
    for key in ("metrics", "references"):
        assert old.record[key] == new.record[key]
    assert list(old.record["tests"].values()) == list(new.record["tests"].values())


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_report_opens_stored_directory_without_changing_it(name, tmp_path, caplog):
    directory = copy_fixture(name, tmp_path)
    results = fuzzysel.report(directory)
    assert (results.config["format"], results.record["format"]) == (FORMAT_VERSION, FORMAT_VERSION)
    assert (directory / "report.html").is_file()
    assert get_removal_notices(caplog) == []
    for path in (FIXTURES_DIRECTORY / name).iterdir():
        if path.name != "fuzzysel-files.txt":
            assert (directory / path.name).read_bytes() == path.read_bytes()


def test_report_uses_meanings_of_stored_labels(tmp_path):
    results = fuzzysel.report(copy_fixture("compare", tmp_path))
    rows = results.summary.query("metric == 'Redundancy'").set_index("selector")
    summary_lines = (tmp_path / "out/tables/summary.md").read_text().splitlines()
    [line] = [line for line in summary_lines if "| chance" in line]
    assert rows["mean"].idxmin() == "chance"
    assert f"**{rows['mean'].min():.3f}" in line


def test_rerun_replaces_removed_statistics_and_report_describes_each_run(tmp_path, caplog):
    directory = copy_fixture("compare-0.3.0", tmp_path)
    old = fuzzysel.report(directory)
    methods = describe_methods(old)
    assert "(Holm, 1979) over all the pairs." in methods
    assert old.record["single_family"]
    exclusion_phrase = (
        "The ranks leave out"  # the rerun's report shows below that this is the current wording
    )
    assert exclusion_phrase not in methods
    assert "random" in set(old.ranks["selector"])

    new = fuzzysel.run(old.config, out=directory, jobs=1)
    [notice] = get_removal_notices(caplog)
    assert FAMILIES_OPTION in notice
    assert FLOOR_OPTION in notice
    methods = describe_methods(new)
    assert "(Holm, 1979) within each family of comparisons" in methods
    assert f"{exclusion_phrase} random." in methods
    assert "single_family" not in new.record
    assert "random" not in set(new.ranks["selector"])
    assert "corrected-t" in set(new.tests["test"])
    assert [view["where"] for view in new.config["views"]] == [{"test": ["corrected-t"]}]
    stored_text = (directory / "config.yaml").read_text()
    assert stored_text.startswith(f"format: {FORMAT_VERSION}\n")
    assert "floor" not in stored_text
    assert "families" not in stored_text


def test_predict_reproduces_release_0_3():
    rows = fuzzysel.load_dataset("iris").X.iloc[[0, 70, 77, 133]]
    predictions = fuzzysel.predict(FIXTURES_DIRECTORY / "select-0.3.0", rows)
    expected_labels = ["Iris-setosa", "Iris-virginica", "Iris-virginica", "Iris-versicolor"]
    assert predictions["predicted"].tolist() == expected_labels
    assert predictions["probability"].tolist() == pytest.approx([0.9992864, 0.8337536, 0.7716491, 0.6873826])


def test_predict_finds_moved_class_named_in_model(tmp_path):
    directory = copy_fixture("select-0.3.0", tmp_path)
    classifier = {"name": "auto", "metric": {"name": "fuzzysel.evaluation.metrics:Accuracy"}}
    update_file(directory / "model.json", classifier=classifier)
    rows = fuzzysel.load_dataset("iris").X.iloc[:1]
    assert fuzzysel.predict(directory, rows)["predicted"].tolist() == ["Iris-setosa"]


def test_every_class_reference_of_release_0_3_is_updated():
    for kind, references in json.loads((FIXTURES_DIRECTORY / "registry-0.3.0.json").read_text()).items():
        expected = [f"fuzzysel.{REGISTRY[kind][name].import_path}" for name in references]
        assert update_class_references({"selectors": list(references.values())}) == {"selectors": expected}


@pytest.mark.parametrize(
    "reference", ["fuzzysel.selectors:JMI", "fuzzysel.py:AUC", "my_fuzzysel.metrics:AUC", "fuzzysel.api:run"]
)
def test_other_references_are_not_updated(reference):
    assert update_class_references({"selectors": reference}) == {"selectors": reference}


@pytest.mark.parametrize("name", ["compare-0.3.0", "select-0.3.0"])
def test_config_of_release_0_3_runs_when_copied_elsewhere(name, tmp_path):
    path = Path(shutil.copy(FIXTURES_DIRECTORY / name / "config.yaml", tmp_path))
    update_file(path, format=1)  # without it, a config outside its directory gets the current defaults
    results = fuzzysel.run(path, jobs=1)
    expected = fuzzysel.Results.read(FIXTURES_DIRECTORY / name).summary
    pd.testing.assert_frame_equal(results.summary, expected, check_dtype=False)


def test_version_comes_from_run_json_and_not_from_keys(tmp_path, caplog):
    directory = copy_fixture("compare", tmp_path)
    own_configs = [shutil.copy(directory / "config.yaml", path) for path in (tmp_path, directory / "my.yaml")]
    assert [load_experiment(Path(path), {}).prepare.robust for path in own_configs] == [None, None]
    (tmp_path / "run.json").write_text('{"format": "of another program"}')
    assert load_experiment(tmp_path / "config.yaml", {}).prepare.robust is None
    assert caplog.messages == []

    assert load_experiment(directory / "config.yaml", {}).prepare.robust is False
    assert build_experiment_from_arguments(fuzzysel.Results.read(directory).config).prepare.robust is False
    update_file(directory / "config.yaml", format=FORMAT_VERSION)
    assert load_experiment(directory / "config.yaml", {}).prepare.robust is None


def test_unreadable_run_json_is_reported(tmp_path, caplog):
    directory = copy_fixture("compare", tmp_path)
    (directory / "run.json").write_text("{")
    assert load_experiment(directory / "config.yaml", {}).prepare.robust is None
    assert "run.json" in caplog.text


@pytest.mark.parametrize("file_name", ["config.yaml", "run.json"])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (FORMAT_VERSION + 1, f"has format {FORMAT_VERSION + 1}, from a later"),
        ("new", "format='new' is invalid"),
    ],
)
def test_unsupported_format_is_refused(file_name, value, message, tmp_path):
    directory = copy_fixture("select-0.3.0", tmp_path)
    update_file(directory / file_name, format=value)
    with pytest.raises(fuzzysel.InputError, match=message):
        fuzzysel.Results.read(directory)
    with pytest.raises(fuzzysel.InputError, match=message):
        fuzzysel.run(directory / "config.yaml")


@pytest.mark.parametrize(
    ("settings", "expected_labels", "notice_count"),
    [
        ({"families": True, "tests": "corrected-t[floor=true]"}, ["corrected-t"], 0),
        ({"families": False}, ["corrected-t", "mcnemar"], 1),
        ({"tests": ("corrected-t", "corrected-t[floor=false]", "mcnemar")}, ["corrected-t", "mcnemar"], 1),
        ({"tests": "corrected-t[floor=false,variance=calibrated]"}, ["corrected-t[variance=calibrated]"], 1),
        ({"tests": {"name": "corrected-t", "label": "t", "floor": False}}, ["t"], 1),
    ],
)
def test_removed_settings_are_dropped(settings, expected_labels, notice_count, caplog):
    experiment = build_experiment_from_arguments({"datasets": "iris"} | settings)
    assert [test.display_label for test in experiment.tests] == expected_labels
    assert len(get_removal_notices(caplog)) == notice_count


def test_paths_of_format_1_keep_their_meaning(tmp_path, monkeypatch):
    """Format 1 stored absolute paths, except in overrides, whose paths started from the working directory."""
    directory = copy_fixture("select-0.3.0", tmp_path)
    dataset = {"path": str(tmp_path / "data.csv")}
    override = {"where": {}, "set": {"protocol": "mine.py:Split"}}
    update_file(directory / "config.yaml", datasets=[dataset], overrides=[override])
    monkeypatch.chdir(tmp_path)
    for experiment in (
        load_experiment(directory / "config.yaml", {}),
        build_experiment_from_arguments(fuzzysel.Results.read(directory).config),
    ):
        assert experiment.datasets[0].path == dataset["path"]
        assert experiment.overrides[0].set == {"protocol": f"{tmp_path}/mine.py:Split"}


def test_columns_added_since_release_0_2_are_optional_only_there(tmp_path):
    noise = "dataset,selector,classifier,metric,size,noise,level,mean,std\niris,mim,knn,accuracy,2,label,0.1,0.9,0\n"
    for name in ("compare", "compare-0.3.0"):
        (copy_fixture(name, tmp_path / name) / "noise.csv").write_text(noise)
    assert fuzzysel.Results.read(tmp_path / "compare/out").noise["p_adjusted"].isna().tolist() == [True]
    with pytest.raises(fuzzysel.InputError, match="lacks the column 'other'"):
        fuzzysel.Results.read(tmp_path / "compare-0.3.0/out")
