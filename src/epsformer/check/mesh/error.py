"""From what a grid network does to its certificate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.mesh import strips
from epsformer.check.mesh.mesh import Mesh, rounded_length
from epsformer.check.mesh.norms import Floats, combine, exponent, log, round_up
from epsformer.check.mesh.points import PROBES
from epsformer.check.mesh.survey import survey
from epsformer.errors import CheckError, EpsformerError
from epsformer.model.certificate import Certificate
from epsformer.numeric.rational import rational
from epsformer.problem import Problem
from epsformer.progress import Progress, silent

STRIPS = "strips"
_SLACK = 1 + 2.0**-11
_LIBM = (
    "The cells' errors are added up with NumPy's exp, log and power, taken to be within 1,000 ulps."
)


@dataclass(frozen=True, kw_only=True)
class MeshError:
    """The figures of a grid method's certificate. The ``terms`` add up to the ``bound``."""

    problem: Problem
    bound: float
    terms: Mapping[str, float]
    interior_error: float  # the worst case off the strips, duplicate columns and K's edge
    excluded_measure: float  # of those three
    margin: float | None  # without positions: the output is 0 this far beyond the box

    def certificate(
        self, arithmetic: str, bits: int = 53, notes: tuple[str, ...] = ()
    ) -> Certificate:
        """The certificate, with what this half of it assumes ahead of the method's ``notes``."""
        return Certificate(
            bound=self.bound,
            norm=self.problem.norm,
            basis=self.problem.basis,
            arithmetic=arithmetic,
            terms=self.terms,
            region=_region(self.problem),
            bits=bits,
            interior_error=self.interior_error,
            excluded_measure=self.excluded_measure,
            margin=self.margin,
            notes=(*_notes(self.problem), *notes),
        )


def with_slack(certificate: Certificate) -> Certificate:
    """What to claim, since on another machine the checker may subdivide a little differently."""
    terms = {name: share * _SLACK for name, share in certificate.terms.items()}
    names = ("bound", "interior_error", "excluded_measure")
    return replace(certificate, terms=terms, **{n: getattr(certificate, n) * _SLACK for n in names})


def table_error(
    problem: Problem,
    mesh: Mesh,
    values: Floats,
    *,
    clamp: tuple[float, float],
    ties: bool = True,
    tolerance: Mapping[str, float] | None = None,
    samples: Mapping[str, NDArray[Any]] | None = None,
    progress: Progress = silent,
) -> MeshError:
    """Bound the error of a network of which the caller has shown three things.

    1. On the core of each cell its output is within Σ ``tolerance`` of ``values`` (count, n, k),
       or of 0 on a cell with duplicate columns unless ``ties``.
    2. Every output lies in ``clamp``.
    3. Without positions, it is equivariant, and exactly 0 beyond the mesh's margin.

    Cells and strips cover the region, so their errors add as p-th powers, and each gets its share
    of that root. The tolerances add on top, by the triangle inequality.
    """
    tolerance = {name: float(value) for name, value in (tolerance or {}).items()}
    if not all(0 <= value < math.inf for value in (*tolerance.values(), clamp[1] - clamp[0])):
        raise CheckError(f"expected a finite clamp and tolerances, got {clamp} and {tolerance}")
    found = survey(problem, mesh, np.asarray(values, np.float64), ties, samples or {}, progress)
    low, high = found.low, found.high
    if not problem.positions:
        low, high = min(low, 0.0), max(high, 0.0)
    spread = float(log(max(_gap(clamp[1], low), _gap(high, clamp[0]), 0.0)))
    measure = strips.log_strips(problem, mesh)
    on_strips = spread + strips.log_unit_norm(problem, measure)
    terms = _shares({**found.norms, STRIPS: on_strips}, exponent(problem))
    unit = strips.log_unit_norm(problem, strips.log_region(problem, mesh))
    for name, value in tolerance.items():
        terms[name] = terms.get(name, 0.0) + round_up(float(log(value)) + unit)
    bound = sum(terms.values())
    interior = round_up(float(log(found.worst + sum(tolerance.values()))))
    excluded = round_up(float(np.logaddexp(found.excluded, measure)))
    for name, figure in ("error bound", bound + interior), ("excluded set's measure", excluded):
        if not math.isfinite(figure):
            raise EpsformerError(f"the {name} is too large for a float; scale down f or the domain")
    return MeshError(
        problem=problem,
        bound=bound,
        terms=terms,
        interior_error=interior,
        excluded_measure=excluded,
        margin=None if problem.positions else strips.margin(problem, mesh),
    )


def _gap(top: Any, bottom: Any) -> float:
    """top - bottom, for floats or exact rationals, with a small relative error."""
    if not (math.isfinite(top) and math.isfinite(bottom)):
        return math.inf
    return rounded_length(rational(top) - rational(bottom))


def _shares(norms: Mapping[str, float], p: float) -> dict[str, float]:
    """Split (Σ norm^p)^(1/p) in proportion to the p-th powers."""
    logs = np.array(list(norms.values()))
    total = round_up(float(combine(logs, p)))
    if not 0 < total < math.inf:
        return dict.fromkeys(norms, total)
    with np.errstate(all="ignore"):
        powers = np.exp(p * (logs - logs.max()))
        return dict(zip(norms, (total * (powers / powers.sum())).tolist(), strict=True))


def _region(problem: Problem) -> str:
    inside = f"the part of the domain where {problem.where}" if problem.where else "the domain"
    if problem.positions:
        return inside
    return f"all inputs, with f taken as 0 outside {inside}"


def _notes(problem: Problem) -> list[str]:
    notes = []
    if problem.basis == "assumed":
        notes.append(
            f"Assumed, not checked: the function has Lipschitz constant {problem.lipschitz!r} on "
            "K in the max norm, and the saved samples are its values."
        )
    if problem.basis == "sampled":
        notes.append(
            f"An estimate from up to {PROBES['sampled']} random points, not a bound: the function "
            "may do anything between them. Not checked: the saved samples are its values."
        )
    if problem.basis != "proved" and not problem.positions:
        notes.append("Assumed, not checked: the function is equivariant.")
    if (problem.lo == problem.hi).any():
        notes.append("K has measure zero, so the L_p error says nothing about the values on K.")
    return [*notes, _LIBM]
