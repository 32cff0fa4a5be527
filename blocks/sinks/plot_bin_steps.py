"""A picture of Kim and Park's variable steps (their figure 2)."""

from typing import TYPE_CHECKING

import numpy as np

from flowbss.authoring.context import Context
from flowbss.blocks.frequency.separators.bin_separator import overall_level
from flowbss.blocks.frequency.separators.natural_gradient import (
    LEVELS,
    input_magnitudes,
    relative_steps,
)
from flowbss.blocks.sinks.plot import Plot
from flowbss.values.signals import Spectrogram
from flowbss.views.plots.canvas import legend, line_style, panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PlotBinSteps(Plot):
    """Draw each bin's mean magnitude, and the share of `step` that `natural_gradient` gives it."""

    def run(self, spectrogram: Spectrogram, context: Context) -> None:
        self.save(draw_bin_steps(spectrogram), context)


def draw_bin_steps(spectrogram: Spectrogram) -> "Figure":
    """Above, the magnitudes among the ten levels' edges; below, both kinds of variable step."""
    magnitudes = input_magnitudes(spectrogram.data / overall_level(spectrogram.data))
    means, frequencies = magnitudes.mean(axis=1), spectrogram.frequencies
    figure, grid = panels(2, 1, 1.9, width=6, sharex=True)
    above, below = grid[:, 0]
    above.plot(frequencies, means / (means.max() or 1), **line_style(0))
    above.set_ylabel("mean magnitude")
    by_level = relative_steps(magnitudes, "levels").max(axis=1)
    below.plot(frequencies, by_level, drawstyle="steps-mid", **line_style(1))
    below.plot(frequencies, relative_steps(magnitudes, "frame").mean(axis=1), **line_style(2))
    below.set(xlabel="frequency (Hz)", ylabel="share of the step")
    legend(below, ["ten levels", "frame by frame, on average"])
    for axes in (above, below):
        axes.set(xlim=(0, frequencies[-1]), ylim=(0, 1.05), yticks=np.linspace(0, 1, LEVELS + 1))
        axes.grid(axis="y", alpha=0.25)
    return figure
