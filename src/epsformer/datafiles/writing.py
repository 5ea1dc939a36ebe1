"""Writing a model's outputs so that they read back exactly."""

import csv
import os
from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from epsformer.datafiles.numbers import is_value
from epsformer.errors import EpsformerError
from epsformer.files import PathLike, atomic, require_writable

_TEXT_SUFFIXES = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}
_ROWS_AT_ONCE = 4096


def require_output(path: PathLike) -> str:
    """The suffix of ``path``, or a refusal if `write_samples` could not write there."""
    require_writable(path)
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in (*_TEXT_SUFFIXES, ".npy", ".npz"):
        raise EpsformerError(f"cannot write {path}: end its name in .csv, .tsv, .npy or .npz")
    return suffix


def write_samples(path: PathLike, y: NDArray[Any], header: Sequence[str] | None) -> None:
    """Save y (batch, n, k) in the format that the suffix names."""
    suffix = require_output(path)
    with atomic(path) as draft:
        if suffix in _TEXT_SUFFIXES:
            # Excel takes a file for UTF-8 only if it has a byte-order mark.
            encoding = "utf-8" if "".join(header or ()).isascii() else "utf-8-sig"
            with draft.open("w", encoding=encoding, errors="replace", newline="") as text:
                write_rows(text, y, header, _TEXT_SUFFIXES[suffix])
        else:
            with draft.open("wb") as binary:
                if suffix == ".npy":
                    np.save(binary, y)
                else:
                    np.savez(binary, outputs=y)


def write_rows(
    stream: TextIO, y: NDArray[Any], header: Sequence[str] | None, separator: str = ","
) -> None:
    """Write one sample a row, token by token, in the fewest digits that give the same float64."""
    if header is not None:
        plain = all(name.isidentifier() for name in header)
        quoting: Any = csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL  # so that no `;` starts a cell
        writer = csv.writer(stream, delimiter=separator, lineterminator="\n", quoting=quoting)
        writer.writerow(map(as_text, header))
    for start in range(0, len(y), _ROWS_AT_ONCE):
        rows = y[start : start + _ROWS_AT_ONCE].reshape(-1, y[0].size).tolist()
        stream.writelines(separator.join(map(repr, row)) + "\n" for row in rows)


def output_header(tokens: int, outputs: int, names: Sequence[str] | None) -> list[str]:
    """A name for each of the n·k output columns: the table's own ``names``, if there are any.

    >>> output_header(2, 1, None), output_header(2, 1, ["class"])
    (['y_0_0', 'y_1_0'], ['class_0', 'class_1'])
    """
    if names is None:
        return [f"y_{token}_{output}" for token in range(tokens) for output in range(outputs)]
    if len(names) == tokens * outputs:
        return list(names)
    return [f"{name}_{token}" for token in range(tokens) for name in names]


def as_text(name: str) -> str:
    """A name that neither a spreadsheet takes for a formula, nor a reader for a number."""
    name = "".join(sign if sign.isprintable() else " " for sign in name).strip()
    risky = name.startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) or name[:1].isdigit()
    return "'" + name if risky or is_value(name) else name
