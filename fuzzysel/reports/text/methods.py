"""The methods section of a report, which states what was run, and its bibliography."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from fuzzysel.core.citations import CITATIONS, DEVIATIONS, SECONDARY_SOURCE_COMPONENTS, Citation
from fuzzysel.core.config_paths import shorten_code_paths
from fuzzysel.core.notation import format_param_value
from fuzzysel.core.registry import REGISTRY
from fuzzysel.core.subset_size import AUTO, CURVE, OWN
from fuzzysel.core.targets import N_QUANTILE_BINS
from fuzzysel.reports.run_results import RunResults, iter_rows
from fuzzysel.reports.text.notes import (
    COPIED_ROW_CODES,
    build_external_ranking_notes,
    build_random_draw_notes,
    find_dataset_notes,
    format_leakage_note,
)
from fuzzysel.reports.text.selection_methods import describe_selection_methods
from fuzzysel.reports.text.wording import (
    capitalize_first_letter,
    format_full_list,
    format_list,
    format_quantity,
    format_sentence,
)
from fuzzysel.reports.views.source import query_view_rows

_CROSS_DATASET_TEST_PHRASES = {
    "friedman": "Friedman's test",
    "iman-davenport": "Iman and Davenport's F",
    "nemenyi": "Nemenyi's critical difference",
    "bonferroni-dunn": "the Bonferroni–Dunn test against a control",
    "holm": "Holm's test against a control",
    "wilcoxon": "Wilcoxon's signed-rank test",
}
_OPENING_TESTS = ("friedman", "wilcoxon")  # the tests over datasets that the opening paragraphs report
_STABILITY_CITATION_KEYS = {"kuncheva": "kuncheva2007", "nogueira": "nogueira2018"}
_ADAPTIVE_SIZE_PHRASES = {OWN: "each selector's own", AUTO: "chosen inside the training rows"}
_KNN_TIE_PHRASES = {"fractional": "shared the remaining weight equally", "all": "each had a whole vote"}
_DEFAULT_KNN_TIES = "fractional"  # which is also the only rule of the regressor
_GRID_LABEL_SUFFIX = re.compile(r"(?<=.)\[\w+=.*\]$")
_SENTENCE_BOUNDARY = re.compile(r"(?<=\.) (?=[A-Z])")
_MAX_SELECTORS_PER_SIZE = 12  # in the list of exceptions to the usual subset size


class MethodsSection:
    """The methods section of a report.

    Parameters
    ----------
    run : RunResults
        The run to describe.

    Attributes
    ----------
    paragraphs : list of str
        The data and components, the procedure, the tests, and then any as-published run.
    sources : dict of str to Citation
        The works that `paragraphs` cite, by sorted citation key.
    """

    def __init__(self, run: RunResults) -> None:
        self._run = run
        self._config = run.results.config
        self._citation_keys: set[str] = set()
        procedure = list(_describe_procedure(run))
        selection = describe_selection_methods(run) if "select" in run.record else []
        paragraphs = [
            [_describe_datasets(run), *self._describe_components()],
            [*procedure, *self._describe_tuning(), *selection],
            [*self._describe_tests(), *self._describe_robustness(), self._describe_software()],
        ]
        if run.as_published:
            changes = [step for step in _describe_procedure(run.as_published) if step not in procedure]
            paragraphs.append(["The experiment was then repeated under the paper's protocol.", *changes])
        self.paragraphs = [" ".join(sentences) for sentences in paragraphs if sentences]
        self.sources: dict[str, Citation] = {key: CITATIONS[key] for key in sorted(self._citation_keys)}

    def _add_citation(self, key: str) -> str:
        """Add the citation `key` to the bibliography, and return its in-text form."""
        self._citation_keys.add(key)
        return CITATIONS[key].short_reference

    def _describe_software(self) -> str:
        software = f"fuzzysel {self._run.record['versions'].get('fuzzysel', '')}".strip()
        seed = self._config.get("seed")
        seed_clause = "" if seed is None else f", with seed {seed}"
        return f"The software was {software}{seed_clause}."

    def _describe_components(self) -> Iterator[str]:
        for kind in ("selector", "classifier"):
            yield from self._describe_component_kind(kind)
            yield from self._describe_deviations(kind)
        yield from _describe_knn_ties(self._run)
        if binned_labels := self._run.record.get("binned"):
            yield (
                f"For {format_full_list(binned_labels)}, the discrete target of the definition was replaced by up to"
                f" {N_QUANTILE_BINS} quantile bins of the training rows' target, which is not the published method."
            )
        metric_names = {
            score.metric_format.display_name: self._run.record["metrics"][score.metric]["name"]
            for score in self._run.scores
        }
        if metric_names:
            metrics = [
                self._format_component("metric", name, label, {}) for label, name in metric_names.items()
            ]
            yield f"Subsets were scored by {format_full_list(metrics)}."
        if self._config.get("overrides"):
            yield "Some settings were overridden for single datasets or selectors, as config.yaml lists."

    def _describe_component_kind(self, kind: str) -> Iterator[str]:
        kind_name = self._run.format_column_name(kind)
        grids = defaultdict(list)  # the labels of a parameter grid differ only in their brackets
        for label, params in self._run.component_params[kind].items():
            if kind == "selector" and _is_unscored_reference(self._run, label):
                continue
            base_label = _GRID_LABEL_SUFFIX.sub("", label)
            grids[base_label, params["name"]].append(label)
        components = []
        for (base_label, name), labels in grids.items():
            param_values = self._run.collect_param_values(kind, labels)[name]
            components.append(self._format_component(kind_name, name, base_label, param_values))
        if components:
            subject = f"The {kind_name}s were" if len(components) > 1 else f"The {kind_name} was"
            yield f"{subject} {format_full_list(components)}."

    def _format_component(
        self, kind: str, name: str, label: str, param_values: Mapping[str, list[str]]
    ) -> str:
        """Format a component, as in ``mifs (Battiti, 1994; beta = 0.5/1)``.

        If `label` is the user's own, the parentheses start with the registered `name`.
        """
        details = []
        if kind != "metric" and name != label:
            details.append(name)
        entry = REGISTRY[kind].get(name)
        if entry and entry.citation_key:
            reference = self._add_citation(entry.citation_key)
            details.append(f"as used by {reference}" if name in SECONDARY_SOURCE_COMPONENTS else reference)
        model_kind = self._run.model_kind
        if self._config.get("select") and name == "auto" and param_values.get(model_kind) == ["none"]:
            # `select` passes its own classifier or regressor to `auto`.
            models = list(self._run.component_params["classifier"])
            param_values = {**param_values, model_kind: models[:1]}
        params = [f"{param} = {'/'.join(values)}" for param, values in param_values.items() if any(values)]
        details.append(", ".join(params))
        details_text = "; ".join(filter(None, details))
        return f"{label} ({details_text})" if details_text else label

    def _describe_deviations(self, kind: str) -> Iterator[str]:
        """Describe where components of `kind`, with the parameters that they ran with, deviate from their sources."""
        names_by_deviation = defaultdict(list)
        for name, param_values in self._run.collect_param_values(kind).items():
            if name not in DEVIATIONS:
                continue
            deviation, (parameter, faithful_value), citation_key = DEVIATIONS[name]
            if param_values.get(parameter) == [faithful_value]:
                continue
            if citation_key:
                deviation += f" ({self._add_citation(citation_key)})"
            names_by_deviation[deviation].append(name)
        for deviation, names in names_by_deviation.items():
            yield f"For {format_full_list(names)}, {deviation}."

    def _describe_tuning(self) -> Iterator[str]:
        """Describe each `tune:` grid, and the inner folds on which parameters and sizes were chosen."""
        labels_by_grid = defaultdict(list)
        for spec in (*self._config.get("selectors", []), *self._config.get(f"{self._run.model_kind}s", [])):
            grids = shorten_code_paths(spec.get("tune", []))
            if grid_text := ", or over ".join(map(_format_grid, grids)):
                labels_by_grid[grid_text].append(spec["label"])
        for grid_text, labels in labels_by_grid.items():
            yield f"Tuning of {format_full_list(labels)} was over {grid_text}."

        scores = self._run.scores
        tunes_size = any(score.size == AUTO for score in scores) and not self._config.get("select")
        if self._run.tunes_on_test_set or not (labels_by_grid or tunes_size):
            return
        tuning = self._config["tuning"]
        sentence = f"Each choice was made by {tuning['folds']}-fold validation inside the training rows"
        if scores:
            sentence += f", on {scores[0].metric_format.format_name_with_classifier(scores[0].classifier)}"
        if tuning["tolerance"]:
            sentence += f", with a tolerance of {tuning['tolerance']:g}"
        yield f"{sentence}."

    def _collect_view_keys(self, table: str, column: str) -> set[str]:
        """Collect the values of `column` that the user's views of `table` display."""
        keys: set[str] = set()
        for view in self._run.views:
            if view.table == table:
                keys.update(query_view_rows(view, self._run).get(column, []))
        return keys

    def _find_reported_tests(self) -> tuple[list[str], list[str]]:
        """Find the labels of the paired tests and of the tests over datasets that the report displays.

        tests.csv may contain more.
        """
        run = self._run
        reported_labels = {
            run.primary_test,
            *(_CROSS_DATASET_TEST_PHRASES if run.is_full_report else _OPENING_TESTS),
            *self._collect_view_keys("tests", "test"),
        }
        rows = run.results.tests.dropna(subset="p_value").drop_duplicates(["dataset", "test"])
        if not run.is_full_report:  # the opening omits a test that has too few datasets
            rows = rows[(rows["dataset"] != "") | (rows["note"] == "")]
        reported_rows = [row for row in iter_rows(rows) if row.test in reported_labels]
        paired_tests = list(dict.fromkeys(row.test for row in reported_rows if row.dataset))
        cross_dataset_tests = [row.test for row in reported_rows if not row.dataset]
        if run.is_full_report and run.results.ranks["critical_difference"].notna().any():
            cross_dataset_tests.append("nemenyi")
        return paired_tests, cross_dataset_tests

    def _describe_tests(self) -> Iterator[str]:
        run = self._run
        paired_tests, cross_dataset_tests = self._find_reported_tests()
        if paired_tests:
            pairs = f"the baseline, {run.baseline}, and each other selector" if run.baseline else "selectors"
            test_names = format_full_list(map(self._format_paired_test, paired_tests))
            yield f"On each dataset, differences between {pairs} were tested by {test_names}."

        phrases = [
            phrase for name, phrase in _CROSS_DATASET_TEST_PHRASES.items() if name in cross_dataset_tests
        ]
        if phrases:
            reference = self._add_citation("demsar2006")
            yield f"Selectors were compared over the datasets by {format_full_list(phrases)} ({reference})."
            if run.references and not run.single_family:
                yield f"The ranks leave out {format_list(run.references)}."

        if not paired_tests and not cross_dataset_tests:
            return
        if families := _describe_hypothesis_families(run):
            yield (
                f"The level was {run.significance_level}, and the p-values of pairs were adjusted by Holm's method "
                f"({self._add_citation('holm1979')}) {families}."
            )
        else:
            yield f"The level was {run.significance_level}."

    def _format_paired_test(self, label: str) -> str:
        specs = self._config.get("tests", [])
        name = next((spec["name"] for spec in specs if spec["label"] == label), label)
        test_record = self._run.record["tests"][label]
        entry = REGISTRY["test"].get(name)
        if not entry or not entry.citation_key:
            return test_record["phrase"].rstrip(",")
        variant = ", but with no credit for repeats of the same rows" if test_record["calibrated"] else ""
        return f"{test_record['phrase']} ({self._add_citation(entry.citation_key)}{variant})"

    def _describe_robustness(self) -> Iterator[str]:
        """Describe the stability measures that the report displays, and the noise levels."""
        run = self._run
        measures = self._collect_view_keys("stability", "measure")
        if run.is_full_report and "select" not in run.record:
            for dataset in run.datasets:
                measures.update(run.get_stability_rows(dataset)["measure"])
        if measures:
            index_names = [
                f"{measure.title()}'s index ({self._add_citation(_STABILITY_CITATION_KEYS[measure])})"
                for measure in sorted(measures)
            ]
            yield f"Stability was measured by {format_full_list(index_names)}."
        for kind, levels in run.results.noise.groupby("noise", sort=False)["level"]:
            nonzero_levels = format_full_list(f"{level:g}" for level in levels.unique() if level)
            yield f"Robustness was measured with {kind} noise of {nonzero_levels} in the training rows."


