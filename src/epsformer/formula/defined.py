"""Showing that f is defined and finite throughout K, or saying where it is not.

Nodes are enclosed in order over the whole box. An entry whose enclosure is undefined gets a search
of its own, and the range that the search finds then stands for that entry in later nodes.
"""

import numpy as np
from numpy.typing import ArrayLike

from epsformer.formula.constraints import narrowed
from epsformer.formula.graph import Graph
from epsformer.formula.influence import Mask, sources
from epsformer.formula.ranges import node_range
from epsformer.formula.search import Search
from epsformer.formula.symmetry import condition_asymmetry, token_axes
from epsformer.formula.walk import walk
from epsformer.numeric.interval import Interval


def require_defined(
    graph: Graph, lo: ArrayLike, hi: ArrayLike, condition: Graph | None = None
) -> None:
    """Refuses a pole, a value outside a function's domain or an overflow in K, with a place.

    >>> from epsformer.formula.parsing.parse import parse
    >>> require_defined(parse("1 + log(x)", 1, 1), -1, 2)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    epsformer.errors.EpsformerError: log(x) is undefined at x = -1, where its argument is -1; ...
    """
    shape = graph.nodes[0].shape
    box = Interval(lo, hi).map(lambda end: np.broadcast_to(end, shape)[..., None])
    search = Search(graph, box, condition)
    limits = search.constraints.limits(box)[0]
    needed = sources(graph, len(graph.nodes) - 1, np.ones(graph.nodes[-1].shape, bool), True)
    alike = (box.lo == box.lo[0]).all() and (box.hi == box.hi[0]).all()
    symmetric = alike and (condition is None or condition_asymmetry(condition) is None)
    axes = token_axes(graph) if symmetric else None

    def step(index: int, operands: list[Interval]) -> Interval:
        value = node_range(graph.nodes[index], operands)
        doubtful = ~value.defined[..., 0] & needed.get(index, False)
        if doubtful.any():
            repaired = _repair(search, index, value, doubtful, axes[index] if axes else ())
            value = repaired.only(value.defined | doubtful[..., None])  # the rest were not tried
            search.proved[index] = value
        return narrowed(value, limits.get(index, []))

    walk(graph, narrowed(box, limits.get(0, [])), step)


def _repair(
    search: Search, index: int, value: Interval, doubtful: Mask, axes: tuple[int, ...]
) -> Interval:
    """``value`` without its doubts. Given token ``axes``, token 0 stands for all: by symmetry,
    any entry at a point of K is an entry of token 0 at another."""
    shape = value.shape
    if axes:
        first = (*[slice(None)] * axes[0], slice(1))
        value, doubtful = value[first], doubtful[first]
    lo, hi = value.lo.copy(), value.hi.copy()
    for entry in map(tuple, np.argwhere(doubtful)):
        lo[entry], hi[entry] = search.prove(index, entry)
    hull = Interval(
        np.fmin.reduce(lo, axes, keepdims=True), np.fmax.reduce(hi, axes, keepdims=True)
    )
    return hull.map(lambda end: np.broadcast_to(end, shape))
