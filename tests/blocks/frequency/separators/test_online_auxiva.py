import tracemalloc
from functools import cache

import numpy as np
import pytest

from flowbss import FlowError, FlowWarning, Graph, Signal
from flowbss.blocks import DemoSpeech, DiffuseRoom, OnlineAuxiva
from flowbss.blocks.frequency.separators.live.live_filter import LiveFilter
from flowbss.blocks.frequency.separators.live.moves import MOVE_EVIDENCE, change_point

RATE = 4000
VOICES = DemoSpeech(rate=RATE)().data[:, : 9 * RATE]


def scene(seconds, gates=lambda t: (1, 1, 0), microphones=2):
    """The mixture and each talker at microphone 0. `gates` switch talker 0, and 1's two places."""
    time = np.arange(seconds * RATE) / RATE
    dry = [np.resize(VOICES[n], len(time)) * g for n, g in zip((0, 1, 1), gates(time), strict=True)]
    room = DiffuseRoom(rt60=0.15, angles=[-50, 15, 70], microphones=microphones, spacing=0.3)
    images = room.all_outputs(Signal(np.array(dry), RATE))["images"].data
    return images.sum(axis=0), np.array([images[0, 0], images[1:, 0].sum(axis=0)])


MIX, TRUTH = scene(8)


def streamed(mixture, **parameters):
    state = OnlineAuxiva(**parameters).stream(RATE)
    return np.hstack([state.push(mixture), state.flush()])


def snr(found, truth, start, stop=None):
    """Of the worse talker, on the outputs that they had from 3 to 5 s. It forgives no filter."""
    early, span = slice(3 * RATE, 5 * RATE), slice(start * RATE, stop and stop * RATE)
    error = found[np.argmax(truth[:, early] @ found[:, early].T, axis=1)] - truth
    return np.min(10 * np.log10(truth[:, span].var(axis=1) / np.mean(error[:, span] ** 2, axis=1)))


@cache
def clean():
    return streamed(MIX)


def test_it_gives_each_talker_as_the_microphone_hears_them():
    assert snr(clean(), TRUTH, 5) > 14
    assert np.std(clean().sum(axis=0) - MIX[0]) < 0.01 * MIX[0].std()


def test_a_short_latency_still_separates():
    assert snr(streamed(MIX, latency_ms=32), TRUTH, 5) > 10


@pytest.mark.parametrize("gain", [1e-150, 32_768, 1e150])
def test_the_level_changes_only_the_level(gain):
    np.testing.assert_allclose(streamed(gain * MIX) / gain, clean(), atol=1e-3 * MIX.std())


@pytest.mark.parametrize(
    "mixture",
    [MIX + np.array([[0.1], [-0.05]]), MIX * [[1], [-0.01]]],
    ids=["offset", "quiet microphone"],
)
def test_awkward_channels_separate_as_clean_ones_do(mixture):
    assert snr(streamed(mixture), TRUTH, 5) > snr(clean(), TRUTH, 5) - 2


@pytest.mark.parametrize(
    ("mixture", "sources"),
    [
        (np.vstack([0 * MIX[:1], MIX]), None),
        (MIX[[0, 1, 1]], None),
        (MIX[[0, 0, 1]], 2),
        (np.vstack([MIX, MIX.mean(axis=0)]), None),
    ],
    ids=["dead first", "duplicate", "duplicate first", "mix of the others"],
)
def test_a_channel_with_nothing_new_changes_nothing_and_its_output_is_silent(mixture, sources):
    found = streamed(mixture, sources=sources)
    assert len(found) == (sources or 3)
    assert snr(found, TRUTH, 5) > snr(clean(), TRUTH, 5) - 0.5
    assert not found[2:, 2 * RATE :].any()


def test_a_stream_that_is_mono_in_effect_comes_out_on_the_first_output():
    found = streamed(MIX[[0, 0]])[:, 2 * RATE :]
    assert np.std(found[0] - MIX[0, 2 * RATE :]) < 0.01 * MIX[0].std()
    assert not found[1].any()


