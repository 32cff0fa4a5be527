"""Finding one recorder's start and clock from another's, by the sound that both hold.

The delay between two recordings jumps whenever another talker takes over, so a line through the
delays is only good to some milliseconds. It serves as a start. The drift is then the one under
which each bin's phase difference holds stillest over time, whatever that difference is: every
talker agrees on that, from any place.
"""

from typing import NamedTuple

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing

MAX_OFFSET = 31.0  # seconds
MAX_DRIFT = 250e-6
TRAVEL = 0.025  # seconds by which talkers' delays may differ: 8 m
NEAR = 0.1  # seconds of offset that a separator takes for the travel of sound
PROBES = 48  # seconds of the first recording that are looked for in the other
SEGMENTS = 512


class Clock(NamedTuple):
    """A recorder that began `offset` seconds late, and takes `drift` more samples than it says."""

    offset: float = 0
    drift: float = 0

    def own_time(self, time: float) -> float:
        """Where a moment of the first recording lies in this one, in seconds."""
        return (time - self.offset) * (1 + self.drift)

    def end(self, duration: float) -> float:
        """The moment of the first recording at which this one, of `duration` seconds, ends."""
        return self.offset + duration / (1 + self.drift)


def rough_clock(first: Array, other: Array, rate: int) -> Clock | None:
    """The line that most probes of `first` agree on, or None if too few do. Both are (samples,)."""
    times, delays = _delays(_whitened(first), _whitened(other), rate)
    if not len(times):
        return None
    steps = int(2 * MAX_DRIFT * np.ptp(times) / TRAVEL)
    drifts = np.array(sorted(range(-steps, steps + 1), key=abs)) * MAX_DRIFT / max(steps, 1)
    offsets = delays + drifts[:, None] * (times - delays)
    closeness = np.maximum(1 - ((offsets[..., None] - offsets[:, None]) / TRAVEL) ** 2, 0)
    line, probe = divmod(int(closeness.sum(axis=2).argmax()), len(times))
    agreeing = closeness[line, probe] > 0
    if agreeing.sum() < 3 + len(times) // 20:
        return None
    return Clock(float(np.median(offsets[line, agreeing])), float(drifts[line]))


def _whitened(samples: Array) -> Array:
    """Every moment and band at one level, so that no loud vowel or hum decides the match."""
    framing = Framing(256, 128, "sqrt_hann")
    phases = _phases(framing.analyse(samples[None], np.float32))
    return np.asarray(framing.synthesise(phases, len(samples))[0], np.float32)


def _phases(spectra: Array) -> Array:
    spectra /= np.abs(spectra) + np.float32(1e-12)
    return spectra


def _delays(first: Array, other: Array, rate: int) -> tuple[Array, Array]:
    """Moments of `first`, and how much earlier each is best matched in `other`, in seconds."""
    from scipy import fft

    shared = min(len(first), len(other) + int(MAX_OFFSET * rate))
    found = []
    for start in np.linspace(0, shared - rate, min(shared // rate, PROBES)).astype(int):
        reach = int(MAX_OFFSET * rate + MAX_DRIFT * start)
        earliest = max(start - reach, 0)
        probe, stretch = first[start : start + rate], other[earliest : start + rate + reach]
        if probe.any() and stretch.any():
            size = fft.next_fast_len(len(stretch) + rate, real=True)
            match = fft.irfft(fft.rfft(stretch, size) * fft.rfft(probe, size).conj(), size)
            found.append((start, start - earliest - np.abs(match[: len(stretch)]).argmax()))
    times, delays = np.reshape(found, (-1, 2)).T / rate
    return times, delays


def refined_clock(first: Array, other: Array, rate: int, clock: Clock) -> tuple[Clock, float]:
    """A better clock, and the recordings' coherence under it as a multiple of that by chance."""
    import soxr

    start = round(max(clock.offset, 0) * rate)
    own_start = max(round(clock.own_time(start / rate) * rate), 0)
    retimed = soxr.resample(other[own_start:], rate * (1 + clock.drift), rate)
    length = min(len(first) - start, len(retimed))
    framing = Framing(rate // 8 * 2, rate // 8)
    cross, spacing = _cross_spectra(first[start : start + length], retimed[:length], framing)

    cycles = np.arange(framing.bins) * spacing / framing.size  # a segment, for a drift of 1
    reach = min(2 * MAX_DRIFT * length, 2 * TRAVEL * rate)  # samples of slip, from end to end
    drifts = np.arange(-np.ceil(reach), np.ceil(reach) + 0.1, 1 / 8) / length
    residual = _peak(drifts, _coherence(cross, cycles, drifts))

    times = np.arange(cross.shape[1]) + 0.5
    steady = (cross * np.exp(2j * np.pi * residual * np.outer(cycles, times))).sum(axis=1)
    lags = np.fft.fftshift(np.abs(np.fft.irfft(steady)))
    own_start += int(lags.argmax()) - len(lags) // 2
    drift = (1 + clock.drift) * (1 + residual) - 1
    sureness = power_of(steady).sum() / (power_of(cross).sum() + 1e-30)
    return Clock(float(start - own_start / (1 + drift)) / rate, drift), float(sureness)


def _cross_spectra(first: Array, other: Array, framing: Framing) -> tuple[Array, int]:
    """The phase differences summed over segments, (bins, segments), and a segment's length."""
    spectra = _phases(framing.analyse(np.stack([first, other]), np.float32))
    each = -(-spectra.shape[2] // SEGMENTS)
    cross = spectra[:, 1] * spectra[:, 0].conj()
    return np.add.reduceat(cross, np.arange(0, cross.shape[1], each), axis=1), each * framing.hop


def _coherence(cross: Array, cycles: Array, drifts: Array) -> Array:
    """For each drift, the sum over bins f of |sum over k of cross[f, k] e^(2 pi i drift c_f k)|^2.

    The inner sum is a Fourier transform over the segments, so one FFT a bin serves every drift.
    """
    size = 16 * SEGMENTS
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


def plain_offset(first: Array, other: Array, rate: int) -> float:
    """How many seconds later `other` began, if that is plainly more than `NEAR`, or else 0."""
    size = 1 << (len(first) + len(other)).bit_length()
    one, two = (np.fft.rfft(_whitened(samples), size) for samples in (first, other))
    match, lags = np.abs(np.fft.irfft(one * two.conj())), np.fft.fftfreq(size) * size / rate
    near = match[np.abs(lags) <= NEAR].max()
    return float(lags[match.argmax()]) if match.max() > 3 * near else 0
