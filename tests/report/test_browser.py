"""The page as a reader meets it, in Chromium and in Firefox."""

import numpy as np
import pytest

import epsformer
from epsformer.model.certificate import format_bound
from epsformer.rasp import library
from epsformer.report import live, notebook_html
from tests.report.browsers import PHONE, WIDE
from tests.report.models import (
    HOSTILE,
    model,
    page,
    random_model,
    stored,
    whole_page,
    with_text,
    without_plots,
)

pytestmark = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)

# Steps to the end, and says what is cut off or out of sight on the way.
_FAULTS = """() => {
  const [faults, next] = [new Set(), document.getElementById("next")];
  next.scrollIntoView({ block: "center" });
  const place = () => JSON.stringify(next.getBoundingClientRect());
  const first = place();
  do {
    next.click();
    if (place() !== first) faults.add("Next moved");
    if (document.documentElement.scrollWidth > innerWidth) faults.add("the page is too wide");
    const cells = "td, th, h2, h3, h4, #stages .name, #map span:not([style*=hidden])";
    for (const cell of document.querySelectorAll(cells)) {
      const isCut = cell.scrollWidth > cell.clientWidth + 1;
      if (isCut || cell.getBoundingClientRect().right > innerWidth) faults.add(cell.textContent);
    }
    for (const cell of document.querySelectorAll(".tokens td")) {
      const text = document.createRange();
      text.selectNode(cell.firstChild ?? cell);
      if (text.getClientRects().length > 1) faults.add(`${cell.textContent} is broken in two`);
    }
    const [list, current] = ["#stages", "#stages [aria-current=true]"].map(
      (place) => document.querySelector(place).getBoundingClientRect());
    if (current.bottom <= list.top || current.top >= list.bottom) faults.add("stage out of view");
  } while (next.getAttribute("aria-disabled") === "false");
  return [...faults];
}"""


@pytest.mark.parametrize("size", [PHONE, WIDE], ids=["phone", "wide"])
@pytest.mark.parametrize("name", ["circuit", "table", "proof, long codes"])
def test_nothing_is_cut_and_next_stays_put(reader, name, size):
    tab = reader.open(whole_page(name) if name == "table" else page(name), size)
    assert tab.evaluate(_FAULTS) == []
    assert {len(texts) for _, texts in reader.rows("#stream")} == {model(name).tokens}
    assert tab.evaluate("[...document.images].every((image) => image.naturalWidth > 100)")


def test_stepping_through_a_model(reader):
    tab, compiled = reader.open(page("circuit"), PHONE), model("circuit")
    x = np.linspace(-0.9, 0.8, 8)[:, None] ** 3
    reader.enter(x)
    tab.keyboard.press("ArrowRight")
    assert tab.text_content("#step-name") == "input", "the arrow keys belong to the field"
    tab.focus("#next")
    trace = compiled.trace(x)
    for stage, state in zip(compiled.stages, trace.states[1:], strict=True):
        tab.keyboard.press("Enter")
        assert tab.text_content("#step-name") == stage.name
        attends = any(stage.start <= block < stage.stop for block in compiled.weights.attn_block)
        assert bool(tab.locator("#attention table").count()) == attends
        shown = [texts for name, texts in reader.rows("#stream") if name != "true value"]
        rows = tab.locator("#stream table >> nth=0 >> .index").all_text_contents()
        expected = state[:, list(map(int, rows))].T
        assert np.array(shown, float) == pytest.approx(expected, rel=1e-2, abs=1e-9)
    assert tab.is_disabled("#next") and tab.evaluate("document.activeElement.id") == "next"
    assert reader.rows("#stream")[1][0] == "true value"

    tab.evaluate("document.getElementById('stream-note').scrollIntoView({ block: 'end' })")
    assert tab.locator("#step-name").bounding_box()["y"] > 0
    tab.click("#map button >> nth=0")
    tab.check("#fine")
    tab.keyboard.press("ArrowRight")
    assert tab.text_content("#step-place") == "block 1"


