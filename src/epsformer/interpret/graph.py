"""A model's circuit: its nodes, its edges and its variables."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

from epsformer.check.fit import as_circuit
from epsformer.check.wiring import Wiring, wiring
from epsformer.errors import EpsformerError
from epsformer.files import PathLike, atomic
from epsformer.interpret import formats
from epsformer.interpret.numbers import Numbers
from epsformer.interpret.scoring import Score, score
from epsformer.interpret.tokens import token_variables
from epsformer.interpret.topology import Topology, ends
from epsformer.interpret.variable import Variable
from epsformer.model.data import ModelData
from epsformer.problem.values import path_name
from epsformer.text import counted


class Circuit:
    """What the checker finds in a model's weights. Nodes and edges are named as in EAP-IG."""

    def __init__(self, data: ModelData) -> None:
        method = data.problem.method
        if method not in ("circuit", "fit", "tokens"):
            raise EpsformerError(
                f"a model of method {method!r} looks its function up, and has no circuit of "
                "variables: compile with method='circuit' or 'fit'"
            )
        self.data = as_circuit(data) if method == "fit" else data
        self.numbers = None if method == "tokens" else Numbers(self.data)
        found = token_variables(data) if self.numbers is None else self.numbers.variables
        self.variables: Mapping[str, Variable] = MappingProxyType(found)
        self._topology = Topology(max(data.weights.depth, 1), data.weights.heads)

    @cached_property
    def _wiring(self) -> Wiring:
        return wiring(self.data.weights, self.data.problem.features, self.data.problem.outputs)

    @cached_property
    def edges(self) -> frozenset[str]:
        """Those that carry anything to the output, such as "a0.h0->a1.h0<k>"."""
        return frozenset(self._wiring.edges)

    @property
    def fixed(self) -> frozenset[str]:
        """The edges that carry the same for all inputs of one length, such as positions."""
        return self._wiring.fixed

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        """The ends of the edges, in the order in which they run."""
        used = {"input", "logits", *(end for edge in self.edges for end in ends(edge)[:2])}
        return tuple(node for node in self._topology.nodes() if node in used)

    def all_edges(self) -> list[str]:
        """Every edge of the model, in the circuit or not: what a method chooses from."""
        return self._topology.edges()

    def score(
        self, edge_scores: Any, *, top: int | None = None, ignore: Iterable[str] = ()
    ) -> Score:
        """How well a method's scores, by edge name, pick out the circuit. Their signs are dropped.

        Precision and recall are those of the ``top`` edges, by default as many as the circuit has.
        The edges in ``ignore`` count neither way.
        """
        return score(self._topology, self.edges, edge_scores, top, ignore)

    def to_json(self, path: PathLike) -> None:
        """Write a file that EAP-IG's ``Graph.from_json`` reads."""
        width, edges = self.data.weights.width, self._wiring.edges
        _write(path, formats.as_json(self._topology, width, self.nodes, edges, self.variables))

    def to_dot(self, path: PathLike) -> None:
        """Write a Graphviz file."""
        _write(path, formats.as_dot(self.nodes, self._wiring.edges, self.fixed, self.variables))

    def save(self, path: PathLike) -> None:
        """Write DOT if the name ends in .dot or .gv, and JSON otherwise."""
        is_dot = path_name("path", path).lower().endswith((".dot", ".gv"))
        (self.to_dot if is_dot else self.to_json)(path)

    def __repr__(self) -> str:
        sizes = len(self.nodes), len(self.edges), len(self.variables)
        return f"<Circuit: {', '.join(map(counted, sizes, ('node', 'edge', 'variable')))}>"


def circuit(data: ModelData) -> Circuit:
    """Raises `CheckError` if the weights do not compute the model's program."""
    return Circuit(data)


def _write(path: PathLike, text: str) -> None:
    with atomic(path_name("path", path)) as draft:
        draft.write_text(text, encoding="utf-8")
