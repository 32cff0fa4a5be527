"""Changing which blocks a graph has, and how they are wired. Each function works in place.

A dotted name reaches into a subgraph that is written out in the file: `sub.ica`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from flowbss.authoring import catalogue
from flowbss.authoring.ports import Port, Ports
from flowbss.errors import FlowError, Place, suggest
from flowbss.values.scores import History, Scores
from flowbss.wiring import graph_file
from flowbss.wiring.definition import Definition, Node, Wires, check_name, name_problem, plain
from flowbss.wiring.swapping import assign
from flowbss.wiring.validation import input_ports


def subgraph_of(node: Node) -> Definition | None:
    return graph_file.load(node.graph) if isinstance(node.graph, str) else node.graph


def ports_of(node: Node) -> Ports:
    """A block's ports, or a subgraph's, whose outputs' types are left open."""
    if inner := subgraph_of(node):
        return replace(input_ports(inner), outputs=dict.fromkeys(inner.outputs, Port((object,))))
    return catalogue.find(node.type or "").ports()


def wires_by_port(node: Node, ports: Ports) -> dict[str, Any]:
    """The wire, or the list of wires, that leads to each input."""
    return dict(node.wires) if isinstance(node.wires, dict) else ports.bind(node.wires, {})


def passes_on(ports: Ports) -> bool:
    """Whether what follows should read this block's output. Not so for a sink or a metric."""
    first = next(iter(ports.outputs.values()), None)
    return first is not None and not {Scores, History} >= set(first.kinds)


def set_parameter(graph: Definition, key: str, value: Any, place: Place) -> None:
    """As `assign`, but on the block's own line if that is here and means the same."""
    name, _, parameter = key.partition(".")
    node, block = graph.nodes.get(name, Node()), parameter.rpartition(".")[0]
    is_changed_above = any(each == parameter or each.endswith(".type") for each in node.params)
    is_inside = isinstance(node.graph, Definition) and block.partition(".")[0] in node.graph.nodes
    if is_inside and not (is_changed_above or key.endswith(".type") or "$" in repr(value)):
        set_parameter(_opened(graph, name), parameter, value, place)
    else:
        assign(graph, key, value, place)


def unset(graph: Definition, key: str) -> None:
    """Leave the parameter `block.parameter` to its default."""
    name, _, parameter = key.partition(".")
    if not parameter:
        raise FlowError(f"only a block's parameter has a default to go back to, not `{key}`")
    node = graph.node(name)
    if isinstance(node.graph, Definition) and "." in parameter and parameter not in node.params:
        unset(_opened(graph, name), parameter)
    else:
        graph.nodes[name] = replace(node, params=_without(node.params, parameter.__eq__))


def insert(
    graph: Definition, name: str, kind: str, wire: str, before: str | None, params: dict[str, Any]
) -> None:
    """Put a new block on `wire`: for all that read it, or only for the block `before`."""
    outer, _, inner = name.partition(".")
    if inner:
        wire, before = wire.removeprefix(f"{outer}."), before and before.removeprefix(f"{outer}.")
        return insert(_opened(graph, outer), inner, kind, wire, before, params)
    check_name(name, graph.nodes, graph.inputs)
    is_graph = kind not in catalogue.block_types() and graph_file.names_graph(kind)
    node = Node(None if is_graph else kind, kind if is_graph else None, plain(params), [wire])
    feeder, same = wire.partition(".")[0], _names_of(graph, wire)
    if before and feeder not in graph.node(before).feeders():
        raise FlowError(f"`{before}` does not read `{wire}`")
    if passes_on(ports_of(node)):
        _redirect(graph, lambda read: name if read in same else read, only=before)
    entries = list(graph.nodes.items())
    entries.insert(
        list(graph.nodes).index(feeder) + 1 if feeder in graph.nodes else 0, (name, node)
    )
    graph.nodes = dict(entries)
    return None


def remove(graph: Definition, name: str) -> None:
    """Take a block out. Those that read its first output get its first input instead."""
    outer, _, inner = name.partition(".")
    node = graph.node(outer)
    if inner:
        changes = _without(node.params, lambda key: key.startswith(f"{inner}."))
        graph.nodes[outer] = replace(node, params=changes)
        return remove(_opened(graph, outer), inner)
    try:
        ports, first = ports_of(node), _names_of(graph, name)
        given = wires_by_port(node, ports).get(next(iter(ports.inputs), ""))
    except FlowError:  # a block with a fault can be removed too
        ports, first = Ports({}, {"": Port((object,))}), {name}
        given = next(node.all_wires(), None)
    given = next(iter(given), None) if isinstance(given, list) else given
    bridges = dict.fromkeys(first, given if passes_on(ports) else None)
    del graph.nodes[name]
    _redirect(graph, lambda read: bridges.get(read) if read.partition(".")[0] == name else read)
    return None


