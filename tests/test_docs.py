"""The manual: its examples run and print what it quotes, its links resolve, and its tables agree with the code.

A page's code blocks run in order, in one directory. A block whose first line is `# NAME.py`, `# NAME.R` or
`# NAME.yaml` is written to that file. In quoted output, a line `...` stands for any text.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest
import yaml

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.core import registry, results, tables
from fuzzysel.execution import dispatch

ROOT = Path(__file__).parent.parent
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
MAX_MANUAL_WORDS = 22_000
RSCRIPT = shutil.which("Rscript")  # if None, a shell block stops at its first Rscript command
CODE_BLOCK_PATTERN = re.compile(r"^```(\S*)[^\n]*\n(.*?)^```$", re.M | re.S)


def read_page(page):
    return (ROOT / page).read_text("utf-8")


def extract_code_blocks(page, language):
    return [code for kind, code in CODE_BLOCK_PATTERN.findall(read_page(page)) if kind == language]


def read_prose(page):
    return CODE_BLOCK_PATTERN.sub("", read_page(page))


def extract_code_spans(cell):
    return re.findall(r"`([^`]+)`", cell)


def parse_table_rows(page, heading):
    """Return the cells of each table row between `heading` and the next heading, without the header rows."""
    section = re.split(rf"^#+ {re.escape(heading)}\n", read_prose(page), flags=re.M)[1].split("\n#")[0]
    body = re.sub(r"^\|.*\n\|[-|:]+\n", "", section, flags=re.M)
    return [re.split(r"(?<!\\)\|", line)[1:-1] for line in body.splitlines() if line.startswith("|")]


def parse_table_keys(page, heading):
    return {name.split()[0] for row in parse_table_rows(page, heading) for name in extract_code_spans(row[0])}


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Change to a directory with the input files that the examples assume, and limit runs to one core."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(110, 5)).round(3), columns=["age", "crp", "ldl", "bmi", "pulse"])
    table["outcome"] = np.where(table["crp"] + table["ldl"] > 0, "yes", "no")
    table[:80].to_csv(tmp_path / "patients.csv", index=False)
    table[80:].to_csv(tmp_path / "cohort.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(dispatch, "cpu_count", lambda: 1)
    monkeypatch.setenv("COLUMNS", "80")
    return tmp_path


def run_page(page):
    """Run the code blocks of `page`, and return their namespace. Install and cluster commands are only validated."""
    namespace = {"__name__": "__main__"}
    for language, code in CODE_BLOCK_PATTERN.findall(read_page(page)):
        if file_header := re.match(r"# (\w+\.(py|yaml|R))\n", code):
            Path(file_header[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, page, "exec"), namespace)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("Rscript") and not RSCRIPT:
                    break
                run_shell_command(*shlex.split(line, comments=True))
        else:
            is_directive = language.startswith("{")
            assert language == "text" or is_directive, f"nothing runs this block of {page}:\n{code}"
    return namespace


def run_shell_command(program, *arguments):
    if program == "fuzzysel":
        extra_arguments = ["--dry-run"] if "--scheduler" in arguments else []
        assert not cli.main([*arguments, *extra_arguments], standalone_mode=False)
    elif program == "Rscript":
        subprocess.run([RSCRIPT, *arguments], check=True)
    elif program == "make":
        assert f"\n{arguments[0]}:" in read_page("Makefile") + read_page("configs/papers.mk")
    else:
        assert program in ("pip", "dask")


def assert_quoted_output_is_printed(page, printed):
    printed = " ".join(printed.split())
    quoted_outputs = extract_code_blocks(page, "text")
    assert quoted_outputs
    for quoted_output in quoted_outputs:
        for part in re.split(r"^\.\.\.$", quoted_output, flags=re.M):
            assert " ".join(part.split()) in printed


def run_tutorial(name, capsys):
    """Run a tutorial, and check that it produces the output, the figures and the files that it shows."""
    page = f"docs/tutorials/{name}.md"
    run_page(page)
    assert_quoted_output_is_printed(page, capsys.readouterr().out)
    shown_figures = re.findall(r"\]\(\.\./images/(.*?)\)", read_page(page))
    assert shown_figures
    assert set(shown_figures) <= {path.name for path in Path().glob("*/figures/*.png")}
    named_paths = re.findall(r"`((?:paper|chosen|shen)/[\w./-]+)`", read_prose(page))
    assert [path for path in named_paths if not Path(path).is_file()] == []


def test_benchmark_tutorial_shows_real_output(working_directory, capsys):
    run_tutorial("benchmark", capsys)


def test_select_tutorial_shows_real_output(working_directory, capsys):
    run_tutorial("select", capsys)


@pytest.mark.slow
def test_reproduce_tutorial_shows_real_output(working_directory, data_directory, capsys):
    Path("configs").symlink_to(ROOT / "configs")
    run_tutorial("reproduce", capsys)


@pytest.mark.slow
def test_readme_output_matches_commands(working_directory, data_directory, capsys):
    Path("config.yaml").write_text("{datasets: iris, selectors: jmi, report: views}")
    run_page("README.md")
    assert_quoted_output_is_printed("README.md", capsys.readouterr().out)


def test_manual_is_within_word_limit():
    assert sum(len(read_page(page).split()) for page in PAGES if page.startswith("docs/")) <= MAX_MANUAL_WORDS


def test_readme_counts_match_results():
    counts = re.findall(r"(\d+) of (\d+) values", read_page("README.md"))
    assert counts == re.findall(r"(\d+) of (\d+) comparable published values", read_page("results/README.md"))


@pytest.mark.slow
def test_select_page_examples_run(working_directory):
    run_page("docs/select.md")
    assert {"crp", "ldl"} <= set(pd.read_csv("chosen/selected.csv")["feature"])
    assert pd.read_csv("validated/selected.csv")["feature"][0] == "age"
    written = {path.name for path in working_directory.glob("*/*")}
    assert set(re.findall(r"`(\w+\.(?:csv|html))`", read_prose("docs/select.md"))) <= written
    documented = parse_table_keys("docs/output.md", "Tables") | parse_table_keys(
        "docs/output.md", "Other files"
    )
    assert {name if Path(name).suffix else f"{name}/" for name in written} <= documented


@pytest.mark.slow
def test_benchmark_page_examples_run(working_directory):
    run_page("docs/benchmark.md")
    assert len(list(Path("results").glob("*/report.html"))) == 2
    if RSCRIPT:
        top_selections = fuzzysel.Results.read("rival").selections.query(
            "selector == 'kruskal' and position <= 2"
        )
        assert top_selections["feature"].value_counts().to_dict() == {"crp": 10, "ldl": 10}


def test_fuzzy_page_examples_run(working_directory):
    assert "petal width" in run_page("docs/fuzzy.md")["reduct"]
    documented_names = {name.partition("(")[0] for name in extract_code_spans(read_prose("docs/fuzzy.md"))}
    assert set(fuzzysel.fuzzy.__all__) <= documented_names


def test_cluster_page_examples_run_with_mock_slurm(working_directory, monkeypatch):
    jobqueue = MagicMock()
    jobqueue.SLURMCluster.return_value.__exit__.return_value = False
    jobqueue.SLURMCluster.return_value.__enter__.return_value.scheduler_address = None  # run on local cores
    monkeypatch.setitem(sys.modules, "dask_jobqueue", jobqueue)
    Path("configs").mkdir()
    Path("configs/example.yaml").write_text("{datasets: iris, selectors: jmi, report: views}")
    run_page("docs/cluster.md")
    assert set(fuzzysel.Results.read("big").summary["selector"]) == {"jmi"}


def test_commands_page_examples_run(working_directory, capsys):
    run_page("docs/commands.md")
    assert "fnce[alpha=0.2]" in capsys.readouterr().out


def test_data_page_examples_run(working_directory):
    assert run_page("docs/data.md")["data"].X.shape == (699, 9)
    assert Path("data/wine.csv").is_file()


def test_config_page_examples_run(working_directory):
    run_page("docs/config.md")
    [output_directory] = Path("results").iterdir()
    summary = fuzzysel.Results.read(output_directory).summary
    assert (summary["selector"].nunique(), summary["classifier"].nunique()) == (3, 2)
    assert set(summary.query("dataset == 'wine' and selector == 'jmi'")["size"]) == {4}


def test_python_page_examples_run(working_directory):
    namespace = run_page("docs/python.md")
    assert set(namespace["best_first"]) == set(namespace["reduced"].columns)
    assert namespace["stored"].summary["selector"].nunique() == 3
    assert namespace["text_model"].predict(["good", "bad"]).tolist() == ["yes", "no"]


@pytest.mark.slow
def test_contributing_examples_pass_linters_and_run(working_directory, monkeypatch):
    """Each example component is one file and one registry line."""
    files = {code[2 : code.index("\n")]: code for code in extract_code_blocks("CONTRIBUTING.md", "python")}
    for path, code in files.items():
        Path(Path(path).name).write_text(code, "utf-8")
        module = type(sys)(path.removesuffix(".py").replace("/", "."))
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(code, vars(module))
    for tool in (["ruff", "check", "--config", "pyproject.toml"], ["mypy"]):
        command = [sys.executable, "-m", *tool, *working_directory.glob("*.py")]
        process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout
    for entries, line in (block.split(":", 1) for block in extract_code_blocks("CONTRIBUTING.md", "text")):
        monkeypatch.setitem(getattr(registry, entries), *eval(f"{{{line}}}", vars(registry)).popitem())
    options = {"protocol": "window", "metrics": ["accuracy", "prefixed[prefix=x3]"], "features": 2}
    comparison = fuzzysel.compare(
        "disc[rows=400]", ["alone[classifier=naive-bayes]", "all-features"], out="out", **options
    )
    summary = comparison.summary.set_index("metric")
    prefix_counts = summary["mean"]["prefixed[prefix=x3]"]
    assert prefix_counts.iloc[0] < prefix_counts.iloc[1] == 1
    assert summary["ci_low"]["accuracy"].notna().all()


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read_prose(page)):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        headings = re.findall(r"^#+ (.*)", read_prose(target), re.M) if anchor and target.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        if not target.exists() or (anchor and anchor not in anchors):
            broken.append(link)
    assert broken == []


def test_index_lists_every_page():
    entries = re.findall(r"^[\w/*]+$", read_page("docs/index.md"), re.M)
    pages = [Path(page).relative_to("docs").with_suffix("") for page in PAGES if page.startswith("docs/")]
    assert [page for page in pages if not any(map(page.full_match, entries))] == [Path("index")]


def test_output_columns_are_documented():
    page = "docs/output.md"
    listed = {
        extract_code_spans(name)[0]: extract_code_spans(columns)
        for name, _, columns in parse_table_rows(page, "Tables")
    }
    assert listed == {f"{name}.csv": columns for name, columns in tables.TABLE_SCHEMAS.items()}
    for name, columns in tables.TABLE_SCHEMAS.items():
        documented = set()
        for table_names, cell, _ in parse_table_rows(page, "Other columns"):
            if name in table_names.strip().split(", "):
                documented.update(extract_code_spans(cell))
        assert documented == set(columns) - parse_table_keys(page, "Shared columns")
    assert f"format version {tables.FORMAT_VERSION}." in read_page(page)


def test_run_record_keys_are_documented():
    assert parse_table_keys("docs/output.md", "run.json") == results.RunRecord.__annotations__.keys()
    documented = {
        extract_code_spans(key)[0]: set(extract_code_spans(cell))
        for key, cell in parse_table_rows("docs/output.md", "run.json")
    }
    record_types = {
        "datasets": results.DatasetRecord,
        "failures": results.FailureRecord,
        "select": results.SelectRecord,
        "metrics": results.MetricRecord,
        "tests": results.PairedTestRecord,
    }
    for key, record in record_types.items():
        assert documented[key] == record.__annotations__.keys()


def test_versions_agree():
    headings = re.findall(r"^## (\S+)", read_page("CHANGELOG.md"), re.M)
    assert headings[0] == ("Unreleased" if ".dev" in fuzzysel.__version__ else fuzzysel.__version__)
    latest_release = next(heading for heading in headings if heading != "Unreleased")
    assert yaml.safe_load(read_page("CITATION.cff"))["version"] == latest_release
