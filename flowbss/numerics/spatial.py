"""The spatial update that the spectral separators share.

AuxIVA, per-bin ICA, ILRMA and FastMNMF all lower the same majoriser in each bin,

    sum over n of w_n^H V_n w_n - log |det W|^2,   V_n = mean over frames of weight_n x x^H,

and differ only in how their source model turns the outputs' power into the weights.

The update is equivariant, so it is applied to the outputs y = W x in place of x. Their
covariances are nearly diagonal, which is why float32 is enough however ill-conditioned x is.
"""

import math
from abc import ABC, abstractmethod
from typing import Literal, cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.threads import map_chunks

Update = Literal["ip", "iss"]

POWER_FLOOR = 1e-8  # outputs have a power near 1, so this is 80 dB down
LOADING = 1e-6  # of a covariance's diagonal: above float32 rounding, and moves no fixed point
SILENT = 1e-30


class SourceModel(ABC):
    """What a separator believes about its sources: a rule from output power to weights.

    One that needs only the power's sum over the bins can set `votes` (bins,), what each bin counts
    by. It is then given that sum as its only bin, which is quicker.
    """

    votes: Array | None = None

    @abstractmethod
    def weights(self, power: Array) -> Array:
        """Positive weights for the next update: the inverse of each output's expected power.

        `power` is |y|^2 in float32, (bins, sources, frames), and must not be changed. The result
        has the same shape, or (sources, frames) if all bins share it.
        """


class Laplace(SourceModel):
    """weight = 1 / |y|: the auxiliary-function rule (Ono and Miyabe 2010) for a Laplace density."""

    def weights(self, power: Array) -> Array:
        return cast(Array, 1 / np.sqrt(power + POWER_FLOOR))


class Demixer:
    """A demixing matrix for each bin of `spectra` (bins, channels, frames), being learned.

    It starts from the channels as they are, at unit power. Outputs beyond the first `sources`
    take up what is left as a stationary Gaussian background (OverIVA: Scheibler and Ono 2019).
    `power` is |y|^2 of the sources as a SourceModel with these `votes` takes it. The next update
    may overwrite it.
    """

    def __init__(
        self,
        spectra: Array,
        sources: int | None = None,
        update: Update = "ip",
        votes: Array | None = None,
    ) -> None:
        from flowbss.numerics.lanes import blocks_of, room_for
        from flowbss.numerics.spatial_kernels import unpack

        bins, channels, frames = spectra.shape
        self.sources = sources or channels
        self.matrices = np.zeros((bins, channels, channels), np.complex128)
        self.power = np.empty((bins if votes is None else 1, self.sources, frames), np.float32)
        self._votes = np.array([] if votes is None else votes, np.float32)
        self._steering = update == "iss"
        self._outputs = room_for(bins, channels, blocks_of(frames), 2)
        pairs = np.ascontiguousarray(spectra).view(spectra.real.dtype)
        pairs.flags.writeable = False  # or writable input would compile a second kernel
        map_chunks(
            lambda f: unpack(pairs[f], self._outputs[f], self.matrices[f]), bins, channels * frames
        )
        self.update_by_laplace(0)  # for the power

    def update(self, weights: Array) -> float:
        """Take one step, and return its size: how much it mixed the outputs, from 0 to 1."""
        bins, frames = len(self.matrices), self.power.shape[2]
        shape = (1 if weights.ndim < 3 or len(weights) == 1 else bins, self.sources, frames)
        if weights.size != math.prod(shape):
            weights = np.broadcast_to(weights, shape)
        return float(self._update(np.require(weights, np.float32, "CW").reshape(shape), 1)[0])

    def update_by_laplace(self, steps: int) -> Array:
        """Take `steps` with the weights of `Laplace`, and return their sizes.

        No bin then needs another, so each takes all its steps while it is in the cache.
        """
        return self._update(np.empty((1, self.sources, 0), np.float32), steps)

    def _update(self, weights: Array, steps: int) -> Array:
        from flowbss.numerics.lanes import WIDTH, blocks_of
        from flowbss.numerics.spatial_kernels import scratch, update

        bins, channels, blocks = self._outputs.shape[:3]

        def update_groups(groups: slice) -> tuple[Array, Array]:
            f, sizes = slice(groups.start * WIDTH, groups.stop * WIDTH), np.zeros(steps)
            power = np.zeros_like(self.power) if self._votes.size else self.power[f]
            state = self._outputs[f], self.matrices[f], power, self._votes[f]
            own = weights if len(weights) == 1 else weights[f]
            update(*state, own, self._steering, sizes, *scratch(self.sources, channels))
            return sizes, power

        cost = max(steps, 1) * (WIDTH * channels) ** 2 * blocks // 8
        sizes, powers = zip(*map_chunks(update_groups, blocks_of(bins), cost), strict=True)
        if self._votes.size:
            self.power = sum(powers[1:], powers[0])
        return cast(Array, sum(sizes) / bins)
