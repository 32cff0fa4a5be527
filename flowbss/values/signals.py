"""Signals and spectrograms: what travels on most wires.

A value is frozen, its array is read-only, and it holds no NaN. It remembers in `record` the linear
steps that led to it from its origin: `transform`, `permute` and `through` add a step, and
`with_data` starts a new origin, so the record cannot go stale.
"""

import copy
import reprlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Self, TypeVar, final

import numpy as np
from numpy.typing import ArrayLike

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.devices import from_tensor, on_host
from flowbss.numerics.foreign_stft import Library
from flowbss.numerics.linalg import covariance, multiply, power_of, regression
from flowbss.numerics.stft import Framing, Window
from flowbss.numerics.threads import map_chunks
from flowbss.values.display import Shown, view_of
from flowbss.values.foreign_spectra import bins_first, framing_of
from flowbss.values.ownership import AsArray, private, sealed
from flowbss.values.systems import Chain, LinearSystem, Matrix

LOWEST_AUDIO_RATE = 4000  # Hz; a slower signal is a sensor's
HIGHEST_RATE = 768_000  # Hz; that of the fastest audio converters
HALF_AUDIBLE = 1e-3  # of the mean bin's power: a bin this faint has an `audibility` of a half
NO_RECORD = Chain(0)  # a value that is given this is a new origin
NO_LABELS: dict[str, Any] = {
    "names": (),
    "units": (),
    "projected": False,
    "channels_per_source": 1,
    "identified": False,
}


@dataclass(frozen=True, eq=False, repr=False)
class Multichannel(AsArray):
    """What a Signal and a Spectrogram share: the last two axes of `data` are channels and time.

    `projected` says that the channels are sources as microphones hear them. A source that is given
    at several microphones has `channels_per_source` neighbouring channels. `loudest_first` says
    that the sources are ordered by their levels, and `identified` that each is a known talker, who
    has the same place in every segment of a long recording. `units` are the channels' physical
    ones, such as `uV`; if all the microphones have one unit, `projected` sources have it too.
    """

    data: Array
    rate: float
    _: KW_ONLY
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    projected: bool = False
    channels_per_source: int = 1
    loudest_first: bool = False
    identified: bool = False
    record: Chain = NO_RECORD

    def _settle(self, data: Array) -> None:
        object.__setattr__(self, "data", data)
        object.__setattr__(self, "names", tuple(self.names))
        shared = self.projected and len(set(self.record.units)) == 1
        units = self.units or self.record.units[:1] * self.channels * shared
        object.__setattr__(self, "units", tuple(units))
        if self.record is NO_RECORD:
            object.__setattr__(self, "record", Chain(self.channels, self.names, units=self.units))
        if not isinstance(self.rate, Real) or not 0 < self.rate < np.inf:
            raise FlowError(
                f"the sample rate must be a number above 0, not {reprlib.repr(self.rate)}"
            )
        for what, given in ("names", self.names), ("units", self.units):
            if given and len(given) != self.channels:
                raise FlowError(f"{len(given)} {what} for {counted(self.channels, 'channel')}")
        if self.channels_per_source < 1 or self.channels % self.channels_per_source:
            raise FlowError(f"{self!r} cannot have {self.channels_per_source} channels a source")

    @property
    def channels(self) -> int:
        return int(self.data.shape[-2])

    @property
    def sources(self) -> int:
        """The number of channels, counting once a source that is given at several microphones."""
        return self.channels // self.channels_per_source

    @property
    def labels(self) -> dict[str, Any]:
        """What the channels are, as keywords for another value whose channels are the same."""
        return {key: getattr(self, key) for key in NO_LABELS}

    def labels_of(self, rows: Sequence[int] | Array) -> dict[str, Any]:
        """The `names` and `units` of some channels, as keywords."""
        return {
            "names": tuple(self.names[row] for row in rows if self.names),
            "units": tuple(self.units[row] for row in rows if self.units),
        }

    def relabelled(self, **fields: Any) -> Self:
        """The same data with other `fields`. Unlike `replace`, it checks no sample again."""
        changed = copy.copy(self)
        vars(changed).update(fields)
        changed._settle(changed.data)
        return changed

    def with_data(self, data: Array, *, names: Sequence[str] | None = None) -> Self:
        """Other data with the same settings, as a new origin."""
        labels = self.labels if data.ndim > 1 and data.shape[-2] == self.channels else {}
        return self._next(data, NO_RECORD, labels | ({} if names is None else {"names": names}))

    def with_same_channels(self, data: Array) -> Self:
        """Other data in which each channel is still itself, as after a cut or a filter.

        Such a change could as well have come before any plain matrices, so those stay on record.
        They then lead from a new origin: the old one, changed in the same way.
        """
        linear = self.record.without_offsets
        kept = linear.steps and linear.instantaneous
        return self._next(
            data, replace(linear, origin=object()) if kept else NO_RECORD, self.labels
        )

    def transform(self, weights: ArrayLike, **labels: Any) -> Self:
        """`weights @ data`, for (outputs, channels) or, bin by bin, (bins, outputs, channels).

        The `labels`, such as `names`, are those of the outputs.
        """
        weights = np.array(weights)  # a copy, as the record keeps it
        if weights.shape[-1] != self.channels or not 2 <= weights.ndim <= self.data.ndim:
            raise FlowError(f"weights of shape {weights.shape} do not fit {self!r}")
        reduces = weights.shape[-2] < self.channels
        step = self._matrix(
            weights, regression(weights, covariance(self.data)) if reduces else None
        )
        return self._next(sealed(multiply(weights, self.data)), self.record.then(step), labels)

    def permute(self, order: ArrayLike) -> Self:
        """Reorder or select sources: output n is source `order[n]`, or in bin f `order[f, n]`."""
        order = np.asarray(order)
        if not np.all(np.diff(np.sort(order, axis=-1), axis=-1)) or order.max() >= self.sources:
            raise FlowError(
                f"an order takes each of {counted(self.sources, 'source')} at most once, "
                f"not {reprlib.repr(order.tolist())}"
            )
        rows = rows_of(order, self.channels_per_source)
        labels = self.labels | self.labels_of(rows if rows.ndim == 1 else ())
        return self.transform(np.eye(self.channels)[rows], **labels | {"identified": False})

    def _next(self, data: Array, record: Chain, labels: dict[str, Any]) -> Self:
        """A value of this type and rate that has no labels but those given."""
        return replace(self, data=data, record=record, loudest_first=False, **NO_LABELS | labels)

    def _matrix(self, weights: Array, inverse: Array | None) -> Matrix:
        return Matrix(weights, None, inverse)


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
        center: bool = True,
        size: int | None = None,
        length: int | None = None,
    ) -> "Spectrogram":
        """Another library's STFT: (channels, bins, frames), or (bins, channels, frames).

        Its numbers stay as they are. `library`, `window` and `center` say how it was made, which
        matters only for going back to a signal, of `length` samples. `size` is needed only if it
        is odd, and `hop` is that library's default unless given.
        """
        spectra = bins_first(data)
        framing, length = framing_of(spectra, size, hop, window, library, center, length)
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


