"""Opens pages in a real browser, from local files."""

import itertools
import shutil
from contextlib import contextmanager

import pytest

PHONE, WIDE = {"width": 390, "height": 844}, {"width": 1920, "height": 1080}

_SMALL = {"width": 900, "height": 400}  # which is quick to paint
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--disable-quic",
    "--disable-features=RenderDocument,SpareRendererForSitePerProcess,BackForwardCache",
    "--no-first-run",
]
_ROWS = """(tables) => {
  const rows = [];
  for (const table of tables) {
    table.querySelectorAll("tbody").forEach((body, index) => {
      rows[index] ??= [body.querySelector(".name").textContent, []];
      rows[index][1].push(...[...body.querySelectorAll("td")].map((td) => td.firstChild?.data));
    });
  }
  return rows;
}"""


class Reader:
    """One tab. ``problems`` gathers its errors, and its requests for anything but the page."""

    def __init__(self, tab, folder):
        self.tab, self.problems = tab, []
        self._files = (folder / f"{number}.html" for number in itertools.count())
        own = ("data:", "about:", folder.as_uri())
        tab.on("pageerror", lambda error: self.problems.append(error))
        tab.on("console", lambda message: self.problems.append(message.text))
        tab.on("request", lambda r: r.url.startswith(own) or self.problems.append(r.url))

    def open(self, html, size=_SMALL, ready="body.ready"):
        file = next(self._files)
        file.write_text(html, encoding="utf-8")
        self.tab.set_viewport_size(size)
        self.tab.goto(file.as_uri())
        self.tab.wait_for_selector(ready)
        return self.tab

    def enter(self, text):
        field = self.tab.get_by_label("Input", exact=True)
        field.fill(text if isinstance(text, str) else str(text.tolist()))
        field.press("Enter")

    def rows(self, place):
        """(name, texts) for each row of the table in ``place``, with its bands joined."""
        return [tuple(row) for row in self.tab.eval_on_selector_all(f"{place} .tokens", _ROWS)]


@contextmanager
def reader_in(name, folder):
    playwright = pytest.importorskip("playwright.sync_api")
    if (path := shutil.which(name) or shutil.which(f"{name}-esr")) is None:
        pytest.skip(f"{name} is not installed")
    with playwright.sync_playwright() as driver:
        if name == "firefox":  # a stock build, driven through WebDriver BiDi
            browser = driver.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            browser = driver.chromium.launch(executable_path=path, args=_QUIET)
        try:
            yield Reader(browser.new_page(), folder)
        finally:
            browser.close()
