"""A method: a graph from `mixture` to `sources`."""

import os
from collections.abc import Mapping
from typing import Any

from flowbss.authoring.run import Run
from flowbss.errors import FlowError
from flowbss.values.piecewise import Shape
from flowbss.values.signals import Signal
from flowbss.wiring.definition import Definition, escaped, plain
from flowbss.wiring.graph import Graph
from flowbss.wiring.scheduler import Result

Method = str | os.PathLike[str] | Graph  # a shipped name, a graph file, or the graph itself


def load_method(method: Method) -> Graph:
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


def configured(
    method: Method,
    sources: int | None,
    images: bool,
    params: Mapping[str, Any],
    activity: str | os.PathLike[str] | None = None,
) -> Graph:
    """The method's graph with what a call in Python asks of it."""
    graph = load_method(method)
    if sources is not None:
        graph = with_option(graph, "sources", sources, "sources")
    if activity is not None:
        graph = with_option(graph, "activity", escaped(plain(activity)), "activity")
    if images:
        if params.get("reference", "all") != "all":
            raise FlowError("images are at every microphone: leave out `images` or `reference`")
        graph = with_option(graph, "reference", "all", "images")
    for key, value in params.items():
        graph = graph.set(key, value)
    return graph


def run_method(graph: Graph, mixture: Signal, run: Run) -> Result:
    """Every output that a method's graph gives for `mixture`."""
    result = graph.run_within(run, {"mixture": mixture})
    if not isinstance(sources := result["sources"], Signal):
        raise FlowError(f"the `sources` of `{graph.name}` must be a Signal, not {sources!r}")
    return result


def gives_tracks(graph: Graph) -> bool:
    """Whether a method says that it gives each microphone back, by an output called `tracks`."""
    return "tracks" in graph.definition.outputs


def expected_shape(graph: Graph, recording: Shape) -> Shape:
    """What a method's `params` say that it will give."""
    params = graph.definition.params
    width = recording.channels if params.get("reference") == "all" else 1
    count = params.get("sources")
    count = count if isinstance(count, int) else recording.channels
    return Shape(count * width, recording.length, recording.rate, (), True, width)
