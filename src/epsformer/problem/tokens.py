"""A token program as a `Problem`."""

from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.problem import options
from epsformer.problem.architecture import WIDE, read_architecture
from epsformer.problem.domain import read_lengths
from epsformer.problem.limits import MAX_SEED
from epsformer.problem.problem import Problem
from epsformer.problem.values import flag, frozen_copy, shown, whole_number
from epsformer.program.tokens import TokenProgram, elaborate

DEFAULT_EPS = 1e-6  # of a numerical output

# What the other arguments of `compile` may be for a token program.
_HARMLESS: dict[str, tuple[object, ...]] = {
    "method": ("auto", "tokens"),
    "norm": (None, "sup"),
    "positions": (None, True),
    "batched": (False,),
}


def token_request(
    program: object,
    *,
    vocab: Any = None,
    tokens: object = None,
    causal: object = False,
    architecture: object = None,
    eps: object = None,
    dtype: object = "float64",
    seed: object = 0,
    **others: object,
) -> Problem:
    """Validate the arguments of `epsformer.compile` for a RASP program."""
    for name, value in others.items():
        allowed = _HARMLESS.get(name, (None,))
        if not any(type(value) is type(usual) and value == usual for usual in allowed):
            raise EpsformerError(f"{name} does not apply to a token program: leave it out")
    if vocab is None:
        raise EpsformerError("give vocab, the tokens that the program reads, as in vocab='abc'")
    if tokens is None:
        raise EpsformerError("give tokens, the length of the longest sequence")
    longest, shorter = read_lengths(tokens)
    if shorter and shorter != range(1, longest):
        raise EpsformerError(
            f"a token model takes every length from 1, not {shown(tokens)}: give tokens={longest}"
        )
    eps = DEFAULT_EPS if eps is None else eps
    fields = {
        "architecture": WIDE if architecture is None else read_architecture(architecture),
        "eps": options.read_tolerance(eps, None, "tokens", False)[0],
        "dtype": options.read_dtype(dtype, "tokens"),
        "seed": whole_number("seed", seed, 0, MAX_SEED),
    }
    return token_problem(elaborate(program, vocab, longest, flag("causal", causal)), **fields)


def token_problem(program: TokenProgram, **fields: Any) -> Problem:
    """The problem whose one feature is the number of a token. ``fields`` are the remaining ones."""
    zeros = np.zeros((program.tokens, 1))
    return Problem(
        method="tokens",
        token_program=program,
        tokens=program.tokens,
        shorter=range(1, program.tokens) or range(0),
        causal=program.causal,
        features=1,
        outputs=program.outputs,
        lo=frozen_copy(zeros),
        hi=frozen_copy(zeros + len(program.vocab) - 1),
        norm="sup",
        positions=True,
        **fields,
    )
