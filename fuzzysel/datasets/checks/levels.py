"""Factorizing a column into its distinct values (levels), and merging the spellings of one value."""

import math
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from fuzzysel.core.notes import Note
from fuzzysel.core.targets import ZERO_PADDING
from fuzzysel.datasets.table import FloatArray, IntArray, RawTable, normalize_text

# Maps a cell's normalized text and its number (NaN for text) to a key. Cells with equal keys are one level.
ValueKeyFunction = Callable[[str, float], Hashable]

# From this magnitude, distinct integers can round to the same float64.
_FLOAT_INTEGER_LIMIT = 2**53
# Text with three consecutive letters, or "no", is a word. Anything shorter is a code.
_WORD_PATTERN = re.compile(r"[^\W\d_]{3}|^no$", re.IGNORECASE)


def make_exact_key(text: str, number: float) -> Hashable:
    """Return a key under which every spelling is a distinct value."""
    return text


def make_label_key(text: str, number: float) -> Hashable:
    """Return a key that merges `Yes`, `yes` and `yes.`, and `1.0` and `1`. Digits beyond float64 stay distinct."""
    if abs(number) < _FLOAT_INTEGER_LIMIT:
        return number
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return " ".join(words).removesuffix(".")


def make_category_key(text: str, number: float) -> Hashable:
    """Return `make_label_key`, except that short codes such as the genotypes `AA` and `Aa` are case-sensitive."""
    is_short_code = math.isnan(number) and not _WORD_PATTERN.search(text)
    return text if is_short_code else make_label_key(text, number)


@dataclass(frozen=True)
class FactorizedColumn:
    """A column as indices into its levels.

    Attributes
    ----------
    codes : ndarray of shape (n_rows,)
        Each row's level, or -1 for a missing value.
    texts : list of str
        Each level's most frequent spelling, normalized.
    numbers : ndarray of shape (n_levels,)
        Each level as a number, or NaN for text.
    merged_spellings : list of list of str
        The raw spellings of each level that has several.
    """

    codes: IntArray
    texts: list[str]
    numbers: FloatArray
    merged_spellings: list[list[str]]

    @classmethod
    def from_table(
        cls, table: RawTable, column_index: int, key: ValueKeyFunction, cells: pa.Array | None = None
    ) -> Self:
        """Factorize a column of `table` by `key`. `cells` is its raw text, if the caller has already read it."""
        if cells is None:
            [cells] = table.get_text_columns([column_index])
        encoded = cells.dictionary_encode()
        raw_texts = encoded.dictionary.to_pylist()
        spelling_codes = encoded.indices.to_numpy()
        texts = [normalize_text(text) for text in raw_texts]
        counts = np.bincount(spelling_codes).tolist()

        example_rows = np.empty(len(raw_texts), dtype=np.intp)  # one row for each spelling
        example_rows[spelling_codes] = np.arange(len(spelling_codes))
        numbers = table.values[column_index, example_rows]
        non_missing = np.flatnonzero(table.is_text[column_index, example_rows] | ~np.isnan(numbers))
        spellings_by_key: dict[Hashable, list[int]] = {}
        for spelling, number in zip(non_missing.tolist(), numbers[non_missing].tolist(), strict=True):
            spellings_by_key.setdefault(key(texts[spelling], number), []).append(spelling)

        spelling_levels = np.full(len(raw_texts), -1)
        canonical_spellings = []
        merged_spellings = []
        for level, spellings in enumerate(spellings_by_key.values()):
            for spelling in spellings:
                spelling_levels[spelling] = level
            if len(spellings) == 1:
                canonical_spellings.append(spellings[0])
            else:
                canonical_spellings.append(min(spellings, key=lambda index: (-counts[index], texts[index])))
                merged_spellings.append(sorted(raw_texts[spelling] for spelling in spellings))
        return cls(
            codes=spelling_levels[spelling_codes],
            texts=[texts[spelling] for spelling in canonical_spellings],
            numbers=numbers[canonical_spellings],
            merged_spellings=merged_spellings,
        )

    @property
    def is_numeric(self) -> bool:
        """Whether every level is a distinct number, small enough for float64 to hold an integer exactly."""
        is_representable = bool((np.abs(self.numbers) < _FLOAT_INTEGER_LIMIT).all())
        return is_representable and len(np.unique(self.numbers)) == len(self.texts)

    @property
    def is_integer_valued(self) -> bool:
        """Whether no level is a number with a fractional part."""
        return not (self.numbers != np.floor(self.numbers))[~np.isnan(self.numbers)].any()

    def to_index(self) -> pd.Index:
        """Return the levels: as integers or floats if all are numbers, and otherwise as text."""
        if not self.is_numeric:
            return pd.Index(self.texts, dtype="str")
        return pd.Index(self.numbers.astype(np.int64) if self.is_integer_valued else self.numbers)

    def to_series(self, name: str) -> pd.Series:
        """Return each row's value. The column must have no missing values."""
        return pd.Series(self.to_index().take(self.codes), name=name)

    def to_labels(self, name: str) -> pd.Series:
        """Return `to_series`, except that zero-padded codes such as `01` stay text."""
        if any(ZERO_PADDING.match(text) for text in self.texts):
            return pd.Series(self.texts, dtype="str", name=name).take(self.codes).reset_index(drop=True)
        return self.to_series(name)

    def to_categorical(self) -> pd.Categorical:
        """Return each row's value, with sorted categories."""
        levels = self.to_index()
        order = levels.argsort()
        codes = np.append(np.argsort(order), -1)[self.codes]
        return pd.Categorical.from_codes(codes, levels.take(order), validate=False)

    def find_indices_in(self, reference_values: Sequence[object], key: ValueKeyFunction) -> IntArray:
        """Return each level's index in `reference_values`, matched by text or else by `key`, or -1."""
        reference_texts = [str(value) for value in reference_values]
        reference_numbers = pd.to_numeric(pd.Series(reference_texts), errors="coerce").astype(float)
        index_by_text = {}
        index_by_key = {}
        for index, (text, number) in enumerate(zip(reference_texts, reference_numbers, strict=True)):
            index_by_text[text] = index
            index_by_key[key(text, number)] = index
        indices = [
            index_by_text.get(text, index_by_key.get(key(text, number), -1))
            for text, number in zip(self.texts, self.numbers.tolist(), strict=True)
        ]
        return np.array(indices, dtype=np.intp)

    def build_merged_spelling_notes(self, name: str, kind: str) -> list[Note]:
        """Return a note on the merged spellings of column `name`, if any. `kind` is "class" or "category"."""
        if not self.merged_spellings:
            return []
        return [Note("spellings_merged", column=name, kind=kind, spellings=self.merged_spellings)]
