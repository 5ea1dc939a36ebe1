"""How large a grid model may be, and the refusal of one that is larger."""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.plan import Plan
from epsformer.model.weights import shapes
from epsformer.problem import Problem

MAX_BYTES = 2**29
MAX_DEPTH = {"proof": 300_000, "compact": 4_000_000}

_HEADER_BYTES = 4096
_LARGEST_EPS = 1e300


def sized(
    problem: Problem,
    *,
    depth: int,
    width: int,
    attention: int,
    bits: int = 53,
    mesh: int | None = None,
    weight_bytes: int = 8,
    extra_bytes: int = 0,
) -> Plan:
    """The plan of ``depth`` blocks, ``attention`` of them with heads. Pass Python ints."""
    count = sum(map(math.prod, shapes(problem.tokens, width, depth, attention).values()))
    size = count * weight_bytes + extra_bytes + _HEADER_BYTES
    fits = depth <= MAX_DEPTH[problem.method] and size <= MAX_BYTES
    return Plan(
        method=problem.method, depth=depth, width=width, bytes=size, bits=bits, mesh=mesh, fits=fits
    )


def require_fit(problem: Problem, plan: Callable[[Problem], Plan]) -> Plan:
    """``plan(problem)``, or a refusal with its size and a request that would fit.

    Before a refusal ``plan`` is called up to about twenty times more, so it should be quick.
    """
    planned = plan(problem)
    if planned.fits:
        return planned
    raise EpsformerError(
        f"this model would have about {_count(planned.depth)} blocks and take "
        f"{_count(planned.bytes)} bytes; the limit for method {problem.method!r} is "
        f"{MAX_DEPTH[problem.method]:,} blocks and {MAX_BYTES:,} bytes. {_advice(problem, plan)}"
    )


def _advice(problem: Problem, plan: Callable[[Problem], Plan]) -> str:
    if problem.table is not None:
        return "Use fewer rows."
    other = " For a formula, method 'circuit' is far smaller." if problem.graph is not None else ""
    if problem.mesh is not None:
        mesh = _largest_mesh(problem.mesh, lambda m: _fits(plan, replace(problem, mesh=m)))
        if mesh is not None:
            return f"mesh={mesh} would fit.{other}"
    elif problem.eps is not None:
        eps = _smallest_eps(problem.eps, lambda e: _fits(plan, replace(problem, eps=e)))
        if eps is not None:
            return f"eps={eps:g} would fit.{other}"
    return f"No mesh is coarse enough: use fewer tokens or features.{other}"


def _fits(plan: Callable[[Problem], Plan], problem: Problem) -> bool:
    try:
        return plan(problem).fits
    except EpsformerError:
        return False


def _largest_mesh(mesh: int, fits: Callable[[int], bool]) -> int | None:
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
    while not fits(high := _two_digits(min(low * factor, _LARGEST_EPS))):
        if high >= _LARGEST_EPS:
            return None
        low, factor = high, factor * factor
    while high > 1.25 * low:
        middle = _two_digits(math.sqrt(low) * math.sqrt(high))
        low, high = (low, middle) if fits(middle) else (middle, high)
    return high


def _two_digits(value: float) -> float:
    return float(format_bound(value, 2))


def _count(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"{Decimal(number):.2e}"
