"""Nobody talks for a while: the microphone that failed is named, and no other."""

import re
from functools import cache

import numpy as np
import pytest

from flowbss import Graph, Signal
from flowbss.blocks import AddNoise, DiffuseRoom, MendFaults
from flowbss.errors import FlowWarning
from flowbss.recording.arrays import separate_array
from flowbss.recording.layout import Layout
from helpers import conversation, snr

RATE, SECONDS = 8000, 24
NOISE = np.random.default_rng(0).standard_normal(SECONDS * RATE)


@cache
def meeting(microphones):
    """Nobody talks from 6 s to 16 s."""
    dry = Signal(conversation([[(0, 3), (16, 20)], [(3, 6), (20, 24)]], SECONDS), RATE)
    room = DiffuseRoom(rt60=0.25, microphones=microphones)
    return AddNoise(snr=25)(room.all_outputs(dry)["mixture"]).data


def failing(microphones, level, start, stop):
    """Channel 1 gives noise of this `level`, against its own, from `start` to `stop` seconds."""
    samples, span = meeting(microphones).copy(), slice(start * RATE, stop * RATE)
    samples[1, span] = level * samples[1].std() * NOISE[span]
    return samples


def assert_named_alone(caught, trouble, start, stop):
    (message,) = (str(warning.message) for warning in caught)
    times = re.search(rf"channel 1 {trouble} from ([\d.]+) s (?:on|to ([\d.]+) s):", message)
    assert times, message
    assert [float(times[1]), float(times[2] or SECONDS)] == pytest.approx([start, stop], abs=0.15)


@pytest.mark.parametrize("microphones", [2, 4])
@pytest.mark.parametrize(("start", "stop"), [(11, 24), (4, 12), (4, 24)])
@pytest.mark.parametrize("level", [1, 1e-3, 0])
def test_a_fault_may_start_in_a_pause_or_end_in_it_or_outlast_it(level, start, stop, microphones):
    with pytest.warns(FlowWarning) as caught:
        MendFaults()(Signal(failing(microphones, level, start, stop), RATE))
    assert_named_alone(caught, "gives only hiss" if level else "is silent", start, stop)


@pytest.mark.parametrize("microphones", [2, 4])
def test_a_knock_in_a_pause_is_no_sound_that_the_others_miss(microphones):
    samples = meeting(microphones).copy()
    samples[1, 11 * RATE : 12 * RATE] += 30 * NOISE[:RATE] * np.exp(-np.arange(RATE) / 200)
    with pytest.warns(FlowWarning, match=r"channel 1 is knocked at (10\.9|11) s") as caught:
        MendFaults()(Signal(samples, RATE))
    assert len(caught) == 1


def test_the_hiss_is_replaced_and_the_healthy_microphones_keep_every_sample():
    samples = failing(4, 1, 11, 24)
    with pytest.warns(FlowWarning, match="channel 1"):
        mended = MendFaults(fill=True)(Signal(samples, RATE)).data
    assert np.array_equal(mended[[0, 2, 3]], samples[[0, 2, 3]])
    assert snr(mended[1, 11 * RATE :], meeting(4)[1, 11 * RATE :]) > 5


@pytest.mark.parametrize("microphones", [2, 4])
@pytest.mark.parametrize(("start", "stop"), [(8, 24), (4, 14), (4, 24)])
def test_segments_and_excerpts_may_lie_wholly_in_the_hiss(start, stop, microphones, monkeypatch):
    layout = Layout(segment=2 * RATE, overlap=RATE // 2, excerpt=3 * RATE // 2, excerpts=3)
    monkeypatch.setattr(Layout, "suiting", lambda *_: layout)
    graph = Graph.from_yaml(
        "version: 1\n"
        "inputs: {mixture: Signal}\n"
        "blocks: {mend: {type: mend_faults, in: mixture}}\n"
        "outputs: {sources: mend.healthy}"
    )
    with pytest.warns(FlowWarning) as caught:
        separate_array(failing(microphones, 1, start, stop), RATE, method=graph)
    assert_named_alone(caught, "gives only hiss", start, stop)
