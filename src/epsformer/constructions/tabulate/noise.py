"""When two evaluations of a black box count as the same value."""

from epsformer.constructions.tabulate.calls import Array


def noise(values: Array) -> float:
    """The largest difference that is put down to rounding, in a function with these ``values``.

    It allows for float32 in what varies, and for float64 in an offset.

    >>> import numpy as np
    >>> noise(np.array([0.0, 1.0])) < 1e-5, noise(np.array([1e9, 1e9 + 1])) < 1e-3
    (True, True)
    """
    low, high = float(values.min()), float(values.max())
    return 2.0**-18 * high - 2.0**-18 * low + 2.0**-40 * max(-low, high)
