"""Shen's similarity of a value to a class's ideal vector, and the entropies and means of that similarity.

The similarity of a scaled value z to an ideal value v is ``s = (1 - abs(z**p - v**p)) ** (1 / p)`` (eq. 4).
Throughout, `scaled` has shape (n_features, n_rows), and holds min-max scaled values or category codes.
"""

from math import log, pi, sin, sqrt
from typing import Literal, NamedTuple, get_args

import numpy as np

from fuzzysel.core.arrays import (
    FloatArray,
    IntArray,
    compile_kernel,
    compute_batch_size,
    gen_batches,
    map_column_batches,
    map_slices,
)

MeanKind = Literal["arithmetic", "geometric", "harmonic"]
EntropyName = Literal["de-luca", "parkash", "kosko"]
# Kernels take a name as its index in the literals above.
_ARITHMETIC, _GEOMETRIC, _HARMONIC = range(3)
_DE_LUCA, _PARKASH, _KOSKO = range(3)

MIN_SCALED_VALUE = (
    1e-4  # scaled values are clipped to this, since one zero makes a geometric or harmonic mean 0
)
_CACHED_VALUES = 1 << 15  # a temporary array of this size stays in the CPU cache
_MAX_MULTIPLIED_EXPONENT = 16  # up to this integer, repeated multiplication is faster than `pow`
_MIN_PRODUCT = 1e-250  # a running product is converted to a logarithm below this, before it can underflow


class IdealVectors(NamedTuple):
    """The prototype of each class.

    Attributes
    ----------
    means : ndarray of shape (n_features, n_classes)
        The ideal vectors of eqs. 1-3.
    category_proportions : ndarray of shape (n_categories, n_classes)
        A category's proportion within each class, which is its similarity to that class. Each nominal feature has
        one row for each of its categories, and one for an unseen category.
    category_offsets : ndarray of shape (n_features,)
        Each feature's first row in `category_proportions`, or -1 if it is numeric.
    """

    means: FloatArray
    category_proportions: FloatArray
    category_offsets: IntArray


def compute_ideal_vectors(scaled: FloatArray, levels: IntArray, y: IntArray, mean: MeanKind) -> IdealVectors:
    """Compute each class's `mean` of the numeric features, and its category proportions where `levels` is non-zero."""
    n_features = len(scaled)
    class_sizes = np.bincount(y)
    n_classes = len(class_sizes)

    proportions = [np.empty((0, n_classes))]
    category_offsets = np.full(n_features, -1)
    n_categories = 0
    for f in np.flatnonzero(levels):
        cells = scaled[f].astype(np.intp) * n_classes + y
        counts = np.bincount(cells, minlength=(levels[f] + 1) * n_classes).reshape(-1, n_classes)
        proportions.append(counts / class_sizes)
        category_offsets[f] = n_categories
        n_categories += len(counts)

    means = np.zeros((n_features, n_classes))
    mean_kind = get_args(MeanKind).index(mean)

    def average_batch(features: slice) -> None:
        _compute_class_means(scaled[features], y, class_sizes, mean_kind, means[features])

    map_slices(average_batch, n_features, len(y))
    return IdealVectors(means, np.concatenate(proportions), category_offsets)


def compute_similarity_entropies(
    scaled: FloatArray, ideals: IdealVectors, p: float, entropy: EntropyName
) -> FloatArray:
    """Compute each feature's fuzzy entropy of the similarities of all rows to all classes (eqs. 5-7).

    Returns
    -------
    entropies : ndarray of shape (n_features,)
    """
    n_features, n_rows = scaled.shape
    entropy_kind = get_args(EntropyName).index(entropy)

    def compute_batch(features: IntArray) -> FloatArray:
        return _compute_entropies(scaled, features, *ideals, float(p), entropy_kind)

    return map_column_batches(compute_batch, np.arange(n_features), compute_batch_size(n_rows))


