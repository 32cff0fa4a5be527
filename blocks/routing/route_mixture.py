"""Telling blindly what kind of mixture a recording is."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from flowbss.block import Block
from flowbss.blocks.spectral.stft import fast_size
from flowbss.numerics import Array
from flowbss.numerics.linalg import adjoint, covariance, whitening_matrix
from flowbss.numerics.stft import Framing
from flowbss.values import Signal

LOWEST_AUDIO_RATE = 4000  # Hz; slower signals are from sensors, which hear without delay
DELAYED = 0.02  # rooms measure 0.1 and more, and mixtures without delay under 0.005
FRAME_SECONDS = 0.064
MOST_FRAMES = 512


class Routed(NamedTuple):
    convolutive: Signal | None
    instantaneous: Signal | None
    underdetermined: Signal | None


class RouteMixture(Block):
    """Send a recording down the one branch that suits it. The others do not run.

    It is `underdetermined` if more sources are wanted than it has channels; `instantaneous` if its
    channels differ only in gains, as in a panned mix, or if its rate is under 4 kHz, as a sensor's
    is; and `convolutive` otherwise, as in a room.
    """

    sources: int | None = Field(None, ge=1, description="How many; null is one a channel.")

    def run(self, mixture: Signal) -> Routed:
        if (self.sources or 0) > mixture.channels:
            return Routed(None, None, mixture)
        if mixture.rate < LOWEST_AUDIO_RATE or delay_evidence(mixture) < DELAYED:
            return Routed(None, mixture, None)
        return Routed(mixture, None, None)


def delay_evidence(mixture: Signal) -> float:
    """How much lasting phase difference there is between the channels, from about 0 to 1.

    Gains alone leave each bin's covariance R + iJ real, but for chance. This is the median over
    bins of |R^-1/2 J R^-1/2|^2 / 2, which no real matrix changes. Multiplying the J of two
    interleaved halves of the frames, in place of squaring one, takes chance out.
    """
    size = fast_size(min(FRAME_SECONDS * mixture.rate, mixture.length / 16))
    spectra = Framing(size, size // 2).analyse(_excerpts(mixture.data, size))[1:-1]
    total = covariance(spectra)
    white = whitening_matrix(total.real)
    half = np.arange(spectra.shape[2]) // 4 % 2 == 0
    first, second = (
        white @ covariance(spectra[..., h]).imag @ adjoint(white) for h in (half, ~half)
    )
    evidence = np.sum(first * second, axis=(1, 2)) / 2
    amplitude = np.sqrt(np.einsum("fcc->f", total).real)
    return float(np.quantile(evidence, 0.5, weights=amplitude + 1e-30, method="inverted_cdf"))


def _excerpts(samples: Array, size: int) -> Array:
    """Stretches from all through a long recording, end to end."""
    stretch, count = 16 * size, MOST_FRAMES // 32
    if samples.shape[1] <= stretch * count:
        return samples
    starts = np.linspace(0, samples.shape[1] - stretch, count).astype(int)
    return np.hstack([samples[:, start : start + stretch] for start in starts])
