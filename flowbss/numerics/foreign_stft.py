"""The short-time Fourier transforms of librosa, torch and SciPy, in terms of ours."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import DTypeLike

from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.stft import Framing, Window

Library = Literal["librosa", "torch", "scipy", "ShortTimeFFT"]  # scipy is `scipy.signal.stft`


@dataclass(frozen=True)
class PaddedFraming(Framing):
    """Frames whose window has `margin` samples fewer, and lies in their middle between zeros."""

    margin: int = 0

    @cached_property
    def analysis_window(self) -> Array:
        window = Framing(self.size - self.margin, self.hop, self.window).analysis_window
        return np.pad(window, (before := self.margin // 2, self.margin - before))

    @cached_property
    def coverage(self) -> Array:
        position = np.arange(self.size) % self.hop
        return np.asarray(np.bincount(position, self.analysis_window**2)[position])


@dataclass(frozen=True)
class ForeignFraming(PaddedFraming):
    """Frames with the phase and the scale that `library` gives them.

    The first one starts `lead` samples before the signal, and there are `extra` more of them than
    whole hops in the signal.
    """

    library: Library = "librosa"
    lead: int = 0
    extra: int = 1

    @classmethod
    def fitting(
        cls, size: int, hop: int, window: Window, window_size: int, library: Library, centred: bool
    ) -> Self:
        """As that library cuts a signal of a whole number of hops."""
        framing = cls(size, hop, window, size - window_size, library)
        start, width = framing._cut
        lead, extra = start + width // 2, 1
        if library == "ShortTimeFFT":  # every frame that reaches into the signal
            sounding = np.flatnonzero(framing.analysis_window) - lead
            before, after = int(sounding[-1] // hop), int(-(sounding[0] // hop))
            lead, extra = lead + before * hop, before + after
        elif not centred:
            lead, extra = start, 1 + -width // hop
        return replace(framing, lead=lead, extra=extra)

    def frames(self, length: int) -> int:
        return length // self.hop + self.extra

    def centres(self, length: int) -> Array:
        return np.arange(self.frames(length)) * self.hop + (self.size / 2 - self.lead)

    def analyse(self, samples: Array, precision: DTypeLike = np.float64) -> Array:
        skipped, zeros = self._shift
        padded = np.pad(samples, ((0, 0), (zeros, self.size + self.hop)))
        spectra = self._own.analyse(padded, precision)[..., skipped:]
        gains = on_device_of(spectra, self._gains, spectra.dtype)
        return np.asarray(spectra[..., : self.frames(samples.shape[1])] * gains, like=spectra)

    def synthesise(self, spectra: Array, length: int) -> Array:
        """The least-squares inverse. Fewer frames cover the ends, so those are made up for."""
        (skipped, zeros), own = self._shift, self._own

        def added_up(frames: Array) -> Array:
            padded = np.pad(frames, ((0, 0), (0, 0), (skipped, self.size // self.hop + 2)))
            return own.synthesise(padded, zeros + length)[:, zeros:]

        of_ones = np.fft.rfft(self.analysis_window, norm="ortho")[:, None, None]
        coverage = np.maximum(added_up(of_ones.repeat(spectra.shape[2], axis=2)), 1e-10)
        samples = added_up(spectra / on_device_of(spectra, self._gains))
        return np.asarray(samples / on_device_of(samples, coverage), like=samples)

    @property
    def _own(self) -> Framing:
        return PaddedFraming(self.size, self.hop, self.window, self.margin)

    @property
    def _cut(self) -> tuple[int, int]:
        """Where in our frame the library's own starts, and its width.

        librosa and torch cut whole frames. SciPy cuts only what lies under the window.
        """
        if self.library in ("librosa", "torch"):
            return 0, self.size
        return self.margin // 2, self.size - self.margin

    @property
    def _shift(self) -> tuple[int, int]:
        """Our frame `skipped` is its first, for a signal with that many `zeros` in front."""
        skipped = -(-self.padding // self.hop)
        return skipped, skipped * self.hop - self.padding + self.lead

    @cached_property
    def _gains(self) -> Array:
        """What our bins are multiplied by to give the library's, (bins, 1, 1)."""
        start, width = self._cut
        phase_zero = start + width // 2 if self.library == "ShortTimeFFT" else start
        turns = np.arange(self.bins) * phase_zero / self.size
        gains = np.sqrt(self.size) * np.exp(2j * np.pi * turns)
        if self.library == "scipy":
            gains /= self.analysis_window.sum()
        return np.asarray(gains)[:, None, None]
