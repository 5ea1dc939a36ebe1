"""A JSON document and named tensors as a model, if they are well formed and fit together."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData, RowLabel, Stage
from epsformer.model.exact import MAX_BITS, exact_weights
from epsformer.model.file.document import Record
from epsformer.model.file.problem import read_problem
from epsformer.model.file.tensors import Tensors, expect
from epsformer.model.weights import Weights
from epsformer.problem import options


def decode(content: Record, tensors: Mapping[str, NDArray[Any]]) -> ModelData:
    """The inverse of `encode`. Unknown keys are ignored, and unknown tensors refused."""
    unread = Tensors(tensors)
    certificate = _certificate(content.record("certificate"))
    problem = read_problem(content, certificate, unread)
    weights = unread.take_weights(problem)
    data = ModelData(
        problem=problem,
        weights=weights,
        certificate=certificate,
        stages=_stages(content, weights.depth),
        labels=tuple(_label(label, weights) for label in content.records("labels")),
        claims=content.record("claims").content,
        extras=unread.extras(),
        format=content.whole("format", 1),
    )
    exact_weights(data)  # refuses float tensors that are not their nearest roundings
    return data


def _certificate(record: Record) -> Certificate:
    figures = ("interior_error", "excluded_measure", "margin")
    interior, excluded, margin = (record.size(key) if record.has(key) else None for key in figures)
    return Certificate(
        bound=record.size("bound"),
        norm=options.read_norm(record["norm"]),
        basis=record.choice("basis", ("proved", "assumed", "sampled")),
        arithmetic=record.choice("arithmetic", (*options.DTYPES, "multiprecision")),
        bits=record.whole("bits", 1, MAX_BITS),
        terms=record.sizes("terms"),
        region=record.text("region"),
        interior_error=interior,
        excluded_measure=excluded,
        margin=margin,
        notes=record.texts("notes"),
    )


def _stages(content: Record, depth: int) -> tuple[Stage, ...]:
    stages: list[Stage] = []
    reached = 0
    for record in content.records("stages"):
        start = record.whole("start")
        expect(f"the start of stage {len(stages)}", reached, start)
        reached = record.whole("stop", start)
        stages.append(Stage(record.text("name"), start, reached, record.text("purpose")))
    expect("the number of blocks in the stages", depth, reached)
    return tuple(stages)


def _label(record: Record, weights: Weights) -> RowLabel:
    row, after = record.whole("row", 0, weights.width - 1), record.whole("after", 0, weights.depth)
    return RowLabel(row, after, record.text("name"))
