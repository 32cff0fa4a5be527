"""What a picture of a graph shows, whatever its format: boxes, arrows and nested subgraphs."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import networkx as nx

from flowbss.errors import Fault, FlowError
from flowbss.wiring.definition import Definition, Node
from flowbss.wiring.editing import wires_by_port
from flowbss.wiring.graph import Graph
from flowbss.wiring.plan import Plan
from flowbss.wiring.validation import input_ports


@dataclass(eq=False)
class Box:
    """A block, a subgraph that may be open to show its `inner` boxes, or a graph's own port.

    `key` is a block's dotted name, or a port's wire. `chosen` are the `settings` that were written.
    """

    key: str
    name: str
    kind: str
    role: Literal["block", "subgraph", "input", "output"]
    settings: list[str] = field(default_factory=list)
    chosen: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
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
    """`label` is the output that the `wire` names. A `branch` may carry nothing."""

    source: End
    target: End
    label: str
    branch: bool
    wire: str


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


def level_of(
    graph: Definition,
    plan: Plan,
    faults: Sequence[Fault] = (),
    inside: str = "",
    seconds: Mapping[str, float] | None = None,
) -> Diagram:
    """The graph's own blocks, or those `inside` one subgraph, each with its `faults`."""
    builder = _Builder(plan, 0, seconds)
    for fault in faults:
        builder.faults[fault.message] = block_with(fault, graph)
    return builder.diagram(plan.subgraphs.get(inside, graph), inside and f"{inside}.")


def block_with(fault: Fault, graph: Definition) -> str:
    """The dotted name of the block that a fault begins with, or else of the one on its line."""
    named = re.match(r"`([\w.-]+)`", fault.message)
    if named and named[1].partition(".")[0] in graph.nodes:
        return named[1]
    on_line = (
        name
        for name, node in graph.nodes.items()
        if fault.place in (graph.place("blocks", name), *node.places.values())
    )
    return next(on_line, "")


class _Builder:
    def __init__(self, plan: Plan, depth: int | None, seconds: Mapping[str, float] | None) -> None:
        self.plan, self.depth, self.timed = plan, depth, seconds is not None
        self.blocks = {task.name: task.block for task in plan.tasks}
        self.faults: dict[str, str] = {}  # each message's block
        self.seconds: dict[str, float] = {}
        for name in self.blocks.keys() & (seconds or {}).keys():
            spent = (seconds or {})[name]
            while name:  # a subgraph's time is that of its blocks
                self.seconds[name] = self.seconds.get(name, 0) + spent
                name = name.rpartition(".")[0]

    def diagram(self, graph: Definition, prefix: str) -> Diagram:
        boxes = {name: Box(prefix + name, name, k, "input") for name, k in graph.inputs.items()}
        boxes |= {name: self.box(graph, prefix, name) for name in graph.nodes}
        diagram = Diagram(graph.name, list(boxes.values()))
        drawn: nx.DiGraph[Box] = nx.DiGraph()

        def connect(wire: str, target: End) -> None:
            """A wire from nowhere is left out, and so is one that closes a loop."""
            name, _, port = wire.partition(".")
            if (box := boxes.get(name)) is None:
                return
            drawn.add_nodes_from([box, target.box])
            if not self.faults or not nx.has_path(drawn, target.box, box):
                drawn.add_edge(box, target.box)
                inside = port if port in (self.plan.outlets.get(box.key) or ()) else ""
                source = End(box, box.port("output", inside))
                branch = self.is_branch(box.key, inside)
                diagram.arrows.append(Arrow(source, target, port, branch, prefix + wire))

        for name, node in graph.nodes.items():
            for port, wire in self.wires(prefix + name, node):
                connect(wire, End(boxes[name], boxes[name].port("input", port)))
        for name, wire in graph.outputs.items():
            diagram.boxes.append(output := Box(prefix + wire, name, "", "output"))
            with suppress(FlowError):
                output.kind = getattr(self.plan.outlet(wire, prefix).kind, "__name__", "")
            connect(wire, End(output, output))
        return diagram

    def box(self, graph: Definition, prefix: str, name: str) -> Box:
        key, node = prefix + name, graph.nodes[name]
        box = Box(key, name, node.type or "", "block", seconds=self.seconds.get(key))
        box.skipped = self.timed and box.seconds is None
        box.faults = [text for text, at in self.faults.items() if f"{at}.".startswith(f"{key}.")]
        values = dict(node.params)
        if key in self.blocks:
            values = self.blocks[key].model_dump(mode="json", warnings=False)
        elif inner := self.plan.subgraphs.get(key):
            box.role = "subgraph"
            box.kind = "graph" if inner.source == graph.source else inner.name
            values |= inner.params
            if not box.skipped and (self.depth is None or key.count(".") < self.depth):
                box.inner = self.diagram(inner, f"{key}.")
        elif isinstance(node.graph, str):
            box.kind = node.graph
        box.settings = [f"{each}: {_text(value)}" for each, value in values.items()]
        box.chosen = [f"{k}: {_text(values[k])}" for k in node.params if values.get(k) is not None]
        return box

    def wires(self, key: str, node: Node) -> Iterator[tuple[str, str]]:
        """Each wire that leads to a block, after its port if it is an open subgraph."""
        if self.depth == 0 or key not in self.plan.subgraphs:
            return (("", wire) for wire in node.all_wires())
        return iter(wires_by_port(node, input_ports(self.plan.subgraphs[key])).items())

    def is_branch(self, key: str, port: str) -> bool:
        outputs = self.blocks[key].ports().outputs if key in self.blocks else {}
        return bool(outputs) and not outputs[port or next(iter(outputs))].required


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str).removesuffix(".0")
