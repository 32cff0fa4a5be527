"""What levels tell of close microphones: which have a talker of their own, and when one is muted.

`levels` are (channels, frames) in dB. Nothing here depends on the microphones' gains.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import on_host
from flowbss.numerics.flags import runs
from flowbss.numerics.linalg import power_of

FRAME_SECONDS = 0.064  # short enough to lie within one syllable
VOICE_BAND = (150, 1500)  # Hz: where voices are strong, and a head casts little shadow
CLOSE_DB = 20  # of contrast (see `talkers_of`): each talker about 10 dB louder at their own
FEW_FRAMES = 16  # the fewest that tell of a talker: a bump is over sooner
LOUD_DB = 12  # a frame this near its channel's top is loud: its level is not the noise's
MUTED_DB = 55  # this far under its top, a channel is muted or gated, or there is nothing to hear
TOP = 0.98  # the quantile that stands for a channel's top, so that a bump does not
LEAD = 0.9  # the quantile of one channel's lead over another at which its talker is alone
UNGATED = 1 / 3  # of a talker's loud frames: a channel that is open in fewer has a gate


def voice_levels(spectra: Array, rate: float) -> Array:
    """Each frame's level, under the top of its channel."""
    low, high = (np.array(VOICE_BAND) * 2 * len(spectra) / rate).astype(int)
    levels = 10 * np.log10(on_host(power_of(spectra[low : high + 1]).sum(axis=0)) + 1e-30)
    # A talker who says next to nothing is under any quantile, and a bump is over any talker.
    brief = np.sort(levels)[:, -FEW_FRAMES:].min(axis=1) - LOUD_DB
    return np.asarray(levels - np.maximum(np.quantile(levels, TOP, axis=1), brief)[:, None])


def talkers_of(levels: Array) -> list[int]:
    """Channels that each have a talker who is far louder there than at any of the others.

    The contrast of two is how far the first rises over the second, plus how far the second rises
    over the first.
    """
    each = range(len(levels))
    leads = np.array([[_lead(levels[m], levels[n]) for n in each] for m in each])
    contrasts, talkers = leads + leads.T, list[int]()
    for m in np.argsort(-contrasts.sum(axis=1), kind="stable").tolist():
        if np.all(contrasts[m, talkers] >= CLOSE_DB):
            talkers.append(m)
    return talkers


def own_frames(levels: Array, channel: int) -> Array:
    """The frames in which a channel's talker is alone, and heard by some other channel."""
    rest = np.delete(levels, channel, axis=0).max(axis=0)
    frames = _comparable_frames(levels[channel], rest)
    lead = levels[channel, frames] - rest[frames]
    alone = frames[lead > np.quantile(lead, LEAD) - CLOSE_DB / 2]
    return np.asarray(alone[rest[alone] > -MUTED_DB])


def _lead(level: Array, other: Array) -> float:
    return float(np.quantile((level - other)[_comparable_frames(level, other)], LEAD))


def _comparable_frames(level: Array, other: Array) -> Array:
    """One channel's loud frames, without those in which the other is muted.

    If it is muted in most of them, it has a gate that this talker does not open. That shows the
    contrast as well as any level does, so then they all count.
    """
    loud = np.flatnonzero(level >= -LOUD_DB)
    unmuted = loud[other[loud] > -MUTED_DB]
    return unmuted if len(unmuted) > UNGATED * len(loud) else loud


def muted_samples(samples: Array, rate: float) -> Array:
    """Where each channel all but stands still for a frame or longer, (channels, samples)."""
    half = max(int(FRAME_SECONDS * rate / 2), 1)
    return np.array([_muted(channel, half) for channel in samples])


def _muted(channel: Array, half: int) -> Array:
    """A still frame holds a still block of `half` its length, so only around those is searched."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    size, muted = 2 * half + 1, np.zeros(len(channel), bool)
    centres = range(0, len(channel), size // 4 + 1)
    top = np.quantile([np.ptp(channel[max(at - half, 0) : at + half + 1]) for at in centres], TOP)
    limit, starts = top * 10 ** (-MUTED_DB / 20), np.arange(0, len(channel), half)
    swings = np.maximum.reduceat(channel, starts) - np.minimum.reduceat(channel, starts)
    for start, stop in half * runs(swings <= limit):
        near = channel[around := slice(max(start - half, 0), stop + half)]
        swing = maximum_filter1d(near, size) - minimum_filter1d(near, size)
        muted[around] |= maximum_filter1d(swing <= limit, size)
    return muted
