"""Who sounds when, read off separated sources as they arrive."""

from collections import deque
from typing import NamedTuple

import numpy as np

from flowbss.numerics import Array

FRAME_SECONDS = 0.03  # the step of a turn's times
FRAMES_A_LEVEL = 4  # a level spans about a short syllable, so that a click counts for little
PAUSE_SECONDS = 0.8  # a shorter pause does not end a turn, or each sentence would be one
RANGE = 10 ** (-22 / 10)  # of the usual power of speech: what is fainter is taken for an echo
# A turn starts when its source has half of all the power, which a leak from another never has, and
# lasts while it has a tenth, so that it goes on under an interruption.
STARTS, LASTS = 0.5, 0.1
OVER_NOISE = 4  # times the least power in the last NOISE_SECONDS: steady noise stays under this
NOISE_SECONDS, USUAL_SECONDS = 5, 20  # long enough to hold a pause, and to span several turns
MOST_TURNS = 10_000  # that wait to be taken; older ones are dropped, so memory stays flat


class Turn(NamedTuple):
    """A `source`, counted from 0, sounded from `start` to `stop`, in seconds."""

    source: int
    start: float
    stop: float


class LiveTurns:
    """`speaking` says whose turn it is, (sources,). Turns go to `ended` once a pause has shown that
    they are over. How the sound is cut changes nothing."""

    def __init__(self, rate: float, sources: int) -> None:
        self.speaking = np.zeros(sources, bool)
        self.ended: deque[Turn] = deque(maxlen=MOST_TURNS)
        self._size = max(round(FRAME_SECONDS * rate), 1)
        self._seconds = self._size / rate
        self._waiting = np.empty((sources, 0))
        self._powers: deque[Array] = deque(maxlen=FRAMES_A_LEVEL)
        self._totals: deque[float] = deque(maxlen=round(NOISE_SECONDS / self._seconds))
        self._starts, self._stops = np.zeros((2, sources))
        self._frames, self._usual = 0, 0.0

    def hear(self, samples: Array) -> None:
        """Take the next (sources, samples)."""
        self._waiting = np.hstack([self._waiting, samples])
        while self._waiting.shape[1] >= self._size:
            frame, self._waiting = np.split(self._waiting, [self._size], axis=1)
            self._powers.append(frame.var(axis=1))
            self._judge(np.mean(self._powers, axis=0))

    def close(self) -> None:
        """End every turn, as the sound has ended."""
        self._end(self.speaking)

    def _judge(self, power: Array) -> None:
        self._frames += 1
        self._totals.append(total := float(power.sum()))
        self._usual += (total - self._usual) * max(self._seconds / USUAL_SECONDS, 1 / self._frames)
        loud = power > max(RANGE * self._usual, OVER_NOISE * min(self._totals))
        sounding = loud & (power > np.where(self.speaking, LASTS, STARTS) * total)
        middle = max(self._frames - FRAMES_A_LEVEL / 2, 0) * self._seconds
        self._starts[sounding & ~self.speaking] = max(middle - self._seconds, 0)
        self._stops[sounding] = middle
        self.speaking = self.speaking | sounding
        self._end(self.speaking & (middle - self._stops > PAUSE_SECONDS))

    def _end(self, which: Array) -> None:
        for n in np.flatnonzero(which).tolist():
            self.ended.append(Turn(n, float(self._starts[n]), float(self._stops[n])))
        self.speaking = self.speaking & ~which
