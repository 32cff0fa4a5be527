import numpy as np
import pytest

from flowbss import Signal
from flowbss.blocks import AddNoise, DemoSpeech, DiffuseRoom, MatrixMixer, Resample, RouteMixture

VOICES = DemoSpeech(count=3, duration=4)()


@pytest.mark.parametrize(
    ("mixture", "sources", "branch"),
    [
        (DiffuseRoom()(VOICES), None, "convolutive"),
        (DiffuseRoom(spacing=0.01, direct_db=100)(VOICES), 3, "convolutive"),
        (MatrixMixer()(VOICES), None, "instantaneous"),
        (AddNoise(snr=20)(MatrixMixer(microphones=6)(VOICES)), 3, "instantaneous"),
        (Resample(rate=500)(DiffuseRoom()(VOICES)), None, "instantaneous"),
        (DiffuseRoom(microphones=2)(VOICES), 3, "underdetermined"),
    ],
)
def test_a_mixture_goes_down_its_branch_alone(mixture, sources, branch):
    outputs = RouteMixture(sources=sources).all_outputs(mixture)
    assert [port for port, value in outputs.items() if value is not None] == [branch]


@pytest.mark.parametrize(("direct_db", "branch"), [(6, "convolutive"), (100, "instantaneous")])
def test_an_xy_pair_is_a_room_by_its_echoes_though_its_direct_sound_has_no_delay(direct_db, branch):
    room = DiffuseRoom(angles=[0, 0, 0], microphones=2, direct_db=direct_db)
    cardioids = (1 + np.cos(np.radians(np.subtract.outer([-50, 0, 50], [-45, 45])))) / 2
    mixture = np.einsum("nm,nmt->mt", cardioids, room.all_outputs(VOICES)["images"].data)
    assert RouteMixture().all_outputs(Signal(mixture, VOICES.rate))[branch] is not None


@pytest.mark.parametrize("length", [100, 8000])
def test_a_room_is_told_from_a_moment_of_sound_in_a_long_silence(length):
    samples = np.zeros((3, 60 * VOICES.rate))
    samples[:, 200_000 : 200_000 + length] = DiffuseRoom()(VOICES).data[:, 28_000:][:, :length]
    assert RouteMixture().blind_kind(Signal(samples, VOICES.rate)) == "convolutive"


def test_a_muted_stretch_does_not_hide_a_small_delay():
    room = DiffuseRoom(spacing=0.005, direct_db=100)
    samples = room(DemoSpeech(duration=10)()).data.copy()
    samples[1, : 6 * VOICES.rate] = 0
    assert RouteMixture().blind_kind(Signal(samples, VOICES.rate)) == "convolutive"
