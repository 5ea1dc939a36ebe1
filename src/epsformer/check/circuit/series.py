"""Ball arithmetic in the checker."""

from flint import arb

from epsformer.check.circuit.rounding import OutOfRangeError
from epsformer.numeric.rational import Q
from epsformer.program.curves.cover import precise

__all__ = ["precise", "upper"]

_VAST = arb(2) ** 2048  # it and its inverse lie far beyond the floats


def upper(ball: arb) -> Q:
    """A bound on the size of a ball. Arb's exponents can be too long for any fraction."""
    size = ball.abs_upper()
    if not size < _VAST * _VAST:
        raise OutOfRangeError("a spline's values overflow")
    return (1 / _VAST if 0 < size * _VAST < 1 else size).fmpq()
