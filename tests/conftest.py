from typing import NamedTuple

import pytest
from hypothesis import settings

from flowbss.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
