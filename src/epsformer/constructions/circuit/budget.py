"""Shares the tolerance among the steps, by each one's influence on the outputs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from epsformer.constructions.circuit.cases import split
from epsformer.constructions.circuit.gadgets.design import Spline, design, require_bridge
from epsformer.constructions.circuit.gadgets.kit import BeyondFloats
from epsformer.numeric.rational import Span, nearest
from epsformer.program.ranges import Ranges
from epsformer.program.steps import Program, Step
from epsformer.progress import Progress

APPETITE = {"square": 1.0, "product": 1.5, "curve": 4.0, "top": 0.05}
"""Blocks that a step saves when its tolerance doubles, relatively. Other steps are exact."""

FINEST = {"square": 1, "product": 1, "curve": 64, "top": 1}
"""In roundings of the step's largest value: a smaller tolerance gains nothing."""

_COSTLY = ("square", "product", "curve")


@dataclass(frozen=True)
class Share:
    """A ``constant`` step varies too little to be worth computing."""

    constant: bool = False
    tolerance: float = 0.0
    spline: Spline | None = None
    room: int = 4  # units in one block
    cases: Mapping[str, Any] = field(default_factory=dict)  # claims that bound its error by cases


def allot(
    program: Program, ranges: Ranges, budget: float, dtype: str, units: int, progress: Progress
) -> list[Share]:
    """From the outputs backwards, since a spline's slope depends on its own tolerance.

    A gadget takes at most ``units`` in a block. Raises BeyondFloats if a curve cannot be fitted.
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
    rooms = _rooms(steps, units)
    readers: dict[int, dict[tuple[int, int], np.ndarray]] = {}  # influence by product and side
    for index in reversed(range(len(steps))):
        progress("fitting", len(shares), len(steps))
        step, span, felt = steps[index], ranges.results[index], influence[index] > 0
        tolerance = 0.0
        if step.op in APPETITE and felt.any():
            with np.errstate(all="ignore"):
                tolerance = APPETITE[step.op] * (budget / appetites / influence[index])[felt].min()
            finest = FINEST[step.op] * float(info.eps) / 2 * nearest(span.magnitude)
            tolerance = max(float(tolerance), finest, float(info.tiny))
        negligible = not felt.any() or nearest(span.width / 2) <= tolerance
        if step.op == "unknown" or (negligible and not (step.op == "sum" and step.detail)):
            shares.append(Share(constant=True))
            continue
        spline = None
        if step.op == "curve":
            require_bridge(program.name(index), ranges.curves[index], tolerance)
            spline = design(step.detail, ranges.supports[index], tolerance, rooms[index])
            if spline is None:
                raise BeyondFloats(f"`{program.name(index)}` needs too many pieces")
        slopes = [spline.fit.steepest] if spline else _slopes(step.op, ranges.arguments[index])
        shares.append(Share(False, tolerance, spline, rooms[index]))
        passed, products = influence[index], readers.pop(index, {})
        free = [key for key in products if not shares[len(steps) - 1 - key[0]].cases]
        if spline and (found := split(program, ranges, index, spline, free)):
            shares[-1] = replace(shares[-1], cases={"cuts": found.cuts})
            passed = np.maximum(passed - sum(products[key] for key in found.reliefs), 0)
            for (product, side), relief in found.reliefs.items():
                at = len(steps) - 1 - product
                shares[at] = replace(shares[at], cases={"by cases": [side, index]})
                passed = passed + 2 * relief * products[product, side]
        for side, (form, slope) in enumerate(zip(step.args, slopes, strict=True)):
            for variable, coefficient in form.terms.items():
                influence[variable] += (part := passed * slope * abs(nearest(coefficient)))
                if step.op == "product" and steps[variable].op == "curve":
                    readers.setdefault(variable, {})[index, side] = part
    progress("fitting", len(steps), len(steps))
    return shares[::-1]


def _slopes(op: str, spans: Sequence[Span]) -> list[float]:
    """How far the step can move when each argument moves by 1."""
    sizes, widths = [nearest(s.magnitude) for s in spans], [nearest(s.width) for s in spans]
    if op in ("square", "product"):
        return sizes[::-1] if op == "product" else [2 * sizes[0]]
    if op == "attend":
        half, reach = len(spans) // 2, widths[0] / 2
        queries = [reach * width / 2 for width in widths[1 + half :]]
        return [1.0, *queries, *(reach * size for size in sizes[1 : 1 + half])]
    return [1 + 2 * sizes[2], 2.0, widths[0]] if op == "ranked" else [1.0] * len(spans)


def _rooms(steps: Sequence[Step], units: int) -> list[int]:
    """Gadgets that can run side by side share a block's units."""
    levels: list[int] = []
    for step in steps:
        levels.append(max((levels[v] for v in step.operands), default=0) + (step.op in _COSTLY))
    crowd = Counter(level for level, step in zip(levels, steps, strict=True) if step.op in _COSTLY)
    return [max(min(units, 4), units // max(crowd[level], 1)) for level in levels]
