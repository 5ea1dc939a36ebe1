"""Reads a token program from a file. Nothing in it is trusted."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.program.tokens import limits
from epsformer.program.tokens.details import (
    COPIES,
    REALS,
    UNDEFINED,
    Default,
    Linear,
    Relation,
    Table,
)
from epsformer.program.tokens.program import TokenProgram, checked_length, checked_vocabulary
from epsformer.program.tokens.sets import INDICES, Sets
from epsformer.program.tokens.values import from_json, identity


def read(stored: Any) -> TokenProgram:
    try:
        return _read(stored)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise EpsformerError(
            f"its token program is malformed ({type(error).__name__}: {error})"
        ) from None


def _require(condition: object, what: str) -> None:
    if not condition:
        raise EpsformerError(f"its token program is malformed: {what}")


def _read(stored: Any) -> TokenProgram:
    tokens, indices, *rest = stored["steps"]
    _require(
        (tokens["op"], indices["op"]) == ("tokens", "indices"), "it must start with its inputs"
    )
    causal, numerical = stored["causal"], stored["numerical"]
    _require(type(causal) is type(numerical) is bool, "causal and numerical must be true or false")
    vocab = checked_vocabulary(map(from_json, tokens["detail"]))
    sets = Sets(vocab, checked_length(stored["tokens"]), causal)
    names = dict(stored["names"])
    _require(all(type(name) is str for name in names.values()), "a name must be a string")
    _require(len({*names.values(), "logits"}) == len(names) + 1, "two steps share a name")
    for index, step in enumerate(rest, INDICES + 1):
        args = [_operand(form, index) for form in step["args"]]
        detail = _detail(sets, step["op"], args, step.get("detail"))
        sets.add(step["op"], args, detail, names.get(index))
    (output,) = (_operand(form, len(sets.steps)) for form in stored["outputs"])
    _require(sets.op(output) != "selector", "the output is a selector")
    _require(numerical or sets.op(output) not in REALS, "a categorical output is a mean")
    _require(not numerical or sets.is_numeric(output), "a numerical output is no number")
    return TokenProgram(sets, output, numerical)


def _operand(form: Any, before: int) -> int:
    constant, (index, factor) = form
    plain = (constant, factor) == ("0", "1") and type(index) is int
    _require(plain and 0 <= index < before, "an operand must be an earlier step")
    return int(index)


def _detail(sets: Sets, op: str, args: list[int], detail: Any) -> Any:
    selectors = [sets.op(arg) == "selector" for arg in args]
    if op == "count":
        _require(all(selectors), "a count takes selectors")
        return None
    if op in (*COPIES, "average"):
        _require(not selectors[0] and all(selectors[1:]), f"{op} takes a value and selectors")
        return Default(op, from_json(detail["default"]))
    _require(len(args) in (1, 2) and not any(selectors), "a step takes one or two values")
    if op == "linear":
        *factors, constant = numbers = (*detail["factors"], detail["constant"])
        _require(all(type(x) is float and math.isfinite(x) for x in numbers), "bad factors")
        _require(len(factors) == len(args) and all(map(sets.is_numeric, args)), "bad operands")
        return Linear(tuple(factors), constant)
    shape = [len(sets.values(arg)) for arg in args]
    if op == "table":
        values = tuple(map(from_json, detail["values"]))
        distinct = len(set(map(identity, values)))
        _require(0 < distinct == len(values) <= limits.MAX_VALUES, "a table's values repeat")
        _require(math.prod(shape) <= limits.MAX_CALLS, "a table is too large")
        return Table(values, _whole(detail["entries"], UNDEFINED, len(values) - 1).reshape(shape))
    _require(op == "selector" and len(args) == 2, "a step is unknown")
    runs = _whole(detail["runs"], 1, limits.MAX_PAIRS)
    _require(runs.sum() == math.prod(shape) <= limits.MAX_PAIRS, "a selector has the wrong size")
    entries = _whole(detail["entries"], UNDEFINED, 1).astype(np.int8)
    return Relation(np.repeat(entries, runs).reshape(shape[::-1]))


def _whole(entries: Any, least: int, most: int) -> NDArray[np.int64]:
    _require(set(map(type, entries)) == {int}, "a table's entries must be whole numbers")
    _require(least <= min(entries) and max(entries) <= most, "a table's entry is out of range")
    return np.array(entries, np.int64)