@pytest.mark.parametrize("noise", [0, 1e-4], ids=["digital silence", "room noise"])
def test_nothing_is_unlearned_in_a_long_pause(noise):
    mixture, truth = scene(28, lambda t: (talking := (t < 6) | (t >= 26), talking, 0))
    mixture[:, 7 * RATE : 26 * RATE] = 0
    found = streamed(mixture + noise * np.random.default_rng(0).standard_normal(mixture.shape))
    assert np.abs(found[:, 8 * RATE : 25 * RATE]).max() <= 30 * noise
    assert snr(found, truth, 26) > 11


def test_a_talker_is_remembered_through_a_monologue():
    mixture, truth = scene(21, lambda t: (1, (t < 6) | (t >= 19), 0))
    assert snr(streamed(mixture), truth, 19) > 9


def test_it_follows_a_talker_who_moves_and_keeps_both_on_their_outputs():
    mixture, truth = scene(16, lambda t: (1, t < 8, t >= 8))
    found = streamed(mixture)
    there, their_truth = scene(16, lambda t: (1, 0, 1))
    assert snr(found, truth, 8, 9) < 8  # so the move does matter
    assert snr(found, truth, 13) > snr(streamed(there), their_truth, 13) - 2


def test_talkers_who_take_turns_are_not_taken_to_have_moved():
    mixture, truth = scene(20, lambda t: (first := (t < 6) | (t % 6 < 3), (t < 6) | ~first, 0))
    assert snr(streamed(mixture), truth, 8) > 14


@pytest.mark.parametrize("since", [6, 15, 30])
def test_a_change_is_found_at_its_frame_and_not_in_noise(since):
    rng, ages = np.random.default_rng(0), np.arange(40)
    noise, leak = 0.3 * rng.standard_normal((2000, 40)), 0.1 * rng.standard_normal((2000, 1))
    assert change_point(noise + leak, ages)[0] < MOVE_EVIDENCE / 4
    evidence, age = change_point(noise + np.where(ages < since, leak, -leak), ages)
    assert age == since
    assert evidence == pytest.approx(2 * 0.1**2 * since * (40 - since) / 40, rel=0.2)


@cache
def meeting():
    """Three talkers at four microphones. The third speaks late, and the first comes back."""
    rate, spans = 8000, [(0, 0.5, 4), (1, 4.2, 7), (2, 8.5, 11), (0, 11.2, 14)]
    voices, dry = DemoSpeech(rate=rate, count=3)().data, np.zeros((3, 14 * rate))
    for n, start, stop in spans:
        turn = dry[n, round(start * rate) : round(stop * rate)]
        turn[:] = voices[n, round(start / 3 * rate) :][: len(turn)]
    room = DiffuseRoom(rt60=0.3, angles=[-55, 0, 50], microphones=4, spacing=0.08)
    images = room.all_outputs(Signal(dry, rate))["images"].data
    mixture = images.sum(axis=0)
    mixture += 0.02 * mixture.std() * np.random.default_rng(0).standard_normal(mixture.shape)
    stream, pieces, speaking = Graph.load("online").set("sources", 3).stream(rate), [], []
    for second in np.split(mixture, 14, axis=1):
        pieces.append(stream.push(second))
        speaking.append(stream.speaking)
    found = np.hstack([*pieces, stream.flush()])
    return found[:, 2 * rate :], images[:, 0, 2 * rate :], spans, speaking, stream.ended_turns()


def test_talkers_who_take_turns_each_get_an_output_and_keep_it():
    found, truth, *_ = meeting()
    order = np.argmax(truth @ found.T, axis=1)
    assert sorted(order) == [0, 1, 2]
    assert np.min(10 * np.log10(truth.var(axis=1) / (found[order] - truth).var(axis=1))) > 6


