"""A demo's error, measured on samples in the certificate's norm."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer import rasp
from epsformer.api import Model
from epsformer.datafiles.sequences import spelled
from epsformer.formula.evaluate import evaluate

_SAMPLES = 4096
_CALLS = 256  # of a black box
_SEQUENCES = 64


def measure(model: Model, f: Any) -> tuple[float, str]:
    """The error against f on samples or, if it is a table, on its rows; and that in words."""
    problem, certificate = model.data.problem, model.certificate
    if model.vocab is not None:
        return _count_mistakes(model, f)
    if problem.table is not None:
        x, wanted = problem.table.inputs, problem.table.outputs
        inputs = f"on all {len(x):,} rows"
    else:
        shape, count = problem.lo.shape, _CALLS if problem.graph is None else _SAMPLES
        if certificate.norm == "sup":
            shares = np.random.default_rng(1).random((count, *shape))
        else:
            shares = _midpoints(problem.lo.size).reshape(-1, *shape)
        x = problem.lo + shares * (problem.hi - problem.lo)
        wanted = np.array([*map(f, x)]) if problem.graph is None else evaluate(problem.graph, x)
        inputs = f"sampled at {len(x):,} inputs"
    errors = np.abs(model(x) - wanted)
    if certificate.norm == "sup":
        error = float(errors.max())
    else:
        p, volume = certificate.norm, np.prod(problem.hi - problem.lo)
        error = float((volume * (errors**p).sum(axis=(1, 2)).mean()) ** (1 / p))
    return error, f"{certificate.norm_name} error {error:.3g}, {inputs}"


def try_prompt(model: Model, prompt: str) -> list[tuple[str, str]]:
    """What a token model makes of ``prompt``: what it generates if it is asked a question."""
    is_question = prompt.endswith("=")
    result = model.generate(prompt) if is_question else model(prompt)
    (line,) = spelled([result], model.vocab or ())
    return [("input", prompt), ("generated" if is_question else "output", line)]


def _count_mistakes(model: Model, program: Any) -> tuple[float, str]:
    random, vocab = np.random.default_rng(0), model.vocab or ()
    lengths = random.integers(1, model.tokens + 1, _SEQUENCES)
    sequences = [[vocab[i] for i in random.integers(len(vocab), size=n)] for n in lengths]
    wanted = [rasp.evaluate(program, sequence, causal=model.causal) for sequence in sequences]
    wrong = sum(found != right for found, right in zip(model(sequences), wanted, strict=True))
    return wrong, f"{wrong} of {len(sequences)} random sequences differ from the interpreter"


def _midpoints(axes: int) -> NDArray[np.float64]:
    """A grid in the unit cube. An L_p bound is too tight for the noise of random points.

    The axes have different counts, so that no share of the points lies on a diagonal.
    """
    counts = round(_SAMPLES ** (1 / axes)) + np.arange(axes)
    return np.stack(np.meshgrid(*((np.arange(n) + 0.5) / n for n in counts)), axis=-1)
