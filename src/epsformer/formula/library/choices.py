"""Choosing between values, entry by entry. Only the chosen value need be defined."""

from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, make
from epsformer.formula.graph import ELEMENTWISE
from epsformer.formula.library.arguments import cast, condition, lift, members
from epsformer.formula.library.elementwise import ONE, ZERO, maximum, minimum
from epsformer.formula.reading import current, exactly
from epsformer.formula.shapes import result_shape
from epsformer.numeric.functions import UNARY


def where(test: Any, x: Any, y: Any) -> Expr:
    """With no jump, where it is the lesser or the greater of the two values compared."""
    test, a, b = lift(test), lift(x), lift(y)
    test = condition(test if test.value is None else test.value != 0)
    boolean = a.boolean and b.boolean
    if test.node.op in ("less", "less_equal"):
        small, large = test.operands
        if _same(a, small) and _same(b, large):
            return minimum(a, b)
        if _same(a, large) and _same(b, small):
            return maximum(a, b)
    if current().format == 1:
        return (test * a + (ONE - test) * b).typed(boolean)
    if test.value is not None and test.value.min() == test.value.max():
        shape = result_shape("where", [test.shape, a.shape, b.shape], 0, (), ())
        return make("broadcast", [a if test.value.all() else b], shape=shape).typed(boolean)
    if test.value is None:
        a, b = _undefined(a, ONE - test), _undefined(b, test)
    return make("where", [test, a, b])


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Expr:
    """The first choice whose condition holds."""
    tests, choices = [condition(c) for c in members(condlist)], members(choicelist)
    if len(tests) != len(choices):
        raise EpsformerError(f"select has {len(tests)} conditions and {len(choices)} choices")
    result = lift(default)
    for i in reversed(range(len(tests))):
        always = any(_opposite(tests[i], earlier) for earlier in tests[:i])
        test = np.ones(tests[i].shape, bool) if always else tests[i]
        result = where(test, choices[i], result)
    return result


def piecewise(x: Any, condlist: Any, funclist: Any) -> Expr:
    """The last piece whose condition holds. One more piece is the default, which else is 0."""
    a = lift(x)
    single = not isinstance(condlist, list | tuple) and lift(condlist).ndim == a.ndim
    tests = [condition(c) for c in ([condlist] if single else members(condlist))]
    given = funclist if isinstance(funclist, list | tuple) else members(funclist)
    if len(given) - len(tests) not in (0, 1) or any(test.shape != a.shape for test in tests):
        raise EpsformerError(
            f"piecewise takes conditions of shape {a.shape}, and a piece for each or one more"
        )
    pieces = [cast(_piece(piece, x), a.dtype) for piece in given]
    default = pieces.pop() if len(pieces) > len(tests) else ZERO
    chosen = make("broadcast", [select(tests[::-1], pieces[::-1], default)], shape=a.shape)
    return chosen.typed(True) if a.boolean else cast(chosen, a.dtype)


def xlogy(x: Any, y: Any) -> Expr:
    """x·log y. It is 0 at x = y = 0 if both are one expression, or if x is a constant."""
    a, b = lift(x), lift(y)
    if a.node is b.node and a.beyond is b.beyond:
        return make("neg", [make("entr", [a])])
    if a.value is not None:
        b = where(a.value == 0, ONE, b)
    return a * make("log", [b])


def heaviside(x1: Any, x2: Any) -> Expr:
    a = lift(x1)
    return where(make("less", [a, ZERO]), ZERO, where(make("less", [ZERO, a]), ONE, x2))


def _same(a: Expr, b: Expr) -> bool:
    if a.value is None or b.value is None:
        return a.node is b.node and a.beyond is None
    return np.array_equal(a.value, b.value)


def _opposite(a: Expr, b: Expr) -> bool:
    """Whether one is u < v and the other v <= u."""
    if {a.node.op, b.node.op} != {"less", "less_equal"}:
        return False
    return all(map(_same, a.operands, b.operands[::-1]))


def _undefined(branch: Expr, unchosen: Expr) -> Expr:
    """NaN, as the root of -1 wherever the branch is chosen."""
    if branch.value is None or not np.isnan(branch.value).all():
        return branch
    return make("sqrt", [unchosen - lift(np.ones(branch.shape))])


def _piece(piece: Any, x: Any) -> Expr:
    """NumPy calls a piece with only the entries that it applies to, so it must treat each alone."""
    if not callable(piece):
        return lift(piece)
    with exactly(False):
        result = lift(piece(x))
    waiting, seen = [result], {id(lift(x).node)}
    while waiting:
        part = waiting.pop()
        if id(part.node) in seen or not isinstance(x, Expr):
            continue
        seen.add(id(part.node))
        uniform = part.value is not None and part.value.min() == part.value.max()
        if not uniform and part.node.op not in (*ELEMENTWISE, *UNARY, "where"):
            raise EpsformerError("each function of piecewise must act on each entry alone")
        waiting += part.operands
    return result


NAMES: dict[str, Callable[..., Any]] = {
    "where": where,
    "select": select,
    "piecewise": piecewise,
    "xlogy": xlogy,
    "heaviside": heaviside,
}
