"""Small generated datasets, with the ties, duplicates and missing values of real ones."""

import numpy as np
import pandas as pd

CATEGORICAL_FEATURES = (1, 4)


def make_data_with_ties(seed, n=None, d=7, n_classes=None):
    """Make `n` rows of `d` integer columns, with ties and a duplicate column, and their labels.

    The columns in `CATEGORICAL_FEATURES` hold category codes, of which only the first depends on the class.
    """
    rng = np.random.default_rng(seed)
    n = n or int(rng.integers(12, 90))
    n_classes = n_classes or int(rng.integers(2, 5))
    y = rng.permutation(np.arange(n) % n_classes)
    noise = rng.normal(size=(n, d)) * rng.choice([1, 3, 300], d)
    class_shifts = y[:, None] * rng.choice([0, 1, 5], d)
    X = np.rint(noise + class_shifts)
    for feature in CATEGORICAL_FEATURES:
        follows_class = (rng.random(n) < 0.7) & (feature == CATEGORICAL_FEATURES[0])
        X[:, feature] = (np.where(follows_class, y, 0) + rng.integers(0, 3, n)) % 5
    X[:2] = np.arange(2)[:, None]  # so that no column is constant
    X[:, -1] = X[:, 0]
    return X, y


def make_mixed_frame(seed=0, n_samples=90):
    """Make a frame of numeric, text, categorical and Boolean columns with missing values, and text labels."""
    X, y = make_data_with_ties(seed, n_samples, n_classes=3)
    frame = pd.DataFrame(X, columns=["a", "colour", "c", "d", "kind", "f", "copy"])
    frame["colour"] = np.array(["red", "green", "blue", "None", "écru"])[X[:, 1].astype(int)]
    frame["kind"] = frame["kind"].astype("category")
    frame["flag"] = frame["c"] > 0
    frame.loc[::7, "colour"] = None
    frame.loc[::9, "d"] = np.nan
    return frame, np.array(["low", "mid", "top"])[y]


def make_shifted_classes(seed, n_samples=200, d=20, n_informative=3, shift=1.0):
    """Make two classes in `d` normal columns, whose means differ by `shift` in the first `n_informative`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, d))
    y = rng.permutation(np.arange(n_samples) % 2)
    X[:, :n_informative] += shift * y[:, None]
    return X, y


def as_frame(X, y, **columns):
    """Convert `X` to a frame with the columns x0, x1, ..., then any further `columns`, and `y` as `label`."""
    feature_names = [f"x{index}" for index in range(X.shape[1])]
    return pd.DataFrame(X, columns=feature_names).assign(**columns, label=y)
