"""One run of the graph on the workbench, whose every wire can be heard afterwards."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from flowbss.authoring.block import Block
from flowbss.authoring.observer import Observer
from flowbss.authoring.run import Run
from flowbss.blocks.sinks.plot import Plot
from flowbss.errors import FlowError
from flowbss.values.scores import Scores
from flowbss.views.plots.pictures import write_pictures
from flowbss.views.report import media
from flowbss.views.report.runs import PICTURES
from flowbss.wiring.cache import cache
from flowbss.wiring.graph import Graph
from flowbss.wiring.plan import Plan, outlets_of
from flowbss.wiring.scheduler import execute
from flowbss.workbench.draft import has_wire


class Span(NamedTuple):
    """The stretch of a recording to work on, in seconds."""

    start: float
    duration: float


class CancelledError(Exception):
    """The run was cancelled."""


class Progress(Observer):
    """Notes how far each block has got, from 0 to 1, and stops the run once it is `cancelled`."""

    def __init__(self) -> None:
        self.cancelled = False
        self.block = ""  # the one that is running
        self.shares: dict[str, float] = {}
        self.scores: dict[str, Scores] = {}

    def progress(self, block: str, done: int, total: int | None) -> None:
        if self.cancelled:
            raise CancelledError
        self.block, self.shares[block] = block, done / total if total else 0

    def gave(self, block: str, outputs: Mapping[str, Any]) -> None:
        if block in self.shares:
            self.shares[block] = 1
        for position, (port, value) in enumerate(outputs.items()):
            if isinstance(value, Scores):
                self.scores[f"{block}.{port}" if position else block] = value

    def warning(self, message: str) -> None:
        """The trial has them all."""


@dataclass(eq=False)
class Trial:
    """A `graph` as it was written, and what it did. If a block `failed`, `error` says why."""

    graph: Graph
    span: Span | None
    run: Run
    plan: Plan = field(default_factory=Plan)
    inputs: Mapping[str, Any] = field(default_factory=dict)
    scores: Mapping[str, Scores] = field(default_factory=dict)
    plots: Mapping[str, str] = field(default_factory=dict)  # each as a data URI
    seconds: float = 0
    failed: str = ""
    error: str = ""

    def carry_out(
        self, graph: Graph, inputs: Mapping[str, Any], progress: Progress, writes: bool
    ) -> None:
        """Run `graph`, this trial's as it suits the recording, with its sinks if it `writes`."""
        start = time.perf_counter()
        self.plan, self.inputs, self.scores = graph.plan(), inputs, progress.scores
        tasks = [task for task in self.plan.tasks if writes or not _only_writes(task.block)]
        self.run.staging.protect(Path(graph.definition.source))
        execute(replace(self.plan, tasks=tasks), self.run, inputs, cache=cache)
        self.seconds = time.perf_counter() - start
        self.plots = dict(_plots(self.run))
        if writes:
            write_pictures(self.run)

    def fail(self, error: Exception, progress: Progress) -> None:
        """Any error of a block is shown on that block, as a plug-in may raise what it likes."""
        is_running = progress.shares.get(progress.block, 1) < 1
        self.failed, self.error = progress.block * is_running, str(error)
        if not isinstance(error, FlowError):
            block = self.failed and f"`{self.failed}`: "
            self.error = f"{block}{type(error).__name__}: {error}"

    def counterpart(self, wire: str, later: Plan) -> str:
        """`wire`, or if its block is new in the `later` plan, the wire on which that was put."""
        feeds = {task.name: outlets_of(task.feeds) for task in later.tasks}
        while has_wire(later, wire) and not has_wire(self.plan, wire):
            if not (outlets := feeds.get(later.outlet(wire).task)):
                break
            wire = ".".join(filter(None, outlets[0][:2]))
        return wire

    def value(self, wire: str) -> Any:
        """What `wire` carried. As with `Graph.probe`, a value that was dropped is made again."""
        if self.error and self.failed not in self.plan.outlets:
            raise FlowError(self.error)
        part = self.plan.leading_to({wire: self.plan.outlet(wire)})
        if self.failed in (task.name for task in part.tasks):
            raise FlowError(f"The run stopped before this wire. {self.error}")
        with Run(seed=self.run.seed, output=self.run.staging.folder, observer=Progress()) as run:
            return execute(part, run, self.inputs, cache=cache)[wire]


def _only_writes(block: Block) -> bool:
    """Whether it gives the page nothing to show."""
    return bool(block.output_paths()) and not (block.ports().outputs or isinstance(block, Plot))


def _plots(run: Run) -> Iterator[tuple[str, str]]:
    """The name and the data URI of each picture that was drawn, into a file or not."""
    for block, picture in run.pictures.items():
        yield f"{block}.png", media.data_uri(picture.png(), "image/png")
    for path, file in run.staging.staged.items():
        if kind := PICTURES.get(path.suffix.lower()):
            yield path.name, media.data_uri(file.read_bytes(), kind)
