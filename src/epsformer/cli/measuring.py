"""A demo's error, measured on samples in the certificate's norm."""

import numpy as np
from numpy.typing import NDArray

from epsformer.api import Model
from epsformer.formula.evaluate import evaluate

_SAMPLES = 4096


def measure(model: Model) -> tuple[float, str]:
    """The error against the formula on samples, or against a table on its rows; in words."""
    problem, certificate = model.data.problem, model.certificate
    if problem.table is not None:
        x, wanted = problem.table.inputs, problem.table.outputs
        inputs = f"on all {len(x):,} rows"
    else:
        assert problem.graph is not None
        shape = problem.lo.shape
        if certificate.norm == "sup":
            shares = np.random.default_rng(0).random((_SAMPLES, *shape))
        else:
            shares = _midpoints(problem.lo.size).reshape(-1, *shape)
        x = problem.lo + shares * (problem.hi - problem.lo)
        wanted = evaluate(problem.graph, x)
        inputs = f"sampled at {len(x):,} inputs"
    errors = np.abs(model(x) - wanted)
    if certificate.norm == "sup":
        error = float(errors.max())
    else:
        p, volume = certificate.norm, np.prod(problem.hi - problem.lo)
        error = float((volume * (errors**p).sum(axis=(1, 2)).mean()) ** (1 / p))
    return error, f"{certificate.norm_name} error {error:.3g}, {inputs}"


def _midpoints(axes: int) -> NDArray[np.float64]:
    """A grid in the unit cube. An L_p bound is too tight for the noise of random points.

    The axes have different counts, so that no share of the points lies on a diagonal.
    """
    counts = round(_SAMPLES ** (1 / axes)) + np.arange(axes)
    return np.stack(np.meshgrid(*((np.arange(n) + 0.5) / n for n in counts)), axis=-1)
