"""Readers for Stata, SPSS and SAS files, through the ReadStat library."""

import io
from typing import Any, Literal

import numpy as np
import pandas as pd
lazy import pyreadstat

from fuzzysel.core.errors import WorkerCrashError
from fuzzysel.core.isolation import get_isolated_process, isolate_user_code
from fuzzysel.core.notes import Note
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.frames import read_frame
from fuzzysel.datasets.readers.numbers import mask_missing_codes, restore_declared_categories
from fuzzysel.datasets.readers.refusals import wrap_read_errors
from fuzzysel.datasets.table import RawTable

ReadStatFormat = Literal["dta", "sav", "por", "sas7bdat", "xport"]
ValueLabels = dict[str, dict[Any, str]]  # by column, the label of each code


def read_stata(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read a Stata file."""
    return _read_with_readstat(data, origin, options, "Stata", "dta")


def read_spss(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read an SPSS file: plain, compressed or portable."""
    return _read_with_readstat(data, origin, options, "SPSS", "sav" if data.startswith(b"$FL") else "por")


def read_sas(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read a SAS data set or transport file."""
    return _read_with_readstat(
        data, origin, options, "SAS", "xport" if data.startswith(b"HEADER") else "sas7bdat"
    )


def _read_with_readstat(
    data: bytes, origin: str, options: ReadOptions, program: str, file_format: ReadStatFormat
) -> RawTable:
    """Read a file, honouring its declared missing values. A column is categorical if all its values have labels."""
    with wrap_read_errors(origin, f"a file from {program}"):
        frame, value_labels = _parse_isolated(data, file_format)
    notes = []
    for name, labels in value_labels.items():
        codes = frame[name].replace("", None)
        if codes.dtype.kind in "iuf" or codes.dropna().map(np.isreal).all():
            numeric_codes = codes.to_numpy(np.float64, copy=True, na_value=np.nan)
            codes = pd.Series(mask_missing_codes(numeric_codes, options))
        observed_codes = set(codes.dropna())
        if observed_codes <= labels.keys():
            frame[name] = codes.map(labels).astype("category")
            continue
        observed_labels = {
            str(code).removesuffix(".0"): label for code, label in labels.items() if code in observed_codes
        }
        if observed_labels:
            notes.append(Note("partial_value_labels", column=name, labels=observed_labels))
    table = read_frame(frame, origin, options)
    return restore_declared_categories(table, options).with_notes(*notes)


def _parse_isolated(data: bytes, file_format: ReadStatFormat) -> tuple[pd.DataFrame, ValueLabels]:
    """Call `_parse_file` in a separate process, since a corrupt file can cause a segmentation fault in ReadStat."""
    with isolate_user_code():
        process = get_isolated_process()
        if process is None:
            return _parse_file(data, file_format)
        try:
            return process.call(_parse_file, data, file_format)
        except WorkerCrashError as crash:
            if crash.was_killed:
                raise
            raise ValueError("it is corrupt, and crashed the ReadStat library; export it again") from crash


def _parse_file(data: bytes, file_format: ReadStatFormat) -> tuple[pd.DataFrame, ValueLabels]:
    frame, metadata = getattr(pyreadstat, f"read_{file_format}")(io.BytesIO(data))
    return frame, metadata.variable_value_labels
