"""How large an input or a value may be."""

import numpy as np
from numpy.typing import ArrayLike

from epsformer.errors import EpsformerError

LARGEST = {"compact": 1e280, "fit": 1e100}  # they keep every weight far from overflow


def require_moderate(what: str, values: ArrayLike, method: str = "compact") -> None:
    """Refuse numbers above the method's `LARGEST`."""
    if (top := float(np.abs(values).max())) > (most := LARGEST[method]):
        raise EpsformerError(
            f"{what} reach {top:.3g}, but method {method!r} takes numbers up to {most:g}; "
            "scale them down"
        )
