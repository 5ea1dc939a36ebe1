"""Which heads and units reach the output, and along which edges, from the weights alone.

A unit or a head's channel reads along one vector and writes along another. It hears an earlier
one if its read is not orthogonal to that one's write. It is live if the output hears it, or a live
one does. An edge joins two nodes if a live part of the second hears a part of the first. A key is
not live if only the start token asks for it, and no head reads the answer from there.

So whatever a node can write, an edge outside the circuit carries nothing that reaches the output.
No basis is special. In a dense one, a dot product within its own rounding counts as 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.model.weights import Weights

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]

MAX_EDGES = 2_000_000


@dataclass(frozen=True)
class Wiring:
    """``edges`` are in the order of the forward pass. ``fixed`` ones depend on no input."""

    edges: tuple[str, ...]
    fixed: frozenset[str]


@dataclass(frozen=True, eq=False)
class _Node:
    """Write i comes from read i of the last port, and depends on all reads of the others."""

    name: str
    time: int
    ports: dict[str, Array]
    writes: Array
    silent: Flags | None = None  # a head's channels whose query is 0 but at the start token


def wiring(weights: Weights, features: int, outputs: int) -> Wiring:
    """The circuit's edges, named as in EAP-IG. Two sizes say where numbers enter and leave."""
    entry, sizes, varying = _entry(weights, features)
    nodes = [_Node("input", -1, {}, entry), *_nodes(weights)]
    stream = _Stream(nodes, sizes, _rounding(weights))
    varies, live, live_at_start = np.zeros((3, len(stream.owners)), bool)
    varies[: len(entry)] = varying
    for node, own in zip(nodes[1:], stream.slices[1:], strict=True):
        for place, reads in enumerate(reversed(node.ports.values())):
            heard, hears, kinds = stream.listen(reads, node.time)
            moving = hears[np.ix_(kinds, varies[heard])].any(axis=1)
            varies[own] |= moving.any() if place else moving

    readout = np.eye(outputs, weights.width) if weights.unembed is None else weights.unembed
    edges: list[str] = []
    fixed: set[str] = set()

    def connect(reads: Array, time: int, target: str, at_start: Flags | bool) -> None:
        heard, hears, kinds = stream.listen(reads, time)
        live_at_start[heard[hears[np.unique(kinds[at_start])].any(axis=0)]] = True
        heard = heard[hears.any(axis=0)]
        live[heard] = True
        moving = set(stream.owners[heard[varies[heard]]].tolist())
        for owner in np.unique(stream.owners[heard])[::-1].tolist():
            edges.append(f"{nodes[owner].name}->{target}")
            if owner not in moving:
                fixed.add(edges[-1])
        if len(edges) > MAX_EDGES:
            raise EpsformerError(
                f"this circuit has more than {MAX_EDGES:,} edges: compile with "
                "architecture='wide', which takes fewer blocks"
            )

    connect(readout.astype(float), 2 * weights.depth, "logits", False)
    for node, own in zip(nodes[:0:-1], stream.slices[:0:-1], strict=True):
        used, at_start = live[own], live_at_start[own]
        if used.any() and node.silent is None:
            connect(node.ports[""][used], node.time, node.name, at_start[used])
        elif used.any() and node.silent is not None:
            q, k, v = node.ports.values()
            connect(v[used], node.time, node.name + "<v>", True)
            connect(k[~node.silent | at_start.any()], node.time, node.name + "<k>", True)
            connect(q, node.time, node.name + "<q>", bool(at_start.any()))
    return Wiring(tuple(reversed(edges)), frozenset(fixed))


