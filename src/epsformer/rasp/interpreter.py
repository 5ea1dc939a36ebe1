"""Runs a program on one sequence, in plain Python. This defines what the language means."""

import operator
from collections.abc import Sequence
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from epsformer.rasp import selectors as s
from epsformer.rasp import sequences as q
from epsformer.rasp.expressions import RASPExpr, Value, in_order, is_numerical, kind_of


def evaluate(expr: RASPExpr, xs: Sequence[Value], causal: bool = False) -> list[Any]:
    """A value for each token, or for a selector a row of bools for each query.

    With ``causal``, no token selects a later one.

    >>> evaluate(s.SelectorWidth(s.Select(q.tokens, q.tokens, s.Comparison.EQ)), "aba", True)
    [1, 1, 2]
    """
    xs = list(xs)
    done: dict[int, list[Any]] = {}
    for node in in_order(expr):
        result = _apply(node, [done[id(child)] for child in node.children], xs)
        if causal and issubclass(kind_of(node), s.Selector):
            result = [[on and i <= j for i, on in enumerate(row)] for j, row in enumerate(result)]
        done[id(node)] = result
    return done[id(expr)]


def normal(value: Value) -> Value:
    """A value as the next step sees it: NumPy's scalars are Python's, and zero has no sign.

    >>> normal((np.True_, -0.0))
    (True, 0.0)
    """
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is tuple:
        return tuple(map(normal, value))
    return value + 0.0 if type(value) is float else value


def _aggregate(values: Sequence[Value], numerical: bool) -> Value:
    """The value that they all are, or their mean. A numerical result is always a float."""
    same = all(value == values[0] for value in values)
    if all(isinstance(value, Real) for value in values) and (numerical or not same):
        return reduce(operator.add, values, 0.0) / len(values)
    if not same and len(values) > 1:
        raise ValueError(f"an Aggregate selected {list(values)}, which have no mean")
    return values[0]


def _apply(node: Any, args: list[list[Any]], xs: list[Value]) -> list[Any]:
    result = _operate(node, args, xs)
    return result if issubclass(kind_of(node), s.Selector) else list(map(normal, result))


def _operate(node: Any, args: list[list[Any]], xs: list[Value]) -> list[Any]:
    n = len(xs)
    match kind := kind_of(node):
        case q.TokensType:
            return list(xs)
        case q.IndicesType:
            return list(range(n))
        case q.LengthType:
            return [n] * n
        case q.Full:
            return [node.fill] * n
        case q.ConstantSOp | s.ConstantSelector:
            if node.check_length and len(node.value) != n:
                raise ValueError(f"a constant has {len(node.value)} entries, the input {n}")
            return list(node.value)
        case q.Map | q.SequenceMap | q.LinearSequenceMap:
            return [None if None in row else node.f(*row) for row in zip(*args, strict=False)]
        case s.Select:
            return [[s.holds(node.predicate, key, query) for key in args[0]] for query in args[1]]
        case s.SelectorNot:
            return [[not on for on in row] for row in args[0]]
        case s.SelectorAnd | s.SelectorOr:
            join = operator.and_ if kind is s.SelectorAnd else operator.or_
            return [list(map(join, a, b)) for a, b in zip(*args, strict=True)]
        case s.SelectorWidth:
            return [sum(row) for row in args[0]]
        case s.Aggregate | s.First | s.Last:
            rows = ([v for v, on in zip(args[1], row, strict=False) if on] for row in args[0])
            chosen = (values or [normal(node.default)] for values in rows)
            if kind is s.Aggregate:
                return [_aggregate(values, is_numerical(node)) for values in chosen]
            return [values[0 if kind is s.First else -1] for values in chosen]
    raise TypeError(f"{type(node).__name__} is not an operation of RASP")
