import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card.
]
PATIENCE_MS = 240_000  # A busy machine draws WebGL slowly.


@pytest.fixture(scope="module")
def start_browser():
    """Start Chromium on a profile's folder, and list its errors, dialogs and requests beyond this disk."""
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium on the PATH")

    @contextmanager
    def started(profile):
        faults, screen = [], {"width": 1280, "height": 720}
        browser = playwright.chromium.launch_persistent_context(
            profile, executable_path=chromium, args=FLAGS, offline=True, viewport=screen
        )
        browser.set_default_timeout(PATIENCE_MS)
        browser.on("console", lambda message: message.type == "error" and faults.append(message.text))
        browser.on("weberror", lambda error: faults.append(str(error.error)))
        browser.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        browser.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url),
        )
        try:
            yield browser, faults
        finally:
            browser.close()

    with sync_playwright() as playwright:
        yield started


@pytest.fixture(scope="module")
def browser(start_browser, tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def faults(browser):
    """What has gone wrong in the browser. A test takes out what it expects."""
    found = browser[1]
    found.clear()
    yield found
    assert not found


@pytest.fixture
def page(browser, faults):
    tab = browser[0].new_page()
    yield tab
    tab.close()
