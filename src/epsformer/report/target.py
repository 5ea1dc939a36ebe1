"""The function that a model is held against, and inputs on which to show it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epsformer.check.fit import as_circuit
from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import evaluate, satisfies
from epsformer.model.data import ModelData
from epsformer.problem import Problem, Table
from epsformer.problem.domain import point_inside
from epsformer.problem.values import real_array

Floats = NDArray[np.float64]

MAX_ENTRIES = 20_000  # of an input that a page holds in full, and of the constants of ``where``

_READABLE = 8  # tokens, in the sample of a model that serves a range of lengths


def compared(data: ModelData) -> ModelData:
    """The model with the function that a page can evaluate: for a fitted black box, the fit."""
    is_fitted = data.problem.method == "fit" and data.problem.graph is None
    return (fit_of(data) or data) if is_fitted else data


def fit_of(data: ModelData) -> ModelData | None:
    """A `fit` model as a circuit. None if its claims are such as `verify` refuses."""
    try:
        return as_circuit(data)
    except (LookupError, TypeError, EpsformerError):
        return None


def in_k(problem: Problem, x: Floats) -> NDArray[np.bool_]:
    """(batch,): which of x (batch, n, d) lie in K."""
    inside = _in_box(problem, x)
    if problem.condition is not None and len(x):
        inside &= satisfies(problem.condition, x)
    return inside


def standing(problem: Problem, x: Floats) -> str:
    """For one input: "inside" K, or what it fails: "box", "where" or "table"."""
    if problem.table is not None:
        return "inside" if np.isfinite(target(problem, x[None])).all() else "table"
    if not _in_box(problem, x[None])[0]:
        return "box"
    return "inside" if in_k(problem, x[None])[0] else "where"


def _in_box(problem: Problem, x: Floats) -> NDArray[np.bool_]:
    n = x.shape[1]
    return np.asarray(((problem.lo[:n] <= x) & (x <= problem.hi[:n])).all(axis=(1, 2)))


def as_run(problem: Problem, x: Floats) -> Floats:
    """x as the model sees it: rounded to its type."""
    return x.astype(problem.dtype).astype(np.float64)


def target(problem: Problem, x: Floats) -> Floats:
    """f (batch, n, k), and NaN where it is unknown or nothing is promised.

    A black box is never called: it may be slow, and a file does not keep it.
    """
    if problem.table is not None:
        return np.array([_look_up(problem.table, problem.positions, one) for one in x])
    values, inside = np.full((*x.shape[:2], problem.outputs), np.nan), in_k(problem, x)
    if inside.any() and (graph := problem.graph_at(x.shape[1])) is not None:
        values[inside] = evaluate(graph, x[inside])
    if problem.is_zero_outside:
        values[~inside] = 0
    return values


def _look_up(table: Table, positions: bool, x: Floats) -> Floats:
    """Without positions, a row serves its tokens in any order."""
    for row in np.flatnonzero(np.isin(table.inputs, x).all(axis=(1, 2))):
        mine, theirs = np.lexsort(x.T), np.lexsort(table.inputs[row].T)
        if positions:
            mine = theirs = np.arange(len(x))
        if (x[mine] == table.inputs[row, theirs]).all():
            return np.asarray(table.outputs[row, theirs[mine.argsort()]])
    return np.full(table.outputs.shape[1:], np.nan)


def choose_sample(problem: Problem, given: ArrayLike | None, cells: int = 0) -> Floats:
    """``given``, checked; or an input (n, d) of K with short decimals and tokens well apart.

    If there are enough ``cells`` a side, no two tokens share one.
    """
    if given is not None:
        return _checked(problem, np.asarray(real_array("sample", given), np.float64))
    if problem.table is not None:
        return np.asarray(problem.table.inputs[0], np.float64)
    n = min(problem.lengths, key=lambda length: abs(length - _READABLE))
    lo, hi = problem.lo[:n], problem.hi[:n]
    random, side = np.random.default_rng(3), hi - lo
    strata = random.random((max(1, min(64, 2**16 // side.size)), *lo.shape)).argsort(axis=1)
    parts = max(n, cells)
    strata = (2 * strata + 1) * parts // (2 * n)
    x = lo + side * (strata + random.uniform(0.25, 0.75, strata.shape)) / parts
    places = 3 - np.floor(np.log10(np.where(side > 0, side, 1))).astype(int)
    x = np.floor(x * 10.0**places / 10) * 10 + 3  # a last digit that is on no round mesh's edge
    x = np.vectorize(lambda digits, place: float(f"{digits:.0f}e{-place}"))(x, places)
    x = as_run(problem, np.clip(x, lo, hi))
    inside = x[in_k(problem, x)]
    if len(inside):
        return inside[0]
    return as_run(problem, point_inside(lo, hi, problem.condition))


def _checked(problem: Problem, sample: Floats) -> Floats:
    lengths = problem.lengths
    if sample.ndim != 2 or len(sample) not in lengths or sample.shape[1] != problem.features:
        shape = f"({problem.tokens}, {problem.features})"
        if len(lengths) > 1:
            shape = f"(n, {problem.features}) with n in {lengths}"
        raise EpsformerError(f"expected a sample of shape {shape}, got {sample.shape}")
    if not np.isfinite(sample := as_run(problem, sample)).all():
        raise EpsformerError(f"the sample must be finite in {problem.dtype}")
    return sample
