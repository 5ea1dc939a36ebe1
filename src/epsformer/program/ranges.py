"""The range of every step of a program over a region."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula import faults
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Span
from epsformer.program.cells import (
    enclose_arguments,
    enclose_form,
    enclose_step,
    span_of,
    within,
)
from epsformer.program.region import Region
from epsformer.program.steps import Limits, Program
from epsformer.program.support import Support, locate

CELLS = 64  # of each token's own box, so that x - x*x is seen to be small
CELLS_IN_ALL = 1 << 14


@dataclass(frozen=True)
class Ranges:
    """Enclosures over the region, by step. Each curve also has a `Support`."""

    results: list[Span]
    arguments: list[tuple[Span, ...]]
    curves: dict[int, Support]
    outputs: list[Span]

    @cached_property
    def supports(self) -> dict[int, tuple[Span, ...]]:
        """The ascending intervals that hold each curve's argument."""
        return {index: support.parts for index, support in self.curves.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        """What a certificate must say about where it applies."""
        return tuple(dict.fromkeys(n for support in self.curves.values() for n in support.notes))


def find_ranges(program: Program, region: Region, count: int | None = None) -> Ranges:
    """Enclose the first ``count`` steps, or all needed ones; refuse a pole or an overflow."""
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
            support = locate(program, region, index, args[0], spans[0], found.results)
            found.curves[index], result = support, support.values
            spans = [support.parts[0].hull(support.parts[-1])]
        values[index] = within(result, step.limits)
        found.results.append(_span(values[index], step.limits, name))
        found.arguments.append(tuple(spans))
        for variable in step.operands:
            if last_use[variable] == index:
                del values[variable]
    for form in program.outputs:
        found.outputs.append(_span(enclose_form(form, values), (None, None), "the result"))
    return found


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
