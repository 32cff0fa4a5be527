"""Changing the level."""

from typing import Annotated

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.errors import FlowError, counted
from flowbss.streaming import Memoryless
from flowbss.values.signals import Signal

Decibels = Annotated[float, Field(ge=-300, le=300)]


class Gain(Block):
    """Amplify or attenuate, or bring each channel to a level.

    The result is a new origin: `project_back` and the metrics of a demixing system look no further.
    """

    gives = AS_INPUT

    db: Decibels | list[Decibels] = Field(
        0, description="The gain in dB: one for all channels, or one for each."
    )
    normalise: bool = Field(
        False, description="First scale each channel to an RMS of 1, so that `db` is its level."
    )

    def run(self, signal: Signal) -> Signal:
        if isinstance(self.db, list) and len(self.db) != signal.channels:
            raise FlowError(f"has {len(self.db)} gains for {counted(signal.channels, 'channel')}")
        gains = 10 ** (np.reshape(self.db, (-1, 1)) / 20)
        if self.normalise:
            rms = np.sqrt(np.vecdot(signal.data, signal.data)[:, None] / signal.length)
            gains = gains / np.where(rms > 0, rms, 1)
        return signal.with_data(gains * signal.data)

    def stream(self, rate: float) -> Memoryless:
        if self.normalise:
            raise FlowError("cannot stream with `normalise`, which needs the whole recording")
        return Memoryless(self.run, rate)
