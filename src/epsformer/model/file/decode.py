"""A JSON document and named tensors as a model, if they are well formed and fit together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.formula.serialise import from_json
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData, RowLabel, Stage
from epsformer.model.exact import MAX_BITS, exact_weights
from epsformer.model.file.document import Record
from epsformer.model.file.encode import EXTRA, TABLE_INPUTS, TABLE_NAMES, TABLE_OUTPUTS
from epsformer.model.weights import TENSOR_NAMES, Weights, shapes
from epsformer.problem import Problem, Table, options
from epsformer.problem.domain import box, require_representable, sample_shape
from epsformer.problem.limits import MAX_FEATURES, MAX_MESH, MAX_SEED
from epsformer.problem.values import shown

MAX_WIDTH = 2**16

Tensors = dict[str, NDArray[Any]]


def decode(content: Record, tensors: Mapping[str, NDArray[Any]]) -> ModelData:
    """The inverse of `encode`. Unknown keys are ignored, and unknown tensors refused."""
    unread = dict(tensors)
    certificate = _certificate(content.record("certificate"))
    problem = _problem(content, certificate, unread)
    weights = _weights(problem, unread)
    for name in unread:
        if not name.startswith(EXTRA):
            raise EpsformerError(f"it has the unexpected tensor {shown(name)}")
    data = ModelData(
        problem=problem,
        weights=weights,
        certificate=certificate,
        stages=_stages(content, weights.depth),
        labels=tuple(_label(label, weights) for label in content.records("labels")),
        claims=content.record("claims").content,
        extras={name.removeprefix(EXTRA): array for name, array in unread.items()},
    )
    exact_weights(data)  # refuses float tensors that are not their nearest roundings
    return data


def _certificate(record: Record) -> Certificate:
    figures = ("interior_error", "excluded_measure", "margin")
    interior, excluded, margin = (record.size(key) if record.has(key) else None for key in figures)
    return Certificate(
        bound=record.size("bound"),
        norm=options.read_norm(record["norm"]),
        basis=record.choice("basis", ("proved", "assumed", "sampled")),
        arithmetic=record.choice("arithmetic", (*options.DTYPES, "multiprecision")),
        bits=record.whole("bits", 1, MAX_BITS),
        terms=record.sizes("terms"),
        region=record.text("region"),
        interior_error=interior,
        excluded_measure=excluded,
        margin=margin,
        notes=record.texts("notes"),
    )


def _problem(content: Record, certificate: Certificate, unread: Tensors) -> Problem:
    n, d = sample_shape(content["tokens"], content["features"])
    k = content.whole("outputs", 1, MAX_FEATURES)
    domain = content.record("domain")
    lo, hi = box((domain.matrix("lo"), domain.matrix("hi")), n, d)
    if domain.has("where") != domain.has("condition"):
        raise EpsformerError("domain.where and domain.condition must come together")
    problem = Problem(
        method=content.choice("method", options.METHODS),
        tokens=n,
        features=d,
        outputs=k,
        lo=lo,
        hi=hi,
        norm=certificate.norm,
        positions=content.flag("positions"),
        eps=content.size("eps") if content.has("eps") else None,
        mesh=content.whole("mesh", 1, MAX_MESH) if content.has("mesh") else None,
        dtype=content.choice("dtype", options.DTYPES),
        seed=content.whole("seed", 0, MAX_SEED),
        where=domain.text("where") if domain.has("where") else None,
        condition=_graph(domain, "condition", (n, d)) if domain.has("condition") else None,
        **_function(content.record("function"), (n, d, k), unread),
    )
    _require_coherent(problem, certificate)
    return problem


def _function(record: Record, shape: tuple[int, int, int], unread: Tensors) -> dict[str, Any]:
    n, d, k = shape
    kind = record.choice("kind", ("graph", "table", "black box"))
    name = record.text("name") if record.has("name") else None
    if kind == "graph":
        graph = _graph(record, "graph", (n, d))
        _expect("the shape of the function's result", (n, k), graph.nodes[-1].shape)
        formula = record.text("formula") if record.has("formula") else None
        return {"name": name, "graph": graph, "formula": formula}
    if kind == "table":
        rows = _length(unread, TABLE_INPUTS, 0)
        inputs = _take(unread, TABLE_INPUTS, (rows, n, d), "float64")
        outputs = _take(unread, TABLE_OUTPUTS, (rows, n, k), "float64")
        names = (record.texts(key) if record.has(key) else None for key in TABLE_NAMES)
        return {"name": name, "table": Table(inputs, outputs, name, *names)}
    lipschitz = record.size("lipschitz") if record.has("lipschitz") else None
    return {"name": name, "lipschitz": lipschitz}


def _graph(record: Record, key: str, shape: tuple[int, int]) -> Graph:
    graph = from_json(record[key])
    _expect(f"the shape of x in the {key}", shape, graph.nodes[0].shape)
    return graph


def _require_coherent(problem: Problem, certificate: Certificate) -> None:
    """Refuse what no method gives, such as a proved bound for a black box."""
    is_table = problem.table is not None
    options.choose_method(problem.method, is_table, wants_grid=False)
    options.choose_norm(problem.norm, problem.method, is_table)
    options.read_dtype(problem.dtype, problem.method)
    _expect("certificate.basis", problem.basis, certificate.basis)
    arithmetic = "multiprecision" if certificate.needs_multiprecision else problem.dtype
    _expect("certificate.arithmetic", arithmetic, certificate.arithmetic)
    if problem.method == "circuit" and problem.graph is None:
        raise EpsformerError("it is inconsistent: a circuit's function must be a graph")
    if problem.table is None:
        require_representable(problem.lo, problem.hi, problem.dtype)
    elif (
        problem.condition is not None
        or (problem.lo != problem.table.inputs.min(axis=0)).any()
        or (problem.hi != problem.table.inputs.max(axis=0)).any()
    ):
        raise EpsformerError("it is inconsistent: a table's domain must be the hull of its rows")


def _weights(problem: Problem, unread: Tensors) -> Weights:
    width, depth = _length(unread, "pos", 1), _length(unread, "ffn.w_1", 0)
    least = max(problem.features, problem.outputs)
    if not least <= width <= MAX_WIDTH:
        raise EpsformerError(f"its width must be from {least} to {MAX_WIDTH:,}, got {width:,}")
    expected = shapes(problem.tokens, width, depth, _length(unread, "attn.block", 0))
    arrays = {}
    for field, name in TENSOR_NAMES.items():
        dtype = "int64" if field == "attn_block" else problem.dtype
        arrays[field] = _take(unread, name, expected[field], dtype)
    fences = np.concatenate([[-1], arrays["attn_block"], [depth]])
    if (fences[:-1] >= fences[1:]).any():
        raise EpsformerError(f"tensor attn.block must ascend through blocks 0 to {depth - 1}")
    return Weights(**arrays)


def _length(unread: Tensors, name: str, axis: int) -> int:
    shape = _find(unread, name).shape
    if axis >= len(shape):
        raise EpsformerError(f"tensor {name} has too few axes: its shape is {shape}")
    return shape[axis]


def _find(unread: Tensors, name: str) -> NDArray[Any]:
    if name not in unread:
        raise EpsformerError(f"it lacks the tensor {name}")
    return unread[name]


def _take(unread: Tensors, name: str, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    array = _find(unread, name)
    del unread[name]
    _expect(f"the shape of tensor {name}", shape, array.shape)
    _expect(f"the type of tensor {name}", dtype, array.dtype.name)
    if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        place = np.unravel_index(np.isfinite(array).argmin(), shape)
        raise EpsformerError(
            f"{name}{list(map(int, place))} is {array[place]}, which is not finite"
        )
    return array


def _stages(content: Record, depth: int) -> tuple[Stage, ...]:
    stages: list[Stage] = []
    reached = 0
    for record in content.records("stages"):
        start = record.whole("start")
        _expect(f"the start of stage {len(stages)}", reached, start)
        reached = record.whole("stop", start)
        stages.append(Stage(record.text("name"), start, reached, record.text("purpose")))
    _expect("the number of blocks in the stages", depth, reached)
    return tuple(stages)


def _label(record: Record, weights: Weights) -> RowLabel:
    row, after = record.whole("row", 0, weights.width - 1), record.whole("after", 0, weights.depth)
    return RowLabel(row, after, record.text("name"))


def _expect(what: str, expected: object, actual: object) -> None:
    if expected != actual:
        raise EpsformerError(f"it is inconsistent: {what} should be {expected}, but is {actual}")
