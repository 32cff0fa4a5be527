"""A picture of who speaks when."""

from typing import TYPE_CHECKING

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.assignment import best_pairs
from flowbss.values.activity import Activity
from flowbss.views.plots.canvas import COLOURS, PLAIN, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LANE = 0.42  # inches


def draw_activity(activity: Activity, reference: Activity | None = None) -> "Figure":
    """A lane for each talker, with the reference's likeliest talker in grey under each."""
    names = list(activity.labels)
    lanes = _paired_lanes(activity, reference, names) if reference else {}
    figure, grid = panels(1, 1, LANE * max(len(names), 2))
    axes = grid[0, 0]
    for lane, turns in enumerate(activity.turns):
        _bars(axes, turns, lane - 0.35, 0.45 if reference else 0.7, COLOURS[lane % len(COLOURS)])
    if reference:
        for talker, lane in lanes.items():
            _bars(axes, reference.turns[talker], lane + 0.15, 0.2, "0.6")
        axes.set_title("the reference is in grey", loc="right", fontsize="small", color="0.4")
    axes.set_yticks(range(len(names)), names, **PLAIN)
    axes.tick_params(axis="y", length=0)
    duration = max(activity.duration, reference.duration if reference else 0)
    axes.set(xlim=(0, duration), ylim=(max(len(names), 1) - 0.5, -0.5), xlabel="time (s)")
    axes.set_axisbelow(True)
    axes.grid(axis="x", alpha=0.25)
    return figure


def _paired_lanes(activity: Activity, reference: Activity, names: list[str]) -> dict[int, int]:
    """The lane of each talker of the reference. `names` gains theirs, and any lane that is new."""
    pairs = best_pairs(reference.shared_times(activity))
    lanes = dict(zip(*map(np.ndarray.tolist, pairs), strict=True))
    for talker, name in enumerate(reference.labels):
        if talker not in lanes:
            lanes[talker] = len(names)
            names.append(f"({name})")
        elif name != names[lanes[talker]]:
            names[lanes[talker]] += f" ({name})"
    return lanes


def _bars(axes: "Axes", turns: Array, top: float, height: float, colour: str) -> None:
    spans = [(start, stop - start) for start, stop in turns]
    axes.broken_barh(spans, (top, height), color=colour, linewidth=0.2)
