"""Exact rational numbers and intervals.

Arithmetic or `<` between one and a float is a TypeError, by design, and `==` is always false.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

Q: TypeAlias = fmpq
ZERO = Q(0)
ONE = Q(1)


def exact(value: float) -> Q:
    """The value of a finite float."""
    return Q(*float(value).as_integer_ratio())


def rational(value: Any) -> Q:
    """The value of an integer, a finite float, or a rational of any library."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, float | np.floating):
        return exact(float(value))
    return Q(int(value.numerator), int(value.denominator))


def rationals(values: Any) -> NDArray[Any]:
    """`rational` of each entry, as an array of objects."""
    return np.asarray(np.frompyfunc(rational, 1, 1)(values), object)


def nearest(value: Q) -> float:
    """The nearest float. Raises OverflowError if there is none."""
    return int(value.p) / int(value.q)


def up(value: Q) -> float:
    """The least float that is not below ``value``.

    >>> up(Q(1, 3)) > 1 / 3, up(Q(1, 4))
    (True, 0.25)
    """
    close = nearest(value)
    return close if exact(close) >= value else math.nextafter(close, math.inf)


def down(value: Q) -> float:
    """The greatest float that is not above ``value``."""
    return 0.0 - up(-value)


def coarse(value: Q) -> Q:
    """``value`` rounded up to a float, which keeps a chain of bounds from growing long."""
    return exact(up(value))


@dataclass(frozen=True, slots=True)
class Span:
    """The closed interval [lo, hi]."""

    lo: Q
    hi: Q

    @staticmethod
    def of(values: Iterable[Q]) -> "Span":
        """The least interval that holds ``values``."""
        listed = list(values)
        return Span(min(listed), max(listed))

    @property
    def magnitude(self) -> Q:
        return max(-self.lo, self.hi)

    @property
    def width(self) -> Q:
        return self.hi - self.lo

    @property
    def middle(self) -> Q:
        return (self.lo + self.hi) / 2

    def __add__(self, other: "Span") -> "Span":
        return Span(self.lo + other.lo, self.hi + other.hi)

    def __sub__(self, other: "Span") -> "Span":
        return Span(self.lo - other.hi, self.hi - other.lo)

    def __mul__(self, other: "Span") -> "Span":
        return Span.of(a * b for a in (self.lo, self.hi) for b in (other.lo, other.hi))

    def square(self) -> "Span":
        return Span(max(self.lo, -self.hi, ZERO) ** 2, self.magnitude**2)

    def scaled(self, factor: Q) -> "Span":
        a, b = self.lo * factor, self.hi * factor
        return Span(a, b) if factor >= 0 else Span(b, a)

    def shifted(self, offset: Q) -> "Span":
        return Span(self.lo + offset, self.hi + offset)

    def widened(self, radius: Q) -> "Span":
        return Span(self.lo - radius, self.hi + radius)

    def hull(self, other: "Span") -> "Span":
        return Span(min(self.lo, other.lo), max(self.hi, other.hi))


ORIGIN = Span(ZERO, ZERO)
