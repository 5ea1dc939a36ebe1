"""From the arguments of `compile` to a `Problem` and a `Job`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from epsformer.errors import EpsformerError, TraceError, warn
from epsformer.formula.defined import require_defined
from epsformer.problem import options
from epsformer.problem.architecture import NARROW, read_architecture
from epsformer.problem.domain import point_inside, read_lengths
from epsformer.problem.job import Job, read_job
from epsformer.problem.limits import MAX_FEATURES, MAX_FIT_INPUTS, MAX_SEED
from epsformer.problem.positions import choose_positions
from epsformer.problem.problem import GRID_METHODS, Problem
from epsformer.problem.reading import with_function
from epsformer.problem.region import Fields, region_fields, table_fields
from epsformer.problem.results import count_outputs
from epsformer.problem.table import Table
from epsformer.problem.tokens import token_request
from epsformer.problem.values import flag, shown, whole_number
from epsformer.program.tokens import is_rasp

Function = str | Callable[[Any], Any] | Table


def make_problem(f: Function, **arguments: Any) -> Problem:
    """What `make_request` asks for, without how to run it."""
    return make_request(f, **arguments)[0]


def make_request(f: Function, *, vocab: object = None, **arguments: Any) -> tuple[Problem, Job]:
    """Validate the arguments of `epsformer.compile`, the cheap ones first."""
    if is_rasp(f):
        return token_request(f, vocab=vocab, **arguments), Job()
    if vocab is not None:
        raise EpsformerError(
            f"vocab applies only to a program of epsformer.rasp or of Tracr, and f is {shown(f)}"
            + ". If that makes a program, call it first" * callable(f)
        )
    return _real_request(f, **arguments)


def _real_request(
    f: Function,
    *,
    tokens: int | range | None = None,
    features: int | None = None,
    domain: Any = None,
    where: str | None = None,
    eps: float | None = None,
    mesh: int | None = None,
    method: str = "auto",
    norm: str | float | None = None,
    positions: bool | None = None,
    architecture: object = None,
    causal: bool = False,
    lipschitz: float | None = None,
    dtype: Any = "float64",
    batched: bool = False,
    executor: Any = None,
    checkpoint: Any = None,
    max_calls: int | None = None,
    seed: int = 0,
) -> tuple[Problem, Job]:
    if not isinstance(f, str | Table) and not callable(f):
        raise EpsformerError(
            f"f must be a RASP program, a formula, a callable or an epsformer.Table, got {shown(f)}"
        )
    is_table = isinstance(f, Table)
    asked_norm = None if norm is None else options.read_norm(norm)
    asked_positions = None if positions is None else flag("positions", positions)
    wants_grid = mesh is not None or lipschitz is not None or isinstance(asked_norm, float)
    chosen = options.choose_method(method, is_table, wants_grid)
    eps, mesh = options.read_tolerance(eps, mesh, chosen, is_table)
    longest, shorter = (None, range(0)) if tokens is None else read_lengths(tokens)
    fields: Fields = {
        "method": chosen,
        "eps": eps,
        "mesh": mesh,
        "norm": options.choose_norm(asked_norm, chosen, is_table),
        "dtype": options.read_dtype(dtype, chosen),
        "seed": whole_number("seed", seed, 0, MAX_SEED),
        "architecture": NARROW if architecture is None else read_architecture(architecture),
        "causal": flag("causal", causal),
        "shorter": shorter,
        "positions": True,
    }
    options.require_supported(chosen, is_table, fields["architecture"], causal, shorter)
    lipschitz = options.read_lipschitz(lipschitz)
    job = read_job(batched, executor, checkpoint, max_calls)
    if isinstance(f, Table):
        problem = Problem(**fields, **table_fields(f, longest, features, where))
        _warn_unused("a table", domain=domain, lipschitz=lipschitz, **vars(job))
    else:
        fields |= region_fields(longest, shorter, features, domain, where, fields["dtype"])
        problem = Problem(outputs=0, **fields)  # until the function has been read
        if isinstance(f, str):
            problem = _formula(problem, f)
            if method == "auto" and lipschitz is not None:
                warn("a formula needs no lipschitz: it only selects method 'compact'")
                lipschitz = None
            _warn_unused("a formula", lipschitz=lipschitz, **vars(job))
        else:
            problem, job = _callable(replace(problem, lipschitz=lipschitz), f, job)
    problem = replace(problem, positions=choose_positions(problem, asked_positions))
    kept = [name.text for name in problem.graph.names if name.kept] if problem.graph else []
    if kept and chosen != "circuit":
        raise EpsformerError(
            f"method {chosen!r} cannot keep the value named {kept[0]!r} in the stream: drop the "
            "name, or use method 'circuit'"
        )
    if problem.graph is not None and chosen in GRID_METHODS:  # a circuit finds poles itself
        require_defined(problem.graph, problem.lo, problem.hi, problem.condition)
    return problem, job


def _formula(problem: Problem, formula: str) -> Problem:
    if problem.method == "fit":
        raise EpsformerError(
            "method 'fit' estimates the error of a callable. A formula gets a proved bound: "
            "leave method out"
        )
    return _recorded(problem, formula)


def _recorded(problem: Problem, f: object) -> Problem:
    problem = with_function(problem, f)
    assert problem.graph is not None
    outputs = problem.graph.outputs
    if outputs > MAX_FEATURES:
        raise EpsformerError(f"f has {outputs:,} outputs: the limit is {MAX_FEATURES:,}")
    return replace(problem, outputs=outputs)


def _callable(problem: Problem, f: Callable[[Any], Any], job: Job) -> tuple[Problem, Job]:
    """Trace f, or take it as a black box: for a fit, or on a grid with no other choice."""
    problem = replace(problem, name=str(getattr(f, "__name__", type(f).__name__)))
    if problem.method != "fit" and job.max_calls is not None:
        raise EpsformerError("max_calls caps the work of method 'fit': use that, or leave it out")
    if problem.lipschitz is not None and problem.method not in GRID_METHODS:
        raise EpsformerError(
            f"method {problem.method!r} takes no lipschitz: leave it out, or use method 'compact'"
        )
    if problem.lipschitz is None and problem.method != "fit":
        try:
            return _recorded(problem, (lambda x: f(x[None])[0]) if job.batched else f), Job()
        except TraceError as error:
            if problem.method == "circuit":
                raise TraceError(f"{str(error).rstrip('.')}. {_untraced(problem)}") from error
    probe = point_inside(problem.lo, problem.hi, problem.condition)
    outputs = count_outputs(f, probe, job.batched)
    return replace(problem, outputs=outputs), replace(job, function=f)


def _untraced(problem: Problem) -> str:
    """What to do with a callable that cannot be traced: only what takes the rest of the request."""
    advice = ["Method 'circuit' needs a function that can be traced, as NumPy's operations can"]
    if problem.causal or problem.shorter:
        return f"{advice[0]}, and no other method has a mask or a range of lengths"
    if problem.features <= MAX_FIT_INPUTS:
        advice.append(
            f'method="fit" takes a smooth callable of up to {MAX_FIT_INPUTS} inputs, or one '
            "applied to each token, to a small eps; its error is then measured, not proved"
        )
    if problem.architecture == NARROW and problem.dtype == "float64":
        advice.append(
            "Method 'compact' takes any callable, but only to a coarse eps: it gives an L_p bound "
            "that rests on the lipschitz constant that you give, or without one, an estimate"
        )
    return ". ".join(advice)


def _warn_unused(subject: str, **arguments: object) -> None:
    given = [name for name, value in arguments.items() if value is not None and value is not False]
    if given:
        warn(f"{subject} needs no {' or '.join(given)}: ignored")
