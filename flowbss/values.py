"""Signals and spectrograms: what travels on most wires.

A value is frozen, its array is read-only, and it holds no NaN. It remembers in `record` the linear
steps that led to it from its origin: `transform`, `permute` and `through` add a step, and
`with_data` starts a new origin, so the record cannot go stale.
"""

import reprlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Self, TypeVar, final

import numpy as np
from numpy.typing import ArrayLike

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.devices import is_on_host, on_host
from flowbss.numerics.linalg import covariance, multiply, power_of, regression
from flowbss.numerics.stft import Framing
from flowbss.numerics.threads import map_chunks
from flowbss.systems import Chain, LinearSystem, Matrix

LOWEST_AUDIO_RATE = 4000  # Hz; a slower signal is a sensor's


@dataclass(frozen=True, eq=False, repr=False)
class Multichannel:
    """What a Signal and a Spectrogram share: the last two axes of `data` are channels and time.

    `microphones` is 0 until the channels are sources as microphones hear them. Then it is how
    many microphones each source is given at, on neighbouring channels.
    """

    data: Array
    rate: float
    _: KW_ONLY
    names: tuple[str, ...] = ()
    microphones: int = 0
    record: Chain = field(default=Chain(0))

    def _settle(self, data: Array) -> None:
        object.__setattr__(self, "data", read_only(data))
        object.__setattr__(self, "names", tuple(self.names))
        if not self.record.steps:
            object.__setattr__(self, "record", Chain(self.channels, self.names))
        if not isinstance(self.rate, Real) or not 0 < self.rate < np.inf:
            raise FlowError(
                f"the sample rate must be a number above 0, not {reprlib.repr(self.rate)}"
            )
        if self.names and len(self.names) != self.channels:
            raise FlowError(f"{len(self.names)} names for {counted(self.channels, 'channel')}")

    @property
    def channels(self) -> int:
        return int(self.data.shape[-2])

    @property
    def sources(self) -> int:
        """The number of channels, counting once a source that is given at several microphones."""
        return self.channels // max(self.microphones, 1)

    def with_data(self, data: Array, *, names: Sequence[str] | None = None) -> Self:
        """Other data with the same settings, as a new origin."""
        same = data.ndim > 1 and data.shape[-2] == self.channels
        return replace(
            self,
            data=data,
            names=(self.names if same else ()) if names is None else tuple(names),
            microphones=self.microphones if same else 0,
            record=Chain(0),
        )

    def with_same_channels(self, data: Array) -> Self:
        """Other data in which each channel is still itself, as after a cut or a filter.

        Such a change could as well have come before any plain matrices, so those stay on record.
        """
        changed, linear = self.with_data(data), self.record.without_offsets
        return replace(changed, record=linear) if linear.instantaneous else changed

    def transform(
        self, weights: ArrayLike, *, names: Sequence[str] = (), microphones: int = 0
    ) -> Self:
        """`weights @ data`, for (outputs, channels) or, bin by bin, (bins, outputs, channels)."""
        weights = np.array(weights)  # a copy, as the record keeps it
        if weights.shape[-1] != self.channels or not 2 <= weights.ndim <= self.data.ndim:
            raise FlowError(f"weights of shape {weights.shape} do not fit {self!r}")
        reduces = weights.shape[-2] < self.channels
        step = self._matrix(
            weights, regression(weights, covariance(self.data)) if reduces else None
        )
        data, record = multiply(weights, self.data), self.record.then(step)
        return replace(self, data=data, names=tuple(names), microphones=microphones, record=record)

    def permute(self, order: ArrayLike) -> Self:
        """Reorder or select sources: output n is source `order[n]`, or in bin f `order[f, n]`."""
        order = np.asarray(order)
        if not np.all(np.diff(np.sort(order, axis=-1), axis=-1)) or order.max() >= self.sources:
            raise FlowError(
                f"an order takes each of {counted(self.sources, 'source')} at most once"
            )
        rows = rows_of(order, self.microphones)
        names = [self.names[row] for row in rows] if self.names and rows.ndim == 1 else ()
        picks = np.eye(self.channels)[rows]
        return self.transform(picks, names=names, microphones=self.microphones)

    def _matrix(self, weights: Array, back: Array | None) -> Matrix:
        return Matrix(weights, None, back)


