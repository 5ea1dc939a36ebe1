"""The circuit as a diagram."""

import itertools

import numpy as np
import pytest

import epsformer
from epsformer.model.data import Stage
from epsformer.rasp import library
from epsformer.report import render
from epsformer.report.diagram import MAX_LEVELS, MAX_NODES, diagram
from epsformer.runtime import reference
from tests.report.browsers import PHONE
from tests.report.models import model, recorded, without_plots


def test_a_small_circuit_keeps_every_node_and_edge():
    edges = {"input->a0.h0<q>", "a0.h0->a1.h2<k>", "a1.h2->m1", "m1->logits", "input->a1.h2<v>"}
    found = diagram(edges, [[], ["a0.h0"], ["a1.h2", "m1"]], [Stage("all", 0, 2, "")])
    names = [node["name"] for node in found["nodes"]]
    assert names == ["input", "a0.h0", "a1.h2", "m1", "logits"]
    assert [node["variables"] for node in found["nodes"]] == [[0], [1], [], [2], []]
    assert found["nodes"][2]["helps"] == [2]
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


def test_a_click_leads_to_a_heads_pattern_or_a_variables_values(reader):
    example = library.gallery()["induction"]
    compiled = epsformer.compile(example.program, vocab="abc", tokens=8, causal=True)
    tab = reader.open(render(compiled.data), PHONE)
    reader.enter("abcab")
    circuit = compiled.circuit()
    assert tab.locator(".node > .name").all_text_contents() == list(circuit.nodes)
    assert tab.locator("#edges path").count() == len(circuit.edges)
    tab.click(".node > .name:text-is('a1.h0')")
    assert tab.get_attribute("#detail .pattern", "data-head") == "a1.h0"
    # The last "b" reads the "c" that followed the first.
    assert tab.locator("#detail tr:last-child > *").all_text_contents() == list("b000100")
    assert 0 <= tab.locator("#detail .pattern").bounding_box()["y"] < PHONE["height"]
    tab.click(".node .variable:text-is('previous')")
    assert dict(reader.rows("#detail"))["value"] == ["None", *"abca"]
    tab.click("#detail .variable:text-is('indices')")
    assert tab.text_content("#detail h3") == "indices"


@pytest.mark.parametrize("make", [without_plots, recorded])
def test_the_variables_of_a_formula_have_their_values(reader, make):
    compiled, x = model("circuit"), np.linspace(-0.9, 0.8, 8)[:, None] ** 3
    tab = reader.open(make(compiled.data, x))
    tab.click(".node .variable:text-is('c')")
    shown = np.array(dict(reader.rows("#detail"))["value"], float)
    assert shown == pytest.approx(x[:, 0] - x.mean(), rel=1e-4)
    found = tab.evaluate("view.page.variables.map((_, k) => view.run.variable(k).values)")
    states = list(reference.states(compiled.weights, x[None]))
    for values, variable in zip(found, compiled.circuit().variables.values(), strict=True):
        stream = states[variable.block]
        if variable.hook.endswith("mid"):
            layer = compiled.weights.attn_block.tolist().index(variable.block - 1)
            stream = reference.attend(compiled.weights, layer, states[variable.block - 1])
        assert pytest.approx(variable.decode(stream)[0], abs=1e-9) == np.array(values).T
