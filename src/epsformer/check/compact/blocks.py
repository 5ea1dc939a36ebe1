"""The rules for single blocks. Each moves the boxes in place, or refuses the block."""

import numpy as np

from epsformer.check.compact.boxes import EXACT, TINY, Array, Boxes, add, slack, whole
from epsformer.errors import CheckError
from epsformer.model.weights import Weights

_EXACT_FACTORS = (0.0, 0.5, 2.0)


def feed_forward(weights: Weights, block: int, boxes: Boxes) -> None:
    """A block whose units are all relu(±z_r), so that the hidden values are exact."""
    w_1, w_2, b_2 = weights.w_1[block], weights.w_2[block], weights.b_2[block]
    units = np.flatnonzero(w_1.any(axis=1))
    reads = np.abs(w_1[units]).argmax(axis=1)
    signs, writes = w_1[units, reads], w_2[:, units]
    if weights.b_1[block].any() or np.count_nonzero(w_1) > len(units) or (abs(signs) != 1).any():
        raise CheckError("outside a staircase or lookup, a unit must be relu(±one row)", block)
    if not len(units):
        for row in np.flatnonzero(b_2).tolist():
            shift(boxes, row, b_2[row])
        return
    if b_2.any():
        raise CheckError("expected either units or a bias, got both", block)
    own = writes[reads, np.arange(len(units))]
    separate = len(set(reads)) == len(units) == np.count_nonzero(writes)
    if separate and np.isin(signs * own, np.subtract(_EXACT_FACTORS, 1)).all():
        for row, sign, factor in zip(reads, signs, 1 + signs * own, strict=True):
            _scale(boxes, row, sign, factor, block)
    else:
        _combine(boxes, reads, signs, writes, block)


def shift(boxes: Boxes, row: int, amount: float | Array) -> None:
    """z + b is rounded once, and rounding is monotone, so the ends map to the ends.

    That is how adding 1.5·2^52 snaps a narrow box onto one integer in float64.
    """
    for ends, toward in ((boxes.lo, -np.inf), (boxes.hi, np.inf)):
        ends[row] = ends[row] + amount if boxes.rounded else add(ends[row], amount, toward)


def _scale(boxes: Boxes, row: int, sign: float, factor: float, block: int) -> None:
    """z - z, z - z/2 or z + z on one side of zero: monotone, and exact unless z/2 underflows."""
    for ends, toward in ((boxes.lo, -np.inf), (boxes.hi, np.inf)):
        z = ends[row]
        scaled = z * factor if factor else np.zeros_like(z)
        if factor == 0.5:
            np.nextafter(scaled, toward, out=scaled, where=scaled + scaled != z)
        np.copyto(z, scaled, where=z > 0 if sign > 0 else z < 0)
    if factor == 2:
        boxes.require_bounded(row, block)


def _combine(boxes: Boxes, reads: Array, signs: Array, writes: Array, block: int) -> None:
    """z += writes · hidden, by interval arithmetic. Small enough sums of integers are exact.

    A sum t_1 + ... + t_5 comes out below Σ (t_i + γ|t_i|), which grows with each t_i, so the
    upper end needs only the terms' upper ends. The model rounds a term at most 5 times, and this
    code at most 7 times more.
    """
    rows = np.flatnonzero(writes.any(axis=1)).tolist()
    boxes.require_bounded([*reads, *rows], block)
    hidden = [
        [np.maximum(sign * ends[row], 0) for ends in (boxes.lo, boxes.hi)]
        for row, sign in zip(reads, signs, strict=True)
    ]
    integers = np.all([boxes.is_integer(row) for row in reads], axis=0)
    for row in rows:
        exact = integers & boxes.is_integer(row) & whole(writes[row]).all()
        for ends, pick, side in ((boxes.lo, np.minimum, -1), (boxes.hi, np.maximum, 1)):
            terms = [pick(w * a, w * b) for w, (a, b) in zip(writes[row], hidden, strict=True)]
            size = abs(ends[row]) + sum(map(abs, terms))
            ends[row] += sum(terms) + side * np.where(exact & (size < EXACT), 0, slack(size, 12))
    boxes.require_bounded(rows, block)


def attend(weights: Weights, layer: int, boxes: Boxes) -> None:
    """z_0 += gain · (the mean of z_0), on boxes that come in groups of one sample's n tokens.

    All scores are 0 and exp(0) = 1, so every share is 1/n. In the reals the result is
    z + (gain/n)·Σ z. In float64 a term meets at most n + 8 roundings, however the softmax and the
    sum are arranged. This code is exact on integers, and otherwise rounds as often again. The n
    products may underflow before the gain multiplies them.
    """
    block, n = int(weights.attn_block[layer]), weights.tokens
    first = np.zeros_like(weights.w_v[layer])
    first[0, 0] = 1
    gain = weights.w_o[layer, 0, 0]
    if any(part[layer].any() for part in (weights.w_q, weights.b_q, weights.w_k)):
        raise CheckError("expected a head whose scores are all zero", block)
    if (weights.w_v[layer] != first).any() or (weights.w_o[layer] != gain * first).any():
        raise CheckError("expected one head that reads and writes row 0", block)
    if not 0 < gain < EXACT or gain % n:
        raise CheckError(f"expected the head's gain to be a multiple of {n}, got {gain}", block)
    boxes.require_bounded(0, block)
    integers = boxes.is_integer(0).reshape(-1, n).all(axis=1, keepdims=True)
    for ends, side in ((boxes.lo, -1), (boxes.hi, 1)):
        z = ends[0].reshape(-1, n)
        size = abs(z) + gain / n * abs(z).sum(axis=1, keepdims=True)
        exact = integers & (size < EXACT)
        error = np.where(exact, slack(size, n + 8) * boxes.rounded, slack(size, 2 * n + 16))
        error += np.where(integers, 0, gain * n * TINY)
        total = z + gain / n * z.sum(axis=1, keepdims=True)
        ends[0] = add(total, side * error, side * np.inf).ravel()
    boxes.require_bounded(0, block)
