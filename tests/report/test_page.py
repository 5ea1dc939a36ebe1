import sys
from dataclasses import replace
from itertools import pairwise

import matplotlib
import numpy as np
import pytest

import epsformer
from epsformer.model.certificate import format_bound
from epsformer.model.data import RowLabel, Stage
from epsformer.model.weights import Weights, shapes
from epsformer.report import render, steps
from epsformer.report.measure import Cloud, measure
from epsformer.report.target import choose_sample
from epsformer.report.walk import walk
from epsformer.runtime import reference
from tests.report.models import CASES, model, page, stream_of, with_text


@pytest.mark.parametrize("name", CASES)
def test_the_page_states_the_certificate_and_every_stage(name):
    html, compiled = page(name), model(name)
    sign = "≈" if compiled.certificate.basis == "sampled" else "≤"
    assert f"{sign}&nbsp;{format_bound(compiled.certificate.bound)}<" in html
    assert ("is at most" in html) == (sign == "≤")
    shown = [(step["start"], step["stop"]) for step in stream_of(html)["stages"][1:]]
    assert shown == [(stage.start, stage.stop) for stage in compiled.stages]
    assert ("four moves" in html) == name.startswith("proof")
    assert "://" not in html and len(html.encode()) < 2_000_000


@pytest.mark.parametrize("name", ["circuit", "float32", "proof", "compact, where", "table"])
@pytest.mark.parametrize("by", ["stage", "block"])
def test_the_stream_is_the_models_trace(name, by):
    compiled, stream = model(name), stream_of(page(name))
    trace = compiled.trace(choose_sample(compiled.data.problem, None), by=by)
    for step, state, names in zip(stream[by + "s"], trace.states, trace.rows, strict=True):
        for row in step["rows"]:
            shown = list(map(float, row["values"]))
            assert shown == pytest.approx(state[:, row["row"]], rel=1e-2, abs=1e-5)
            assert stream["names"][row["name"]][:150] == names[row["row"]][:150]


@pytest.mark.parametrize("name", ["proof", "many tokens"])
def test_attention_is_the_reference_pattern(name):
    weights, x = model(name).weights, choose_sample(model(name).data.problem, None)
    states = list(reference.states(weights, x[None]))
    shown = [step["attention"] for step in stream_of(page(name))["stages"] if step["attention"]]
    assert shown
    for attention in shown:
        layer = weights.attn_block.tolist().index(attention["block"])
        pattern = reference.attention_pattern(weights, layer, states[attention["block"]])[0]
        for head in attention["heads"]:
            shares = np.array(head["weights"], float)
            assert shares[:, :8] == pytest.approx(pattern[head["head"], :8, :8], abs=1e-3)
            assert shares.sum(axis=1) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "name", ["circuit, where", "float32", "table", "compact, where", "assumed"]
)
def test_what_is_plotted_is_within_the_certificate(name):
    data = model(name).data
    _, cloud = measure(data, choose_sample(data.problem, None))
    if data.certificate.norm == "sup":
        assert 0 < cloud.errors.max() <= data.certificate.bound
    else:
        measured = cloud.norms(data.certificate.norm)[0][-1]
        assert data.certificate.bound / 4 < measured < data.certificate.bound


def test_the_plots_come_from_the_weights():
    data = model("circuit").data
    b_2 = data.weights.b_2.copy()
    b_2[-1, 0] += 0.5
    wrong = replace(data, weights=replace(data.weights, b_2=b_2))
    sweep, cloud = measure(wrong, choose_sample(data.problem, None))
    assert sweep.model - sweep.target == pytest.approx(0.5, abs=1e-5)
    assert cloud.errors == pytest.approx(0.5, abs=1e-5)


def test_the_integral_of_a_constant_error():
    cloud = Cloud(np.full((50, 2, 1), 3.0), np.zeros((50, 2, 1)), np.log(4))
    for estimate in cloud.norms(3):
        assert estimate == pytest.approx(3 * 8 ** (1 / 3), rel=1e-6)


def test_each_move_of_the_proof_makes_its_point():
    data, x = model("proof").data, np.array([[-0.7], [0.3]])
    quantise, filtering, context, lookup = (
        [dict(example.matrices) for example in move.examples]
        for move in walk(data, x, steps.output(steps.record(data, x)))
    )
    assert quantise[0]["cells"] == [["0", "0.6"]]
    assert np.array(filtering[0]["after"], float) == pytest.approx(np.array([[0, 0.6]]), abs=1e-9)
    assert filtering[1]["after"] == [["0", "0"]]
    assert float(context[0]["codes"][0][0]) != float(context[1]["codes"][0][0])
    assert np.array(lookup[0]["output"], float) == pytest.approx(model("proof")(x).T, rel=1e-4)


def test_a_black_box_is_never_called_and_a_saved_model_gives_the_same_page(tmp_path):
    data = model("sampled").data
    assert render(replace(data, problem=replace(data.problem, function=pytest.fail))) == page(
        "sampled"
    )
    model("sampled").save(tmp_path / "m.safetensors")
    epsformer.load(tmp_path / "m.safetensors").report(tmp_path / "m.html")
    assert (tmp_path / "m.html").read_text(encoding="utf-8") == page("sampled")
    assert "Model against target" not in render(replace(data, extras={}))


def test_matplotlibs_settings_neither_matter_nor_change():
    expected, had_pyplot = page("table"), "matplotlib.pyplot" in sys.modules
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        assert render(model("table").data) == expected
        assert matplotlib.rcParams["font.size"] == 40
    assert ("matplotlib.pyplot" in sys.modules) == had_pyplot


def test_a_sample_is_shown_or_refused():
    data = model("compact, where").data
    first = stream_of(render(data, [[0.25], [1e308]]))["stages"][0]
    assert first["rows"][0]["values"] == ["0.25", "1e+308"]
    for sample, message in ([1, 2], r"shape \(2, 1\)"), ([[1], [np.nan]], "finite"):
        with pytest.raises(epsformer.EpsformerError, match=message):
            render(data, sample)


@pytest.mark.parametrize(("depth", "width"), [(1_000_000, 1), (2000, 45), (170, 40)])
def test_the_page_is_small_at_any_size(depth, width):
    data, random = with_text(model("circuit").data, "<\udc80" * 10_000), np.random.default_rng(0)
    attention = min(depth, 3000) * (width > 1)
    sizes = shapes(8, width, depth, attention)
    arrays = {name: random.normal(0, 1e-3, shape) for name, shape in sizes.items()}
    if width == 1:
        arrays["b_2"][:] = arrays["w_2"][:] = 0
    weights = Weights(**{**arrays, "attn_block": np.arange(attention)})
    cuts = np.linspace(0, depth, min(depth, 3000) + 1).astype(int).tolist()
    text = data.stages[0].name
    stages = tuple(Stage(text, a, b, text) for a, b in pairwise(cuts))
    labels = tuple(
        RowLabel(row, after, f"{row} {after} {text[:200]}")
        for after in cuts[:: len(cuts) // 200 or 1]
        for row in range(width)
    )
    html = render(replace(data, weights=weights, stages=stages, labels=labels))
    assert len(html.encode()) < 5_000_000
    shown = stream_of(html)["stages"]
    assert len(shown) <= steps.MAX_STEPS + 1 and shown[-1]["stop"] == depth
