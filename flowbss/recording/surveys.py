"""Letting a block look through the whole of a long recording before any of it is separated.

That is how a method can know of a talker who first speaks in the last minute.
"""

from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

from flowbss.authoring.context import Context
from flowbss.authoring.observer import Quiet
from flowbss.authoring.run import Run
from flowbss.recording.excerpts import excerpts_of
from flowbss.recording.layout import Layout
from flowbss.recording.passes import LaterPass
from flowbss.values.ownership import sealed
from flowbss.values.piecewise import Piecewise
from flowbss.values.segments import Segment, Stretch
from flowbss.values.signals import Signal
from flowbss.wiring.plan import Outlet, Plan, Task
from flowbss.wiring.scheduler import execute


@runtime_checkable
class CanSurvey(Protocol):
    def survey(self, segments: Iterator[Segment], context: Context, /, **inputs: Any) -> Any:
        """What the block is to recall in all its runs on a long recording.

        `inputs` are its inputs for the excerpts. Each segment's value is its first input there.
        If the result lists `spoiled` times, as (start, stop), the excerpts are chosen anew.
        """


def survey(
    plan: Plan, recording: Piecewise, layout: Layout, run: Run
) -> tuple[Signal, list[Stretch], dict[str, Any]]:
    """The excerpts to learn from, and where they are from. Then, by name, what each block that can
    survey made of the recording, if its branch is taken."""
    with run.step("read"):
        excerpts = excerpts_of(recording, layout)
    states: dict[str, Any] = {}
    spoiled: list[tuple[float, float]] = []
    whole = layout.without_excerpts
    for task in plan.tasks:
        if not isinstance(task.block, CanSurvey):
            continue
        trial = Run(seed=run.seed, device=run.device, observer=Quiet())
        trial.staging, trial.part.remembered = run.staging, dict(states)
        feeding, ports = _feeding(plan, task), task.block.ports().inputs
        inputs = execute(feeding, LaterPass(trial, excerpts[1]), {"mixture": excerpts[0]})
        if all(inputs[port] is not None for port in inputs if ports[port].required):
            with run.step(task.name) as context:
                segments = _segments(feeding, next(iter(ports)), recording, whole, trial, context)
                states[task.name] = task.block.survey(segments, context, **inputs)
                if more := getattr(states[task.name], "spoiled", None):
                    spoiled += more
                    excerpts = excerpts_of(recording, layout, spoiled)
    return *excerpts, states


def _segments(
    feeding: Plan, port: str, recording: Piecewise, layout: Layout, trial: Run, context: Context
) -> Iterator[Segment]:
    shape = recording.shape
    for span, samples in layout.segments(recording, context):
        later = LaterPass(trial, [Stretch(span[0] / shape.rate, span[1] / shape.rate, 0)])
        value = execute(feeding, later, {"mixture": shape.signal(sealed(samples))})[port]
        yield layout.placed(value, span, shape)


def _feeding(plan: Plan, task: Task) -> Plan:
    """The part of `plan` that leads to `task`, with that task's inputs as its outputs."""
    feeds = task.feeds.items()
    return plan.leading_to({port: feed for port, feed in feeds if isinstance(feed, Outlet)})
