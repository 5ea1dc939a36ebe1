"""Recording a NumPy callable as an expression graph."""

import types
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from epsformer.errors import EpsformerError, EpsformerWarning, TraceError
from epsformer.formula import library, render
from epsformer.formula.enclose import enclose
from epsformer.formula.evaluate import evaluate
from epsformer.formula.expression import Expr, variable
from epsformer.formula.finish import function_graph
from epsformer.formula.graph import Graph
from epsformer.formula.library.arguments import lift
from epsformer.formula.tracing.rebind import Rebinder
from epsformer.formula.tracing.traced import REFUSALS, Traced, recorded
from epsformer.numeric.interval import Interval

SPOT_CHECKS = 8


def trace(f: Callable[..., Any], tokens: int, features: int, format: int = 2) -> Graph:
    """The graph of ``f``, from a call on a stand-in for an array of shape (tokens, features).

    Raises TraceError if ``f`` cannot be recorded. Follow it with `spot_check`.

    >>> render.formula(trace(lambda x: np.tanh(x - x.mean()), 3, 1))
    'tanh(x - mean(x))'
    """
    if isinstance(type(f).__call__, types.FunctionType):
        f = types.MethodType(type(f).__call__, f)
    x, rebind = variable(tokens, features), Rebinder(buffers=False)
    try:
        result = _record(rebind(f), x, format)
    except TraceError:
        if not rebind.made_buffer:
            raise
        result = _record(Rebinder(buffers=True)(f), x, format)  # it may fill an np.zeros
    return function_graph(x, result)


def _record(f: Callable[..., Any], x: Expr, format: int) -> Expr:
    refusals: list[str] = []
    token = REFUSALS.set(refusals)
    try:
        with library.reading(format):
            returned = f(Traced(x))
            if returned is None:
                raise TraceError("it returns None")
            result = recorded(lift, returned)
    except EpsformerWarning:
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, EpsformerError) else f"it raised {error!r}"
        raise _cannot(refusals[0] if refusals else reason) from error
    finally:
        REFUSALS.reset(token)
    if refusals:
        raise _cannot(refusals[0])
    return result


def spot_check(
    f: Callable[..., Any],
    graph: Graph,
    lo: ArrayLike,
    hi: ArrayLike,
    condition: Graph | None = None,
) -> None:
    """Raises TraceError if ``f`` and its graph differ, beyond rounding, at seeded points of K.

    That catches a callable that is random, keeps state, or treats the stand-in specially.
    """
    shape = graph.nodes[0].shape
    share = np.random.default_rng(0).random((SPOT_CHECKS * (8 if condition else 1), *shape))
    points = np.clip(np.asarray(lo) * (1 - share) + np.asarray(hi) * share, lo, hi)
    if condition is not None:
        points = points[(evaluate(condition, points) == 1).reshape(len(points), -1).all(axis=1)]
    points = points[:SPOT_CHECKS]
    near = enclose(graph, Interval(1 - 2.0**-50, 1 + 2.0**-50) * points)  # shows the conditioning
    slack = 64 * (near.hi / 2 - near.lo / 2) + 2.0**-44 * near.mag
    for point, expected, allowed in zip(points, near.mid, slack, strict=True):
        if np.isnan(expected).any():
            continue  # refused later, with the sub-expression to blame
        try:
            with np.errstate(all="ignore"):
                actual = np.asarray(f(point.copy()), np.float64)
        except Exception as error:
            raise _cannot(f"at {render.place(point)} it raised {error!r}") from error
        if actual.size not in (1, graph.outputs, expected.size):
            raise _cannot(f"at {render.place(point)} its result has shape {actual.shape}")
        actual = actual.reshape(expected.shape if actual.size == expected.size else -1)
        if not (np.abs(actual - expected) <= allowed).all():
            raise _cannot(
                f"at {render.place(point)} it differs from its recording; it may be random, keep "
                "state, or work in a type other than float64"
            )


def _cannot(reason: str) -> TraceError:
    return TraceError(f"the function cannot be traced: {reason}")
