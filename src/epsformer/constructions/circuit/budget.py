"""Shares the tolerance among the steps, by each one's influence on the outputs."""

from dataclasses import dataclass

import numpy as np

from epsformer.constructions.circuit.spline import Spline, design
from epsformer.numeric.rational import nearest
from epsformer.program.ranges import Ranges
from epsformer.program.steps import Program
from epsformer.progress import Progress

APPETITE = {"square": 1.0, "product": 1.5, "curve": 4.0, "top": 0.05}
"""Blocks that a step saves when its tolerance doubles, relatively. Other steps are exact."""

FINEST = {"square": 1, "product": 1, "curve": 64, "top": 1}
"""In roundings of the step's largest value: a smaller tolerance gains nothing."""


@dataclass(frozen=True)
class Share:
    """A ``constant`` step varies too little to be worth computing."""

    constant: bool = False
    tolerance: float = 0.0
    spline: Spline | None = None


def allot(
    program: Program, ranges: Ranges, budget: float, dtype: str, progress: Progress
) -> list[Share]:
    """From the outputs backwards, since a spline's slope depends on its own tolerance.

    Raises FloatingPointError if a curve cannot be fitted in floats.
    """
    steps, info = program.steps[: program.live], np.finfo(dtype)
    influence = np.zeros((len(steps), len(program.outputs)))
    for output, form in enumerate(program.outputs):
        for variable, coefficient in form.terms.items():
            influence[variable, output] = abs(nearest(coefficient))
    feeds = influence > 0
    for index in reversed(range(len(steps))):
        feeds[steps[index].operands] |= feeds[index]
    appetites = np.maximum([APPETITE.get(step.op, 0) for step in steps] @ feeds, 0.05)

    shares: list[Share] = []
    for index in reversed(range(len(steps))):
        progress("fitting", len(shares), len(steps))
        step, span, felt = steps[index], ranges.results[index], influence[index] > 0
        tolerance = 0.0
        if step.op in APPETITE and felt.any():
            with np.errstate(all="ignore"):
                tolerance = APPETITE[step.op] * (budget / appetites / influence[index])[felt].min()
            finest = FINEST[step.op] * float(info.eps) / 2 * nearest(span.magnitude)
            tolerance = max(float(tolerance), finest, float(info.tiny))
        if step.op == "unknown" or not felt.any() or nearest(span.width / 2) <= tolerance:
            shares.append(Share(constant=True))
            continue
        spline, sizes = None, [nearest(arg.magnitude) for arg in ranges.arguments[index]]
        slopes = [1.0] * len(sizes)
        if step.op == "curve":
            if (spline := design(step.detail, ranges.supports[index], tolerance)) is None:
                raise FloatingPointError(f"`{program.name(index)}` needs too many pieces")
            slopes = [spline.fit.steepest]
        elif step.op in ("square", "product"):
            slopes = sizes[::-1] if step.op == "product" else [2 * sizes[0]]
        shares.append(Share(False, tolerance, spline))
        for form, slope in zip(step.args, slopes, strict=True):
            for variable, coefficient in form.terms.items():
                influence[variable] += influence[index] * slope * abs(nearest(coefficient))
    progress("fitting", len(steps), len(steps))
    return shares[::-1]
