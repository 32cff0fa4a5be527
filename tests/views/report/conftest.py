import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"]))
    if not (program := next(found, None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if it asks for anything outside itself, or logs an error."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))

    def open_file(path):
        address = Path(path).absolute().as_uri()
        inside = ("data:", address)
        page.on("request", lambda sent: sent.url.startswith(inside) or trouble.append(sent.url))
        page.goto(address)
        return page

    yield open_file
    page.close()
    assert trouble == []
