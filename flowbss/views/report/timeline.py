"""A whole recording as lanes, and a clip of each talker from a turn of their own.

The size of either does not grow with the recording's length.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np

from flowbss.errors import counted
from flowbss.numerics import Array
from flowbss.values.activity import Activity
from flowbss.values.piecewise import Piecewise, Shape
from flowbss.views.report.sounds import EXCERPT_SECONDS, LAST_TICK, MOST_TRACKS, Sound, Track
from flowbss.views.times import in_words, round_times

# Middle tones, which show on light and on dark paper.
COLOURS = ("#3b86cc", "#e07b2f", "#2ba178", "#c866a6", "#c4a020", "#8273dc", "#d4565a", "#47a9ba")
GREY = "#8b929c"
MICROPHONE = "Microphone 0"
WIDTH = 1000  # of a lane's SVG, which is 100 high
LEVELS = 400  # across a lane
CLIP_SECONDS = 10  # long enough to judge a voice, and small enough to hold one a talker
LEAD_IN = 0.3  # seconds before the turn


class Clip(NamedTuple):
    """A few seconds of one track, and of the microphone at the same time."""

    sound: Sound
    tracks: list[Track]
    cue: float  # seconds into it, from which it plays


class Lane(NamedTuple):
    """`outline` is the SVG path of a talker's turns, or of a signal's level."""

    name: str
    about: str
    colour: str
    outline: str
    clip: Clip | None = None


@dataclass(frozen=True)
class Timeline:
    """An `activity`, and the `lanes` that show it."""

    activity: Activity
    lanes: list[Lane]

    @classmethod
    def of(cls, activity: Activity) -> "Timeline":
        """The turns alone. Pauses too short to see are closed."""
        drawn = activity.without_pauses(activity.duration / WIDTH).turns
        each = zip(activity.labels, activity.talk_times, activity.turns, drawn, cycle(COLOURS))
        lanes = [
            Lane(
                name,
                f"{in_words(seconds)}, {counted(len(turns), 'turn')}",
                colour,
                _bars(bars * WIDTH / activity.duration),
            )
            for name, seconds, turns, bars, colour in each
        ]
        return cls(activity, lanes)

    @classmethod
    def with_sound(
        cls,
        activity: Activity,
        sources: Piecewise,
        background: Piecewise | None,
        mixture: Piecewise | None,
    ) -> "Timeline":
        """The turns with their clips, between the levels of the mixture and of the background."""
        shape = sources.shape
        turns = cls.of(replace(activity, duration=shape.duration))
        lanes, width = list(turns.lanes), shape.channels_per_source
        background, mixture = (_if_in_time(each, shape) for each in (background, mixture))

        cues = [_best_cue(own) for own in turns.activity.turns[:MOST_TRACKS]]
        is_short = shape.duration <= EXCERPT_SECONDS
        size = shape.length if is_short else math.ceil(CLIP_SECONDS * shape.rate)
        starts = [min(int(cue * shape.rate), shape.length - size) for cue in cues]
        mixed = _stretches(mixture, starts, size) if mixture else [None] * len(starts)
        for n, samples in enumerate(_stretches(sources, starts, size)):
            own = samples[n * width : (n + 1) * width]
            clip = _clip(lanes[n].name, own, mixed[n], starts[n], cues[n], shape)
            lanes[n] = lanes[n]._replace(clip=clip)

        top = 0.0
        if mixture:
            top = (levels := _levels(mixture, shape.length)).max()
            lanes.insert(0, Lane(MICROPHONE, "as recorded", GREY, _band(levels, top)))
        if background:  # at the time of the first talker's clip, to tell what that leaves out
            [rest] = _stretches(background, starts[:1], size)
            clip = _clip("Background", rest, mixed[0], starts[0], cues[0], shape)
            outline = _band(_levels(background, shape.length), top)
            lanes.append(Lane("Background", "everything else", GREY, outline, clip))
        return replace(turns, lanes=lanes)

    @property
    def duration(self) -> float:
        return self.activity.duration

    def along(self, seconds: float) -> float:
        """In per cent."""
        return 100 * seconds / self.duration

    def ticks(self) -> list[tuple[float, float]]:
        """As a Sound's."""
        return [(t, self.along(t)) for t in round_times(self.duration) if self.along(t) < LAST_TICK]


def _if_in_time(signal: Piecewise | None, shape: Shape) -> Piecewise | None:
    """A file that was cut off says that it is longer than its sources."""
    fits = signal and signal.shape.rate == shape.rate and signal.shape.length >= shape.length
    return signal if fits else None


def _best_cue(turns: Array) -> float:
    """Just before the turn that opens the clip with most of this talker."""
    if not len(turns):
        return 0
    talked = np.cumsum(np.diff(turns.ravel(), prepend=0) * (np.arange(turns.size) % 2))
    within = np.interp(turns[:, 0] + CLIP_SECONDS - LEAD_IN, turns.ravel(), talked) - talked[::2]
    return max(float(turns[within.argmax(), 0]) - LEAD_IN, 0)


def _stretches(signal: Piecewise, starts: Sequence[int], size: int) -> list[Array]:
    """`size` samples from each of the `starts`, which may be in any order, in one reading."""
    forward = sorted(set(starts))
    read = signal.stretches((start, start + size) for start in forward)
    by_start = dict(zip(forward, read, strict=True))
    return [by_start[start] for start in starts]


def _clip(name: str, own: Array, mixed: Array | None, start: int, cue: float, whole: Shape) -> Clip:
    parts = [own] if mixed is None else [own, mixed]
    width = min(whole.channels_per_source, *map(len, parts))
    names = tuple(each for each in (name, MICROPHONE)[: len(parts)] for _ in range(width))
    shape = Shape(len(names), whole.length, whole.rate, names, channels_per_source=width)
    sound = Sound(shape, start / whole.rate, shape.signal(np.vstack([p[:width] for p in parts])))
    return Clip(sound, sound.tracks("Source"), cue - sound.start)


def _levels(signal: Piecewise, length: int) -> Array:
    """The first channel's standard deviation, in equal parts of its first `length` samples."""
    edges = np.linspace(0, length, min(LEVELS, length) + 1).astype(int).tolist()
    return np.array([part[0].std() for part in signal.stretches(pairwise(edges))])


def _bars(spans: Array) -> str:
    """A turn is at least wide enough to see."""
    return "".join(
        f"M{min(start, WIDTH - 1):.1f} 14h{(wide := max(stop - start, 1)):.1f}v72h-{wide:.1f}z"
        for start, stop in spans
    )


def _band(levels: Array, top: float) -> str:
    """Levels up to `top`, mirrored about the middle. Their root keeps a quiet part in sight."""
    levels = levels / (max(top, levels.max()) or 1)
    xs, heights = np.linspace(0, WIDTH, len(levels)), 1 + 45 * np.sqrt(levels)
    around = zip(np.r_[xs, xs[::-1]], 50 + np.r_[-heights, heights[::-1]], strict=True)
    return "M" + " ".join(f"{x:.1f},{y:.0f}" for x, y in around) + "z"
