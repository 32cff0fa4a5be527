"""Finding the stretches of a recording that would lead a separator astray.

Separators weigh each point by the inverse of a source's variance, and so learn most from its
pauses. In a pause between words, all the other sources leak in. In a monologue only one does, and
in a silence none, yet these weigh as much and last far longer: the filters then cancel that one
talker, or the hiss, ever better, and let the rest through. A source that sounds alone shows
nothing of the others either. So in such stretches the variance is given a higher floor.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average

SYLLABLE_SECONDS = 0.25  # levels are averaged over this, so that a click is no presence
PAUSE_SECONDS = 4  # a source that is quiet for longer has stopped, and is not between sentences
ABSENT = 0.1  # of a source's usual power while it sounds; at twice this it is fully present
NOISE_SHARE = 0.05  # of the frames: the quietest, which show the noise floor
OVER_NOISE = 2  # steady noise stays within this factor of that floor


def absent_or_alone(levels: Array, frame_rate: float) -> Array:
    """From 0 to 1: how far each source is absent or alone, given its power (sources, frames)."""
    if len(levels) == 1:
        return np.zeros_like(levels)
    present = presence(levels, frame_rate)
    return np.asarray(1 - present * np.minimum(present.sum(axis=0) - present, 1))


def presence(levels: Array, frame_rate: float) -> Array:
    """1 where a source sounds or only pauses, and 0 where it has stopped, (sources, frames)."""
    held = _held(levels, frame_rate)
    usual = np.average(held, axis=1, weights=levels + 1e-20, keepdims=True)
    return np.asarray(np.clip(held / (ABSENT * usual + 1e-20) - 1, 0, 1))


def lulls(level: Array, frame_rate: float) -> Array:
    """The frames in which nothing rises over a faint, steady noise for longer than a pause."""
    noise = np.quantile(level, NOISE_SHARE)
    return np.asarray(
        _held(level[None], frame_rate)[0] < min(OVER_NOISE * noise, ABSENT * level.mean())
    )


def _held(levels: Array, frame_rate: float) -> Array:
    """Levels (sources, frames) with every dip filled that is no longer than a pause: a closing."""
    span = int(np.clip(PAUSE_SECONDS * frame_rate, 1, levels.shape[1]))
    smooth = moving_average(levels.T, min(int(SYLLABLE_SECONDS * frame_rate / 2), span)).T
    if span == levels.shape[1]:  # too short for more than a pause
        return np.broadcast_to(smooth.max(axis=1, keepdims=True), smooth.shape)
    peaks = _sliding(np.maximum, smooth, span)
    peaks = np.pad(peaks, [(0, 0), (span - 1, span - 1)], "edge")
    return _sliding(np.minimum, peaks, span)


def _sliding(extreme: np.ufunc, rows: Array, span: int) -> Array:
    """The extreme of every `span` neighbours, by doubling: scipy.ndimage is slow to load."""
    covered = 1
    while shift := min(covered, span - covered):
        rows, covered = extreme(rows[:, :-shift], rows[:, shift:]), covered + shift
    return rows
