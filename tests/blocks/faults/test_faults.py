"""Something goes wrong part of the way: it is named, and the rest does not suffer."""

import warnings
from functools import cache

import numpy as np
import pytest

import flowbss
from flowbss import Signal
from flowbss.blocks import (
    BssEval,
    DemoSpeech,
    Fastica,
    FollowPanning,
    MendFaults,
    ProjectBack,
    ReadAudio,
)
from flowbss.errors import FlowWarning
from flowbss.recording.arrays import separate_array
from flowbss.recording.layout import Layout
from helpers import DATA, close_microphones, conversation, needs_data, room_scene, snr

RATE = 8000
AT = 7 * RATE
BEFORE, AFTER = slice(6 * RATE), slice(8 * RATE, None)
HISS = np.random.default_rng(0).standard_normal(3 * RATE)


def scene(microphones=3):
    return room_scene(microphones=microphones, duration=10)


def damaged(kind, channel=1, microphones=3):
    samples = scene(microphones)["mixture"].data.copy()
    late, level = samples[channel, AT:], samples[channel].std()
    if kind == "clipping":
        rail = np.quantile(np.abs(samples), 0.995)
        return samples.clip(-rail, rail)
    late[:] = {
        "none": late,
        "silence": 0,
        "hiss": level * HISS,
        "faint hiss": 1e-3 * level * HISS,
        "tripled": 3 * late,
        "knock": late + 30 * level * HISS * np.exp(-np.arange(len(late)) / 200),
    }[kind]
    return samples


def sdr(sources, part, microphones=3):
    references = scene(microphones)["images"].data[:, 0, part]
    return BssEval()(Signal(sources[:, part], RATE), Signal(references, RATE)).means["sdr"]


@cache
def healthy_sdr():
    return sdr(flowbss.separate(damaged("none"), RATE, sources=2), BEFORE)


def passes_untouched(samples, rate=RATE):
    signal = Signal(samples, rate)
    with warnings.catch_warnings(action="error"):
        mended = MendFaults().all_outputs(signal)
    return np.array_equal(mended["healthy"].data, signal.data) and mended["gaps"] is None


@pytest.mark.parametrize("microphones", [2, 3])
@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("silence", r"channel 1 is silent from (6\.9|7) s on"),
        ("hiss", r"channel 1 gives only hiss from (6\.9|7) s on"),
        ("faint hiss", r"channel 1 gives only hiss from (6\.9|7) s on"),
        ("tripled", r"channel 1 changes its gain at (6\.9|7) s by \+9\.\d dB"),
        ("knock", r"channel 1 is knocked at (6\.9|7) s"),
    ],
)
def test_a_fault_is_named_with_its_time(kind, message, microphones):
    with pytest.warns(FlowWarning, match=message) as caught:
        MendFaults()(Signal(damaged(kind, microphones=microphones), RATE))
    assert len(caught) == 1


