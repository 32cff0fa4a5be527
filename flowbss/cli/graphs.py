"""`flowbss graphs`."""

import json
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.blocks import entry


def graphs(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A shipped graph.")] = None,
    *,
    changes: options.Changes,
    as_json: options.Json = False,
) -> None:
    """List the shipped graphs, or print one to copy and edit."""
    from flowbss.wiring import graph_file
    from flowbss.wiring.graph import Graph

    if name:
        if changes.sets or changes.swaps:
            text = changes.made_to(Graph.load(name)).to_yaml()
        else:
            text = graph_file.find(name).read_text(encoding="utf-8")  # with its comments
        print(json.dumps({"name": name, "yaml": text}, indent=2) if as_json else text.rstrip())
        return
    kinds: dict[str, dict[str, str]] = {"methods": {}}
    for shipped, path in graph_file.shipped_graphs().items():
        kinds.setdefault(path.parent.name, {})[shipped] = graph_file.load(path).description
    if as_json:
        print(json.dumps(kinds, indent=2))
        return
    for kind, described in kinds.items():
        print(kind, *(entry(shipped, text) for shipped, text in described.items()), sep="\n")
