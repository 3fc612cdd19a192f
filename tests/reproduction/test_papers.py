"""Each paper's configs, claims and pages. Shen's Tables IV and V use all repeats, and the other configs are reduced."""

from pathlib import Path

import pandas as pd
import pytest

import fuzzysel
from configs.maji2010.partitions import compute_iris_steps
from configs.salem2020 import examples as salem_examples
from configs.summarise import Paper, render_index_page, render_paper_page
from configs.xu2019 import examples as xu_examples
from fuzzysel.config.files import read_config
from fuzzysel.engine.tables.published import read_published_values
from tests.papers import parse_integers

CONFIG_DIRECTORY = Path(__file__).parents[2] / "configs"

pytestmark = pytest.mark.usefixtures("data_directory")


@pytest.fixture
def run_config(tmp_path):
    """Return a function that runs a config with `overrides` for some of its keys."""

    def run_config(config, **overrides):
        results = fuzzysel.run(
            CONFIG_DIRECTORY / f"{config}.yaml", out=tmp_path / config, jobs=1, **overrides
        )
        assert not results.record["failures"]
        return results

    return run_config


def check_pages_and_get_statuses(name, root):
    """Check the pages of the paper `name`, and return the status of each claim under its protocol."""
    paper = Paper(name, root)
    page = render_paper_page(paper)
    index_page = render_index_page([paper])
    for link in page.split("](")[1:]:  # a view that matches no row would have no file
        assert (paper.directory / link.partition(")")[0]).is_file()
    for config, tables in paper.value_tables.items():
        assert f"]({name}/{config}/tables/comparison.md)" in index_page
        published = read_published_values(paper.results[config].config["as_published"]["values"])
        assert len(pd.read_csv(paper.directory / config / "tables/comparison.csv")) == len(published)
        assert not any(value.exclusion_reason == "it has no tolerance" for value in tables.values)
    verdicts_by_claim = paper.evaluate_claims()
    for claim, verdicts in verdicts_by_claim.items():
        assert claim in page
        assert claim in index_page
        for verdict in verdicts:
            assert "nan" not in verdict.evidence.replace("%", " ").split()
    return [published.status for published, _ in verdicts_by_claim.values()]


def get_selected_indices(results, dataset, selector):
    """Return the one-based indices, as in the papers, of the features selected on all rows."""
    columns = fuzzysel.load_dataset(dataset).X.columns
    rows = results.rankings.query("dataset == @dataset and selector == @selector and kept")
    return (columns.get_indexer(rows["feature"]) + 1).tolist()


@pytest.mark.slow
def test_shen_reproduces_tables_and_claims(run_config, tmp_path):
    # Tables IV and V use only each selector's own size. The other sizes feed Fig. 5 and `check_smoothest_curve`,
    # which needs two that are at least the proposed method's size (7 to 9) on each dataset.
    cells = run_config("shen2018/table4", sizes=[8, 9, 10]).comparison
    assert cells["item"].value_counts().to_dict() == {"Table IV": 21, "Table V": 18, "Table IV sizes": 21}
    mismatches = cells.query("not excluded and verdict != 'reproduced'")
    assert mismatches[["dataset", "selector"]].to_numpy().tolist() == [["wbc", "information-gain"]]

    figure2 = run_config("shen2018/figure2", max_repeats=10).as_published.summary
    default_classifier_rows = figure2.query("classifier == 'similarity[ideal=geometric,mean=geometric,p=2]'")
    assert default_classifier_rows["mean"].tolist() == pytest.approx([0.966, 0.936, 0.783], abs=0.03)

    run_config("shen2018/figures3-4", max_repeats=10)
    statuses = check_pages_and_get_statuses("shen2018", tmp_path)
    assert statuses[1:5] == ["holds"] * 4
    assert statuses[-1] == "fails"


@pytest.mark.slow
def test_salem_reproduces_rankings_and_accuracies(run_config, tmp_path):
    datasets = ["iris", "heart-statlog", "zoo"]
    accuracy = run_config("salem2020/accuracy", datasets=datasets, max_repeats=1)
    assert get_selected_indices(accuracy, "heart-statlog", "jmi") == parse_integers("13 12 8 10 5 1 3")
    assert get_selected_indices(accuracy, "zoo", "cmim3") == parse_integers("13 4 6 8 10 14 12 11")
    assert get_selected_indices(accuracy, "zoo", "ffs-rrd") == parse_integers("13 4 15 11 12 6 2 8 9")
    cells = accuracy.comparison.query("dataset != '' and not excluded")
    assert (cells["verdict"] == "reproduced").mean() >= 0.9

    run_config("salem2020/stability", datasets=datasets)
    assert check_pages_and_get_statuses("salem2020", tmp_path)[3] == "holds"


