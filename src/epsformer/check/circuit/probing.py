"""Runs the weights at corners, ties and seeded points, against the graph's own enclosure there.

That proves nothing. It stops a gross fault in the trusted code, which the checker cannot see.
"""

import math

import numpy as np

from epsformer.errors import InternalError
from epsformer.formula import render
from epsformer.formula.enclose import enclose
from epsformer.formula.probes import probe_points
from epsformer.model.data import ModelData
from epsformer.numeric.interval import Interval
from epsformer.runtime import reference

POINTS = 24  # at most, at the longest length and again at the shortest
USUAL_WORK, MOST_WORK = 2**25, 2**32  # multiply-adds for all the points, and for the only one
MOST_SCORES = 2**24  # held at once


@np.errstate(all="ignore")
def tripwire(data: ModelData, bound: float) -> None:
    """Raises `InternalError` if the model is seen to break ``bound``."""
    problem, w = data.problem, data.weights
    for length in dict.fromkeys((problem.tokens, problem.lengths[0])):
        graph, layers = problem.graph_at(length), len(w.attn_block)
        assert graph is not None
        scores = w.heads * length**2 * bool(layers)
        work = length * (2 * w.w_1.size + 4 * w.w_q.size) + layers * scores * (w.head_size + 32)
        work += 256 * sum(math.prod(node.shape) for node in graph.nodes)
        if work > MOST_WORK or scores > MOST_SCORES:
            continue
        lo, hi = problem.lo[:length], problem.hi[:length]
        count = max(1, min(POINTS, USUAL_WORK // work))
        x = probe_points(graph, lo, hi, problem.condition, count, problem.seed)[:count]
        x = x.astype(problem.dtype).astype(float)
        if problem.condition is not None and len(x):
            holds = enclose(problem.condition, Interval.point(x)).lo
            x = x[(holds.reshape(len(x), -1) >= 1).all(axis=1)]
        if not len(x):
            continue
        y = reference.forward(w, x.astype(problem.dtype), problem.outputs).astype(float)
        allowed = enclose(graph, Interval.point(x)) + Interval(-bound, bound)
        broken = allowed.defined & ~((allowed.lo <= y) & (y <= allowed.hi))
        if broken.any():
            where = tuple(np.argwhere(broken)[0])
            raise InternalError(
                f"the bound {bound:.3g} was derived, but at {render.place(x[where[0]])} the model "
                f"gives {y[where]:.17g} and the function {allowed.mid[where]:.17g}"
            )
