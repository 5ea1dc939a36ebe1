"""One head for each step that selects.

Each selector adds a score that is the same for all that it selects, and lower for the rest. The
start token scores 0. Selected tokens score a gap g above it, so it gives the default; in a count
they score 0 too, so its share is 1/(count + 1). `first` and `last` add g for each position.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from epsformer.constructions.blocks import Vector
from epsformer.constructions.circuit.netlist import Channel
from epsformer.constructions.tokens.codes import Array, code, power_above
from epsformer.constructions.tokens.layout import MAX_FEATURES, Layout, Wanted, combine
from epsformer.problem.limits import MAX_HEAD_SIZE
from epsformer.program.tokens.evaluate import default_place
from epsformer.program.tokens.limits import check_size
from epsformer.program.tokens.sets import INDICES
from epsformer.program.tokens.values import classes, number

Emit = Callable[[], None]
"""Adds a step to the netlist, once its operands are there."""

_GAPS = {"float64": 40, "float32": 20}  # e^-gap is below the type's rounding
_PURPOSES = {
    "aggregate": "Copy the value of the selected tokens.",
    "first": "Copy the value of the first selected token.",
    "last": "Copy the value of the last selected token.",
    "average": "Take the mean over the selected tokens.",
    "count": "Weigh the start token against the selected ones, which gives 1/(count + 1).",
}


@dataclass(frozen=True)
class _Factors:
    """query·key is ``match`` where the key is selected, and otherwise at least ``margin`` less."""

    queries: Wanted
    keys: Wanted
    match: float
    margin: float


def _factor(layout: Layout, step: int, selector: int) -> _Factors:
    """Equality of codes if each query takes one class of keys, or else a channel a class."""
    sets, name = layout.sets, repr(layout.sets.name(step))
    (key, query), chosen = sets.args[selector], sets.steps[selector].detail.entries == 1
    rows, row_examples = classes(np.packbits(chosen, axis=1))
    columns, column_examples = classes(np.packbits(chosen[row_examples], axis=0).T)
    relation = np.take(chosen[row_examples], column_examples, axis=1)
    equality = np.count_nonzero(relation, axis=1).max() == 1
    if not equality or layout.style.radix is None:
        check_size(name, "channels in its head", min(relation.shape), MAX_HEAD_SIZE - 2)
        check_size(
            name, "numbers in its scores", min(relation.shape) * max(chosen.shape), MAX_FEATURES
        )
    if equality:
        taken = np.count_nonzero(relation, axis=0) > 0
        points = code(int(taken.sum()), layout.style)
        k = np.zeros((len(taken), points.rows.shape[1]))
        k[taken] = points.rows
        q = k[relation.argmax(axis=1)] * relation.any(axis=1, keepdims=True)
        match, margin = points.match, points.margin
    else:
        by_key, by_query = (np.count_nonzero(~relation, axis=k) > 0 for k in (0, 1))
        if by_key.sum() <= by_query.sum():
            q, k = relation[:, by_key] - 1.0, np.eye(len(by_key))[:, by_key]
        else:
            q, k = np.eye(len(by_query))[:, by_query], relation[by_query].T - 1.0
        match, margin = 0.0, 1.0
    return _Factors(layout.want(query, q[rows]), layout.want(key, k[columns]), match, margin)


def _scores(layout: Layout, step: int) -> Callable[[], list[list[Channel]]]:
    """The channels, in the groups that the checker expects."""
    sets, op = layout.sets, layout.sets.op(step)
    gap = float(_GAPS[layout.dtype] + math.ceil(math.log(sets.tokens + 1)))
    factors = [_factor(layout, step, selector) for selector in sets.selectors(step)]
    level, drop, order = (0.0, gap, None) if op == "count" else (gap, 2 * gap, None)
    if op in ("first", "last"):
        order = layout.want(INDICES, np.arange(sets.tokens))
        drop += gap * sets.tokens
        level += gap * (sets.tokens - 1) * (op == "first")

    def channels() -> list[list[Channel]]:
        groups, rest = [], level
        for f in factors:
            scale = power_above(drop / f.margin)
            pairs = zip(f.queries(), f.keys(), strict=True)
            groups.append([Channel(combine([(scale, q)]), 0.0, k) for q, k in pairs])
            rest -= scale * f.match
        if order is not None:
            slope = combine([(gap if op == "last" else -gap, layout.real)])
            groups.append([Channel(slope, 0.0, order()[0])])
        query = combine([(rest, layout.real), (0 if sets.causal else -gap, layout.start)])
        return [*groups, [Channel(query, 0.0, layout.real)] if query else []]

    return channels


def head(layout: Layout, step: int) -> Emit:
    sets, op = layout.sets, layout.sets.op(step)
    values, settle = {"count": _count, "average": _average}.get(op, _copy)(layout, step)
    if values is None:
        return lambda: settle([])
    scores = _scores(layout, step)

    def emit() -> None:
        groups, reads = scores(), values()
        rows = layout.rows(step, len(reads))
        layout.netlist.task = sets.name(step), _PURPOSES[op]
        writes = ((read, {row: 1.0}) for read, row in zip(reads, rows, strict=True))
        look = layout.netlist.look((c for group in groups for c in group), writes, rows)
        sizes = [len(group) for group in groups[:-1]]
        claim = {"step": step, "at": look, "values": len(reads), "scores": sizes}
        layout.claims["heads"].append(claim)
        settle(list(rows))

    return emit


_Values = tuple[Wanted | None, Callable[[list[int]], None]]
"""What a head's channels read, and what to do with the rows that they write."""


def _copy(layout: Layout, step: int) -> _Values:
    """The channels hold each feature less the default's, which the start token's 0 then gives."""
    sets, basis = layout.sets, layout.basis(step)
    operand = sets.args[step][0]
    rest: Array = 0 * basis[0] if sets.never_empty(step) else basis[default_place(sets, step)]
    values = layout.want(operand, basis[: len(sets.values(operand))] - rest) if rest.size else None
    return values, lambda rows: layout.hold(step, rows, rest.tolist())


def _average(layout: Layout, step: int) -> _Values:
    sets, operand = layout.sets, layout.want_number(layout.sets.args[step][0])
    (lo, hi), rest = sets.span(step), number(sets.steps[step].detail.value)
    if sets.never_empty(step) or math.isnan(rest):
        rest = min(max(lo, 0.0), hi)
    scale = power_above(max(hi - rest, rest - lo))

    def values() -> list[Vector]:
        return [combine([(1 / scale, operand()[0]), (-rest / scale, layout.real)])]

    def settle(rows: list[int]) -> None:
        layout.forms[step] = [combine([(scale, {rows[0]: 1}), (rest, layout.real)])]

    return values, settle


def _count(layout: Layout, step: int) -> _Values:
    def settle(rows: list[int]) -> None:
        layout.forms[step] = [combine([(-1, {rows[0]: 1}), (1, layout.start)])]

    return lambda: [layout.start], settle
