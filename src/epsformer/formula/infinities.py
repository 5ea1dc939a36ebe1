"""Operations on arrays with infinite entries in fixed places, as in masked attention scores.

A graph holds only finite constants. So the infinities travel beside an expression, until an
operation such as exp or max turns them into finite values, which ``where`` then puts in place.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import compute
from epsformer.formula.expression import Expr, constant, make
from epsformer.formula.graph import STRUCTURE, Node
from epsformer.formula.influence import Mask
from epsformer.formula.reading import spend
from epsformer.numeric.functions import FUNCTIONS, Array
from epsformer.numeric.interval import quietly


@quietly
def with_infinities(node: Node, operands: Sequence[Expr]) -> Expr:
    """``node``'s operation, where some operand has entries ``beyond`` the finite numbers."""
    op, axis = node.op, node.axis
    parts = [replace(a, beyond=None) for a in operands]
    ends = [np.zeros(()) if a.beyond is None else a.beyond for a in operands]
    spend(scratch=2 * sum(end.size for end in ends))
    if op in (*STRUCTURE, "min", "max"):
        whole = [np.broadcast_to(end, a.shape) for end, a in zip(ends, operands, strict=True)]
        if op in ("min", "max"):
            parts = [_filled(parts[0], whole[0] == 0, axis)]
        finite = make(op, parts, axis=axis, indices=node.indices, shape=node.shape)
        return _joined(finite, _at(node, whole))
    if op in ("softmax", "logsumexp"):
        top = make("max", operands, axis=axis)
        if top.beyond is not None:
            raise EpsformerError(f"{op} has a row that is all -inf, or that holds inf or nan")
        weights = make("exp", [operands[0] - top])
        total = make("sum", [weights], axis=axis)
        return weights / total if op == "softmax" else top + make("log", [total])
    if op in ("add", "sub", "neg"):
        return _joined(_linear(op, parts), _at(node, ends))
    if op in ("minimum", "maximum"):
        a, b = parts
        finite = choose(ends[0] == 0, choose(ends[1] == 0, make(op, parts), a), b)
        return _joined(make("broadcast", [finite], shape=node.shape), _at(node, ends))
    if op == "where" and (test := operands[0].value) is not None:
        finite = make("broadcast", [_either(test == 1, *operands[1:])], shape=node.shape)
        return _joined(finite, _at(node, [test, *ends[1:]]))
    return _entrywise(node, operands, parts, ends)


def choose(mask: Mask, a: Expr, b: Expr) -> Expr:
    """``a`` where the constant mask holds, and else ``b``; or just one of them, if that is all."""
    if mask.all() or not mask.any():
        return a if mask.all() else b
    return make("where", [constant(_shortened(mask)), a, b])


def _entrywise(node: Node, operands: Sequence[Expr], parts: list[Expr], ends: list[Array]) -> Expr:
    """An operation whose value at an infinite entry does not depend on x."""
    op = node.op
    ordinary = sum(np.abs(end) for end in ends) == np.zeros(())
    values = [end if a.value is None else a.value for a, end in zip(operands, ends, strict=True)]
    constants = sum(a.value is not None and a.beyond is None for a in operands)
    if not (
        op in (*FUNCTIONS, "less", "less_equal")
        or (op in ("mul", "div", "pow") and constants)
        or (op == "div" and operands[0].beyond is None)
    ):
        bad = next(a.beyond[a.beyond != 0][0] for a in operands if a.beyond is not None)
        raise EpsformerError(
            f"a constant is {bad}: it is undefined or overflows float64. An infinity can only mask "
            "fixed entries, on the way to a function such as exp, softmax, max or min"
        )
    limit = np.where(ordinary, 0.0, _at(node, values))
    if op == "pow" or (op in FUNCTIONS and FUNCTIONS[op].partial):
        parts[0] = choose(ends[0] == 0, parts[0], constant(1.0))
    elif op == "div":
        parts[1] = choose(ends[1] == 0, parts[1], constant(1.0))
    finite = np.isfinite(limit)
    fixed = constant(_shortened(np.where(finite, limit, 0.0)))
    result = choose(ordinary | ~finite, make(op, parts), fixed)
    return _joined(make("broadcast", [result], shape=node.shape), np.where(finite, 0.0, limit))


def _linear(op: str, parts: list[Expr]) -> Expr:
    """Adding a mask's zeros leaves no trace in the graph."""
    shape = np.broadcast_shapes(*(a.shape for a in parts))
    for i in {"add": (0, 1), "sub": (1,), "neg": ()}[op]:
        if (value := parts[i].value) is not None and not value.any():
            return make("broadcast", [parts[1 - i]], shape=shape)
    return make(op, parts)


def _either(mask: Mask, a: Expr, b: Expr) -> Expr:
    """The finite part of a choice. A branch that is infinite wherever it is chosen drops out."""
    for chosen, branch, other in ((mask, a, b), (~mask, b, a)):
        if branch.beyond is not None and not (chosen & (branch.beyond == 0)).any():
            return replace(other, beyond=None)
    return choose(mask, replace(a, beyond=None), replace(b, beyond=None))


def _filled(a: Expr, ordinary: Mask, axis: int) -> Expr:
    """``a``, with a value between its ordinary entries along the axis in place of each other one.

    That is their mean, which treats them alike, if all lines have as many; and else the first.
    """
    counts = np.cumsum(ordinary, axis)
    total = counts.take([-1], axis)
    if not total.any():
        return a
    alike = total.min() == total.max()
    first = np.unique(ordinary.argmax(axis))
    if not alike and len(first) == 1:  # as under a causal mask, which must not see a whole line
        return choose(ordinary, a, make("take", [a], axis=axis, indices=(int(first[0]),)))
    used = ordinary if alike else ordinary & (counts == 1)
    filler = make("sum", [choose(used, a, constant(0.0))], axis=axis)
    return choose(ordinary, a, filler / constant(total.max()) if alike else filler)


def _at(node: Node, values: Sequence[Array]) -> Array:
    return compute(node, [value[..., None] for value in values])[..., 0]


def _joined(finite: Expr, beyond: Array) -> Expr:
    if not (beyond != 0).any():
        return finite
    return replace(finite, beyond=_shortened(np.asarray(beyond)))


def _shortened(array: np.ndarray) -> np.ndarray:
    """With length 1 along each axis along which it does not vary; a scalar if there is no other."""
    for axis in range(array.ndim):
        if (array == (first := array.take([0], axis))).all():
            array = first
    return array.reshape(()) if array.size == 1 else array