class _Stream:
    """Every write, in order. ``sizes`` are the magnitudes that set the rounding of the first."""

    def __init__(self, nodes: list[_Node], sizes: Array, rounding: float) -> None:
        counts = [len(node.writes) for node in nodes]
        stops = np.cumsum(counts).tolist()
        self.slices = [slice(stop - n, stop) for stop, n in zip(stops, counts, strict=True)]
        self.owners = np.repeat(np.arange(len(nodes)), counts)
        self._times = np.repeat([node.time for node in nodes], counts)
        self._writes = np.ascontiguousarray(np.concatenate([node.writes for node in nodes]).T)
        self._sizes = np.abs(self._writes)
        self._sizes[:, : len(sizes)] = sizes.T
        self._rounding = rounding

    def listen(self, reads: Array, time: int) -> tuple[NDArray[np.intp], Flags, NDArray[np.intp]]:
        """Some earlier writes, which of them each distinct read hears, and each read's place."""
        rows, stop = np.flatnonzero(reads.any(axis=0)), np.searchsorted(self._times, time)
        near = np.flatnonzero(self._sizes[rows, :stop].any(axis=0))
        distinct, kinds = np.unique(reads[:, rows], axis=0, return_inverse=True)
        where = np.ix_(rows, near)
        noise = self._rounding * (np.abs(distinct) @ self._sizes[where])
        return near, np.abs(distinct @ self._writes[where]) > noise, kinds.ravel()


def _entry(weights: Weights, features: int) -> tuple[Array, Array, Flags]:
    """What the input node writes, the sizes of that, and which of it depends on the input."""
    fixed = weights.pos.astype(float)
    if weights.embed is None:
        varying = sizes = np.eye(features, weights.width)
    else:
        embed = weights.embed.astype(float)
        varying, sizes = embed[1:-1] - embed[0], np.abs(embed[1:-1]) + np.abs(embed[0])
        fixed = np.vstack([fixed, embed[[0, -1]]])
    flags = np.arange(len(varying) + len(fixed)) < len(varying)
    return np.vstack([varying, fixed]), np.vstack([sizes, np.abs(fixed)]), flags


def _nodes(weights: Weights) -> Iterator[_Node]:
    """The heads and the feed-forward layers that write anything."""
    layers = weights.layers()
    size = weights.head_size
    for block in range(weights.depth):
        for head in range(weights.heads * (block in layers)):
            own = layers[block], slice(head * size, (head + 1) * size)
            q, k, v, o = (getattr(weights, f"w_{x}")[own].astype(float) for x in "qkvo")
            scoring = (q.any(axis=1) | (weights.b_q[own] != 0)) & k.any(axis=1)
            if (used := v.any(axis=1) & o.any(axis=1)).any():
                ports = {"<q>": q[scoring], "<k>": k[scoring], "<v>": v[used]}
                silent = _silent(weights, q[scoring], weights.b_q[own][scoring], block)
                yield _Node(f"a{block}.h{head}", 2 * block, ports, o[used], silent)
        # The bias is one more unit, which reads nothing and is always on.
        reads = np.vstack([weights.w_1[block], np.zeros(weights.width)])
        writes = np.vstack([weights.w_2[block].T, weights.b_2[block]]).astype(float)
        used = (reads.any(axis=1) | np.append(weights.b_1[block] > 0, True)) & writes.any(axis=1)
        if used.any():
            yield _Node(f"m{block}", 2 * block + 1, {"": reads[used]}, writes[used])


def _silent(weights: Weights, q: Array, bias: Array, block: int) -> Flags:
    """Which queries are 0 at every token but the start token, before ``block``."""
    if weights.embed is None:
        return np.zeros(len(q), bool)
    first = weights.embed[0].astype(float)
    writes = [weights.embed[:-1] - first, weights.pos[1:] + first, weights.b_2[:block]]
    writes += [*weights.w_2[:block].swapaxes(1, 2), *weights.w_o[weights.attn_block < block]]
    silent = np.ones(len(q), bool)
    for place, vectors in enumerate(writes):
        sizes = (np.abs(vectors) + 2 * np.abs(first) * (place < 2)) @ np.abs(q).T
        values = vectors @ q.T + bias * (place == 1)
        silent &= (np.abs(values) <= _rounding(weights) * sizes).all(axis=0)
    return silent


def _rounding(weights: Weights) -> float:
    """A dot product this small, against the sum of its terms' magnitudes, counts as 0."""
    return max(8 * float(np.finfo(weights.pos.dtype).eps), 1e-13)
