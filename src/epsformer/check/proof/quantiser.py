"""Guard, normalisation, sentinel and quantiser: from an input to a grid point.

Level l stands for the grid point l/m. With positions, digit i of token j is level j·m + i; without,
level i. A row has one quantiser step for each level, in order.
"""

import math
from dataclasses import dataclass
from itertools import accumulate

from epsformer.check.mesh import Mesh
from epsformer.check.proof.network import Exact, Network, require
from epsformer.check.proof.rows import EVERYTHING, RowMap, Span, image, row_maps
from epsformer.numeric.rational import Q


@dataclass(frozen=True)
class Exterior:
    """Each entry ends in ``hull``, and at most at ``sentinel`` if it began beyond the margin."""

    hull: Span
    sentinel: Exact


class Quantiser:
    """The blocks up to the end of the stage "quantise", as maps of each input feature."""

    def __init__(self, net: Network, mesh: Mesh) -> None:
        self._net, self._mesh = net, mesh
        blocks, features = net.stages["quantise"], mesh.lo.shape[1]
        self._before, self._steps = row_maps(net, range(blocks.start)), row_maps(net, blocks)
        require(not net.weights.pos[:, features:].any(), "expected padding without positions", 0)
        for maps in (*self._before[features:], *self._steps[features:]):
            for row_map in maps[:1]:
                require(False, "expected the padding rows to stay 0", row_map.block)

    def error(self, tokens: int) -> Exact:
        """How far from its grid point a core of one of the first ``tokens`` tokens can end."""
        mesh, start = self._mesh, self._net.stages["quantise"].start
        worst, levels = Q(0), tokens * mesh.size
        for row in range(mesh.lo.shape[1]):
            steps = self._steps[row]
            require(len(steps) == levels, f"expected {levels} steps on row {row}", start)
            cores = [core for token in range(tokens) for core in self._cores(token, row)]
            ends = _follow(self._net, steps, cores, top=tokens + 1)
            for level, (step, (lo, hi)) in enumerate(zip(steps, ends, strict=True)):
                point = Q(level, mesh.size)
                worst = max(worst, hi - point, point - lo)
                require(16 * mesh.size * worst <= 1, "a core misses its grid point", step.block)
        return worst

    def exterior(self) -> Exterior:
        """What becomes of any real input, in a network without positions."""
        net, mesh = self._net, self._mesh
        hulls: list[Exact] = []
        sentinels = []
        for row in range(mesh.lo.shape[1]):
            maps = self._before[row] + self._steps[row]
            margin = mesh.margin * mesh.step[0, row]
            below = (-math.inf, mesh.lo[0, row] - margin)
            above = (mesh.hi[0, row] + margin, math.inf)
            hulls.extend(image(net, maps, EVERYTHING))  # bounded, or a step has refused it
            sentinels += [image(net, maps, side)[1] for side in (below, above)]
        return Exterior((min(0, *hulls), max(0, *hulls)), max(sentinels))

    def _cores(self, token: int, row: int) -> list[Span]:
        """The cores of an entry's cells, as the first step sees them."""
        mesh = self._mesh
        lo, step = mesh.lo[token, row], mesh.step[token, row]
        below, above = mesh.strips
        maps = [RowMap(0, (), self._net.weights.pos[token, row]), *self._before[row]]
        cores = ((lo + (i + below) * step, lo + (i + 1 - above) * step) for i in range(mesh.size))
        return [image(self._net, maps, core) for core in cores]


def _follow(net: Network, steps: list[RowMap], cores: list[Span], top: int) -> list[Span]:
    """Where each core ends, in one pass.

    Right of its knots a step is the identity, but rounds; left of them all its units are off. So a
    core that starts right of the earlier steps and ends left of the later ones meets its own alone.
    """
    for step in steps:
        slope, offset = (sum(unit[i] * unit[2] for unit in step.units) for i in (0, 1))
        rising = step.units and all(a > 0 for a, _, _ in step.units)
        local = rising and not (slope or offset or step.shift)
        require(local, "expected a step that moves nothing outside its knots", step.block)
    starts = [min(knot - net.gamma * abs(knot) for knot in step.knots) for step in steps]
    later = [*accumulate(reversed(starts), min, initial=Q(top))][-2::-1]
    ends, drift, passed = [], Q(0), Q(-top)
    for step, (lo, hi), limit in zip(steps, cores, later, strict=True):
        lo, hi = lo - drift, hi + drift
        require(passed <= lo and hi <= top, "a core meets the step of another cell", step.block)
        lo, hi = step.image(net, (lo, hi))
        require(hi + net.gamma * abs(hi) <= limit, "a core meets a later step", step.block)
        ends.append((lo, hi))
        drift += net.rounding(step.magnitude(top))
        passed = max(passed, *step.knots)
    return ends
