"""A picture of where the sources lie."""

from typing import TYPE_CHECKING

import numpy as np

from flowbss.numerics import Array
from flowbss.values.directions import Directions
from flowbss.views.plots.canvas import line_style, relabel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ARRAY_RADIUS = 0.12  # at which the microphones are drawn, where a coherence of 1 is at the rim


def draw_directions(directions: Directions) -> "Figure":
    """From above: each source's response by azimuth, its peak, and the numbered microphones."""
    from matplotlib.figure import Figure

    figure = Figure((6.5, 4.8), layout="constrained")
    axes = figure.add_subplot(projection="polar")
    angles, lines, labels = np.unwrap(np.radians(directions.azimuths)), [], []
    for n, azimuth in enumerate(directions["azimuth"]):
        response, style = directions.responses[n], line_style(n)
        lines += axes.plot(angles, response.clip(0), **style)
        if sounds := response.any():
            ray = [np.radians(azimuth)] * 2, [0, 1]
            axes.plot(*ray, marker="o", markevery=[1], clip_on=False, **style)
        name = directions.names[n] if directions.names else f"source {n}"
        labels.append(f"{name}: {azimuth:.0f}°" if sounds else f"{name}: silent")
    _draw_array(axes, directions.microphones)
    axes.set(ylim=(0, 1), yticks=[0.25, 0.5, 0.75], rlabel_position=285)
    axes.set_xticks(np.radians(np.arange(0, 360, 30)))
    axes.tick_params(labelsize=8)
    axes.grid(alpha=0.3)
    box = figure.legend(lines, ["line"] * len(lines), loc="outside right upper", frameon=False)
    relabel(box.get_texts(), labels, fontsize=8)
    return figure


def _draw_array(axes: "Axes", microphones: Array) -> None:
    x, y, _ = (microphones - microphones.mean(axis=0)).T
    radii = ARRAY_RADIUS * np.hypot(x, y) / np.hypot(x, y).max()
    ring = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0.5}
    for m, place in enumerate(zip(np.arctan2(y, x), radii, strict=True)):
        axes.annotate(str(m), place, ha="center", va="center", fontsize=6, bbox=ring)
