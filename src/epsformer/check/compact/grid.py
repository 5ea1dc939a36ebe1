"""The certificate of a model on a mesh: its table is read off the weights, then held against f."""

import numpy as np

from epsformer.check.claims import NUMBER, WHOLE, fixed, record, saved
from epsformer.check.compact.boxes import Array, add
from epsformer.check.compact.execute import ARITHMETIC_NOTE, Inputs, Outputs, execute
from epsformer.check.mesh import Cells, Mesh, table_error, tabulate
from epsformer.check.mesh.table import ANCHORS
from epsformer.errors import CheckError
from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.model.weights import UNITS
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q
from epsformer.problem import Problem

MESH = "compact.mesh"  # (2, n, d): the corners of the mesh's box
MAX_CELL_VALUES = 1 << 24  # cells × tokens × residual width

_CHECKED = (
    "Checked from the weights: what the model gives on every cell, the range of every output, "
    "float64 rounding{}, and the error figure given the saved samples. Not checked: anything about "
    "the function itself, which is not in the file. Verify against a formula to get a proved bound."
)


def derive_grid(data: ModelData) -> Certificate:
    """Confirm what `table_error` needs: each cell's value, the clamp, and the exterior."""
    problem = data.problem
    mesh = _claimed_mesh(data)
    inputs = _inputs(problem, mesh)
    outputs, cells = execute(data, inputs), len(inputs.members) - inputs.loose
    if outputs.lo[cells:-1].any() or outputs.hi[cells:-1].any():
        block = int(outputs.served[cells:-1].max())
        raise CheckError("the output is not exactly 0 beyond the margin", block)
    values = outputs.lo[:cells]
    with np.errstate(all="ignore"):
        rounding = float(add(outputs.hi[:cells], -values, np.inf).max())
    notes = [ARITHMETIC_NOTE]
    if problem.basis != "proved":
        notes.append(_CHECKED.format("" if problem.positions else ", the zero beyond the margin"))
    certificate = table_error(
        problem,
        mesh,
        values,
        clamp=(float(outputs.lo[-1].min()), float(outputs.hi[-1].max())),
        tolerance={"rounding": rounding},
        samples=data.extras,
    ).certificate("float64", notes=tuple(notes))
    if certificate.bound > data.certificate.bound and data.certificate.basis == problem.basis:
        _blame(data, mesh, outputs, certificate.bound)
    return certificate


def cell_values(data: ModelData) -> Array:
    """(cells, n, k): what the weights give on each cell's core, rounded down."""
    inputs = _inputs(data.problem, _claimed_mesh(data))
    return execute(data, inputs).lo[: len(inputs.members) - inputs.loose]


def _claimed_mesh(data: ModelData) -> Mesh:
    form = record({"size": WHOLE, "strips": fixed(NUMBER, NUMBER), "margin": NUMBER})
    claim = record({"mesh": form})(data.claims)["mesh"]
    problem, most = data.problem, UNITS * data.weights.depth
    size, corners = claim["size"], saved(data.extras, MESH)
    if corners.shape != (2, *problem.lo.shape) or corners.dtype != np.float64:
        raise CheckError(f"expected {MESH} in float64, of shape {(2, *problem.lo.shape)}")
    if not 0 < size <= most or size**problem.features > most:
        raise CheckError(f"a model of this depth cannot hold a mesh of size {size!r}")
    count = Cells.of(problem, size).count
    if count > most or count * problem.tokens * data.weights.width > MAX_CELL_VALUES:
        raise CheckError(f"a mesh of size {size} has too many cells for this model")
    below, above, margin = (float(value) for value in (*claim["strips"], claim["margin"]))
    if not 0 <= margin <= 1:
        raise CheckError(f"expected a margin of at most one cell, got {margin}")
    return Mesh(corners[0], corners[1], size, (below, above), margin)


def _inputs(problem: Problem, mesh: Mesh) -> Inputs:
    """The core of every cell; without positions, each way to be outside; and last, any input.

    Without positions the weights treat all tokens alike. So a cell stands for its orbit, and a
    sample whose first token is outside stands for one in which any token is.
    """
    n, d = problem.lo.shape
    cells, places = Cells.of(problem, mesh.size), n if problem.positions else 1
    start, stop = (corner[:places].astype(np.float64) for corner in (mesh.lo, mesh.hi))
    step = (Interval.point(stop) - start) / float(mesh.size)

    def edge(index: Array, offset: Q) -> Interval:
        return step * (Interval.point(index[:, None, None]) + float(offset)) + start

    digits = mesh.digits(np.arange(cells.codes)[:, None])[:, 0]
    index, feature = np.arange(mesh.size, dtype=np.float64), np.arange(d)
    lo = edge(index, mesh.strips[0]).lo[digits, :, feature]  # (codes, d, places)
    hi = edge(index + 1, -mesh.strips[1]).hi[digits, :, feature]
    loose = 1 if problem.positions else 2 * d + 1
    wild_lo, wild_hi = np.full((loose, d), -np.inf), np.full((loose, d), np.inf)
    if not problem.positions:
        wild_hi[feature, feature] = edge(index[:1], -mesh.margin).hi[0, 0]
        wild_lo[d + feature, feature] = edge(index[-1:] + 1, mesh.margin).lo[0, 0]
    strict = places * cells.codes
    members = np.full((cells.count + loose, n), strict + loose - 1)
    members[cells.count :, 0] = strict + np.arange(loose)
    for rows, codes in cells.chunks():
        members[rows] = codes + np.arange(places) * cells.codes
    return Inputs(
        np.concatenate([lo.transpose(2, 0, 1).reshape(-1, d), wild_lo]),
        np.concatenate([hi.transpose(2, 0, 1).reshape(-1, d), wild_hi]),
        np.minimum(np.arange(strict + loose) // cells.codes, places - 1),
        members,
        loose,
    )


def _blame(data: ModelData, mesh: Mesh, outputs: Outputs, bound: float) -> None:
    """The claimed bound is too low. Name the block, if a value is not f's or the clamp is loose."""
    problem, claimed = data.problem, format_bound(data.certificate.bound, 6)
    short = f"the weights support a bound of {format_bound(bound, 6)}, not the claimed {claimed}"
    wanted = data.extras[ANCHORS] if problem.graph is None else tabulate(problem, mesh)[0]
    gaps, noise = abs(outputs.lo[: len(wanted)] - wanted), 1e-6 * abs(wanted).max()
    worst = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[worst] > noise:
        raise CheckError(
            f"{short}: this block gives {outputs.lo[worst]:.6g} on a cell where f is "
            f"{wanted[worst]:.6g}",
            int(outputs.served[worst[:2]]),
        )
    if outputs.lo[-1].min() < outputs.lo[:-1].min() or outputs.hi[-1].max() > outputs.hi[:-1].max():
        raise CheckError(
            f"{short}: the blocks from here on do not keep the output in the table's range",
            max((stop for _, stop in data.claims["lookups"]), default=0),
        )
