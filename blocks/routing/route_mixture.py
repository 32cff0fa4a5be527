"""Telling blindly what kind of mixture a recording is."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.numerics import Array
from flowbss.numerics.closeness import FRAME_SECONDS, MUTED_DB, own_frames, talkers_of, voice_levels
from flowbss.numerics.linalg import adjoint, covariance, whitening_matrix
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal

DELAYED = 0.02  # rooms measure 0.05 and more, and mixtures without delay under 0.005
MOST_FRAMES = 512


class Routed(NamedTuple):
    convolutive: Signal | None
    instantaneous: Signal | None
    underdetermined: Signal | None
    close: Signal | None


class RouteMixture(Block):
    """Send a recording down the one branch that suits it. The others do not run.

    It is `underdetermined` if more sources are wanted than it has channels; `instantaneous` if its
    channels differ only in gains, as in a panned mix, or if its rate is under 4 kHz, as a sensor's
    is; `close` if most microphones have a source of their own that is far louder there, as in an
    interview; and `convolutive` otherwise, as in a room.
    """

    takes_gpu_arrays = True
    branching = "routes"

    sources: int | None = Field(None, ge=1, description="How many; null is one a channel.")
    reference: Reference = Field(
        None, description="Where the sources are wanted. Unless this is null, none is `close`."
    )

    def run(self, mixture: Signal, context: Context) -> Routed:
        context.remember(kind := context.recall() or self.kind(mixture))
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
        spectra = _unmuted(framing.analyse(_excerpts(mixture.data, size)), mixture.rate)
        return "instantaneous" if delay_evidence(spectra) < DELAYED else "convolutive"


def are_close(spectra: Array, rate: float) -> bool:
    """Whether most microphones have a source far louder there, which the others hear later or,
    behind a gate, not at all."""
    levels = voice_levels(spectra, rate)
    talkers = talkers_of(levels)
    if len(talkers) <= max(len(levels) / 2, 1):
        return False
    # Over all frames, faint bleed would pass for none. One talker's frames show its delay.
    solos = [own_frames(levels, talker)[:MOST_FRAMES] for talker in talkers]
    return not any(map(len, solos)) or any(
        len(solo) >= 16 and delay_evidence(spectra[..., solo]) >= DELAYED for solo in solos
    )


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


def _unmuted(spectra: Array, rate: float) -> Array:
    """Less the frames that some channel misses, which would hide a delay, if enough are left."""
    muted = np.ptp(voice_levels(spectra, rate), axis=0) > MUTED_DB
    return spectra[..., ~muted] if muted.mean() < 2 / 3 else spectra


def _excerpts(samples: Array, size: int) -> Array:
    """Stretches from all through a long recording, end to end."""
    stretch, count = 16 * size, MOST_FRAMES // 32
    if samples.shape[1] <= stretch * count:
        return samples
    starts = np.linspace(0, samples.shape[1] - stretch, count).astype(int)
    return np.hstack([samples[:, start : start + stretch] for start in starts])
