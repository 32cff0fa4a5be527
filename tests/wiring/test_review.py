"""The warnings that a valid graph draws."""

import json
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowbss import Block, FlowWarning, Graph, Spectrogram
from flowbss.wiring.conditions import NEVER, Choice, Condition
from flowbss.wiring.graph_file import shipped_graphs

CHAIN = """\
blocks:
  voices: {type: demo_speech, rate: 8000, duration: 1}
  room:   {type: diffuse_room, in: voices, rt60: 0.1}
  stft:   {type: stft, in: room, size: 256}
  iva:    {type: auxiva, in: stft, iterations: 2, tolerance: 0}
  scale:  {type: project_back, in: iva}
  out:    {type: istft, in: scale}
  score:  {type: bss_eval, in: [out, room.images]}
outputs: {sources: out, scores: score}
"""
UNALIGNED = (
    "g.yaml:7: `out` gets the sources of `iva` in another order in each bin, so they stay mixed: "
    "put `align_permutations` after `iva`"
)


def warnings_of(graph):
    return [str(warning) for warning in graph.plan().warnings]


def method(*entries):
    """Blocks after `stft`, the last of which is called `out`."""
    lines = ["inputs: {x: Signal}", "blocks:", "  stft: {type: stft, in: x}"]
    return Graph.from_yaml("\n".join([*lines, *(f"  {e}" for e in entries), "outputs: {y: out}"]))


@pytest.fixture
def chain():
    Path("g.yaml").write_text(CHAIN)
    return Graph.load("g.yaml")


@pytest.mark.parametrize("name", shipped_graphs())
def test_no_shipped_graph_draws_a_warning(name):
    assert warnings_of(Graph.load(name)) == []


@pytest.mark.parametrize("new", ["per_bin_ica", "complex_fastica", "natural_gradient", "fastica"])
def test_a_separator_of_single_bins_needs_an_aligner(chain, new):
    assert warnings_of(chain) == []
    assert warnings_of(chain.swap("iva", new)) == [UNALIGNED]


@pytest.mark.parametrize(
    "setting",
    [
        "rule: davies",
        "rule: natural_gradient, influence: 0.5",
        "rule: fastica, start: previous_bin",
    ],
)
def test_one_that_orders_its_own_bins_does_not(setting):
    ica = f"ica: {{type: per_bin_ica, in: stft, {setting}}}"
    graph = method(ica, "at: {type: project_back, in: ica}", "out: {type: istft, in: at}")
    assert warnings_of(graph) == []


def test_a_missing_project_back_is_told_once_where_it_first_matters():
    (warning,) = warnings_of(Graph.from_yaml(CHAIN.replace("in: scale", "in: iva")))
    assert warning.startswith("<text>:8: `score` gets the sources of `iva` at an arbitrary scale")
    assert "put `project_back` after `iva`" in warning


def test_project_back_may_follow_the_istft_and_an_output_needs_it():
    start = ["iva: {type: auxiva, in: stft}", "time: {type: istft, in: iva}"]
    assert warnings_of(method(*start, "out: {type: project_back, in: time}")) == []
    (warning,) = warnings_of(method(*start, "out: {type: loudest_first, in: time}"))
    assert "the output `y` gets the sources of `iva` at an arbitrary scale" in warning


def test_a_block_that_declares_nothing_is_trusted():
    class OwnAligner(Block):
        def run(self, spectrogram: Spectrogram) -> Spectrogram:
            return spectrogram

    assert warnings_of(Graph.load("fdica").swap("align", "own_aligner")) == []


def test_a_mistake_is_seen_inside_a_subgraph():
    graph = method("out: {graph: ilrma, in: x, ilrma.type: per_bin_ica}").set("out.iterations", 9)
    (warning,) = warnings_of(graph)
    assert "`out.istft` gets the sources of `out.ilrma` in another order" in warning


def test_every_way_in_tells_it_once_and_the_graph_still_runs(chain, cli):
    swap = ("g.yaml", "--swap", "iva=per_bin_ica")
    assert cli("validate", *swap) == (
        0,
        "g.yaml is valid: 7 blocks, with 1 warning\n",
        f"warning: {UNALIGNED}\n",
    )
    (listed,) = json.loads(cli("validate", *swap, "--json").out)["warnings"]
    assert f"{listed['file']}:{listed['line']}: {listed['message']}" == UNALIGNED
    for outcome in cli("run", *swap), cli("sweep", *swap, "--jobs", 1):
        assert (outcome.status, outcome.err.count(UNALIGNED)) == (0, 1)
    with pytest.warns(FlowWarning, match="align_permutations"):
        chain.swap("iva", "per_bin_ica").validate()
    with pytest.warns(FlowWarning, match="align_permutations"):
        assert chain.swap("iva", "per_bin_ica").run().warnings == [UNALIGNED]


@pytest.mark.parametrize(
    ("wires", "dropped"),
    [
        ("x, loud", "loud"),
        ("auto, loud", "loud"),  # one or another of its branches always runs
        ("gate.enabled, gated", "gated"),
        ("gated, gate.disabled, x", "x"),
        ("x, gate.enabled", "gate.enabled"),
        ("gated, gate.disabled", None),
        ("gated, x", None),
        ("gated, other.enabled", None),
    ],
)
def test_a_merge_that_can_never_give_an_input_names_sum(wires, dropped):
    graph = method(
        "auto:  {graph: auto, in: x}",
        "loud:  {type: gain, in: x, db: 6}",
        "gate:  {type: switch, in: x, enabled: true}",
        "other: {type: switch, in: x, enabled: true}",
        "gated: {type: gain, in: gate.enabled}",
        f"out:  {{type: merge, in: [{wires}]}}",
    )
    found = warnings_of(graph)
    assert len(found) == (dropped is not None)
    assert all(f"`out` always drops `{dropped}`" in text and "`sum`" in text for text in found)


def test_two_hundred_branches_in_a_row_stay_small_and_draw_nothing():
    entries = ["m0: {type: gain, in: x}"]
    for n in range(200):
        entries += [
            f"r{n}: {{type: route_mixture, in: m{n}}}",
            f"m{n + 1}: {{type: merge, in: [r{n}.close, r{n}.convolutive]}}",
        ]
    assert warnings_of(method(*entries, "out: {type: gain, in: m200}")) == []


CHOICES = [Choice(name, option, 3) for name in "abc" for option in range(3)]
CASES = st.lists(st.lists(st.sampled_from(CHOICES), max_size=2), max_size=6)


@given(CASES, CASES)
def test_conditions_agree_with_their_truth_tables(first, second):
    def condition(cases):
        total = NEVER
        for case in cases:
            term = Condition.of()
            for choice in case:
                term &= Condition.of(choice)
            total |= term
        return total

    def worlds(cases):
        every = product(CHOICES[:3], CHOICES[3:6], CHOICES[6:])
        return {world for world in every if any(set(case) <= set(world) for case in cases)}

    assert condition(first).implies(condition(second)) == (worlds(first) <= worlds(second))
