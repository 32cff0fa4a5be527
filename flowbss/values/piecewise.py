"""Signals that need not fit in memory: they are gone through in pieces, from the start."""

import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.memory import require_memory
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal

PIECE = 1 << 16  # samples at a time, so that Ctrl-C takes effect soon

Span = tuple[int, int]  # the first sample, and the one after the last


@dataclass(frozen=True)
class Shape:
    """A Signal's size, rate and labels, without its samples."""

    channels: int
    length: int
    rate: float
    names: tuple[str, ...] = ()
    projected: bool = False
    channels_per_source: int = 1
    units: tuple[str, ...] = ()

    @classmethod
    def of(cls, signal: Signal) -> "Shape":
        labels = signal.names, signal.projected, signal.channels_per_source, signal.units
        return cls(signal.channels, signal.length, signal.rate, *labels)

    def signal(self, data: Array) -> Signal:
        """`data` (channels, any samples) with this rate and these labels."""
        return Signal(
            data,
            self.rate,
            names=self.names,
            units=self.units,
            projected=self.projected,
            channels_per_source=self.channels_per_source,
        )

    @property
    def sources(self) -> int:
        return self.channels // self.channels_per_source

    @property
    def duration(self) -> float:
        return self.length / self.rate

    @property
    def piece_spans(self) -> list[Span]:
        """All the samples, PIECE at a time."""
        return [(start, min(start + PIECE, self.length)) for start in range(0, self.length, PIECE)]


class Measures(NamedTuple):
    """Of each channel, (channels,)."""

    means: Array
    powers: Array
    peaks: Array


class Piecewise(ABC):
    """A signal that can be read any number of times, but only straight through."""

    shape: Shape

    @abstractmethod
    def pieces(self) -> Iterator[Array]:
        """All the samples in order, as arrays (channels, samples)."""

    def samples(self) -> Array:
        """All of them, in a new array (channels, samples)."""
        shape = self.shape
        require_memory(8 * shape.channels * shape.length, "holding all of it")
        data, filled = np.empty((shape.channels, shape.length)), 0
        for piece in self.pieces():
            data[:, filled : filled + piece.shape[1]] = piece
            filled += piece.shape[1]
        return data[:, :filled]  # a file that was cut off holds less than its header says

    def whole(self) -> Signal:
        return self.shape.signal(sealed(self.samples()))

    def stretches(self, spans: Iterable[Span]) -> Iterator[Array]:
        """The samples of each span. Spans go forward, and may overlap or leave gaps."""
        pieces, end = self.pieces(), 0
        held = np.empty((self.shape.channels, 0))
        for start, stop in spans:
            parts = [held[:, held.shape[1] - max(end - start, 0) :]]
            while end < stop:
                if (piece := next(pieces, None)) is None:
                    raise FlowError(
                        f"the recording breaks off before the {self.shape.duration:.3f} s that its "
                        f"header states: read it with a duration of {int(end / self.shape.rate)}"
                    )
                if end + piece.shape[1] > start:
                    parts.append(piece[:, max(start - end, 0) :])
                end += piece.shape[1]
            # Files give their samples interleaved, and all that follows is quicker by channel.
            size = len(held), sum(part.shape[1] for part in parts)
            held = np.concatenate(parts, axis=1, out=np.empty(size))
            yield held[:, : stop - start]

    def __repr__(self) -> str:
        shape = self.shape
        return f"Piecewise({counted(shape.channels, 'channel')}, {shape.duration:g} s)"

    @cached_property
    def measures(self) -> Measures:
        sums, squares, peaks = np.zeros((3, self.shape.channels))
        for piece in map(np.ascontiguousarray, self.pieces()):  # or each sum would stride
            sums += piece.sum(axis=1, dtype=np.float64)
            squares += np.einsum("ct,ct->c", piece, piece, dtype=np.float64)
            np.maximum(peaks, np.abs(piece).max(axis=1), out=peaks)
        return Measures(sums / self.shape.length, squares / self.shape.length, peaks)

    @property
    def levels(self) -> Array:
        """As a Signal's."""
        return self.shape.signal(np.sqrt(self.measures.powers)[:, None]).levels


class Held(Piecewise):
    """A Signal in memory, for code that takes a Piecewise."""

    def __init__(self, signal: Signal) -> None:
        self.signal, self.shape = signal, Shape.of(signal)

    def pieces(self) -> Iterator[Array]:
        for start in range(0, self.shape.length, PIECE):
            yield self.signal.data[:, start : start + PIECE]

    def whole(self) -> Signal:
        return self.signal


class Picked(Piecewise):
    """Some channels of another, in the order of `rows`."""

    def __init__(self, origin: Piecewise, rows: Sequence[int]) -> None:
        self.origin, self.rows = origin, list(rows)
        names = tuple(origin.shape.names[row] for row in rows if origin.shape.names)
        units = tuple(origin.shape.units[row] for row in rows if origin.shape.units)
        self.shape = replace(origin.shape, channels=len(rows), names=names, units=units)

    def pieces(self) -> Iterator[Array]:
        return (piece[self.rows] for piece in self.origin.pieces())


class Stacked(Piecewise):
    """The channels of several, which have one rate and length."""

    def __init__(self, parts: Sequence[Piecewise]) -> None:
        self.parts = parts
        self.shape = replace(parts[0].shape, channels=sum(part.shape.channels for part in parts))

    def pieces(self) -> Iterator[Array]:
        spans = self.shape.piece_spans
        return map(np.vstack, zip(*(part.stretches(spans) for part in self.parts), strict=True))


class Spool(Piecewise):
    """Samples that are appended to a nameless file, which the system removes, come what may.

    Given a `folder`, the file is float32 on that disk, as the system's temporary folder is often
    held in memory. Without one, it is float64 in the temporary folder.
    """

    def __init__(self, shape: Shape, folder: Path | None, pieces: Iterable[Array] = ()) -> None:
        self.shape, self._dtype = shape, np.dtype(np.float32 if folder else np.float64)
        folder = (folder or Path(tempfile.gettempdir())).absolute()
        self._folder = next(path for path in (folder, *folder.parents) if path.is_dir())
        with self._writing():
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        self._reading = threading.Lock()
        weakref.finalize(self, self._file.close)
        for piece in pieces:
            self.append(piece)

    def append(self, piece: Array) -> None:
        with self._writing():
            self._file.write(np.ascontiguousarray(piece.T, self._dtype).data)
            self._file.flush()

    def pieces(self) -> Iterator[Array]:
        channels = self.shape.channels
        width = self._dtype.itemsize * channels
        for start in range(0, self.shape.length, PIECE):
            with self._reading:  # several threads may each write a file from it
                self._file.seek(start * width)
                data = self._file.read(PIECE * width)
            yield np.frombuffer(data, self._dtype).reshape(-1, channels).T

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            size = 8 * self.shape.channels * self.shape.length / 1e9
            raise FlowError(
                f"cannot write in {self._folder} ({error.strerror}): the work needs up to "
                f"{size:.1f} GB"
            ) from None
