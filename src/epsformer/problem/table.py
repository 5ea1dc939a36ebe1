"""A function given by its values on finitely many inputs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Table:
    """``inputs`` (rows, tokens, features) and their ``outputs`` (rows, tokens, outputs)."""

    inputs: NDArray[np.float64]
    outputs: NDArray[np.float64]
