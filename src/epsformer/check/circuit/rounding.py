"""Rounding errors of a sum of products, in any order, fused or not."""

import math
from dataclasses import dataclass

import numpy as np

from epsformer.errors import CheckError
from epsformer.numeric.rational import ZERO, Q, Span, exact


class OutOfRangeError(CheckError, ArithmeticError):
    """The floating-point type cannot be shown to hold a value."""


@dataclass(frozen=True, slots=True)
class Load:
    """A summary of terms to be added: the non-zero ones, and how large their sums can get."""

    count: int = 0
    positive: Q = ZERO  # the sum of the positive terms, at most
    negative: Q = ZERO  # the size of the sum of the negative terms, at most
    inexact: Q = ZERO  # the sizes of the terms whose product may round
    shrunk: int = 0  # products that may underflow

    @staticmethod
    def term(weight: Q, span: Span) -> "Load":
        """weight · (a float in ``span``)."""
        product = span.scaled(weight)
        if product.magnitude == 0:
            return Load()
        power_of_two = abs(int(weight.p)).bit_count() == 1  # a float's denominator always is
        return Load(
            1,
            max(product.hi, ZERO),
            max(-product.lo, ZERO),
            ZERO if power_of_two else product.magnitude,
            int(weight.q != 1),
        )

    @staticmethod
    def bias(value: Q) -> "Load":
        return Load(int(value != 0), max(value, ZERO), max(-value, ZERO))

    def __add__(self, other: "Load") -> "Load":
        return Load(
            self.count + other.count,
            self.positive + other.positive,
            self.negative + other.negative,
            self.inexact + other.inexact,
            self.shrunk + other.shrunk,
        )


class Arithmetic:
    """IEEE binary arithmetic: round to nearest, with gradual underflow."""

    def __init__(self, dtype: str) -> None:
        info = np.finfo(dtype)
        self.name = dtype
        self.bits = info.nmant + 1
        self.unit = exact(math.ldexp(1, -self.bits))  # the relative error of one rounding
        self.tiny = exact(float(info.smallest_subnormal))
        self.largest = exact(float(info.max)) / 16

    def gamma(self, roundings: int) -> Q:
        """At least (1 + unit)^roundings - 1, and at least (1 - unit)^-roundings - 1."""
        share = roundings * self.unit
        if share > Q(1, 4):
            raise OutOfRangeError(f"a sum of {roundings} terms keeps no accuracy in {self.name}")
        return share * (1 + 2 * share)

    def slop(self, load: Load, block: int) -> Q:
        """The error of the computed sum.

        Each of the count - 1 additions rounds a partial sum, which lies between -negative and
        positive but for the errors so far. The last factor covers those.
        """
        reach = max(load.positive, load.negative)
        self.require_finite(reach, block)
        first_order = self.unit * (max(load.count - 1, 0) * reach + load.inexact)
        return (first_order + load.shrunk * self.tiny) * (1 + self.gamma(load.count + 1))

    def require_finite(self, magnitude: Q, block: int) -> None:
        if magnitude > self.largest:
            raise OutOfRangeError(f"a value may overflow {self.name}", block)

    def require_enough(self, holds: object, block: int) -> None:
        """For a condition that only the type's range or precision can break."""
        if not holds:
            raise OutOfRangeError(f"a head's scores are beyond the precision of {self.name}", block)
