"""Holds each gadget to its own predicted error, so that a wrong weight never passes for a floor."""

from collections.abc import Sequence

from epsformer.check.circuit import Findings
from epsformer.check.circuit.value import CAUSES
from epsformer.check.circuit.walk import Finding
from epsformer.constructions.circuit.budget import Share
from epsformer.errors import InternalError
from epsformer.numeric.rational import ZERO, Q, exact, up
from epsformer.program.steps import Program


def audit(program: Program, shares: Sequence[Share], found: Findings) -> None:
    """Raises `InternalError` for the first gadget that misses its prediction."""
    unit, tiny = found.machine.arithmetic.unit, found.machine.arithmetic.tiny
    for index, (share, finding) in enumerate(zip(shares, found.steps, strict=True)):
        own = finding.outcome.own
        rounding = own.shares[CAUSES.index("rounding")]
        allowed = _allowance(finding, share.tolerance, rounding + tiny, unit)
        missed = not share.constant and allowed is not None and own.total - rounding > allowed
        if finding.fault or missed:
            raise _missed(f"`{program.name(index)}`", own.total, share.tolerance)
    for row, finding in enumerate(found.outputs):
        if finding.fault:
            raise _missed(f"output {row}", finding.outcome.own.total, 0.0)


def _allowance(finding: Finding, tolerance: float, rounding: Q, unit: Q) -> Q | None:
    """None if the arguments are already too far off for a prediction to mean anything."""
    if any(arg.error.total > arg.truth.magnitude for arg in finding.args):
        return None
    pairs = list(zip(finding.outcome.slopes, finding.args, strict=False))
    carried = sum((slope * arg.error.total for slope, arg in pairs), ZERO)
    size = sum((slope * arg.truth.magnitude for slope, arg in pairs), finding.value.truth.magnitude)
    return (
        3 * exact(min(tolerance, 1e300))
        + 4 * carried
        + 256 * (rounding + unit * size)
        + Q(1, 2**70) * size
    )


def _missed(name: str, error: Q, tolerance: float) -> InternalError:
    predicted = f"{tolerance:.3g} and rounding" if tolerance else "only rounding"
    return InternalError(
        f"the gadget for {name} misses its own predicted error: its weights give "
        f"{up(min(error, exact(1e308))):.3g}, and it predicted {predicted}"
    )
