"""Reading a formula or a callable as graphs, at every length that a problem has."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.formula.parsing.parse import parse
from epsformer.formula.tracing.trace import spot_check, trace
from epsformer.problem.problem import Problem
from epsformer.problem.shorter import PackedGraphs, ParsedGraphs, at_length, pack, require_shape
from epsformer.problem.values import shown
from epsformer.program.tokens import elaborate, is_rasp


def with_function(problem: Problem, f: object, format: int = 2) -> Problem:
    """``problem``, with a formula or a callable that can be traced in place of its function.

    The library's names mean what they did in ``format``.
    """
    if (stored := problem.token_program) is not None:
        if not is_rasp(f):
            raise EpsformerError(f"a token model is checked against a RASP program, not {shown(f)}")
        program = elaborate(f, stored.vocab, stored.tokens, stored.causal)
        return replace(problem, token_program=program)
    if is_rasp(f):
        raise EpsformerError("only a token model can be checked against a RASP program")
    if isinstance(f, str):
        return _with_formula(problem, f, format)
    if callable(f):
        return _with_callable(problem, f, format)
    raise EpsformerError(f"function must be a formula or a callable, got {shown(f)}")


def _with_formula(problem: Problem, formula: str, format: int) -> Problem:
    graph = parse(formula, problem.tokens, problem.features, format=format)
    shorter = ParsedGraphs(problem.shorter, graph, formula) if problem.shorter else ()
    for _ in shorter:  # so that a length at which it has no meaning is refused now
        pass
    return replace(problem, formula=formula, graph=graph, shorter_graphs=shorter)


def _with_callable(problem: Problem, f: Callable[[Any], Any], format: int) -> Problem:
    def recorded(length: int) -> Graph:
        graph = trace(f, length, problem.features, format=format)
        spot_check(f, graph, problem.lo[:length], problem.hi[:length], problem.condition)
        return graph

    def packed(length: int) -> bytes:
        with at_length(length):
            graph = recorded(length)
            require_shape(graph, length, problem.features, longest.outputs)
            return pack(graph)

    longest, lengths = recorded(problem.tokens), problem.shorter
    shorter = PackedGraphs(lengths, longest, map(packed, lengths)) if lengths else ()
    return replace(problem, formula=None, graph=longest, shorter_graphs=shorter)
