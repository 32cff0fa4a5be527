"""Each microphone's level in each band and frame, in which its faults show.

In a room, every microphone's level in a band is the others' level, plus an offset of its own, give
or take a few dB. A microphone breaks that rule in three ways: its level stands still (dropouts.py),
its offset changes for good (gain_jumps.py), or it leaps for a moment (knocks.py).
"""

from functools import cached_property

import numpy as np

from flowbss.blocks.faults.channel_fault import ChannelFault, Kind
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import fast_size

FRAME_SECONDS = 0.032  # about as short as a knock, which a longer frame would dilute
BAND_EDGES = (0, 300, 600, 1000, 1500, 2200, 3000, 4000)  # Hz; wide, so that noise reads steady
FEWEST_FRAMES = 16  # half a second: less does not show what is usual for a channel
STILL_REACH = 8  # frames on either side: half a second shows whether a level moves
SCALE_STRIDE = 16  # a channel's scale need only be rough, so it is read from few samples


class Levels:
    """The `power` and `db` of (channels, samples), each (channels, bands, frames).

    `silent` and `working` are (channels, frames). A frame in which a fault has been found is no
    longer `working`, so that it misleads no later search.
    """

    def __init__(self, samples: Array, rate: float) -> None:
        self.samples, self.rate, self.size = samples, rate, fast_size(FRAME_SECONDS * rate)
        self.channels = range(len(samples))
        count = samples.shape[1] // self.size
        frames = samples[:, : count * self.size].reshape(len(samples), count, self.size)
        self.power = np.stack([_band_powers(channel, rate) for channel in frames])
        self.db = decibels(self.power)
        self.silent = np.asarray(~self.power.any(axis=1))
        self.working = ~self.silent

    @cached_property
    def spread(self) -> Array:
        """By how many dB each channel's level varies around each frame, (channels, frames)."""
        mean, square = (moving_average(x.T, STILL_REACH).T for x in (self.db, self.db**2))
        return np.asarray(np.sqrt(np.maximum(square - mean**2, 0).mean(axis=1)))

    def others(self, channel: int) -> tuple[Array, Array]:
        """The mean level of the other working channels, (bands, frames), and the frames in which
        it can be compared with this one's.

        Each counts less its usual lead over this one, so the mean does not jump when one fails.
        """
        weights = self.working.astype(np.float32)
        weights[channel] = 0
        count = weights.sum(axis=0)
        both = weights * self.working[channel]
        both /= np.maximum(both.sum(axis=1, keepdims=True), 1)
        leads = np.einsum("cbt,ct->cb", self.db, both) - both @ self.db[channel].T
        weights /= np.maximum(count, 1)
        mean = np.einsum("cbt,ct->bt", self.db, weights) - leads.T @ weights
        return mean, self.working[channel] & (count > 0)

    def samples_around(self, frame: int, reach: int) -> tuple[Array, Array]:
        """The samples of up to `reach` frames before `frame`, and of as many from it on."""
        at, length = frame * self.size, reach * self.size
        return self.samples[:, max(at - length, 0) : at], self.samples[:, at : at + length]

    def exclude(self, kind: Kind, channel: int, first: int, last: int) -> ChannelFault:
        """Mark those frames, and one more on either side, as not working. Return their fault."""
        first, last = max(first - 1, 0), last + 1
        self.working[channel, first:last] = False
        stop = last * self.size if last < self.working.shape[1] else self.samples.shape[1]
        start = first * self.size
        return ChannelFault(kind, channel, float(start / self.rate), float(stop / self.rate))


def decibels(power: Array) -> Array:
    """Silence is -140 dB, where the usual frame is near 0."""
    return np.asarray(10 * np.log10(power + 1e-14))


def _band_powers(frames: Array, rate: float) -> Array:
    """(bands, frames) for one channel's (frames, samples), the channel's usual frame near 1."""
    changes = frames - frames[:, :1]  # exactly zero in a frame that stands still
    changes -= changes.mean(axis=1, keepdims=True)
    peaks = np.abs(changes[:, ::SCALE_STRIDE]).max(axis=1)
    usual = np.median(peaks[peaks > 0]) if peaks.any() else 1
    edges = np.rint(np.array(BAND_EDGES) * frames.shape[1] / rate).astype(int)
    # The window is nearly flat, so that a click between two frames is not missed.
    window = np.hanning(frames.shape[1] + 2)[1:-1] ** 0.5 / usual
    spectra = np.fft.rfft((changes * window).astype(np.float32), norm="ortho")[:, : edges[-1]]
    return np.add.reduceat(power_of(spectra), edges[:-1], axis=1).T
