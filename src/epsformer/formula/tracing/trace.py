"""Recording a NumPy callable as an expression graph."""

import types
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from epsformer.errors import EpsformerError, EpsformerWarning, TraceError
from epsformer.formula import render
from epsformer.formula.enclose import enclose
from epsformer.formula.evaluate import evaluate
from epsformer.formula.expression import Expr, variable
from epsformer.formula.finish import function_graph
from epsformer.formula.graph import Graph
from epsformer.formula.library.arguments import lift
from epsformer.formula.names import Named
from epsformer.formula.probes import cost, probe_points
from epsformer.formula.reading import reading
from epsformer.formula.tracing.memory import SESSION, Session
from epsformer.formula.tracing.rebind import Rebinder
from epsformer.formula.tracing.traced import Traced, recorded
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval

SPOT_CHECKS = (12, 256)  # the fewest points, for a large graph, and the most
_WORK = 2**21  # entries, over all the points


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
    return function_graph(x, *result)


def _record(f: Callable[..., Any], x: Expr, format: int) -> tuple[Expr, list[Named]]:
    session = Session()
    token = SESSION.set(session)
    try:
        with reading(format, x.shape[0]) as state, np.errstate(all="ignore"):
            returned = f(Traced(x))
            if returned is None:
                raise TraceError("it returns None")
            result = recorded(lambda value: lift(value).finite(), returned)
        session.close()
    except EpsformerWarning:
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, EpsformerError) else f"it raised {error!r}"
        raise _cannot([*session.refusals, reason][0]) from error
    finally:
        SESSION.reset(token)
    if session.refusals:
        raise _cannot(session.refusals[0])
    return result, state.names


def spot_check(
    f: Callable[..., Any],
    graph: Graph,
    lo: ArrayLike,
    hi: ArrayLike,
    condition: Graph | None = None,
) -> None:
    """Raises TraceError if ``f`` and its graph differ, beyond rounding, at `probe_points`.

    That catches a callable that is random, keeps state, or treats the stand-in specially.
    """
    count = int(np.clip(_WORK // cost(graph), *SPOT_CHECKS))
    points = probe_points(graph, lo, hi, condition, count)
    for point, expected in zip(points, evaluate(graph, points), strict=True):
        if not np.isfinite(expected).all():
            continue  # refused later, with the sub-expression to blame
        try:
            with np.errstate(all="ignore"):
                actual = np.asarray(f(point.copy()), np.float64)
        except Exception as error:
            raise _cannot(f"at {render.place(point)} it raised {error!r}") from error
        if actual.size not in (1, graph.outputs, expected.size):
            raise _cannot(f"at {render.place(point)} its result has shape {actual.shape}")
        actual = actual.reshape(expected.shape if actual.size == expected.size else -1)
        close = np.abs(actual - expected) <= 2.0**-44 * np.abs(expected).max(axis=0)
        if not close.all() and not _within_rounding(graph, point, actual):
            raise _cannot(
                f"at {render.place(point)} it differs from its recording; it may be random, keep "
                "state, or work in a type other than float64"
            )


def _within_rounding(graph: Graph, point: Array, actual: Array) -> bool:
    """An enclosure over a tiny box shows how far rounding can move the result."""
    near = enclose(graph, Interval(1 - 2.0**-50, 1 + 2.0**-50) * point[None])[0]
    slack = 64 * (near.hi / 2 - near.lo / 2) + 2.0**-44 * near.mag
    return bool(((np.abs(actual - near.mid) <= slack) | ~near.defined).all())


def _cannot(reason: str) -> TraceError:
    return TraceError(f"the function cannot be traced: {reason}")
