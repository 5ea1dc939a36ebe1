"""The page in Chromium, opened from a local file."""

import shutil

import pytest

from epsformer.report import notebook_html, render
from tests.report.models import HOSTILE, model, page, with_text

playwright = pytest.importorskip("playwright.sync_api")

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    if (path := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=path, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page. Afterwards there must have been no error, and no request for anything else."""
    tab, problems, file = browser.new_page(), [], tmp_path / "report.html"
    tab.on("pageerror", problems.append)
    tab.on("console", lambda message: problems.append(message.text))
    tab.on(
        "request", lambda r: r.url.startswith(("data:", file.as_uri())) or problems.append(r.url)
    )

    def open_page(html):
        file.write_text(html, encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield open_page
    tab.close()
    assert problems == []


@pytest.mark.parametrize("name", ["circuit", "proof", "table"])
def test_stepping_through_a_model(visit, name):
    tab, stages = visit(page(name)), model(name).stages
    assert tab.evaluate("[...document.images].every((image) => image.naturalWidth > 100)")
    assert tab.inner_text("#step-name") == "input" and tab.is_disabled("#back")
    for stage in stages:
        tab.keyboard.press("ArrowRight")
        assert tab.text_content("#step-name")[:90] == stage.name[:90]
        attends = any(stage.start <= block < stage.stop for block in model(name).weights.attn_block)
        assert bool(tab.locator("#attention table").count()) == attends
    assert tab.is_disabled("#next") and "true value" in tab.inner_text("#stream")
    tab.click("#map button >> nth=0")
    assert tab.text_content("#stages [aria-current=true] .name")[:90] == stages[0].name[:90]
    tab.check("#fine")
    tab.click("#next")
    assert tab.inner_text("#step-place") == "block 1"
    for width in 380, 1920:
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_text_stays_text(visit):
    tab = visit(render(with_text(model("compact, where").data, HOSTILE), title=HOSTILE))
    tab.click("#next")
    for place in "#title", "#function", "#budget b", "#step-name", "#step-purpose", "#stream .name":
        assert tab.text_content(place) == HOSTILE
    assert tab.title() == f"{HOSTILE} · epsformer"
    assert tab.locator("img:not([src^='data:'])").count() == 0
    assert tab.locator("script").count() == 2


def test_a_notebook_shows_the_page_in_isolation(visit):
    frame = notebook_html(with_text(model("table").data, HOSTILE))
    tab = visit(f"<meta charset=utf-8><link rel=icon href=data:,><h1>outer</h1>{frame}{frame}")
    first, second = (tab.frame_locator(f"iframe >> nth={index}") for index in range(2))
    first.locator("#next").click()
    assert first.locator("#step-name").text_content() == HOSTILE
    assert second.locator("#step-name").text_content() == "input"
    assert tab.locator("h1").all_text_contents() == ["outer"]
    assert tab.evaluate("document.querySelector('iframe').contentDocument") is None
