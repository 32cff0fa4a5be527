"""More sources than microphones, by clustering the directions in each bin."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.separator import check_frames
from flowbss.blocks.frequency.finishing.project_back import Reference, at_reference
from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import covariance, power_of, whitening_matrix
from flowbss.numerics.threads import map_chunks
from flowbss.values.signals import Spectrogram

LOADING = 1e-4  # of a covariance's mean eigenvalue
CONSISTENT_ROUNDS = 2
NEIGHBOURHOOD = 250  # Hz on either side of a bin, over which a source's activity is shared


class Clustering(Block):
    """Separate any number of sources by giving each moment of each bin to those it points at.

    It fits a mixture of complex angular central Gaussians (Ito, Araki and Nakatani 2016), aligns
    the bins, and ends in a multichannel Wiener filter. The sources come out at the microphone.
    """

    sources: int | None = Field(None, ge=1, le=64, description="null gives one a channel.")
    iterations: int = Field(
        15, ge=1, le=10_000, description="Of each bin alone, and again with its neighbours' help."
    )
    reference: Reference = None

    def run(self, spectrogram: Spectrogram, context: Context) -> Spectrogram:
        check_frames(spectrogram)
        white = spectrogram.transform(whitening_matrix(covariance(spectrogram.data)))
        heard = at_reference(white.mixing, self.reference)
        mixture = AngularMixture(white.data, self.sources or white.channels)
        for _ in context.progress(self.iterations):
            mixture.step(mixture.masks.mean(axis=2, keepdims=True))
        mixture.reorder(align(mixture.masks, by_level=False))
        for _ in context.progress(self.iterations):
            mixture.step(_smoothed(mixture.masks, round(NEIGHBOURHOOD / white.frequencies[1])))
        for _ in context.progress(CONSISTENT_ROUNDS):
            prior = _consistent_shares(white.with_images(mixture.images(heard)))
            mixture.masks[:] = prior**2
            for _ in range(3):
                mixture.step(prior)
        return white.with_images(mixture.images(heard))


class AngularMixture:
    """A mixture model of the directions of whitened `spectra` (bins, channels, frames).

    `masks` (bins, sources, frames) is the chance that each source made each frame, and `shapes`
    (bins, sources, channels, channels) is each source's spatial covariance, up to scale.
    """

    def __init__(self, spectra: Array, sources: int) -> None:
        bins, channels, _ = spectra.shape
        self.spectra = spectra.astype(np.complex64, copy=False)
        self.power = power_of(self.spectra).sum(axis=1, keepdims=True)
        self.heard = np.minimum(self.power * 1e6, 1)  # silent frames have no direction
        self.masks = _first_masks(self.spectra, self.power, sources)
        self.distances = np.ones_like(self.masks)
        self.shapes = np.zeros((bins, sources, channels, channels), np.complex64)

    def reorder(self, order: Array) -> None:
        rows = np.arange(len(order))[:, None]
        self.masks, self.distances = self.masks[rows, order], self.distances[rows, order]

    def step(self, prior: Array) -> None:
        """One EM step, given each source's chance beforehand: (bins, sources, frames or 1)."""
        bins, channels, frames = self.spectra.shape

        def fit(part: slice) -> None:
            outer = _outer(self.spectra[part], self.power[part])
            masks, distances = self.masks[part], self.distances[part]
            shapes = _unpacked((masks * self.heard[part] / distances) @ outer.swapaxes(1, 2))
            trace = np.einsum("fncc->fn", shapes).real[..., None, None]
            shapes = channels * shapes / (trace + 1e-20) + np.float32(LOADING) * np.eye(channels)
            self.shapes[part] = shapes
            np.matmul(_packed(np.linalg.inv(shapes)), outer, out=distances)  # z^H B^-1 z
            np.maximum(distances, 1e-2, out=distances)
            cost = channels * np.log(distances)
            cost += np.linalg.slogdet(shapes)[1].astype(np.float32)[..., None]
            chances = (prior[part] + 1e-4) * np.exp(
                np.maximum(cost.min(1, keepdims=True) - cost, -30)
            )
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


def _first_masks(spectra: Array, power: Array, sources: int) -> Array:
    """Masks that lean slightly toward loud frames whose directions lie far apart.

    A firmer start settles on outliers, and a random one leaves the result to the seed.
    """
    directions, bins = spectra / np.sqrt(power + 1e-20), np.arange(len(spectra))
    appeal, nearest, likeness = power[:, 0], np.zeros_like(power[:, 0]), []
    for _ in range(sources):
        chosen = directions[bins, :, appeal.argmax(axis=1)]
        likeness.append(power_of(chosen.conj()[:, None] @ directions)[:, 0])
        nearest = np.maximum(nearest, likeness[-1])
        appeal = (1 - nearest) * np.minimum(np.sqrt(power[:, 0]), 1)
    leaning = (5 - np.stack(likeness, axis=1)) ** -2
    return np.asarray(leaning / leaning.sum(axis=1, keepdims=True))


def _smoothed(masks: Array, reach: int) -> Array:
    """Masks averaged over nearby bins, in steps of a quarter of the reach."""
    width = max(reach // 4, 1)
    starts = np.arange(0, len(masks), width)
    bands = np.add.reduceat(masks, starts)
    return np.repeat(np.asarray(moving_average(bands, min(reach, 4)) / width), width, axis=0)


def _consistent_shares(images: Spectrogram) -> Array:
    """Each source's share of the amplitude, after a round trip through time.

    Overlapping frames must agree in a real signal, so the trip averages their mistakes away.
    """
    framing = images.framing
    signals = framing.synthesise(images.data, images.length)
    again = power_of(framing.analyse(signals / (signals.std() or 1), np.float32))
    power = (
        again.reshape(len(again), images.sources, images.channels_per_source, -1).sum(axis=2)
        + 1e-20
    )
    return np.asarray(np.sqrt(power / power.sum(axis=1, keepdims=True)))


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
