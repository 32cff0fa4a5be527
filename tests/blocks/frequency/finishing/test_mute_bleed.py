from functools import cache

import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfilt

from flowbss import Graph, Signal
from flowbss.blocks import DiffuseRoom, MuteBleed
from flowbss.blocks.frequency.finishing.leftover import ECHO, _echo
from helpers import close_microphones, conversation, snr

RATE = 8000
DRY = conversation([[(0, 6), (18, 24)], [(6, 12), (23, 30)], [(11, 18)]], 30)
PAUSES = [np.r_[7 * RATE : 17 * RATE], np.r_[13 * RATE : 22 * RATE], np.r_[19 * RATE : 30 * RATE]]
WORD, BREATH = slice(9 * RATE, 9 * RATE + 2400), slice(15 * RATE, 15 * RATE + 3200)
OWN = np.arange(3)


def moving(dry):
    """Images in which a part of the bleed comes by other paths every two seconds."""
    images = close_microphones(dry)
    place = np.arange(dry.shape[1]) // (2 * RATE) % 3
    for n in range(3):
        room = DiffuseRoom(rt60=0.15, direct_db=0)
        other = room.all_outputs(Signal(dry * (place == n), RATE), seed=2 + n)["images"].data
        images = images + 0.07 * other * (1 - np.eye(3))[..., None]
    return images


@cache
def stages(noise_db=-70, murmurs=False):
    """The linear tracks, the microphones, and each one's own voice."""
    dry, rng = DRY.copy(), np.random.default_rng(0)
    if murmurs:
        level = dry[0, : 6 * RATE].std()
        word = max(dry[0, :48_000].reshape(-1, 2400), key=np.std) * np.hanning(2400)
        band = butter(2, [500, 3500], "band", fs=RATE, output="sos")
        breath = sosfilt(band, rng.standard_normal(3200)) * np.hanning(3200)
        dry[0, WORD], dry[0, BREATH] = 0.1 * word / word.std(), 0.03 * breath / breath.std()
        dry[0, WORD.start : BREATH.stop] *= level
    images = moving(dry)
    heard = images.sum(axis=0)
    heard = Signal(heard + rng.normal(0, heard.std() * 10 ** (noise_db / 20), heard.shape), RATE)
    linear = Graph.load("debleed").run({"mixture": heard}, keep="clean.istft")["clean.istft"]
    return linear, heard, images[OWN, OWN]


def removed_in_pauses(cleaned, heard):
    ratios = [heard.data[n, p].var() / cleaned.data[n, p].var() for n, p in enumerate(PAUSES)]
    return 10 * np.log10(ratios)


def test_the_pauses_of_moving_talkers_are_cleared_and_the_voices_gain_too():
    linear, heard, own = stages()
    cleaned = MuteBleed()(linear, heard)
    assert removed_in_pauses(linear, heard).max() < 14
    assert removed_in_pauses(cleaned, heard).min() > 25
    assert np.all(snr(cleaned.data, own) > snr(linear.data, own) + 3)


@pytest.mark.parametrize("span", [WORD, BREATH], ids=["word at -20 dB", "breath at -30 dB"])
def test_a_quiet_sound_under_another_talker_is_kept(span):
    linear, heard, own = stages(murmurs=True)
    kept, sound = MuteBleed()(linear, heard).data[0, span], own[0, span]
    assert 20 * np.log10(kept @ sound / (sound @ sound)) > -3


def test_the_room_tone_goes_on_through_the_pauses():
    linear, heard, _ = stages(noise_db=-35)
    pause = MuteBleed()(linear, heard).data[0, PAUSES[0]].reshape(-1, RATE // 2)
    assert np.abs(20 * np.log10(pause.std(axis=1) / heard.data.std()) + 35).max() < 3


def test_strength_scales_what_is_taken_off():
    linear, heard, _ = stages()
    none, half, full = (
        removed_in_pauses(MuteBleed(strength=s)(linear, heard), heard) for s in (0, 0.5, 1)
    )
    assert none == pytest.approx(removed_in_pauses(linear, heard), abs=0.5)
    assert np.all((none + 5 < half) & (half < full - 4))  # the room's noise is the floor
    more = Graph.load("debleed").set("strength", 2).run({"mixture": heard})["tracks"]
    assert np.all(removed_in_pauses(more, heard) > full + 2)


def test_a_given_leftover_takes_the_place_of_the_fitted_one():
    linear, heard, _ = stages()
    none, some = (MuteBleed(leftover=ratio)(linear, heard) for ratio in (0, 0.3))
    assert snr(none.data, MuteBleed(strength=0)(linear, heard).data).min() > 60
    assert np.all(removed_in_pauses(some, heard) > removed_in_pauses(none, heard) + 10)


def test_the_echo_is_a_one_pole_filter():
    power = np.random.default_rng(0).random((2, 200))
    np.testing.assert_allclose(_echo(power), lfilter([1 - ECHO], [1, -ECHO], power), atol=1e-7)
