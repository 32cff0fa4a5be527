"""A sweep's table as a dot chart: one panel a figure, and a dot with whiskers for each line."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from flowbss.authoring.paths import suffix_among
from flowbss.authoring.run import Run
from flowbss.errors import FlowError
from flowbss.experiments.table import Line, Summary, Table
from flowbss.io.staging import Staging
from flowbss.views.plots.canvas import (
    COLOURS,
    MOST_INCHES,
    PLAIN,
    SUFFIXES,
    fit_to_page,
    relabel,
    save_figure,
)

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKERS = "osD^vPX"
PANELS_ACROSS = 4  # more would be too narrow for their ticks


def check_chart(
    path: Path, width: float | None, height: float | None, font_size: float | None, force: bool
) -> None:
    """Raise, before the runs start, if the chart could not be written."""
    for name, size in (("width", width), ("height", height), ("font size", font_size)):
        if size is not None and not 1 <= size <= MOST_INCHES:
            raise FlowError(f"the chart's {name} must be from 1 to {MOST_INCHES}, not {size:g}")
    suffix_among(path, SUFFIXES, "the chart ")
    Staging(Path(), force).require_writable(path)


def save_chart(
    table: Table,
    path: str | Path,
    *,
    width: float | None = None,
    height: float | None = None,
    font_size: float | None = None,
    force: bool = False,
) -> None:
    """Write the chart as PNG, SVG or PDF, by the suffix of `path`. Sizes are inches and points."""
    check_chart(Path(path), width, height, font_size, force)
    with Run(force=force) as run:
        save_figure(
            fit_to_page(draw_chart(table), width, height, font_size), run.staging.stage(path)
        )


def draw_chart(table: Table) -> "Figure":
    """The last column that has few values picks the colour. The others go down the side."""
    from matplotlib.figure import Figure

    if not table.figures:
        raise FlowError("there is nothing to chart: no run gave a figure")
    counts = {name: len({line.labels[name] for line in table.lines}) for name in table.columns}
    few = [name for name, count in counts.items() if count <= len(COLOURS)]
    coloured = few[-1] if few and len(counts) > 1 else ""
    side = [column for column in table.columns if column != coloured]
    series: dict[str, dict[tuple[str, ...], Line]] = {}
    for line in table.lines:
        group = tuple(line.labels[column] for column in side)
        series.setdefault(line.labels.get(coloured, ""), {})[group] = line
    groups = list(dict.fromkeys(group for lines in series.values() for group in lines))
    names = [_short(", ".join(group)) for group in groups]

    across = min(len(table.figures), PANELS_ACROSS)
    down = -(-len(table.figures) // across)
    width = max(5.5, 0.8 + 0.08 * max(map(len, names)) + 2.6 * across)
    height = 0.8 + down * (0.6 + len(groups) * (0.14 + 0.13 * len(series)))
    whole_range = table.centre == "median" or table.spread_stats == ["min", "max"]
    figure = Figure((width, min(height, MOST_INCHES)), layout="constrained")
    for index, name in enumerate(table.figures):
        axes = figure.add_subplot(down, across, index + 1)
        dots = _panel(axes, name, list(series.values()), groups, table.centre, whole_range)
        axes.set_xlabel(table.heading(name), **PLAIN)
        first = index % across == 0
        axes.set_yticks(range(len(groups)), names if first else [""] * len(names), **PLAIN)
        axes.set_ylabel(", ".join(side) if first else "", color="0.35", **PLAIN)
    if coloured:
        box = figure.legend(
            dots,
            ["dot"] * len(dots),
            loc="outside upper center",
            ncols=4,
            frameon=False,
            handlelength=1,
            handletextpad=0.2,
        )
        box.set_title(coloured)
        relabel([box.get_title(), *box.texts], map(_short, [coloured, *series]), fontsize=9)
    figure.supxlabel(_caption(table, whole_range), fontsize=8, color="0.35")
    return figure


def _panel(
    axes: "Axes",
    name: str,
    series: Sequence[dict[tuple[str, ...], Line]],
    groups: Sequence[tuple[str, ...]],
    centre: str,
    whole_range: bool,
) -> list["Artist"]:
    """Draw one figure, and return each series's dots for the legend."""
    dots: list[Artist] = []
    for index, lines in enumerate(series):
        shift = (index - (len(series) - 1) / 2) * 0.7 / len(series)
        found = {
            row + shift: lines[group].figures[name]
            for row, group in enumerate(groups)
            if group in lines and name in lines[group].figures
        }
        for height, summary in found.items():
            axes.plot(_whiskers(summary, whole_range), [height] * 2, color=COLOURS[index], lw=1.2)
        centres = [getattr(summary, centre) for summary in found.values()]
        dots += axes.plot(centres, list(found), MARKERS[index], color=COLOURS[index], markersize=5)
    for row in range(0, len(groups), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.tick_params(labelsize=9)
    axes.grid(axis="x", color="0.88", linewidth=0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return dots


def _whiskers(summary: Summary, whole_range: bool) -> tuple[float, float]:
    if whole_range:
        return summary.min, summary.max
    return summary.mean - (summary.sd or 0), summary.mean + (summary.sd or 0)


def _caption(table: Table, whole_range: bool) -> str:
    most, failed = max(line.runs for line in table.lines), sum(line.failed for line in table.lines)
    spread = ", minimum and maximum" if whole_range else " ± standard deviation"
    caption = f"{table.centre.title()}{spread} of {most} runs each" if most > 1 else "One run each"
    return caption + (f", less {failed} in all that failed" if failed else "")


def _short(label: str) -> str:
    return label if len(label) <= 48 else f"{label[:23]}…{label[-24:]}"
