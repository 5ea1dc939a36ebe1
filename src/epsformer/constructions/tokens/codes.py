"""Ways to write a finite set as vectors, from the smallest to the one that needs fewest bits."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Style:
    """A code has digits of at most ``radix`` values, each a point on a circle; or is one-hot.

    ``sparse`` trades rows and units for fewer roundings.
    """

    radix: int | None
    sparse: bool


STYLES = (Style(32, False), Style(4, False), Style(4, True), Style(None, True))


@dataclass(frozen=True)
class Code:
    """A row times itself is ``match``. Times another row, or 0, it is at least ``margin`` less."""

    rows: Array
    match: float
    margin: float


def code(count: int, style: Style) -> Code:
    """
    >>> code(4, STYLES[0]).rows.tolist()
    [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]]
    """
    if style.radix is None:
        return Code(np.eye(count), 1.0, 1.0)
    digits = next(d for d in range(1, count + 1) if style.radix**d >= count)
    base = next(b for b in range(1, count + 1) if b**digits >= count)
    turns = np.arange(count)[:, None] // base ** np.arange(digits) % base * (2 * math.pi / base)
    rows = np.hstack([np.cos(turns), np.sin(turns)])
    rows[np.abs(rows) < 1e-12] = 0
    margin = 1 - math.cos(2 * math.pi / max(base, 4))
    return Code(rows[:, rows.any(axis=0)], float(digits), margin)


def power_above(x: float) -> float:
    """The least power of 2 that is about ``x`` or more. Scaling by it is exact."""
    return 2.0 ** math.ceil(math.log2(x) - 1e-9) if x > 0 else 1.0


def coordinate(numbers: Array) -> Array:
    """One number that tells a step's values apart: themselves if well spaced, else their places."""
    gaps = np.diff(np.sort(numbers))
    spaced = len(gaps) and gaps.min() * 4 * len(gaps) >= gaps.sum() > 1e-6 * np.abs(numbers).max()
    return numbers if spaced else np.arange(len(numbers), dtype=np.float64)


def affine_fit(x: Array, columns: Array) -> tuple[Array, Array] | None:
    """(a, b) with columns = a + b·x, if there are such."""
    low, high = x.argmin(), x.argmax()
    slope = (columns[high] - columns[low]) / ((x[high] - x[low]) or 1)
    offset = columns[low] - slope * x[low]
    gap = np.abs(columns - offset - np.outer(x, slope)).max(initial=0.0)
    return (offset, slope) if gap <= 1e-12 * max(1, np.abs(offset).max(initial=0.0)) else None
