import json
import re
from functools import cache

import numpy as np
import pytest
import soundfile as sf
import soxr

import flowbss
from flowbss import FlowError, FlowWarning, Signal
from flowbss.blocks import BssEval, DemoSpeech, DiffuseRoom, Synchronise
from flowbss.numerics.clocks import Clock
from flowbss.numerics.interpolation_kernels import interpolated
from flowbss.numerics.slips import followed_clock
from helpers import snr

RATE = 8000
VOICES = DemoSpeech(count=4, rate=RATE)().data[:, : 9 * RATE]


@cache
def images(turns=False):
    """Two talkers for 18 s, at microphones 1 m apart."""
    dry = VOICES.reshape(2, -1) * (np.repeat(np.eye(2), 9 * RATE, axis=1) if turns else 1)
    return DiffuseRoom(rt60=0.2, spacing=1).all_outputs(Signal(dry, RATE))["images"].data


def recorded(samples, start=0, ppm=0, rate=RATE):
    kept = np.atleast_2d(samples)[:, round(start * RATE) :]
    return Signal(soxr.resample(kept.T, RATE, rate * (1 + ppm * 1e-6), "VHQ").T, rate)


def synchronise(*recordings):
    with pytest.warns(FlowWarning, match="left out what not every recording covers"):
        return Synchronise().all_outputs(list(recordings)).values()


@pytest.mark.parametrize("turns", [False, True], ids=["together", "in turn"])
@pytest.mark.parametrize(("offset", "ppm"), [(3, 80), (-1.2345, -200), (0.5, 0)])
def test_it_finds_the_offset_and_the_drift(turns, offset, ppm):
    """In turn, the delay jumps by 4 ms halfway: a line through the delays is 300 ppm off."""
    first, other = images(turns).sum(axis=0)
    _, clocks = synchronise(recorded(first, max(-offset, 0)), recorded(other, max(offset, 0), ppm))
    assert clocks["offset_ms"] == pytest.approx([0, 1000 * offset], abs=3)  # the sound's travel
    assert clocks["drift_ppm"] == pytest.approx([0, ppm], abs=1.5)


def test_an_offset_of_thirty_seconds():
    noise = np.random.default_rng(0).standard_normal(36 * RATE)
    _, clocks = synchronise(recorded(noise), recorded(noise, 30, 200))
    assert clocks["offset_ms"][1] == pytest.approx(30_000, abs=0.1)
    assert clocks["drift_ppm"][1] == pytest.approx(200, abs=0.5)


def test_any_rates_levels_and_channels_land_on_the_first_recording():
    sound = soxr.resample(soxr.resample(images().sum(axis=0)[0], RATE, 6000), 6000, RATE)
    joined, clocks = synchronise(
        recorded(sound[: 16 * RATE], 1),
        recorded(1e-9 * np.array([0 * sound, -sound]), 2.5, 120, rate=11_025),
        recorded(1e9 * sound, 0, -60),
    )
    assert clocks["cut_start_s"] == pytest.approx([1.5, 0, 2.5], abs=1e-3)
    assert clocks["cut_end_s"] == pytest.approx([0, 2, 2], abs=1e-3)
    assert joined.rate == RATE
    shared = sound[round(2.5 * RATE) : 16 * RATE]
    np.testing.assert_allclose(joined.data[0, -1000:], shared[-1000:], atol=1e-6)
    for row, gain in [(2, -1e-9), (3, 1e9)]:
        assert np.std(joined.data[row] / gain - joined.data[0]) < 0.15 * sound.std()


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (VOICES[2:].reshape(-1), "found no sound that recording 1 shares with recording 0"),
        (np.full(9 * RATE, 0.1), "recording 1 is silent"),
        (VOICES[0, :RATE], "at least 4 s"),
    ],
)
def test_recordings_that_cannot_be_matched_are_refused(other, message):
    with pytest.raises(FlowError, match=message):
        Synchronise()([Signal(VOICES[:2].reshape(-1), RATE), Signal(other, RATE)])


def test_separate_with_sync_comes_near_the_synchronous_result(cli):
    mixture = images().sum(axis=0)
    sf.write("a.wav", mixture[0], RATE, "FLOAT")
    sf.write("b.wav", recorded(mixture[1], 3, 80).data[0], RATE, "FLOAT")
    command = ("separate", "a.wav", "b.wav", "-o", "out", "--method", "fast")
    assert "--sync" in cli(*command).err
    status, out, err = cli(*command, "--sync", "--start", 1, "--duration", 13, "--json")
    assert status == 0
    assert "the first 3.00 s of a.wav" in err
    clocks = json.loads(out)["outputs"]["clocks"]
    assert clocks["recording"] == ["a.wav", "b.wav"]
    assert clocks["drift_ppm"][1] == pytest.approx(80, abs=1)

    first = round((clocks["cut_start_s"][0] + 1) * RATE)
    shared = slice(first, first + 13 * RATE)
    synchronous = flowbss.separate(mixture[:, shared], RATE, method="fast")
    found = np.array([sf.read(f"out/source_{n}.wav")[0] for n in (1, 2)])
    truth = Signal(images()[:, 0, shared], RATE)
    ideal, ours = (BssEval()(Signal(x, RATE), truth).means["sdr"] for x in (synchronous, found))
    assert ours > ideal - 2 > 12


def hiss(seconds):
    """Without the top of the band, which resampling does not keep."""
    return soxr.resample(np.random.default_rng(0).standard_normal(seconds * 7000), 7000, RATE)


