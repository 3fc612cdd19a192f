"""The catalog of named datasets, which is defined in catalog.toml."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

BUNDLED_DIRECTORY = Path(__file__).with_name("bundled")


@dataclass(frozen=True)
class CatalogDataset:
    """An entry of the catalog.

    Attributes
    ----------
    name, title, credit, licence : str
        The catalog name, the full title, the creators and the terms of use.
    rows, features : int
        The shape of `X`, including `leaks`.
    checksum : str
        The `compute_table_checksum` of the copy from which the project's results were computed.
    classes : mapping of str to int
        The number of rows in each class. It is empty if the target is continuous.
    columns : sequence of str
        The feature names, unless the features are only numbered.
    prefix : str
        The text before each feature's number, if `columns` is empty.
    source_prefix : str or None
        If it is not None, the features keep the names that the source gives them, without this prefix.
    nominal : sequence of str
        The numeric columns that hold unordered codes. Text columns are always categorical.
    leaks : mapping of str to str
        The columns that are not known before the class is, each with a noun phrase for what it holds. They are
        excluded unless `allow` names them.
    train_rows : int or None
        The number of leading rows that form the donors' training set.
    train_classes : mapping of str to int, or None
        The class sizes in those rows.
    distinct : sequence of pairs of int
        Pairs of features, numbered from 1, that must differ. A known defect in downloads makes them equal.
    positive : bool
        Whether all values must be above zero, which distinguishes the raw data from processed copies.
    uci : int or None
        The UCI identifier, if the dataset is downloaded from UCI.
    github, sha256 : str
        Otherwise, its file as owner/repository/commit/path, and that file's digest.
    sklearn : str
        Otherwise, the function of `sklearn.datasets` that loads it without a download.
    labels : mapping of str to str
        The names of the classes that the downloaded file numbers.
    archive, member : str
        The zip file at UCI and the file inside it, if ucimlrepo cannot import the dataset.
    target : str
        The target column of the downloaded file. A continuous target keeps this name.
    ids : sequence of str
        The columns of the downloaded file that are not features.
    subject : str
        A regular expression that extracts the subject from the first of `ids`.

    Examples
    --------
    >>> entry = CATALOG["iris"]
    >>> entry.rows, entry.features, entry.is_bundled
    (150, 4, True)
    """

    name: str
    title: str
    credit: str
    rows: int
    features: int
    checksum: str
    classes: Mapping[str, int] = field(default_factory=dict)
    licence: str = "CC BY 4.0"
    columns: Sequence[str] = ()
    prefix: str = ""
    source_prefix: str | None = None
    nominal: Sequence[str] = ()
    leaks: Mapping[str, str] = field(default_factory=dict)
    train_rows: int | None = None
    train_classes: Mapping[str, int] | None = None
    distinct: Sequence[Sequence[int]] = ()
    positive: bool = False
    uci: int | None = None
    github: str = ""
    sha256: str = ""
    sklearn: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    archive: str = ""
    member: str = ""
    target: str = "last"
    ids: Sequence[str] = ()
    subject: str = ""

    @property
    def task(self) -> Literal["classification", "regression"]:
        """Whether the target holds classes or a quantity."""
        return "classification" if self.classes else "regression"

    @property
    def target_name(self) -> str:
        """The name of the target column in the catalog's CSV format."""
        return "class" if self.classes else self.target

    @property
    def is_bundled(self) -> bool:
        """Whether the package includes the dataset's file."""
        return (BUNDLED_DIRECTORY / f"{self.name}.csv").is_file()

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature, unless `source_prefix` says that the source names them."""
        if self.columns:
            return list(self.columns)
        return [f"{self.prefix}{number}" for number in range(1, self.features + 1)]


_ENTRIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CATALOG: Mapping[str, CatalogDataset] = {
    name: CatalogDataset(name, **fields) for name, fields in _ENTRIES.items()
}


def is_uci_name(name: object) -> bool:
    """Return whether `name` has the form `uci:ID`, for a UCI dataset that need not be in the catalog."""
    return isinstance(name, str) and re.fullmatch("uci:[0-9]+", name) is not None
