"""How far a head's computed scores can be from those that its step asks for.

A term in the query's token alone changes no weight, so it counts for nothing here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.circuit.machine import Machine
from epsformer.check.circuit.rounding import Arithmetic, Load
from epsformer.check.circuit.tape import Tape
from epsformer.check.circuit.value import Value
from epsformer.errors import CheckError
from epsformer.numeric import elementary
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import ZERO, Q, Span, down, exact, up
from epsformer.program.matrix import Focus, Matrix

Place = tuple[int, int, range]
"""A head's block, its layer and its channels."""

_ROOM = 1 + 2.0**-20  # covers the rounding of a bound that is itself worked out in floats


def reading(tape: Tape, vector: NDArray[Any], a: Value, block: int) -> tuple[Q, Span]:
    """How far the computed dot product is from ``a`` less its constant, and its range."""
    reads, load = tape.machine.read(vector, 2 * block)
    noise = tape.mismatch(reads, a.form.linear) + tape.machine.arithmetic.slop(load, block)
    return noise, a.span.shifted(-a.form.constant).widened(noise)


@dataclass(frozen=True)
class Data:
    """Before it rounds, Σ query · key errs by ``noise``, and by each slope times its error."""

    noise: Q
    slopes: list[Q]  # the queries', then the keys'
    load: Q  # Σ |query · key|, at most
    spread: Q  # between the scores of one query, at most


def from_data(tape: Tape, place: Place, queries: Sequence[Value], keys: Sequence[Value]) -> Data:
    """QK - qk = (Q - q)(K - middle) + q(K - k) + a term in j, channel by channel."""
    (block, layer, channels), machine, w = place, tape.machine, tape.machine.weights
    noise = load = spread = ZERO
    of_queries, of_keys = [], []
    for channel, q, k in zip(channels, queries, keys, strict=False):
        reads, terms = machine.read(w.w_q[layer, channel], 2 * block)
        bias = exact(w.b_q[layer, channel])
        q_noise = tape.mismatch(reads.shifted(bias), q.form)
        q_noise += machine.arithmetic.slop(terms + Load.bias(bias), block)
        k_noise, held = reading(tape, w.w_k[layer, channel], k, block)
        of_queries.append(held.width / 2)
        of_keys.append(q.truth.magnitude)
        noise += q_noise * of_queries[-1] + k_noise * of_keys[-1]
        size = q.span.magnitude + q_noise
        load, spread = load + size * held.magnitude, spread + size * held.width
    return Data(noise, of_queries + of_keys, load, spread)


@dataclass(frozen=True)
class Fixed:
    """The scores that a head makes from positions alone, rounding included."""

    drift: Q = ZERO  # from the log weights and the bias, among the tokens to attend to
    spread: Q = ZERO  # among those tokens
    margin: Q | None = None  # of those over the others that can be seen, if there are any
    doubt: Q = ZERO  # how much of the margin rounding may have taken
    load: Q = ZERO
    terms: int = 0  # products in a score that are not 0
    single: bool = False  # each token attends to one token
    miss: Q = ZERO  # the drift that rounding the weights does not explain


def from_positions(tape: Tape, place: Place, used: int, focus: Focus) -> Fixed:
    """The channels after the first ``used``, which may read nothing but positions."""
    machine, key = tape.machine, (place, used, focus.name)
    if key not in machine.patterns:
        machine.patterns[key] = _pattern(machine, place, used, focus)
    tape.compare(machine.patterns[key].miss, ZERO)
    return machine.patterns[key]


