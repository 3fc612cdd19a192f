"""From `compare` to the report: a label never changes how its component is interpreted."""

import io
import re

import pytest
from rich.console import Console

import fuzzysel
from fuzzysel.reports import render_report, show_report
from fuzzysel.reports.figures.palette import assign_selector_styles
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.verdicts import compute_dataset_verdicts
from fuzzysel.reports.views.tables import build_summary_table


def run_comparison(selectors=("mim", "mifs"), dataset="wine", **options):
    defaults = {"classifiers": "naive-bayes", "features": 3, "repeats": 1, "report": "views", "jobs": 1}
    return fuzzysel.compare(dataset, list(selectors), **defaults | options)


def get_terminal_text(results):
    console = Console(file=io.StringIO(), width=200)
    show_report(results, console)
    return " ".join(console.file.getvalue().split())


@pytest.mark.parametrize("label", ["Redundancy", "accuracy"])
def test_metric_direction_is_independent_of_label(label):
    views = [{"name": "best", "best": {"per": []}, "rows": "selector", "format": "percent"}]
    results = run_comparison(metrics=[{"name": "redun", "label": label}], views=views)
    means = results.summary.set_index("selector")["mean"]
    best = means.idxmin()
    worst = means.idxmax()
    assert compute_dataset_verdicts(RunResults(results), "wine").best.selector == best
    assert f"{best} has the best {label}: {means[best]:.3f}" in get_terminal_text(results)
    files = render_report(results)
    summary = files["tables/summary.md"].decode()
    assert re.search(rf"\| {best} \| 3 \| \*\*{means[best]:.3f}\*\* \|", summary)
    assert re.search(rf"\| {worst} \| 3 \| {means[worst]:.3f} \|", summary)
    assert files["tables/best.csv"].decode().splitlines()[1:] == [f"{best},{means[best]:.10g}"]


@pytest.mark.parametrize(
    ("name", "label", "format_spec"), [("accuracy", "redun", ".1%"), ("mcc", "auc", ".3f")]
)
def test_percent_format_is_independent_of_label(name, label, format_spec):
    results = run_comparison(metrics=[{"name": name, "label": label}])
    best_mean = results.summary["mean"].max()
    assert f"{label} with naive-bayes: {best_mean:{format_spec}}" in get_terminal_text(results)


def test_verdicts_are_independent_of_test_labels():
    tests = [{"name": "mcnemar", "label": "corrected-t"}, {"name": "corrected-t", "label": "t"}]
    results = run_comparison(tests=tests)
    assert RunResults(results).primary_test == "t"
    text = get_terminal_text(results)
    assert "Significance: corrected t-test" in text
    assert text == get_terminal_text(run_comparison())


@pytest.mark.parametrize(
    ("dataset", "metric", "expected_text"),
    [("wdbc", "ppv", "are pooled to compute PPV"), ("zoo", "balanced-accuracy", "lacked a class")],
)
def test_pooling_note_gives_only_the_actual_cause(dataset, metric, expected_text):
    results = run_comparison(dataset=dataset, metrics=metric)
    _legend, *notes = build_summary_table(RunResults(results)).notes
    [pooling_note] = [note for note in notes if "pooled" in note]
    assert expected_text in pooling_note
    assert expected_text in get_terminal_text(results)


def test_references_are_independent_of_labels():
    references = [{"name": "all-features", "label": "Everything"}, {"name": "random", "label": "Chance"}]
    results = run_comparison([{"name": "mim", "label": "random"}, *references], metrics="accuracy")
    means = results.summary.set_index("selector")["mean"]
    assert means.idxmax() == "Everything"
    run = RunResults(results)
    verdicts = compute_dataset_verdicts(run, "wine")
    assert (verdicts.best.selector, verdicts.n_candidates) == ("random", 1)
    assert verdicts.versus_random.control.selector == "Chance"
    assert verdicts.versus_all_features.control.selector == "Everything"
    text = get_terminal_text(results)
    assert text.startswith("On wine, random has a mean accuracy")
    assert f"random subset scores {means['Chance']:.1%}" in text
    assert f"Keeping all features scores {means['Everything']:.1%}" in text
    assert [style.dash for style in assign_selector_styles(run).values()] == ["-", "--", ":"]