def test_the_result_shows_output_truth_error_and_bound_together(reader):
    tab, compiled = reader.open(page("circuit")), model("circuit")
    x = np.array([0.5, -0.25, 1, 0, -1, 0.001, 0.125, 0.75])[:, None]
    reader.enter(" 0.5, −.25 +1,0  -1. 1e-3 0.125, 0.75,")
    shown, centred = dict(reader.rows("#result-table")), x[:, 0] - x.mean()
    truth = centred / np.sqrt(np.mean(centred**2) + 0.1)
    errors = abs(compiled(x)[:, 0] - truth)
    assert np.array(shown["true value"], float) == pytest.approx(truth, abs=errors.max() / 10)
    gaps = np.array(shown["output"], float) - np.array(shown["true value"], float)
    assert abs(gaps) == pytest.approx(errors, rel=0.15)
    assert np.array(shown["error"], float) == pytest.approx(errors, rel=0.01)
    assert float(tab.text_content("#error")) == pytest.approx(errors.max(), rel=0.01)
    assert tab.text_content("#bound") == format_bound(compiled.certificate.bound)
    assert tab.text_content("#figures .badge") == "proved" and not tab.is_visible("#warning")
    tab.click("#random")
    assert dict(reader.rows("#result-table"))["input"] == tab.input_value("#input").split(", ")
    assert float(tab.text_content("#error")) <= compiled.certificate.bound


def test_bad_input_gets_a_message_and_loses_nothing(reader):
    tab = reader.open(without_plots(random_model(True), title="dense"))
    before = reader.rows("#result-table")
    for text, message in {
        "": "Expected 1 to 12 tokens of 2 numbers each, got 0 numbers.",
        "1 2 3": "got 3 numbers",
        "0 " * 26: "got 26 numbers",
        "[[1, 2, 3], [4, 5, 6]]": "Expected 2 numbers for token 0, got 3.",
        "1,,2": "A number is missing",
        "0x10 NaN": "“0x10” is not a number.",
        "1e999 0": "too large for float64",
        "<img/src=x> 1": "“<img/src=x>” is not a number.",
    }.items():
        reader.enter(text)
        assert message in tab.text_content("#input-error")
        assert tab.input_value("#input") == text
    assert reader.rows("#result-table") == before
    reader.enter("1e308 -1e308; 0 0")
    assert tab.text_content("#input-error") == "" and tab.text_content("#bound") == "none"


def test_a_deflated_token_model_generates_and_shows_its_circuit(reader, monkeypatch):
    monkeypatch.setattr(live, "_PLAIN", 0)
    compiled = epsformer.compile(library.induction("a"), vocab="abc", tokens=12, causal=True)
    html = without_plots(compiled.data)
    assert isinstance(stored(html, "model"), str)
    tab = reader.open(html, PHONE)
    reader.enter("cabc")
    tab.click("#generate")
    assert tab.input_value("#input") == "cabc" + "".join(compiled.generate("cabc")) == "cab" * 4
    tab.click(".node.attends > .name >> nth=0")
    assert tab.locator("#detail .rows span").all_text_contents() == ["start", *"cab" * 4]
    assert tab.evaluate(_FAULTS) == []


def test_text_stays_text(reader):
    tab = reader.open(
        without_plots(with_text(model("compact, where").data, HOSTILE), title=HOSTILE)
    )
    tab.click("#next")
    for place in "#title", "#function", "#budget b", "#step-name", "#step-purpose", "#stream .name":
        assert tab.text_content(place) == HOSTILE
    reader.enter("0.99 0.99")
    assert HOSTILE in tab.text_content("#warning")
    assert tab.title() == f"{HOSTILE} · epsformer"
    assert tab.locator("img:not([src^='data:'])").count() == 0
    assert tab.locator("script").count() == 3


def test_a_notebook_shows_the_page_in_isolation(reader):
    frame = notebook_html(with_text(model("named table").data, HOSTILE))
    outer = (
        f"<!DOCTYPE html><meta charset=utf-8><link rel=icon href=data:,><h1>outer</h1>{frame * 2}"
    )
    tab = reader.open(outer, ready="h1")
    first, second = (tab.frame_locator(f"iframe >> nth={index}") for index in range(2))
    first.locator("#input").fill("12, 8")
    first.locator("#input").press("Enter")
    assert first.locator(".expected td").all_text_contents() == ["8", "8"]
    assert second.locator(".expected td").all_text_contents() == ["5", "5"]
    assert tab.locator("h1").all_text_contents() == ["outer"]
    assert tab.evaluate("document.querySelector('iframe').contentDocument") is None
