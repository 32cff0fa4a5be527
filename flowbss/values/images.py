"""Each source as each microphone hears it."""

from dataclasses import dataclass

import numpy as np

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.values.display import Shown
from flowbss.values.ownership import AsArray, private
from flowbss.values.signals import Signal, first_non_finite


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
            given = self.data.shape if self.data.ndim != 3 else "NaN or infinity"
            raise FlowError(
                f"images are finite numbers as (sources, microphones, samples), not {given}"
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
