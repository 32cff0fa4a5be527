"""Separating one recording with a method: a graph from `mixture` to `sources`."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flowbss.context import Run
from flowbss.errors import FlowError
from flowbss.graph import Graph
from flowbss.numerics import Array
from flowbss.values import Signal


def separate(
    recording: ArrayLike,
    rate: float,
    *,
    method: str | os.PathLike[str] | Graph = "auto",
    sources: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    **params: Any,
) -> Array:
    """Take a recording (channels, samples) apart, and return its sources (sources, samples).

    `method` is a shipped name, the path of a graph file, or a Graph. Other keywords, such as
    `fft_size`, set that graph's `params`.
    """
    graph = load_method(method, sources)
    for key, value in params.items():
        graph = graph.set(key, value)
    with Run(seed=seed, threads=threads) as run:
        return np.array(run_method(graph, Signal(np.asarray(recording), rate), run).data)


def load_method(method: str | os.PathLike[str] | Graph, sources: int | None = None) -> Graph:
    """The method's graph, asked for a number of `sources` if that is given."""
    graph = method if isinstance(method, Graph) else Graph.load(method)
    if (
        graph.definition.inputs != {"mixture": "Signal"}
        or "sources" not in graph.definition.outputs
    ):
        raise FlowError(
            f"`{graph.name}` is not a method: that needs `inputs: {{mixture: Signal}}` and an "
            "output called `sources`; `flowbss graphs` lists the methods"
        )
    return graph if sources is None else graph.set("sources", sources, source="sources")


def run_method(graph: Graph, mixture: Signal, run: Run) -> Signal:
    """The sources that a method's graph finds in `mixture`."""
    sources = graph.run_within(run, {"mixture": mixture})["sources"]
    if not isinstance(sources, Signal):
        raise FlowError(f"the `sources` of `{graph.name}` must be a Signal, not {sources!r}")
    return sources
