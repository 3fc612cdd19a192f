"""Readers for Parquet and Feather."""

import pyarrow as pa
lazy from pyarrow import parquet

from fuzzysel.core.memory import require_memory
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.frames import as_pandas, read_indexed_frame
from fuzzysel.datasets.readers.refusals import wrap_read_errors
from fuzzysel.datasets.table import RawTable

_MEMORY_PER_CELL = 32  # bytes


def read_parquet(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read a Parquet file."""
    with wrap_read_errors(origin, "Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        n_cells = file.metadata.num_rows * file.metadata.num_columns
        require_memory(_MEMORY_PER_CELL * n_cells, f"reading {origin}")
        frame = as_pandas(file.read())
    return read_indexed_frame(frame, origin, options)


def read_feather(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read a Feather file, which is Arrow's own format."""
    with wrap_read_errors(origin, "Feather"):
        frame = as_pandas(pa.ipc.open_file(data).read_all())
    return read_indexed_frame(frame, origin, options)
