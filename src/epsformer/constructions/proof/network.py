"""The stages in order, as a model whose certificate is still to be derived."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.mesh import Cells
from epsformer.check.proof.network import FLOAT64_BITS
from epsformer.constructions.builder import Builder
from epsformer.constructions.gates import clip_above, clip_below
from epsformer.constructions.proof import context
from epsformer.constructions.proof.exterior import add_filter
from epsformer.constructions.proof.grid import Grid
from epsformer.constructions.proof.lookup import add_clamp, add_detector, add_pulses
from epsformer.constructions.proof.parameters import Precision
from epsformer.constructions.proof.quantiser import add_quantiser, positions
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData
from epsformer.model.exact import format_rational, pack
from epsformer.model.labels import with_interim
from epsformer.problem import Problem

Array = NDArray[Any]


def lookup_network(
    grid: Grid, precision: Precision, values: Array, samples: Mapping[str, Array]
) -> ModelData:
    """The network for ``values`` (count, n, k), one row for each cell with distinct columns."""
    problem = grid.problem
    table = Cells.of(problem, grid.size, ties=False)
    cells = table.take(np.arange(table.count))
    if problem.tokens == 1 and not problem.positions:
        cells, values = cells[1:], values[1:]
    lift = context.offset(grid, float(values.max()))
    codes = context.final_codes(grid, cells, lift)

    builder = Builder(problem.tokens, grid.width, exact=True)
    add_quantiser(builder, grid)
    if not problem.positions:
        add_filter(builder, problem.features)
    context.add_context(builder, grid, precision.sharpness, lift)
    if not problem.positions:
        add_detector(builder, grid, codes)
    add_pulses(builder, grid, cells, codes, values)
    add_clamp(builder, values)

    mesh, text = grid.mesh, np.frompyfunc(format_rational, 1, 1)
    constants = {
        "ramp width ρ": grid.ramp,
        "sweep gain C": grid.gain,
        "global gain G": context.spread(grid),
        "offset O": lift,
        "score scale λ": precision.sharpness * grid.size**2,
    }
    claims = {
        "mesh": grid.size,
        "lo": text(mesh.lo).tolist(),
        "hi": text(mesh.hi).tolist(),
        "strips": [text(side) for side in mesh.strips],
        "margin": text(mesh.margin),
        "parameters": {name: str(value) for name, value in constants.items()},
    }
    return _model(problem, builder, positions(grid), precision.bits, claims, samples)


def zero_network(problem: Problem, samples: Mapping[str, Array]) -> ModelData:
    """min(max(z, 0), 0). The residual stream would pass its input on if all weights were 0."""
    builder = Builder(problem.tokens, max(problem.features, problem.outputs), exact=True)
    rows = range(builder.width)
    with builder.stage("zero", "Give 0 for every input."):
        builder.add(*clip_below(rows), *clip_above(rows))
    for row in rows:
        builder.label(row, "0")
    return _model(problem, builder, 0, FLOAT64_BITS, {}, samples)


def _model(
    problem: Problem,
    builder: Builder,
    pos: Any,
    bits: int,
    claims: Mapping[str, Any],
    samples: Mapping[str, Array],
) -> ModelData:
    weights, exact = pack(builder.weights(pos))
    unproved = Certificate(
        bound=math.inf,
        norm=problem.norm,
        basis=problem.basis,
        arithmetic="",
        terms={},
        region="",
        bits=bits,
    )
    return ModelData(
        problem=problem,
        weights=weights,
        certificate=unproved,
        stages=builder.stages,
        labels=with_interim(builder.labels, weights, problem.features),
        claims=claims,
        extras={**samples, **exact},
    )
