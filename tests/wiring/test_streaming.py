import numpy as np
import pytest

import flowbss
from flowbss import FlowError, Graph, Signal
from flowbss.blocks import Gain, OnlineAuxiva, SelectChannels
from helpers import room_scene

RATE = 8000
MIX = room_scene(duration=4)["mixture"].data[:, :23_456]


def chain(*blocks):
    graph = Graph()
    wire = graph.add_input("mixture", Signal)
    for number, block in enumerate(blocks):
        wire = graph.add(f"block{number}", block, wire)
    graph.add_output("sources", wire)
    return graph


def streamed(graph, samples, cuts):
    stream = graph.stream(RATE)
    return np.hstack([*map(stream.push, np.split(samples, cuts, axis=1)), stream.flush()])


@pytest.mark.parametrize(
    "cuts",
    [[], range(0, 23_456, 160), [0, 0, 1, 2, 511, 512, 513, 2048, 2048, 20_001]],
    ids=["whole", "even", "ragged"],
)
def test_any_chunks_give_exactly_what_separate_gives(cuts):
    whole = flowbss.separate(MIX, RATE, method="online")
    np.testing.assert_array_equal(streamed(Graph.load("online"), MIX, list(cuts)), whole)


@pytest.mark.parametrize(("asked", "latency"), [(8, 64), (50, 400), (256, 2048), (5000, 2560)])
def test_the_output_is_exactly_the_latency_behind(asked, latency):
    stream, given = Graph.load("online").set("latency_ms", asked).stream(RATE), 0
    assert stream.latency == latency
    for stop in range(37, 5000, 37):
        given += stream.push(MIX[:, stop - 37 : stop]).shape[1]
        assert given == max(stop - latency, 0)
    assert stream.flush().shape == (2, latency)


@pytest.mark.parametrize("length", [0, 1, 700])
def test_a_stream_shorter_than_the_latency_keeps_its_length(length):
    assert streamed(Graph.load("online"), MIX[:, :length], []).shape == (2, length)


def test_a_chain_streams_as_it_runs():
    graph = chain(SelectChannels(channels=[2, 0]), OnlineAuxiva(), Gain(db=[-6, 3]))
    three = MIX[[0, 0, 1]]
    whole = graph(Signal(three, RATE)).data
    np.testing.assert_array_equal(streamed(graph, three, [0, 100, 9000]), whole)


def test_blocks_that_cannot_stream_are_named_before_any_audio():
    with pytest.raises(FlowError, match=r"`ready`, `stft`, .* cannot stream"):
        Graph.load("auxiva").stream(RATE)
    with pytest.raises(FlowError, match="`block1`: cannot stream with `normalise`"):
        chain(OnlineAuxiva(), Gain(normalise=True)).stream(RATE)


def test_a_bad_chunk_is_refused_and_the_stream_goes_on():
    stream = Graph.load("online").stream(RATE)
    with pytest.raises(FlowError, match=r"not 256; .* pass its transpose"):
        stream.push(MIX[:, :256].T)
    first = stream.push(MIX[:, :8000])
    for chunk, message in [
        (MIX[0], "a chunk is floats"),
        (MIX[:1], "has 2 channels"),
        (np.array([[0, 0], [0, np.nan]]), "channel 1 is nan at sample 8001"),
    ]:
        with pytest.raises(FlowError, match=message):
            stream.push(chunk)
    joined = np.hstack([first, stream.push(MIX[:, 8000:]), stream.flush()])
    np.testing.assert_array_equal(joined, streamed(Graph.load("online"), MIX, []))
    with pytest.raises(FlowError, match="has been flushed"):
        stream.push(MIX)
