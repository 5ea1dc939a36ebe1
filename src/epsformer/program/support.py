"""Where a curve's argument can lie, when its plain range holds a pole, a jump or a bad value.

Boxes of inputs are halved until each is outside K or keeps the argument clear of the trouble.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.formula import faults, render
from epsformer.formula.constraints import membership
from epsformer.formula.enclose import enclose
from epsformer.formula.symmetry import condition_asymmetry
from epsformer.numeric.functions import JUMPS
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Span, exact
from epsformer.program.cells import enclose_arguments, enclose_step, interval_of
from epsformer.program.curve import Curve
from epsformer.program.region import Region
from epsformer.program.steps import Program

WORK = 6_000_000  # intervals evaluated, before the search gives up
ROUND_WORK = 3_000  # what one step costs on a round with next to no boxes
HALVINGS = 60  # of each variable
PROBES = 64  # boxes whose points are tried, on every eighth round
LOOSENESS = 4  # an enclosure may exceed the curve's known size this many times

Floats = NDArray[np.float64]


def find_support(
    program: Program, region: Region, index: int, known: Sequence[Span]
) -> tuple[Span, ...]:
    """The support of curve step ``index``, given the earlier steps' ranges, or a refusal."""
    search = _Search(program, region, index, known)
    alike = (
        region.same_for_all_tokens
        and all(program.steps[k].op != "position" for k in search.cone)
        and (region.condition is None or condition_asymmetry(region.condition) is None)
    )
    tokens = range(1 if alike or program.steps[index].uniform else len(region.lo))
    ends = np.concatenate([search.run(token) for token in tokens])
    if not len(ends):
        raise faults.empty()
    return _merge(search.curve, ends[np.argsort(ends[:, 0])])


def _merge(curve: Curve, ends: Floats) -> tuple[Span, ...]:
    """Join sorted intervals (count, 2) wherever the curve is continuous between them."""
    lo, reach = ends[:, 0], np.maximum.accumulate(ends[:, 1])
    gaps = np.flatnonzero(reach[:-1] < lo[1:])
    gaps = gaps[~curve.continuous(curve.enclose(Interval(reach[gaps], lo[gaps + 1])))]
    firsts, lasts = [0, *(gaps + 1)], [*gaps, len(lo) - 1]
    return tuple(Span(exact(lo[a]), exact(reach[b])) for a, b in zip(firsts, lasts, strict=True))


