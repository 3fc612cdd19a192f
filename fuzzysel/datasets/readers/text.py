"""Decoding the bytes of a text file."""

import codecs
import io

from charset_normalizer import from_bytes
from charset_normalizer.utils import identify_sig_or_bom

from fuzzysel.core.errors import InputError
from fuzzysel.core.migration import FORMAT_1_ENCODING
from fuzzysel.datasets.options import ReadOptions

_ENCODING_HINT = (
    "give its encoding with --encoding, such as cp1252 (Western European), cp1250 (Central European),"
    " cp1251 (Cyrillic), gbk or big5 (Chinese), cp932 (Japanese) or cp949 (Korean); or save it as UTF-8"
)
_FORMAT_1_CODECS = ["utf_8", "cp1252"]  # in order of preference


def open_text(data: bytes, origin: str, options: ReadOptions) -> io.TextIOWrapper:
    """Open `data` as text, in the encoding that its byte-order mark declares, or `options.encoding`, or UTF-8.

    Raises
    ------
    InputError
        If `data` is not valid in that encoding. The message names `origin` and the line.

    Examples
    --------
    >>> open_text(b"\\xe2ge", "a.csv", ReadOptions(encoding="cp1252")).read()
    'âge'
    """
    encoding = identify_sig_or_bom(data)[0] or options.encoding or "utf-8"
    if encoding == FORMAT_1_ENCODING:
        encoding = _get_format_1_codec(data)
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    try:
        # The stream's own error would give an offset in its buffer, and not in the file.
        codecs.getincrementaldecoder(codec)().decode(data, final=True)
    except UnicodeDecodeError as error:
        valid_text = error.object[: error.start].decode(codec, "replace")
        line_number = max(valid_text.count("\n"), valid_text.count("\r")) + 1
        raise InputError(
            f"{origin}: line {line_number} is not valid {encoding} text (byte 0x{error.object[error.start]:02x})."
            f" If this is a table of text, {_ENCODING_HINT}"
        ) from None
    return io.TextIOWrapper(io.BytesIO(data), codec, newline="")


def _get_format_1_codec(data: bytes) -> str:
    """Return the codec in which the releases that wrote format 1 read `data`, which has no byte-order mark."""
    matches = from_bytes(data, cp_isolation=_FORMAT_1_CODECS, threshold=10, preemptive_behaviour=False)
    candidates = {name for match in matches for name in match.could_be_from_charset}
    return next((codec for codec in _FORMAT_1_CODECS if codec in candidates), "utf-8")
