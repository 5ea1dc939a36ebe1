"""Adds anchors where the approximation is worst, until it holds on a set of trial points."""

import math

import numpy as np

from epsformer.constructions.fit.compress import orthonormal_children
from epsformer.constructions.fit.cross import Tree, cross, rank
from epsformer.constructions.fit.edges import RoughError
from epsformer.constructions.fit.expression import constant_graph, to_graph
from epsformer.constructions.fit.trials import among_nodes, climb, errors, first_trials, spread
from epsformer.constructions.fit.view import View
from epsformer.errors import EpsformerError, InternalError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.graph import Graph
from epsformer.numeric.functions import Array

MAX_RANK = 64

# Shares of eps: for one piece of one line, and for the trial points. The second pair serves a
# function that is too rough for the first.
_SMOOTH, _ROUGH = (0.03, 0.15), (0.12, 0.3)
_DROPPED = 0.1  # of eps, for compression
_FIRST_ANCHORS, _MOST_ANCHORS = 8, 160
_ROUNDS = 16
_COMPARED = 2048  # points of each kind at which a compressed tree is compared with the whole one


def search(view: View, eps: float, suspects: Array) -> Graph:
    """A fit that is within about eps/4 on the trial points and the ``suspects``."""
    if not len(view.entries):
        return constant_graph(view, view(np.empty((1, 0))))
    trials = np.concatenate([first_trials(view), suspects])
    try:
        tree = _refine(view, trials, eps * _SMOOTH[0], eps * _SMOOTH[1])
    except RoughError as error:
        if error.size > _ROUGH[1] * eps:
            raise
        tree = _refine(view, trials, eps * _ROUGH[0], eps * _ROUGH[1])
    return _compressed(view, tree, trials, _DROPPED * eps)


def _refine(view: View, trials: Array, tolerance: float, goal: float) -> Tree:
    anchors = np.concatenate([view.box, trials[: _FIRST_ANCHORS - 2]])
    history: list[float] = []
    while True:
        tree = cross(view, anchors, tolerance)
        failures = np.count_nonzero(errors(view, tree, trials) > goal)
        if len(view.entries) > 1 and failures < len(anchors) // 2:
            trials = _harder(view, tree, trials, len(history))
        found = errors(view, tree, trials)
        worst = np.argsort(-found, kind="stable")
        history.append(float(found[worst[0]]))
        view.sampler.reached = history[-1], view.samples(trials[worst[:1]])[0]
        if history[-1] <= goal:
            return tree
        stuck = view.sampler.calls > view.sampler.patience and _too_slow(history, goal)
        if stuck or rank(tree) > MAX_RANK or len(history) == _ROUNDS:
            raise _no_fit(view, tree)
        if (trials[worst[0]] == anchors).all(axis=1).any():  # more anchors cannot help there
            tolerance /= 3
        count = min(len(anchors) // 2, _MOST_ANCHORS - len(anchors))
        bad = worst[found[worst] > max(goal / 4, history[-1] / 30)]
        anchors = np.concatenate([anchors, _apart(view, trials[bad], count)])


def _harder(view: View, tree: Tree, trials: Array, attempt: int) -> Array:
    """More trials, for a tree that fails too few to show where its next anchors belong."""
    pieces = sum(len(leaf.grid.degrees) - 1 for leaf in tree.leaves)
    near = among_nodes(view, tree, min(64 * pieces, 1024), 2 * attempt + 3)
    trials = np.concatenate([trials, near])
    return np.concatenate([trials, climb(view, tree, trials, 2 * attempt + 4)])


def _apart(view: View, points: Array, count: int) -> Array:
    """The first point, and then each time the farthest from those chosen, up to ``count``."""
    lo, hi = view.box
    chosen: list[int] = []
    distances = np.full(len(points), np.inf)
    while len(chosen) < count and distances.max() > 0:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.abs((points - points[chosen[-1]]) / (hi - lo)).sum(1))
    return points[chosen]


def _too_slow(history: list[float], goal: float) -> bool:
    """Whether eight more rounds would not do, at the rate of the last two."""
    if len(history) < 3:
        return False
    return math.log(history[-1] / goal) > 4 * math.log(history[-3] / history[-1])


def _no_fit(view: View, tree: Tree) -> EpsformerError:
    state = f"after {view.sampler.calls:,} calls, {view.sampler.state()}"
    if rank(tree) < _FIRST_ANCHORS:
        return EpsformerError(
            f"the function has noise or too many narrow features: {state}. Raise eps, or shrink "
            "the domain"
        )
    return EpsformerError(
        f"the function's rank is too high for a fit: with rank {rank(tree)} and {state}. That "
        "happens with noise, with fast oscillation, and with a kink or a cusp that is not parallel "
        "to an axis. Raise eps, shrink the domain or change the variables"
        + ("; with max_calls, the search goes on for longer" if rank(tree) <= MAX_RANK else "")
    )


def _compressed(view: View, tree: Tree, trials: Array, allowed: float) -> Graph:
    """The graph with the largest threshold that keeps it within ``allowed`` of the tree."""
    points = np.concatenate(
        [trials, among_nodes(view, tree, _COMPARED, 1), spread(view, _COMPARED, 2)]
    )
    wanted, tree = tree(points), orthonormal_children(tree)
    for halvings in range(1, 12):
        graph = to_graph(view, tree, allowed / 2**halvings)
        found = view.numbers(evaluate(graph, view.samples(points)))
        miss = np.abs(found - wanted).max()
        if miss <= allowed:
            return graph
    if miss > allowed + 2.0**-40 * np.abs(wanted).max():  # more than rounding
        raise InternalError(f"compressing a fit moved it by {miss:.3g}, not {allowed:.3g}")
    return graph