def _format_grid(grid: Mapping[str, list[object]]) -> str:
    """Format a parameter `grid`, as in ``alpha in {0.1, 0.2} and beta in {0, 1}``."""
    clauses = []
    for parameter, values in grid.items():
        values_text = ", ".join(map(_format_grid_value, values))
        clauses.append(f"{parameter} in {{{values_text}}}")
    return " and ".join(clauses)


def _format_grid_value(value: object) -> str:
    """Format a `value` of a grid: a component with settings in bracket notation, and anything else as text."""
    return format_param_value(value) if isinstance(value, dict) else str(value)


def _describe_hypothesis_families(run: RunResults) -> str:
    """Describe which p-values were adjusted together. Return "" if none needed adjustment."""
    selectors = run.component_params["selector"]
    if len(selectors) <= 2:  # at most one pair
        return ""
    if run.single_family:
        return "over all the pairs with the baseline" if run.baseline else "over all the pairs"
    size = run.scores[0].size if run.scores else OWN
    families = [
        f"each selector against {label}" for label in run.references if run.is_comparable(size, label)
    ]
    n_candidates = sum(label not in run.references for label in selectors)
    if n_candidates > 1 and run.baseline not in run.references:
        families.append(
            f"{run.baseline} against the other selectors" if run.baseline else "all the pairs of selectors"
        )
    return f"within each family of comparisons: {'; '.join(families)}" if families else ""


