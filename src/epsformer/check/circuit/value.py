"""What the checker knows about one number that the network computes."""

from collections.abc import Sequence
from dataclasses import dataclass

from epsformer.numeric.rational import ZERO, Q, Span, coarse
from epsformer.program.form import Form

CAUSES = ("products", "curves", "softmax", "rounding")


@dataclass(frozen=True, slots=True)
class Error:
    """A bound on an absolute error, as one share for each of `CAUSES`."""

    shares: tuple[Q, ...] = (ZERO,) * len(CAUSES)

    @staticmethod
    def of(**shares: Q) -> "Error":
        return Error(tuple(shares.get(cause, ZERO) for cause in CAUSES))

    @property
    def total(self) -> Q:
        return sum(self.shares, ZERO)

    def __add__(self, other: "Error") -> "Error":
        return Error(tuple(a + b for a, b in zip(self.shares, other.shares, strict=True)))

    def __sub__(self, other: "Error") -> "Error":
        """Takes out a part that was added."""
        return Error(tuple(a - b for a, b in zip(self.shares, other.shares, strict=True)))

    def scaled(self, factor: Q) -> "Error":
        return Error(tuple(share * abs(factor) for share in self.shares))

    def rounded_up(self) -> "Error":
        return Error(tuple(map(coarse, self.shares)))


@dataclass(frozen=True, slots=True)
class Value:
    """For every input of K and every token, ``form`` is within ``error`` of a true value.

    The variables of ``form`` are the machine's atoms, and ``truth`` holds the true value.
    """

    form: Form
    truth: Span
    error: Error

    @property
    def span(self) -> Span:
        """Holds the value of ``form``."""
        return self.truth.widened(self.error.total)

    def scaled(self, factor: Q) -> "Value":
        return Value(self.form.scaled(factor), self.truth.scaled(factor), self.error.scaled(factor))


@dataclass(frozen=True, slots=True)
class Profile:
    """A spline's largest slope between each two ``ends``, which cover its computed argument.

    It adds ``slip`` to that argument's error, and ``own`` to what the argument carries in.
    """

    ends: list[Q]
    slopes: list[Q]
    slip: Error
    own: Error


@dataclass(frozen=True, slots=True)
class Outcome:
    """A gadget's ``form`` errs by its ``own`` error, plus each argument's times its slope.

    With ``either``, only the largest of those products counts.
    """

    form: Form
    own: Error
    slopes: tuple[Q, ...] = ()
    either: bool = False
    profile: Profile | None = None

    def error(self, errors: Sequence[Error]) -> Error:
        carried = [error.scaled(slope) for error, slope in zip(errors, self.slopes, strict=False)]
        if self.either:
            return self.own + max(carried, key=lambda error: error.total)
        return sum(carried, self.own)
