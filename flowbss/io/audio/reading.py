"""An audio file of any kind, as a signal that stays on disk."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile as sf

from flowbss.errors import FlowError
from flowbss.io.audio.chunks import read_at
from flowbss.io.audio.lossless import Lossless
from flowbss.numerics import Array
from flowbss.values.piecewise import Piecewise, Shape
from flowbss.values.signals import check_finite

if TYPE_CHECKING:
    from flowbss.io.audio.lossy import Lossy

_SUFFIXES = """
    wav wave bwf w64 rf64 flac aif aiff aifc au snd caf sph wv ape tta
    ogg oga opus spx mp3 mp2 m4a m4b aac ac3 amr wma mka weba
    mp4 m4v mov webm mkv 3gp 3g2 avi wmv mts m2ts mpg mxf ogv
"""
AUDIO_SUFFIXES = {f".{suffix}" for suffix in _SUFFIXES.split()}
_OGG_OR_MP3 = re.compile(rb"OggS|ID3|\xff[\xe0-\xff]")


class AudioFile(Piecewise):
    """The channels of one file, from `start` for `duration` seconds or to its end, left on disk.

    `faults` says what is wrong with that stretch of it.
    """

    def __init__(self, path: Path, start: float = 0, duration: float | None = None) -> None:
        self.path, duration = path, duration or math.inf
        with self._naming_it():
            self._file = file = _open(path, start + duration)
            self.first = round(min(start * file.rate, file.length))
            stop = self.first + round(min(duration * file.rate, file.length - self.first))
            if stop <= self.first:
                from_start = f" from {start:g} s on, as it is {stop / file.rate:g} s long"
                raise FlowError(f"it has no samples{from_start if stop else ''}")
        self.shape, self.format = Shape(file.channels, stop - self.first, file.rate), file.format
        self.faults = [text for (a, b), text in file.faults.items() if a < stop and b > self.first]

    def pieces(self) -> Iterator[Array]:
        position = self.first
        with self._naming_it():
            for samples in filter(len, self._file.pieces(position, position + self.shape.length)):
                check_finite(piece := np.ascontiguousarray(samples.T), self.shape.rate, position)
                position += len(samples)
                yield piece

    @contextmanager
    def _naming_it(self) -> Iterator[None]:
        try:
            yield
        except (FlowError, OSError) as error:
            raise FlowError(f"{self.path}: {getattr(error, 'strerror', error)}") from None


def _open(path: Path, seconds: float) -> "Lossless | Lossy":
    """libsndfile reads Ogg and MP3 too, but stops short in many of them."""
    if not _OGG_OR_MP3.match(read_at(path, 0, 4)) and path.suffix.lower() != ".raw":
        with suppress(sf.LibsndfileError):
            if not (file := Lossless(path)).format.subtype.startswith("MPEG"):
                return file
    from flowbss.io.audio.lossy import Lossy

    return Lossy(path, seconds)
