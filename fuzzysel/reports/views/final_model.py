"""Tables for `select`: the classes, each feature's effect in the final model, and the excluded features."""

import math
from collections import defaultdict

import pandas as pd

from fuzzysel.reports.run_results import RunResults, iter_rows
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.selection_answer import format_target_name
from fuzzysel.reports.text.wording import format_list, format_significant

# An excluded feature counts as related to the target up to this q-value, unless the run has its own `fdr`.
_MAX_RELATED_Q_VALUE = 0.1
_MAX_LISTED_FEATURES = 30  # for each reason of exclusion
_DIRECTION_NOTES = {
    "mixed": "mixed: the {response} rises in some rows and falls in others.",
    "unclear": "unclear: the change could be due to chance.",
}


def build_effects_table(run: RunResults, brief: bool = False) -> Table:
    """Build a table of each feature's direction, and its change in a class's probability or in a continuous target.

    If `brief` is true, as for the terminal, a categorical feature has only its best-supported category:
    that with the largest change times the square root of its row count. A numeric feature keeps both of its steps.
    """
    effects = run.results.effects
    if brief:
        # All categories of a feature have the same `from_value`, so they form one group.
        weights = effects["rows"].fillna(1) ** 0.5  # earlier releases stored no row counts
        magnitudes = (effects["change"].abs() * weights).fillna(-1)
        groups = magnitudes.groupby([effects["feature"], effects["from_value"]], sort=False)
        effects = effects.loc[groups.idxmax()]
    if run.task == "regression":
        table = _build_target_effects_table(effects, format_target_name(run))
        unit = f"the unit of {format_target_name(run)}"
        response = "prediction"
    else:
        table = _build_probability_effects_table(effects, run.record["select"]["positive"])
        unit = "percentage points"
        response = "probability"

    change_note = (
        f"The change is in {unit}, with the other features held constant."
        " It describes the final model, and need not be causal."
    )
    if len(effects) < len(run.results.effects):
        change_note += " effects.csv has more categories."
    directions = set(effects["direction"])
    direction_notes = [
        note.format(response=response)
        for direction, note in _DIRECTION_NOTES.items()
        if direction in directions
    ]
    return table.drop_empty_columns().with_notes(change_note, *direction_notes)


def _build_target_effects_table(effects: pd.DataFrame, target_name: str) -> Table:
    rows = [
        [
            Cell(row.feature),
            Cell(f"{row.from_value} to {row.to_value}"),
            Cell(row.direction),
            _make_change_cell(row.change),
            _make_change_cell(row.change_per_unit),
        ]
        for row in iter_rows(effects)
    ]
    column_names = ("feature", "values compared", "direction", "change", "per unit")
    title = f"Effect of each feature on the prediction of {target_name}"
    return Table("effects", title, [(name,) for name in column_names], rows)


def _make_change_cell(change: float) -> Cell:
    if math.isnan(change):
        return Cell()
    sign = "+" if change > 0 else ""
    return Cell(sign + format_significant(change), change)


def _build_probability_effects_table(effects: pd.DataFrame, positive_class: str | None) -> Table:
    rows = [
        [
            Cell(row.feature),
            Cell(f"{row.from_value} to {row.to_value}"),
            Cell("" if positive_class else row.class_name),
            Cell(row.direction),
            Cell("" if math.isnan(row.change) else f"{100 * row.change:+z.1f}", 100 * row.change),
            Cell(_format_odds_ratio(row.odds_ratio), row.odds_ratio),
        ]
        for row in iter_rows(effects)
    ]
    column_names = ("feature", "values compared", "class", "direction", "change", "odds ratio")
    title = f"Effect of each feature on the probability of {positive_class or 'a class'}"
    return Table("effects", title, [(name,) for name in column_names], rows)


