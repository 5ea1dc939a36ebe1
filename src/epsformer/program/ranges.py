"""The range of every step of a program over a region."""

from dataclasses import dataclass

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula import faults
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, Span
from epsformer.program.cells import (
    enclose_arguments,
    enclose_form,
    enclose_step,
    interval_of,
    span_of,
    within,
)
from epsformer.program.curve import Curve
from epsformer.program.region import Region
from epsformer.program.steps import Limits, Program
from epsformer.program.support import find_support

CELLS = 64  # of each token's own box, so that x - x*x is seen to be small
CELLS_IN_ALL = 1 << 14


@dataclass(frozen=True)
class Ranges:
    """Enclosures over the region, by step.

    A curve's ``support`` is the ascending intervals that hold its argument. The curve is
    continuous on each: its poles and jumps lie in the gaps.
    """

    results: list[Span]
    arguments: list[tuple[Span, ...]]
    supports: dict[int, tuple[Span, ...]]
    outputs: list[Span]


def find_ranges(program: Program, region: Region, count: int | None = None) -> Ranges:
    """Enclose the first ``count`` steps, or all needed ones; refuse a pole, a jump or overflow."""
    count = program.needed if count is None else count
    x = _token_cells(region)
    found = Ranges([], [], {}, [])
    values: dict[int, Interval] = {}
    last_use = program.last_uses(count)
    for index, step in enumerate(program.steps[:count]):
        name = program.name(index) if step.args else "x"
        args = enclose_arguments(step, program.steps, values)
        spans = [_span(*pair, name) for pair in zip(args, step.arg_limits, strict=True)]
        if step.op != "curve":
            result = enclose_step(step, args, x, region.varying)
        else:
            curve, support = step.detail, tuple(spans)
            if _continuous(curve, support):
                result = curve.enclose(args[0])
            else:
                support = _either_side(spans[0], step.clearance)
                if not _continuous(curve, support):
                    support = find_support(program, region, index, found.results)
                parts = [curve.enclose(interval_of(part)) for part in support]
                result = Interval(
                    np.min([part.lo for part in parts], 0), np.max([part.hi for part in parts], 0)
                )
                spans = [support[0].hull(support[-1])]
            found.supports[index] = support
        values[index] = within(result, step.limits)
        found.results.append(_span(values[index], step.limits, name))
        found.arguments.append(tuple(spans))
        for variable in step.operands:
            if last_use[variable] == index:
                del values[variable]
    for form in program.outputs:
        found.outputs.append(_span(enclose_form(form, values), (None, None), "the result"))
    return found


def _continuous(curve: Curve, parts: tuple[Span, ...]) -> bool:
    return all(curve.continuous(curve.enclose(interval_of(part))).all() for part in parts)


def _either_side(span: Span, clearance: Q) -> tuple[Span, ...]:
    """The parts of ``span`` that are at least ``clearance`` from 0, or all of it if none is."""
    sides = Span(span.lo, min(span.hi, -clearance)), Span(max(span.lo, clearance), span.hi)
    return tuple(side for side in sides if side.width >= 0) or (span,)


def _span(values: Interval, limits: Limits, name: str) -> Span:
    if not (np.isfinite(values.lo).all() and np.isfinite(values.hi).all()):
        raise EpsformerError(f"{name} may overflow float64 on the domain; rescale the function")
    span = span_of(values)
    lo = span.lo if limits[0] is None else max(span.lo, limits[0])
    hi = span.hi if limits[1] is None else min(span.hi, limits[1])
    if lo > hi:
        raise faults.empty()
    return Span(lo, hi)


def _token_cells(region: Region) -> Interval:
    """(1, tokens or 1, cells, features): each token's box, cut into equal cells."""
    rows = 1 if region.same_for_all_tokens else len(region.lo)
    lo, hi = region.lo[:rows, None], region.hi[:rows, None]
    features = lo.shape[-1]
    parts = int(max(1, min(CELLS, CELLS_IN_ALL // len(region.lo))) ** (1 / features) + 1e-9)
    digits = np.stack([np.arange(parts**features) // parts**r % parts for r in range(features)], 1)

    def edge(digit: np.ndarray) -> np.ndarray:
        share = digit / parts
        return np.where(digit == parts, hi, np.clip(lo * (1 - share) + hi * share, lo, hi))[None]

    first, second = edge(digits), edge(digits + 1)
    return Interval(np.minimum(first, second), np.maximum(first, second))
