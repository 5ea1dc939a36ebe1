"""Finished evaluations on disk, so that an interrupted tabulation loses none.

The file is one line of JSON that names the function, then fixed-size records: an input, its
value, and a CRC-32 of both. Records are only appended, and a torn or damaged one is ignored.
"""

import hashlib
import inspect
import json
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from epsformer.constructions.tabulate.calls import Array
from epsformer.constructions.tabulate.noise import noise
from epsformer.errors import EpsformerError, warn
from epsformer.files import atomic, require_writable
from epsformer.problem import Problem
from epsformer.problem.values import shown_point

HEADER_LIMIT = 1 << 16
RECHECKED = 3  # saved values that are computed again, to recognise the function
RECHECKED_IF_EDITED = 64


class Checkpoint:
    """The values saved at ``path``, by input. Opening refuses a file of another name or shape."""

    def __init__(self, path: Path, problem: Problem, function: object) -> None:
        self.path = path
        self._input_shape = (problem.tokens, problem.features)
        self._output_shape = (problem.tokens, problem.outputs)
        self._input_bytes = 8 * problem.tokens * problem.features
        self._record_bytes = self._input_bytes + 8 * problem.tokens * problem.outputs + 4
        self._values: dict[bytes, bytes] = {}
        self._edited = False
        header: dict[str, object] = {
            "epsformer checkpoint": 1,
            "function": problem.name,
            "shape": [problem.tokens, problem.features, problem.outputs],
            "source": _source_digest(function),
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
                raise self._foreign(
                    f"it holds {saved.get('function')} with (tokens, features, outputs) = "
                    f"{saved.get('shape')}, not {header['function']} with {header['shape']}"
                )
            while len(record := file.read(self._record_bytes)) == self._record_bytes:
                if record[-4:] == _checksum(record[:-4]):
                    self._values[record[: self._input_bytes]] = record[self._input_bytes : -4]
            file.truncate(file.tell() - len(record))
        self._edited = saved.get("source") != header["source"]

    def recognise(self, function: Callable[[Array], Array]) -> None:
        """Refuse unless ``function`` gives some of the saved values again.

        The least and the greatest are among them, since a change of scale leaves zeros as they are.
        """
        if not self._values:
            return
        keys, count = list(self._values), RECHECKED_IF_EDITED if self._edited else RECHECKED
        saved = np.frombuffer(b"".join(self._values.values()), "<f8").reshape(len(keys), -1)
        spread = np.linspace(0, len(keys) - 1, count).astype(int)[1:-1]
        chosen = sorted({saved.min(axis=1).argmin(), saved.max(axis=1).argmax(), *spread})
        points = np.frombuffer(b"".join(keys[index] for index in chosen), "<f8")
        points, tolerance = points.reshape(-1, *self._input_shape), noise(saved)
        for x, old, new in zip(points, self.recall(points), function(points), strict=True):
            if np.abs(old / 2 - new / 2).max() > tolerance / 2:
                raise self._foreign(
                    f"at x = {shown_point(x)} it holds {shown_point(old)}, "
                    f"but the function gives {shown_point(new)}"
                )
        if self._edited:
            warn(
                f"the function was edited after the checkpoint {self.path} was started. The "
                f"{len(chosen)} saved values that were tried still hold, so all {len(keys):,} are "
                "used; delete the file if the edit changed any of them"
            )

    def _foreign(self, reason: str) -> EpsformerError:
        return EpsformerError(
            f"the checkpoint {self.path} belongs to another function: {reason}. "
            "Delete it, or choose another path"
        )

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
