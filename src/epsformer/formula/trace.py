"""Recording a NumPy callable as an expression graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from epsformer.errors import EpsformerError, EpsformerWarning, TraceError
from epsformer.formula import render
from epsformer.formula.evaluate import evaluate
from epsformer.formula.expression import variable
from epsformer.formula.finish import function_graph
from epsformer.formula.graph import Graph
from epsformer.formula.library.arguments import lift
from epsformer.formula.traced import REFUSALS, Traced, recorded

SPOT_CHECKS = 8


def trace(f: Callable[..., Any], tokens: int, features: int) -> Graph:
    """The graph of ``f``, called once on a stand-in for an array of shape (tokens, features).

    Raises TraceError if ``f`` cannot be recorded. Follow it with `spot_check`.

    >>> render.formula(trace(lambda x: np.tanh(x - x.mean()), 3, 1))
    'tanh(x - mean(x))'
    """
    x = variable(tokens, features)
    refusals: list[str] = []
    token = REFUSALS.set(refusals)
    try:
        returned = f(Traced(x))
        if returned is None:
            raise TraceError("it returns None")
        result = recorded(lift, returned)
    except EpsformerWarning:
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, EpsformerError) else f"it raised {error!r}"
        raise TraceError(_cannot(refusals[0] if refusals else reason)) from error
    finally:
        REFUSALS.reset(token)
    if refusals:
        raise TraceError(_cannot(refusals[0]))
    return function_graph(x, result)


def spot_check(
    f: Callable[..., Any],
    graph: Graph,
    lo: ArrayLike,
    hi: ArrayLike,
    condition: Graph | None = None,
) -> None:
    """Raises TraceError if ``f`` and its graph differ at one of a few seeded points of K.

    That catches a callable that is random, keeps state, or treats the stand-in specially.
    """
    shape = graph.nodes[0].shape
    share = np.random.default_rng(0).random((SPOT_CHECKS * (1 if condition is None else 8), *shape))
    points = np.clip(np.asarray(lo) * (1 - share) + np.asarray(hi) * share, lo, hi)
    if condition is not None:
        points = points[(evaluate(condition, points) == 1).reshape(len(points), -1).all(axis=1)]
    points = points[:SPOT_CHECKS]
    for point, expected in zip(points, evaluate(graph, points), strict=True):
        if not np.isfinite(expected).all():
            continue  # refused later, with the sub-expression to blame
        place = f"at {render.place(point)}"
        try:
            with np.errstate(all="ignore"):
                actual = np.asarray(f(point.copy()), np.float64)
        except Exception as error:
            raise TraceError(_cannot(f"{place} it raised {error!r}")) from error
        if actual.size == expected.size:
            actual = actual.reshape(expected.shape)
        if actual.size not in (1, graph.outputs, expected.size) or not np.allclose(
            actual, expected, 0, 1e-7 * np.abs(expected).max() + 1e-12
        ):
            raise TraceError(_cannot(f"{place} it differs from its recording"))


def _cannot(reason: str) -> str:
    return f"the function cannot be traced: {reason}"
