"""The spatial update of `spatial.py` on a CPU: it shares the bins out to the kernels."""

import math
from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.spatial import Demixer, Update
from flowbss.numerics.threads import map_chunks


class CompiledDemixer(Demixer):
    """The update is equivariant, so this one applies it to the outputs y = W x in place of x.

    Their covariances are nearly diagonal, so float32 is enough however ill-conditioned x is.
    """

    def __init__(
        self,
        spectra: Array,
        sources: int | None = None,
        update: Update = "ip",
        bin_weights: Array | None = None,
    ) -> None:
        from flowbss.numerics.lanes import blocks_of, room_for
        from flowbss.numerics.spatial_kernels import unpack

        bins, channels, frames = spectra.shape
        self.sources = sources or channels
        self._matrices = np.zeros((bins, channels, channels), np.complex128)
        self.power = np.empty(
            (bins if bin_weights is None else 1, self.sources, frames), np.float32
        )
        self._bin_weights = np.array([] if bin_weights is None else bin_weights, np.float32)
        self._steering = update == "iss"
        self._outputs = room_for(bins, channels, blocks_of(frames), 2)
        pairs = np.ascontiguousarray(spectra).view(spectra.real.dtype)
        pairs.flags.writeable = False  # or writable input would compile a second kernel
        map_chunks(
            lambda f: unpack(pairs[f], self._outputs[f], self._matrices[f]), bins, channels * frames
        )
        self.update_by_laplace(0)  # for the power

    @property
    def matrices(self) -> Array:
        return self._matrices

    def update(self, weights: Array) -> float:
        bins, frames = len(self._matrices), self.power.shape[2]
        shape = (1 if weights.ndim < 3 or len(weights) == 1 else bins, self.sources, frames)
        if weights.size != math.prod(shape):
            weights = np.broadcast_to(weights, shape)
        return float(self._update(np.require(weights, np.float32, ["C", "W"]).reshape(shape), 1)[0])

    def update_by_laplace(self, steps: int) -> Array:
        """No bin needs another, so each takes all its steps while it is in the cache."""
        return self._update(np.empty((1, self.sources, 0), np.float32), steps)

    def _update(self, weights: Array, steps: int) -> Array:
        from flowbss.numerics.lanes import WIDTH, blocks_of, room_for
        from flowbss.numerics.spatial_kernels import scratch, update

        (bins, channels, blocks), frames = self._outputs.shape[:3], self.power.shape[2]

        def update_groups(groups: slice) -> tuple[Array, Array]:
            f, sizes = slice(groups.start * WIDTH, groups.stop * WIDTH), np.zeros(steps)
            power = self.power[f]
            if self._bin_weights.size:  # each chunk has a sum of its own
                power = room_for(self.sources, blocks).reshape(1, self.sources, -1)
                power[:] = 0
            state = self._outputs[f], self._matrices[f], power, self._bin_weights[f]
            own = weights if len(weights) == 1 else weights[f]
            update(
                *state, own, frames, self._steering, sizes, *scratch(self.sources, channels, blocks)
            )
            return sizes, power

        cost = max(steps, 1) * (WIDTH * channels) ** 2 * blocks // 8
        sizes, powers = zip(*map_chunks(update_groups, blocks_of(bins), cost), strict=True)
        if self._bin_weights.size:
            self.power[:] = sum(powers[1:], powers[0])[..., : self.power.shape[2]]
        return cast(Array, sum(sizes) / bins)
