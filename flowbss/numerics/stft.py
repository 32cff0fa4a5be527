"""The short-time Fourier transform and its exact inverse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from flowbss.numerics import Array
from flowbss.numerics.threads import map_chunks

MAX_SIZE = 1 << 20  # of a frame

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

    @cached_property
    def analysis_window(self) -> Array:
        phase = 2 * np.pi * np.arange(self.size) / self.size
        terms = enumerate(_COSINE_TERMS[self.window])
        window = np.maximum(sum(weight * np.cos(k * phase) for k, weight in terms), 0)
        return np.asarray(np.sqrt(window) if self.window == "sqrt_hann" else window)

    @cached_property
    def coverage(self) -> Array:
        """The sum of the squared windows over each sample of a frame, (size,)."""
        position = np.arange(self.size) % self.hop
        return np.bincount(position, self.analysis_window**2)[position]

    def analyse(self, samples: Array, precision: DTypeLike = np.float64) -> Array:
        """(channels, samples) to (bins, channels, frames), in the given real precision."""
        channels, length = samples.shape
        frames = self.frames(length)
        padded = np.zeros((channels, frames * self.hop + self.padding), precision)
        padded[:, self.padding : self.padding + length] = samples
        framed = sliding_window_view(padded, self.size, axis=1)[:, :: self.hop]
        window = self.analysis_window.astype(precision)
        spectra = np.empty((self.bins, channels, frames), np.result_type(precision, np.complex64))

        def transform(part: slice) -> None:
            for channel in range(channels):
                windowed = framed[channel, part] * window
                spectra[:, channel, part] = np.fft.rfft(windowed, norm="ortho").T

        map_chunks(transform, frames, self._frame_cost)
        return spectra

    def synthesise(self, spectra: Array, length: int, precision: DTypeLike = np.float64) -> Array:
        """(bins, channels, frames) to (channels, length): the least-squares inverse."""
        _, channels, frames = spectra.shape
        overlap = -(-self.size // self.hop)
        window = (self.analysis_window / self.coverage).astype(spectra.real.dtype)
        hops = np.zeros((channels, frames + overlap, self.hop), precision)

        def overlap_add(part: slice) -> Array:
            """Adds up the frames of `part`, and returns the tail that reaches into later parts."""
            count = part.stop - part.start
            total = np.zeros((channels, count + overlap, self.hop), window.dtype)
            for channel in range(channels):
                rows = np.ascontiguousarray(spectra[:, channel, part].T)
                windowed = np.fft.irfft(rows, self.size, norm="ortho")
                windowed *= window
                for shift in range(overlap):
                    piece = windowed[:, shift * self.hop : (shift + 1) * self.hop]
                    total[channel, shift : shift + count, : piece.shape[1]] += piece
            hops[:, part] = total[:, :count]
            return total[:, count:].copy()

        tails = map_chunks(lambda part: (part.stop, overlap_add(part)), frames, self._frame_cost)
        for start, tail in tails:
            hops[:, start : start + overlap] += tail
        return hops.reshape(channels, -1)[:, self.padding : self.padding + length]

    @property
    def _frame_cost(self) -> int:
        """Capped, so that a chunk's frames fill whole cache lines of the transposed spectra."""
        return min(self.size, 8192)


def fast_size(wanted: float) -> int:
    """The size nearest `wanted` that an FFT is quick at: 4, 5, 6 or 7 times a power of two."""
    unit = 2 ** max(int(np.log2(max(wanted, 1))) - 2, 2)
    return min(int(max(round(wanted / unit), 4) * unit), MAX_SIZE)