@pytest.mark.slow
def test_maji_full_size_matches_reference_values(run_config):
    results = run_config("maji2010/tables4-5", selectors="f-information", metrics="accuracy", views=[])
    assert get_selected_indices(results, "letter", "f-information") == parse_integers("11 13 7 15 14 12")
    assert (1 - results.summary["mean"]).tolist() == pytest.approx([0.2205, 0.3370, 0.1305, 0.1520])


def test_salem_worked_example_is_reproduced():
    assert salem_examples.compare_examples()["verdict"].tolist() == ["reproduced"] * 10


def test_xu_example_1_is_reproduced_and_example_3_is_not():
    assert (
        xu_examples.compare_examples()["verdict"].tolist() == ["reproduced"] * 12 + ["**not reproduced**"] * 9
    )


def test_maji_iris_steps_match_reference_values():
    petal_length = compute_iris_steps().iloc[2]
    assert petal_length.iloc[:7].tolist() == pytest.approx(
        [1.703509, 3.758667, 5.018280, 4.110316, 5.049553, 2.519226, 0.379294], abs=1e-6
    )
    assert compute_iris_steps()["redundancy"].dropna().tolist() == pytest.approx(
        [0.129545, 0.057208, 0.1522], abs=1e-6
    )


@pytest.mark.slow
def test_maji_configs_run_and_claims_evaluate(run_config, tmp_path, data_directory):
    iris = run_config("maji2010/iris").as_published.summary.query("selector == 'f-information'")
    assert iris["mean"].tolist() == pytest.approx(
        [143 / 150, 144 / 150, 0.512633, 0.494944, 3.264899, 0.786131, 0.133221], abs=1e-6
    )

    def write_subsample(name):
        table = pd.read_csv(next(data_directory.glob(f"{name}.csv*")), nrows=1000)
        table = table[table["class"].isin(table["class"].value_counts().index[:3])].groupby("class").head(30)
        table = table.sample(frac=1, random_state=0)  # adjacent rows are correlated pixels
        table[[*table.columns[:-1][:50], "class"]].to_csv(tmp_path / f"{name}.csv", index=False)
        return str(tmp_path / f"{name}.csv")

    paths = {
        name: write_subsample(name)
        for name in read_config(CONFIG_DIRECTORY / "maji2010/table1.yaml")["datasets"]
    }
    for config in ("table1", "tables2-3", "tables4-5", "tables6-7"):
        names = read_config(CONFIG_DIRECTORY / f"maji2010/{config}.yaml")["datasets"]
        run_config(f"maji2010/{config}", datasets=[paths[name] for name in names], protocol="holdout")
    assert len(check_pages_and_get_statuses("maji2010", tmp_path)) == 15


@pytest.mark.slow
def test_xu_reproduces_subsets_and_verdicts(run_config, tmp_path):
    tables = run_config("xu2019/tables4-6", protocol={"name": "cv", "folds": 3, "repeats": 1})
    assert get_selected_indices(tables, "wdbc", "fnce-radius") == parse_integers("9 23 28 22 25 30 18 1")
    assert get_selected_indices(tables, "colon", "fnce-printed") == [943]
    assert set(tables.comparison.query("selector == 'fnce-printed' and not excluded")["verdict"]) == {
        "differs"
    }

    grid = {"reading": ["printed", "radius"], "alpha": [0.1, 0.2], "beta": [0.1, 0.5]}
    run_config("xu2019/figures1-4", selectors={"name": "fnce", "grid": grid}, protocol="holdout")
    for classifier in ("svm", "knn"):
        tuning = run_config(f"xu2019/tuning-{classifier}", datasets="heart-cleveland", max_repeats=2)
        assert tuning.as_published.summary["mean"].item() > tuning.summary["mean"].item()
    assert check_pages_and_get_statuses("xu2019", tmp_path)[:3] == ["fails", "holds", "fails"]
