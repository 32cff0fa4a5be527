"""How high a talker's voice is, which stays the same wherever they go."""

import numpy as np

from flowbss.blocks.activity.voice_band import VoiceBand
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average

PERIODS = np.geomspace(1 / 400, 1 / 65, 96)  # of a voice's fundamental, in seconds
PITCH_HZ = 1500  # up to which harmonics are plain
FAINT_PRIOR = 0.08  # frames under this hold too little of a class to show its pitch
SPREAD = 4  # periods, as a standard deviation: 8%, by which a voice wanders
RIPPLE_BINS = 12  # on either side: harmonics lie closer than that, and formants do not
BY_CHANCE = 2  # the fit that noise reaches


def pitch_histograms(band: VoiceBand, masks: Array, priors: Array) -> Array:
    """(classes, periods): how often each period fits the comb of harmonics in a class's frames."""
    low = np.searchsorted(band.hz, PITCH_HZ)
    combs = np.cos(2 * np.pi * np.outer(PERIODS, band.hz[:low])).astype(np.float32)
    spread = np.exp(-0.5 * (np.subtract.outer(*[np.arange(len(PERIODS))] * 2) / SPREAD) ** 2)
    audible, histograms = band.power[:low] * band.audible[:low], []
    for own, prior in zip(masks[:low].swapaxes(0, 1), priors, strict=True):
        frames = np.flatnonzero(prior > FAINT_PRIOR)
        loudness = np.cbrt(audible[:, frames] * own[:, frames] ** 2)
        ripple = loudness - moving_average(loudness, RIPPLE_BINS)
        fits = combs @ ripple / (np.linalg.norm(ripple, axis=0) + 1e-20)
        voicing = np.maximum(fits.max(axis=0) - BY_CHANCE, 0) * prior[frames] ** 2
        histograms.append(np.bincount(fits.argmax(axis=0), voicing, len(PERIODS)))
    return np.asarray(histograms @ spread / spread.sum(axis=0))