def rewire(graph: Definition, name: str, wires: Sequence[str], named: Mapping[str, Any]) -> None:
    """Feed some inputs of a block from other wires. None leaves an input unwired."""
    outer, _, inner = name.partition(".")
    if inner:
        return rewire(_opened(graph, outer), inner, wires, named)
    ports = ports_of(node := graph.node(name))
    for port in named.keys() - ports.inputs.keys():
        raise FlowError(f"`{name}` has no input `{port}`: {suggest(port, ports.inputs)}")
    by_port = wires_by_port(node, ports) | plain(ports.bind(wires, named))
    graph.nodes[name] = replace(node, wires=_as_written(by_port, node.wires, ports))
    return None


def set_output(graph: Definition, name: str, wire: str | None) -> None:
    """Have the output `name` give `wire`, or with None drop it."""
    outer, _, inner = name.partition(".")
    if inner:
        set_output(_opened(graph, outer), inner, wire)
    elif problem := name_problem(name):
        raise FlowError(problem)
    elif wire is None:
        graph.outputs.pop(name, None)
    else:
        graph.outputs[name] = str(wire)


def embed(graph: Definition, name: str) -> None:
    """Write a subgraph out in the file, in place of its name, so that its wiring can change."""
    outer, _, inner = name.partition(".")
    if (subgraph := subgraph_of(node := graph.node(outer))) is None:
        raise FlowError(f"`{outer}` is not a subgraph")
    if isinstance(node.graph, str):
        is_beside = Path(subgraph.source).absolute().parent == Path(graph.source).absolute().parent
        if not is_beside and node.graph not in graph_file.shipped_graphs():
            raise FlowError(f"the paths in {node.graph} start from another folder: edit that file")
        graph.nodes[outer] = replace(node, graph=replace(subgraph, source=graph.source, sweep={}))
    if inner:
        embed(_opened(graph, outer), inner)


def _opened(graph: Definition, name: str) -> Definition:
    """The subgraph `name`, as a copy that `graph` now holds and that can be changed."""
    node = graph.node(name)
    if node.graph is None:
        raise FlowError(f"`{name}` is not a subgraph")
    if isinstance(node.graph, str):
        raise FlowError(
            f"`{name}` is the graph `{node.graph}`, whose wiring is in its own file: "
            "edit that, or embed it in this one"
        )
    graph.nodes[name] = replace(node, graph=(copy := node.graph.copy()))
    return copy


def _names_of(graph: Definition, wire: str) -> set[str]:
    """A block's first output can be written with its port or without."""
    name = wire.partition(".")[0]
    if name in graph.inputs:
        return {wire}
    first = {name, *(f"{name}.{port}" for port in [*ports_of(graph.node(name)).outputs][:1])}
    return first if wire in first else {wire}


def _redirect(graph: Definition, new: Callable[[str], str | None], only: str | None = None) -> None:
    """Have each block and output read `new(wire)`, or nothing where that is None."""

    def led(wires: Any) -> Any:
        return [*filter(None, map(new, wires))] if isinstance(wires, list) else new(wires)

    for name, node in graph.nodes.items():
        now = [new(wire) for wire in node.all_wires()]
        if only not in (None, name) or now == list(node.all_wires()):
            continue
        if isinstance(node.wires, list) and all(now):
            wires = led(node.wires)
        else:  # the inputs after a gap keep their ports
            by_port = wires_by_port(node, ports := ports_of(node))
            wires = _as_written({k: led(v) for k, v in by_port.items()}, node.wires, ports)
        graph.nodes[name] = replace(node, wires=wires)
    if only is None:
        graph.outputs = {key: wire for key, old in graph.outputs.items() if (wire := new(old))}


def _as_written(by_port: dict[str, Any], old: Wires, ports: Ports) -> Wires:
    """Wires that were a list stay one, if their order still tells their ports."""
    by_port = {port: wires for port, wires in by_port.items() if wires}
    in_order = [by_port[port] for port in ports.inputs if port in by_port]
    listed = [wire for item in in_order for wire in (item if isinstance(item, list) else [item])]
    fits = len(listed) <= len(ports.inputs) or any(port.many for port in ports.inputs.values())
    is_list = isinstance(old, list) and fits and ports.bind(listed, {}) == by_port
    return listed if is_list or not by_port else by_port


def _without(params: Mapping[str, Any], goes: Callable[[str], bool]) -> dict[str, Any]:
    return {key: value for key, value in params.items() if not goes(key)}
