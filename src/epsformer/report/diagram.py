"""A circuit as levels of nodes, from the input to the logits, for the page's diagram.

A small circuit has a node for each head and for each block's units. In a larger one a block's
heads become one node, and then so do runs of blocks.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from epsformer.interpret.topology import ends
from epsformer.model.data import Stage
from epsformer.text import counted

MAX_LEVELS = 40
MAX_NODES = 100

Key = tuple[float, int, int]  # a node's first block, 0 for heads or 1 for units, and its head

_COMPONENT = re.compile(r"a(\d+)\.h(\d+)|m(\d+)")
_ENDS = {"input": (-1, 0, -1), "logits": (float("inf"), 0, -1)}
_ABOUT = {"input": "The embedded input and its positions.", "logits": "The model's output."}


def diagram(
    edges: Iterable[str], makers: Sequence[Iterable[str]], stages: Sequence[Stage]
) -> dict[str, Any]:
    """``edges`` are named as in EAP-IG. ``makers`` has the nodes that write each variable."""
    links = sorted(map(ends, edges))
    makers = [list(names) or ["input"] for names in makers]
    names = {*_ENDS, *(n for link in links for n in link[:2]), *(n for m in makers for n in m)}
    keys = {name: _key(name) for name in names}
    groups = next(found for found in _groupings(keys, stages) if _is_small(found))
    order = sorted(set(groups.values()))
    places = {name: order.index(group) for name, group in groups.items()}
    levels = sorted({group[:2] for group in order})
    nodes: list[dict[str, Any]] = [
        _node(sorted((keys[name], name) for name in names if places[name] == place))
        | {"level": levels.index(group[:2]), "variables": [], "helps": []}
        for place, group in enumerate(order)
    ]
    for variable, made_by in enumerate(makers):
        *helpers, last = sorted({places[name] for name in made_by})
        nodes[last]["variables"].append(variable)
        for place in helpers:
            nodes[place]["helps"].append(variable)
    joined = {
        (places[source], places[target], port if nodes[places[target]]["head"] is not None else "")
        for source, target, port in links
        if places[source] != places[target]
    }
    return {"nodes": nodes, "edges": sorted(joined)}


def _key(name: str) -> Key:
    if (match := _COMPONENT.fullmatch(name)) is None:
        return _ENDS[name]
    block, head, units = match.groups()
    return (int(units), 1, -1) if units else (int(block), 0, int(head))


def _is_small(groups: Mapping[str, Key]) -> bool:
    nodes = set(groups.values())
    return len(nodes) <= MAX_NODES and len({node[:2] for node in nodes}) <= MAX_LEVELS


def _groupings(keys: Mapping[str, Key], stages: Sequence[Stage]) -> Iterable[dict[str, Key]]:
    """Ever coarser ways to give each name a node. The last is always small."""
    yield dict(keys)
    starts = {0, *(stage.start for stage in stages)}
    attending = {int(block) for block, _, head in keys.values() if head >= 0}
    apart = sorted(starts | attending | {block + 1 for block in attending})
    yield _by_runs(keys, apart, heads_apart=True)
    yield {name: (*key[:2], -1) for name, key in keys.items()}
    yield _by_runs(keys, apart, heads_apart=False)
    yield _by_runs(keys, sorted(starts), heads_apart=False)
    cuts = sorted(starts)[:: -(-len(starts) // (MAX_LEVELS - 2))]
    yield {n: k if n in _ENDS else (bisect_right(cuts, k[0]), 0, -1) for n, k in keys.items()}


def _by_runs(keys: Mapping[str, Key], cuts: list[int], heads_apart: bool) -> dict[str, Key]:
    """One node for the blocks from each cut to the next. A first block's heads stay before it."""
    groups = {}
    for name, (block, part, head) in keys.items():
        start = block if name in _ENDS else cuts[bisect_right(cuts, block) - 1]
        is_first = block == start and part == 0
        groups[name] = (start, 0, head if heads_apart else -1) if is_first else (start, 1, -1)
    return groups


def _node(members: list[tuple[Key, str]]) -> dict[str, Any]:
    ((start, _, head), name), ((last, _, _), last_name) = members[0], members[-1]
    if name in _ENDS:
        return {"name": name, "about": _ABOUT[name], "attends": False, "head": None}
    heads = sum(key[2] >= 0 for key, _ in members)
    blocks = f"block {start:,}" if start == last else f"blocks {start:,} to {last:,}"
    about = f"The ReLU units of {blocks}."
    if heads:
        units = ", and ReLU units," * (heads < len(members))
        about = f"{counted(heads, 'head')}{units} in {blocks}."
    return {
        "name": name if len(members) == 1 else f"{name} … {last_name}",
        "about": about,
        "start": start,
        "stop": last + 1,
        "attends": heads > 0,
        "head": head if len(members) == heads == 1 else None,
    }
