"""The names that users give to values, and the nodes that they end up on."""

from collections.abc import Mapping, Sequence
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr
from epsformer.formula.graph import Name
from epsformer.formula.limits import MAX_NAME, MAX_NODES
from epsformer.formula.reading import current

Named = tuple[Expr, str, bool]  # the value, its name, and whether it must be kept


def note(value: Any, text: Any, kept: bool) -> None:
    """Remember a name of ``value``, if that depends on x."""
    if kept and not (isinstance(text, str) and 0 < len(text) <= MAX_NAME and text.isprintable()):
        raise EpsformerError(f"a name must be text of 1 to {MAX_NAME} characters, on one line")
    if isinstance(value, Expr) and value.value is None:
        if value.beyond is None:
            current().names.append((value, text[:MAX_NAME], kept))
        elif kept:
            raise EpsformerError(f"the value named {text!r} has infinite entries")


def placed(names: Sequence[Named], position: Mapping[int, int]) -> tuple[Name, ...]:
    """The names of the nodes that have a ``position``, by the id of each. A text that is taken
    gets a number, as in h, h_2, h_3; those that are kept choose first."""
    found: dict[tuple[int, str], bool] = {}
    for value, text, kept in names:
        if id(value.node) not in position and value.node.op == "reshape":
            value = value.operands[0]  # one reshape of another is a single node
        node = position.get(id(value.node))
        if node is None and kept:
            raise EpsformerError(
                f"the value named {text!r} is not used in the result; use it or drop the name"
            )
        if node is not None and (node or kept):
            found[node, text] = found.get((node, text), False) or kept
    wanted, counts = {text for _, text in found}, dict[str, int]()
    result = []
    for (node, text), kept in sorted(found.items(), key=lambda item: not item[1]):
        count = counts.get(text, 0) + 1
        while count > 1 and f"{text}_{count}" in wanted:
            count += 1
        counts[text] = count
        result.append(Name(node, f"{text}_{count}" if count > 1 else text, kept))
    if sum(name.kept for name in result) > MAX_NODES:
        raise EpsformerError(f"the function names more than {MAX_NODES:,} values")
    return tuple(sorted(result[:MAX_NODES], key=lambda name: name.node))
