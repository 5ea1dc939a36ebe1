"""The size of a model that has not been built."""

from dataclasses import dataclass

from epsformer.problem import Architecture, Method
from epsformer.problem.architecture import NARROW


@dataclass(frozen=True, kw_only=True)
class Plan:
    """``depth`` blocks, a file of about ``bytes`` bytes, and ``bits`` bits to run it in."""

    method: Method
    depth: int
    width: int
    bytes: int
    bits: int
    mesh: int | None = None
    architecture: Architecture = NARROW
    fits: bool = True  # False if compile would refuse the model for its size
