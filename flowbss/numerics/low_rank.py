"""Source models in which each source's power is a non-negative matrix of low rank."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.spatial import SourceModel
from flowbss.numerics.threads import map_chunks

FLOOR = 1e-3  # of a bin's mean power: without it, a few near-silent frames would decide
TINY = 1e-12  # keeps every factor clear of zero and of slow denormal numbers


class LowRank(SourceModel):
    """Source n has the power `bases[n] @ activations[n]`, fitted by Itakura-Saito NMF.

    With no `gains`, source n is output n (ILRMA: Kitamura and others 2016). With them, output m
    holds `gains[m, n]` of source n in every bin (FastMNMF2: Sekiguchi and others 2020).
    Arrays are float32: bases (sources, bins, rank), activations (sources, rank, frames).
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        rank: int,
        rng: np.random.Generator,
        gains: Array | None = None,
        warm_up: int = 0,
        audibility: Array | None = None,
    ) -> None:
        """`shape` is that of the power. Each bin counts by its `audibility` (bins,)."""
        bins, outputs, frames = shape
        sources = outputs if gains is None else gains.shape[1]
        self.gains = None if gains is None else gains.astype(np.float32)
        self.bases = rng.uniform(0.1, 1, (sources, bins, rank)).astype(np.float32)
        self.activations = rng.uniform(0.1, 1, (sources, rank, frames)).astype(np.float32)
        self.activations /= rank * 0.3
        self._votes = np.ones(bins, np.float32) if audibility is None else audibility
        self._warm_up = warm_up
        self._weights = np.empty(shape, np.float32)

    def weights(self, power: Array) -> Array:
        while self._warm_up:
            self.fit(power, learn_gains=False)
            self._warm_up -= 1
        self.fit(power)
        # The scale of a bin is free, and would drift where the recording has silent frames.
        level = self.bases @ self.activations.mean(axis=2, keepdims=True)
        self.bases /= level if self.gains is None else level.mean(axis=0)

        def invert(part: slice) -> None:
            expected = self._at_outputs(self.source_power(part))
            np.reciprocal(expected, out=self._weights[part].swapaxes(0, 1))

        map_chunks(invert, len(power), power[0].size)
        return self._weights

    def source_power(self, part: slice) -> Array:
        """(sources, bins of `part`, frames)."""
        return np.asarray(self.bases[:, part] @ self.activations)

    def fit(self, power: Array, learn_gains: bool = True) -> None:
        """One multiplicative update of each factor, for output power (bins, outputs, frames)."""
        activations = np.ascontiguousarray(self.activations.swapaxes(1, 2))

        def fit_bins(part: slice) -> tuple[Array, Array]:
            observed, bases = power[part].swapaxes(0, 1), self.bases[:, part]
            pulls = self._pulls(observed, self.source_power(part))
            _step(bases, self._at_sources(pulls) @ activations)
            modelled = self.source_power(part)
            pulls = self._pulls(observed, modelled)
            votes = self._votes[part, None]
            on_gains = (
                np.zeros(0) if self.gains is None else _flat(pulls) @ _flat(modelled * votes).T
            )
            return (bases * votes).swapaxes(1, 2) @ self._at_sources(pulls), on_gains

        on_activations, on_gains = zip(
            *map_chunks(fit_bins, len(power), power[0].size), strict=True
        )
        _step(self.activations, np.sum(on_activations, axis=0))
        if self.gains is not None and learn_gains:
            _step(self.gains, np.sum(on_gains, axis=0))
            total = self.gains.sum(axis=0)
            self.gains /= total
            self.activations *= total[:, None, None]
        scale = self.activations.mean(axis=2, keepdims=True)
        self.activations /= scale
        self.bases *= scale.swapaxes(1, 2)

    def _pulls(self, observed: Array, modelled: Array) -> Array:
        """The two parts of the cost's gradient, P / Y^2 and 1 / Y: (2, outputs, bins, frames)."""
        pulls = np.empty((2, *observed.shape), np.float32)
        np.reciprocal(self._at_outputs(modelled), out=pulls[1])
        np.multiply(pulls[1], observed, out=pulls[0])
        pulls[0] *= pulls[1]
        return pulls

    def _at_outputs(self, modelled: Array) -> Array:
        if self.gains is not None:
            modelled = (self.gains @ _flat(modelled)).reshape(-1, *modelled.shape[1:])
        modelled += FLOOR
        return modelled

    def _at_sources(self, pulls: Array) -> Array:
        if self.gains is None:
            return pulls
        return np.asarray(self.gains.T @ _flat(pulls)).reshape(2, -1, *pulls.shape[2:])


def _flat(array: Array) -> Array:
    """Bins and frames as one axis."""
    return array.reshape(*array.shape[:-2], -1)


def _step(factor: Array, pulls: Array) -> None:
    factor *= np.sqrt(pulls[0] / (pulls[1] + TINY))
    np.maximum(factor, TINY, out=factor)
