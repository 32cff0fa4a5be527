"""A diagram as SVG. Each subgraph is laid out alone, and is then one large box in its parent."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from rich.cells import cell_len

from flowbss.views.drawing.diagram import Arrow, Box, Diagram, End
from flowbss.views.drawing.layers import Link, Pin, Spot, arrange
from flowbss.views.templating import duration, render

LETTER = 0.61  # of the font size: the type is monospaced, so text can be measured without a font
BLOCK_HEIGHT, PORT_HEIGHT, LABEL_HEIGHT = 38, 20, 12
PADDING = 16  # inside a subgraph's frame
HEADING = 44  # the height of a subgraph's
ARROWHEAD = 5
STIFFNESS = {"subgraph": 3, "output": 0.7}  # of a wire by where it leads: the main line is straight


class Wire(NamedTuple):
    """An SVG path, and the tip of its arrowhead if it ends at a box."""

    path: str
    tip: tuple[float, float] | None
    branch: bool
    skipped: bool


@dataclass
class Sheet:
    """One level of a diagram, placed. `inner` has the sheet of each open subgraph."""

    width: float
    height: float
    boxes: dict[Box, Spot]
    inner: dict[Box, "Sheet"]
    labels: list[tuple[str, Spot]]
    wires: list[Wire]


class Frame(NamedTuple):
    """An open subgraph's size, where its sheet and its border go, and its heading's width."""

    width: float
    height: float
    left: float
    top: float
    border_top: float
    border_bottom: float
    heading: float


def to_svg(diagram: Diagram) -> str:
    """An `<svg>` element, for a file or a page, in light or dark as the viewer prefers."""
    times = (box.seconds or 0 for level in diagram.levels() for box in level.boxes if not box.inner)
    return render(
        "flowbss.views.drawing",
        "graph.svg",
        title=diagram.title,
        sheet=lay_out(diagram),
        frame_of=frame_of,
        slowest=max(times, default=0),
    ).lstrip()


def lay_out(diagram: Diagram) -> Sheet:
    inner = {box: lay_out(box.inner) for box in diagram.boxes if box.inner}
    spots = {box: Spot(*_size(box, inner.get(box))) for box in diagram.boxes}
    if not spots:
        return Sheet(0, 0, {}, {}, [], [])

    def pin(end: End) -> Pin:
        if end.at is end.box:
            return Pin(spots[end.box])
        frame = frame_of(end.box, inner[end.box])
        return Pin(spots[end.box], frame.left + inner[end.box].boxes[end.at].x - frame.width / 2)

    # A named output is a small node of its own, so that its name has room.
    labels: dict[tuple[End, str], Spot] = {}
    links: dict[Link, Arrow] = {}
    for arrow in dict.fromkeys(diagram.arrows):
        start, key = pin(arrow.source), (arrow.source, arrow.label)
        if arrow.label and key not in labels:
            labels[key] = Spot(_width(arrow.label, 10), LABEL_HEIGHT)
            links[Link([start, Pin(labels[key])], 1, 0.5)] = arrow
        ends = [Pin(labels[key]) if arrow.label else start, pin(arrow.target)]
        stiffness = STIFFNESS.get(arrow.target.box.role, 1)
        links[Link(ends, 1 if arrow.label else 2, stiffness)] = arrow
    first, last = ([spots[b] for b in spots if b.role == role] for role in ("input", "output"))
    rows = arrange([*spots.values(), *labels.values()], list(links), first, last)

    bottoms = [max(spot.y + spot.height for spot in row) for row in rows]
    width = max(spot.x + spot.width / 2 for row in rows for spot in row)
    boxed = set(spots.values())
    wires = [
        _wire(link, arrow, bottoms, link.pins[-1].spot in boxed) for link, arrow in links.items()
    ]
    wires.sort(key=lambda wire: not wire.skipped)  # where they share a lane, the live one shows
    named = [(label, spot) for (_, label), spot in labels.items()]
    return Sheet(width, bottoms[-1], spots, inner, named, wires)


def frame_of(box: Box, sheet: Sheet) -> Frame:
    """Ports sit on the border. The heading is inside it, to the left of whatever is beside it."""
    roles, heading = {each.role for each in sheet.boxes}, _heading_width(box)
    left, top, border_top = float(PADDING), HEADING, 0.0
    if "input" in roles:
        neighbours = [spot for spot in sheet.boxes.values() if spot.y < PORT_HEIGHT + HEADING]
        clear = min(spot.x - spot.width / 2 for spot in neighbours)
        left, top, border_top = max(left, heading + 2 * PADDING - clear), 0, PORT_HEIGHT / 2
    height = top + sheet.height + (0 if "output" in roles else PADDING)
    border_bottom = height - (PORT_HEIGHT / 2 if "output" in roles else 0)
    width = max(left + sheet.width, PADDING + heading) + PADDING
    return Frame(width, height, left, top, border_top, border_bottom, heading)


def _size(box: Box, sheet: Sheet | None) -> tuple[float, float]:
    if sheet:
        return frame_of(box, sheet)[:2]
    if box.role in ("input", "output"):
        return _width(box.name, 11) + 22, PORT_HEIGHT
    return max(_heading_width(box) + 20, 132), BLOCK_HEIGHT


def _heading_width(box: Box) -> float:
    time = "" if box.seconds is None else f"  {duration(box.seconds)}"
    return max(_width(box.name, 12) + _width(time, 10), _width(box.kind, 10))


def _width(text: str, size: float) -> float:
    return round(cell_len(text) * size * LETTER)


def _wire(link: Link, arrow: Arrow, bottoms: list[float], pointed: bool) -> Wire:
    """Straight through each row, and an S between one row and the next."""
    first, last = link.pins[0], link.pins[-1]
    steps = [f"M{first.x:.1f} {first.spot.y + first.spot.height:g}"]
    for start, end in pairwise(link.pins):
        top = bottoms[start.spot.row]
        bottom = end.spot.y - (ARROWHEAD if pointed and end is last else 0)
        middle = (top + bottom) / 2
        steps.append(
            f"V{top:g}C{start.x:.1f} {middle:g} {end.x:.1f} {middle:g} {end.x:.1f} {bottom:g}"
        )
    skipped = arrow.source.box.skipped or arrow.target.box.skipped
    return Wire("".join(steps), (last.x, last.spot.y) if pointed else None, arrow.branch, skipped)
