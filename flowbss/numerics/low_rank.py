"""The non-negative factors that the source models of ILRMA and FastMNMF are made of."""

from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of

FLOOR = np.float32(1e-3)  # of a bin's mean power: without it, a few near-silent frames would decide
TINY = np.float32(1e-12)  # keeps every factor clear of zero and of slow denormal numbers
LEAST_START = 0.1  # of a factor: multiplicative updates are slow to lift one from near zero
RANDOM_POWER = 0.3  # the mean product of two random factors, which the start divides out


def multiplicative_step(factor: Array, up: Array, down: Array) -> None:
    """factor *= sqrt(up / down), where the cost's gradient is down - up."""
    np.maximum(factor * np.sqrt(up / (down + TINY)), TINY, out=factor)


class Factors:
    """Source n has the power `bases[:, n] @ activations[n]`, (bins, frames).

    `bases` is (bins, sources, rank) and `activations` (sources, rank, frames). Each bin counts by
    its `bin_weights` (bins,) in what the bins share. All are float32, and lie where `spectra` do.
    """

    def __init__(self, spectra: Array, sources: int, rank: int, bin_weights: Array) -> None:
        bins, _, frames = spectra.shape
        self.bases = np.ones_like(spectra, np.float32, "C", shape=(bins, sources, rank))
        self.activations = np.ones_like(spectra, np.float32, "C", shape=(sources, rank, frames))
        self.bin_weights = on_device_of(spectra, bin_weights, np.float32)

    def start_at_random(self, rng: np.random.Generator) -> None:
        rank = self.bases.shape[2]
        for factor, scale in (self.bases, 1), (self.activations, RANDOM_POWER * rank):
            factor[:] = on_device_of(factor, rng.uniform(LEAST_START, 1, factor.shape) / scale)

    def start_in_turn(self, weights: Array | None = None) -> None:
        """Give each basis a stretch of time, with an equal sum of `weights` (sources, frames)."""
        sources, rank, frames = self.activations.shape
        weights = np.ones((sources, frames)) if weights is None else weights
        passed = np.cumsum(weights, axis=1) - weights[:, :1]
        position = (rank - 1) * passed / (passed[:, -1:] + 1e-20)
        distance = np.abs(position[:, None] - np.arange(rank)[:, None])
        triangles = LEAST_START + np.maximum(1 - distance, 0)
        self.activations[:] = on_device_of(self.activations, triangles)

    def power(self, bins: slice = slice(None)) -> Array:
        """(sources, bins, frames)."""
        return cast(Array, self.bases[bins].swapaxes(0, 1) @ self.activations)

    def normalise_activations(self) -> None:
        """Bring each activation to a mean of 1. Its basis takes up the scale."""
        scale = self.activations.sum(axis=2) / self.activations.shape[2]
        self.activations /= scale[..., None]
        self.bases *= scale
