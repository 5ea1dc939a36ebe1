"""The sizes of a Transformer's blocks."""

from dataclasses import dataclass

from epsformer.errors import EpsformerError
from epsformer.problem.limits import MAX_HEAD_SIZE, MAX_HEADS, MAX_UNITS
from epsformer.problem.values import shown, whole_number


@dataclass(frozen=True)
class Architecture:
    """Each block has ``heads`` heads of size ``head_size``, and then ``units`` ReLU units.

    In a request, the compiler chooses each size that is left out. A model states all three.
    """

    heads: int | None = None
    head_size: int | None = None
    units: int | None = None

    def __post_init__(self) -> None:
        limits = {"heads": MAX_HEADS, "head_size": MAX_HEAD_SIZE, "units": MAX_UNITS}
        for name, most in limits.items():
            if (size := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, size, 1, most))


NARROW = Architecture(heads=2, head_size=1, units=4)  # the theorem's
WIDE = Architecture()
WIDE_HEADS, WIDE_UNITS = 16, 512  # the most that the compiler chooses


def read_architecture(value: object) -> Architecture:
    """An `Architecture`, or the name of one."""
    if isinstance(value, Architecture):
        return value
    if isinstance(value, str) and value in ("narrow", "wide"):
        return NARROW if value == "narrow" else WIDE
    raise EpsformerError(
        f"architecture must be 'narrow', 'wide' or an epsformer.Architecture, got {shown(value)}"
    )
