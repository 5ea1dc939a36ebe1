"""A circuit as text for other tools."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from epsformer.interpret.topology import Topology, ends
from epsformer.interpret.variable import Variable
from epsformer.text import clip, printable

_PORTS = {"q": "#7b3294", "k": "#008837", "v": "#0571b0", "": "#404040"}
_SHAPES = {"a": "ellipse", "m": "box"}
_LINES, _LINE = 6, 48  # of names in a node


def as_json(
    topology: Topology,
    width: int,
    nodes: Collection[str],
    edges: Sequence[str],
    variables: Mapping[str, Variable],
) -> str:
    """EAP-IG takes an edge that is not listed to be outside, and passes over the variables."""
    inside = set(nodes)
    document = {
        "cfg": {
            "n_layers": topology.blocks,
            "n_heads": topology.heads,
            "d_model": width,
            "parallel_attn_mlp": False,
        },
        "nodes": {node: {"in_graph": node in inside} for node in topology.nodes()},
        "edges": {edge: {"score": 1.0, "in_graph": True} for edge in edges},
        "variables": {
            name: {
                "block": variable.block,
                "hook": variable.hook,
                "components": variable.components,
                "parents": variable.parents,
                "directions": variable.directions.tolist(),
                "offset": None if variable.offset is None else variable.offset.tolist(),
            }
            for name, variable in variables.items()
        },
    }
    return json.dumps(document) + "\n"


def as_dot(
    nodes: Sequence[str],
    edges: Sequence[str],
    fixed: Collection[str],
    variables: Mapping[str, Variable],
) -> str:
    """Each node lists the variables that it finishes. A fixed edge is dashed."""
    finished = defaultdict(list)
    for variable in sorted(variables.values(), key=lambda variable: not variable.named):
        for node in variable.components[-1:]:
            finished[node].append(_escaped(clip(printable(variable.name), _LINE)))
    lines = ["digraph circuit {", "  rankdir=BT;", '  node [fontname="Helvetica"];']
    for node in nodes:
        names = finished[node]
        label = "\\n".join([node, *names[:_LINES], *["..."] * (len(names) > _LINES)])
        lines.append(f'  "{node}" [label="{label}", shape={_SHAPES.get(node[0], "plaintext")}];')
    for edge in edges:
        source, target, port = ends(edge)
        look = f'color="{_PORTS[port]}", style={"dashed" if edge in fixed else "solid"}'
        lines.append(f'  "{source}" -> "{target}" [label="{port}", {look}];')
    return "\n".join([*lines, "}\n"])


def _escaped(text: str) -> str:
    """Graphviz reads escapes and HTML entities in a label."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
