"""Any number of sources, by clustering the directions in each bin."""

from typing import NamedTuple, cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.separator import check_frames
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.blocks.frequency.masks.white_band import LOWEST_VOICE_HZ, HighestHz, WhiteBand
from flowbss.blocks.frequency.masks.wiener_filter import wiener_images, with_background
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.angular_mixture import LEAST_PRIOR, AngularMixture, shapes_of
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.linalg import adjoint, power_of
from flowbss.numerics.noise_floor import noise_floor
from flowbss.numerics.threads import map_chunks
from flowbss.values.activity import Activity
from flowbss.values.masks import Masks
from flowbss.values.ownership import sealed
from flowbss.values.signals import Spectrogram

CONSISTENT_ROUNDS, CONSISTENT_STEPS = 2, 3  # round trips through time, and EM steps after each
LEANING = 5  # first masks go as 1 / (LEANING - likeness)^2: a firmer start settles on outliers
ECHO_SECONDS = 0.2  # after a turn, in which the room still holds it
BACKGROUND = 0.05  # its first prior, beside 1 for each source whose turn it is
HEADROOM = 2  # over the noise floor: the power at which the background loses half its share
QUIET_ROOM = 35  # the mean power over that floor (15 dB), from which that holds
STEEPNESS = 5  # the exponent with which that headroom grows in a noisier room
MEMORY = 0.5  # the share of earlier segments' shapes that outlasts one more, as people shift
ALONE = 8  # the exponent of a first share that leaves only the frames in which one talks alone
FRAME_REACH = 1 / 3  # of a frame on either side of its middle; beyond, its window is nearly shut
MOST_OVERLAP = 0.7  # beyond this, the turns tell too little of which source is which


class Clustered(NamedTuple):
    """The sources at the microphone, and their masks."""

    sources: Spectrogram
    masks: Masks | None


