"""Changing the sample rate."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.numerics.memory import require_memory
from flowbss.values.signals import HIGHEST_RATE, Signal


class Resample(Block):
    """Change the sample rate, with no delay and no aliasing."""

    gives = AS_INPUT

    rate: int = Field(ge=1, le=HIGHEST_RATE, description="The new rate, in samples a second.")

    def run(self, signal: Signal) -> Signal:
        return resample(signal, self.rate)


def resample(signal: Signal, rate: float) -> Signal:
    import soxr

    if rate == signal.rate:
        return signal
    require_memory(16 * signal.channels * signal.duration * rate, "resampling")
    data = soxr.resample(signal.data.T, signal.rate, rate, quality="VHQ").T
    return replace(signal.with_same_channels(np.ascontiguousarray(data)), rate=rate)
