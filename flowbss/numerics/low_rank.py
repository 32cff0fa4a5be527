"""Source models in which each source's power is a non-negative matrix of low rank."""

from types import ModuleType
from typing import Any, cast

import numpy as np

from flowbss.numerics import Array, low_rank_arrays
from flowbss.numerics.devices import is_on_host, on_device_of, on_host
from flowbss.numerics.low_rank_arrays import TINY
from flowbss.numerics.presence import PAUSE_SECONDS, absent_or_alone, presence
from flowbss.numerics.spatial import SourceModel
from flowbss.numerics.threads import CHUNK_ELEMENTS, map_chunks

ABSENCE_FLOOR = 0.5  # of a source's mean power in a bin: see `presence.py`
FLOORS_LAST = 8  # updates: who is absent hardly changes from one to the next


class LowRank(SourceModel):
    """Source n has the power `bases[:, n] @ activations[n]`, fitted by Itakura-Saito NMF.

    With no `gains`, source n is output n (ILRMA: Kitamura and others 2016). With them, output m
    holds `gains[m, n]` of source n in every bin (FastMNMF2: Sekiguchi and others 2020).
    Arrays are float32: bases (bins, sources, rank), activations (sources, rank, frames).
    """

    calibrated = True

    def __init__(
        self,
        shape: tuple[int, ...],
        rank: int,
        rng: np.random.Generator,
        gains: Array | None = None,
        warm_up: int = 0,
        audibility: Array | None = None,
        frame_rate: float | None = None,
    ) -> None:
        """`shape` is that of the power. Each bin counts by its `audibility` (bins,).

        With a `frame_rate`, and no `gains`, stretches where a source is absent or alone count less.
        """
        bins, outputs, frames = shape
        sources = outputs if gains is None else gains.shape[1]
        self.gains = np.zeros((0, 0), np.float32) if gains is None else gains.astype(np.float32)
        self.bases = np.ones((bins, sources, rank), np.float32)
        self.activations = np.empty((sources, rank, frames), np.float32)
        if warm_up:
            self._share_out(np.ones((sources, frames)))
        else:
            self.bases[:] = rng.uniform(0.1, 1, self.bases.shape)
            self.activations[:] = rng.uniform(0.1, 1, self.activations.shape) / (0.3 * rank)
        self._votes = np.ones(bins, np.float32) if audibility is None else audibility
        outlasts_a_pause = frames > PAUSE_SECONDS * (frame_rate or 0)  # or no source can be absent
        self._warm_up, self._frame_rate = warm_up, frame_rate if outlasts_a_pause else None
        self._weights = self._floors = np.empty(0, np.float32)
        self._updates = 0
        # Capped, as each chunk has its own sums.
        self._bin_cost = min(outputs * frames * (rank + 2) // 8, CHUNK_ELEMENTS // 64)

    def weights(self, power: Array) -> Array:
        self._move_to_device_of(power)
        if self._warm_up and self._frame_rate:  # no basis is spent on a source's absence
            levels = on_host(np.tensordot(self._votes, power, 1))
            self._share_out(presence(levels, self._frame_rate) + 0.05)
        while self._warm_up:
            self.fit(power, learn_gains=False)
            self._warm_up -= 1
        self.fit(power)
        # The scale of a bin is free, and would drift where the recording has silent frames.
        level = np.einsum("fnk->fn", self.bases)[..., None]
        self.bases /= level.mean(axis=1, keepdims=True) if self.gains.size else level
        if self._frame_rate and self._updates % FLOORS_LAST == 0:
            totals = np.tensordot(self._votes, self.bases, 1)
            levels = on_host((totals[:, None] @ self.activations)[:, 0])
            self._floors[:] = on_device_of(
                power, ABSENCE_FLOOR * absent_or_alone(levels, self._frame_rate)
            )
        self._updates += 1
        map_chunks(
            lambda f: _form_for(power).invert_model(
                self.bases[f], self.activations, self.gains, self._floors, self._weights[f]
            ),
            len(power),
            self._bin_cost,
        )
        return self._weights

    def _share_out(self, worth: Array) -> None:
        """Start the bases as stretches of time of equal `worth`, leaving nothing to chance."""
        rank = self.bases.shape[2]
        passed = np.cumsum(worth, axis=1) - worth[:, :1]
        position = (rank - 1) * passed / (passed[:, -1:] + 1e-20)
        distance = np.abs(position[:, None] - np.arange(rank)[:, None])
        self.activations[:] = on_device_of(self.activations, 0.1 + np.maximum(1 - distance, 0))

    def source_power(self, part: slice) -> Array:
        """(bins of `part`, sources, frames)."""
        return cast(Array, self.bases[part].swapaxes(0, 1) @ self.activations).swapaxes(0, 1)

    def fit(self, power: Array, learn_gains: bool = True) -> None:
        """One multiplicative update of each factor. It leaves every activation at a mean of 1."""
        self._move_to_device_of(power)
        fit_bases = _form_for(power).fit_bases

        def fit_bins(f: slice) -> Any:
            return fit_bases(power[f], self._votes[f], self.bases[f], self.activations, self.gains)

        def step(factor: Array, pulls: tuple[Array, ...]) -> None:
            up, down = sum(pulls[1:], pulls[0])
            np.maximum(factor * np.sqrt(up / (down + TINY)), TINY, out=factor)

        on_activations, on_gains = zip(
            *map_chunks(fit_bins, len(power), self._bin_cost), strict=True
        )
        step(self.activations, on_activations)
        if self.gains.size and learn_gains:
            step(self.gains, on_gains)
            total = self.gains.sum(axis=0)
            self.gains /= total
            self.activations *= total[:, None, None]
        scale = self.activations.sum(axis=2) / power.shape[2]
        self.activations /= scale[..., None]
        self.bases *= scale

    def _move_to_device_of(self, power: Array) -> None:
        """On the first call, bring the factors to where `power` is."""
        if not self._weights.size:
            self._weights = np.empty_like(power, np.float32, order="C")
            self._floors = np.zeros_like(self._weights[0])
            self.bases, self.activations, self.gains, self._votes = (
                on_device_of(power, own)
                for own in (self.bases, self.activations, self.gains, self._votes)
            )


def _form_for(power: Array) -> ModuleType:
    """The kernels, or the array code if `power` is on a GPU."""
    if not is_on_host(power):
        return low_rank_arrays
    from flowbss.numerics import low_rank_kernels

    return low_rank_kernels
