"""Re-derives a model's certificate, and compares it with the claimed one."""

import math
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

from epsformer.errors import CheckError, EpsformerError, InternalError
from epsformer.formula.graph import Graph
from epsformer.formula.library.folding import correcting
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.formula.serialise import to_json
from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.problem import Problem
from epsformer.text import quote

_FAULTS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
_STRENGTH = {"sampled": 0, "assumed": 1, "proved": 2}


def verify(data: ModelData, function: Graph | None = None, *, sample: bool = True) -> Certificate:
    """The certificate that the weights support, for ``function`` or else the stated function.

    Raises `CheckError` unless it is at least as strong as the claimed one. With ``sample``, a
    circuit or token model is also run against the function, to catch a fault in the checker.
    """
    try:
        return _verify(data, function, sample)
    except _Unreadable:
        if data.format == 1:  # the bound may have room for a constant that was misread
            with correcting(), suppress(CheckError):
                return _verify(data, function, sample)
        raise


class _Unreadable(CheckError):
    """The function's text is refused."""


def _verify(data: ModelData, function: Graph | None, sample: bool) -> Certificate:
    if function is not None and data.problem.method == "circuit":
        # Its program may differ from the stored one, within the bound.
        data = replace(data, claims={k: v for k, v in data.claims.items() if k != "program"})
    checker = import_module(f"epsformer.check.{data.problem.method}")
    try:
        readings = [replace(data, problem=problem) for problem in _readings(data, function)]
        results = list(map(checker.derive, readings))
    except CheckError as error:
        raise _located(data, error) from None
    except EpsformerError as error:
        raise CheckError(f"the stated problem has no certificate: {error}") from None
    except OverflowError as error:
        raise CheckError(f"a weight or a claim is too large to check ({error})") from error
    except _FAULTS as error:  # the claims' forms are checked before they are used
        raise InternalError(f"the checker raised {error!r}") from error
    for derived in results:
        _compare(data, derived)
    if sample and hasattr(checker, "tripwire"):
        checker.tripwire(readings[0], results[0].bound)
    return results[0]


def _readings(data: ModelData, function: Graph | None) -> list[Problem]:
    """The problem as its text says, and as its graphs say if that differs. Both must hold.

    People read the text, and exports and reports use the graphs.
    """
    problem = data.problem
    shape, where = (problem.tokens, problem.features), problem.where
    if function is not None:
        problem = replace(problem, graph=function, formula=None)
    try:
        text = problem.formula
        graph = problem.graph if text is None else parse(text, *shape, data.format)
        condition = None if where is None else parse_condition(where, *shape, data.format)
    except EpsformerError as error:
        raise _Unreadable(f"the stated problem has no certificate: {error}") from None
    if graph is not None:
        expected, actual = (*shape, problem.outputs), (graph.tokens, graph.features, graph.outputs)
        if actual != expected:
            raise CheckError(
                f"the model's tokens, features and outputs are {expected}, the function's {actual}"
            )
    if _same(graph, problem.graph) and _same(condition, problem.condition):
        return [problem]
    return [replace(problem, graph=graph, condition=condition), problem]


def _same(a: Graph | None, b: Graph | None) -> bool:
    return a is b or (a is not None and b is not None and to_json(a) == to_json(b))


def _located(data: ModelData, error: CheckError) -> CheckError:
    if error.block is None:
        return error
    stage = data.stage_at(error.block)
    place = f"stage {stage.name!r}, block {error.block}" if stage else f"block {error.block}"
    return CheckError(f"{place}: {error}", error.block)


def _compare(data: ModelData, derived: Certificate) -> None:
    claimed = data.certificate
    if claimed.norm != derived.norm:
        raise CheckError(f"the claimed bound is {claimed.norm_name}, not {derived.norm_name}")
    if _STRENGTH[claimed.basis] > _STRENGTH[derived.basis]:
        raise CheckError(f"the bound is claimed as {claimed.basis}, but is only {derived.basis}")
    if claimed.arithmetic != derived.arithmetic:
        raise CheckError(f"the bound holds in {derived.arithmetic}, not in {claimed.arithmetic}")
    if claimed.region != derived.region:
        raise CheckError(f"the bound holds on {derived.region}, not on {quote(claimed.region)}")
    for field in ("bound", "interior_error", "excluded_measure", "margin", "bits"):
        promise, shown = getattr(claimed, field), getattr(derived, field)
        if promise is not None and not (shown is not None and shown <= promise):
            figure = "none" if shown is None or math.isnan(shown) else format_bound(shown, 6)
            raise CheckError(
                f"the claimed {field.replace('_', ' ')} is {promise:.6g}, "
                f"but the weights support only {figure}"
            )
    if (eps := data.problem.eps) is not None and derived.bound > eps:
        raise CheckError(
            f"the stated tolerance is {eps:g}, "
            f"but the weights support only {format_bound(derived.bound, 6)}"
        )
