"""`flowbss schema`."""

import json

from flowbss.cli import options


def schema(
    output: options.TextFile = None, plugins: options.Plugins = None, force: options.Force = False
) -> None:
    """Print a JSON Schema of graph files, for completion and hover help in an editor."""
    from flowbss.cli.summary import deliver
    from flowbss.wiring.schema import graph_schema

    deliver(json.dumps(graph_schema(), indent=1), output, force)
