"""Load the papers' datasets as their protocols do, independently of fuzzysel."""

import numpy as np
import pandas as pd


def read_paper_dataset(directory, name, drop_missing=False, drop=()):
    """Return the features as a DataFrame, and the labels as an array."""
    table = pd.read_csv(next(directory.glob(f"{name}.csv*"))).drop(columns=["group", *drop], errors="ignore")
    table = table.dropna() if drop_missing else table
    return table.drop(columns="class"), table["class"].to_numpy()


def parse_integers(text):
    return [int(word) for word in text.replace(",", " ").split()]


def select_one_based_indices(selector, X, y):
    """Fit `selector`, and return the selected features' one-based indices, as in the papers."""
    selector.fit(X, y)
    return (np.asarray(selector.order_[: selector.n_features_]) + 1).tolist()
