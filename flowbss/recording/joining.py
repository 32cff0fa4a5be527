"""Joining the values that one output of a method gave for the segments of a long recording.

| type | for the whole recording |
|---|---|
| Signal | the segments faded into each other, on disk |
| a Joinable, such as Activity | what its own `join` makes of them |
| Spectrogram, Images, Masks | nothing, as they would not fit in memory |
| any other, such as History | what the method gave for the excerpts |
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from flowbss.recording.layout import Crossfade, Layout
from flowbss.values.images import Images
from flowbss.values.masks import Masks
from flowbss.values.piecewise import Shape, Span, Spool
from flowbss.values.segments import Joinable, Segment
from flowbss.values.signals import Signal, Spectrogram

TOO_LARGE = (Spectrogram, Images, Masks)


class Joiner(ABC):
    @abstractmethod
    def add(self, value: Any, span: Span) -> None:
        """Take the next segment's value, which starts with that `span`. It may be empty (None)."""

    @abstractmethod
    def joined(self) -> Any:
        """The value for the whole recording."""


def runs_along_time(value: object) -> bool:
    return isinstance(value, Signal | Joinable)


def joiner_for(example: Any, recording: Shape, layout: Layout, folder: Path | None) -> Joiner:
    """For values like `example`, which run along time."""
    if isinstance(example, Signal):
        return SignalJoiner(replace(Shape.of(example), length=recording.length), layout, folder)
    return Collector(type(example), recording, layout)


class SignalJoiner(Joiner):
    def __init__(self, shape: Shape, layout: Layout, folder: Path | None) -> None:
        self._fade, self._spool = Crossfade(layout.overlap, shape.length), Spool(shape, folder)

    def add(self, value: Signal | None, span: Span) -> None:
        samples = value.data if value else np.zeros((self._spool.shape.channels, span[1] - span[0]))
        self._spool.append(self._fade.finished(samples, span))

    def joined(self) -> Spool:
        return self._spool


class Collector(Joiner):
    """Keeps every segment's value for its type to join."""

    def __init__(self, kind: type[Joinable], recording: Shape, layout: Layout) -> None:
        self._kind, self._recording, self._layout = kind, recording, layout
        self._segments: list[Segment] = []

    def add(self, value: Joinable | None, span: Span) -> None:
        if value is not None:
            self._segments.append(self._layout.placed(value, span, self._recording))

    def joined(self) -> Joinable | None:
        return self._kind.join(self._segments) if self._segments else None
