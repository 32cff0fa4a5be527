"""The band in which voices show their places, and which of its points can be trusted."""

from copy import copy

import numpy as np

from flowbss.blocks.frequency.masks.white_band import LOWEST_VOICE_HZ, spread_channels
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import FAINTEST, summed_directions
from flowbss.numerics.hermitian import packed, trace, unpacked
from flowbss.numerics.linalg import multiply, nearest_whitening, power_of
from flowbss.numerics.mixture_arrays import as_planes
from flowbss.numerics.noise_floor import noise_floor
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal

FRAME_SECONDS = 0.064  # short enough to show a syllable's onset, and long enough to show pitch
BAND = (LOWEST_VOICE_HZ, 4000)  # Hz; a telephone's rate holds all of it
FLOOR_MARGIN = 3  # noise itself often rises this far over the noise floor
LEAST_WEIGHT = np.float32(0.02)  # added to a point's weight, so that a bin of noise has a shape too
SMOOTHING = 0.12  # of a frequency: wide enough to average out any one talker's echoes
TYLER_STEPS, TYLER_FRAMES = 3, 512  # enough for a whitening, which need only be rough
LOADING = 1e-5  # of the power, as close microphones hear nearly the same long waves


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
        some = slice(None, None, -(-frames // TYLER_FRAMES))
        weights = (self.power[:, some] > FAINTEST * self.floor).astype(np.float32)
        whitening = np.tile(np.eye(channels), (bins, 1, 1))
        for _ in range(TYLER_STEPS):
            planes = as_planes(multiply(whitening, np.ascontiguousarray(self.spectra[..., some])))
            planes /= np.sqrt(np.einsum("fcpt,fcpt->ft", planes, planes) + 1e-30)[:, None, None]
            sums = unpacked(summed_directions(planes, np.ones_like(weights[:1, None]), weights))
            colouring = np.linalg.inv(whitening)
            shapes = colouring @ sums[:, 0].real @ colouring
            shapes = np.tensordot(nearness, shapes / (trace(shapes) + 1e-30), 1)
            whitening = nearest_whitening(
                shapes + (LOADING * trace(shapes) + 1e-30) * np.eye(channels)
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
    """A copy of the samples of the `spread_channels`."""
    return np.asarray(signal.data[spread_channels(signal.channels)])


def signatures_of(sums: Array, counts: Array, channels: int) -> Array:
    """The mean of z z^H - I / M, from its packed `sums` (..., M^2) over `counts` (..., 1) points.

    Sound from all round has none, and one that rests on few points is shrunk toward none.
    """
    return np.asarray((sums - counts * packed(np.eye(channels) / channels)) / (counts + 1))


def best_frames(series: Array) -> Array:
    """The mean of each row's highest half second."""
    return np.asarray(np.sort(series)[:, -round(1 / FRAME_SECONDS) :].mean(axis=1))
