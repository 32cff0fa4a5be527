"""Finding one recorder's start and clock from another's, by the sound that both hold.

The delay between two recordings jumps whenever another talker takes over, so a line through the
delays is only good to some milliseconds. It serves as a start. The drift is then the one under
which each bin's phase difference holds stillest over time, whatever that difference is: every
talker agrees on that, from any place.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.correlation import correlation, phases_of, place_of, whitened
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing
from flowbss.numerics.threads import map_chunks

MAX_OFFSET = 31.0  # seconds: the 30 that are promised, and one to spare
MAX_DRIFT = 250e-6  # the 200 ppm that are promised, and some to spare
TRAVEL = 0.025  # seconds by which talkers' delays may differ: 8 m
NEAR = 0.1  # seconds of offset that a separator takes for the travel of sound
PROBES = 48  # seconds of the first recording that are sought in the other, each by a long FFT
FEWEST_AGREEING, PROBES_A_CHANCE = 3, 20  # 3 + probes / 20 must agree: more than do by chance
PASSES = 2  # of each estimate: a wrong drift blurs each frame, until most of it has been removed
HOPS_A_SECOND = 8  # frames of a quarter of a second, far longer than the rough clock's error
SEGMENTS = 512  # that the frames are summed into, so that the search is no dearer for long files
PADDING = 16  # of the FFT over the segments, so that its nearest bin will do for any drift
SLIP_STEP = 1 / 8  # samples of slip from end to end, between the drifts that are tried
COARSE_RATE = 2000  # Hz: it gives an offset to half a millisecond, at little cost
PLAIN = 3  # times the best match near no offset: an echo or chance does not reach this


class Break(NamedTuple):
    """At `time` in the first recording, a clock gained `jump` seconds or took on a new `drift`."""

    time: float
    jump: float = 0
    drift: float = 0


@dataclass(frozen=True, eq=False)
class Clock:
    """A recorder that began `offset` seconds late, and took `drift` more samples than it says.

    At `times` of the first recording, it is `slips` seconds ahead of where that would put it, and
    between them the slip is linear. Its own time stands still where it has lost samples.
    """

    offset: float = 0
    drift: float = 0
    times: Array = field(default_factory=lambda: np.zeros(1))
    slips: Array = field(default_factory=lambda: np.zeros(1))
    breaks: tuple[Break, ...] = ()

    def steady_time(self, time: Any) -> Any:
        """Where moments of the first recording would lie in this one if it never slipped."""
        return (time - self.offset) * (1 + self.drift)

    def own_time(self, time: Any) -> Any:
        """Where moments of the first recording lie in this one, in seconds."""
        return self.steady_time(time) + np.interp(time, self.times, self.slips)

    def end(self, duration: float) -> float:
        """The moment of the first recording at which this one, of `duration` seconds, ends."""
        slip = float(np.interp(duration, self.own_time(self.times), self.slips))
        return self.offset + (duration - slip) / (1 + self.drift)

    def jumped(self, time: float, jump: float) -> "Clock":
        """With `jump` seconds more from `time` on. A loss takes as long as what was lost."""
        ends = time + np.array([0, max(-jump / (1 + self.drift), 1e-9)])
        times = np.union1d(self.times, ends)
        slips = np.interp(times, self.times, self.slips) + np.interp(times, ends, [0, jump])
        return replace(self, times=times, slips=slips)


def rough_clock(first: Array, other: Array, rate: int) -> Clock | None:
    """The line that most probes of `first` agree on, or None if too few do. Both are (samples,)."""
    times, delays = _delays(whitened(first), whitened(other), rate)
    if not len(times):
        return None
    steps = int(2 * MAX_DRIFT * np.ptp(times) / TRAVEL)
    drifts = np.array(sorted(range(-steps, steps + 1), key=abs)) * MAX_DRIFT / max(steps, 1)
    offsets = delays + drifts[:, None] * (times - delays)
    closeness = np.maximum(1 - ((offsets[..., None] - offsets[:, None]) / TRAVEL) ** 2, 0)
    line, probe = divmod(int(closeness.sum(axis=2).argmax()), len(times))
    agreeing = closeness[line, probe] > 0
    if agreeing.sum() < FEWEST_AGREEING + len(times) // PROBES_A_CHANCE:
        return None
    return Clock(float(np.median(offsets[line, agreeing])), float(drifts[line]))


def _delays(first: Array, other: Array, rate: int) -> tuple[Array, Array]:
    """Moments of `first`, and how much earlier each is best matched in `other`, in seconds."""
    shared = min(len(first), len(other) + int(MAX_OFFSET * rate))
    found = []
    for start in np.linspace(0, shared - rate, min(shared // rate, PROBES)).astype(int):
        reach = int(MAX_OFFSET * rate + MAX_DRIFT * start)
        if (place := place_of(first[start : start + rate], other, start, reach)) is not None:
            found.append((start, start - place))
    times, delays = np.reshape(found, (-1, 2)).T / rate
    return times, delays


def refined_clock(first: Array, other: Array, rate: int, clock: Clock) -> tuple[Clock, float]:
    """A better clock, and the recordings' coherence under it as a multiple of that by chance."""
    import soxr

    start = round(max(clock.offset, 0) * rate)
    own_start = max(round(clock.own_time(start / rate) * rate), 0)
    retimed = soxr.resample(other[own_start:], rate * (1 + clock.drift), rate)
    length = min(len(first) - start, len(retimed))
    framing = Framing(2 * (hop := rate // HOPS_A_SECOND), hop)
    cross, spacing = _cross_spectra(first[start : start + length], retimed[:length], framing)

    cycles = np.arange(framing.bins) * spacing / framing.size  # a segment, for a drift of 1
    reach = min(2 * MAX_DRIFT * length, 2 * TRAVEL * rate)  # samples of slip, from end to end
    drifts = np.arange(-np.ceil(reach), np.ceil(reach) + SLIP_STEP / 2, SLIP_STEP) / length
    residual = _peak(drifts, _coherence(cross, cycles, drifts))

    times = np.arange(cross.shape[1]) + 0.5
    steady = (cross * np.exp(2j * np.pi * residual * np.outer(cycles, times))).sum(axis=1)
    lags = np.fft.fftshift(np.abs(np.fft.irfft(steady)))
    own_start += int(lags.argmax()) - len(lags) // 2
    drift = (1 + clock.drift) * (1 + residual) - 1
    coherence = power_of(steady).sum() / (power_of(cross).sum() + 1e-30)
    return Clock(float(start - own_start / (1 + drift)) / rate, drift), float(coherence)


def _cross_spectra(first: Array, other: Array, framing: Framing) -> tuple[Array, int]:
    """The phase differences summed over segments, (bins, segments), and a segment's length."""
    each = -(-(count := framing.frames(len(first))) // SEGMENTS)

    def summed(segments: slice) -> Array:
        frames = slice(segments.start * each, segments.stop * each)
        cross = phases_of(other, framing, frames) * phases_of(first, framing, frames).conj()
        return np.add.reduceat(cross, np.arange(0, len(cross), each))

    sums = map_chunks(summed, -(-count // each), each * framing.size)
    return np.concatenate(sums).T, each * framing.hop


def _coherence(cross: Array, cycles: Array, drifts: Array) -> Array:
    """For each drift, the sum over bins f of |sum over k of cross[f, k] e^(2 pi i drift c_f k)|^2.

    The inner sum is a Fourier transform over the segments, so one FFT a bin serves every drift.
    """
    size = PADDING * SEGMENTS
    total = np.zeros(len(drifts))
    for row, speed in zip(cross, cycles, strict=True):
        total += power_of(np.fft.ifft(row, size))[np.rint(drifts * speed * size).astype(int) % size]
    return total


def _peak(grid: Array, values: Array) -> float:
    """Where `values` is highest, by a parabola through the three points at its top."""
    top = int(values[1:-1].argmax()) + 1
    before, at, after = values[top - 1 : top + 2]
    shift = (after - before) / (2 * max(2 * at - before - after, abs(after - before), 1e-300))
    return float(grid[top] + shift * (grid[1] - grid[0]))


def coarse_copy(samples: Array, rate: float) -> Array:
    """`samples` (samples,) at `COARSE_RATE` and whitened: enough to find an offset by."""
    import soxr

    centred = samples - samples.mean()
    return whitened(soxr.resample(centred / (np.ptp(samples) or 1), rate, COARSE_RATE))


def plain_offset(first: Array, other: Array, least: float, most: float) -> float:
    """How many seconds later `other` began, if that is plainly from `least` to `most`, or else 0.

    Each is a `coarse_copy`.
    """
    reach = round(most * COARSE_RATE)
    after = max(len(other) - len(first), 0) + reach
    match = np.abs(correlation(other, np.pad(first, (reach, after))))[: 2 * reach + 1]
    lags = np.arange(-reach, reach + 1) / COARSE_RATE
    near = match[np.abs(lags) <= least].max()
    return float(lags[match.argmax()]) if match.max() > PLAIN * near else 0
