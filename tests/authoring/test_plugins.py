import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from jsonschema import Draft7Validator

from flowbss import Block, FlowWarning, Signal
from flowbss.authoring import catalogue, registry
from flowbss.authoring.plugins import load_file
from flowbss.blocks import Auxiva, MatrixMixer, PerBinIca, Stft, Whiten
from flowbss.cli import app
from helpers import ROOT, room_scene, sdr_gain

PACKAGE = ROOT / "docs/plugin"
TUTORIAL = PACKAGE / "my_blocks.py"
HALVE = '''\
from flowbss import Block, Signal
class Halve(Block):
    """Turn it down."""
    def run(self, signal: Signal) -> Signal:
        return signal.with_data(signal.data / 2)
'''


@pytest.fixture(autouse=True)
def _only_our_blocks(monkeypatch):
    monkeypatch.setattr(registry, "_types", registry.builtin_types())
    monkeypatch.setattr(catalogue, "_searched", set())


def plugin(text, name="mine.py"):
    Path(name).write_text(text)
    return name


def plugin_types(out):
    return [about["type"] for about in json.loads(out) if about["stage"] == "plug-ins"]


def test_the_page_quotes_the_whole_package_exactly():
    page = (ROOT / "docs/writing-blocks.md").read_text(encoding="utf-8")
    quoted = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert "\n\n".join(quoted[:3]) == TUTORIAL.read_text()
    assert f"```toml\n{(PACKAGE / 'pyproject.toml').read_text()}```" in page


def test_the_pages_own_graph_separates(cli):
    page = (ROOT / "docs/writing-blocks.md").read_text(encoding="utf-8")
    Path("panned.yaml").write_text(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[0])
    outcome = cli("run", "panned.yaml", "--plugin", TUTORIAL, "--json")
    assert json.loads(outcome.out)["outputs"]["scores"]["mean"]["sdr_gain"] > 20


def test_the_tutorial_is_installed_as_a_package_and_runs(tmp_path):
    shutil.copytree(PACKAGE, "source")  # a build leaves files beside its source
    installer = ["uv", "pip", "install", "--offline", "--no-cache", "--python", sys.executable]
    if not shutil.which("uv"):
        installer = [sys.executable, "-m", "pip", "install"]
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--target", "site"]
    subprocess.run([*installer, *options, "./source"], check=True)
    shutil.rmtree("source")
    Path("g.yaml").write_text("""\
blocks:
  voices: {type: demo_speech, rate: 8000, duration: 6}
  room:   {type: diffuse_room, in: voices, rt60: 0.15}
  found:  {graph: fdica, in: room, align.type: align_by_envelope, ica.tolerance: 0, iterations: 20}
  score:  {type: bss_eval, in: {estimate: found, reference: room.images}}
outputs: {scores: score}
""")
    path = os.pathsep.join([str(tmp_path / "site"), str(ROOT)])
    printed = subprocess.check_output(
        [sys.executable, "-m", "flowbss", "run", "g.yaml", "--json"],
        env={**os.environ, "PYTHONPATH": path},
    )
    assert json.loads(printed)["outputs"]["scores"]["mean"]["sdr_gain"] > 10


def test_the_tutorials_blocks_separate():
    load_file(TUTORIAL)
    scene = room_scene()
    white = Whiten()(Stft()(scene["mixture"]))
    student = catalogue.find("student_iva")(tolerance=0, iterations=40)(white)
    assert sdr_gain(student, scene) > sdr_gain(Auxiva(tolerance=0, iterations=40)(white), scene) - 3

    bins = PerBinIca(tolerance=0, iterations=20)(white)
    shuffled = bins.permute(np.random.default_rng(0).random((len(bins.data), 2)).argsort())
    assert sdr_gain(shuffled, scene) < 3
    assert sdr_gain(catalogue.find("align_by_envelope")()(shuffled), scene) > 10

    tones = Signal(np.sin(np.outer([0.1, 0.7, 1.9], np.arange(4000))), 8000)
    mixed = MatrixMixer().all_outputs(tones)
    assert sdr_gain(catalogue.find("amuse")()(mixed["mixture"]), mixed) > 20


def test_every_command_that_takes_a_graph_or_lists_blocks_offers_it():
    for command in app.registered_commands:
        options = inspect.signature(command.callback).parameters
        if "sets" in options or command.callback.__name__ in ("blocks", "schema"):
            assert "plugins" in options, command.callback.__name__


