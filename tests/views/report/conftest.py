from pathlib import Path

import pytest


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
