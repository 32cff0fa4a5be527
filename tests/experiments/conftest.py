import shutil
import sys
from pathlib import Path

import pytest

from flowbss import Graph
from flowbss.authoring import registry
from flowbss.experiments.source_code import Plugin

GRAPH = """\
params: {a: 1, b: 1}
blocks:
  probe: {type: probe, a: $a, b: $b}
outputs: {scores: probe}
"""


@pytest.fixture
def graph(tmp_path):
    """A graph of one plug-in block. Both are files in the working folder, for a test to edit."""
    shutil.copy(Path(__file__).with_name("probe.py"), tmp_path)
    Plugin("probe", "probe", str(tmp_path / "probe.py"), "").load()
    (tmp_path / "graph.yaml").write_text(GRAPH)
    yield Graph.load("graph.yaml")
    del registry._types["probe"], sys.modules["probe"]


@pytest.fixture
def runs(tmp_path):
    """Gives the `a`, the process and the threads of each run that the probe has started."""

    def read():
        log = tmp_path / "runs.log"
        lines = map(str.split, log.read_text().splitlines() if log.exists() else [])
        return [(float(a), int(process), threads) for a, process, threads in lines]

    return read
