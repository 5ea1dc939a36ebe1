"""The weights and the function, as the page's script needs them to run any input."""

import base64
import json
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.formula.serialise import to_json
from epsformer.model.data import ModelData, RowLabel
from epsformer.model.exact import format_rational
from epsformer.model.weights import Weights
from epsformer.problem import Problem
from epsformer.report.outline import active_heads, by_head, label_table, labelled
from epsformer.runtime.scalar import weights_of

Array = NDArray[Any]

MAX_NUMBERS = 1_500_000  # weights that are not 0; and again, the function's constants
MAX_WORK = 5e8  # float operations for one input: a second or two
MAX_KEPT = 3e7  # numbers in all the states of one run

_PLAIN = 400_000  # characters of JSON that are not worth deflating
_EXP, _BLOCK, _WIDE_NUMBER = 30, 300, 40  # what these cost, in float operations
_NAME_CHARACTERS = 2_000_000
_WEIGHTS = "its weights do not fit in a page"


class TooLarge(Exception):
    """Why a page cannot run the model."""


def model(data: ModelData, page: dict[str, Any], room: int) -> dict[str, Any] | str:
    """At most ``room`` bytes: an object or, if that is long, its deflated JSON in base 64."""
    problem, weights = data.problem, data.weights
    if page["sample"] is None or page["region"] is None:
        raise TooLarge("its input or its domain is too long to write out")
    _require_quick(data)
    inputs = [RowLabel(row, 0, name) for row, name in enumerate(next(data.row_names([0])))]
    content = {
        "weights": _weights(weights_of(data) if data.certificate.needs_multiprecision else weights),
        "labels": label_table([*inputs, *labelled(data).labels], _NAME_CHARACTERS),
        **_function(problem),
    }
    text = to_text(content).encode(errors="replace")
    if len(text) + 5 * sum(map(text.count, b"<>&'")) <= min(room, _PLAIN):  # as they are escaped
        return content
    packed = base64.b64encode(zlib.compress(text, 4)).decode()
    if len(packed) > room:
        raise TooLarge(_WEIGHTS)
    return packed


def to_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def sparse(matrices: Array, biases: Array | None = None) -> dict[str, Any]:
    """(count, height, width), with ``biases`` as a last column: the entries that are not 0.

    >>> sparse(np.array([[[0.0, 2.0], [0.0, 0.0]]]), np.array([[0.0, 5.0]]))
    {'shape': [1, 2, 3], 'gaps': [1, 4], 'values': [2.0, 5.0]}
    """
    count, height, width = matrices.shape
    stride = width + (biases is not None)
    matrix, row, column = np.nonzero(matrices)
    places, values = (matrix * height + row) * stride + column, matrices[matrix, row, column]
    if biases is not None:
        places = np.append(places, np.flatnonzero(biases) * stride + width)
        values = np.append(values, biases[np.nonzero(biases)])
    order = np.argsort(places, kind="stable")
    kept = values[order].tolist()
    return {
        "shape": [count, height, stride],
        "gaps": np.diff(places[order], prepend=0).tolist(),
        "values": list(map(format_rational, kept)) if matrices.dtype == object else kept,
    }


def _weights(weights: Weights) -> dict[str, Any]:
    return {
        **{name: getattr(weights, name) for name in ("width", "depth", "heads", "units", "causal")},
        "headSize": weights.head_size,
        "attnBlock": weights.attn_block.tolist(),
        "tensors": {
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
    products = sum(count for name, count in counts.items() if name.startswith(("ffn", "attn.w")))
    work = n * products + pairs + _BLOCK * weights.depth
    if data.certificate.needs_multiprecision:
        work = (n * products + pairs) * _WIDE_NUMBER * (1 + data.certificate.bits / 1100) ** 2
    written = int(weights.w_2.any(axis=2).sum() + weights.w_o.any(axis=1).sum())
    if work > MAX_WORK or n * written + weights.depth * weights.width > MAX_KEPT:
        raise TooLarge("one input would keep a browser busy for too long")


def _function(problem: Problem) -> dict[str, Any]:
    """The table, or the graph at each length."""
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
