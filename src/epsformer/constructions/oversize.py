"""The refusal of a grid model that is too large, with a request that would fit."""

import math
from collections.abc import Callable
from dataclasses import replace

from epsformer.constructions.advice import other_method
from epsformer.constructions.size import MAX_DEPTH, UNCOUNTED, max_bytes
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.plan import Plan
from epsformer.problem import Problem

_LARGEST_EPS = 1e300


def require_fit(problem: Problem, plan: Callable[[Problem], Plan]) -> Plan:
    """``plan(problem)``, or a refusal with its size and a request that would fit.

    Before a refusal ``plan`` is called up to about twenty times more, so it should be quick.
    """
    planned = plan(problem)
    if planned.fits:
        return planned
    mesh = eps = None
    if problem.mesh is not None:
        mesh = largest_mesh(problem.mesh, lambda m: plan(replace(problem, mesh=m)).fits)
    elif problem.eps is not None and problem.table is None:
        eps = _smallest_eps(problem.eps, lambda e: plan(replace(problem, eps=e)).fits)
    raise too_large(problem, planned, mesh=mesh, eps=eps)


def too_large(
    problem: Problem, planned: Plan, *, mesh: int | None = None, eps: float | None = None
) -> EpsformerError:
    """The refusal of ``planned``, with an ``eps`` or else a ``mesh`` that would fit, if any."""
    if problem.table is not None:
        advice = "Use fewer rows, or fewer outputs."
    elif eps is not None:
        advice = f"eps={eps:g} would fit."
    elif mesh is not None:
        advice = f"mesh={mesh} would fit."
    else:
        advice = "No mesh is coarse enough: use fewer tokens or features."
    return EpsformerError(
        f"this model would have {_count(planned.depth)} blocks and take {_count(planned.bytes)} "
        f"bytes; the limit for method {problem.method!r} is {MAX_DEPTH[problem.method]:,} blocks "
        f"and {max_bytes(problem):,} bytes. {advice}{other_method(problem)}"
    )


def largest_mesh(mesh: int, fits: Callable[[int], bool]) -> int | None:
    """The finest mesh below ``mesh`` that ``fits``."""
    low, high = 2, min(mesh, max(MAX_DEPTH.values()))
    while low < high and not fits(low):  # the coarsest meshes may be invalid
        low *= 2
    if low >= high:
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low


def _smallest_eps(eps: float, fits: Callable[[float], bool]) -> float | None:
    """A two-digit tolerance that fits, within about a quarter of the smallest."""
    low, factor = eps, 4.0
    while not fits(high := two_digits(min(low * factor, _LARGEST_EPS))):
        if high >= _LARGEST_EPS:
            return None
        low, factor = high, factor * factor
    while high > 1.25 * low:
        middle = two_digits(math.sqrt(low) * math.sqrt(high))
        low, high = (low, middle) if fits(middle) else (middle, high)
    return high


def two_digits(value: float) -> float:
    """``value`` rounded up to two significant digits."""
    return float(format_bound(value, 2))


def _count(number: int) -> str:
    if number >= UNCOUNTED:
        return f"over {UNCOUNTED:.0e}"
    return f"about {number:,}" if number < 10**12 else f"about {number:.2e}"
