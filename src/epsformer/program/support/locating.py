"""Where a curve's argument can lie, and what the curve does there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epsformer.formula import faults
from epsformer.formula.symmetry import condition_asymmetry
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, Span, exact
from epsformer.program.cells import interval_of
from epsformer.program.curves import Expression
from epsformer.program.region import Region
from epsformer.program.steps import POINTWISE, Program
from epsformer.program.support.probing import Probe, cone
from epsformer.program.support.search import Search
from epsformer.program.support.terrain import Terrain


@dataclass(frozen=True)
class Support:
    """Wherever f is defined, the argument is in one of the ascending ``parts``.

    The curve is bounded on them, by ``values``. Its poles lie in the gaps, and so do its jumps,
    except for those of at most ``jump``, one of which is near ``place``.
    """

    parts: tuple[Span, ...]
    values: Interval
    notes: tuple[str, ...] = ()  # for the certificate
    jump: float = 0.0
    place: str = ""
    change: float | None = None  # of the whole function there, if that was measured


def locate(
    program: Program, region: Region, index: int, cells: Interval, span: Span, known: Sequence[Span]
) -> Support:
    """For curve step ``index``, whose argument has those ``cells`` and that ``span``; or a refusal.

    ``known`` holds the ranges of the earlier steps.
    """
    step, name = program.steps[index], program.name(index)
    terrain, parts = Terrain(step.detail, span), _either_side(span, step.clearance)
    if terrain.clear(interval_of(span)).all():
        return Support((span,), terrain.values(cells), _notes(terrain, [span], name, clamped=False))
    search = Search(terrain, name)
    if not all(terrain.clear(interval_of(part)).all() for part in parts):
        probes = (Probe(program, region, index, known, j) for j in _tokens(program, region, index))
        ends = np.concatenate([search.run(probe) for probe in probes])
        if not len(ends):
            raise faults.empty()
        parts = _merge(terrain, ends[np.argsort(ends[:, 0])])
    clamped = [pair for part in parts for pair in _clamped(terrain, part, name)]
    if not clamped:
        raise faults.undecided(name, "any point of the domain", out_of_work=True)
    narrowed = [part for part, _ in clamped] != parts
    parts, ranges = map(list, zip(*clamped, strict=True))
    values = Interval(np.min([r.lo for r in ranges], 0), np.max([r.hi for r in ranges], 0))
    jumps = terrain.survey.jumps if terrain.bridged else []
    jump = max((size for at, size in jumps if any(_shared(at, part) for part in parts)), default=0)
    notes = _notes(terrain, parts, name, clamped=narrowed)
    return Support(tuple(parts), values, notes, jump, search.place, search.change)


def _clamped(terrain: Terrain, part: Span, name: str) -> list[tuple[Span, Interval]]:
    """The stretches of ``part`` on which the curve is defined, with its values."""
    if (values := terrain.values(interval_of(part))).defined.all():
        return [(part, values)]
    if any(_shared(cell.span, part) for cell in terrain.survey.unbounded):
        raise faults.undecided(name, "the edge of its domain", out_of_work=True)
    shared = (both for run in terrain.runs if (both := _shared(part, run)))
    return [(both, interval_of(terrain.survey.values(both))) for both in shared]


def _notes(terrain: Terrain, parts: Sequence[Span], name: str, *, clamped: bool) -> tuple[str, ...]:
    holes = terrain.survey.holes if isinstance(terrain.curve, Expression) else []
    holes = [hole for hole in holes if any(_shared(hole, part) for part in parts)]
    notes = []
    if clamped or any(hole.width > 0 for hole in holes):
        notes.append(
            f"the bound holds wherever `{name}` is defined. An argument may reach the edge of its "
            "domain, but no point was found where it goes beyond"
        )
    if any(hole.width == 0 for hole in holes):
        notes.append(
            f"where `{name}` has no value but a limit, the bound is about its continuous extension"
        )
    return tuple(notes)


def _shared(a: Span, b: Span) -> Span | None:
    both = Span(max(a.lo, b.lo), min(a.hi, b.hi))
    return both if both.width >= 0 else None


def _either_side(span: Span, clearance: Q) -> list[Span]:
    """The parts of ``span`` that are at least ``clearance`` from 0, or all of it if none is."""
    sides = Span(span.lo, min(span.hi, -clearance)), Span(max(span.lo, clearance), span.hi)
    return [side for side in sides if side.width >= 0 and clearance > 0] or [span]


def _tokens(program: Program, region: Region, index: int) -> range:
    """One token stands for all, if nothing tells them apart."""
    alike = (
        region.same_for_all_tokens
        and all(program.steps[k].op in _ALIKE for k in cone(program, index))
        and (region.condition is None or condition_asymmetry(region.condition) is None)
    )
    return range(1 if alike or program.steps[index].uniform else len(region.lo))


_ALIKE = (*POINTWISE, "input", "unknown", "mean", "top")


def _merge(terrain: Terrain, ends: Array) -> list[Span]:
    """Join sorted intervals (count, 2) wherever nothing is in the way between them."""
    lo, reach = ends[:, 0], np.maximum.accumulate(ends[:, 1])
    gaps = np.flatnonzero(reach[:-1] < lo[1:])
    gaps = gaps[~terrain.clear(Interval(reach[gaps], lo[gaps + 1]))]
    firsts, lasts = [0, *(gaps + 1)], [*gaps, len(lo) - 1]
    return [Span(exact(lo[a]), exact(reach[b])) for a, b in zip(firsts, lasts, strict=True)]
