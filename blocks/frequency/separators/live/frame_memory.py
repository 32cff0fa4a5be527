"""The long frames that a stream's demixer learns from."""

from collections import deque

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.stft import Framing

DITHER = 1e-5  # of a frame's peak: keeps dead channels, copies and empty bins invertible
LIVE = 10 * DITHER  # of the loudest channel's peak: a fainter one holds little but the dither
# A frame is only the room's noise if it is within 1.5 times the lowest level of late, and under a
# fifth of the highest peak in memory. Keeping those would wipe out the talkers in a long pause.
PAUSE_OVER_NOISE, PAUSE_UNDER_PEAK = 1.5, 0.2
# Each source holds on to min(0.15, 0.5 / sources) of the memory while it is silent. The rest must
# stay free to follow the sound.
RESERVE, MOST_RESERVED = 0.15, 0.5
RESERVE_DECAY = 3  # a frame's claim falls as exp(-3 age / capacity), so a newer one takes its place
OLDEST_CLAIM = 100  # capacities: the claim stops falling there, before it would round to zero
LONG_SILENT = 2  # capacities: only a frame that is reserved grows this old


class FrameMemory:
    """The spectra of the latest frames with sound in them, each scaled to a peak of 1."""

    def __init__(self, framing: Framing, channels: int, capacity: int) -> None:
        self.capacity = capacity
        self.spectra = np.zeros((framing.bins, channels, capacity), np.complex64)
        self.peaks = np.zeros((capacity, channels))
        self.ages = np.full(capacity, np.inf)  # in frames; infinite for an empty slot
        self.reserved = np.zeros(capacity, bool)
        self._window = framing.analysis_window
        self._recent_levels: deque[float] = deque(maxlen=capacity)
        self._rng = np.random.default_rng(0)

    @property
    def slots(self) -> Array:
        """Those that hold a frame, the latest first."""
        return np.argsort(self.ages)[: np.isfinite(self.ages).sum()]

    @property
    def is_full(self) -> bool:
        return len(self.slots) == self.capacity

    @property
    def live(self) -> Array:
        """Which channels hold more than the dither."""
        peaks = self.peaks.max(axis=0)
        return np.asarray(peaks > LIVE * peaks.max())

    @property
    def gains(self) -> Array:
        """What brings each live channel's power to one level, so that all count alike."""
        peaks = (self.peaks / self.peaks.max()).sum(axis=0)
        return np.asarray(self.live / (peaks / peaks.max() + DITHER) ** 2)

    def add(self, frame: Array) -> bool:
        """Keep a frame (channels, size) in place of the oldest. False if it is only a pause."""
        peaks = np.ptp(frame, axis=1)
        if (peak := peaks.max()) < np.finfo(float).tiny:
            return False
        scaled = (frame - frame.mean(axis=1, keepdims=True)) / peak
        self._recent_levels.append(level := scaled.std() * peak)
        is_lowest = level < PAUSE_OVER_NOISE * min(self._recent_levels)
        if is_lowest and peak < PAUSE_UNDER_PEAK * self.peaks.max():
            return False
        scaled += DITHER * (self._rng.random(frame.shape) - 0.5)
        slot = np.where(self.reserved, -1, self.ages).argmax()
        self.spectra[..., slot] = np.fft.rfft(scaled * self._window, norm="ortho").T
        self.ages += 1
        self.peaks[slot], self.ages[slot] = peaks, 0
        return True

    def keep_latest(self, count: int) -> None:
        """Forget the rest, but for what is reserved for sources that have long been silent."""
        stale = (self.ages >= count) & (self.ages < LONG_SILENT * self.capacity)
        self.ages[stale], self.peaks[stale] = np.inf, 0

    def reserve(self, power: Array) -> None:
        """Hold the frames in which each source last stood out, given `power` (sources, slots).

        Without them, a monologue would wipe out all memory of the other talkers.
        """
        slots, lead = self.slots, 2 * power - power.sum(axis=0)
        ages = np.minimum(self.ages[slots] / self.capacity, OLDEST_CLAIM)
        claims = lead * np.exp(-RESERVE_DECAY * ages)
        each = int(self.capacity * min(RESERVE, MOST_RESERVED / len(power)))
        best = np.argsort(-claims, axis=1)[:, :each]
        self.reserved[:] = False
        self.reserved[slots[best[np.take_along_axis(claims, best, axis=1) > 0]]] = True
