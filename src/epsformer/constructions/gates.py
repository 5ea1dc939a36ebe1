"""Scalar maps as ReLU units. All arithmetic on the parameters is exact."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from epsformer.constructions.blocks import Block, Number, Unit, Vector
from epsformer.model.weights import UNITS
from epsformer.numeric.rational import rational

Piece = tuple[Number, Number]
"""(a, b) for t -> a·t + b."""

Flat = Literal["left", "middle", "right"]
_FLATS: tuple[Flat, ...] = ("left", "middle", "right")


@dataclass(frozen=True)
class Gate:
    """t -> constant + Σ jump · relu(side · (t - knot)), over ``relus`` (side, knot, jump)."""

    constant: Number
    relus: tuple[tuple[int, Number, Number], ...]

    def __call__(self, t: Number) -> Number:
        return self.constant + sum(j * max(side * (t - knot), 0) for side, knot, j in self.relus)

    def block(self, read: Vector, write: Vector, scale: Number = 1) -> Block:
        """z += write · gate(read·z). Each unit's input is multiplied by ``scale`` > 0."""
        units = tuple(
            Unit(
                {row: side * scale * value for row, value in read.items()},
                -side * scale * knot,
                {row: jump * value / scale for row, value in write.items()},
            )
            for side, knot, jump in self.relus
        )
        return Block(units, {row: self.constant * value for row, value in write.items()})


def three_piece(
    pieces: Sequence[Piece], cuts: tuple[Number, Number], ramp: Number, flat: Flat | None = None
) -> Gate:
    """The three affine ``pieces``, cut at c1 < c2, joined by ramps on [c - ramp, c].

    With knots r = (c1 - ramp, c1, c2 - ramp, c2) and Δ_i the jump in slope at r_i, the map is a
    constant + Σ_{i not in S} Δ_i relu(t - r_i) + Σ_{i in S} Δ_i relu(r_i - t). Either form of a
    unit bends by Δ_i at r_i. S holds the knots left of a constant piece, ``flat`` (by default the
    first): S is empty, {1, 2} or {1, 2, 3, 4}. On that piece every unit is off, so the slope and
    the value are right there, and hence everywhere.

    >>> pulse = three_piece([(0, 0), (0, 1), (0, 0)], (0, 4), 1)
    >>> [float(pulse(rational(t))) for t in (-1, -0.5, 0, 3, 4)]
    [0.0, 0.5, 1.0, 1.0, 0.0]
    """
    (a1, b1), (a2, b2), (a3, b3) = lines = [(rational(a), rational(b)) for a, b in pieces]
    c1, c2, ramp = rational(cuts[0]), rational(cuts[1]), rational(ramp)
    if not 0 < ramp < (c2 - c1) / 2:
        raise ValueError(f"expected a ramp between 0 and {(c2 - c1) / 2}, got {ramp}")
    level = [name for name, (a, _) in zip(_FLATS, lines, strict=True) if a == 0]
    if not level or flat not in (None, *level):
        raise ValueError(f"expected a constant {flat or 'piece'}, got slopes {a1}, {a2}, {a3}")
    which = _FLATS.index(flat or level[0])
    knots = (c1 - ramp, c1, c2 - ramp, c2)
    first = (a2 * c1 + b2 - a1 * knots[0] - b1) / ramp
    second = (a3 * c2 + b3 - a2 * knots[2] - b2) / ramp
    jumps = (first - a1, a2 - first, second - a2, a3 - second)
    relus = ((-1 if i < 2 * which else 1, knots[i], jumps[i]) for i in range(4) if jumps[i])
    return Gate(lines[which][1], tuple(relus))


def shift(rows: Iterable[int], amount: Number) -> list[Block]:
    """z_r += amount."""
    return [Block(bias=dict.fromkeys(rows, amount))]


def clip_below(rows: Iterable[int]) -> list[Block]:
    """z_r -> max(z_r, 0), as z_r + relu(-z_r). Exact in floating point, for every finite z_r."""
    return pack([Unit({row: -1}, 0, {row: 1}) for row in rows])


def clip_above(rows: Iterable[int]) -> list[Block]:
    """z_r -> min(z_r, 0), as z_r - relu(z_r). Exact in floating point, for every finite z_r."""
    return pack([Unit({row: 1}, 0, {row: -1}) for row in rows])


def affine(maps: dict[int, Piece]) -> list[Block]:
    """z_r -> a·z_r + b for each r: (a, b), as z_r + (a - 1)(relu(z_r) - relu(-z_r)) + b."""
    rows, blocks = list(maps), []
    for start in range(0, len(rows), UNITS // 2):
        pair = rows[start : start + UNITS // 2]
        units = [
            Unit({r: s}, 0, {r: s * (rational(maps[r][0]) - 1)}) for r in pair for s in (1, -1)
        ]
        blocks.append(Block(tuple(units), {r: maps[r][1] for r in pair}))
    return blocks


def guard(boxes: dict[int, tuple[Number, Number]]) -> list[Block]:
    """z_r -> clip(z_r, lo, hi) - hi for each r: (lo, hi), without overflow for any finite float.

    The two terms of z + relu(lo - z) - relu(z - hi) cancel at the scale of z, which can send 1e17
    into the box. Only a clip at zero cancels exactly; hence shift, clip, shift, clip, each in
    blocks of its own.
    """
    return [
        Block(bias={row: -rational(lo) for row, (lo, _) in boxes.items()}),
        *clip_below(boxes),
        Block(bias={row: rational(lo) - rational(hi) for row, (lo, hi) in boxes.items()}),
        *clip_above(boxes),
    ]


def pack(units: list[Unit]) -> list[Block]:
    """The ``units`` in order, four a block."""
    return [Block(tuple(units[i : i + UNITS])) for i in range(0, len(units), UNITS)]
