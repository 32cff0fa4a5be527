"""A valid graph, flattened and ready to run."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from flowbss.authoring.block import Block
from flowbss.errors import Fault, FlowError, suggest
from flowbss.wiring.definition import Definition


class Outlet(NamedTuple):
    """One output port of a task, or with no task an input of the graph, and the type it gives."""

    task: str
    port: str
    kind: type | None


UNKNOWN = Outlet("", "", None)  # comes from a block with a fault, and fits any port

Key = tuple[str, str]  # a task and one of its outputs
Feeds = dict[str, Outlet | list[Outlet]]


def outlets_of(feeds: Feeds) -> list[Outlet]:
    """Where each wire into a block comes from."""
    return [
        each for feed in feeds.values() for each in (feed if isinstance(feed, list) else [feed])
    ]


class Task(NamedTuple):
    """A block ready to run. Inside a subgraph its name is dotted: `sub.ica`."""

    name: str
    block: Block
    feeds: Feeds


@dataclass
class Plan:
    """A valid graph with its subgraphs expanded. `outlets` holds every block's, by port.

    `subgraphs` has each one as it was used: after the changes that its parent made to it.
    `warnings` are its likely mistakes, which do not stop it from running.
    """

    tasks: list[Task] = field(default_factory=list)
    outputs: dict[str, Outlet] = field(default_factory=dict)
    outlets: dict[str, dict[str, Outlet] | None] = field(default_factory=dict)
    subgraphs: dict[str, Definition] = field(default_factory=dict)
    warnings: list[Fault] = field(default_factory=list)

    def wires(self) -> dict[str, Outlet]:
        """Every wire by its name, those inside subgraphs too. A first output has no port in it."""
        return {
            f"{name}.{port}" if index else name: outlet
            for name, ports in self.outlets.items()
            for index, (port, outlet) in enumerate((ports or {}).items())
        }

    def probed(self, wire: str) -> Outlet:
        """What `wire` names, or failing that, the graph's output of that name."""
        return (
            self.outlet(wire)
            if wire in self.outlets or wire not in self.outputs
            else self.outputs[wire]
        )

    def leading_to(self, outputs: dict[str, Outlet]) -> "Plan":
        """The part of the plan that gives these `outputs`."""
        needed, tasks = {outlet.task for outlet in outputs.values()}, []
        for task in reversed(self.tasks):
            if task.name in needed:
                needed |= {outlet.task for outlet in outlets_of(task.feeds)}
                tasks.append(task)
        return replace(self, tasks=tasks[::-1], outputs=outputs)

    def outlet(self, wire: str, prefix: str = "", hint: bool = True) -> Outlet:
        """What `wire` names: a block's first output, or `block.port`."""
        name, _, port = wire.rpartition(".")
        names_port = port in (self.outlets.get(prefix + name) or ())
        whole = not names_port and prefix + wire in self.outlets
        name = wire if whole else name
        if prefix + name not in self.outlets:
            known = (key.removeprefix(prefix) for key in self.outlets if key.startswith(prefix))
            fix = f": {suggest(name or wire, known)}" if hint else ""
            raise FlowError(f"there is no block `{name or wire}`{fix}")
        if (ports := self.outlets[prefix + name]) is None:
            return UNKNOWN
        if not ports:
            raise FlowError(f"`{name}` has no output")
        if not whole and port not in ports:
            raise FlowError(f"`{name}` has no output `{port}`: {suggest(port, ports)}")
        return next(iter(ports.values())) if whole else ports[port]
