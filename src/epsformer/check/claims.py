"""Readers that check a claim's form before it is used, so that a bad one is never taken for a bug.

Each returns what it was given, or raises `CheckError`.
"""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar

from epsformer.errors import CheckError

Reader = Callable[[Any], Any]
T = TypeVar("T")


class Claim(dict[str, Any]):
    def __missing__(self, key: str) -> NoReturn:
        raise CheckError(f"a claim is malformed: it lacks {key!r}")


def plain(*kinds: type) -> Reader:
    def read(value: Any) -> Any:
        if type(value) not in kinds or (
            type(value) in (int, float) and not abs(value) < 2**1023.99
        ):
            raise CheckError(
                f"a claim is malformed: expected {kinds[0].__name__}, got {value!r:.40}"
            )
        return value

    return read


WHOLE, NUMBER, TEXT = plain(int), plain(float, int), plain(str)
_LIST = plain(list, tuple)


def listed(item: Reader, first: tuple[Reader, ...] = (), least: int = 0) -> Reader:
    """Entries of the types ``first``, and then any number of the type ``item``."""

    def read(value: Any) -> list[Any]:
        if len(_LIST(value)) < max(least, len(first)):
            raise CheckError("a claim is malformed: a list is too short")
        return [(first[k] if k < len(first) else item)(entry) for k, entry in enumerate(value)]

    return read


def fixed(*items: Reader) -> Reader:
    """One entry of each type."""

    def read(value: Any) -> list[Any]:
        if len(_LIST(value)) != len(items):
            raise CheckError(f"a claim is malformed: expected a list of {len(items)}")
        return [item(entry) for item, entry in zip(items, value, strict=True)]

    return read


def record(types: Mapping[str, Reader]) -> Callable[[Any], Claim]:
    """An object in which each key that has a meaning has a value of its type."""

    def read(claim: Any) -> Claim:
        if not isinstance(claim, Mapping):
            raise CheckError(f"a claim is malformed: expected an object, got {claim!r:.40}")
        return Claim({k: types[k](value) if k in types else value for k, value in claim.items()})

    return read


def saved(store: Mapping[str, T], name: str) -> T:
    """A tensor or a term that the check cannot do without."""
    if name not in store:
        raise CheckError(f"the model lacks {name!r}")
    return store[name]
