"""Rules for attention heads: the mean over tokens, their maximum, and one token's value.

Each head has one query for all tokens. Its output is a convex combination of the values, with
weights in proportion to the computed exponentials, plus the rounding of that combination.
"""

from typing import Any

import numpy as np

from epsformer.check.circuit.machine import index
from epsformer.check.circuit.tape import Tape
from epsformer.check.circuit.value import Error, Value
from epsformer.errors import CheckError
from epsformer.model.weights import HEADS
from epsformer.numeric.rational import ZERO, Q, exact
from epsformer.program.form import Form

EXP_ASSUMPTION = (
    "Assumes that softmax subtracts the top score, that exp(0) is 1, and that exp is within "
    "4 units in the last place or within 2^-100."
)
LEAK = Q(1, 2**99)  # the computed exp of a score 96 or more below the top, at most


def attend(tape: Tape, claim: Any, op: str, a: Value, key: Value | None) -> tuple[Form, Error]:
    """``op`` of a over the tokens. ``key`` is None for "mean", a for "top", a mask for "pick"."""
    machine, w, arithmetic = tape.machine, tape.machine.weights, tape.machine.arithmetic
    block, head = index(claim["block"], w.depth, "block"), index(claim["head"], HEADS, "head")
    if block not in machine.layers:
        raise CheckError("the block has no attention", block)
    layer, row, tokens = machine.layers[block], claim["row"], w.tokens
    tape.enter(row, 2 * block)
    machine.seen_heads[layer, head] = True
    out = w.w_o[layer]
    if out[head, row] != 1 or np.count_nonzero(out[:, row]) != 1 or w.w_q[layer, head].any():
        raise CheckError(f"head {head} does not pool into row {row} alone", block)

    def noise_of(vector: Any, value: Value) -> tuple[Q, Q]:
        """How far the computed dot product is from the value less its constant, and its size."""
        reads, load = machine.read(vector, 2 * block)
        noise = machine.size(reads - value.form.linear) + arithmetic.slop(load, block)
        return noise, value.span.shifted(-value.form.constant).magnitude + noise

    noise, size = noise_of(w.w_v[layer, head], a)
    sharpness, width, blur = exact(w.b_q[layer, head]), a.span.width + 2 * noise, ZERO
    arithmetic.require_finite(size * tokens, block)
    if key is None:
        if sharpness != 0 or w.w_k[layer, head].any():
            raise CheckError(f"head {head} is not uniform", block)
        roundings = tokens + 3  # the ones add up exactly
    else:
        key_noise, key_size = noise_of(w.w_k[layer, head], key)
        arithmetic.require_finite(abs(sharpness) * key_size, block)
        if sharpness <= 0:
            raise CheckError(f"head {head} does not favour the largest key", block)
        key_noise += arithmetic.unit * key_size + arithmetic.tiny / sharpness  # of the score
        roundings, blur = 2 * tokens + 4, tokens * LEAK * (width + 2 * key_noise)
        if op == "top":
            # A key g below the top has weight at most about exp(-λg), and g·exp(-λg) <= 1/(eλ).
            blur += (tokens - 1) / (2 * sharpness)
            noise += 2 * key_noise
        elif key.error.total != 0 or sharpness * (1 - 2 * key_noise) < 100:
            raise CheckError(f"head {head} does not single out its token", block)
    noise += arithmetic.gamma(roundings) * size + 2 * tokens * arithmetic.tiny * (1 + size)
    tape.charge(noise + blur, block)
    tape.leave(row, 2 * block, a.span.shifted(-a.form.constant).widened(noise))
    return tape.form(row).shifted(a.form.constant), a.error + Error.of(softmax=blur, rounding=noise)
