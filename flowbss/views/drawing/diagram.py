"""What a picture of a graph shows, whatever its format: boxes, arrows and nested subgraphs."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flowbss.authoring.ports import Ports
from flowbss.wiring.definition import Definition, Node
from flowbss.wiring.graph import Graph
from flowbss.wiring.plan import Plan
from flowbss.wiring.validation import input_ports


@dataclass(eq=False)
class Box:
    """A block, a subgraph that may be open to show its `inner` boxes, or a graph's own port."""

    name: str
    kind: str
    role: Literal["block", "subgraph", "input", "output"]
    settings: list[str] = field(default_factory=list)
    inner: "Diagram | None" = None
    seconds: float | None = None
    skipped: bool = False

    def port(self, role: str, name: str) -> "Box":
        """Where an arrow meets this box: in an open subgraph, at that input or output."""
        if self.inner is None:
            return self
        ports = (box for box in self.inner.boxes if box.role == role)
        return next(box for box in ports if name in ("", box.name))


class End(NamedTuple):
    """A box, and the box that an arrow touches: the same one, or one of its ports."""

    box: Box
    at: Box


class Arrow(NamedTuple):
    """`label` is the output that the wire names. A `branch` may carry nothing."""

    source: End
    target: End
    label: str
    branch: bool


@dataclass
class Diagram:
    title: str
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)

    def levels(self) -> Iterator["Diagram"]:
        """This diagram, and every one inside it."""
        yield self
        for box in self.boxes:
            if box.inner:
                yield from box.inner.levels()


def diagram_of(
    graph: Graph, depth: int | None = None, seconds: Mapping[str, float] | None = None
) -> Diagram:
    """Validate `graph`, and open its subgraphs `depth` deep, or all of them.

    With a run's `seconds`, each block has its time, and a subgraph that did not run stays shut.
    """
    return _Builder(graph.plan(), depth, seconds).diagram(graph.definition, "")


class _Builder:
    def __init__(self, plan: Plan, depth: int | None, seconds: Mapping[str, float] | None) -> None:
        self.plan, self.depth, self.timed = plan, depth, seconds is not None
        self.blocks = {task.name: task.block for task in plan.tasks}
        self.seconds: dict[str, float] = {}
        for name in self.blocks.keys() & (seconds or {}).keys():
            spent = (seconds or {})[name]
            while name:  # a subgraph's time is that of its blocks
                self.seconds[name] = self.seconds.get(name, 0) + spent
                name = name.rpartition(".")[0]

    def diagram(self, graph: Definition, prefix: str) -> Diagram:
        boxes = {name: Box(name, kind, "input") for name, kind in graph.inputs.items()}
        boxes |= {name: self.box(graph, prefix, name) for name in graph.nodes}
        diagram = Diagram(graph.name, list(boxes.values()))

        def connect(wire: str, target: End) -> None:
            name, _, port = wire.partition(".")
            inside = port if port in (self.plan.outlets[prefix + name] or ()) else ""
            source = End(boxes[name], boxes[name].port("output", inside))
            label = "" if boxes[name].inner and inside else port
            diagram.arrows.append(Arrow(source, target, label, self.is_branch(wire, prefix)))

        for name, node in graph.nodes.items():
            for port, wire in _wires(node, self.ports(prefix + name)):
                connect(wire, End(boxes[name], boxes[name].port("input", port)))
        for name, wire in graph.outputs.items():
            kind = self.plan.outlet(wire, prefix).kind
            diagram.boxes.append(output := Box(name, kind.__name__ if kind else "", "output"))
            connect(wire, End(output, output))
        return diagram

    def box(self, graph: Definition, prefix: str, name: str) -> Box:
        key = prefix + name
        box = Box(name, graph.nodes[name].type or "", "block", seconds=self.seconds.get(key))
        box.skipped = self.timed and box.seconds is None
        if key in self.blocks:
            values = self.blocks[key].model_dump(mode="json", warnings=False)
            box.settings = [f"{each}: {json.dumps(value)}" for each, value in values.items()]
            return box
        inner = self.plan.subgraphs[key]
        box.role, box.kind = "subgraph", "graph" if inner.source == graph.source else inner.name
        if not box.skipped and (self.depth is None or key.count(".") < self.depth):
            box.inner = self.diagram(inner, f"{key}.")
        return box

    def ports(self, key: str) -> Ports:
        if key in self.blocks:
            return self.blocks[key].ports()
        return input_ports(self.plan.subgraphs[key])

    def is_branch(self, wire: str, prefix: str) -> bool:
        task, port, _ = self.plan.outlet(wire, prefix)
        is_own = task == prefix + wire.partition(".")[0]
        return is_own and not self.ports(task).outputs[port].required


def _wires(node: Node, ports: Ports) -> Iterator[tuple[str, str]]:
    """Each input port with a wire that leads to it."""
    by_port = node.wires if isinstance(node.wires, dict) else ports.bind(node.wires, {})
    for port, wires in by_port.items():
        for wire in [wires] if isinstance(wires, str) else wires:
            yield port, wire
