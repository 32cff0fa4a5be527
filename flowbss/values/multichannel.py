"""What signals and spectrograms share: their channels' labels, and the record of linear steps.

A value is frozen, its array is read-only, and it holds no NaN. It remembers in `record` the linear
steps that led to it from its origin: `transform`, `permute` and `through` add a step, and
`with_data` starts a new origin, so the record cannot go stale.
"""

import copy
import reprlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.linalg import covariance, multiply, regression
from flowbss.values.ownership import AsArray, sealed
from flowbss.values.systems import Chain, Matrix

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
    """The base of Signal and Spectrogram. The last two axes of `data` are channels and time.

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


def rows_of(order: Array, width: int) -> Array:
    """The channels of the sources in `order` (..., sources), each of which has `width`."""
    return np.asarray(order[..., None] * width + np.arange(width)).reshape(*order.shape[:-1], -1)
