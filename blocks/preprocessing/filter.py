"""Zero-phase filtering."""

from typing import Self

from pydantic import Field, model_validator

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.errors import FlowError
from flowbss.values.signals import Signal

SETTLING_PERIODS = 3  # of the lowest edge, as padding: the filter settles outside the signal


class Filter(Block):
    """Keep a band of frequencies, with no delay: a Butterworth filter run forward and back."""

    gives = AS_INPUT

    low: float | None = Field(None, gt=0, description="Remove what lies below this, in Hz.")
    high: float | None = Field(None, gt=0, description="Remove what lies above this, in Hz.")
    order: int = Field(
        4, ge=1, le=16, description="The order of each pass. The two leave an edge 6 dB down."
    )

    @model_validator(mode="after")
    def _has_a_band(self) -> Self:
        if self.low is None and self.high is None:
            raise FlowError("needs `low`, `high` or both")
        if self.low and self.high and self.low >= self.high:
            raise FlowError(f"needs `low` ({self.low:g} Hz) to be under `high` ({self.high:g} Hz)")
        return self

    def run(self, signal: Signal) -> Signal:
        from scipy.signal import butter, sosfiltfilt

        edges = [edge for edge in (self.low, self.high) if edge]
        if edges[-1] >= signal.rate / 2:
            raise FlowError(f"{edges[-1]:g} Hz is not under half the rate, {signal.rate / 2:g} Hz")
        if len(edges) == 2:
            sections = butter(self.order, edges, "bandpass", fs=signal.rate, output="sos")
        elif self.low:
            sections = butter(self.order, self.low, "highpass", fs=signal.rate, output="sos")
        else:
            sections = butter(self.order, edges[0], "lowpass", fs=signal.rate, output="sos")
        padding = min(round(SETTLING_PERIODS * signal.rate / edges[0]), signal.length - 1)
        return signal.with_same_channels(
            sosfiltfilt(sections, signal.data, padtype="even", padlen=padding)
        )
