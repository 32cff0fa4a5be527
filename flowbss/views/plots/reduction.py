"""Long signals cut down to what a picture can show."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing

COLUMNS = 1000  # about the pixels across a panel


def column_starts(length: int) -> Array:
    """Where each of at most COLUMNS equal stretches of `length` items starts."""
    count = min(length, COLUMNS)
    return np.arange(count) * length // count


def envelope(samples: Array) -> tuple[Array, Array]:
    """The positions and values of a line that covers the same pixels as `samples` (length,)."""
    if len(samples) <= 4 * COLUMNS:
        return np.arange(len(samples)), samples
    starts = column_starts(len(samples))
    extremes = [np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)]
    return starts.repeat(2), np.stack(extremes, axis=1).ravel()


def frame_size(rate: float, length: int) -> int:
    """A power of two: about 32 ms of sound, or a second or two of a slow signal such as an EEG."""
    wanted = min(max(0.032 * rate, 256), max(length / 8, 8))
    return int(2 ** round(np.log2(wanted)))


def short_time_power(samples: Array, size: int) -> Array:
    """(bins, columns) of `samples` (length,), in frames of `size`."""
    hop = int(np.clip(len(samples) // COLUMNS, max(size // 8, 1), size // 2))
    framing = Framing(size, hop)
    peak = float(np.abs(samples).max()) or 1.0  # single precision then holds any level
    power = power_of(framing.analyse(samples[None] / peak, np.float32)[:, 0])
    # Frames are kept whose centres lie within the signal.
    first = framing.padding // hop - size // (2 * hop)
    within = power[:, first : first + len(samples) // hop + 1]
    return np.asarray(pooled(within).astype(float) * peak**2)


def pooled(power: Array) -> Array:
    """(bins, frames) averaged down to at most COLUMNS frames."""
    starts = column_starts(power.shape[1])
    counts = np.diff(starts, append=power.shape[1])
    return np.asarray(np.add.reduceat(power, starts, axis=1) / counts)


def below_peak(power: Array, peak: float | None = None) -> Array:
    """`power` in dB relative to `peak`, by default its own. Silence is -200."""
    top = float(power.max()) if peak is None else peak
    return np.asarray(10 * np.log10(np.maximum(power / (top or 1.0), 1e-20)))
