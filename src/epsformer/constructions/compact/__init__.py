"""The theorem's network, rebuilt so that float64 evaluates it exactly.

After a guard, a `staircase` turns each token into an integer. Its tag and one uniform head give a
code that stands for the token and its `context`. A `lookup` replaces the code by the function's
value, and the `readout` clamps it and scales it back. Between the staircase and the readout every
state is an integer below 2^53, so no order of summation can change it.

The certificate is what the checker derives from the finished weights.
"""

from epsformer.constructions.advice import own_weights
from epsformer.constructions.compact.grid import build_grid, plan_grid
from epsformer.constructions.compact.table import build_table, plan_table
from epsformer.constructions.tabulate import NO_JOB
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Job, Problem
from epsformer.progress import Progress, silent

__all__ = ["build", "plan"]


@own_weights()
def plan(problem: Problem, job: Job = NO_JOB) -> Plan:
    """The size of the model that `build` would make."""
    return plan_grid(problem, job) if problem.table is None else plan_table(problem, problem.table)


@own_weights()
def build(problem: Problem, job: Job = NO_JOB, *, progress: Progress = silent) -> ModelData:
    """The model and its certificate, or a refusal."""
    if problem.table is None:
        return build_grid(problem, job, progress)
    return build_table(problem, problem.table, progress)
