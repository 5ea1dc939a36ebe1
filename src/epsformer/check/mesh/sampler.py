"""The error of a large table, from a sample of its cells. Nothing here enters a certificate.

Three kinds of cell are sampled apart, since the rare ones can carry most of the error: cells with
duplicate columns, cells on K's edge, and the rest.
"""

import math

import numpy as np

from epsformer.check.mesh.blackbox import cautious_mean, reach, sampled_norm
from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.cover import Cover
from epsformer.check.mesh.effort import Effort
from epsformer.check.mesh.integrand import Cone, Taylor, cost
from epsformer.check.mesh.integrate import Integrand, integrate
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import Floats, combine, exponent
from epsformer.check.mesh.points import Mask, clip, decide, probes, representatives, uniform
from epsformer.check.mesh.table import Evaluate, cell_values, values_at
from epsformer.problem import Problem

CALLS = 128  # of a black box, for each rare kind of cell

_CELLS = 2048
_FEW = 256  # cells, where halving makes each costly or a rough figure will do
_WORK = 1 << 19  # numbers to spend on a sample
_EDGE_HALVINGS = 160
_SHIFTS = 8  # of one evenly spread set of cells: their differences give the standard error
_STANDARD_ERRORS = 3


def sample_size(problem: Problem, halvings: int) -> int:
    """How many cells to sample, if each may be halved so often."""
    count = max(_SHIFTS, min(_CELLS, _WORK // cost(problem)))
    return min(count, max(count >> halvings, _FEW))


class Sampler:
    """Keeps in ``low`` and ``high`` the range of f that it has seen."""

    def __init__(self, problem: Problem, mesh: Mesh, evaluate: Evaluate | None, spend: Effort):
        self.problem, self.mesh, self.evaluate = problem, mesh, evaluate
        self.cover, self.depth = Cover(problem, mesh), spend.halvings
        self.low, self.high = math.inf, -math.inf
        self.taylor = (
            None if problem.graph is None else Taylor(problem, problem.graph, spend.shells)
        )
        if self.taylor is None:
            self.probes, self.share = probes(problem)
            self.probed = values_at(problem, self.probes, np.ones(len(self.probes), bool), evaluate)
            self.low, self.high = float(self.probed.min()), float(self.probed.max())

    def log_error(self, ties: bool, rough: bool) -> float:
        """A little above the log norm of the table's error; from few cells if ``rough``."""
        most = _FEW if rough else _CELLS
        count = min(sample_size(self.problem, self.depth), most)
        problem, size, p = self.problem, self.mesh.size, exponent(self.problem)
        digits = (_spread(count // _SHIFTS, problem.lo.shape) * size).astype(np.int64)
        free = self.taylor is not None or problem.positions  # of calls to a black box
        every = problem.lo.size * math.log(size)
        tied = 0.0 if ties else _tied_share(problem, size)
        untied = math.log1p(-tied) if tied < 1 else -math.inf
        norms, logs = self.norms(digits, calls=False), []
        if problem.lo.size * math.log2(size) <= _EDGE_HALVINGS:
            norms[self.on_edge(digits, digits)] = -np.inf
            affordable = 8 * count if problem.condition is None else _WORK // (4 * cost(problem))
            edge, copies = self.edge_cells(min(most, max(affordable, 64)) if free else CALLS)
            if len(edge):
                doubt = _STANDARD_ERRORS * math.sqrt(-math.expm1(-copies))
                mean = cautious_mean(self.norms(edge, calls=not problem.positions), p, doubt)
                logs.append(mean + (math.log(len(edge)) + copies + untied) / p)
        logs.append(_mean(norms, p) + (every + untied) / p)
        if tied > 0:
            digits[:, 1] = digits[:, 0]
            norms = self.norms(digits if free else digits[:CALLS], calls=True, zero=True)
            logs.append(_mean(norms, p) + (every + math.log(tied)) / p)
        if problem.basis == "sampled":
            at, found = representatives(problem, self.mesh, self.mesh.locate(self.probes))
            gaps = self.probed - values_at(problem, at, found, self.evaluate)
            logs.append(sampled_norm(problem, gaps, self.share)[0])
        return float(combine(logs, p))

    def norms(self, digits: Ints, calls: bool, zero: bool = False) -> Floats:
        """The log norm of each cell's error. Without ``calls`` a black box is taken as 0."""
        problem, p = self.problem, exponent(self.problem)
        points, found = representatives(problem, self.mesh, digits)
        anchors = values_at(problem, points, found & (calls or bool(self.taylor)), self.evaluate)
        values = anchors * 0 if zero else cell_values(self.cover, digits, points, anchors)
        integrand: Integrand = self.taylor or Cone(
            problem, points, anchors, found, reach(problem, self.probed)
        )
        errors = integrate(self.cover, digits, values, integrand, self.depth)
        if self.taylor:
            self.low, self.high = min(self.low, errors.low), max(self.high, errors.high)
        return np.asarray(combine([errors.norm, errors.overhang], p, axis=0))

    def on_edge(self, first: Ints, last: Ints) -> Mask:
        """Whether K's edge may pass through each range of cells, where that costs anything."""
        overhang, _, meets = self.cover.overlap(first, last)
        cut = (overhang > 0) & (not self.problem.positions)
        if self.problem.condition is None:
            return meets & cut
        lo, hi, _ = clip(self.problem, self.mesh.boxes(first, last))
        inside, outside = decide(self.problem, lo, hi)
        return meets & ~outside & (cut | ~inside)

    def edge_cells(self, count: int) -> tuple[Ints, float]:
        """A uniform sample of the cells on K's edge, and the log of how many each stands for.

        Ranges of cells are halved, those off the edge are dropped, and the rest are thinned.
        """
        first = np.zeros((1, *self.problem.lo.shape), np.int64)
        span = np.full_like(first[0], 1 << (self.mesh.size - 1).bit_length())
        weight, rng = 0.0, np.random.default_rng(0)
        while True:
            first = first[(first < self.mesh.size).all(axis=(1, 2))]
            first = first[self.on_edge(first, np.minimum(first + span, self.mesh.size) - 1)]
            room = count if span.max() == 1 else max(count, min(_CELLS, 4 * count))
            if len(first) > room:
                weight += math.log(len(first) / room)
                first = first[rng.choice(len(first), room, replace=False)]
            if not len(first) or span.max() == 1:
                return first, weight
            step = np.zeros_like(span)
            step.flat[span.argmax()] = span.max() // 2
            first, span = np.concatenate([first, first + step]), span - step


def _spread(count: int, shape: tuple[int, ...]) -> Floats:
    """(count · shifts, n, d): a Kronecker sequence in [0, 1), under random shifts in turn."""
    entries, root = math.prod(shape), 2.0
    for _ in range(32):  # root^(entries + 1) = root + 1 generalises the golden ratio
        root = (1 + root) ** (1 / (entries + 1))
    steps = root ** -np.arange(1.0, entries + 1) if entries <= 16 else uniform(1, entries)
    points = np.arange(count)[:, None, None] * steps + uniform(0, _SHIFTS, entries)
    return (points % 1).reshape(-1, *shape)


def _mean(norms: Floats, p: float) -> float:
    """`cautious_mean` for cells in the order of `_spread`."""
    groups = norms[: len(norms) // _SHIFTS * _SHIFTS].reshape(-1, _SHIFTS)
    return cautious_mean(
        combine(groups, p, axis=0) - math.log(len(groups)) / p, p, _STANDARD_ERRORS
    )


def _tied_share(problem: Problem, size: int) -> float:
    """The share of cells in which two tokens are equal: 1 - Π (1 - j/B)."""
    shares = np.arange(problem.tokens) * math.exp(-problem.features * math.log(size))
    return 1.0 if shares[-1] >= 1 else -math.expm1(float(np.log1p(-shares).sum()))
