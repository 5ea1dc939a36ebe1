"""The circuit as a diagram."""

import itertools

import pytest

from epsformer.model.data import Stage
from epsformer.report.diagram import MAX_LEVELS, MAX_NODES, diagram


def test_a_small_circuit_keeps_every_node_and_edge():
    edges = {"input->a0.h0<q>", "a0.h0->a1.h2<k>", "a1.h2->m1", "m1->logits", "input->a1.h2<v>"}
    found = diagram(edges, [[], ["a0.h0"], ["a1.h2", "m1"]], [Stage("all", 0, 2, "")])
    names = [node["name"] for node in found["nodes"]]
    assert names == ["input", "a0.h0", "a1.h2", "m1", "logits"]
    assert [node["variables"] for node in found["nodes"]] == [[0], [1], [], [2], []]
    assert {f"{names[a]}->{names[b]}" + f"<{p}>" * bool(p) for a, b, p in found["edges"]} == edges


@pytest.mark.parametrize(
    ("depth", "heads", "every", "stage"),
    [(300, 2, 60, 25), (12, 16, 1, 1), (48, 16, 1, 4), (3000, 1, 2, 3), (90, 2, 1, 90)],
)
def test_a_large_circuit_is_grouped_and_still_flows_downwards(depth, heads, every, stage):
    levels = [["input"]]
    for block in range(depth):
        levels += [[f"a{block}.h{h}" for h in range(heads)]] * (block % every == 0) + [
            [f"m{block}"]
        ]
    edges = [
        f"{a}->{b}" + "<v>" * b.startswith("a")
        for above, below in itertools.pairwise([*levels, ["logits"]])
        for a, b in itertools.product(above, below)
    ]
    stages = [Stage("", start, start + stage, "") for start in range(0, depth, stage)]
    found = diagram(edges, [level[:1] for level in levels], stages)
    nodes = found["nodes"]
    assert len(nodes) <= MAX_NODES and nodes[-1]["level"] < MAX_LEVELS
    assert all(nodes[a]["level"] < nodes[b]["level"] for a, b, _ in found["edges"])
    assert {b for _, b, _ in found["edges"]} == set(range(1, len(nodes)))
    assert sorted(v for node in nodes for v in node["variables"]) == list(range(len(levels)))
    reached = {b for n in nodes if n["attends"] for b in range(n["start"], n["stop"])}
    assert reached >= set(range(0, depth, every))
    assert sum(node["head"] is not None for node in nodes) == (10 if every == 60 else 0)