def compute_mean_similarities(
    scaled: FloatArray, ideals: IdealVectors, order: IntArray, sizes: IntArray, p: float, mean: MeanKind
) -> FloatArray:
    """Average the similarities over the features ``order[:size]``, for each of the ascending `sizes` (eqs. 8-10).

    Returns
    -------
    means : ndarray of shape (n_sizes, n_rows, n_classes)
        The arithmetic mean of s, log s or -1/s, for an arithmetic, geometric or harmonic `mean`. It increases with
        that mean, and `convert_to_similarity` recovers it.
    """
    n_classes = ideals.means.shape[1]
    n_rows = scaled.shape[1]
    prefix_sums = np.empty((len(sizes), n_classes, n_rows))
    sums = np.zeros((n_classes, n_rows))
    for start, stop in gen_batches(sizes[-1], 1 + _CACHED_VALUES // max(sums.size, 1)):
        terms = np.empty((stop - start, n_classes, n_rows))
        _compute_batch_powers(scaled, order[start:stop], *ideals, float(p), terms)
        _convert_powers_to_terms(terms, p, mean)
        _accumulate_terms(terms, start, sizes, sums, prefix_sums)
    return (prefix_sums / sizes[:, None, None]).swapaxes(1, 2)


def _convert_powers_to_terms(powers: FloatArray, p: float, mean: MeanKind) -> None:
    """Replace ``s**p`` by s, log s or -1/s, in place. NumPy's SIMD functions are several times as fast as numba's."""
    with np.errstate(divide="ignore", over="ignore"):
        if mean == "geometric":
            np.log(powers, out=powers)
            powers /= p
            return
        powers **= 1 / p
        if mean == "harmonic":
            np.divide(-1, powers, out=powers)


def convert_to_similarity(means: FloatArray, mean: MeanKind) -> FloatArray:
    """Convert the result of `compute_mean_similarities` to similarities in [0, 1]."""
    if mean == "arithmetic":
        return means
    if mean == "geometric":
        return np.exp(means)
    return -1 / means


@compile_kernel
def _compute_class_means(
    scaled: FloatArray, y: IntArray, class_sizes: IntArray, mean_kind: int, means: FloatArray
) -> None:
    """Write each class's mean of ``scaled.clip(MIN_SCALED_VALUE, 1)`` into `means`, which must be all zeros.

    The geometric mean keeps a running product, so that one logarithm covers dozens of values.
    """
    products = np.empty(len(class_sizes))
    for f in range(len(scaled)):
        sums = means[f]
        products.fill(1.0)
        for i, c in enumerate(y):
            z = min(max(scaled[f, i], MIN_SCALED_VALUE), 1.0)
            if mean_kind != _GEOMETRIC:
                sums[c] += z if mean_kind == _ARITHMETIC else 1 / z
            elif products[c] > _MIN_PRODUCT:
                products[c] *= z
            else:
                sums[c] += log(products[c])
                products[c] = z
        for c, size in enumerate(class_sizes):
            average = (sums[c] + log(products[c])) / size
            if mean_kind == _ARITHMETIC:
                means[f, c] = average
            elif mean_kind == _GEOMETRIC:
                means[f, c] = np.exp(average)
            else:
                means[f, c] = 1 / average


@compile_kernel
def _compute_power(z: float, p: float) -> float:
    """Compute ``z**p``, with fast paths for the common exponents."""
    if p == 2:
        return z * z
    if p == 0.5:
        return sqrt(z)
    if p == 1:
        return z
    if p <= _MAX_MULTIPLIED_EXPONENT and p == int(p):
        return z ** int(p)
    return float(z**p)


@compile_kernel
def _compute_similarity_powers(
    column: FloatArray,
    class_means: FloatArray,
    category_proportions: FloatArray,
    category_offset: int,
    p: float,
    out: FloatArray,
) -> None:
    """Write one feature's ``s**p = 1 - abs(z**p - v**p)`` into `out`, of shape (n_classes, n_rows)."""
    if category_offset >= 0:
        for c in range(len(class_means)):
            for i, code in enumerate(column):
                out[c, i] = _compute_power(category_proportions[category_offset + int(code), c], p)
        return
    # out[0] temporarily stores z**p, so class 0 is written last.
    for i, value in enumerate(column):
        out[0, i] = _compute_power(min(max(value, MIN_SCALED_VALUE), 1.0), p)
    for c in range(len(class_means) - 1, -1, -1):
        ideal_power = _compute_power(class_means[c], p)
        value_powers = out[0]
        similarity_powers = out[c]
        for i in range(len(column)):
            similarity_powers[i] = 1 - abs(value_powers[i] - ideal_power)


@compile_kernel
def _compute_entropies(
    scaled: FloatArray,
    features: IntArray,
    means: FloatArray,
    category_proportions: FloatArray,
    category_offsets: IntArray,
    p: float,
    entropy_kind: int,
) -> FloatArray:
    """Compute each feature's entropy from its similarities ``s``, of shape (n_classes, n_rows).

    In NumPy::

        de_luca = (entr(s) + entr(1 - s)).sum()
        parkash = (np.sin(pi * s / 2) + np.sin(pi * (1 - s) / 2) - 1).sum()
        kosko = np.minimum(s, 1 - s).sum() / np.maximum(s, 1 - s).sum()
    """
    entropies = np.empty(len(features))
    powers = np.empty((means.shape[1], scaled.shape[1]))
    for index, f in enumerate(features):
        _compute_similarity_powers(scaled[f], means[f], category_proportions, category_offsets[f], p, powers)
        total = 0.0
        for power in powers.flat:
            s = _compute_power(power, 1 / p)
            if entropy_kind == _DE_LUCA:
                total -= s * log(s) + (1 - s) * log(1 - s) if 0 < s < 1 else 0.0
            elif entropy_kind == _PARKASH:
                total += sin(pi * s / 2) + sin(pi * (1 - s) / 2) - 1
            else:
                total += min(s, 1 - s)
        entropies[index] = total / (powers.size - total) if entropy_kind == _KOSKO else total
    return entropies


@compile_kernel
def _compute_batch_powers(
    scaled: FloatArray,
    features: IntArray,
    means: FloatArray,
    category_proportions: FloatArray,
    category_offsets: IntArray,
    p: float,
    out: FloatArray,
) -> None:
    """Write ``s**p`` of each of `features` into `out`, of shape (n_features, n_classes, n_rows)."""
    min_power = _compute_power(MIN_SCALED_VALUE, p)
    for index, f in enumerate(features):
        powers = out[index]
        _compute_similarity_powers(scaled[f], means[f], category_proportions, category_offsets[f], p, powers)
        if (
            category_offsets[f] >= 0
        ):  # a category that a class never had must not reduce that class's mean to 0
            for c in range(len(powers)):
                for i in range(powers.shape[1]):
                    powers[c, i] = max(powers[c, i], min_power)


@compile_kernel
def _accumulate_terms(
    terms: FloatArray, n_previous: int, sizes: IntArray, sums: FloatArray, prefix_sums: FloatArray
) -> None:
    """Add `terms` to `sums`, which cover `n_previous` features, and copy those to `prefix_sums` at each of `sizes`."""
    n_terms, n_classes, n_rows = terms.shape
    size_index = 0
    for index in range(n_terms):
        for c in range(n_classes):
            for i in range(n_rows):
                sums[c, i] += terms[index, c, i]
        size = n_previous + index + 1
        while size_index < len(sizes) and sizes[size_index] <= size:
            if sizes[size_index] == size:
                for c in range(n_classes):
                    for i in range(n_rows):
                        prefix_sums[size_index, c, i] = sums[c, i]
            size_index += 1
