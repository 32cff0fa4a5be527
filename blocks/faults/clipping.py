"""Finding clipped samples, and working out what they were.

Each frame is taken as Gaussian, with a variance for each bin and principal axis of the microphones.
The clipped samples are those that make the frame likeliest, which is a linear system. Samples and
variances are renewed in turn, as by Janssen, Veldhuis and Vries (1986) for one channel.
"""

from collections.abc import Iterator

import numpy as np

from flowbss.blocks.faults.channel_fault import ChannelFault
from flowbss.numerics import Array
from flowbss.numerics.linalg import adjoint, covariance, power_of
from flowbss.numerics.stft import Framing, fast_size
from flowbss.numerics.threads import map_each

FEWEST = 6  # samples at one extreme, for it to be more than a peak
MOST = 1 / 4  # of the samples: a signal that is more often at one extreme is square or gated
NEAR_RAIL = 0.01  # of the range: clipping leaves more samples at the rail than this near it
FRAME_SECONDS = 0.128  # shorter frames blur the harmonics that the missing samples must continue
ROUNDS = 6  # two restore about 2 dB less
MOST_UNKNOWNS = 1200  # in a frame, as the cost grows with their cube


def clippings(samples: Array, rate: float) -> Iterator[ChannelFault]:
    """For each channel that clips, the stretch from its first clipped sample to its last."""
    for channel, at in enumerate(map(clipped, samples)):
        if at.size:
            yield ChannelFault("clipping", channel, at[0] / rate, (at[-1] + 1) / rate)


def clipped(channel: Array) -> Array:
    """The numbers of the samples that pile up at either extreme, where sound would thin out."""
    low, high, found = channel.min(), channel.max(), [np.empty(0, int)]
    for rail in (low, high) if high > low else ():
        at = np.flatnonzero(channel == rail)
        if len(at) >= FEWEST and np.any(np.diff(at) == 1):
            near = np.count_nonzero(np.abs(channel - rail) < NEAR_RAIL * (high - low)) - len(at)
            if near < len(at) < MOST * len(channel):
                found.append(at)
    return np.sort(np.concatenate(found))


def declipped(samples: Array, missing: Array, rate: float) -> Array:
    """`samples` (channels, samples) with new values where they are `missing`."""
    size = fast_size(FRAME_SECONDS * rate)
    hop, means = size // 2, samples.mean(axis=1, keepdims=True)
    levels = samples.std(axis=1, keepdims=True) + 1e-300
    scaled = (samples - means) / levels
    axes = np.linalg.eigh(covariance(Framing(size, size).analyse(scaled, np.float32)))[1]
    padded, unknown = (np.pad(x, [(0, 0), (hop, size)]) for x in (scaled, missing))
    window = Framing(size, hop).analysis_window  # these add up to 1
    starts = np.unique(np.flatnonzero(unknown.any(axis=0)) // hop) * hop
    starts = np.union1d(starts - hop, starts)

    def correction(n: int) -> Array:
        frame = slice(starts[n], starts[n] + size)
        return _corrections(padded[:, frame] * window, unknown[:, frame], axes)

    total = np.zeros_like(padded)
    for start, change in zip(starts, map_each(correction, len(starts)), strict=True):
        total[:, start : start + size][unknown[:, start : start + size]] += change
    change = total[:, hop:-size]
    return np.asarray(samples + levels * change * (change * scaled > 0))  # beyond the rail only


def _corrections(frame: Array, unknown: Array, axes: Array) -> Array:
    """What to add to the `unknown` samples of a windowed frame (channels, size)."""
    channels, times = np.nonzero(unknown)
    if len(times) > MOST_UNKNOWNS:
        return np.zeros(len(times))
    used, rows = np.unique(channels, return_inverse=True)
    own, back, given = axes[:, used], adjoint(axes), frame[unknown]
    pairs = own[:, :, None] * own[:, None].conj()  # (bins, used, used, axes)
    lags = (times[:, None] - times) % frame.shape[1]
    for _ in range(ROUNDS):
        parts = np.einsum("fkc,cf->fk", back, np.fft.rfft(frame))
        power = power_of(parts)
        # A bin's own power alone is too rough a variance: that restores about 4 dB less.
        neighbours = (np.roll(power, 1, 0) + np.roll(power, -1, 0)) / 2
        weights = 1 / (power + neighbours + 1e-8 * power.mean())
        precision = np.fft.irfft(np.einsum("fcdk,fk->fcd", pairs, weights), axis=0)
        gradient = np.fft.irfft(np.einsum("fck,fk->fc", own, weights * parts), axis=0)
        system = precision[lags, rows[:, None], rows]
        frame[unknown] -= np.linalg.solve(system, gradient[times, rows])
    return np.asarray(frame[unknown] - given)
