"""f, continued a little way past the edge of its domain.

sqrt(1 - sum(x*x)) is defined on the unit ball, but on no box that crosses the sphere. Clipping the
operand of each root or inverse function changes nothing where f is defined, and gives such a box
an enclosure.
"""

from dataclasses import replace

import numpy as np

from epsformer.formula.defined import require_defined
from epsformer.formula.graph import Graph, Node
from epsformer.problem import Problem

_CLIPS = {
    "sqrt": {"maximum": 0.0},
    "arccosh": {"maximum": 1.0},
    "arcsin": {"maximum": -1.0, "minimum": 1.0},
    "arccos": {"maximum": -1.0, "minimum": 1.0},
}


def extension(problem: Problem, graph: Graph) -> Graph:
    """A graph that equals ``graph`` on K. Refuses unless ``graph`` is defined on all of K."""
    require_defined(graph, problem.lo, problem.hi, problem.condition)
    nodes: list[Node] = []
    moved: list[int] = []
    for node in graph.nodes:
        args = [moved[arg] for arg in node.args]
        for op, limit in _clips(graph, node).items():
            nodes.append(Node("const", (), (), value=np.array(limit)))
            nodes.append(Node(op, (args[0], len(nodes) - 1), nodes[args[0]].shape))
            args[0] = len(nodes) - 1
        moved.append(len(nodes))
        nodes.append(replace(node, args=tuple(args)))
    return Graph(tuple(nodes))


def _clips(graph: Graph, node: Node) -> dict[str, float]:
    if node.op == "pow":
        power = graph.nodes[node.args[1]].value
        if power is not None and (power != np.round(power)).all():
            return _CLIPS["sqrt"]
    return _CLIPS.get(node.op, {})
