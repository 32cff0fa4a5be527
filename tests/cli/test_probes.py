import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import flowbss
from flowbss.blocks import WriteAudio
from flowbss.recording.layout import Layout
from helpers import files_in, read_files, room_scene

GRAPH = """
blocks:
  voices: {type: demo_speech, rate: 4000, duration: 2}
  room:   {type: diffuse_room, in: voices, rt60: 0.05}
  separate: {graph: auxiva, in: room, fft_size: 256}
  choose: {type: switch, in: room, enabled: true}
"""


def probing(*wires):
    return [word for wire in wires for word in ("--probe", wire)]


def test_wires_inside_subgraphs_are_written_and_reported(cli):
    Path("g.yaml").write_text(GRAPH)
    wires = ("room", "separate.scale", "separate", "separate.white", "separate.iva.objective")
    outcome = cli("run", "g.yaml", "-o", "out", "--report", *probing(*wires, "choose.disabled"))
    assert outcome.status == 0
    assert "`choose.disabled` is empty" in outcome.err
    # A Spectrogram is heard as its inverse, which here is the method's result in some order.
    heard = [
        np.sort(read_files(*(f"out/probes/{wire}-{n}.wav" for n in (1, 2))), axis=0)
        for wire in ("separate.scale", "separate")
    ]
    assert_allclose(*heard, atol=1e-6)
    assert np.abs(soundfile.read("out/probes/separate.white-1.wav")[0]).max() <= 1
    objective = json.loads(Path("out/probes/separate.iva.objective.json").read_text())["values"]
    assert objective[-1] < objective[0]
    assert all(Path(f"out/probes/{wire}.png").stat().st_size for wire in wires)
    page = Path("out/report.html").read_text()
    assert all(f"Probe <small>{wire}" in page for wire in wires)
    assert "<h2>Plot" not in page


def test_an_unknown_wire_is_refused_before_the_work_starts(cli):
    outcome = cli("run", "demo", "-o", "out", "--probe", "rooom")
    assert outcome.status
    assert "cannot probe `rooom`" in outcome.err
    assert "`room`" in outcome.err
    assert not files_in()


def test_a_slow_signal_is_a_table_and_earlier_files_of_the_wire_go(cli):
    samples = np.random.default_rng(0).laplace(size=(3000, 2)) @ [[1, 0.5], [0.5, 1]]
    np.save("a.npy", samples)
    common = (
        "separate",
        "a.npy",
        "-o",
        "out",
        "--method",
        "fastica",
        *probing("mixture", "sources"),
    )
    assert cli(*common, "--rate", 8000).status == 0
    assert cli(*common, "--rate", 100).status == 0
    written = {path.name for path in Path("out/probes").glob("[!.]*")}
    assert written == {"mixture.csv", "mixture.png", "sources.csv", "sources.png"}
    assert_allclose(np.loadtxt("out/probes/mixture.csv", delimiter=",", skiprows=1)[:, 1:], samples)


@pytest.mark.parametrize(
    ("later", "new"),
    [
        ("separate a.npy --method fastica --probe sources", {"sources.csv", "sources.png"}),
        ("separate a.npy --method fastica", set()),
        ("apply kept.npz a.npy", set()),
    ],
)
def test_a_later_run_removes_the_probes_unless_they_were_edited(cli, later, new):
    np.save("a.npy", np.random.default_rng(0).laplace(size=(3000, 2)) @ [[1, 0.5], [0.5, 1]])
    Path("g.yaml").write_text(
        "blocks: {a: {type: noise}, b: {type: write_audio, in: a, path: probes/mine.wav}}"
    )
    first = "separate a.npy --method fastica --probe mixture --save-demixer kept.npz"
    assert cli("run", "g.yaml", "-o", "out").status == 0
    assert cli(*first.split(), "-o", "out", "--rate", 100).status == 0
    Path("out/probes/mixture.png").write_text("edited")
    status, _, err = cli(*later.split(), "-o", "out", "--rate", 100)
    assert status == 0
    assert f"not from this run, and kept: {Path('out/probes/mixture.png')}" in err
    assert set(files_in("out/probes")) == {"mine.wav", "mixture.png", *new}


@pytest.mark.filterwarnings("ignore:.*had not converged")
def test_of_a_long_recording_it_holds_the_excerpts_and_says_so(monkeypatch):
    monkeypatch.setattr(Layout, "suiting", lambda *_: Layout(24_000, 3000, 8000, 2))
    WriteAudio(path="a.wav")(room_scene()["mixture"])
    options = {"method": "auxiva", "fft_size": 512, "iterations": 5}
    result = flowbss.separate_files("a.wav", "out", probe="scale", **options)
    assert soundfile.info("out/probes/scale-1.wav").frames == 16_000
    assert "excerpts that the method learned from, which start at" in result.notes[0]
    plain = flowbss.separate_files("a.wav", "plain", **options)
    assert np.array_equal(result["sources"], plain["sources"])
