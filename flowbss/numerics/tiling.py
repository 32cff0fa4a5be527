"""Letting a spatial model change with time, at no cost to the kernels that fit it.

The frames of each bin are cut into tiles, and every tile is handed over as a bin of its own. One
tile is too short to learn from, so each takes its matrices from the sums of those around it.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import blurred
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.hermitian import trace

TILE = 16  # frames: as many as a kernel takes at once
OWN_SHARE = 0.4  # of a tile's own sums, which would otherwise confirm its mistakes
NEXT_BIN = 0.3  # the share of a matrix that it takes from either neighbour, as a tile is short


def rows_for(bands: Array, part: slice, bins: int) -> Array:
    """The rows for a `part` of the `bins`, of an array with a row for each of some equal bands."""
    if len(bands) in (1, bins):
        return bands if len(bands) == 1 else bands[part]
    rows: Array = np.arange(part.start, part.stop) * len(bands) // bins
    return bands[rows]


class Whole:
    """One tile a bin: a model that holds still."""

    def split(self, array: Array) -> Array:
        """(bins, ..., frames) to (bins * tiles, ..., frames of a tile)."""
        return array

    def joined(self, array: Array) -> Array:
        """The reverse of `split`."""
        return array

    def repeated(self, array: Array) -> Array:
        """What each bin has, (bins, ...), for each of its tiles."""
        return array

    def pooled(self, sums: Array) -> Array:
        """Each tile's matrices from packed sums. Both are (bins * tiles, classes, channels^2)."""
        return sums


WHOLE = Whole()


@dataclass(frozen=True)
class Tiles(Whole):
    """For `bins` of `frames`, whitened alike in neighbouring bins. A tile that lies d frames from
    another has the weight exp(-d / memory) + lasting in it."""

    bins: int
    frames: int
    memory: float = TILE
    lasting: float = 0

    @property
    def count(self) -> int:
        return -(-self.frames // TILE)

    def split(self, array: Array) -> Array:
        inner = array.shape[1:-1]
        padded = np.zeros_like(array, shape=(self.bins, *inner, self.count * TILE), order="C")
        padded[..., : self.frames] = rows_for(array, slice(0, self.bins), self.bins)
        tiles = np.moveaxis(padded.reshape(self.bins, *inner, self.count, TILE), -2, 1)
        return tiles.copy(order="C").reshape(-1, *inner, TILE)

    def joined(self, array: Array) -> Array:
        tiles = np.moveaxis(array.reshape(self.bins, self.count, *array.shape[1:]), 1, -2)
        return tiles.reshape(*tiles.shape[:-2], -1)[..., : self.frames].copy(order="C")

    def repeated(self, array: Array) -> Array:
        return np.repeat(array, self.count, axis=0)

    def pooled(self, sums: Array) -> Array:
        apart = TILE * np.abs(np.subtract.outer(*[np.arange(self.count)] * 2))
        weights = np.where(apart, np.exp(-apart / self.memory) + self.lasting, OWN_SHARE)
        around = on_device_of(sums, weights, "f") @ sums.reshape(self.bins, self.count, -1)
        matrices = around.reshape(self.bins, -1, *[isqrt(sums.shape[-1])] * 2)
        matrices /= trace(matrices) + np.float32(1e-20)  # packing leaves the diagonal as it is
        return blurred(matrices, NEXT_BIN).reshape(sums.shape)
