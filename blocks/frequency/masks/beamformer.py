"""Beamformers that learn from masks where each source is (Heymann, Drude and Haeb-Umbach 2016).

In each bin, a source's mask m splits the covariance of the microphones' x into the source's part
S = E[m x x^H] and that of everything else, N = E[(1 - m) x x^H]. Each beamformer is a matrix W of
these two, and row r of W x is the source as microphone r hears it.
"""

from typing import Literal, cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.blocks.frequency.masks.shares import Guide, as_masks, labels_of, reference_rows
from flowbss.numerics import Array
from flowbss.numerics.hermitian import trace
from flowbss.numerics.linalg import adjoint, covariance
from flowbss.values.signals import Spectrogram


class Beamformer(Block):
    """Give each source as a microphone hears it, by one linear filter on all the microphones.

    The `guide` tells when each source sounds: masks, or the sources of another method. The
    filter does not change with time, so it adds none of a mask's artefacts. `wiener_filter` is the
    one that does change.
    """

    gives = FINISHED
    needs = FINISHED

    criterion: Literal["mvdr", "max_snr", "wiener"] = Field(
        "mvdr",
        description="The least noise without distortion (Souden, Benesty and Affes 2010), the "
        "highest ratio of source to noise, or the least squared error.",
    )
    loading: float = Field(
        1e-7,
        gt=0,
        le=1,
        description="The share of each microphone's power that is added to the noise. More "
        "gives shallower nulls.",
    )
    reference: Reference = None

    def run(self, spectrogram: Spectrogram, guide: Guide) -> Spectrogram:
        masks = as_masks(guide, spectrogram)
        source = masked_covariances(spectrogram.data, masks.data)
        noise = masked_covariances(spectrogram.data, (1 - masks.data).clip(0))
        powers = np.einsum("...ii->...i", source + noise).real
        loads = np.where(powers > 0, self.loading * powers, 1)  # a dead microphone has no say
        noise += loads[..., None] * np.eye(spectrogram.channels)
        filters = {"mvdr": mvdr, "max_snr": max_snr, "wiener": wiener}[self.criterion]
        rows = reference_rows(spectrogram, self.reference)[:, None] @ filters(source, noise)
        weights = rows.reshape(len(rows), -1, spectrogram.channels)
        return spectrogram.transform(weights, **labels_of(masks, rows.shape[2]))


def masked_covariances(spectra: Array, masks: Array) -> Array:
    """E[m x x^H] for each source, (bins, sources, channels, channels)."""
    each = [covariance(spectra * np.sqrt(mask[:, None])) for mask in masks.swapaxes(0, 1)]
    return np.stack(each, axis=1)


def wiener(source: Array, noise: Array) -> Array:
    """S (S + N)^-1."""
    return adjoint(np.linalg.solve(source + noise, source))


def mvdr(source: Array, noise: Array) -> Array:
    """S N^-1 / tr(S N^-1). It is exact for an S of rank one, and echoes make it a little quiet."""
    ratio = adjoint(np.linalg.solve(noise, source))
    return cast(Array, ratio / np.maximum(trace(ratio), 1e-30))


def max_snr(source: Array, noise: Array) -> Array:
    """N w w^H, where w maximises w^H S w under w^H N w = 1 (Warsitz and Haeb-Umbach 2007).

    N w is the least-squares scale of the output w^H x at each microphone (Araki and others 2007).
    """
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    ratios, axes = np.linalg.eigh(whitening @ source @ adjoint(whitening))
    w = adjoint(whitening) @ axes[..., -1:] * (ratios[..., -1:, None] > 0)  # 0 for a silent source
    return cast(Array, noise @ w @ adjoint(w))
