"""Pictures of signals. Where several are compared, each is a column and each channel a row."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import power_of
from flowbss.values.channels import channel_numbers
from flowbss.values.multichannel import Multichannel
from flowbss.values.signals import Signal, Spectrogram
from flowbss.views.plots.canvas import (
    COLOURS,
    PLAIN,
    channel_name,
    legend,
    line_style,
    panels,
    titles_for,
)
from flowbss.views.plots.reduction import below_peak, envelope, frame_size, pooled, short_time_power

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RANGE_DB = 70.0  # under the peak: shows speech and its echoes, but not the hiss
SCATTER_POINTS = 10_000  # more would only fill the cloud in


def draw_waveforms(signals: Sequence[Signal], titles: Sequence[str] | None = None) -> "Figure":
    """Each channel against time. A signal's channels share one scale."""
    figure, columns = _side_by_side(signals, titles, height=1.0)
    for signal, column in zip(signals, columns, strict=True):
        peak = 1.05 * np.abs(signal.data).max() or 1.0
        for channel, axes in enumerate(column):
            trace(axes, signal, channel)
            axes.set_ylim(-peak, peak)
    return figure


def draw_spectrograms(
    signals: Sequence[Signal | Spectrogram],
    titles: Sequence[str] | None = None,
    *,
    size: int | None = None,
    range_db: float = RANGE_DB,
) -> "Figure":
    """Each channel's power over time and frequency, in dB below its signal's peak."""
    figure, columns = _side_by_side(signals, titles, height=1.7)
    for signal, column in zip(signals, columns, strict=True):
        extent = (0, signal.length / signal.rate, 0, signal.rate / 2)
        for axes, levels in zip(column, below_peak(_power(signal, size)), strict=True):
            image = axes.imshow(levels, "magma", origin="lower", aspect="auto", extent=extent)
            image.set_clim(-range_db, 0)
    figure.supylabel("frequency (Hz)", fontsize="medium")
    bar = figure.colorbar(image, ax=figure.axes, label="dB below the peak", aspect=30, pad=0.02)
    bar.ax.tick_params(labelsize=8)
    return figure


def draw_spectra(
    signals: Sequence[Signal], titles: Sequence[str] | None = None, *, size: int | None = None
) -> "Figure":
    """Long-term spectra, a panel for each channel and a line for each signal, at equal power."""
    titles = titles_for(signals, titles)
    figure, grid = panels(max(signal.channels for signal in signals), 1, 2.0, sharex=True)
    for channel, axes in enumerate(grid[:, 0]):
        for index, signal in enumerate(signals):
            if channel < signal.channels:
                axes.plot(*spectrum(signal, channel, size), **line_style(index))
        axes.set_ylabel(f"channel {channel}")
        axes.margins(x=0)
        axes.grid(alpha=0.25)
    if any(titles):
        legend(grid[0, 0], titles)
    grid[-1, 0].set_xlabel("frequency (Hz)")
    figure.supylabel("power (dB above its mean)", fontsize="medium")
    return figure


def draw_scatter(
    signals: Sequence[Signal],
    titles: Sequence[str] | None = None,
    *,
    channels: tuple[int, int] = (0, 1),
) -> "Figure":
    """The joint density of two channels, on axes of equal scale so that angles are true."""
    titles = titles_for(signals, titles)
    figure, grid = panels(1, len(signals), 2.3, width=0.4 + 2.7 * len(signals))
    for signal, title, axes in zip(signals, titles, grid[0], strict=True):
        # Drawn at random: an even stride could fall in step with a periodic signal.
        count = min(signal.length, SCATTER_POINTS)
        picks = np.random.default_rng(0).choice(signal.length, count, replace=False)
        points = signal.data[:, picks][channel_numbers(channels, signal.channels)]
        alpha = float(np.clip(2500 / count, 0.25, 0.8))
        axes.scatter(*points, s=3, c=COLOURS[0], alpha=alpha, linewidths=0, rasterized=True)
        axes.set_box_aspect(1)
        reach = 0.55 * np.ptp(points, axis=1).max() or 1.0
        x, y = (points.min(axis=1) + points.max(axis=1)) / 2
        axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach))
        axes.set_title(title, fontsize="medium", **PLAIN)
        axes.set_xlabel(channel_name(signal, channels[0]), **PLAIN)
        axes.set_ylabel(channel_name(signal, channels[1]), **PLAIN)
    return figure


def trace(axes: "Axes", signal: Signal, channel: int) -> None:
    """Draw one channel against time in seconds."""
    positions, values = envelope(signal.data[channel])
    axes.plot(positions / signal.rate, values, color=COLOURS[0], linewidth=0.6)
    axes.set_xlim(0, signal.duration)


def spectrum(signal: Signal, channel: int, size: int | None = None) -> tuple[Array, Array]:
    """Frequencies in Hz, and one channel's long-term power in dB above its mean over them."""
    size = size or frame_size(signal.rate, signal.length)
    samples = signal.data[channel]
    power = short_time_power(samples - samples.mean(), size).mean(axis=1)
    return np.fft.rfftfreq(size, 1 / signal.rate), below_peak(power, power.mean())


def _power(signal: Signal | Spectrogram, size: int | None) -> Array:
    """(channels, bins, columns)."""
    if isinstance(signal, Spectrogram):
        return np.array([pooled(power_of(signal.data[:, n])) for n in range(signal.channels)])
    size = size or frame_size(signal.rate, signal.length)
    return np.array([short_time_power(samples, size) for samples in signal.data])


def _side_by_side(
    signals: Sequence[Multichannel], titles: Sequence[str] | None, height: float
) -> tuple["Figure", list[Array]]:
    """A labelled figure, and for each signal the axes of its channels."""
    titles = titles_for(signals, titles)
    rows = max(signal.channels for signal in signals)
    figure, grid = panels(rows, len(signals), height)
    for index, (signal, title, column) in enumerate(zip(signals, titles, grid.T, strict=True)):
        column[0].set_title(title, fontsize="medium", **PLAIN)
        for channel, axes in enumerate(column[: signal.channels]):
            axes.tick_params(labelbottom=channel == signal.channels - 1)
            is_new = index == 0 or signal.names != signals[index - 1].names
            if is_new and (rows > 1 or (signal.names and not title)):
                axes.set_ylabel(channel_name(signal, channel), fontsize="small", **PLAIN)
        column[signal.channels - 1].set_xlabel("time (s)")
        for axes in column[signal.channels :]:
            axes.remove()
    figure.align_ylabels()
    return figure, [grid[: signal.channels, n] for n, signal in enumerate(signals)]
