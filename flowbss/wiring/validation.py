"""Checks a Definition, finding every fault at once, and flattens it into a Plan."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import networkx as nx

from flowbss.authoring import catalogue
from flowbss.authoring.block import Block
from flowbss.authoring.paths import locate
from flowbss.authoring.ports import Port, Ports, mismatch
from flowbss.errors import Fault, FlowError, GraphError, ParameterError, Place, suggest
from flowbss.wiring import graph_file
from flowbss.wiring.definition import Definition, Node, escaped, substituted
from flowbss.wiring.plan import UNKNOWN, Feeds, Outlet, Plan, Task, outlets_of
from flowbss.wiring.review import review
from flowbss.wiring.swapping import apply_changes

MAX_NESTING = 16  # of subgraphs: far over real use, and well under Python's recursion limit
MAX_BLOCKS = 20_000  # counted after subgraphs are expanded
MOST_HINTS = 30  # each "did you mean" looks through every block, so later faults go without


def validate(graph: Definition) -> Plan:
    """The plan for running `graph`, or a GraphError with all its faults."""
    plan, faults = examine(graph)
    if faults:
        raise GraphError(faults)
    return plan


def examine(graph: Definition) -> tuple[Plan, list[Fault]]:
    """As much of the plan as is sound, and all the faults."""
    planner = Planner(graph)
    planner.add_all()
    planner.plan.outputs = planner.outputs()
    if not planner.faults:
        planner.plan.warnings = review(graph, planner.plan, planner.nodes)
    return planner.plan, planner.faults


def network(graph: Definition) -> "nx.MultiDiGraph[str]":
    """The blocks as nodes, each with its `node` as written, and an edge for each wire."""
    wired: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    wired.add_nodes_from((name, {"node": node}) for name, node in graph.nodes.items())
    for name, node in graph.nodes.items():
        wired.add_edges_from((feeder, name) for feeder in node.feeders() if feeder in graph.nodes)
    return wired


def input_ports(graph: Definition) -> Ports:
    """A graph's inputs as a block's."""
    kinds = {name: catalogue.find_value_type(kind) for name, kind in graph.inputs.items()}
    return Ports({name: Port((kind or object,)) for name, kind in kinds.items()}, {})


class Planner:
    """Adds the blocks of one graph to a plan. Each subgraph gets a planner of its own."""

    def __init__(self, graph: Definition, parent: "Planner | None" = None, name: str = "") -> None:
        self.graph = graph
        self.plan: Plan = parent.plan if parent else Plan()
        self.faults: list[Fault] = parent.faults if parent else []
        self.nodes: dict[str, Node] = parent.nodes if parent else {}  # of the plan's tasks
        self.prefix: str = f"{parent.prefix}{name}." if parent else ""
        self.files: tuple[str, ...] = (*(parent.files if parent else ()), graph.source)
        self._loaded: dict[tuple[str, Path], Definition] = parent._loaded if parent else {}
        self.faults += graph.faults
        self.params: dict[str, Any] = {}
        self._refused: set[tuple[Place, str | None, str]] = parent._refused if parent else set()
        for key, value in graph.params.items():
            try:
                self.params[key] = substituted(value, self.params)
            except FlowError as error:
                self.params[key] = None
                self._fault(graph.place("params", key), key, f"{error}")
        for key, kind in graph.inputs.items():
            self.add_input(key, kind)

    def add_input(self, name: str, kind: str) -> None:
        place = self.graph.place("inputs", name)
        if (found := catalogue.find_value_type(kind)) is None:
            fix = suggest(kind, catalogue.value_types())
            self._fault(place, name, f"has the unknown type `{kind}`: {fix}")
        if name in self.graph.nodes:
            self._fault(place, name, "names both an input and a block: rename one")
        self.plan.outlets[self.prefix + name] = {name: Outlet("", name, found)}

    def add_all(self) -> None:
        """Add every block after those that feed it, and otherwise in the order written."""
        wired = network(self.graph)
        position = {name: index for index, name in enumerate(self.graph.nodes)}
        self.plan.outlets |= dict.fromkeys(self.prefix + name for name in self.graph.nodes)
        for loop in list(nx.strongly_connected_components(wired)):
            members = sorted(loop, key=position.__getitem__)
            if wires := [edge for edge in wired.edges(members) if edge[1] in loop]:
                cycle = [edge[0] for edge in nx.find_cycle(nx.DiGraph(wires))]
                path = " -> ".join([*cycle, cycle[0]])
                message = f"is fed by its own output ({path}): cut one of these wires"
                self._fault(self.graph.nodes[cycle[0]].place("in"), cycle[0], message)
                wired.remove_edges_from(wires)
        for name in nx.lexicographical_topological_sort(wired, position.__getitem__):
            self.add(name, self.graph.nodes[name])

    def add(self, name: str, node: Node) -> None:
        """Add one block, all of whose feeders are in the plan."""
        if len(self.plan.outlets) > MAX_BLOCKS:
            raise GraphError([Fault(node.place(), f"the graph has over {MAX_BLOCKS:,} blocks")])
        outlets = None
        try:
            if node.type is not None:
                outlets = self._add_block(name, node, _block_type(node.type))
            elif node.graph is not None:
                outlets = self._add_subgraph(name, node, self._subgraph(node.graph))
        except GraphError as error:
            if len(self.plan.outlets) > MAX_BLOCKS:
                raise
            self.faults += error.faults
        except FlowError as error:
            self.faults.append(
                Fault(node.place("type", "graph"), f"`{self.prefix}{name}`: {error}")
            )
            self._feeds(name, node, None)
        self.plan.outlets[self.prefix + name] = outlets

    def outputs(self) -> dict[str, Outlet]:
        return {
            name: self._outlet(wire, self.graph.place("outputs", name), f"the output `{name}`")
            for name, wire in self.graph.outputs.items()
        }

    def _add_block(self, name: str, node: Node, block: type[Block]) -> dict[str, Outlet]:
        ports, self.nodes[self.prefix + name] = block.ports(), node
        feeds = self._feeds(name, node, ports)
        params = self._parameters(name, node)
        try:
            self.plan.tasks.append(Task(self.prefix + name, block(**params), feeds))
        except ParameterError as error:
            for key, message in error.problems:
                self._parameter_fault(name, node, key, message, params)
        bound: dict[object, type] = {}
        for key, port in ports.inputs.items():
            for kind in (outlet.kind for outlet in outlets_of({key: feeds.get(key, [])})):
                if port.variable and kind and bound.setdefault(port.variable, kind) is not kind:
                    both = f"{bound[port.variable].__name__} and {kind.__name__}"
                    self._fault(node.place("in"), name, f"takes inputs of one type, not {both}")
        return {
            key: Outlet(self.prefix + name, key, _kind(port, bound))
            for key, port in ports.outputs.items()
        }

    def _subgraph(self, reference: str | Definition) -> Definition:
        """A copy to change. A file is read once, however many blocks use it."""
        if isinstance(reference, Definition):
            return reference.copy()
        if (key := (reference, locate(reference))) not in self._loaded:
            self._loaded[key] = graph_file.load(reference)
        return self._loaded[key].copy()

    def _add_subgraph(self, name: str, node: Node, graph: Definition) -> dict[str, Outlet]:
        if isinstance(node.graph, str) and any(_same_file(graph.source, f) for f in self.files):
            raise FlowError(f"{node.graph} includes itself")
        if len(self.files) > MAX_NESTING:
            raise FlowError(f"subgraphs nest over {MAX_NESTING} deep")
        changes = escaped(self._parameters(name, node))
        errors = apply_changes(graph, changes, lambda key: self._source_of(node, key)[1])
        for key, error in errors.items():
            self.faults.append(Fault(node.place(key), f"`{self.prefix}{name}`: {error}"))
        feeds = self._feeds(name, node, input_ports(graph))
        self.plan.subgraphs[self.prefix + name] = graph
        inner = Planner(graph, self, name)
        for key in graph.inputs:
            feed = feeds.get(key)
            self.plan.outlets[inner.prefix + key] = (
                {key: feed} if isinstance(feed, Outlet) else None
            )
        inner.add_all()
        return inner.outputs()

    def _parameters(self, name: str, node: Node) -> dict[str, Any]:
        params = {}
        for key, value in node.params.items():
            try:
                params[key] = substituted(value, self.params)
            except FlowError as error:
                self._fault(node.place(key), name, f"{error}")
        return params

    def _source_of(self, node: Node, key: str) -> tuple[str | None, Place]:
        """The graph's parameter that a block's reads, if any, and where the value was written."""
        written = node.params.get(key)
        if isinstance(written, str) and written[:1] == "$" and written[1:] in self.params:
            return written[1:], self.graph.place("params", written[1:])
        return None, node.place(key)

    def _parameter_fault(
        self, name: str, node: Node, key: str, message: str, params: Mapping[str, Any]
    ) -> None:
        if key in node.params and key not in params:
            return  # its `$name` was unknown, which has been said
        if not message.startswith(f"`{key}`"):
            self._fault(node.place(key), name, message)
            return
        source, place = self._source_of(node, key)
        mistake = (place, source, repr(params.get(key)))
        if not source or mistake not in self._refused:  # once, however many blocks read it
            origin = f" (from `${source}`)" if source else ""
            if isinstance(written := node.params.get(key), str) and written in self.params:
                origin = f": did you mean `${written}`?"
            self.faults.append(Fault(place, f"`{self.prefix}{name}`: {message}{origin}"))
        self._refused.add(mistake)

    def _feeds(self, name: str, node: Node, ports: Ports | None) -> Feeds:
        """Follow a block's wires. Without `ports`, only check that they lead somewhere."""
        named = node.wires if isinstance(node.wires, dict) else {}
        unnamed = node.wires if isinstance(node.wires, list) else []
        wires: dict[str, Any] = {"": unnamed, **named}
        if ports is not None:
            try:
                wires = ports.bind(unnamed, named)
            except FlowError as error:
                self._fault(node.place("in"), name, f"{error}")
                return {}
            for key, message in ports.misfits(wires):
                fix = "" if key in wires else ": name the block that feeds it after `in:`"
                self._fault(node.place(f"in.{key}", "in"), name, message + fix)
        feeds: Feeds = {}
        for key, written in wires.items():
            port, place = ports.inputs.get(key) if ports else None, node.place(f"in.{key}", "in")
            outlets = []
            for wire in [written] if isinstance(written, str) else written:
                outlet = self._outlet(wire, place, f"`{self.prefix}{name}`")
                if port and outlet.kind and not issubclass(outlet.kind, port.kinds):
                    self._fault(place, name, mismatch(port, outlet.kind, f"`{wire}`"))
                    outlet = UNKNOWN
                outlets.append(outlet)
            if port and outlets:
                feeds[key] = outlets if port.many else outlets[0]
        return feeds

    def _outlet(self, wire: str, place: Place, reader: str) -> Outlet:
        try:
            return self.plan.outlet(wire, self.prefix, hint=len(self.faults) < MOST_HINTS)
        except FlowError as error:
            self.faults.append(Fault(place, f"{reader} reads `{wire}`, but {error}"))
            return UNKNOWN

    def _fault(self, place: Place, name: str, message: str) -> None:
        self.faults.append(Fault(place, f"`{self.prefix}{name}` {message}"))


def _block_type(name: str) -> type[Block]:
    try:
        return catalogue.find(name)
    except FlowError:
        if name in graph_file.shipped_graphs():
            raise FlowError(
                f"`{name}` is a graph, not a block type: write `graph: {name}`"
            ) from None
        raise


def _kind(port: Port, bound: Mapping[object, type | None]) -> type | None:
    """The one type that an output gives, if that can be known before the run."""
    if port.variable:
        return bound.get(port.variable)
    return port.kinds[0] if len(port.kinds) == 1 and port.kinds[0] is not object else None


def _same_file(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)
