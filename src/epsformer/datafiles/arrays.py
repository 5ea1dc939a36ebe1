"""NumPy's NPY and NPZ files, read without pickles and with their sizes checked first."""

import io
import math
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from epsformer.datafiles.dialect import report_skipped
from epsformer.errors import EpsformerError
from epsformer.text import listing, quote

MAX_ARRAY_VALUES = 2**25
MAX_HEADER_BYTES = 10_000

_USUAL_NAMES = {
    "inputs": ("inputs", "input", "x", "data", "arr_0"),
    "outputs": ("outputs", "output", "y", "target", "targets", "labels", "arr_1"),
}
_DAMAGE = (
    *(ValueError, TypeError, LookupError, SyntaxError, tokenize.TokenError, OverflowError),
    *(EOFError, RuntimeError, zipfile.BadZipFile, zlib.error),
)


def read_npy(stream: IO[bytes], gaps: bool = False) -> NDArray[np.float64]:
    """The finite real array in an NPY file. With ``gaps`` it may hold NaN too."""
    with _refusing_damage("NPY"):
        shape, fortran, dtype = _header(stream)
        if dtype.kind not in "biuf":
            what = "Python objects, which are never unpickled" if dtype.hasobject else str(dtype)
            raise EpsformerError(f"expected real numbers, found {what}; save a float array")
        count = math.prod(shape)
        if not 0 < count <= MAX_ARRAY_VALUES or min(shape, default=1) < 0:
            raise EpsformerError(
                f"an array must hold 1 to {MAX_ARRAY_VALUES:,} values, but its shape is {shape}"
            )
        size = count * dtype.itemsize
        raw = stream.read(size)
        if len(raw) < size:
            raise EpsformerError(f"it is cut short: {len(raw):,} of {size:,} bytes; save it again")
        if stream.read(1):  # reading to the end also makes a zip file check its checksum
            raise EpsformerError("more data follows the first array; save one array a file")
        with np.errstate(all="ignore"):
            flat = np.frombuffer(raw, dtype).astype(np.float64)
        array = flat.reshape(shape, order="F" if fortran else "C")
    finite = ~np.isinf(array) if gaps else np.isfinite(array)
    if not finite.all():
        at = np.unravel_index(np.argmin(finite), shape)
        advice = ". --skip-incomplete drops such rows" if np.isnan(array[at]) else ""
        raise EpsformerError(
            f"entry {list(map(int, at))} is {array[at]}; expected a finite number{advice}"
        )
    return array


def complete_rows(*arrays: NDArray[np.float64]) -> NDArray[np.intp]:
    """The rows in which none of ``arrays`` has a NaN. The others are reported."""
    full = ~np.any([np.isnan(a).reshape(len(a), -1).any(axis=1) for a in arrays], axis=0)
    report_skipped(np.flatnonzero(~full).tolist(), int(full.sum()), "row")
    return np.flatnonzero(full)


class Archive:
    """An NPZ file. Only the arrays that are asked for are unpacked."""

    def __init__(self, stream: IO[bytes], gaps: bool = False) -> None:
        self._gaps = gaps
        with _refusing_damage("NPZ"):
            self._zip = zipfile.ZipFile(stream)
        members = self._zip.namelist()
        self.names = [name.removesuffix(".npy") for name in members if name.endswith(".npy")]
        if "xl/workbook.xml" in members or "content.xml" in members:
            raise EpsformerError("it is a workbook; save the sheet as CSV")
        if not self.names:
            raise EpsformerError("it is a zip file with no NumPy array in it; unpack it first")

    def pick(self, role: str, wanted: Sequence[str]) -> NDArray[np.float64]:
        """The array that is ``wanted`` or, by default, has a usual name for its ``role``."""
        usual = [name for name in self.names if name.lower() in _USUAL_NAMES[role]]
        if role == "inputs" and len(self.names) == 1:
            usual = self.names
        names = wanted or ([role] if role in self.names else usual)
        if len(names) != 1 or names[0] not in self.names:
            raise EpsformerError(
                f"choose one array with --{role}; the arrays are {listing(map(quote, self.names))}"
            )
        return self._read(names[0])

    def _read(self, name: str) -> NDArray[np.float64]:
        member = self._zip.getinfo(name + ".npy")
        # zipfile unpacks these two piece by piece, but others without a limit.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise EpsformerError("it is not compressed as NumPy does it; save it with numpy.savez")
        with _refusing_damage("NPZ"), self._zip.open(member) as stream:
            try:
                return read_npy(stream, self._gaps)
            except EpsformerError as error:
                raise EpsformerError(f"array {name!r}: {error}") from None


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """NumPy reads as many bytes as a header claims before it applies its limit, so check first."""
    short = npy.read_magic(stream) == (1, 0)
    field = stream.read(2 if short else 4)
    length = int.from_bytes(field, "little")
    if length > MAX_HEADER_BYTES:
        raise ValueError(f"its header claims {length:,} bytes")
    read = npy.read_array_header_1_0 if short else npy.read_array_header_2_0
    with warnings.catch_warnings(action="ignore"):  # about headers from Python 2
        return read(io.BytesIO(field + stream.read(length)))


@contextmanager
def _refusing_damage(kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0][:80]
        raise EpsformerError(f"it is a damaged {kind} file ({reason}); save it again") from None
