"""Decompression, format detection and dispatch to the reader of a file."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from compression import zstd
from io import BufferedIOBase
from pathlib import Path

from fuzzysel.core.errors import InputError
from fuzzysel.core.memory import require_memory
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.arff import read_arff
from fuzzysel.datasets.readers.arrow import read_feather, read_parquet
from fuzzysel.datasets.readers.delimited import read_delimited
from fuzzysel.datasets.readers.matrices import is_libsvm, read_libsvm, read_matlab
from fuzzysel.datasets.readers.r import read_r
from fuzzysel.datasets.readers.readstat import read_sas, read_spss, read_stata
from fuzzysel.datasets.readers.refusals import reject_unsupported_format
from fuzzysel.datasets.readers.workbooks import is_workbook, read_workbook
from fuzzysel.datasets.table import RawTable

TableReader = Callable[[bytes, str, ReadOptions], RawTable]

# The keys of the next two tables are patterns for the first bytes of a file.
_DECOMPRESSORS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.GzipFile,
    rb"BZh\d1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ\0": lzma.LZMAFile,
    rb"\(\xb5\x2f\xfd": zstd.ZstdFile,
}
_READERS_BY_SIGNATURE: dict[bytes, TableReader] = {
    rb"PAR1.{0,1000}\0": read_parquet,
    rb"ARROW1\0": read_feather,
    rb"MATLAB \d\.\d MAT-file": read_matlab,
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": read_stata,
    rb"\$FL[23]|.{40}ASCII SPSS PORT FILE": read_spss,
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": read_sas,
    rb"RD[XAB][23]\r?\n|X\n\0{3}[\x02\x03]|B\n[\x02\x03]\0{3}|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n": read_r,
}
_READERS_BY_SUFFIX: dict[str, TableReader] = {".mat": read_matlab, ".arff": read_arff}
_ARFF_RELATION = re.compile(r"(?im)^[ \t]*@relation\s")
_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_N_HEAD_BYTES = 100_000  # from which a text format is detected
_CHUNK_BYTES = 1 << 24
_MEMORY_PER_BYTE = 5


def read_file(
    path: Path,
    options: ReadOptions,
    header: bool | None = None,
    is_label_file: bool = False,
    single_column_name: str = "",
) -> RawTable:
    """Read the table in a file, which may be compressed.

    The content decides the format before the suffix does, since suffixes are often wrong.

    Parameters
    ----------
    path : Path
        The file to read.
    options : ReadOptions
        The user's options for choosing a sheet and parsing cells.
    header : bool or None, default=None
        Whether a sheet or delimited text has a header. None infers it.
    is_label_file : bool, default=False
        Whether the file holds labels, and so may be a plain list.
    single_column_name : str, default=""
        The only column that the caller needs. The file may be a plain list under this name.

    Returns
    -------
    table : RawTable

    Raises
    ------
    InputError
        If the file is unreadable, corrupt, too large for memory, or in an unsupported format.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "data.csv")
    ...     _ = path.write_text("dose;class\\n1,5;a\\n2,5;b\\n")
    ...     table = read_file(path, ReadOptions())
    >>> table.names, table.values[0].tolist()
    (['dose', 'class'], [1.5, 2.5])
    """
    origin = decode_path(path)
    data = _read_bytes(path, origin)
    if is_workbook(data):
        return read_workbook(data, origin, options, header)
    for signature, reader in _READERS_BY_SIGNATURE.items():
        if re.match(signature, data, re.DOTALL):
            return reader(data, origin, options)
    # The ASCII characters without NULs are the same in every supported encoding.
    head = data[:_N_HEAD_BYTES].decode("ascii", "ignore").replace("\0", "")
    reject_unsupported_format(data, head, origin)
    suffix = _strip_compression_suffix(path).suffix.lower()
    if suffix in _READERS_BY_SUFFIX:
        return _READERS_BY_SUFFIX[suffix](data, origin, options)
    if _ARFF_RELATION.search(head):
        return read_arff(data, origin, options)
    if is_libsvm(head):
        return read_libsvm(data, origin, options)
    return read_delimited(data, origin, options, header, is_label_file, single_column_name)


def get_file_stem(path: Path) -> str:
    """Return the file name of `path` without its format suffix and its compression suffix."""
    return decode_path(_strip_compression_suffix(path).stem)


def decode_path(path: Path | str) -> str:
    """Return `path` as text that UTF-8 can encode. Bytes that are invalid UTF-8 are decoded as Windows-1252."""
    return re.sub(
        "[\udc80-\udcff]+",
        lambda match: match[0].encode(errors="surrogateescape").decode("cp1252", "replace"),
        str(path),
    )


def _strip_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSION_SUFFIXES else path


def _read_bytes(path: Path, origin: str) -> bytes:
    """Return the content of `path`, decompressed if it is compressed."""
    try:
        require_memory(_MEMORY_PER_BYTE * path.stat().st_size, f"opening {origin}")
        data = path.read_bytes()
        for signature, open_compressed in _DECOMPRESSORS.items():
            if re.match(signature, data):
                return _decompress_file(open_compressed(path), origin)
        return data
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{origin}: cannot be read: {cause}") from error


def _decompress_file(file: BufferedIOBase, origin: str) -> bytes:
    """Read `file` in chunks, checking the memory after each: the size that it states is unreliable."""
    chunks = []
    n_bytes = 0
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            chunks.append(chunk)
            n_bytes += len(chunk)
            require_memory(_MEMORY_PER_BYTE * n_bytes, f"opening {origin}")
    return b"".join(chunks)
