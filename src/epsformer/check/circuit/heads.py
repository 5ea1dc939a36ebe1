"""Rules for attention heads.

A head's output is a convex combination of the values, with weights in proportion to the computed
exponentials, plus the rounding of that combination.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from epsformer.check.circuit import scores
from epsformer.check.circuit.machine import index
from epsformer.check.circuit.tape import Tape
from epsformer.check.circuit.value import Error, Outcome, Value
from epsformer.errors import CheckError
from epsformer.numeric.rational import ONE, ZERO, Q, Span, exact
from epsformer.program.form import Form
from epsformer.program.matrix import Focus

EXP_ASSUMPTION = (
    "Assumes that softmax subtracts the top score, that exp(0) is 1, and that exp is within "
    "4 units in the last place or within 2^-100."
)
LEAK = Q(1, 2**99)  # the computed exp of a score 96 or more below the top, at most


class _Head:
    """The head whose channel carries ``a`` into the claim's row, and alone writes to that row."""

    def __init__(self, tape: Tape, claim: Any, a: Value) -> None:
        machine, w = tape.machine, tape.machine.weights
        self.tape, self.a, self.row, self.tokens = tape, a, claim["row"], w.tokens
        if len(claim["seat"]) != 3:
            raise CheckError("a claim names no block, head and channel")
        self.block = block = index(claim["seat"][0], w.depth, "block")
        self.number = index(claim["seat"][1], w.heads, "head")
        if block not in machine.layers:
            raise CheckError("the block has no attention", block)
        self.layer = layer = machine.layers[block]
        self.channels = range(self.number * w.head_size, (self.number + 1) * w.head_size)
        channel = self.channels[index(claim["seat"][2], w.head_size, "channel")]
        tape.enter(self.row, 2 * block)
        machine.seen_values[layer, channel] = machine.seen_scores[layer, self.channels] = True
        out = w.w_o[layer, :, self.row]
        self.require(
            out[channel] == 1 and np.count_nonzero(out) == 1,
            f"does not pool into row {self.row} alone",
        )
        self.noise, held = scores.reading(tape, w.w_v[layer, channel], a, block)
        self.size, self.width = held.magnitude, held.width
        machine.arithmetic.require_finite(self.size * w.tokens, block)

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            raise CheckError(f"head {self.number} {fault}", self.block)

    def require_plain(self, channels: int) -> None:
        """It sees every token, and only its first few channels make scores."""
        machine = self.tape.machine
        self.require(not machine.weights.causal, "cannot see the later tokens")
        self.require(len(self.channels) >= channels, "is too small")
        self.require(
            not machine.scoring[self.layer, self.channels[channels:]].any(), "has stray scores"
        )

    def outcome(self, roundings: int, noise: Q, blur: Q, slopes: Sequence[Q] = ()) -> Outcome:
        """The weights add ``noise`` to the error by rounding, and ``blur`` by design."""
        tape, a, arithmetic = self.tape, self.a, self.tape.machine.arithmetic
        own = self.noise + arithmetic.gamma(roundings) * self.size
        own += 2 * self.tokens * arithmetic.tiny * (1 + self.size)
        tape.charge(own + noise + blur, self.block)
        tape.leave(self.row, 2 * self.block, a.span.shifted(-a.form.constant).widened(own))
        form = tape.form(self.row).shifted(a.form.constant)
        return Outcome(form, Error.of(softmax=blur, rounding=own + noise), (ONE, *slopes))


def mean(tape: Tape, claim: Any, a: Value) -> Outcome:
    head = _Head(tape, claim, a)
    head.require_plain(0)
    return head.outcome(head.tokens + 3, ZERO, ZERO)  # the ones add up exactly


