"""`flowbss blocks`."""

import json
import textwrap
from typing import Annotated, Any

import typer

from flowbss.cli import options


def blocks(
    name: Annotated[str | None, typer.Argument(metavar="[TYPE]", help="A block's type.")] = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """List the block types, or show the ports and parameters of one."""
    from flowbss.authoring import catalogue
    from flowbss.authoring.reference import describe

    if name:
        about = describe(catalogue.find(name))
        print(json.dumps(about, indent=2) if as_json else _page(about))
        return
    everything = [describe(block) for block in catalogue.block_types().values()]
    if as_json:
        print(json.dumps(everything, indent=2))
        return
    for stage in sorted({about["stage"] for about in everything}):
        print(stage)
        for about in everything:
            if about["stage"] == stage:
                print(entry(about["type"], about["summary"]))


def entry(name: str, text: str) -> str:
    """An indented name, with text wrapped in a column beside it."""
    return textwrap.fill(
        text or "-", 100, initial_indent=f"  {name:<22} ", subsequent_indent=" " * 25
    )


def _page(about: dict[str, Any]) -> str:
    lines = [f"{about['type']} (in Python, {about['class']})", "", about["description"]]
    parameters = {
        name: f"{field['description']} [{field['takes']}; default: {field['default']}]"
        for name, field in about["parameters"].items()
    }
    for title, entries in ({**about, "parameters": parameters}).items():
        if isinstance(entries, dict) and entries:
            lines += ["", title, *(entry(name, text) for name, text in entries.items())]
    return "\n".join(lines)
