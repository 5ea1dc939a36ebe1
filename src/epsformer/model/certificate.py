"""What is promised about a model's error."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal

from epsformer.problem import Basis, Norm


def format_bound(value: float, digits: int = 3) -> str:
    """``value`` to ``digits`` significant digits, rounded up.

    >>> format_bound(1.231e-6), format_bound(0.25)
    ('1.24e-06', '0.25')
    """
    rounded = Context(prec=digits, rounding=ROUND_CEILING).create_decimal(Decimal(value))
    return f"{float(rounded):.{digits}g}"


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """The error of the model against the real-valued function is at most ``bound``.

    ``terms`` splits the bound into named, non-negative shares that add up to it. The bound holds
    in exact arithmetic and in ``arithmetic``: "float64", "float32", or binary floating point
    with ``bits`` bits of significand.
    """

    bound: float
    norm: Norm
    basis: Basis
    arithmetic: str
    terms: Mapping[str, float]
    region: str  # in words: where the bound holds
    bits: int = 53
    interior_error: float | None = None  # grid methods: worst case off the excluded set
    excluded_measure: float | None = None
    margin: float | None = None  # grid methods: the output is 0 this far beyond the box
    notes: tuple[str, ...] = ()  # assumptions, and what a check could not cover

    @property
    def norm_name(self) -> str:
        return "worst-case" if self.norm == "sup" else f"L_{self.norm:g}"

    @property
    def needs_multiprecision(self) -> bool:
        """Whether float64 has too few bits for the bound to hold."""
        return self.bits > 53

    def format_error(self, error: float, term: str = "") -> str:
        """A term of the bound, or the interior error: rounded up, and marked if it is sampled.

        A ``term`` whose name ends in "(proved)" is a bound even within an estimate.
        """
        figure = format_bound(error)
        is_sampled = self.basis == "sampled" and not term.endswith("(proved)")
        return f"about {figure} (sampled)" if is_sampled else f"<= {figure}"

    def __str__(self) -> str:
        figure = format_bound(self.bound)
        if self.basis == "sampled":
            return f"{self.norm_name} error about {figure} (sampled: an estimate, not a bound)"
        if self.bound == 0 and self.basis == "proved" and not self.terms:
            return f"exact (proved; {self.arithmetic})"
        ground = "proved" if self.basis == "proved" else "assumed: rests on the Lipschitz constant"
        return f"{self.norm_name} error <= {figure} ({ground}; {self.arithmetic})"
