"""A low-rank approximation from few samples: a cross approximation on a tree of the variables.

Each node of the tree has a few functions of its own variables, which span f's sections when the
other variables are held at the anchors. A leaf's are piecewise polynomials. A fork's are sums of
products of its two children's. Each function is 1 at one of the node's *pivots* and 0 at the rest,
so f need only be sampled where pivots of the two children meet. The root's functions are f's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.fit.grid import Grid
from epsformer.constructions.fit.pieces import Lines, resolve
from epsformer.constructions.fit.view import View
from epsformer.numeric.functions import Array

_RANK_SHARE = 0.2  # of the tolerance: a smaller remainder adds no function


@dataclass(frozen=True, eq=False)
class Leaf:
    """Functions of the variable ``axis``, by their ``values`` (nodes, functions)."""

    axis: int
    grid: Grid
    values: Array

    def __call__(self, points: Array) -> Array:
        return self.grid.evaluate(self.values, points[:, self.axis])

    @property
    def leaves(self) -> list["Leaf"]:
        return [self]


@dataclass(frozen=True, eq=False)
class Fork:
    """Function c is Σ left_a · right_b · ``values[a, b, c]``."""

    left: "Tree"
    right: "Tree"
    values: Array

    def __call__(self, points: Array) -> Array:
        halves = np.tensordot(self.left(points), self.values, 1)
        return np.asarray(np.einsum("pb,pbc->pc", self.right(points), halves))

    @property
    def leaves(self) -> list[Leaf]:
        return self.left.leaves + self.right.leaves


Tree = Leaf | Fork


def rank(tree: Tree) -> int:
    """The most functions that a node below the root has."""
    if isinstance(tree, Leaf):
        return 0
    return max(*tree.values.shape[:2], rank(tree.left), rank(tree.right))


def cross(view: View, anchors: Array, tolerance: float) -> Tree:
    """The tree whose functions are the view's numbers."""
    axes = range(anchors.shape[1])
    if len(axes) == 1:
        grid = resolve(Lines(view, 0, anchors), tolerance)
        return Leaf(0, grid, view(grid.nodes[:, None]))
    left, right, pairs = _children(view, axes, anchors, tolerance)
    return Fork(left, right, view(pairs.reshape(-1, len(axes))).reshape(*pairs.shape[:2], -1))


def _children(
    view: View, axes: range, anchors: Array, tolerance: float
) -> tuple[Tree, Tree, Array]:
    """The two halves, and every pair of their pivots (a, b, len(axes))."""
    half = len(axes) // 2
    (left, a), (right, b) = (_node(view, h, anchors, tolerance) for h in (axes[:half], axes[half:]))
    pairs = np.concatenate([a[:, None].repeat(len(b), axis=1), b[None].repeat(len(a), axis=0)], 2)
    return left, right, pairs


def _node(view: View, axes: range, anchors: Array, tolerance: float) -> tuple[Tree, Array]:
    """The node for ``axes``, and its pivots (functions, len(axes))."""
    if len(axes) == 1:
        lines = Lines(view, axes[0], anchors)
        grid = resolve(lines, tolerance)
        basis, rows = _skeleton(lines(grid.nodes), _RANK_SHARE * tolerance)
        return Leaf(axes[0], grid, basis), grid.nodes[rows, None]
    left, right, pairs = _children(view, axes, anchors, tolerance)
    candidates = pairs.reshape(-1, len(axes))
    points = anchors[None].repeat(len(candidates), axis=0)
    points[:, :, axes] = candidates[:, None]
    sections = view(points.reshape(-1, anchors.shape[1])).reshape(len(candidates), -1)
    basis, rows = _skeleton(sections, _RANK_SHARE * tolerance)
    return Fork(left, right, basis.reshape(*pairs.shape[:2], -1)), candidates[rows]


def _skeleton(matrix: Array, tolerance: float) -> tuple[Array, NDArray[np.intp]]:
    """B and rows with matrix ≈ B @ matrix[rows], by elimination with complete pivoting."""
    rest, rows, columns = matrix.copy(), [], []
    while np.abs(rest).max() > tolerance:
        row, column = np.unravel_index(np.abs(rest).argmax(), rest.shape)
        rows.append(row)
        columns.append(rest[:, column] / rest[row, column])
        rest -= np.outer(columns[-1], rest[row])
        rest[:, column] = 0
    if not rows:
        return np.ones((len(matrix), 1)), np.zeros(1, np.intp)
    lower = np.array(columns).T
    return np.linalg.solve(lower[rows].T, lower.T).T, np.array(rows)
