"""Each source's share of each bin and frame."""

from dataclasses import KW_ONLY, dataclass
from typing import cast

import numpy as np

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.stft import Framing
from flowbss.values.display import Shown
from flowbss.values.ownership import AsArray, private
from flowbss.values.signals import Spectrogram

ROUNDING = 1e-4  # by which a share in float32 may exceed 1


@dataclass(frozen=True, eq=False, repr=False)
class Masks(Shown, AsArray):
    """`data` (bins, sources, frames) from 0 to 1, for spectra cut by `framing` at `rate`.

    What the sources leave of 1 is the background's. `names` and `identified` are as a Signal's.
    """

    data: Array
    rate: float
    framing: Framing
    _: KW_ONLY
    names: tuple[str, ...] = ()
    identified: bool = False

    def __post_init__(self) -> None:
        data = private(self.data, np.float32, order="C")
        object.__setattr__(self, "data", data)
        if data.ndim != 3 or len(data) != self.framing.bins or not data.size:
            raise FlowError(
                f"masks are (bins, sources, frames) with {self.framing.bins} bins, not {data.shape}"
            )
        if not 0 <= (low := float(data.min())) <= (high := float(data.max())) <= 1 + ROUNDING:
            raise FlowError(f"masks are numbers from 0 to 1, not from {low:g} to {high:g}")

    @property
    def sources(self) -> int:
        return int(self.data.shape[1])

    @property
    def background(self) -> Array:
        """Its share, (bins, frames)."""
        return cast(Array, np.maximum(1 - self.data.sum(axis=1), 0))

    def check_fits(self, spectrogram: Spectrogram) -> None:
        """Raise unless these masks lie on the bins and frames of `spectrogram`."""
        own, other = self.data.shape[::2], spectrogram.data.shape[::2]
        if (self.rate, self.framing, own) != (spectrogram.rate, spectrogram.framing, other):
            raise FlowError(f"{self!r} do not fit {spectrogram!r}: make both with one `stft`")

    def __repr__(self) -> str:
        bins, sources, frames = self.data.shape
        return f"Masks({bins} bins, {counted(sources, 'source')}, {frames} frames)"
