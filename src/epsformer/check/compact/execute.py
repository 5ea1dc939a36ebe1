"""Pushing boxes of inputs through all the blocks."""

import math
from dataclasses import dataclass

import numpy as np

from epsformer.check.claims import WHOLE, fixed, listed, record
from epsformer.check.compact import blocks, runs
from epsformer.check.compact.boxes import LARGEST_WEIGHT, Array, Boxes
from epsformer.errors import CheckError
from epsformer.model.data import ModelData
from epsformer.model.weights import UNITS

RULES = {"staircases": runs.staircase, "lookups": runs.lookup}
MAX_STEPS = 4096  # single blocks and runs, for every four rows. Each one visits all the boxes

ARITHMETIC_NOTE = (
    "The float64 bound holds for any order of summation, fused or not. It assumes rounding to "
    "nearest with gradual underflow, and of exp only that exp(0) = 1."
)


@dataclass(frozen=True)
class Inputs:
    """Boxes of tokens, ``lo`` and ``hi`` (boxes, d), and the samples that are made of them.

    Box c stands at position ``place[c]``. ``members`` (samples, n) lists each sample's boxes.
    The last ``loose`` boxes, and as many samples, are not cells or table rows.
    """

    lo: Array
    hi: Array
    place: Array
    members: Array
    loose: int


@dataclass(frozen=True)
class Outputs:
    """``lo`` and ``hi`` (samples, n, k) in both arithmetics, and the block that gave each token."""

    lo: Array
    hi: Array
    served: Array


def execute(data: ModelData, inputs: Inputs) -> Outputs:
    """Enclose the model's output on each sample."""
    _require_form(data)
    with np.errstate(all="ignore"):
        real, rounded = _run(data, inputs, False), _run(data, inputs, True)
    return Outputs(np.minimum(real.lo, rounded.lo), np.maximum(real.hi, rounded.hi), real.served)


def _run(data: ModelData, inputs: Inputs, rounded: bool) -> Outputs:
    weights, (count, features), k = data.weights, inputs.lo.shape, data.problem.outputs
    lo, hi = np.zeros((2, weights.width, count))
    lo[:features], hi[:features] = inputs.lo.T, inputs.hi.T
    boxes = Boxes(lo, hi, count - inputs.loose, rounded, np.zeros(count, np.int32))
    for row in np.flatnonzero(weights.pos.any(axis=0)).tolist():
        blocks.shift(boxes, row, weights.pos[inputs.place, row])
    head = int(weights.attn_block[0]) if len(weights.attn_block) else weights.depth
    _feed_forward(data, boxes, 0, head)
    members = inputs.members.ravel()
    strict = len(members) - inputs.loose * weights.tokens
    lo, hi = (np.take(ends, members, axis=1) for ends in (boxes.lo, boxes.hi))
    boxes = Boxes(lo, hi, strict, rounded, boxes.served[members])
    if len(weights.attn_block):
        blocks.attend(weights, 0, boxes)
    _feed_forward(data, boxes, head, weights.depth)
    boxes.require_bounded(range(k), weights.depth - 1)
    shape = (*inputs.members.shape, k)
    lo, hi = (ends[:k].T.reshape(shape) for ends in (boxes.lo, boxes.hi))
    return Outputs(lo, hi, boxes.served.reshape(inputs.members.shape))


def _feed_forward(data: ModelData, boxes: Boxes, block: int, end: int) -> None:
    """The feed-forward halves of the blocks from ``block`` to ``end - 1``."""
    claims = record(dict.fromkeys(RULES, listed(fixed(WHOLE, WHOLE))))(data.claims)
    claimed = {start: (stop, RULES[kind]) for kind in RULES for start, stop in claims[kind]}
    for _ in range(MAX_STEPS * math.ceil(data.weights.width / UNITS)):
        if block == end:
            return
        if block not in claimed:
            blocks.feed_forward(data.weights, block, boxes)
            block += 1
            continue
        stop, rule = claimed[block]
        if not block < stop <= end:
            raise CheckError(f"a run is claimed to stop at {stop!r}, which it cannot", block)
        rule(runs.Run.read(data.weights, block, stop), boxes)
        block = stop
    raise CheckError("too many blocks lie outside a staircase or lookup", block)


def _require_form(data: ModelData) -> None:
    weights, problem = data.weights, data.problem
    if weights.tokens != problem.tokens or weights.width != max(problem.features, problem.outputs):
        raise CheckError("the weights do not have the shape that the function needs")
    if len(weights.attn_block) > 1:
        raise CheckError("expected at most one block with attention", int(weights.attn_block[1]))
    if not all(0 <= block < weights.depth for block in weights.attn_block):
        raise CheckError("the block with attention is not one of the model's blocks")
    for name, tensor in weights.tensors().items():
        if name == "attn.block" or not tensor.size:
            continue
        if tensor.dtype != np.float64:
            raise CheckError(f"expected {name} in float64, got {tensor.dtype}")
        if not -LARGEST_WEIGHT <= tensor.min() <= tensor.max() <= LARGEST_WEIGHT:
            index = int(np.argwhere(~(abs(tensor) <= LARGEST_WEIGHT))[0, 0])
            block = {"ffn": index, "attn": int(weights.attn_block.sum())}.get(name.split(".")[0])
            raise CheckError(f"{name} holds a weight that is not finite, or above 2^960", block)
    if weights.pos[:, problem.features if problem.positions else 0 :].any():
        raise CheckError("the positional encoding must be zero without positions, and on padding")
