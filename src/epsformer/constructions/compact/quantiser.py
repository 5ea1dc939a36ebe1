"""The mesh on a box, and the blocks that turn a token into the number of its cell."""

from dataclasses import dataclass

import numpy as np

from epsformer.check.mesh import Mesh
from epsformer.constructions import gates
from epsformer.constructions.blocks import Block, Unit
from epsformer.constructions.compact.draft import Array, Draft
from epsformer.constructions.compact.exact import ceil_log2, rescale, snap
from epsformer.constructions.compact.staircase import cell_blocks, cell_steps
from epsformer.constructions.magnitude import require_moderate
from epsformer.problem import Problem

FINEST = 1 << 24  # no model of a finer mesh fits, so its size alone matters
WIDEST_RAMP = 1 / 8  # as a share of a cell

_RAMP_BITS = 44  # a ramp this far below a feature's whole range keeps a step's rounding under 1/2
_NARROWEST = 2.0**-16  # of a token's side, as a share of the widest token's
_LEAST_RAMP = 2.0**-1000


@dataclass(frozen=True)
class Quantiser:
    """``size`` cells a side on the box [``lo``, ``hi``], with one ``ramp`` (d,) for each feature.

    The box has one row, or with positions one for each token; the encoding then lays the tokens'
    sides end to end. Corners and steps are multiples of the ramp, which is a power of two and
    several floats wide, so that all the weights are exact.
    """

    problem: Problem
    size: int
    lo: Array
    hi: Array
    ramp: Array

    @classmethod
    def of(cls, problem: Problem, size: int) -> "Quantiser":
        """Pad K's box, so that its faces are clear of the outer ramps."""
        require_moderate("the domain's ends", [problem.lo, problem.hi])
        places = problem.tokens if problem.positions else 1
        lo, hi = problem.lo[:places], problem.hi[:places]
        widest, largest = (hi - lo).max(axis=0), np.maximum(abs(lo), abs(hi)).max(axis=0)
        spacing = np.spacing(np.where(largest > 0, largest, 1.0))
        least = np.maximum(np.maximum(places * widest * 2.0**-_RAMP_BITS, 8 * spacing), _LEAST_RAMP)
        ramp = np.ldexp(1.0, ceil_log2(least))
        nominal = np.where(widest > 0, widest * _NARROWEST, 64 * ramp * min(size, FINEST))
        hi = np.maximum(hi, lo + nominal)
        lo, hi = (np.floor(lo / ramp) - 2) * ramp, (np.ceil(hi / ramp) + 3) * ramp
        return cls(problem, size, lo, hi, ramp)

    @property
    def share(self) -> float:
        """The largest share of a cell that a ramp takes."""
        return float((self.ramp / (self.hi - self.lo)).max()) * min(self.size, 1 << 60)

    @property
    def mesh(self) -> Mesh:
        """A step is within half a ramp of its cell's edge, and its own ramp lies below it."""
        share = min(self.share, WIDEST_RAMP)
        lo, hi = (np.broadcast_to(end, self.problem.lo.shape) for end in (self.lo, self.hi))
        return Mesh(lo, hi, self.size, (share, 2 * share), 2 * share)

    @property
    def pos(self) -> Array:
        """(1 or n, d): what is added to each token."""
        return self._starts - self.lo if self.problem.positions else np.zeros_like(self.lo)

    @property
    def _starts(self) -> Array:
        sides = self.hi - self.lo
        return np.cumsum(sides, axis=0) - sides

    @property
    def _exponents(self) -> dict[int, int]:
        """The scaling after which the widest cell of each feature is between 1/2 and 1 wide."""
        cells = (self.hi - self.lo).max(axis=0) / min(self.size, FINEST)
        return dict(enumerate((-ceil_log2(cells)).tolist()))

    def numbers(self) -> Array:
        """What `add_to` leaves in row 0 for each cell: token by token, then in order of code."""
        m, d = self.size, self.problem.features
        stride = m * sum(m**r for r in range(d))
        return (np.arange(len(self.lo))[:, None] * stride + np.arange(m**d)).ravel()

    def add_to(self, draft: Draft) -> None:
        """Leave the cell's number in row 0, far below zero if there is none, and 0 elsewhere."""
        features, sides = range(self.problem.features), self.hi - self.lo
        bottom = (self.lo + self.pos)[0] - 4 * self.ramp
        top = (self.hi + self.pos)[-1] + 4 * self.ramp
        with draft.stage("guard", "Clip each feature to just beyond the box, without overflow."):
            draft.add(*gates.guard({r: (bottom[r], top[r]) for r in features}))
        for r in features:
            draft.label(r, f"x[:, {r}], clipped and shifted")
        with draft.stage("scale", "Make a cell about one unit wide, by exact powers of two."):
            draft.add(*rescale(self._exponents))
        for r in features:
            draft.label(r, f"x[:, {r}], scaled")
        offsets = {}
        with draft.stage("quantise", "Send each feature to its cell's digit, highest cell first."):
            for r, exponent in self._exponents.items():
                ramps, starts = sides[:, [r]] / self.ramp[r], self._starts[:, [r]] / self.ramp[r]
                steps = starts + np.rint(ramps * np.arange(self.size) / self.size)
                edges = np.append(steps, ramps.sum()) - ramps.sum() - 4
                ramp = float(np.ldexp(self.ramp[r], exponent))
                floor = int(np.floor((edges[0] - 4) * ramp)) - 1
                offsets[r] = cell_steps(draft, r, edges * ramp, ramp, floor)
            draft.add(*snap(offsets))
        for r in features:
            draft.label(r, f"cell digit of x[:, {r}]")
        with draft.stage("merge", "Join a token's digits into one cell number."):
            draft.add(*self._merge())
        for r in features:
            draft.label(r, "0" if r else "cell number")

    def _merge(self) -> list[Block]:
        """z_0 += Σ m^r z_r, as relu(z_r) - relu(-z_r), then clear each z_r."""
        rows, m = range(1, self.problem.features), min(self.size, FINEST)
        units = [Unit({r: sign}, 0, {0: sign * m**r}) for r in rows for sign in (1, -1)]
        return [*gates.pack(units), *gates.clip_below(rows), *gates.clip_above(rows)]

    def blocks(self) -> int:
        """The depth of `add_to`."""
        d = self.problem.features
        short = len(gates.guard(dict.fromkeys(range(d), (0, 0)))) + len(rescale(self._exponents))
        return short + d * cell_blocks(len(self.lo) * self.size) + 2 + len(self._merge())
