"""Cuts a curve at each cusp within its range.

A steep piece's ReLUs have large weights, and round badly wherever they are on. At an end of the
range they can face outwards, and are then off nearly everywhere.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from epsformer.constructions.circuit.gadgets.sampling import sampler
from epsformer.constructions.circuit.passes.rewriter import Option, Rewriter, Style
from epsformer.errors import EpsformerError
from epsformer.numeric.rational import Q, Span, exact, nearest
from epsformer.program.curve import Curve, Tabulated
from epsformer.program.curves import Expression
from epsformer.program.curves.survey import survey
from epsformer.program.rewrite import Inapplicable, Site

MAX_CUSPS = 16
APART = 2.0**-10  # of the range: cusps that are nearer than this are one


def is_steep(curve: Curve) -> bool:
    """Whether the curve may have an infinite slope."""
    if isinstance(curve, Expression):
        return any(is_steep(node.detail) for node in curve.dag.nodes if node.op == "curve")
    if isinstance(curve, Tabulated):
        widths = np.diff(curve.series.knots)
        return bool(widths.min() < APART * widths.sum())
    return curve.name == "cbrt" or (curve.name == "power" and 0 < curve.parameter < 1)


def cut(rewriter: Rewriter, style: Style) -> None:
    def steep(curve: Curve) -> bool:
        return type(curve) is not Curve and is_steep(curve)

    def options(site: Site) -> Iterator[Option]:
        with suppress(EpsformerError, Inapplicable):
            if steep(site.detail) and (
                cusps := _cusps(site.detail, site.spans(*site.args)[0], style)
            ):
                yield ["split_curve", *map(str, cusps)]

    if style.slack and any(
        step.op == "curve" and steep(step.detail) for step in rewriter.program.steps
    ):
        rewriter.apply(["curve"], options)


@np.errstate(all="ignore")
def _cusps(curve: Curve, span: Span, style: Style) -> list[Q]:
    """The places, away from the ends, where rounding would take a good share of the tolerance."""
    eps, width = 64 * style.slack, nearest(span.width)
    marks: tuple[Q, ...] = ()
    if isinstance(curve, Expression):
        found, marks = survey(curve.dag, span), curve.dag.marks
        if found.unbounded or any(size > eps for _, size in found.jumps):
            return []
    if (samples := sampler(curve, [span], eps)) is None:
        return []
    t = samples.between(*samples.ends[0])
    rises = np.abs(np.diff(curve.evaluate(t)))
    slopes = np.minimum(rises / np.diff(t), rises**2 / np.diff(t) / eps * 8)  # as a spline sees it
    cusps, taken = list[Q](), list(samples.ends[0])
    for k in np.argsort(-slopes):
        if not slopes[k] * width * 2.0 ** (14 - style.bits) > eps or len(cusps) == MAX_CUSPS:
            break
        if all(abs(t[k] - other) > APART * width for other in taken):
            near = [mark for mark in marks if abs(nearest(mark) - t[k]) < APART**2 * width]
            cusps.append(
                near[0] if near else _tip(curve, t[max(k - 3, 0)], t[min(k + 4, len(t) - 1)])
            )
            taken.append(t[k])
    return sorted(cusps)


def _tip(curve: Curve, lo: float, hi: float) -> Q:
    """The steepest point between the two."""
    for _ in range(12):
        t = np.linspace(lo, hi, 33)
        k = int(np.abs(np.diff(curve.evaluate(t))).argmax())
        lo, hi = t[max(k - 1, 0)], t[min(k + 2, 32)]
    return exact(lo / 2 + hi / 2)
