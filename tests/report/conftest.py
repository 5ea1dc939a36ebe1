import pytest

from tests.report.browsers import reader_in


@pytest.fixture(scope="module")
def browser(request, tmp_path_factory):
    """Chromium, unless a test file asks for others."""
    with reader_in(getattr(request, "param", "chromium"), tmp_path_factory.mktemp("pages")) as one:
        yield one


@pytest.fixture
def reader(browser):
    """Afterwards there must have been no error, and no request for anything but the page."""
    browser.problems.clear()
    yield browser
    assert browser.problems == []
