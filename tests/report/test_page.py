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
from epsformer.report import outline, render
from epsformer.report.measure import Cloud, measure
from epsformer.report.target import choose_sample
from tests.report.models import (
    CASES,
    model,
    random_model,
    stored,
    whole_page,
    with_text,
    without_plots,
)


@pytest.mark.parametrize("name", CASES)
def test_the_page_states_the_certificate_and_every_stage(name):
    html, compiled = whole_page(name), model(name)
    sign = "≈" if compiled.certificate.basis == "sampled" else "≤"
    assert f"{sign}&nbsp;{format_bound(compiled.certificate.bound)}<" in html
    assert ("is estimated at" in html) == (sign == "≈")
    assert stored(html, "data")["isLive"]
    shown = [(step["start"], step["stop"]) for step in stored(html, "data")["stages"][1:]]
    assert shown == [(stage.start, stage.stop) for stage in compiled.stages]
    assert ("<h2>The proof in four moves" in html) == name.startswith("proof")
    assert "://" not in html and len(html.encode()) < 2_000_000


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


def test_the_plots_shade_the_excluded_cells():
    sweep, _ = measure(model("proof").data, np.array([[0.2], [0.7]]))
    shaded = sweep.values[sweep.excluded]
    assert (shaded.min(), shaded.max()) == pytest.approx((4 / 6, 5 / 6), abs=0.01)
    data = model("compact, where").data
    sweep, _ = measure(data, np.array([[0.2], [0.7]]))
    plain = (sweep.inside > 0) & ~sweep.excluded
    assert sweep.error[plain].max() <= data.certificate.interior_error
    assert sweep.excluded.any()


@pytest.mark.parametrize("claims", [{}, {"mesh": "six", "lo": 1, "hi": [["1/0"]], "strips": []}])
def test_a_model_with_damaged_claims_still_has_a_page(claims):
    html = without_plots(replace(model("proof").data, claims=claims))
    assert stored(html, "data")["region"]["mesh"] is None and "<h2>The proof" not in html


@pytest.mark.parametrize("name", ["circuit", "fit"])
def test_a_circuit_with_damaged_claims_has_a_page_but_no_diagram(name):
    assert stored(whole_page(name), "data")["circuit"]["edges"]
    for claims in {}, {key: [1] for key in model(name).data.claims}:
        html = without_plots(replace(model(name).data, claims=claims))
        assert stored(html, "data")["circuit"] is None


def test_a_saved_model_gives_the_same_page(tmp_path):
    data = model("sampled").data
    model("sampled").save(tmp_path / "m.safetensors")
    epsformer.load(tmp_path / "m.safetensors").report(tmp_path / "m.html")
    assert (tmp_path / "m.html").read_text(encoding="utf-8") == whole_page("sampled")
    assert "Model against target" not in render(replace(data, extras={}))


def test_matplotlibs_settings_neither_matter_nor_change():
    expected, had_pyplot = whole_page("table"), "matplotlib.pyplot" in sys.modules
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        assert render(model("table").data) == expected
        assert matplotlib.rcParams["font.size"] == 40
    assert ("matplotlib.pyplot" in sys.modules) == had_pyplot


def test_a_sample_is_shown_or_refused():
    data = model("compact, where").data
    assert stored(render(data, [[0.25], [1e308]]), "data")["sample"] == [[0.25], [1e308]]
    with pytest.raises(epsformer.EpsformerError, match=r"n in range\(1, 13\), got \(13, 2\)"):
        render(random_model(True), np.zeros((13, 2)))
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
    assert ("too large to run in the page" in html) == (depth > 170)
    shown = stored(html, "data")["stages"]
    assert len(shown) <= outline.MAX_STEPS + 1 and shown[-1]["stop"] == depth
