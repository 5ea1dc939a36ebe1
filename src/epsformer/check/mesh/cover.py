"""How a mesh's cells lie against K's box, from exact lengths.

Floats would not do: an overhang of one ulp has the L_p norm 2^(-53/p), which is large for large p.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import TINY, Floats
from epsformer.check.mesh.points import Mask
from epsformer.numeric.rational import Q, rationals, up
from epsformer.problem import Problem

SLIVER = 2.0**-20  # a cell with less of its width in K's box only grazes it


class Overlap(NamedTuple):
    """For each cell, or range of cells."""

    outside: Floats  # the share of its volume that is outside K's box
    grazes: Mask  # next to none of it is inside
    meets: Mask  # it has a point of K's box


@dataclass(frozen=True, eq=False)
class Cover:
    """A ``mesh`` whose box holds K's."""

    problem: Problem
    mesh: Mesh

    def overlap(self, first: Ints, last: Ints | None = None) -> Overlap:
        """For the cells with digits (batch, n, d) from ``first`` to ``last``."""
        last = first if last is None else last
        beyond, misses = np.zeros(first.shape), np.zeros(first.shape, bool)
        for cells, (whole, part) in zip(
            (first, self.mesh.size - 1 - last), self._pads, strict=True
        ):
            beyond += np.maximum(whole - cells + part, 0)
            misses |= cells + (last + 1 - first) < whole + (part > 0)
        share = np.where(beyond > 0, np.clip(beyond / (last + 1 - first), TINY, 1.0), 0.0)
        with np.errstate(divide="ignore", under="ignore"):
            outside = np.abs(np.expm1(np.log1p(-share).sum(axis=(1, 2))))
        return Overlap(outside, (share > 1 - SLIVER).any(axis=(1, 2)), ~misses.any(axis=(1, 2)))

    @cached_property
    def _pads(self) -> list[tuple[Floats, Floats]]:
        """Below and above K's box: the whole cells (n, d), and the rest of one, rounded up."""
        mesh, split = self.mesh, np.vectorize(_in_cells, otypes=[np.float64] * 2)
        lo, hi = rationals(self.problem.lo), rationals(self.problem.hi)
        return [split(lo - mesh.lo, mesh.step), split(mesh.hi - hi, mesh.step)]


def _in_cells(length: Q, step: Q) -> tuple[int, float]:
    cells = length / step if length else length
    whole = int(cells.floor())
    return whole, up(cells - whole)
