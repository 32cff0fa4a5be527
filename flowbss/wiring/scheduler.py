"""Runs a plan, block by block, and frees each value after its last reader.

A block whose required input is empty is skipped, and its own outputs are empty: that is a branch.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from flowbss.authoring.context import Run
from flowbss.errors import FlowError, suggest
from flowbss.values.devices import to_host
from flowbss.wiring.plan import Outlet, Plan, outlets_of


class UnknownResultError(FlowError, KeyError):
    """A name that a Result does not hold."""

    __str__ = FlowError.__str__


class Result(Mapping[str, Any]):
    """A run's outputs and kept values by name, with its `files`, `warnings` and `seconds`."""

    def __init__(self, values: dict[str, Any], run: Run) -> None:
        self._values = values
        self.seed = run.seed
        self.files: list[Path] = run.files
        self.warnings: list[str] = list(run.warnings)
        self.notes: list[str] = list(run.notes)
        self.seconds: dict[str, float] = dict(run.seconds)

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            fix = suggest(name, self._values, otherwise=f"run with keep=[{name!r}] for a block's")
            raise UnknownResultError(f"the result has no `{name}`: {fix}")
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Result({self._values})"


def execute(plan: Plan, run: Run, inputs: Mapping[str, Any], keep: Iterable[str] = ()) -> Result:
    """Run every task of `plan`. The result has the plan's outputs and the wires in `keep`."""
    wanted = {**{wire: plan.outlet(wire) for wire in keep}, **plan.outputs}
    readers = Counter(outlet[:2] for outlet in wanted.values())
    for task in plan.tasks:
        for path in task.block.output_paths():
            run.staging.require_inside(path)
            run.staging.probe(path)
        readers.update(outlet[:2] for outlet in outlets_of(task.feeds))
    values = {("", name): to_host(value) for name, value in inputs.items()}

    def take(feed: Outlet | list[Outlet]) -> Any:
        if isinstance(feed, list):
            return [value for value in map(take, feed) if value is not None] or None
        readers[feed[:2]] -= 1
        return values[feed[:2]] if readers[feed[:2]] else values.pop(feed[:2])

    for name, block, feeds in plan.tasks:
        ports, given = block.ports(), {port: take(feed) for port, feed in feeds.items()}
        skipped = any(
            value is None and ports.inputs[port].required for port, value in given.items()
        )
        if skipped:
            outputs = dict.fromkeys(ports.outputs)
        else:
            given = run.placed(name, block, given)
            outputs = run.call(name, block, given)
        run.observer.gave(name, outputs)
        values |= {(name, port): value for port, value in outputs.items() if readers[name, port]}
        del given, outputs  # or they would outlive the next block
    return Result({name: to_host(take(outlet)) for name, outlet in wanted.items()}, run)
