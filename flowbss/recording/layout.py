"""How a long recording is cut up, and joined again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from flowbss.authoring.context import Context
from flowbss.numerics import Array
from flowbss.values.devices import Device
from flowbss.values.piecewise import Piecewise, Shape, Span
from flowbss.values.segments import Segment

# Over all channels. `auto` peaks at over 100 bytes for each, and at twice that on a GPU, where a
# run's fixed costs count for more.
SAMPLES_AT_ONCE = {"cpu": 7.5e6, "cuda": 2.5e7}
LOWEST_RATE = 8000  # slower signals are cut as if they were this fast
RUN_SECONDS = 54, 144  # a shorter run has too little to learn from, and in a longer one people move
EXCERPTS, EXCERPT_SECONDS = 6, 5  # a sentence or two from each talker of a usual meeting
OVERLAP_SECONDS = 3  # a second to fade over, and on either side a second for the longest filters


@dataclass(frozen=True)
class Layout:
    """Lengths in samples. One run of a graph takes a `segment`, and `excerpts` of `excerpt`."""

    segment: int
    overlap: int
    excerpt: int
    excerpts: int

    @classmethod
    def suiting(cls, rate: float, channels: int, device: Device = "cpu") -> "Layout":
        """Runs that are as long as memory allows, of which excerpts take at most a third."""
        second = round(max(rate, LOWEST_RATE))
        run = round(np.clip(SAMPLES_AT_ONCE[device] / (second * channels), *RUN_SECONDS))
        excerpt = min(EXCERPT_SECONDS, run // (3 * EXCERPTS))
        segment = run - EXCERPTS * excerpt
        return cls(segment * second, OVERLAP_SECONDS * second, excerpt * second, EXCERPTS)

    def is_long(self, length: int) -> bool:
        """Whether it is more than one run takes."""
        return length > self.segment + self.excerpt * self.excerpts

    @property
    def without_excerpts(self) -> "Layout":
        """For runs that need no excerpts, and so have room for longer segments."""
        return replace(self, segment=self.segment + self.excerpt * self.excerpts, excerpts=0)

    def placed(self, value: object, span: Span, recording: Shape) -> Segment:
        """A value for one of the spans. Neighbours meet in the middle of their overlap."""
        (first, last), rate = span, recording.rate
        start = first + self.overlap / 2 if first else 0
        stop = last - self.overlap / 2 if last < recording.length else last
        return Segment(value, first / rate, start / rate, stop / rate)

    def spans(self, length: int) -> list[Span]:
        """Segments of about equal length, each sharing `overlap` samples with the next."""
        stride = length - self.overlap
        count = max(-(-stride // (self.segment - self.overlap)), 1)
        return [
            (stride * n // count, stride * (n + 1) // count + self.overlap) for n in range(count)
        ]

    def segments(self, signal: Piecewise, context: Context) -> Iterator[tuple[Span, Array]]:
        """Each span with its samples, shown as progress."""
        spans = self.spans(signal.shape.length)
        for _, span, samples in zip(
            context.progress(len(spans)), spans, signal.stretches(spans), strict=True
        ):
            yield span, samples

    def mapped(
        self, work: Callable[[Array], Array], signal: Piecewise, context: Context
    ) -> Iterator[Array]:
        """The result of `work` on each segment of `signal`, joined without a click."""
        fade = Crossfade(self.overlap, signal.shape.length)
        for span, samples in self.segments(signal, context):
            yield fade.finished(work(samples), span)


class Crossfade:
    """Joins the segments of a signal of `length` samples, which each `overlap` the next.

    A filter's output is wrong near a cut, so only the middle third of an overlap is faded.
    """

    def __init__(self, overlap: int, length: int) -> None:
        self._overlap, self._length = overlap, length
        self._tail: Array | None = None

    def finished(self, samples: Array, span: Span) -> Array:
        """Take the next segment, and return the samples that no later one will change."""
        overlap, count = self._overlap, span[1] - span[0]
        stop = count if span[1] == self._length else count - overlap
        done = samples[:, :stop].copy()
        if self._tail is not None:
            rise = ramp(3 * np.arange(overlap) / overlap - 1)
            done[:, :overlap] = self._tail + rise * (done[:, :overlap] - self._tail)
        self._tail = samples[:, stop:count].copy()
        return done


def ramp(position: Array) -> Array:
    """0 up to a position of 0, 1 from a position of 1, and half a cosine between."""
    return np.asarray(np.sin(np.pi / 2 * np.clip(position, 0, 1)) ** 2)
