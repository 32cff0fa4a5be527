"""Telling blindly what kind of mixture a recording is."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from flowbss.block import Block
from flowbss.blocks.frequency.project_back import Reference
from flowbss.context import Context
from flowbss.numerics import Array
from flowbss.numerics.devices import on_host
from flowbss.numerics.linalg import adjoint, covariance, power_of, whitening_matrix
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values import LOWEST_AUDIO_RATE, Signal

DELAYED = 0.02  # rooms measure 0.05 and more, and mixtures without delay under 0.005
FRAME_SECONDS = 0.064
MOST_FRAMES = 512
CLOSE_DB = 20  # of contrast: see `contrast_db`
VOICE_BAND = (150, 1500)  # Hz: where voices are strong, and a head casts little shadow


class Routed(NamedTuple):
    convolutive: Signal | None
    instantaneous: Signal | None
    underdetermined: Signal | None
    close: Signal | None


class RouteMixture(Block):
    """Send a recording down the one branch that suits it. The others do not run.

    It is `underdetermined` if more sources are wanted than it has channels; `instantaneous` if its
    channels differ only in gains, as in a panned mix, or if its rate is under 4 kHz, as a sensor's
    is; `close` if each microphone has a source of its own that is far louder there, as in an
    interview; and `convolutive` otherwise, as in a room.
    """

    takes_gpu_arrays = True

    sources: int | None = Field(None, ge=1, description="How many; null is one a channel.")
    reference: Reference = Field(
        None, description="Where the sources are wanted. Unless this is null, none is `close`."
    )

    def run(self, mixture: Signal, context: Context) -> Routed:
        kind = self.kind(mixture)
        if kind == "close":
            context.warn(
                "these are close microphones, so each voice is given at its own, in their order; "
                "`--method debleed` also keeps the files' names and formats"
            )
        return Routed(*(mixture if kind == name else None for name in Routed._fields))

    def kind(self, mixture: Signal) -> str:
        if (self.sources or 0) > mixture.channels:
            return "underdetermined"
        if mixture.rate < LOWEST_AUDIO_RATE:
            return "instantaneous"
        size = fast_size(min(FRAME_SECONDS * mixture.rate, mixture.length / 16))
        framing = Framing(size, size // 2)
        if are_close(framing.analyse(mixture.data, np.float32), mixture.rate):
            one_each = self.sources in (None, mixture.record.inputs) and self.reference is None
            return "close" if one_each else "convolutive"
        spectra = framing.analyse(_excerpts(mixture.data, size))
        return "instantaneous" if delay_evidence(spectra) < DELAYED else "convolutive"


def are_close(spectra: Array, rate: float) -> bool:
    """Whether each microphone has a source far louder there, which the others hear later."""
    low, high = (np.array(VOICE_BAND) * 2 * len(spectra) / rate).astype(int)
    levels = 10 * np.log10(on_host(power_of(spectra[low : high + 1]).sum(axis=0)) + 1e-30)
    if len(levels) < 2 or contrast_db(levels) < CLOSE_DB:
        return False
    # Over all frames, faint bleed would pass for none. One talker's frames show its delay.
    loud = np.flatnonzero(_loud(levels)[0])
    lead = levels[0, loud] - levels[1:, loud].max(axis=0)
    own = loud[lead > np.quantile(lead, 0.9) - CLOSE_DB / 2][:MOST_FRAMES]
    return len(own) >= 16 and delay_evidence(spectra[..., own]) >= DELAYED


def contrast_db(levels: Array) -> float:
    """For levels (channels, frames) in dB: the least, over pairs of channels, of how far the first
    rises over the second plus how far the second rises over the first. Gains cancel in that sum.
    """
    leads = np.array(
        [
            np.quantile(level[loud] - levels[:, loud], 0.9, axis=1)
            for level, loud in zip(levels, _loud(levels), strict=True)
        ]
    )
    return float((leads + leads.T)[np.triu_indices(len(levels), 1)].min())


def _loud(levels: Array) -> Array:
    return np.asarray(levels >= np.quantile(levels, 0.98, axis=1, keepdims=True) - 12)


def delay_evidence(spectra: Array) -> float:
    """How much lasting phase difference there is between the channels, from about 0 to 1.

    Gains alone leave each bin's covariance R + iJ real, but for chance. This is the median over
    bins of |R^-1/2 J R^-1/2|^2 / 2, which no real matrix changes. Multiplying the J of two
    interleaved halves of the frames, in place of squaring one, takes chance out.
    """
    spectra = spectra[1:-1]
    total = covariance(spectra)
    white = whitening_matrix(total.real)
    half = np.arange(spectra.shape[2]) // 4 % 2 == 0
    first, second = (
        white @ covariance(spectra[..., h]).imag @ adjoint(white) for h in (half, ~half)
    )
    evidence = np.sum(first * second, axis=(1, 2)) / 2
    amplitude = np.sqrt(np.einsum("fcc->f", total).real)
    return float(np.quantile(evidence, 0.5, weights=amplitude + 1e-30, method="inverted_cdf"))


def _excerpts(samples: Array, size: int) -> Array:
    """Stretches from all through a long recording, end to end."""
    stretch, count = 16 * size, MOST_FRAMES // 32
    if samples.shape[1] <= stretch * count:
        return samples
    starts = np.linspace(0, samples.shape[1] - stretch, count).astype(int)
    return np.hstack([samples[:, start : start + stretch] for start in starts])
