"""Units for tables and linear steps.

``copies``  a feature that is a(x) + b(y) takes one unit, shifted into its linear part
``ramps``   two units for each change along a `Line`; they are flat at every case, so noise is lost
``cells``   one unit for each class of x and each result, which is on for those pairs alone
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.blocks import Unit, Vector
from epsformer.constructions.tokens.codes import Array, power_above
from epsformer.constructions.tokens.heads import Emit
from epsformer.constructions.tokens.layout import MAX_FEATURES, Layout, Wanted, combine
from epsformer.constructions.tokens.lines import Line
from epsformer.program.tokens.details import UNDEFINED
from epsformer.program.tokens.limits import check_size
from epsformer.program.tokens.values import classes

MAX_UNITS = 2**15  # of one table
_MOST_SPARSE = 2**11  # a sparse style saves too few roundings to be worth trying with more
_LIFT = 0.25  # keeps a copying unit this far from its kink
_MANY_CASES = 4_096  # beyond which the checker is told how to merge them


def linear(layout: Layout, step: int) -> Emit:
    detail, (lo, hi) = layout.sets.steps[step].detail, layout.sets.span(step)
    operands, scale = list(map(layout.want_number, layout.sets.args[step])), power_above(hi - lo)

    def emit() -> None:
        terms = [(a / scale, x()[0]) for a, x in zip(detail.factors, operands, strict=True)]
        form = combine([*terms, (detail.constant / scale, layout.real)])
        (row,) = rows = layout.rows(step, 1)
        _feed(layout, step, [_copy(layout, form, lo / scale, row)], rows, "Add up numbers.")
        layout.forms[step] = [combine([(scale, {row: 1}), (lo - _LIFT * scale, layout.real)])]

    return emit


def _copy(layout: Layout, form: Vector, low: float, row: int) -> Unit:
    """Writes form - low + lift, and is off at the start token."""
    return Unit(combine([(1, form), (low - 2 * _LIFT, layout.start)]), _LIFT - low, {row: 1.0})


def copies(layout: Layout, step: int, terms: Sequence[Wanted], lows: Array) -> Emit:
    def emit() -> None:
        rows = layout.rows(step, len(lows))
        sums = (combine((1, f) for f in forms) for forms in zip(*(t() for t in terms), strict=True))
        units = [_copy(layout, *each) for each in zip(sums, lows.tolist(), rows, strict=True)]
        _feed(layout, step, units, rows, "Add up numbers.")
        layout.hold(step, rows, (lows - _LIFT).tolist())

    return emit


def ramps(layout: Layout, step: int, line: Line, terms: Sequence[Wanted]) -> Emit:
    """relu(t - a) - relu(t - b) is 0 up to a and b - a from b on. The start token is lowest."""
    _check_units(layout, step, line.units, len(line.first))
    layout.finest = min(layout.finest, line.finest)

    def emit() -> None:
        rows = layout.rows(step, len(line.first))
        read = combine([*((1, term()[0]) for term in terms), (line.low, layout.start)])
        quarter = (line.right - line.left) / 4
        knots = np.array([line.left + quarter, line.right - quarter]).astype(layout.dtype)
        widths = np.maximum(knots[1].astype(np.float64) - knots[0], quarter)
        units: list[Unit] = []
        for (a, b), write in zip(
            knots.T.tolist(), _writes(rows, line.rises / widths[:, None]), strict=True
        ):
            units += Unit(read, -a, write), Unit(read, -b, {row: -w for row, w in write.items()})
        hint: dict[str, Any] = {}
        whole = all((axis == axis.round()).all() and abs(axis).max() < 2**30 for axis in line.axes)
        if len(line.axes) == 2 and whole and len(line.axes[0]) * len(line.axes[1]) > _MANY_CASES:
            hint["line"] = [axis.astype(np.int64).tolist() for axis in line.axes]
        _feed(layout, step, units, rows, "Look the value up, by ramps along one number.", hint)
        layout.hold(step, rows, line.first.tolist())

    return emit


_Cells = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], int]


def cells_of(labels: NDArray[np.int64], sparse: bool) -> _Cells:
    """Each x's class, an x of each class, the cells (class, label), and the label that has none.

    If ``sparse``, every label has its cells, so that a row is exactly 0 wherever it should be.
    """
    kinds, examples = classes(labels)
    count = labels.max() + 1
    keys = np.arange(len(examples))[:, None] * count + labels[examples]
    pairs = np.column_stack(np.divmod(np.unique(keys[labels[examples] != UNDEFINED]), count))
    usual = UNDEFINED if sparse else int(np.bincount(pairs[:, 1]).argmax())
    return kinds, examples, pairs[pairs[:, 1] != usual], usual


def cells(
    layout: Layout, step: int, labels: NDArray[np.int64], features: Array, found: _Cells
) -> Emit:
    """2·relu([x in its class] + [y gives this result] - 3/2). A table of one operand has one x."""
    (kinds, examples, pairs, usual), args = found, layout.sets.args[step]
    _check_units(layout, step, len(pairs), max(features.shape[1], *labels.shape))
    rest = 0 * features[0] if usual == UNDEFINED else features[usual]
    ys = layout.want(args[-1], (labels[examples[pairs[:, 0]]] == pairs[:, 1:]).T)
    xs = layout.want(args[0], np.eye(len(examples))[kinds]) if len(args) == 2 else None

    def emit() -> None:
        rows, firsts = layout.rows(step, features.shape[1]), xs() if xs else [layout.real]
        writes = _writes(rows, 2 * (features[pairs[:, 1]] - rest))
        each = zip(pairs[:, 0].tolist(), ys(), writes, strict=True)
        units = [Unit(combine([(1, firsts[x]), (1, y)]), -1.5, write) for x, y, write in each]
        _feed(layout, step, units, rows, "Look the value up, by one unit for each case.")
        layout.hold(step, rows, rest.tolist())

    return emit


def _writes(rows: dict[int, str], weights: Array) -> list[Vector]:
    places = np.array(list(rows))
    return [dict(zip(places[w != 0].tolist(), w[w != 0].tolist(), strict=True)) for w in weights]


def _check_units(layout: Layout, step: int, units: int, features: int) -> None:
    name = repr(layout.sets.name(step))
    check_size(name, "units", units, _MOST_SPARSE if layout.style.sparse else MAX_UNITS)
    check_size(name, "weights in its units", units * features, MAX_FEATURES)


def _feed(
    layout: Layout,
    step: int,
    units: Sequence[Unit],
    rows: dict[int, str],
    purpose: str,
    hint: dict[str, Any] | None = None,
) -> None:
    """As many blocks as the units need. The two of a ramp stay together."""
    layout.netlist.task = layout.sets.name(step), purpose
    size = max(2, layout.units - layout.units % 2)
    feeds = [layout.netlist.feed([units[k : k + size]], rows) for k in range(0, len(units), size)]
    if feeds:
        layout.claims["units"].append({"step": step, "at": feeds} | (hint or {}))
