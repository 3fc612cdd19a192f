"""The criteria for the size in `select`: the smallest subset within `--tolerance`, or all features at `--fdr`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import isfinite

import numpy as np
import pandas as pd

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking, find_first_within_tolerance
from fuzzysel.core.spec import ComponentSpec, ResolvedComponent, compute_digest
from fuzzysel.core.tables import apply_schema
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.inference.relevance import compute_relevance
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.models.base import Model
from fuzzysel.selection.directions import (
    describe_categorical_direction,
    describe_categorical_trend,
    describe_missingness_direction,
    describe_missingness_trend,
    describe_numeric_direction,
    describe_numeric_trend,
)
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.relevant import Relevant

_PERCENTAGE_POINT = 0.01
_REPORTED_TOLERANCES = (0, 0.5, 1, 2, 5)  # in percentage points
_MAX_DESCRIBED_Q_VALUE = 0.5  # a feature with a higher q-value has no direction or partner in relevance.csv


def resolve_size_criterion(arguments: dict[str, object]) -> dict[str, object]:
    """Return the `arguments` of `select`, with `fdr` or `tolerance` converted to selector or tuning parameters."""
    arguments = dict(arguments)
    fdr = arguments.pop("fdr", None)
    tolerance = arguments.pop("tolerance", None)
    if fdr is None and tolerance is None:
        return arguments
    default_selector = "auto" if fdr is None else "relevant"
    spec = ComponentSpec.from_value(arguments.get("selector", default_selector))
    has_fixed_size = arguments.get("features", "auto") != "auto"
    if has_fixed_size or (fdr is not None and tolerance is not None):
        raise InputError(
            "--features, --tolerance and --fdr each determine the size, so give only one of them"
        )
    if fdr is not None:
        return arguments | _resolve_fdr(spec, fdr)
    tuning = arguments.get("tuning", {})
    if not isinstance(tuning, Mapping):
        raise InputError(f"`tuning` must be a mapping, such as {{'folds': 3}}, not {tuning!r}")
    if "tolerance" in tuning:
        raise InputError("`tolerance` is given both as a keyword and in `tuning`; give only one of them")
    return arguments | _resolve_tolerance(spec, tolerance, tuning)


def _resolve_fdr(spec: ComponentSpec, fdr: object) -> dict[str, object]:
    if spec.build_component(Selector).component.get_fdr() is None:
        raise InputError(
            f"--fdr selects with `relevant`, so it cannot go with --selector {spec.display_label}"
        )
    return {"selector": spec.with_params({"fdr": fdr, "label": spec.display_label})}


def _resolve_tolerance(
    spec: ComponentSpec, points: object, tuning: Mapping[str, object]
) -> dict[str, object]:
    if not (isinstance(points, int | float) and isfinite(points) and points >= 0):
        raise InputError(f"--tolerance must be a number of points, 0 or more, not {points!r}")
    tolerance = points * _PERCENTAGE_POINT
    selector = spec.build_component(Selector).component
    if selector.n_features_to_select is not None:
        raise InputError(
            "--tolerance and n_features_to_select each determine the size, so give only one of them"
        )
    if selector.accepts_tolerance:
        return {"selector": spec.with_params({"tolerance": tolerance, "label": spec.display_label})}
    if selector.selects_size or selector.reference_kind == "everything":
        raise InputError(
            f"{spec.display_label} has its own rule for the size, which --tolerance cannot change"
        )
    return {"tuning": {**tuning, "tolerance": tolerance}}


def propagate_model(selector_run: SelectorRun, model: ResolvedComponent[Model]) -> SelectorRun:
    """Make a selector such as `auto` score subsets with `model`, unless it was given another."""
    selector = selector_run.component.with_default_model(model.component)
    if selector is selector_run.component:
        return selector_run
    return replace(selector_run, component=selector, key=compute_digest(selector_run.key, model.key))


def get_target_fdr(selector_run: SelectorRun) -> float | None:
    """Return the false discovery rate that determines the size of `selector_run`, or None if none does."""
    return selector_run.component.get_fdr() if selector_run.n_requested is None else None


def compute_sizes_by_tolerance(ranking: Ranking, sign: int) -> dict[str, int]:
    """Compute the size that each reported tolerance would select. `sign` is -1 if lower scores are better."""
    if not ranking.cv_curve:
        return {}
    sizes, scores = zip(*ranking.cv_curve, strict=True)
    signed_scores = sign * np.array(scores)
    return {
        f"{points:g}": sizes[find_first_within_tolerance(signed_scores, points * _PERCENTAGE_POINT)]
        for points in _REPORTED_TOLERANCES
    }


def build_relevance_table(plan: DatasetPlan, selector_run: SelectorRun, imputed: LabeledData) -> pd.DataFrame:
    """Build relevance.csv: each feature's q-value, from the `imputed` rows as `selector_run` transforms them.

    The forced features come first, and then the others in decreasing order of z-score.
    """
    transform = selector_run.preprocessing.selectors.disable_target_encoding()
    data = Relevant().sort_training_rows(imputed, RankContext(preprocessing=selector_run.preprocessing))
    relevance = compute_relevance(transform.fit_transform(data), selector_run.forced_features)
    feature_names = plan.data.feature_names
    shifts = relevance.class_shifts
    if plan.data.classes:
        shifts = shifts[:, np.argsort(data.class_target.classes)]  # in the class order of `imputed`
        describe_direction = _make_class_describer(plan, imputed, shifts)
    else:
        describe_direction = partial(_describe_trend, plan, shifts)

    rows = []
    is_tested = ~np.isnan(relevance.q_values)
    for index in np.lexsort([-relevance.z_scores, is_tested]):
        row = {"feature": feature_names[index], "q_value": relevance.q_values[index]}
        if relevance.q_values[index] <= _MAX_DESCRIBED_Q_VALUE:
            partner_index = relevance.interaction_partners[index]
            row["direction"] = describe_direction(index)
            row["partner"] = feature_names[partner_index] if partner_index >= 0 else ""
        rows.append(row)
    return apply_schema("relevance", pd.DataFrame(rows))


def _make_class_describer(
    plan: DatasetPlan, imputed: LabeledData, shifts: FloatArray
) -> Callable[[int], str]:
    """Make the function that describes how the feature at an index differs between the classes of `imputed`."""
    classes = [plan.data.classes[class_index] for class_index in imputed.class_target.classes]
    train = plan.labeled_data.take_training_rows()
    positive = train.class_target.positive
    is_training_row = ~np.isin(plan.labeled_data.y, plan.labeled_data.class_target.rare_classes)

    def describe_direction(index: int) -> str:
        if train.levels[index]:
            column = plan.data.dataset.X.iloc[:, index][is_training_row]
            return describe_categorical_direction(column, train.y, classes, positive)
        if _has_informative_missing_values(plan, index):
            return describe_missingness_direction(train.columns[index], train.y, classes, positive)
        return describe_numeric_direction(shifts[index], classes, positive)

    return describe_direction


def _describe_trend(plan: DatasetPlan, shifts: FloatArray, index: int) -> str:
    """Describe how a continuous target changes with the feature at `index`."""
    data = plan.labeled_data
    if data.levels[index]:
        return describe_categorical_trend(plan.data.dataset.X.iloc[:, index], data.y)
    if _has_informative_missing_values(plan, index):
        return describe_missingness_trend(data.columns[index], data.y)
    return describe_numeric_trend(shifts[index, 0])


def _has_informative_missing_values(plan: DatasetPlan, index: int) -> bool:
    return plan.data.dataset.X.columns[index] in plan.data.robust_columns.get("fillers", [])
