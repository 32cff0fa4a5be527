"""Finding where a microphone stops hearing what the others hear.

In a room, every microphone's level in a band is the others' level, plus an offset of its own, give
or take a few dB. A microphone breaks that rule in three ways: its level stands still (silence or
hiss), it leaps for a moment (a knock), or its offset changes for good (a jump in gain).
"""

import numpy as np

from flowbss.blocks.faults.fault import Fault, Kind
from flowbss.blocks.faults.gain_ratio import gain_ratio
from flowbss.blocks.preprocessing.prepare import share_nothing
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.flags import runs
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing, fast_size

FRAME_SECONDS = 0.032
BAND_EDGES = (0, 300, 600, 1000, 1500, 2200, 3000, 4000)  # Hz
STILL_REACH = 8  # frames on either side: half a second shows whether a level moves
STILL_DB, FOLLOWING_DB = 2.5, 4.0  # the spread of a level about a constant, and about the others'
LOUD_DB = 20  # a frame this near the top holds sound that no working microphone misses
KNOCK_DB, RINGING_DB = 12, 4  # over the most that a microphone otherwise leads the others by
JUMP_DB = 5
SAME_PLACE = 0.5  # a cosine between the mean phases on either side of a jump
JUMP_REACHES = (16, 48, 256)  # frames on either side: a jump is both sudden and lasting


