"""The steady noise of sensors, or of a room."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.mixing.diffuse_room import SPEED_OF_SOUND
from flowbss.values.signals import Signal
from flowbss.values.systems import FirMatrix

TAPS = 2048  # of the shaping filters: enough to resolve the corner at 48 kHz
CORNER = 100  # Hz; the spectrum is flat below it, or rumble would take most of the power


class AddNoise(Block):
    """Add steady Gaussian noise, equally strong on every channel.

    By default it is a sensor's: white, and independent between channels. For a room's, give a
    `slope` and the `spacing`. To score the result, give `bss_eval` the mixer's images as its
    reference, and this block's output as its mixture.
    """

    snr: float = Field(
        30, ge=-100, le=300, description="The channels' mean variance over the noise's, in dB."
    )
    slope: float = Field(
        0, ge=-12, le=12, description="Of its spectrum above 100 Hz, in dB an octave; -3 is pink."
    )
    spacing: float | None = Field(
        None,
        gt=0,
        description="Metres between microphones on a line, which then hear the noise as coming "
        "from all around; null makes the channels independent.",
    )

    def run(self, signal: Signal, context: Context) -> Signal:
        deviation = np.sqrt(signal.data.var(axis=1).mean()) * 10 ** (-self.snr / 20)
        noise = context.rng.normal(0, deviation, signal.data.shape)
        if self.slope or self.spacing:
            noise = self._shaping(signal.channels, signal.rate).apply(noise)
        return signal.with_data(signal.data + noise)

    def _shaping(self, channels: int, rate: float) -> FirMatrix:
        """Filters of unit power. In a diffuse field, the coherence at d metres is sinc(2fd/c)."""
        frequencies = np.fft.rfftfreq(TAPS, 1 / rate)[:, None, None]
        response = np.maximum(frequencies / CORNER, 1) ** (self.slope / (20 * np.log10(2)))
        root = np.eye(channels)
        if self.spacing:
            distances = self.spacing * np.subtract.outer(*[np.arange(channels)] * 2)
            powers, axes = np.linalg.eigh(np.sinc(2 * frequencies * distances / SPEED_OF_SOUND))
            root = (axes * np.sqrt(powers.clip(0))[:, None]) @ axes.mT
        taps = np.fft.fftshift(np.fft.irfft((response * root).transpose(1, 2, 0)), axes=-1)
        return FirMatrix(taps / np.linalg.norm(taps, axis=(1, 2), keepdims=True), TAPS // 2)
