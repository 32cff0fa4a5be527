"""A JSON Schema of graph files, made from the blocks' declarations. Draft 7: editors know it.

It checks names and values one by one. Wires, types and cycles are for `flowbss validate`.
"""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from flowbss.authoring import catalogue
from flowbss.authoring.block import Block
from flowbss.authoring.reference import describe
from flowbss.wiring import graph_file, sweep_section
from flowbss.wiring.definition import Definition
from flowbss.wiring.swapping import inner_names

Schema = dict[str, Any]

TEXT = {"type": "string"}
# Looser than definition.NAME, as \w knows only ASCII here.
NAME = {"pattern": r"^[^\d\s.$-][^\s.$]*$"}
# It has no description, as that would hide the field's own.
PARAMETER = {"type": "string", "pattern": r"^\$[^$]"}


def graph_schema() -> Schema:
    """The schema for every known block type and shipped graph."""
    blocks = catalogue.block_types()
    graphs = {name: graph_file.load(path) for name, path in graph_file.shipped_graphs().items()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "flowbss graph",
        **_graph(),
        "definitions": {
            "parameter": PARAMETER,
            "entry": _entry(blocks, graphs),
            **{f"block.{name}": _block(block) for name, block in blocks.items()},
            **{f"graph.{name}": _subgraph(graph) for name, graph in graphs.items()},
        },
    }


def _graph() -> Schema:
    sections = {
        "version": {"const": graph_file.VERSION, "description": "The version of the file format."},
        "description": {**TEXT, "description": "What the graph does, in a line."},
        "params": _named({}, "The graph's own parameters. A value `$name` reads one."),
        "inputs": _named(
            {"enum": sorted(catalogue.value_types())}, "What it takes: `mixture: Signal`."
        ),
        "blocks": _named(_ref("entry"), "Each block by name, with its type, wires and parameters."),
        "outputs": _named(TEXT, "What it gives, each from a `block` or a `block.port`."),
        "sweep": {
            **_only(sweep_section.KEYS),
            "description": "The grid that `flowbss sweep` runs.",
        },
    }
    return {**_only(sections), "required": ["blocks"]}


def _entry(blocks: Mapping[str, type[Block]], graphs: Mapping[str, Definition]) -> Schema:
    """One entry of `blocks:`. Its `type` or `graph` picks the schema for the rest of it."""
    types = [{"const": name, "description": block.summary()} for name, block in blocks.items()]
    shipped = [{"const": name, "description": each.description} for name, each in graphs.items()]
    choices = [("type", "block", blocks), ("graph", "graph", graphs)]
    return {
        "type": "object",
        "properties": {
            "type": {"description": "The type of block: see `flowbss blocks`.", "anyOf": types},
            "graph": {
                "description": "A graph as a block: a shipped name, a path, or one written here.",
                "anyOf": [*shipped, TEXT, {"$ref": "#"}],
            },
            "in": _wires(None),
        },
        "oneOf": [{"required": ["type"]}, {"required": ["graph"]}],
        "allOf": [
            {
                "if": {"properties": {key: {"const": name}}, "required": [key]},
                "then": _ref(f"{kind}.{name}"),
            }
            for key, kind, names in choices
            for name in names
        ],
    }


def _block(block: type[Block]) -> Schema:
    about = describe(block)
    own = block.model_json_schema(
        ref_template=f"#/definitions/block.{block.type_name}/definitions/{{model}}"
    )
    sides = [
        f"{side.capitalize()}: {', '.join(f'{name} ({kind})' for name, kind in ports.items())}"
        for side in ("inputs", "outputs")
        if (ports := about[side])
    ]
    keys = {
        "type": {"description": "\n\n".join([about["description"], *sides])},
        "in": _wires(about["inputs"]),
    }
    for name, field in about["parameters"].items():
        hover = f"{field['description']}\n\nTakes {field['takes']}. Default: {field['default']}."
        keys[name] = {**_or_parameter(own["properties"][name]), "description": hover.strip()}
    return {
        **_only(keys),
        "required": own.get("required", []),
        "definitions": {name: _or_parameter(each) for name, each in own.get("$defs", {}).items()},
    }


def _subgraph(graph: Definition) -> Schema:
    keys = {"graph": {"description": graph.description}, "in": _wires(graph.inputs)}
    keys |= {
        name: {"default": value, "description": "A parameter of that graph."}
        for name, value in graph.params.items()
    }
    inside = {"description": "A parameter, or the `type`, of a block inside that graph."}
    names = dict.fromkeys(chain(graph.nodes, *inner_names(graph).values()))
    return {**_only(keys), "patternProperties": {rf"^({'|'.join(names)})\.": inside}}


def _or_parameter(schema: Schema) -> Schema:
    """Pydantic's schema of a value, with `$name` allowed in its place and anywhere inside it."""
    value = {key: part for key, part in schema.items() if key not in ("title", "description")}
    if "anyOf" in value:
        value["anyOf"] = [*map(_or_parameter, value["anyOf"])]
    for key in ("items", "additionalProperties"):
        if isinstance(value.get(key), dict):
            value[key] = _or_parameter(value[key])
    if "prefixItems" in value:  # a tuple, as later drafts write it
        value["items"] = [*map(_or_parameter, value.pop("prefixItems"))]
    if "properties" in value:
        value["properties"] = {k: _or_parameter(v) for k, v in value["properties"].items()}
    default = {"default": value.pop("default")} if "default" in value else {}
    return {**default, "anyOf": [value, _ref("parameter")]}


def _wires(ports: Mapping[str, str] | None) -> Schema:
    """`in`, for these input ports or for any."""
    wires = [TEXT, {"type": "array", "items": TEXT}]
    by_port = {port: {"description": kind, "anyOf": wires} for port, kind in (ports or {}).items()}
    return {
        "description": "What feeds it: a `block` or `block.port`, a list, or `port: wire` pairs.",
        "anyOf": [*wires, {"type": "object"} if ports is None else _only(by_port)],
    }


def _named(value: Mapping[str, Any], description: str) -> Schema:
    return {
        "description": description,
        "type": ["object", "null"],
        "propertyNames": NAME,
        "additionalProperties": value,
    }


def _only(keys: Mapping[str, Any]) -> Schema:
    return {"type": "object", "properties": keys, "additionalProperties": False}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}
