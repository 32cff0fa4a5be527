"""Torkkola's network for delayed mixtures (Bendermel 2017, section 4.2.2)."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from flowbss.blocks.networks.network import Network, Rule, drive
from flowbss.numerics import Array
from flowbss.numerics.convolution import convolve, correlate, frequency_response
from flowbss.numerics.linalg import invert
from flowbss.values.systems import FirMatrix, LinearSystem

SPECTRAL_FLOOR = 1e-3  # of the mean power: it bounds how far whitening raises an empty band
MARGIN = 1e-4  # poles must lie this far inside the unit circle, or the output rings on and on
SIZE_A_TAP, LEAST_SIZE = 16, 4096  # of the FFT in `stable`: dense enough to unwrap the phase


class FeedbackNetwork(Network):
    """Separate short echoes by feeding each output, through a filter, into the others.

    The direct paths are plain gains, so the outputs are not whitened: each is a source as its own
    microphone hears it. Each source should be loudest, and first, at a microphone of its own.
    `filters` are C_k in u(t) = w x(t) + sum of C_k u(t - k), with the gains w on the diagonal.
    """

    prewhiten: bool = Field(
        True,
        description="Learn from a copy with a flat spectrum. One filter on all channels leaves the "
        "solution as it is, and helps where the delays are very short. false is as published.",
    )

    step_for_128_taps = 4e-5

    def rule(self) -> Rule:
        return _kernel()

    def system(self, taps: Array, levels: Array) -> tuple[LinearSystem, FirMatrix]:
        scaled, direct = taps.copy(), np.arange(len(taps))
        scaled[direct, direct, 0] /= levels
        return Feedback(scaled), FirMatrix(scaled)

    def training_samples(self, samples: Array, lags: int) -> Array:
        return flattened(samples, lags) if self.prewhiten else samples

    def stable(self, taps: Array) -> bool:
        return Feedback(taps).stable


@dataclass(frozen=True, eq=False)
class Feedback(LinearSystem):
    """u(t) = w x(t) + sum of C_k u(t - k), for `taps` (outputs, outputs, lags).

    C_k has no diagonal, so `taps` keeps w there, at lag 0.
    """

    taps: Array

    @property
    def loop(self) -> Array:
        """The taps of I - C(z), whose inverse the network applies."""
        loop = -self.taps
        np.fill_diagonal(loop[..., 0], 1)
        return loop

    @property
    def stable(self) -> bool:
        """Whether det(I - C(z)) has no zeros outside the unit circle, nor near it.

        By the argument principle, its phase then ends at half the sample rate where it began.
        """
        lags = self.taps.shape[-1]
        expanded = self.loop * (1 + MARGIN) ** np.arange(lags)  # moves every zero outward
        size = max(SIZE_A_TAP * lags, LEAST_SIZE)
        signs, _ = np.linalg.slogdet(frequency_response(expanded, size))
        phase = np.unwrap(np.angle(signs))
        return bool(abs(phase[0]) < 1 and abs(phase[-1]) < 1)  # both are multiples of pi

    def apply(self, samples: Array) -> Array:
        return drive(_kernel(), self.taps, samples)[0]

    def response(self, size: int) -> Array:
        gains = self.taps[..., 0].diagonal()
        return np.asarray(invert(frequency_response(self.loop, size)) * gains)


def flattened(samples: Array, lags: int) -> Array:
    """(channels, samples) through the one prediction-error filter that whitens them on average."""
    from scipy.linalg import solve_toeplitz

    if lags == 1:
        return samples
    own = [correlate(channel, channel, lags)[0, 0] for channel in samples[:, None]]
    correlation = np.sum([row / row[0] for row in own], axis=0)
    correlation[0] *= 1 + SPECTRAL_FLOOR
    taps = np.r_[1, -solve_toeplitz(correlation[:-1], correlation[1:])]
    return np.vstack([convolve(taps[None, None], channel) for channel in samples[:, None]])


def _kernel() -> Rule:
    from flowbss.numerics.network_kernels import feedback

    return feedback
