"""What the release at commit a4a2a8e wrote still opens whole. Never write `stored/` anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import flowbss
from flowbss import Graph
from flowbss.blocks import DemoSpeech, FirMixer
from flowbss.experiments import sweep
from flowbss.experiments.rows import SavedRows
from helpers import close_microphones, conversation, room_scene, sdr_gain, snr

STORED = Path(__file__).parent / "stored"


def test_a_saved_copy_of_auto_separates():
    graph, scene = Graph.load(STORED / "auto.yaml"), room_scene()
    assert graph.definition.params["iterations"] == 12
    assert graph.definition.nodes["ica"].type == "auxiva"
    assert sdr_gain(graph(scene["mixture"]), scene) > 15


def test_a_saved_copy_of_own_voices_cleans_a_track_that_was_muted():
    images = close_microphones(conversation([[(0, 7)], [(5, 12)]], 12))
    images[:, 1, :16_000] = 0
    microphones = flowbss.Signal(images.sum(axis=0), 8000)
    tracks = Graph.load(STORED / "own_voices.yaml")(
        flowbss.blocks.Prepare()(microphones), microphones
    )
    own = images[[0, 1], [0, 1]]
    assert np.all(snr(tracks.data, own) > snr(microphones.data, own) + 8)


def test_a_saved_graph_that_gives_per_bin_ica_a_rule_runs_that_rule():
    saved, shipped = (
        Graph.load(name).set("iterations", 3).set("ica.tolerance", 0)(room_scene()["mixture"])
        for name in (STORED / "variable_step.yaml", "variable_step")
    )
    np.testing.assert_array_equal(saved.data, shipped.data)
    assert sdr_gain(saved, room_scene()) > 3


def test_a_saved_demixer_separates_its_mixture():
    mixer = FirMixer(filters=[["1", "0.6z^-3"], ["0.5z^-2", "1"]])
    scene = mixer.all_outputs(DemoSpeech(rate=8000, duration=4)())
    sf.write("mixture.wav", scene["mixture"].data.T, 8000, "FLOAT")
    sources = flowbss.apply(STORED / "demixer.npz", "mixture.wav", "out")["sources"]
    assert sources.levels == pytest.approx([-30.5, -34.9], abs=0.06)  # as that release printed
    assert sdr_gain(sources, scene) > 15


def test_saved_rows_are_read_whole_and_kept_by_the_next_sweep():
    Path("out").mkdir()
    before = Path(shutil.copy(STORED / "rows.jsonl", "out")).read_text()
    entries = [json.loads(line) for line in before.splitlines()[1:]]
    rows = [SavedRows(Path("out")).find(entry["key"]) for entry in entries]
    assert [row.labels["leak"] for row in rows] == [0.3, 0.6]
    assert [row.figures for row in rows] == [entry["row"]["figures"] for entry in entries]
    again = sweep(STORED / "grid.yaml", output="out").rows
    assert again[0].figures["scores.sir"] == pytest.approx(rows[0].figures["scores.sir"], abs=0.1)
    assert Path("out/rows.jsonl").read_text().startswith(before)
