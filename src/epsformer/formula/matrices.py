"""Matrix products of intervals, held as in `walk`."""

import math

import numpy as np

from epsformer.formula.walk import matrix_product
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval, quietly

_TERM_BY_TERM = 2**16  # multiplications for one input; up to it, exact sums stay exact


def product_range(a: Interval, b: Interval, extra: int = 1) -> Interval:
    """Encloses a @ b, for arrays with ``extra`` further axes at the end."""
    left = a.map(lambda end: np.expand_dims(end, -1 - extra))
    right = b.map(lambda end: np.expand_dims(end, -3 - extra))
    if math.prod(np.broadcast_shapes(left.shape, right.shape)[:-1]) > _TERM_BY_TERM:
        return _by_radii(a, b, extra)
    return (left * right).sum(-2 - extra, keepdims=False)


@quietly
def _by_radii(a: Interval, b: Interval, extra: int) -> Interval:
    """With midpoints m and radii r, a·b is within |m_a|·r_b + r_a·|b| of m_a·m_b.

    In any order, q float products add up to within 2q·2^-53 times the sum of their sizes, and
    q·2^-1074 for underflow. The factor ``rounding`` is four times that, which also covers the
    roundings of the bound itself.
    """
    terms = a.shape[-1 - extra]
    (m_a, r_a), (m_b, r_b) = _ball(a), _ball(b)
    rounding = (terms + 2) * 2.0**-50
    spread = (Interval.point(np.abs(m_b)) * rounding + r_b).hi
    radius = matrix_product(np.abs(m_a), spread, extra) + matrix_product(r_a, b.mag, extra)
    radius = radius * (1 + rounding) + terms * 2.0**-1070
    result = Interval(-radius, radius) + matrix_product(m_a, m_b, extra)
    positive = (a.lo >= 0).all(-1 - extra, keepdims=True) & (b.lo >= 0).all(
        -2 - extra, keepdims=True
    )
    defined = a.defined.all(-1 - extra, keepdims=True) & b.defined.all(-2 - extra, keepdims=True)
    return Interval.where(positive, result.maximum(0.0), result).only(defined)


def _ball(a: Interval) -> tuple[Array, Array]:
    middle = a.mid
    return middle, (a - middle).mag
