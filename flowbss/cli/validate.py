"""`flowbss validate`."""

import json
import sys

import typer

from flowbss.cli import options
from flowbss.errors import Fault, GraphError, counted


def validate(
    name: options.GraphName,
    changes: options.Changes,
    as_json: options.Json = False,
) -> None:
    """Check a graph without running it.

    It lists every fault and warning with its line.
    """
    from flowbss.experiments.design import checked_plan
    from flowbss.wiring.graph import Graph

    try:
        plan = checked_plan(changes.made_to(Graph.load(name)))
    except GraphError as error:
        if not as_json:
            raise
        _print_json(error.faults, [])
        raise typer.Exit(2) from None
    if as_json:
        _print_json([], plan.warnings)
        return
    for warning in plan.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    warned = f", with {counted(len(plan.warnings), 'warning')}" if plan.warnings else ""
    print(f"{name} is valid: {counted(len(plan.tasks), 'block')}{warned}")


def _print_json(faults: list[Fault], warnings: list[Fault]) -> None:
    def listed(found: list[Fault]) -> list[dict[str, object]]:
        return [{"file": at.source, "line": at.line, "message": text} for at, text in found]

    report = {"valid": not faults, "faults": listed(faults)}
    print(json.dumps(report | ({"warnings": listed(warnings)} if warnings else {}), indent=2))
