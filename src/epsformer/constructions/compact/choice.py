"""Which mesh a request needs, and why none will do when that is so.

The cells' error falls like 1/m. But float64 fixes the least width of a ramp, and every cell has
one, so the strips' error grows with m. The least total is the rounding floor.
"""

import bisect
import math
from dataclasses import replace

import numpy as np

from epsformer.check.compact.grid import MAX_CELL_VALUES
from epsformer.check.mesh import Cells, Estimate, Mesh, estimate_error, estimate_size
from epsformer.constructions.advice import other_method
from epsformer.constructions.compact.draft import Array
from epsformer.constructions.compact.quantiser import FINEST, WIDEST_RAMP, Quantiser
from epsformer.constructions.compact.sizing import VALUES_SHARE, cell_bits, plan_mesh
from epsformer.constructions.oversize import require_fit
from epsformer.constructions.size import MAX_DEPTH
from epsformer.constructions.tabulate import Tabulator
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.plan import Plan
from epsformer.problem import Problem

_SAFETY = 1.1  # an eps that is suggested lies this far above the estimated error


def unestimated(size: int) -> Estimate:
    """A mesh on which f has not been looked at. Its range moves the depth by only a few blocks."""
    return Estimate(size, log_error=0.0, low=-1.0, high=1.0)


def require_size(problem: Problem) -> None:
    """Refuse, before f is evaluated, a mesh that does not fit, or an eps when no mesh does."""
    least = problem.mesh or 2
    try:
        admit(replace(problem, eps=None, mesh=least), unestimated(least), None)
    except EpsformerError as error:
        if problem.mesh:
            raise
        raise EpsformerError(f"even with mesh={least}, {error}") from None


def choose_mesh(problem: Problem, evaluate: Tabulator) -> Estimate:
    """The coarsest mesh that should meet eps, whether or not it fits."""
    goal = (problem.eps or 0.0) * (1 - 2 * VALUES_SHARE)
    estimate = estimate_size(problem, goal, lambda size: _ideal(problem, size), evaluate=evaluate)
    if problem.mesh is not None or not plan_mesh(problem, estimate).fits:
        return estimate
    _require_resolved(problem, estimate.size)
    sizes, errors = _trade_off(problem, estimate)
    enough = (sizes >= estimate.size) & (errors <= goal)
    if not enough.any():
        raise below_floor(problem, errors.min())
    return replace(estimate, size=int(sizes[enough].min()))


def admit(problem: Problem, estimate: Estimate, evaluate: Tabulator | None) -> None:
    """Refuse a mesh that is too large or too fine, and say what would do instead."""
    planned = plan_mesh(problem, estimate)
    if planned.fits:
        _require_resolved(problem, estimate.size)
        return
    finest = 1 + bisect.bisect(range(2, FINEST), False, key=lambda size: not fits(problem, size))
    least_eps, floor = math.inf, 0.0
    if problem.eps is not None and finest > 1:
        _require_resolved(problem, 2)
        known = estimate_error(problem, _ideal(problem, finest), evaluate=evaluate)
        sizes, errors = _trade_off(problem, known)
        least_eps, floor = _SAFETY * errors[sizes <= finest].min(), errors.min()
        if sizes[errors.argmin()] <= finest and problem.eps < least_eps:
            raise below_floor(problem, floor)

    def plan(asked: Problem) -> Plan:
        small = asked.mesh <= finest if asked.mesh else (asked.eps or 0.0) >= least_eps
        return replace(planned, fits=small and asked is not problem)

    try:
        require_fit(problem, plan)
    except EpsformerError as error:
        causes = [str(error)]
        if planned.depth <= MAX_DEPTH["compact"]:
            causes.append(f"Cells × tokens × width is limited too, to {MAX_CELL_VALUES:,}.")
        if (problem.eps or math.inf) < floor:
            causes.append(f"At any size, the rounding floor is about {format_bound(floor, 2)}.")
        raise EpsformerError(" ".join(causes)) from None


def below_floor(problem: Problem, floor: float) -> EpsformerError:
    """The refusal of an eps that the strips leave no room for."""
    return EpsformerError(
        f"eps={problem.eps:g} is below the rounding floor of method 'compact', which is about "
        f"{format_bound(_SAFETY * floor, 2)} for this function in L_{problem.norm:g}: float64 "
        "cannot make the ramps between cells thinner. Use a larger eps, a smaller norm, or a "
        f"domain nearer to 0.{other_method(problem)}"
    )


def fits(problem: Problem, size: int) -> bool:
    """Whether a model on a mesh of this size is within the limits."""
    if cell_bits(problem, size) > math.log2(MAX_CELL_VALUES):
        return False
    few = Cells.of(problem, size).count <= MAX_CELL_VALUES
    return few and plan_mesh(problem, unestimated(size)).fits


def _require_resolved(problem: Problem, size: int) -> None:
    if Quantiser.of(problem, size).share > WIDEST_RAMP:
        raise EpsformerError(
            f"float64 cannot tell {size:,} cells apart on this domain, which is too narrow for its "
            "distance from 0: that is below the rounding floor. Shift or widen the domain"
        )


def _ideal(problem: Problem, size: int) -> Mesh:
    """The mesh without the padding that ramps need, unless K's box is flat."""
    if (problem.lo == problem.hi).any():
        return Quantiser.of(problem, size).mesh
    return Mesh(problem.lo, problem.hi, size)


def _trade_off(problem: Problem, estimate: Estimate) -> tuple[Array, Array]:
    """Sizes, and about their errors. A side of m cells has 3m + 9 ramps of strips and padding."""
    p, share = float(problem.norm), Quantiser.of(problem, 1).share
    ends = [estimate.low, estimate.high] + ([] if problem.positions else [0.0])
    sizes = np.append(np.ceil(np.geomspace(2, FINEST, 2000)), estimate.size)
    with np.errstate(all="ignore"):
        entries = problem.tokens * problem.outputs * problem.lo.size * share * (3 * sizes + 9)
        strips = p * np.log(np.ptp(ends)) + np.log(entries) + np.log(problem.hi - problem.lo).sum()
        cells = p * (estimate.log_error + np.log(estimate.size / sizes))
        return sizes, np.exp(np.logaddexp(cells, strips) / p)
