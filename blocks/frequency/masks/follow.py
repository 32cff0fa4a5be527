"""Separation by spatial models that change with time."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.blocks.frequency.masks.white_band import LOWEST_VOICE_HZ, VOICE_HZ, WhiteBand
from flowbss.blocks.frequency.masks.wiener_filter import wiener_images
from flowbss.blocks.spectral.stft import Stft
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import FAINTEST, LEAST_PRIOR, AngularMixture
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.linalg import power_of
from flowbss.numerics.tiling import Tiles
from flowbss.values.activity import Activity
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal, Spectrogram

MEMORY_SECONDS = 0.7  # over which a talker is taken to stay in one place
SEATED = 0.03  # the weight that a seated talker's other moments keep, however far off
BACKGROUND = 0.002  # its first prior; with more, it takes what the talkers' shifts leave over
STEPS, REFINEMENTS = 2, 2  # of EM and of the Wiener filter: few, as the sources are a good start
WHITENING_BINS = 4  # on either side, that are whitened alike so that their shapes can be pooled
SHARPNESS = 3  # the exponent of the first priors, so that each shape starts from its own points
# The exponent of a point's power in its weight, in EM and in the Wiener filter. Both are less than
# for still talkers, or a few loud points would decide a whole tile.
EM_LOUDNESS, WIENER_LOUDNESS = -0.1, 1 / 3
VOICED_HZ = LOWEST_VOICE_HZ, 6000  # the bins that decide the priors that all share


class Follow(Block):
    """Take out of separated sources the cross-talk that their talkers' movement let in.

    It fits the microphones of the `mixture` anew, with spatial covariances that change every half
    second, and takes the mean of that estimate and the `sources`, whose errors differ. For seated
    talkers it then does the same with the `sources` as microphones, since a linear filter has
    cancelled most of their echoes there. If an `activity` says that the talkers hold still, it
    passes the sources on.
    """

    takes_gpu_arrays = True
    needs = FINISHED

    frame_ms: float = Field(128, ge=8, le=1000, description="The frame length.")
    reference: Reference = None

    def run(self, sources: Signal, mixture: Signal, activity: Activity | None = None) -> Signal:
        if not sources.projected or sources.length != mixture.length:
            raise FlowError("takes the sources of its `mixture` at a microphone, and at its length")
        motion = activity.motion if activity else "swaying"
        if motion == "still":
            return sources
        lasting = SEATED * (motion == "swaying")
        images = sources.data.reshape(sources.sources, -1, sources.length)
        found = _refitted(mixture, images, self.frame_ms, self.reference, lasting)
        if found.shape != images.shape:
            raise FlowError(f"{sources!r} are not at its `reference`: give both one")
        mean = (images + found) / 2
        for m in range(images.shape[1] if lasting and len(images) > 1 else 0):
            # With their sum as the first channel, the estimates come out at the same microphone.
            outputs = Signal(np.vstack([images[:, m].sum(axis=0), images[1:, m]]), sources.rate)
            own = mean[:, m : m + 1]
            own[...] = (own + _refitted(outputs, own, self.frame_ms / 2, 0, lasting)) / 2
        moved = sources.with_data(sealed(mean.reshape(sources.data.shape)))
        return moved.relabelled(identified=sources.identified)


def _refitted(
    channels: Signal, images: Array, ms: float, reference: int | str | None, lasting: float
) -> Array:
    """A new estimate from `channels` of the `images` (sources, microphones, samples)."""
    spectra = half_overlapped(channels, ms)
    power = power_of(spectra.framing.analyse(images.reshape(-1, channels.length), np.float32))
    amplitudes = np.sqrt(power.reshape(len(power), *images.shape[:2], -1).sum(axis=2)) + 1e-30
    priors = amplitudes / amplitudes.sum(axis=1, keepdims=True)
    found = moving_sources(spectra, priors, (0, STEPS), reference, lasting)
    return found.data.reshape(len(images), -1, channels.length)


def half_overlapped(signal: Signal, ms: float) -> Spectrogram:
    spectra: Spectrogram = Stft(ms=ms, overlap=0.5, window="sqrt_hann", precision="single")(signal)
    return spectra


def moving_sources(
    spectra: Spectrogram,
    priors: Array,
    steps: tuple[int, int],
    reference: int | str | None,
    lasting: float = 0,
) -> Signal:
    """The sources whose first `priors` are (bins or 1, sources, frames).

    In the first of the `steps` all bins share the priors, and in the rest only neighbours do.
    """
    band = WhiteBand(spectra, reference, VOICE_HZ, WHITENING_BINS)
    bins, channels, frames = band.data.shape
    tiles = Tiles(bins, frames, MEMORY_SECONDS * spectra.frame_rate, lasting)
    mixture, priors = AngularMixture(band.data, tiles), priors[:bins]
    weights = mixture.audible * (mixture.power + np.float32(FAINTEST)) ** np.float32(EM_LOUDNESS)
    priors = np.concatenate([priors, np.full_like(priors[:, :1], BACKGROUND)], axis=1)
    mixture.start(priors**SHARPNESS, weights)
    voiced = slice(*np.searchsorted(band.frequencies, VOICED_HZ))
    for done in range(sum(steps)):
        if done >= max(steps[0], 1):
            priors = band.near_bins(mixture.masks) + LEAST_PRIOR
        elif done:
            priors = mixture.masks[voiced].mean(axis=0, keepdims=True) + LEAST_PRIOR
        mixture.shapes[:, -1] = on_device_of(priors, np.eye(channels))
        mixture.step(priors, weights)
    images = wiener_images(band, mixture.masks, range(REFINEMENTS), tiles, WIENER_LOUDNESS)
    return band.sources(images).to_signal()
