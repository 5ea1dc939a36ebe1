"""The rules in order, from the weights to the certificate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from epsformer.check.claims import TEXT, WHOLE, fixed, record
from epsformer.check.mesh import Cells, Mesh, table_error
from epsformer.check.mesh.mesh import rounded_length
from epsformer.check.proof.clamp import check_clamp
from epsformer.check.proof.context import check_context
from epsformer.check.proof.exterior import check_filter
from epsformer.check.proof.lookup import check_detector, check_pulses
from epsformer.check.proof.network import FLOAT64_BITS, Array, Exact, Network, require
from epsformer.check.proof.overflow import check_float64
from epsformer.check.proof.quantiser import Quantiser
from epsformer.check.proof.rows import EVERYTHING, image, row_maps
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData
from epsformer.model.exact import MAX_BITS, parse_rational, rational_weights
from epsformer.numeric.rational import Q, rational
from epsformer.problem import Problem
from epsformer.progress import Progress, silent

MAX_COLUMNS = 4_000_000  # tokens times cells to follow, those with duplicate columns included

_TAGGED = ("normalise", "quantise", "sweep", "global shift", "look up", "clamp")
_EQUIVARIANT = (
    *("guard", "normalise", "sentinel", "quantise", "filter"),
    *("sweep", "global shift", "detect", "look up", "clamp"),
)
_NOTE = (
    "The arithmetic is assumed to round to nearest, to subtract the top score in softmax, to give "
    "exp of a negative number within 8·2^-bits and, above 53 bits, not to run out of exponents."
)


@dataclass(frozen=True, eq=False)
class Behaviour:
    """On the cores the output is within the ``tolerance`` of ``values``; always, in ``clamp``."""

    mesh: Mesh
    values: Array
    ties: bool
    clamp: tuple[float, float]
    tolerance: Mapping[str, float]


def derive(data: ModelData, progress: Progress = silent) -> Certificate:
    """The certificate that the weights support at the claimed precision."""
    bits = data.certificate.bits
    require(FLOAT64_BITS <= bits <= MAX_BITS, f"expected 53 to {MAX_BITS} bits, got {bits}", None)
    require(data.weights.pos.dtype == np.float64, "expected float64 tensors", None)
    net = Network(rational_weights(data), _stages(data), bits)
    if not data.problem.positions:
        require(not net.weights.pos.any(), "expected no positional encoding", 0)
    if "zero" in net.stages:
        found = _zero(net, data.problem)
    else:
        found = _lookup(net, data.problem, _mesh(data.claims, data.problem))
    error = table_error(
        data.problem,
        found.mesh,
        found.values,
        clamp=found.clamp,
        ties=found.ties,
        tolerance=found.tolerance,
        samples=data.extras,
        progress=progress,
    )
    arithmetic = "float64" if bits == FLOAT64_BITS else "multiprecision"
    return error.certificate(arithmetic, bits, (_NOTE,))


def _stages(data: ModelData) -> dict[str, range]:
    names = tuple(stage.name for stage in data.stages)
    expected = _TAGGED if data.problem.positions else _EQUIVARIANT
    require(names in (expected, ("zero",)), f"expected the stages {', '.join(expected)}", None)
    stops = [0, *(stage.stop for stage in data.stages)]
    tiled = all(stop == s.start < s.stop for stop, s in zip(stops, data.stages, strict=False))
    require(tiled and stops[-1] == data.weights.depth, "expected stages that tile the depth", None)
    return {stage.name: range(stage.start, stage.stop) for stage in data.stages}


def _mesh(claims: Mapping[str, Any], problem: Problem) -> Mesh:
    corner = fixed(*[fixed(*[TEXT] * problem.features)] * problem.tokens)
    form = {"mesh": WHOLE, "lo": corner, "hi": corner, "strips": fixed(TEXT, TEXT), "margin": TEXT}
    claims, parse = record(form)(claims), np.frompyfunc(parse_rational, 1, 1)
    lo, hi, strips = (parse(np.array(claims[key], object)) for key in ("lo", "hi", "strips"))
    return Mesh(lo, hi, claims["mesh"], tuple(strips), parse_rational(claims["margin"]))


def _zero(net: Network, problem: Problem) -> Behaviour:
    blocks = net.stages["zero"]
    require(not (net.weights.pos.any() or net.weights.b_2.any()), "expected no bias", blocks[0])
    for maps in row_maps(net, blocks):
        require(image(net, maps, EVERYTHING) == (0, 0), "the output may not be 0", blocks[-1])
        require(len(maps) == 2, "expected two clips at 0", blocks[-1])
    values = np.zeros((1, problem.tokens, problem.outputs))
    return Behaviour(Mesh(problem.lo, problem.hi, 1), values, True, (0.0, 0.0), {})


def _lookup(net: Network, problem: Problem, mesh: Mesh) -> Behaviour:
    quantiser, tagged = Quantiser(net, mesh), problem.positions
    error = quantiser.error(problem.tokens if tagged else 1)
    if not tagged:
        error = check_filter(net, quantiser.exterior(), error)

    table, sweeps = Cells.of(problem, mesh.size), net.stages["sweep"]
    require(table.codes <= len(sweeps), f"expected at least {table.codes} sweeps", sweeps[0])
    require(table.count * problem.tokens <= MAX_COLUMNS, "there are too many cells to check", None)
    cells = table.take(np.arange(table.count))
    context = check_context(net, mesh, cells, tagged, error)
    listed: Array = np.ones(len(cells), bool)
    kept = listed
    if not tagged:
        listed = np.asarray((np.diff(cells) > 0).all(axis=1))
        kept = listed & cells.any(axis=1)  # the first cell is also where the filter sends outsiders
        check_detector(net, context, kept)
    found, error = check_pulses(net, context, kept)

    found = found[..., : problem.outputs]
    span = (min(found.min(), 0), max(found.max(), 0))
    (lo, hi), error = check_clamp(net, problem.outputs, span, error)
    if net.bits == FLOAT64_BITS:
        check_float64(net, mesh)
    clamp = (-_ceil(-lo), _ceil(hi))
    error += (max(-lo, hi) + Q(1, 2**1021)) / 2**52  # the table, and the output, as float64
    values = np.zeros((len(cells), *found.shape[1:]))
    values[kept] = found
    tolerance = {"softmax": _ceil(context.softmax), "rounding": _ceil(error - context.softmax)}
    return Behaviour(mesh, values[listed], tagged, clamp, tolerance)


def _ceil(value: Exact) -> float:
    return rounded_length(rational(value))
