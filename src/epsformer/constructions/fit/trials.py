"""Points on which to try an approximation. They steer the search, so they measure nothing."""

import itertools

import numpy as np

from epsformer.check.mesh.points import uniform
from epsformer.constructions.fit.cross import Tree
from epsformer.constructions.fit.view import View
from epsformer.numeric.functions import Array

_EACH = 128  # first trials, for each variable
_FEWEST = 8
_STARTS, _MOVES = 4, 8  # a climb moves this many points, and tries this many moves of each
_REACHES = 4.0 ** -np.arange(1, 7)  # of its steps, as shares of the box


def first_trials(view: View) -> Array:
    """Seeded points, and then the corners."""
    count = max(min(_EACH * len(view.entries), view.sampler.limit // 5), _FEWEST)
    corners = list(itertools.product(*zip(*view.box, strict=True)))
    return np.concatenate([spread(view, count, 0), corners])


def spread(view: View, count: int, stream: int) -> Array:
    """Points of the box. Every other one leans to the faces, where errors are largest."""
    lo, hi = view.box
    shares = _shares(view, stream, count)
    shares[::2] = np.sin(np.pi / 2 * shares[::2]) ** 2
    return np.clip(lo + (hi - lo) * shares, lo, hi)


def among_nodes(view: View, tree: Tree, count: int, stream: int) -> Array:
    """Points that lie as the tree's nodes do, which crowd around cusps and narrow features."""
    points = _shares(view, stream, count)
    for leaf in tree.leaves:
        nodes = leaf.grid.nodes
        points[:, leaf.axis] = np.interp(points[:, leaf.axis], np.linspace(0, 1, len(nodes)), nodes)
    return np.clip(points, *view.box)


def errors(view: View, tree: Tree, points: Array) -> Array:
    """(count,): the tree's largest error at each point."""
    return np.asarray(np.abs(tree(points) - view(points)).max(axis=1))


def climb(view: View, tree: Tree, trials: Array, stream: int) -> Array:
    """The points tried in a search, with ever shorter steps, for errors above the trials' worst."""
    lo, hi = view.box
    best = trials[np.argsort(-errors(view, tree, trials), kind="stable")[:_STARTS]]
    moves = 2 * _shares(view, stream, len(_REACHES), _STARTS, _MOVES) - 1
    tried = []
    for reach, move in zip(_REACHES, moves, strict=True):
        tries = np.clip(best[:, None] + reach * (hi - lo) * move, lo, hi)
        tried.append(tries.reshape(-1, len(lo)))
        tries = np.concatenate([best[:, None], tries], axis=1)
        found = errors(view, tree, tries.reshape(-1, len(lo))).reshape(_STARTS, -1)
        best = tries[np.arange(_STARTS), found.argmax(axis=1)]
    return np.concatenate(tried)


def _shares(view: View, stream: int, *shape: int) -> Array:
    return uniform(((stream + 1) << 96) + view.problem.seed, *shape, len(view.entries))
