"""Masks from estimated sources, and from true ones."""

from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import at_reference, check_projected
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.linalg import multiply, power_of
from flowbss.values.images import Images
from flowbss.values.masks import Masks
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal, Spectrogram

Form = Annotated[
    Literal["power", "magnitude", "binary"],
    Field(
        description="A source's share of the power (the Wiener mask), its share of the magnitude, "
        "or 1 where it is the strongest."
    ),
]
Guide = Masks | Signal | Spectrogram  # masks, or the sources to make them from
DEAD = 1e-4  # of the loudest microphone's power


class MasksFromSources(Block):
    """Give each source's share of each bin and frame of a mixture, from any method's estimates.

    What the `sources` leave of the mixture is the background. The masks lie on the frames of the
    `spectrogram`, which need not be those that the sources were found in.
    """

    needs = FINISHED

    form: Form = "power"

    def run(self, spectrogram: Spectrogram, sources: Signal | Spectrogram) -> Masks:
        check_projected(sources)
        if spectrogram.projected and spectrogram.channels_per_source == 1 and not sources.projected:
            raise FlowError("takes the mixture first and its sources second: swap its inputs")
        spectra = in_frames_of(spectrogram, sources)
        width, observed = sources.channels_per_source, at_microphones(spectrogram, "all")
        if width not in (1, observed.shape[1]):
            raise FlowError(
                f"has sources at {width} microphones for a mixture of {observed.shape[1]}"
            )
        if width == 1:
            microphone, gains = nearest_microphone(spectra, observed)
            spectra, observed = spectra * gains[:, None], observed[:, [microphone]]
        return masks_of(spectra, observed, self.form, spectrogram, sources)


class IdealMasks(Block):
    """Give the masks of the true sources: the upper bound for any method that estimates masks.

    What the `reference` leaves of the mixture, such as noise or late echoes, is the background.
    """

    form: Form = "power"
    microphone: int = Field(0, ge=0, description="The one at which the shares are taken.")

    def run(self, spectrogram: Spectrogram, reference: Signal | Images) -> Masks:
        if isinstance(reference, Images):
            reference = reference.at(self.microphone)
        spectra, observed = in_frames_of(spectrogram, reference), at_microphones(spectrogram, "all")
        if (width := reference.channels_per_source) > 1:
            if width != observed.shape[1]:
                raise FlowError(f"has references at {width} of {observed.shape[1]} microphones")
            spectra = spectra[:, self.microphone :: width]
        observed = at_microphones(spectrogram, self.microphone)
        return masks_of(spectra, observed, self.form, spectrogram, reference)


def as_masks(guide: Guide, spectrogram: Spectrogram) -> Masks:
    if not isinstance(guide, Masks):
        return MasksFromSources().run(spectrogram, guide)
    guide.check_fits(spectrogram)
    return guide


def at_microphones(spectrogram: Spectrogram, reference: int | str | None) -> Array:
    """The microphones' spectra, before any `prepare` or `whiten`: (bins, microphones, frames)."""
    return multiply(reference_rows(spectrogram, reference), spectrogram.data)


def reference_rows(spectrogram: Spectrogram, reference: int | str | None) -> Array:
    """As `at_reference`. Where no `prepare` has named the dead microphones, their levels do."""
    if reference is None and not spectrogram.record.steps:
        power = power_of(spectrogram.data[2:]).sum(axis=(0, 2))  # an offset fills two bins
        reference = int(np.argmax(power >= DEAD * power.max()))
    return at_reference(spectrogram.mixing, reference)


def labels_of(masks: Masks, microphones: int) -> dict[str, object]:
    """The labels of the sources that `masks` give, each at so many microphones."""
    names = [name for name in masks.names for _ in range(microphones)]
    at_microphone = {"projected": True, "channels_per_source": microphones}
    return {"names": names, "identified": masks.identified, **at_microphone}


def in_frames_of(spectrogram: Spectrogram, sources: Signal | Spectrogram) -> Array:
    """The spectra of `sources`, (bins, channels, frames), cut as `spectrogram` is."""
    if (sources.rate, sources.length) != (spectrogram.rate, spectrogram.length):
        raise FlowError(
            f"the sources have {sources.length} samples at {sources.rate:g} Hz but the mixture "
            f"has {spectrogram.length} at {spectrogram.rate:g} Hz: `trim` or `resample` them"
        )
    if isinstance(sources, Signal):
        samples = sources.data
    elif sources.framing == spectrogram.framing:
        return sources.data
    else:
        samples = sources.to_signal().data
    return spectrogram.framing.analyse(samples, spectrogram.data.real.dtype)


def nearest_microphone(sources: Array, observed: Array) -> tuple[int, Array]:
    """The microphone that the sources explain best by least squares, and their gains there.

    The gains are near 1, unless the sources come from files whose levels were changed.
    """
    gram = np.sum(sources @ sources.conj().mT, axis=0, dtype=complex).real
    cross = np.sum(sources @ observed.conj().mT, axis=0, dtype=complex).real
    gains = np.linalg.pinv(gram, hermitian=True) @ cross
    energy = power_of(observed).sum(axis=(0, 2), dtype=float)
    microphone = int(np.argmax(np.sum(gains * cross, axis=0) / np.where(energy > 0, energy, 1)))
    return microphone, gains[:, microphone].astype(sources.real.dtype)


def masks_of(
    spectra: Array, observed: Array, form: str, mixture: Spectrogram, sources: Signal | Spectrogram
) -> Masks:
    """From the sources' `spectra` and the `observed` mixture, both at the same microphones."""
    bins, microphones, frames = observed.shape
    images = spectra.reshape(bins, -1, microphones, frames)
    background = observed - images.sum(axis=1)
    power = power_of(np.concatenate([images, background[:, None]], axis=1)).sum(axis=2)
    return Masks(
        sealed(shares(power, form)[:, :-1].astype(np.float32)),
        mixture.rate,
        mixture.framing,
        names=sources.names[:: sources.channels_per_source],
        identified=sources.identified,
    )


def shares(power: Array, form: str) -> Array:
    """Of each class in `power` (bins, classes, frames). In silence, none has any."""
    if form == "binary":
        strongest = power.argmax(axis=1, keepdims=True) == np.arange(power.shape[1])[:, None]
        return cast(Array, strongest & (power > 0))
    weights = np.sqrt(power) if form == "magnitude" else power
    total = weights.sum(axis=1, keepdims=True)
    return cast(Array, weights / np.where(total > 0, total, 1))
