import gc
import json
import weakref
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from pystoi import stoi

from flowbss import Block, FlowError, Graph, Quantity, Scores, Signal
from flowbss.authoring import registry
from flowbss.blocks import BssEval, BssEvalImages
from flowbss.experiments import find_recordings, sweep, to_latex
from helpers import room_scene

KINDS = ("mix_both", "mix_clean", "mix_single")
WHAMR = [f"{name}_{room}" for name in (*KINDS, "s1", "s2") for room in ("anechoic", "reverb")]
LIBRI3MIX = [*KINDS, "s1", "s2", "s3"]
# Its outputs are the microphones in the other order, so nothing but the pairing can go wrong.
CROSSED = """\
inputs: {mixture: Signal}
blocks: {crossed: {type: select_channels, in: mixture, channels: [1, 0]}}
outputs: {sources: crossed}
"""


def empty_corpus(folders, root="tt"):
    for folder in (*folders, "noise"):
        Path(root, folder).mkdir(parents=True)
        for name in ("a_0.5.wav", "b.wav", "._b.wav", "notes.txt"):
            Path(root, folder, name).touch()


@pytest.fixture
def images():
    """Writes a corpus of two talkers, each loudest at a microphone of their own."""
    data = room_scene(duration=2)["images"].data * np.array([[1, 0.3], [0.3, 1]])[..., None]
    for folder, signal in {"mix": data.sum(axis=0), "s1": data[0], "s2": data[1]}.items():
        Path("tt", folder).mkdir(parents=True)
        sf.write(f"tt/{folder}/a.wav", signal.T, 8000, "DOUBLE")
    Path("crossed.yaml").write_text(CROSSED)
    return data


@pytest.mark.parametrize(
    ("folders", "patterns", "taken"),
    [
        (["mix", "s1", "s2"], (), "mix s1 s2"),
        (WHAMR, (), "mix_both_reverb s1_reverb s2_reverb"),
        (WHAMR, ("mix_clean_anechoic",), "mix_clean_anechoic s1_anechoic s2_anechoic"),
        (WHAMR, (None, "s*_anechoic"), "mix_both_reverb s1_anechoic s2_anechoic"),
        (LIBRI3MIX, (), "mix_both s1 s2 s3"),
        (LIBRI3MIX, ("mix_single/",), "mix_single s1"),
        (["noisy", "left", "lead"], ("noisy/*.wav", "l*"), "noisy lead left"),
    ],
)
def test_each_mixture_gets_the_sources_that_are_in_it(folders, patterns, taken):
    empty_corpus(folders)
    first, second = find_recordings(["tt"], *patterns)
    assert (first.name, second.name) == ("tt/a_0.5.wav", "tt/b.wav")
    files = [Path(file).relative_to(Path.cwd()) for file in (*second.mixture, *second.references)]
    assert files == [Path("tt", folder, "b.wav") for folder in taken.split()]
    assert second.sources() == len(files) - 1


@pytest.mark.parametrize(
    ("folders", "arguments", "message"),
    [
        (WHAMR, (["whamr"],), "give one of `.*wav8k/min/tt`"),
        (WHAMR, (["whamr/wav8k/min/tt"], None, "s*"), "each source more than once"),
        (["mix", "s1_dry", "s1_wet"], (["whamr/wav8k/min/tt"],), "each source more than once"),
        (["mix_a", "mix_b", "s1"], (["whamr/wav8k/min/tt"],), "choose one with --mixture"),
        (["mix", "s1"], (["whamr/wav8k/min/tt/mix"],), "give the folder that holds it"),
        (["mix"], (["whamr/wav8k/min/tt"],), "has no folder `s1`"),
        (WHAMR, (["whamr/wav8k/min/tt"], "mix*/c*"), "holds no audio file `c"),
    ],
)
def test_a_corpus_that_leaves_a_doubt_is_refused(folders, arguments, message):
    empty_corpus(folders, "whamr/wav8k/min/tt")
    with pytest.raises(FlowError, match=message):
        find_recordings(*arguments)


