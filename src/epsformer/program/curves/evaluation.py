"""An expression's values in float64, accurate even where its parts overflow or cancel.

Each operation carries an estimate of its rounding error. Where that ends large, Arb takes over.
"""

import numpy as np
from flint import arb

from epsformer.numeric.functions import Array
from epsformer.numeric.interval import quietly
from epsformer.numeric.rational import Q, exact, nearest
from epsformer.program.curves.cover import PRECISION, cell, precise
from epsformer.program.curves.dag import Dag, Line, Node

_UNIT, _TINY = 2.0**-53, 2.0**-1074
_ENOUGH = 2.0**-44  # relative error
_BESIDE = Q(1, 2**120)  # how near a hole its limit is taken, relatively

Estimate = tuple[Array, Array]
"""Values and their errors."""


@quietly
def evaluate(dag: Dag, t: Array) -> Array:
    """NaN where there is neither a value nor a limit."""
    flat = np.asarray(t, np.float64).ravel()
    values = estimates(dag, flat)
    result, error = values[-1][0].copy(), values[-1][1]
    doubtful = ~(np.isfinite(result) & (error <= _ENOUGH * np.abs(result) + 2.0**-1000))
    doubtful &= np.isfinite(flat)
    points, inverse = np.unique(flat[doubtful], return_inverse=True)
    result[doubtful] = np.array([value_at(dag, exact(p)) for p in points], np.float64)[inverse]
    return result.reshape(np.shape(t))


@quietly
def estimates(dag: Dag, t: Array) -> list[Estimate]:
    """Every value of the expression, as plain floats give it."""
    values = [(t, np.zeros_like(t))]
    for node in dag.nodes:
        values.append(_apply(node, [_line(line, values) for line in node.args]))
    return values


def value_at(dag: Dag, t: Q) -> float:
    """The value, or else the limit from those sides on which the expression is bounded."""
    step = _BESIDE * (abs(t) or 1)
    for bits in (PRECISION, 8 * PRECISION, 64 * PRECISION):
        found = [cell(dag, t, t, t, bits)]
        if found[0].values is None or found[0].error <= abs(found[0].polynomial[0]) * _UNIT:
            break
    if found[0].values is None:
        sides = cell(dag, t - step, t, t), cell(dag, t, t + step, t)
        found = [side for side in sides if side.bounded]
    if not (known := [side.values for side in found if side.values is not None]):
        return np.nan
    with precise():
        values = known[0].hull(known[-1])
        agree = values.finite and values.hi - values.lo <= 2**-20 * max(abs(values.hi), arb(1))
        return float(values.ball.mid()) if agree else np.nan


def _line(line: Line, values: list[Estimate]) -> Estimate:
    total = np.full(values[0][0].shape, nearest(line.constant))
    error = np.abs(total) * (0.0 if exact(nearest(line.constant)) == line.constant else _UNIT)
    for position, (value, coefficient) in enumerate(line.terms):
        factor = nearest(coefficient)
        term = factor * values[value][0]
        total, error = total + term, error + abs(factor) * values[value][1]
        if abs(coefficient) != 1:
            error += 2 * _UNIT * np.abs(term)
        if position or line.constant != 0:
            error += _UNIT * np.abs(total)
    return total, error


def _apply(node: Node, args: list[Estimate]) -> Estimate:
    (a, slack), (b, other) = args[0], args[-1]
    match node.op:
        case "abs":
            return np.abs(a), slack
        case "square" | "product":
            result = a * b
            error = np.abs(a) * other + (np.abs(b) + other) * slack + _UNIT * np.abs(result)
            return result, error + _TINY * ((a != 0) & (b != 0))
        case "max" | "min":
            return (np.maximum if node.op == "max" else np.minimum)(a, b), np.maximum(slack, other)
        case "positive":
            return np.where(a > 0, 1.0, 0.0), np.where(
                (np.abs(a) > slack) | (slack == 0), 0.0, np.inf
            ) + 0 * a
        case "where":
            result, error = (np.where(a != 0, *pair) for pair in zip(*args[1:], strict=True))
            return result, error + np.where((np.abs(a) > slack) | (slack == 0), 0.0, np.inf)
        case "curve":
            result, step = node.detail.evaluate(a), np.maximum(slack, 2 * _UNIT * np.abs(a))
            moved = [np.abs(node.detail.evaluate(a + sign * step) - result) for sign in (-1, 1)]
            error = np.where(slack == 0, 0.0, np.maximum(*moved))
            return result, error + 4 * _UNIT * np.abs(result) + _TINY
    return a, slack
