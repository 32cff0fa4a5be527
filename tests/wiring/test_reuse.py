import sys
import tracemalloc
import types
from pathlib import Path

import numpy as np
import pytest
import soundfile

import flowbss
from flowbss import Block, Context, FlowError, FlowWarning, Graph, Observer, Signal
from flowbss.experiments import sweep

SCENE = """
blocks:
  voices: {type: demo_speech, rate: 4000, duration: 2}
  room:   {type: diffuse_room, in: voices, rt60: 0.05}
  separate: {graph: auxiva, in: room, fft_size: 256}
  score:  {type: bss_eval, in: {estimate: separate, reference: room.images}, taps: 8}
  save:   {type: write_audio, in: separate, path: "source_{n}.wav"}
outputs: {sources: separate, scores: score}
"""


@pytest.fixture
def scene():
    return Graph.from_yaml(SCENE)


@pytest.fixture
def started(monkeypatch):
    """The names of the blocks that ran."""
    from flowbss.authoring.run import Run

    names, call = [], Run.call
    monkeypatch.setattr(Run, "call", lambda *given: names.append(given[1]) or call(*given))
    return names


def chain(*blocks):
    graph = Graph()
    wire = graph.add_input("signal", Signal)
    for n, block in enumerate(blocks):
        wire = graph.add(f"b{n}", block, wire)
    graph.add_output("out", wire)
    return graph


def ones(length=10):
    return {"signal": Signal(np.ones(length), 100)}


def test_only_what_follows_a_change_runs_again_and_the_result_is_the_same(scene, started):
    first = scene.run(output="a")
    started.clear()
    second = scene.set("score.taps", 16).run(output="b")
    assert started == ["score", "save"]
    assert second.seconds["separate.iva"] == first.seconds["separate.iva"]
    assert "separate.iva" in second.reused
    fresh = scene.set("score.taps", 16).run(output="c", reuse=False)
    assert not fresh.reused
    assert second["scores"].means == fresh["scores"].means != first["scores"].means
    assert np.array_equal(*(soundfile.read(f"{folder}/source_1.wav")[0] for folder in "bc"))
    assert scene.set("room.rt60", 0.06).run().reused == ["voices"]
    assert not scene.run(seed=1).reused


@pytest.mark.parametrize("limit", [500e6, 0.7e6])
def test_a_sweep_over_the_last_block_separates_once_for_each_seed(
    scene, started, limit, monkeypatch
):
    monkeypatch.setattr(flowbss.cache, "limit", limit)  # the smaller holds only the last values
    rows = sweep(scene, {"score.taps": [4, 8, 16]}, seeds=2).rows
    assert (started.count("separate.iva"), started.count("score")) == (2, 6)
    alone = scene.set("score.taps", 16).run(seed=1, reuse=False)["scores"].means["sdr"]
    assert rows[-1].figures["scores.sdr"] == alone


def test_warnings_and_notes_come_again():
    class Talkative(Block):
        def run(self, signal: Signal, context: Context) -> Signal:
            context.warn("careful")
            context.note("found it")
            return signal

    graph = chain(Talkative(), Talkative())
    results = []
    for _ in range(2):
        with pytest.warns(FlowWarning, match="careful") as caught:
            results.append(graph.run(ones()))
        assert len(caught) == 2
    assert results[1].reused == ["b0", "b1"]
    assert results[1].warnings == results[0].warnings == ["`b0`: careful", "`b1`: careful"]
    assert results[1].notes == ["found it"]


def test_inputs_count_by_their_contents():
    graph = chain(flowbss.blocks.Center())
    graph.run(ones())
    assert graph.run(ones()).reused
    assert not graph.run({"signal": Signal(np.ones(10), 200)}).reused
    assert not graph.run({"signal": Signal(np.arange(10), 100)}).reused


def test_a_changed_file_is_read_again_and_a_reused_one_is_still_protected():
    graph = Graph()
    graph.add_output("x", graph.add("read", flowbss.blocks.ReadAudio(path="in.wav")))
    for length in (100, 200):
        soundfile.write("in.wav", np.zeros(length), 8000)
        assert graph.run()["x"].length == length
    assert graph.run().reused == ["read"]
    graph.add("write", flowbss.blocks.WriteAudio(path="in.wav"), "read")
    with pytest.raises(FlowError, match="is an input"):
        graph.run(force=True)


