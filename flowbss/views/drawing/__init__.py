"""A graph as a picture: SVG that needs no Graphviz, or Mermaid or DOT text."""

from flowbss.views.drawing.diagram import Diagram, diagram_of, level_of
from flowbss.views.drawing.svg import to_svg
from flowbss.views.drawing.text import to_dot, to_mermaid

__all__ = ["Diagram", "diagram_of", "level_of", "to_dot", "to_mermaid", "to_svg"]
