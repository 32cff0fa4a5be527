"""Treating the low and the high frequencies differently."""

import math
from dataclasses import replace
from typing import Generic, NamedTuple, cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT, FINISHED
from flowbss.blocks.frequency.finishing.project_back import check_projected
from flowbss.blocks.routing.sum import Sum, check_alike
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.convolution import convolve
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal, SignalOrSpectrogram, Spectrogram

STEEPNESS = 16  # the crossover's order: at 96 dB an octave, the bands hardly overlap
RINGING = 30  # periods of the crossover frequency, after which its filter is 300 dB down
LEAST_REACH = 2048  # taps on either side, as a crossover near half the rate rings longer
LEAK = 1e-3  # a band's gain outside itself, so that no method meets empty bins
FRAME_SECONDS = 0.064  # in which the bands are compared: short enough to follow syllables
PAUSE = 1e-3  # of a band's mean power: in a fainter frame, no source has a share


class Bands(NamedTuple, Generic[SignalOrSpectrogram]):
    low: SignalOrSpectrogram
    high: SignalOrSpectrogram


class SplitBands(Block):
    """Split every channel into what lies under a frequency and what lies above. They add up to it.

    Each band keeps the other 60 dB down, so any method can take it as a recording, and
    `join_bands` can tell which of the methods' outputs belong together.
    """

    gives = AS_INPUT

    frequency: float = Field(1000, gt=0, description="In Hz, where each band is 6 dB down.")

    def run(self, data: SignalOrSpectrogram) -> Bands[SignalOrSpectrogram]:
        if self.frequency >= data.rate / 2:
            raise FlowError(
                f"a `frequency` of {self.frequency:g} Hz leaves no high band at a rate of "
                f"{data.rate:g} Hz: give one under {data.rate / 2:g}"
            )
        if isinstance(data, Spectrogram):
            low = data.data * self._gains(data.frequencies).astype(np.float32)[:, None, None]
        else:
            low = self._low_passed(data)
        # A filter on every channel could as well have come before the steps on record.
        record = data.record.without_offsets
        return Bands(
            *(
                data.with_data(sealed(band)).relabelled(record=replace(record, origin=object()))
                for band in (low, data.data - low)
            )
        )

    def _low_passed(self, signal: Signal) -> Array:
        """By a filter without delay, on mirrored ends. A mirrored signal repeats after twice its
        length, so no more taps are ever needed."""
        ringing = math.ceil(RINGING * signal.rate / self.frequency)
        reach = min(max(ringing, LEAST_REACH), signal.length)
        gains = self._gains(np.fft.rfftfreq(2 * reach, 1 / signal.rate))
        taps = np.fft.fftshift(np.fft.irfft(gains))[None, None]
        low = np.empty(signal.data.shape)
        for channel, row in zip(signal.data, low, strict=True):
            mirrored = np.pad(channel, reach, "symmetric")[None]
            row[:] = convolve(taps, mirrored, reach)[0, reach:-reach]
        return low

    def _gains(self, frequencies: Array) -> Array:
        """The low band's: those of a Linkwitz-Riley crossover, without its phase."""
        ratios = np.minimum(frequencies / self.frequency, 100)  # or their power could overflow
        low_pass = 1 / (1 + ratios**STEEPNESS)
        return cast(Array, LEAK + (1 - 2 * LEAK) * low_pass)


class JoinBands(Block):
    """Add up the sources that were found in each band, keeping each source on one output.

    The first band sets their order. The bands must give as many sources, at the same microphone.
    """

    gives = FINISHED
    needs = FINISHED

    def run(self, bands: list[SignalOrSpectrogram]) -> SignalOrSpectrogram:
        check_alike(bands)
        for band in bands:
            check_projected(band)
        joined = bands[0]
        for band in bands[1:]:
            order = best_orders(band_similarity(_spectra(joined), _spectra(band)))
            joined = Sum().run([joined, band.permute(order)])
        return joined


def band_similarity(first: Array, second: Array) -> Array:
    """[n, j]: how well source n of one band goes with source j of the other.

    Both are (bins, sources, frames). Where the bands overlap, a source has one waveform in both.
    Where they do not, it still rises and falls in both at once.
    """
    powers = [power_of(band) for band in (first, second)]
    cross = np.abs(first @ second.conj().mT).sum(axis=0)
    overlap = np.sqrt(powers[0].sum(axis=(1, 2)) * powers[1].sum(axis=(1, 2))).sum()
    coherence = first.shape[1] * cross / (overlap or 1)
    return cast(Array, coherence + _envelopes(powers[0]) @ _envelopes(powers[1]).T)


def _envelopes(power: Array) -> Array:
    """Each source's share of a band over time, (sources, frames), of zero mean and unit norm."""
    levels = power.sum(axis=0, dtype=float)
    shares = levels / (levels.sum(axis=0) + PAUSE * levels.mean() + 1e-300)
    shares -= shares.mean(axis=1, keepdims=True)
    return cast(Array, shares / (np.linalg.norm(shares, axis=1, keepdims=True) + 1e-6))


def _spectra(band: Signal | Spectrogram) -> Array:
    """(bins, sources, frames), in which the frames of all microphones follow one another."""
    spectra = band.data
    if isinstance(band, Signal):
        size = fast_size(FRAME_SECONDS * band.rate)
        spectra = Framing(size, size // 2).analyse(band.data)
    return spectra.reshape(len(spectra), band.sources, -1)
