"""That float64 neither overflows nor loses weights, even on inputs that miss every pulse."""

from collections import defaultdict

from epsformer.check.mesh import Mesh
from epsformer.check.proof.network import Array, Exact, Network, require
from epsformer.check.proof.rows import EVERYTHING, bounded, image, row_maps
from epsformer.numeric.rational import Q

LARGEST = 2**200  # of a weight, its reciprocal or an entry; a score is a product of four


def check_float64(net: Network, mesh: Mesh) -> None:
    """Bound the magnitude of every entry, for any input in the certificate's region."""
    w = net.weights
    for name, tensor in w.tensors().items():
        sizes = abs(tensor[tensor != 0])
        fits = ((sizes <= LARGEST) & (sizes >= Q(1, LARGEST))).all()
        require(fits, f"{name} has an entry too large or too small for float64", None)
    guard = net.stages.get("guard", range(0))
    if guard:
        rows = row_maps(net, guard)[: mesh.lo.shape[1]]
        for step in (step for maps in rows for step in maps):  # none can overflow a finite float
            plain = step.clips_below or step.clips_above or not step.units
            require(plain, "expected a shift or a clip at 0", step.block)
        spans = [image(net, maps, EVERYTHING) for maps in rows]
        require(all(map(bounded, spans)), "an entry may overflow float64", guard.stop)
        size = max(abs(end) for span in spans for end in span)
    else:
        size = 2 * (max(abs(mesh.lo).max(), abs(mesh.hi).max()) + abs(w.pos).max())
    for block in range(guard.stop, w.depth):
        require(size <= LARGEST, "an entry may overflow float64", block)
        layers = net.layers(range(block, block + 1))
        gain = (abs(w.w_o[layers]).max(axis=2) * abs(w.w_v[layers]).sum(axis=2)).sum()
        size *= (1 + gain) * (1 + net.gamma) ** 2  # a head's mean is at most its largest value
        require(size <= LARGEST, "an entry may overflow float64", block)
        size = _after_units(net, block, size)


def _after_units(net: Network, block: int, size: Exact) -> Exact:
    """relu(a·z + b) is within |b| of relu(a·z), and those with the same a may cancel."""
    w = net.weights
    reads, writes = abs(w.w_1[block]).sum(axis=1), abs(w.w_2[block])
    merged: dict[tuple[Exact, ...], Array] = defaultdict(lambda: w.b_2[block] * 0)
    for read, write in zip(w.w_1[block], w.w_2[block].T, strict=True):
        merged[tuple(read)] += write
    slope = sum(sum(map(abs, read)) * abs(write).max() for read, write in merged.items())
    constant = (writes @ abs(w.b_1[block]) + abs(w.b_2[block])).max()
    terms = size + size * (writes @ reads).max() + constant
    return net.up(size * (1 + slope) + constant + net.rounding(terms))
