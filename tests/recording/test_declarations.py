"""What a plug-in says of itself reaches the driver: its state, and its own value types."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import flowbss
from flowbss import Block, Context, Graph, GraphError, PerSource, Signal
from flowbss.authoring.run import Run
from flowbss.blocks import Prepare, PrepareClose
from flowbss.recording.passes import FirstPass, LaterPass
from helpers import ROOT, close_microphones, conversation, room_scene, snr

pytestmark = pytest.mark.usefixtures("short_segments")


@dataclass(frozen=True)
class Clicks:
    times: tuple[float, ...]
    runs: int

    @classmethod
    def join(cls, segments):
        times = [
            s.offset + time
            for s in segments
            for time in s.value.times
            if s.start <= s.offset + time < s.stop
        ]
        return cls(tuple(times), segments[-1].value.runs)


class FindClicks(Block):
    def run(self, signal: Signal, context: Context) -> Clicks:
        context.remember(runs := (context.recall() or 0) + 1)
        return Clicks(tuple(np.flatnonzero(signal.data[0] > 0.9) / signal.rate), runs)


CLICKS = """
    inputs: {mixture: Signal}
    blocks:
      find: {type: find_clicks, in: mixture}
      inner:
        in: find
        graph:
          inputs: {clicks: Clicks}
          blocks:
            gate: {type: switch, in: clicks, enabled: false}
            join: {type: merge, in: [gate.enabled, gate.disabled]}
          outputs: {clicks: join}
    outputs: {sources: mixture, clicks: inner}
"""


def test_a_plug_ins_value_passes_subgraphs_and_branches_and_joins_by_its_own_rule():
    recording = np.random.default_rng(0).normal(0, 0.01, (2, 20 * 8000))
    times = np.arange(0.5, 20, 0.5)  # some lie where two segments overlap
    recording[0, (times * 8000).astype(int)] = 1
    clicks = flowbss.separate_array(recording, 8000, method=Graph.from_yaml(CLICKS))["clicks"]
    assert clicks.times == pytest.approx(times)
    assert clicks.runs == 1 + 3  # the excerpts, and each segment


def test_branches_of_two_types_cannot_merge():
    with pytest.raises(GraphError, match="one type, not Clicks and Signal"):
        Graph.from_yaml("""
            inputs: {mixture: Signal}
            blocks:
              find: {type: find_clicks, in: mixture}
              join: {type: merge, in: [find, mixture]}
        """).validate()


def test_the_first_separator_of_every_branch_resumes():
    graph = Graph.from_yaml("""
        params: {iterations: 10}
        inputs: {mixture: Signal}
        blocks:
          one: {graph: fast, in: mixture, iterations: $iterations}
          two: {graph: fast, in: mixture, iterations: $iterations, ica.type: auxiva}
        outputs: {sources: one, other: two}
    """)
    mixture = room_scene()["mixture"]
    with Run() as run:
        first = FirstPass(graph, mixture, run)
        unlearned = graph.set("iterations", 0).run_within(LaterPass(first), {"mixture": mixture})
    for name in ("sources", "other"):
        assert snr(unlearned[name].data, first.outputs[name].data).min() > 60


def test_filling_a_muted_stretch_makes_a_new_origin():
    samples = close_microphones(conversation([[(0, 7)], [(5, 12)]], 12)).sum(axis=0)
    samples[1, :16_000] = 0
    microphones = Signal(samples, 8000)
    ready = Prepare()(microphones)
    filled = PrepareClose()(ready)
    assert ready.record.origin is microphones.record.origin is not filled.record.origin
    origin = filled.record.inverse_response(2) @ filled.data
    np.testing.assert_allclose(filled.record.apply(origin), filled.data, atol=1e-12)
    assert snr(origin[:, 16_000:], samples[:, 16_000:]).min() > 40


def from_the_manual(name):
    page, start = (ROOT / "docs/writing-blocks.md").read_text(encoding="utf-8"), f"class {name}("
    scope = {"np": np} | {k.__name__: k for k in (Block, Context, PerSource, Signal)}
    exec(start + page.partition(start)[2].partition("```")[0], scope)
    return scope[name]


@pytest.mark.parametrize(("loudest_first", "expected"), [(False, [2, 1, 3]), (True, [3, 2, 1])])
def test_a_plug_ins_value_follows_the_sources_into_their_order(loudest_first, expected):
    kind = from_the_manual("Peaks")

    class Rotated(NamedTuple):
        sources: Signal
        peaks: kind

    class Rotate(Block):
        """Gives the channels in another order in each run."""

        def run(self, signal: Signal, context: Context) -> Rotated:
            context.remember(runs := (context.recall() or 0) + 1)
            sources = signal.permute(np.roll(range(3), runs))
            sources = sources.relabelled(loudest_first=loudest_first)
            return Rotated(sources, kind(np.abs(sources.data).max(axis=1)))

    graph = Graph()
    rotate = graph.add("rotate", Rotate(), graph.add_input("mixture", Signal))
    for port in Rotated._fields:
        graph.add_output(port, rotate.port(port))
    recording = np.random.default_rng(0).uniform(-1, 1, (3, 20 * 8000)) * [[1], [3], [2]]
    result = flowbss.separate_array(recording, 8000, method=graph)
    assert np.abs(result["sources"].data).max(axis=1) == pytest.approx(expected, abs=0.01)
    assert result["peaks"].values == pytest.approx(expected, abs=0.01)


def test_the_manuals_surveying_block_hears_the_whole_recording():
    graph, level = Graph(), from_the_manual("Level")()
    graph.add_output("sources", graph.add("level", level, graph.add_input("mixture", Signal)))
    rising = np.random.default_rng(0).normal(size=(2, 300_000)) * np.linspace(1, 9, 300_000)
    levelled = flowbss.separate(rising, 8000, method=graph)
    assert np.allclose(levelled, rising / np.abs(rising).max())
