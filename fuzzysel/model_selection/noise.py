"""Label noise and feature noise for training rows."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from fuzzysel.core.labeled_data import LabeledData

_NOISE_RANDOM_STATE = 1  # separates these draws from the others that `LabeledData.generator` seeds


class Noise(NamedTuple):
    """A kind and an amount of noise.

    Attributes
    ----------
    kind : {"feature", "label"}
        "label" assigns another class, or a random row's continuous target, to a fraction `level` of the rows.
        "feature" adds Gaussian noise of `level` standard deviations to each numeric feature, and redraws a
        fraction `level` of each categorical feature.
    level : float
    """

    kind: Literal["feature", "label"]
    level: float

    def __str__(self) -> str:
        return f"{self.kind}-noise={self.level:g}"

    def apply_to(self, data: LabeledData) -> LabeledData:
        """Return a noisy copy of `data`. All the levels of one `kind` use the same random draws."""
        rng = data.generator(_NOISE_RANDOM_STATE)
        if self.kind == "label":
            return self._add_label_noise(data, rng)
        return self._add_feature_noise(data, rng)

    def _add_label_noise(self, data: LabeledData, rng: np.random.Generator) -> LabeledData:
        is_relabeled = rng.permutation(data.n_rows) < round(self.level * data.n_rows)
        return replace(data, target=data.target.add_noise(is_relabeled, rng))

    def _add_feature_noise(self, data: LabeledData, rng: np.random.Generator) -> LabeledData:
        noise_scales = self.level * data.columns.std(axis=1)[:, None]
        columns = data.columns + noise_scales * rng.standard_normal(data.columns.shape)
        for feature in np.flatnonzero(data.levels):
            random_categories = rng.integers(data.levels[feature], size=data.n_rows)
            is_redrawn = rng.random(data.n_rows) < self.level
            columns[feature] = np.where(is_redrawn, random_categories, data.columns[feature])
        return data.with_values(columns)
