"""Arrays of closed intervals, with arithmetic that always contains the exact result."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epsformer.numeric.rounding import Array, add_up, divide_up, multiply_up

Operand: TypeAlias = "Interval | ArrayLike"
quietly = np.errstate(all="ignore")  # as a decorator: undefined entries are NaN, not warnings


class Interval:
    """The reals from ``lo`` to ``hi``, entry by entry. Plain numbers and arrays count as points.

    An end is rounded outward only if it is inexact. An entry that may be undefined, or overflows,
    has NaN at both ends, and so has everything computed from it.

    >>> 1 - Interval(-1, 1).square()
    Interval(0.0, 1.0)
    >>> Interval.point(1) / 3, 1 / Interval(0, 1)
    (Interval(0.3333333333333333, 0.33333333333333337), Interval(nan, nan))
    """

    __slots__ = ("hi", "lo")
    __array_ufunc__ = None  # so that array + interval comes here
    lo: Array
    hi: Array

    def __init__(self, lo: ArrayLike, hi: ArrayLike) -> None:
        lo, hi = _outward(lo, -np.inf), _outward(hi, np.inf)
        finite = np.isfinite(lo) & np.isfinite(hi)
        if lo.shape != hi.shape or not finite.all():
            lo, hi = np.where(finite, lo, np.nan), np.where(finite, hi, np.nan)
        self.lo, self.hi = lo, hi

    @staticmethod
    def point(a: Operand) -> "Interval":
        """[a, a]; an interval is returned as it is."""
        if isinstance(a, Interval):
            return a
        value = np.asarray(float(a) if isinstance(a, int) and abs(a) <= 2**53 else a)
        return Interval(value, value)

    @staticmethod
    def where(mask: ArrayLike, a: Operand, b: Operand) -> "Interval":
        a, b = Interval.point(a), Interval.point(b)
        return Interval(np.where(mask, a.lo, b.lo), np.where(mask, a.hi, b.hi))

    def map(self, function: Callable[[Array], ArrayLike]) -> "Interval":
        """For a function that is exact and never decreases, such as a reshape or a maximum."""
        return Interval(function(self.lo), function(self.hi))

    def __getitem__(self, key: Any) -> "Interval":
        return Interval(self.lo[key], self.hi[key])

    def __repr__(self) -> str:
        return f"Interval({self.lo.tolist()}, {self.hi.tolist()})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.lo.shape

    @property
    def defined(self) -> NDArray[np.bool_]:
        return self.lo == self.lo

    @property
    def mid(self) -> Array:
        """A float in the interval, at or next to its middle."""
        return np.minimum(np.maximum(0.5 * self.lo + 0.5 * self.hi, self.lo), self.hi)

    @property
    def cut(self) -> Array:
        """Where to halve in search of a pole: at 0 if that is inside, as poles often are there."""
        return np.where((self.lo < 0) & (self.hi > 0), 0.0, self.mid)

    @property
    def mag(self) -> Array:
        """The largest absolute value."""
        return np.maximum(np.abs(self.lo), np.abs(self.hi))

    def __neg__(self) -> "Interval":
        return Interval(0.0 - self.hi, 0.0 - self.lo)

    @quietly
    def __add__(self, other: Operand) -> "Interval":
        b = Interval.point(other)
        return Interval(0.0 - add_up(-self.lo, -b.lo), add_up(self.hi, b.hi))

    @quietly
    def __sub__(self, other: Operand) -> "Interval":
        b = Interval.point(other)
        return Interval(0.0 - add_up(-self.lo, b.hi), add_up(self.hi, -b.lo))

    def __rsub__(self, other: Operand) -> "Interval":
        return Interval.point(other) - self

    @quietly
    def __mul__(self, other: Operand) -> "Interval":
        a, b = self, Interval.point(other)
        if a.lo is a.hi:
            a, b = b, a
        return Interval(0.0 - _largest_product(-a.hi, -a.lo, b), _largest_product(a.lo, a.hi, b))

    @quietly
    def __truediv__(self, other: Operand) -> "Interval":
        a, b = self, Interval.point(other)
        if not (positive := b.lo > 0).all():
            a, b = Interval.where(positive, a, -a), b.abs().only(positive | (b.hi < 0))
        return Interval(
            0.0 - divide_up(-a.lo, np.where(a.lo < 0, b.lo, b.hi)),
            divide_up(a.hi, np.where(a.hi < 0, b.hi, b.lo)),
        )

    def __rtruediv__(self, other: Operand) -> "Interval":
        return Interval.point(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def only(self, mask: ArrayLike) -> "Interval":
        """Undefined except where ``mask`` holds."""
        return Interval(np.where(mask, self.lo, np.nan), self.hi)

    def abs(self) -> "Interval":
        return Interval(np.maximum(np.maximum(self.lo, -self.hi), 0.0) + 0.0, self.mag)

    @quietly
    def square(self) -> "Interval":
        size = self.abs()
        return Interval(0.0 - multiply_up(-size.lo, size.lo), multiply_up(size.hi, size.hi))

    def minimum(self, other: Operand) -> "Interval":
        b = Interval.point(other)
        return Interval(np.minimum(self.lo, b.lo), np.minimum(self.hi, b.hi))

    def maximum(self, other: Operand) -> "Interval":
        b = Interval.point(other)
        return Interval(np.maximum(self.lo, b.lo), np.maximum(self.hi, b.hi))

    def hull(self, other: Operand) -> "Interval":
        """The least interval that holds both."""
        b = Interval.point(other)
        return Interval(np.minimum(self.lo, b.lo), np.maximum(self.hi, b.hi))

    def sum(self, axis: int, keepdims: bool = True) -> "Interval":
        total = self.fold(Interval.__add__, axis, 0.0)
        return total if keepdims else total.map(lambda end: end.squeeze(axis))

    def fold(
        self, combine: Callable[["Interval", "Interval"], "Interval"], axis: int, unit: float
    ) -> "Interval":
        """Combines the entries along ``axis`` in pairs, down to length 1."""
        rest = self.map(lambda end: end.swapaxes(axis, 0))
        while (length := rest.shape[0]) != 1:
            if length % 2 or not length:
                pad = np.full((2 - length % 2, *rest.shape[1:]), unit)
                rest = Interval(np.concatenate([rest.lo, pad]), np.concatenate([rest.hi, pad]))
            half = rest.shape[0] // 2
            rest = combine(rest[:half], rest[half:])
        return rest.map(lambda end: end.swapaxes(axis, 0))


def _outward(value: ArrayLike, direction: float) -> Array:
    """As float64. What that cannot hold, such as a fraction, is rounded towards ``direction``."""
    exact = np.asarray(value)
    if exact.dtype == np.float64:
        return exact
    end = exact.astype(np.float64)
    if exact.dtype.kind in "biu" and not (np.abs(end) >= 2.0**53).any():
        return end
    return np.where(exact.astype(object) == end.astype(object), end, np.nextafter(end, direction))


def _largest_product(lo: Array, hi: Array, b: Interval) -> Array:
    """The signs say which corner is largest, unless both intervals have 0 inside."""
    if b.lo is b.hi:
        return multiply_up(np.where(b.hi < 0, lo, hi), b.hi)
    negative = lo < 0
    factor = np.where((hi <= 0) | (negative & (b.hi <= 0)), b.lo, b.hi)
    largest = multiply_up(np.where(factor < 0, lo, hi), factor)
    both = negative & (b.lo < 0) & (hi > 0) & (b.hi > 0)
    return np.maximum(largest, multiply_up(lo, b.lo)) if both.any() else largest
