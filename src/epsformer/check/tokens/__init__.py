"""Proves from its weights that a token model computes its program, on every sequence.

``stream``, ``parts``                           what is known of the stream: tables, and noise
``scores``, ``heads``, ``units``, ``readout``   the rules, each true of any weights that it accepts
``walk``                                        applies them, block by block

The work grows with the steps' sets of values, and not with the number of sequences.
"""

import numpy as np

from epsformer.check.tokens.heads import EXP_ASSUMPTION
from epsformer.check.tokens.tripwire import tripwire
from epsformer.check.tokens.variables import Variable, variables
from epsformer.check.tokens.walk import Walk
from epsformer.errors import CheckError
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData

__all__ = ["Variable", "derive", "tripwire", "variables"]


@np.errstate(all="ignore")
def derive(data: ModelData, centred: bool = False) -> Certificate:
    """What the weights support, or a `CheckError`. A categorical output is exact: its bound is 0.

    With ``centred``, every read is taken to follow a layer norm, as `Arithmetic` describes.
    """
    walk = Walk(data, centred)
    if not np.isfinite(walk.bound):
        raise CheckError("the output's error has no bound")
    return Certificate(
        bound=walk.bound,
        norm="sup",
        basis="proved",
        arithmetic=data.problem.dtype,
        bits=np.finfo(data.problem.dtype).nmant + 1,
        terms={"attention and rounding": walk.bound} if walk.program.numerical else {},
        region=walk.program.region,
        notes=(EXP_ASSUMPTION,) if len(data.weights.attn_block) else (),
    )
