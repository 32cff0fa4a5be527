"""Separating one recording with a method: a graph from `mixture` to `sources`."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flowbss.context import Run
from flowbss.definition import Definition
from flowbss.devices import Device
from flowbss.errors import FlowError
from flowbss.graph import Graph
from flowbss.numerics import Array
from flowbss.numerics.devices import on_host
from flowbss.values import Signal


def separate(
    recording: ArrayLike,
    rate: float,
    *,
    method: str | os.PathLike[str] | Graph = "auto",
    sources: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: Device = "cpu",
    **params: Any,
) -> Array:
    """Take a recording (channels, samples) apart, and return its sources (sources, samples).

    `method` is a shipped name, the path of a graph file, or a Graph. Other keywords, such as
    `fft_size`, set that graph's `params`.
    """
    graph, mixture = load_method(method), Signal(_as_array(recording), rate)
    if sources is not None:
        graph = with_option(graph, "sources", sources, "sources")
    for key, value in params.items():
        graph = graph.set(key, value)
    with Run(seed=seed, threads=threads, device=device) as run:
        return np.array(run_method(graph, mixture, run).data)


def _as_array(recording: ArrayLike) -> Array:
    if isinstance(recording, str | os.PathLike | Signal) or np.isscalar(recording):
        raise FlowError(
            "separate takes an array (channels, samples) and then its rate; for a file, pass the "
            "`data` and `rate` of `flowbss.blocks.ReadAudio(path=...)()`"
        )
    try:
        return np.asarray(on_host(recording))
    except ValueError:
        raise FlowError("the recording's channels must all have one length") from None


def load_method(method: str | os.PathLike[str] | Graph) -> Graph:
    """The graph that `method` stands for, which must be a method."""
    if not isinstance(method, str | os.PathLike | Graph):
        raise FlowError(f"a method is a name, a path or a Graph, not {method!r}")
    graph = method if isinstance(method, Graph) else Graph.load(method)
    check_method(graph.definition, "is not a method")
    return graph


def check_method(graph: Definition, problem: str, also: Mapping[str, str] | None = None) -> None:
    """Raise unless `graph` leads from `mixture` to `sources`. It may `also` take these inputs."""
    needed = {"mixture": "Signal"}
    if graph.inputs not in (needed, {**needed, **(also or {})}) or "sources" not in graph.outputs:
        raise FlowError(
            f"`{graph.name}` {problem}: that needs `inputs: {{mixture: Signal}}` and an output "
            "called `sources`; `flowbss graphs` lists the methods"
        )


def with_option(method: Graph, parameter: str, value: Any, option: str) -> Graph:
    """The method with the parameter set that an `option` of `separate` stands for."""
    if parameter not in method.definition.params:
        raise FlowError(
            f"`{method.name}` does not take {option}: that needs `params: {{{parameter}: null}}` "
            f"in its graph, and a block that reads `${parameter}`"
        )
    return method.set(parameter, value, source=option)


def run_method(graph: Graph, mixture: Signal, run: Run) -> Signal:
    """The sources that a method's graph finds in `mixture`."""
    sources = graph.run_within(run, {"mixture": mixture})["sources"]
    if not isinstance(sources, Signal):
        raise FlowError(f"the `sources` of `{graph.name}` must be a Signal, not {sources!r}")
    return sources
