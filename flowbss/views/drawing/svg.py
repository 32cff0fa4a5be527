"""A diagram as SVG. Each open subgraph is a panel of its own, beside the graph that uses it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from flowbss.views.drawing.diagram import Arrow, Box, Diagram
from flowbss.views.drawing.layers import Link, Spot, arrange
from flowbss.views.templating import render

LETTER = 0.61  # of the font size: the type is monospaced, so text can be measured without a font
BLOCK_HEIGHT, LINE_HEIGHT, PORT_HEIGHT, LABEL_HEIGHT = 24, 12, 20, 13
LINE_LETTERS = 24  # of a block's parameters
PADDING = 12  # inside a panel, and between two
HEADING = 24  # the height of a panel's heading
LEAST_COLUMN = 640  # panels stack this high before they stand side by side
SLACK = 1.1  # a column this much higher than the tallest panel often saves a whole one
ARROWHEAD = 5


class Wire(NamedTuple):
    """An arrow's SVG path, and the tip of its head if it ends at a box."""

    path: str
    tip: tuple[float, float] | None
    arrow: Arrow
    skipped: bool


@dataclass
class Sheet:
    """One level of a diagram, placed."""

    width: float
    height: float
    boxes: dict[Box, Spot]
    labels: list[tuple[Arrow, Spot]]
    wires: list[Wire]


@dataclass
class Panel:
    """A sheet on the page: the graph's own, or under a heading that of the subgraph `box`."""

    box: Box | None
    sheet: Sheet
    width: float
    height: float
    left: float = 0
    top: float = 0


def to_svg(diagram: Diagram) -> str:
    """An `<svg>` element, for a file or a page, in light or dark as the viewer prefers."""
    times = (box.seconds or 0 for level in diagram.levels() for box in level.boxes)
    panels = panels_of(diagram)
    return render(
        "flowbss.views.drawing",
        "graph.svg",
        title=diagram.title,
        panels=panels,
        width=max(panel.left + panel.width for panel in panels),
        height=max(panel.top + panel.height for panel in panels),
        lines_of=lines_of,
        width_of=width_of,
        slowest=max(times, default=0),
    ).lstrip()


def panels_of(diagram: Diagram) -> list[Panel]:
    """In columns about as high as the tallest panel. Each takes the first that has room for it."""
    opened = [(box, box.inner) for level in diagram.levels() for box in level.boxes if box.inner]
    panels = [_panel(box, lay_out(level)) for box, level in [(None, diagram), *opened]]
    most = max(LEAST_COLUMN, *(SLACK * panel.height for panel in panels))
    columns: list[list[Panel]] = []
    for panel in panels:
        for column in columns:
            if (top := column[-1].top + column[-1].height + PADDING) + panel.height <= most:
                panel.top = top
                column.append(panel)
                break
        else:
            columns.append([panel])
    left = 0.0
    for column in columns:
        width = max(panel.width for panel in column)
        for panel in column:
            panel.left, panel.width = left, width
        left += width + PADDING
    return panels


def _panel(box: Box | None, sheet: Sheet) -> Panel:
    heading = width_of(box.key, 12) + width_of(f" {box.kind}", 10) if box else 0
    height = sheet.height + 2 * PADDING + (HEADING if box else 0)
    return Panel(box, sheet, max(sheet.width, heading) + 2 * PADDING, height)


def lay_out(diagram: Diagram) -> Sheet:
    spots = {box: Spot(*_size(box)) for box in diagram.boxes}
    if not spots:
        return Sheet(0, 0, {}, [], [])
    # A named output is a small node of its own, so that its name has room.
    labels: dict[str, tuple[Arrow, Spot]] = {}
    links: dict[Link, Arrow] = {}
    fed = Counter(arrow.target.box for arrow in diagram.arrows)
    for arrow in {(each.wire, each.target.box): each for each in diagram.arrows}.values():
        start = spots[arrow.source.box]
        if arrow.label and arrow.wire not in labels:
            labels[arrow.wire] = arrow, Spot(width_of(arrow.label, 10), LABEL_HEIGHT)
            links[Link([start, labels[arrow.wire][1]], 1, 0.3)] = arrow
        ends = [labels[arrow.wire][1] if arrow.label else start, spots[arrow.target.box]]
        # A chain is straight, and wires bend where they fork or join.
        stiffness = 1 / (fed[arrow.target.box] + bool(arrow.label))
        links[Link(ends, 1 if arrow.label else 2, stiffness)] = arrow
    first, last = ([spots[b] for b in spots if b.role == role] for role in ("input", "output"))
    named = [spot for _, spot in labels.values()]
    rows = arrange([*spots.values(), *named], list(links), first, last)

    bottoms = [max(spot.y + spot.height for spot in row) for row in rows]
    width = max(spot.x + spot.width / 2 for row in rows for spot in row)
    wires = [
        _wire(link, arrow, bottoms, link.spots[-1] not in named) for link, arrow in links.items()
    ]
    wires.sort(key=lambda wire: not wire.skipped)  # where they share a lane, the live one shows
    return Sheet(width, bottoms[-1], spots, list(labels.values()), wires)


def lines_of(box: Box) -> Iterator[str]:
    """The parameters that were written, as many to a line as fit."""
    line = ""
    for setting in box.chosen:
        if cell_len(setting) > LINE_LETTERS:
            setting = set_cell_size(setting, LINE_LETTERS - 1) + "…"
        if line and cell_len(f"{line}, {setting}") > LINE_LETTERS:
            yield line
            line = ""
        line += f", {setting}" if line else setting
    if line:
        yield line


def _size(box: Box) -> tuple[float, float]:
    if box.role in ("input", "output"):
        return width_of(box.name, 11) + 22, PORT_HEIGHT
    lines, kind = list(lines_of(box)), "" if box.kind == box.name else f" {box.kind}"
    widths = [width_of(box.name, 12) + width_of(kind, 10), *(width_of(line, 10) for line in lines)]
    return max(*widths, 66) + 18, BLOCK_HEIGHT + LINE_HEIGHT * len(lines)


def width_of(text: str, size: float) -> float:
    return round(cell_len(text) * size * LETTER)


def _wire(link: Link, arrow: Arrow, bottoms: list[float], pointed: bool) -> Wire:
    """Straight through each row, and an S between one row and the next."""
    first, last = link.spots[0], link.spots[-1]
    steps = [f"M{first.x:.1f} {first.y + first.height:g}"]
    for start, end in pairwise(link.spots):
        top = bottoms[start.row]
        bottom = end.y - (ARROWHEAD if pointed and end is last else 0)
        middle = (top + bottom) / 2
        steps.append(
            f"V{top:g}C{start.x:.1f} {middle:g} {end.x:.1f} {middle:g} {end.x:.1f} {bottom:g}"
        )
    skipped = arrow.source.box.skipped or (pointed and arrow.target.box.skipped)
    return Wire("".join(steps), (last.x, last.y) if pointed else None, arrow, skipped)
