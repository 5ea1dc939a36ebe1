"""How large a model is, and how large it may be."""

import math

from epsformer.model.plan import Plan
from epsformer.model.weights import shapes
from epsformer.problem import Problem

MAX_BYTES = 2**29
MAX_EXACT_BYTES = 2**27  # of a `proof` model, whose rationals take ten times that in memory
MAX_DEPTH = {"proof": 300_000, "compact": 4_000_000, "circuit": 80_000}
UNCOUNTED = 10**300  # may stand for any larger size

_HEADER_BYTES = 4096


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
    fits = depth <= MAX_DEPTH[problem.method] and size <= max_bytes(problem)
    return Plan(
        method=problem.method, depth=depth, width=width, bytes=size, bits=bits, mesh=mesh, fits=fits
    )


def max_bytes(problem: Problem) -> int:
    """The largest file that the problem's method may give."""
    return MAX_EXACT_BYTES if problem.method == "proof" else MAX_BYTES
