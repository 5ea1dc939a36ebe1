"""The rule for a curve: G = c_0 + q(c_1 + q(c_2 + ...)), where q = 1 - y².

y and each c_i are piecewise-linear functions of one row z, so G is a polynomial between knots.
With z as computed and z* its true value,
|row - f(z*)| <= |row - G(z)| + (G's largest slope) · |z - z*| + |G(z*) - f(z*)|.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from flint import arb, arb_poly

from epsformer.check.circuit import folds, kinks, series
from epsformer.check.circuit.tape import Tape, Unit
from epsformer.check.circuit.value import Error, Value
from epsformer.errors import CheckError
from epsformer.numeric.rational import ONE, ZERO, Q, Span, exact
from epsformer.program.curve import Curve
from epsformer.program.form import Form

MAX_MOVES = 400  # of one table, which takes their square in time
MAX_PRODUCTS = (series.ORDER - 2) // 2
SPLITS, SPLITS_A_KNOT = 256, 8  # subdivisions for one spline


def spline(
    tape: Tape, claim: Any, curve: Curve, a: Value, support: Sequence[Span]
) -> tuple[Form, Error]:
    """The row that holds the curve of a, whose true value lies in ``support``, and its error."""
    if len(claim["moves"]) > MAX_MOVES or len(claim["products"]) > MAX_PRODUCTS:
        raise CheckError(f"a spline has over {MAX_MOVES} blocks or {MAX_PRODUCTS} products")
    error = Error()
    if "reflect" in claim:
        a, error = folds.reflect(tape, claim["reflect"], curve.name, a)
        support = [a.truth]
    if "copy" in claim:
        a = kinks.copy(tape, claim["copy"], a)
    if len(a.form.terms) != 1:
        raise CheckError("a spline's argument is not one row", claim["moves"][0][0])
    [(atom, scale)] = a.form.terms.items()
    span = a.span.shifted(-a.form.constant).scaled(1 / scale)
    knots, blocks, tables, ideals = _tabulate(tape, claim, Form.of(atom), span)
    error += _horner(tape, claim, ideals)

    steepest = worst = ZERO
    goal, splits = exact(claim["goal"]), iter(range(SPLITS + SPLITS_A_KNOT * len(knots)))
    for i in range(max(len(knots) - 1, 1)):
        j = min(i + 1, len(knots) - 1)
        lines = [arb_poly([arb((v[i] + v[j]) / 2), arb((v[j] - v[i]) / 2)]) for v in tables]
        polynomial = lines[len(claim["products"])]
        for line in reversed(lines[: len(claim["products"])]):
            polynomial = line + (1 - lines[-1] * lines[-1]) * polynomial
        piece = Span.of(scale * z + a.form.constant for z in (knots[i], knots[j]))
        if piece.width > 0:
            steepest = max(steepest, series.size(polynomial.derivative()) * 2 / piece.width)
        if scale < 0:
            polynomial = polynomial(arb_poly([0, -1]))
        for part in support:
            shared = Span(max(part.lo, piece.lo), min(part.hi, piece.hi))
            if shared.width >= 0:
                miss = series.distance(curve, polynomial, piece, shared, goal, splits)
                worst = max(worst, tape.charge(miss, blocks[i]))
    return tape.form(claim["rows"][0]), error + a.error.scaled(steepest) + Error.of(curves=worst)


def _tabulate(
    tape: Tape, claim: Any, z: Form, span: Span
) -> tuple[list[Q], list[int], list[list[Q]], list[Value]]:
    """The knots, the block that made each, each row's ideal values there, and the rows.

    The rows are c_0 to c_m, then y if m > 0.
    """
    rows = claim["rows"]
    if len(rows) != len(claim["products"]) + 1 + bool(claim["products"]) or tape.rows:
        raise CheckError("a spline's rows do not match its products", claim["moves"][0][0])
    knots = [span.lo, span.hi] if span.width > 0 else [span.lo]
    blocks = [claim["moves"][0][0]] * len(knots)
    tables = [[ZERO] * len(knots) for _ in rows]
    noises = [ZERO] * len(rows)
    for move in claim["moves"]:
        writes = tape.run(move, [(z, span)], rows)
        for unit in tape.units[0]:
            at = bisect_left(knots, unit.knot)
            if span.lo < unit.knot < span.hi and knots[at] != unit.knot:
                share = (unit.knot - knots[at - 1]) / (knots[at] - knots[at - 1])
                knots.insert(at, unit.knot)
                blocks.insert(at, tape.block)
                for table in tables:
                    table.insert(at, table[at - 1] + share * (table[at] - table[at - 1]))
        heights = {unit.slot: _heights(unit, knots) for unit in tape.units[0]}
        for k, (row, write) in enumerate(zip(rows, writes, strict=True)):
            table = [value + write.bias for value in tables[k]] if write.bias else tables[k]
            for weight, unit in write.ramps[0]:
                for at, height in heights[unit.slot]:
                    table[at] += weight * height
            tables[k], noises[k] = table, noises[k] + write.noise
            tape.leave(row, 2 * tape.block + 1, Span.of(table).widened(noises[k]))
    ideals = [
        Value(tape.form(row), Span.of(table), Error.of(rounding=noise))
        for row, table, noise in zip(rows, tables, noises, strict=True)
    ]
    return knots, blocks, tables, ideals


def _heights(unit: Unit, knots: list[Q]) -> list[tuple[int, Q]]:
    """The unit's value at each knot on the side where it is on."""
    at = bisect_left(knots, unit.knot)
    return [(i, unit(knots[i])) for i in (range(at, len(knots)) if unit.sign > 0 else range(at))]


def _horner(tape: Tape, claim: Any, ideals: list[Value]) -> Error:
    """How far c_0's row ends from G(z), after each c_i's row has gained q times the next."""
    rows, products = claim["rows"], claim["products"]
    inner = ideals[len(products)]
    if products:
        y, row = ideals[-1], claim["square"]["row"]
        if row in tape.rows:
            raise CheckError("a spline's rows overlap", tape.block)
        error = folds.add_square(tape, claim["square"], y, -ONE, ONE)
        q = Value(tape.form(row), y.truth.square().scaled(-ONE).shifted(ONE), error)
        for level, product in zip(reversed(range(len(products))), products, strict=True):
            del tape.rows[rows[level + 2]]  # finished with: it may be cleared and used again
            if product["row"] != rows[level]:
                raise CheckError("a spline's product goes to the wrong row", tape.block)
            error = ideals[level].error + folds.add_product(tape, product, q, inner)
            inner = Value(
                tape.form(rows[level]),
                ideals[level].truth + q.truth * inner.truth,
                error.rounded_up(),
            )
    return inner.error
