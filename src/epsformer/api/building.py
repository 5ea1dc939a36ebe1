"""From a validated request to the construction that serves it."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Job, Problem
from epsformer.progress import Progress, silent


def build(problem: Problem, job: Job, progress: Progress = silent) -> ModelData:
    """Weights and their certificate."""
    return _call("build", problem, job=job, progress=progress)


def plan(problem: Problem, job: Job) -> Plan:
    """The size of what `build` would give."""
    return _call("plan", problem, job=job)


def _call(name: str, problem: Problem, **offered: Any) -> Any:
    """A construction takes only what it has a use for: one that calls no black box, no job."""
    module = import_module(f"epsformer.constructions.{problem.method}")
    step: Callable[..., Any] = getattr(module, name)
    taken = inspect.signature(step).parameters
    return step(problem, **{key: value for key, value in offered.items() if key in taken})
