"""Voices that take turns."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.memory import require_memory
from flowbss.values.activity import Activity
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal

FADE = 0.01  # seconds, at both ends of a turn, so that a cut makes no click
QUIET = 1e-3  # of a voice's mean power: 30 dB down counts as silence, which is skipped
MARGIN = 0.1  # seconds of silence kept on each side of speech, so that words stay whole
REACH = 0.5  # seconds of a voice that may be skipped, to cut a turn where it is quiet
SPREAD = (0.5, 1.5)  # of turns and pauses about their means, so that they keep no beat
SPARE_ROOM = 1.25  # times the overlap wanted, so that each overlap stops short of half a turn


class Talk(NamedTuple):
    """Each voice, silent outside its turns, and those turns."""

    sources: Signal
    activity: Activity


class Conversation(Block):
    """Make voices take turns, drawn from the run's seed. A mixer can then put them in a room.

    Everyone speaks once before anyone speaks again. A turn goes on about where that voice's last
    one stopped, without its long silences, and a voice that runs out starts again. With an
    `activity`, the voices fill its turns, and the parameters are not used.
    """

    duration: float = Field(30, gt=0, description="In seconds.")
    turn: float = Field(3, ge=0.2, description="About how many seconds a turn lasts on average.")
    overlap: float = Field(
        0.15, ge=0, le=0.4, description="Of the time in which anyone talks, the share with two."
    )
    pause: float = Field(
        0.5, ge=0, description="About how many seconds lie between turns that do not overlap."
    )

    def run(self, voices: Signal, context: Context, activity: Activity | None = None) -> Talk:
        length = max(round((activity.duration if activity else self.duration) * voices.rate), 1)
        require_memory(8 * voices.channels * length, "so long a conversation")
        if activity is None:
            names = voices.names if len(set(voices.names)) == voices.channels else ()
            activity = Activity(self._turns(voices.channels, context.rng), self.duration, names)
        if activity.sources != voices.channels:
            raise FlowError(
                f"has {counted(voices.channels, 'voice')} for the turns of "
                f"{counted(activity.sources, 'talker')}: give one for each"
            )
        if (silent := np.flatnonzero(~voices.data.any(axis=1))).size:
            raise FlowError(f"voice {silent[0]} is silent, so it cannot take a turn")
        tracks = np.zeros((voices.channels, length))
        for track, voice, turns in zip(tracks, voices.data, activity.turns, strict=True):
            _speak(track, voice, turns, voices.rate)
        names = activity.names or voices.names
        return Talk(Signal(sealed(tracks), voices.rate, names=names), activity)

    def _turns(self, talkers: int, rng: np.random.Generator) -> list[Array]:
        """Each talker's (count, 2), stretched so that they fill the duration."""
        overlap = self.overlap if talkers > 1 else 0
        # The share of turns that a pause follows, roughly: it sets only the number of turns.
        with_pause = max(1 - 4 * overlap, 0)
        stride = self.turn / (1 + overlap) + self.pause * with_pause
        count = max(round(self.duration / stride), talkers)
        order = list(rng.permutation(talkers))
        while len(order) < count:
            order.append((order[-1] + rng.integers(1, max(talkers, 2))) % talkers)
        lengths = self.turn * rng.uniform(*SPREAD, count)
        overlaps = _overlaps(lengths, overlap, rng)
        pauses = self.pause * rng.uniform(*SPREAD, count + 1)  # one at each end too
        gaps = np.where(np.pad(overlaps, 1) > 0, -np.pad(overlaps, 1), pauses)
        stops = np.cumsum(gaps[:-1] + lengths)
        spans = np.stack([stops - lengths, stops], axis=1) * self.duration / (stops[-1] + gaps[-1])
        return [spans[np.equal(order, talker)] for talker in range(talkers)]


def _overlaps(lengths: Array, share: float, rng: np.random.Generator) -> Array:
    """The seconds that each turn shares with the next, which make up that `share` of the talking.

    None takes over half a turn, so three never talk at once. Some changes of talker have none.
    """
    wanted = lengths.sum() * share / (1 + share)
    room = np.minimum(lengths[:-1], lengths[1:]) / 2
    order = rng.permutation(len(room))
    room[order[np.cumsum(room[order]) - room[order] >= SPARE_ROOM * wanted]] = 0
    return np.asarray(room * min(wanted / (room.sum() or 1), 1))


def _speak(track: Array, voice: Array, turns: Array, rate: float) -> None:
    """Fill the `turns` of `track` with what `voice` says."""
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    fade = max(round(FADE * rate), 1)
    power = uniform_filter1d((voice / np.abs(voice).max()) ** 2, 3 * fade)
    kept = maximum_filter1d(power > QUIET * power.mean(), 2 * round(MARGIN * rate) + 1)
    voice, power, place = voice[kept], power[kept], 0
    for first, last in np.rint(turns * rate).astype(int):
        steps = np.arange(size := len(track[first:last]))
        starts = place + np.arange(round(REACH * rate) + 1)
        cuts = power.take(starts, mode="wrap") + power.take(starts + size, mode="wrap")
        start = starts[cuts.argmin()]
        gain = np.minimum((np.minimum(steps, steps[::-1]) + 0.5) / fade, 1)
        track[first:last] = gain * voice.take(start + steps, mode="wrap")
        place = (start + size) % len(voice)
