import shutil
from typing import NamedTuple

import pytest
from hypothesis import settings

from flowbss.cli import main
from flowbss.experiments.recipe import _cache_for
from flowbss.numerics.threads import available_cores
from flowbss.wiring.cache import cache

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs on every core. Tests that are named run in this process."""
    named = config.option.file_or_dir or config.option.keyword
    return 0 if named else available_cores()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _reusing_nothing_of_other_tests():
    cache.clear()
    _cache_for.cache_clear()


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process: `cli("run", "demo")`."""

    def invoke(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        notices = (line for line in err.splitlines(True) if not line.startswith("Compiling"))
        return Outcome(stopped.value.code or 0, out, "".join(notices))

    return invoke


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"]))
    if not (program := next(found, None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)
