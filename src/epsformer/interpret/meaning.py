"""What a swap gives in a function of numbers. It is only ever compared with the weights' result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from epsformer.formula.evaluate import compute
from epsformer.formula.graph import Graph
from epsformer.formula.walk import batch_last, walk
from epsformer.interpret.variable import Array
from epsformer.numeric.rational import nearest
from epsformer.program.form import Form
from epsformer.program.steps import Program, Step

_POINTWISE: dict[str, Any] = {
    **{"sum": np.positive, "abs": np.abs, "max": np.maximum, "min": np.minimum},
    **{"select": np.multiply, "product": np.multiply, "square": np.square},
}


@np.errstate(all="ignore")
def in_formula(graph: Graph, x: Array, donors: Mapping[int, Array]) -> Array:
    """f(x), with each node of ``donors`` as it is on that input. All are (batch, n, d)."""

    def run(x: Array, given: Mapping[int, Array], wanted: int) -> Array:
        part = Graph(graph.nodes[: wanted + 1])
        start = given.get(0, batch_last(x.astype(float)))
        return walk(part, start, lambda i, a: given[i] if i in given else compute(part.nodes[i], a))

    given = {node: run(donor, {}, node) for node, donor in donors.items()}
    return np.moveaxis(run(x, given, len(graph.nodes) - 1), -1, 0)


@np.errstate(all="ignore")
def in_program(program: Program, x: Array, donors: Mapping[int, Array]) -> Array:
    """The same for the steps of a circuit's program."""

    def read(form: Form, values: list[Array]) -> Array:
        terms = (nearest(c) * values[step] for step, c in form.terms.items())
        return sum(terms, np.full(x.shape[:2], nearest(form.constant)))

    def run(x: Array, given: Mapping[int, Array], count: int) -> list[Array]:
        values: list[Array] = []
        for index, step in enumerate(program.steps[:count]):
            args = [read(form, values) for form in step.args]
            values.append(given[index] if index in given else _value(step, args, x.astype(float)))
        return values

    given = {step: run(donor, {}, step + 1)[step] for step, donor in donors.items()}
    values = run(x, given, program.live)
    return np.stack([read(form, values) for form in program.outputs], axis=2)


def _value(step: Step, args: list[Array], x: Array) -> Array:
    """Arguments are (batch, n), and the value broadcasts to that."""
    n, detail = x.shape[1], step.detail
    match step.op:
        case "input":
            return x[..., detail]
        case "position":
            return np.array([nearest(entry) for entry in detail[:n]])
        case "unknown":
            return np.zeros(1)
        case "curve":
            return detail.evaluate(args[0])
        case "mean":
            return args[0].mean(axis=1, keepdims=True)
        case "top":
            return args[0].max(axis=1, keepdims=True)
        case "pick":
            return args[0][:, detail, None] if detail < n else args[0].mean(axis=1, keepdims=True)
        case "ranked":
            a, b, c = args
            return np.take_along_axis(a, (c[..., None] * a[:, None] - b[:, None]).argmax(2), 1)
        case "attend":
            half = len(args) // 2
            pairs = zip(args[1 : 1 + half], args[1 + half :], strict=True)
            scores = sum((q[..., None] * k[:, None] for q, k in pairs), np.zeros((1, n, n)))
            scores = scores + (detail.bias.floats()[:n, :n] if detail.bias else 0)
            scores = scores + (np.log(detail.weights.floats()[:n, :n]) if detail.weights else 0)
            shares = np.exp(scores - scores.max(axis=2, keepdims=True))
            return (shares @ args[0][..., None])[..., 0] / shares.sum(axis=2)
    return _POINTWISE[step.op](*args)
