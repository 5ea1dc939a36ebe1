"""Chooses the units for a table, by the features that are wanted of it."""

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.blocks import Vector
from epsformer.constructions.tokens.codes import Array, affine_fit
from epsformer.constructions.tokens.heads import Emit
from epsformer.constructions.tokens.layout import Layout, combine
from epsformer.constructions.tokens.lines import Clash, along, best_line
from epsformer.constructions.tokens.units import cells, cells_of, copies, ramps
from epsformer.errors import EpsformerError
from epsformer.program.tokens.details import UNDEFINED
from epsformer.program.tokens.values import classes, shown
from epsformer.program.tokens.writer import ANALOGUE


def table(layout: Layout, step: int) -> Emit:
    sets, basis = layout.sets, layout.basis(step)
    args, entries = sets.args[step], sets.steps[step].detail.entries
    if not basis.size:
        return lambda: layout.hold(step, [], [])
    kinds, examples = classes(basis)
    labels, features = np.append(kinds, UNDEFINED)[entries], basis[examples]
    if len(args) == 1:
        return _of_one(layout, step, labels, features)
    if (parts := _additive(labels, features)) is not None:
        wanted = [layout.want(arg, part) for arg, part in zip(args, parts, strict=True)]
        return copies(layout, step, wanted, features.min(axis=0))
    line = best_line((sets.numbers(args[0]), sets.numbers(args[1])), labels, features)
    if layout.style.sparse or line.units > max(64, 2 * sum(labels.shape)):
        found = cells_of(labels, layout.style.sparse)
        if layout.style.sparse or len(found[2]) < line.units:
            return cells(layout, step, labels, features, found)
    wanted = [layout.want(arg, axis) for arg, axis in zip(args, line.axes, strict=True)]
    return ramps(layout, step, line, wanted)


def _of_one(layout: Layout, step: int, labels: NDArray[np.int64], features: Array) -> Emit:
    sets, (operand,) = layout.sets, layout.sets.args[step]
    if layout.style.sparse and sets.op(operand) not in ANALOGUE:
        return cells(layout, step, labels[None], features, cells_of(labels[None], True))
    axis, wanted = layout.want_axis(operand)
    defined = labels != UNDEFINED
    if (fit := affine_fit(axis[defined], features[labels[defined]])) is not None:
        pairs = list(zip(*(x.tolist() for x in fit), strict=True))

        def forms() -> list[Vector]:
            return [combine([(a, layout.real), (b, wanted()[0])]) for a, b in pairs]

        if step in sets.names:
            return copies(layout, step, [forms], features.min(axis=0))
        return lambda: layout.forms.update({step: forms()})
    if isinstance(line := along((axis,), labels, features), Clash):
        a, b = (shown(sets.values(operand)[place]) for place in line.places)
        raise EpsformerError(
            f"step {sets.name(step)!r} must tell {a} from {b}, which are too close for a network "
            f"as values of {sets.name(operand)!r}. Round them first, use counts in place of "
            "means, or mark an output as numerical"
        )
    return ramps(layout, step, line, [wanted])


def _additive(labels: NDArray[np.int64], features: Array) -> tuple[Array, Array] | None:
    if labels.min() == UNDEFINED:
        return None
    a, b = features[labels[:, 0]], features[labels[0]] - features[labels[0, 0]]
    gaps = (
        np.abs(f[labels] - x[:, None] - y) for f, x, y in zip(features.T, a.T, b.T, strict=True)
    )
    return (a, b) if all(gap.max() < 1e-13 for gap in gaps) else None
