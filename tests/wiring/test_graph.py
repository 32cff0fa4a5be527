import weakref
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import flowbss
from flowbss import Block, FlowError, FlowWarning, Graph, Signal
from flowbss.blocks import Auxiva, Ilrma, Istft, Noise, ReadAudio, Sine, Stack, Stft
from helpers import room_scene

ECHOES = """\
version: 1
description: Two voices through short echoes, separated bin by bin
params: {fft_size: 1024}
blocks:
  voices: {type: demo_speech, count: 2}
  room:
    type: fir_mixer
    in: voices
    filters:
      - ["1 - 0.4z^-25", "0.4z^-20"]
      - ["0.3z^-10", "1 - 0.3z^-20"]
  stft:  {type: stft, in: room, size: $fft_size}
  white: {type: whiten, in: stft}
  ica:   {type: per_bin_ica, in: white, iterations: 30}
  align: {type: align_permutations, in: ica}
  scale: {type: project_back, in: align}
  out:   {type: istft, in: scale}
  score: {type: bss_eval, in: {estimate: out, reference: room.images}}
  save:  {type: write_audio, in: out, path: separated.wav}
outputs: {sources: out, scores: score}
"""


def test_a_graph_separates_and_so_does_its_swapped_copy():
    graph = Graph.from_yaml(ECHOES)
    result = graph.run(output="out")
    assert result["scores"].means["sdr_gain"] > 15
    assert result.files == [Path("out/separated.wav")]
    swapped = graph.swap("ica", "auxiva").set("ica.iterations", 50).run(seed=1, keep=["white"])
    assert swapped["scores"].means["sdr_gain"] > 15
    assert swapped["white"].framing.size == 1024
    assert graph == Graph.from_yaml(ECHOES)


def test_a_built_graph_is_saved_loaded_and_run():
    sf.write("party.wav", room_scene()["mixture"].data.T, 8000, "DOUBLE")
    graph = Graph()
    mix = graph.add("mix", ReadAudio(path="party.wav"))
    spectra = graph.add("stft", Stft(size=4096), mix)
    graph.add_output("again", graph.add("istft", Istft(), spectrogram=spectra))
    graph.save("party.yaml")
    assert Graph.load("party.yaml") == graph
    again = Graph.load("party.yaml").run()["again"]
    np.testing.assert_allclose(again.data, room_scene()["mixture"].data, atol=1e-12)


def test_a_wrong_wire_raises_at_once_and_leaves_the_graph_as_it_was():
    graph = Graph()
    tone = graph.add("tone", Sine())
    with pytest.raises(FlowError, match="put an `stft` between them"):
        graph.add("back", Istft(), tone)
    with pytest.raises(FlowError, match="already has a `tone`"):
        graph.add("tone", Sine())
    with pytest.raises(FlowError, match="fed by what `add` returned"):
        graph.add("stft", Stft(), Sine()())
    graph.add("back", Stack(), tone, tone)
    assert graph.run(keep=["back"])["back"].channels == 2


def test_a_swap_names_what_it_drops_and_keeps_the_rest():
    graph = Graph.from_yaml(ECHOES).swap("ica", "auxiva").set("ica.model", "gauss")
    with pytest.warns(FlowWarning, match="dropped `model`, which `per_bin_ica` does not accept"):
        assert graph.swap("ica", "per_bin_ica") == Graph.from_yaml(ECHOES)


def test_changes_reach_inside_a_subgraph_and_are_saved():
    graph = Graph.load("demo").swap("separate.ica", "auxiva").set("separate.ica.update", "iss")
    graph = Graph.from_yaml(graph.set("separate.iterations", 7).to_yaml())
    block = next(
        task.block for task in graph.validate().tasks if task.name == "separate.chorus.ica"
    )
    assert (block.type_name, block.update, block.iterations) == ("auxiva", "iss", 7)


def test_a_swap_inside_a_subgraph_drops_what_the_parent_had_set():
    graph = Graph.load("demo").set("separate.ica.rule", "fastica").set("separate.ica.sources", 2)
    with pytest.warns(FlowWarning, match="dropped `rule`, which `auxiva` does not accept"):
        tasks = graph.swap("separate.ica", "auxiva").validate().tasks
    block = next(task.block for task in tasks if task.name == "separate.chorus.ica")
    assert (block.type_name, block.sources) == ("auxiva", 2)


def test_a_subgraph_is_swapped_for_another():
    tasks = Graph.load("demo").swap("separate", "auxiva").validate().tasks
    assert "separate.iva" in [task.name for task in tasks]


