"""Sensor noise."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.values.signals import Signal


class AddNoise(Block):
    """Add independent white Gaussian noise, equally strong on every channel."""

    snr: float = Field(
        30, ge=-100, le=300, description="The channels' mean variance over the noise's, in dB."
    )

    def run(self, signal: Signal, context: Context) -> Signal:
        deviation = np.sqrt(signal.data.var(axis=1).mean()) * 10 ** (-self.snr / 20)
        return signal.with_data(signal.data + context.rng.normal(0, deviation, signal.data.shape))
