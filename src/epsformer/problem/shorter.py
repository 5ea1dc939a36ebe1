"""The function at the shorter lengths of a range, read when it is asked for.

All of them at once could take gigabytes, as a mask has n² entries. So a formula is kept as its
text, and a traced callable as compressed JSON.
"""

import json
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from epsformer.errors import EpsformerError, muted
from epsformer.formula.graph import Graph
from epsformer.formula.parsing.parse import parse
from epsformer.formula.serialise import from_json, names_to_json, to_json, with_names
from epsformer.problem import limits
from epsformer.text import counted

_KEPT_CONSTANTS = 4096  # a graph with no more is read only once


class _Graphs(Sequence[Graph]):
    """A graph for each of ``lengths``, with the features and outputs of ``longest``."""

    def __init__(self, lengths: range, longest: Graph) -> None:
        self._lengths, self._features, self._outputs = lengths, longest.features, longest.outputs
        self._kept: dict[int, Graph] = {}

    def _read(self, length: int) -> Graph:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._lengths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self[i] for i in range(len(self))[index])
        length = self._lengths[index]
        if length in self._kept:
            return self._kept[length]
        with at_length(length):
            graph = self._read(length)
            require_shape(graph, length, self._features, self._outputs)
        if _constants(graph) <= _KEPT_CONSTANTS:
            self._kept[length] = graph
        return graph


class ParsedGraphs(_Graphs):
    """The graphs of a formula."""

    def __init__(self, lengths: range, longest: Graph, formula: str) -> None:
        super().__init__(lengths, longest)
        require_affordable(lengths, longest, is_traced=False)
        self._formula = formula

    def _read(self, length: int) -> Graph:
        return parse(self._formula, length, self._features)


class PackedGraphs(_Graphs):
    """The graphs of a callable: ``packed`` has a zlib stream of JSON, untrusted, for each."""

    def __init__(self, lengths: range, longest: Graph, packed: Iterable[bytes]) -> None:
        super().__init__(lengths, longest)
        require_affordable(lengths, longest, is_traced=True)
        self.packed = tuple(packed)

    def _read(self, length: int) -> Graph:
        packed = self.packed[self._lengths.index(length)]
        try:
            text = zlib.decompressobj().decompress(packed, limits.MAX_GRAPH_BYTES)
            content = json.loads(text)
            nodes, names = content["graph"], content["names"]
        except (zlib.error, ValueError, TypeError, KeyError, RecursionError) as error:
            raise EpsformerError(f"its stored graph is damaged or too large: {error}") from None
        return with_names(from_json(nodes), names)


def pack(graph: Graph) -> bytes:
    """``graph`` as `PackedGraphs` holds it."""
    content = {"graph": to_json(graph), "names": names_to_json(graph)}
    text = json.dumps(content, separators=(",", ":")).encode()
    if len(text) > limits.MAX_GRAPH_BYTES:
        raise EpsformerError(
            f"its graph takes {len(text):,} bytes, and the limit is {limits.MAX_GRAPH_BYTES:,}"
        )
    return zlib.compress(text)


def require_shape(graph: Graph, tokens: int, features: int, outputs: int) -> None:
    """Refuse a graph that does not take (tokens, features) to (tokens, outputs)."""
    expected = (tokens, features), (tokens, outputs)
    actual = graph.nodes[0].shape, graph.nodes[-1].shape
    if actual != expected:
        raise EpsformerError(
            "the function takes {} to {}, and not {} to {}".format(*actual, *expected)
            + ". One model has the same number of outputs at every length"
        )


def require_affordable(lengths: range, longest: Graph, is_traced: bool) -> None:
    """Refuse, before the work, to read a function like ``longest`` at all of ``lengths``."""
    most_constants = limits.MAX_RANGE_STORED if is_traced else limits.MAX_RANGE_CONSTANTS
    entries = sum(math.prod(node.shape) for node in longest.nodes) if is_traced else 0
    for what, size, limit in (
        ("operations", len(longest.nodes), limits.MAX_RANGE_OPERATIONS),
        ("constants and indices", _constants(longest), most_constants),
        ("array entries", entries, limits.MAX_RANGE_ENTRIES),
    ):
        if size * len(lengths) > limit:
            raise EpsformerError(
                f"the function is read at every length, and {len(lengths) + 1:,} lengths of up to "
                f"{size:,} {what} are over the limit of {limit:,} in all: ask for at most "
                f"{limit // size + 1:,} lengths"
            )


@contextmanager
def at_length(length: int) -> Iterator[None]:
    """Say in a refusal which length it is about. Warnings are left to the longest length."""
    try:
        with muted():
            yield
    except EpsformerError as error:
        error.args = (f"with {counted(length, 'token')}, which is in the range, {error}",)
        raise


def _constants(graph: Graph) -> int:
    return sum(len(n.indices) if n.value is None else n.value.size for n in graph.nodes)
