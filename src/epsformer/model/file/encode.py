"""A model as a JSON document and named tensors."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.formula.serialise import names_to_json, to_json
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData
from epsformer.problem import Problem
from epsformer.problem.shorter import PackedGraphs, pack
from epsformer.program.tokens import TokenProgram

TABLE_INPUTS = "table.inputs"
TABLE_OUTPUTS = "table.outputs"
TABLE_NAMES = ("input_names", "output_names")
GRAPHS, GRAPH_ENDS = "function.graphs", "function.graph_ends"
EXTRA = "extra."  # before the name of each of ``ModelData.extras``


def encode(data: ModelData) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The document and the C-ordered tensors."""
    problem = data.problem
    content = {
        "format": data.format,
        "method": problem.method,
        "tokens": problem.tokens,
        "features": problem.features,
        "outputs": problem.outputs,
        "dtype": problem.dtype,
        "positions": problem.positions,
        **_network(data),
        "eps": _float(problem.eps),
        "mesh": problem.mesh,
        "seed": problem.seed,
        "certificate": _certificate(data.certificate),
        "function": _function(problem, data.format),
        "domain": _domain(problem),
        "stages": [
            {"name": s.name, "start": s.start, "stop": s.stop, "purpose": s.purpose}
            for s in data.stages
        ],
        "labels": [{"row": x.row, "after": x.after, "name": x.name} for x in data.labels],
        "claims": data.claims,
    }
    tensors = data.weights.tensors() | {EXTRA + name: array for name, array in data.extras.items()}
    if problem.table is not None:
        tensors |= {TABLE_INPUTS: problem.table.inputs, TABLE_OUTPUTS: problem.table.outputs}
    if problem.shorter and problem.formula is None and problem.graph is not None:
        tensors |= _shorter_graphs(problem)
    return content, {name: np.asarray(array, order="C") for name, array in tensors.items()}


def _network(data: ModelData) -> dict[str, Any]:
    """What format 2 adds."""
    weights, lengths = data.weights, data.problem.lengths
    if data.format == 1:
        if weights.causal or len(lengths) > 1:
            raise EpsformerError("format 1 has no mask and no range of lengths")
        return {}
    return {
        "architecture": asdict(weights.architecture),
        "causal": weights.causal,
        "lengths": {"shortest": lengths.start, "step": lengths.step},
    }


def _shorter_graphs(problem: Problem) -> dict[str, NDArray[Any]]:
    graphs = problem.shorter_graphs
    packed = graphs.packed if isinstance(graphs, PackedGraphs) else tuple(map(pack, graphs))
    return {
        GRAPHS: np.frombuffer(b"".join(packed), np.uint8),
        GRAPH_ENDS: np.cumsum([len(graph) for graph in packed], dtype=np.int64),
    }


def _certificate(certificate: Certificate) -> dict[str, Any]:
    return {
        "bound": float(certificate.bound),
        "norm": "sup" if certificate.norm == "sup" else float(certificate.norm),
        "basis": certificate.basis,
        "arithmetic": certificate.arithmetic,
        "bits": certificate.bits,
        "terms": {name: float(share) for name, share in certificate.terms.items()},
        "region": certificate.region,
        "interior_error": _float(certificate.interior_error),
        "excluded_measure": _float(certificate.excluded_measure),
        "margin": _float(certificate.margin),
        "notes": certificate.notes,
    }


def _function(problem: Problem, format: int) -> dict[str, Any]:
    # A file's name may hold bytes that are not text.
    name = problem.name and problem.name.encode(errors="replace").decode()
    if problem.graph is not None:
        graph = to_json(problem.graph)
        names = {"names": names_to_json(problem.graph)} if format > 1 else {}
        return {"kind": "graph", "name": name, "formula": problem.formula, "graph": graph} | names
    if (program := problem.token_program) is not None:
        return {"kind": "tokens", "name": name, **token_ends(program), "program": program.to_json()}
    if problem.table is not None:
        sides = {key: getattr(problem.table, key) for key in TABLE_NAMES}
        return {"kind": "table", "name": name} | sides
    return {"kind": "black box", "name": name, "lipschitz": _float(problem.lipschitz)}


def token_ends(program: TokenProgram) -> dict[str, Any]:
    """The values that the rows of ``embed`` and ``unembed`` stand for, for other readers."""
    return {"vocab": _plain(program.vocab), "labels": _plain(program.labels)}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def _domain(problem: Problem) -> dict[str, Any]:
    return {
        "lo": _unbroadcast(problem.lo),
        "hi": _unbroadcast(problem.hi),
        "where": problem.where,
        "condition": None if problem.condition is None else to_json(problem.condition),
    }


def _unbroadcast(end: NDArray[np.float64]) -> Any:
    """(n, d) as a number, d numbers or n lists of d numbers: the shortest that says it all."""
    end = np.asarray(end, np.float64)
    while end.ndim and (end == end[0]).all():
        end = end[0]
    return end.tolist()


def _float(value: float | None) -> float | None:
    return None if value is None else float(value)