class _Search:
    def __init__(self, program: Program, region: Region, index: int, known: Sequence[Span]) -> None:
        self.program, self.region, self.index, self.known = program, region, index, known
        self.step = program.steps[index]
        self.curve: Curve = self.step.detail
        needed = set(self.step.operands)
        for k in reversed(range(index)):
            if k in needed:
                needed.update(program.steps[k].operands)
        self.cone = sorted(needed)
        self.work = 0
        nodes = () if region.condition is None else region.condition.nodes
        entries = region.lo.size + sum(math.prod(node.shape) for node in nodes)
        self.box_work = (len(self.cone) + 4) * len(region.lo) + entries // 4

    def run(self, token: int) -> Floats:
        """(count, 2): intervals that hold the argument at ``token``, each free of trouble."""
        variables = np.argwhere(self._inputs(token) & (self.region.lo < self.region.hi)).tolist()
        lo, hi = self.region.lo[None], self.region.hi[None]
        settled, size = [np.empty((0, 2))], 0.0
        for turn in range(HALVINGS * len(variables) + 1):
            lo, hi = self._meeting_k(lo, hi)
            if not len(lo):
                break
            argument = self._argument(lo, hi, token)
            values = self.curve.enclose(argument)
            clear = self.curve.continuous(values)
            size = max(size, float(values.abs().lo[clear].max(initial=0)))
            self.work += len(lo) * self.box_work + (len(self.cone) + 4) * ROUND_WORK
            last = self.work > WORK or turn == HALVINGS * len(variables)
            if (last or turn % 8 == 0) and not clear.all():
                self._require_defined(lo[~clear], hi[~clear], token)
                if last:
                    raise self._uncleared(lo[~clear], hi[~clear], token)
            done = clear & (last | (values.mag <= LOOSENESS * size))
            settled.append(np.stack([argument.lo, argument.hi], 1)[done])
            if done.all():
                break
            lo, hi = _halve(lo[~done], hi[~done], variables[turn % len(variables)])
        return np.concatenate(settled)

    def _inputs(self, token: int) -> NDArray[np.bool_]:
        """The entries of x that the argument at ``token`` depends on."""
        read = {k: np.zeros(len(self.region.lo), bool) for k in (*self.cone, self.index)}
        read[self.index][token] = True
        used = np.zeros(self.region.lo.shape, bool)
        for k in (self.index, *reversed(self.cone)):
            step, tokens = self.program.steps[k], read[k]
            if step.op == "input":
                used[:, step.detail] |= tokens
            elif step.op in ("mean", "top", "attend", "ranked") or (
                step.op == "pick" and self.region.varying
            ):
                tokens = np.ones_like(tokens)
            elif step.op == "pick":
                tokens = np.arange(len(tokens)) == step.detail
            for operand in step.operands:
                read[operand] |= tokens
        return used

    def _truth(self, lo: Floats, hi: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which boxes may meet K, and which lie inside it."""
        if self.region.condition is None:
            return np.ones(len(lo), bool), np.ones(len(lo), bool)
        holds = enclose(self.region.condition, Interval(lo, hi))
        return membership(holds.map(lambda end: np.moveaxis(end, 0, -1)), len(lo))

    def _meeting_k(self, lo: Floats, hi: Floats) -> tuple[Floats, Floats]:
        possible = self._truth(lo, hi)[0]
        return lo[possible], hi[possible]

    def _argument(self, lo: Floats, hi: Floats, token: int) -> Interval:
        """(boxes,): the curve's argument at ``token``, at the points of K in each box."""
        x = Interval(lo[:, :, None], hi[:, :, None])
        values: dict[int, Interval] = {}
        for k in (*self.cone, self.index):
            step = self.program.steps[k]
            args = enclose_arguments(step, self.program.steps, values)
            if k < self.index:
                result, limit = (
                    enclose_step(step, args, x, self.region.varying),
                    interval_of(self.known[k]),
                )
                values[k] = Interval(  # where the result is NaN, this leaves the known range
                    np.minimum(np.fmax(result.lo, limit.lo), limit.hi),
                    np.maximum(np.fmin(result.hi, limit.hi), limit.lo),
                )
        ends = (np.broadcast_to(end, (*lo.shape[:2], 1)) for end in (args[0].lo, args[0].hi))
        return Interval(*(end[:, token, 0] for end in ends))

    def _require_defined(self, lo: Floats, hi: Floats, token: int) -> None:
        """Refuse if the curve fails on the middle or a far corner of some of these boxes."""
        chosen = np.unique(np.linspace(0, len(lo) - 1, PROBES).astype(int))
        points = np.concatenate([Interval(lo, hi).cut[chosen], lo[chosen], hi[chosen]])
        argument, failing = self._argument(points, points, token), self._truth(points, points)[1]
        for end in (argument.lo, argument.hi):
            failing = failing & ~self.curve.enclose(Interval.point(end)).defined
        if failing.any():
            name, value = self.program.name(self.index), argument.mid[failing.argmax()]
            place = render.place(points[failing.argmax()], self._inputs(token))
            raise self._fault(name, place, value)

    def _fault(self, name: str, place: str, value: float) -> EpsformerError:
        """What goes wrong when the curve's argument is ``value``."""
        assert self.program.graph is not None
        op, exponent = self.program.graph.nodes[self.step.source].op, self.curve.parameter
        in_domain = self.curve.name == "power" and value != 0 and (value > 0 or exponent % 1 == 0)
        if in_domain or not self.curve.partial:
            return faults.overflow(name, place)
        if op == "pow" and self.curve.name == "log":
            return EpsformerError(
                f"{name} has the base {value:.6g} at {place}, and a circuit needs a positive base "
                'where the exponent varies; narrow the domain, or use method="compact"'
            )
        operand = {"div": "denominator", "pow": "base"}.get(op, "argument")
        return faults.undefined(name, place, operand, value)

    def _uncleared(self, lo: Floats, hi: Floats, token: int) -> EpsformerError:
        box = Interval(lo, hi)[int(self._truth(lo, hi)[1].argmax())]
        scale = np.maximum(np.abs(self.region.lo), np.abs(self.region.hi))
        point = np.where(box.mag < 1e-12 * scale, 0, box.mid)  # "near 0", not "near 8.7e-19"
        name, place = self.program.name(self.index), render.place(point, self._inputs(token))
        if self.curve.name in JUMPS:
            return faults.jump(name, place)
        return faults.undecided(name, place, out_of_work=self.work > WORK)


def _halve(lo: Floats, hi: Floats, variable: list[int]) -> tuple[Floats, Floats]:
    """Both halves of each box. A box that floats cannot halve stays as it is."""
    entry = (slice(None), variable[0], variable[1])
    middle = Interval(lo[entry], hi[entry]).cut
    splits = (lo[entry] < middle) & (middle < hi[entry])
    left_hi, right_lo = hi.copy(), lo.copy()
    left_hi[entry], right_lo[entry] = np.where(splits, middle, hi[entry]), middle
    return np.concatenate([lo, right_lo[splits]]), np.concatenate([left_hi, hi[splits]])
