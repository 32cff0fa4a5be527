"""The bleed that a linear separator leaves in one track, and when the track's own talker sounds.

While the talker is silent, the track's power in a narrow band is taken to have the mean

    s * (a * removed + b * echo(removed)) + noise,

where `removed` is the power that the separator took out of that microphone. A band has its own a,
b and noise, which are fitted to the silent frames. A frame has its own s >= 1, as a head that has
moved leaves more in all bands at once. The silent frames are those in which few bands stand well
above the mean, so the two steps alternate. Every power is (bands, frames), at a hop of 16 ms.
"""

from typing import NamedTuple

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average

ECHO = 0.75  # of the power, from frame to frame: a reverberation time of 0.8 s
LARGEST = 3  # of a and b, also times s. With more, the voice's trace in `removed` would explain it
NOISIEST = 2  # times a band's quietest frames. With more, bleed would pass for noise, and stay
SURPRISE = 10  # times the mean: bleed seldom reaches this
EVIDENCE = 0.04  # of a talker: the log of the power beyond surprise, averaged over the bands
LEAD, HOLD = 10, 14  # frames kept before and after a sound, for its soft start and its end
ROUNDS, STEPS = 3, 4  # of finding the pauses, and of the fit in each, which goes on from the last
QUIET, NOISE_REACH = 0.05, 4  # a band's noise starts at this quantile of its mean over 9 frames
EVIDENCE_REACH = 3  # frames on either side: a talker's sound lasts, and a chance peak does not
FEW_FRAMES = 125  # 2 s of pauses. A fit to less could explain the voice too
WITHOUT_PAUSES = 0.3, 0  # a and b, where there are too few frames to fit them


class Leftover(NamedTuple):
    """The power of the bleed left, `usual` with s = 1 and `in_pauses` with each frame's s; that of
    the `noise`, (bands, 1); and whether the track's own talker is `sounding`, (frames,)."""

    usual: Array
    in_pauses: Array
    noise: Array
    sounding: Array


def leftover_in(track: Array, removed: Array, live: Array) -> Leftover:
    """The model, fitted to the frames that are `live`."""
    terms = np.stack([removed, _echo(removed), np.ones_like(removed)], axis=1)
    weights = np.ones_like(terms, shape=(len(terms), 1, 3))
    weights[:, 0, 2] = np.quantile(moving_average(track[:, live].T, NOISE_REACH), QUIET, axis=0)
    limits = weights * np.array([LARGEST, LARGEST, NOISIEST], weights.dtype)
    for _ in range(ROUNDS):
        silent = np.flatnonzero(live & ~_explained(track, weights, terms).sounding)
        if len(silent) < FEW_FRAMES:
            weights[..., :2] = WITHOUT_PAUSES
            break
        silent = silent[::2]  # neighbours overlap, and tell much the same
        weights = _fitted(weights, limits, terms[..., silent], track[:, None, silent])
    return _explained(track, weights, terms)


def _echo(power: Array) -> Array:
    """The sum over k of (1 - ECHO) ECHO^k power[t - k], to 64 terms, doubling them at each step."""
    total = (1 - ECHO) * power
    for lag in (1, 2, 4, 8, 16, 32):
        total[:, lag:] += ECHO**lag * total[:, :-lag]
    return total


def _explained(track: Array, weights: Array, terms: Array) -> Leftover:
    usual, noise = (weights[..., :2] @ terms[:, :2])[:, 0], weights[..., 2]
    shares = usual / (usual + noise)
    scales = np.exp((shares * np.log(track / (usual + noise))).sum(axis=0) / (shares.sum(0) + 1))
    bleed = np.maximum(usual, np.minimum(scales * usual, LARGEST * terms[:, :2].sum(axis=1)))
    excess = np.log(np.maximum(track / (SURPRISE * (bleed + noise)), 1)).mean(axis=0)
    sounding = moving_average(excess, EVIDENCE_REACH) > EVIDENCE
    return Leftover(usual, bleed, noise, widened(sounding, LEAD, HOLD))


def _fitted(weights: Array, limits: Array, terms: Array, power: Array) -> Array:
    """Multiplicative updates for the Itakura-Saito divergence. What is beyond surprise is cut off,
    so that a word among the frames does not pass for bleed."""
    for _ in range(STEPS):
        inverse = 1 / (weights @ terms)
        ratios = np.minimum(power * inverse, SURPRISE)
        weights = weights * ((ratios * inverse) @ terms.mT) / (inverse @ terms.mT)
        weights = np.minimum(weights, limits)
    return weights


def widened(flags: Array, before: int, after: int) -> Array:
    """`flags` (..., frames), with each that is set spread to the frames around it."""
    padded = np.pad(flags, [(0, 0)] * (flags.ndim - 1) + [(after, before)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, before + after + 1, axis=-1)
    return np.asarray(windows.any(axis=-1))
