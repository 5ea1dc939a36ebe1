"""Rules for folds, which give squares and products and reduce the argument of a sine.

A fold maps y to y' with slope ±1 on every piece. So y² - y'² is piecewise linear, and its
distance from what the block adds to an accumulator is largest at a corner.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from flint import arb

from epsformer.check.circuit.ramps import heights
from epsformer.check.circuit.rounding import OutOfRangeError
from epsformer.check.circuit.tape import Tape, Write
from epsformer.check.circuit.value import Error, Outcome, Value
from epsformer.errors import CheckError
from epsformer.numeric.rational import ZERO, Q, Span, exact
from epsformer.program.form import Form

_VAST = arb(2) ** 2048  # it and its inverse lie far beyond the floats


@dataclass(frozen=True)
class Chain:
    """The variable ``start`` + row ``scratch``, which lies in ``span``."""

    start: Form
    span: Span
    scratch: int


def _fold(tape: Tape, which: int, chain: Chain, write: Write) -> tuple[list[tuple[Q, Q]], Chain]:
    """The corners (y, y') of the fold that ``write`` does, and the chain after it."""
    points = tape.points[which]
    gains = heights(write.ramps[which], points)
    graph = [(y, y + write.bias + gain) for y, gain in zip(points, gains, strict=True)]
    foreign = any(ramps for other, ramps in enumerate(write.ramps) if other != which)
    if foreign or any(abs(d - b) != c - a for (a, b), (c, d) in pairwise(graph)):
        raise CheckError("a fold does not have slope 1 or -1 on every piece", tape.block)
    return graph, replace(chain, span=Span.of(y for _, y in graph).widened(write.noise))


def _run(tape: Tape, move: Any, chains: Sequence[Chain], *more_rows: int) -> list[Write]:
    variables = [(chain.start + tape.form(chain.scratch), chain.span) for chain in chains]
    return tape.run(move, variables, [*(chain.scratch for chain in chains), *more_rows])


def add_squares(
    tape: Tape, claim: Any, terms: Sequence[tuple[Q, Form, Span]], constant: Q = ZERO
) -> Error:
    """How far the claim's row is from gaining ``constant`` + Σ weight · y², y as computed."""
    chains = []
    if len(claim["scratch"]) != len(terms):
        raise CheckError("each square needs a scratch row", claim["moves"][0][0])
    for (_, y, span), row in zip(terms, claim["scratch"], strict=True):
        reach = tape.machine.size(y.linear)  # next to 0 if two factors cancel in a - rb
        span = Span(max(span.lo, y.constant - reach), min(span.hi, y.constant + reach))
        chains.append(Chain(y, span, row))
    if any(chain.scratch in tape.rows for chain in chains):
        raise CheckError("a fold's scratch row is in use", claim["moves"][0][0])
    missing, noise = Span(constant, constant), ZERO  # the target less the gain and the y'² terms
    for move in claim["moves"]:
        *folds, gain = _run(tape, move, chains, claim["row"])
        missing, noise = missing.shifted(-gain.bias), noise + gain.noise
        for which, ((weight, _, _), write) in enumerate(zip(terms, folds, strict=True)):
            graph, chains[which] = _fold(tape, which, chains[which], write)
            gained = zip(graph, heights(gain.ramps[which], tape.points[which]), strict=True)
            defect = Span.of(weight * (y * y - z * z) - added for (y, z), added in gained)
            missing = missing + defect
            noise += abs(weight) * 2 * chains[which].span.magnitude * write.noise
            tape.charge(defect.width, tape.block)
    for (weight, _, _), chain in zip(terms, chains, strict=True):
        missing = missing + chain.span.square().scaled(weight)
        del tape.rows[chain.scratch]
    tape.charge(abs(missing.middle), tape.block)
    return Error.of(products=missing.magnitude, rounding=noise)


def add_product(tape: Tape, claim: Any, a: Value, b: Value) -> Outcome:
    """The claim's row gains ab = ((a + rb)² - (a - rb)²) / 4r."""
    if (ratio := exact(claim["ratio"])) == 0:
        raise CheckError("a product's ratio is 0", claim["moves"][0][0])
    terms = [
        (1 / (4 * r), a.form + b.form.scaled(r), a.span + b.span.scaled(r)) for r in (ratio, -ratio)
    ]
    own = add_squares(tape, claim, terms)
    return Outcome(tape.form(claim["row"]), own, (b.span.magnitude, a.truth.magnitude))


def add_square(
    tape: Tape, claim: Any, values: Sequence[Value], weights: Sequence[Q], constant: Q = ZERO
) -> Outcome:
    """The claim's row gains ``constant`` + Σ weight · value²."""
    pairs = list(zip(weights, values, strict=True))
    own = add_squares(tape, claim, [(w, a.form, a.span) for w, a in pairs], constant)
    slopes = tuple(abs(w) * (a.span.magnitude + a.truth.magnitude) for w, a in pairs)
    return Outcome(tape.form(claim["row"]), own, slopes)


def reflect(tape: Tape, claim: Any, name: str, a: Value) -> tuple[Value, Error]:
    """A value t of small range, and how far sin or cos of it can be from that of a as computed.

    Both have slope at most 1. They are unchanged by t -> t + 2kπ, and by t -> c + 2kπ - t, where
    c is π for sin and 0 for cos.
    """
    chain, slip = Chain(a.form, a.span, claim["scratch"]), ZERO
    if name not in ("sin", "cos") or chain.scratch in tape.rows:
        raise CheckError(f"cannot reflect the argument of {name}", claim["moves"][0][0])
    for move in claim["moves"]:
        [write] = _run(tape, move, [chain])
        graph, chain = _fold(tape, 0, chain, write)
        misses = []
        for (y, z), (_, z_next) in pairwise(graph * 2 if len(graph) == 1 else graph):
            mirror = arb.pi() if name == "sin" else arb(0)
            shift = arb(z - y) if z_next >= z else arb(z + y) - mirror
            turns = (shift / (2 * arb.pi()) + 0.5).mid().floor()
            misses.append(upper(shift - 2 * arb.pi() * turns))
        tape.compare(max(misses), a.span.magnitude + abs(a.form.constant))
        slip += tape.charge(max(misses) + write.noise, tape.block)
    reduced = Value(chain.start + tape.form(chain.scratch), chain.span, Error())
    del tape.rows[chain.scratch]
    return reduced, Error.of(rounding=slip)


def upper(ball: arb) -> Q:
    """A bound on the size of a ball. Arb's exponents can be too long for any fraction."""
    size = ball.abs_upper()
    if not size < _VAST * _VAST:
        raise OutOfRangeError("a spline's values overflow")
    return (1 / _VAST if 0 < size * _VAST < 1 else size).fmpq()
