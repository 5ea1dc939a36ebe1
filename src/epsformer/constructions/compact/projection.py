"""Telling a table's tokens apart: project each on a seeded direction, and group the results."""

from dataclasses import dataclass

import numpy as np

from epsformer.constructions import gates
from epsformer.constructions.blocks import Block, Unit
from epsformer.constructions.compact.draft import Array, Draft
from epsformer.constructions.compact.exact import ceil_log2, rescale, snap
from epsformer.constructions.compact.staircase import separate_steps

_RANGE_BITS = 44  # projections span at most 2^44, less for many features, so rounding is below 1
_LARGEST_WEIGHT = 2.0**900
_ROOM = 64  # between the lowest ramp and any finished token


@dataclass(frozen=True)
class Projection:
    """z = Σ_r direction_r · (x_r + pos_r - hi_r), and a staircase with one step for each kind.

    Tokens whose z are too close for a ramp between them are of one kind. ``members`` (rows, n) is
    each token's kind, and ``edges`` and ``ramps`` are the kinds' steps, in ascending order.
    """

    pos: Array
    lo: Array
    hi: Array
    direction: Array
    members: Array
    edges: Array
    ramps: Array

    @classmethod
    def of(cls, inputs: Array, positions: bool, rng: np.random.Generator) -> "Projection":
        """With ``positions``, each token's first feature is moved to a range of its own."""
        _, n, d = inputs.shape
        pos = np.zeros((n, d))
        if positions:
            pos -= inputs.min(axis=0)
            sides, floats = np.ptp(inputs[:, :, 0], axis=0), np.spacing(abs(pos[:, 0]).max())
            pos[:, 0] += np.arange(n) * max(1.25 * sides.max() or 1, 4 * floats)
        x = inputs + pos
        lo, hi = x.min(axis=(0, 1)), x.max(axis=(0, 1))
        shares = rng.uniform(1, 2, d) * (hi > lo)
        span = 2.0 ** (_RANGE_BITS - int(np.log2(1 + d / 32))) / max(shares.sum(), 1)
        direction = shares * span / np.maximum(hi - lo, span / _LARGEST_WEIGHT)
        z = np.einsum("snd,d->sn", (x - lo) + (lo - hi), direction)
        points, inverse = np.unique(z, return_inverse=True)
        first = np.arange(len(points))
        while True:  # a wide kind needs a wide ramp, which may swallow the kind below
            edges = np.floor(points[first] - 1)
            tops = np.ceil(points[np.append(first[1:], 0) - 1] + 1)
            ramps = np.ldexp(1.0, np.maximum(ceil_log2((tops - edges) / 4), 0))
            clear = np.append(True, (edges - ramps)[1:] >= tops[:-1])
            if clear.all():
                break
            first = first[clear]
        kinds = np.searchsorted(first, inverse, side="right") - 1
        return cls(pos, lo, hi, direction, kinds.reshape(z.shape), edges, ramps)

    def add_to(self, draft: Draft, tags: Array) -> None:
        """Leave the tag of each token's kind in row 0, and 0 in the other rows."""
        with draft.stage("guard", "Clip each feature to the table's range, without overflow."):
            draft.add(*self._guard())
        for row in range(len(self.lo)):
            draft.label(row, f"x[:, {row}], clipped and shifted")
        with draft.stage("project", "Reduce each token to one number, along a fixed direction."):
            draft.add(*self._project())
        for row in range(len(self.lo)):
            draft.label(row, "0" if row else "projection")
        offset = int(tags.max() - (self.edges - self.ramps).min() + self.ramps.max()) + _ROOM
        with draft.stage("tag", "Send each token of the table to its tag, from the highest down."):
            separate_steps(draft, self.edges, self.ramps, tags - offset)
            draft.add(*snap({0: offset}))
        draft.label(0, "tag")

    def blocks(self) -> int:
        """The depth of `add_to`."""
        return len(self._guard()) + len(self._project()) + len(self.edges) + 2

    def _guard(self) -> list[Block]:
        return gates.guard(dict(enumerate(zip(self.lo, self.hi, strict=True))))

    def _project(self) -> list[Block]:
        """Every row is <= 0 here. Row 0 shrinks only by halving, as other factors would cancel."""
        own, rest = self.direction[0] or 1.0, range(1, len(self.lo))
        halvings = max(0, 1 - int(ceil_log2(own)))
        weights = [float(np.ldexp(own, halvings)) - 1, *self.direction[1:]]
        units = [Unit({row: -1}, 0, {0: -w}) for row, w in enumerate(weights) if w]
        return [*rescale({0: -halvings}), *gates.pack(units), *gates.clip_below(rest)]
