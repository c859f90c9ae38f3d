import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.servers import PATIENCE_SECONDS


@pytest.fixture(scope="module")
def browser():
    """$CHROMIUM, or else the system's Chromium, or else the one from `playwright install chromium`."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A request beyond loopback is never sent, and fails the test."""
    refused = []

    def refuse(route):
        refused.append(route.request.url)
        route.abort()

    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), refuse)
        yield context.new_page()
    assert refused == []


@pytest.fixture(scope="module", autouse=True)
def _own_jupyter_folders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jupyter")
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("CONFIG", "DATA", "RUNTIME"):
            patch.setenv(f"JUPYTER_{kind}_DIR", str(folder / kind.lower()))
        yield
