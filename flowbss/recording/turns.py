"""Turns that a user gives are timed by the recording's file, of which a run may take a part."""

from pathlib import PurePath

from flowbss.authoring.run import Run
from flowbss.blocks.sources.read_activity import ReadActivity
from flowbss.values.scores import Scores
from flowbss.wiring.definition import escaped
from flowbss.wiring.graph import Graph


def with_turns_of(
    graph: Graph, file: str, start: float, duration: float, run: Run
) -> tuple[Graph, tuple[str, ...]]:
    """`graph`, in which `read_activity` takes that part of that file's turns, and their talkers.

    The turns are read here too, so that a fault in them shows before the work.
    """
    talkers: tuple[str, ...] = ()
    for name, block, _ in graph.plan().tasks:
        if isinstance(block, ReadActivity) and block.path:
            part = {
                "start": block.start + start,
                "duration": min(block.duration or duration, duration),
                "recording": block.recording or PurePath(file).name,
            }
            talkers = run.call(name, block.model_copy(update=part), {})["out"].names
            for parameter, value in part.items():
                graph = graph.set(f"{name}.{parameter}", escaped(value))
    return graph, talkers


def synchronised_start(clocks: Scores | None) -> float:
    """When a recording of several recorders starts, in the time of the first."""
    if clocks is None:
        return 0
    if "cut_start_s" in clocks.figures:  # it is what they all cover, and not what any does
        return float(clocks["cut_start_s"][0])
    return float(clocks["offset_ms"].min()) / 1e3
