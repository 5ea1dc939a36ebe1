"""A tree as an expression graph: curves, linear maps, and as few products as will do."""

from collections.abc import Iterator

import numpy as np

from epsformer.constructions.fit.compress import truncated
from epsformer.constructions.fit.cross import Fork, Leaf, Tree
from epsformer.constructions.fit.curve import spell
from epsformer.constructions.fit.view import View
from epsformer.formula.expression import Expr, constant, make, variable
from epsformer.formula.finish import function_graph
from epsformer.formula.graph import Graph
from epsformer.numeric.functions import Array


def to_graph(view: View, tree: Tree, threshold: float) -> Graph:
    """The graph of a tree with orthonormal children, less terms of size below ``threshold``."""
    problem = view.problem
    x = variable(problem.tokens, problem.features)
    rows = x if view.each else make("reshape", [x], shape=(1, x.size))
    inputs = [make("take", [rows], axis=1, indices=(int(entry),)) for entry in view.entries]
    tree, weights = truncated(tree, np.ones(tree.values.shape[-1]), threshold)
    result = _functions(tree, iter(weights), inputs, threshold, problem.dtype)
    shape = (result.size // problem.outputs, problem.outputs)
    return function_graph(x, make("reshape", [result], shape=shape))


def constant_graph(view: View, numbers: Array) -> Graph:
    """The graph of a function whose domain is one point."""
    problem = view.problem
    x = variable(problem.tokens, problem.features)
    return function_graph(x, constant(numbers.reshape(-1, problem.outputs)))


def _functions(
    tree: Tree, weights: Iterator[Array], inputs: list[Expr], threshold: float, dtype: str
) -> Expr:
    """(1 or n, functions)."""
    own = next(weights)
    if isinstance(tree, Leaf):
        curves = []
        for values, weight in zip(tree.values.T, own, strict=True):
            tolerance = threshold / weight if weight else np.inf
            curves.append(
                spell(inputs[tree.axis], tree.grid.curve(values, tolerance), tolerance, dtype)
            )
        return make("concat", curves, axis=1)
    left, right = (
        _functions(c, weights, inputs, threshold, dtype) for c in (tree.left, tree.right)
    )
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


def _times(rows: Expr, matrix: Array) -> Expr:
    return make("matmul", [rows, constant(matrix)])
