"""How a long recording is cut up, and joined again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from flowbss.context import Context
from flowbss.devices import Device
from flowbss.numerics import Array
from flowbss.piecewise import Piecewise, Span

# Over all channels. `auto` peaks at over 100 bytes for each, and at twice that on a GPU, where a
# run's fixed costs count for more.
SAMPLES_AT_ONCE = {"cpu": 7.5e6, "cuda": 2.5e7}
LOWEST_RATE = 8000  # slower signals are cut as if they were this fast


@dataclass(frozen=True)
class Layout:
    """Lengths in samples. One run of a graph takes a `segment`, and `excerpts` of `excerpt`."""

    segment: int
    overlap: int
    excerpt: int
    excerpts: int

    @classmethod
    def suiting(cls, rate: float, channels: int, device: Device = "cpu") -> "Layout":
        """Half a minute of excerpts, and as long a segment as memory allows, up to two minutes."""
        second = round(max(rate, LOWEST_RATE))
        seconds = round(np.clip(SAMPLES_AT_ONCE[device] / (second * channels) - 30, 24, 114))
        return cls(seconds * second, overlap=3 * second, excerpt=5 * second, excerpts=6)

    def is_long(self, length: int) -> bool:
        """Whether it is more than one run takes."""
        return length > self.segment + self.excerpt * self.excerpts

    def spans(self, length: int) -> list[Span]:
        """Segments of about equal length, each sharing `overlap` samples with the next."""
        stride = length - self.overlap
        count = max(-(-stride // (self.segment - self.overlap)), 1)
        return [
            (stride * n // count, stride * (n + 1) // count + self.overlap) for n in range(count)
        ]

    def mapped(
        self, work: Callable[[Array], Array], signal: Piecewise, context: Context
    ) -> Iterator[Array]:
        """The result of `work` on each segment of `signal`, joined without a click.

        A filter's output is wrong near a cut, so only the middle third of an overlap is faded.
        """
        spans, tail = self.spans(signal.shape.length), None
        rise = ramp(3 * np.arange(self.overlap) / self.overlap - 1)
        segments = signal.stretches(spans)
        for done in context.progress(len(spans)):
            result = work(next(segments))
            start = 0 if tail is None else self.overlap
            stop = result.shape[1] - (self.overlap if done + 1 < len(spans) else 0)
            if tail is not None:
                yield tail + rise * (result[:, :start] - tail)
            yield result[:, start:stop].copy()
            tail = result[:, stop:].copy()
            del result  # or it would outlive the next segment's work


def ramp(position: Array) -> Array:
    """0 up to a position of 0, 1 from a position of 1, and half a cosine between."""
    return np.asarray(np.sin(np.pi / 2 * np.clip(position, 0, 1)) ** 2)