@final
@dataclass(frozen=True, eq=False, repr=False)
class Signal(Multichannel):
    """`data` (channels, samples) in float64, at `rate` samples a second."""

    def __post_init__(self) -> None:
        data = np.atleast_2d(self.data)
        if data.ndim != 2 or data.dtype.kind not in "fiub":
            raise FlowError(
                f"a signal is real numbers as (channels, samples), not {data.dtype} {data.shape}"
            )
        if not data.size:
            raise FlowError("the signal has no samples")
        self._settle(data.astype(np.float64, copy=False))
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

    def through(
        self, system: LinearSystem, *, names: Sequence[str] = (), microphones: int = 0
    ) -> "Signal":
        """The output of any linear system, such as the `record` of another value."""
        if (inputs := system.shape[1]) != self.channels:
            raise FlowError(
                f"the system takes {counted(inputs, 'channel')} but the signal has {self.channels}"
            )
        data, record = system.apply(self.data), self.record.then(system)
        return Signal(data, self.rate, names=tuple(names), microphones=microphones, record=record)

    def _repr_html_(self) -> str:
        from flowbss.report.notebook import signal_html

        return signal_html(self)

    def __repr__(self) -> str:
        return f"Signal({counted(self.channels, 'channel')}, {self.duration:g} s, {self.rate:g} Hz)"


@final
@dataclass(frozen=True, eq=False, repr=False)
class Spectrogram(Multichannel):
    """Complex `data` (bins, channels, frames), cut by `framing` from `length` samples."""

    framing: Framing
    length: int

    def __post_init__(self) -> None:
        data = np.atleast_1d(self.data)
        bins, frames = self.framing.bins, self.framing.frames(self.length)
        if data.ndim != 3 or data.shape[::2] != (bins, frames):
            raise FlowError(
                f"a spectrogram is (bins, channels, frames), here ({bins}, channels, {frames}), "
                f"not {data.shape}"
            )
        self._settle(data.astype(np.result_type(data.dtype, np.complex64), order="C", copy=False))
        if (where := first_non_finite(self.data)) is not None:
            raise FlowError(
                f"channel {where[1]} is not a finite number in bin {where[0]}, frame {where[2]}"
            )

    @property
    def frame_rate(self) -> float:
        """Frames a second."""
        return self.rate / self.framing.hop

    @property
    def frequencies(self) -> Array:
        """Of each bin, in Hz."""
        return np.fft.rfftfreq(self.framing.size, 1 / self.rate)

    @property
    def mixing(self) -> Array:
        """How the origin's channels hear each of these: (bins, origin's channels, channels)."""
        back = self.record.way_back(self.framing.size)
        return np.broadcast_to(back, (len(self.data), *back.shape[-2:]))

    @property
    def audibility(self) -> Array:
        """For each bin, 1 where the origin holds sound, falling to 0 where it is all but empty."""
        own = on_host(np.einsum("fct,fct->fc", *[self.data.view(self.data.real.dtype)] * 2))
        level = np.sum(power_of(self.mixing).sum(axis=1) * own, axis=1)
        return np.asarray(level / (level + 1e-3 * level.mean() + 1e-300), np.float32) + 1e-6

    def with_images(self, images: Array) -> "Spectrogram":
        """Sources at microphones, (bins, sources, microphones, frames), as a new origin."""
        bins, _, microphones, frames = images.shape
        data = images.reshape(bins, -1, frames)
        return Spectrogram(data, self.rate, self.framing, self.length, microphones=microphones)

    def _matrix(self, weights: Array, back: Array | None) -> Matrix:
        # The way back is per bin after any reduction, even by one matrix.
        per_bin = weights.ndim == 3 or back is not None
        return Matrix(weights, self.framing if per_bin else None, back)

    def __repr__(self) -> str:
        bins, channels, frames = self.data.shape
        return f"Spectrogram({bins} bins, {counted(channels, 'channel')}, {frames} frames)"


@dataclass(frozen=True, eq=False, repr=False)
class Images:
    """Each source alone at each microphone: `data` (sources, microphones, samples)."""

    data: Array
    rate: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", read_only(np.asarray(self.data, np.float64)))
        if self.data.ndim != 3 or first_non_finite(self.data) is not None:
            raise FlowError("images are finite numbers as (sources, microphones, samples)")

    @property
    def mixture(self) -> Signal:
        """What the microphones hear of all the sources together."""
        return Signal(self.data.sum(0), self.rate)

    def at(self, microphone: int) -> Signal:
        """Every source as one microphone hears it."""
        if not 0 <= microphone < (count := self.data.shape[1]):
            raise FlowError(
                f"there is no microphone {microphone}: they count from 0 to {count - 1}"
            )
        return Signal(self.data[:, microphone], self.rate, microphones=1)

    def __repr__(self) -> str:
        sources, microphones, _ = self.data.shape
        return f"Images({counted(sources, 'source')} at {counted(microphones, 'microphone')})"


# Annotates a block that takes either type and gives the same.
SignalOrSpectrogram = TypeVar("SignalOrSpectrogram", Signal, Spectrogram)


def rows_of(order: Array, microphones: int) -> Array:
    """The channels of the sources in `order` (..., sources), each given at `microphones`."""
    width = max(microphones, 1)
    return np.asarray(order[..., None] * width + np.arange(width)).reshape(*order.shape[:-1], -1)


def read_only(array: Array) -> Array:
    """A view that cannot be written, leaving the caller's own array as it is."""
    view = array.view()
    if is_on_host(view):  # CuPy has no such flag
        view.flags.writeable = False
    return view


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
