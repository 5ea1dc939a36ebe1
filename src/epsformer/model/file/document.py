"""The JSON document in a model's metadata: its text, its limits, and typed access to it."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.problem import values
from epsformer.problem.limits import MAX_SAMPLE_VALUES
from epsformer.problem.values import shown

MAX_NESTING = 32
MAX_BRACKETS = 2_000_000  # lists and objects, which take far more memory than their text
MAX_ENTRIES = MAX_SAMPLE_VALUES  # in a list of names or notes, or in the terms of a bound


def dumps(content: Mapping[str, Any]) -> str:
    """ASCII JSON, in the order given. Floats read back exactly."""
    try:
        return json.dumps(content, separators=(",", ":"), default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise EpsformerError(f"its metadata cannot be written as JSON: {error}") from None


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds {shown(value)}")


def loads(text: str) -> "Record":
    """Parse a JSON object whose numbers are finite and whose size and nesting are in bounds."""
    if text.count("[") + text.count("{") > MAX_BRACKETS:
        raise EpsformerError(
            f"its metadata is over the limit of {MAX_BRACKETS:,} lists and objects"
        )
    try:
        content = json.loads(text)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise EpsformerError(f"its metadata is not valid JSON: {error}") from None
    level = [[content]]
    for _ in range(MAX_NESTING + 1):
        level = _containers_in(level)
    if level:
        raise _too_deep()
    return Record(content, "")


def _containers_in(containers: list[Any]) -> list[Any]:
    inner = []
    for container in containers:
        for item in container.values() if type(container) is dict else container:
            kind = type(item)
            if kind is list or kind is dict:
                inner.append(item)
            elif kind is float and not math.isfinite(item):
                raise EpsformerError(f"its metadata holds the number {item}, which is not finite")
    return inner


def _too_deep() -> EpsformerError:
    return EpsformerError(f"its metadata is nested more than {MAX_NESTING} deep")


def require_format(content: "Record", newest: int) -> None:
    """Refuse a format later than ``newest``, before anything else in the file is interpreted."""
    version = content.whole("format", 1)
    if version > newest:
        raise EpsformerError(
            f"it has the newer format {version}, and this epsformer reads format {newest}: "
            "upgrade epsformer"
        )


class Record:
    """A JSON object. Each getter returns a value of its type, or refuses by the key's path."""

    def __init__(self, content: object, path: str) -> None:
        if not isinstance(content, dict):
            name = path.rstrip(".") or "its metadata"
            raise EpsformerError(f"{name} must be a JSON object, got {shown(content)}")
        self.content: dict[str, Any] = content
        self._path = path

    def __getitem__(self, key: str) -> Any:
        if key not in self.content:
            raise EpsformerError(f"its metadata lacks {self._path}{key}")
        return self.content[key]

    def has(self, key: str) -> bool:
        """Whether an optional key is there and not null."""
        return self.content.get(key) is not None

    def whole(self, key: str, least: int = 0, most: int = 2**63 - 1) -> int:
        return values.whole_number(self._path + key, self[key], least, most)

    def size(self, key: str) -> float:
        """A finite number that is not negative."""
        name = self._path + (key if key.isidentifier() and len(key) < 40 else shown(key))
        number = values.finite_number(name, self[key])
        if number < 0:
            raise EpsformerError(f"{name} must not be negative, got {number}")
        return number

    def flag(self, key: str) -> bool:
        return values.flag(self._path + key, self[key])

    def choice(self, key: str, options: Sequence[str]) -> Any:
        return values.choice(self._path + key, self[key], options)

    def text(self, key: str) -> str:
        return _text(self._path + key, self[key])

    def texts(self, key: str) -> tuple[str, ...]:
        _require_few(self._path + key, self._list(key))
        return tuple(_text(f"each of {self._path}{key}", item) for item in self._list(key))

    def sizes(self, key: str) -> dict[str, float]:
        """An object from names to finite numbers that are not negative."""
        record = self.record(key)
        _require_few(self._path + key, record.content)
        return {_text(self._path + key, name): record.size(name) for name in record.content}

    def matrix(self, key: str) -> Any:
        """A number, a list of numbers, or a list of lists of numbers."""
        items = [self[key]]
        for _ in range(2):
            if set(map(type, items)) == {list}:
                items = [item for inner in items for item in inner]
        if not set(map(type, items)) <= {int, float} or len(items) > MAX_SAMPLE_VALUES:
            raise EpsformerError(
                f"{self._path}{key} must be a number or a matrix of at most "
                f"{MAX_SAMPLE_VALUES:,}, got {shown(self[key])}"
            )
        return self[key]

    def record(self, key: str) -> "Record":
        return Record(self[key], f"{self._path}{key}.")

    def records(self, key: str) -> Iterator["Record"]:
        return (Record(item, f"{self._path}{key}[{i}].") for i, item in enumerate(self._list(key)))

    def _list(self, key: str) -> list[Any]:
        if not isinstance(self[key], list):
            raise EpsformerError(f"{self._path}{key} must be a list, got {shown(self[key])}")
        return self[key]


def _text(name: str, value: object) -> str:
    if not isinstance(value, str) or value != value.encode(errors="replace").decode():
        raise EpsformerError(f"{name} must be text, got {shown(value)}")
    return value


def _require_few(name: str, entries: Sized) -> None:
    if len(entries) > MAX_ENTRIES:
        raise EpsformerError(f"{name} has {len(entries):,} entries: the limit is {MAX_ENTRIES:,}")
