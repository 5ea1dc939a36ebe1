"""Runs a certified model on a few short sequences. That proves nothing, but stops a gross fault."""

import numpy as np

from epsformer.errors import InternalError
from epsformer.model.data import ModelData
from epsformer.program.tokens.evaluate import Run
from epsformer.runtime import reference

_LENGTHS = (1, 3, 8, 32)


def tripwire(data: ModelData, bound: float) -> None:
    """Raises `InternalError` if the weights disagree with the tables by more than ``bound``."""
    program, weights, rng = data.problem.token_program, data.weights, np.random.default_rng(0)
    assert program is not None and weights.embed is not None and weights.unembed is not None
    for length in sorted({min(length, program.tokens) for length in _LENGTHS}):
        ids = rng.choice(rng.integers(program.start, size=1 + length // 2), length)
        if (run := Run(program.sets, ids)).undefined is not None:
            continue
        inputs = weights.embed[None, np.r_[program.start, ids]]
        stream = reference.forward(weights, inputs, weights.width)[0, 1:]
        got, truth = program.decode(stream @ weights.unembed.T), run.values(program.output)
        if np.abs(np.subtract(got, truth)).max() > bound if program.numerical else got != truth:
            tokens = [program.vocab[k] for k in ids]
            raise InternalError(f"a certified model gives {got} on {tokens}, not {truth}")
