"""`flowbss validate`."""

import json

import typer

from flowbss.cli import options
from flowbss.errors import GraphError, counted


def validate(
    name: options.GraphName,
    changes: options.Changes,
    as_json: options.Json = False,
) -> None:
    """Check a graph without running it, and list every fault with its line."""
    from flowbss.experiments.design import checked_plan
    from flowbss.wiring.graph import Graph

    try:
        plan = checked_plan(changes.made_to(Graph.load(name)))
    except GraphError as error:
        if not as_json:
            raise
        faults = [
            {"file": at.source, "line": at.line, "message": text} for at, text in error.faults
        ]
        print(json.dumps({"valid": False, "faults": faults}, indent=2))
        raise typer.Exit(2) from None
    if as_json:
        print(json.dumps({"valid": True, "faults": []}, indent=2))
    else:
        print(f"{name} is valid: {counted(len(plan.tasks), 'block')}")