def _is_unscored_reference(run: RunResults, selector: str) -> bool:
    """Return whether `selector` is the reference that `select` adds, in a run that scored nothing."""
    select_record = run.record.get("select")
    is_added = select_record is not None and selector != select_record["selector"]
    return is_added and not run.scores and run.is_all_features_reference(selector)


def _describe_knn_ties(run: RunResults) -> Iterator[str]:
    """Describe the rule for equally distant neighbours of each `knn` model, including one that `auto` chose."""
    labels_by_rule = defaultdict(list)
    for label, params in run.component_params["classifier"].items():
        if params["name"] == "knn":
            labels_by_rule[params.get("ties", _DEFAULT_KNN_TIES)].append(label)
    final_model = run.record["select"].get("model", "") if "select" in run.record else ""
    if not labels_by_rule and final_model.partition("[")[0] == "knn":
        labels_by_rule["all" if "ties=all" in final_model else _DEFAULT_KNN_TIES].append("knn")
    for rule, labels in labels_by_rule.items():
        if rule in _KNN_TIE_PHRASES:  # a tuned rule is listed with its grid
            yield f"In {format_full_list(labels)}, neighbours tied at the k-th distance {_KNN_TIE_PHRASES[rule]}."


def _describe_subsampling(run: RunResults) -> Iterator[str]:
    """Describe the components that used only some of the training rows of a large dataset."""
    for dataset, dataset_record in run.record["datasets"].items():
        max_rows_by_label: dict[str, int | None] = dict.fromkeys(dataset_record.get("sampled", []))
        for note in find_dataset_notes(run, dataset, "training_rows_subsampled"):
            max_rows_by_label |= dict.fromkeys(note.params["components"], note.params["max_rows"])
        for label, params in run.component_params["selector"].items():
            max_rows = params.get("max_rows", "")
            if max_rows.isdigit() and int(max_rows) < dataset_record["rows"]:
                max_rows_by_label.setdefault(label, int(max_rows))

        labels_by_limit = defaultdict(list)
        for label, limit in max_rows_by_label.items():
            labels_by_limit[limit].append(label)
        for limit, labels in labels_by_limit.items():
            rows = f"at most about {limit:,} training rows" if limit else "the training rows"
            yield f"On {dataset}, {format_full_list(labels)} used a random subsample of {rows}."