def test_the_right_one_of_a_pair_is_named_although_the_room_gets_quieter():
    samples = damaged("none", microphones=2)
    fan = np.random.default_rng(1).normal(0, 0.1 * samples.std(), samples.shape)
    samples += fan * np.where(np.arange(10 * RATE) < AT + RATE // 4, 1, 0.01)
    samples[1, AT:] *= 3
    with pytest.warns(FlowWarning, match=r"channel 1 changes its gain at (6\.9|7) s by \+"):
        MendFaults()(Signal(samples, RATE))


@pytest.mark.parametrize("kind", ["hiss", "tripled", "knock"])
def test_a_fault_costs_the_healthy_part_little_and_the_files_still_add_up(kind):
    samples = damaged(kind)
    with pytest.warns(FlowWarning, match="channel 1"):
        result = separate_array(samples, RATE, sources=2)
    sources, background = (result.stored[name].samples() for name in ("sources", "background"))
    assert sdr(sources, BEFORE) > healthy_sdr() - 2
    assert sdr(sources, AFTER) > 5
    assert snr(sources.sum(axis=0) + background[0], samples[0] - samples[0].mean()) > 40


@pytest.mark.parametrize("long", [False, True])
def test_the_tracks_go_on_after_the_first_microphone_dies(long, monkeypatch):
    if long:
        layout = Layout(segment=7 * RATE // 2, overlap=RATE, excerpt=3 * RATE // 2, excerpts=4)
        monkeypatch.setattr(Layout, "suiting", lambda *_: layout)
    with pytest.warns(FlowWarning, match=r"channel 0 is silent from (6\.9|7) s on"):
        sources = flowbss.separate(damaged("silence", channel=0), RATE, sources=2)
    assert sdr(sources, BEFORE) > 15
    assert sdr(sources, AFTER) > 5


def test_a_microphone_that_fails_for_most_of_the_time_is_left_out():
    samples = damaged("none")
    samples[2, 9 * RATE // 4 :] = 0
    with pytest.warns(FlowWarning, match="left out altogether"):
        mended = MendFaults().all_outputs(Signal(samples, RATE))
    assert np.array_equal(mended["healthy"].data, samples * [[1], [1], [0]])


def test_clipped_peaks_are_restored_and_no_other_sample_changes():
    clean, samples = damaged("none"), damaged("clipping")
    with pytest.warns(FlowWarning, match="clips from"):
        mended = MendFaults()(Signal(samples, RATE)).data
    assert np.array_equal(mended[samples == clean], clean[samples == clean])
    assert snr(mended.ravel(), clean.ravel()) > snr(samples.ravel(), clean.ravel()) + 10


def test_healthy_rooms_mixes_and_sensors_pass_untouched():
    samples, voices = damaged("none"), DemoSpeech(count=2, rate=RATE)().data.copy()
    voices[1, 3 * RATE : 5 * RATE] = 0
    assert passes_untouched(samples)
    assert passes_untouched(np.insert(samples, [AT + 77] * 2 * RATE, 0, axis=1))
    assert passes_untouched(samples * np.where(np.arange(10 * RATE) < AT, 1, 3))
    assert passes_untouched(samples * [[1], [1e-6], [0]])
    assert passes_untouched([[1, 0.5], [0, 1]] @ voices)
    assert passes_untouched(damaged("silence"), rate=500)


@pytest.mark.parametrize("gated", [[], [0], [0, 1]])
def test_close_microphones_pass_untouched(gated):
    turns = [[(0, 3), (6, 9)], [(3, 6), (9, 12)]]
    samples = close_microphones(conversation(turns, 12)).sum(axis=0)
    for channel in gated:
        for start, stop in turns[1 - channel]:
            samples[channel, start * RATE : stop * RATE] = 0
    assert passes_untouched(samples)


@needs_data
@pytest.mark.parametrize(
    "name", ["lee_counting.wav", "lee_speech_music.wav", "meeting_room_8ch.flac"]
)
def test_real_recordings_pass_untouched(name):
    signal = ReadAudio(path=DATA / "recordings" / name)()
    assert passes_untouched(signal.data, signal.rate)


def test_digital_silence_costs_nothing():
    samples = room_scene(duration=5)["mixture"].data
    plain, paused = (
        flowbss.separate(x, RATE, sources=2, kind="simultaneous")
        for x in (samples, np.insert(samples, [2 * RATE] * 2 * RATE, 0, axis=1))
    )
    assert snr(np.delete(paused, slice(2 * RATE, 4 * RATE), axis=1), plain).min() > 30


@pytest.mark.parametrize("long", [False, True])
def test_a_mix_that_is_panned_anew_comes_apart_and_keeps_its_tracks(long, monkeypatch):
    if long:
        layout = Layout(segment=13 * RATE, overlap=RATE, excerpt=3 * RATE // 2, excerpts=4)
        monkeypatch.setattr(Layout, "suiting", lambda *_: layout)
    voices = np.tile(DemoSpeech(count=2, rate=RATE)().data, 1 + long)
    late = np.arange(voices.shape[1]) >= 5 * RATE
    gains = np.where(late, [[[0.4], [0.9]], [[1], [0.2]]], [[[1], [0.5]], [[0.3], [1]]])
    images = gains * voices
    with pytest.warns(FlowWarning, match=r"panned anew at (4\.9|5|5\.1) s"):
        sources = flowbss.separate(images.sum(axis=1), RATE)
    assert max(snr(sources[order], images[0]).min() for order in ([0, 1], [1, 0])) > 20


def test_a_steady_mix_is_one_piece():
    voices = DemoSpeech(count=3, rate=RATE)().data
    for panning in ([[1, 0.5, 0], [0.3, 1, 0]], [[1, 0.5, 0.7], [0.3, 1, 0.7]]):
        components = Fastica()(Signal(panning @ voices, RATE))
        sources = ProjectBack()(components)
        assert np.array_equal(FollowPanning()(sources, components).data, sources.data)
