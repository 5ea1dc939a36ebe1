"""A `proof` model in the proof's four moves: quantise, filter, give context, look up.

Each move is shown on the sample and on a variant that makes its point. Every number is read from
the residual stream of the model's own weights.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from epsformer.model.data import ModelData
from epsformer.report import running
from epsformer.report.canvas import MODEL, image
from epsformer.report.target import Floats, target
from epsformer.report.words import number

_TOKENS, _ROWS = 4, 3
_STAIR_POINTS = 400


@dataclass(frozen=True)
class Example:
    """Matrices, a token in each column, with a heading each."""

    caption: str
    matrices: list[tuple[str, list[list[str]]]]


@dataclass(frozen=True)
class Move:
    """``key`` picks the template's text. The move is the blocks ``start`` to ``stop - 1``."""

    key: str
    start: int
    stop: int
    examples: list[Example]
    figure: str | None = None


def walk(data: ModelData, sample: Floats, output: Floats) -> list[Move]:
    """The four moves, or none if the model's stages are not the proof's.

    ``output`` is the model's on the sample, so that the long lookup need not be run again.
    """
    problem, cuts = data.problem, _cuts(data)
    if cuts is None:
        return []
    side = float(problem.hi.max() - problem.lo.min()) or 1.0
    outside, other = sample.copy(), sample.copy()
    outside[0, 0] = problem.hi.max() + side
    lo, hi = problem.lo[-1, 0], problem.hi[-1, 0]
    other[-1, 0] = lo + (hi - lo) * _furthest((sample[:, 0] - lo) / ((hi - lo) or 1.0))
    inputs = np.stack([sample, outside, other])
    quantised, filtered, coded = running.states_at(data, inputs, cuts[1:4])

    def example(caption: str, case: int, **states: Floats) -> Example:
        return Example(caption, [(name, _matrix(z[case])) for name, z in states.items()])

    filtering, context = [], [example("The sample", 0, cells=filtered, codes=coded)]
    if cuts[2] > cuts[1]:
        filtering = [
            example("The sample passes", 0, before=quantised, after=filtered),
            example("With token 0 outside the box", 1, before=quantised, after=filtered),
        ]
    if problem.tokens > 1:
        context.append(example("With the last token moved", 2, cells=filtered, codes=coded))
    lookup = example("The sample", 0, codes=coded, output=output[None])
    if np.isfinite(expected := target(problem, sample[None])[0]).all():
        lookup.matrices.append(("true value", _matrix(expected)))
    quantising = [example("The sample", 0, input=inputs, cells=quantised)]
    return [
        Move("quantise", cuts[0], cuts[1], quantising, _stairs(data, sample, cuts[1])),
        Move("filter", cuts[1], cuts[2], filtering),
        Move("context", cuts[2], cuts[3], context),
        Move("lookup", cuts[3], cuts[4], [lookup]),
    ]


def _cuts(data: ModelData) -> list[int] | None:
    """The five blocks that the four moves lie between."""
    starts = {stage.name: stage.start for stage in reversed(data.stages)}
    stops = {stage.name: stage.stop for stage in data.stages}
    if data.problem.method != "proof" or not {"quantise", "sweep", "look up"} <= set(starts):
        return None
    lookup = starts.get("detect", starts["look up"])
    cuts = [0, stops["quantise"], starts["sweep"], lookup, data.weights.depth]
    return cuts if cuts == sorted(cuts) else None


def _furthest(shares: Floats) -> float:
    """A share of the side that is far from all of ``shares``, so that its cell is a new one."""
    choices = np.linspace(0.033, 0.967, 23)
    return float(choices[np.abs(choices[:, None] - shares).min(axis=1).argmax()])


def _matrix(z: Floats) -> list[list[str]]:
    """(n, rows) -> rows of text, with dots where the matrix goes on."""
    more = ["…"] * (len(z) > _TOKENS)
    rows = [[number(value) for value in row] + more for row in z[:_TOKENS, :_ROWS].T.tolist()]
    return rows + [["⋮"] * len(rows[0])] * (z.shape[1] > _ROWS)


def _stairs(data: ModelData, sample: Floats, stop: int) -> str | None:
    lo, hi = data.problem.lo[0, 0], data.problem.hi[0, 0]
    if lo == hi:
        return None
    count = running.affordable(data, _STAIR_POINTS)
    line = np.repeat(sample[None], count, axis=0)
    line[:, 0, 0] = lo + (hi - lo) * (np.arange(count) + 0.5) / count
    (z,) = running.states_at(data, line, [stop])
    return image(partial(_draw_stairs, line[:, 0, 0], z[:, 0, 0]))


def _draw_stairs(x: Floats, z: Floats, axes: Axes) -> None:
    axes.plot(x, z, color=MODEL, linewidth=1.8)
    axes.set(xlabel="input x[0, 0]", ylabel="after the quantiser")
