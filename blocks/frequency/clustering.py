"""More sources than microphones, by clustering the directions in each bin."""

import numpy as np
from pydantic import Field

from flowbss.block import Block
from flowbss.blocks.frequency.project_back import Reference, at_reference
from flowbss.context import Context
from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import covariance, power_of, whitening_matrix
from flowbss.numerics.threads import map_chunks
from flowbss.separator import check_frames
from flowbss.values import Spectrogram

LOADING = 1e-4  # of a covariance's mean eigenvalue
NEIGHBOURHOOD = 250  # Hz on either side of a bin, over which a source's activity is shared


class Clustering(Block):
    """Separate any number of sources by giving each moment of each bin to those it points at.

    It fits a mixture of complex angular central Gaussians (Ito, Araki and Nakatani 2016), aligns
    the bins, and ends in a multichannel Wiener filter. The sources come out at the microphone.
    """

    sources: int | None = Field(None, ge=1, le=64, description="null gives one a channel.")
    iterations: int = Field(
        30, ge=2, le=10_000, description="Half fit each bin alone; half share what bins know."
    )
    reference: Reference = None

    def run(self, spectrogram: Spectrogram, context: Context) -> Spectrogram:
        check_frames(spectrogram)
        white = spectrogram.transform(whitening_matrix(covariance(spectrogram.data)))
        mixture = AngularMixture(white.data, self.sources or white.channels, context.rng)
        reach = round(NEIGHBOURHOOD / white.frequencies[1])
        for iteration in context.progress(self.iterations):
            if iteration == self.iterations // 2:
                mixture.reorder(align(mixture.masks))
            mixture.step(reach if iteration >= self.iterations // 2 else None)
        return white.with_images(mixture.images(at_reference(white.mixing, self.reference)))


class AngularMixture:
    """A mixture model of the directions of whitened `spectra` (bins, channels, frames).

    `masks` (bins, sources, frames) is the chance that each source made each frame, and `shapes`
    (bins, sources, channels, channels) is each source's spatial covariance, up to scale.
    """

    def __init__(self, spectra: Array, sources: int, rng: np.random.Generator) -> None:
        bins, channels, frames = spectra.shape
        self.spectra = spectra.astype(np.complex64, copy=False)
        self.power = power_of(self.spectra).sum(axis=1, keepdims=True)
        self.heard = np.minimum(self.power * 1e6, 1)  # silent frames have no direction
        self.masks = rng.dirichlet(np.ones(sources), (bins, frames)).swapaxes(1, 2)
        self.masks = np.ascontiguousarray(self.masks, np.float32)
        self.distances = np.ones_like(self.masks)
        self.shapes = np.zeros((bins, sources, channels, channels), np.complex64)

    def reorder(self, order: Array) -> None:
        rows = np.arange(len(order))[:, None]
        self.masks, self.distances = self.masks[rows, order], self.distances[rows, order]

    def step(self, reach: int | None) -> None:
        """One EM step. With a `reach`, bins that near share each source's chance in each frame."""
        bins, channels, frames = self.spectra.shape
        shared = None if reach is None else _smoothed(self.masks, reach)

        def fit(part: slice) -> None:
            outer = _outer(self.spectra[part], self.power[part])
            masks, distances = self.masks[part], self.distances[part]
            shapes = _unpacked((masks * self.heard[part] / distances) @ outer.swapaxes(1, 2))
            trace = np.einsum("fncc->fn", shapes).real[..., None, None]
            shapes = channels * shapes / (trace + 1e-20) + np.float32(LOADING) * np.eye(channels)
            self.shapes[part] = shapes
            np.matmul(_packed(np.linalg.inv(shapes)), outer, out=distances)  # z^H B^-1 z
            np.maximum(distances, 1e-2, out=distances)
            prior = masks.mean(axis=2, keepdims=True) if shared is None else shared[part]
            cost = channels * np.log(distances)
            cost += np.linalg.slogdet(shapes)[1].astype(np.float32)[..., None]
            chances = (prior + 1e-4) * np.exp(np.maximum(cost.min(1, keepdims=True) - cost, -30))
            np.divide(chances, chances.sum(axis=1, keepdims=True), out=masks)

        map_chunks(fit, bins, channels**2 * frames)

    def images(self, heard: Array) -> Array:
        """v_n R_n (sum of v R)^-1 x for each source, at the microphones that `heard` describes.

        heard (bins, microphones, channels); returns (bins, sources, microphones, frames).
        """

        def wiener(part: slice) -> Array:
            x, shapes = self.spectra[part], self.shapes[part].astype(np.complex128)
            variances = self.masks[part] * self.distances[part] + 1e-6
            total = np.einsum("fnt,fnij->ftij", variances, shapes, optimize=True)
            solved = np.linalg.solve(total, x.swapaxes(1, 2)[..., None])[..., 0].swapaxes(1, 2)
            images = (heard[part, None] @ shapes) @ solved[:, None] * variances[:, :, None]
            return np.asarray(images, np.complex64)

        return np.concatenate(map_chunks(wiener, len(heard), self.spectra[0].size * heard.shape[2]))


def _smoothed(masks: Array, reach: int) -> Array:
    """Masks averaged over nearby bins, in steps of a quarter of the reach."""
    width = max(reach // 4, 1)
    starts = np.arange(0, len(masks), width)
    bands = np.add.reduceat(masks, starts)
    return np.repeat(np.asarray(moving_average(bands, min(reach, 4)) / width), width, axis=0)


def _outer(spectra: Array, power: Array) -> Array:
    """z z^H of each frame's direction z, packed: (bins, channels^2, frames)."""
    directions = spectra / np.sqrt(power + 1e-20)
    products = directions[:, :, None] * directions[:, None].conj()
    return np.asarray(products.real + products.imag).reshape(len(spectra), -1, spectra.shape[-1])


def _packed(hermitian: Array) -> Array:
    """Real plus imaginary part: these are symmetric and antisymmetric, so nothing is lost, and
    the inner product of two packed matrices is the trace of their product."""
    return np.asarray(
        (hermitian.real + hermitian.imag).reshape(*hermitian.shape[:-2], -1).astype(np.float32)
    )


def _unpacked(packed: Array) -> Array:
    channels = round(packed.shape[-1] ** 0.5)
    square = packed.reshape(*packed.shape[:-1], channels, channels)
    return np.asarray(square * (0.5 + 0.5j) + square.swapaxes(-1, -2) * (0.5 - 0.5j))
