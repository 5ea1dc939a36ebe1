"""The type of each claim about a circuit."""

from typing import Any

from epsformer.check.claims import NUMBER, TEXT, WHOLE, Claim, Reader, listed, plain, record


def typed(claim: Any) -> Claim:
    return record(TYPES)(claim)


_MOVE = listed(listed(WHOLE), (WHOLE,))  # a block, then the units of each variable
_CALL = listed(plain(int, float, str, bool, list), (WHOLE, TEXT))

TYPES: dict[str, Reader] = {
    **dict.fromkeys(("row", "block", "head"), WHOLE),
    **dict.fromkeys(("error", "constant", "lo", "hi", "ratio", "goal", "slack"), NUMBER),
    **dict.fromkeys(("rows", "seat", "signs"), listed(WHOLE)),
    **dict.fromkeys(("move to", "copy", "reflect", "square"), typed),
    **dict.fromkeys(("steps", "outputs", "copies", "products"), listed(typed)),
    "cuts": listed(NUMBER),
    "by cases": listed(WHOLE, (WHOLE, WHOLE)),
    "op": TEXT,
    "sharpness": NUMBER,
    "finishing": plain(bool),
    "scratch": lambda value: WHOLE(value) if type(value) is int else listed(WHOLE)(value),
    "move": _MOVE,
    "moves": listed(_MOVE, least=1),
    "log": listed(listed(_CALL)),
}
