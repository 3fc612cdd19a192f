"""The methods section states what was run, and cites each component's own source."""

import re

import pytest

import fuzzysel
from fuzzysel.core.citations import CITATIONS, DEVIATIONS
from fuzzysel.core.registry import REGISTRY
from fuzzysel.reports.formats.bibtex import render_bibtex
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.methods import MethodsSection
from fuzzysel.reports.views import tables
from tests.reports.report_text import get_methods_text
from tests.reports.synthetic import make_results, make_selection_results


def build_methods(results):
    return MethodsSection(RunResults(results))


def test_registry_citations_and_deviations_are_consistent():
    for entries in REGISTRY.values():
        assert {entry.citation_key for entry in entries.values()} <= {*CITATIONS, ""}
    assert set(DEVIATIONS) <= set(REGISTRY["selector"])


def test_each_selector_cites_its_own_source():
    methods = build_methods(make_results(["mrmr", "relieff", "l-frfs"], splits=1))
    expected_text = "mrmr (Peng et al., 2005), relieff (Kononenko, 1994) and l-frfs (Jensen and Shen, 2009)"
    assert expected_text in methods.paragraphs[0]
    bibtex = render_bibtex(methods.sources).decode()
    keys = re.findall(r"@\w+\{(\w+),", bibtex)
    assert keys == ["holm1979", "jensen2009", "kononenko1994", "nadeau2003", "nogueira2018", "peng2005"]
    assert "author = {Peng, H. and Long, F. and Ding, C.}" in bibtex
    assert b"U+" not in render_bibtex(CITATIONS)


@pytest.mark.parametrize(("reading", "is_deviation"), [("radius", True), ("printed", False)])
def test_fnce_deviation_is_stated_only_for_repaired_reading(reading, is_deviation):
    text = get_methods_text(make_results([f"fnce[reading={reading}]"], splits=1))
    assert ("fuzzysel's repair" in text) == is_deviation


@pytest.mark.parametrize(("neighbours", "is_cited"), [(1, False), (3, True)])
def test_ordered_weights_are_cited_only_when_used(neighbours, is_cited):
    methods = build_methods(make_results([f"frfs[neighbours={neighbours}]"], splits=1))
    assert ("cornelis2010" in methods.sources) == is_cited


def test_methods_state_parameters_and_leaks():
    results = make_results(["fnce[alpha=0.1]", "fnce[alpha=0.2]", "random"], splits=1, as_published=True)
    components, procedure, _, as_published = build_methods(results).paragraphs
    assert "fnce (Xu et al., 2019; alpha = 0.1/0.2) and random" in components
    assert "training rows only" in procedure
    assert "features were selected on all rows" in as_published


def test_methods_state_groups_and_each_size_once():
    results = make_results(["jmi"], ["a", "b", "c"], splits=1)
    results.record["datasets"]["b"]["groups"] = 32
    results.summary.loc[results.summary["dataset"] == "c", "size"] = 4
    text = get_methods_text(results)
    assert "In b, the rows of each subject or group were kept together" in text
    assert "The subset size was 16 (a and b); 4 (c)." in text


def test_methods_state_tuning_and_only_displayed_tests():
    options = {"classifiers": "naive-bayes", "features": 2, "repeats": 1, "folds": 3, "sizes": [], "jobs": 1}
    tuned_selector = {"name": "mifs", "label": "mine", "tune": {"beta": [0.5, 1]}}
    results = fuzzysel.compare("iris", [tuned_selector, "mim"], tuning={"folds": 2}, **options)
    expected_text = (
        "Tuning of mine was over beta in {0.5, 1}. Each choice was made by 2-fold validation inside"
    )
    assert expected_text in get_methods_text(results)
    timing_note = tables.build_subsets_table(RunResults(results), "iris").notes[-1]
    assert "It includes the tuning of mine." in timing_note

    mcnemar_phrase = results.record["tests"]["mcnemar"]["phrase"]
    assert "mcnemar" in set(results.tests["test"])
    assert mcnemar_phrase not in get_methods_text(results)
    results.config["views"] = [{"name": "v", "table": "tests", "rows": "test"}]
    assert mcnemar_phrase in get_methods_text(results)


def test_selection_methods_state_model_test_and_forced_features():
    results = make_selection_results()
    results.config["select"] = {"keep": ["age"]}
    assert "the features are associated with the class" in get_methods_text(results)
    results.record["select"]["beyond_keep"] = True
    text = get_methods_text(results)
    assert "forced to include age" in text
    assert "the other features add information" in text
    assert "p = 0.005" in text
    assert "The classifier was logistic" in text
