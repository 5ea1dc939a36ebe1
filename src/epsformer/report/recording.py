"""A corner of a sample's run, for a page that cannot run the model itself.

It holds the first tokens, the rows that change, and the attention blocks that do most.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from epsformer.interpret import Variable
from epsformer.model.data import ModelData, RowLabel
from epsformer.model.weights import Weights
from epsformer.report import grid, running, tokens
from epsformer.report.outline import active_heads, label_table, labelled, layers_in
from epsformer.report.script import Array, plain, plain_list
from epsformer.report.target import MAX_ENTRIES, Floats, compared, standing, target
from epsformer.report.variables import is_midway, read

MAX_ROWS = 40
MAX_TOKENS = 8
MAX_HEADS = 1000  # whose patterns are kept
MAX_VALUES = 2000  # rows of numbers, for all variables together

_NAME_CHARACTERS = 100_000  # for all row names together
_SCORES = 1 << 24  # to spend on finding the attention blocks that matter
_LAYERS = 4096
_MOVES = 64  # blocks of a proof that move a token


def record(
    data: ModelData, sample: Array, page: dict[str, Any], variables: list[Variable]
) -> dict[str, Any]:
    """The sample after each of the page's steps and, for a proof, the variants that it shows."""
    moves, stops = page["moves"], [stage["stop"] for stage in page["stages"]]
    tried = _layers_to_try(data.weights, stops)
    rows = np.cumsum([min(len(variable.directions), MAX_ROWS) for variable in variables])
    kept = variables[: int((rows <= MAX_VALUES).sum())]
    runs = {"sample": _run(data, sample, stops, moves, tried, kept)}
    for name, x in grid.variants(data, sample).items():
        runs[name] = _run(data, x, [s for s in stops if s <= moves["detect"]], moves, {}, [])
    shown = {state["after"]: state["rows"] for state in runs["sample"]["history"]}
    labels = [
        RowLabel(row, stop, names[row])
        for stop, names in zip(stops, labelled(data).row_names(stops), strict=True)
        for row in shown[stop]
    ]
    centre = grid.at_centre(data, sample)
    return {
        "runs": runs,
        "labels": label_table(labels, _NAME_CHARACTERS),
        "atCentre": None if centre is None else _corner(centre),
    }


def _run(
    data: ModelData,
    sample: Array,
    stops: list[int],
    moves: dict[str, Any] | None,
    tried: dict[int, int],
    variables: list[Variable],
) -> dict[str, Any]:
    weights, held = data.weights, min(len(sample), MAX_TOKENS)
    x = sample if weights.embed is None else weights.embed[sample]
    places = [variable.block - is_midway(variable) for variable in variables]
    wanted = {*stops, *tried, *places}
    blocks = range(stops[-1] + 1) if moves else sorted(wanted)
    states = (z[0] for z in running.states_at(data, x[None], blocks))
    history, attention, ends, spare = [], {}, set(stops), _MOVES
    values = {}
    before = last = np.zeros((len(x), weights.width))
    for block, z in zip(blocks, states, strict=True):
        if block in tried:
            attention[block], _ = _attention(weights, tried[block], z)
        for index in (index for index, place in enumerate(places) if place == block):
            layers = layers_in(weights, block, block + is_midway(variables[index]))
            update = sum(_attention(weights, layer, z)[1] for layer in layers)
            values[index] = read(variables[index], z[:held] + update)
        is_move = moves and block > moves["sweep"] and np.abs(z - last)[:held].max() > 1e-6
        if block in ends or (is_move and (spare := spare - 1) >= 0):
            outputs = data.problem.outputs * (block == weights.depth and weights.embed is None)
            first = max(outputs, grid.PROOF_ROWS if moves else 0)
            history.append({"after": block, "rows": _rows(before, z, first)})
        before, last = z if block in ends else before, z
    is_real = weights.embed is None
    return {
        "tokens": len(x),
        "held": held,
        "history": history,
        "attention": _busiest(attention, stops),
        "variables": values,
        **(_result(data, x, last) if is_real else tokens.result(data, sample, last, held)),
    }


