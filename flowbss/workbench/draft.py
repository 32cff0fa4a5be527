"""What a graph's text means as it stands, faults and all."""

from dataclasses import dataclass, field
from pathlib import Path

from flowbss.errors import Fault, FlowError, GraphError, Place
from flowbss.wiring import graph_file
from flowbss.wiring.definition import Definition, Node
from flowbss.wiring.plan import Plan
from flowbss.wiring.validation import examine


@dataclass(frozen=True, eq=False)
class Draft:
    """If the `text` is not even `readable`, the `graph` and the `plan` are the last that were."""

    text: str = ""
    graph: Definition = field(default_factory=Definition)
    plan: Plan = field(default_factory=Plan)
    faults: list[Fault] = field(default_factory=list)
    readable: bool = True

    def retyped(self, text: str, path: Path) -> "Draft":
        try:
            graph = graph_file.loads(text, str(path), path.absolute().parent)
            plan, faults = examine(graph)
        except GraphError as error:
            return Draft(text, self.graph, self.plan, error.faults, readable=False)
        except Exception as error:  # a plug-in's checks may raise what they like
            fault = Fault(Place(str(path)), f"{type(error).__name__}: {error}")
            return Draft(text, self.graph, self.plan, [fault], readable=False)
        return Draft(text, graph, plan, GraphError(faults).faults)

    @property
    def result_wire(self) -> str:
        """The wire of the graph's first output, or else of its last block that has one."""
        own = [wire for wire in self.plan.wires() if "." not in wire]
        return next(iter([*self.graph.outputs.values(), *own[::-1]]), "")

    def place_of(self, block: str) -> Place:
        """The line of this file on which a block stands, or the subgraph that holds it."""
        graph, place = self.graph, Place(self.graph.source)
        for name in block.split("."):
            place = graph.places.get(f"blocks.{name}", place)
            if not isinstance(inner := graph.nodes.get(name, Node()).graph, Definition):
                break
            graph = inner
        return place


def has_wire(plan: Plan, wire: str) -> bool:
    try:
        plan.outlet(wire, hint=False)
    except FlowError:
        return False
    return True