def _describe_datasets(run: RunResults) -> str:
    descriptions = []
    for dataset, dataset_record in run.record["datasets"].items():
        rows = format_quantity(dataset_record["rows"], "row")
        if dataset_record["groups"]:
            rows += f" in {format_quantity(dataset_record['groups'], 'group')}"
        features = format_quantity(dataset_record["features"], "feature")
        if dataset_record.get("probes"):
            features += f" of which {dataset_record['probes']} are shuffled probes"
        target = (
            "a continuous target"
            if "target" in dataset_record
            else f"{len(dataset_record['classes'])} classes"
        )
        descriptions.append(f"{dataset} ({rows}, {features}, {target})")
    return f"The data were {format_full_list(descriptions)}."


def _describe_procedure(run: RunResults) -> Iterator[str]:
    """Describe the preprocessing, the resampling, the subset sizes and any leakage."""
    yield from _describe_preprocessing(run)
    yield from _describe_subsampling(run)
    if run.scores:
        yield from _describe_resampling(run)
    yield from _describe_row_dependence(run)
    if not run.scores:
        return
    if "select" not in run.record:  # which describes its size together with its list
        yield from _describe_subset_sizes(run)
    yield from build_random_draw_notes(run, run.references)
    external_ranking_notes = build_external_ranking_notes(run)
    if any(dataset_record["leaks"] for dataset_record in run.record["datasets"].values()):
        yield format_leakage_note(run)
    else:
        step = "step that fuzzysel ran" if external_ranking_notes else "step"
        yield f"All selectors had the same splits, in which every {step} was fitted on training rows only."
    yield from external_ranking_notes


