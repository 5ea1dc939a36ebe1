"""From bytes to lines of text, whatever the encoding and the line ends."""

import codecs
import re
from typing import BinaryIO

from epsformer.errors import EpsformerError

MAX_TEXT_BYTES = 2**27
MAX_LINES = 2_000_000

_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's, so it goes first
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"\x1f\x8b": "compressed; unpack it first",
    b"PAR1": "a Parquet file; save it as CSV or NPZ",
    b"\x80\x04\x95": "a pickle, which could run code; save the data as CSV or NPZ",
    b"\x80\x05\x95": "a pickle, which could run code; save the data as CSV or NPZ",
}


def read_lines(stream: BinaryIO) -> list[str]:
    """The lines of a text file, numbered as an editor numbers them."""
    raw = stream.read(MAX_TEXT_BYTES + 1)
    if len(raw) > MAX_TEXT_BYTES:
        raise EpsformerError(
            f"a text file may hold at most {MAX_TEXT_BYTES:,} bytes; split it, or save it as NPY"
        )
    for magic, what in _FOREIGN.items():
        if raw.startswith(magic):
            raise EpsformerError(f"it is {what}")
    # DOS ends a file with Ctrl-Z, and joining files leaves byte-order marks inside.
    text = _decode(raw).rstrip("\x1a").replace("\ufeff", "")
    if len(re.findall("[\x00-\x08\x0e-\x1a]", text[:4096])) > max(2, len(text[:4096]) // 20):
        raise EpsformerError("it is not a CSV, TSV, NPY or NPZ file")
    text = re.sub("\r\n?", "\n", text)
    if text.count("\n") > MAX_LINES:
        raise EpsformerError(
            f"a text file may hold at most {MAX_LINES:,} lines; split it, or save it as NPY"
        )
    return text.split("\n")


def _decode(raw: bytes) -> str:
    encoding = next((name for mark, name in _MARKS if raw.startswith(mark)), None)
    start = raw[:4096]
    if encoding is None and start.count(0) > len(start) // 4:  # UTF-16 without its mark
        encoding = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    try:
        return raw.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        if encoding is not None:
            raise EpsformerError(
                "it is cut short, or not a CSV, TSV, NPY or NPZ file; save it again as UTF-8"
            ) from None
    # Digits and separators are the same in every legacy code page; only names can come out wrong.
    return raw.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
