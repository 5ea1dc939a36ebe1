"""The idealised network of the proof's first half: hardmax heads and discontinuous gates.

It is read off a `proof` model's weights and run in rational arithmetic, so it gives the table's
value on the whole of each half-open cell, strips included.
"""

from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.model.data import ModelData
from epsformer.numeric.rational import Q, rational
from epsformer.runtime import scalar
from epsformer.runtime.multiprecision import to_mpfr

Array = NDArray[Any]

GATE_STAGES = ("sentinel", "quantise", "detect", "look up")
HARDMAX_STAGES = ("sweep", "global shift")

# The filter is a softmax in the idealised network too. Its two heads see the same differences of
# scores, so they get the same rational shares, and the second undoes the first exactly.
_exp = np.frompyfunc(lambda s: Q(*map(int, gmpy2.exp(to_mpfr(s)).as_integer_ratio())), 1, 1)


def forward(data: ModelData, x: Array) -> NDArray[np.float64]:
    """(batch, n, d) -> (batch, n, k)."""
    if data.problem.method != "proof":
        raise EpsformerError(
            f"only method 'proof' has an idealised network; this model's is {data.problem.method!r}"
        )
    gates, hardmax = _blocks(data, GATE_STAGES), _blocks(data, HARDMAX_STAGES)

    def shares(block: int, scores: Array) -> Array:
        return np.where(scores == 0, 1, 0).astype(object) if block in hardmax else _exp(scores)

    def hidden(block: int, forms: list[scalar.Form], inputs: list[Array]) -> list[Array]:
        return _without_ramps(forms, inputs) if block in gates else list(map(scalar.relu, inputs))

    with gmpy2.context():
        rules = scalar.Rules(rational, shares, hidden)
        return scalar.forward(scalar.weights_of(data), x, data.problem.outputs, rules)


def _blocks(data: ModelData, names: tuple[str, ...]) -> set[int]:
    return {b for s in data.stages if s.name in names for b in range(s.start, s.stop)}


def _without_ramps(forms: list[scalar.Form], inputs: list[Array]) -> list[Array]:
    """A gate's units pair up from the last, as the start and the end of a ramp.

    Switching both at the end, which is the cut, extends the piece on the left up to the cut.
    """
    outputs = []
    for unit, values in enumerate(inputs):
        end = unit + (len(inputs) - 1 - unit) % 2
        rising = any(weight > 0 for _, weight in forms[end])
        outputs.append(np.where(inputs[end] >= 0 if rising else inputs[end] > 0, values, 0))
    return outputs
