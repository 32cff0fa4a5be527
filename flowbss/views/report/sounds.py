"""A signal of any length as a few tracks to hear and see."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flowbss.errors import counted
from flowbss.values.piecewise import Held, Piecewise, Shape
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal
from flowbss.views.report import media

EXCERPT_SECONDS = 20  # the page holds its sound as WAV, so this sets its size
EXCERPT_SAMPLES = 4000  # at least, for a slow signal
MOST_TRACKS = 16  # for the same reason
PEAK = 0.9  # leaves room for resampling to overshoot
LAST_TICK = 95  # per cent along an axis: a later label would run off its end


class Track(NamedTuple):
    """One source or channel: `audio` and a `spectrogram`, or for a slow signal its `trace`."""

    name: str
    level: float
    audio: str | None = None
    spectrogram: str | None = None
    trace: media.Trace | None = None


@dataclass(frozen=True)
class Sound:
    """The `excerpt` from `start` seconds into a signal of this `shape`, with its first sources."""

    shape: Shape
    start: float
    excerpt: Signal

    @classmethod
    def of(
        cls, signal: Signal | Piecewise, end: int | None = None, seconds: float = EXCERPT_SECONDS
    ) -> "Sound":
        """From the middle, as a long recording often starts before anyone speaks."""
        signal = Held(signal) if isinstance(signal, Signal) else signal
        shape = replace(signal.shape, length=end or signal.shape.length)
        width = shape.channels_per_source
        length = min(max(round(seconds * shape.rate), EXCERPT_SAMPLES), shape.length)
        first = (shape.length - length) // 2
        samples = next(signal.stretches([(first, first + length)]))[: MOST_TRACKS * width]
        excerpt = Signal(samples, shape.rate, channels_per_source=width)
        return cls(shape, first / shape.rate, excerpt)

    @property
    def audible(self) -> bool:
        return self.shape.rate >= LOWEST_AUDIO_RATE

    @property
    def highest_hz(self) -> float:
        return min(media.HIGHEST_HZ, self.shape.rate / 2)

    @property
    def noun(self) -> str:
        return "Source" if self.shape.projected else "Channel"

    @property
    def caption(self) -> str:
        shape = self.shape
        count = counted(shape.sources, self.noun.lower())
        text = f"{count}, {shape.duration:.1f} s at {shape.rate:g} Hz"
        if self.excerpt.length < shape.length:
            text += f"; the middle {self.excerpt.duration:.0f} s"
        return text

    def ticks(self) -> list[tuple[float, float]]:
        """Round times within the excerpt, each with how far along it is in per cent."""
        from matplotlib.ticker import MaxNLocator

        start, duration = self.start, self.excerpt.duration
        times = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(start, start + duration)
        along = [(float(time), float(100 * (time - start) / duration)) for time in times]
        return [tick for tick in along if 0 <= tick[1] < LAST_TICK]

    def tracks(self, noun: str = "", most: int = MOST_TRACKS, pictures: bool = True) -> list[Track]:
        """All turned up or down together. A source at several microphones plays the first two.

        Without names of their own, sources count from 1 as their files do, and the rest from 0.
        """
        noun = noun or self.noun
        excerpt, width = self.excerpt, self.shape.channels_per_source
        samples = excerpt.data.reshape(excerpt.sources, width, -1)[:most, :2]
        samples = samples / (np.abs(samples).max() or 1) * PEAK
        numbered = [f"{noun} {n + (noun == 'Source')}" for n in range(len(samples))]
        names = self.shape.names[::width] or numbered
        tracks = list(map(Track, names, excerpt.levels[:most].tolist()))
        for n, track in enumerate(tracks):
            if self.audible:
                tracks[n] = track._replace(audio=media.playable(samples[n], excerpt.rate))
            else:
                tracks[n] = track._replace(trace=media.trace(samples[n, 0]))
        if self.audible and pictures:
            drawn = media.spectrograms(samples[:, 0], excerpt.rate)
            return [t._replace(spectrogram=each) for t, each in zip(tracks, drawn, strict=True)]
        return tracks
