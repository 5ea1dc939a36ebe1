"""Which channels of an attention sublayer can affect its output."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epsformer.model.weights import Weights


class Head(NamedTuple):
    """Indices among the h·m channels of a sublayer."""

    keyed: NDArray[Any]  # both the query and the key may be other than 0
    mixed: NDArray[Any]  # the value may be other than 0, and is written somewhere


def live_heads(weights: Weights, layer: int) -> list[Head]:
    """The heads that write anything."""
    query, key, value, out = (
        (tensor[layer] != 0).any(axis=1)
        for tensor in (weights.w_q, weights.w_k, weights.w_v, weights.w_o)
    )
    keyed, mixed = key & (query | (weights.b_q[layer] != 0)), value & out
    return [
        Head(channels[keyed[channels]], channels[mixed[channels]])
        for channels in np.arange(len(key)).reshape(weights.heads, -1)
        if mixed[channels].any()
    ]
