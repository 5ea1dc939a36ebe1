"""From the arguments of `compile` to a `Problem`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from epsformer.errors import EpsformerError, TraceError, warn
from epsformer.formula.defined import require_defined
from epsformer.formula.enclose import enclose
from epsformer.formula.graph import Graph
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.formula.tracing.trace import spot_check, trace
from epsformer.numeric.interval import Interval
from epsformer.problem import options
from epsformer.problem.domain import box, point_inside, require_representable, sample_shape
from epsformer.problem.limits import MAX_FEATURES, MAX_SEED
from epsformer.problem.positions import choose_positions
from epsformer.problem.problem import Problem
from epsformer.problem.results import count_outputs
from epsformer.problem.table import Table
from epsformer.problem.values import flag, frozen_copy, shown, whole_number

Function = str | Callable[[Any], Any] | Table
Fields = dict[str, Any]  # of a Problem


def make_problem(
    f: Function,
    *,
    tokens: int | None = None,
    features: int | None = None,
    domain: Any = None,
    where: str | None = None,
    eps: float | None = None,
    mesh: int | None = None,
    method: str = "auto",
    norm: str | float | None = None,
    positions: bool | None = None,
    lipschitz: float | None = None,
    dtype: Any = "float64",
    batched: bool = False,
    executor: Any = None,
    checkpoint: Any = None,
    seed: int = 0,
) -> Problem:
    """Validate the arguments of `epsformer.compile`, the cheap ones first."""
    if not isinstance(f, str | Table) and not callable(f):
        raise EpsformerError(
            f"f must be a formula, a callable or an epsformer.Table, got {shown(f)}"
        )
    is_table = isinstance(f, Table)
    asked_norm = None if norm is None else options.read_norm(norm)
    asked_positions = None if positions is None else flag("positions", positions)
    wants_grid = mesh is not None or lipschitz is not None or isinstance(asked_norm, float)
    chosen = options.choose_method(method, is_table, wants_grid)
    eps, mesh = options.read_tolerance(eps, mesh, chosen, is_table)
    fields: Fields = {
        "method": chosen,
        "eps": eps,
        "mesh": mesh,
        "norm": options.choose_norm(asked_norm, chosen, is_table),
        "dtype": options.read_dtype(dtype, chosen),
        "seed": whole_number("seed", seed, 0, MAX_SEED),
    }
    calling: Fields = {
        "lipschitz": options.read_lipschitz(lipschitz),
        "batched": flag("batched", batched),
        "executor": options.read_executor(executor),
        "checkpoint": options.read_checkpoint(checkpoint),
    }
    if isinstance(f, Table):
        fields |= _table(f, tokens, features, where)
        _warn_unused("a table", domain=domain, **calling)
    else:
        fields |= _region(tokens, features, domain, where, fields["dtype"])
        if isinstance(f, str):
            fields |= _recorded(parse(f, fields["tokens"], fields["features"])) | {"formula": f}
            if method == "auto" and lipschitz is not None:
                warn("a formula needs no lipschitz: it only selects method 'compact'")
                calling["lipschitz"] = None
            _warn_unused("a formula", **calling)
        else:
            fields |= _callable(f, fields, calling)
    problem = Problem(positions=True, **fields)
    problem = replace(problem, positions=choose_positions(problem, asked_positions))
    if problem.graph is not None and problem.method != "circuit":  # a circuit finds poles itself
        require_defined(problem.graph, problem.lo, problem.hi, problem.condition)
    return problem


def with_function(problem: Problem, f: object) -> Problem:
    """``problem``, with a formula or a callable that can be traced in place of its function."""
    if isinstance(f, str):
        return replace(problem, formula=f, graph=parse(f, problem.tokens, problem.features))
    if callable(f):
        return replace(problem, formula=None, graph=trace(f, problem.tokens, problem.features))
    raise EpsformerError(f"function must be a formula or a callable, got {shown(f)}")


def _table(table: Table, tokens: object, features: object, where: object) -> Fields:
    _, n, d = table.inputs.shape
    asked = sample_shape(n if tokens is None else tokens, d if features is None else features)
    if asked != (n, d):
        raise EpsformerError(
            f"the table's rows have (tokens, features) = {(n, d)}, not {asked}: leave both out"
        )
    if where is not None:
        raise EpsformerError("`where` does not apply to a table: drop the rows that you don't want")
    return {
        "table": table,
        "name": table.name,
        "tokens": n,
        "features": d,
        "outputs": table.outputs.shape[2],
        "lo": frozen_copy(table.inputs.min(axis=0)),
        "hi": frozen_copy(table.inputs.max(axis=0)),
    }


def _region(tokens: object, features: object, domain: object, where: object, dtype: str) -> Fields:
    if tokens is None:
        raise EpsformerError("give tokens, the number of tokens in a sample")
    n, d = sample_shape(tokens, 1 if features is None else features)
    if domain is None:
        raise EpsformerError("give the domain (lo, hi) on which to approximate the function")
    lo, hi = box(domain, n, d)
    if d == 2 and isinstance(domain, list) and all(isinstance(end, tuple) for end in domain):
        warn(
            f"the domain is (lo, hi), not a range for each feature, so {shown(domain)} means "
            f"{lo[0, 0]} <= x[:, 0] <= {hi[0, 0]}; write it as a tuple to confirm that"
        )
    require_representable(lo, hi, dtype)
    if where is not None and not isinstance(where, str):
        raise EpsformerError(
            f"where must be a condition as text, such as 'sum(x*x) <= 1', got {shown(where)}"
        )
    condition = None if where is None else parse_condition(where, n, d)
    if condition is not None and (enclose(condition, Interval(lo[None], hi[None])).hi == 0).any():
        warn(f"no point of the domain has {shown(where)}, so the certificate covers nothing")
    return {"tokens": n, "features": d, "lo": lo, "hi": hi, "where": where, "condition": condition}


def _recorded(graph: Graph) -> Fields:
    if graph.outputs > MAX_FEATURES:
        raise EpsformerError(f"f has {graph.outputs:,} outputs: the limit is {MAX_FEATURES:,}")
    return {"graph": graph, "outputs": graph.outputs}


def _callable(f: Callable[[Any], Any], fields: Fields, calling: Fields) -> Fields:
    """Trace f. It is a black box if a Lipschitz constant is given or, on a grid, tracing fails."""
    name = str(getattr(f, "__name__", type(f).__name__))
    if calling["lipschitz"] is None:
        one_sample = (lambda x: f(x[None])[0]) if calling["batched"] else f
        try:
            graph = trace(one_sample, fields["tokens"], fields["features"])
            spot_check(one_sample, graph, fields["lo"], fields["hi"], fields["condition"])
        except TraceError as error:
            if fields["method"] == "circuit":
                raise TraceError(
                    f"{str(error).rstrip('.')}. Method 'circuit' needs a function that can be "
                    "traced. Method 'compact' takes any callable, with a weaker guarantee: an "
                    "L_p bound that rests on the lipschitz constant that you give, or without "
                    "one, an estimate"
                ) from error
        else:
            return _recorded(graph) | {"name": name}
    elif fields["method"] == "circuit":
        raise EpsformerError(
            "method 'circuit' takes no lipschitz, as it proves its bound from the traced "
            "function: leave lipschitz out, or use method 'compact'"
        )
    probe = point_inside(fields["lo"], fields["hi"], fields["condition"])
    outputs = count_outputs(f, probe, calling["batched"])
    return {"function": f, "name": name, "outputs": outputs} | calling


def _warn_unused(subject: str, **arguments: object) -> None:
    given = [name for name, value in arguments.items() if value is not None and value is not False]
    if given:
        warn(f"{subject} needs no {' or '.join(given)}: ignored")