def test_a_file_adds_its_blocks_to_help_the_schema_and_pictures(cli):
    assert "Turn it down." in cli("blocks", "halve", "--plugin", plugin(HALVE)).out
    assert "halve" in cli("draw", "fast", "--swap", "ready=halve", "--plugin", "mine.py").out
    nested = """\
from pydantic import BaseModel
from flowbss import Block
class Band(BaseModel):
    edges: tuple[int, int]
class Bands(Block):
    bands: list[Band]
    def run(self) -> None: ...
"""
    status, out, err = cli("schema", "--plugin", plugin(nested, "nested.py"))
    assert (status, err) == (0, "")
    schema = Draft7Validator(json.loads(out))
    for edges, valid in (([1, "$top"], True), ([1, "top"], False)):
        graph = {"blocks": {"b": {"type": "bands", "bands": [{"edges": edges}]}}}
        assert schema.is_valid(graph) == valid


def test_a_sweeps_workers_get_the_file(cli):
    Path("g.yaml").write_text("""\
blocks:
  voices: {type: demo_speech, rate: 8000, duration: 1}
  mix:    {type: matrix_mixer, in: voices}
  unmix:  {type: amuse, in: mix}
  score:  {type: bss_eval, in: {estimate: unmix, reference: mix.images}, taps: 8}
outputs: {scores: score}
""")
    sweep = ("sweep", "g.yaml", "--plugin", TUTORIAL, "--set", "unmix.lag=1,2")
    here = cli(*sweep)
    assert here.status == 0
    assert cli(*sweep, "--jobs", "2") == here


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HALVE + "import missing", "No module named 'missing' (bad.py, line 6)"),
        ("def (", "SyntaxError: invalid syntax (bad.py, line 1)"),
        ("import sys\nsys.exit(3)", "SystemExit: 3 (bad.py, line 2)"),
        (HALVE.replace(": Signal", ""), "Halve.run needs a type annotation on `signal`"),
        (HALVE.replace("-> Signal", "-> 'Sound'"), "name 'Sound' is not defined"),
        (HALVE.replace('"""Turn it down."""', "seed: int = 0"), "`seed`: it is reserved"),
        (HALVE.replace('"""Turn it down."""', "x: Signal"), "`halve` of the plug-in bad.py was"),
        (HALVE.replace("Halve", "Stft"), "flowbss has a block `stft` already: rename the class"),
        (HALVE.replace("Halve", "Amuse"), "another plug-in has that name"),
        (HALVE.replace("def run", "def apply"), "skipped: it has no method `run`"),
        ("import flowbss\nclass Iva(flowbss.Separator): ...", "no method `source_model`"),
        ("from flowbss import Block, Separator", "bad.py adds no block"),
    ],
)
def test_a_broken_file_is_reported_and_stops_nothing_else(cli, text, message):
    files = ("--plugin", TUTORIAL, "--plugin", plugin(text, "bad.py"))
    status, out, err = cli("blocks", "--json", *files)
    assert status == 0
    assert message in err
    assert all(line.startswith("warning: ") for line in err.splitlines())
    assert plugin_types(out) == ["align_by_envelope", "amuse", "student_iva"]
    assert catalogue.find("stft") is Stft
    assert "lag" in catalogue.find("amuse").model_fields


def test_a_broken_block_leaves_the_others_in_its_file(cli):
    text = HALVE + "class Bare(Block):\n    def run(self, signal): ..."
    assert plugin_types(cli("blocks", "--json", "--plugin", plugin(text)).out) == ["halve"]


def test_a_broken_package_is_reported_and_stops_nothing_else(cli, tmp_path, monkeypatch):
    plugin(HALVE, "sound_plugin.py")
    Path("two-1.dist-info").mkdir()
    Path("two-1.dist-info/METADATA").write_text("Name: two\nVersion: 1\n")
    entries = "[flowbss.blocks]\nbad = absent_plugin\ngood = sound_plugin\n"
    Path("two-1.dist-info/entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    status, out, err = cli("blocks", "--json")
    del sys.modules["sound_plugin"]
    assert (status, plugin_types(out)) == (0, ["halve"])
    assert "the plug-in `bad` was skipped: ModuleNotFoundError" in err


def test_a_file_does_not_stand_in_for_the_module_of_its_name():
    load_file(Path(plugin(HALVE, "json.py")))
    assert sys.modules["json"] is json


def test_a_missing_file_is_the_users_mistake(cli):
    assert cli("blocks", "--plugin", "no.py") == (2, "", "error: there is no plug-in file no.py\n")


def test_a_class_named_like_one_of_ours_is_told_so():
    with pytest.warns(FlowWarning, match="flowbss has a block `stft`"):

        class Stft(Block):
            def run(self) -> None: ...

    assert catalogue.find("stft") is not Stft
