"""A picture of separated components, to tell which is which."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from flowbss.values.channels import channel_numbers
from flowbss.values.signals import Signal
from flowbss.views.plots.canvas import COLOURS, PLAIN, line_style, panels
from flowbss.views.plots.signals import spectrum, trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESPONSE_SIZE = 1024
LETTER_WIDTH = 0.07  # inches
MOST_NAMES = 16  # more would overlap under a panel


def draw_components(sources: Signal, components: Sequence[int] | None = None) -> "Figure":
    """A row for each component: its trace, its spectrum, and its weight on each channel.

    The weights are a column of the mixing matrix; after filters, their RMS over frequency.
    """
    components = channel_numbers(components or range(sources.channels), sources.channels)

    weights = sources.record.inverse_response(RESPONSE_SIZE)
    if weights.ndim == 3:
        weights = np.sqrt(np.mean(np.abs(weights) ** 2, axis=0))
    figure, grid = panels(len(components), 3, 0.85, width_ratios=(2.2, 1, 1.3))
    channels = range(len(weights))
    ticks = channels[:: -(-len(channels) // MOST_NAMES)]
    for component, (in_time, in_frequency, on_channels) in zip(components, grid, strict=True):
        trace(in_time, sources, component)
        name = sources.names[component] if sources.names else str(component)
        in_time.set_ylabel(name, rotation=0, ha="right", va="center", **PLAIN)
        in_frequency.plot(*spectrum(sources, component), **line_style(0))
        in_frequency.margins(x=0)
        column = weights[:, component]
        on_channels.bar(channels, column, color=[COLOURS[int(weight < 0)] for weight in column])
        on_channels.axhline(0, color="black", linewidth=0.5)
        on_channels.set_xticks(ticks)
    if names := sources.record.names:
        grid[-1, 2].set_xticks(ticks, [names[n] for n in ticks], rotation=90, **PLAIN)
        figure.set_figheight(figure.get_figheight() + LETTER_WIDTH * max(map(len, names)))
    for axes in grid[:-1].flat:
        axes.tick_params(labelbottom=False)
    headings = {"trace": "time (s)", "spectrum (dB)": "frequency (Hz)", "weight": "channel"}
    for column, (title, label) in zip(grid.T, headings.items(), strict=True):
        column[0].set_title(title, fontsize="medium")
        column[-1].set_xlabel(label)
    figure.align_labels()
    figure.supylabel("component", fontsize="medium")
    return figure
