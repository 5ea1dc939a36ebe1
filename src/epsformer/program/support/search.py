"""Halves boxes of inputs until each is outside K, or keeps a curve's argument clear of trouble."""

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula import faults
from epsformer.formula.influence import Mask
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import nearest
from epsformer.program.curves import Expression
from epsformer.program.support.probing import Probe
from epsformer.program.support.terrain import Terrain, meets

WORK = 6_000_000  # intervals evaluated, before the search gives up
PATIENCE = WORK // 16  # before it asks whether the argument touches the edge of a domain
ROUND_WORK = 3_000  # what one step costs on a round with next to no boxes
HALVINGS = 60  # of each variable
PROBES = 64  # boxes whose points are tried, on every eighth round
LOOSENESS = 4  # an enclosure may exceed the curve's known size this many times


class Search:
    """For one token after another. ``place`` is where the argument met a jump, if it did."""

    def __init__(self, terrain: Terrain, name: str) -> None:
        self.terrain, self.name = terrain, name
        self.work, self.place, self.touching = 0, "", False
        self.change: float | None = None  # of the whole function at that place, if it is known

    def run(self, probe: Probe) -> Array:
        """(count, 2): intervals that hold the argument. None has a pole of the curve."""
        terrain, region = self.terrain, probe.region
        variables = np.argwhere(probe.inputs & (region.lo < region.hi)).tolist()
        lo, hi = region.lo[None], region.hi[None]
        settled, size, patient = [np.empty((0, 2))], 0.0, True
        for turn in range(HALVINGS * len(variables) + 1):
            possible = probe.truth(lo, hi)[0]
            lo, hi = lo[possible], hi[possible]
            if not len(lo):
                break
            argument = probe.argument(lo, hi)
            values = terrain.values(argument)
            clear = terrain.clear(argument, values)
            size = max(size, float(values.abs().lo[clear].max(initial=0)))
            self.work += len(lo) * probe.box_work + (len(probe.cone) + 4) * ROUND_WORK
            last = self.work > WORK or turn == HALVINGS * len(variables)
            if (last or turn % 8 == 0 or (patient and self.work > PATIENCE)) and not clear.all():
                chosen = np.unique(np.linspace(0, (~clear).sum() - 1, PROBES).astype(int))
                boxes = Interval(lo[~clear], hi[~clear])[chosen]
                points = np.concatenate([boxes.cut, boxes.lo, boxes.hi])
                self._try(probe, points)
                polar = ~clear & meets(argument, [cell.span for cell in terrain.survey.unbounded])
                if not polar.any() and (last or (patient and self.work > PATIENCE)):
                    self.touching = self.touching or self._touches(probe, points)
                    last = last or self.touching
                patient = self.work <= PATIENCE
                if last:
                    self._give_up(probe, Interval(lo, hi), polar, ~clear & values.defined)
                clear = terrain.clear(argument, values)
            loose = terrain.bridged and values.defined.all()  # a jump alone needs no more boxes
            done = last | (clear & (loose | (values.mag <= LOOSENESS * size)))
            settled.append(np.stack([argument.lo, argument.hi], 1)[done])
            if done.all():
                break
            lo, hi = _halve(lo[~done], hi[~done], variables[turn % len(variables)])
        return np.concatenate(settled)

    def _try(self, probe: Probe, points: Array) -> None:
        """Refuse if the curve fails at a point. A box is connected, so look between them too."""
        terrain, argument = self.terrain, probe.argument(points, points)
        failing = probe.truth(points, points)[1]
        for end in (argument.lo, argument.hi):
            failing = failing & ~terrain.values(Interval.point(end)).defined
        if failing.any():
            value = argument.mid[failing.argmax()]
            raise self._fault(probe, probe.place(points[failing.argmax()]), value)
        if probe.region.condition is not None:
            return

        def crossings(level: float) -> Array:
            below, above = points[argument.hi < level], points[argument.lo > level]
            sides = zip((below, above), np.arange(8) * [[0.618], [0.414]] % 1, strict=True)
            below, above = (side[(shares * len(side)).astype(int)] for side, shares in sides)
            return probe.crossings(below, above, level)

        least, most = argument.hi.min(), argument.lo.max()
        for span in (cell.span for cell in terrain.survey.unbounded):
            if least < nearest(span.middle) < most and nearest(span.width) < _narrow(terrain):
                place = probe.place(crossings(nearest(span.middle))[2, 0], near=True)
                raise faults.undecided(self.name, place, out_of_work=False)
        jumps = [(size, nearest(span.middle)) for span, size in terrain.survey.jumps]
        if not terrain.bridged and (crossed := [jump for jump in jumps if least < jump[1] < most]):
            point, self.change = probe.jump(crossings(max(crossed, key=_plainest)[1]))
            terrain.bridged, self.place = True, probe.place(point, near=True)

    def _touches(self, probe: Probe, points: Array) -> bool:
        """Whether the argument comes to the edge of the curve's domain. Refuses if it goes on."""
        if self.terrain.values(Interval(*self.terrain.ends)).defined:
            return False
        point, margin = probe.descend(points, self.terrain.margin)
        self._try(probe, point[None])
        return margin <= _narrow(self.terrain)

    def _give_up(self, probe: Probe, boxes: Interval, polar: Mask, jumping: Mask) -> None:
        """Refuse what may be a pole. A jump can be bridged, and the edge of a domain clamped."""

        def place(boxes: Interval) -> str:
            return probe.place(boxes.mid[probe.truth(boxes.lo, boxes.hi)[1].argmax()], near=True)

        if polar.any():
            raise faults.undecided(self.name, place(boxes[polar]), out_of_work=self.work > WORK)
        if jumping.any() and not self.terrain.bridged:
            self.terrain.bridged, self.place = True, place(boxes[jumping])

    def _fault(self, probe: Probe, place: str, value: float) -> EpsformerError:
        """What goes wrong when the curve's argument is ``value``."""
        curve, graph = self.terrain.curve, probe.program.graph
        if isinstance(curve, Expression):
            if np.isinf(curve.evaluate(np.array(value))):
                return faults.overflow(self.name, place)
            return EpsformerError(
                f"{self.name} is undefined at {place}, and no limit could be found for it there; "
                "narrow the domain, or cut the place out with `where`"
            )
        op = graph.nodes[probe.program.steps[probe.index].source].op if graph else ""
        whole = curve.parameter % 1 == 0
        if not curve.partial or (curve.name == "power" and value != 0 and (value > 0 or whole)):
            return faults.overflow(self.name, place)
        if op == "pow" and curve.name == "log":
            return EpsformerError(
                f"{self.name} has the base {value:.6g} at {place}, and a circuit needs a positive "
                'base where the exponent varies; narrow the domain, or use method="compact"'
            )
        operand = {"div": "denominator", "pow": "base"}.get(op, "argument")
        return faults.undefined(self.name, place, operand, value)


def _plainest(jump: tuple[float, float]) -> tuple[float, float]:
    """Prefers a large jump, and then one near 0."""
    return float(f"{jump[0]:.2g}"), -abs(jump[1])


def _narrow(terrain: Terrain) -> float:
    return 1e-9 * (terrain.ends[1] - terrain.ends[0])


def _halve(lo: Array, hi: Array, variable: list[int]) -> tuple[Array, Array]:
    """Both halves of each box. A box that floats cannot halve stays as it is."""
    entry = (slice(None), variable[0], variable[1])
    middle = Interval(lo[entry], hi[entry]).cut
    splits = (lo[entry] < middle) & (middle < hi[entry])
    left_hi, right_lo = hi.copy(), lo.copy()
    left_hi[entry], right_lo[entry] = np.where(splits, middle, hi[entry]), middle
    return np.concatenate([lo, right_lo[splits]]), np.concatenate([left_hi, hi[splits]])
