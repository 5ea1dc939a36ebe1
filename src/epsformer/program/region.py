"""The set of inputs on which a program is to hold."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph


@dataclass(frozen=True, eq=False)
class Region:
    """The box [lo, hi], each (tokens, features), cut by ``condition``.

    With ``varying``, an input may also have fewer tokens, in the first rows of the box.
    """

    lo: NDArray[np.float64]
    hi: NDArray[np.float64]
    condition: Graph | None = None
    varying: bool = False

    @property
    def same_for_all_tokens(self) -> bool:
        return bool((self.lo == self.lo[0]).all() and (self.hi == self.hi[0]).all())

    def with_roundings(self, dtype: str) -> "Region":
        """The region, widened to hold each of its points as rounded to ``dtype``."""
        with np.errstate(over="ignore"):
            lo, hi = self.lo.astype(dtype), self.hi.astype(dtype)
        if not (np.isfinite(lo).all() and np.isfinite(hi).all()):
            raise EpsformerError(f"the domain reaches beyond the largest {dtype}")
        return replace(self, lo=np.minimum(self.lo, lo), hi=np.maximum(self.hi, hi))
