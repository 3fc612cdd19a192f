"""Calibration of `predict`'s probabilities on new rows, when about 5% of the rows are positive."""

import numpy as np
import pandas as pd
from scipy.special import expit

import fuzzysel
from benchmarks.common import ResultTable


def make_imbalanced_data(seed: int, n_samples: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Generate a frame with ten features, three of them informative, and each row's true positive probability."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, 10))
    true_probability = expit(-3.9 + X[:, :3] @ [1.0, 0.8, -0.8])
    return pd.DataFrame(X).add_prefix("x").assign(
        label=(rng.random(n_samples) < true_probability).astype(int)
    ), true_probability


def main() -> None:
    train, _ = make_imbalanced_data(0, 3000)
    test, true_probability = make_imbalanced_data(1, 20_000)
    print(
        f"positive: {train['label'].mean():.3f} of the training rows, {test['label'].mean():.3f} of the new"
    )
    headings = "Mean positive_score", "Mean probability", "On new rows", "Mean error there"
    table = ResultTable("probabilities", "Classifier", *headings)
    for classifier in ("logistic", "knn", "svm", "boosting"):
        results = fuzzysel.select(train, selector="mim", features=3, classifier=classifier, sizes=[], jobs=1)
        probability = fuzzysel.predict(results, test)["probability"]
        held_out = results.predictions
        columns = (
            held_out["positive_score"],
            held_out["probability"],
            probability,
            abs(probability - true_probability),
        )
        table.add_row(classifier, *(f"{column.mean():.3f}" for column in columns))
    table.write()


if __name__ == "__main__":
    main()
