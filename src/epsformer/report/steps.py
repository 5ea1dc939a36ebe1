"""One sample's residual stream and attention after each stage, as data for the page's script.

A page shows a corner of a large model: the first tokens, the rows that change, and runs of stages
as one step.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from epsformer.model.data import ModelData, Stage
from epsformer.model.weights import HEADS, Weights
from epsformer.report import running
from epsformer.report.target import Floats
from epsformer.report.words import number
from epsformer.text import clip

MAX_STEPS = 200
MAX_ROWS = 40
MAX_TOKENS = 8

_NAME_CHARACTERS = 200_000  # for all row names together
_SCORES = 1 << 24  # to spend on finding the attention block that matters in each step
_LAYERS = 4096
_BLOCKS = 1000  # the most to step through one by one, in at most this many table cells:
_CELLS, _ROW_CELLS = 100_000, 6


def merged(stages: tuple[Stage, ...]) -> list[Stage]:
    """At most `MAX_STEPS` stages: the model's own, or equal runs of them."""
    size = max(1, -(-len(stages) // MAX_STEPS))
    steps = []
    for index in range(0, len(stages), size):
        first, last = stages[index], stages[min(index + size, len(stages)) - 1]
        name, purpose = clip(first.name, 100), clip(first.purpose, 400)
        if last is not first:
            name = f"{clip(first.name, 45)} … {clip(last.name, 45)}"
            purpose = f"Stages {index + 1:,} to {min(index + size, len(stages)):,}, as one step."
        steps.append(Stage(name, first.start, last.stop, purpose))
    return steps


def record(data: ModelData, sample: Floats) -> dict[str, Any]:
    """The steps by stage and, for a small model, by block. Their rows refer to ``names``."""
    weights = data.weights
    given = "The sample, padded with zeros to the model's width"
    given += ", plus the positional encoding." if weights.pos.any() else "."
    stages = [Stage("input", 0, 0, given), *merged(data.stages)]
    names: dict[str, int] = {}
    by_stage = [
        {**vars(stage), **step, "stage": index}
        for index, (stage, step) in enumerate(
            zip(stages, _steps(data, sample, stages, names), strict=True)
        )
    ]
    by_block = []
    cells = min(weights.width, MAX_ROWS) * (min(weights.tokens, MAX_TOKENS) + _ROW_CELLS)
    if weights.depth <= min(_BLOCKS, _CELLS // cells, _SCORES // weights.tokens**2 * 4):
        owners = [0, *(i for i, s in enumerate(stages) for _ in range(s.start, s.stop))]
        blocks = [Stage("", max(stop - 1, 0), stop, "") for stop in range(len(owners))]
        by_block = [
            {"start": block.start, "stop": block.stop, **step, "stage": owner}
            for block, owner, step in zip(
                blocks, owners, _steps(data, sample, blocks, names), strict=True
            )
        ]
    room = min(160, _NAME_CHARACTERS // len(names))
    return {
        "stages": by_stage,
        "blocks": by_block,
        "names": [clip(name, room) for name in names],
        "tokens": weights.tokens,
        "width": weights.width,
    }


def output(stream: dict[str, Any]) -> Floats:
    """(tokens, outputs): the corner of the result that a `record` ends with."""
    rows = stream["stages"][-1]["rows"]
    return np.array([row["values"] for row in rows if row["output"]], np.float64).T


def _steps(
    data: ModelData, sample: Floats, stages: list[Stage], names: dict[str, int]
) -> Iterator[dict[str, Any]]:
    """The rows after each stage, and the attention that moves them most. Adds to ``names``."""
    weights = data.weights
    each = max(1, min(_LAYERS, _SCORES // weights.tokens**2) // len(stages))
    layers = [_layers(weights, stage) for stage in stages]
    tried = [some[:: -(-len(some) // each) or 1] for some in layers]
    blocks = [int(weights.attn_block[layer]) for some in tried for layer in some]
    stops = sorted({*(stage.stop for stage in stages), *blocks})
    stream = zip(stops, running.states_at(data, sample[None], stops), strict=True)
    block, z = next(stream)
    before = z[0]
    for stage, labels, inside, some in zip(
        stages, data.row_names(stage.stop for stage in stages), layers, tried, strict=True
    ):
        busiest, most = None, -1.0
        for layer in (*some, None):
            while block < (stage.stop if layer is None else weights.attn_block[layer]):
                block, z = next(stream)
            if layer is not None:
                effect, heads = _attention(weights, layer, z[0])
                if effect > most:
                    busiest, most = {"block": block, "heads": heads}, effect
        rows = _rows(data, before, z[0], labels, is_last=stage is stages[-1])
        for row in rows:
            row["name"] = names.setdefault(labels[row["row"]], len(names))
        yield {"rows": rows, "layers": len(inside), "attention": busiest}
        before = z[0]


def _layers(weights: Weights, stage: Stage) -> range:
    return range(*np.searchsorted(weights.attn_block, [stage.start, stage.stop]))


def _rows(
    data: ModelData, before: Floats, after: Floats, names: tuple[str, ...], is_last: bool
) -> list[dict[str, Any]]:
    """The rows in use: all of them, or those that changed and as many more as there is room for."""
    changed = (before != after).any(axis=0)
    result = is_last & (np.arange(len(names)) < data.problem.outputs)
    used = result | changed | after.any(axis=0) | np.array([name != "0" for name in names])
    ranked = np.lexsort((~changed, ~result))
    return [
        {
            "row": row,
            "changed": bool(changed[row]),
            "output": bool(result[row]),
            "values": [number(value) for value in after[:MAX_TOKENS, row].tolist()],
        }
        for row in sorted(ranked[used[ranked]][:MAX_ROWS].tolist()) or [0]
    ]


def _attention(weights: Weights, layer: int, z: Floats) -> tuple[float, list[dict[str, Any]]]:
    """How far a layer moves the shown tokens, and each head's weights on them and the rest."""
    heads, update = [], np.zeros_like(z[:MAX_TOKENS])
    for head in range(HEADS):
        w_q, w_k, w_v, w_o = (
            tensor[layer, head] for tensor in (weights.w_q, weights.w_k, weights.w_v, weights.w_o)
        )
        if not (w_v.any() and w_o.any()):
            continue
        scores = np.outer(z[:MAX_TOKENS] @ w_q + weights.b_q[layer, head], z @ w_k)
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        update += np.outer(shares @ (z @ w_v), w_o)
        columns = np.add.reduceat(shares, np.arange(min(len(z), MAX_TOKENS + 1)), axis=1)
        shown = [[f"{share:.3g}" for share in row] for row in columns.tolist()]
        heads.append({"head": head, "uniform": not scores.any(), "weights": shown})
    return float(np.nan_to_num(np.abs(update).max())), heads
