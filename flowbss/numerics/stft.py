"""The short-time Fourier transform and its exact inverse."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.threads import chunks, map_chunks

MAX_SIZE = 1 << 20  # samples in a frame: 22 s at 48 kHz, far beyond any room's echoes
FFT_BATCH = 4  # frames that NumPy's FFT transforms side by side
MOST_FRAME_COST = 4096  # so that a chunk's frames fill whole cache lines of the transposed spectra

Window = Literal["hann", "sqrt_hann", "hamming", "blackman", "rectangular"]

_COSINE_TERMS = {
    "hann": (0.5, -0.5),
    "sqrt_hann": (0.5, -0.5),
    "hamming": (0.54, -0.46),
    "blackman": (0.42, -0.5, 0.08),
    "rectangular": (1.0,),
}


@dataclass(frozen=True)
class Framing:
    """How a signal is cut into frames: `size` samples every `hop`, under a periodic window.

    The signal is padded with `size - hop` zeros in front, so that its first and last samples lie
    under as many frames as any other. The transform is orthonormal: it divides by sqrt(size).
    """

    size: int
    hop: int
    window: Window = "hann"

    @property
    def bins(self) -> int:
        return self.size // 2 + 1

    @property
    def padding(self) -> int:
        return self.size - self.hop

    def frames(self, length: int) -> int:
        """How many frames cover `length` samples."""
        return -(-(length + self.padding) // self.hop)

    def centres(self, length: int) -> Array:
        """The sample in the middle of each frame."""
        return np.arange(self.frames(length)) * self.hop + (self.hop - self.size / 2)

    @property
    def analysis_window(self) -> Array:
        return _windows(self)[0]

    @property
    def coverage(self) -> Array:
        """The sum of the squared windows over each sample of a frame, (size,)."""
        return _windows(self)[1]

    def analyse(self, samples: Array, precision: DTypeLike = np.float64) -> Array:
        """(channels, samples) to (bins, channels, frames), in the given real precision."""
        channels, frames = len(samples), self.frames(samples.shape[1])
        kind = np.result_type(precision, np.complex64)
        spectra = np.empty((self.bins, channels, frames), kind, like=samples)

        def transform(part: slice) -> None:
            for channel in range(channels):
                spectra[:, channel, part] = self.rows(samples[channel], precision, part).T

        map_chunks(transform, frames, self._frame_cost)
        return spectra

    def synthesise(self, spectra: Array, length: int) -> Array:
        """(bins, channels, frames) to (channels, length): the least-squares inverse."""
        _, channels, frames = spectra.shape
        padded = np.empty((channels, frames * self.hop), like=spectra)

        def overlap_add(part: slice) -> tuple[int, Array]:
            """Adds up the frames of `part`, and returns the tail that reaches into later parts."""
            start, stop, tails = part.start * self.hop, part.stop * self.hop, []
            for channel in range(channels):
                total = self._added_up(spectra[:, channel, part].T.copy(order="C"))
                padded[channel, start:stop] = total[: stop - start]
                tails.append(total[stop - start :].copy())
            return stop, np.stack(tails)[:, : padded.shape[1] - stop]

        for start, tail in map_chunks(overlap_add, frames, self._frame_cost):
            padded[:, start : start + tail.shape[1]] += tail
        return padded[:, self.padding : self.padding + length]

    def rows(self, samples: Array, precision: DTypeLike, part: slice = slice(None)) -> Array:
        """One channel's spectra as (frames, bins), for the frames of `part`."""
        first, last, _ = part.indices(self.frames(len(samples)))
        count, start = last - first, first * self.hop - self.padding
        hops = np.zeros((count + len(self._pieces) - 1, self.hop), precision, like=samples)
        inside = samples[max(start, 0) : last * self.hop]
        hops.ravel()[max(-start, 0) :][: len(inside)] = inside
        framed = np.empty((count, self.size), precision, like=samples)
        window = on_device_of(samples, self.analysis_window, precision)
        for shift, (piece, width) in enumerate(self._pieces):
            np.multiply(hops[shift : shift + count, :width], window[piece], out=framed[:, piece])
        return np.fft.rfft(framed, norm="ortho")

    def parts(self, length: int) -> list[slice]:
        """The frames of one channel, as many at a time as stay in the cache."""
        frames = self.frames(length)
        batches = chunks(-(-frames // FFT_BATCH), FFT_BATCH * self.size)
        return [slice(FFT_BATCH * b.start, min(FFT_BATCH * b.stop, frames)) for b in batches]

    def waveform(self, rows_of: Callable[[slice], Array], length: int) -> Array:
        """The inverse of `rows`, in their precision. It asks for them a part at a time."""
        parts = self.parts(length)
        first = self._added_up(rows_of(parts[0]))
        padded = np.zeros_like(first, shape=(parts[-1].stop + len(self._pieces)) * self.hop)
        for part in parts:
            total = self._added_up(rows_of(part)) if part.start else first
            padded[part.start * self.hop :][: len(total)] += total
        return padded[self.padding : self.padding + length]

    def _added_up(self, rows: Array) -> Array:
        windowed = np.fft.irfft(rows, self.size, norm="ortho")
        windowed *= on_device_of(rows, self._synthesis_window, windowed.dtype)
        hops = np.zeros((len(rows) + len(self._pieces) - 1, self.hop), windowed.dtype, like=rows)
        for shift, (piece, width) in enumerate(self._pieces):
            hops[shift : shift + len(rows), :width] += windowed[:, piece]
        return hops.ravel()

    @cached_property
    def _pieces(self) -> list[tuple[slice, int]]:
        """A frame in hops, with their widths: the last may be short."""
        starts = range(0, self.size, self.hop)
        return [(slice(n, n + self.hop), min(self.hop, self.size - n)) for n in starts]

    @cached_property
    def _synthesis_window(self) -> Array:
        return np.asarray(self.analysis_window / self.coverage)

    @property
    def _frame_cost(self) -> int:
        return min(2 * self.size, MOST_FRAME_COST)


@lru_cache(32)
def _windows(framing: Framing) -> tuple[Array, Array]:
    """The window, and the sum of its squares over each sample of a frame."""
    phase = 2 * np.pi * np.arange(framing.size) / framing.size
    terms = enumerate(_COSINE_TERMS[framing.window])
    window = np.maximum(sum(weight * np.cos(k * phase) for k, weight in terms), 0)
    window = np.sqrt(window) if framing.window == "sqrt_hann" else window
    position = np.arange(framing.size) % framing.hop
    coverage = np.bincount(position, window**2)[position]
    window.flags.writeable = coverage.flags.writeable = False  # every caller shares them
    return window, coverage


def fast_size(wanted: float) -> int:
    """The size nearest `wanted` that an FFT is quick at: 4, 5, 6 or 7 times a power of two."""
    unit = 2 ** max(int(np.log2(max(wanted, 1))) - 2, 2)
    return min(int(max(round(wanted / unit), 4) * unit), MAX_SIZE)