def test_the_turns_are_known_as_the_stream_goes():
    found, truth, spans, speaking, turns = meeting()
    order = np.argmax(truth @ found.T, axis=1)
    assert [speaking[second] for second in (3, 6, 10, 13)] == [[order[n]] for n, _, _ in spans]
    for n, start, stop in spans[1:]:
        assert any(
            source == order[n] and abs(began - start) < 0.7 and abs(ended - stop) < 0.7
            for source, began, ended in turns
        )


@pytest.mark.parametrize(("first", "gain"), [(0, 0.5), (1, 1)])
def test_a_newcomer_does_not_take_the_output_of_the_talker_whom_they_interrupt(first, gain):
    rate = 8000
    time, voices = np.arange(9 * rate) / rate, DemoSpeech(rate=rate)().data[[first, 1 - first]]
    dry = np.array([np.resize(voice, len(time)) for voice in voices])
    dry *= [time < 5.3, gain * (time > 5)]
    room = DiffuseRoom(rt60=0.5, angles=[-40, 30], microphones=2, spacing=0.15)
    mixture = room.all_outputs(Signal(dry, rate))["images"].data.sum(axis=0)
    mixture += 0.03 * mixture.std() * np.random.default_rng(0).standard_normal(mixture.shape)
    found = OnlineAuxiva()(Signal(mixture, rate)).data
    before, after = found[:, 2 * rate : 5 * rate].var(axis=1), found[:, 7 * rate :].var(axis=1)
    assert before.min() < 0.1 * before.max()
    assert after[before.argmax()] < 0.1 * after[before.argmin()]


def test_a_muted_microphone_comes_back_without_a_blast_and_is_used():
    mixture, truth = scene(14)
    mixture[1, : 4 * RATE] = 0
    found = streamed(mixture)
    assert np.abs(found).max() <= 2.001 * np.abs(mixture).max()
    assert snr(found[:, 6 * RATE :], truth[:, 6 * RATE :], 4) > 14


def test_memory_stays_flat():
    state = OnlineAuxiva().stream(RATE)
    state.push(MIX)
    tracemalloc.start()
    sizes = []
    for _ in range(3):
        state.push(MIX[:, : 4 * RATE])
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] - sizes[0] < 0.1 * MIX.nbytes


def test_all_microphones_and_fewer_sources():
    found = OnlineAuxiva(reference="all")(Signal(MIX, RATE))
    assert (found.channels, found.channels_per_source) == (4, 2)
    np.testing.assert_allclose(found.data[::2], clean(), atol=1e-9)
    mixture, truth = scene(8, microphones=3)
    found = streamed(mixture, sources=2)
    assert len(found) == 2
    assert snr(found, truth, 5) > 10


def test_what_cannot_work_is_said():
    with pytest.raises(FlowError, match="mono in effect"):
        OnlineAuxiva()(Signal(MIX[[0, 0]], RATE))
    with pytest.raises(FlowError, match="no microphone 2"):
        streamed(MIX, reference=2)
    with pytest.warns(FlowWarning, match="before anything was learned"):
        OnlineAuxiva()(Signal(MIX[:, :2000], RATE))


def test_the_live_filter_convolves_and_fades_to_new_taps():
    rng = np.random.default_rng(0)
    (old, new), samples = rng.standard_normal((2, 1, 2, 50)), rng.standard_normal((2, 96))
    before, after = (sum(map(np.convolve, taps[0], samples))[:96] for taps in (old, new))
    live = LiveFilter(old, 32)
    out = np.hstack(list(map(live, np.split(samples, 3, axis=1), [None, new, None])))[0]
    share = (out - before) / (after - before)
    np.testing.assert_allclose(share[:32], 0, atol=1e-9)
    np.testing.assert_allclose(share[64:], 1, atol=1e-9)
    assert 0 < np.diff(share[31:65]).min() < np.diff(share[31:65]).max() < 0.05