def sharp(tape: Tape, claim: Any, a: Value, mask: Value | None) -> Outcome:
    """The largest a, or with a ``mask`` the a of its token. All tokens have the one query λ."""
    head, w, arithmetic = _Head(tape, claim, a), tape.machine.weights, tape.machine.arithmetic
    head.require_plain(1)
    place, tokens = (head.layer, head.channels[0]), head.tokens
    sharpness = exact(w.b_q[place])
    head.require(sharpness > 0 and not w.w_q[place].any(), "does not favour the largest key")
    key_noise, keys = scores.reading(tape, w.w_k[place], mask or a, head.block)
    arithmetic.require_finite(sharpness * keys.magnitude, head.block)
    key_noise += arithmetic.unit * keys.magnitude + arithmetic.tiny / sharpness  # of the score
    noise, blur = ZERO, tokens * LEAK * (head.width + 2 * key_noise)
    if mask is None:
        # A key g below the top has weight at most about exp(-λg), and g·exp(-λg) <= 1/(eλ).
        noise, blur = 2 * key_noise, blur + (tokens - 1) / (2 * sharpness)
    else:
        singled = mask.error.total == 0 and sharpness * (1 - 2 * key_noise) >= 100
        head.require(singled, "does not single out its token")
        if tape.machine.region.varying:  # without its token, the head gives the mean
            noise = (sharpness * key_noise + 128 * arithmetic.unit) * head.width
    return head.outcome(2 * tokens + 4, noise, blur)


def attend(tape: Tape, claim: Any, focus: Focus, a: Value, *channels: Value) -> Outcome:
    """Scores that are off by at most δ, besides a term in j, move the mean by δ/2 of the range.

    That is because the weights move by at most tanh(δ/2) in total variation.
    """
    head, arithmetic, half = _Head(tape, claim, a), tape.machine.arithmetic, len(channels) // 2
    head.require(half <= len(head.channels), "is too small")
    place = head.block, head.layer, head.channels
    data = scores.from_data(tape, place, channels[:half], channels[half:])
    fixed = scores.from_positions(tape, place, half, focus)
    arithmetic.require_finite(data.load + fixed.load, head.block)
    slip = arithmetic.gamma(half + fixed.terms) * data.load + half * arithmetic.tiny
    if fixed.margin is not None:
        head.require(fixed.margin + fixed.doubt >= data.spread + 100, "does not keep to its mask")
        arithmetic.require_enough(fixed.margin >= data.spread + 2 * slip + 100, head.block)
    below_top = min(Q(97), data.spread + fixed.spread + 2 * slip)  # beyond that it only leaks
    drift = data.noise + slip + fixed.drift + arithmetic.unit * (below_top + 9)
    reach = ZERO if fixed.single else head.width / 2
    leak = 3 * head.tokens * LEAK * head.width
    return head.outcome(2 * head.tokens + 4, drift * reach, leak, [s * reach for s in data.slopes])


def ranked(tape: Tape, claim: Any, a: Value, distances: Value, slopes: Value) -> Outcome:
    """Scores λ(slopes(j)·a(i) - distances(i)), which fall by λ for each unit that a(i) is off.

    If they are computed to within λη, the mean of that fall is at most 2η + (n - 1)/(eλ).
    """
    head, arithmetic = _Head(tape, claim, a), tape.machine.arithmetic
    head.require_plain(2)
    sharpness = exact(claim["sharpness"])
    head.require(sharpness > 0 and not tape.machine.region.varying, "cannot rank the tokens")
    queries = (
        slopes.scaled(sharpness),
        Value(Form({}, -sharpness), Span(-sharpness, -sharpness), Error()),
    )
    data = scores.from_data(tape, (head.block, head.layer, head.channels), queries, (a, distances))
    arithmetic.require_finite(data.load, head.block)
    noise = 2 * (data.noise + arithmetic.gamma(2) * data.load + 2 * arithmetic.tiny) / sharpness
    fall = 2 * data.spread / sharpness + noise  # at most, for any token
    blur = (head.tokens - 1) / (2 * sharpness) + head.tokens * LEAK * (fall + head.width)
    found = head.outcome(2 * head.tokens + 4, noise, blur)
    of_slopes, _, of_a, of_distances = (2 * slope for slope in data.slopes)
    carried = 1 + of_a / sharpness, of_distances / sharpness, of_slopes
    return Outcome(found.form, found.own, carried)
