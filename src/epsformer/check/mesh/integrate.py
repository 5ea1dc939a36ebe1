"""The error of a constant on each of some cells, by halving boxes until they are easy."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.cover import Cover
from epsformer.check.mesh.integrand import BoxBounds, Pieces, cost
from epsformer.check.mesh.norms import Floats, combine, combine_by, exponent, log
from epsformer.check.mesh.points import Mask, clip, decide, middle
from epsformer.errors import EpsformerError
from epsformer.numeric.interval import Interval

Integrand = Callable[[Pieces], BoxBounds]

EXTRA_HALVINGS = 4  # for the few boxes on K's edge or without a slope

_BATCH = 1 << 19  # numbers at a time
_RESCUES = 1 << 23  # numbers to spend on boxes that have no finite bound yet


class CellErrors(NamedTuple):
    """For each cell. Norms and measures are logarithms."""

    norm: Floats  # of the error on the cell's part of K's box
    overhang: Floats  # the same on the rest of the cell, which counts only without positions
    on_edge: Mask  # K may cut the cell's part of the box
    measure: Floats  # of that part
    overhang_measure: Floats  # of the rest, where the value is not 0
    worst: Floats  # the largest entry error on that part
    low: float  # f is at least this on the cells' share of K
    high: float


def integrate(
    cover: Cover, digits: Ints, values: Floats, integrand: Integrand, depth: Ints | int
) -> CellErrors:
    """Bound the error of ``values`` (cells, n, k) on the cells with ``digits`` (cells, n, d).

    A box is halved up to its cell's ``depth`` times while that pays, and for as long as it has
    no finite bound. Outside K the error is nothing with positions, and |value| without.
    """
    problem, boxes = cover.problem, cover.mesh.boxes(digits)
    p, count = exponent(problem), len(values)
    stray = np.zeros_like(values) if problem.positions else np.abs(values)
    lo, hi, _ = clip(problem, boxes)
    outside_share, grazes, meets = cover.overlap(digits)
    measure = np.where(meets, _log_volume(lo, hi), -np.inf)
    beyond = np.where(stray.any(axis=(1, 2)), log(outside_share), -np.inf)
    beyond += _log_volume(boxes.lo, boxes.hi)
    on_edge = meets & grazes & (not problem.positions)
    worst, low, high = np.zeros(count), math.inf, -math.inf
    norms, owners = [np.empty(0)], [np.empty(0, np.int64)]
    batch, rescues = max(1, _BATCH // cost(problem)), 8 * count + _RESCUES // cost(problem)
    widths = np.where(hi > lo, hi - lo, np.inf)
    stack = [(0, lo[meets], hi[meets], np.flatnonzero(meets))] if meets.any() else []
    while stack:
        level, lo, hi, cell = stack.pop()
        if len(cell) > batch:
            stack.append((level, lo[batch:], hi[batch:], cell[batch:]))
            lo, hi, cell = lo[:batch], hi[:batch], cell[:batch]
        inside, outside = decide(problem, lo, hi)
        unsure, live = ~inside & ~outside, ~outside
        if level == 0:
            on_edge[cell[unsure]] = True
        mean, top, spare = stray[cell], stray[cell], np.broadcast_to(depth, count)[cell] - level
        split, finite = unsure & (spare + EXTRA_HALVINGS > 0), np.ones(len(cell), bool)
        if live.any():
            box, owner = Interval(lo[live], hi[live]), cell[live]
            with np.errstate(all="ignore"):
                bounds = integrand(
                    Pieces(box, values[owner], owner, unsure[live], spare[live] <= 0)
                )
            mean[live], top[live] = bounds.mean, bounds.worst
            finite[live] = (np.isfinite(bounds.worst) & np.isfinite(bounds.mean)).all(axis=(1, 2))
            few = problem.lo.size <= 2 or level < EXTRA_HALVINGS  # else most boxes may hold a jump
            split[live] |= bounds.loose & (spare[live] + EXTRA_HALVINGS * few * bounds.rough > 0)
        halves, possible = _halve(lo, hi, widths[cell], split | ~finite)
        rescues -= int((~finite).sum())
        if not finite.all() and (rescues < 0 or (~finite & ~possible).any() or _deep(level, lo)):
            raise EpsformerError(
                f"found no finite bound for f near x = {lo[~finite][0].tolist()}; "
                "keep the domain, or `where`, further from any pole"
            )
        done = ~possible
        if (known := done & live).any():
            around = Interval(-top[known], top[known]) + values[cell[known]]
            low = min(low, float(np.nan_to_num(around.lo.min(), nan=-np.inf)))
            high = max(high, float(np.nan_to_num(around.hi.max(), nan=np.inf)))
        if not problem.positions:
            mean[unsure] = top[unsure] = np.maximum(top[unsure], stray[cell[unsure]])
        np.maximum.at(worst, cell[done], top[done].max(axis=(1, 2)))
        norms.append(_log_norm(mean[done], p) + _log_volume(lo[done], hi[done]) / p)
        owners.append(cell[done])
        if possible.any():
            stack.append((level + 1, *halves, np.tile(cell[possible], 2)))
    norm = combine_by(np.concatenate(norms), np.concatenate(owners), count, p)
    overhang = _log_norm(stray, p) + beyond / p
    return CellErrors(norm, overhang, on_edge, measure, beyond, worst, low, high)


def _deep(level: int, lo: Floats) -> bool:
    """Whether every entry has been halved as often as a float has bits."""
    return level > 64 * lo[0].size


def _halve(
    lo: Floats, hi: Floats, widths: Floats, wanted: Mask
) -> tuple[tuple[Floats, Floats], Mask]:
    """Cut the ``wanted`` boxes across the entry cut least so far. Also: which ones were cut."""
    index = np.flatnonzero(wanted)
    lo, hi = lo[index], hi[index]
    mid = middle(lo, hi)
    room = np.where((lo < mid) & (mid < hi), (hi - lo) / widths[index], 0.0)
    room = np.round(log(room), 3).reshape(len(index), widths[0].size)
    cut = (np.arange(room.shape[1]) == room.argmax(axis=1)[:, None]).reshape(lo.shape)
    can = room.max(axis=1) > -np.inf
    possible = np.zeros(len(wanted), bool)
    possible[index[can]] = True
    lows = np.concatenate([lo[can], np.where(cut, mid, lo)[can]])
    highs = np.concatenate([np.where(cut, mid, hi)[can], hi[can]])
    return (lows, highs), possible


def _log_volume(lo: Floats, hi: Floats) -> Floats:
    return log(hi - lo).sum(axis=(1, 2))


def _log_norm(entries: Floats, p: float) -> Floats:
    flat = entries.reshape(len(entries), entries.shape[1] * entries.shape[2])
    return np.asarray(combine(log(flat), p, axis=1))
