"""How large an input or a value may be."""

import numpy as np
from numpy.typing import ArrayLike

from epsformer.errors import EpsformerError

LARGEST = 1e280  # it keeps every weight far from overflow


def require_moderate(what: str, values: ArrayLike) -> None:
    """Refuse numbers above `LARGEST`."""
    if (top := float(np.abs(values).max())) > LARGEST:
        raise EpsformerError(
            f"{what} reach {top:.3g}, but method 'compact' takes numbers up to {LARGEST:g}; "
            "scale them down"
        )
