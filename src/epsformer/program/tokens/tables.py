"""Turns the user's functions into tables, by calling them on every value."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.program.tokens import limits
from epsformer.program.tokens.details import UNDEFINED, Table
from epsformer.program.tokens.values import Value, identity, is_nan, numbers, plain
from epsformer.rasp.selectors import COMPARISONS, holds
from epsformer.text import clip

_CHUNK = 4_096  # calls between looks at the number of values


class _Calls:
    """Calls ``f`` on many arguments. Where it raises, the result is NaN."""

    def __init__(self, step: str, f: Callable[..., Any]) -> None:
        self.step, self.f = step, f
        self.error: Exception | None = None

    def __call__(self, arguments: Sequence[tuple[Value, ...]]) -> list[Any]:
        results, f = [], self.f
        for argument in arguments:
            try:
                results.append(f(*argument))
            except Exception as error:
                self.error = self.error or error
                results.append(math.nan)
        return results

    def refusal(self) -> EpsformerError:
        cause = f"{type(self.error).__name__}: {self.error}" if self.error else "it gives NaN"
        return EpsformerError(f"step {self.step} is defined on no value ({clip(cause, 200)})")


def tabulate(step: str, f: Callable[..., Any], *operands: Sequence[Value]) -> Table:
    """f on every combination of the operands' values. It gives None where one of them is None."""
    shape = tuple(map(len, operands))
    limits.check_size(step, "combinations of operands", math.prod(shape), limits.MAX_CALLS)
    gaps = any(value is None for values in operands for value in values)
    calls = _Calls(step, (lambda *xs: None if None in xs else f(*xs)) if gaps else f)
    places: dict[Any, int] = {}
    values: list[Value] = []
    entries: list[int] = []
    combinations = itertools.product(*operands)
    while chunk := list(itertools.islice(combinations, _CHUNK)):
        results = calls(chunk)
        kinds = set(map(type, results))
        if not kinds <= {bool, float, str, type(None), int}:
            results = _plain(step, results)
        keys = results if kinds in ({int}, {str}) else list(map(identity, results))
        found = dict(zip(keys, results, strict=True))
        for key, value in found.items():
            if (known := identity(value)) not in places:
                places[known] = UNDEFINED if is_nan(value) else len(values)
                values += _plain(step, [value] * (not is_nan(value)))
            found[key] = places[known]
        entries += map(found.__getitem__, keys)
        limits.check_size(step, "values", len(values), limits.MAX_VALUES)
    if not values or (calls.error and values == [None]):
        raise calls.refusal()
    return tidy(values, np.array(entries, np.int64).reshape(shape))


def _plain(step: str, results: list[Any]) -> list[Value]:
    try:
        return list(map(plain, results))
    except EpsformerError as error:
        raise EpsformerError(f"step {step}: {error}") from None


def tidy(values: Sequence[Value], entries: NDArray[np.int64]) -> Table:
    """The table with only the values that occur: numbers ascending, and then the rest in order."""
    used = np.flatnonzero(np.bincount(entries.ravel() + 1, minlength=len(values) + 1)[1:])
    used = used[np.argsort(numbers(values[place] for place in used.tolist()), kind="stable")]
    places = np.full(len(values) + 1, UNDEFINED)
    places[used] = np.arange(len(used))
    return Table(tuple(values[place] for place in used.tolist()), places[entries])


def relate(
    step: str, predicate: Any, keys: Sequence[Value], queries: Sequence[Value]
) -> NDArray[np.int8]:
    """(query, key): 1 where the predicate holds, 0 where it does not, and else `UNDEFINED`."""
    pairs = len(keys) * len(queries)
    sign = predicate.value if type(predicate).__name__ == "Comparison" else None
    if sign in ("True", "False"):
        return np.full((1, 1), sign == "True", np.int8)
    if sign in COMPARISONS and (ranks := _ranks([*keys, *queries], sign)) is not None:
        limits.check_size(step, "pairs of a key and a query", pairs, limits.MAX_PAIRS)
        key, query = ranks[None, : len(keys)], ranks[len(keys) :, None]
        return (COMPARISONS[sign](key, query) & (key >= 0) & (query >= 0)).view(np.int8)
    limits.check_size(step, "pairs of a key and a query", pairs, limits.MAX_CALLS)
    gaps = None in keys or None in queries
    calls = _Calls(step, (lambda k, q: holds(predicate, k, q)) if gaps else predicate)
    entries = np.empty((len(queries), len(keys)), np.int8)
    for row, value in zip(entries, queries, strict=True):
        try:
            row[:] = [1 if calls.f(key, value) else 0 for key in keys]
        except Exception:
            strict = _Calls(step, lambda k, q: holds(predicate, k, q))
            row[:] = [UNDEFINED if x != x else x for x in strict([(k, value) for k in keys])]
            calls.error = calls.error or strict.error
    if entries.max() == UNDEFINED:
        raise calls.refusal()
    return entries


def _ranks(values: list[Value], sign: str) -> NDArray[np.int32] | None:
    """Numbers that compare as ``values`` do, with -1 for None, unless they have no order."""
    distinct = list(dict.fromkeys(value for value in values if value is not None))
    if sign not in ("==", "!="):
        if not any(all(isinstance(v, kind) for v in distinct) for kind in (str, int | float)):
            return None
        distinct.sort()
    places = {value: place for place, value in enumerate(distinct)}
    return np.array([places.get(value, -1) for value in values], np.int32)
