"""Pictures of a linear system, such as the performance matrix W A."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import power_of
from flowbss.values.filters import as_filters
from flowbss.values.systems import FirMatrix, LinearSystem
from flowbss.views.plots.canvas import legend, line_style, panels
from flowbss.views.plots.reduction import below_peak, envelope

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Domain = Literal["both", "time", "frequency"]

VISIBLE = 0.01  # of an output's largest tap
RESPONSE_SIZE = 2048
FLOOR_DB = -80
MOST_NUMBERS = 10  # a larger matrix has no room for them


def draw_performance(
    system: LinearSystem, *, domain: Domain = "both", rate: float | None = None
) -> "Figure":
    """A row for each output: the filter from each source, then all their gains by frequency.

    A system without filters is drawn as its one matrix.
    """
    if system.instantaneous:
        return _draw_matrix(system.response(2))
    outputs, sources = system.shape
    widths = [1.0] * sources * (domain != "frequency") + [1.5] * (domain != "time")
    figure, grid = panels(outputs, len(widths), 1.7, width_ratios=widths)
    if domain != "frequency":
        _draw_taps(grid[:, :sources], as_filters(system), rate)
    if domain != "time":
        _draw_gains(grid[:, -1], system.response(RESPONSE_SIZE), rate)
    for output, axes in enumerate(grid[:, 0]):
        axes.set_ylabel(f"output {output}")
    for axes in grid[:-1].flat:
        axes.tick_params(labelbottom=False)
    figure.align_ylabels()
    return figure


def _draw_taps(grid: Array, filters: FirMatrix, rate: float | None) -> None:
    """An output's filters share one scale, and all are cut to the lags where any shows."""
    sizes = np.abs(filters.taps)
    peaks = sizes.max(axis=(1, 2))
    seen = np.flatnonzero(np.any(sizes >= VISIBLE * peaks[:, None, None], axis=(0, 1)))
    margin = max((seen[-1] - seen[0]) // 10, 8)
    taps = np.pad(filters.taps, ((0, 0), (0, 0), (margin, margin)))
    taps = taps[..., seen[0] : seen[-1] + 2 * margin + 1]
    first_lag, unit = seen[0] - margin - filters.delay, 1000 / rate if rate else 1
    for (output, source), axes in np.ndenumerate(grid):
        positions, values = envelope(taps[output, source])
        axes.plot((first_lag + positions) * unit, values, **line_style(source))
        reach = 1.1 * peaks[output] or 1.0
        axes.set_ylim(-reach, reach)
        axes.margins(x=0)
        axes.tick_params(labelleft=source == 0)
    for source, column in enumerate(grid.T):
        column[0].set_title(f"source {source}", fontsize="medium")
        column[-1].set_xlabel("lag (ms)" if rate else "lag (samples)")


def _draw_gains(column: Array, response: Array, rate: float | None) -> None:
    frequencies = np.fft.rfftfreq(RESPONSE_SIZE, 1 / (rate or 1))
    levels = below_peak(power_of(response), 1.0)
    for output, axes in enumerate(column):
        for source, level in enumerate(levels[:, output].T):
            axes.plot(frequencies, level, **line_style(source))
        top = levels[:, output].max()
        axes.set_ylim(max(levels[:, output].min(), top + FLOOR_DB) - 3, top + 3)
        axes.margins(x=0)
        axes.grid(alpha=0.25)
    legend(column[0], [f"source {n}" for n in range(response.shape[2])])
    column[0].set_title("gain (dB)", fontsize="medium")
    column[-1].set_xlabel("frequency (Hz)" if rate else "frequency (cycles a sample)")


def _draw_matrix(matrix: Array) -> "Figure":
    figure, grid = panels(1, 1, 3.2, width=4.8)
    axes, peak = grid[0, 0], np.abs(matrix).max() or 1.0
    image = axes.imshow(matrix, "RdBu_r", vmin=-peak, vmax=peak)
    if max(matrix.shape) <= MOST_NUMBERS:
        decimals = int(np.clip(2 - np.floor(np.log10(peak)), 0, 6))
        size = min(9, 50 / max(matrix.shape))
        for (row, column), entry in np.ndenumerate(matrix):
            ink = "white" if abs(entry) > 0.6 * peak else "black"
            text = f"{entry:z.{decimals}f}"
            axes.text(column, row, text, color=ink, ha="center", va="center", fontsize=size)
    axes.set(xlabel="source", ylabel="output")
    axes.locator_params(integer=True, min_n_ticks=1)
    axes.spines[:].set_visible(True)
    figure.colorbar(image, ax=axes, label="gain").ax.tick_params(labelsize=8)
    return figure