@np.errstate(all="ignore")
def _pattern(machine: Machine, place: Place, used: int, focus: Focus) -> Fixed:
    (block, layer, channels), w, n = place, machine.weights, machine.weights.tokens
    live = [channel for channel in channels[used:] if machine.scoring[layer, channel]]
    if not (live or focus.weights or focus.bias or w.causal):
        return Fixed()
    allowed = focus.weights.index != 0 if focus.weights else np.ones((n, n), bool)
    seen = np.tri(n, dtype=bool) if w.causal else np.ones((n, n), bool)
    sure = np.tril(allowed) if machine.region.varying else allowed
    if (allowed & ~seen).any() or not sure.any(axis=1).all():
        raise CheckError("a head cannot see the tokens that it should attend to", block)
    scores, slack, terms, load = _computed(machine, block, layer, live, used)
    target = _enclosure(focus.bias, n) + _logarithms(focus.weights, n)
    machine.arithmetic.require_enough(target.defined.all(), block)

    def widths(values: Interval) -> NDArray[np.float64]:
        """(n,): the width of the values over the tokens to attend to, if there are several."""
        hull = Interval(
            values.lo.min(1, where=allowed, initial=np.inf),
            values.hi.max(1, where=allowed, initial=-np.inf),
        )
        machine.arithmetic.require_enough((found := (hull - hull).hi).max() < np.inf, block)
        return np.where(allowed.sum(axis=1) > 1, found, 0)

    computed = Interval.point(scores) + Interval(-slack, slack)
    drift = widths(computed - target) / 2 * _ROOM
    excused = 8 * (slack + up(machine.arithmetic.unit) * (1 + target.mag)).max(
        1, where=allowed, initial=0
    )
    margin = None
    if (masked := seen & ~allowed).any():
        least = computed.lo.min(1, where=allowed, initial=np.inf)
        most = computed.hi.max(1, where=masked, initial=-np.inf)
        rows = masked.any(axis=1)
        margin = exact((Interval.point(least[rows]) - most[rows]).lo.min())
    return Fixed(
        drift=exact(drift.max()),
        spread=exact(widths(computed).max()),
        margin=margin,
        doubt=4 * exact(slack.max()),
        load=load,
        terms=terms,
        single=bool((allowed.sum(axis=1) == 1).all()),
        miss=exact(np.where(drift > excused, drift, 0).max()),
    )


def _computed(
    machine: Machine, block: int, layer: int, live: list[int], used: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], int, Q]:
    """(n, n): the scores, and how far the model's arithmetic or ours can be from exact."""
    w, features = machine.weights, machine.region.lo.shape[1]
    reads = np.flatnonzero(w.w_q[layer, live].any(axis=0) | w.w_k[layer, live].any(axis=0))
    if any(row < features or machine.atom(row, 2 * block)[1] >= 0 for row in reads.tolist()):
        raise CheckError("a head's further scores read more than positions", block)
    pos = np.column_stack([w.pos[:, reads], np.ones(w.tokens)]).astype(float)
    w_q = np.column_stack([w.w_q[layer, live][:, reads], w.b_q[layer, live]]).astype(float)
    w_k = np.column_stack([w.w_k[layer, live][:, reads], np.zeros(len(live))]).astype(float)
    sizes = [np.abs(pos) @ np.abs(m).T for m in (w_q, w_k)]
    counts = [(pos != 0) @ (m != 0).T.astype(float) for m in (w_q, w_k)]
    terms = int(((counts[0] > 0) @ (counts[1] > 0).T.astype(float)).max())
    roundings = sum(int(count.max(initial=0)) for count in counts) + terms + used
    arithmetic, size = machine.arithmetic, sizes[0] @ sizes[1].T
    largest = max(part.max(initial=0) for part in (size, *sizes)) * _ROOM
    arithmetic.require_enough(largest < up(arithmetic.largest), block)
    share = arithmetic.gamma(roundings) + Arithmetic("float64").gamma(roundings)
    underflow = 4 * arithmetic.tiny * roundings**2 * (1 + exact(largest))
    slack = (size * up(share) + up(underflow)) * _ROOM
    return (pos @ w_q.T) @ (pos @ w_k.T).T, slack, terms, exact(largest)


def _enclosure(matrix: Matrix | None, n: int) -> Interval:
    return (
        Interval(matrix.floats(down), matrix.floats(up))
        if matrix
        else Interval.point(np.zeros((n, n)))
    )


def _logarithms(weights: Matrix | None, n: int) -> Interval:
    """Of the weights, and 0 for a weight of 0. A power of two is taken out, lest they underflow."""
    if weights is None:
        return Interval.point(np.zeros((n, n)))
    values = [Q(1), *weights.values[1:]]
    powers = [value.p.bit_length() - value.q.bit_length() for value in values]
    near_one = [value / Q(2) ** power for value, power in zip(values, powers, strict=True)]
    rest = elementary.apply("log", Interval(list(map(down, near_one)), list(map(up, near_one))))
    return (rest + elementary.apply("log", Interval.point(2.0)) * np.array(powers))[weights.index]