@pytest.mark.parametrize("folder", ["tt", "one"])
def test_references_of_two_channels_are_a_source_each(cli, images, folder):
    Path("one").mkdir()
    for old, new in (("mix", "mix"), ("s1", "ref1"), ("s2", "ref2")):
        Path(f"one/{new}.wav").write_bytes(Path(f"tt/{old}/a.wav").read_bytes())
    assert [recording.sources() for recording in find_recordings([folder])] == [2]
    (row,) = json.loads(cli("sweep", "crossed.yaml", folder, "--figures", "stoi", "--json").out)[
        "rows"
    ]
    heard, truth = images.sum(axis=0), images[:, 0]
    assert row["sdr"] == pytest.approx(
        BssEval()(Signal(heard, 8000), Signal(truth, 8000)).means["sdr"]
    )
    assert row["stoi"] == pytest.approx(np.mean(list(map(stoi, truth, heard, [8000] * 2))))


def test_a_source_that_is_missing_fails_its_recording_alone(images):
    Path("tt/mix/b.wav").write_bytes(Path("tt/mix/a.wav").read_bytes())
    (failed,) = sweep("crossed.yaml", recordings="tt").failed
    assert failed.error.endswith("s1/b.wav does not exist")


def test_a_metric_of_ones_own_gets_the_sources_in_the_references_order(images):
    class WorstError(Block):
        """The largest difference of any sample."""

        scale: float = 1
        quantities = (Quantity("peak", "Peak error", "V", "lowest"),)

        def run(self, estimate: Signal, reference: Signal) -> Scores:
            return Scores({"peak": self.scale * np.abs(estimate.data - reference.data).max(axis=1)})

    try:
        results = sweep("crossed.yaml", recordings="tt", metrics=[WorstError(scale=2)])
    finally:
        registry.restore("worst_error", None)
    expected = 2 * np.abs(images.sum(axis=0) - images[:, 0]).max(axis=1).mean()
    assert results.records()[0]["peak"] == pytest.approx(expected)
    assert "Peak error (V)" in to_latex(results.table)


def test_a_metric_that_takes_images_gets_every_microphone(cli, images):
    options = ["--set", "reference=all", "--set", "iterations=5", "--set", "fft_size=512", "--json"]
    options += [
        "--metric",
        "{type: bss_eval_images, taps: 8}",
        "--metric",
        "{type: bss_eval, taps: 8}",
    ]
    (row,) = json.loads(cli("sweep", "auxiva", "tt", *options).out)["rows"]
    method = Graph.load("auxiva").set("reference", "all").set("iterations", 5).set("fft_size", 512)
    with pytest.warns(match="not converged"):
        found = method(Signal(images.sum(axis=0), 8000))
    truth = Signal(images.reshape(4, -1), 8000, channels_per_source=2)
    assert row["isr"] == pytest.approx(BssEvalImages(taps=8)(found, truth).means["isr"])
    assert row["bss_eval.sdr"] == pytest.approx(BssEval(taps=8)(found, truth).means["sdr"])


def test_stoi_and_pesq_are_figures_of_a_graph_that_scores_itself():
    graph = Graph.from_yaml(
        "blocks:\n  dry: {type: demo_speech, rate: 8000, duration: 2}\n"
        "  score: {type: bss_eval, in: [dry, dry], taps: 8}\noutputs: {scores: score}"
    )
    assert sweep(graph, figures=["stoi", "pesq"]).table.cells()[1] == ["1", "1.00", "4.55"]


@pytest.mark.usefixtures("images")
def test_a_list_of_methods_is_the_axis_method_as_for_the_command():
    Path("crossed.yaml").write_text(CROSSED)
    listed = sweep(["crossed.yaml", "fast"], recordings="tt", figures=["sdr"]).records()
    assert [row["method"] for row in listed] == ["crossed.yaml", "fast"]
    assert listed[1]["sdr"] > listed[0]["sdr"]


def test_a_sweep_frees_each_recordings_work_without_the_garbage_collector(images):
    """The command seldom collects garbage, and a corpus has thousands of recordings."""
    seen, alive = [], []

    class Watch(Block):
        def run(self, signal: Signal) -> Signal:
            alive.append(sum(earlier() is not None for earlier in seen))
            seen.append(weakref.ref((doubled := signal.with_data(2 * signal.data)).data))
            return doubled

    for file in list(Path("tt").glob("*/a.wav")):
        for name in "bcd":
            file.with_stem(name).write_bytes(file.read_bytes())
    method = Graph()
    method.add_output("sources", method.add("watch", Watch(), method.add_input("mixture", Signal)))
    gc.disable()
    try:
        sweep(method, recordings=["tt"])
    finally:
        gc.enable()
    assert alive == [0, 0, 0, 0]
