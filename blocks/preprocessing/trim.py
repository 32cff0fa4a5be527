"""Cutting in time."""

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.errors import FlowError
from flowbss.values.signals import Signal


class Trim(Block):
    """Keep one stretch of time."""

    gives = AS_INPUT

    start: float = Field(0, ge=0, description="In seconds.")
    duration: float | None = Field(
        None, gt=0, description="The most seconds to keep; null keeps the rest."
    )

    def run(self, signal: Signal) -> Signal:
        if self.start >= signal.duration:
            raise FlowError(f"cannot start at {self.start:g} s in {signal.duration:g} s of signal")
        rest = signal.data[:, round(self.start * signal.rate) :]
        count = round(min(self.duration or signal.duration, signal.duration) * signal.rate)
        return signal.with_same_channels(rest[:, :count])