def test_a_file_that_is_added_to_a_folder_is_noticed():
    class Lister(Block):
        def run(self, signal: Signal, context: Context) -> int:
            return len(list(context.input_folder("clips").iterdir()))

    Path("clips").mkdir()
    graph = chain(Lister())
    assert graph.run(ones())["out"] == 0
    Path("clips/a.wav").touch()
    assert graph.run(ones())["out"] == 1


def test_a_block_with_side_effects_always_runs_and_so_does_what_follows_it():
    class Microphone(Block):
        side_effects = True

        def run(self, signal: Signal) -> Signal:
            return signal.with_data(np.random.default_rng().random((1, 10)))

    class Logged(Block):
        def run(self, signal: Signal, context: Context) -> Signal:
            context.output_file("log.txt").write_text("ran")
            return signal

    center = flowbss.blocks.Center()
    for block in (Microphone(), Logged()):
        graph = chain(center, block, center)
        graph.run(ones())
        assert graph.run(ones(), output="again").reused == ["b0"]
    assert Path("again/log.txt").exists()


def test_a_notebook_that_redefines_a_block_a_helper_or_a_variable_gets_new_results(monkeypatch):
    notebook = types.ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    block = """
class Scaled(Block):
    def run(self, signal: Signal) -> Signal:
        calls.append(1)
        return signal.with_data(signal.data * Model().gain() * settings["gain"] * {})
"""
    model = "class Model:\n    def gain(self):\n        return {}"
    vars(notebook).update(Block=Block, Signal=Signal, settings={"gain": 1}, calls=[])
    exec(model.format(1) + block.format(1), vars(notebook))
    graph = chain(notebook.Scaled())
    cells = ["", "", model.format(2), "settings['gain'] = 3", block.format(5), ""]
    gains = [exec(cell, vars(notebook)) or graph.run(ones())["out"].data[0, 0] for cell in cells]
    assert gains == [1, 1, 2, 6, 30, 30]
    assert len(notebook.calls) == 4


def test_changing_a_result_does_not_change_the_next_one():
    class Listed(Block):
        def run(self, signal: Signal) -> dict:
            return {"peaks": signal.data.max(axis=1)}

    graph = chain(Listed())
    for reused in ([], ["b0"], ["b0"]):
        result = graph.run(ones())
        assert (result.reused, result["out"]["peaks"]) == (reused, 1)
        result["out"]["peaks"] *= 7


def test_memory_is_bounded_and_what_was_dropped_is_made_again(monkeypatch):
    monkeypatch.setattr(flowbss.cache, "limit", 2e6)
    graph, given = chain(*[flowbss.blocks.Gain(db=1)] * 12), ones(100_000)  # 0.8 MB each
    graph.run(ones())
    tracemalloc.start()
    graph.run(given)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 1.6e6 < held < 2.1e6
    assert len(graph.set("b11.db", 2).run(given).reused) == 11
    changed = graph.set("b3.db", 9).run(given)
    assert not changed.reused
    assert changed["out"].data == pytest.approx(10)


def test_separating_a_recording_or_calling_a_graph_keeps_nothing():
    noise = [[1, 0.5], [0.5, 1]] @ np.random.default_rng(0).laplace(size=(2, 4000))
    flowbss.separate(noise, 1000, method="fastica")
    Graph.load("fastica")(Signal(noise, 1000))
    assert flowbss.cache.size == 0


def test_any_wire_can_be_probed_and_only_what_leads_to_it_runs(scene, started):
    spectra = scene.probe("separate.stft")
    assert spectra.data.shape[:2] == (129, 2)
    assert "separate.iva" not in started
    assert not list(Path().iterdir())
    wires = scene.validate().wires()
    assert {"room", "room.images", "separate.iva", "separate.iva.history"} <= wires.keys()
    for wire, outlet in wires.items():
        value = scene.probe(wire, observer=Observer())
        assert value is None or isinstance(value, outlet.kind)
    assert started.count("separate.stft") == 1
