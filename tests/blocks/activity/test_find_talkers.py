import numpy as np
import pytest
from talkers import meeting, swaying, walking

from flowbss import Activity, FlowError, FlowWarning, Signal
from flowbss.blocks import AddNoise, DemoSpeech, DiarisationError, DiffuseRoom, FindTalkers, Prepare
from helpers import room_scene


@pytest.mark.parametrize(
    ("talkers", "microphones", "snr"),
    [(1, 2, 5), (1, 6, 5), (2, 6, 25), (3, 16, 25), (3, 2, 25), (5, 3, 25)],
)
def test_it_counts_fewer_and_more_talkers_than_microphones(talkers, microphones, snr):
    scene = meeting(talkers, microphones, 4 * talkers + 2, snr)
    found = FindTalkers()(scene["mixture"])
    assert found.sources == talkers
    covered = scene["activity"].shared_times(found)
    assert sorted(covered.argmax(axis=1)) == list(range(talkers))
    assert np.min(covered.max(axis=1) / scene["activity"].talk_times) > 0.85
    assert found.overlap < scene["activity"].overlap + 0.2


@pytest.mark.parametrize(("voices", "microphones"), [(2, 2), (2, 4), (3, 3)])
def test_it_counts_voices_that_all_sound_at_once(voices, microphones):
    found = FindTalkers()(Prepare()(room_scene(voices, microphones)["mixture"]))
    assert (found.sources, found.motion) == (voices, "still")
    assert found.overlap > 0.7


@pytest.mark.filterwarnings("ignore:.*is doubtful")
def test_two_voices_that_are_louder_at_their_own_microphones_are_not_three():
    images = DiffuseRoom().all_outputs(DemoSpeech(count=2, rate=16_000, duration=12)())["images"]
    gains = 10 ** (7 * (np.eye(2) - 1) / 20)
    mixture = AddNoise(snr=40)(Signal(np.sum(images.data * gains[..., None], axis=0), 16_000))
    assert FindTalkers()(Prepare()(mixture)).sources == 2


@pytest.mark.parametrize(("scene", "motion"), [(swaying, "swaying"), (walking, "walking")])
def test_talkers_who_move_are_each_counted_once(scene, motion):
    found = FindTalkers()(scene()["mixture"])
    assert (found.sources, found.motion) == (2, motion)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_the_rate_the_level_and_digital_silence_do_not_change_the_turns(rate):
    plain = FindTalkers()(meeting(2, 3, 6)["mixture"])
    samples = np.pad(1e-6 * meeting(2, 3, 6, rate=rate)["mixture"].data, [(0, 0), (2 * rate, 0)])
    found = FindTalkers()(Signal(samples, rate))
    found = Activity([turns - 2 for turns in found.turns], 6)
    assert DiarisationError()(found, plain).means["der"] < 10


def test_the_loudest_comes_first():
    scene = meeting(3, 2)
    mixture = Signal(np.tensordot([0.6, 1, 1.6], scene["images"].data, 1), 8000)
    assert FindTalkers()(mixture).shared_times(scene["activity"]).argmax(1).tolist() == [2, 1, 0]


def test_noise_alone_is_called_doubtful():
    with pytest.warns(FlowWarning, match="nothing stands out from the noise"):
        FindTalkers()(Signal(np.random.default_rng(0).normal(size=(3, 32_000)), 8000))


@pytest.mark.parametrize(("channels", "rate"), [(1, 8000), (2, 500)])
def test_one_microphone_or_a_sensors_rate_is_refused(channels, rate):
    with pytest.raises(FlowError, match="two microphones or more, at 4000 Hz or more"):
        FindTalkers()(Signal(meeting(3, 2)["mixture"].data[:channels], rate))
