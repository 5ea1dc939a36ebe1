"""The rule for a run: many blocks z += Σ_u w_u relu(z_row - knot_u), with descending knots.

Call a block's lowest knot its *floor*. A token at or below the floor sees exact zeros, and does
not move. So a token waits until the first block whose floor is below it. If that block sends it
below the last floor, nothing else touches it, and one evaluation replaces the whole run.

Any other token ends at or below the last floor too, because every block is shown to leave every
token at or below its own floor. That also bounds the hidden values, and so rules out overflow.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from epsformer.check.compact.boxes import EXACT, Array, Boxes, slack, whole
from epsformer.errors import CheckError
from epsformer.model.weights import UNITS, Weights
from epsformer.numeric.interval import Interval

_CHUNK = 1 << 15

Settle = Callable[[Array, Array], tuple[Array, Array, Array]]
"""Boxes, and the block that each meets -> lo and hi of the written rows, and where they hold."""


@dataclass(frozen=True)
class Run:
    """Blocks from ``start`` that read ``row`` and write ``rows``, of which ``row`` is the first."""

    start: int
    row: int
    rows: Array
    knots: Array  # (blocks, 4), ascending in each block
    w_2: Array  # (blocks, D, 4)

    @classmethod
    def read(cls, weights: Weights, start: int, stop: int) -> "Run":
        w_1, w_2, knots = weights.w_1[start:stop], weights.w_2[start:stop], -weights.b_1[start:stop]
        row = int(np.abs(w_1[0, 0]).argmax())
        written = np.flatnonzero(np.any(w_2.any(axis=0), axis=1))
        run = cls(start, row, np.array([row, *written[written != row]]), knots, w_2)
        one_row = w_1 == (np.arange(weights.width) == row)
        run.require(one_row.all(axis=(1, 2)), f"every unit must read row {row} with weight 1")
        run.require(~weights.b_2[start:stop].any(axis=1), "a block of a run must have no bias")
        run.require((knots[:, :-1] <= knots[:, 1:]).all(axis=1), "a block's knots must ascend")
        run.require(np.diff(knots[:, 0], prepend=np.inf) < 0, "the blocks' knots must descend")
        return run

    def require(self, holds: Array | np.bool_, message: str, first: int = 0) -> None:
        """Blame the first block, counted from ``first``, where ``holds`` is false."""
        if not holds.all():
            raise CheckError(message, self.start + first + int(holds.argmin()))

    def chunks(self, count: int) -> Iterator[slice]:
        step = max(1, _CHUNK // len(self.rows))
        return (slice(start, min(start + step, count)) for start in range(0, count, step))


def follow(run: Run, boxes: Boxes, settle: Settle, failure: str) -> None:
    """Move the boxes through the run. A strict box that does not settle is a ``failure``."""
    boxes.require_bounded(run.rows, run.start)
    reach = _reach(run, float(boxes.hi[run.row].max()))
    depths, last = -run.knots[:, 0], run.knots[-1, 0]
    order = np.argsort(-boxes.hi[run.row])  # as the blocks come, which is kind to the cache
    for chunk in run.chunks(int(np.count_nonzero(boxes.hi[run.row] > last))):
        which = order[chunk]
        blocks = np.searchsorted(depths, -boxes.hi[run.row, which], side="right")
        lo, hi, settled = settle(which, blocks)
        settled &= hi[0] <= last
        if (failed := ~settled & (which < boxes.strict)).any():
            raise CheckError(failure, run.start + int(blocks[failed][0]))
        place = np.ix_(run.rows, which)
        old_lo, old_hi = boxes.lo[place], boxes.hi[place]
        drift = 2 * reach[:, None] + np.maximum(abs(old_lo), abs(old_hi))
        boxes.lo[place] = np.where(settled, lo, old_lo - drift)
        boxes.hi[place] = np.where(settled, hi, old_hi + drift)
        boxes.hi[run.row, which[~settled]] = last
        boxes.served[which] = run.start + blocks
    boxes.require_bounded(run.rows, run.start + len(run.knots) - 1)


def _reach(run: Run, top: float) -> Array:
    """Show that each block leaves z_row at or below its floor. Return Σ |w|·hidden for each row.

    A token enters a block at or below a ceiling: ``top``, or the floor before. Up to the second
    knot only the first unit acts, and with a weight of -2 or less it overshoots the floor however
    it is rounded. Beyond that knot, the result plus its rounding error is convex on each piece, so
    it is enough to look at the other knots and at the ceiling.
    """
    ceilings = np.concatenate([[top], run.knots[:-1, 0]])[:, None]
    reach = np.full(len(run.rows), slack(np.zeros(()), 0) * len(ceilings))
    for chunk in run.chunks(len(ceilings)):
        knots, ceiling, w = run.knots[chunk], ceilings[chunk], run.w_2[chunk, run.row]
        bends = np.where(w[:, 1:] != 0, np.minimum(knots[:, 1:], ceiling), ceiling)
        z = np.concatenate([bends, ceiling], axis=1)
        terms = [w[:, [u]] * np.maximum(z - knots[:, [u]], 0) for u in range(UNITS)]
        most = z + sum(terms) + slack(abs(z) + sum(map(abs, terms)), 14)
        holds = (w[:, 0] <= -2) & (most <= knots[:, :1]).all(axis=1)
        run.require(holds, "the block may leave a token above its own knots", chunk.start)
        hidden = np.maximum(ceiling - knots, 0)
        reach += np.einsum("bru,bu->r", abs(run.w_2[chunk][:, run.rows]), hidden)
    return reach


def lookup(run: Run, boxes: Boxes) -> None:
    """Integer weights on integer tokens: every sum is exact, in the reals and in float64."""
    integers = whole(run.knots).all(axis=1) & (abs(run.knots) < EXACT / 2).all(axis=1)
    run.require(integers, "a lookup's knots must be integers below 2^52")

    def settle(which: Array, blocks: Array) -> tuple[Array, Array, Array]:
        z, w = boxes.lo[np.ix_(run.rows, which)], run.w_2[blocks[:, None], run.rows]
        hidden = np.maximum(z[0, :, None] - run.knots[blocks], 0)
        size = abs(z) + np.einsum("cru,cu->rc", abs(w), hidden)
        known = np.all([boxes.is_integer(row, which) for row in run.rows], axis=0)
        exact = known & whole(w).all(axis=(1, 2)) & (size < EXACT).all(axis=0)
        result = z + np.einsum("cru,cu->rc", w, hidden)
        return result, result, exact & (abs(z[0]) < EXACT / 2)

    failure = "a code is not one exact integer, or the block does not move it exactly past the rest"
    follow(run, boxes, settle, failure)


def staircase(run: Run, boxes: Boxes) -> None:
    """A piecewise-linear map of one row. A box must lie on one piece; a strict box on a flat one.

    In float64 a term is rounded in the hidden value, in its product, and in at most four sums.
    """
    alone = np.count_nonzero(run.w_2, axis=(1, 2)) == np.count_nonzero(run.w_2[:, run.row], axis=1)
    run.require(alone, f"a staircase must write only row {run.row}")

    def settle(which: Array, blocks: Array) -> tuple[Array, Array, Array]:
        used, local = np.unique(blocks, return_inverse=True)
        heights, slopes = _pieces(run.knots[used], run.w_2[used, run.row])
        z, knots = Interval(boxes.lo[run.row, which], boxes.hi[run.row, which]), run.knots[blocks]
        piece = (knots <= z.lo[:, None]).sum(axis=1) - 1
        slope = slopes[local, piece]
        result = heights[local, piece] + slope * (z - run.knots[blocks, piece])
        if boxes.rounded:
            terms = abs(run.w_2[blocks, run.row]) * np.maximum(z.hi[:, None] - knots, 0)
            error = slack(z.mag + terms.sum(axis=1), 7)
            result = result + Interval(-error, error)
        on_piece = (piece >= 0) & ((knots < z.hi[:, None]).sum(axis=1) <= piece + 1)
        narrow = (slope.mag == 0) & (result.hi - result.lo < 1)
        settled = on_piece & result.defined & (narrow | (which >= boxes.strict))
        return result.lo[None], result.hi[None], settled

    follow(run, boxes, settle, "the block does not send a whole cell or token to one value")


def _pieces(knots: Array, w: Array) -> tuple[Interval, Interval]:
    """(blocks, 4) each: the value of z + Σ w relu(z - knot) at each knot, and its slope after."""
    heights, slopes = [Interval.point(knots[:, 0])], [Interval.point(w[:, 0]) + 1.0]
    for u in range(1, UNITS):
        heights.append(heights[-1] + slopes[-1] * (Interval.point(knots[:, u]) - knots[:, u - 1]))
        slopes.append(slopes[-1] + w[:, u])
    return _stack(heights), _stack(slopes)


def _stack(columns: list[Interval]) -> Interval:
    lo, hi = zip(*((column.lo, column.hi) for column in columns), strict=True)
    return Interval(np.column_stack(lo), np.column_stack(hi))
