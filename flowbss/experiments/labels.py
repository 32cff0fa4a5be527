"""How a value on an axis is written in tables and rows."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from flowbss.authoring.block import Block
from flowbss.wiring.graph import Graph
from flowbss.wiring.swapping import is_block


def label_text(label: Any) -> str:
    """A label as a graph file would write it."""
    if isinstance(label := as_label(label), list):
        return f"[{', '.join(map(label_text, label))}]"
    return str(label) if isinstance(label, str) else json.dumps(label, default=str)


def as_label(value: Any) -> Any:
    """A graph or a block's class by its name, and a block as `ilrma(bases=4)`."""
    if isinstance(value, Block):
        stated = value.model_dump(mode="json", exclude_unset=True).items()
        parameters = ", ".join(f"{name}={label_text(each)}" for name, each in stated)
        return value.type_name + (f"({parameters})" if parameters else "")
    if isinstance(value, Graph):
        return value.name
    return value.type_name if is_block(value) and hasattr(value, "type_name") else value


def label_texts(labels: Mapping[str, Any], columns: Iterable[str]) -> tuple[str, ...]:
    """Those of some `columns`, as a key."""
    return tuple(label_text(labels[column]) for column in columns)


def split_names(names: str) -> tuple[str, ...]:
    """`a, b` as its names."""
    return tuple(name.strip() for name in names.split(","))
