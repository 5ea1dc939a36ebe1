"""Rewrites a tree so that its functions fall in importance, and drops those that matter little.

Below the root, every node's functions become orthonormal over the grids' nodes, and the first is
the constant 1. A product with that one is free, so a sum of curves needs no product at all.
"""

from dataclasses import replace

import numpy as np

from epsformer.constructions.fit.cross import Fork, Leaf, Tree
from epsformer.numeric.functions import Array


def orthonormal_children(tree: Tree) -> Tree:
    """The same functions, from children that are orthonormal and start with the constant."""
    if isinstance(tree, Leaf):
        return tree
    (left, a), (right, b) = _orthonormal(tree.left), _orthonormal(tree.right)
    return Fork(left, right, _mapped(tree.values, a, b))


def _orthonormal(tree: Tree) -> tuple[Tree, Array]:
    """A new node and R, such that the old functions are the new ones @ R."""
    tree = orthonormal_children(tree)
    columns = tree.values.reshape(-1, tree.values.shape[-1])
    one = np.ones((len(columns), 1)) if isinstance(tree, Leaf) else np.eye(len(columns), 1)
    q, r = np.linalg.qr(np.hstack([one, columns]))
    scale = r[0, 0]
    values = np.hstack([one, q[:, 1:] * scale]).reshape(*tree.values.shape[:-1], -1)
    return replace(tree, values=values), r[:, 1:] / scale


def truncated(tree: Tree, weights: Array, threshold: float) -> tuple[Tree, list[Array]]:
    """Drop what moves the functions, each times its weight, by less than ``threshold``.

    The children must be orthonormal. Also returns the weights of every node, in pre-order: about
    how much an error in each of its functions moves the root's.
    """
    if isinstance(tree, Leaf):
        return tree, [weights]
    weighted = tree.values * weights
    (left, a, of_left), (right, b, of_right) = (
        _principal(child, np.moveaxis(weighted, side, 0), threshold)
        for side, child in enumerate((tree.left, tree.right))
    )
    return Fork(left, right, _mapped(tree.values, a.T, b.T)), [weights, *of_left, *of_right]


def _principal(tree: Tree, uses: Array, threshold: float) -> tuple[Tree, Array, list[Array]]:
    """The node with the constant and the combinations that ``uses`` (functions, ...) needs."""
    uses = uses.reshape(len(uses), -1)
    u, sizes, _ = np.linalg.svd(uses[1:], full_matrices=False)
    kept = sizes > threshold
    basis = np.zeros((len(uses), 1 + np.count_nonzero(kept)))
    basis[0, 0], basis[1:, 1:] = 1, u[:, kept]
    rotated = replace(tree, values=tree.values @ basis)
    node, weights = truncated(rotated, np.append(0.0, sizes[kept]), threshold)
    return node, basis, weights


def _mapped(core: Array, a: Array, b: Array) -> Array:
    """Σ a[i, p] · b[j, q] · core[p, q, c]."""
    return np.asarray(b @ np.tensordot(a, core, 1))
