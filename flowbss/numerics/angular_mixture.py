"""A mixture of complex angular central Gaussians (Ito, Araki and Nakatani 2016), fitted by EM.

It models the direction z = x / |x| of the M channels in each bin and frame. Class k has the density

    p(z) ~ 1 / (det B_k (z^H B_k^-1 z)^M),

where its shape B_k is a spatial covariance up to scale. A step finds each class's posterior, its
mask, and then makes B_k the sum over the frames of mask z z^H / (z^H B_k^-1 z).
"""

from math import isqrt
from types import ModuleType
from typing import cast

import numpy as np

from flowbss.numerics import Array, mixture_arrays
from flowbss.numerics.devices import is_on_host, on_device_of
from flowbss.numerics.hermitian import packed, trace, unpacked
from flowbss.numerics.mixture_arrays import as_planes
from flowbss.numerics.threads import map_chunks
from flowbss.numerics.tiling import WHOLE, Whole, rows_for

LOADING = 1e-4  # of a shape's mean eigenvalue, so that it can be inverted
LEAST_PRIOR = np.float32(1e-3)  # added to learned priors, so that a class can regain a point
FAINTEST = 1e-6  # the power, where the mean is 1, under which a point's direction counts less


class AngularMixture:
    """For `spectra` (bins, channels, frames) that are roughly white.

    `shapes` is (bins, classes, channels, channels), or has those of every tile under a `tiling`,
    and `masks` is (bins, classes, frames). Priors are (bands, classes, frames) at any scale, for
    any number of equal bands. Weights (bins, frames) say how much each point counts in the shapes.
    """

    def __init__(self, spectra: Array, tiling: Whole = WHOLE) -> None:
        planes = as_planes(spectra)

        def normalise(f: slice) -> Array:
            power: Array = np.einsum("fcpt,fcpt->ft", planes[f], planes[f])
            planes[f] *= (1 / np.sqrt(power + 1e-30))[:, None, None]
            return power

        self.power = np.concatenate(map_chunks(normalise, len(planes), planes[0].size))
        self.planes, self._tiling = tiling.split(planes), tiling

    def start(self, masks: Array, weights: Array) -> None:
        """Take the shapes from first `masks`, which need not add up to 1."""
        sums = summed_directions(self.planes, *map(self._tiling.split, (masks, weights)))
        self.shapes = pooled_shapes(sums, self._tiling)

    def step(self, priors: Array, weights: Array) -> None:
        priors, weights = map(self._tiling.split, (_single(priors), weights))
        bins, channels = self.planes.shape[:2]
        masks = np.empty_like(priors, shape=(bins, *priors.shape[1:]))

        def fit(f: slice) -> Array:
            own, precisions = rows_for(priors, f, bins), inverses(self.shapes[f])
            sums: Array = form_for(own).posteriors(
                self.planes[f], precisions, own, weights[f], masks[f], channels
            )
            return sums

        sums = np.concatenate(map_chunks(fit, bins, bin_cost(self.planes)))
        self.masks, self.shapes = self._tiling.joined(masks), pooled_shapes(sums, self._tiling)

    @property
    def audible(self) -> Array:
        """Weights that leave out silent frames, which have no direction."""
        return cast(Array, np.minimum(self.power * np.float32(1 / FAINTEST), 1))


def inverses(shapes: Array) -> Array:
    """Packed, and scaled to a determinant of 1, which leaves only 1 / q^M to compare."""
    return cast(Array, form_for(shapes).inverses(shapes))


def shapes_of(sums: Array) -> Array:
    """Sums of x x^H (..., M, M), scaled to a trace of M and loaded so that they can be inverted."""
    channels = sums.shape[-1]
    loading = on_device_of(sums, LOADING * np.eye(channels))
    return cast(Array, sums * (channels / (trace(sums) + 1e-20)) + loading)


def pooled_shapes(sums: Array, tiling: Whole) -> Array:
    """The shapes of every tile, from packed sums (bins * tiles, classes, channels^2)."""
    pooled, channels = tiling.pooled(sums), isqrt(sums.shape[-1])
    shapes = np.empty((*sums.shape[:2], channels, channels), complex, like=sums)

    def fill(f: slice) -> None:
        shapes[f] = shapes_of(unpacked(pooled[f]))

    map_chunks(fill, len(shapes), 4 * shapes[0].size)
    return shapes


def summed_directions(planes: Array, masks: Array, weights: Array) -> Array:
    """Each class's sum over the frames of weight mask x x^H / |x|^2, packed."""
    masks, (bins, channels) = _single(masks), planes.shape[:2]
    identity = on_device_of(planes, packed(np.eye(channels)))

    def add_up(f: slice) -> Array:
        own, count = masks if len(masks) == 1 else masks[f], f.stop - f.start
        plain = np.tile(identity, (count, own.shape[1], 1))
        shares = np.empty_like(own, shape=(count, *own.shape[1:]))
        total = weights[f] * own.sum(axis=1)  # as the pass brings the masks to a sum of 1
        sums: Array = form_for(planes).posteriors(planes[f], plain, own, total, shares, 0)
        return sums

    return np.concatenate(map_chunks(add_up, bins, bin_cost(planes)))


def form_for(array: Array) -> ModuleType:
    """The kernels, or the array code if `array` is on a GPU."""
    if not is_on_host(array):
        return mixture_arrays
    from flowbss.numerics import mixture_kernels

    return mixture_kernels


def bin_cost(planes: Array) -> int:
    """What one bin stands for in `map_chunks`. The array code holds every x x^H."""
    _, channels, _, frames = planes.shape
    return int(channels * frames * (1 / 4 if is_on_host(planes) else 4 * channels))


def _single(array: Array) -> Array:
    return array.astype(np.float32, order="C", copy=not _is_writable(array))


def _is_writable(array: Array) -> bool:
    """A read-only array would compile a second kernel."""
    return not is_on_host(array) or array.flags.writeable