def _describe_preprocessing(run: RunResults) -> Iterator[str]:
    """Describe each step once: first those of only some datasets, then those of all."""
    dataset_records = run.record["datasets"]
    datasets_by_step = defaultdict(list)
    for dataset, dataset_record in dataset_records.items():
        for sentence in _SENTENCE_BOUNDARY.split(dataset_record["preparation"]):
            if step := sentence.rstrip(". "):
                datasets_by_step[step].append(dataset)
    common_steps = []
    for step, datasets in datasets_by_step.items():
        if len(datasets) == len(dataset_records):
            common_steps.append(step)
        else:
            yield format_sentence(f"In {format_full_list(datasets)}: {step}")
    yield from map(format_sentence, common_steps)


def _describe_resampling(run: RunResults) -> Iterator[str]:
    dataset_records = run.record["datasets"]
    protocols = {dataset: record["protocol"] for dataset, record in dataset_records.items()}
    yield f"The protocol was {_merge_dataset_phrases(protocols)}."
    if run.task == "regression" and any("stratified" in protocol for protocol in protocols.values()):
        yield f"The strata were up to {N_QUANTILE_BINS} quantile bins of the target."


def _describe_row_dependence(run: RunResults) -> Iterator[str]:
    """Describe the groups and the time order that every split respected, including those inside a selector."""
    dataset_records = run.record["datasets"]
    entries = {entry.get("name"): entry for entry in run.results.config.get("datasets", [])}
    leakage_config = run.results.config.get("as_published") or {}
    ignores_groups = run.allows_leakage and leakage_config.get("groups") == "ignore"
    datasets_by_sentence = defaultdict(list)
    for dataset, dataset_record in dataset_records.items():
        entry = entries.get(dataset, {})
        if dataset_record["groups"] and not ignores_groups:
            has_copies = bool(find_dataset_notes(run, dataset, *COPIED_ROW_CODES))
            members = (
                "duplicate or nearly identical rows" if has_copies else "the rows of each subject or group"
            )
            if entry.get("group") or find_dataset_notes(run, dataset, "duplicate_rows_merge_groups"):
                column_clause = f" (column {entry['group']})" if entry.get("group") else ""
                members = f"the rows of each subject or group{column_clause}"
                if has_copies:
                    members += ", and duplicate rows,"
            datasets_by_sentence[f"{members} were kept together, on one side of every split"].append(dataset)
        if dataset_record.get("time_ordered") or entry.get("time"):
            column = entry.get("time")
            order = (
                f"ordered by the column {column}" if column not in (None, "row") else "taken in time order"
            )
            sentence = f"the rows were {order}, and no split trained on later rows than it tested"
            datasets_by_sentence[sentence].append(dataset)
    for sentence, datasets in datasets_by_sentence.items():
        scope = f"in {format_full_list(datasets)}, " if len(dataset_records) > 1 else ""
        yield f"{capitalize_first_letter(scope + sentence)}."


