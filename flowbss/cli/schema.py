"""`flowbss schema`."""

import json

from flowbss.cli import options


def schema(
    output: options.TextFile = None, plugins: options.Plugins = None, force: options.Force = False
) -> None:
    """Print a JSON Schema of graph files.

    It gives an editor completion and hover help.
    """
    from flowbss.cli.text_output import print_or_write
    from flowbss.wiring.schema import graph_schema

    print_or_write(json.dumps(graph_schema(), indent=1), output, force)
