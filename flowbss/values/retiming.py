"""A recording on another recorder's clock, and back on its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, repeat, tee

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.clocks import Clock
from flowbss.numerics.inpainting import LONGEST_GAP, inpainted
from flowbss.values.piecewise import PIECE, Piecewise, Shape, Span, Stacked

MARGIN = 0.004  # seconds on either side of a loss, whose moment is not known to the sample
CONTEXT = 3  # seconds on either side of a gap, from which it is filled


class Shifted(Piecewise):
    """Another from its sample `first` on, resampled by `rates`, and silent where it is missing."""

    def __init__(
        self, origin: Piecewise, first: int, rates: tuple[float, float], length: int, rate: float
    ) -> None:
        self.shape = Shape(origin.shape.channels, length, rate)
        self._origin, self._first, self._rates = origin, first, rates

    def pieces(self) -> Iterator[Array]:
        channels, left, stop = self.shape.channels, self.shape.length, self._origin.shape.length
        silence = np.zeros((channels, PIECE))
        starts = range(max(self._first, 0), stop, PIECE)
        pieces: Iterable[Array] = chain(
            (silence[:, :-start] for start in range(self._first, 0, PIECE)),
            self._origin.stretches((start, min(start + PIECE, stop)) for start in starts),
        )
        if self._rates[0] != self._rates[1]:
            pieces = resampled(pieces, channels, *self._rates)
        for piece in chain(pieces, repeat(silence)):
            if kept := min(piece.shape[1], left):
                yield piece[:, :kept]
            if not (left := left - kept):
                return


class Warped(Piecewise):
    """Another, read `shifts` seconds ahead at `times`, and linearly between them.

    It is silent where the reading stands still, as over samples that were lost.
    """

    def __init__(self, origin: Piecewise, times: Array, shifts: Array, length: int) -> None:
        self.shape = replace(origin.shape, length=length)
        self._origin, self._knots = origin, (times * self.shape.rate, shifts * self.shape.rate)

    def pieces(self) -> Iterator[Array]:
        from flowbss.numerics.interpolation_kernels import REACH, interpolated

        def span(positions: Array) -> tuple[int, int]:
            first = np.clip(int(positions[0]) - REACH, 0, (stop := self._origin.shape.length) - 1)
            return first, np.clip(int(positions[-1]) + REACH + 1, first + 1, stop)

        wanted, ahead = tee(self._positions())
        for positions, held in zip(wanted, self._origin.stretches(map(span, ahead)), strict=True):
            inside = positions[:-1] - span(positions)[0]
            yield np.array([interpolated(row, inside) for row in held]) * (np.diff(positions) > 0.5)

    def _positions(self) -> Iterator[Array]:
        """Where each piece's samples lie in the origin, and the next piece's first."""
        for start in range(0, self.shape.length, PIECE):
            index = np.arange(start, min(start + PIECE, self.shape.length) + 1)
            yield index + np.interp(index, *self._knots)


class Retimed(Shifted):
    """`length` samples of a recording at the first's `rate`, from the first's moment `begin`."""

    def __init__(
        self, origin: Piecewise, clock: Clock, begin: float, length: int, rate: float
    ) -> None:
        self._clock, self._begin, self._own = clock, begin, (own := origin.shape)
        if clock.slips.any():
            steady_length = round(clock.steady_time(clock.end(own.duration)) * own.rate)
            origin = Warped(origin, clock.steady_time(clock.times), clock.slips, steady_length)
        first = round(clock.steady_time(begin) * own.rate)
        super().__init__(origin, first, (own.rate * (1 + clock.drift), rate), length, rate)

    @property
    def gaps(self) -> list[Span]:
        """Where it is silent, because the recorder lost samples."""
        losses = [
            (b.time - MARGIN, b.time - b.jump + MARGIN) for b in self._clock.breaks if b.jump < 0
        ]
        spans = np.rint((np.reshape(losses, (-1, 2)) - self._begin) * self.shape.rate).astype(int)
        return [(a, b) for a, b in spans.clip(0, self.shape.length).tolist() if a < b]

    def on_own_clock(self, signal: Piecewise) -> Piecewise:
        """A signal on this clock, at the moments of the recording's own samples."""
        (true_rate, rate), steady, clock = self._rates, self._origin.shape, self._clock
        signal = Shifted(signal, 0, (rate, true_rate), steady.length - self._first, steady.rate)
        signal = Shifted(signal, -self._first, (1, 1), steady.length, steady.rate)
        if not clock.slips.any():
            return signal
        return Warped(signal, clock.own_time(clock.times), -clock.slips, self._own.length)


class Mended(Piecewise):
    """The channels of several recorders, in which each one's short gaps are filled from the others.

    A separator cancels one channel with another, so a gap in only one would come out as a burst.
    """

    def __init__(self, parts: Sequence[Retimed]) -> None:
        self._parts, self._stacked = parts, Stacked(parts)
        self.shape = self._stacked.shape

    def pieces(self) -> Iterator[Array]:
        fills, start = self._fills, 0
        for piece in self._stacked.pieces():
            for row, at, values in fills:
                if (a := max(at, start)) < (b := min(at + len(values), start + piece.shape[1])):
                    piece[row, a - start : b - start] = values[a - at : b - at]
            start += piece.shape[1]
            yield piece

    @cached_property
    def _fills(self) -> list[tuple[int, int, Array]]:
        """A row, a first sample and the values, for each gap in each channel."""
        rate, reach, fills = self.shape.rate, round(CONTEXT * self.shape.rate), []
        owners = np.repeat(range(len(self._parts)), [p.shape.channels for p in self._parts])
        gaps = sorted((a, b, n) for n, part in enumerate(self._parts) for a, b in part.gaps)
        gaps = [(a, b, n) for a, b, n in gaps if b - a <= LONGEST_GAP * rate]
        spans = [(max(a - reach, 0), min(a + reach, self.shape.length)) for a, _, _ in gaps]
        stretches = self._stacked.stretches(spans)
        for (a, b, n), (start, _), around in zip(gaps, spans, stretches, strict=True):
            for row in np.flatnonzero(owners == n).tolist():
                rows = [row, *np.flatnonzero(owners != n)]
                fills.append((row, a, inpainted(around[rows], slice(a - start, b - start), rate)))
        return fills


def resampled(pieces: Iterable[Array], channels: int, rate: float, to: float) -> Iterator[Array]:
    import soxr

    stream = soxr.ResampleStream(rate, to, channels, dtype="float64", quality="VHQ")
    for piece in pieces:
        yield stream.resample_chunk(np.ascontiguousarray(piece.T, np.float64)).T
    yield stream.resample_chunk(np.empty((0, channels)), last=True).T
