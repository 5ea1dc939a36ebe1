"""A grid model's mesh, its excluded set, and the blocks of the proof's four moves."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from epsformer.check.compact.grid import MESH
from epsformer.check.mesh import Cells, Mesh
from epsformer.check.mesh.points import clip, decide, middle
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.model.exact import format_rational, parse_rational
from epsformer.problem import Problem
from epsformer.report import running
from epsformer.report.canvas import MODEL, image
from epsformer.report.script import Array, without_repeats
from epsformer.report.target import MAX_ENTRIES, Floats, target

PROOF_ROWS = 3  # of the stream, in the proof's examples

_CELL_ENTRIES = 500_000  # to search for those that ``where`` cuts
_CUT_ENTRIES = 50_000  # of those, to list
_STAIR_POINTS = 400


def mesh_of(data: ModelData) -> Mesh | None:
    """The mesh that the file claims. None if it has none, or one that `verify` would refuse."""
    problem, claims = data.problem, data.claims
    try:
        if problem.method == "proof":
            parse = np.frompyfunc(parse_rational, 1, 1)
            lo, hi, strips = (parse(np.array(claims[k], object)) for k in ("lo", "hi", "strips"))
            mesh = Mesh(lo, hi, claims["mesh"], tuple(strips))
        else:
            (lo, hi), claim = data.extras[MESH], claims["mesh"]
            mesh = Mesh(lo, hi, claim["size"], tuple(claim["strips"]))
    except (LookupError, TypeError, ValueError, AttributeError, EpsformerError):
        return None
    is_sound = mesh.lo.shape == problem.lo.shape and (mesh.lo < mesh.hi).all()
    fits = mesh.size**problem.features <= data.weights.units * data.weights.depth
    return mesh if is_sound and fits else None


def for_script(data: ModelData) -> dict[str, Any] | None:
    """The mesh in exact numbers. ``cut`` lists the cells on K's edge, or is None if too long."""
    if (mesh := mesh_of(data)) is None:
        return None
    text = np.frompyfunc(format_rational, 1, 1)
    lo, hi = (text(without_repeats(end)).tolist() for end in (mesh.lo, mesh.hi))
    return {
        "size": mesh.size,
        "lo": lo,
        "hi": hi,
        "strips": list(map(text, mesh.strips)),
        "ties": _has_ties(data.problem),
        "cut": _cut_cells(data.problem, mesh),
    }


def in_words(data: ModelData) -> dict[str, Any] | None:
    """What the page says about the mesh."""
    problem, measure = data.problem, data.certificate.excluded_measure
    if (mesh := mesh_of(data)) is None or measure is None or problem.lo.size > MAX_ENTRIES:
        return None
    return {
        "size": f"{mesh.size:,}",
        "strips": f"{float(sum(mesh.strips)):.1g}",
        "measure": format_bound(measure),
        "ties": _has_ties(problem) or problem.tokens == 1,
    }


def excluded(data: ModelData, x: Floats) -> NDArray[np.bool_]:
    """(batch,): which inputs of the box lie in an excluded cell. Strips are too thin to plot."""
    if (mesh := mesh_of(data)) is None:
        return np.zeros(len(x), bool)
    digits = mesh.locate(x)
    tied = (np.diff(np.sort(mesh.codes(digits))) == 0).any(axis=1) & (not _has_ties(data.problem))
    return np.asarray(tied | _is_cut(data.problem, mesh, digits))


def moves(data: ModelData) -> dict[str, Any] | None:
    """The block at which each part of the proof starts, and a number ``outside`` the box."""
    problem, starts = data.problem, {stage.name: stage.start for stage in data.stages}
    names = {"sweep": "sweep", "shift": "global shift", "lookup": "look up", "clamp": "clamp"}
    if problem.method != "proof" or not set(names.values()) <= set(starts) or not in_words(data):
        return None
    found = {key: starts[name] for key, name in names.items()}
    return found | {
        "filter": starts.get("filter", found["sweep"]),
        "detect": starts.get("detect", found["lookup"]),
        "outside": 2 * float(problem.hi.max()) - float(problem.lo.min()),
    }


def variants(data: ModelData, sample: Floats) -> dict[str, Floats]:
    """The sample with token 0 outside the box, and with the last token in a cell of its own."""
    if (found := moves(data)) is None or (mesh := mesh_of(data)) is None:
        return {}
    outside, moved, digits = sample.copy(), sample.copy(), mesh.locate(sample[None])
    outside[0, 0] = found["outside"]
    digits[0, -1, 0] = np.abs(np.arange(mesh.size)[:, None] - digits[0, :, 0]).min(axis=1).argmax()
    moved[-1, 0] = _centres(data.problem, mesh, digits)[0, -1, 0]
    return {"outside": outside, "moved": moved}


def at_centre(data: ModelData, sample: Floats) -> Floats | None:
    """f at the centre of the sample's cell."""
    if (mesh := mesh_of(data)) is None or data.problem.graph is None:
        return None
    return np.asarray(
        target(data.problem, _centres(data.problem, mesh, mesh.locate(sample[None])))[0]
    )


def stairs(data: ModelData, sample: Floats) -> str | None:
    """A picture of the proof's quantiser, run from the weights."""
    if (found := moves(data)) is None:
        return None
    lo, hi = data.problem.lo[0, 0], data.problem.hi[0, 0]
    count = running.affordable(data, _STAIR_POINTS)
    line = np.repeat(sample[None], count, axis=0)
    line[:, 0, 0] = lo + (hi - lo) * (np.arange(count) + 0.5) / count
    (z,) = running.states_at(data, line, [found["filter"]])
    return image(partial(_draw_stairs, line[:, 0, 0], z[:, 0, 0]))


def _draw_stairs(x: Floats, z: Floats, axes: Axes) -> None:
    axes.plot(x, z, color=MODEL, linewidth=1.8)
    axes.set(xlabel="input x[0, 0]", ylabel="after the quantiser")


def _has_ties(problem: Problem) -> bool:
    """Whether the model has values for inputs with two tokens in one cell."""
    return problem.method != "proof" or problem.positions


def _centres(problem: Problem, mesh: Mesh, digits: Array) -> Floats:
    return middle(*clip(problem, mesh.boxes(digits))[:2])


def _is_cut(problem: Problem, mesh: Mesh, digits: Array) -> NDArray[np.bool_]:
    lo, hi, meets = clip(problem, mesh.boxes(digits))
    inside, outside = decide(problem, lo, hi)
    return np.asarray(meets & ~inside & ~outside)


def _cut_cells(problem: Problem, mesh: Mesh) -> list[str] | None:
    if problem.condition is None:
        return []
    cells = Cells.of(problem, mesh.size)
    if cells.count * problem.lo.size > _CELL_ENTRIES:
        return None
    codes = cells.take(np.arange(cells.count))
    cut = codes[_is_cut(problem, mesh, mesh.digits(codes))]
    return [",".join(map(str, row)) for row in cut.tolist()] if cut.size <= _CUT_ENTRIES else None
