"""Giving a stream's linear separation while it works, and the masked one otherwise.

A demixer is far ahead where all talk at once and keep still. Where it has failed, one talker is on
several outputs, and their magnitudes in a bin rise and fall together. That needs no reference.
"""

from typing import Literal

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.stft import Framing, fast_size

FRAME_SECONDS = 0.128  # it resolves harmonics, in which two voices differ even if both are loud
VOICE_HZ = 60, 4000  # outside this band there is mostly noise, which both outputs share
WORKS, FAILS = 0.27, 0.38  # correlations of the magnitudes; between them the two are blended
# Of sound, over which the past fades. A failure must show soon, and an order should hold for long.
JUDGING_SECONDS, MATCHING_SECONDS = 1.2, 4
SETTLED_SECONDS = 6  # for which one is heard alone before the other idles, to save its time
PAUSE = 0.02  # of the usual power: a fainter block holds only noise and echoes
PAUSE_SECONDS = 30  # over which the usual power falls in a pause, so that a quiet talker is heard
INERTIA = 0.05  # of all that the two have in common: what a new order must gain for each change


class Crossfade:
    """Joins two separations of `sources`, with a `linear_share` from 0 to 1.

    The one that is heard less is reordered to match the other, so a talker stays on one output.
    """

    def __init__(self, rate: float, sources: int) -> None:
        size = fast_size(FRAME_SECONDS * rate)
        self.linear_share = 1.0
        self._steady = 0.0  # the seconds for which that share has been 0 or 1
        self._rate, self._window = rate, Framing(size, size // 2, "sqrt_hann").analysis_window
        self._band = slice(*np.searchsorted(np.fft.rfftfreq(size, 1 / rate), VOICE_HZ))
        self._past = np.zeros((sources, size))
        # Sums of a a^T, where a is the magnitudes of a bin and then a 1.
        self._moments = np.zeros((self._band.stop - self._band.start, sources + 1, sources + 1))
        self._common = np.zeros((sources, sources))
        self._usual = 0.0
        self._orders = np.tile(np.arange(sources), (2, 1))

    def __call__(self, linear: Array, masked: Array, reference: int, learned: int) -> Array:
        """The next block of both, (sources, microphones, samples), as one.

        It goes by the microphone `reference`, and by the first `learned` linear outputs.
        """
        before, count = self._mixed(linear, masked), linear.shape[2]
        if learned > 1 and self._accumulate(linear[:, reference], masked[:, reference]):
            share = float(np.interp(self._dependence(learned), [WORKS, FAILS], [1, 0]))
            self._steady = (self._steady + count / self._rate) * (share == self.linear_share)
            self.linear_share = share
            self._match(learned)
        fade = (np.arange(count) + 1) / count
        return np.asarray(before + fade * (self._mixed(linear, masked) - before))

    @property
    def settled_on(self) -> Literal["linear", "masks"] | None:
        """The one that has long been heard alone, if any."""
        if self._steady < SETTLED_SECONDS:
            return None
        return "linear" if self.linear_share else "masks"

    def _mixed(self, linear: Array, masked: Array) -> Array:
        (first, second), share = self._orders, self.linear_share
        return np.asarray(share * linear[first] + (1 - share) * masked[second])

    def _accumulate(self, linear: Array, masked: Array) -> bool:
        """Add a block to the sums. False if it is a pause, which says nothing of either."""
        self._past = np.hstack([self._past, linear])[:, -len(self._window) :]
        seconds, power = linear.shape[1] / self._rate, np.mean(linear**2)
        if power <= PAUSE * self._usual:
            self._usual *= np.exp(-seconds / PAUSE_SECONDS)
            return False
        judging, matching = np.exp(-seconds / np.array([JUDGING_SECONDS, MATCHING_SECONDS]))
        self._usual += (1 - matching) * (power - self._usual)
        magnitudes = np.abs(np.fft.rfft(self._past * self._window)[:, self._band])
        a = np.vstack([magnitudes, np.ones_like(magnitudes[0])]).T
        self._moments = judging * self._moments + a[:, :, None] * a[:, None]
        self._common = matching * self._common + linear @ masked.T
        return True

    def _dependence(self, count: int) -> float:
        """The outputs' mean correlation with all the others, weighted towards loud bins."""
        moments = self._moments / self._moments[0, -1, -1]
        means = moments[:, :count, -1]
        covariances = moments[:, :count, :count] - means[:, :, None] * means[:, None]
        spreads = np.sqrt(np.maximum(np.einsum("fnn->fn", covariances), 1e-100))
        correlations = covariances / (spreads[:, :, None] * spreads[:, None]) - 2 * np.eye(count)
        pairs = np.average(correlations, axis=0, weights=np.linalg.norm(spreads, axis=1))
        return float(np.linalg.norm(np.maximum(pairs, 0), axis=1).mean())

    def _match(self, count: int) -> None:
        linear_leads = self.linear_share > 0.5
        leader, follower = self._orders if linear_leads else self._orders[::-1]
        common = self._common if linear_leads else self._common.T
        scores = common[leader[:count]][:, follower[:count]]
        scores += INERTIA * np.abs(scores).sum() * np.eye(count)
        follower[:count] = follower[best_orders(scores)]
