"""Finding where a microphone's level stands still while the others hear sound: silence or hiss.

A pause proves nothing, as a working microphone then gives only its own noise too. So a fault needs
a witness: another microphone that hears sound which this one misses. From there it reaches into
the pauses for as long as the level stays the same.
"""

from collections.abc import Iterator

import numpy as np

from flowbss.blocks.faults.channel_fault import ChannelFault
from flowbss.blocks.faults.levels import FEWEST_FRAMES, STILL_REACH, Levels
from flowbss.blocks.preprocessing.prepare import share_nothing
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.flags import runs

TOP = 0.95  # the quantile that stands for a channel's top level, so that a thump does not
LOUD_DB = 20  # a frame this near the top holds sound that no working microphone misses
STILL_DB = 2.5  # the level of steady noise varies by less than this, and that of speech by more
STILLER = 2.5  # times less than another channel's level varies: in a pause, all are still
FOLLOWING_DB = 4.0  # by which a working microphone's level strays from the others'
NOISE_FLOOR = 0.02  # the quantile under which a channel's own noise keeps it from following them
SWITCH_COST = 3  # in log odds, for each end of a run: one odd frame neither starts nor ends one


def silences(levels: Levels) -> Iterator[ChannelFault]:
    """Where all the channels are silent, the recording is: that is no microphone's fault."""
    if not levels.silent.any():
        return
    total = levels.power.sum(axis=1)
    tops = np.quantile(total, TOP, axis=1, keepdims=True)
    loud = np.any(total > tops / 10 ** (LOUD_DB / 10), axis=0)
    for channel in levels.channels:
        for first, last in runs(levels.silent[channel]):
            if loud[first + 1 : last].any():
                yield levels.exclude("silence", channel, first, last)


def hisses(levels: Levels) -> Iterator[ChannelFault]:
    """Stretches in which a channel's level is constant, and its sound is in no other channel."""
    spread = levels.spread
    is_still = spread < np.minimum(STILL_DB, _lasting(spread).max(axis=0) / STILLER)
    for channel in levels.channels:
        still = is_still[channel] & levels.working[channel]
        if still.sum() < STILL_REACH:
            continue
        for first, last in _likely_runs(_odds_of_hiss(levels, channel, still)):
            part = levels.samples[:, first * levels.size : last * levels.size]
            suspects = spread[:, first:last].mean(axis=1) < STILL_DB
            if still[first:last].any() and share_nothing(part, suspects)[channel]:
                yield levels.exclude("hiss", channel, first, last)


def steady_stretches(levels: Levels) -> Iterator[ChannelFault]:
    """Where each channel's level stands still, witnessed or not: a hiss, or else a pause."""
    seconds = levels.size / levels.rate
    for channel, steady in enumerate((levels.spread < STILL_DB) & ~levels.silent):
        for start, stop in (runs(steady) * seconds).tolist():
            yield ChannelFault("hiss", channel, start, stop)


def frames_heard_together(levels: Levels) -> int:
    """How much sound there is to compare: the frames in which a level moves, less one channel's."""
    moving = np.sum(levels.spread >= STILL_DB, axis=0)
    return int(np.maximum(moving - 1, 0).sum())


def _lasting(spread: Array) -> Array:
    """The `spread` without what any one event of under half a second adds to it.

    A knock, or the step with which a fault starts or ends, moves a level too. If that counted as
    sound, the healthy microphones would be the ones that missed it.
    """
    from scipy.ndimage import grey_opening

    size = 2 * STILL_REACH + 1 + FEWEST_FRAMES
    return np.asarray(grey_opening(spread, size=(1, size), mode="constant"))


def _odds_of_hiss(levels: Levels, channel: int, still: Array) -> Array:
    """Each frame's log odds that the channel keeps the level of its `still` frames, against that it
    follows the other channels."""
    own, (others, comparable) = levels.db[channel], levels.others(channel)
    as_hiss = _misfit(own - np.median(own[:, still], axis=1, keepdims=True), STILL_DB)
    expected_misfit = np.log(STILL_DB) + 1  # for errors of just that spread
    moving = comparable & (moving_average(as_hiss, STILL_REACH) > expected_misfit)
    if moving.sum() <= FEWEST_FRAMES:  # it never works
        return np.ones(len(still))
    offset = np.median((own - others)[:, moving], axis=1, keepdims=True)
    floor = np.quantile(own[:, moving], NOISE_FLOOR, axis=1, keepdims=True)
    as_following = _misfit(own - np.maximum(others + offset, floor), FOLLOWING_DB)
    return np.where(comparable, as_following - as_hiss, 0)


def _misfit(errors: Array, spread: float) -> Array:
    """Minus the log likelihood of a frame, for its bands' errors in dB under a Laplace density."""
    return np.asarray(np.abs(errors).mean(axis=0) / spread + np.log(spread))


def _likely_runs(odds: Array) -> Array:
    """The runs that gather the most log `odds`, less the cost of their ends (Viterbi)."""
    leads, lead = [], 0.0
    for odd in odds.tolist():
        leads.append(lead := min(max(lead, -SWITCH_COST), SWITCH_COST) + odd)
    inside, state = np.empty(len(odds), bool), lead > 0
    for frame in reversed(range(len(odds))):
        inside[frame] = state = leads[frame] > (-SWITCH_COST if state else SWITCH_COST)
    return runs(inside)
