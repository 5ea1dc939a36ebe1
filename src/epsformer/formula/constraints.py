"""What a condition says about the sub-expressions that a function shares with it.

Where ``sum(x*x) <= 1`` holds, the function's own ``sum(x*x)`` is at most 1, even on a box that
K's edge cuts. That makes ``sqrt(1 - sum(x*x))`` defined there.
"""

from collections.abc import Hashable, Iterator

import numpy as np

from epsformer.formula.graph import Graph
from epsformer.formula.influence import Mask
from epsformer.formula.ranges import node_range
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval

Limits = dict[int, list[tuple[Array, Array]]]  # node: pairs of lower and upper limits, NaN if none
Sum = tuple[tuple[int, int], ...]  # named terms with their signs, sorted
_NONE, _ZERO = np.array(np.nan), np.array(0.0)
_MAX_TERMS = 32
_KEEP_ENTRIES = ("reshape", "broadcast", "transpose", "concat")


class Constraints:
    """The comparisons that hold throughout K, matched to the nodes of ``graph``."""

    def __init__(self, graph: Graph, condition: Graph | None) -> None:
        self._condition = () if condition is None else condition.nodes
        if condition is None:
            return
        names: dict[Hashable, int] = {}
        self._names = _name(condition, names)
        self._pairs = list(comparisons(condition))
        self._nodes: dict[int, list[int]] = {}
        self._signs: Limits = {}
        own = _name(graph, names)
        sums, own_sums = _sums(condition, self._names), _sums(graph, own)
        signs = {}
        for small, large in self._pairs:
            signs[_plus(sums[large], sums[small], -1)] = (_ZERO, _NONE)
            signs[_plus(sums[small], sums[large], -1)] = (_NONE, _ZERO)
        for index, node in enumerate(graph.nodes):
            if node.value is None:
                self._nodes.setdefault(own[index], []).append(index)
            if own_sums[index] in signs:
                self._signs[index] = [signs[own_sums[index]]]

    def limits(self, box: Interval) -> tuple[Limits, Interval]:
        """Limits on nodes within K and ``box`` (n, d, batch), and the condition's range."""
        if not self._condition:
            return {}, Interval.point([1.0])
        values = [box]
        for node in self._condition[1:]:
            values.append(node_range(node, [values[a] for a in node.args]))
        found = {index: list(ends) for index, ends in self._signs.items()}
        for small, large in self._pairs:
            self._limit(found, small, _NONE, _tightest(values[large].hi, values[small], np.fmin))
            self._limit(found, large, _tightest(values[small].lo, values[large], np.fmax), _NONE)
        return found, values[-1]

    def _limit(self, found: Limits, index: int, lo: Array, hi: Array) -> None:
        """Records limits on a node of the condition, and on what it is a reshape or a root of."""
        while True:
            for match in self._nodes.get(self._names[index], ()):
                found.setdefault(match, []).append((lo, hi))
            node = self._condition[index]
            if node.op == "reshape":
                shape = self._condition[node.args[0]].shape
                lo, hi = (e.reshape(*shape, -1) if e.ndim else e for e in (lo, hi))
            elif node.op == "sqrt":
                lo, hi = Interval.point(lo).maximum(0.0).square().lo, Interval.point(hi).square().hi
            else:
                return
            index = node.args[0]


def membership(holds: Interval, count: int) -> tuple[Mask, Mask]:
    """Which of ``count`` boxes may meet K, and which lie in it, from the condition's range."""
    holds = holds.map(lambda end: end.reshape(-1, end.shape[-1]) + np.zeros(count))
    return ~np.any(holds.hi < 1, axis=0), np.all(holds.lo >= 1, axis=0)


def narrowed(value: Interval, limits: list[tuple[Array, Array]]) -> Interval:
    """``value`` moved within the limits. If it lies outside, the box has no point of K."""
    for lo, hi in limits:
        ends = (np.fmin(np.fmax(end, lo), hi) for end in (value.lo, value.hi))
        value = Interval(*ends).only(value.defined)
    return value


def _tightest(limit: Array, value: Interval, best: np.ufunc) -> Array:
    """A limit that was broadcast against ``value``, in the shape of ``value``."""
    limit = np.broadcast_to(limit, np.broadcast_shapes(limit.shape, value.shape))
    extra = limit.ndim - len(value.shape)
    axes = [i for i in range(limit.ndim - 1) if i < extra or value.shape[i - extra] == 1]
    return best.reduce(limit, tuple(axes)).reshape(*value.shape[:-1], -1)


def _name(graph: Graph, names: dict[Hashable, int]) -> list[int]:
    """A number for each node, the same for the same expression. a**2 counts as a*a."""
    found: list[int] = []
    for node in graph.nodes:
        op, args = node.op, [found[a] for a in node.args]
        if op == "pow" and np.array_equal(graph.nodes[node.args[1]].value, 2):  # type: ignore
            op, args = "mul", [args[0]] * 2
        entries = None if node.value is None else node.value.tobytes()
        operands = tuple(sorted(args) if op in ("add", "mul") else args)
        key = (op, operands, node.shape, node.axis, node.indices, entries)
        found.append(names.setdefault(key, len(names)))
    return found


def _sums(graph: Graph, names: list[int]) -> list[Sum]:
    """Each node as a sum, so that a + b <= 1 gives the sign of 1 - a - b."""
    sums: list[Sum] = []
    for node, name in zip(graph.nodes, names, strict=True):
        parts = [sums[a] for a in node.args] if node.op in ("add", "sub") else []
        if parts and len(parts[0] + parts[1]) <= _MAX_TERMS:
            sums.append(_plus(parts[0], parts[1], 1 if node.op == "add" else -1))
        else:
            sums.append(() if node.value is not None and not node.value.any() else ((name, 1),))
    return sums


def _plus(a: Sum, b: Sum, sign: int) -> Sum:
    return tuple(sorted([*a, *((name, sign * own) for name, own in b)]))


def comparisons(condition: Graph) -> Iterator[tuple[int, int]]:
    """Pairs of nodes (a, b) with a <= b wherever the condition holds.

    It follows "all entries are >= 1", and under a "not", "all entries are <= 0", down the graph.
    """
    nodes = condition.nodes
    facts: dict[int, set[bool]] = {len(nodes) - 1: {True}}
    for index in reversed(range(len(nodes))):
        op, args = nodes[index].op, nodes[index].args
        for true in facts.get(index, ()):
            if op in ("less", "less_equal"):
                yield (args[0], args[1]) if true else (args[1], args[0])
            elif op in (*_KEEP_ENTRIES, *(("minimum", "min") if true else ("maximum", "max"))):
                for arg in args:
                    facts.setdefault(arg, set()).add(true)
            elif op == "sub" and np.array_equal(nodes[args[0]].value, 1):  # type: ignore
                facts.setdefault(args[1], set()).add(not true)
