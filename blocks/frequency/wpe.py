"""Dereverberation by weighted prediction error (Yoshioka and Nakatani 2012)."""

import numpy as np
from pydantic import Field

from flowbss.block import Block
from flowbss.context import Context
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.linalg import adjoint, power_of
from flowbss.numerics.threads import map_chunks
from flowbss.values import Spectrogram

POWER_FLOOR = 1e-10  # of a bin's loudest frame
LOADING = 1e-12  # of the mean diagonal, so that dead or duplicate channels leave a solution


class Wpe(Block):
    """Remove late reverberation: whatever earlier frames of all the channels can predict.

    It wants short frames, such as 32 ms with an overlap of 0.75. Every channel stays a microphone.
    """

    taps: int = Field(10, ge=1, le=256, description="How many earlier frames predict each one.")
    delay: int = Field(
        3,
        ge=1,
        le=256,
        description="Frames before the first of them, which spare the direct sound.",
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

        def dereverberate_bins(part: slice) -> None:
            dry[part] = dereverberate(
                spectrogram.data[part], self.taps, self.delay, self.iterations
            )

        map_chunks(dereverberate_bins, bins, 2 * self.taps * channels * frames)
        return spectrogram.with_same_channels(dry)


def dereverberate(spectra: Array, taps: int, delay: int, iterations: int) -> Array:
    """x - G^H past, with G fitted by least squares weighted by 1 / power; (bins, channels, frames).

    It works in double precision: the weights span ten orders of magnitude.
    """
    bins, channels, frames = spectra.shape
    stacked = np.zeros((bins, (taps + 1) * channels, frames), np.complex128)
    stacked[:, :channels] = spectra
    for tap, lag in enumerate(range(delay, delay + taps), start=1):
        stacked[:, tap * channels : (tap + 1) * channels, lag:] = spectra[..., : frames - lag]
    present, past = stacked[:, :channels], stacked[:, channels:]
    dry = present
    for _ in range(iterations):
        power = power_of(dry).mean(axis=1, keepdims=True)
        power = np.maximum(power, POWER_FLOOR * power.max(axis=2, keepdims=True) + 1e-300)
        # A frame of digital silence says nothing of the room, however great its weight.
        gram = _weighted_gram(stacked, present.any(axis=1, keepdims=True) / np.sqrt(power))
        auto, cross = gram[:, channels:, channels:], gram[:, channels:, :channels]
        loading = LOADING * np.einsum("fii->f", auto).real / len(auto[0]) + 1e-300
        filters = np.linalg.solve(auto + loading[:, None, None] * np.eye(len(auto[0])), cross)
        dry = present - adjoint(filters) @ past
    return dry


def _weighted_gram(rows: Array, scale: Array) -> Array:
    """(rows scale) (rows scale)^H, as a real symmetric product, which takes half the work."""
    count = rows.shape[1]
    planes = np.empty((len(rows), 2 * count, rows.shape[2]))
    np.multiply(rows.real, scale, out=planes[:, :count])
    np.multiply(rows.imag, scale, out=planes[:, count:])
    gram = planes @ planes.swapaxes(1, 2)
    real = gram[:, :count, :count] + gram[:, count:, count:]
    return np.asarray(real + 1j * (gram[:, count:, :count] - gram[:, :count, count:]))
