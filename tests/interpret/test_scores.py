"""Scores against their definitions, and the files against what their readers need."""

import json
import shutil
import subprocess
from itertools import product
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from epsformer import EpsformerError, named
from tests.interpret import models


@pytest.fixture(scope="module")
def found():
    return models.gallery("induction").disguise(0).circuit()


@pytest.mark.parametrize("seed", range(6))
def test_the_figures_follow_their_definitions(found, seed):
    rng, edges = np.random.default_rng(seed), found.all_edges()
    ignored = found.fixed if seed % 2 else set()
    draws = rng.normal(size=len(edges)) + [edge in found.edges for edge in edges]
    scores = dict(zip(edges, draws.round() if seed < 3 else draws, strict=True))
    sizes = {edge: abs(score) for edge, score in scores.items() if edge not in ignored}
    truth = found.edges - ignored
    pairs = product(truth, sizes.keys() - truth)
    score = found.score({e: s for e, s in scores.items() if s}, ignore=ignored)
    assert score.auroc == pytest.approx(
        np.mean([(1 + np.sign(sizes[a] - sizes[b])) / 2 for a, b in pairs])
    )
    if seed >= 3:
        hits = len(truth & set(sorted(sizes, key=sizes.get)[-20:]))
        score = found.score(scores, top=20, ignore=ignored)
        assert (score.precision, score.recall) == (hits / 20, hits / len(truth))


def test_perfect_empty_and_tied_scores(found):
    assert str(found.score(found.edges)) == (
        "AUROC 1.000, precision 1.000 and recall 1.000 in the top 9"
    )
    assert vars(found.score({})) == {"auroc": 0.5, "precision": 0, "recall": 0, "top": 0}
    tied = found.score(dict.fromkeys(found.all_edges(), 1))
    assert (tied.auroc, tied.precision) == pytest.approx((0.5, 9 / len(found.all_edges())))
    graph = SimpleNamespace(edges={edge: SimpleNamespace(score=-2) for edge in found.edges})
    assert found.score(graph).auroc == 1


@pytest.mark.parametrize(
    "edge", ["m1->m0", "m0->a0.h0<q>", "input->a0.h0", "input->m0<q>", "input->m2", "a0.h9->m1", 3]
)
def test_an_edge_that_the_model_lacks_is_refused(found, edge):
    with pytest.raises(EpsformerError, match="has no edge"):
        found.score({edge: 1})


@pytest.mark.parametrize("scores", [{"m0->m1": np.nan}, {"m0->m1": "1"}, {"m0->m1": None}, 3])
def test_a_score_must_be_a_number(found, scores):
    with pytest.raises(EpsformerError, match=r"must be a number|must map"):
        found.score(scores)


@pytest.mark.parametrize("name", ["adder", "sort"])
def test_the_json_has_what_eap_ig_reads(name, tmp_path):
    model = models.gallery(name)
    model.circuit().save(path := tmp_path / "circuit.json")
    document = json.loads(path.read_text())
    blocks, heads = model.depth, model.architecture.heads
    assert document["cfg"] == {
        **{"n_layers": blocks, "n_heads": heads, "d_model": model.width},
        "parallel_attn_mlp": False,
    }
    times = {f"a{b}.h{h}": 2 * b for b in range(blocks) for h in range(heads)}
    times |= {f"m{b}": 2 * b + 1 for b in range(blocks)} | {"input": -1, "logits": 2 * blocks}
    every = {
        f"{a}->{b}{port}"
        for a, b in product(times, times)
        for port in (("<q>", "<k>", "<v>") if b[0] == "a" else ("",))
        if times[a] < times[b]
    }
    assert sorted(model.circuit().all_edges()) == sorted(every)
    assert document["nodes"] == {n: {"in_graph": n in model.circuit().nodes} for n in times}
    inside = {"score": 1.0, "in_graph": True}
    assert document["edges"] == dict.fromkeys(model.circuit().edges & every, inside)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_every_edge_and_keeps_names_as_text(tmp_path):
    name = 'a"]; <b> &lt; \\N'
    found = models.formula(lambda x: named(x * x.mean(), name), "wide").circuit()
    found.save(path := tmp_path / "circuit.dot")
    drawn = json.loads(subprocess.check_output(["dot", "-Tjson", path]))
    names = [node["name"] for node in drawn["objects"]]
    assert (
        name in ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg", path])).itertext()
    )
    assert found.edges == {
        f"{names[e['tail']]}->{names[e['head']]}" + f"<{e['label']}>" * bool(e["label"])
        for e in drawn["edges"]
    }
