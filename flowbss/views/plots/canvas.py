"""The figure that every plot starts from. matplotlib loads here, when one is first drawn."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.values.multichannel import Multichannel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

WIDTH = 8.0  # inches: at a page's text width, the lettering comes out at about 8 points
MOST_PANELS = 200  # more are slow to draw, and too small to read
SUFFIXES = (".png", ".svg", ".pdf")
DOTS_AN_INCH = 200  # sharp in print
MOST_INCHES = 150  # at that resolution, a picture must still fit in memory

# For any text that a user wrote, in which a dollar sign is not the start of a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", ":", "-.")


def panels(
    rows: int, columns: int, height: float, *, width: float = WIDTH, **layout: Any
) -> tuple["Figure", Array]:
    """A figure and its axes (rows, columns), each `height` inches. `layout` is for `subplots`."""
    from matplotlib.figure import Figure

    if rows * columns > MOST_PANELS:
        raise FlowError(
            f"cannot draw {rows * columns} panels, only {MOST_PANELS}: give it fewer channels"
        )
    figure = Figure((max(width, 1.6 * columns), rows * height + 0.8), layout="constrained")
    grid: Array = figure.subplots(rows, columns, squeeze=False, **layout)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
    return figure, grid


def fit_to_page(
    figure: "Figure", width: float | None, height: float | None, font_size: float | None
) -> "Figure":
    """Give a finished figure those of these that are not None: inches, and points for all text."""
    from matplotlib.text import Text

    figure.set_size_inches(width or figure.get_figwidth(), height or figure.get_figheight())
    if font_size:
        for text in figure.findobj(Text):
            text.set_fontsize(font_size)
        for axes in figure.axes:  # for the ticks that are made as it is drawn
            axes.tick_params(which="both", labelsize=font_size)
    return figure


def save_figure(figure: "Figure", file: Path) -> None:
    figure.savefig(file, dpi=DOTS_AN_INCH)


def line_style(index: int) -> dict[str, Any]:
    """Colours first, then dashes once the colours have run out."""
    turn, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": DASHES[turn % len(DASHES)], "linewidth": 1.1}


def legend(axes: "Axes", labels: Sequence[str]) -> None:
    """Name the lines of `axes`, in their order."""
    lines = axes.get_lines()
    box = axes.legend(lines, ["line"] * len(lines), fontsize=8, framealpha=0.85, edgecolor="none")
    relabel(box.get_texts(), labels)


def relabel(texts: Sequence["Text"], labels: Iterable[str], **style: Any) -> None:
    """Fill in a legend afterwards, as matplotlib would drop a label that starts with `_`."""
    for text, label in zip(texts, labels, strict=True):
        text.set(text=label, **style, **PLAIN)


def titles_for(items: Sequence[object], titles: Sequence[str] | None) -> Sequence[str]:
    """One title for each item, empty where none were given."""
    if not items:
        raise FlowError("has nothing to draw: wire at least one input")
    if titles is not None and len(titles) != len(items):
        raise FlowError(
            f"has {counted(len(titles), 'title')} for {counted(len(items), 'input')}: "
            "give one for each"
        )
    return titles or [""] * len(items)


def channel_name(value: Multichannel, channel: int) -> str:
    return value.names[channel] if value.names else f"channel {channel}"
