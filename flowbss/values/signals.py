"""Signals and spectrograms: what travels on most wires."""

from dataclasses import dataclass
from typing import Any, TypeVar, final

import numpy as np
from numpy.typing import ArrayLike

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.devices import from_tensor, on_host
from flowbss.numerics.foreign_stft import Library
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing, Window
from flowbss.numerics.threads import map_chunks
from flowbss.values.display import Shown, view_of
from flowbss.values.foreign_spectra import bins_first, framing_of
from flowbss.values.multichannel import NO_RECORD, Multichannel
from flowbss.values.ownership import private, sealed
from flowbss.values.systems import LinearSystem, Matrix

LOWEST_AUDIO_RATE = 4000  # Hz; a slower signal is a sensor's
HIGHEST_RATE = 768_000  # Hz; that of the fastest audio converters
HALF_AUDIBLE = 1e-3  # of the mean bin's power: a bin this faint has an `audibility` of a half


@final
@dataclass(frozen=True, eq=False, repr=False)
class Signal(Multichannel):
    """`data` (channels, samples) in float64, at `rate` samples a second."""

    def __post_init__(self) -> None:
        data = np.atleast_2d(from_tensor(self.data))
        if data.ndim != 2 or data.dtype.kind not in "fiub":
            raise FlowError(
                f"a signal is real numbers as (channels, samples), not {data.dtype} {data.shape}"
            )
        if not data.size:
            raise FlowError("the signal has no samples")
        self._settle(private(data, np.float64))
        check_finite(self.data, self.rate)

    @property
    def length(self) -> int:
        """In samples."""
        return int(self.data.shape[1])

    @property
    def duration(self) -> float:
        """In seconds."""
        return self.length / self.rate

    @property
    def levels(self) -> Array:
        """Each source's RMS level in dB relative to 1, (sources,); digital silence is -300."""
        grouped = self.data.reshape(self.sources, -1)
        power = on_host(np.einsum("st,st->s", grouped, grouped)) / grouped.shape[1]
        return np.asarray(10 * np.log10(np.maximum(power, 1e-30)))

    def through(self, system: LinearSystem, **labels: Any) -> "Signal":
        """The output of any linear system, such as the `record` of another value."""
        if (inputs := system.shape[1]) != self.channels:
            raise FlowError(
                f"the system takes {counted(inputs, 'channel')} but the signal has {self.channels}"
            )
        return self._next(sealed(system.apply(self.data)), self.record.then(system), labels)

    def _repr_html_(self) -> str:
        return view_of(self, "signal_html")

    def __repr__(self) -> str:
        return f"Signal({counted(self.channels, 'channel')}, {self.duration:g} s, {self.rate:g} Hz)"


@final
@dataclass(frozen=True, eq=False, repr=False)
class Spectrogram(Multichannel, Shown):
    """Complex `data` (bins, channels, frames), cut by `framing` from `length` samples."""

    framing: Framing
    length: int

    def __post_init__(self) -> None:
        data = np.atleast_1d(from_tensor(self.data))
        bins, frames = self.framing.bins, self.framing.frames(self.length)
        if data.ndim != 3 or data.shape[::2] != (bins, frames):
            raise FlowError(
                f"a spectrogram is (bins, channels, frames), here ({bins}, channels, {frames}), "
                f"not {data.shape}"
            )
        self._settle(private(data, np.result_type(data.dtype, np.complex64), order="C"))
        if (where := first_non_finite(self.data)) is not None:
            raise FlowError(
                f"channel {where[1]} is not a finite number in bin {where[0]}, frame {where[2]}"
            )

    @classmethod
    def from_array(
        cls,
        data: ArrayLike,
        rate: float,
        *,
        hop: int | None = None,
        library: Library = "librosa",
        window: Window = "hann",
        window_size: int | None = None,
        center: bool = True,
        size: int | None = None,
        length: int | None = None,
    ) -> "Spectrogram":
        """Another library's STFT: (channels, bins, frames), or (bins, channels, frames).

        Its numbers stay as they are. `library`, `window` and `center` say how it was made, which
        matters only for going back to a signal, of `length` samples. `size` is needed only if it
        is odd, `window_size` only if it is less, and `hop` if it is not that library's default.
        """
        spectra = bins_first(data)
        framing, length = framing_of(
            spectra, size, hop, window, window_size, library, center, length
        )
        return cls(spectra, rate, framing, length)

    @property
    def frame_rate(self) -> float:
        """Frames a second."""
        return self.rate / self.framing.hop

    @property
    def times(self) -> Array:
        """Of each frame's middle, in seconds."""
        return self.framing.centres(self.length) / self.rate

    @property
    def frequencies(self) -> Array:
        """Of each bin, in Hz."""
        return np.fft.rfftfreq(self.framing.size, 1 / self.rate)

    @property
    def mixing(self) -> Array:
        """How the origin's channels hear each of these: (bins, origin's channels, channels)."""
        inverse = self.record.inverse_response(self.framing.size)
        return np.broadcast_to(inverse, (len(self.data), *inverse.shape[-2:]))

    @property
    def audibility(self) -> Array:
        """For each bin, 1 where the origin holds sound, falling to 0 where it is all but empty."""
        own = on_host(np.einsum("fct,fct->fc", *[self.data.view(self.data.real.dtype)] * 2))
        level = np.sum(power_of(self.mixing).sum(axis=1) * own, axis=1)
        return np.asarray(level / (level + HALF_AUDIBLE * level.mean() + 1e-300), np.float32) + 1e-6

    def to_signal(self) -> Signal:
        """The inverse transform, of exactly the original length and with no delay."""
        samples = sealed(self.framing.synthesise(self.data, self.length))
        return Signal(samples, self.rate, record=self.record, **self.labels)

    def with_images(self, images: Array) -> "Spectrogram":
        """Sources at microphones, (bins, sources, microphones, frames), as a new origin."""
        bins, _, microphones, frames = images.shape
        labels = {"projected": True, "channels_per_source": microphones}
        return self._next(images.reshape(bins, -1, frames), NO_RECORD, labels)

    def _matrix(self, weights: Array, inverse: Array | None) -> Matrix:
        # The inverse is per bin after any reduction, even by one matrix.
        per_bin = weights.ndim == 3 or inverse is not None
        return Matrix(weights, self.framing if per_bin else None, inverse)

    def __repr__(self) -> str:
        bins, channels, frames = self.data.shape
        return f"Spectrogram({bins} bins, {counted(channels, 'channel')}, {frames} frames)"


# Annotates a block that takes either type and gives the same.
SignalOrSpectrogram = TypeVar("SignalOrSpectrogram", Signal, Spectrogram)


def check_finite(samples: Array, rate: float, start: int = 0) -> None:
    """Raise at the first NaN or infinity in `samples`, which begin at sample `start`."""
    if (where := first_non_finite(samples)) is not None:
        sample = start + where[1]
        raise FlowError(
            f"channel {where[0]} is {samples[where]} at sample {sample} "
            f"({sample / rate:.3f} s); every sample must be a finite number"
        )


def first_non_finite(array: Array) -> tuple[int, ...] | None:
    """The index of the first NaN or infinity."""
    reals = array.view(array.real.dtype) if array.dtype.kind == "c" else array
    if all(map_chunks(lambda part: np.isfinite(reals[part]).all(), len(reals), reals[:1].size)):
        return None
    return tuple(map(int, np.unravel_index(np.isfinite(on_host(array)).argmin(), array.shape)))