def without(signal, *losses):
    """`signal` less some (seconds, samples)."""
    gone = np.concatenate([round(time * RATE) + np.arange(count) for time, count in losses])
    return Signal(np.delete(signal.data, gone, axis=1), RATE)


def followed(first, other):
    """The joined samples, and each break's recording, size and time."""
    with pytest.warns(FlowWarning) as said:
        joined = Synchronise()([first, other]).data
    pattern = r"recording (\d) (?:lost|changed its drift to) (\S+) .*?at (\S+) s"
    breaks = re.findall(pattern, "\n".join(str(warning.message) for warning in said))
    return joined, np.array(breaks, float).reshape(-1, 3)


@cache
def separated(turns):
    first, other = images(turns).sum(axis=0)
    joined, breaks = followed(recorded(first), recorded(other, 1, 80))
    assert not len(breaks)  # in turn, a change of talker is no slip
    return sdr_of(joined, turns)


def sdr_of(joined, turns):
    truth = images(turns)[:, 0]
    start = np.argmax(np.correlate(truth.sum(axis=0)[: 2 * RATE], joined[0, :2000]))
    found = flowbss.separate(joined, RATE, method="fast")[:, : 16 * RATE]
    return BssEval()(Signal(found, RATE), Signal(truth[:, start:][:, : 16 * RATE], RATE)).means[
        "sdr"
    ]


@pytest.mark.parametrize(
    ("turns", "losses"),
    [(False, [(8, 256)]), (False, [(8, 1)]), (False, [(5, 64), (12, 128)]), (True, [(4, 256)])],
)
def test_lost_samples_are_named_and_cost_little(turns, losses):
    first, other = images(turns).sum(axis=0)
    joined, breaks = followed(recorded(first), without(recorded(other, 1, 80), *losses))
    assert breaks == pytest.approx(np.array([(1, count, time) for time, count in losses]), abs=0.1)
    assert sdr_of(joined, turns) > separated(turns) - 3 > 8


def test_a_change_of_drift_is_named_and_costs_little():
    first, other = images().sum(axis=0)
    halves = recorded(other[: 9 * RATE], 1, 125), recorded(other, 9, -125)
    joined, breaks = followed(recorded(first), Signal(np.hstack([h.data for h in halves]), RATE))
    assert breaks[:, :2] == pytest.approx(np.array([[1, -125]]), abs=3)
    assert breaks[0, 2] == pytest.approx(8, abs=0.5)
    assert sdr_of(joined, False) > separated(False) - 3


@pytest.mark.parametrize("loser", [0, 1])
def test_a_loss_of_seconds_is_found_in_either_recording(loser):
    noise = hiss(32)
    both = [recorded(noise), recorded(noise, 1)]
    both[loser] = without(both[loser], (12, 3 * RATE))
    joined, breaks = followed(*both)
    assert breaks == pytest.approx(np.array([[loser, 3 * RATE, 12]]), abs=0.05)
    assert snr(joined[1, -10 * RATE : -100], joined[0, -10 * RATE : -100]) > 20
    assert np.sum(np.abs(joined[1]) < 1e-9) == pytest.approx(loser * 3 * RATE, abs=RATE / 10)


def test_a_jingle_that_is_played_twice_does_not_hide_a_loss():
    """It starts while samples are being lost, so that only its second playing matches."""
    jingle, talk = np.split(hiss(42), [6 * RATE])
    talk[20 * RATE : 26 * RATE] = jingle + 0.5 * talk[20 * RATE : 26 * RATE]
    talk[28 * RATE : 34 * RATE] = jingle
    _, breaks = followed(recorded(talk), without(recorded(talk, 1), (19, 2 * RATE)))
    assert breaks == pytest.approx(np.array([[1, 2 * RATE, 19]]), abs=0.05)


def test_a_loss_in_a_silence_is_a_loss_and_no_drift():
    noise = hiss(36)
    noise[12 * RATE : 24 * RATE] = 0
    joined, breaks = followed(recorded(noise), without(recorded(noise, 1), (17, 16)))
    assert breaks[:, :2].tolist() == [[1, 16]]
    assert snr(joined[1, :-100], joined[0, :-100]) > 20


@pytest.mark.parametrize(("period", "phase"), [(8, 0), (12, 2), (18, 5)])
def test_a_delay_that_sways_is_no_break_while_a_wrong_drift_is_mended(period, phase):
    """At a compact array, a change of talker passes for some drift, and heads move the delay."""
    first = np.random.default_rng(0).standard_normal(16 * RATE).astype(np.float32)
    time = np.arange(len(first)) / RATE
    sway = 15e-6 * np.sin(2 * np.pi * time / period + phase)
    other = interpolated(first, (time * (1 + 12e-6) + sway) * RATE).astype(np.float32)
    clock = followed_clock(first, other, RATE, Clock())
    assert (clock.breaks, clock.drift) == ((), pytest.approx(-12e-6, abs=1.5e-6))


def test_interpolation_gives_a_tone_between_its_samples():
    positions = np.random.default_rng(0).uniform(50, 950, 500)
    values = interpolated(np.sin(2.5 * np.arange(1000)), positions)
    np.testing.assert_allclose(values, np.sin(2.5 * positions), atol=1e-3)
    assert not interpolated(np.ones(100), np.array([-40.5, 140.5])).any()
