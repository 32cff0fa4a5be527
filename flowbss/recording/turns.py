"""Turns that a user gives are timed by the recording's file, of which a run may take a part."""

from pathlib import Path, PurePath

from flowbss.authoring.context import Run
from flowbss.blocks.sources.read_activity import ReadActivity
from flowbss.values.scores import Scores
from flowbss.wiring.definition import escaped
from flowbss.wiring.graph import Graph


def with_turns_of(graph: Graph, file: str, start: float, duration: float, run: Run) -> Graph:
    """`graph`, in which every `read_activity` takes that part of that file's turns."""
    for name, block, _ in graph.validate().tasks:
        if isinstance(block, ReadActivity) and block.path:
            run.staging.protect(Path(block.path))
            recording = escaped(block.recording or PurePath(file).name)
            graph = graph.set(f"{name}.start", block.start + start)
            graph = graph.set(f"{name}.duration", min(block.duration or duration, duration))
            graph = graph.set(f"{name}.recording", recording)
    return graph


def synchronised_start(clocks: Scores | None) -> float:
    """When a recording of several recorders starts, in the time of the first."""
    if clocks is None:
        return 0
    if "cut_start_s" in clocks.figures:  # it is what they all cover, and not what any does
        return float(clocks["cut_start_s"][0])
    return float(clocks["offset_ms"].min()) / 1e3
