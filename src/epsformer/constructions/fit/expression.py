"""A tree as an expression graph: curves, linear maps, and as few products as will do."""

from collections.abc import Iterator

import numpy as np

from epsformer.constructions.fit.compress import truncated
from epsformer.constructions.fit.cross import Fork, Leaf, Tree
from epsformer.constructions.fit.view import View
from epsformer.formula.expression import Expr, chebyshev, constant, make, variable
from epsformer.formula.finish import function_graph
from epsformer.formula.graph import Graph
from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.functions import Array


def to_graph(view: View, tree: Tree, threshold: float) -> Graph:
    """The graph of a tree with orthonormal children, less terms of size below ``threshold``."""
    problem = view.problem
    x = variable(problem.tokens, problem.features)
    rows = x if view.each else make("reshape", [x], shape=(1, x.size))
    inputs = [make("take", [rows], axis=1, indices=(int(entry),)) for entry in view.entries]
    tree, weights = truncated(tree, np.ones(tree.values.shape[-1]), threshold)
    result = _functions(tree, iter(weights), inputs, threshold)
    shape = (result.size // problem.outputs, problem.outputs)
    return function_graph(x, make("reshape", [result], shape=shape))


def constant_graph(view: View, numbers: Array) -> Graph:
    """The graph of a function whose domain is one point."""
    problem = view.problem
    x = variable(problem.tokens, problem.features)
    return function_graph(x, constant(numbers.reshape(-1, problem.outputs)))


def _functions(tree: Tree, weights: Iterator[Array], inputs: list[Expr], threshold: float) -> Expr:
    """(1 or n, functions)."""
    own = next(weights)
    if isinstance(tree, Leaf):
        with np.errstate(divide="ignore"):
            curves = map(tree.grid.curve, tree.values.T, threshold / own)
            return make("concat", [_curve(inputs[tree.axis], c) for c in curves], axis=1)
    left, right = (_functions(c, weights, inputs, threshold) for c in (tree.left, tree.right))
    core = np.where(
        np.abs(tree.values) * np.where(own > 0, own, 1) > threshold / 64, tree.values, 0
    )
    core[0, 0] = tree.values[0, 0]
    total = _times(left, core[:, 0]) + _times(right, np.vstack([0 * core[0, :1], core[0, 1:]]))
    a, b, out = _products(tree, own, threshold)
    return total + _times(_times(left, a) * _times(right, b), out) if len(out) else total


def _products(fork: Fork, weights: Array, threshold: float) -> tuple[Array, Array, Array]:
    """A, B and C such that ((left @ A) · (right @ B)) @ C is the part that needs both children.

    Either all functions share the products of pairs, or each gets the fewest of its own.
    """
    mixed = fork.values.copy()
    mixed[0] = mixed[:, 0] = 0
    i, j = np.nonzero(np.abs(mixed * weights).max(axis=2) > threshold)
    u, sizes, vt = np.linalg.svd(np.moveaxis(mixed, 2, 0), full_matrices=False)
    c, k = np.nonzero(sizes * weights[:, None] > threshold)
    if len(i) <= len(c):
        return np.eye(len(mixed))[:, i], np.eye(mixed.shape[1])[:, j], mixed[i, j]
    return u[c, :, k].T, vt[c, k].T, np.eye(len(weights))[c] * sizes[c, k, None]


def _curve(t: Expr, curve: Chebyshev) -> Expr:
    """A curve that is one straight line costs nothing."""
    ends = curve.table[[0, -1], :2]
    if curve.table.shape[1] == 2 and not np.ptp(curve.table[:, 1]):
        return constant(np.full(t.shape, ends[0, 1]))
    if curve.table.shape == (2, 2):
        width, rise = ends[1] - ends[0]
        return (t - constant(ends[0, 0])) * constant(rise / width) + constant(ends[0, 1])
    return chebyshev(t, curve)


def _times(rows: Expr, matrix: Array) -> Expr:
    return make("matmul", [rows, constant(matrix)])
