"""A diagram as Mermaid and as DOT, for other programs to lay out."""

import re
from collections.abc import Iterator

from flowbss.views.drawing.diagram import Arrow, Box, Diagram


def to_mermaid(diagram: Diagram) -> str:
    """A flowchart, as GitHub shows in a `mermaid` code block."""
    ids = _ids(diagram)

    def quoted(*lines: str) -> str:
        coded = (re.sub(r"[^\w .-]", lambda found: f"#{ord(found[0])};", line) for line in lines)
        return '"' + "<br>".join(coded) + '"'

    def boxes(level: Diagram, indent: str) -> Iterator[str]:
        for box in level.boxes:
            if box.inner:
                yield f"{indent}subgraph {ids[box]} [{quoted(f'{box.name} - {box.kind}')}]"
                yield from boxes(box.inner, indent + "  ")
                yield f"{indent}end"
            elif box.role in ("input", "output"):
                yield f"{indent}{ids[box]}([{quoted(box.name)}])"
            else:
                shape = "[[{}]]" if box.role == "subgraph" else "[{}]"
                yield indent + ids[box] + shape.format(quoted(box.name, box.kind))

    lines = ["flowchart TD", *boxes(diagram, "  ")]
    for source, target, label, branch, _ in _arrows(diagram):
        arrow = ("-.->" if branch else "-->") + (f"|{quoted(label)}|" if label else "")
        lines.append(f"  {ids[source.at]} {arrow} {ids[target.at]}")
    return "\n".join(lines)


def to_dot(diagram: Diagram) -> str:
    """A digraph for Graphviz, with a cluster for each open subgraph."""
    ids = _ids(diagram)

    def quoted(*lines: str) -> str:
        return '"' + r"\n".join(re.sub(r'["\\]', r"\\\g<0>", line) for line in lines) + '"'

    def boxes(level: Diagram, indent: str) -> Iterator[str]:
        for box in level.boxes:
            if box.inner:
                yield f"{indent}subgraph cluster_{ids[box]} {{"
                yield f"{indent}  label={quoted(box.name, box.kind)}; labeljust=l; style=rounded"
                yield from boxes(box.inner, indent + "  ")
                yield f"{indent}}}"
            elif box.role in ("input", "output"):
                yield f"{indent}{ids[box]} [label={quoted(box.name)}, shape=oval]"
            else:
                border = ", peripheries=2" if box.role == "subgraph" else ""
                yield f"{indent}{ids[box]} [label={quoted(box.name, box.kind)}{border}]"

    lines = [f"digraph {quoted(diagram.title)} {{", "  node [shape=box, style=rounded]"]
    lines += boxes(diagram, "  ")
    for source, target, label, branch, _ in _arrows(diagram):
        style = [f"label={quoted(label)}"] * bool(label) + ["style=dashed"] * branch
        styled = f" [{', '.join(style)}]" if style else ""
        lines.append(f"  {ids[source.at]} -> {ids[target.at]}{styled}")
    return "\n".join([*lines, "}"])


def _ids(diagram: Diagram) -> dict[Box, str]:
    """Numbers, as a block's own name may be a word of the language, such as `end` or `node`."""
    boxes = (box for level in diagram.levels() for box in level.boxes)
    return {box: f"n{index}" for index, box in enumerate(boxes)}


def _arrows(diagram: Diagram) -> Iterator[Arrow]:
    """One that starts at a port inside a subgraph needs no label."""
    arrows = (arrow for level in diagram.levels() for arrow in level.arrows)
    return (arrow._replace(label="") if arrow.source.box.inner else arrow for arrow in arrows)
