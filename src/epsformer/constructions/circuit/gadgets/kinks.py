"""Gadgets that are exact in ReLUs. Each returns its claim."""

import math

from epsformer.constructions.blocks import Unit
from epsformer.constructions.circuit.gadgets.kit import Kit, floats, ramps
from epsformer.constructions.circuit.netlist import Claim, Row
from epsformer.numeric.rational import ONE, ZERO, Span, down, exact, nearest, up
from epsformer.program.form import Form


def copy(kit: Kit, gain: Form, span: Span | None, row: Row, label: str) -> Claim:
    """``row`` gains v = relu(v + s) - s, where s keeps the unit on throughout ``span``.

    Without a span it gains relu(v) - relu(-v), which rounds less but has no gradient at 0.
    """
    units, bias = [], nearest(gain.constant)
    if gain.terms and span is None:
        units, bias = ramps(gain, [(sign, ZERO, {row: sign}) for sign in (1, -1)]), 0.0
    elif gain.terms and span is not None:
        least = _roomy(kit, span.shifted(-gain.constant)).lo
        shift = _short(up(-least)) if least < 0 else 0.0
        units, bias = [Unit(floats(gain), shift, {row: 1})], nearest(gain.constant - exact(shift))
    return {"row": row, "move": kit.netlist.feed([units], {row: label}, {row: bias})}


def absolute(kit: Kit, a: Form, span: Span) -> Claim:
    """|a| = relu(a) + relu(-a)."""
    row = kit.row(nearest(span.magnitude))
    units = ramps(a, [(sign, ZERO, {row: 1}) for sign in (1, -1)])
    return {"row": row, "move": kit.netlist.feed([units], {row: kit.subject})}


def positive_part(kit: Kit, a: Form, span: Span, label: str) -> Claim:
    """relu(a). Of a - b it gives both max = b + relu(a - b) and min = a - relu(a - b)."""
    row = kit.row(nearest(span.magnitude))
    return {"row": row, "move": kit.netlist.feed([ramps(a, [(1, ZERO, {row: 1})])], {row: label})}


def gate(kit: Kit, span: Span) -> Span:
    """The [lo, hi] of a `select`. A value in ``span`` does not reach the kink at either end."""
    span = span if kit.careful else _roomy(kit, span)
    return Span(exact(down(span.lo)), exact(up(span.hi)))


def select(kit: Kit, a: Form, ends: Span, mask: Form, label: str) -> tuple[Claim, Form]:
    """mask · a = relu(a - lo + (hi - lo)(mask - 1)) + lo · mask, for a mask of 0 or 1."""
    gated = Form.combine([(ONE, a), (ends.width, mask)], -ends.hi)
    claim = positive_part(kit, gated, Span(ZERO, ends.width), label)
    form = Form.of(claim["row"]) + mask.scaled(ends.lo)
    return claim | {"lo": down(ends.lo), "hi": up(ends.hi)}, form


def _roomy(kit: Kit, span: Span) -> Span:
    return span.widened(span.width / 8 + span.magnitude * exact(64 * kit.unit) + exact(1e-30))


def _short(value: float) -> float:
    """Rounded up to a few bits."""
    mantissa, exponent = math.frexp(value)
    return math.ldexp(math.ceil(mantissa * 64), exponent - 6)
