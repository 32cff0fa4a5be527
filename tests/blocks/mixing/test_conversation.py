import numpy as np
import pytest
from scipy.signal import csd, welch

from flowbss import Activity, FlowError, Signal
from flowbss.blocks import AddNoise, Conversation, DemoSpeech

RATE = 8000


def talk(count=3, seed=0, activity=None, **parameters):
    voices = DemoSpeech(count=count, rate=RATE)()
    return Conversation(**parameters).all_outputs(voices, activity, seed=seed).values()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("count", "overlap"), [(2, 0), (2, 0.4), (3, 0.15), (5, 0.3)])
def test_it_has_the_overlap_asked_for_and_sounds_just_in_its_turns(count, overlap, seed):
    dry, activity = talk(count, seed, duration=60, overlap=overlap)
    assert (dry.duration, activity.duration, activity.names) == (60, 60, dry.names)
    assert activity.overlap == pytest.approx(overlap, abs=1e-9)
    assert np.diff(np.concatenate(activity.turns)).mean() == pytest.approx(3, rel=0.25)
    active = activity.at((np.arange(dry.length) + 0.5) / RATE)
    assert active.sum(axis=0).max() == (2 if overlap else 1)
    assert not dry.data[~active].any()
    # No turn holds a silence of half a second.
    levels, inside = (x.reshape(count, -1, RATE // 2) for x in (dry.data, active))
    assert levels.std(axis=2)[inside.all(axis=2)].min() > 0.03 / 30


def test_the_seed_decides_and_everyone_speaks_however_short_it_is():
    first, again, other = (next(iter(talk(5, seed, duration=2))).data for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert first.any(axis=1).all()


def test_one_voice_pauses_between_its_turns():
    _, activity = talk(1, duration=120, pause=1)
    assert np.diff(activity.turns[0].ravel())[1::2].mean() == pytest.approx(1, rel=0.15)


def test_voices_fill_the_turns_that_are_given():
    given = Activity([[[0, 25]], [[1, 2], [24, 26]]], 26, ("a", "b"))
    dry, activity = talk(2, activity=given)
    assert activity is given
    assert dry.names == ("a", "b")
    sounding = dry.data.reshape(2, 26, RATE).std(axis=2) > 0.01
    np.testing.assert_array_equal(sounding, given.at(np.arange(26)))
    with pytest.raises(FlowError, match="3 voices for the turns of 2 talkers"):
        talk(3, activity=given)


def test_a_rooms_noise_has_the_level_slope_and_coherence_of_a_diffuse_field():
    signal = Signal(np.random.default_rng(1).standard_normal((3, 30 * RATE)), RATE)
    noise = AddNoise(snr=20, slope=-3, spacing=0.1)(signal).data - signal.data
    assert noise.std(axis=1) == pytest.approx([0.1] * 3, rel=0.03)
    frequencies, powers = welch(noise, RATE, detrend=False)
    octaves, levels = np.log2(frequencies[8:-1]), 10 * np.log10(powers[0, 8:-1])
    assert np.polyfit(octaves, levels, 1)[0] == pytest.approx(-3, abs=0.1)
    for other in (1, 2):
        cross = csd(noise[0], noise[other], RATE, detrend=False)[1]
        diffuse = np.sinc(2 * frequencies * 0.1 * other / 343)
        np.testing.assert_allclose(cross / np.sqrt(powers[0] * powers[other]), diffuse, atol=0.08)
