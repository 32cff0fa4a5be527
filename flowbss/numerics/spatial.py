"""The spatial update that the spectral separators share.

AuxIVA, per-bin ICA, ILRMA and FastMNMF all lower the same majoriser in each bin,

    sum over n of w_n^H V_n w_n - log |det W|^2,   V_n = mean over frames of weight_n x x^H,

and differ only in how their source model turns the outputs' power into the weights.

The update is equivariant, so it is applied to the outputs y = W x in place of x. Their
covariances are nearly diagonal, which is why float32 is enough however ill-conditioned x is.
"""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.threads import map_chunks

Update = Literal["ip", "iss"]

POWER_FLOOR = 1e-8  # outputs have a power near 1, so this is 80 dB down


class SourceModel(ABC):
    """What a separator believes about its sources: a rule from output power to weights."""

    @abstractmethod
    def weights(self, power: Array) -> Array:
        """Positive weights for the next update: the inverse of each output's expected power.

        `power` is |y|^2 in float32, (bins, sources, frames), and must not be changed. The result
        has the same shape, or (sources, frames) if all bins share it.
        """


class Demixer:
    """A demixing matrix for each bin of `spectra` (bins, channels, frames), being learned.

    It starts from the channels as they are, at unit power. Outputs beyond the first `sources`
    take up what is left as a stationary Gaussian background (OverIVA: Scheibler and Ono 2019).
    """

    def __init__(self, spectra: Array, sources: int | None = None, update: Update = "ip") -> None:
        from flowbss.numerics.spatial_kernels import unpack

        bins, channels, frames = spectra.shape
        self.sources = sources or channels
        self.matrices = np.zeros((bins, channels, channels), np.complex128)
        self._steering = update == "iss"
        self._planes = np.empty((bins, 2, channels, frames), np.float32)
        self._power = np.empty((bins, channels, frames), np.float32)
        self._steps = np.empty(bins)
        pairs = np.ascontiguousarray(spectra).view(spectra.real.dtype)
        pairs.flags.writeable = False  # or writable input would compile a second kernel
        map_chunks(
            lambda f: unpack(pairs[f], self._planes[f], self._power[f], self.matrices[f]),
            bins,
            channels * frames,
        )

    @property
    def power(self) -> Array:
        """|y|^2 of the sources, (bins, sources, frames). The next update overwrites it."""
        return self._power[:, : self.sources]

    def update(self, weights: Array) -> float:
        """Take one step, and return its size: how much it mixed the outputs, from 0 to 1."""
        from flowbss.numerics import spatial_kernels

        bins, channels, frames = self._power.shape
        shared = weights.ndim < 3 or len(weights) == 1
        shape = (1 if shared else bins, self.sources, frames)
        if weights.shape != shape:
            weights = np.broadcast_to(weights, shape).astype(np.float32, order="C")

        def update_bins(part: slice) -> None:
            own = weights if shared else weights[part]
            if self.sources < channels:
                own = np.concatenate([own, np.ones_like(own[:, :1])], axis=1)
            spatial_kernels.update(
                self._planes[part],
                np.require(own, np.float32, ["C", "W"]),
                self._steering,
                self.matrices[part],
                self._power[part],
                self._steps[part],
            )

        map_chunks(update_bins, bins, channels * frames)
        return float(self._steps.mean())