@dataclass(frozen=True, eq=False, repr=False)
class Images(Shown, AsArray):
    """Each source alone at each microphone: `data` (sources, microphones, samples).

    Images that leave something out, such as a room's late echoes, name what they are `part_of`.
    """

    data: Array
    rate: float
    part_of: Signal | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", private(np.asanyarray(self.data), np.float64))
        if self.data.ndim != 3 or first_non_finite(self.data) is not None:
            found = self.data.shape if self.data.ndim != 3 else "NaN or infinity"
            raise FlowError(
                f"images are finite numbers as (sources, microphones, samples), not {found}"
            )

    @property
    def mixture(self) -> Signal:
        """What the microphones hear of all the sources together."""
        return self.part_of or Signal(self.data.sum(0), self.rate)

    def at(self, microphone: int) -> Signal:
        """Every source as one microphone hears it."""
        if not 0 <= microphone < (count := self.data.shape[1]):
            raise FlowError(
                f"there is no microphone {microphone}: they count from 0 to {count - 1}"
            )
        return Signal(self.data[:, microphone], self.rate, projected=True)

    def as_signal(self) -> Signal:
        """Every source at every microphone, one source after another."""
        _, width, length = self.data.shape
        data = self.data.reshape(-1, length)
        return Signal(data, self.rate, projected=True, channels_per_source=width)

    def __repr__(self) -> str:
        sources, microphones, _ = self.data.shape
        return f"Images({counted(sources, 'source')} at {counted(microphones, 'microphone')})"


# Annotates a block that takes either type and gives the same.
SignalOrSpectrogram = TypeVar("SignalOrSpectrogram", Signal, Spectrogram)


def rows_of(order: Array, width: int) -> Array:
    """The channels of the sources in `order` (..., sources), each of which has `width`."""
    return np.asarray(order[..., None] * width + np.arange(width)).reshape(*order.shape[:-1], -1)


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
