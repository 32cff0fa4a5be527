"""`separate_files`, `apply` and `batch` do what the commands do."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import flowbss
from flowbss import FlowError, Graph, History, Signal
from flowbss.blocks import DiffuseRoom
from flowbss.experiments import batch
from helpers import close_microphones, conversation, read_files, room_scene, snr

pytestmark = pytest.mark.usefixtures("short_segments")

RATE = 8000
DRY = conversation([[(0, 14)], [(8, 22)]], 22)
LONG = DiffuseRoom(rt60=0.15)(Signal(DRY, RATE)).data


def saved(name, samples):
    sf.write(name, samples.T, RATE, "FLOAT")
    return name


def assert_same_audio(first, second):
    one, other = (
        {path.relative_to(top): sf.read(path)[0] for path in Path(top).rglob("*.wav")}
        for top in (first, second)
    )
    assert one
    np.testing.assert_equal(one, other)


def test_a_long_recording_and_its_demixer(cli):
    file = saved("long.wav", LONG)
    cli("separate", file, "-o", "typed", "--method", "fast", "--save-demixer", "typed.npz")
    result = flowbss.separate_files(Path(file), "called", method="fast", save_demixer="called.npz")
    assert_same_audio("typed", "called")
    files = [path for path in result.files if path.suffix == ".wav"]
    np.testing.assert_array_equal(result["sources"].data, read_files(*files))

    cli("apply", "typed.npz", file, "-o", "typed_again", "--channels", "0-1")
    flowbss.apply("called.npz", [file], "called_again", channels=[0, 1])
    assert_same_audio("typed_again", "called_again")


def test_a_long_array_goes_the_way_of_a_long_file():
    samples = LONG.astype(np.float32)
    written = flowbss.separate_files(saved("long.wav", samples), "out", method="fast")["sources"]
    sources = flowbss.separate(samples, RATE, method="fast")
    assert sources.flags.writeable
    assert snr(sources, written.data).min() > 120


@pytest.mark.filterwarnings("ignore:.*left out what")
def test_separate_recorders(cli):
    files = [saved("a.wav", LONG[0, : 12 * RATE]), saved("b.wav", LONG[1, RATE : 12 * RATE])]
    cli("separate", *files, "-o", "typed", "--sync", "--method", "fast")
    result = flowbss.separate_files(files, "called", sync=True, method="fast")
    assert result["clocks"]["offset_ms"][1] == pytest.approx(1000, abs=2)
    assert_same_audio("typed", "called")


def test_tracks_and_batches(cli):
    host, guest = close_microphones(DRY).sum(axis=0)
    files = [saved("host.wav", host), saved("guest.wav", guest)]
    cli("separate", *files, "-o", "typed", "--method", "debleed")
    result = flowbss.separate_files(files, "called", method="debleed")
    assert [path.name for path in result.files] == files
    assert_same_audio("typed", "called")

    Path("corpus").mkdir()
    saved("corpus/talk.wav", LONG)
    cli("batch", "corpus", "-o", "typed_all", "--method", "fast", "--set", "iterations=5")
    rows = batch("corpus", "called_all", method="fast", iterations=5)
    assert [(folder.name, row.error) for folder, row in rows.items()] == [("talk", None)]
    assert_same_audio("typed_all", "called_all")


@pytest.mark.filterwarnings("ignore:.*had not converged")
def test_every_output_comes_back(cli):
    mixture = room_scene()["mixture"].data
    assert isinstance(flowbss.separate_array(mixture, RATE, method="fdica")["history"], History)
    outcome = cli("separate", saved("m.wav", mixture), "-o", "out", "--method", "fdica", "--json")
    assert json.loads(outcome.out)["outputs"]["history"]["values"]


def test_other_signals_of_a_long_recording_are_joined_and_written():
    graph = Graph.from_yaml("""
        inputs: {mixture: Signal}
        blocks:
          apart: {graph: fast, in: mixture}
          soft:  {type: gain, in: mixture, db: -20}
          stft:  {type: stft, in: mixture}
        outputs: {sources: apart, soft: soft, spectra: stft}
    """)
    with pytest.warns(flowbss.FlowWarning, match="left out `spectra`"):
        result = flowbss.separate_files(saved("long.wav", LONG), "out", method=graph)
    assert result["spectra"] is None
    assert snr(read_files("out/soft.wav"), LONG / 10).min() > 120


def test_an_array_is_not_taken_for_files():
    with pytest.raises(FlowError, match=r"use `flowbss\.separate`"):
        flowbss.separate_files(LONG, "out")


def test_a_methods_plot_without_a_path_is_written_under_its_blocks_name():
    graph = flowbss.Graph.load("fast").insert("look", "plot_spectrograms", on="order")
    sf.write("party.wav", room_scene()["mixture"].data[:, :8000].T, 8000)
    flowbss.separate_files("party.wav", "out", method=graph)
    assert Path("out/look.png").read_bytes().startswith(b"\x89PNG")
