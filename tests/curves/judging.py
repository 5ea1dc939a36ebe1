"""A compiled formula against mpmath, at the places where curves go wrong."""

import numpy as np

from epsformer.runtime import reference
from tests.circuit.oracle import MP, NAMES

PAIR = "a = x[:, 0]; b = x[:, 1]; "
_OFFSETS = [0, *(sign * 10.0**-k for sign in (1, -1) for k in (3, 6, 10, 15))]


def _lazy_where(test, a, b):
    return np.where(np.asarray(test, bool), a, b)


def limit(formula, x):
    """At one sample. Where the formula has no value, that of a point 1e-24 away stands in."""
    *assignments, result = formula.split("; ")
    for step in (0, 1e-24, -1e-24):
        nudges = MP.mpf(step) * (1 + np.arange(x.size).reshape(x.shape).astype(object))
        scope = NAMES | {"x": np.frompyfunc(MP.mpf, 1, 1)(x) + nudges, "where": _lazy_where}
        try:
            exec("\n".join([*assignments, f"result = {result}"]), scope)
        except (ZeroDivisionError, TypeError):  # a pole, or a complex number compared
            continue
        values = np.asarray(scope["result"], object)
        if all(MP.isfinite(v) and abs(MP.im(v)) < 1e-20 for v in values.flat):
            return np.frompyfunc(MP.re, 1, 1)(values)
    raise AssertionError(f"{formula} has no limit at {x}")


def worst_error(model, formula, places=(0,), seed=0):
    """At random points, the corners, ties, and points at and beside each of ``places``."""
    problem, rng = model.data.problem, np.random.default_rng(seed)
    near = np.add.outer(places, _OFFSETS).ravel()
    x = rng.uniform(problem.lo, problem.hi, (40 + 2 * len(near), *problem.lo.shape))
    x[: len(near), :, 0] = near[:, None]
    x[len(near) : 2 * len(near)] = near[:, None, None]
    x[-8:] = np.where(rng.random(x[-8:].shape) < 0.5, problem.lo, problem.hi)
    x = np.clip(x, problem.lo, problem.hi)
    outputs = reference.forward(model.weights, x, problem.outputs)
    gaps = (
        np.reshape(limit(formula, sample), (-1, problem.outputs)) - output
        for sample, output in zip(x, outputs, strict=True)
    )
    return max(float(np.abs(gap).max()) for gap in gaps)
