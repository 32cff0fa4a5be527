import warnings

import numpy as np
import pytest

from flowbss import FlowError, FlowWarning, Signal
from flowbss.blocks import (
    AddNoise,
    AlignByOracle,
    AlignPermutations,
    DemoSpeech,
    DiffuseRoom,
    HideNoise,
    Istft,
    LoudestFirst,
    MatrixMixer,
    PerBinIca,
    ProjectBack,
    Refine,
    Stft,
    Whiten,
)
from helpers import room_scene, sdr_gain

STFT = Stft(size=2048, precision="single")


def separated(mixture, stft=STFT):
    return AlignPermutations()(PerBinIca(iterations=20, tolerance=0)(Whiten()(stft(mixture))))


def test_projection_back_gives_the_images_at_any_microphone():
    mixed = MatrixMixer(matrix=[[1, 0.5], [-0.7, 2], [0.2, 0.2]]).all_outputs(
        DemoSpeech(duration=1)()
    )
    unmixing = np.diag([5, -0.1]) @ np.linalg.inv(mixed["mixing"].weights[:2]) @ np.eye(2, 3)
    for sources in (mixed["mixture"], STFT(mixed["mixture"])):
        sources = sources.transform(unmixing)
        at_last, at_all = ProjectBack(reference=2)(sources), ProjectBack(reference="all")(sources)
        assert ProjectBack()(at_last) is at_last
        if not isinstance(sources, Signal):
            at_last, at_all = Istft()(at_last), Istft()(at_all)
        np.testing.assert_allclose(at_last.data, mixed["images"].data[:, 2], atol=1e-5)
        np.testing.assert_allclose(at_all.data, mixed["images"].data.reshape(6, -1), atol=1e-5)
        np.testing.assert_array_equal(LoudestFirst(count=1)(at_all).data, at_all.data[3:])


def test_a_source_that_the_first_channel_misses_is_named_in_a_mix_but_not_among_many_sensors():
    def projected(count):
        channels = Signal(np.random.default_rng(0).normal(size=(count, 100)), 8000)
        return ProjectBack()(channels.transform(np.eye(count)))

    with pytest.warns(FlowWarning, match="hardly hears 3 sources"):
        projected(4)
    with warnings.catch_warnings(action="error"):
        projected(5)


def test_refining_gains_in_a_long_reverberation_and_stays_linear():
    scene = room_scene(rt60=0.4, duration=10)
    rough = Istft()(
        ProjectBack()(AlignByOracle()(separated(scene["mixture"], Stft()), scene["images"]))
    )
    refined = Refine()(rough)
    assert sdr_gain(refined, scene) > sdr_gain(rough, scene) + 3
    np.testing.assert_allclose(refined.data.sum(axis=0), rough.data.sum(axis=0), atol=1e-9)
    np.testing.assert_allclose(refined.record.apply(scene["mixture"].data), refined.data, atol=1e-8)


def test_refining_does_not_cancel_a_held_bass_note_by_its_own_leak():
    voice, rng = DemoSpeech(count=1, rate=8000, duration=8)().data[0], np.random.default_rng(0)
    time = np.arange(8000) / 8000
    notes = np.sin(2 * np.pi * rng.choice([55, 65.4, 73.4, 82.4], (8, 1)) * time)
    bass = np.ravel(notes * np.exp(-time) * np.minimum(100 * time, 1)) + rng.normal(0, 0.03, 64_000)
    scene = DiffuseRoom(rt60=0.25).all_outputs(
        Signal(np.array([voice / voice.std(), bass / bass.std()]), 8000)
    )
    rough = Istft()(ProjectBack()(AlignByOracle()(separated(scene["mixture"]), scene["images"])))
    assert sdr_gain(Refine()(rough), scene) > sdr_gain(rough, scene) + 1


def test_hiding_noise_gains_and_loses_nothing():
    scene = room_scene()
    noisy = Istft()(ProjectBack()(separated(AddNoise(snr=15)(scene["mixture"]))))
    hidden = HideNoise()(noisy)
    assert sdr_gain(hidden, scene) > sdr_gain(noisy, scene) + 0.5
    np.testing.assert_allclose(hidden.data.sum(axis=0), noisy.data.sum(axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ProjectBack(reference=2)(Whiten()(x)), "count from 0 to 1"),
        (lambda x: x.permute([0, 0]), "at most once"),
        (lambda x: Refine()(x), "put `project_back` before it"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(FlowError, match=message):
        call(room_scene()["mixture"])
