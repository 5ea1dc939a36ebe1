"""Opening a data file, whose kind is told by its first bytes and not by its name."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from epsformer.datafiles.arrays import MAX_ARRAY_VALUES, Archive, read_npy
from epsformer.datafiles.dialect import Dialect
from epsformer.datafiles.sheet import Sheet, read_sheet
from epsformer.errors import EpsformerError
from epsformer.files import PathLike

STANDARD_INPUT = "-"
MAX_PIPED_BYTES = 8 * MAX_ARRAY_VALUES + 2**16


@contextmanager
def opened(path: PathLike, dialect: Dialect) -> Iterator[Sheet | Archive | NDArray[np.float64]]:
    """Yield what the file holds. An array may hold NaN if incomplete rows are to be skipped."""
    with binary(path) as stream:
        magic = stream.read(6)
        stream.seek(0)
        if magic == b"\x93NUMPY":
            yield read_npy(stream, dialect.skip_incomplete)
        elif magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield Archive(stream, dialect.skip_incomplete)
        else:
            yield read_sheet(stream, dialect)


@contextmanager
def binary(path: PathLike) -> Iterator[BinaryIO]:
    """A file or standard input, able to seek. Every refusal in the block is made to name it."""
    name = "standard input" if path == STANDARD_INPUT else path
    try:
        if path != STANDARD_INPUT:
            with open(path, "rb") as stream:
                yield stream if stream.seekable() else _held(stream)
        elif sys.stdin is None or sys.stdin.closed:
            raise OSError("it is closed")
        else:
            yield _held(sys.stdin.buffer if hasattr(sys.stdin, "buffer") else sys.stdin)
    except OSError as error:
        raise EpsformerError(f"cannot read {name}: {error.strerror or error}") from None
    except EpsformerError as error:
        raise EpsformerError(f"{name}: {error}") from None


def _held(pipe: IO[Any]) -> BinaryIO:
    content = pipe.read(MAX_PIPED_BYTES + 1)
    if len(content) > MAX_PIPED_BYTES:
        raise EpsformerError(f"a pipe may bring at most {MAX_PIPED_BYTES:,} bytes; use a file")
    return io.BytesIO(content.encode() if isinstance(content, str) else content)
