"""Bounds on rounding: the model's own, in any order of summation, and the checker's in float64."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import CheckError

Array = NDArray[np.float64]

SLACK = 1 + 2.0**-20  # covers the rounding of the bounds themselves, which are sums of magnitudes
FLOOR = 1e-30  # covers underflow
LARGEST = 1e15  # of anything that is read, so that no score overflows float32
LARGEST_CENTRED = 2.0**20  # of a row, so that its variance is lost beside the norm's 2^100
OWN = 2.0**-53


@dataclass(frozen=True)
class Arithmetic:
    """With ``centred``, each read is of a layer norm with ε = 2^100 and the gain 2^50.

    That gives (z - mean(z))(1 + δ), with the mean computed in any way that is within γ(4D) max|z|.
    """

    unit: float  # the relative error of one rounding in the model
    centred: bool

    @staticmethod
    def of(dtype: Any, centred: bool) -> "Arithmetic":
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise CheckError(f"the weights must be float32 or float64, not {np.dtype(dtype)}")
        return Arithmetic(float(np.finfo(dtype).eps) / 2, centred)

    def gamma(self, count: Any) -> Any:
        """The relative error of ``count`` roundings in the model, and as many in the checker."""
        error = count * (self.unit + OWN)
        return np.where(error < 0.5, error / (1 - error), np.inf)

    def effective(self, w: Array) -> Array:
        """The weights that the stream itself meets."""
        return w - w.mean(axis=1, keepdims=True) if self.centred else w

    def check_range(self, w: Array, bias: Any, size: Array) -> None:
        """No read with these weights overflows, if each row is within ``size`` of 0."""
        largest = LARGEST_CENTRED if self.centred else LARGEST
        reach = np.abs(w) @ (size + size.max() * self.centred) + np.abs(bias)
        if not (size.max() < largest and (reach < LARGEST).all()):
            raise CheckError("a value may be too large for the arithmetic")

    def rate(self, w: Array, bias: Any) -> Array:
        """The error of w·z + bias over the magnitudes of its terms. Adding 0 is exact."""
        terms = np.count_nonzero(w, axis=1)
        if self.centred:
            return self.gamma(terms + 10)
        scales = (terms == 1) & (np.frexp(np.abs(w).max(axis=1))[0] == 0.5)  # by a power of 2
        return self.gamma(terms - scales + (bias != 0))

    def of_read(self, w: Array, bias: Any, size: Array, parts: int) -> Array:
        """The error of w·z + bias, where the checker takes z as a sum of ``parts`` terms."""
        reach = np.abs(w) @ (size + size.mean() * self.centred) + np.abs(bias)
        error = (self.rate(w, bias) + OWN * (2 * parts + 8)) * reach
        if self.centred:
            error += np.abs(w.sum(axis=1)) * self.gamma(4 * len(size)) * size.max()
            error += OWN * (4 * len(size) + 8) * reach
        return SLACK * error + FLOOR
