"""The function that a model is held against, and inputs on which to show it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import evaluate
from epsformer.problem import Problem
from epsformer.problem.domain import point_inside, satisfies
from epsformer.problem.values import real_array

Floats = NDArray[np.float64]


def in_k(problem: Problem, x: Floats) -> NDArray[np.bool_]:
    """(batch,): which of x (batch, n, d) lie in K."""
    inside = ((problem.lo <= x) & (x <= problem.hi)).all(axis=(1, 2))
    if problem.condition is not None and len(x):
        inside &= satisfies(problem.condition, x)
    return np.asarray(inside)


def as_run(problem: Problem, x: Floats) -> Floats:
    """x as the model sees it: rounded to its type."""
    return x.astype(problem.dtype).astype(np.float64)


def target(problem: Problem, x: Floats) -> Floats:
    """f (batch, n, k), and NaN where it is unknown or nothing is promised.

    A black box is never called: it may be slow, and a file does not keep it.
    """
    values = np.full((len(x), problem.tokens, problem.outputs), np.nan)
    if problem.table is not None:
        for index, one in enumerate(x):
            for row in np.flatnonzero((problem.table.inputs == one).all(axis=(1, 2)))[:1]:
                values[index] = problem.table.outputs[row]
        return values
    inside = in_k(problem, x)
    if problem.graph is not None and inside.any():
        values[inside] = evaluate(problem.graph, x[inside])
    if problem.is_zero_outside:
        values[~inside] = 0
    return values


def choose_sample(problem: Problem, given: ArrayLike | None) -> Floats:
    """``given``, checked; or an input (n, d) of K with short decimals and tokens well apart."""
    shape = problem.lo.shape
    if given is not None:
        sample = np.asarray(real_array("sample", given), np.float64)
        if sample.shape != shape:
            raise EpsformerError(f"expected a sample of shape {shape}, got {sample.shape}")
        if not np.isfinite(sample := as_run(problem, sample)).all():
            raise EpsformerError(f"the sample must be finite in {problem.dtype}")
        return sample
    if problem.table is not None:
        return np.asarray(problem.table.inputs[0], np.float64)
    random, side = np.random.default_rng(3), problem.hi - problem.lo
    strata = random.random((max(1, min(64, 2**16 // side.size)), *shape)).argsort(axis=1)
    x = problem.lo + side * (strata + random.uniform(0.25, 0.75, strata.shape)) / problem.tokens
    unit = 10.0 ** (np.floor(np.log10(np.where(side > 0, side, 1))) - 3)
    x = (np.floor(x / unit / 10) * 10 + 3) * unit  # a last digit that is on no round mesh's edge
    x = as_run(problem, np.clip(x, problem.lo, problem.hi))
    inside = x[in_k(problem, x)]
    if len(inside):
        return inside[0]
    return as_run(problem, point_inside(problem.lo, problem.hi, problem.condition))
