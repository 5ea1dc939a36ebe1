"""Gadgets that mix tokens. Each is one head, whose row holds the result less a's constant."""

import math
from collections.abc import Iterable, Sequence

from epsformer.constructions.circuit.gadgets import patterns
from epsformer.constructions.circuit.gadgets.kit import Kit, floats
from epsformer.constructions.circuit.netlist import Channel, Claim
from epsformer.numeric.rational import Span, exact, nearest
from epsformer.program.form import Form
from epsformer.program.matrix import Focus

PICK_SHARPNESS = 128.0  # exp(-128) is below 1e-55


def _head(kit: Kit, scores: Iterable[Channel], a: Form, span: Span) -> Claim:
    row = kit.row(nearest(span.shifted(-a.constant).magnitude))
    label = kit.subject + f" - {nearest(a.constant):.6g}".replace("- -", "+ ") * (a.constant != 0)
    return {"row": row, "seat": kit.netlist.look(scores, [(floats(a), {row: 1})], {row: label})}


def _channel(query: Form, key: Form) -> Channel:
    return Channel(floats(query), nearest(query.constant), floats(key))


def _sharpness(kit: Kit, tolerance: float) -> float:
    return 2.0 ** math.ceil(math.log2((kit.netlist.tokens - 1) / (2 * tolerance)))


def mean(kit: Kit, a: Form, span: Span) -> Claim:
    """With all scores 0, the softmax is exactly uniform."""
    return _head(kit, [], a, span)


def top(kit: Kit, a: Form, span: Span, tolerance: float) -> Claim:
    """With scores λa, the weighted mean of a is within (n - 1)/(eλ) of its maximum."""
    return _head(kit, [Channel({}, _sharpness(kit, tolerance), floats(a))], a, span)


def pick(kit: Kit, a: Form, span: Span, mask: Form) -> Claim:
    """With a high score where the mask is 1, every token attends to that token alone."""
    return _head(kit, [Channel({}, PICK_SHARPNESS, floats(mask))], a, span)


def attend(kit: Kit, focus: Focus, args: Sequence[Form], spans: Sequence[Span]) -> Claim:
    """A channel for each query and key, and then channels that make the focus from positions."""
    half = len(args) // 2
    scores = [_channel(q, k) for q, k in zip(args[1 : 1 + half], args[1 + half :], strict=True)]
    pairs = zip(spans[1 : 1 + half], spans[1 + half :], strict=True)
    spread = sum(nearest(q.magnitude * k.width) for q, k in pairs)
    return _head(kit, [*scores, *patterns.channels(kit, focus, spread)], args[0], spans[0])


def ranked(kit: Kit, a: Form, span: Span, distances: Form, slopes: Form) -> Claim:
    """Scores λ(slopes · a - distances). A larger λ rounds no worse, so the blur is next to none."""
    sharpness = exact(_sharpness(kit, max(kit.unit * nearest(span.magnitude), 1e-20)))
    scores = [_channel(slopes.scaled(sharpness), a), _channel(Form({}, -sharpness), distances)]
    return _head(kit, scores, a, span) | {"sharpness": nearest(sharpness)}
