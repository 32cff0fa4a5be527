"""`flowbss draw`."""

from pathlib import Path
from typing import Annotated

from flowbss.cli import options
from flowbss.cli.options import option
from flowbss.errors import FlowError, suggest

FORMATS = {".svg": "svg", ".mmd": "mermaid", ".dot": "dot", ".gv": "dot"}


def draw(
    name: options.GraphName,
    *,
    output: options.TextFile = None,
    form: Annotated[
        str | None, option("F", "svg, mermaid or dot; by default as -o ends, or svg.", "--format")
    ] = None,
    depth: Annotated[
        int | None, option("N", "How deep to open subgraphs; by default all.", min=0)
    ] = None,
    changes: options.Changes,
    force: options.Force = False,
) -> None:
    """Draw a graph as SVG, or as text for Mermaid or Graphviz."""
    from flowbss.authoring.paths import suffix_among
    from flowbss.cli.text_output import print_or_write
    from flowbss.views import drawing
    from flowbss.wiring.graph import Graph

    writers = {"svg": drawing.to_svg, "mermaid": drawing.to_mermaid, "dot": drawing.to_dot}
    form = form or (
        FORMATS[suffix_among(output, FORMATS, "with no --format, it ")] if output else "svg"
    )
    if form not in writers:
        raise FlowError(f"there is no format `{form}`: {suggest(form, writers)}")
    graph = changes.made_to(Graph.load(name))
    print_or_write(
        writers[form](drawing.diagram_of(graph, depth)),
        output,
        force,
        Path(graph.definition.source),
    )
