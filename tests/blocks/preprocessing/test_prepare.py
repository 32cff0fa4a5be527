import numpy as np
import pytest
from scipy.signal import lfilter

import flowbss
from flowbss import FlowError, FlowWarning, Signal
from flowbss.blocks import DemoSpeech, DiffuseRoom, Prepare
from helpers import DATA, needs_data, room_scene

A, B = room_scene()["mixture"].data
HISS = np.random.default_rng(0).normal(size=len(A))


def prepare(*channels):
    return Prepare()(Signal(np.array(channels), 8000))


def stored(channel, bits):
    return np.round(channel * 2 ** (bits - 1)) / 2 ** (bits - 1)


def dithered(*channels):
    dither = np.random.default_rng(1).triangular(-1, 0, 1, np.shape(channels))
    return stored(channels + dither / 2**15, 16)


@pytest.mark.parametrize(
    ("channels", "message"),
    [
        ((A, B, 0 * A), "channel 2 is dead"),
        ((0 * A + 0.1, A, B), "channel 0 is dead"),
        ((stored(HISS * 1e-4, 16), A, B), "channel 0 is dead"),
        ((A, B, B), "channel 2 is a copy of channel 1"),
        ((A, -0.3 * A, B), "channel 1 is a copy of channel 0"),
        (dithered(A, B, 0.7 * A), "channel 2 is a copy of channel 0"),
        ((A, B, (A - 2 * B).astype(np.float32)), "channel 2 is a mix of the others"),
        ([stored(c, 16) for c in (A, B, (A + B) / 2)], "channel 2 is a mix of the others"),
    ],
)
def test_a_useless_channel_is_left_out_and_can_be_restored(channels, message):
    with pytest.warns(FlowWarning, match=f"using 2 of 3 channels: {message}"):
        ready = prepare(*channels)
    np.testing.assert_allclose(ready.data.std(axis=1), 1)
    centred = channels - np.mean(channels, axis=1, keepdims=True)
    np.testing.assert_allclose(ready.record.inverse_response(2) @ ready.data, centred, atol=6e-4)


@pytest.mark.parametrize(
    ("channels", "message"),
    [
        ((A,), "is mono"),
        ((A, A), "mono in effect"),
        ((A, 0 * A), "mono in effect .channel 1 is dead"),
        ([stored(c, 16) for c in (A, 0.7 * A)], "channel 1 is a copy of channel 0"),
        ([stored(c * 4, 8) for c in (A, 0.7 * A)], "channel 1 is a copy of channel 0"),
        ((0 * A, 0 * A + 1), "silent"),
        ((A[:50], B[:50]), "too short: it has 50 samples"),
        (np.array([A, B]).T, "pass its transpose"),
    ],
)
def test_what_cannot_be_separated_is_refused_with_the_cause(channels, message):
    with pytest.raises(FlowError, match=message):
        prepare(*channels)


@pytest.mark.parametrize("gain", [1e-2, 1e-6, 1e-150, 1e150])
def test_a_quiet_microphone_is_not_a_dead_one(gain):
    np.testing.assert_allclose(prepare(A, gain * B).data, prepare(A, B).data, atol=1e-9)


def test_the_steps_of_a_square_wave_are_not_taken_for_rounding():
    square = np.sign(np.sin(np.arange(1, len(A) + 1) / 9))
    assert prepare(square, square + 3 * A).channels == 2


def test_a_microphone_that_is_mostly_under_one_step_is_no_copy():
    coarse = stored(B / B.std() * 0.35 / 128, 8)
    coarse[:40] = np.arange(-10, 10).repeat(2) / 128  # a knock, which shows the steps
    assert prepare(A, coarse).channels == 2


def test_a_click_on_one_microphone_does_not_make_the_other_seem_dead():
    assert prepare(np.where(np.arange(len(A)) == 999, 1e4, A), B).channels == 2


@pytest.mark.parametrize("spacing", [0.01, 0.05])
def test_close_microphones_are_not_duplicates(spacing):
    room = DiffuseRoom(spacing=spacing, direct_db=100, angles=[0, 20])
    mixture = room(DemoSpeech(duration=3)())
    assert prepare(*stored(mixture.data, 16)).channels == 2


@needs_data
def test_a_measured_array_three_centimetres_apart_keeps_every_microphone():
    from flowbss.numerics.convolution import convolve

    responses = np.load(DATA / "rir/polimi_office.npz")["ir"][:2, :16].swapaxes(0, 1)
    heard = convolve(responses.astype(float), DemoSpeech(duration=3)().data)
    assert prepare(*stored(0.5 * heard / np.abs(heard).max(), 16)).channels == 16


@pytest.mark.parametrize("rate", [256, 10_000])
@pytest.mark.parametrize("method", ["fastica", "infomax", "sobi"])
@pytest.mark.parametrize("others", ["trigger", "accelerometer"])
def test_leads_in_volts_are_alive_beside_columns_in_other_units(rate, method, others):
    rng, time = np.random.default_rng(0), np.arange(8000)
    waves = [lfilter([1], [1, -pole], rng.laplace(size=8000)) for pole in np.linspace(-0.5, 0.7, 8)]
    leads = 1e-5 * rng.normal(size=(8, 8)) @ waves
    swaying = np.sin(time / [[9], [14], [23]]) + 0.01 * rng.normal(size=(3, 8000))
    loud = 5.0 * (time % 500 < 20) if others == "trigger" else swaying
    recording = np.vstack([leads, loud])
    assert Prepare()(Signal(recording, rate)).channels == len(recording)
    found = flowbss.separate(recording, rate, method=method)
    assert np.abs(np.corrcoef(waves, found)[:8, 8:]).max(axis=1).min() > 0.9


def test_two_unplugged_inputs_that_share_a_hum_are_dead():
    hum = np.sin(np.arange(len(A)) * 2 * np.pi * 50 / 8000)
    with pytest.warns(FlowWarning, match="channel 2 is dead; channel 3 is dead"):
        prepare(A, B, 1e-5 * (HISS + hum), 1e-5 * (HISS[::-1] + hum))
