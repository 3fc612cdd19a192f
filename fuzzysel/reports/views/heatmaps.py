"""Shaded tables of selection frequencies, and of the agreement between selectors."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from fuzzysel.core.arrays import FloatArray
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.notes import INFORMATIVE_MARK, INFORMATIVE_NOTE, build_omitted_selector_notes

# The maximum numbers of columns and rows in a heat map.
MAX_SELECTORS = 30
MAX_FEATURES = 30


def build_heatmap_tables(run: RunResults, dataset: str) -> list[Table]:
    """Build the frequency table of `dataset`, and its agreement table if it has several selectors."""
    top_selectors = run.select_top_selectors(dataset, MAX_SELECTORS)
    selectors = [selector for selector in top_selectors if not run.is_all_features_reference(selector)]
    selections = run.results.selections
    selections = selections[(selections["dataset"] == dataset) & selections["selector"].isin(selectors)]
    if selections.empty:
        return []
    notes = build_omitted_selector_notes(run, dataset, MAX_SELECTORS)
    frequency_notes = notes
    if informative_features := run.get_informative_features(dataset):
        features = selections["feature"]
        marked_features = features.mask(features.isin(informative_features), features + INFORMATIVE_MARK)
        selections = selections.assign(feature=marked_features)
        frequency_notes = [INFORMATIVE_NOTE, *notes]
    tables = [
        build_frequency_table(selections, f"How often each feature of {dataset} is kept", frequency_notes)
    ]
    if selections["selector"].nunique() > 1:
        tables.append(build_agreement_table(selections, f"Agreement between selectors on {dataset}", notes))
    return tables


def build_overlap_table(run: RunResults, dataset: str = "") -> Table:
    """Build a table of the average overlap between rankings of all rows, on `dataset` or else over all datasets."""
    datasets = [dataset] if dataset else run.datasets
    candidates = set(run.select_top_selectors(datasets[0], MAX_SELECTORS)) - set(run.references)
    rankings = run.results.rankings
    rankings = rankings[
        rankings["dataset"].isin(datasets) & rankings["selector"].isin(candidates) & rankings["kept"].eq(True)
    ]
    selectors = rankings["selector"].unique().tolist()
    if len(selectors) < 2:
        return Table("", "", [], [])
    dataset_overlaps = np.array(
        [_compute_average_overlaps(group, selectors) for _, group in rankings.groupby("dataset")]
    )
    mean_overlaps = np.ma.masked_invalid(dataset_overlaps).mean(axis=0).filled(np.nan)
    scope = f"on {dataset}" if dataset else "over the datasets"
    return Table(
        "overlap",
        f"How alike the rankings are {scope}",
        _make_headings("selector", selectors),
        [_make_shaded_row(selector, row) for selector, row in zip(selectors, mean_overlaps, strict=True)],
        notes=[
            "Average overlap, in percent: the share of their first k features that two rankings of all rows have "
            "in common, averaged over k up to the shorter subset. 100 is the same order.",
            *build_omitted_selector_notes(run, datasets[0], MAX_SELECTORS),
        ],
    )


def _compute_average_overlaps(rankings: pd.DataFrame, selectors: list[str]) -> FloatArray:
    """Compute the average overlap of each pair of `selectors` from one dataset's `rankings`, or NaN if one has none."""
    feature_codes, features = rankings["feature"].factorize()
    selector_codes = pd.Index(selectors).get_indexer(pd.Index(rankings["selector"]))
    positions = np.zeros((len(selectors), len(features)), int)  # from 1, or 0 if not selected
    positions[selector_codes, feature_codes] = rankings["position"]
    lengths = positions.max(axis=1)
    harmonic_numbers = np.concatenate([[0], np.cumsum(1 / np.arange(1, lengths.max() + 1))])
    overlaps = []
    for selector_positions, length in zip(positions, lengths, strict=True):
        # A common feature adds 1 / k for each k from the later of its two positions to the shorter length.
        min_lengths = np.minimum(length, lengths)[:, None]
        later_positions = np.maximum(selector_positions, positions)
        is_common = (selector_positions > 0) & (positions > 0) & (later_positions <= min_lengths)
        harmonic_sums = harmonic_numbers[min_lengths] - harmonic_numbers[later_positions - 1]
        divisors = np.where(min_lengths > 0, min_lengths, np.nan)
        overlaps.append((is_common * harmonic_sums / divisors).sum(axis=1))
    return np.array(overlaps)


def build_frequency_table(selections: pd.DataFrame, title: str, notes: list[str]) -> Table:
    """Build a table of the percentage of splits in which each selector selected each feature.

    `selections` holds one dataset's rows of the selections table. Only the `MAX_FEATURES` most frequent
    features are listed.
    """
    selector_codes, selectors = selections["selector"].factorize()
    feature_codes, features = selections["feature"].factorize()
    counts = sparse.coo_array((np.ones(len(selections)), (feature_codes, selector_codes))).toarray()
    frequencies = counts / selections["split"].nunique()
    top_indices = np.argsort(-counts.sum(axis=1), kind="stable")[:MAX_FEATURES]
    notes = ["Percent of the splits.", *notes]
    if len(features) > len(top_indices):
        notes.append(
            f"These are the {len(top_indices)} kept most often, of {len(features)} that were ever kept."
        )
    rows = [_make_shaded_row(features[index], frequencies[index]) for index in top_indices]
    return Table("frequency", title, _make_headings("feature", selectors), rows, notes=notes, is_file=False)


def build_agreement_table(selections: pd.DataFrame, title: str, notes: list[str]) -> Table:
    """Build a table of each pair of selectors' Jaccard index, with intersections and unions summed over splits.

    `selections` holds one dataset's rows of the selections table.
    """
    selector_codes, selectors = selections["selector"].factorize()
    feature_codes, features = selections["feature"].factorize()
    split_feature_codes, _ = pd.factorize(selections["split"].to_numpy() * len(features) + feature_codes)
    indicators = sparse.csr_array((np.ones(len(selections)), (selector_codes, split_feature_codes)))
    intersections = (indicators @ indicators.T).toarray()
    n_selected = intersections.diagonal()
    unions = np.add.outer(n_selected, n_selected) - intersections
    jaccard = intersections / unions
    rows = [_make_shaded_row(selector, row) for selector, row in zip(selectors, jaccard, strict=True)]
    notes = ["Of the features that either selector keeps in a split, the percent that both keep.", *notes]
    return Table("agreement", title, _make_headings("selector", selectors), rows, notes=notes, is_file=False)


def _make_headings(stub_heading: str, selectors: Iterable[str]) -> list[tuple[str, ...]]:
    return [(name,) for name in (stub_heading, *selectors)]


def _make_shaded_row(label: str, fractions: FloatArray) -> list[Cell]:
    return [Cell(label), *map(_make_shaded_cell, fractions.tolist())]


def _make_shaded_cell(fraction: float) -> Cell:
    if math.isnan(fraction):
        return Cell()
    return Cell(f"{100 * fraction:.0f}", 100 * fraction, shade=fraction)
