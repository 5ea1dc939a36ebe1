"""The weights and the function, as the page's script needs them to run any input."""

import base64
import math
import zlib
from typing import Any

import numpy as np

from epsformer.formula.serialise import to_json
from epsformer.interpret import Variable
from epsformer.model.data import ModelData, RowLabel
from epsformer.model.weights import Weights
from epsformer.problem import Problem
from epsformer.report import tokens
from epsformer.report.outline import active_heads, by_head, label_table, labelled
from epsformer.report.script import sparse, to_text
from epsformer.report.target import compared
from epsformer.report.variables import for_script
from epsformer.runtime.scalar import weights_of

MAX_NUMBERS = 1_500_000  # weights that are not 0; and again, the function's constants
MAX_WORK = 5e8  # float operations for one input: a second or two
MAX_KEPT = 3e7  # numbers in all the states of one run

_PLAIN = 400_000  # characters of JSON that are not worth deflating
_EXP, _BLOCK, _WIDE_NUMBER = 30, 300, 40  # what these cost, in float operations
_NAME_CHARACTERS = 2_000_000
_WEIGHTS = "its weights do not fit in a page"


class TooLarge(Exception):
    """Why a page cannot run the model."""


def model(
    data: ModelData, page: dict[str, Any], variables: list[Variable], room: int
) -> dict[str, Any] | str:
    """At most ``room`` bytes: an object or, if that is long, its deflated JSON in base 64."""
    weights = data.weights
    if page["sample"] is None or page["region"] is None:
        raise TooLarge("its input or its domain is too long to write out")
    _require_quick(data)
    if sum(np.count_nonzero(variable.directions) for variable in variables) > MAX_NUMBERS:
        raise TooLarge(_WEIGHTS)
    inputs = [RowLabel(row, 0, name) for row, name in enumerate(next(data.row_names([0])))]
    content = {
        "weights": _weights(weights_of(data) if data.certificate.needs_multiprecision else weights),
        "labels": label_table([*inputs, *labelled(data).labels], _NAME_CHARACTERS),
        "variables": list(map(for_script, variables)),
        **_function(compared(data).problem),
    }
    text = to_text(content).encode(errors="replace")
    if len(text) + 5 * sum(map(text.count, b"<>&'")) <= min(room, _PLAIN):  # as they are escaped
        return content
    packed = base64.b64encode(zlib.compress(text, 4)).decode()
    if len(packed) > room:
        raise TooLarge(_WEIGHTS)
    return packed


def _weights(weights: Weights) -> dict[str, Any]:
    ends = {}
    if weights.embed is not None and weights.unembed is not None:
        ends["embedding"] = sparse(weights.embed[..., None])
        ends["unembedding"] = sparse(weights.unembed[None])
    return {
        **{name: getattr(weights, name) for name in ("width", "depth", "heads", "units", "causal")},
        "headSize": weights.head_size,
        "attnBlock": weights.attn_block.tolist(),
        "tensors": {
            **ends,
            "pos": sparse(weights.pos[..., None]),
            "w_1": sparse(weights.w_1, weights.b_1),
            "w_2": sparse(weights.w_2, weights.b_2),
            "w_q": sparse(weights.w_q, weights.b_q),
            "w_k": sparse(weights.w_k),
            "w_v": sparse(weights.w_v),
            "w_o": sparse(weights.w_o.swapaxes(1, 2)),
        },
    }


def _require_quick(data: ModelData) -> None:
    weights, n = data.weights, data.weights.tokens
    counts = {name: np.count_nonzero(tensor) for name, tensor in weights.tensors().items()}
    if sum(counts.values()) > MAX_NUMBERS:
        raise TooLarge(_WEIGHTS)
    scoring = np.asarray(weights.w_k.any(axis=2))
    # One pattern serves all tokens if a head is uniform and has no mask, but it must be drawn too.
    full = active_heads(weights) & (by_head(weights, scoring) | weights.causal)
    channels = scoring.sum() + weights.w_v.any(axis=2).sum() * full.any()
    pairs = n * n * (_EXP * (full.sum() + active_heads(weights).any()) + channels)
    products = sum(count for name, count in counts.items() if name not in ("pos", "embed"))
    work = n * products + pairs + _BLOCK * weights.depth
    if data.certificate.needs_multiprecision:
        work = (n * products + pairs) * _WIDE_NUMBER * (1 + data.certificate.bits / 1100) ** 2
    written = int(weights.w_2.any(axis=2).sum() + weights.w_o.any(axis=1).sum())
    if work > MAX_WORK or n * (weights.width + written) + weights.depth * weights.width > MAX_KEPT:
        raise TooLarge("one input would keep a browser busy for too long")


def _function(problem: Problem) -> dict[str, Any]:
    """The token program, the table, or the graph at each length."""
    if (program := problem.token_program) is not None:
        steps = program.sets.steps
        if sum(step.detail.entries.size for step in steps if step.op == "table") > MAX_NUMBERS:
            raise TooLarge("its program does not fit in a page")
        return {"program": tokens.for_script(program)}
    if (table := problem.table) is not None:
        if table.inputs.size + table.outputs.size > MAX_NUMBERS:
            raise TooLarge("its table does not fit in a page")
        return {"table": {"inputs": table.inputs.tolist(), "outputs": table.outputs.tolist()}}
    graphs, numbers = {}, 0
    for length in reversed(problem.lengths):
        if (graph := problem.graph_at(length)) is None:
            return {}
        sizes = [math.prod(node.shape) for node in graph.nodes]
        numbers += sum(3 + len(node.indices) for node in graph.nodes)
        numbers += sum(node.value.size for node in graph.nodes if node.value is not None)
        if numbers > MAX_NUMBERS or sum(sizes) > MAX_KEPT:
            raise TooLarge("its function does not fit in a page")
        graphs[length] = to_json(graph)
    return {"graphs": graphs}
