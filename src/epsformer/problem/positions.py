"""Whether a model may have a positional encoding."""

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.symmetry import asymmetry, condition_asymmetry
from epsformer.problem.problem import GRID_METHODS, Problem


def choose_positions(problem: Problem, asked: bool | None) -> bool:
    """``asked``, or if it is None, what the problem needs. Refuses False if positions are needed.

    Without a graph, equivariance is never assumed: only the user can claim it. A circuit is
    allowed positions unless they are forbidden, and uses them only where an operation needs them.
    """
    if asked or (asked is None and problem.method not in GRID_METHODS):
        return True
    reason = why_needed(problem)
    if asked is None:
        return reason is not None or (problem.graph is None and problem.tokens > 1)
    if reason is not None:
        raise EpsformerError(
            f"this needs a positional encoding, but positions are turned off: {reason}. "
            "Leave positions out"
        )
    return False


def why_needed(problem: Problem) -> str | None:
    """What is known to tell one token from another in the function or, on a grid, in K."""
    if problem.tokens == 1 or problem.table is not None:
        return None
    if problem.graph is not None and (reason := asymmetry(problem.graph)) is not None:
        return reason
    if problem.method not in GRID_METHODS:
        return None
    lo, hi = problem.lo, problem.hi
    differs = np.argwhere((lo != lo[0]) | (hi != hi[0]))
    if len(differs):
        j, r = differs[0]
        return (
            f"the domain differs between tokens, as x[0, {r}] is in [{lo[0, r]}, {hi[0, r]}] "
            f"and x[{j}, {r}] in [{lo[j, r]}, {hi[j, r]}]"
        )
    if problem.condition is not None and (reason := condition_asymmetry(problem.condition)):
        return f"in the condition, {reason}"
    return None
