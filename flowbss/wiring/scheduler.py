"""Runs a plan, block by block, and frees each value after its last reader.

A block whose required input is empty is skipped, and its own outputs are empty: that is a branch.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from flowbss.authoring.run import Run
from flowbss.errors import FlowError, suggest
from flowbss.values.devices import to_host
from flowbss.values.display import view_of
from flowbss.wiring.cache import Cache
from flowbss.wiring.plan import Outlet, Plan, Task, outlets_of
from flowbss.wiring.reuse import Reuse


class UnknownResultError(FlowError, KeyError):
    """A name that a Result does not hold."""

    __str__ = FlowError.__str__


class Result(Mapping[str, Any]):
    """A run's outputs and kept values by name, with its `files`, `warnings` and `notes`.

    `seconds` has each block's time. For the blocks in `reused`, it is that of their earlier run.
    """

    def __init__(self, values: dict[str, Any], run: Run) -> None:
        self._values = values
        self.seed = run.seed
        self.files: list[Path] = run.files
        self.warnings: list[str] = list(run.warnings)
        self.notes: list[str] = list(run.notes)
        self.pictures: dict[str, Any] = dict(run.pictures)  # of the plots that have no path
        self.seconds: dict[str, float] = dict(run.seconds)
        self.reused: list[str] = list(run.reused)

    @property
    def stored(self) -> dict[str, Any]:
        """Each value as it is kept."""
        return self._values

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            fix = suggest(name, self._values, otherwise=f"run with keep=[{name!r}] for a block's")
            raise UnknownResultError(f"the result has no `{name}`: {fix}")
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def _repr_html_(self) -> str:
        return view_of(self, "result_html")

    def __repr__(self) -> str:
        return f"Result({self._values})"


def execute(
    plan: Plan,
    run: Run,
    inputs: Mapping[str, Any],
    keep: Iterable[str] = (),
    cache: Cache | None = None,
) -> Result:
    """Run every task of `plan`. The result has the plan's outputs and the wires in `keep`.

    With a `cache`, a task runs only if it, or something before it, has changed.
    """
    wanted = {**{wire: plan.outlet(wire) for wire in keep}, **plan.outputs}
    probed = {wire: plan.probed(wire) for wire in run.probed}
    readers = Counter(outlet[:2] for outlet in (*wanted.values(), *probed.values()))
    values = {("", name): to_host(value) for name, value in inputs.items()}
    reuse = cache and Reuse(cache, plan, run, {k[1]: v for k, v in values.items()}, list(readers))
    for task in plan.tasks:
        for path in task.block.output_paths():
            run.staging.require_inside(path)
            run.staging.require_writable(path)
        if not (reuse and reuse.holds(task)):
            readers.update(outlet[:2] for outlet in outlets_of(task.feeds))
    run.wanted = set(readers)

    def take(outlet: Outlet) -> Any:
        readers[key := outlet[:2]] -= 1
        if reuse:
            reuse.used(key, again=readers[key] > 0)
        return values[key] if readers[key] else values.pop(key)

    # Not a part of `take`: by calling itself, that would keep the run until garbage is collected.
    def fed(feed: Outlet | list[Outlet]) -> Any:
        if isinstance(feed, list):
            return [value for value in map(take, feed) if value is not None] or None
        return take(feed)

    for task in plan.tasks:
        name = task.name
        if reuse and reuse.holds(task):
            outputs = reuse.replay(task)
        else:
            outputs = _outputs(task, {port: fed(feed) for port, feed in task.feeds.items()}, run)
            if reuse:
                reuse.record(task, outputs)
        run.observer.gave(name, outputs)
        values |= {(name, port): value for port, value in outputs.items() if readers[name, port]}
        if reuse:
            for port in outputs:
                reuse.used((name, port), again=readers[name, port] > 0)
        del outputs  # or they would outlive the next block
    run.probed.update({wire: to_host(take(outlet)) for wire, outlet in probed.items()})
    result = Result({name: to_host(take(outlet)) for name, outlet in wanted.items()}, run)
    if reuse:
        reuse.finish()
    return result


def _outputs(task: Task, given: dict[str, Any], run: Run) -> dict[str, Any]:
    ports = task.block.ports()
    if any(value is None and ports.inputs[port].required for port, value in given.items()):
        return dict.fromkeys(ports.outputs)
    given.update(run.placed(task.name, task.block, given))  # in place, to free the host's copies
    return run.call(task.name, task.block, given)