class Clustering(Block):
    """Separate any number of sources by giving each moment of each bin to those it points at.

    It fits a mixture of complex angular central Gaussians (Ito, Araki and Nakatani 2016), and ends
    in a multichannel Wiener filter. With a `guide` it is guided source separation (Boeddeker and
    others 2018): each source sounds only in its own turns, and the background has a class too.
    Without one, or with one whose turns overlap for over 70% of the talking, it starts blindly and
    aligns the bins.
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
    highest_hz: HighestHz = None
    reference: Reference = None

    def run(
        self, spectrogram: Spectrogram, context: Context, guide: Activity | None = None
    ) -> Clustered:
        if guide is None:  # with one, even a few frames give a fair result
            check_frames(spectrogram)
        if guide and (self.sources or guide.sources) != guide.sources:
            raise FlowError(f"is to give {self.sources} sources, but the guide has {guide.sources}")
        if guide and not guide.sources:
            raise FlowError("its guide has no turns")
        band = WhiteBand(spectrogram, self.reference, self.highest_hz)
        guided = guide is not None and (guide.whole or guide).overlap < MOST_OVERLAP
        shares = (
            self._guided(band, guide, context)
            if guide and guided
            else self._blind(band, guide, context)
        )
        images = wiener_images(band, shares, context.progress(self.refinements))
        names, masks = guide.names if guide else (), None
        if context.wants("masks"):
            data = sealed(band.in_all_bins(shares[:, :-1]))
            masks = Masks(
                data, spectrogram.rate, spectrogram.framing, names=names, identified=guided
            )
        return Clustered(band.sources(images, names, guided), masks)

    def _guided(self, band: WhiteBand, guide: Activity, context: Context) -> Array:
        """At first all bins share the priors, which puts them in one order.

        In a long recording a talker may only overlap for a whole segment, so the shapes start from
        those of the earlier ones too, each weighed by the frames that spoke for it.
        """
        mixture, allowed = AngularMixture(band.data), allowed_frames(guide, band.spectrogram)
        allowed = on_device_of(band.data, np.vstack([allowed, np.ones_like(allowed[0])]), "f")
        priors, weights = allowed[None].copy(), mixture.audible
        priors[:, -1] = BACKGROUND
        mixture.start(shares := priors / priors.sum(axis=1, keepdims=True), weights)
        whitening, known = band.whitening[:, None], 0 * on_host(mixture.shapes)
        if (earlier := context.recall()) is not None:
            known = whitening @ earlier @ adjoint(whitening)
            alone = np.sum(shares[0] ** ALONE, axis=1)[:, None, None] + 1e-3
            mixture.shapes = shapes_of(alone * mixture.shapes + on_device_of(shares, known))
        for done in context.progress(2 * self.iterations):
            if done > self.iterations:
                priors = (band.near_bins(mixture.masks) + LEAST_PRIOR) * allowed
            elif done:
                priors = (mixture.masks.mean(axis=0, keepdims=True) + LEAST_PRIOR) * allowed
            mixture.step(priors, weights)
        if context.stretches:
            learned = on_host(mixture.masks.sum(axis=2)[..., None, None] * mixture.shapes)
            colouring = np.linalg.inv(whitening)
            context.remember(colouring @ (MEMORY * known + learned) @ adjoint(colouring))
        return _background_capped(mixture.masks, band)

    def _blind(self, band: WhiteBand, guide: Activity | None, context: Context) -> Array:
        """A guide gives only the count, and any names to the sources that best fit their turns."""
        mixture = AngularMixture(band.data)
        count, weights = guide.sources if guide else self.sources, mixture.audible
        masks = _first_masks(band.data, mixture.power[:, None], count or band.spectrogram.channels)
        mixture.start(masks, weights)
        for _ in context.progress(self.iterations):
            mixture.step(
                masks.mean(axis=2, keepdims=True) + np.full_like(masks, LEAST_PRIOR), weights
            )
            masks = mixture.masks
        rows, order = np.arange(len(masks))[:, None], align(masks, by_level=False)
        mixture.masks, mixture.shapes = masks[rows, order], mixture.shapes[rows, order]
        for _ in context.progress(self.iterations):
            mixture.step(band.near_bins(mixture.masks) + LEAST_PRIOR, weights)
        for _ in context.progress(CONSISTENT_ROUNDS):
            sources = band.sources(wiener_images(band, with_background(mixture.masks)))
            priors = _consistent_shares(sources)[: len(masks)]
            mixture.start(priors**2, weights)
            for _ in range(CONSISTENT_STEPS):
                mixture.step(priors + LEAST_PRIOR, weights)
        if guide is None or not guide.names:
            return with_background(mixture.masks)
        allowed = allowed_frames(guide, band.spectrogram)
        order = best_orders(allowed @ on_host(mixture.masks.mean(axis=0)).T)
        return with_background(mixture.masks[:, order] * on_device_of(masks, allowed, "f"))


def _background_capped(masks: Array, band: WhiteBand) -> Array:
    """In a quiet room, the points far over the noise floor go to those whose turn it is.

    With no pause to learn from, the background's class settles on a talker's echoes or shifts. In
    a noisy room it keeps such points, which are likely clatter or babble.
    """
    spectra = band.spectrogram.data[: len(masks), :2]
    power = power_of(spectra).mean(axis=1)
    power = power / (float(power.mean()) or 1) + np.float32(1e-12)
    floor, voiced = noise_floor(power), int(np.searchsorted(band.frequencies, LOWEST_VOICE_HZ))
    snr = float(power[voiced:].mean(axis=1).sum()) / (float(floor[voiced:].sum()) or 1)
    ceilings = floor * (HEADROOM * (1 + (QUIET_ROOM / max(snr, 1)) ** STEEPNESS))

    def cap(f: slice) -> None:
        talkers, background = masks[f, :-1], masks[f, -1]
        total = talkers.sum(axis=1)
        excess = background * (total > 0) * power[f] / (power[f] + ceilings[f])
        talkers *= (1 + excess / (total + np.float32(1e-20)))[:, None]
        background -= excess

    map_chunks(cap, len(masks), masks[0].size)
    return masks


def allowed_frames(guide: Activity, spectrogram: Spectrogram) -> Array:
    """The frames that each source's turns, or their echoes, reach into: (sources, frames)."""
    reach, times = FRAME_REACH * spectrogram.framing.size / spectrogram.rate, spectrogram.times
    inside = times.clip(0, guide.duration * (1 - 1e-9))  # the first and last frames lie outside
    return guide.widened(reach, reach + ECHO_SECONDS).at(inside)


def _first_masks(spectra: Array, power: Array, sources: int) -> Array:
    """Masks that lean slightly toward loud frames whose directions lie far apart.

    A random start would leave the result to the seed.
    """
    directions = spectra / np.sqrt(power + 1e-20)
    bins = on_device_of(spectra, np.arange(len(spectra)))
    scores, nearest, likeness = power[:, 0], np.zeros_like(power[:, 0]), []
    for _ in range(sources):
        chosen = directions[bins, :, scores.argmax(axis=1)]
        likeness.append(power_of(chosen.conj()[:, None] @ directions)[:, 0])
        nearest = np.maximum(nearest, likeness[-1])
        scores = (1 - nearest) * np.minimum(np.sqrt(power[:, 0]), 1)
    leaning = (LEANING - np.stack(likeness, axis=1)) ** -2
    return cast(Array, leaning / leaning.sum(axis=1, keepdims=True))


def _consistent_shares(images: Spectrogram) -> Array:
    """Each source's share of the amplitude, after a round trip through time.

    Overlapping frames must agree in a real signal, so the trip averages their mistakes away.
    """
    framing = images.framing
    signals = framing.synthesise(images.data, images.length)
    again = power_of(framing.analyse(signals / (signals.std() or 1), np.float32))
    by_source = again.reshape(len(again), images.sources, images.channels_per_source, -1)
    power = by_source.sum(axis=2) + 1e-20
    return cast(Array, np.sqrt(power / power.sum(axis=1, keepdims=True)))
