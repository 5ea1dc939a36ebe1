"""The rule for a curve G, made of a few piecewise-linear functions of one variable z.

G is c_0 + q(c_1 + q(c_2 + ...)) with q = 1 - y², or else c_0 ± s_1² ± s_2². So it is a polynomial
between knots.
With z as computed and z* its true value,
|row - f(z*)| <= |row - G(z)| + (G's largest slope) · |z - z*| + |G(z*) - f(z*)|.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from flint import arb, arb_poly

from epsformer.check.circuit import folds, kinks
from epsformer.check.circuit.distance import Piece, distances, sizes
from epsformer.check.circuit.ramps import heights
from epsformer.check.circuit.tape import Tape
from epsformer.check.circuit.value import Error, Outcome, Profile, Value
from epsformer.errors import CheckError
from epsformer.numeric.rational import ONE, ZERO, Q, Span, exact, up
from epsformer.program.curve import Curve
from epsformer.program.form import Form

MAX_MOVES = 400  # of one table, which takes their square in time
MAX_PRODUCTS = 6  # so that G's degree is below that of a Taylor model


def spline(tape: Tape, claim: Any, curve: Curve, a: Value, support: Sequence[Span]) -> Outcome:
    """The row that holds the curve of a, whose true value lies in ``support``."""
    if len(claim["moves"]) > MAX_MOVES or len(claim["products"]) > MAX_PRODUCTS:
        raise CheckError(f"a spline has over {MAX_MOVES} blocks or {MAX_PRODUCTS} products")
    error = Error()
    if "reflect" in claim:
        a, error = folds.reflect(tape, claim["reflect"], curve.name, a)
        support = [a.truth]
    given = a.error
    if "copy" in claim:
        a = kinks.copy(tape, claim["copy"], a)
    scale = next(iter(a.form.terms.values())) if len(a.form.terms) == 1 else ONE
    span = a.span.shifted(-a.form.constant).scaled(1 / scale)
    knots, blocks, tables, ideals = _tabulate(tape, claim, a.form.linear.scaled(1 / scale), span)
    signs = [Q(sign) for sign in claim.get("signs", [])]
    if signs:
        error += _squares(tape, claim, ideals, signs)
    else:
        error += _horner(tape, claim, ideals)

    pieces = _pieces(knots, tables, len(claim["products"]), signs, scale, a.form.constant)
    slopes = sizes([piece.polynomial.derivative() for piece in pieces])
    widths = (piece.span.width for piece in pieces)
    rises = [2 * exact(s) / w if w else ZERO for s, w in zip(slopes, widths, strict=True)]
    misses = distances(curve, pieces, support, claim["goal"])
    if claim.get("rough") is not True:  # format 1 left no room for the measurement's own error
        misses = distances(curve, pieces, support, min(claim["goal"], up(max(misses))) / 32)
    worst = max(map(tape.charge, misses, blocks[: len(pieces)][:: 1 if scale > 0 else -1]))
    form, slip, own = tape.form(claim["rows"][0]), a.error - given, error + Error.of(curves=worst)
    if "reflect" in claim:
        return Outcome(form, own + slip.scaled(max(rises)), (ONE,))
    profile = Profile([pieces[0].span.lo, *(piece.span.hi for piece in pieces)], rises, slip, own)
    return Outcome(form, own + slip.scaled(max(rises)), (max(rises),), profile=profile)


def _pieces(
    knots: list[Q], tables: list[list[Q]], levels: int, signs: list[Q], scale: Q, shift: Q
) -> list[Piece]:
    """G between each two knots, as a function of the argument ``scale`` · z + ``shift``."""
    order = list(range(len(knots)))[:: 1 if scale > 0 else -1]
    pieces = []
    for i, j in pairwise(order * 2 if len(order) == 1 else order):
        lines = [arb_poly([arb((v[i] + v[j]) / 2), arb((v[j] - v[i]) / 2)]) for v in tables]
        polynomial = lines[levels]
        for line in reversed(lines[:levels]):
            polynomial = line + (1 - lines[-1] * lines[-1]) * polynomial
        for sign, line in zip(signs, lines[1:], strict=False):
            polynomial += arb(sign) * line * line
        pieces.append(Piece(Span(scale * knots[i] + shift, scale * knots[j] + shift), polynomial))
    return pieces


def _tabulate(
    tape: Tape, claim: Any, z: Form, span: Span
) -> tuple[list[Q], list[int], list[list[Q]], list[Value]]:
    """The knots, the block that made each, each row's ideal values there, and the rows.

    The rows are c_0 to c_m and then y if m > 0, or else c_0 and each s.
    """
    rows = claim["rows"]
    levels, zigzags = len(claim["products"]), len(claim.get("signs", []))
    if len(rows) != 1 + levels + bool(levels) + zigzags or (levels and zigzags) or tape.rows:
        raise CheckError("a spline's rows do not match its products", claim["moves"][0][0])
    knots = [span.lo, span.hi] if span.width > 0 else [span.lo]
    blocks = [claim["moves"][0][0]] * len(knots)
    tables = [[ZERO] * len(knots) for _ in rows]
    noises = [ZERO] * len(rows)
    for move in claim["moves"]:
        writes = tape.run(move, [(z, span)], rows)
        merged = sorted(
            [*zip(knots, blocks, strict=True), *((z, tape.block) for z in tape.points[0])],
            key=lambda pair: pair[0],
        )
        merged = [merged[0], *(b for a, b in pairwise(merged) if a[0] != b[0])]
        old, knots, blocks = knots, [z for z, _ in merged], [block for _, block in merged]
        for k, (row, write) in enumerate(zip(rows, writes, strict=True)):
            pairs = zip(
                _refined(old, tables[k], knots), heights(write.ramps[0], knots), strict=True
            )
            tables[k], noises[k] = [a + b + write.bias for a, b in pairs], noises[k] + write.noise
            tape.leave(row, 2 * tape.block + 1, Span.of(tables[k]).widened(noises[k]))
    ideals = [
        Value(tape.form(row), Span.of(table), Error.of(rounding=noise))
        for row, table, noise in zip(rows, tables, noises, strict=True)
    ]
    return knots, blocks, tables, ideals


def _refined(old: list[Q], table: list[Q], knots: list[Q]) -> list[Q]:
    """The piecewise-linear function with ``table`` at ``old``, at ``knots``, which hold those."""
    values, at = [], 0
    for z in knots:
        if z == old[at]:
            values.append(table[at])
            at += 1
        else:
            slope = (table[at] - table[at - 1]) / (old[at] - old[at - 1])
            values.append(table[at - 1] + slope * (z - old[at - 1]))
    return values


def _squares(tape: Tape, claim: Any, ideals: list[Value], signs: list[Q]) -> Error:
    """How far c_0's row ends from G(z), after it has gained the squares."""
    if claim["square"]["row"] != claim["rows"][0]:
        raise CheckError("a spline's squares go to the wrong row", tape.block)
    outcome = folds.add_square(tape, claim["square"], ideals[1:], signs)
    return ideals[0].error + outcome.error([value.error for value in ideals[1:]])


def _horner(tape: Tape, claim: Any, ideals: list[Value]) -> Error:
    """How far c_0's row ends from G(z), after each c_i's row has gained q times the next."""
    rows, products = claim["rows"], claim["products"]
    inner = ideals[len(products)]
    if products:
        y, row = ideals[-1], claim["square"]["row"]
        if row in tape.rows:
            raise CheckError("a spline's rows overlap", tape.block)
        error = folds.add_square(tape, claim["square"], [y], [-ONE], ONE).error([y.error])
        q = Value(tape.form(row), y.truth.square().scaled(-ONE).shifted(ONE), error)
        for level, product in zip(reversed(range(len(products))), products, strict=True):
            del tape.rows[rows[level + 2]]  # finished with: it may be cleared and used again
            if product["row"] != rows[level]:
                raise CheckError("a spline's product goes to the wrong row", tape.block)
            outcome = folds.add_product(tape, product, q, inner)
            error = ideals[level].error + outcome.error([q.error, inner.error])
            inner = Value(
                tape.form(rows[level]),
                ideals[level].truth + q.truth * inner.truth,
                error.rounded_up(),
            )
    return inner.error
