"""Any number of sources, by clustering the directions in each bin."""

from typing import NamedTuple, cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.separator import check_frames
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.blocks.frequency.masks.wiener_filter import GaussianModel, whitening_of
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.angular_mixture import AngularMixture, shapes_of
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.linalg import adjoint, power_of
from flowbss.values.activity import Activity
from flowbss.values.masks import Masks
from flowbss.values.ownership import sealed
from flowbss.values.signals import Spectrogram

CONSISTENT_ROUNDS = 2
NEIGHBOURHOOD = 250  # Hz on either side of a bin, over which a source's activity is shared
ECHO_SECONDS = 0.2  # after a turn, in which the room still holds it
BACKGROUND = 0.05  # its first prior, beside 1 for each source whose turn it is
MEMORY = 0.5  # the share of what earlier segments taught that outlasts one more
MOST_OVERLAP = 0.7  # beyond this, the turns tell too little of which source is which


class Clustered(NamedTuple):
    """The sources at the microphone, and their masks."""

    sources: Spectrogram
    masks: Masks


class Clustering(Block):
    """Separate any number of sources by giving each moment of each bin to those it points at.

    It fits a mixture of complex angular central Gaussians (Ito, Araki and Nakatani 2016), and ends
    in a multichannel Wiener filter. With a `guide` it is guided source separation (Boeddeker and
    others 2018): each source sounds only in its own turns, and the background has a class too.
    Without one, it starts blindly and aligns the bins.
    """

    takes_gpu_arrays = True
    gives = FINISHED

    sources: int | None = Field(
        None, ge=1, le=64, description="null gives those of the guide, or else one a channel."
    )
    iterations: int = Field(
        15, ge=1, le=10_000, description="Of each bin alone, and again with its neighbours' help."
    )
    refinements: int = Field(
        0, ge=0, le=1000, description="The `iterations` of its last step, a `wiener_filter`."
    )
    reference: Reference = None

    def run(
        self, spectrogram: Spectrogram, context: Context, guide: Activity | None = None
    ) -> Clustered:
        check_frames(spectrogram)
        if guide and (self.sources or guide.sources) != guide.sources:
            raise FlowError(f"is to give {self.sources} sources, but the guide has {guide.sources}")
        if guide and not guide.sources:
            raise FlowError("its guide has no turns")
        white = spectrogram.transform(whitening := whitening_of(spectrogram))
        if guide and (guide.whole or guide).overlap < MOST_OVERLAP:
            masks = self._guided(white, whitening, guide, context)
        else:
            masks = self._blind(white, guide, context)
        model = GaussianModel(white, masks)
        for _ in context.progress(self.refinements):
            model.refine()
        return Clustered(model.sources(self.reference), masks)

    def _guided(
        self, white: Spectrogram, whitening: Array, guide: Activity, context: Context
    ) -> Masks:
        """At first all bins share the priors, which puts them in one order.

        In a long recording a talker may only overlap for a whole segment, so the shapes start from
        those of the earlier ones too, each weighed by the frames that spoke for it.
        """
        mixture, allowed = AngularMixture(white.data), allowed_frames(guide, white)
        allowed = on_device_of(white.data, np.vstack([allowed, np.ones_like(allowed[0])]), "f")
        priors, weights = allowed[None].copy(), audible(mixture)
        priors[:, -1] = BACKGROUND
        mixture.start(shares := priors / priors.sum(axis=1, keepdims=True), weights)
        whitening, known = whitening[:, None], 0 * on_host(mixture.shapes)
        if (earlier := context.recall()) is not None:
            known = whitening @ earlier @ adjoint(whitening)
            alone = np.sum(shares[0] ** 8, axis=1)[:, None, None] + 1e-3
            mixture.shapes = shapes_of(alone * mixture.shapes + on_device_of(shares, known))
        for done in context.progress(2 * self.iterations):
            if done > self.iterations:
                priors = (near_bins(mixture.masks, white) + np.float32(1e-3)) * allowed
            elif done:
                priors = (mixture.masks.mean(axis=0, keepdims=True) + np.float32(1e-3)) * allowed
            mixture.step(priors, weights)
        if context.stretches:
            learned = on_host(mixture.masks.sum(axis=2)[..., None, None] * mixture.shapes)
            colouring = np.linalg.inv(whitening)
            context.remember(colouring @ (MEMORY * known + learned) @ adjoint(colouring))
        masks = mixture.masks[:, :-1]
        return Masks(masks, white.rate, white.framing, names=guide.names, identified=True)

    def _blind(self, white: Spectrogram, guide: Activity | None, context: Context) -> Masks:
        mixture = AngularMixture(white.data)
        count, weights = guide.sources if guide else self.sources, audible(mixture)
        masks = _first_masks(white.data, mixture.power[:, None], count or white.channels)
        mixture.start(masks, weights)
        for _ in context.progress(self.iterations):
            mixture.step(masks.mean(axis=2, keepdims=True) + np.full_like(masks, 1e-4), weights)
            masks = mixture.masks
        rows, order = np.arange(len(masks))[:, None], align(masks, by_level=False)
        mixture.masks, mixture.shapes = masks[rows, order], mixture.shapes[rows, order]
        for _ in context.progress(self.iterations):
            mixture.step(near_bins(mixture.masks, white) + np.float32(1e-4), weights)
        for _ in context.progress(CONSISTENT_ROUNDS):
            model = GaussianModel(white, Masks(mixture.masks, white.rate, white.framing))
            priors = _consistent_shares(model.sources(None))
            mixture.start(priors**2, weights)
            for _ in range(3):
                mixture.step(priors + np.float32(1e-4), weights)
        if guide is None or not guide.names:
            return Masks(sealed(mixture.masks), white.rate, white.framing)
        allowed = allowed_frames(guide, white)
        order = best_orders(allowed @ on_host(mixture.masks.mean(axis=0)).T)
        masks = mixture.masks[:, order] * on_device_of(masks, allowed, "f")
        return Masks(sealed(masks), white.rate, white.framing, names=guide.names)


