"""Where a curve's argument can lie, when its plain range holds a pole, a jump or a bad value.

Boxes of inputs are halved until each is outside K or keeps the argument clear of the trouble.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.formula.enclose import enclose
from epsformer.formula.graph import JUMPS
from epsformer.formula.interval import Interval
from epsformer.formula.program.cells import enclose_arguments, enclose_step, interval_of
from epsformer.formula.program.curve import Curve
from epsformer.formula.program.rational import Span, exact
from epsformer.formula.program.region import Region
from epsformer.formula.program.steps import Program
from epsformer.formula.symmetry import condition_asymmetry

WORK = 6_000_000  # intervals evaluated, before the search gives up
ROUND_WORK = 3_000  # what one step costs on a round with next to no boxes
HALVINGS = 60  # of each variable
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
        raise EpsformerError("no point of the domain satisfies `where`")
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

    def run(self, token: int) -> Floats:
        """(count, 2): intervals that hold the argument at ``token``, each free of trouble."""
        variables = self._variables(token)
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
            self.work += (len(self.cone) + 4) * (lo[..., 0].size + ROUND_WORK)
            last = self.work > WORK or turn == HALVINGS * len(variables)
            if (last or turn % 8 == 0) and not clear.all():
                self._refuse(lo[~clear], hi[~clear], token, unless_unproved=not last)
            done = clear & (last | (values.mag <= LOOSENESS * size))
            settled.append(np.stack([argument.lo, argument.hi], 1)[done])
            if done.all():
                break
            lo, hi = _halve(lo[~done], hi[~done], variables[turn % len(variables)])
        return np.concatenate(settled)

    def _variables(self, token: int) -> list[tuple[int, int]]:
        """The entries of x that the argument at ``token`` depends on, and that can vary."""
        read = {k: np.zeros(len(self.region.lo), bool) for k in (*self.cone, self.index)}
        read[self.index][token] = True
        used = np.zeros(self.region.lo.shape, bool)
        for k in (self.index, *reversed(self.cone)):
            step, tokens = self.program.steps[k], read[k]
            if step.op == "input":
                used[:, step.detail] |= tokens
            elif step.op in ("mean", "top"):
                tokens = np.ones_like(tokens)
            elif step.op == "pick":
                tokens = np.arange(len(tokens)) == step.detail
            for operand in step.operands:
                read[operand] |= tokens
        return [(j, r) for j, r in np.argwhere(used & (self.region.lo < self.region.hi)).tolist()]

    def _truth(self, lo: Floats, hi: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which boxes may meet K, and which lie inside it."""
        if self.region.condition is None:
            return np.ones(len(lo), bool), np.ones(len(lo), bool)
        truth = enclose(self.region.condition, Interval(lo, hi))
        fails, holds = (truth.hi == 0).reshape(len(lo), -1), (truth.lo == 1).reshape(len(lo), -1)
        return ~fails.any(axis=1), holds.all(axis=1)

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
                result, limit = enclose_step(step, args, x), interval_of(self.known[k])
                values[k] = Interval(  # where the result is NaN, this leaves the known range
                    np.minimum(np.fmax(result.lo, limit.lo), limit.hi),
                    np.maximum(np.fmin(result.hi, limit.hi), limit.lo),
                )
        ends = (np.broadcast_to(end, (*lo.shape[:2], 1)) for end in (args[0].lo, args[0].hi))
        return Interval(*(end[:, token, 0] for end in ends))

    def _refuse(self, lo: Floats, hi: Floats, token: int, *, unless_unproved: bool) -> None:
        """Name a point at which the curve fails, or else the place that could not be cleared."""
        chosen = np.unique(np.linspace(0, len(lo) - 1, 256).astype(int))
        lo, hi = lo[chosen], hi[chosen]
        points = np.concatenate([lo / 2 + hi / 2, lo, hi])
        argument = self._argument(points, points, token)
        inside = self._truth(points, points)[1]
        failing = inside
        for end in (argument.lo, argument.hi):
            failing = failing & ~self.curve.continuous(self.curve.enclose(Interval.point(end)))
        if unless_unproved and not failing.any():
            return
        place = points[np.argmax(failing if failing.any() else inside)]
        if not failing.any():  # "near 0" reads better than "near 8.67362e-19"
            place = np.where(np.abs(place) < 1e-12 * (self.region.hi - self.region.lo), 0, place)
        entries = np.array2string(
            place,
            separator=", ",
            threshold=24,
            formatter={"float_kind": "{:.6g}".format},
        )
        name, at = self.program.name(self.index), "x = " + " ".join(entries.split())
        if self.curve.name in JUMPS:
            raise EpsformerError(
                f"`{name}` jumps near {at}, and no Transformer is uniformly close to a jump. "
                "Write a kink with abs, maximum or clip, cut the jump out with `where`, or ask "
                'method="compact" for an L_p bound'
            )
        trouble = "is undefined or infinite at"
        if not failing.any():
            trouble = "has a pole, or could not be shown to be defined, near"
        raise EpsformerError(
            f"`{name}` {trouble} {at}. Narrow the domain, or cut the place out with `where`"
        )


def _halve(lo: Floats, hi: Floats, variable: tuple[int, int]) -> tuple[Floats, Floats]:
    """Both halves of each box. A box that floats cannot halve stays as it is."""
    entry = (slice(None), *variable)
    middle = lo[entry] / 2 + hi[entry] / 2
    splits = (lo[entry] < middle) & (middle < hi[entry])
    left_hi, right_lo = hi.copy(), lo.copy()
    left_hi[entry], right_lo[entry] = np.where(splits, middle, hi[entry]), middle
    return np.concatenate([lo, right_lo[splits]]), np.concatenate([left_hi, hi[splits]])
