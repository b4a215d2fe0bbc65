"""Fixtures for testing pages: `open_page` runs one without a browser, `tab` in a real one."""

import pytest
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from benchmarks import browser
from vision.ui import state


@pytest.fixture
def open_page(monkeypatch):
    """`open_page("losses", picture, top=5)` gives the AppTest after its first run.

    Without a picture it shows the first sample. Keywords go into the session state.
    """
    # AppTest would treat every run as a fresh server's first, and so skip app.py.
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)

    def run(name, picture=None, **session):
        app = AppTest.from_file(browser.ROOT / "app.py", default_timeout=browser.PATIENCE_SECONDS)
        if picture is not None:
            session |= {"_pictures": {state.OWN_PHOTO: picture}, "sample": state.OWN_PHOTO}
        for key, value in session.items():
            app.session_state[key] = value
        if name != "home":
            app.switch_page(f"pages/{name}.py")
        app.run()
        assert not app.exception, app.exception[0].stack_trace
        return app

    return run


@pytest.fixture(scope="session")
def app_url():
    with browser.serve() as url:
        yield url


@pytest.fixture(scope="session")
def chromium():
    with browser.chromium() as launched:
        yield launched


@pytest.fixture
def tab(chromium):
    """A new visitor's Playwright page. Drive it with `benchmarks.browser`."""
    page = browser.new_tab(chromium)
    script_errors = []
    page.on("pageerror", lambda error: script_errors.append(error))
    yield page
    page.close()
    assert not script_errors
