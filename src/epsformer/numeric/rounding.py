"""Upward rounding from IEEE round-to-nearest: find the sign of the error, and step if it is needed.

Each function returns the least float that is not below the exact result; near underflow and
overflow it may be one float more. Negate to round down. Call them with NumPy's warnings off.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_SPLIT = 2.0**27 + 1
_SMALL, _LARGE = 2.0**-960, 2.0**990  # between them, Dekker's product is exact


def _step(value: Array, short: Any) -> Array:
    """The next float up where ``short``. There, ``value`` must not be 0."""
    bits = np.asarray(value).view(np.int64)
    return (bits + short * ((bits >> 63) | 1)).view(np.float64)


def _product_error(a: Array, b: Array, product: Array) -> Array:
    """a·b - product, exactly (Dekker); NaN if a factor is too large to split."""
    a_high, b_high = a * _SPLIT, b * _SPLIT
    a_high, b_high = a_high - (a_high - a), b_high - (b_high - b)
    a_low, b_low = a - a_high, b - b_high
    return (a_high * b_high - product) + a_high * b_low + a_low * b_high + a_low * b_low


def _finish(value: Array, short: Array, product: Array, a: Array, b: Array) -> Array:
    """``short`` has the sign of the error, if ``product`` is in Dekker's range. The result is
    exactly 0 if ``a`` or ``b`` is, and otherwise has the sign that ``value`` has."""
    size = np.abs(product)
    trusted = (size > _SMALL) & (size < _LARGE) & (short == short)
    result = _step(value, trusted & (short > 0))
    if trusted.all():
        return result
    doubtful = ~trusted & (a != 0) & (b != 0)
    if not doubtful.any():
        return result
    above = np.nextafter(value, np.inf)
    return np.where(doubtful, np.where(np.signbit(value), np.minimum(above, 0.0), above), result)


def add_up(a: Array, b: Array) -> Array:
    """Subtracting the larger term from the sum is exact, and the other test cannot mislead."""
    total = a + b
    return _step(total, (total - a < b) | (total - b < a))


def multiply_up(a: Array, b: Array) -> Array:
    product = a * b
    return _finish(product, _product_error(a, b, product), product, a, b)


def divide_up(a: Array, b: Array) -> Array:
    """For b > 0. The remainder a - quotient·b has the sign of the error."""
    quotient = a / b
    product = quotient * b
    remainder = (a - product) - _product_error(quotient, b, product)
    return _finish(quotient, remainder, product, a, b)


def sqrt_bounds(a: Array) -> tuple[Array, Array]:
    """Floats below and above the root; NaN for a negative."""
    root = np.sqrt(a)
    product = root * root
    remainder = (a - product) - _product_error(root, root, product)
    return 0.0 - _finish(-root, -remainder, product, a, a), _finish(root, remainder, product, a, a)
