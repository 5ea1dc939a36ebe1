"""The type of each claim. They are checked first, so that a bad claim is never taken for a bug."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from epsformer.errors import CheckError

Reader = Callable[[Any], Any]


class Claim(dict[str, Any]):
    def __missing__(self, key: str) -> NoReturn:
        raise CheckError(f"a claim is malformed: it lacks {key!r}")


def _plain(*kinds: type) -> Reader:
    def read(value: Any) -> Any:
        if type(value) not in kinds or (
            type(value) in (int, float) and not abs(value) < 2**1023.99
        ):
            raise CheckError(
                f"a claim is malformed: expected {kinds[0].__name__}, got {value!r:.40}"
            )
        return value

    return read


def _list(item: Reader, first: tuple[Reader, ...] = (), least: int = 0) -> Reader:
    """Entries of the types ``first``, and then any number of the type ``item``."""

    def read(value: Any) -> list[Any]:
        if len(_plain(list, tuple)(value)) < max(least, len(first)):
            raise CheckError("a claim is malformed: a list is too short")
        return [(first[k] if k < len(first) else item)(entry) for k, entry in enumerate(value)]

    return read


def typed(claim: Any) -> Claim:
    """``claim``, if each key that has a meaning has a value of its type."""
    if not isinstance(claim, Mapping):
        raise CheckError(f"a claim is malformed: expected an object, got {claim!r:.40}")
    return Claim(
        {key: TYPES[key](value) if key in TYPES else value for key, value in claim.items()}
    )


_WHOLE, _NUMBER, _TEXT = _plain(int), _plain(float, int), _plain(str)
_MOVE = _list(_list(_WHOLE), (_WHOLE,))  # a block, then the units of each variable
_CALL = _list(_plain(int, float, str, bool, list), (_WHOLE, _TEXT))

TYPES: dict[str, Reader] = {
    **dict.fromkeys(("row", "block", "head"), _WHOLE),
    **dict.fromkeys(("error", "constant", "lo", "hi", "ratio", "goal", "slack"), _NUMBER),
    **dict.fromkeys(("rows", "seat", "signs"), _list(_WHOLE)),
    **dict.fromkeys(("move to", "copy", "reflect", "square"), typed),
    **dict.fromkeys(("steps", "outputs", "copies", "products"), _list(typed)),
    "cuts": _list(_NUMBER),
    "by cases": _list(_WHOLE, (_WHOLE, _WHOLE)),
    "op": _TEXT,
    "sharpness": _NUMBER,
    "finishing": _plain(bool),
    "scratch": lambda value: _WHOLE(value) if type(value) is int else _list(_WHOLE)(value),
    "move": _MOVE,
    "moves": _list(_MOVE, least=1),
    "log": _list(_list(_CALL)),
}
