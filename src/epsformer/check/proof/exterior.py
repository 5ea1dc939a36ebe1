"""The filter: a softmax head, a clip at 0, and a head that undoes the first.

With s_j the sum of token j's entries, the first head adds σ = Σ softmax(-s)_j s_j to every entry.
Since σ <= min s + ln n, one sentinel makes all entries negative, and the clip makes them exactly 0.
The second head's values are then 0 too. A grid point has σ >= 0 and passes the clip. Its sums have
all risen by D·σ, so the second head has the same shares and gets (D + 1)·σ, and subtracts σ.
"""

from epsformer.check.proof.network import Exact, Network, require
from epsformer.check.proof.quantiser import Exterior
from epsformer.check.proof.rows import require_clips
from epsformer.numeric.rational import Q


def check_filter(net: Network, exterior: Exterior, error: Exact) -> Exact:
    """Confirm the above. Returns what becomes of an ``error`` in each entry of a grid point."""
    blocks, tokens, width = net.stages["filter"], net.weights.tokens, net.weights.width
    for block, write in ((blocks[0], 1), (blocks[-1], Q(-1, width + 1))):
        tensors = net.heads(range(block, block + 1), 1)
        for tensor, value in zip(tensors, (0, 1, -1, 1, write), strict=True):
            require((tensor == value).all(), "expected a head that averages column sums", block)
    require_clips(net, blocks[1:-1], blocks[1])

    lo, hi = exterior.hull
    shift = exterior.sentinel + (width - 1) * hi + (tokens - 1)  # ln n <= n - 1
    highest = hi + shift + _head_error(net, 0, width * max(-lo, hi))
    require(highest <= 0, "an input beyond the margin may survive the filter", blocks[0])

    error = _head_error(net, error, 2 * width)
    error = _head_error(net, error, 2 * width * (width + 1))  # the clip adds no error
    require(error <= 1, "rounding in the filter is too large", blocks[-1])
    return error


def _head_error(net: Network, error: Exact, size: Exact) -> Exact:
    """The error after a head, if each token's entries add up to at most ``size`` in magnitude.

    An error e in the sums moves the values by e, and the shares by 2e in the 1-norm.
    """
    sums = net.weights.width * error + net.rounding(size)
    return net.up(error + sums * (1 + 2 * size) + 3 * net.rounding(size))
