"""The clamp: shifts and clips at 0, which bound any value and keep those of the table."""

from epsformer.check.proof.network import FLOAT64_BITS, Exact, Network, require
from epsformer.check.proof.rows import EVERYTHING, Span, bounded, image, row_maps
from epsformer.numeric.rational import Q


def check_clamp(net: Network, outputs: int, table: Span, error: Exact) -> tuple[Span, Exact]:
    """The range of all outputs, and what becomes of an ``error`` on a value in ``table``.

    ``table`` holds 0. If no clip bites on it and the shifts add up to 0, the clamp fixes it. No
    step magnifies an error. If each shift and their running sum are floats, 0 stays exactly 0.
    """
    blocks = net.stages["clamp"]
    ends: list[Exact] = []
    worst = error
    for maps in row_maps(net, blocks)[:outputs]:
        offset, row_error = 0, error
        for step in maps:
            lo, hi = table[0] + offset, table[1] + offset
            if step.units:
                spares = (step.clips_below and lo >= 0) or (step.clips_above and hi <= 0)
                require(spares, "expected a clip at 0 that spares the table", step.block)
                continue
            offset += step.shift
            row_error += net.rounding(max(-lo, hi) + row_error + abs(step.shift))
            floats = all(map(_is_float, (step.shift, offset)))
            require(floats, "expected a shift that is exact on 0", step.block)
        require(offset == 0, "the clamp's shifts do not add up to 0", blocks[-1])
        span = image(net, maps, EVERYTHING)
        require(bounded(span), "the clamp is open", blocks[-1])
        ends.extend(span)
        worst = max(worst, row_error)
    return (min(ends), max(ends)), worst


def _is_float(value: Q) -> bool:
    """Whether ``value`` has a significand of at most 53 bits, whatever its exponent."""
    p, q = abs(int(value.p)), int(value.q)
    return q & (q - 1) == 0 and p.bit_length() - (p & -p).bit_length() < FLOAT64_BITS
