"""How well a method's scores for edges pick out a known circuit."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.interpret.topology import Topology
from epsformer.problem.values import shown, whole_number


@dataclass(frozen=True)
class Score:
    """``auroc`` is the chance that an edge of the circuit outranks another edge; a tie is a half.

    ``precision`` and ``recall`` are those of the ``top`` edges. One that scores 0 is never among
    them, and edges that tie for the last places share them equally.
    """

    auroc: float
    precision: float
    recall: float
    top: int

    def __str__(self) -> str:
        return (
            f"AUROC {self.auroc:.3f}, precision {self.precision:.3f} and recall "
            f"{self.recall:.3f} in the top {self.top:,}"
        )


def score(
    topology: Topology, circuit: Set[str], given: Any, top: int | None, ignore: Iterable[str]
) -> Score:
    """An edge without a score has the score 0, so there is no need to list them all."""
    ignored = {_edge(topology, edge) for edge in ([ignore] if isinstance(ignore, str) else ignore)}
    scores = {_edge(topology, edge): _size(edge, value) for edge, value in _pairs(given)}
    truth = circuit - ignored
    count, others = len(truth), topology.size - len(ignored) - len(truth)
    if not count or not others:
        raise EpsformerError("a score needs an edge in the circuit and one outside it")
    inside = np.array([scores.get(edge, 0.0) for edge in truth])
    outside = np.sort([s for e, s in scores.items() if s and e not in truth and e not in ignored])
    below = (np.searchsorted(outside, inside) + np.searchsorted(outside, inside, "right")) / 2
    zeros = others - len(outside)
    auroc = float(np.where(inside > 0, zeros + below, zeros / 2).mean() / others)

    ranked = np.sort(np.concatenate([inside[inside > 0], outside]))[::-1]
    top = min(count if top is None else whole_number("top", top, 1, topology.size), len(ranked))
    if top == 0:
        return Score(auroc, 0.0, 0.0, 0)
    last = ranked[top - 1]
    share = (top - (ranked > last).sum()) / (ranked == last).sum()
    hits = float((inside > last).sum() + share * (inside == last).sum())
    return Score(auroc, hits / top, hits / count, top)


def _pairs(given: Any) -> Iterable[tuple[Any, Any]]:
    """From a mapping, from the edges that a method chose, or from one of EAP-IG's graphs."""
    if isinstance(edges := getattr(given, "edges", None), Mapping):
        return ((name, edge.score) for name, edge in edges.items())
    if hasattr(given, "items"):
        return given.items()
    if isinstance(given, Set | list | tuple):
        return ((edge, 1.0) for edge in given)
    raise EpsformerError(f"edge_scores must map the names of edges to numbers, got {shown(given)}")


def _edge(topology: Topology, edge: Any) -> str:
    if not topology.has(edge):
        raise EpsformerError(
            f"this model has no edge {shown(edge)}: edges have names such as 'input->a0.h0<q>' "
            "and 'm0->logits', and all_edges() lists them"
        )
    return edge


def _size(edge: str, value: Any) -> float:
    try:
        number = math.nan if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if math.isnan(number):
        raise EpsformerError(f"the score of {edge!r} must be a number, got {shown(value)}")
    return abs(number)
