"""Downloading a catalog dataset, and converting it to the catalog's CSV format."""

import csv
import hashlib
import io
import re
import socket
import zipfile
from collections.abc import Callable
from math import isnan
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
lazy from sklearn import datasets as sklearn_datasets
lazy from ucimlrepo import fetch_ucirepo

from fuzzysel.datasets import transfer
from fuzzysel.datasets.catalog import CatalogDataset
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.delimited import read_delimited
from fuzzysel.datasets.readers.files import read_file
from fuzzysel.datasets.readers.frames import read_frame
from fuzzysel.datasets.table import RawTable
from fuzzysel.datasets.verify import describe_catalog_mismatch

UCI_BASE_URL = "https://archive.ics.uci.edu/static/public"
GITHUB_BASE_URL = "https://raw.githubusercontent.com"

_READ_OPTIONS = ReadOptions(decimal="point")


def download_dataset(entry: CatalogDataset) -> bytes:
    """Download the dataset of `entry`, validate it, and return it as CSV in the catalog's format."""

    def download_with(fetch_table: Callable[[CatalogDataset], RawTable]) -> bytes:
        data = _convert_to_catalog_csv(entry, fetch_table(entry))
        table = read_delimited(data, "the download", _READ_OPTIONS, header=True)
        if cause := describe_catalog_mismatch(entry, table):
            raise ValueError(cause)
        return data

    hint = format_offline_hint(entry)
    if entry.github:
        fetch_table = _fetch_github_file
    elif entry.archive:
        fetch_table = _fetch_uci_archive
    else:
        fetch_table = _fetch_uci_csv
        try:
            return download_with(_fetch_with_ucimlrepo)
        except Exception as error:
            # ucimlrepo raises exceptions of any type, and needs certificates that Python on macOS often lacks,
            # so fall back to the CSV file on the same server. It replaces an HTTPError with its own exception,
            # which leaves the Retry-After header in `__context__`.
            transfer.wait_before_retry(error.__context__ or error, 0, entry.name, hint)
    return transfer.call_with_retries(lambda: download_with(fetch_table), entry.name, hint)


def export_sklearn_dataset(entry: CatalogDataset) -> bytes:
    """Return the dataset that scikit-learn ships for `entry`, in its original units, as CSV in the catalog's format."""
    frame = getattr(sklearn_datasets, entry.sklearn)(as_frame=True, scaled=False).frame
    frame = frame.rename(columns={"target": entry.target})
    return _convert_to_catalog_csv(entry, read_frame(frame, entry.name, _READ_OPTIONS))


def format_offline_hint(entry: CatalogDataset) -> str:
    """Explain how to supply the dataset of `entry` without a download."""
    return (
        f"Run `fuzzysel fetch {entry.name} --to DIRECTORY` where there is a network, or save {entry.name}.csv"
        f" ({entry.features} features, then {entry.target_name!r}) in a directory,"
        " and set FUZZYSEL_DATA to that directory"
    )


def _fetch_with_ucimlrepo(entry: CatalogDataset) -> RawTable:
    # ucimlrepo has no timeout parameter, and reports no progress.
    previous_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(transfer.READ_TIMEOUT)
    try:
        transfer.progress_callback.get()(0, None)
        # Its `features` repeats one column in place of another where two share a name; `original` is complete.
        return read_frame(fetch_ucirepo(id=entry.uci).data.original, "the download", _READ_OPTIONS)
    finally:
        socket.setdefaulttimeout(previous_timeout)
        transfer.progress_callback.get()(0, 0)


def _fetch_uci_csv(entry: CatalogDataset) -> RawTable:
    data = transfer.fetch_url(f"{UCI_BASE_URL}/{entry.uci}/data.csv").body
    return read_delimited(data, "the download", _READ_OPTIONS, header=True)


def _fetch_uci_archive(entry: CatalogDataset) -> RawTable:
    data = transfer.fetch_url(f"{UCI_BASE_URL}/{entry.uci}/{entry.archive}").body
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return read_delimited(archive.read(entry.member), "the download", _READ_OPTIONS, header=None)


def _fetch_github_file(entry: CatalogDataset) -> RawTable:
    data = transfer.fetch_url(f"{GITHUB_BASE_URL}/{entry.github}").body
    if hashlib.sha256(data).hexdigest() != entry.sha256:
        raise ValueError("its SHA-256 is not that of the catalog's file")
    with TemporaryDirectory() as directory:
        path = Path(directory) / entry.name
        path.write_bytes(data)
        return read_file(path, _READ_OPTIONS)


def _convert_to_catalog_csv(entry: CatalogDataset, table: RawTable) -> bytes:
    """Return CSV with the features under the catalog's names, then `group` if there are subjects, then the target."""
    target_index = table.resolve_column(entry.target)
    id_indices = [table.resolve_column(name) for name in entry.ids]
    feature_indices = [index for index in range(len(table.names)) if index not in (target_index, *id_indices)]
    if len(feature_indices) != entry.features:
        raise table.make_error(f"it has {len(feature_indices)} features, not {entry.features}")

    if entry.source_prefix is None:
        feature_names = entry.feature_names
    else:
        feature_names = [table.names[index].removeprefix(entry.source_prefix) for index in feature_indices]
    columns = {}
    for name, index in zip(feature_names, feature_indices, strict=True):
        columns[name] = _format_column(table, index)
    if entry.subject:
        identifiers = _format_column(table, id_indices[0])
        columns["group"] = [re.findall(entry.subject, identifier)[0] for identifier in identifiers]
    columns[entry.target_name] = [
        entry.labels.get(label, label) for label in _format_column(table, target_index)
    ]

    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(columns.keys())
    writer.writerows(zip(*columns.values(), strict=True))
    return buffer.getvalue().encode()


def _format_column(table: RawTable, column_index: int) -> list[str]:
    """Return a column as text, with numbers in their shortest form and missing values empty."""
    text_mask = table.is_text[column_index]
    if text_mask.any():
        texts = table.get_text_columns([column_index])[0].to_pylist()
        return [text.strip() if is_text else "" for text, is_text in zip(texts, text_mask, strict=True)]
    numbers, codes = np.unique(table.values[column_index], return_inverse=True)
    texts = ["" if isnan(number) else np.format_float_positional(number, trim="-") for number in numbers]
    return [texts[code] for code in codes.tolist()]
