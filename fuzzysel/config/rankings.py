"""Resolving the paths and labels of `rankings` selectors, which read rankings computed by another program."""

from dataclasses import replace
from pathlib import Path

from fuzzysel.config.experiment import Experiment
from fuzzysel.config.views import View
from fuzzysel.core.config_paths import RANKINGS_PATH_KEYS, make_absolute
from fuzzysel.core.errors import InputError, wrap_user_errors
from fuzzysel.core.spec import ComponentSpec
from fuzzysel.selectors.rankings import Rankings

LEAKAGE_LABEL_SUFFIX = " (may have seen test rows)"


def resolve_external_rankings(experiment: Experiment, directory: Path) -> Experiment:
    """Make the paths of each `rankings` selector absolute, and mark those whose rankings may leak test rows.

    A selector whose file has one ranking for all splits gets `LEAKAGE_LABEL_SUFFIX` in its label, so that every
    table, figure and CSV file shows it. The baseline, the overrides and the views may use the label without it.

    Parameters
    ----------
    experiment : Experiment
    directory : Path
        The directory from which relative paths start.

    Returns
    -------
    experiment : Experiment
    """
    selectors = []
    new_labels = {}
    for spec in experiment.selectors:
        resolved_spec = (
            _resolve_rankings_spec(spec, directory, experiment) if spec.name == "rankings" else spec
        )
        selectors.append(resolved_spec)
        if resolved_spec.display_label != spec.display_label:
            new_labels[spec.display_label] = resolved_spec.display_label
    for spec in experiment.selectors:
        if spec.display_label in new_labels.values():
            raise InputError(f"{spec.display_label!r} is listed twice; drop one, or give it a label")

    overrides = [override.model_copy(deep=True) for override in experiment.overrides]
    for override in overrides:
        override.where.selector[:] = [new_labels.get(label, label) for label in override.where.selector]
    changes = {
        "selectors": selectors,
        "baseline": new_labels.get(experiment.baseline or "", experiment.baseline),
        "overrides": overrides,
        "views": [_rename_selectors(view, new_labels) for view in experiment.views],
    }
    return experiment.model_copy(update=changes)


def _resolve_rankings_spec(spec: ComponentSpec, directory: Path, experiment: Experiment) -> ComponentSpec:
    """Validate a `rankings` selector, and return its `spec` with absolute paths and its final label."""
    paths = {
        key: make_absolute(str(spec.params[key]), directory)
        for key in RANKINGS_PATH_KEYS
        if spec.params.get(key) is not None
    }
    params_in_label = {key: value for key, value in spec.params.items() if key != "splits"}
    label = replace(spec, params=params_in_label).display_label
    spec = spec.with_params(paths | {"label": label.removesuffix(LEAKAGE_LABEL_SUFFIX)})
    rankings = spec.build_component(Rankings).component

    overridden_keys: set[str] = set()
    for override in experiment.overrides:
        if spec.name in override.where.selector or label in override.where.selector:
            overridden_keys.update(override.set)
    with wrap_user_errors(f"selector {spec.display_label}"):
        if spec.tune or overridden_keys & {*RANKINGS_PATH_KEYS, "selector"}:
            raise InputError("its settings cannot be tuned or overridden; one file can hold every dataset")
        if "dataset" not in rankings.ranking_table and len(experiment.datasets) > 1:
            raise InputError("with several datasets, its file needs the column dataset")
        suffix = LEAKAGE_LABEL_SUFFIX if rankings.provenance == "all-rows" else ""
    return spec.with_params({"label": spec.display_label + suffix})


def _rename_selectors(view: View, new_labels: dict[str, str]) -> View:
    """Return a copy of `view` that refers to selectors by their `new_labels`."""
    view = view.model_copy(deep=True)
    for values_by_column in (view.where, view.exclude, view.order):
        for column in ("selector", "other"):
            labels = values_by_column.get(column)
            if isinstance(labels, list):
                labels[:] = [new_labels.get(str(label), label) for label in labels]
    for old_label in new_labels.keys() & view.labels:
        new_label = new_labels[old_label]
        suffix = LEAKAGE_LABEL_SUFFIX if new_label.endswith(LEAKAGE_LABEL_SUFFIX) else ""
        view.labels[new_label] = view.labels.pop(old_label).removesuffix(LEAKAGE_LABEL_SUFFIX) + suffix
    return view
