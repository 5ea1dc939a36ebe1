"""The theorem's network, rebuilt so that float64 evaluates it exactly.

After a guard, a `staircase` turns each token into an integer. Its tag and one uniform head give a
code that stands for the token and its `context`. A `lookup` replaces the code by the function's
value, and the `readout` clamps it and scales it back. Between the staircase and the readout every
state is an integer below 2^53, so no order of summation can change it.

The certificate is what the checker derives from the finished weights.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from epsformer.constructions.compact.grid import build_grid, plan_grid
from epsformer.constructions.compact.table import build_table, plan_table
from epsformer.errors import CheckError, EpsformerError
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Problem
from epsformer.progress import Progress, silent

__all__ = ["build", "plan"]


@contextmanager
def _as_refusal() -> Iterator[None]:
    """What the checker cannot bound is a request to refuse, not a model that failed its check."""
    try:
        yield
    except CheckError as error:
        raise EpsformerError(f"cannot certify this: {error}") from error


@_as_refusal()
def plan(problem: Problem) -> Plan:
    """The size of the model that `build` would make."""
    return plan_grid(problem) if problem.table is None else plan_table(problem, problem.table)


@_as_refusal()
def build(problem: Problem, progress: Progress = silent) -> ModelData:
    """The model and its certificate, or a refusal."""
    if problem.table is None:
        return build_grid(problem, progress)
    return build_table(problem, problem.table, progress)
