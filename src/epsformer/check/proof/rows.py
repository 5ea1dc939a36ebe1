"""Blocks that act on each row alone: piecewise-linear maps of one variable."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from epsformer.check.proof.network import Exact, Network, require
from epsformer.numeric.rational import ZERO

Span = tuple[Exact, Exact]
Relu = tuple[Exact, Exact, Exact]  # (a, b, c) for c·relu(a·t + b), with a != 0

EVERYTHING: Span = (-math.inf, math.inf)


@dataclass(frozen=True)
class RowMap:
    """t -> t + shift + Σ c·relu(a·t + b), which is what block ``block`` does to one row."""

    block: int
    units: tuple[Relu, ...]
    shift: Exact

    @property
    def knots(self) -> list[Exact]:
        return [-b / a for a, b, _ in self.units]

    @property
    def clips_below(self) -> bool:
        """t + relu(-t) = max(t, 0) does not round: each sum has one term, or is t - t."""
        return not self.shift and self.units == ((-1, 0, 1),)

    @property
    def clips_above(self) -> bool:
        return not self.shift and self.units == ((1, 0, -1),)

    def update(self, t: Exact) -> Exact:
        return self.shift + sum(c * max(a * t + b, 0) for a, b, c in self.units)

    def magnitude(self, t: Exact) -> Exact:
        """The sum of the magnitudes of all terms. It is convex, and grows with |t|."""
        terms = (abs(c) * (abs(a * t) + abs(b)) for a, b, c in self.units)
        return abs(t) + abs(self.shift) + sum(terms)

    def corners(self, span: Span) -> list[Exact]:
        """The map is affine between these points."""
        return [*span, *(knot for knot in self.knots if span[0] < knot < span[1])]

    def live(self, net: Network, span: Span) -> "RowMap":
        """Without the units that give exactly 0 on all of ``span``, even with rounding."""
        units = tuple(
            (a, b, c)
            for a, b, c in self.units
            if any(a * t + b + net.gamma * (abs(a * t) + abs(b)) > 0 for t in span)
        )
        return RowMap(self.block, units, self.shift)

    def image(self, net: Network, span: Span) -> Span:
        """An interval that holds the computed result for every t in ``span``.

        Between corners, map + rounding bound is convex, so it is largest at a corner.
        """
        lo, hi = span
        if self.clips_below or self.clips_above:
            return self._clipped(lo), self._clipped(hi)
        below, above = isinstance(lo, float), isinstance(hi, float)
        if below or above:
            require(not self.units, "only a shift or a clip at 0 may see huge values", self.block)
            return (
                lo if below else self.image(net, (lo, lo))[0],
                hi if above else self.image(net, (hi, hi))[1],
            )
        live = self.live(net, span)
        if not live.units and not live.shift:
            return span
        balls = [(t + live.update(t), net.rounding(live.magnitude(t))) for t in live.corners(span)]
        return -net.up(max(r - mid for mid, r in balls)), net.up(max(mid + r for mid, r in balls))

    def _clipped(self, end: Exact) -> Exact:
        return end if (end > 0) == self.clips_below else ZERO


def bounded(span: Span) -> bool:
    """Whether neither end is infinite."""
    return not any(isinstance(end, float) for end in span)


def image(net: Network, maps: Iterable[RowMap], span: Span) -> Span:
    """The image of ``span`` under one map after another."""
    for row_map in maps:
        span = row_map.image(net, span)
    return span


def row_maps(net: Network, blocks: range) -> list[list[RowMap]]:
    """For each row, the maps that ``blocks`` apply to it. No unit may join two rows."""
    net.require_no_attention(blocks)
    w = net.weights
    maps: list[list[RowMap]] = [[] for _ in range(w.width)]
    for block in blocks:
        units: dict[int, list[Relu]] = {}
        for read, bias, write in zip(w.w_1[block], w.b_1[block], w.w_2[block].T, strict=True):
            rows = [row for row in range(w.width) if read[row] or write[row]]
            if rows or bias:
                alone = len(rows) == 1 and read[rows[0]]
                require(alone, "expected each unit to read and write one row", block)
                units.setdefault(rows[0], []).append((read[rows[0]], bias, write[rows[0]]))
        for row, shift in enumerate(w.b_2[block]):
            if shift or row in units:
                maps[row].append(RowMap(block, tuple(units.get(row, ())), shift))
    return maps


def require_clips(net: Network, blocks: range, culprit: int) -> None:
    """``blocks`` must take every row to max(row, 0)."""
    for row, maps in enumerate(row_maps(net, blocks)):
        wrong = [row_map.block for row_map in maps if not row_map.clips_below]
        require(maps and not wrong, f"expected a clip of row {row} at 0", [*wrong, culprit][0])
