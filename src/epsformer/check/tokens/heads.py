"""The rules for heads. Each gives what some of a head's value channels add to the stream.

Tokens that are a margin g below the wanted ones get at most (n + 1)e^-g of the weight together.
Wanted scores that differ by at most δ move a mean by at most δ/4 of the values' range.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from epsformer.check.tokens.parts import Part, check_size, line_through
from epsformer.check.tokens.rounding import SLACK, Array
from epsformer.check.tokens.scores import Scores
from epsformer.check.tokens.stream import Reading, Stream, Write
from epsformer.errors import CheckError
from epsformer.program.tokens.evaluate import default_place
from epsformer.program.tokens.values import number

EXP_ASSUMPTION = (
    "Assumes that softmax subtracts the top score, and that exp is within 4 units in the last "
    "place or within 2^-100."
)
_ROUNDINGS = 24  # of exp, and of weighing and dividing, apart from the sums over tokens


@dataclass(frozen=True)
class _Result:
    """The channels hold ``table[value]``, within ``error`` + ``amounts[value]``."""

    table: Array
    error: Array
    amounts: Array | None = None


def check_head(
    stream: Stream, write: Write, step: int, scores: Scores, w_v: Array, w_o: Array
) -> list[int]:
    """Adds the channels' share to ``write``. Returns the steps that they copy."""
    op, sets = stream.sets.op(step), stream.sets
    values = stream.read(w_v, 0.0, () if op == "count" else sets.args[step][:1])
    margins = [-scores.others, -scores.at_start, scores.lead]
    margin = float(np.min(margins if op == "count" else [*margins, scores.low]))
    if not margin > math.log(sets.tokens + 1) + 1:
        raise CheckError("its scores do not single out the selected tokens")
    leak = (sets.tokens + 1) * (1.01 * math.exp(-margin) + 2.0**-100)
    size = np.maximum(np.abs(values.table).max(axis=0), np.abs(values.start)) + values.error
    # Where one token has nearly all the weight, adding another's share errs by at most that share.
    sharp = values.error + size * (stream.arithmetic.gamma(_ROUNDINGS) + 6 * leak)
    gamma = float(stream.arithmetic.gamma(2 * (sets.tokens + 1) + _ROUNDINGS))
    if op == "count":
        result = _count(stream, step, scores, values, gamma)
    elif op == "average":
        result = _average(stream, step, scores, values)
    else:
        result = _copy(stream, step, values)
    if op == "average" or (op == "aggregate" and sets.most_selected(step) > 1):
        result = replace(result, error=result.error + gamma * size)
    rows = np.flatnonzero(w_o.any(axis=0))
    check_size(len(result.table), len(rows))
    write.parts[step] = Part(rows, result.table @ w_o[:, rows], result.amounts, w_o[:, rows])
    write.generators.append((result.error + sharp)[:, None] * w_o)
    write.start += values.start @ w_o
    write.reach += (2 * size + np.abs(result.table).max(axis=0)) @ np.abs(w_o)
    return values.sources


def bound_channels(stream: Stream, write: Write, w_v: Array, w_o: Array) -> None:
    """Channels that nothing is claimed of: whatever they attend to, they hold a mean of values."""
    values = stream.read(w_v, 0.0)
    size = np.maximum(np.abs(values.constant), np.abs(values.start)) + values.error
    size *= 1 + stream.arithmetic.gamma(2 * (stream.sets.tokens + 1) + _ROUNDINGS)
    write.generators.append(size[:, None] * w_o)
    write.reach += size @ np.abs(w_o)


def _copy(stream: Stream, step: int, values: Reading) -> _Result:
    """The selected tokens all hold one value. With none, the start token's is the default's."""
    table, error = values.table, np.zeros(len(values.start))
    if not stream.sets.never_empty(step):
        place = default_place(stream.sets, step)
        if place == len(table):
            table = np.vstack([table, values.start])
        error = np.abs(table[place] - values.start)
    return _Result(table, error)


def _average(stream: Stream, step: int, scores: Scores, values: Reading) -> _Result:
    """The channels are a + b·x of the operand x, so their mean is a + b·mean(x)."""
    sets = stream.sets
    x = stream.points(sets.args[step][0])
    x, table = x[~np.isnan(x)], values.table[~np.isnan(x)]
    default = number(sets.steps[step].detail.value)
    spread = max(scores.high - scores.low, 0) if sets.most_selected(step) > 1 else 0
    uneven = min(spread / 4, 1) * (np.ptp(table, axis=0) + 2 * values.error)
    if not (sets.never_empty(step) or math.isnan(default)):
        x, table = np.append(x, default), np.vstack([table, values.start])
    offset, slope, error = line_through(x, table)
    in_floats = 2.0**-52 * (sets.tokens + 4) * np.abs(x).max() * np.abs(slope)  # the program's mean
    return _Result(offset + np.outer(stream.points(step), slope), error + uneven + in_floats)


def _count(stream: Stream, step: int, scores: Scores, values: Reading, gamma: float) -> _Result:
    """The start token scores as the c selected ones do, and so has the share 1/(c + 1)."""
    uneven = float(np.max([scores.high, -scores.low, 0]))
    if not uneven < 1:
        raise CheckError("its scores are not equal on the selected tokens")
    shares = 1 / (stream.sets.numbers(step) + 1)
    real, rise = values.constant, values.start - values.constant
    wobble = np.abs(rise) * math.expm1(uneven) + gamma * math.exp(uneven) * np.abs(values.start)
    error = gamma * (np.abs(real) + values.error)
    return _Result(real + np.outer(shares, rise), error, SLACK * np.outer(shares, wobble))
