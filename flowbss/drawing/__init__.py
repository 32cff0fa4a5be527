"""A graph as a picture: SVG that needs no Graphviz, or Mermaid or DOT text."""

from flowbss.drawing.diagram import Diagram, diagram_of
from flowbss.drawing.svg import to_svg
from flowbss.drawing.text import to_dot, to_mermaid

__all__ = ["Diagram", "diagram_of", "to_dot", "to_mermaid", "to_svg"]
