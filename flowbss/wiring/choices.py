"""What would fit at a place in a graph, judged by the types on its wires."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import networkx as nx

from flowbss.authoring import catalogue
from flowbss.authoring.ports import Port, Ports
from flowbss.errors import FlowError
from flowbss.wiring import graph_file
from flowbss.wiring.definition import Definition, Node
from flowbss.wiring.editing import ports_of, wires_by_port
from flowbss.wiring.plan import Plan
from flowbss.wiring.validation import network


def replacements(graph: Definition, plan: Plan, name: str) -> list[str]:
    """The block types, or for a subgraph the shipped graphs, that take and give what it does."""
    outer, _, own = name.rpartition(".")
    level, prefix = plan.subgraphs.get(outer, graph), name.removesuffix(own)
    node, outlets = level.node(own), plan.outlets.get(name) or {}
    readers = (wire for other in level.nodes.values() for wire in other.all_wires())
    wires = (wire.partition(".") for wire in (*readers, *level.outputs.values()))
    read = {port for block, _, port in wires if block == own}

    def takes(ports: Ports) -> bool:
        by_port = wires_by_port(node, ports)
        return not any(ports.misfits(by_port)) and all(
            _fits(plan.outlet(wire, prefix, hint=False).kind, ports.inputs[port])
            for port, given in by_port.items()
            for wire in ([given] if isinstance(given, str) else given)
        )

    def gives(ports: Ports) -> bool:
        now = {"": next(iter(outlets.values()), None), **outlets}
        then = {"": next(iter(ports.outputs.values()), None), **ports.outputs}
        wanted = {port: now.get(port) for port in read | ({""} if outlets else set())}
        return bool(ports.outputs) >= bool(outlets) and all(
            (given := then.get(port)) and _fits(outlet and outlet.kind, given)
            for port, outlet in wanted.items()
        )

    found = []
    for kind, ports in _shipped_ports() if node.graph else _block_ports():
        with suppress(FlowError):
            found += [kind] if takes(ports) and gives(ports) else []
    return found


def readers_of(kind: type | None) -> list[str]:
    """The block types whose first input takes a `kind`."""
    firsts = ((name, next(iter(ports.inputs.values()), None)) for name, ports in _block_ports())
    return [name for name, port in firsts if port and _fits(kind, port)]


def feeders_of(graph: Definition, plan: Plan, name: str, port: Port) -> list[str]:
    """The wires that could feed that `port` of block `name` without closing a loop."""
    outer, _, own = name.rpartition(".")
    level, prefix = plan.subgraphs.get(outer, graph), name.removesuffix(own)
    downstream = {own, *nx.descendants(network(level), own)} if own in level.nodes else set()
    return [
        f"{block}.{output}" if position else block
        for block in (*level.inputs, *level.nodes)
        for position, (output, outlet) in enumerate(
            (plan.outlets.get(prefix + block) or {}).items()
        )
        if block not in downstream and _fits(outlet.kind, port)
    ]


def _fits(kind: type | None, port: Port) -> bool:
    return kind is None or issubclass(kind, port.kinds)


def _block_ports() -> Iterator[tuple[str, Ports]]:
    for name, block in catalogue.block_types().items():
        with suppress(FlowError, NameError):  # a graph that uses such a block is told why not
            yield name, block.ports()


@cache
def _shipped_ports() -> list[tuple[str, Ports]]:
    shipped = graph_file.shipped_graphs().items()
    names = (name for name, path in shipped if path.parent.name in ("methods", "parts"))
    return [(name, ports_of(Node(graph=name))) for name in names]
