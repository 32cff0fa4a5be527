"""The band in which voices show their places, and which of its points can be trusted."""

from copy import copy

import numpy as np

from flowbss.blocks.frequency.masks.white_band import MOST_CHANNELS
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import summed_directions
from flowbss.numerics.hermitian import trace, unpacked
from flowbss.numerics.linalg import multiply, nearest_whitening, power_of
from flowbss.numerics.mixture_arrays import as_planes
from flowbss.numerics.noise_floor import noise_floor
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal

FRAME_SECONDS = 0.064
BAND = (150, 4000)  # Hz
FLOOR_MARGIN = 3  # noise itself often rises this far over that floor
SMOOTHING = 0.12  # of a frequency: wide enough to average out any one talker's echoes


class VoiceBand:
    """A recording's `spectra` (bins, channels, frames), over its `peak`, at `hz` and `times`.

    The rest is (bins, frames). `audible` runs from 0 at the noise floor to 1 far above it. `onsets`
    is also 0 wherever the sound is not rising, as the direct sound comes before the echoes.
    """

    def __init__(self, signal: Signal) -> None:
        if signal.rate < LOWEST_AUDIO_RATE or signal.channels < 2:
            raise FlowError(f"takes two microphones or more, at {LOWEST_AUDIO_RATE} Hz or more")
        self.spectra, self.hz, self.times, self.peak = voice_spectra(signal)
        self.power = power = power_of(self.spectra).mean(axis=1) + np.float32(1e-20)
        self.floor = noise_floor(power)
        self.audible = np.maximum(1 - FLOOR_MARGIN * self.floor / power, 0) ** 2
        before = np.pad(power, ((0, 0), (2, 0)))
        recent = np.maximum(before[:, 1:-1], before[:, :-2] / 2)
        self.onsets = self.audible * np.maximum(1 - recent / power, 0)

    def part(self, frames: slice) -> "VoiceBand":
        """Some of its frames, over the same noise floor."""
        part = copy(self)
        for name in ("spectra", "times", "power", "audible", "onsets"):
            setattr(part, name, getattr(self, name)[..., frames].copy())
        return part

    def whitening(self) -> Array:
        """Matrices (bins, channels, channels) that make sound from all round alike in any array.

        Diffuse sound has a real covariance that changes slowly with frequency, so only that much
        is whitened: all of it would leave a lone talker no direction. Tyler's estimate counts
        every frame alike, however loud.
        """
        bins, channels, frames = self.spectra.shape
        nearness = np.exp(-0.5 * (np.log(self.hz[:, None] / self.hz) / SMOOTHING) ** 2)
        some = slice(None, None, -(-frames // 512))
        weights = (self.power[:, some] > 1e-6 * self.floor).astype(np.float32)
        whitening = np.tile(np.eye(channels), (bins, 1, 1))
        for _ in range(3):
            planes = as_planes(multiply(whitening, np.ascontiguousarray(self.spectra[..., some])))
            planes /= np.sqrt(np.einsum("fcpt,fcpt->ft", planes, planes) + 1e-30)[:, None, None]
            sums = unpacked(summed_directions(planes, np.ones_like(weights[:1, None]), weights))
            colouring = np.linalg.inv(whitening)
            shapes = colouring @ sums[:, 0].real @ colouring
            shapes = np.tensordot(nearness, shapes / (trace(shapes) + 1e-30), 1)
            whitening = nearest_whitening(
                shapes + (1e-5 * trace(shapes) + 1e-30) * np.eye(channels)
            )
            whitening /= np.abs(whitening).max(axis=(1, 2), keepdims=True)
        return whitening


def voice_spectra(signal: Signal) -> tuple[Array, Array, Array, float]:
    """The band's spectra (bins, channels, frames), frequencies and times, and its divisor."""
    size = fast_size(FRAME_SECONDS * signal.rate)
    framing, hz = Framing(size, size // 2), np.fft.rfftfreq(size, 1 / signal.rate)
    band = slice(*np.searchsorted(hz[:-1], BAND))
    samples = few_channels(signal)
    samples /= (peak := float(np.abs(samples).max()) or 1)
    spectra = framing.analyse(samples, np.float32)[band].copy()
    return spectra, hz[band], framing.centres(signal.length) / signal.rate, peak


def few_channels(signal: Signal) -> Array:
    """The samples of as many channels as are worth their cost, from all over the array."""
    picks = np.linspace(0, signal.channels - 1, min(signal.channels, MOST_CHANNELS))
    return np.asarray(signal.data[picks.round().astype(int)])


def best_frames(series: Array) -> Array:
    """The mean of each row's highest half second."""
    return np.asarray(np.sort(series)[:, -round(1 / FRAME_SECONDS) :].mean(axis=1))
