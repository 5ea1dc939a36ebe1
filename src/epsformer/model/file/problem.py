"""The problem that a model file states, if its parts are well formed and fit together."""

from collections.abc import Sequence
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.formula.serialise import from_json, with_names
from epsformer.model.certificate import Certificate
from epsformer.model.file.document import Record
from epsformer.model.file.encode import TABLE_INPUTS, TABLE_NAMES, TABLE_OUTPUTS, token_ends
from epsformer.model.file.tensors import Tensors, expect
from epsformer.problem import Architecture, Problem, Table, options
from epsformer.problem.architecture import NARROW
from epsformer.problem.domain import box, require_representable, sample_shape
from epsformer.problem.limits import MAX_FEATURES, MAX_MESH, MAX_SEED
from epsformer.problem.shorter import PackedGraphs, ParsedGraphs
from epsformer.problem.tokens import token_problem
from epsformer.program.tokens import TokenProgram


def read_problem(content: Record, certificate: Certificate, unread: Tensors) -> Problem:
    """The problem, which takes the tensors that belong to its function."""
    if content["method"] == "tokens" and content.whole("format", 1) > 1:
        problem = _token_problem(content)
    else:
        problem = _real_problem(content, certificate, unread)
    expect("certificate.norm", problem.norm, certificate.norm)
    expect("certificate.basis", problem.basis, certificate.basis)
    arithmetic = "multiprecision" if certificate.needs_multiprecision else problem.dtype
    expect("certificate.arithmetic", arithmetic, certificate.arithmetic)
    if problem.token_program is None:
        _require_coherent(problem)
    return problem


def _token_problem(content: Record) -> Problem:
    function = content.record("function")
    expect("function.kind", "tokens", function.text("kind"))
    network = _network(content, sample_shape(content["tokens"], 1)[0])
    program = TokenProgram.from_json(function["program"])
    for key, values in token_ends(program).items():
        expect(f"function.{key}", values, function[key])
    problem = token_problem(
        program,
        architecture=network.pop("architecture"),
        eps=content.size("eps"),
        dtype=content.choice("dtype", options.DTYPES),
        seed=content.whole("seed", 0, MAX_SEED),
    )
    stated = network | {key: content.whole(key) for key in ("tokens", "features", "outputs")}
    for key, value in stated.items():
        expect(key, getattr(problem, key), value)
    return problem


def _real_problem(content: Record, certificate: Certificate, unread: Tensors) -> Problem:
    n, d = sample_shape(content["tokens"], content["features"])
    k = content.whole("outputs", 1, MAX_FEATURES)
    domain = content.record("domain")
    lo, hi = box((domain.matrix("lo"), domain.matrix("hi")), n, d)
    if domain.has("where") != domain.has("condition"):
        raise EpsformerError("domain.where and domain.condition must come together")
    network = _network(content, n)
    return Problem(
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
        **network,
        **_function(content.record("function"), (n, d, k), network["shorter"], unread),
    )


def _network(content: Record, tokens: int) -> dict[str, Any]:
    if content.whole("format", 1) == 1:
        return {"architecture": NARROW, "causal": False, "shorter": range(0)}
    sizes, lengths = content.record("architecture"), content.record("lengths")
    shortest, step = lengths.whole("shortest", 1, tokens), lengths.whole("step", 1, tokens)
    if (tokens - shortest) % step:
        raise EpsformerError(f"it is inconsistent: its lengths do not end at {tokens} tokens")
    return {
        "architecture": Architecture(*(sizes.whole(k, 1) for k in ("heads", "head_size", "units"))),
        "causal": content.flag("causal"),
        "shorter": range(shortest, tokens, step) or range(0),
    }


def _function(
    record: Record, shape: tuple[int, int, int], shorter: range, unread: Tensors
) -> dict[str, Any]:
    n, d, k = shape
    kind = record.choice("kind", ("graph", "table", "black box"))
    name = record.text("name") if record.has("name") else None
    if kind == "graph":
        graph = _graph(record, "graph", (n, d))
        expect("the shape of the function's result", (n, k), graph.nodes[-1].shape)
        if record.has("names"):
            graph = with_names(graph, record["names"])
        formula = record.text("formula") if record.has("formula") else None
        graphs: Sequence[Graph] = ()
        if shorter and formula is not None:
            graphs = ParsedGraphs(shorter, graph, formula)
        elif shorter:
            graphs = PackedGraphs(shorter, graph, unread.take_graphs(len(shorter)))
        return {"name": name, "graph": graph, "formula": formula, "shorter_graphs": graphs}
    if kind == "table":
        rows = unread.length(TABLE_INPUTS, 0)
        inputs = unread.take(TABLE_INPUTS, (rows, n, d), "float64")
        outputs = unread.take(TABLE_OUTPUTS, (rows, n, k), "float64")
        names = (record.texts(key) if record.has(key) else None for key in TABLE_NAMES)
        return {"name": name, "table": Table(inputs, outputs, name, *names)}
    lipschitz = record.size("lipschitz") if record.has("lipschitz") else None
    return {"name": name, "lipschitz": lipschitz}


def _graph(record: Record, key: str, shape: tuple[int, int]) -> Graph:
    graph = from_json(record[key])
    expect(f"the shape of x in the {key}", shape, graph.nodes[0].shape)
    return graph


def _require_coherent(problem: Problem) -> None:
    """Refuse what no method gives, such as a circuit of a black box."""
    is_table = problem.table is not None
    options.choose_method(problem.method, is_table, wants_grid=False)
    options.choose_norm(problem.norm, problem.method, is_table)
    options.read_dtype(problem.dtype, problem.method)
    options.require_supported(
        problem.method, is_table, problem.architecture, problem.causal, problem.shorter
    )
    if problem.shorter and problem.condition is not None:
        raise EpsformerError("it is inconsistent: a range of lengths has no condition")
    if problem.method == "fit" and problem.basis != "sampled":
        raise EpsformerError("it is inconsistent: a fit's function must be a black box")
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
