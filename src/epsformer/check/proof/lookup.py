"""The detector and the pulses: from a token's code to its value in the table."""

import numpy as np

from epsformer.check.proof.context import Context
from epsformer.check.proof.network import Array, Exact, Network, require, require_each
from epsformer.check.proof.rows import RowMap, Span, require_clips

_CHUNK = 4096  # pulses whose rationals are held at once


def check_detector(net: Network, context: Context, kept: Array) -> None:
    """The cells in ``kept`` (a mask) must pass, and all others become exactly 0.

    One gate of the code lowers every row, and a clip at 0 follows. A kept state is not negative,
    so the clip adds nothing to its error.
    """
    blocks = net.stages["detect"]
    slopes, biases, writes = (tensor[0] for tensor in _gates(net, blocks[:1], context.form))
    plain = (writes == writes[0]).all() and slopes.all()
    require(plain, "expected four units that lower all rows alike", blocks[0])
    gate = RowMap(blocks[0], tuple(zip(slopes, biases, writes[0], strict=True)), 0)
    require_clips(net, blocks[1:], blocks[-1])

    require(kept.any(), "expected a cell without duplicate columns", blocks[0])
    valid, invalid = (_span(net, context, context.codes[mask]) for mask in (kept, ~kept))
    require(not gate.live(net, valid).units, "the detector may touch a valid code", blocks[0])
    entry = context.states[~kept].max() + context.errors.max()
    update = max(gate.update(code) for code in gate.corners(invalid))
    rounding = net.rounding(gate.magnitude(max(map(abs, invalid))) + entry)
    require(entry + update + rounding <= 0, "an invalid code may survive the detector", blocks[0])


def check_pulses(net: Network, context: Context, kept: Array) -> tuple[Array, Exact]:
    """The values (kept cells, n, D) that the pulses give, and the error with which they do.

    Block i serves the i-th largest code, on which it is constant. All its units are off below its
    ``start``. So one pass is enough: a token must wait below the starts of the earlier blocks,
    and land below those of the later ones. The state 0 must be below them all.
    """
    blocks, form, gamma = net.stages["look up"], context.form, net.gamma
    codes, states = context.codes[kept].ravel(), context.states[kept].reshape(-1, len(form))
    require(len(blocks) == len(codes), f"expected {len(codes)} pulses", blocks[0])
    order = np.argsort(-codes, kind="stable")
    codes, states = codes[order], states[order]

    slack = _slack(net, context, codes.max())
    runs = [slice(start, start + _CHUNK) for start in range(0, len(blocks), _CHUNK)]
    parts = [_pulses(net, blocks[run], form, codes[run], states[run], slack) for run in runs]
    starts, values, terms = map(np.concatenate, zip(*parts, strict=True))
    errors = context.errors + net.rounding(terms.max() + context.errors.max())

    waits = (codes[1:] + slack) * (1 + gamma) <= starts[:-1]
    require_each(np.append(waits, True), "the pulse may touch a waiting token", blocks)
    landed = (values + errors + 2 * gamma * (abs(values) + errors)) @ form
    stays = np.maximum.accumulate(landed)[:-1] <= starts[1:]
    require_each(np.append(True, stays), "the pulse may touch a finished token", blocks)
    return values[np.argsort(order)].reshape(-1, *context.states.shape[1:]), errors.max()


def _pulses(
    net: Network, blocks: range, form: Array, codes: Array, states: Array, slack: Exact
) -> tuple[Array, Array, Array]:
    """Each pulse's start and what it makes of its state; the largest sum of terms' magnitudes."""
    slopes, biases, writes = _gates(net, blocks, form)
    require_each(slopes > 0, "expected units that rise with the code", blocks)
    knots = -biases / slopes
    starts = knots.min(axis=1) * (1 - net.gamma)
    require_each(starts >= 0, "the pulse may touch the state 0", blocks)

    lo, hi = (codes - slack)[:, None], (codes + slack)[:, None]
    on = knots <= lo
    require_each(on | (knots >= hi), "the code may lie on the pulse's ramp", blocks)
    tilt, update = (np.where(on, tensor, 0)[:, None] * writes for tensor in (slopes, biases))
    require_each(tilt.sum(axis=2) == 0, "the pulse is not level at its code", blocks)
    terms = (abs(writes) * (slopes * hi + abs(biases))[:, None]).sum(axis=2) + states + 1
    return starts, states + update.sum(axis=2), terms.max(axis=0)


def _gates(net: Network, blocks: range, form: Array) -> tuple[Array, Array, Array]:
    """Slopes (N, 4), biases (N, 4) and writes (N, D, 4) of units that read only the code."""
    net.require_no_attention(blocks)
    w, run = net.weights, slice(blocks.start, blocks.stop)
    slopes = w.w_1[run, :, 0] / form[0]
    require_each(w.w_1[run] == slopes[..., None] * form, "expected units of the code", blocks)
    require_each(w.b_2[run] == 0, "expected no bias", blocks)
    return slopes, w.b_1[run], w.w_2[run]


def _slack(net: Network, context: Context, code: int) -> Exact:
    """How far a unit's reading of a code up to ``code`` can be from it."""
    error = context.errors @ context.form
    return net.up(error + net.rounding(code + error))


def _span(net: Network, context: Context, codes: Array) -> Span:
    slack = _slack(net, context, codes.max())
    return codes.min() - slack, codes.max() + slack
