"""How far a signal is from Gaussian, which is what ICA maximises."""

import numpy as np

from flowbss.authoring.block import Block
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.values.scores import Quantity, Scores
from flowbss.values.signals import Signal

# Hyvärinen's (1998) constants for the two functions in `negentropy`.
ODD_WEIGHT = 36 / (8 * np.sqrt(3) - 9)
EVEN_WEIGHT = 24 / (16 * np.sqrt(3) - 27)


class NonGaussianity(Block):
    """Each channel's excess kurtosis and its negentropy in nats. A Gaussian has 0 of both.

    Kurtosis is above 0 for a peaked density such as speech has, and below for a flat one.
    """

    quantities = (Quantity("kurtosis", "Kurtosis"), Quantity("negentropy", "Negentropy", "nats"))

    def run(self, signal: Signal) -> Scores:
        spans = np.ptp(signal.data, axis=1, keepdims=True)
        if (flat := np.flatnonzero(spans == 0)).size:
            raise FlowError(f"channel {flat[0]} is constant, so it has no density: leave it out")
        standard = (signal.data - signal.data.mean(axis=1, keepdims=True)) / spans
        standard /= standard.std(axis=1, keepdims=True)
        return Scores(
            {"kurtosis": kurtosis(standard), "negentropy": negentropy(standard)},
            {"channel": signal.names or range(signal.channels)},
        )


def kurtosis(standard: Array) -> Array:
    """E[u^4] - 3, for (channels, samples) of zero mean and unit variance."""
    return np.asarray(np.mean(np.square(standard**2), axis=1) - 3)


def negentropy(standard: Array) -> Array:
    """The approximation from one odd and one even bounded function (Hyvärinen 1998)."""
    bell = np.exp(-(standard**2) / 2)
    skew, peak = np.mean(standard * bell, axis=1), bell.mean(axis=1) - np.sqrt(0.5)
    return np.asarray(ODD_WEIGHT * skew**2 + EVEN_WEIGHT * peak**2)
