"""Finding where a microphone's lead over the others changes at once, and for good."""

from collections.abc import Iterator

import numpy as np

from flowbss.blocks.faults.channel_fault import ChannelFault
from flowbss.blocks.faults.gain_ratio import gain_ratio
from flowbss.blocks.faults.levels import BAND_EDGES, Levels
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.stft import Framing

JUMP_DB = 5  # a smaller change may only be that of who talks
SHORT, MEDIUM, LONG = 16, 48, 256  # frames on either side, 0.5 to 8 s: a jump is sudden and lasts
SAME_PLACE = 0.5  # the least cosine between the mean phases before and after: see `_phases_hold`
QUIET = 0.1  # the quantile of a level that shows the room's noise, whoever talks
DECAY_REACH = 3  # a level is compared with the 2 * 3 + 1 frames before it, about a syllable
FEWEST_COUNTED = 4  # frames on a side: the mean of fewer is mostly chance


def gain_jumps(levels: Levels) -> Iterator[ChannelFault]:
    """The largest first. Each is taken out of the `levels` before the next is looked for."""
    while found := _largest_jump(levels):
        channel, frame, db = found
        near = _around(frame, MEDIUM)
        lead = np.median((levels.db[channel] - levels.others(channel)[0])[:, near], axis=0)
        frame = near.start + int(np.argmin(np.sign(db) * np.cumsum(lead - lead.mean()))) + 1
        working = np.flatnonzero(levels.working[:, near].any(axis=1))
        if len(working) == 2 and (changed := _which_of_two(levels, working, frame)) != channel:
            channel, db = changed, -db
        before, after = levels.samples_around(frame, LONG)
        factor = gain_ratio(before, after, channel, 10 ** (db / 20), levels.rate)
        levels.db[channel, :, frame:] -= 20 * np.log10(factor)
        levels.power[channel, :, frame:] /= factor**2
        levels.working[:, _around(frame, SHORT)] = False
        yield levels.exclude("jump", channel, frame - 1, frame + 1)._replace(factor=factor)


def _largest_jump(levels: Levels) -> tuple[int, int, float] | None:
    """Its channel, its rough frame and its rough size in dB."""
    sizes = np.stack([_jump_sizes(levels, channel) for channel in levels.channels])
    while np.abs(sizes).max() >= JUMP_DB:
        channel, frame = map(int, np.unravel_index(np.abs(sizes).argmax(), sizes.shape))
        if _phases_hold(levels, channel, frame):
            return channel, frame, sizes[channel, frame]
        sizes[:, _around(frame, SHORT)] = 0
    return None


def _jump_sizes(levels: Levels, channel: int) -> Array:
    """At each frame, the dB by which the channel's lead over the others changes at least.

    A talker who comes near a microphone changes it too, but not in the echoes and the noise
    between the words, which reach all alike. So those must show it as well.
    """
    own, (others, comparable) = levels.db[channel], levels.others(channel)
    lead, everywhere = own - others, np.broadcast_to(comparable, own.shape)
    between_words = everywhere & _decaying(own) & _decaying(others)
    changes = [_change(lead, everywhere, reach) for reach in (SHORT, MEDIUM, LONG)]
    changes += [_change(lead, between_words, reach) for reach in (MEDIUM, LONG)]
    least = np.maximum(np.min(changes, axis=0), 0) + np.minimum(np.max(changes, axis=0), 0)
    least[:SHORT] = least[-SHORT:] = 0
    return np.asarray(least)


def _phases_hold(levels: Levels, channel: int, frame: int) -> bool:
    """Whether the phases between the channels outlast `frame`, as they do a change of gain.

    A change of talker moves the levels too, but the new one sounds from another place.
    """
    framing, top = Framing(levels.size, levels.size // 2), BAND_EDGES[-1]

    def mean_phases(samples: Array) -> Array:
        spectra = framing.analyse(samples)[1 : round(top * levels.size / levels.rate)]
        cross = np.delete(spectra, channel, axis=1) * spectra[:, [channel]].conj()
        return np.asarray(np.mean(cross / (np.abs(cross) + 1e-300), axis=2))

    before, after = map(mean_phases, levels.samples_around(frame, MEDIUM))
    lengths = np.linalg.norm(before) * np.linalg.norm(after)
    return bool(np.vdot(before, after).real > SAME_PLACE * lengths)


def _which_of_two(levels: Levels, pair: Array, frame: int) -> int:
    """Two microphones only show their ratio. The one that changed is the one whose own level did.

    The sound changes too, so this goes by the middle of three signs, which it seldom moves at once:
    the change in the noise, in the usual level, and from one frame to the next.
    """

    def change(quantile: float, reach: int) -> Array:
        before, after = (
            np.quantile(levels.db[pair, :, side], quantile, axis=2)
            for side in (slice(max(frame - reach, 0), frame), slice(frame, frame + reach))
        )
        return np.asarray(np.median(after - before, axis=1))

    changes = np.median([change(QUIET, LONG), change(0.5, LONG), change(0.5, 1)], axis=0)
    return int(pair[np.argmax(np.abs(changes))])


def _around(frame: int, reach: int) -> slice:
    return slice(max(frame - reach, 0), frame + reach)


def _decaying(db: Array) -> Array:
    """Where a level is under its mean of the last moments: no new sound is arriving."""
    recent = np.roll(moving_average(db.T, DECAY_REACH).T, DECAY_REACH + 1, axis=1)
    return np.asarray(db < recent)


def _change(values: Array, counted: Array, reach: int) -> Array:
    """The `counted` values' mean over `reach` frames after each frame, less that before it.

    It is the median over the bands, and 0 where a side has too few values to tell.
    """
    frames = np.arange(values.shape[1])
    sums = np.pad(np.cumsum([values * counted, counted], 2, float), [(0, 0), (0, 0), (1, 0)])
    before = sums[..., frames] - sums[..., np.maximum(frames - reach, 0)]
    after = sums[..., np.minimum(frames + reach, len(frames))] - sums[..., frames]
    change = after[0] / np.maximum(after[1], 1) - before[0] / np.maximum(before[1], 1)
    change *= np.minimum(before[1], after[1]) >= FEWEST_COUNTED
    return np.asarray(np.sort(change, axis=0)[len(change) // 2])
