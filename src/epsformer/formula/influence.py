"""Which entries of a graph's arrays a chosen few are computed from."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from epsformer.formula.graph import ALONG, REDUCTIONS, STRUCTURE, Graph
from epsformer.formula.walk import rearrange

Mask = NDArray[np.bool_]


def ancestors(graph: Graph, index: int) -> list[int]:
    """Node ``index`` and those that it is computed from, in order."""
    found = {index}
    for i in range(index, 0, -1):
        if i in found:
            found.update(graph.nodes[i].args)
    return sorted(found)


def sources(graph: Graph, index: int, chosen: Mask, always: bool = False) -> dict[int, Mask]:
    """For each node that the ``chosen`` entries of node ``index`` need, the entries they need.

    With ``always``, a branch of ``where`` counts only if it is chosen whatever x is.
    """
    masks = {index: chosen}
    for i in range(index, 0, -1):
        if i not in masks:
            continue
        node, mask = graph.nodes[i], masks[i]
        shapes = [graph.nodes[arg].shape for arg in node.args]
        if node.op in STRUCTURE:  # number the operands' entries, and see where the numbers go
            ends = list(itertools.accumulate(map(math.prod, shapes), initial=0))
            numbers = [np.arange(*ends[j : j + 2]).reshape(*s, 1) for j, s in enumerate(shapes)]
            hit = np.zeros(ends[-1], bool)
            hit[rearrange(node, numbers)[mask]] = True
            found = [hit[n[..., 0]] for n in numbers]
        elif node.op == "where":
            test = graph.nodes[node.args[0]].value
            taken = [not always] * 2 if test is None else [test == 1, test == 0]
            parts = [mask, *(mask & branch for branch in taken)]
            found = [_before_broadcast(*pair) for pair in zip(parts, shapes, strict=True)]
        elif node.op == "chebyshev":
            found = [mask, np.full(shapes[1], mask.any())]
        elif node.op == "matmul":
            lines = mask.any(-1, keepdims=True), mask.any(-2, keepdims=True)
            found = [
                _before_broadcast(np.broadcast_to(line, mask.shape[:-2] + shape[-2:]), shape)
                for line, shape in zip(lines, shapes, strict=True)
            ]
        elif node.op in (*REDUCTIONS, *ALONG):
            found = [np.broadcast_to(mask.any(node.axis, keepdims=True), shapes[0])]
        else:
            found = [_before_broadcast(mask, shape) for shape in shapes]
        for arg, part in zip(node.args, found, strict=True):
            if part.any():
                masks[arg] = np.asarray(masks.get(arg, False) | part)
    return masks


def _before_broadcast(mask: Mask, shape: tuple[int, ...]) -> Mask:
    extra = mask.ndim - len(shape)
    axes = tuple(i for i in range(mask.ndim) if i < extra or shape[i - extra] == 1)
    return np.reshape(mask.any(axes), shape)
