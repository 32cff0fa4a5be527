"""Calls are counted in place of seconds, which benchmarks/scheduling.py measures."""

import cProfile
import pstats
from pathlib import Path

import numpy as np
import pytest

from flowbss import Graph, GraphError, Signal, cache


def calls_a_block(entry, length, reuse=False):
    lines = [f"  b{n + 1}: {{{entry}, in: b{n}}}" for n in reversed(range(length))]
    graph = Graph.from_yaml("\n".join(["inputs: {b0: Signal}", "blocks:", *lines]))
    signal = Signal(np.ones(1), 1)
    cache.clear()
    with cProfile.Profile() as profile:
        result = graph.run({"b0": signal}, keep=[f"b{length}"], reuse=reuse)
    assert result[f"b{length}"] is signal
    return pstats.Stats(profile).total_calls / length


@pytest.mark.parametrize(("entry", "most"), [("type: merge", 300), ("graph: one.yaml", 1000)])
def test_a_block_costs_no_more_in_a_long_chain(entry, most):
    Path("one.yaml").write_text(
        "inputs: {x: Signal}\nblocks: {m: {type: merge, in: x}}\noutputs: {y: m}"
    )
    calls_a_block(entry, 1)  # imports
    assert calls_a_block(entry, 1000) <= calls_a_block(entry, 100) < most


def test_keeping_a_block_for_reuse_costs_no_more_in_a_long_chain():
    calls_a_block("type: merge", 1, reuse=True)
    long, short = (calls_a_block("type: merge", length, reuse=True) for length in (1000, 100))
    assert long <= short < 600


def calls_a_fault(entry, count):
    lines = [f"  b{n}: {{{entry.format(n=n)}}}" for n in range(count)]
    graph = Graph.from_yaml("\n".join(["blocks:", *lines]))
    with cProfile.Profile() as profile, pytest.raises(GraphError) as caught:
        graph.validate()
    assert len(caught.value.faults) == count
    return pstats.Stats(profile).total_calls / count


@pytest.mark.parametrize("entry", ["type: gain, in: c{n}", "type: gain, in: b{n}", "type: noize"])
def test_a_fault_costs_no_more_among_hundreds(entry):
    calls_a_fault(entry, 1)  # imports
    assert calls_a_fault(entry, 200) < 1.5 * calls_a_fault(entry, 50)