class Levels:
    """The level of (channels, samples) in each band and frame, and the faults that it shows."""

    def __init__(self, samples: Array, rate: float) -> None:
        self.samples, self.rate, self.size = samples, rate, fast_size(FRAME_SECONDS * rate)
        count = samples.shape[1] // self.size
        frames = samples[:, : count * self.size].reshape(len(samples), count, self.size)
        self.power = np.stack([_band_powers(channel, rate) for channel in frames])
        self.silent = np.asarray(~self.power.any(axis=1))  # (channels, frames)
        self.working = ~self.silent
        self.db = 10 * np.log10(self.power + 1e-14)  # (channels, bands, frames)

    def faults(self) -> list[Fault]:
        """Each kind is looked for in what the kinds before it leave."""
        channels = range(len(self.db))
        found = [fault for channel in channels for fault in self._silences(channel)]
        spread = np.sqrt(_local_variance(self.db).mean(axis=1))
        found += [fault for channel in channels for fault in self._hisses(channel, spread)]
        while jump := self._jump():
            found.append(jump)
        return found + [fault for channel in channels for fault in self._knocks(channel)]

    def _silences(self, channel: int) -> list[Fault]:
        if not self.silent[channel].any():
            return []
        total = self.power.sum(axis=1)
        heard = np.any(total > np.quantile(total, 0.95, axis=1)[:, None] / 10 ** (LOUD_DB / 10), 0)
        # Where all the channels are silent, the recording is: that is no microphone's fault.
        spans = [span for span in runs(self.silent[channel]) if heard[span[0] + 1 : span[1]].any()]
        return [self._ruined("silence", channel, *span) for span in spans]

    def _hisses(self, channel: int, spread: Array) -> list[Fault]:
        """Stretches that a constant level explains better than the others' level does."""
        still = spread[channel] < np.minimum(STILL_DB, spread.max(axis=0) / 2.5)
        still &= self.working[channel]
        if still.sum() < STILL_REACH:
            return []
        own, (others, valid) = self.db[channel], self._others(channel)
        hiss = np.median(own[:, still], axis=1, keepdims=True)
        like_hiss = _misfit(own - hiss, STILL_DB)
        moving = valid & (moving_average(like_hiss, STILL_REACH) > np.log(STILL_DB) + 1)
        odds = np.ones(len(still))
        if moving.sum() > 2 * STILL_REACH:
            offset = np.median((own - others)[:, moving], axis=1, keepdims=True)
            floor = np.quantile(own[:, moving], 0.02, axis=1, keepdims=True)
            expected = np.maximum(others + offset, floor)
            odds = np.where(valid, _misfit(own - expected, FOLLOWING_DB) - like_hiss, 0)
        found = []
        for first, last in _likely_runs(odds):
            part = self.samples[:, first * self.size : last * self.size]
            suspects = spread[:, first:last].mean(axis=1) < STILL_DB
            if still[first:last].any() and share_nothing(part, suspects)[channel]:
                found.append(self._ruined("hiss", channel, first, last))
        return found

    def _jump(self) -> Fault | None:
        """The plainest jump that is left. It is taken out of the levels."""
        sizes = np.stack([self._jump_sizes(channel) for channel in range(len(self.db))])
        while True:
            channel, frame = map(int, np.unravel_index(np.abs(sizes).argmax(), sizes.shape))
            if abs(size := sizes[channel, frame]) < JUMP_DB:
                return None
            if self._place_holds(channel, frame):
                break
            sizes[:, max(frame - JUMP_REACHES[0], 0) : frame + JUMP_REACHES[0]] = 0
        near = slice(max(frame - JUMP_REACHES[1], 0), frame + JUMP_REACHES[1])
        lead = np.median((self.db[channel] - self._others(channel)[0])[:, near], axis=0)
        frame = near.start + int(np.argmin(np.sign(size) * np.cumsum(lead - lead.mean()))) + 1
        before, after = slice(max(frame - JUMP_REACHES[2], 0), frame), slice(frame, None)
        if (pair := np.flatnonzero(self.working[:, near].any(axis=1))).size == 2:
            # Two microphones only show their ratio. It is the one whose own quiet moments moved.
            quiet = [np.quantile(self.db[pair, :, side], 0.1, axis=2) for side in (before, after)]
            moved = np.median(quiet[1] - quiet[0], axis=1)
            if (culprit := int(pair[np.argmax(np.abs(moved))])) != channel:
                channel, size = culprit, -size
        at, reach = frame * self.size, JUMP_REACHES[2] * self.size
        sides = (self.samples[:, max(at - reach, 0) : at], self.samples[:, at : at + reach])
        factor = gain_ratio(*sides, channel, 10 ** (size / 20), self.rate)
        self.db[channel, :, frame:] -= 20 * np.log10(factor)
        self.power[channel, :, frame:] /= factor**2
        self.working[:, max(frame - JUMP_REACHES[0], 0) : frame + JUMP_REACHES[0]] = False
        return self._ruined("jump", channel, frame - 1, frame + 1)._replace(factor=factor)

    def _place_holds(self, channel: int, frame: int) -> bool:
        """Whether the phases between the channels outlast `frame`, as they do a change of gain.

        A change of talker moves the levels too, but the new one sounds from another place.
        """
        at, reach = frame * self.size, JUMP_REACHES[1] * self.size
        framing, sides = Framing(self.size, self.size // 2), []
        for side in self.samples[:, max(at - reach, 0) : at], self.samples[:, at : at + reach]:
            spectra = framing.analyse(side)[1 : round(BAND_EDGES[-1] * self.size / self.rate)]
            cross = np.delete(spectra, channel, axis=1) * spectra[:, [channel]].conj()
            sides.append(np.mean(cross / (np.abs(cross) + 1e-300), axis=2))
        lengths = np.linalg.norm(sides[0]) * np.linalg.norm(sides[1])
        return bool(np.vdot(*sides).real > SAME_PLACE * lengths)

    def _jump_sizes(self, channel: int) -> Array:
        """At each frame, the dB by which the channel's lead over the others changes at least.

        A talker who comes near a microphone changes it too, but not in the echoes and the noise
        between the words, which reach all alike. So those must show it as well.
        """
        own, (others, valid) = self.db[channel], self._others(channel)
        lead, everywhere = own - others, np.broadcast_to(valid, own.shape)
        between = everywhere & _fading(own) & _fading(others)
        changes = [_change(lead, everywhere, reach) for reach in JUMP_REACHES]
        changes += [_change(lead, between, reach) for reach in JUMP_REACHES[1:]]
        least = np.maximum(np.min(changes, axis=0), 0) + np.minimum(np.max(changes, axis=0), 0)
        least[: JUMP_REACHES[0]] = least[-JUMP_REACHES[0] :] = 0
        return np.asarray(least)

    def _knocks(self, channel: int) -> list[Fault]:
        total = 10 * np.log10(self.power.sum(axis=1) + 1e-14)
        others = np.delete(np.where(self.working, total, -np.inf), channel, axis=0).max(axis=0)
        valid = self.working[channel] & np.isfinite(others)
        if valid.sum() < 2 * STILL_REACH:
            return []
        lead = np.where(valid, total[channel] - others, -np.inf)
        lead -= np.quantile(lead[valid], 0.9)
        struck = (lead > KNOCK_DB) & (total[channel] > np.quantile(total[channel, valid], 0.9))
        spans = [span for span in runs(lead > RINGING_DB) if struck[slice(*span)].any()]
        return [self._ruined("knock", channel, first, last + 1) for first, last in spans]

    def _others(self, channel: int) -> tuple[Array, Array]:
        """The mean level of the other working channels, and where the two can be compared."""
        weights = self.working.astype(np.float32)
        weights[channel] = 0
        count = weights.sum(axis=0)
        mean = np.einsum("cbt,ct->bt", self.db, weights / np.maximum(count, 1))
        return mean, self.working[channel] & (count > 0)

    def _ruined(self, kind: Kind, channel: int, first: int, last: int) -> Fault:
        """The fault of those frames and one more on either side, which no longer count."""
        first, last = max(first - 1, 0), last + 1
        self.working[channel, first:last] = False
        stop = last * self.size if last < self.working.shape[1] else self.samples.shape[1]
        return Fault(kind, channel, float(first * self.size / self.rate), float(stop / self.rate))


def _band_powers(frames: Array, rate: float) -> Array:
    """(bands, frames) for one channel's (frames, samples), the channel's usual frame near 1."""
    changes = frames - frames[:, :1]  # exactly zero in a frame that stands still
    changes -= changes.mean(axis=1, keepdims=True)
    swings = np.abs(changes[:, ::16]).max(axis=1)
    usual = np.median(swings[swings > 0]) if swings.any() else 1
    edges = np.rint(np.array(BAND_EDGES) * frames.shape[1] / rate).astype(int)
    # The window is nearly flat, so that a click between two frames is not missed.
    window = np.hanning(frames.shape[1] + 2)[1:-1] ** 0.5 / usual
    spectra = np.fft.rfft((changes * window).astype(np.float32), norm="ortho")[:, : edges[-1]]
    return np.add.reduceat(power_of(spectra), edges[:-1], axis=1).T


def _local_variance(db: Array) -> Array:
    """Of each level over half a second, along the last axis."""
    mean, square = (moving_average(x.T, STILL_REACH).T for x in (db, db**2))
    return np.asarray(np.maximum(square - mean**2, 0))


def _misfit(errors: Array, spread: float) -> Array:
    """Minus the log likelihood of a frame, for its bands' errors in dB under a Laplace density."""
    return np.asarray(np.abs(errors).mean(axis=0) / spread + np.log(spread))


def _likely_runs(odds: Array, cost: float = 3) -> Array:
    """The runs that gather the most log `odds`, at a `cost` for each end (Viterbi)."""
    leads, lead = [], 0.0
    for odd in odds.tolist():
        leads.append(lead := min(max(lead, -cost), cost) + odd)
    inside, state = np.empty(len(odds), bool), lead > 0
    for frame in reversed(range(len(odds))):
        inside[frame] = state = leads[frame] > (-cost if state else cost)
    return runs(inside)


def _fading(db: Array) -> Array:
    """Where a level is under its mean of the last moments: no new sound is arriving."""
    return np.asarray(db < np.roll(moving_average(db.T, 3).T, 4, axis=1))


def _change(values: Array, counted: Array, reach: int) -> Array:
    """The `counted` values' mean over `reach` frames after each frame, less that before it.

    It is the median over the bands, and 0 where a side has too few values to tell.
    """
    frames = np.arange(values.shape[1])
    sums = np.pad(np.cumsum([values * counted, counted], 2, float), [(0, 0), (0, 0), (1, 0)])
    before = sums[..., frames] - sums[..., np.maximum(frames - reach, 0)]
    after = sums[..., np.minimum(frames + reach, len(frames))] - sums[..., frames]
    change = after[0] / np.maximum(after[1], 1) - before[0] / np.maximum(before[1], 1)
    change *= np.minimum(before[1], after[1]) >= 4
    return np.asarray(np.sort(change, axis=0)[len(change) // 2])
