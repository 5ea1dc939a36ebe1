"""A demo's error, measured on samples in the certificate's norm."""

import numpy as np

from epsformer.api import Model
from epsformer.formula.evaluate import evaluate

_SAMPLES = 4096
_MULTIPRECISION_SAMPLES = 512


def measure(model: Model) -> tuple[float, str]:
    """The error against the formula on random inputs, or against a table on its rows; in words."""
    problem, certificate = model.data.problem, model.certificate
    if problem.table is not None:
        x, wanted = problem.table.inputs, problem.table.outputs
        inputs = f"on all {len(x):,} rows"
    else:
        assert problem.graph is not None
        count = _MULTIPRECISION_SAMPLES if certificate.bits > 53 else _SAMPLES
        x = np.random.default_rng(0).uniform(problem.lo, problem.hi, (count, *problem.lo.shape))
        wanted = evaluate(problem.graph, x)
        inputs = f"sampled at {count:,} random inputs"
    errors = np.abs(model(x) - wanted)
    if certificate.norm == "sup":
        error = float(errors.max())
    else:
        p, volume = certificate.norm, np.prod(problem.hi - problem.lo)
        error = float((volume * (errors**p).sum(axis=(1, 2)).mean()) ** (1 / p))
    return error, f"{certificate.norm_name} error {error:.3g}, {inputs}"
