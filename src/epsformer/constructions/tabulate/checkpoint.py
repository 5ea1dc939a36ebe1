"""Finished evaluations on disk, so that an interrupted tabulation loses none.

The file is one line of JSON that names the function, then fixed-size records: an input, its
value, and a CRC-32 of both. Records are only appended, and a torn or damaged one is ignored.
"""

import hashlib
import inspect
import json
import warnings
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError, EpsformerWarning
from epsformer.files import atomic, require_writable
from epsformer.problem import Problem

Array = NDArray[np.float64]

HEADER_LIMIT = 1 << 16


class Checkpoint:
    """The values saved at ``path``, by input. Opening refuses a file of another function."""

    def __init__(self, path: Path, problem: Problem) -> None:
        self.path = path
        self._input_shape = (problem.tokens, problem.features)
        self._output_shape = (problem.tokens, problem.outputs)
        self._input_bytes = 8 * problem.tokens * problem.features
        self._record_bytes = self._input_bytes + 8 * problem.tokens * problem.outputs + 4
        self._values: dict[bytes, bytes] = {}
        header: dict[str, object] = {
            "epsformer checkpoint": 1,
            "function": problem.name,
            "shape": [problem.tokens, problem.features, problem.outputs],
            "source": _source_digest(problem.function),
        }
        require_writable(path)
        try:
            if path.exists() and path.stat().st_size:
                self._load(header)
            else:
                with atomic(path) as draft:
                    draft.write_text(json.dumps(header) + "\n")
        except OSError as error:
            raise EpsformerError(f"cannot use the checkpoint {path}: {error.strerror}") from None

    def _load(self, header: dict[str, object]) -> None:
        with self.path.open("rb+") as file:
            try:
                saved = json.loads(file.readline(HEADER_LIMIT))
            except (ValueError, RecursionError):
                saved = None
            if not isinstance(saved, dict) or saved.get("epsformer checkpoint") != 1:
                raise EpsformerError(f"{self.path} is not a checkpoint; choose another path")
            if any(saved.get(key) != header[key] for key in ("function", "shape")):
                raise self.foreign(
                    f"it holds {saved.get('function')} with (tokens, features, outputs) = "
                    f"{saved.get('shape')}, not {header['function']} with {header['shape']}"
                )
            while len(record := file.read(self._record_bytes)) == self._record_bytes:
                if record[-4:] == _checksum(record[:-4]):
                    self._values[record[: self._input_bytes]] = record[self._input_bytes : -4]
            file.truncate(file.tell() - len(record))
        if self._values and saved.get("source") != header["source"]:
            warnings.warn(
                f"the function was edited after the checkpoint {self.path} was started; its "
                "saved values are used, so delete it if the edit changed any of them",
                EpsformerWarning,
                stacklevel=2,
            )

    def foreign(self, reason: str) -> EpsformerError:
        """The refusal of a file that another function wrote."""
        return EpsformerError(
            f"the checkpoint {self.path} belongs to another function: {reason}. "
            "Delete it, or choose another path"
        )

    def some_inputs(self, count: int) -> Array:
        """Up to ``count`` saved inputs (count, n, d), evenly spread over the file."""
        keys = list(self._values)
        chosen = keys[len(keys) // (2 * count) :: max(1, len(keys) // count)][:count]
        return np.frombuffer(b"".join(chosen), "<f8").reshape(-1, *self._input_shape)

    def recall(self, points: Array) -> Array:
        """(count, n, d) -> (count, n, k): the saved values, and NaN where there is none."""
        missing = np.full(self._output_shape, np.nan, "<f8").tobytes()
        found = b"".join(self._values.get(x.tobytes(), missing) for x in points.astype("<f8"))
        return np.frombuffer(found, "<f8").reshape(-1, *self._output_shape).copy()

    def save(self, points: Array, values: Array) -> None:
        """Append the records, and hand them to the operating system before returning."""
        records = []
        for x, y in zip(points.astype("<f8"), values.astype("<f8"), strict=True):
            key, value = x.tobytes(), y.tobytes()
            self._values[key] = value
            records.append(key + value + _checksum(key + value))
        try:
            with self.path.open("ab") as file:
                file.write(b"".join(records))
        except OSError as error:
            raise EpsformerError(
                f"cannot write the checkpoint {self.path}: {error.strerror}"
            ) from None


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


def _source_digest(function: object) -> str | None:
    try:
        return hashlib.sha256(inspect.getsource(function).encode()).hexdigest()  # type: ignore[arg-type]
    except (OSError, TypeError, SyntaxError):
        return None
