"""Finds the products whose one factor is small wherever a curve in the other is steep."""

from dataclasses import dataclass

import numpy as np

from epsformer.check.circuit.cases import MAX_CUTS, intervals
from epsformer.constructions.circuit.gadgets.design import Spline
from epsformer.constructions.circuit.gadgets.fitting import Floats
from epsformer.numeric.rational import nearest
from epsformer.program.narrowing import Narrowing
from epsformer.program.ranges import Ranges
from epsformer.program.steps import Program

WORTHWHILE = 0.6  # of what the whole ranges would give


@dataclass(frozen=True)
class Split:
    """Where to cut a curve's argument. ``reliefs`` is, by product and side, what is left of the
    steepest slope times the largest other factor."""

    cuts: list[float]
    reliefs: dict[tuple[int, int], float]


@np.errstate(all="ignore")
def split(
    program: Program, ranges: Ranges, index: int, spline: Spline, readers: list[tuple[int, int]]
) -> Split | None:
    """For curve step ``index``, which is a term of one side of each product in ``readers``."""
    knots = spline.fit.knots
    if not readers or spline.reflections or len(knots) < 3:
        return None
    chords = np.abs(np.diff(_values(spline)) / np.diff(knots))
    if not chords.max() > 4 * chords.min():
        return None
    levels = np.log2(np.maximum(chords, chords.max() * 2.0**-120))
    fineness = next(
        f for f in (4, 2, 1, 0.25, 0) if np.count_nonzero(np.diff(levels * f // 1)) <= MAX_CUTS
    )
    cuts = knots[1:-1][np.diff(levels * fineness // 1) != 0].tolist()
    cases = intervals(ranges.arguments[index][0], cuts)
    firsts = np.searchsorted(knots, [nearest(case.lo) for case in cases], "right") - 1
    slopes = np.maximum.reduceat(chords, np.clip(firsts, 0, len(chords) - 1)) / chords.max()
    narrowing, reliefs = Narrowing(program, ranges, index, cases), {}
    for product, side in readers:
        whole = nearest(ranges.arguments[product][1 - side].magnitude)
        if (relief := (slopes * narrowing.sizes(product, 1 - side)).max() / whole) < WORTHWHILE:
            reliefs[product, side] = float(relief)
    return Split(cuts, reliefs) if reliefs else None


def _values(spline: Spline) -> Floats:
    """At the knots."""
    fit = spline.fit
    return fit.coefficients[0] + sum(
        sign * s * s for sign, s in zip(fit.signs, fit.y, strict=False)
    )
