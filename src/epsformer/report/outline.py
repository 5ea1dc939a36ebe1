"""What the page's script knows of every model, whatever its size."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.formula.serialise import to_json
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData, RowLabel, Stage
from epsformer.model.labels import with_interim
from epsformer.model.weights import Weights
from epsformer.report import grid
from epsformer.report.script import Array, without_repeats
from epsformer.report.target import MAX_ENTRIES, Floats, compared
from epsformer.report.words import is_exact
from epsformer.text import clip

MAX_STEPS = 200
MAX_NAME = 400

_COLUMN_NAMES = 2000
_DIGITS = 5


def outline(data: ModelData, sample: Array) -> dict[str, Any]:
    """Sizes, stages, the promise and its region. What is too large for a page is None.

    For a token model, ``sample`` is the ids of a sequence.
    """
    problem, weights = data.problem, data.weights
    given = "The sample, and the stream that it starts: padded with zeros to the model's width"
    given += ", plus the positional encoding." if weights.pos.any() else "."
    table, program = problem.table, problem.token_program
    if program is not None:
        given = "Each token's embedding plus its position's, after the model's own start token."
        sample = np.array([str(program.vocab[token]) for token in sample[1:]], object)
    return {
        "lengths": list(problem.lengths),
        "features": problem.features,
        "outputs": problem.outputs,
        "outputRows": problem.outputs if program is None else 0,
        "width": weights.width,
        "depth": weights.depth,
        "causal": weights.causal,
        "activeHeads": int(active_heads(weights).sum()),
        "positions": problem.positions,
        "dtype": problem.dtype,
        "bits": data.certificate.bits,
        "digits": _digits(problem.lo, problem.hi),
        "sample": sample.tolist() if sample.size <= MAX_ENTRIES else None,
        "inputNames": _names(table.input_names if table else None),
        "outputNames": _names(table.output_names if table else None),
        "stages": [
            {**vars(stage), "layers": len(layers_in(weights, stage.start, stage.stop))}
            for stage in (Stage("input", 0, 0, given), *merged(data.stages))
        ],
        "promise": _promise(data),
        "region": _region(data),
        "moves": grid.moves(data),
        "tokens": program
        and {name: getattr(program, name) for name in ("spaced", "numerical", "generates")},
    }


def merged(stages: tuple[Stage, ...]) -> list[Stage]:
    """At most `MAX_STEPS` stages: the model's own, or equal runs of them."""
    size = max(1, -(-len(stages) // MAX_STEPS))
    steps = []
    for index in range(0, len(stages), size):
        first, last = stages[index], stages[min(index + size, len(stages)) - 1]
        name, purpose = clip(first.name, MAX_NAME), clip(first.purpose, 400)
        if last is not first:
            name = f"{clip(first.name, MAX_NAME // 2)} … {clip(last.name, MAX_NAME // 2)}"
            purpose = f"Stages {index + 1:,} to {min(index + size, len(stages)):,}, as one step."
        steps.append(Stage(name, first.start, last.stop, purpose))
    return steps


def layers_in(weights: Weights, start: int, stop: int) -> range:
    """The attention layers of the blocks ``start`` to ``stop - 1``."""
    return range(*np.searchsorted(weights.attn_block, [start, stop]))


def by_head(weights: Weights, channels: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(A, h·m) -> (A, h): whether any channel of each head is marked."""
    return np.asarray(channels.reshape(-1, weights.heads, weights.head_size).any(axis=2))


def active_heads(weights: Weights, layers: slice = slice(None)) -> NDArray[np.bool_]:
    """(A, h): the heads that have values."""
    return by_head(weights, np.asarray(weights.w_v[layers].any(axis=2)))


def labelled(data: ModelData) -> ModelData:
    """Format 1 names a row only when it is finished, so the blocks before that get a name here."""
    if data.format > 1:
        return data
    return replace(data, labels=with_interim(data.labels, data.weights, data.problem.features))


def label_table(labels: Iterable[RowLabel], characters: int) -> dict[str, Any]:
    """Labels as [after, row, index of the name], with at most so many characters in all names."""
    names: dict[str, int] = {}
    changes = [
        [label.after, label.row, names.setdefault(label.name, len(names))]
        for label in sorted(labels, key=lambda label: label.after)
    ]
    room = min(MAX_NAME, characters // (len(names) or 1))
    return {"names": [clip(name, room) for name in names], "changes": changes}


def _digits(lo: Floats, hi: Floats) -> int:
    """Enough to tell inputs apart, on a domain that is narrow for its distance from 0."""
    free = hi > lo
    ratio = (np.maximum(abs(lo), abs(hi))[free] / (hi - lo)[free]).max(initial=1.0)
    return min(17, _DIGITS + math.floor(math.log10(ratio)))


def _names(names: tuple[str, ...] | None) -> list[str] | None:
    return [clip(name, 60) for name in names] if names and len(names) <= _COLUMN_NAMES else None


def _limit(value: float | None) -> dict[str, Any] | None:
    return None if value is None else {"value": value, "text": format_bound(value)}


def _promise(data: ModelData) -> dict[str, Any]:
    problem, certificate = data.problem, data.certificate
    source = "known" if any((problem.graph, problem.table, problem.token_program)) else "black box"
    bound = _limit(certificate.bound)
    if (fit := compared(data)) is not data:
        source, proved = "fit", fit.certificate.bound
        bound = {"value": proved, "text": format_bound(proved), "basis": "proved"}
    elif is_exact(data):
        bound = {"value": 0, "text": "exact"}
    return {
        "source": source,
        "estimate": format_bound(certificate.bound),
        "basis": certificate.basis,
        "isWorstCase": certificate.norm == "sup",
        "bound": bound,
        "interior": _limit(certificate.interior_error),
        "margin": certificate.margin,
        "zeroOutside": problem.is_zero_outside,
        "where": problem.where and clip(problem.where, 300),
    }


def _region(data: ModelData) -> dict[str, Any] | None:
    problem, condition = data.problem, data.problem.condition
    nodes = condition.nodes if condition else ()
    constants = sum(3 + len(n.indices) + (0 if n.value is None else n.value.size) for n in nodes)
    if max(problem.lo.size, constants) > MAX_ENTRIES:
        return None
    return {
        "lo": without_repeats(problem.lo).tolist(),
        "hi": without_repeats(problem.hi).tolist(),
        "condition": condition and to_json(condition),
        "mesh": grid.for_script(data),
    }
