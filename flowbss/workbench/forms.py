"""What there is to fill in for a block or for the graph, from their declarations."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flowbss.authoring import catalogue
from flowbss.authoring.ports import Port
from flowbss.authoring.reference import describe
from flowbss.errors import FlowError
from flowbss.wiring import choices, editing
from flowbss.wiring.definition import Definition, Node
from flowbss.wiring.yaml_text import one_line
from flowbss.workbench.draft import Draft


class Parameter(NamedTuple):
    """`key` is for `Graph.set`. `choices` are its values, if it has only a few."""

    name: str
    key: str
    help: str = ""
    takes: str = ""
    choices: tuple[str, ...] = ()


class Input(NamedTuple):
    """The `wires` that lead to a port, and the `choices` that could."""

    name: str
    port: Port
    wires: tuple[str, ...]
    choices: tuple[str, ...]


@dataclass
class Form:
    """Of a `block`, or with none of the graph. Forms are equal if only their values differ.

    By parameter, `written` is what this file says, and `in_effect` is what the block gets.
    """

    block: str
    kind: str = ""
    summary: str = ""
    is_subgraph: bool = False
    is_rewirable: bool = True  # or it lies in a subgraph that has a file of its own
    replacements: list[str] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)  # each port's wire
    parameters: list[Parameter] = field(default_factory=list)
    written: dict[str, str] = field(default_factory=dict, compare=False)
    in_effect: dict[str, str] = field(default_factory=dict, compare=False)


def form_of(draft: Draft, block: str = "") -> Form:
    """The form of the block with that dotted name, or if there is none, that of the graph."""
    graph, plan = draft.graph, draft.plan
    outer, _, name = block.rpartition(".")
    node = (plan.subgraphs.get(outer, Definition()) if outer else graph).nodes.get(name)
    if node is None:
        form = Form("", summary=graph.description, written=_texts(graph.params))
        form.parameters = list(_graph_parameters(graph, ""))
        return form
    form = Form(block, node.type or (node.graph if isinstance(node.graph, str) else "graph"))
    form.is_subgraph, form.is_rewirable = block in plan.subgraphs, is_rewirable(graph, outer)
    form.written = _texts(_written(graph, block))
    ports = enumerate(plan.outlets.get(block) or ())
    form.outputs = {port: f"{block}.{port}" if position else block for position, port in ports}
    with suppress(FlowError):  # a block with a fault gets as much of a form as can be told
        form.replacements = choices.replacements(graph, plan, block)
        _add_parameters(form, node, draft)
        form.inputs = list(_inputs(node, draft, block))
    known = {parameter.name for parameter in form.parameters}
    strays = (each for each in form.written if each not in known)
    form.parameters += [Parameter(each, f"{block}.{each}") for each in strays]
    return form


def is_rewirable(graph: Definition, level: str) -> bool:
    """Whether the wiring of the subgraph `level` is written in this file."""
    for name in filter(None, level.split(".")):
        if not isinstance(inner := graph.nodes.get(name, Node()).graph, Definition):
            return False
        graph = inner
    return True


def _add_parameters(form: Form, node: Node, draft: Draft) -> None:
    if subgraph := editing.subgraph_of(node):
        form.summary = subgraph.description
        form.parameters = list(_graph_parameters(subgraph, f"{form.block}."))
        form.in_effect = _texts(draft.plan.subgraphs.get(form.block, subgraph).params)
        return
    described = describe(catalogue.find(form.kind))
    form.summary = described["summary"]
    for name, about in described["parameters"].items():
        words = about["takes"].split(" or ")
        is_choice = not any(re.match("integer|number|text|list|mapping|any", w) for w in words)
        parameter = Parameter(name, f"{form.block}.{name}", about["description"], about["takes"])
        form.parameters.append(parameter._replace(choices=tuple(words) * is_choice))
        form.in_effect[name] = about["default"]
    for task in draft.plan.tasks:
        if task.name == form.block:
            form.in_effect = _texts(task.block.model_dump(mode="json", warnings=False))


def _graph_parameters(graph: Definition, prefix: str) -> Iterator[Parameter]:
    """A parameter's help is the comment on its line."""
    for name, value in graph.params.items():
        comment = re.search(rf"^ +{re.escape(name)}:[^#\n]* # *(.*)", graph.text, re.M)
        flags = ("true", "false") * isinstance(value, bool)
        yield Parameter(name, prefix + name, comment[1] if comment else "", choices=flags)


def _inputs(node: Node, draft: Draft, block: str) -> Iterator[Input]:
    ports = editing.ports_of(node)
    wired = editing.wires_by_port(node, ports)
    for name, port in ports.inputs.items():
        given = wired.get(name, [])
        wires = (given,) if isinstance(given, str) else tuple(given)
        fitting = choices.feeders_of(draft.graph, draft.plan, block, port)
        yield Input(name, port, wires, tuple(dict.fromkeys([*fitting, *wires])))


def _written(graph: Definition, block: str) -> dict[str, Any]:
    """The parameters that this file gives a block: on its own line, or on its subgraph's."""
    outer, _, inner = block.partition(".")
    if (node := graph.nodes.get(outer)) is None:
        return {}
    if not inner:
        return dict(node.params)
    own = _written(node.graph, inner) if isinstance(node.graph, Definition) else {}
    changes = ((*key.rpartition("."), value) for key, value in node.params.items())
    return own | {name: v for owner, _, name, v in changes if owner == inner and name != "type"}


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: one_line(value) for name, value in values.items()}
