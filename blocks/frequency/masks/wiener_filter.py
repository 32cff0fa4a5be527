"""The multichannel Wiener filter of a local Gaussian model (Duong, Vincent and Gribonval 2010).

In each bin and frame, source n adds a Gaussian vector of covariance v_n R_n: a variance that
changes with time, and a spatial covariance that holds the room. The background is one more, whose
variance hardly changes. Given the microphones' x, the best estimate of source n is

    v_n R_n S^-1 x,   where S is the sum over all of v R.
"""

from typing import cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import Reference, at_reference
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import (
    bin_cost,
    form_for,
    shapes_of,
    summed_directions,
)
from flowbss.numerics.convolution import blurred
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.hermitian import packed, trace
from flowbss.numerics.linalg import covariance, whitening_matrix
from flowbss.numerics.mixture_arrays import as_planes, as_spectra
from flowbss.numerics.threads import map_chunks
from flowbss.numerics.tiling import WHOLE, Whole
from flowbss.values.masks import Masks
from flowbss.values.ownership import sealed
from flowbss.values.signals import Spectrogram

QUIET_SHARE = 0.1  # of the frames: the quietest, by which the background's level is bounded
QUIET_MARGIN = 6  # the most by which its mean power is taken to lie above them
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
        model = GaussianModel(whitened(spectrogram), masks)
        for _ in context.progress(self.iterations):
            model.refine()
        return model.sources(self.reference)


def whitened(spectrogram: Spectrogram) -> Spectrogram:
    return spectrogram.transform(whitening_of(spectrogram))


def whitening_of(spectrogram: Spectrogram) -> Array:
    """Loaded, so that no direction that holds only rounding is blown up."""
    covariances = covariance(spectrogram.data)
    loading = 1e-6 * trace(covariances) * np.eye(spectrogram.channels)
    return whitening_matrix(covariances + loading)


class GaussianModel:
    """`covariances` (bins, classes, channels, channels) and `variances` (bins, classes, frames) of
    `white` spectra. The last class is the background. Under a `tiling`, the covariances change."""

    def __init__(self, white: Spectrogram, masks: Masks, tiling: Whole = WHOLE) -> None:
        planes = as_planes(white.data)
        power = np.einsum("fcpt,fcpt->ft", planes, planes) / white.channels
        self._white, self._masks, self._tiling = white, masks, tiling
        self._planes = tiling.split(planes)
        shares = np.concatenate([masks.data, masks.background[:, None]], axis=1)
        self._sounding = shares > 0
        self._level = OVERESTIMATE * background_level(power, masks)
        self.variances = (shares * power[:, None] + np.float32(1e-7)) * self._sounding
        self.variances[:, -1] = self._level
        # Surer points say more. So do louder ones, but less where few must do.
        weights = power if tiling is WHOLE else np.cbrt(power)
        sums = summed_directions(self._planes, *map(tiling.split, (shares**2, weights)))
        self.covariances = shapes_of(tiling.pooled(sums))
        self._packed = packed(self.covariances)

    def refine(self) -> None:
        """Make each variance its source's expected energy, over the points that it accounts for."""
        variances, level = self._tiling.split(self.variances), self._tiling.repeated(self._level)

        def update(f: slice) -> None:
            v = variances[f]
            pulls = form_for(v).pulls(self._planes[f], self._packed[f], v)
            energy, points = v * v * np.maximum(pulls[:, 0], 0), v * pulls[:, 1]
            v[:, :-1] = blurred((energy[:, :-1] / (points[:, :-1] + SPARSITY)).T, NEXT_FRAME).T
            v[:, -1] = (energy[:, -1] + STEADINESS * level[f]) / (points[:, -1] + STEADINESS)

        map_chunks(update, len(variances), bin_cost(self._planes))
        self.variances = self._tiling.joined(variances)
        smooth = blurred(self.variances[:, :-1], NEXT_BIN)
        smooth += np.float32(1e-7)
        np.multiply(smooth, self._sounding[:, :-1], out=self.variances[:, :-1])

    def sources(self, reference: int | str | None) -> Spectrogram:
        """v R S^-1 x of each source, at the microphones that `reference` asks for."""
        mixing = self._tiling.repeated(at_reference(self._white.mixing, reference))
        mixing, variances = on_device_of(self._planes, mixing), self._tiling.split(self.variances)

        def filtered(f: slice) -> Array:
            v = variances[f]
            solved = as_spectra(form_for(v).solved(self._planes[f], self._packed[f], v))
            rows = (mixing[f, None] @ self.covariances[f, :-1]).astype(np.complex64)
            images = rows.reshape(len(v), -1, rows.shape[-1]) @ solved
            return cast(Array, images.reshape(*rows.shape[:3], -1) * v[:, :-1, None])

        images = np.concatenate(map_chunks(filtered, len(mixing), bin_cost(self._planes)))
        sources = self._white.with_images(sealed(self._tiling.joined(images)))
        names = [name for name in self._masks.names for _ in range(sources.channels_per_source)]
        return sources.relabelled(names=names, identified=self._masks.identified)


def background_level(power: Array, masks: Masks) -> Array:
    """Its power (bins, 1): the mean of the points that it has, within reach of the quietest.

    What it has may be echoes, or a voice that was missed. Digital silence does not count.
    """
    total = power.sum(axis=0)
    sounding = total >= 1e-9 * total.mean()
    power, shares = power[:, sounding], masks.background[:, sounding] ** 4
    mean = np.sum(shares * power, axis=1) / (shares.sum(axis=1) + 1e-3)
    rank = int(QUIET_SHARE * power.shape[1])
    quiet = np.partition(blurred(power.T, 1 / 3).T, rank, axis=1)[:, rank]
    return cast(Array, np.minimum(mean, QUIET_MARGIN * quiet)[:, None] + np.float32(1e-7))
