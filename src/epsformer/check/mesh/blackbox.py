"""What saved samples say about a black box: a cone on each cell, or an estimate from probes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.mesh.cells import Cells, Ints
from epsformer.check.mesh.integrand import Cone
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import Floats, combine, exponent, log
from epsformer.check.mesh.points import Mask, probes
from epsformer.check.mesh.table import ANCHORS, PROBED, all_representatives, chunk_size
from epsformer.errors import CheckError, EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.problem import Problem

_NOISE = 2.0**-40  # of a function's value: rounding, not slope
_JUMP = 4  # times the probes' largest error; a smooth function's steps are about twice that error
_STANDARD_ERRORS = 3  # added to a sampled mean

Sample = tuple[Floats, Floats]  # points, and the function's values there


@dataclass(frozen=True)
class Samples:
    """A black box at the representatives of all rows with ties, and at the probes."""

    problem: Problem
    mesh: Mesh
    points: Floats
    found: Mask
    anchors: Floats
    probes: Floats
    probed: Floats
    share: float  # of the box that K takes

    @classmethod
    def read(cls, problem: Problem, mesh: Mesh, saved: Mapping[str, NDArray[Any]]) -> "Samples":
        """Find again the points that belong to the ``saved`` values."""
        at, share = probes(problem)
        values = []
        for name, count in ((ANCHORS, Cells.every(problem, mesh.size).count), (PROBED, len(at))):
            shape = (count, problem.tokens, problem.outputs)
            if name not in saved or saved[name].shape != shape:
                raise CheckError(f"expected the function's values as {name}, of shape {shape}")
            if not np.isfinite(saved[name]).all():
                raise CheckError(f"{name} holds a value that is not finite")
            values.append(np.asarray(saved[name], np.float64))
        points, found = all_representatives(problem, mesh)
        return cls(problem, mesh, points, found, values[0], at, values[1], share)

    def cone(self, rows: slice) -> Cone:
        """The integrand for those rows. Without a Lipschitz constant its slope is 0."""
        limit = reach(self.problem, self.probed)
        return Cone(self.problem, self.points[rows], self.anchors[rows], self.found[rows], limit)

    def oscillation(self) -> tuple[float, float]:
        """The log norm and the largest size of f's distance from its cells' values, estimated.

        The probes give that. They can miss a jump, so a step between neighbouring cells that is
        far larger than any that they saw is charged to half a cell besides.
        """
        found, _, anchors = self._of(self.mesh.locate(self.probes))
        gaps = np.where(found[:, None, None], self.probed - anchors, self.probed)
        norm, seen = sampled_norm(self.problem, gaps, self.share)
        p, sides = exponent(self.problem), (self.problem.hi - self.problem.lo) / self.mesh.size
        half_cell, norms, largest = float(log(sides).sum()) - math.log(2), [norm], seen
        for copies, (_, here), (_, there) in self._neighbours(diagonal=False):
            steps = np.abs(here / 2 - there / 2).reshape(len(here), self.anchors[0].size)
            jumps = steps.max(axis=1) / _JUMP > seen / 2
            each = combine(log(steps[jumps]), p, axis=1) + math.log(2)
            norms.append(float(combine(each + (copies[jumps] + half_cell) / p, p)))
            largest = max(largest, 2 * float(steps[jumps].max(initial=0)))
        return float(combine(norms, p)), largest

    def require_lipschitz(self) -> None:
        """Refuse if probes, or the representatives of neighbouring cells, differ too steeply."""
        first, second = np.triu_indices(len(self.probes), 1)
        self._compare(
            self.probes[first], self.probed[first], self.probes[second], self.probed[second]
        )
        found, points, anchors = self._of(self.mesh.locate(self.probes))
        self._compare(self.probes[found], self.probed[found], points[found], anchors[found])
        for _, here, there in self._neighbours(diagonal=True):
            self._compare(*here, *there)

    def _neighbours(self, *, diagonal: bool) -> Iterator[tuple[Floats, Sample, Sample]]:
        """Adjacent cells that meet K: the log of each pair's multiplicity, and its two samples."""
        every, entries = Cells.every(self.problem, self.mesh.size), self.problem.lo.size
        for rows, codes in every.chunks(chunk_size(self.problem)):
            digits, copies = self.mesh.digits(codes), every.log_multiplicity(codes)
            for entry in range(entries + diagonal):
                step = np.arange(entries).reshape(self.problem.lo.shape) == entry
                moved = np.minimum(digits + (step if step.any() else 1), self.mesh.size - 1)
                found, points, anchors = self._of(moved)
                found &= self.found[rows]
                here = self.points[rows][found], self.anchors[rows][found]
                yield copies[found], here, (points[found], anchors[found])

    def _of(self, digits: Ints) -> tuple[Mask, Floats, Floats]:
        """``found``, ``points`` and ``anchors`` of any cells, in those cells' order of tokens."""
        rows, order = Cells.every(self.problem, self.mesh.size).locate(self.mesh.codes(digits))
        place = rows[:, None], np.argsort(order, axis=1)
        return self.found[rows], self.points[place], self.anchors[place]

    def _compare(self, x: Floats, fx: Floats, y: Floats, fy: Floats) -> None:
        constant = self.problem.lipschitz or 0.0
        with np.errstate(all="ignore"):
            run, rise = np.abs(x - y).max(axis=(1, 2)), np.abs(fx - fy).max(axis=(1, 2))
            size = np.abs(fx).max(axis=(1, 2)) + constant * (run + np.abs(x).max(axis=(1, 2)))
            slopes = np.where(rise > constant * run + _NOISE * size, rise / run, 0.0)
        if slopes.any():
            worst = int(slopes.argmax())
            raise EpsformerError(
                f"the function contradicts lipschitz={constant:g}: it changes by {rise[worst]:.6g} "
                f"between x = {x[worst].tolist()} and x = {y[worst].tolist()}, which are "
                f"{run[worst]:.6g} apart in the max norm. "
                + (
                    f"The constant is at least about {format_bound(slopes[worst])}"
                    if math.isfinite(slopes[worst])
                    else "It must give the same value each time"
                )
            )


def reach(problem: Problem, probed: Floats) -> float:
    """A bound on |f| over K, from its values at the probes."""
    sizes = np.abs(probed).max(axis=(1, 2))
    if problem.lipschitz is None:
        return float(sizes.max())
    return float(sizes.min()) + problem.lipschitz * float((problem.hi - problem.lo).max())


def sampled_norm(problem: Problem, gaps: Floats, share: float) -> tuple[float, float]:
    """From errors (probes, n, k): a cautious estimate of their log norm on K, and the largest."""
    p = exponent(problem)
    norms = combine(log(np.abs(gaps)).reshape(len(gaps), -1), p, axis=1)
    measure = float(log(problem.hi - problem.lo).sum()) + math.log(share)
    return cautious_mean(norms, p, _STANDARD_ERRORS) + measure / p, float(np.abs(gaps).max())


def cautious_mean(norms: Floats, p: float, standard_errors: float) -> float:
    """log (mean + ``standard_errors`` standard errors of exp(norms)^p)^(1/p)."""
    top = float(norms.max(initial=-np.inf))
    if not math.isfinite(top):
        return top
    with np.errstate(all="ignore"):
        powers = np.exp(p * (norms - top))
    mean = powers.mean() + standard_errors * powers.std() / math.sqrt(len(powers))
    return top + math.log(mean) / p
