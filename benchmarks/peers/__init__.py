"""Wrappers that run peer implementations on NumPy arrays. Times exclude starting R or Java and reading the input."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
lazy from fast_select import ReliefF
lazy from frlearn.feature_preprocessors import FRFS

SCRIPT_DIRECTORY = Path(__file__).parent
RSCRIPT = os.environ.get("RSCRIPT", SCRIPT_DIRECTORY.parent.parent / ".peers/r/bin/Rscript")
ABESS_PYTHON = os.environ.get("ABESS_PYTHON", SCRIPT_DIRECTORY.parent.parent / ".peers/abess/bin/python")
WEKA_JAR = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")


def _run_command(*command):
    """Run `command`, and parse each line of its output as an array of floats."""
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout
    return [np.array(line.split(), float) for line in output.splitlines()]


def _run_on_table(command, table, *arguments):
    """Run `command` on `table`, passed as a file of big-endian doubles in column-major order."""
    with TemporaryDirectory() as directory:
        path = Path(directory) / "table"
        np.asarray(table, ">f8").T.tofile(path)
        return _run_command(*command, path, *np.shape(table), *arguments)


def load_r_dataset(package, name, target):
    """Load X and y from the dataset `name` of the R package `package`."""
    *columns, labels = _run_command(RSCRIPT, SCRIPT_DIRECTORY / "dataset.R", package, name, target)
    return np.column_stack(columns), np.unique(labels, return_inverse=True)[1]


def load_leukaemia():
    """Load X and y of Bioconductor's ALL, or None if the system's R lacks it (Debian package r-bioc-all)."""
    try:
        *columns, labels = _run_command("Rscript", SCRIPT_DIRECTORY / "leukaemia.R")
    except OSError, subprocess.CalledProcessError:
        return None
    return np.column_stack(columns), labels.astype(int)


def save_r_tables(directory, tables):
    """Save `tables`, each named as PACKAGE/TABLE, as CSV files in `directory`."""
    _run_command(RSCRIPT, SCRIPT_DIRECTORY / "tables.R", directory, *tables)


def run_praznik(label, codes, y, n_selected):
    """Return the seconds taken, and the zero-based indices of the selected features in order."""
    method = label.partition("[")[0].upper()
    [seconds], selected = _run_on_table(
        [RSCRIPT, SCRIPT_DIRECTORY / "praznik.R"], np.column_stack([codes, y]), method, n_selected
    )
    return seconds, (selected - 1).astype(int).tolist()


def run_glmnet(X, y, l1_ratio, n_selected):
    """Return the CPU seconds, and the penalty at which each feature enters the path.

    The path covers at least `n_selected` features. The other features get 0.
    """
    [seconds], entry_penalties = _run_on_table(
        [RSCRIPT, SCRIPT_DIRECTORY / "glmnet.R"],
        np.column_stack([X, y]),
        l1_ratio,
        n_selected,
        "classification",
    )
    return seconds, entry_penalties


def time_gaussian_glmnet(X, y, l1_ratio, n_selected):
    """Return the CPU seconds of the default path for a continuous `y`, up to `n_selected` features."""
    [[seconds]] = _run_on_table(
        [RSCRIPT, SCRIPT_DIRECTORY / "glmnet.R"], np.column_stack([X, y]), l1_ratio, n_selected, "regression"
    )
    return seconds


def run_abess(X, y, n_selected):
    """Return the CPU seconds for one subset of size `n_selected`, and those for a subset of each size up to it."""
    [seconds] = _run_on_table(
        [ABESS_PYTHON, SCRIPT_DIRECTORY / "best_subset.py"], np.column_stack([X, y]), n_selected
    )
    return seconds


def run_stabm(selection_matrix):
    """Return Kuncheva's and Nogueira's stability of the subsets in the rows of the 0/1 `selection_matrix`."""
    return _run_on_table([RSCRIPT, SCRIPT_DIRECTORY / "stabm.R"], selection_matrix)[0]


def run_weka(method, X, y, n_train=None, task="classification"):
    """Return the seconds taken, and an evaluator's scores or subset.

    For J48, the values are the tree size followed by the prediction for every row.
    """
    command = ["java", "-Xmx8g", "-cp", WEKA_JAR, SCRIPT_DIRECTORY / "Weka.java"]
    [seconds], values = _run_on_table(command, np.column_stack([X, y]), method, n_train or len(y), task)
    return seconds, values


def make_fast_relieff(n_selected=1):
    return ReliefF(n_features_to_select=n_selected, n_neighbors=10, discrete_limit=0, backend="cpu", n_jobs=1)


def run_frlearn(X, y, n_selected, **params):
    """Return the indices that FRFS selects when its lower approximation is a plain minimum."""
    return np.flatnonzero(
        FRFS(n_selected, owa_weights=lambda n: np.eye(1, n)[0], **params)(X, y).selection
    ).tolist()


def run_frlearn_with_salem_relation(X, y, n_selected):
    """Run FRFS with the similarity relation exp(-|difference|) on min-max scaled features.

    FRFS hard-codes 1 - |difference| on standardised features, so its scaler is patched and a t-norm converts the
    relation. FRFS gives rows of the same class a relation of 0, which is also the relation between a feature's minimum
    and maximum, so the features are halved to distinguish the two cases.
    """
    halved = (X - X.min(0)) / np.ptp(X, axis=0) / 2

    def apply_t_norm(relations, axis):
        minimum = relations.min(axis)
        return np.where(minimum > 0, np.exp(2 * (minimum - 1)), 0)

    with patch("frlearn.neighbours.feature_preprocessors.Standardiser", lambda: lambda _: lambda _: halved):
        return run_frlearn(X, y, n_selected, t_norm=apply_t_norm)