def _result(data: ModelData, x: Floats, stream: Floats) -> dict[str, Any]:
    problem = compared(data).problem
    y, truth = stream[:, : problem.outputs], target(problem, x[None])[0]
    known = np.isfinite(truth)
    return {
        "x": (x if x.size <= MAX_ENTRIES else x[:MAX_TOKENS, :MAX_ROWS]).tolist(),
        "output": _corner(y),
        "truth": _corner(truth) if known.any() else None,
        "error": plain(np.abs(y - truth)[known].max()) if known.any() else None,
        "standing": standing(problem, x),
    }


def _corner(matrix: Floats) -> list[list[float | str]]:
    return list(map(plain_list, matrix[:MAX_TOKENS, :MAX_ROWS]))


def _rows(before: Floats, after: Floats, first: int) -> dict[int, list[float | str]]:
    """The ``first`` rows, those that changed, and as many more in use as there is room for."""
    changed, wanted = (before != after).any(axis=0), np.arange(after.shape[1]) < max(first, 1)
    used = wanted | changed | after.any(axis=0)
    ranked = np.lexsort((~changed, ~wanted))
    rows = ranked[used[ranked]][:MAX_ROWS].tolist()
    return {row: plain_list(after[:MAX_TOKENS, row]) for row in rows}


def _layers_to_try(weights: Weights, stops: list[int]) -> dict[int, int]:
    """Block -> attention layer, for some of each step's, evenly spaced."""
    each = max(1, min(_LAYERS, _SCORES // weights.tokens**2) // len(stops))
    steps = (layers_in(weights, start, stop) for start, stop in pairwise(stops))
    tried = (layer for step in steps for layer in step[:: -(-len(step) // each) or 1])
    return {int(weights.attn_block[layer]): layer for layer in tried}


def _busiest(attention: dict[int, Any], stops: list[int]) -> dict[int, Any]:
    """Each step's blocks in turn, those that do most first, until `MAX_HEADS` are kept."""
    turns, counts = [], [0] * len(stops)
    for block in sorted(attention, key=lambda block: -attention[block]["effect"]):
        step = int(np.searchsorted(stops, block, side="right"))
        counts[step] += 1
        turns.append((counts[step], block))
    order = [block for _, block in sorted(turns)]
    heads = np.cumsum([len(attention[block]["heads"]) for block in order])
    return {block: attention[block] for block in order[: int((heads <= MAX_HEADS).sum())]}


def _attention(weights: Weights, layer: int, z: Floats) -> tuple[dict[str, Any], Floats]:
    """Each head's weights of the first tokens on those and on the rest, and what they gain."""
    heads, update = [], np.zeros_like(z[:MAX_TOKENS])
    for head in np.flatnonzero(active_heads(weights, slice(layer, layer + 1))).tolist():
        own = layer, slice(head * weights.head_size, (head + 1) * weights.head_size)
        queries = z[:MAX_TOKENS] @ weights.w_q[own].T + weights.b_q[own]
        scores = queries @ (z @ weights.w_k[own].T).T
        is_uniform = not scores.any()
        if weights.causal:
            scores = np.where(np.tri(len(scores), len(z)) > 0, scores, -np.inf)
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        update += shares @ z @ weights.w_v[own].T @ weights.w_o[own]
        columns = np.add.reduceat(shares, np.arange(min(len(z), MAX_TOKENS + 1)), axis=1)
        seen = [row[: j + 1] if weights.causal else row for j, row in enumerate(columns)]
        shown = [plain_list(row.round(4)) for row in seen]
        heads.append({"head": head, "uniform": is_uniform, "weights": shown})
    return {"effect": float(np.nan_to_num(np.abs(update).max())), "heads": heads}, update
