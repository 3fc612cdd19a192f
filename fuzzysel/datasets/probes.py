"""Probe features: permuted copies of real columns, with the same distribution and no relation to the target."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.core.memory import require_memory

_BYTES_PER_CELL = 24  # three float64 copies: the columns, their concatenation and its reordering


def add_probe_features(dataset: Dataset, probes_per_feature: float, seed: int) -> Dataset:
    """Insert probe features at random positions, so that breaking ties by position cannot avoid them.

    Parameters
    ----------
    dataset : Dataset
    probes_per_feature : float
        The number of probes for each real feature. The total is rounded, and is at least 1.
    seed : int

    Returns
    -------
    extended : Dataset
        The real features keep their order, and `probes` names the new ones. A feature that is constant within each
        group is permuted between whole groups.
    """
    X = dataset.X
    n_rows, n_features = X.shape
    n_probes = max(1, int(n_features * probes_per_feature + 0.5))
    require_memory(
        _BYTES_PER_CELL * n_rows * (n_features + n_probes), f"{n_probes:,} probes on {dataset.name}"
    )
    rng = np.random.default_rng([seed, n_rows, n_features])
    group_codes = np.arange(n_rows) if dataset.groups is None else pd.factorize(dataset.groups)[0]
    _, first_rows = np.unique(group_codes, return_index=True)

    probes = {}
    source_features = np.resize(rng.permutation(n_features), n_probes).tolist()
    for probe_index, feature in enumerate(source_features):
        values = X.iloc[:, feature].array
        is_constant_in_groups = len(first_rows) < n_rows and values.equals(
            values.take(first_rows[group_codes])
        )
        rows = rng.permutation(first_rows)[group_codes] if is_constant_in_groups else rng.permutation(n_rows)
        copy_number = probe_index // n_features + 1
        prefix = "probe" if copy_number == 1 else f"probe{copy_number}"
        probes[f"{prefix}:{X.columns[feature]}"] = values.take(rows)

    conflicts = X.columns.intersection(list(probes))
    if len(conflicts):
        raise InputError(f"{dataset.name} has a column {conflicts[0]!r}, which is a probe's name; rename it")
    extended = pd.concat([X, pd.DataFrame(probes, index=X.index)], axis=1)
    order = rng.permutation(n_features + n_probes)
    order[order < n_features] = np.arange(n_features)
    return replace(dataset, X=extended.iloc[:, order], probes=tuple(probes))
