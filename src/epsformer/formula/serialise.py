"""A graph as JSON: a list of nodes, each an object with the fields that its operation uses."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import curve_of
from epsformer.formula.expression import constant
from epsformer.formula.graph import Graph, Name, Node
from epsformer.formula.limits import MAX_NAME, MAX_NODES
from epsformer.formula.shapes import (
    WITH_AXIS,
    checked,
    input_shape,
    require_small,
    result_shape,
)


def to_json(graph: Graph) -> list[dict[str, Any]]:
    """``value`` is flat, in C order. JSON's shortest decimals give the same floats back."""
    items = []
    for node in graph.nodes:
        fields = {
            "op": node.op,
            "shape": list(node.shape),
            "args": list(node.args),
            "axis": node.axis,
            "indices": list(node.indices),
            "value": None if node.value is None else node.value.ravel().tolist(),
        }
        items.append({name: fields[name] for name in _fields(node.op)})
    return items


def from_json(value: Any) -> Graph:
    """The graph in an untrusted value, with every operation, shape, index and limit checked."""
    if not isinstance(value, list) or not 1 <= len(value) <= MAX_NODES:
        raise EpsformerError(f"an expression graph must be a list of 1 to {MAX_NODES:,} nodes")
    nodes: list[Node] = []
    for item in value:
        try:
            nodes.append(_node(item, nodes))
        except (EpsformerError, OverflowError) as error:
            raise EpsformerError(f"node {len(nodes)} of the expression graph: {error}") from None
    require_small(nodes)
    return Graph(tuple(nodes))


def names_to_json(graph: Graph) -> list[dict[str, Any]]:
    return [asdict(name) for name in graph.names]


def with_names(graph: Graph, value: Any) -> Graph:
    """``graph`` with the names in an untrusted value."""
    fields = {"node": int, "text": str, "kept": bool}
    if not isinstance(value, list) or len(value) > MAX_NODES:
        raise EpsformerError(f"a graph's names must be a list of at most {MAX_NODES:,}")
    for item in value:
        if not isinstance(item, dict) or {k: type(v) for k, v in item.items()} != fields:
            raise EpsformerError("a name has exactly a node's number, a text and the flag kept")
        if not 0 <= item["node"] < len(graph.nodes) or not 0 < len(item["text"]) <= 2 * MAX_NAME:
            raise EpsformerError("a name must be short, and belong to a node of the graph")
    if len({item["text"] for item in value}) < len(value):
        raise EpsformerError("two of a graph's names are the same")
    return Graph(graph.nodes, tuple(Name(**item) for item in value))


def _fields(op: str) -> list[str]:
    if op in ("input", "const"):
        return ["op", "shape"] + ["value"] * (op == "const")
    extra = ["axis"] * (op in WITH_AXIS) + ["indices"] * (op in ("take", "transpose"))
    return ["op", "shape", "args", *extra]


def _integers(value: Any, name: str) -> tuple[int, ...]:
    if not isinstance(value, list) or any(type(v) is not int or abs(v) > 2**53 for v in value):
        raise EpsformerError(f"{name} must hold integers")
    return tuple(value)


def _node(item: Any, earlier: list[Node]) -> Node:
    if not isinstance(item, dict) or not isinstance(op := item.get("op"), str):
        raise EpsformerError("expected an object with an op")
    if set(item) != set(_fields(op)):
        raise EpsformerError(f"{op[:40]!r} must have exactly the fields {', '.join(_fields(op))}")
    shape = checked(_integers(item["shape"], "shape"))
    if (op == "input") != (not earlier):
        raise EpsformerError("the first node, and no other, must be the input")
    if op == "input":
        if len(shape) != 2:
            raise EpsformerError(f"the input has shape {shape}; expected (tokens, features)")
        return Node(op, (), input_shape(*shape))
    if op == "const":
        entries = item["value"]
        if not isinstance(entries, list) or len(entries) != math.prod(shape):
            raise EpsformerError(f"value must be a list of {math.prod(shape)} numbers")
        if any(type(entry) not in (int, float) for entry in entries):
            raise EpsformerError("value must hold numbers")
        return constant(np.array(entries, np.float64).reshape(shape)).finite().node
    args = _integers(item["args"], "args")
    if not all(0 <= arg < len(earlier) for arg in args):
        raise EpsformerError("args must be earlier nodes")
    (axis,) = _integers([item.get("axis", 0)], "axis")
    indices = _integers(item.get("indices", []), "indices")
    expected = result_shape(op, [earlier[arg].shape for arg in args], axis, indices, shape)
    if shape != expected:
        raise EpsformerError(f"the shape is {shape}; expected {expected}")
    if op == "chebyshev":
        if (table := earlier[args[1]].value) is None:
            raise EpsformerError("the table of a curve must be a constant")
        curve_of(table)
    return Node(op, args, shape, axis, indices)