def _format_odds_ratio(odds_ratio: float) -> str:
    """Format `odds_ratio` to three significant digits, but as an integer from 100 up to a million."""
    if math.isnan(odds_ratio):
        return ""
    return f"{odds_ratio:,.0f}" if 100 <= odds_ratio < 1e6 else f"{odds_ratio:#.3g}"


def build_class_counts_table(run: RunResults) -> Table:
    """Build a table of the number and the percentage of rows in each class."""
    [dataset_record] = run.record["datasets"].values()
    n_rows = dataset_record["rows"]
    positive_class = run.record["select"]["positive"]
    rows = [
        [
            Cell(f"{name} (positive)" if name == positive_class else name),
            Cell(f"{count:,}", count),
            Cell(f"{count / n_rows:.1%}", 100 * count / n_rows),
        ]
        for name, count in dataset_record["classes"].items()
    ]
    return Table("classes", "Rows in each class", [("class",), ("rows",), ("share",)], rows)


def build_excluded_features_table(run: RunResults) -> Table:
    """Build a table of the unselected features, grouped by the first reason that applies to each."""
    select_record = run.record["select"]
    if select_record["signal"]:
        default_reason = "Ranked below the selected features"
    elif select_record.get("beyond_keep"):
        default_reason = "No signal was found beyond the forced features"
    else:
        default_reason = "No signal was found"

    selected_features = set(run.results.selected["feature"])
    features_by_reason = defaultdict(list)
    for feature, reason in _find_exclusion_reasons(run, default_reason).items():
        if feature not in selected_features:
            features_by_reason[reason].append(feature)
    counts = {reason: len(features) for reason, features in features_by_reason.items()}
    [dataset_record] = run.record["datasets"].values()
    n_unranked = dataset_record["features"] - len(selected_features) - sum(counts.values())
    if n_unranked > 0:  # a ranking may stop early
        counts[default_reason] = counts.get(default_reason, 0) + n_unranked

    rows = []
    for reason, count in counts.items():
        items = features_by_reason[reason][:_MAX_LISTED_FEATURES]
        if 0 < len(items) < count:
            items.append(f"{count - len(items):,} more")
        feature_list = format_list(items, max_items=2 * _MAX_LISTED_FEATURES)
        rows.append([Cell(f"{count:,}", count), Cell(reason), Cell(feature_list)])
    table = Table("left-out", "The features that were left out", [("features",), ("why",), ("which",)], rows)
    return table.drop_empty_columns()


def _find_exclusion_reasons(run: RunResults, default_reason: str) -> dict[str, str]:
    """Map each feature that the result tables name to the first reason for excluding it that applies."""
    select_record = run.record["select"]
    reasons: dict[str, str] = {}
    for row in iter_rows(run.results.selected):
        # Earlier releases stored the correlated features only as this joined cell.
        cell_features = filter(None, row.stand_ins.split("; "))
        for feature in select_record.get("stand_ins", {}).get(row.feature, cell_features):
            reasons.setdefault(feature, f"Highly correlated with {row.feature}")

    relevance = run.results.tables.get("relevance")
    if select_record["signal"] and relevance is not None:
        if select_record.get("beyond_keep"):
            related_reason = "Adds to the forced features"
            unrelated_reason = "Not shown to add to the forced features"
        else:
            related_reason = f"Related to {run.target_noun}"
            unrelated_reason = f"No clear evidence of a relation to {run.target_noun}"
        max_q_value = select_record.get("fdr", _MAX_RELATED_Q_VALUE)
        related_reason += f" (q ≤ {max_q_value:g}), but ranked below the selected features"
        unrelated_reason += f" (q > {max_q_value:g})"
        for row in iter_rows(relevance.dropna(subset="q_value").sort_values("q_value", kind="stable")):
            reasons.setdefault(
                row.feature, related_reason if row.q_value <= max_q_value else unrelated_reason
            )

    rankings = run.results.rankings
    for feature in rankings["feature"][rankings["selector"] == select_record["selector"]]:
        reasons.setdefault(feature, default_reason)
    return reasons
