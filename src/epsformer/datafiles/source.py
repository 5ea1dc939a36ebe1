"""Opening a data file, whose kind is told by its first bytes and not by its name."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from epsformer.datafiles.arrays import Archive, read_npy
from epsformer.datafiles.sheet import Sheet, read_sheet
from epsformer.errors import EpsformerError
from epsformer.files import PathLike


@contextmanager
def opened(path: PathLike, decimal: str | None) -> Iterator[Sheet | Archive | NDArray[np.float64]]:
    """Yield what the file holds. Every refusal within the block is made to name the file."""
    try:
        with open(path, "rb") as stream:
            magic = stream.peek(6)
            if magic.startswith(b"\x93NUMPY"):
                yield read_npy(stream)
            elif magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                yield Archive(stream)
            else:
                yield read_sheet(stream, decimal)
    except OSError as error:
        raise EpsformerError(f"cannot read {path}: {error.strerror or error}") from None
    except EpsformerError as error:
        raise EpsformerError(f"{path}: {error}") from None
