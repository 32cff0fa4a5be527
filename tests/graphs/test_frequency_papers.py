"""The frequency-domain methods and experiments of the two papers."""

import numpy as np
import pytest

import flowbss
from flowbss import Graph, Signal
from flowbss.blocks import BssEval, DemoSpeech, DiffuseRoom, FirMixer, OutputSir
from helpers import DATA, needs_data, room_scene, sdr_gain

MEN, WOMEN = (446, 3374, 4406, 5322), (302, 1116, 3112, 4195)
PAIRS = list(zip(MEN, WOMEN, strict=True))


def files(*talkers):
    return [str(next(DATA.glob(f"speech/{talker}-*"))) for talker in talkers]


def speech(talkers, duration):
    return DemoSpeech(files=files(*talkers), rate=8000, duration=duration)()


def separated(scene, method):
    mixture = scene["mixture"]
    return Signal(flowbss.separate(mixture.data, mixture.rate, method=method), mixture.rate)


@pytest.mark.parametrize("method", ["smaragdis", "davies", "variable_step"])
def test_the_defaults_separate_a_room(method):
    assert sdr_gain(separated(room_scene(), method), room_scene()) > 13


def test_figure_5_3_shows_that_only_the_convolutive_method_separates(tmp_path):
    result = Graph.load("thesis_figure_5_3").run()
    assert result["davies"].means["sdr"] > 20
    assert result["fastica_sir"].means["sir"] < result["fastica_sir"].means["input_sir"] + 1
    assert (tmp_path / "figure_5_3.png").exists()


def test_figure_5_4_takes_the_users_recording_in_place_of_its_room(tmp_path):
    scene = room_scene()
    flowbss.blocks.WriteAudio(path="mine.wav")(scene["mixture"])
    graph = Graph.load("thesis_figure_5_4").set("recording", str(tmp_path / "mine.wav"))
    result = graph.set("iterations", 20).run()
    assert sdr_gain(result["davies"], scene) > sdr_gain(result["fastica"], scene) + 5


def test_figure_5_has_one_path_to_each_output(tmp_path):
    assert Graph.load("kim_park_figure_5").run()["sir"].means["sir"] > 20
    assert (tmp_path / "figure_5.png").exists()


@needs_data
def test_real_speech_through_the_thesis_filters():
    mixer = FirMixer(
        filters=Graph.load("thesis_figure_5_3").definition.nodes["mix"].params["filters"]
    )
    scenes = [mixer.all_outputs(speech(pair, 6.25)) for pair in PAIRS]
    sdr = [BssEval()(separated(s, "davies"), s["images"]).means["sdr"] for s in scenes]
    assert np.mean(sdr) > 20
    for scene in scenes:
        sir = OutputSir()(flowbss.blocks.Fastica()(scene["mixture"]), scene["images"]).means
        assert sir["sir"] < sir["input_sir"] + 1


@needs_data
@pytest.mark.parametrize("pair", PAIRS[:2])
def test_variable_step_undoes_kim_and_parks_filters(pair):
    images = Graph.load("kim_park_mixture").set("files", files(*pair)).run()["images"]
    sources = separated({"mixture": images.mixture}, "variable_step")
    assert BssEval()(sources, images).means["sir"] > 20


@needs_data
@pytest.mark.parametrize(
    ("control", "step"), [("fixed", 0.0005), ("frame", 0.002), ("levels", 0.002)]
)
def test_every_step_rule_passes_20_db_at_its_best_step(control, step):
    table = Graph.load("kim_park_table_1").set("files", files(*PAIRS[1]))
    assert table.set("step_control", control).set("step", step).run()["aligned"].means["sir"] > 20


@needs_data
@pytest.mark.parametrize("count", [3, 4])
def test_davies_separates_three_and_four_talkers(count):
    scene = DiffuseRoom(rt60=0.2).all_outputs(speech([*PAIRS[0], *PAIRS[1]][:count], 14))
    assert BssEval()(separated(scene, "davies"), scene["images"])["sdr_gain"].min() > 10
