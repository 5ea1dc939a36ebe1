"""The numbers that the page computes, against Python's."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer.formula import graph as ops
from epsformer.formula.evaluate import compute, evaluate
from epsformer.formula.graph import Node
from epsformer.formula.parsing.parse import parse
from epsformer.formula.serialise import to_json
from epsformer.numeric.functions import FUNCTIONS
from epsformer.report import grid
from epsformer.report.target import choose_sample, standing, target
from epsformer.runtime import reference
from tests.report.models import CASES, model, page, random_model, recorded, stored, without_plots

_RUN = """(x) => {
  const run = view.model.run(x);
  const { limit, excluded } = verdictOn(view.page, view.mesh, run);
  const { output, truth, standing, error } = run;
  return { output, truth, standing, error, limit: limit && limit.value, kind: excluded?.kind };
}"""
_INSIDES = """() => ({
  states: view.run.history.map(({ after, rows }) => (
    [after, Object.entries(rows).map(([row, values]) => [+row, floatsOf(view.run, values)])])),
  patterns: [...view.run.effects.keys()].map((block) => [block, view.run.patterns(block)]),
})"""
FORMULAS = [
    "x @ x.T @ x - x.sum(axis=0) / (1 + x.mean(axis=1, keepdims=True)**2) * x.prod(axis=0)",
    "sort(x, axis=0)[::-1] + sort(x, axis=1) + cumsum(x, axis=0) - x.min(axis=0) + x.max()",
    "softmax(x, axis=0) + softmax(x, axis=1) * logsumexp(x, axis=0)",
    "where(x < 0.1, minimum(x, 0.1), maximum(sqrt(abs(x)), 0.7)) + (x <= 0)",
    "concatenate([x[:, 1:], x.T.reshape(4, 3), broadcast_to(x[0, 0], (4, 2))], axis=1)",
    "(x[:, None, :, None] @ x[None, :, None, :]).transpose(1, 3, 0, 2).reshape(4, -1)",
]


def inputs(problem, count):
    """The opening sample, random points of the box and beyond it, and one with equal tokens."""
    random, first = np.random.default_rng(5), choose_sample(problem, None)
    x = random.uniform(problem.lo, problem.hi, (count, *problem.lo.shape))
    x[0, 0, 0] = problem.hi.max() + 0.25
    x[1, -1] = x[1, 0]
    if problem.table is not None:
        x[2:4] = problem.table.inputs[1], problem.table.inputs[1, ::-1]
    return [first, *x.astype(problem.dtype).astype(float)]


@pytest.mark.parametrize("name", CASES)
def test_outputs_and_true_values_are_pythons(reader, name):
    compiled, tab = model(name), reader.open(page(name))
    problem = compiled.data.problem
    noise = 1e-4 if problem.dtype == "float32" else 1e-10
    for x in inputs(problem, 4 if problem.tokens > 4 else 12):
        found = tab.evaluate(_RUN, x.tolist())
        with warnings.catch_warnings(action="ignore"):
            expected = compiled(x)
        assert found["standing"] == standing(problem, x)
        if found["standing"] != "table":  # off its rows, a table's model depends on every rounding
            scale = abs(expected).max() or 1e-300 if name == "tiny scale" else 1
            assert found["output"] == pytest.approx(expected, rel=noise, abs=noise * scale)
        if np.isfinite(truth := target(problem, x[None])[0]).all():
            assert found["truth"] == pytest.approx(truth, rel=1e-12, abs=1e-12)
        if found["limit"] is not None and found["error"] is not None and name != "null set":
            assert found["error"] <= found["limit"]
        if found["standing"] == "inside" and found["kind"] != "strip":
            assert (found["kind"] is not None) == grid.excluded(compiled.data, x[None])[0]


def test_a_proof_gets_more_bits_than_float64(reader):
    compiled = model("proof, long codes")
    x = np.array(stored(page("proof, long codes"), "data")["sample"])
    assert abs(reference.forward(compiled.weights, x[None], 1)[0] - compiled(x)).max() > 0.1
    reader.open(page("proof, long codes"))
    shown = dict(reader.rows("#move-lookup"))
    assert np.array(shown["output"], float) == pytest.approx(compiled(x)[:, 0], rel=1e-4)
    assert any(int(code) != float(code) for code in shown["code"])


def test_the_output_comes_from_the_weights(reader):
    data = model("circuit").data
    b_2 = data.weights.b_2.copy()
    b_2[-1, 0] += 0.5
    tab = reader.open(without_plots(replace(data, weights=replace(data.weights, b_2=b_2))))
    assert tab.text_content("#error") == "0.5"
    assert "above the bound" in tab.text_content("#result-note")


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("make", [without_plots, recorded])
def test_states_and_patterns_of_any_architecture_mask_and_length(reader, causal, make):
    data = random_model(causal)
    x = np.random.default_rng(2).uniform(-1, 1, (11, 2))
    tab = reader.open(make(data, x))
    for length in (11, 1, 5) if make is without_plots else (11,):
        if length < 11:
            reader.enter(x[:length])
        held = length if make is without_plots else 8
        found, states = (
            tab.evaluate(_INSIDES),
            list(reference.states(data.weights, x[None, :length])),
        )
        assert [after for after, _ in found["states"]] == list(range(0, 5, 1 + (make is recorded)))
        for after, rows in found["states"]:
            shown = np.array([values for row, values in rows if row < 6]).T
            assert shown == pytest.approx(states[after][0, :held], rel=1e-9)
        for layer, (block, heads) in zip(range(3), found["patterns"], strict=True):
            pattern = reference.attention_pattern(data.weights, layer, states[block])[0]
            for head, expected in zip(heads, pattern, strict=True):
                for j, row in zip(range(held), head["weights"], strict=True):
                    seen = j + 1 if causal else held
                    assert row[:seen] == pytest.approx(expected[j, :seen], abs=1e-4)
                    assert sum(row) == pytest.approx(1, abs=1e-3)
        assert dict(reader.rows("#result-table"))["input 1"] == list(map(str, x[:held, 1].tolist()))
        assert tab.evaluate("view.run.truth") == pytest.approx(x[:held].cumsum(axis=0))


@pytest.mark.parametrize("name", ["proof", "proof, positions", "named table"])
def test_a_recording_shows_what_a_run_does(reader, name):
    texts = []
    for html in page(name), recorded(model(name).data):
        tab = reader.open(html)
        tab.click("#stages li:last-child button")
        places = "#result, .example, #stream, #plane-note"
        texts.append(tab.eval_on_selector_all(places, "(all) => all.map((e) => e.innerText)"))
    assert texts[0] == texts[1]
    assert "too large to run in the page" in tab.text_content("#fixed")
    assert tab.locator("#input").count() == 0


def test_a_large_model_is_deflated_and_still_runs(reader):
    compiled = epsformer.compile("x*sum(x)", tokens=2, domain=(0, 1), mesh=150)
    html, x = without_plots(compiled.data), np.array([[0.123], [0.877]])
    assert '"tensors"' not in html
    tab = reader.open(html)
    assert tab.evaluate(_RUN, x.tolist())["output"] == compiled(x).tolist()


def test_every_operation_of_a_graph_has_a_form_in_the_page(reader):
    tab = reader.open(page("zero"))
    known = tab.evaluate("Object.keys({ ...ELEMENTWISE, ...ALONG_AXIS, ...WHOLE_ARRAY })")
    lists = (value for name, value in vars(ops).items() if name.isupper())
    documented = {line.split("``")[1] for line in ops.__doc__.splitlines() if line.startswith("``")}
    every = {*FUNCTIONS, *documented, *(op for names in lists for op in names)}
    assert every - {"input"} == set(known)

    x, used = np.random.default_rng(0).uniform(-1, 1, (4, 3)), {"chebyshev", "where", *FUNCTIONS}
    for formula in FORMULAS:
        graph = parse(formula, 4, 3)
        used |= {node.op for node in graph.nodes}
        found = tab.evaluate("([g, x]) => evaluateGraph(g, x)", [to_json(graph), x.tolist()])
        assert found == pytest.approx(evaluate(graph, x[None]).ravel(), rel=1e-12), formula
    assert used == every


def test_every_function_is_pythons(reader):
    tab, random = reader.open(page("zero")), np.random.default_rng(0)
    sizes = np.r_[0, 1e-300, 1e-9, 0.5, 1, 2.5, 30.25, 160.5, 800.5, random.uniform(0, 14, 60)]
    x = np.r_[sizes, -sizes[1:], random.uniform(-1, 1, 30)]
    for name, function in FUNCTIONS.items():
        found = np.array(tab.evaluate("([f, x]) => x.map((v) => FUNCTIONS[f](v))", [name, list(x)]))
        with np.errstate(all="ignore"):
            expected = function.numpy(x)
        defined = np.isfinite(expected)
        floor = 4e-15 if name in ("sinc", "gammaln") else 1e-305
        assert found[defined] == pytest.approx(expected[defined], rel=1e-12, abs=floor), name
        assert not np.isfinite(found[~defined]).any(), name

    table = np.c_[[-3.0, 0.5, 4, 9], random.normal(size=(4, 9))]
    curve = Node("chebyshev", (0, 1), (len(x), 1))
    nodes = Node("input", (), curve.shape), Node("const", (), table.shape, value=table), curve
    found = tab.evaluate("([g, x]) => evaluateGraph(g, x)", [to_json(ops.Graph(nodes)), list(x)])
    assert found == pytest.approx(compute(curve, [x, table[..., None]]), abs=1e-12)


def test_a_choice_needs_only_its_chosen_side(reader):
    nodes = [Node("input", (), (2, 1)), Node("const", (), (1, 1), value=np.zeros((1, 1)))]
    nodes += [Node(op, args, (2, 1)) for op, args in (("less", (0, 1)), ("sqrt", (0,)))]
    graph = to_json(ops.Graph((*nodes, Node("where", (2, 0, 3), (2, 1)))))
    tab = reader.open(page("zero"))
    assert tab.evaluate("(g) => evaluateGraph(g, [[-4], [4]])", graph) == [-4, 2]
