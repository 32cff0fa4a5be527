"""Descriptions of the blocks, made from their declarations, for help and for the docs."""

import inspect
import json
from collections.abc import Mapping
from typing import Any

from flowbss.authoring import registry
from flowbss.authoring.block import Block

_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
_WORDS = {"string": "text", "boolean": "true or false", "object": "mapping"}


def describe(block: type[Block]) -> dict[str, Any]:
    """A block's name, stage, text, ports and parameters, as plain data."""
    schema, ports = block.model_json_schema(), block.ports()
    return {
        "type": block.type_name,
        "class": block.__name__,
        "stage": block.__module__.split(".")[2] if registry.is_ours(block) else "plug-ins",
        "summary": block.summary(),
        "description": inspect.cleandoc(block.__doc__ or ""),
        "gpu": block.takes_gpu_arrays,
        "inputs": {
            name: f"{port}" + ("" if port.required else ", optional")
            for name, port in ports.inputs.items()
        },
        "outputs": {
            name: f"{port}" + ("" if port.required else ", or empty")
            for name, port in ports.outputs.items()
        },
        "parameters": {
            name: {
                "takes": _takes(field),
                "default": "required" if name in schema.get("required", ()) else _default(field),
                "description": field.get("description", ""),
            }
            for name, field in schema["properties"].items()
        },
    }


def _default(field: Mapping[str, Any]) -> str:
    return json.dumps(field.get("default")).strip('"')


def _takes(field: Mapping[str, Any]) -> str:
    """A JSON Schema in a few words: `integer >= 1 or null`."""
    if "anyOf" in field:
        return " or ".join(map(_takes, field["anyOf"]))
    if "enum" in field or "const" in field:
        return " or ".join(map(str, field.get("enum") or [field["const"]]))
    if field.get("type") == "array":
        item = _takes(field.get("items", {}))
        return f"list of ({item})" if " or " in item else f"list of {item}"
    kind = field.get("type", "any")
    bounds = [f"{sign} {field[key]:.10g}" for key, sign in _BOUNDS.items() if key in field]
    return f"{_WORDS.get(kind, kind)} {', '.join(bounds)}".strip()
