"""All the nodes and edges of a model, as EAP-IG names them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from epsformer.check.wiring import MAX_EDGES
from epsformer.errors import EpsformerError

_EDGE = re.compile(r"([\w.]+)->([\w.]+)(?:<([qkv])>)?")
_NODE = re.compile(r"a(0|[1-9]\d{0,8})\.h(0|[1-9]\d{0,8})|m(0|[1-9]\d{0,8})", re.ASCII)


def ends(edge: str) -> tuple[str, ...]:
    """The source, the target and the port. Text that is no edge has three empty ones.

    >>> ends("m0->a1.h2<k>"), ends("input->m0")
    (('m0', 'a1.h2', 'k'), ('input', 'm0', ''))
    """
    match = _EDGE.fullmatch(edge)
    return match.groups("") if match else ("", "", "")


@dataclass(frozen=True)
class Topology:
    """Every block has ``heads`` heads, also where their weights are 0."""

    blocks: int
    heads: int

    def nodes(self) -> Iterator[str]:
        yield "input"
        for block in range(self.blocks):
            yield from (f"a{block}.h{head}" for head in range(self.heads))
            yield f"m{block}"
        yield "logits"

    @property
    def size(self) -> int:
        """The number of edges."""
        before = [1 + block * (self.heads + 1) for block in range(self.blocks + 1)]
        return sum((3 * self.heads + 1) * n + self.heads for n in before[:-1]) + before[-1]

    def edges(self) -> list[str]:
        if self.size > MAX_EDGES:
            raise EpsformerError(
                f"this model has {self.size:,} edges, and at most {MAX_EDGES:,} can be listed: "
                "compile with architecture='wide', which takes fewer blocks"
            )
        nodes, edges = list(self.nodes()), list[str]()
        for place, target in enumerate(nodes):
            is_head = target.startswith("a")
            sources = nodes[: place - (place - 1) % (self.heads + 1) * is_head]
            for port in ("<q>", "<k>", "<v>") if is_head else ("",):
                edges += (f"{source}->{target}{port}" for source in sources)
        return edges

    def has(self, edge: object) -> bool:
        source, target, port = ends(edge) if isinstance(edge, str) else ("", "", "")
        start, stop = self._time(source), self._time(target)
        if start is None or stop is None:
            return False
        return start < stop and bool(port) == target.startswith("a")

    def _time(self, node: str) -> int | None:
        if (match := _NODE.fullmatch(node)) is None:
            return {"input": -1, "logits": 2 * self.blocks}.get(node)
        block, head, units = match.groups()
        time = 2 * int(units) + 1 if units else 2 * int(block)
        return time if time < 2 * self.blocks and int(head or 0) < self.heads else None
