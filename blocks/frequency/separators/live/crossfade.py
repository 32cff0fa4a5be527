"""Giving a stream's linear separation while it works, and the masked one otherwise.

A demixer is far ahead where all talk at once and keep still. Where it has failed, one talker is on
several outputs, and their magnitudes in a bin rise and fall together. That needs no reference.
"""

from typing import Literal

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.stft import Framing, fast_size

FRAME_SECONDS = 0.128
VOICE_HZ = 60, 4000
WORKS, FAILS = 0.27, 0.38  # correlations of the magnitudes
JUDGING_SECONDS, MATCHING_SECONDS = 1.2, 4  # of sound, over which the past fades
SETTLED_SECONDS = 6
INERTIA = 0.05  # of all that the two have in common: what a new order must gain for each change


class Crossfade:
    """Joins two separations of `sources`. `trust` is the linear one's share, from 0 to 1.

    The one that is heard less is reordered to match the other, so a talker stays on one output.
    """

    def __init__(self, rate: float, sources: int) -> None:
        size = fast_size(FRAME_SECONDS * rate)
        self.trust = 1.0
        self._steady = 0.0  # the seconds for which the trust has been 0 or 1
        self._rate, self._window = rate, Framing(size, size // 2, "sqrt_hann").analysis_window
        self._band = slice(*np.searchsorted(np.fft.rfftfreq(size, 1 / rate), VOICE_HZ))
        self._past = np.zeros((sources, size))
        # Sums of a a^T, where a is the magnitudes of a bin and then a 1.
        self._moments = np.zeros((self._band.stop - self._band.start, sources + 1, sources + 1))
        self._common = np.zeros((sources, sources))
        self._usual = 0.0
        self._orders = np.tile(np.arange(sources), (2, 1))

    def __call__(self, linear: Array, masked: Array, judged_at: int, learned: int) -> Array:
        """The next block of both, (sources, microphones, samples), as one.

        It goes by the microphone `judged_at`, and by the first `learned` linear outputs.
        """
        before, count = self._mixed(linear, masked), linear.shape[2]
        if learned > 1 and self._listen(linear[:, judged_at], masked[:, judged_at]):
            trust = float(np.interp(self._dependence(learned), [WORKS, FAILS], [1, 0]))
            self._steady = (self._steady + count / self._rate) * (trust == self.trust)
            self.trust = trust
            self._match(learned)
        fade = (np.arange(count) + 1) / count
        return np.asarray(before + fade * (self._mixed(linear, masked) - before))

    @property
    def settled_on(self) -> Literal["linear", "masks"] | None:
        """The one that has long been heard alone, if any."""
        if self._steady < SETTLED_SECONDS:
            return None
        return "linear" if self.trust else "masks"

    def _mixed(self, linear: Array, masked: Array) -> Array:
        first, second = self._orders
        return np.asarray(self.trust * linear[first] + (1 - self.trust) * masked[second])

    def _listen(self, linear: Array, masked: Array) -> bool:
        """Add a block to the sums. False if it is a pause, which says nothing of either."""
        self._past = np.hstack([self._past, linear])[:, -len(self._window) :]
        seconds, power = linear.shape[1] / self._rate, np.mean(linear**2)
        if power <= 0.02 * self._usual:
            self._usual *= np.exp(-seconds / 30)
            return False
        judging, matching = np.exp(-seconds / np.array([JUDGING_SECONDS, MATCHING_SECONDS]))
        self._usual += (1 - matching) * (power - self._usual)
        magnitudes = np.abs(np.fft.rfft(self._past * self._window)[:, self._band])
        a = np.vstack([magnitudes, np.ones_like(magnitudes[0])]).T
        self._moments = judging * self._moments + a[:, :, None] * a[:, None]
        self._common = matching * self._common + linear @ masked.T
        return True

    def _dependence(self, count: int) -> float:
        """The outputs' mean correlation with all the others, with more say for loud bins."""
        moments = self._moments / self._moments[0, -1, -1]
        means = moments[:, :count, -1]
        covariances = moments[:, :count, :count] - means[:, :, None] * means[:, None]
        spreads = np.sqrt(np.maximum(np.einsum("fnn->fn", covariances), 1e-100))
        correlations = covariances / (spreads[:, :, None] * spreads[:, None]) - 2 * np.eye(count)
        pairs = np.average(correlations, axis=0, weights=np.linalg.norm(spreads, axis=1))
        return float(np.linalg.norm(np.maximum(pairs, 0), axis=1).mean())

    def _match(self, count: int) -> None:
        leader, follower = self._orders if self.trust > 0.5 else self._orders[::-1]
        common = self._common if self.trust > 0.5 else self._common.T
        scores = common[leader[:count]][:, follower[:count]]
        follower[:count] = follower[
            best_orders(scores + INERTIA * np.abs(scores).sum() * np.eye(count))
        ]
