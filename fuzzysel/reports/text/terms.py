"""Definitions of the report's terms, which the page shows beside each table and figure that uses them."""

import re
from collections.abc import Iterable

from fuzzysel.core.registry import REGISTRY
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.wording import format_sentence

_GENERAL_DEFINITIONS = {
    "selector": "A method that ranks the features, or picks a subset of them.",
    "split": "One division of the rows into those to learn from and those to test on.",
    "reduct": "A subset whose search stops by its own rule, and so has a length of its own.",
    "reference": "All the features, or a random subset: what any selector should be measured against.",
    "standard deviation": "How much values vary: for a score, from split to split. It is not the error of the mean.",
    "95% CI": "The 95% confidence interval.",
    "95% confidence interval": "Where the mean score on new data of this kind is likely to lie.",
    "corrected t-test": "A paired test over the splits that allows for their sharing rows.",
    "McNemar": "A test of two fitted models on the same rows. It raises too many false alarms about methods.",
    "Holm": "An adjustment that holds the chance of any false alarm among several tests to the stated level.",
    "Bonferroni–Dunn": "A test of mean ranks against one control, with p multiplied by the number of tests.",
    "mean rank": "A selector's place on each dataset, averaged. 1 is best.",
    "Friedman": "A test of whether the mean ranks differ at all.",
    "Iman and Davenport": "A less conservative form of Friedman's test.",
    "critical difference": "The least gap between two mean ranks that Nemenyi's test finds significant.",
    "Wilcoxon": "A test of two selectors that weighs each dataset by the rank of their difference on it.",
    "wins": "The datasets on which the selector has the better score.",
    "stability": "How far the same features are kept when the rows change: 1 always, about 0 by chance.",
    "Pareto front": "The selectors that cannot be bettered on one axis without a loss on the other.",
    "group": "Rows that belong together, such as one subject's, and stay on one side of a split.",
    "probe": "A real column with its rows shuffled, so that picking it is a known mistake.",
    "permutation test": "A comparison with the same data under shuffled classes.",
    "nested cross-validation": "The whole selection is repeated without the rows on which it is then tested.",
    "resample": "One training set of the cross-validation, on which the whole selection is repeated.",
    "near-copies": "Columns that were left out, and are highly correlated with the feature.",
    "leak-free": "No test row helped to fill, scale, rank or tune.",
    "paper's protocol": "Our run by the steps that we infer for the paper, in which test rows may leak.",
}


class Glossary:
    """Definitions of the general terms, and of a run's selectors, classifiers and metrics.

    Parameters
    ----------
    run : RunResults
        The run whose components are defined, by their summaries in the registry.
    """

    def __init__(self, run: RunResults) -> None:
        self._definitions = dict(_GENERAL_DEFINITIONS)
        if run.task == "regression":
            self._definitions["permutation test"] = "A comparison with the same data under a shuffled target."
        for kind, params_by_label in run.component_params.items():
            for label, params in params_by_label.items():
                self._define_component(run.format_column_name(kind), label, params["name"])
        for metric in run.record["metrics"].values():
            self._define_component("metric", metric["phrase"], metric["name"])
        # Longest first, so that a term takes precedence over any prefix of it.
        self._terms = sorted(self._definitions, key=len, reverse=True)
        alternatives = "|".join(f"({re.escape(term)})" for term in self._terms)
        self._pattern = re.compile(rf"(?<![\w-])(?:{alternatives})s?(?![\w])", re.IGNORECASE)

    def _define_component(self, kind: str, label: str, name: str) -> None:
        entry = REGISTRY[kind].get(name)
        if entry is None:
            return
        # The labels of a parameter grid share the text before the brackets, which is defined once.
        term = label.partition("[")[0] or label
        definition = format_sentence(entry.summary)
        existing = self._definitions.get(term, "")
        if definition not in existing:
            self._definitions[term] = f"{existing} As a {kind}: {definition}" if existing else definition

    def find_terms(self, texts: Iterable[str]) -> dict[str, str]:
        """Find the terms in `texts`, and map each to its definition in order of first appearance."""
        definitions = {}
        for match in self._pattern.finditer("\n".join(dict.fromkeys(texts))):
            group_number = match.lastindex or 1  # the pattern has one group for each term
            term = self._terms[group_number - 1]
            definitions[term] = self._definitions[term]
        return definitions
