"""The multichannel Wiener filter of a local Gaussian model (Duong, Vincent and Gribonval 2010).

In each bin and frame, source n adds a Gaussian vector of covariance v_n R_n: a variance that
changes with time, and a spatial covariance that holds the room. The background is one more, whose
variance hardly changes. Given the microphones' x, the best estimate of source n is

    v_n R_n S^-1 x,   where S is the sum over all of v R.
"""

from collections.abc import Iterable
from typing import cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.blocks.frequency.masks.white_band import WhiteBand
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import (
    bin_cost,
    form_for,
    pooled_shapes,
    summed_directions,
)
from flowbss.numerics.convolution import blurred
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.hermitian import packed
from flowbss.numerics.mixture_arrays import as_planes, as_spectra
from flowbss.numerics.noise_floor import sounding_frames
from flowbss.numerics.threads import map_chunks
from flowbss.numerics.tiling import WHOLE, Whole
from flowbss.values.masks import Masks
from flowbss.values.signals import Spectrogram

FLOOR = np.float32(1e-7)  # of any variance, where the mean power is 1
OVERESTIMATE = 1.25  # of the background's power, as a voice's variance takes up its peaks
STEADINESS = 4  # how many points' evidence the background's level counts as
SPARSITY = 0.8  # how many points' evidence of silence each variance starts from
NEXT_BIN, NEXT_FRAME = 0.22, 0.25  # the share of a variance that it takes from either neighbour


class WienerFilter(Block):
    """Give each source as a microphone hears it, by a multichannel Wiener filter.

    It learns each source's place and power from `masks`, and uses every microphone to tell
    overlapping sources apart and to leave out the background. A source is silent wherever its
    masks are 0.
    """

    takes_gpu_arrays = True
    gives = FINISHED

    iterations: int = Field(3, ge=0, le=1000, description="How often the powers are refined.")
    reference: Reference = None

    def run(self, spectrogram: Spectrogram, masks: Masks, context: Context) -> Spectrogram:
        masks.check_fits(spectrogram)
        band = WhiteBand(spectrogram, self.reference)
        shares = with_background(masks.data)
        images = wiener_images(band, shares, context.progress(self.iterations))
        return band.sources(images, masks.names, masks.identified)


def with_background(masks: Array) -> Array:
    """`masks` (bins, sources, frames), and as one more class what they leave of 1."""
    return np.concatenate([masks, np.maximum(1 - masks.sum(axis=1, keepdims=True), 0)], axis=1)


def wiener_images(
    band: WhiteBand,
    shares: Array,
    rounds: Iterable[int] = (),
    tiling: Whole = WHOLE,
    loudness: float = 1,
) -> Array:
    """(bins, sources, microphones, frames), from `shares` whose last class is the background."""
    model = GaussianModel(band.data, shares, tiling, loudness)
    for _ in rounds:
        model.refine()
    return model.images(band.mixing)


class GaussianModel:
    """`covariances` (bins, classes, channels, channels) and `variances` (bins, classes, frames) of
    `white` spectra. The last class is the background. Under a `tiling`, the covariances change.

    A point's direction counts in a class's covariance by share^2 * power^loudness.
    """

    def __init__(
        self, white: Array, shares: Array, tiling: Whole = WHOLE, loudness: float = 1
    ) -> None:
        (bins, channels, _), self._tiling = white.shape, tiling
        planes = as_planes(white)
        power = np.empty_like(shares[:, 0], order="C")
        self.variances = np.empty_like(shares, order="C")
        self._sounding, sure = np.empty_like(shares, bool, order="C"), np.empty_like(self.variances)

        def start(f: slice) -> None:
            power[f] = np.einsum("fcpt,fcpt->ft", planes[f], planes[f]) / channels
            self._sounding[f], sure[f] = shares[f] > 0, shares[f] ** 2
            self.variances[f] = (shares[f] * power[f, None] + FLOOR) * self._sounding[f]

        map_chunks(start, bins, shares[0].size)
        self.variances[:, -1] = self._level = OVERESTIMATE * background_level(power, sure[:, -1])
        weights, self._planes = power ** np.float32(loudness), tiling.split(planes)
        sums = summed_directions(self._planes, *map(tiling.split, (sure, weights)))
        self.covariances = pooled_shapes(sums, tiling)
        self._packed = packed(self.covariances)

    def refine(self) -> None:
        """Make each variance its source's expected energy, over the points that it accounts for."""
        variances, level = self._tiling.split(self.variances), self._tiling.repeated(self._level)

        def update(f: slice) -> None:
            v = variances[f]
            pulls = form_for(v).pulls(self._planes[f], self._packed[f], v)
            pulls *= v[:, None]
            energy, points = v * np.maximum(pulls[:, 0], 0), pulls[:, 1]
            v[:, :-1] = blurred((energy[:, :-1] / (points[:, :-1] + SPARSITY)).T, NEXT_FRAME).T
            v[:, -1] = (energy[:, -1] + STEADINESS * level[f]) / (points[:, -1] + STEADINESS)

        map_chunks(update, len(variances), bin_cost(self._planes))
        self.variances = self._tiling.joined(variances)

        def smooth(t: slice) -> None:
            own = self.variances[:, :-1, t]
            np.multiply(blurred(own, NEXT_BIN) + FLOOR, self._sounding[:, :-1, t], out=own)

        map_chunks(smooth, self.variances.shape[2], self.variances[..., 0].size // 4)

    def images(self, mixing: Array) -> Array:
        """v R S^-1 x of each source, through `mixing` (bins, microphones, channels)."""
        mixing = on_device_of(self._planes, self._tiling.repeated(mixing))
        variances = self._tiling.split(self.variances)
        bins, classes, frames = variances.shape
        images = np.empty(
            (bins, classes - 1, mixing.shape[1], frames), np.complex64, like=variances
        )

        def filter_bins(f: slice) -> None:
            v = variances[f]
            solved = as_spectra(form_for(v).solved(self._planes[f], self._packed[f], v))
            rows = (mixing[f, None] @ self.covariances[f, :-1]).astype(np.complex64)
            unscaled = rows.reshape(len(v), -1, rows.shape[-1]) @ solved
            np.multiply(unscaled.reshape(images[f].shape), v[:, :-1, None], out=images[f])

        map_chunks(filter_bins, bins, bin_cost(self._planes))
        return self._tiling.joined(images)


def background_level(power: Array, shares: Array) -> Array:
    """Its power (bins, 1): the mean of the points that it has. Digital silence does not count."""
    weights = shares**2 * sounding_frames(power)
    mean = np.sum(weights * power, axis=1) / (weights.sum(axis=1) + 1e-3)
    return cast(Array, mean[:, None] + FLOOR)
