"""What a grid method says when it gives up: another method that works, or that it is at fault."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from epsformer.errors import CheckError, EpsformerError, InternalError
from epsformer.problem import Problem
from epsformer.problem.limits import MAX_FIT_INPUTS

_TRIAL_EPS = (1e-9, 1e-3)  # the least at which a circuit is tried, and the one for a given mesh


def other_method(problem: Problem) -> str:
    """A sentence, after a space, that names a smaller method for this function; or nothing."""
    if problem.table is not None:
        return ""
    return _fit(problem) if problem.graph is None else _circuit(problem)


def _fit(problem: Problem) -> str:
    varies = problem.lo < problem.hi
    if varies.sum() <= MAX_FIT_INPUTS:
        condition = "is continuous"
    elif varies.sum(axis=1).max() <= MAX_FIT_INPUTS:
        condition = "is continuous and treats each token on its own"
    else:
        return ""
    return (
        f" If the function {condition}, method 'fit' is far smaller. It takes eps, but no mesh, "
        "norm or lipschitz, and its error is measured, not proved."
    )


def _circuit(problem: Problem) -> str:
    """A circuit is named only if one can be planned: a jump, for one, rules it out."""
    from epsformer.constructions import circuit  # slow to load, and seldom needed here

    eps = max(problem.eps or _TRIAL_EPS[1], _TRIAL_EPS[0])
    try:
        planned = circuit.plan(replace(problem, method="circuit", norm="sup", eps=eps, mesh=None))
    except EpsformerError:
        return ""
    if not planned.fits:
        return ""
    return (
        f" Method 'circuit' needs about {planned.depth:,} blocks for a worst-case error of {eps:g}."
    )


@contextmanager
def own_weights() -> Iterator[None]:
    """If the checker rejects what a construction has just built, the request is not to blame."""
    try:
        yield
    except CheckError as error:
        raise InternalError(f"the checker rejects the weights that were built: {error}") from error