def _describe_subset_sizes(run: RunResults) -> Iterator[str]:
    size_phrases = {dataset: _format_dataset_sizes(run, dataset) for dataset in run.datasets}
    if sizes := _merge_dataset_phrases(size_phrases):
        yield f"The subset size was {sizes}."
    if any(score.size == CURVE for score in run.scores):
        yield "Where sizes are listed, each score is the mean over them."
    if any(score.size not in _ADAPTIVE_SIZE_PHRASES for score in run.scores):
        yield "A longer ranking or reduct was cut to the size, and a shorter one used as it was."


def _format_dataset_sizes(run: RunResults, dataset: str) -> str:
    """Format the commonest subset size on `dataset`, and then the selectors that had another."""
    size_phrases = _ADAPTIVE_SIZE_PHRASES | {CURVE: format_full_list(map(str, run.get_curve_sizes(dataset)))}
    if run.tunes_on_test_set:
        size_phrases[AUTO] = "chosen on the test rows"
    selectors_by_size: dict[str, dict[str, None]] = defaultdict(dict)  # each value is an ordered set
    for score in run.scores:
        if score.dataset == dataset and not run.is_all_features_reference(score.selector):
            size = size_phrases.get(score.size, str(score.size))
            selectors_by_size[size][score.selector] = None
    if not selectors_by_size:
        return ""
    usual_size, *other_sizes = sorted(selectors_by_size, key=lambda size: -len(selectors_by_size[size]))
    exceptions = ", ".join(
        f"{size} for {format_list(selectors_by_size[size], _MAX_SELECTORS_PER_SIZE)}" for size in other_sizes
    )
    return ", but ".join(filter(None, [usual_size, exceptions]))


def _merge_dataset_phrases(phrases_by_dataset: Mapping[str, str]) -> str:
    """Join the distinct phrases, each followed by its datasets unless all datasets have the same one."""
    datasets_by_phrase = defaultdict(list)
    for dataset, phrase in phrases_by_dataset.items():
        datasets_by_phrase[phrase].append(dataset)
    if len(datasets_by_phrase) == 1:
        return next(iter(datasets_by_phrase))
    return "; ".join(
        f"{phrase} ({format_full_list(datasets)})"
        for phrase, datasets in datasets_by_phrase.items()
        if phrase
    )
