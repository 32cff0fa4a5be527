"""Signals that need not fit in memory: they are gone through in pieces, from the start."""

import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flowbss.errors import FlowError
from flowbss.memory import require_memory
from flowbss.numerics import Array
from flowbss.values import Signal

PIECE = 1 << 16  # samples at a time, so that Ctrl-C is heard

Span = tuple[int, int]  # the first sample, and the one after the last


@dataclass(frozen=True)
class Shape:
    """All that a Signal says of itself, but for its samples."""

    channels: int
    length: int
    rate: float
    names: tuple[str, ...] = ()
    microphones: int = 0

    @classmethod
    def of(cls, signal: Signal) -> "Shape":
        return cls(signal.channels, signal.length, signal.rate, signal.names, signal.microphones)

    @property
    def sources(self) -> int:
        return self.channels // max(self.microphones, 1)

    @property
    def duration(self) -> float:
        return self.length / self.rate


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

    def whole(self) -> Signal:
        shape = self.shape
        require_memory(8 * shape.channels * shape.length, "holding all of it")
        data, filled = np.empty((shape.channels, shape.length)), 0
        for piece in self.pieces():
            data[:, filled : filled + piece.shape[1]] = piece
            filled += piece.shape[1]
        data = data[:, :filled]  # a file that was cut off holds less than its header says
        return Signal(data, shape.rate, names=shape.names, microphones=shape.microphones)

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
            held = np.hstack(parts)
            yield held[:, : stop - start]

    @cached_property
    def measures(self) -> Measures:
        sums, squares, peaks = np.zeros((3, self.shape.channels))
        for piece in self.pieces():
            sums += piece.sum(axis=1, dtype=np.float64)
            squares += np.einsum("ct,ct->c", piece, piece, dtype=np.float64)
            np.maximum(peaks, np.abs(piece).max(axis=1), out=peaks)
        return Measures(sums / self.shape.length, squares / self.shape.length, peaks)

    @property
    def levels(self) -> Array:
        """As a Signal's."""
        shape, amplitudes = self.shape, np.sqrt(self.measures.powers)[:, None]
        return Signal(amplitudes, shape.rate, microphones=shape.microphones).levels


class Held(Piecewise):
    """A signal that is in memory after all."""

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
        self.shape = replace(origin.shape, channels=len(rows), names=names)

    def pieces(self) -> Iterator[Array]:
        return (piece[self.rows] for piece in self.origin.pieces())


class Stacked(Piecewise):
    """The channels of several, which have one rate and length."""

    def __init__(self, parts: Sequence[Piecewise]) -> None:
        self.parts = parts
        self.shape = replace(parts[0].shape, channels=sum(part.shape.channels for part in parts))

    def pieces(self) -> Iterator[Array]:
        length = self.shape.length
        spans = [(start, min(start + PIECE, length)) for start in range(0, length, PIECE)]
        return map(np.vstack, zip(*(part.stretches(spans) for part in self.parts), strict=True))


class Spool(Piecewise):
    """`pieces`, kept as float32 in a nameless file that the system removes, come what may.

    It lies on the disk of `folder`, as the folder for temporary files is often memory.
    """

    def __init__(self, pieces: Iterable[Array], shape: Shape, folder: Path) -> None:
        self.shape, folder = shape, folder.absolute()
        folder = next(path for path in (folder, *folder.parents) if path.is_dir())
        try:
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for piece in pieces:
                self._file.write(np.ascontiguousarray(piece.T, np.float32).data)
            self._file.flush()
        except OSError as error:
            size = 8 * shape.channels * shape.length / 1e9
            raise FlowError(
                f"cannot write in {folder} ({error.strerror}): the work needs up to {size:.1f} GB"
            ) from None

    def pieces(self) -> Iterator[Array]:
        width = 4 * self.shape.channels
        for start in range(0, self.shape.length, PIECE):
            self._file.seek(start * width)
            yield (
                np.frombuffer(self._file.read(PIECE * width), np.float32).reshape(-1, width // 4).T
            )
