"""Dereverberation by weighted prediction error (Yoshioka and Nakatani 2012)."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.spectral.prediction import ArrayPrediction, CompiledPrediction, Prediction
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.devices import is_on_host
from flowbss.numerics.threads import map_chunks
from flowbss.values.ownership import sealed
from flowbss.values.signals import Spectrogram

POWER_FLOOR = 1e-10  # of a bin's loudest frame: it bounds the weights, which are 1 / power
SILENCE = 1e-280  # a power so near underflow that products lose their digits


class Wpe(Block):
    """Remove late reverberation: whatever earlier frames of all the channels can predict.

    It wants short frames, such as 32 ms with an overlap of 0.75. Every channel stays a microphone.
    """

    takes_gpu_arrays = True

    taps: int = Field(10, ge=1, le=256, description="How many earlier frames predict each one.")
    delay: int = Field(
        3,
        ge=1,
        le=256,
        description="How many frames back the latest of them lies. This spares the direct sound.",
    )
    iterations: int = Field(3, ge=0, le=100, description="How often the power is estimated anew.")

    def run(self, spectrogram: Spectrogram, context: Context) -> Spectrogram:
        bins, channels, frames = spectrogram.data.shape
        if frames < (needed := 2 * self.taps * channels + self.delay):
            raise FlowError(
                f"the recording is too short: {counted(channels, 'channel')} with {self.taps} taps "
                f"need {needed} frames, and it has {frames}; use fewer `taps`"
            )
        dry = np.empty_like(spectrogram.data)
        # How many copies of a bin each form works on, so that a chunk of bins fits the cache.
        kind, copies = (CompiledPrediction, 4) if is_on_host(dry) else (ArrayPrediction, self.taps)

        def dereverberate_bins(part: slice) -> None:
            prediction = kind(spectrogram.data[part], self.taps, self.delay)
            dry[part] = dereverberate(prediction, self.iterations)

        map_chunks(dereverberate_bins, bins, copies * channels * frames)
        return spectrogram.with_same_channels(sealed(dry))


def dereverberate(prediction: Prediction, iterations: int) -> Array:
    """The prediction's error (bins, channels, frames), once each frame counts by 1 / its power."""
    # A frame of digital silence says nothing of the room, however great its weight.
    sounding = prediction.power() > SILENCE
    for _ in range(iterations):
        power = prediction.power()
        floor = POWER_FLOOR * power.max(axis=1, keepdims=True) + SILENCE
        prediction.fit(sounding / np.maximum(power, floor))
    return prediction.error()