def test_an_unknown_key_is_refused_with_the_likely_one():
    with pytest.raises(FlowError, match=r"did you mean `ica\.iterations`"):
        Graph.from_yaml(ECHOES).set("iterations", 3)


def test_a_graph_is_callable_as_a_block_is():
    mixture = room_scene()["mixture"]
    direct = flowbss.separate(mixture.data, mixture.rate, method="fast")
    np.testing.assert_array_equal(Graph.load("fast")(mixture).data, direct)


def test_files_are_read_beside_the_graph_that_names_them():
    Path("project/sub").mkdir(parents=True)
    sf.write("project/$a.wav", np.ones(7) / 2, 8000)
    Path("project/sub/read.yaml").write_text(
        "params: {file: null}\nblocks: {a: {type: read_audio, path: $file}}\noutputs: {x: a}"
    )
    Path("project/g.yaml").write_text(
        "blocks: {a: {graph: sub/read.yaml, file: $$a.wav}}\noutputs: {x: a}"
    )
    assert Graph.load("project/g.yaml").run()["x"].length == 7


def noise(names, seed):
    graph = Graph()
    for name in names:
        graph.add_output(name, graph.add(name, Noise(duration=0.01)))
    return {name: signal.data for name, signal in graph.run(seed=seed, reuse=False).items()}


def test_a_blocks_randomness_depends_on_the_seed_and_its_name_alone():
    np.testing.assert_array_equal(noise("a", 1)["a"], noise("ba", 1)["a"])
    assert not np.allclose(noise("a", 1)["a"], noise("a", 2)["a"])
    assert not np.allclose(*noise("ab", 1).values())


def test_a_value_is_freed_after_its_last_reader():
    seen, alive = [], []

    class Watch(Block):
        def run(self, signal: Signal) -> Signal:
            alive.append(sum(earlier() is not None for earlier in seen))
            seen.append(weakref.ref(signal))
            return signal.with_data(signal.data + 1)

    graph = Graph()
    wire = graph.add("start", Sine(duration=0.01))
    for name in "abcd":
        wire = graph.add(name, Watch(), wire)
    graph.run()
    assert alive == [0, 0, 0, 0]


def test_a_failed_run_leaves_no_file_and_no_folder():
    graph = Graph.from_yaml(
        ECHOES.replace("outputs:", "  late: {type: trim, in: out, start: 99}\n#")
    )
    with pytest.raises(FlowError, match="`late`: cannot start at 99 s"):
        graph.run(output="a/b")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("enabled", "level", "ran"), [(True, 10, "loud"), (False, 0.1, "soft")])
def test_only_the_chosen_branch_runs(enabled, level, ran):
    result = Graph.from_yaml(f"""
        blocks:
          tone: {{type: square}}
          fork: {{type: switch, in: tone, enabled: {enabled}}}
          loud: {{type: gain, in: fork.enabled, db: 20}}
          soft: {{type: gain, in: fork.disabled, db: -20}}
          join: {{type: merge, in: [loud, soft]}}
        outputs: {{sound: join}}
    """).run()
    assert result["sound"].data.max() == pytest.approx(level)
    assert set(result.seconds) == {"tone", "fork", ran, "join"}


@pytest.mark.parametrize("name", ["iva", "separate.iva"])
def test_swap_takes_a_class_or_a_block_that_brings_its_parameters(name):
    graph = Graph.load("auxiva").set("iterations", 7)
    if name != "iva":
        graph = Graph.load("demo").swap("separate", "auxiva").set("separate.iterations", 7)

    def swapped(new):
        (block,) = (t.block for t in graph.swap(name, new).validate().tasks if t.name == name)
        return block.model_dump()

    assert graph.swap(name, Auxiva) == graph.swap(name, "auxiva")
    assert swapped(Auxiva)["model"] == "gauss" != Auxiva().model
    assert swapped(Auxiva(update="iss")) == Auxiva(update="iss", iterations=7).model_dump()
    assert swapped(Ilrma(iterations=3)) == Ilrma(iterations=3).model_dump()
    with pytest.raises(FlowError, match="give a block, its class, or a name"):
        graph.swap(name, 3)


def test_a_name_that_several_subgraphs_have_is_that_of_the_largest():
    tasks = Graph.load("auto").set("stft.window", "hamming").plan().tasks
    changed = [task.name for task in tasks if getattr(task.block, "window", "") == "hamming"]
    assert changed == ["chorus.stft"]
