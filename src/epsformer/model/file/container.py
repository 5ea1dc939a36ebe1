"""The safetensors file around a model: named tensors and one string of metadata."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from epsformer.errors import EpsformerError
from epsformer.problem.values import shown

KEY = "epsformer"
MAX_FILE_BYTES = 2**30
MAX_HEADER_BYTES = 2**25
MAX_STRUCTURE_BYTES = 2**20  # of the header: the library needs up to 100 times as much memory
MAX_TENSORS = 1_024
MAX_AXES = 8

_TYPES = {"BOOL", "F32", "F64", *(f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64))}
_NOT_OURS = "it is not an epsformer model"


class Container:
    """An open file. ``text`` is its metadata, and no tensor is read until `tensors` is called."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.text: str = (file.metadata() or {}).get(KEY, "")
        if not self.text:
            raise EpsformerError(f"{_NOT_OURS}, but a safetensors file with no {KEY!r} metadata")

    def names(self) -> list[str]:
        """The tensors' names, once their number, types and shapes are known to be in bounds."""
        names = sorted(self._file.keys())
        if len(names) > MAX_TENSORS:
            raise EpsformerError(f"it has {len(names):,} tensors: the limit is {MAX_TENSORS:,}")
        for name in names:
            entry = self._file.get_slice(name)
            kind, shape = entry.get_dtype(), entry.get_shape()
            if kind not in _TYPES:
                raise EpsformerError(f"tensor {shown(name)} has the unsupported type {kind}")
            if len(shape) > MAX_AXES or np.prod([max(1.0, n) for n in shape]) > MAX_FILE_BYTES:
                raise EpsformerError(f"tensor {shown(name)} claims the shape {shown(shape)}")
        return names

    def tensors(self) -> dict[str, NDArray[Any]]:
        """Every tensor, copied into memory."""
        return {name: self._file.get_tensor(name) for name in self.names()}


@contextmanager
def opened(path: str | Path) -> Iterator[Container]:
    """The file at ``path``, if it is a whole safetensors file within the limits."""
    try:
        _require_plausible(path)
        with safe_open(path, framework="np", backend="pread") as file:
            yield Container(file)
    except OSError as error:
        raise EpsformerError(str(error.strerror or error).lower()) from None
    except SafetensorError as error:
        raise EpsformerError(f"it is truncated or damaged ({error})") from None


def write(path: Path, text: str, tensors: Mapping[str, NDArray[Any]]) -> None:
    """Write the file, and confirm that `opened` accepts it."""
    _require_size("it", sum(tensor.nbytes for tensor in tensors.values()), MAX_FILE_BYTES)
    try:
        save_file(dict(tensors), path, metadata={KEY: text})
    except SafetensorError as error:
        raise EpsformerError(str(error)) from None
    with opened(path) as file:
        file.names()


def _require_plausible(path: str | Path) -> None:
    """A safetensors file starts with its header's length in 8 bytes, then the header's "{"."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
        raise EpsformerError(f"it is {kind}")
    if status.st_size == 0:
        raise EpsformerError("it is empty")
    with open(path, "rb") as file:
        start = file.read(9)
    header = int.from_bytes(start[:8], "little")
    if start[8:] != b"{":
        raise EpsformerError(f"{_NOT_OURS}, nor any safetensors file")
    _require_size("its metadata", header, MAX_HEADER_BYTES)
    _require_size("it", status.st_size, MAX_FILE_BYTES)
    if 8 + header > status.st_size:
        raise EpsformerError(
            f"it is truncated: expected over {8 + header:,} bytes, found {status.st_size:,}"
        )
    with open(path, "rb") as file:
        structure = _bytes_outside_strings(file.read(8 + header)[8:])
    _require_size("its list of tensors", structure, MAX_STRUCTURE_BYTES)


def _bytes_outside_strings(json: bytes) -> int:
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    inside = np.logical_xor.accumulate(np.frombuffer(unescaped, np.uint8) == ord('"'))
    return inside.size - int(np.count_nonzero(inside))


def _require_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise EpsformerError(f"{what} takes {size:,} bytes, and the limit is {limit:,}")