def allowed_frames(guide: Activity, spectrogram: Spectrogram) -> Array:
    """The frames that each source's turns, or their echoes, reach into: (sources, frames)."""
    reach, times = spectrogram.framing.size / spectrogram.rate / 3, spectrogram.times
    inside = times.clip(0, guide.duration * (1 - 1e-9))  # the first and last frames lie outside
    return guide.widened(reach, reach + ECHO_SECONDS).at(inside)


def audible(mixture: AngularMixture) -> Array:
    """Silent frames have no direction."""
    return cast(Array, np.minimum(mixture.power * np.float32(1e6), 1))


def _first_masks(spectra: Array, power: Array, sources: int) -> Array:
    """Masks that lean slightly toward loud frames whose directions lie far apart.

    A firmer start settles on outliers, and a random one leaves the result to the seed.
    """
    directions, bins = (
        spectra / np.sqrt(power + 1e-20),
        on_device_of(spectra, np.arange(len(spectra))),
    )
    appeal, nearest, likeness = power[:, 0], np.zeros_like(power[:, 0]), []
    for _ in range(sources):
        chosen = directions[bins, :, appeal.argmax(axis=1)]
        likeness.append(power_of(chosen.conj()[:, None] @ directions)[:, 0])
        nearest = np.maximum(nearest, likeness[-1])
        appeal = (1 - nearest) * np.minimum(np.sqrt(power[:, 0]), 1)
    leaning = (5 - np.stack(likeness, axis=1)) ** -2
    return cast(Array, leaning / leaning.sum(axis=1, keepdims=True))


def near_bins(masks: Array, spectrogram: Spectrogram) -> Array:
    """Masks averaged over nearby bins, in steps of a quarter of the reach."""
    reach = round(NEIGHBOURHOOD / spectrogram.frequencies[1])
    width, bins = max(reach // 4, 1), len(masks)
    bands = masks[: bins // width * width].reshape(-1, width, *masks.shape[1:]).mean(axis=1)
    return moving_average(bands, min(reach, 4))[
        np.minimum(np.arange(bins) // width, len(bands) - 1)
    ]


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
    return cast(Array, np.sqrt(power / power.sum(axis=1, keepdims=True)))
